/* The text of /proc/PID/maps, in which a file's name can be anything. */
#include "fuzz.h"

#include "unwind/modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct module_table table;
    static const char start[] = "1000-2000 r-xp 0 0:0 1 ";
    /* Twice: alone, and as what follows a sound beginning, which also replaces a table that has contents. */
    table.modules.used = 0;
    for (int round = 0; round < 2; round++) {
        table.spare_text.used = 0;
        buffer_append(&table.spare_text, start, round ? strlen(start) : 0);
        buffer_append(&table.spare_text, data, size);
        modules_parse(&table, false);
        const struct module *modules = table.modules.data;
        const char *text = table.text.data;
        for (size_t i = 0; i < BUFFER_COUNT(table.modules, *modules); i++) {
            const struct mapping *mapping = &modules[i].mapping;
            assert(mapping->start < mapping->end && (!i || modules[i - 1].mapping.start <= mapping->start));
            assert(!mapping->path[0] ||
                   (mapping->path >= text && mapping->path + strlen(mapping->path) < text + table.text.used));
        }
    }
    return 0;
}
