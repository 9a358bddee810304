/* Stacks of the shapes that differ between instruction sets. */
#include "host.h"

#include <alloca.h>
#include <signal.h>

static volatile sig_atomic_t was_handled;

SPINNER(in_handler)
SPINNER(under_alloca)

static double handler_milliseconds;

static void handle(int signal) {
    in_handler(handler_milliseconds);
    was_handled = 1;
}

/* Its return address is in the link register only, which the signal's context has to give back. */
__attribute__((noinline)) static void interrupted_leaf(void) {
    while (!was_handled)
        continue;
}

/* handler MS */
__attribute__((noinline)) static void handler(void) {
    handler_milliseconds = argument(0, 100);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle}, NULL);
    ualarm(2000, 0);
    interrupted_leaf();
    KEEP_FRAME();
}

static int compare_text(const void *left, const void *right) {
    return strcmp(left, right);
}

/* library MS: deep inside libc, and through the PLT. */
__attribute__((noinline)) static void library(void) {
    static char words[2000][8];
    while (thread_milliseconds() < argument(0, 100)) {
        for (unsigned i = 0; i < 2000; i++)
            snprintf(words[i], sizeof *words, "%u", i * 7919 % 2003);
        qsort(words, 2000, sizeof *words, compare_text);
    }
}

/* variable_frame MS: a frame that only the frame pointer can measure. */
__attribute__((noinline)) static void variable_frame(void) {
    void *room = alloca((size_t)argument(1, 1000));
    under_alloca(argument(0, 100));
    __asm__ volatile("" ::"r"(room) : "memory");
}

HABITS(HABIT(handler), HABIT(library), HABIT(variable_frame))
