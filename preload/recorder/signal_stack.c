#include "recorder/signal_stack.h"

#include "base/originals.h"
#include "base/pages.h"
#include "base/sys.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* The host's own SA_ONSTACK handlers run here too, and would otherwise have had the thread's whole stack. */
#define STACK_BYTES (256 * KIB)
/* Each takes two of the process's limited number of mappings. */
#define MAX_STACKS 4096
#define HANDLER_BYTES (1536)
#define ROOMY_BYTES (64 * KIB)
#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

static _Atomic size_t stack_count, frame_bytes;
static _Atomic bool has_small_stack;
static PER_THREAD char *own;
static PER_THREAD stack_t shown; /* while ours is in place */

static size_t needed_bytes(void) {
    return frame_bytes + HANDLER_BYTES;
}

static bool is_ours(const stack_t *stack) {
    return own && stack->ss_sp == own && !(stack->ss_flags & SS_DISABLE);
}

/* The real one is none, or too small for even one signal of ours. */
static void stand_in_if_needed(void) {
    stack_t real = {0};
    if (!own || SYS(sigaltstack, 0, &real) || is_ours(&real) ||
        (!(real.ss_flags & SS_DISABLE) && real.ss_size >= needed_bytes()))
        return;
    shown = real;
    SYS(sigaltstack, (&(stack_t){.ss_sp = own, .ss_size = STACK_BYTES}), 0);
}

void signal_stack_install(void **memory) {
    if (!frame_bytes) {
        int saved_errno = errno;
        size_t reported = getauxval(AT_MINSIGSTKSZ);
        frame_bytes = reported ? reported : 4608;
        errno = saved_errno;
    }
    /* Inherited across fork, whose caller may be running on it. */
    if (own)
        *memory = own - pages_size();
    if (!*memory && stack_count++ < MAX_STACKS &&
        (*memory = pages_map(pages_size() + STACK_BYTES, MAP_PRIVATE | MAP_NORESERVE)))
        SYS(mprotect, *memory, pages_size(), PROT_NONE);
    own = *memory ? (char *)*memory + pages_size() : NULL;
    stand_in_if_needed();
}

void signal_stack_remove(void) {
    stack_t real = {0};
    if (own && !SYS(sigaltstack, 0, &real) && is_ours(&real))
        SYS(sigaltstack, &shown, 0);
    own = NULL;
}

int signal_stack_change(const stack_t *wanted, stack_t *previous) {
    stack_t shown_before = shown;
    bool is_small = wanted && !(wanted->ss_flags & SS_DISABLE) && wanted->ss_size < ROOMY_BYTES;
    int result = originals()->sigaltstack(wanted, previous);
    if (result)
        return result;
    if (previous && is_ours(previous)) {
        shown_before.ss_flags |= shown_before.ss_flags & SS_DISABLE ? 0 : previous->ss_flags;
        *previous = shown_before;
    }
    if (is_small)
        has_small_stack = true;
    if (wanted)
        stand_in_if_needed();
    return 0;
}

bool signal_stack_some_are_small(void) {
    return has_small_stack;
}

bool signal_stack_is_nearly_full(void) {
    stack_t real = {0};
    return has_small_stack && !SYS(sigaltstack, 0, &real) && (real.ss_flags & SS_ONSTACK) &&
           (uintptr_t)&real - (uintptr_t)real.ss_sp < needed_bytes() + KIB;
}
