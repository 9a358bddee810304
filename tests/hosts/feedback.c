/* A program to optimise by feedback: two functions of the same shape, with 70% and 30% of its CPU time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* One slow instruction draws nearly all samples, so tools that weigh each line see the same in both. */
__attribute__((noinline)) unsigned often(unsigned state, unsigned divisor) {
    while (divisor > 1)
        state = (state + 0x70000001) / divisor--;
    return state;
}

__attribute__((noinline)) unsigned seldom(unsigned state, unsigned divisor) {
    while (divisor > 1)
        state = (state + 0x30000001) / divisor--;
    return state;
}

static double thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* feedback MS */
int main(int count, char **arguments) {
    double total = count > 1 ? strtod(arguments[1], NULL) : 10, start = thread_milliseconds();
    volatile unsigned rounds = 100000, first = 0, second = 0;
    do
        first = often(1, rounds);
    while (thread_milliseconds() - start < total * 0.7);
    do
        second = seldom(1, rounds);
    while (thread_milliseconds() - start < total);
    printf("%u %u\n", first, second);
}
