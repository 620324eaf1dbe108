/* The program that the tenon command builds around a generated model. They exchange raw tensors through files. */
#ifndef TENON_RUNTIME_HARNESS_H
#define TENON_RUNTIME_HARNESS_H

#include <stdbool.h>
#include <stddef.h>

/* Formats of file names. Tensors count from 0 through the inputs and then the outputs. */
#define TENON_RT_TENSOR_FILE "%s/tensor-%d-%d" /* the folder, the set, the tensor */
#define TENON_RT_TIMING_FILE "%s/timing"       /* the folder; it holds a TenonRtTiming */
enum { TENON_RT_PATH_CAPACITY = 4200 };

/* Exit statuses. Sanitizers use 1. */
enum { TENON_RT_HARNESS_FAILED = 2, TENON_RT_SELF_TEST_FAILED = 9, TENON_RT_INPUT_REFUSED = 10 };

typedef struct TenonRtHarnessTensor {
    size_t bytes;
    size_t offset;    /* in the workspace, if it is there */
    size_t alignment; /* of an element */
} TenonRtHarnessTensor;

typedef struct TenonRtHarness {
    int (*run)(void *const *tensors, void *workspace);
    int (*prepare)(void *const *tensors); /* once for each set, and not timed; or NULL */
    const TenonRtHarnessTensor *tensors;
    int input_count, output_count;
    size_t workspace_bytes, workspace_alignment;
    bool io_in_workspace;
    int set_count;    /* of inputs */
    int milliseconds; /* to spend on timing the first set; or 0 */
} TenonRtHarness;

/* Runs each set of inputs in `folder`, writes the outputs there, and returns the exit status. */
int tenon_rt_harness_main(const TenonRtHarness *harness, const char *folder);

#endif
