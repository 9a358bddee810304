/* Puts our handler over the signals that we need to see, while the host reads back what it set itself.
 *
 * Those are: signals that would kill the process, so that the profile is written first; handlers after which
 * one would (SA_RESETHAND, and SIGABRT's); the timer's signal; and SIGUSR2 when it rotates the output. */
#pragma once

#include "base/common.h"

#include <signal.h>

struct disposition_callbacks {
    void (*before_death)(void);
    void (*before_likely_death)(void);
    void (*rotate)(void); /* NULL if SIGUSR2 is the host's alone */
};

/* Context: start-up or fork child. */
void dispositions_cover(const struct disposition_callbacks *callbacks);
/* Context: host thread. Puts the host's own back. */
void dispositions_uncover(void);
/* Context: collector. */
void dispositions_claim_timer_signal(void);

/* Context: host thread. sigaction, as the host is to see it. Unless may_cover, nothing of ours is written, as
 * after vfork. */
int dispositions_change(int signal, const struct sigaction *wanted, struct sigaction *previous,
                        bool may_cover);
/* After a thread has set a small alternate stack. */
void dispositions_review(void);
/* Before exec, which keeps an ignored signal ignored. */
void dispositions_reveal_ignored(void);
void dispositions_before_abort(void);
/* Whether some thread is taking the process down with a signal. */
bool dispositions_is_dying(void);
