/* Which system calls a seccomp filter would kill the host for.
 *
 * Docker's filter returns an error, but systemd's and most programs' own end the process. A filter cannot be
 * read back, so the calls are tried in a throwaway process. */
#pragma once

#include "base/common.h"

enum risk {
    RISK_PERF_EVENTS = 1 << 0,
    RISK_PROCESS_VM = 1 << 1,
    RISK_CLOSE_RANGE = 1 << 2,
    RISK_PIDFD = 1 << 3,
    RISK_SOCKETS = 1 << 4,
    RISK_ROTATION = 1 << 5,
    RISK_ESSENTIAL = 1 << 6, /* calls that we cannot do without */
};

struct sock_fprog;

bool sandbox_allows(enum risk risk);

/* The rest is for host threads. */

/* How many filters the calling thread has; UINT32_MAX for some, on kernels that do not tell. */
uint32_t sandbox_filter_count(void);
/* Tries the calls under the present filters and, if not NULL, one about to be added. Returns the fatal risks.
 */
uint32_t sandbox_examine(const struct sock_fprog *next_filter);
void sandbox_avoid(uint32_t risks);

/* Runs body in a copy of the process that the host does not see end. It gets a copy of *result, which is
 * copied back however it ends. */
int sandbox_run_apart(void (*body)(void *result), void *result, size_t result_bytes);
