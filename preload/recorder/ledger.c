#include "recorder/ledger.h"

/* Tick counts are noisy, so they serve as a generous bound rather than as the measure. */
#define KERNEL_CREDIT_AT_START (8 * MILLISECOND)
/* More than a timer is ever late by when its signal is not blocked. */
#define LATE_SAMPLE (20 * MILLISECOND)

void ledger_open(struct ledger *ledger, struct cpu_reading reading) {
    *ledger = (struct ledger){.last = reading, .kernel_credit_ns = KERNEL_CREDIT_AT_START};
}

uint64_t ledger_advance(struct ledger *ledger, struct cpu_reading reading, bool is_blind) {
    uint64_t elapsed = reading.cpu_ns - MIN(ledger->last.cpu_ns, reading.cpu_ns);
    uint64_t system = reading.system_ns - MIN(ledger->last.system_ns, reading.system_ns);
    ledger->last.cpu_ns += elapsed;
    ledger->last.system_ns += system;
    ledger->owed_ns += (int64_t)elapsed;
    if (is_blind)
        ledger->blind_ns += elapsed;
    else
        ledger->kernel_credit_ns += (int64_t)(system + system / 4);
    return elapsed;
}

uint64_t ledger_take_sample(struct ledger *ledger, uint64_t periods, uint64_t period_ns) {
    if (periods > 1 && periods * period_ns > LATE_SAMPLE)
        periods -= MIN(periods - 1, ledger->advanced_ns / period_ns);
    ledger->advanced_ns = 0;
    ledger->owed_ns -= (int64_t)(periods * period_ns);
    return periods;
}

void ledger_note_loss(struct ledger *ledger, uint64_t lost_ns) {
    ledger->blind_ns += lost_ns;
}

struct dues ledger_settle(struct ledger *ledger, const struct ledger_terms *terms) {
    uint64_t period = terms->period_ns, owed = (uint64_t)MAX(ledger->owed_ns, 0);
    ledger->blind_ns = MIN(ledger->blind_ns, owed);
    uint64_t explained = owed - ledger->blind_ns;
    uint64_t due = (owed - MIN(explained, terms->lag_ns)) / period;
    /* A clock event that fires in the kernel is skipped, so what it missed without a loss was spent there. */
    uint64_t kernel =
        terms->is_blind_to_kernel ? MIN(explained, (uint64_t)MAX(ledger->kernel_credit_ns, 0)) / period : 0;
    struct dues dues = {MIN(kernel, due), due - MIN(kernel, due)};
    ledger->owed_ns -= (int64_t)(due * period);
    ledger->kernel_credit_ns -= (int64_t)(dues.kernel * period);
    ledger->blind_ns -= MIN(ledger->blind_ns, dues.unsampled * period);
    ledger->advanced_ns += dues.unsampled * period;
    return dues;
}
