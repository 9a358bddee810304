/* Keeps the timer's signal deliverable on threads that block everything, while the host reads back its own
 * mask.
 *
 * A mask counts as "everything" if it has a witness: a signal that nobody blocks by name. The witness stays
 * really blocked, so the real mask still tells when the host has left that state by a way that we do not
 * hook, as by siglongjmp, sigsuspend or a raw system call. Context: host thread, about itself. */
#pragma once

#include "base/common.h"

#include <signal.h>

#define WITNESS_SIGNAL SIGSTKFLT

/* Context: any. From now on the timer's signal has a handler. */
void masks_start_hiding(void);
bool masks_are_hiding(void);

/* pthread_sigmask, as the host is to see it. */
int masks_change(int how, const sigset_t *signals, sigset_t *previous);

/* A new thread has its creator's real mask, and so needs its creator's answer to this. */
bool masks_is_hidden_here(void);
void masks_begin_thread(bool is_hidden);
bool masks_blocks_everything(void);
/* Brings the real mask in line, once hiding has started. */
void masks_hide(void);
/* Makes the real mask the host's, for another program to inherit. Safe after vfork. */
void masks_reveal(void);

/* Context: handler of a SIGURG that is not ours. If the host has it blocked, makes it pending and returns
 * true. */
bool masks_hold_back(const siginfo_t *info, void *context);
