/* deny errno|kill|old COMMAND...: runs it without perf_event_open, as Docker and systemd do. "old" also takes
 * away what old kernels and strict sandboxes lack. */
#include "filter.h"

int main(int count, char **arguments) {
    CHECK(count > 2);
    unsigned error = SECCOMP_RET_ERRNO | EPERM;
    filter_call(SYS_perf_event_open, strcmp(arguments[1], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : error, 0);
    if (strcmp(arguments[1], "old") == 0) {
        filter_call(SYS_close_range, SECCOMP_RET_ERRNO | ENOSYS, 0);
        filter_call(SYS_pidfd_getfd, SECCOMP_RET_ERRNO | ENOSYS, 0);
        filter_call(SYS_process_vm_readv, error, 0);
    }
    CHECK(execvp(arguments[2], arguments + 2) == 0);
}
