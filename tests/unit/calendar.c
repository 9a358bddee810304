#include "unit.h"

#include "base/calendar.h"

#include <stdlib.h>
#include <time.h>

TEST(calendar_agrees_with_gmtime) {
    for (int round = 0; round < 2000; round++) {
        uint64_t time_ns = 86400 * SECOND + random_word() % (200 * 365 * SECOND * 86400);
        int64_t offset = ((int64_t)random_below(105) - 48) * 900;
        time_t local = (time_t)(time_ns / SECOND) + offset;
        char digits[32];
        assert_int_equal(strftime(digits, sizeof digits, "%Y%m%d%H%M%S", gmtime(&local)), 14);
        assert_int_equal(calendar_stamp(time_ns, offset),
                         strtoull(digits, NULL, 10) * 100 + time_ns % SECOND / (10 * MILLISECOND));
    }
}

TEST(calendar_does_not_go_before_1970) {
    assert_int_equal(calendar_stamp(0, -3600), UINT64_C(1970010100000000));
}
