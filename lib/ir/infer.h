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
const Type *type_call(Context *ctx, const Node *node);

void require_combiner(Context *ctx, const Node *draft, DType dtype);

#endif
