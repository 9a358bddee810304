/* A thread's general registers, in the order in which perf samples deliver them. */
#pragma once

#include "base/common.h"

#include <ucontext.h>

#if defined(__x86_64__)
/* ax bx cx dx si di bp sp ip, then r8 to r15 */
#define REGISTER_SAMPLE_MASK UINT64_C(0xff01ff)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_IP = 8, REGISTER_COUNT = 17 };

static inline size_t register_offset_in_ucontext(int index) {
    static const unsigned char slots[REGISTER_COUNT] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                                        REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                                        REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[index] * sizeof(uint64_t);
}
#else
/* x0 to x30, sp, pc */
#define REGISTER_SAMPLE_MASK ((UINT64_C(1) << 33) - 1)
enum { REGISTER_FP = 29, REGISTER_LINK = 30, REGISTER_SP = 31, REGISTER_IP = 32, REGISTER_COUNT = 33 };

static inline size_t register_offset_in_ucontext(int index) {
    return offsetof(ucontext_t, uc_mcontext.regs) + (size_t)index * sizeof(uint64_t);
}
#endif
