#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { PATH_CAPACITY = TENON_RT_PATH_CAPACITY, CACHE_LINE_BYTES = 64 };

/* The memory of one call. */
typedef struct Call {
    const TenonRtHarness *harness;
    char *workspace;
    void **own;       /* each tensor's allocation */
    void **arguments; /* what the model is given: that, or a place in the workspace */
} Call;

static int tensor_count(const TenonRtHarness *harness)
{
    return harness->input_count + harness->output_count;
}

static bool allocate_call(Call *call)
{
    const TenonRtHarness *harness = call->harness;
    call->workspace = tenon_rt_allocate(harness->workspace_bytes, harness->workspace_alignment);
    call->own = calloc((size_t)tensor_count(harness) + 1, sizeof(void *));
    call->arguments = calloc((size_t)tensor_count(harness) + 1, sizeof(void *));
    if (!call->workspace || !call->own || !call->arguments)
        return false;
    for (int k = 0; k < tensor_count(harness); k++) {
        /* Timing should not depend on where a tensor happens to fall; checking should not rely on it. */
        size_t alignment = harness->milliseconds > 0 ? CACHE_LINE_BYTES : harness->tensors[k].alignment;
        call->own[k] = tenon_rt_allocate(harness->tensors[k].bytes, alignment);
        if (!call->own[k])
            return false;
        call->arguments[k] = harness->io_in_workspace ? call->workspace + harness->tensors[k].offset : call->own[k];
    }
    return true;
}

static void free_call(Call *call)
{
    for (int k = 0; call->own && k < tensor_count(call->harness); k++)
        tenon_rt_deallocate(call->own[k]);
    free(call->own);
    free(call->arguments);
    tenon_rt_deallocate(call->workspace);
}

/* Inputs in the workspace may be overwritten, so they are put there before every call. */
static void place_inputs(void *argument)
{
    const Call *call = argument;
    for (int k = 0; k < call->harness->input_count; k++)
        if (call->arguments[k] != call->own[k])
            memcpy(call->arguments[k], call->own[k], call->harness->tensors[k].bytes);
}

static int report_failure(const char *action, const char *subject)
{
    fprintf(stderr, "cannot %s %s\n", action, subject);
    return TENON_RT_HARNESS_FAILED;
}

static int run_set(Call *call, const char *folder, int set)
{
    const TenonRtHarness *harness = call->harness;
    char path[PATH_CAPACITY];
    for (int k = 0; k < harness->input_count; k++) {
        snprintf(path, sizeof path, TENON_RT_TENSOR_FILE, folder, set, k);
        if (!tenon_rt_read_raw(path, call->own[k], harness->tensors[k].bytes))
            return report_failure("read", path);
    }
    place_inputs(call);
    int status = harness->prepare ? harness->prepare(call->arguments) : 0;
    if (status == 0)
        status = harness->run(call->arguments, call->workspace);
    if (status != 0) {
        fprintf(stderr, "status %d", status);
        return TENON_RT_INPUT_REFUSED;
    }
    for (int k = harness->input_count; k < tensor_count(harness); k++) {
        snprintf(path, sizeof path, TENON_RT_TENSOR_FILE, folder, set, k);
        if (!tenon_rt_write_raw(path, call->arguments[k], harness->tensors[k].bytes))
            return report_failure("write", path);
    }
    return 0;
}

#ifdef TENON_RT_BOARD

/* The call has been measured already, by a probe. */
static int time_call(Call *call, const char *folder)
{
    (void)call, (void)folder;
    return 0;
}

#else

static void call_model(void *argument)
{
    const Call *call = argument;
    call->harness->run(call->arguments, call->workspace);
}

static int time_call(Call *call, const char *folder)
{
    TenonRtTiming timing;
    if (!tenon_rt_time(place_inputs, call_model, call, call->harness->milliseconds / 1000.0, &timing))
        return report_failure("allocate", "the timer's memory");
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, TENON_RT_TIMING_FILE, folder);
    return tenon_rt_write_raw(path, &timing, sizeof timing) ? 0 : report_failure("write", path);
}

#endif

int tenon_rt_harness_main(const TenonRtHarness *harness, const char *folder)
{
    int status = 0;
    for (int set = 0; set < harness->set_count && status == 0; set++) {
        Call call = {harness, NULL, NULL, NULL};
        status = allocate_call(&call) ? run_set(&call, folder, set) : report_failure("allocate", "the model's memory");
        if (status == 0 && set == 0 && harness->milliseconds > 0)
            status = time_call(&call, folder);
        free_call(&call);
    }
    return status;
}
