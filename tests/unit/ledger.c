#include "unit.h"

#include "recorder/ledger.h"

#define PERIOD MILLISECOND

static const struct ledger_terms user_only = {.period_ns = PERIOD, .is_blind_to_kernel = true};

static struct dues dues_after(uint64_t cpu_ms, uint64_t system_ms, bool is_blind, struct ledger_terms terms) {
    struct ledger ledger;
    ledger_open(&ledger, (struct cpu_reading){SECOND, SECOND / 2});
    ledger_advance(&ledger, (struct cpu_reading){SECOND + cpu_ms * PERIOD, SECOND / 2 + system_ms * PERIOD},
                   is_blind);
    return ledger_settle(&ledger, &terms);
}

TEST(ledger_calls_kernel_only_what_system_time_explains) {
    assert_int_equal(dues_after(100, 100, false, user_only).kernel, 100);
    assert_in_range(dues_after(100, 0, false, user_only).unsampled, 90, 100);
    assert_int_equal(dues_after(100, 100, true, user_only).unsampled, 100);
    assert_int_equal(dues_after(100, 100, false, (struct ledger_terms){PERIOD, 10 * PERIOD}).unsampled, 90);
}

TEST(ledger_samples_and_markers_add_up_to_the_clock) {
    struct ledger ledger;
    struct cpu_reading reading = {0};
    uint64_t booked = 0, marked = 0;
    ledger_open(&ledger, reading);
    for (int round = 0; round < 10000; round++) {
        uint64_t elapsed = random_below(50 * PERIOD), samples = random_below(elapsed / PERIOD + 1);
        reading.cpu_ns += elapsed;
        reading.system_ns += random_below(elapsed / 2 + 1);
        if (samples)
            booked += ledger_take_sample(&ledger, samples, PERIOD);
        ledger_note_loss(&ledger, random_below(2) * PERIOD);
        assert_int_equal(ledger_advance(&ledger, reading, !random_below(10)), elapsed);
        struct dues dues = ledger_settle(&ledger, &user_only);
        marked += dues.kernel + dues.unsampled;
        assert_int_equal(booked + marked, reading.cpu_ns / PERIOD);
    }
    assert_true(booked > 0 && marked > 0);
}

TEST(ledger_does_not_book_a_late_sample_twice) {
    struct ledger ledger;
    ledger_open(&ledger, (struct cpu_reading){0});
    ledger_advance(&ledger, (struct cpu_reading){100 * PERIOD}, false);
    assert_int_equal(ledger_settle(&ledger, &(struct ledger_terms){PERIOD}).unsampled, 100);
    assert_int_equal(ledger_take_sample(&ledger, 130, PERIOD), 30);
}
