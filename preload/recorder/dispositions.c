#include "recorder/dispositions.h"

#include "base/lock.h"
#include "base/originals.h"
#include "engine/timer_signal.h"
#include "recorder/masks.h"
#include "recorder/signal_stack.h"

#include <ucontext.h>

#define LAST_SIGNAL 64
#define TIMER_BIT SIGNAL_BIT(TIMER_SIGNAL)
#define WITNESS_BIT SIGNAL_BIT(WITNESS_SIGNAL)
#define LIBC_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))
#define UNCATCHABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define HARMLESS                                                                                             \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) |                 \
     SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))
#define FAULTS                                                                                               \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |                    \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))
#define FLAG_RESTORER 0x04000000

typedef void (*full_handler)(int, siginfo_t *, void *);

/* The kernel's struct sigaction. */
struct action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct {
    struct disposition_callbacks callbacks;
    bool is_covering, is_init, saw_small_stack;
    void (*restorer)(void); /* libc's, which debuggers and unwinders know */
    struct action host[LAST_SIGNAL + 1], real[LAST_SIGNAL + 1];
} table;
static PER_PROCESS struct lock lock;
static PER_PROCESS _Atomic bool is_dying;
static PER_THREAD volatile bool is_in_abort;

static void on_signal(int signal, siginfo_t *info, void *context);

static uint64_t enter(void) {
    uint64_t mask = sys_signal_mask(SIG_BLOCK, ~LIBC_SIGNALS);
    lock_acquire(&lock);
    return mask;
}

static void leave(uint64_t mask) {
    lock_release(&lock);
    sys_signal_mask(SIG_SETMASK, mask);
}

static struct action exchange(int signal, const struct action *action) {
    struct action previous = {0};
    SYS(rt_sigaction, signal, action, &previous, sizeof action->mask);
    return previous;
}

static bool has_handler(const struct action *action) {
    return action->handler != (void *)SIG_DFL && action->handler != (void *)SIG_IGN;
}

static bool kills_by_default(int signal) {
    /* A namespace's init is spared all but faults, and a handler would interrupt its system calls. */
    return !(SIGNAL_BIT(signal) & (UNCATCHABLE | HARMLESS | LIBC_SIGNALS)) &&
           (!table.is_init || (SIGNAL_BIT(signal) & FAULTS));
}

static struct action ours(unsigned long flags, uint64_t mask) {
    return (struct action){on_signal,
                           (flags & ~SA_RESETHAND) | SA_SIGINFO | (table.restorer ? FLAG_RESTORER : 0),
                           table.restorer, mask & ~UNCATCHABLE};
}

/* What has to be installed for the host to get what it asked for. */
static struct action cover_for(int signal, struct action host) {
    if (!table.is_covering)
        return host;
    bool is_handled = has_handler(&host);
    if (signal == TIMER_SIGNAL && masks_are_hiding())
        return ours(SA_ONSTACK | (is_handled ? host.flags & SA_RESTART : SA_RESTART), ~WITNESS_BIT);
    if (masks_are_hiding() && is_handled) {
        /* A sample must not land on top of a handler on a small stack, nor be kept out of one for no reason.
         */
        if ((host.flags & SA_ONSTACK) && signal_stack_some_are_small())
            host.mask |= TIMER_BIT;
        else if ((host.mask & WITNESS_BIT) && !has_handler(&table.host[TIMER_SIGNAL]))
            host.mask &= ~TIMER_BIT;
    }
    if (signal == SIGUSR2 && table.callbacks.rotate)
        return is_handled ? ours(host.flags, host.mask) : ours(SA_RESTART | SA_ONSTACK, 0);
    if (!kills_by_default(signal) || host.handler == (void *)SIG_IGN)
        return host;
    if (!is_handled)
        return ours(SA_ONSTACK | SA_RESTART, UINT64_MAX);
    return signal == SIGABRT || (host.flags & SA_RESETHAND) ? ours(host.flags, host.mask) : host;
}

/* Anything but what we installed was set behind our back, and is the host's as it stands. */
static struct action host_view(int signal, struct action real) {
    const struct action *installed = &table.real[signal];
    return real.handler == installed->handler &&
                   (real.handler == on_signal || real.mask == installed->mask) && has_handler(&real)
               ? table.host[signal]
               : real;
}

static void install(int signal, struct action host) {
    table.host[signal] = host;
    table.real[signal] = cover_for(signal, host);
    exchange(signal, &table.real[signal]);
}

static void reinstall(int signal) {
    struct action real = exchange(signal, NULL), host = host_view(signal, real),
                  cover = cover_for(signal, host);
    table.host[signal] = host;
    table.real[signal] = cover;
    /* Needlessly setting one to be ignored would discard it if pending. */
    if (memcmp(&cover, &real, sizeof real) != 0)
        exchange(signal, &cover);
}

static void reinstall_all(void) {
    uint64_t mask = enter();
    reinstall(TIMER_SIGNAL); /* the others depend on it */
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        if (!(SIGNAL_BIT(signal) & (UNCATCHABLE | LIBC_SIGNALS | TIMER_BIT)))
            reinstall(signal);
    leave(mask);
}

static void learn_restorer(void) {
    struct sigaction present;
    struct action real = exchange(SIGPWR, NULL);
    if (!originals()->sigaction(SIGPWR, NULL, &present) && !originals()->sigaction(SIGPWR, &present, NULL)) {
        struct action set_by_libc = exchange(SIGPWR, &real);
        table.restorer = set_by_libc.flags & FLAG_RESTORER ? set_by_libc.restorer : NULL;
    }
}

