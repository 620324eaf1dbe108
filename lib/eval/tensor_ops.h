/* The operations on whole tensors. Each fills in `result`, which has the right type and shape already. */
#ifndef TENON_EVAL_TENSOR_OPS_H
#define TENON_EVAL_TENSOR_OPS_H

#include "ir/node.h"

/* Moving elements (move.c). */
void eval_broadcast(const Node *node, const Tensor *operand, Tensor *result);
void eval_transpose(const Node *node, const Tensor *operand, Tensor *result);
void eval_slice(const Node *node, const Tensor *operand, Tensor *result);
void eval_pad(const Node *node, const Tensor *operand, const Tensor *filling, Tensor *result);
void eval_concat(const Node *node, const Tensor *const *operands, Tensor *result);
void eval_gather(Context *ctx, const Node *node, const Tensor *data, const Tensor *indices, Tensor *result);

/* Computing them (compute.c). */
void eval_map(const Node *node, const Tensor *const *operands, Tensor *result);
void eval_iota(const Node *node, Tensor *result);
void eval_reduce(Context *ctx, const Node *node, const Tensor *operand, Tensor *result);
void eval_window(Context *ctx, const Node *node, const Tensor *operand, Tensor *result);
void eval_patches(Context *ctx, const Node *node, const Tensor *operand, Tensor *result); /* and overlap_add */
void eval_scatter_add(Context *ctx, const Node *node, const Tensor *const *operands, Tensor *result);
void eval_dot(Context *ctx, const Tensor *a, const Tensor *b, Tensor *result);
void eval_conv(Context *ctx, const Node *node, const Tensor *a, const Tensor *b, Tensor *result); /* all three */

/* One of the indices of a gather or a scatter. Fails unless it lies within `axis` of `data`. */
int64_t checked_index(Context *ctx, const Tensor *indices, int64_t position, const Tensor *data, int axis);

/* The product of the sizes of the axes from `begin` up to `end`. */
static inline int64_t axes_product(Ints shape, int begin, int end)
{
    int64_t product = 1;
    for (int axis = begin; axis < end; axis++)
        product *= shape.at[axis];
    return product;
}

#endif
