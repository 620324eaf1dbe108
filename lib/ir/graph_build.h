/*
 * Constructors for operations on whole tensors; ops.def gives their meaning.
 * One that would change nothing returns its operand, and chains of reshapes, transposes or broadcasts collapse.
 */
#ifndef TENON_IR_GRAPH_BUILD_H
#define TENON_IR_GRAPH_BUILD_H

#include "ir/build.h"

/* A sliding window. For a convolution the lists cover the space axes, and `sizes` is unused. */
typedef struct Window {
    Ints sizes, strides, dilations, pad_low, pad_high;
} Window;

const Node *graph_constant(Context *ctx, const Tensor *tensor, const char *name);

/* A tensor filled with a scalar of the program's text, which may become a literal in the generated code. */
const Node *graph_fill(Context *ctx, const Node *scalar, Nodes shape);
const Node *graph_fill_like(Context *ctx, const Node *like, double value);
const Node *graph_scalar(Context *ctx, DType dtype, double value); /* of rank 0 */

/* An elementwise operation whose operands, scalars included, are first broadcast together as in NumPy. */
const Node *graph_elementwise(Context *ctx, Op op, Nodes operands);
const Node *graph_binary(Context *ctx, Op op, const Node *a, const Node *b);

/* The shape that NumPy would broadcast two shapes to. */
Nodes broadcast_shapes(Context *ctx, Nodes a, Nodes b);

/* Operand axis i becomes axes[i], in any order, and an axis of size 1 stretches. */
const Node *graph_broadcast(Context *ctx, const Node *operand, Nodes shape, Ints axes);

/* The same, lining up the last axes. */
const Node *graph_broadcast_to(Context *ctx, const Node *operand, Nodes shape);

const Node *graph_reshape(Context *ctx, const Node *operand, Nodes shape);
const Node *graph_transpose(Context *ctx, const Node *operand, Ints axes);
const Node *graph_slice(Context *ctx, const Node *operand, Ints starts, Ints strides, Nodes shape);
const Node *graph_pad(Context *ctx, const Node *operand, const Node *filling, Ints low, Ints high);
const Node *graph_pad_to(Context *ctx, const Node *operand, Nodes shape, double filling); /* at the end of each axis */
const Node *graph_concat(Context *ctx, Nodes operands, int axis);
const Node *graph_gather(Context *ctx, const Node *data, const Node *indices, int axis);
const Node *graph_scatter_add(Context *ctx, const Node *base, const Node *indices, const Node *updates, int axis);
const Node *graph_iota(Context *ctx, DType dtype, Nodes shape, int axis);
const Node *graph_reduce(Context *ctx, Op combiner, const Node *operand, Ints axes);
const Node *graph_window(Context *ctx, Op combiner, const Node *operand, Window window);
const Node *graph_dot(Context *ctx, const Node *a, const Node *b);
const Node *graph_conv(Context *ctx, const Node *input, const Node *weights, Window window, int64_t groups);
const Node *graph_call(Context *ctx, const char *callee, Nodes arguments, const Type *result);

/* Neither uses the window's `pad_high`. */
const Node *graph_patches(Context *ctx, const Node *operand, Window window, Nodes places);
const Node *graph_overlap_add(Context *ctx, const Node *patches, Window window, Nodes shape);

/* The first axes of the patches of a window. */
Nodes taps_shape(Context *ctx, Ints sizes);

/* Whether it is conv, conv_transpose or correlate. */
bool is_convolution(Op op);

/* Any of those three, given the shape of its result. */
const Node *graph_convolution(Context *ctx, Op op, Nodes operands, Window window, int64_t groups, Nodes shape);

/* The window of a windowed reduction or a convolution, sizes included. */
Window window_of(Context *ctx, const Node *node);

/* The scalar that every element of `node` is, if it was made by graph_fill; otherwise NULL. */
const Node *filling_of(const Node *node);

/* The tensor whose elements `tensor` is a reshape of; or itself. */
const Node *without_reshapes(const Node *tensor);

/* The axes of a rank that are not among `axes`. */
Ints other_axes(Context *ctx, Ints axes, int rank);

#endif
