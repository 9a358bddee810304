/* Call frame information, as libunwind reads it. Context: our threads. */
#pragma once

#include "unwind/frame.h"
#include "unwind/memory.h"
#include "unwind/modules.h"

/* Loads libunwind now rather than on first use. */
void cfi_load(void);
/* Context: fork child. */
void cfi_after_fork(void);

struct ranged_rule {
    struct rule rule;
    uint64_t start, end; /* the addresses for which it holds */
};

struct ranged_rule cfi_find_rule(struct memory *memory, const struct module *module, uint64_t address);

/* Turns the frame into its caller's, with every register that can be recovered. Many times slower than a
 * rule. */
bool cfi_step(struct memory *memory, const struct module *module, uint64_t address, struct frame *frame);
