/* An alternate signal stack for threads that have none, hidden from the host. With it the timer's signal
 * takes no room on a small stack, and a stack overflow still leaves a profile. Context: host thread, about
 * itself. */
#pragma once

#include "base/common.h"

#include <signal.h>

/* *memory is kept for the next thread; it is made if NULL. */
void signal_stack_install(void **memory);
void signal_stack_remove(void);

/* sigaltstack, as the host is to see it. */
int signal_stack_change(const stack_t *wanted, stack_t *previous);

/* Whether some thread's own alternate stack could overflow if a second signal arrived on it. */
bool signal_stack_some_are_small(void);
/* Whether that would happen to this thread, now. */
bool signal_stack_is_nearly_full(void);
