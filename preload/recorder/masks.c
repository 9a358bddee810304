#include "recorder/masks.h"

#include "base/originals.h"
#include "base/sys.h"
#include "engine/timer_signal.h"

#include <ucontext.h>

#define TIMER_BIT SIGNAL_BIT(TIMER_SIGNAL)
#define WITNESS_BIT SIGNAL_BIT(WITNESS_SIGNAL)

static _Atomic bool is_hiding;
static PER_THREAD volatile bool is_hidden;

static uint64_t *bits_of(sigset_t *signals) {
    return (uint64_t *)signals;
}

static uint64_t real_mask(void) {
    return sys_signal_mask(SIG_BLOCK, 0);
}

static uint64_t host_view(uint64_t real) {
    return is_hidden && (real & WITNESS_BIT) ? real | TIMER_BIT : real;
}

void masks_start_hiding(void) {
    is_hiding = true;
}

bool masks_are_hiding(void) {
    return is_hiding;
}

int masks_change(int how, const sigset_t *signals, sigset_t *previous) {
    if (signals && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
        return EINVAL;
    uint64_t real = real_mask(), before = host_view(real);
    sigset_t next = {0};
    if (signals) {
        uint64_t given = *bits_of((sigset_t *)signals);
        uint64_t wanted = how == SIG_SETMASK ? given : how == SIG_BLOCK ? before | given : before & ~given;
        is_hidden = (wanted & WITNESS_BIT) && (wanted & TIMER_BIT);
        *bits_of(&next) = is_hidden ? wanted & ~TIMER_BIT : wanted;
    }
    timer_signal_set_stale(real & TIMER_BIT);
    int result = originals()->pthread_sigmask(SIG_SETMASK, signals ? &next : NULL, previous);
    timer_signal_set_stale(false);
    if (!result && previous)
        *bits_of(previous) = before;
    return result;
}

bool masks_is_hidden_here(void) {
    return is_hidden;
}

void masks_begin_thread(bool creator_hides) {
    is_hidden = creator_hides;
}

bool masks_blocks_everything(void) {
    return (real_mask() & (WITNESS_BIT | TIMER_BIT)) == (WITNESS_BIT | TIMER_BIT);
}

void masks_hide(void) {
    if (is_hiding && masks_blocks_everything()) {
        is_hidden = true;
        sys_signal_mask(SIG_UNBLOCK, TIMER_BIT);
    }
}

void masks_reveal(void) {
    if (is_hidden && (real_mask() & WITNESS_BIT))
        sys_signal_mask(SIG_BLOCK, TIMER_BIT);
}

bool masks_hold_back(const siginfo_t *info, void *context) {
    /* Our handler leaves the witness alone, so this is as it was when the signal came, also in sigsuspend. */
    if (!is_hidden || !(real_mask() & WITNESS_BIT))
        return false;
    /* The thread goes unsampled until it next sets its mask. */
    *bits_of(&((ucontext_t *)context)->uc_sigmask) |= TIMER_BIT;
    if (info->si_code == SI_TKILL)
        SYS(rt_tgsigqueueinfo, sys_pid(), sys_tid(), TIMER_SIGNAL, info);
    /* Aimed at our own thread id it may keep its sender, and it still goes to the whole process. */
    else if (SYS(rt_sigqueueinfo, sys_tid(), TIMER_SIGNAL, info))
        SYS(kill, sys_pid(), TIMER_SIGNAL);
    return true;
}
