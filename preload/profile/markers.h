/* Frames that stand for time without a stack. They are real symbols of the library, so every reader names
 * them. */
#pragma once

#include "base/common.h"

enum marker { MARKER_KERNEL, MARKER_UNSAMPLED, MARKER_TRUNCATED, MARKER_COUNT };

uint64_t marker_address(enum marker marker);
