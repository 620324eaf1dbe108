/* The tables with which N_opencl.c describes a model to the runtime. It defines tcl_model, then includes the rest. */
#ifndef TENON_CL_TABLES_H
#define TENON_CL_TABLES_H

#include <stdbool.h>

#include "tenon_opencl.h"

typedef struct TenonClAssertion {
    const char *text;
    bool has_index; /* which follows the text */
} TenonClAssertion;

typedef struct TenonClKernel {
    const char *name;
    const char
        *parameters;     /* a letter each: b buffer, m image, i 32-bit integer, l 64-bit integer, f float, d double */
    const char *axes;    /* a letter for each extent: X, Y and Z count work-groups; x, y and z, the items of one */
    bool has_pool;       /* it takes dynamic local memory */
    int assertion_count; /* if there are any, it takes a failure record */
    const TenonClAssertion *assertions;
} TenonClKernel;

typedef struct TenonClWeights {
    const void *values;
    int64_t bytes;
} TenonClWeights;

typedef struct TenonClModel {
    const char *name;
    const char *const *lines; /* of the OpenCL C source */
    size_t line_count;
    const TenonClKernel *kernels;
    size_t kernel_count;
    const TenonClWeights *weights;
    size_t weight_count;
    bool needs_double, needs_images;
} TenonClModel;

#endif
