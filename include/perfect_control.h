/* perfect_control.h: profile a region from inside the program. MIT licence.
 *
 *     perfect_enable();   work();   perfect_disable();        run with PERFECT_DELAY=-1
 *
 * The calls act on the calling process and have taken effect when they return. They do nothing when
 * libperfect.so is not loaded, and need no link flag. Any thread may call them; a signal handler may not.
 */
#ifndef PERFECT_CONTROL_H
#define PERFECT_CONTROL_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 34
/* These live in libdl here, which the library brings along. */
#pragma weak dlsym
#pragma weak dlerror
#define PERFECT_HAS_DLSYM (&dlsym != NULL)
#else
#define PERFECT_HAS_DLSYM 1
#endif

/* By name, because a linker may settle a weak reference as null for good in a non-PIE program. */
static inline void perfect_control_call(const char *name) {
    union {
        void *address;
        void (*call)(void);
    } function;
    int saved_errno = errno;
    if (!PERFECT_HAS_DLSYM)
        return;
    function.address = dlsym(NULL /* RTLD_DEFAULT */, name);
    if (function.address)
        function.call();
    else
        (void)dlerror();
    errno = saved_errno;
}

static inline void perfect_enable(void) {
    perfect_control_call("perfect_enable");
}

static inline void perfect_disable(void) {
    perfect_control_call("perfect_disable");
}

/* Writes out everything that this process has recorded so far. */
static inline void perfect_snapshot(void) {
    perfect_control_call("perfect_snapshot");
}

#endif
