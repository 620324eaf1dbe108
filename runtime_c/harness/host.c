#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif

#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool tenon_rt_read_raw(const char *path, void *data, size_t size)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    bool exact = fread(data, 1, size, stream) == size && fgetc(stream) == EOF;
    return fclose(stream) == 0 && exact;
}

bool tenon_rt_write_raw(const char *path, const void *data, size_t size)
{
    FILE *stream = fopen(path, "wb");
    if (!stream)
        return false;
    bool written = fwrite(data, 1, size, stream) == size;
    return fclose(stream) == 0 && written;
}

/* A board has an allocator of its own, and no clock. */
#ifndef TENON_RT_BOARD

enum { MAX_TIMED_CALLS = 1 << 20 };

void *tenon_rt_allocate(size_t size, size_t alignment)
{
    void *memory = NULL;
    if (posix_memalign(&memory, alignment < sizeof(void *) ? sizeof(void *) : alignment, size > 0 ? size : 1) != 0)
        return NULL;
    return memset(memory, 0xff, size);
}

void tenon_rt_deallocate(void *memory)
{
    free(memory);
}

double tenon_rt_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_seconds(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

bool tenon_rt_time(void (*prepare)(void *), void (*action)(void *), void *argument, double seconds,
                   TenonRtTiming *timing)
{
    double *durations = malloc(MAX_TIMED_CALLS * sizeof *durations);
    if (!durations)
        return false;

    double warm_at = tenon_rt_now() + seconds / 10;
    while (tenon_rt_now() < warm_at) {
        prepare(argument);
        action(argument);
    }

    size_t calls = 0;
    double stop_at = tenon_rt_now() + seconds;
    do {
        prepare(argument);
        double start = tenon_rt_now();
        action(argument);
        durations[calls++] = tenon_rt_now() - start;
    } while (calls < MAX_TIMED_CALLS && tenon_rt_now() < stop_at);

    qsort(durations, calls, sizeof *durations, compare_seconds);
    timing->median_seconds = durations[calls / 2];
    timing->fastest_seconds = durations[0];
    timing->calls = (double)calls;
    free(durations);
    return true;
}

#endif
