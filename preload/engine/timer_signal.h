/* The timer engine's side on the host's threads. */
#pragma once

#include "base/common.h"

#include <signal.h>

/* Its default action is to do nothing, so a host that resets it, or a program it execs, comes to no harm. */
#define TIMER_SIGNAL SIGURG

/* Context: signal handler. False if the signal is not from one of our timers. */
bool timer_signal_take(const siginfo_t *info, const void *context);

/* Context: host thread. Memory that is sure to stay readable, and that holds all of the thread's frames. */
void timer_signal_set_stack(uintptr_t low, uintptr_t high);

/* Context: host thread, around unblocking the signal. One that was pending stands for time spent elsewhere.
 */
void timer_signal_set_stale(bool is_stale);
