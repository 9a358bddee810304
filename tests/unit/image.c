#include "unit.h"

#include "unwind/image.h"

#define BASE 0x10000

static struct file {
    Elf64_Ehdr header;
    Elf64_Phdr load, notes, unwind;
    struct {
        Elf64_Nhdr header;
        char name[4], contents[32];
    } other_note, id_note;
    uint8_t encodings[4];
    uint32_t frame_pointer, count, table[6];
} file;
static struct image image;

static bool read_file(void *destination, uintptr_t address, size_t bytes) {
    return address - BASE <= sizeof file && bytes <= sizeof file - (address - BASE) &&
           memcpy(destination, (char *)&file + (address - BASE), bytes);
}

static void make_file(void) {
    file = (struct file){
        .header = {.e_ident = ELFMAG "\2",
                   .e_entry = 0x40,
                   .e_phoff = sizeof file.header,
                   .e_phentsize = sizeof file.load,
                   .e_phnum = 3},
        .load = {.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = sizeof file},
        .notes = {.p_type = PT_NOTE,
                  .p_vaddr = offsetof(struct file, other_note),
                  .p_filesz = 2 * sizeof file.id_note},
        .unwind = {.p_type = PT_GNU_EH_FRAME, .p_vaddr = offsetof(struct file, encodings), .p_memsz = 36},
        .other_note = {{4, 32, NT_GNU_ABI_TAG}, "GNU"},
        .id_note = {{4, 8, NT_GNU_BUILD_ID}, "GNU", "identity"},
        .encodings = {1, 0x1b, 0x03, 0x3b},
        .count = 3};
}

static bool describe(void) {
    return image_describe(&image, read_file, BASE, &(struct mapping){BASE, BASE + 4096});
}

TEST(image_gives_its_entry_build_id_and_unwind_table) {
    make_file();
    assert_true(describe());
    assert_int_equal(image.entry_point, BASE + 0x40);
    assert_int_equal(image.build_id_bytes, 8);
    assert_memory_equal(image.build_id, "identity", 8);
    assert_int_equal(image.function_count, 3);
    assert_int_equal(image.unwind_table, BASE + offsetof(struct file, table));
    file.id_note.header.n_descsz = 32;
    assert_true(describe() && image.build_id_bytes == BUILD_ID_BYTES);
}

#define WITH(damage) (make_file(), (damage), describe())

TEST(image_trusts_no_header) {
    assert_false(WITH(file.header.e_ident[1] = 'X'));
    assert_false(WITH(file.header.e_ident[EI_CLASS] = ELFCLASS32));
    assert_false(WITH(file.header.e_phnum = UINT16_MAX));
    assert_false(WITH(file.header.e_phoff = UINT64_MAX));
    assert_true(WITH(file.load.p_flags = PF_R) && !image.entry_point);
    assert_true(WITH(file.other_note.header.n_descsz = UINT32_MAX) && !image.build_id_bytes);
    assert_true(WITH(file.count = 4) && !image.function_count);
    assert_true(WITH(file.unwind.p_memsz = 4) && !image.function_count);
    assert_true(WITH(file.encodings[3] = 0xff) && !image.function_count);
}
