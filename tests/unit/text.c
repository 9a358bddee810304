#include "unit.h"

TEST(text_agrees_with_snprintf_at_every_capacity) {
    const char *format = "%d|%ld|%lu|%x|%08lx|%5zu|%-6s|%7s|%.*s|%c%%";
    for (int round = 0; round < 2000; round++) {
        char ours[128], theirs[128];
        uint64_t word = round ? random_word() >> random_below(64) : UINT64_C(1) << 63;
        size_t capacity = 1 + random_below(sizeof ours);
#define ARGUMENTS                                                                                            \
    (int)word, (long)word, word, (unsigned)word, word, (size_t)word, "ab", "cd", round % 5, "efg", 'h'
        size_t length = (size_t)snprintf(theirs, capacity, format, ARGUMENTS);
        assert_int_equal(text_print(ours, capacity, format, ARGUMENTS), length < capacity);
        assert_string_equal(ours, theirs);
    }
}

TEST(text_ratios_are_rounded) {
    TEXT(text, 64);
    text_add_ratio(&text, 2, 3, 2);
    text_add(&text, " ");
    text_add_ratio(&text, 1001, 1000, 3);
    text_add(&text, " ");
    text_add_ratio(&text, 5, 0, 0);
    assert_string_equal(text.data, "0.67 1.001 0");
}

TEST(text_of_errors) {
    assert_string_equal(text_of_error(-ENOSPC), "No space left on device");
    assert_string_equal(text_of_error(-4000), "Unexpected system error");
}
