/* Shared by the libFuzzer targets. Besides the sanitizers' checks, each asserts what callers rely on. */
#pragma once

#include "base/slice.h"
#include "base/text.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* On the heap and no longer than it has to be, so that reading past its end is caught. */
static inline char *fuzz_string(const uint8_t *data, size_t size) {
    char *string = strndup((const char *)data, size);
    assert(string);
    return string;
}
