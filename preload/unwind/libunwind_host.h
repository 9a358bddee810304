/* Finds libunwind, loads it privately and stands in for its libc. */
#pragma once

#include "base/common.h"

#include <libunwind.h>

struct libunwind {
    __typeof__(unw_create_addr_space) *create_address_space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_reg_states_iterate) *iterate_rows;
    __typeof__(unw_apply_reg_state) *apply_row;
    __typeof__(unw_get_reg) *get_register;
    int (*search_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *function, int needs_rows, void *argument);
};

/* Context: start-up. Notes where to look: beside our library, in LD_LIBRARY_PATH, then in the system's
 * folders. */
void libunwind_set_search_path(const char *own_directory, const char *library_path);

/* Context: our threads, one at a time. The functions have no locks of their own. */
bool libunwind_load(struct libunwind *functions);
