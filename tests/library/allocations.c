/*
 * Refuses the library's allocations, one in each run. The call must fail, leave its folder as it was and hold nothing
 * back; and the same context must then give the usual files.
 *
 * Usage: allocations [SAMPLES [SCENARIO]]. A count of 0 refuses every allocation in turn.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/library/scenarios.h"

/* The first and the last allocations are those made while files are open. */
enum { USUAL_SAMPLES = 12, FIRST_ALLOCATIONS = 4, LAST_ALLOCATIONS = 40, DESCRIPTORS_WATCHED = 16 };

static long allocations, refused_allocation, live_blocks;

static void *counted_calloc(size_t count, size_t size)
{
    if (++allocations == refused_allocation)
        return NULL;
    live_blocks++;
    return calloc(count, size);
}

static void counted_free(void *memory)
{
    live_blocks--;
    free(memory);
}

/* This copy of the allocator takes the place of the library's, and has no arena. */
#define NEEDS_OWN_BLOCK(bytes) true
#define calloc counted_calloc
#define free counted_free
#include "support/context.c" /* NOLINT(bugprone-suspicious-include) */

static int open_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_WATCHED; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

/* Leaves the folder with an earlier header only. */
static uint64_t reset_folder(const char *folder)
{
    empty_folder(folder);
    char path[2 * PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/net.h", folder);
    close(creat(path, S_IRWXU));
    return folder_hash(folder);
}

/* Gives the hash of the generated files. `refused` counts from 1, or is 0 for none. */
static uint64_t run(const Scenario *scenario, const char *folder, long refused)
{
    uint64_t earlier = reset_folder(folder);
    int descriptors = open_descriptors();
    allocations = 0;
    refused_allocation = refused;
    Performance p = {scenario, tenon_context_new(), "net", folder};
    p.context = p.context ? p.context : tenon_context_new();
    TenonStatus status = perform(&p);
    if (refused > 1 && allocations >= refused) {
        expect(status == TENON_SYSTEM_ERROR && strstr(tenon_error(p.context), "out of memory"), &p, "to run out");
        expect(folder_hash(folder) == earlier, &p, "the folder as it was");
        status = perform(&p);
    }
    expect(status == TENON_OK, &p, "success");
    tenon_context_free(p.context);
    p.context = NULL;
    expect(live_blocks == 0, &p, "all memory back");
    expect(open_descriptors() == descriptors, &p, "every file closed");
    return folder_hash(folder);
}

static void sweep(const Scenario *scenario, const char *folder, long samples, bool takes_ends)
{
    uint64_t usual = run(scenario, folder, 0);
    long count = allocations, step = samples > 0 ? count / samples + 1 : 1, runs = 0;
    for (long refused = 1; refused <= count; refused++) {
        bool is_end = refused <= FIRST_ALLOCATIONS || refused > count - LAST_ALLOCATIONS;
        if (refused % step != 0 && !(takes_ends && is_end))
            continue;
        expect(run(scenario, folder, refused) == usual, &(Performance){scenario}, "the usual files");
        runs++;
    }
    printf("%s: refused %ld of %ld allocations\n", scenario->title, runs, count);
    fflush(stdout);
}

static void allocate(Context *ctx, void *argument)
{
    (void)argument;
    arena_alloc(ctx, 1, 1);
}

static void fall_back(Context *ctx, void *argument)
{
    protect(ctx, allocate, argument);
}

/* The samples may miss the few places where the library tries something and falls back. */
static void check_no_fallback(void)
{
    Performance p = {&(Scenario){"fallback"}, tenon_context_new()};
    refused_allocation = allocations + 1;
    expect(protect(p.context, fall_back, NULL) == TENON_SYSTEM_ERROR, &p, "a caught refusal to fail the whole call");
    tenon_context_free(p.context);
}

int main(int argc, char **argv)
{
    long samples = argc > 1 ? strtol(argv[1], NULL, 10) : USUAL_SAMPLES;
    check_no_fallback();
    char folder[PATH_CAPACITY];
    make_scratch_folder(folder);
    for (const Scenario *scenario = scenarios; scenario->title; scenario++)
        if (argc <= 2 || strcmp(argv[2], scenario->title) == 0)
            sweep(scenario, folder, samples, scenario == scenarios);
    empty_folder(folder);
    return rmdir(folder) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
