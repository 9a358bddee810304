/* Getting the kept descriptors from one collector to the next: across fork, exec and a restart.
 *
 * A new collector normally opens them by name. It cannot after a privilege drop or a chroot, nor if they were
 * given by number, and a pipe's reader would see its end in between. Then the old collector lends them over
 * an abstract socket, to its own process and that process's children only. They are in the host's table just
 * for the moment. */
#pragma once

#include "recorder/job.h"

#define HANDOVER_VARIABLE "PERFECT_JOB_FDS"
#define HANDOVER_ENTRY_BYTES 192

struct handover {
    struct kept_set kept; /* in the host's table */
    bool is_borrowed;     /* they are ours to close */
};
#define HANDOVER_NONE ((struct handover){KEPT_NONE, false})

/* Context: host thread. */

bool handover_is_needed(void);
void handover_borrow(struct handover *handover, int lender_pid);
/* Lets them survive exec, and makes the environment entry that tells the next image. */
void handover_pass_on(const struct handover *handover, char entry[HANDOVER_ENTRY_BYTES]);
/* Takes what the previous image passed on, if anything. */
void handover_receive(struct handover *handover);
void handover_release(struct handover *handover);

/* Context: collector. */

/* Starts lending. The tag comes from the doorbell when someone asks. */
void handover_open_desk(struct doorbell *bell, void *tag);
void handover_serve(void);
void handover_close_desk(void);
/* Replaces our output's descriptors with the parent process's. */
bool handover_borrow_output(void);
