#include "base/slice.h"

static bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static int lowered(char character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

struct slice slice_trim(struct slice slice) {
    while (slice.length && is_blank(slice.data[0]))
        slice = slice_from(slice, 1);
    while (slice.length && is_blank(slice.data[slice.length - 1]))
        slice.length--;
    return slice;
}

bool slice_take_prefix(struct slice *slice, const char *prefix) {
    size_t i = 0;
    for (; prefix[i]; i++)
        if (i == slice->length || lowered(slice->data[i]) != lowered(prefix[i]))
            return false;
    if (i)
        *slice = slice_from(*slice, i);
    return true;
}

bool slice_is(struct slice slice, const char *word) {
    return slice_take_prefix(&slice, word) && !slice.length;
}

bool slice_ends_with(struct slice slice, const char *suffix) {
    size_t length = strlen(suffix);
    return slice.length >= length && slice_is(slice_from(slice, slice.length - length), suffix);
}

bool slice_split(struct slice *rest, char separator, struct slice *part) {
    if (!rest->data)
        return false;
    const char *end = memchr(rest->data, separator, rest->length);
    *part = (struct slice){rest->data, end ? (size_t)(end - rest->data) : rest->length};
    *rest = end ? slice_from(*rest, part->length + 1) : (struct slice){0};
    return true;
}

struct slice slice_take_word(struct slice *rest) {
    while (rest->length && is_blank(rest->data[0]))
        *rest = slice_from(*rest, 1);
    struct slice word = {rest->data, 0};
    while (word.length < rest->length && !is_blank(word.data[word.length]))
        word.length++;
    if (word.length)
        *rest = slice_from(*rest, word.length);
    return word;
}

bool slice_take_number(struct slice *rest, unsigned base, uint64_t *number) {
    size_t i = 0;
    uint64_t value = 0;
    for (; i < rest->length; i++) {
        int character = lowered(rest->data[i]);
        unsigned digit = character >= '0' && character <= '9' ? (unsigned)(character - '0')
                         : character >= 'a'                   ? (unsigned)(character - 'a' + 10)
                                                              : base;
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (!i)
        return false;
    *rest = slice_from(*rest, i);
    *number = value;
    return true;
}

bool slice_copy(struct slice slice, char *storage, size_t capacity) {
    if (slice.length >= capacity)
        return false;
    if (slice.length)
        memcpy(storage, slice.data, slice.length);
    storage[slice.length] = '\0';
    return true;
}

/* The length of the pattern's first element if it matches the character, else 0. */
static size_t match_one(struct slice pattern, char character) {
    bool is_set = pattern.data[0] == '[' && pattern.length > 2, is_listed = false;
    bool is_negated = is_set && (pattern.data[1] == '!' || pattern.data[1] == '^');
    size_t second = 2 + is_negated; /* the first member can be a ] */
    const char *close = is_set ? memchr(pattern.data + second, ']', pattern.length - second) : NULL;
    if (!close)
        return pattern.data[0] == '?' || pattern.data[0] == character;
    for (const char *at = pattern.data + 1 + is_negated; at < close; at++) {
        const char *last = at + 2 < close && at[1] == '-' ? at + 2 : at;
        is_listed |= character >= *at && character <= *last;
        at = last;
    }
    return is_listed != is_negated ? (size_t)(close - pattern.data) + 1 : 0;
}

bool slice_matches_glob(struct slice name, struct slice pattern) {
    size_t at = 0, after_star = 0, star_covers = 0, step;
    for (size_t i = 0; i < name.length;) {
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            star_covers = i;
        } else if (at < pattern.length && (step = match_one(slice_from(pattern, at), name.data[i]))) {
            at += step;
            i++;
        } else if (after_star) {
            at = after_star;
            i = ++star_covers;
        } else {
            return false;
        }
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

void suggestion_offer(struct suggestion *suggestion, const char *name) {
    size_t length = strlen(name), distances[sizeof suggestion->best];
    if (length >= sizeof suggestion->best)
        return;
    for (size_t j = 0; j <= length; j++)
        distances[j] = j;
    for (size_t i = 0; i < MIN(suggestion->typed.length, 2 * sizeof suggestion->best); i++) {
        size_t diagonal = distances[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (lowered(suggestion->typed.data[i]) != lowered(name[j - 1]));
            diagonal = distances[j];
            distances[j] = MIN(replaced, MIN(distances[j], distances[j - 1]) + 1);
        }
    }
    /* A name that one merely spelled out further, as FREQUENCY, is near however many letters that took. */
    struct slice typed = suggestion->typed;
    size_t distance = slice_take_prefix(&typed, name) ? MIN(distances[length], 2) : distances[length];
    if (!suggestion->best[0] || distance < suggestion->distance) {
        memcpy(suggestion->best, name, length + 1);
        suggestion->distance = distance;
    }
}
