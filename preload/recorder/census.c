#include "recorder/census.h"

#include "base/files.h"
#include "recorder/roster.h"

#define TASKS "/proc/self/task"
/* Fields of /proc/PID/stat, counted from the one after the name. */
#define STATE_FIELD 0
#define EXIT_CODE_FIELD 49

static PER_PROCESS struct buffer departed, listed; /* of int */

void census_note_departure(int tid) {
    buffer_append(&departed, &tid, sizeof tid);
}

/* 0 without /proc. */
static size_t count_tasks(void) {
    struct stat status;
    return file_status(TASKS, &status) ? 0 : status.st_nlink - 2;
}

static bool note_listed(const char *name, void *context) {
    uint64_t number;
    struct slice digits = slice_of(name);
    return !slice_take_number(&digits, 10, &number) ||
           buffer_append(&listed, &(int){(int)number}, sizeof(int));
}

/* Strikes the thread off the list, if it is there. The search starts where the last one ended, and goes
 * backwards, since the kernel lists the oldest thread first and the roster the newest. */
static bool strike(int tid, size_t *position) {
    int *tids = listed.data;
    size_t count = BUFFER_COUNT(listed, int);
    for (size_t i = 0; i < count; i++) {
        *position = (*position + count - 1) % count;
        if (tids[*position] == tid) {
            tids[*position] = 0;
            return true;
        }
    }
    return false;
}

static void forget_the_dead(void) {
    int *tids = departed.data;
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(departed, int); i++)
        if (sys_thread_exists(tids[i]))
            tids[kept++] = tids[i];
    departed.used = kept * sizeof(int);
}

void census_take(void) {
    for (struct thread *thread = roster_first(), *next; thread; thread = next) {
        next = thread->next;
        if (thread->is_found && !sys_thread_exists(thread->tid))
            roster_retire(thread);
    }
    forget_the_dead();
    if (count_tasks() <= roster_count() + BUFFER_COUNT(departed, int) + raw_thread_count())
        return;

    listed.used = 0;
    file_list(TASKS, note_listed, NULL);
    roster_update(sys_now_ns()); /* those that were about to announce themselves have done so by now */
    size_t position = 0;
    FOR_EACH_THREAD (thread)
        strike(thread->tid, &position);
    for (size_t i = 0; i < BUFFER_COUNT(departed, int); i++)
        strike(((int *)departed.data)[i], &position);
    for (size_t i = 0; i < BUFFER_COUNT(listed, int); i++) {
        int tid = ((int *)listed.data)[i];
        /* A /proc from another pid namespace has numbers that mean nothing here. */
        if (tid && !raw_thread_has_tid(tid) && sys_thread_exists(tid))
            roster_adopt(tid);
    }
}

bool census_host_is_gone(int *status) {
    char text[1024];
    uint64_t wait_status = 0;
    if (count_tasks() != raw_thread_count() + 1)
        return false;
    file_read_start("/proc/self/stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    struct slice rest = slice_of(name_end ? name_end + 1 : ""), field = slice_take_word(&rest);
    if (!slice_is(field, "Z"))
        return false;
    for (int i = STATE_FIELD; i < EXIT_CODE_FIELD; i++)
        field = slice_take_word(&rest);
    slice_take_number(&field, 10, &wait_status);
    *status = (int)(wait_status >> 8 & 0xff);
    return true;
}
