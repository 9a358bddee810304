#include "profile/markers.h"

#define MARKER(name)                                                                                         \
    ".globl \"" name "\"\n.type \"" name "\", %function\n\"" name "\":\n.zero 16\n.size \"" name "\", 16\n"

__asm__(
    ".text\n.p2align 4\n.globl markers\n.hidden markers\nmarkers:\n.zero 16\n" /* no alias for the first */
    MARKER("[kernel]") MARKER("[unsampled]") MARKER("[truncated]"));

extern const char markers[][MARKER_BYTES] __attribute__((visibility("hidden")));

uint64_t marker_address(enum marker marker) {
    /* The middle, as some readers step back from a caller's address. */
    return (uintptr_t)&markers[1 + marker][MARKER_BYTES / 2];
}
