/* Hooks where the host reads or sets signal state. Without them it would see our handlers, mask and alternate
 * stack, and act on them (Python and Rust install their own handlers only over the default), or remove them.
 */
#include "base/originals.h"
#include "base/sys.h"
#include "recorder/dispositions.h"
#include "recorder/masks.h"
#include "recorder/recorder.h"
#include "recorder/signal_stack.h"

static _Atomic uint64_t interrupting_signals;

static int change_action(int number, const struct sigaction *wanted, struct sigaction *previous) {
    return dispositions_change(number, wanted, previous, recorder_is_running());
}

static int change_mask(int how, const sigset_t *signals, sigset_t *previous) {
    return masks_are_hiding() && recorder_is_running() ? masks_change(how, signals, previous)
                                                       : originals()->pthread_sigmask(how, signals, previous);
}

EXPORT int sigaction(int number, const struct sigaction *wanted, struct sigaction *previous) {
    return change_action(number, wanted, previous);
}

EXPORT int pthread_sigmask(int how, const sigset_t *signals, sigset_t *previous) {
    return change_mask(how, signals, previous);
}

EXPORT int sigprocmask(int how, const sigset_t *signals, sigset_t *previous) {
    int error = change_mask(how, signals, previous);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *previous) {
    int result = signal_stack_change(wanted, previous);
    if (!result && wanted && recorder_is_running())
        dispositions_review();
    return result;
}

/* The older interfaces, which in libc reach its sigaction directly. */

static sighandler_t set_handler(int number, sighandler_t handler, int flags, bool masks_itself) {
    struct sigaction wanted = {.sa_handler = handler, .sa_flags = flags}, previous;
    if (handler == SIG_ERR || number < 1 || number >= NSIG) {
        errno = EINVAL;
        return SIG_ERR;
    }
    if (masks_itself)
        sigaddset(&wanted.sa_mask, number);
    return change_action(number, &wanted, &previous) ? SIG_ERR : previous.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    bool interrupts = number >= 1 && number < NSIG && (interrupting_signals & SIGNAL_BIT(number));
    return set_handler(number, handler, interrupts ? 0 : SA_RESTART, true);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER), false);
}

/* What signal means in strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) __attribute__((alias("sysv_signal")));

EXPORT sighandler_t sigset(int number, sighandler_t handler) {
    struct sigaction present;
    sigset_t one, mask;
    sigemptyset(&one);
    if (sigaddset(&one, number) || change_action(number, NULL, &present) ||
        (handler != SIG_HOLD && set_handler(number, handler, 0, false) == SIG_ERR))
        return SIG_ERR;
    change_mask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &mask);
    return sigismember(&mask, number) ? SIG_HOLD : present.sa_handler;
}

EXPORT int siginterrupt(int number, int interrupts) {
    struct sigaction action;
    if (change_action(number, NULL, &action))
        return -1;
    interrupting_signals =
        (interrupting_signals & ~SIGNAL_BIT(number)) | (interrupts ? SIGNAL_BIT(number) : 0);
    action.sa_flags = (action.sa_flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
    return change_action(number, &action, NULL);
}
