/* Comparing a model's outputs with the expected ones. */
#ifndef TENON_CODEGEN_C_COMMAND_COMPARE_H
#define TENON_CODEGEN_C_COMMAND_COMPARE_H

#include "eval/eval.h"

typedef struct Difference {
    int64_t count;      /* of the elements that are out of tolerance */
    int64_t worst;      /* the position of the first that is furthest out */
    double worst_error; /* as a fraction of the tensor's scale */
} Difference;

/* Between tensors of one type and shape. */
Difference find_difference(const Tensor *actual, const Tensor *expected);

/*
 * Fails, saying where, unless the types and shapes are the same, integers, NaNs and infinities are equal, and other
 * floats are within 1e-4 of their output's largest finite expected magnitude. Returns the largest error on that scale.
 */
double compare_outputs(Context *ctx, Nodes declared, TensorVector actual, TensorVector expected);

/* Gives the expected value to each element that is one rounding step (see scales.h) from it. Returns how many are. */
int64_t forgive_steps(Context *ctx, const Function *entry, TensorVector *actual, TensorVector expected);

#endif
