#include "base/environment.h"

#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

static char *const *find_entry(char *const *variables, const char *name, size_t length) {
    for (; variables && *variables; variables++)
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return variables;
    return NULL;
}

const char *environment_find(char *const *variables, const char *name) {
    size_t length = strlen(name);
    char *const *entry = find_entry(variables, name, length);
    return entry ? *entry + length + 1 : NULL;
}

int environment_put(char *entry) {
    char **existing = (char **)find_entry(environ, entry, (size_t)(strchr(entry, '=') - entry));
    if (existing) {
        *existing = entry;
        return 0;
    }
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **longer = pages_map((count + 2) * sizeof *longer, MAP_PRIVATE);
    if (!longer)
        return -ENOMEM;
    if (count)
        memcpy(longer, environ, count * sizeof *longer);
    longer[count] = entry;
    environ = longer;
    return 0;
}

void environment_remove(const char *name) {
    char **entry = (char **)find_entry(environ, name, strlen(name));
    if (!entry)
        return;
    /* The array keeps its end, since some runtimes find the auxiliary vector by walking past it. */
    memmove(environ + 1, environ, (size_t)(entry - environ) * sizeof *entry);
    environ++;
}
