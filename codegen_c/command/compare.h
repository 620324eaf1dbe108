/* Comparing a model's outputs with the expected ones. */
#ifndef TENON_CODEGEN_C_COMMAND_COMPARE_H
#define TENON_CODEGEN_C_COMMAND_COMPARE_H

#include "eval/eval.h"

/*
 * Fails, saying where, unless the types and shapes are the same, integers, NaNs and infinities are equal, and other
 * floats are within 1e-4 of their output's largest finite expected magnitude. Returns the largest error on that scale.
 */
double compare_outputs(Context *ctx, Nodes declared, TensorVector actual, TensorVector expected);

/* Gives the expected value to each element that is one rounding step (see scales.h) from it. Returns how many are. */
int64_t forgive_steps(Context *ctx, const Function *entry, TensorVector *actual, TensorVector expected);

#endif
