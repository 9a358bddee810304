#include "unit.h"

#include "unwind/modules.h"

static struct module_table table;

static void parse(const char *maps) {
    table.spare_text.used = 0;
    assert_true(buffer_append(&table.spare_text, maps, strlen(maps)));
    modules_parse(&table, false);
}

static const struct module *module_at(size_t index) {
    return (const struct module *)table.modules.data + index;
}

TEST(modules_are_the_executable_mappings_in_order) {
    parse("5000-6000 rwxp 00000000 00:00 0 \n"
          "1000-2000 r--p 00000000 fe:01 77      /opt/my app\\012x (deleted)\n"
          "2000-3000 r-xp 00001000 fe:01 77      /opt/my app\\012x (deleted)\n"
          "3000-4000 rw-p 00002000 fe:01 77      /opt/my app\\012x (deleted)\n"
          "not a line\n9000-8000 r-xp 0 0:0 0\n"
          "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]\n"
          "7000-8000 r-xp 00000000 00:00 0       [vdso]");
    assert_int_equal(BUFFER_COUNT(table.modules, struct module), 3);
    assert_string_equal(module_at(0)->mapping.path, "/opt/my app\nx");
    assert_true(module_at(0)->header_address == 0x1000 && module_at(0)->mapping.file_offset == 0x1000);
    assert_string_equal(module_at(2)->mapping.path, "[vdso]");
    assert_null(modules_find(&table, 0x1fff));
    assert_null(modules_find(&table, 0x6000));
    assert_string_equal(modules_find(&table, 0x5fff)->mapping.path, ANONYMOUS_MAPPING);
    modules_free(&table);
}

TEST(modules_of_this_process_and_their_loss) {
    assert_false(modules_refresh(&table, false));
    const struct module *own = modules_find(&table, (uintptr_t)parse);
    assert_true(own && own->is_elf && own->image.function_count > 10);
    assert_true(own && slice_ends_with(slice_of(own->mapping.path), "/run"));
    assert_false(modules_refresh(&table, true));
    table.spare_text.used = 0;
    assert_true(modules_parse(&table, false));
    assert_null(modules_find(&table, (uintptr_t)parse));
    modules_free(&table);
}
