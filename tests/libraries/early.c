#include "../hosts/host.h"

SPINNER(work_a)

static pthread_t thread;

static void *run(void *unused) {
    work_a(100);
    KEEP_FRAME();
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    thread = start_thread(run, NULL);
}

void early_join(void) {
    pthread_join(thread, NULL);
}
