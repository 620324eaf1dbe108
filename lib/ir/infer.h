/* The type rules of ops.def. */
#ifndef TENON_IR_INFER_H
#define TENON_IR_INFER_H

#include "ir/type.h"

/* Checks a draft's operands and attributes, and returns its type. */
const Type *infer_type(Context *ctx, const Node *draft);

/* Fails, naming the operation and its operands' types, unless `holds`. */
void require(Context *ctx, const Node *draft, bool holds, const char *expectation);

/* The rules for whole tensors. */
const Type *type_broadcast(Context *ctx, const Node *node);
const Type *type_reshape(Context *ctx, const Node *node);
const Type *type_transpose(Context *ctx, const Node *node);
const Type *type_slice(Context *ctx, const Node *node);
const Type *type_pad(Context *ctx, const Node *node);
const Type *type_concat(Context *ctx, const Node *node);
const Type *type_gather(Context *ctx, const Node *node);
const Type *type_iota(Context *ctx, const Node *node);
const Type *type_reduce(Context *ctx, const Node *node);
const Type *type_window(Context *ctx, const Node *node);
const Type *type_dot(Context *ctx, const Node *node);
const Type *type_conv(Context *ctx, const Node *node);
const Type *type_scatter_add(Context *ctx, const Node *node);
const Type *type_patches(Context *ctx, const Node *node);
const Type *type_conv_transpose(Context *ctx, const Node *node);
const Type *type_correlate(Context *ctx, const Node *node);
const Type *type_call(Context *ctx, const Node *node);

/* The rules for functions. */
const Type *type_get(Context *ctx, const Node *node);
const Type *type_lambda(Context *ctx, const Node *node);
const Type *type_make_closure(Context *ctx, const Node *node);
const Type *type_invoke_closure(Context *ctx, const Node *node);
const Type *type_switch(Context *ctx, const Node *node);
const Type *type_while_loop(Context *ctx, const Node *node);
const Type *type_scan(Context *ctx, const Node *node);
const Type *type_map(Context *ctx, const Node *node);
const Type *type_same(Context *ctx, const Node *node);
const Type *type_remat(Context *ctx, const Node *node);
const Type *type_custom_jvp(Context *ctx, const Node *node);
const Type *type_custom_vjp(Context *ctx, const Node *node);
const Type *type_pullback(Context *ctx, const Node *node);
const Type *type_derivative(Context *ctx, const Node *node);

/* Of a function with these values for its last inputs, which must fit them. */
const Type *closure_type(Context *ctx, const struct Function *function, Nodes captured);

void require_combiner(Context *ctx, const Node *draft, DType dtype);

#endif
