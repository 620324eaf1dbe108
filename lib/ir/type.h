/* Making and asking about types and shapes. */
#ifndef TENON_IR_TYPE_H
#define TENON_IR_TYPE_H

#include "ir/node.h"

const Type *type_make(Context *ctx, Type draft);
const Type *statement_type(Context *ctx);
const Type *scalar_type(Context *ctx, DType dtype);
const Type *vector_type(Context *ctx, DType dtype, int lanes);
const Type *tensor_type(Context *ctx, DType dtype, Nodes shape);

/* Whether two types or shapes are provably the same, as n + 1 and 1 + n are. */
bool type_equal(Context *ctx, const Type *a, const Type *b);
bool shape_equal(Context *ctx, Nodes a, Nodes b);

Nodes shape_from_ints(Context *ctx, Ints sizes);
bool shape_is_fixed(Nodes shape);
const Node *shape_product(Context *ctx, Nodes shape);

/* The axes whose size is not 1. */
Ints shape_long_axes(Context *ctx, Nodes shape);

/* These fail on a symbolic size, saying how to fix it. */
int64_t fixed_size(Context *ctx, const Node *size);
Ints fixed_shape(Context *ctx, Nodes shape);
int64_t type_elements(Context *ctx, const Type *type);
int64_t type_bytes(Context *ctx, const Type *type);

/* For messages: "f32[n, 64]", "f32x8", "n + 1". */
const char *type_text(Context *ctx, const Type *type);
const char *shape_text(Context *ctx, Nodes shape);
const char *size_text(Context *ctx, const Node *size);

#endif
