/* Running a generated model on a machine with an operating system: exact allocations, tensor files and a timer. */
#ifndef TENON_RUNTIME_HOST_H
#define TENON_RUNTIME_HOST_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Exactly `size` bytes, so that a sanitizer sees any overrun, with every bit set, so that an element that was never
 * written reads as NaN. `alignment` is a power of two. NULL if memory has run out; on a host, free() may release it
 * too.
 */
void *tenon_rt_allocate(size_t size, size_t alignment);
void tenon_rt_deallocate(void *memory);

/* A file of exactly `size` raw bytes. False on any failure. */
bool tenon_rt_read_raw(const char *path, void *data, size_t size);
bool tenon_rt_write_raw(const char *path, const void *data, size_t size);

/* Seconds on a clock that never goes back. */
double tenon_rt_now(void);

typedef struct TenonRtTiming {
    double median_seconds, fastest_seconds;
    double calls; /* a double, so that the struct is laid out alike on every machine */
} TenonRtTiming;

/*
 * Warms up, then times calls of `action` for about `seconds`, and at least once. `prepare` runs before each call,
 * outside the time. False if memory has run out.
 */
bool tenon_rt_time(void (*prepare)(void *), void (*action)(void *), void *argument, double seconds,
                   TenonRtTiming *timing);

#ifdef __cplusplus
}
#endif

#endif
