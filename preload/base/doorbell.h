/* How one of our threads sleeps, and how host threads, which share no descriptor with it, wake it. */
#pragma once

#include "base/common.h"

struct doorbell {
    _Atomic int tid; /* of the sleeper; 0 while there is none */
    _Atomic bool is_rung;
    _Atomic bool is_dozing;     /* the sleeper has settled down for long and wants to hear of any activity */
    _Atomic bool has_full_ring; /* why it was rung, when by a timer's handler */
    _Atomic bool is_broken;     /* RLIMIT_SIGPENDING is used up, so the sleeper has to look often */
    int epoll_fd, signal_fd;    /* 0 until something is watched */
};

#define DOORBELL_MAX_READY 64

/* Context: the sleeper. */
void doorbell_open(struct doorbell *bell);
void doorbell_close(struct doorbell *bell);
/* Sleeps until rung, the timeout, or input on a watched descriptor. Stores the tags of those and returns
 * their number. *was_rung tells of a ring. */
size_t doorbell_wait(struct doorbell *bell, uint64_t timeout_ns, void *tags[DOORBELL_MAX_READY],
                     bool *was_rung);

/* Context: our threads. Edge-triggered; ends when the file is released. */
int doorbell_watch(struct doorbell *bell, int fd, void *tag);

/* Context: any. */
void doorbell_ring(struct doorbell *bell);
