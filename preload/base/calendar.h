/* Local time for file names, without libc's time zone state. */
#pragma once

#include "base/common.h"

/* Context: start-up. Seconds east of UTC now. */
int64_t calendar_find_utc_offset(void);

/* Context: any. The decimal digits YYYYMMDDHHMMSSCC, as perf stamps its rotated files. */
uint64_t calendar_stamp(uint64_t realtime_ns, int64_t utc_offset);
