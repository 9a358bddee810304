/* What perfect_control.h calls. */
#include "hooks/lifetime.h"
#include "recorder/recorder.h"

EXPORT void perfect_enable(void);
EXPORT void perfect_disable(void);
EXPORT void perfect_snapshot(void);

void perfect_enable(void) {
    lifetime_begin();
    recorder_set_enabled(true);
}

void perfect_disable(void) {
    lifetime_begin();
    recorder_set_enabled(false);
}

void perfect_snapshot(void) {
    recorder_snapshot();
}
