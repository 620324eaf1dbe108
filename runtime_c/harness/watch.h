/*
 * The probes that `--layers` adds to a model call the functions here, which write a file of events for the tenon
 * command. A site is a numbered place in the model: the call of a layer, or the start of a function.
 *
 * Only the harness's main file has the code. It first defines TENON_RT_SITES as their number, and TENON_RT_TIMES_SITES
 * as 1 to measure them or 0 to record their tensors.
 */
#ifndef TENON_RUNTIME_WATCH_H
#define TENON_RUNTIME_WATCH_H

#include <stdint.h>

#define TENON_RT_EVENTS_FILE "%s/events" /* the folder of the tensors */

/* Within one call of the model, a site in a loop is recorded only this often. */
enum { TENON_RT_RECORDED_VISITS = 32 };

typedef enum TenonRtEventKind {
    TENON_RT_SITE_STARTS,
    TENON_RT_SITE_GIVES, /* a tensor */
    TENON_RT_SITE_ENDS,
    TENON_RT_CALL_ENDS /* when measuring, the only kind: it gives a TenonRtSiteTotal for each site */
} TenonRtEventKind;

/* Its bytes follow it. */
typedef struct TenonRtEvent {
    uint32_t kind, site;
    uint64_t bytes;
} TenonRtEvent;

/* Of one call of the model. Ticks are nanoseconds, or on a board instructions. */
typedef struct TenonRtSiteTotal {
    int64_t ticks, visits;
} TenonRtSiteTotal;

#ifdef TENON_RT_SITES

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "host.h"

#ifdef TENON_RT_BOARD
#include "board.h"
#else
static double stopwatch_started;

static void tenon_rt_start_stopwatch(void)
{
    stopwatch_started = tenon_rt_now();
}

static int64_t tenon_rt_read_stopwatch(void)
{
    return (int64_t)(1e9 * (tenon_rt_now() - stopwatch_started));
}
#endif

/* The last site is for finding the cost of a probe. */
static TenonRtSiteTotal site_totals[TENON_RT_SITES + 1];
static FILE *events;

/* The model's own time. It stands still inside the probes, so a loop is not charged for those in its body. */
static int64_t model_ticks, ticks_of_probe;

/* Each event is flushed, so that a crash loses none. */
static void write_event(TenonRtEventKind kind, ptrdiff_t site, const void *data, size_t bytes)
{
    TenonRtEvent event = {(uint32_t)kind, (uint32_t)site, bytes};
    if (fwrite(&event, sizeof event, 1, events) != 1 || (bytes > 0 && fwrite(data, bytes, 1, events) != 1) ||
        fflush(events) != 0) {
        fputs("cannot write what the layers gave\n", stderr);
        _Exit(TENON_RT_HARNESS_FAILED);
    }
}

static bool is_recorded(ptrdiff_t site)
{
    return !TENON_RT_TIMES_SITES && site_totals[site].visits <= TENON_RT_RECORDED_VISITS;
}

static void pass_site(TenonRtEventKind kind, ptrdiff_t site)
{
    model_ticks += tenon_rt_read_stopwatch() - ticks_of_probe;
    site_totals[site].ticks += kind == TENON_RT_SITE_STARTS ? -model_ticks : model_ticks;
    site_totals[site].visits += kind == TENON_RT_SITE_STARTS;
    if (is_recorded(site))
        write_event(kind, site, NULL, 0);
    tenon_rt_start_stopwatch();
}

void tenon_rt_site_starts(ptrdiff_t site)
{
    pass_site(TENON_RT_SITE_STARTS, site);
}

void tenon_rt_site_ends(ptrdiff_t site)
{
    pass_site(TENON_RT_SITE_ENDS, site);
}

static inline void tenon_rt_site_gives(ptrdiff_t site, const void *values, ptrdiff_t bytes)
{
    if (is_recorded(site))
        write_event(TENON_RT_SITE_GIVES, site, values, (size_t)bytes);
}

#ifdef TENON_RT_DOWNLOAD
struct TenonClBuffer;
int TENON_RT_DOWNLOAD(void *to, struct TenonClBuffer *from, int64_t bytes);

/* When measuring, one byte is enough to wait for the device. A failure is remembered by the run, and ends it. */
void tenon_rt_site_gives_on_device(ptrdiff_t site, struct TenonClBuffer *values, ptrdiff_t bytes)
{
    bytes = is_recorded(site) || bytes == 0 ? bytes : 1;
    void *copy = tenon_rt_allocate((size_t)bytes, 1);
    if (copy && TENON_RT_DOWNLOAD(copy, values, bytes) == 0)
        tenon_rt_site_gives(site, copy, bytes);
    tenon_rt_deallocate(copy);
}
#endif

/* A fast model is called a million times, so a call is written only if this long has been measured since the last. */
static void tenon_rt_call_ends(void)
{
    enum { TICKS_BETWEEN_SAMPLES = 500000 };
    static int64_t next_sample = INT64_MIN;
    if (!TENON_RT_TIMES_SITES || model_ticks >= next_sample) {
        write_event(TENON_RT_CALL_ENDS, 0, site_totals, TENON_RT_TIMES_SITES ? sizeof site_totals : 0);
        next_sample = model_ticks + TICKS_BETWEEN_SAMPLES;
    }
    memset(site_totals, 0, sizeof site_totals);
}

/* The least that an empty layer takes. The pointers keep the compiler from calling the probes in a cheaper way. */
static int64_t cost_of_probe(void)
{
    enum { TRIALS = 200 };
    void (*volatile hidden[])(ptrdiff_t) = {tenon_rt_site_starts, tenon_rt_site_ends};
    void (*starts)(ptrdiff_t) = hidden[0], (*ends)(ptrdiff_t) = hidden[1];
    int64_t least = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        site_totals[TENON_RT_SITES].ticks = 0;
        starts(TENON_RT_SITES);
        ends(TENON_RT_SITES);
        least = site_totals[TENON_RT_SITES].ticks < least ? site_totals[TENON_RT_SITES].ticks : least;
    }
    return least;
}

static bool tenon_rt_start_watching(const char *folder)
{
    char path[TENON_RT_PATH_CAPACITY];
    snprintf(path, sizeof path, TENON_RT_EVENTS_FILE, folder);
    events = fopen(path, "wb");
    tenon_rt_start_stopwatch();
    ticks_of_probe = TENON_RT_TIMES_SITES ? cost_of_probe() : 0;
    return events != NULL;
}

#endif

#endif
