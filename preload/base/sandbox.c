#include "base/sandbox.h"

#include "base/files.h"

#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define APART_TIME_LIMIT (2 * SECOND)

static _Atomic uint32_t fatal_risks;

#define ESSENTIAL(name)                                                                                      \
    { SYS_##name, RISK_ESSENTIAL }

static const struct {
    long number;
    enum risk risk;
} calls[] = {
    {SYS_perf_event_open, RISK_PERF_EVENTS},
    {SYS_process_vm_readv, RISK_PROCESS_VM},
    {SYS_close_range, RISK_CLOSE_RANGE},
    {SYS_pidfd_open, RISK_PIDFD},
    {SYS_pidfd_getfd, RISK_PIDFD},
    {SYS_socket, RISK_SOCKETS},
    {SYS_accept4, RISK_SOCKETS},
    {SYS_sendmsg, RISK_SOCKETS},
    {SYS_renameat, RISK_ROTATION},
    {SYS_renameat2, RISK_ROTATION},
    /* clang-format off */
    ESSENTIAL(clock_gettime), ESSENTIAL(epoll_create1), ESSENTIAL(epoll_ctl), ESSENTIAL(epoll_pwait),
    ESSENTIAL(fcntl), ESSENTIAL(flock), ESSENTIAL(fstat), ESSENTIAL(futex), ESSENTIAL(getdents64),
    ESSENTIAL(getpid), ESSENTIAL(getrusage), ESSENTIAL(gettid), ESSENTIAL(madvise), ESSENTIAL(mmap),
    ESSENTIAL(mremap), ESSENTIAL(newfstatat), ESSENTIAL(openat), ESSENTIAL(ppoll), ESSENTIAL(prctl),
    ESSENTIAL(pread64), ESSENTIAL(pwrite64), ESSENTIAL(rt_sigaction), ESSENTIAL(rt_sigpending),
    ESSENTIAL(rt_sigprocmask), ESSENTIAL(rt_sigtimedwait), ESSENTIAL(sigaltstack), ESSENTIAL(signalfd4),
    ESSENTIAL(tgkill), ESSENTIAL(timer_create), ESSENTIAL(timer_delete), ESSENTIAL(timer_settime),
    ESSENTIAL(unlinkat),
    /* clang-format on */
};

struct trial {
    const struct sock_fprog *filter;
    volatile size_t next_call;
    volatile bool has_begun;
};

bool sandbox_allows(enum risk risk) {
    return !(fatal_risks & risk);
}

void sandbox_avoid(uint32_t risks) {
    fatal_risks |= risks;
}

uint32_t sandbox_filter_count(void) {
    char status[4 * KIB];
    uint64_t count = UINT32_MAX;
    if (SYS(prctl, PR_GET_SECCOMP) != SECCOMP_MODE_FILTER)
        return 0;
    file_find_number(file_read_start("/proc/thread-self/status", status, sizeof status),
                     "\nSeccomp_filters:", &count);
    return (uint32_t)count;
}

static void reap(long child) {
    uint64_t deadline = sys_now_ns() + APART_TIME_LIMIT;
    while (SYS(wait4, child, 0, __WCLONE | WNOHANG, 0) == 0) {
        if (sys_now_ns() > deadline) {
            SYS(kill, child, SIGKILL);
            SYS(wait4, child, 0, __WCLONE, 0);
            return;
        }
        sys_sleep(50 * MICROSECOND);
    }
}

int sandbox_run_apart(void (*body)(void *result), void *result, size_t result_bytes) {
    void *shared = pages_map(result_bytes, MAP_SHARED);
    if (!shared)
        return -ENOMEM;
    memcpy(shared, result, result_bytes);
    uint64_t mask = sys_signal_mask(SIG_SETMASK, UINT64_MAX);
    long child = SYS(clone, 0); /* a fork that sends no SIGCHLD and that a plain wait does not return */
    if (child == 0) {
        SYS(prctl, PR_SET_DUMPABLE, 0);
        body(shared);
        SYS(exit_group, 0);
        __builtin_trap();
    }
    if (child > 0)
        reap(child);
    sys_signal_mask(SIG_SETMASK, mask);
    memcpy(result, shared, result_bytes);
    pages_free(shared, result_bytes);
    return child < 0 ? (int)child : 0;
}

static void try_calls(void *result) {
    struct trial *trial = result;
    if (trial->filter) {
        SYS(prctl, PR_SET_NO_NEW_PRIVS, 1);
        SYS(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, trial->filter);
    }
    trial->has_begun = true;
    /* These arguments make each call fail or do nothing. */
    for (; trial->next_call < COUNT_OF(calls); trial->next_call++)
        sys_call(calls[trial->next_call].number, -1, -1, -1, -1, -1, -1);
}

uint32_t sandbox_examine(const struct sock_fprog *next_filter) {
    uint32_t found = 0;
    struct trial trial = {.filter = next_filter};
    while (trial.next_call < COUNT_OF(calls) && !(found & RISK_ESSENTIAL)) {
        trial.has_begun = false;
        if (sandbox_run_apart(try_calls, &trial, sizeof trial) || !trial.has_begun)
            return RISK_ESSENTIAL - 1; /* no answer: do without all that is optional */
        if (trial.next_call < COUNT_OF(calls))
            found |= calls[trial.next_call++].risk;
    }
    return found;
}
