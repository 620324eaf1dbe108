/* One view of `scan` and `map`: a map has no carries, and a scan steps along first axes. */
#ifndef TENON_TRANSFORM_ITERATION_H
#define TENON_TRANSFORM_ITERATION_H

#include "ir/closure.h"

typedef struct Iteration {
    Op op;
    const Node *length, *body;
    Nodes carries, sequences;
    Ints in_axes, out_axes; /* of the sequences, and of the results after the carries */
    bool is_reversed;
} Iteration;

Iteration iteration_parts(Context *ctx, const Node *node);
const Node *make_iteration(Context *ctx, Iteration iteration);

/* The type of one step of each sequence. */
Types step_types(Context *ctx, Iteration iteration);

/* New variables for what its body takes: the carries, then a step of each sequence. */
Nodes iteration_parameters(Context *ctx, Iteration iteration);

/* With only the carries, the sequences and the stacked results whose flags are `value`. The body is left as it is. */
Iteration iteration_where(Context *ctx, Iteration iteration, const bool *inputs, const bool *outputs, bool value);

#endif
