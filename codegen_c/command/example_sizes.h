/* Values for the sizes that a lowered model leaves to run time, so that a report can count with them. */
#ifndef TENON_CODEGEN_C_COMMAND_EXAMPLE_SIZES_H
#define TENON_CODEGEN_C_COMMAND_EXAMPLE_SIZES_H

#include "ir/rewrite.h"

typedef struct ExampleSizes {
    NodeVector open; /* the entry's sizes; none if all are fixed */
    Rewriter values; /* puts literals for them, and for the variables that follow from them */
} ExampleSizes;

/* The largest if the workspace is planned for those, and otherwise small ones that leave no tensor empty. */
ExampleSizes *example_sizes(Context *ctx, const Module *lowered);

/* These give 0 for what depends on data. A scalar has no bytes. */
int64_t example_value(ExampleSizes *sizes, const Node *index);
int64_t example_elements(ExampleSizes *sizes, const Node *tensor);
int64_t example_bytes(ExampleSizes *sizes, const Node *tensor);

/* "batch = 1, length = 4" */
const char *example_sizes_text(ExampleSizes *sizes);

#endif
