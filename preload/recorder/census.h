/* Finds the threads that bypass our hooks by looking in /proc, and notices when they are gone.
 * Context: collector, with the crew's locks. */
#pragma once

#include "base/common.h"

void census_take(void);
/* It has announced its end but is still listed for a moment, or for good if it is the main thread. */
void census_note_departure(int tid);

/* Whether all host threads have left by the bare exit system call, and with which status. */
bool census_host_is_gone(int *status);