void dispositions_cover(const struct disposition_callbacks *callbacks) {
    bool is_init = sys_pid() == 1;
    if (table.is_covering && table.is_init == is_init)
        return;
    learn_restorer();
    table.callbacks = *callbacks;
    table.is_covering = true;
    table.is_init = is_init;
    reinstall_all();
}

void dispositions_uncover(void) {
    table.is_covering = false;
    reinstall_all();
}

void dispositions_claim_timer_signal(void) {
    masks_start_hiding();
    reinstall_all();
}

void dispositions_review(void) {
    if (masks_are_hiding() && signal_stack_some_are_small() && !table.saw_small_stack) {
        table.saw_small_stack = true;
        reinstall_all();
    }
}

void dispositions_reveal_ignored(void) {
    for (const int *signal = (const int[]){TIMER_SIGNAL, SIGUSR2, 0}; *signal; signal++)
        if (table.host[*signal].handler == (void *)SIG_IGN && exchange(*signal, NULL).handler == on_signal)
            exchange(*signal, &table.host[*signal]);
}

static void become_mortal(int signal) {
    is_dying = true;
    table.callbacks.before_death();
    exchange(signal, &(struct action){0});
}

void dispositions_before_abort(void) {
    is_in_abort = true;
    /* Called by a handler on a small alternate stack, as by Rust's, our frame would turn it into SIGSEGV. */
    if (signal_stack_is_nearly_full() && exchange(SIGABRT, NULL).handler == on_signal &&
        table.host[SIGABRT].handler == (void *)SIG_DFL)
        become_mortal(SIGABRT);
}

bool dispositions_is_dying(void) {
    return is_dying;
}

static struct action from_libc(const struct sigaction *action) {
    return (struct action){action->sa_handler,
                           (unsigned)action->sa_flags | (table.restorer ? FLAG_RESTORER : 0), table.restorer,
                           *(const uint64_t *)&action->sa_mask & ~UNCATCHABLE};
}

static void to_libc(struct action action, struct sigaction *out) {
    out->sa_handler = action.handler;
    out->sa_flags = (int)action.flags;
    out->sa_restorer = action.restorer;
    memcpy(&out->sa_mask, &action.mask, sizeof action.mask);
}

int dispositions_change(int signal, const struct sigaction *wanted, struct sigaction *previous,
                        bool may_cover) {
    if (!table.is_covering || signal < 1 || signal > LAST_SIGNAL ||
        (SIGNAL_BIT(signal) & (UNCATCHABLE | LIBC_SIGNALS)))
        return originals()->sigaction(signal, wanted, previous);
    struct sigaction given, found;
    struct action host = wanted ? from_libc(wanted) : (struct action){0};
    /* A crash handler that restores the default is about to raise its signal again. */
    if (wanted && may_cover && !host.handler && kills_by_default(signal) && signal_stack_is_nearly_full()) {
        table.callbacks.before_likely_death();
        may_cover = false;
    }
    uint64_t mask = may_cover ? enter() : 0;
    struct action real = may_cover ? cover_for(signal, host) : host;
    struct action before = host_view(signal, exchange(signal, NULL));
    if (wanted) {
        given = *wanted;
        to_libc(real, &given);
    }
    if (wanted && may_cover) {
        table.host[signal] = host;
        table.real[signal] = real;
    }
    int result = originals()->sigaction(signal, wanted ? &given : NULL, &found);
    if (may_cover)
        leave(mask);
    if (!result && previous) {
        *previous = found;
        to_libc(before, previous);
    }
    return result;
}

/* Sends the signal again, to arrive as the handler returns: the core dump then shows the original place. */
static void die(int signal, siginfo_t *info, ucontext_t *context) {
    become_mortal(signal);
    *(uint64_t *)&context->uc_sigmask = ~SIGNAL_BIT(signal);
    if (SYS(rt_tgsigqueueinfo, sys_pid(), sys_tid(), signal, info))
        SYS(kill, sys_pid(), signal);
}

/* Under the lock, as the host may be changing it on another thread. */
static struct action take_host_action(int signal) {
    uint64_t mask = enter();
    struct action host = table.host[signal], reset = host;
    reset.handler = (void *)SIG_DFL;
    if (has_handler(&host) && (host.flags & SA_RESETHAND))
        install(signal, reset);
    leave(mask);
    return host;
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    if (signal == TIMER_SIGNAL && (timer_signal_take(info, context) || masks_hold_back(info, context)))
        return;
    bool rotates = signal == SIGUSR2 && table.callbacks.rotate;
    if (rotates)
        table.callbacks.rotate();
    struct action host = has_handler(&table.host[signal]) ? take_host_action(signal) : table.host[signal];
    if (!has_handler(&host)) {
        if (!host.handler && !rotates && signal != TIMER_SIGNAL)
            die(signal, info, context);
        return;
    }
    if (signal == TIMER_SIGNAL)
        sys_signal_mask(SIG_SETMASK, *(uint64_t *)&((ucontext_t *)context)->uc_sigmask | host.mask |
                                         (host.flags & SA_NODEFER ? 0 : TIMER_BIT));
    bool is_abort = signal == SIGABRT && is_in_abort;
    is_in_abort &= !is_abort; /* the handler may jump out and live on */
    ((full_handler)host.handler)(signal, info, context);
    /* abort now restores the default by a way that we do not see. libc's own calls to it miss our hook. */
    if (is_abort)
        become_mortal(signal);
    else if (signal == SIGABRT)
        table.callbacks.before_likely_death();
}
