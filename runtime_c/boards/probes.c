/* Measuring the instructions and the stack of a call. The start-up code has the other half of each probe. */
#include <stdio.h>

#include "../harness/harness.h"
#include "board.h"
#include "counter.h"

/* What the free stack is filled with, above the guard at its bottom. Unlike bytes keep it from being likely data. */
#define PAINT UINT32_C(0x5ac3e187)

static FILE *calls;
static TenonRtProbedCall call;
static uint32_t *stack_at_call;
static Reading started, stopwatch_started;
static uint64_t overhead; /* the instructions of a probe that lie between its two readings */

static uint32_t *lowest_painted(void)
{
    return tenon_rt_stack_bottom + TENON_RT_GUARD_BYTES / sizeof(uint32_t);
}

/* Nothing may follow the reading but a fixed number of instructions. */
void tenon_rt_call_starts(uint32_t *stack_pointer, uint32_t probe)
{
    for (uint32_t *word = lowest_painted(); word < stack_pointer; word++)
        *word = PAINT;
    stack_at_call = stack_pointer;
    call.probe = probe;
    started = read_counter();
}

void tenon_rt_call_ended(void)
{
    call.instructions = instructions_between(started, read_counter()) - overhead;
    const uint32_t *deepest = lowest_painted();
    while (deepest < stack_at_call && *deepest == PAINT)
        deepest++;
    call.stack_bytes = (uint32_t)((size_t)(stack_at_call - deepest) * sizeof *deepest);
    if (calls && fwrite(&call, sizeof call, 1, calls) != 1)
        tenon_rt_board_exit(TENON_RT_HARNESS_FAILED);
}

void tenon_rt_start_stopwatch(void)
{
    stopwatch_started = read_counter();
}

int64_t tenon_rt_read_stopwatch(void)
{
    Reading now = read_counter();
    return (int64_t)instructions_between(stopwatch_started, now);
}

void tenon_rt_start_probes(const char *folder)
{
    start_counter();
    tenon_rt_probe_of_return();
    overhead = call.instructions - 1;
    char path[TENON_RT_PATH_CAPACITY];
    snprintf(path, sizeof path, TENON_RT_CALLS_FILE, folder);
    calls = fopen(path, "wb");
    if (!calls) {
        fprintf(stderr, "cannot write %s\n", path);
        tenon_rt_board_exit(TENON_RT_HARNESS_FAILED);
    }
}

void tenon_rt_stop_probes(void)
{
    if (fclose(calls) != 0)
        tenon_rt_board_exit(TENON_RT_HARNESS_FAILED);
}
