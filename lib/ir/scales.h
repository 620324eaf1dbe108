/*
 * What the integers of a quantised input or output stand for: real = scale * (integer - zero_point). These are
 * properties of the entry, "NAME.scale" and "NAME.zero_point". They are for the caller; no code is made from them.
 */
#ifndef TENON_IR_SCALES_H
#define TENON_IR_SCALES_H

#include "ir/module.h"

typedef struct TensorScale {
    double scale; /* a float */
    int64_t zero_point;
} TensorScale;

void set_tensor_scale(Context *ctx, Function *entry, const Node *parameter, TensorScale scale);

/* False if the parameter has none. */
bool find_tensor_scale(Context *ctx, const Function *entry, const Node *parameter, TensorScale *found);

/*
 * The property "NAME.step" of an output that was rounded after arithmetic whose order and precision its format leaves
 * open, so that runtimes may differ by this much. An output without one has the step 0.
 */
void set_rounding_step(Context *ctx, Function *entry, const Node *output, double step);
double rounding_step(Context *ctx, const Function *entry, const Node *output);

#endif
