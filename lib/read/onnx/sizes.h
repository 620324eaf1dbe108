/*
 * Sizes that are known only at run time, and the small tensors that exporters compute from them.
 *
 * Such a tensor is an ordinary value of the graph. Its elements are also followed as index expressions, for the
 * operators that take a shape. What the model asks of a size becomes a bound, which the generated code checks.
 */
#ifndef TENON_READ_ONNX_SIZES_H
#define TENON_READ_ONNX_SIZES_H

#include "ir/arith.h"
#include "ir/bounds.h"
#include "read/onnx/call.h"
#include "read/settle.h"

typedef struct Sizes {
    Context *ctx;
    Signature *signature;
    SizeBounds *bounds; /* for each of the signature's symbols */

    /* Made anew by each attempt at reading the model. */
    const Facts *facts;
    Map elements;        /* by tensor; private to size_values.c */
    NodeVector hopes;    /* expressions which, if they were never negative, would spare a size its min or max */
    const Node *same[2]; /* two symbols that the current node needs to be one; or NULL */
} Sizes;

/* sizes.c: bounds. */

Sizes sizes_of_signature(Context *ctx, Signature *signature, const ReadOptions *options);
void restart_sizes(Sizes *sizes);

/* After a failed attempt: makes two symbols one, or narrows the bounds. False if another attempt would be vain. */
bool learn_from_failure(Sizes *sizes);

void record_size_bounds(const Sizes *sizes, Function *entry);

/* Notes that this is the size of some tensor, and so not negative. */
void assume_size(Sizes *sizes, const Node *size);

/* Bounds a symbol so that `margin` is not negative. False if no bound on one symbol ensures that. */
bool require_not_negative(Sizes *sizes, const Node *margin);
bool require_multiple(Sizes *sizes, const Node *symbol, int64_t multiple);

/* The min or max of two sizes. Should the model not fit together, the next attempt requires it to be `usual`. */
const Node *limited_size(Sizes *sizes, Op op, const Node *usual, const Node *limit);

/* Says that two shapes must agree where their last axes line up. */
void expect_same_sizes(Sizes *sizes, Nodes a, Nodes b);

/* size_values.c: tensors of sizes. */

/* A list of i64. */
const Node *tensor_of_sizes(Context *ctx, Nodes sizes);

/* `x op size`, for a tensor of i64. */
const Node *with_size(Context *ctx, Op op, const Node *x, const Node *size);

/* An operator's output; or a constant in its place, if it comes from fixed sizes alone. */
const Node *with_sizes_followed(Call *call, const Node *output);

/* The value of a tensor with one element, as a size; or NULL if it is not known as one. */
const Node *size_in(Call *call, const Node *tensor);

/* Like known_ints, but the values may depend on symbolic sizes. */
Nodes sizes_input(Call *call, int position);
Nodes moved_sizes(Call *call, const char *name, int position, int since); /* like required_ints */

/* Like count_from_end, for any size. The result is of i64. */
const Node *count_from_end_of(Context *ctx, const Node *indices, const Node *size);

/* NULL unless it is sure to leave no remainder. */
const Node *exact_size_quotient(Context *ctx, const Node *dividend, const Node *divisor);

/* A list of i64. */
const Node *counting_from(Context *ctx, const Node *start, int64_t stride, const Node *count);

/* Elements start, start + stride and so on. Unless they are sure to be inside the axis, that is checked at run time. */
const Node *stretch_along(Context *ctx, const Node *x, int axis, const Node *start, int64_t stride, const Node *count);

#endif
