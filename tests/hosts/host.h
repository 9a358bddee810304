/* Shared by the host programs. Each is a table of small habits, chosen by its first argument. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "line %d: %s failed: %m\n", __LINE__, #condition);                               \
            _exit(99);                                                                                       \
        }                                                                                                    \
    } while (0)

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline double thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A function of that name which uses so much CPU time, nearly all of it in its own code. */
#define SPINNER(name)                                                                                        \
    __attribute__((noinline, used)) void name(double milliseconds) {                                         \
        for (double end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)                \
            for (int i = 0; i < 100000; i++)                                                                 \
                __asm__ volatile("" : "+r"(i) : "r"(#name));                                                 \
    }

static inline pthread_t start_thread(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

/* The optional numbers after the habit's name. */
static char **host_arguments __attribute__((unused));
static inline double argument(int index, double fallback) {
    for (int i = 0; i <= index; i++)
        if (!host_arguments[2 + i])
            return fallback;
    return strtod(host_arguments[2 + index], NULL);
}

struct habit {
    const char *name;
    void (*run)(void);
};

#define HABIT(name)                                                                                          \
    { #name, name }
#define HABITS(...)                                                                                          \
    int main(int count, char **arguments) {                                                                  \
        static const struct habit habits[] = {__VA_ARGS__};                                                  \
        host_arguments = arguments;                                                                          \
        for (size_t i = 0; count > 1 && i < sizeof habits / sizeof *habits; i++)                             \
            if (strcmp(arguments[1], habits[i].name) == 0)                                                   \
                return habits[i].run(), 0;                                                                   \
        return fprintf(stderr, "no such habit\n"), 98;                                                       \
    }
