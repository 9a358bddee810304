/* An image in memory: its ELF header, program headers, notes and .eh_frame_hdr. The input is laid over a
 * sound image with XOR, so that small inputs already reach the deepest of them. */
#include "fuzz.h"

#include "unwind/image.h"

#define BASE 0x10000

struct file {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    uint32_t note[9], unwind[7];
};

static unsigned char memory[2048];

static bool read_memory(void *destination, uintptr_t address, size_t bytes) {
    return address - BASE <= sizeof memory && bytes <= sizeof memory - (address - BASE) &&
           memcpy(destination, memory + (address - BASE), bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct file sound = {
        {.e_ident = ELFMAG "\2",
         .e_phoff = sizeof sound.header,
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 3},
        {{.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = sizeof memory},
         {.p_type = PT_NOTE, .p_vaddr = offsetof(struct file, note), .p_filesz = sizeof sound.note},
         {.p_type = PT_GNU_EH_FRAME,
          .p_vaddr = offsetof(struct file, unwind),
          .p_memsz = sizeof sound.unwind}},
        {4, BUILD_ID_BYTES, NT_GNU_BUILD_ID, 0x554e47},
        {0x3b031b01, 0, 2}};
    memset(memory, 0, sizeof memory);
    memcpy(memory, &sound, sizeof sound);
    for (size_t i = 0; i < MIN(size, sizeof memory); i++)
        memory[i] ^= data[i];
    struct image image;
    unsigned char build_id[BUILD_ID_BYTES];
    bool is_elf = image_describe(&image, read_memory, BASE, &(struct mapping){BASE, BASE + sizeof memory});
    assert(size || (is_elf && image.build_id_bytes && image.function_count == 2));
    assert(is_elf || (!image.build_id_bytes && !image.function_count));
    assert(image.build_id_bytes <= BUILD_ID_BYTES);
    assert(!image.build_id_bytes || (read_memory(build_id, image.build_id_address, image.build_id_bytes) &&
                                     memcmp(build_id, image.build_id, image.build_id_bytes) == 0));
    assert(!image.function_count || image.unwind_table - BASE <= sizeof memory);
    return 0;
}
