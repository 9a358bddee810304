/* Maps a self-contained shared library behind the dynamic loader's back.
 *
 * dlopen, even with RTLD_LOCAL, takes the loader's lock and malloc, and it makes the library's dependencies
 * answer the host's own later requests for those names: a host that ships a newer liblzma would get ours.
 * Here the library gets only the functions that we hand it. Its dependencies, constructors and thread-local
 * storage are ignored. */
#pragma once

#include "base/common.h"

#include <elf.h>

struct private_library {
    char *base;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash;
};

int private_library_load(struct private_library *library, const char *path,
                         void *(*import)(const char *name));
/* NULL if it is not defined. */
void *private_library_find(const struct private_library *library, const char *name);
