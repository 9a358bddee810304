#include "recorder/requests.h"

#define WAIT_SLICE (50 * MILLISECOND)
/* It neither ran nor could have been waiting for a lock or a reader: a hung file system, or a debugger. */
#define STALL_LIMIT (5 * SECOND)

PER_PROCESS struct doorbell collector_bell;
PER_PROCESS struct raw_thread collector_thread;

static PER_PROCESS _Atomic uint32_t wanted, asked;
static PER_PROCESS futex_word served;

void request_post(uint32_t requests) {
    wanted |= requests;
    doorbell_ring(&collector_bell);
}

static uint64_t collector_cpu_ns(void) {
    return sys_clock_ns(sys_thread_clock(collector_thread.tid, THREAD_CLOCK_EXACT));
}

bool request_await(uint32_t requests, uint64_t limit_ns) {
    wanted |= requests;
    uint32_t ticket = ++asked;
    doorbell_ring(&collector_bell);
    uint64_t waited = 0, stalled = 0, progress = 0, now = sys_now_ns();
    for (uint32_t seen; (int32_t)((seen = served) - ticket) < 0;) {
        if (!collector_thread.running || waited >= limit_ns || stalled >= STALL_LIMIT)
            return (int32_t)(served - ticket) >= 0;
        futex_wait(&served, seen, now + WAIT_SLICE);
        /* At most a slice at a time, so that a SIGSTOP of the whole process does not use up the patience. */
        uint64_t before = now;
        now = sys_now_ns();
        uint64_t slice = MIN(now - before, WAIT_SLICE);
        waited += slice;
        if (slice == WAIT_SLICE) {
            uint64_t cpu = collector_cpu_ns();
            stalled = cpu == progress ? stalled + slice : 0;
            progress = cpu;
        }
    }
    return true;
}

struct request_batch request_take(void) {
    /* The ticket first: whatever was asked under it is then among the bits. */
    struct request_batch batch = {.ticket = asked};
    batch.requests = atomic_exchange(&wanted, 0);
    return batch;
}

bool request_is_waiting(void) {
    return wanted || asked != served;
}

void request_complete(struct request_batch batch) {
    if (atomic_exchange(&served, batch.ticket) != batch.ticket)
        futex_wake_all(&served);
}
