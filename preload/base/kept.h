/* The descriptors that the job needs for as long as it lives. They sit in the collector's private table, and
 * are handed on where a new collector could not open them again by name (see recorder/handover.h). */
#pragma once

#include "base/common.h"

enum kept_role { KEPT_JOB_STATE, KEPT_OUTPUT, KEPT_OUTPUT_PART, KEPT_CONTROL, KEPT_ACK, KEPT_ROLES };

/* -1 for none. */
struct kept_set {
    int fd[KEPT_ROLES];
};
#define KEPT_NONE ((struct kept_set){{-1, -1, -1, -1, -1}})

/* Context: our threads. */

/* Closes everything else in the calling thread's fresh copy of the host's table. */
void kept_adopt(const struct kept_set *inherited);
/* -1 for none. */
int kept_fd(enum kept_role role);
/* Closes the one it replaces. A negative fd leaves the role empty. Returns fd. */
int kept_replace(enum kept_role role, int fd);
