/* What a graph's operations give. A value never changes once it is filled in, and is freed with its last reference. */
#ifndef TENON_EVAL_VALUE_H
#define TENON_EVAL_VALUE_H

#include "eval/buffer.h"
#include "ir/module.h"

/* A tensor, a tuple or a closure. A scalar is a tensor of rank 0. */
typedef struct Value {
    int references;
    struct Value *next_to_free;
    Tensor tensor;
    int64_t sizes[MAX_RANK];
    bool owns_data;
    const Function *function; /* of a closure */
    int count;
    struct Value *parts[]; /* of a tuple; what a closure captures; or the owner of a view's data */
} Value;

/* Each gives a reference, which the caller releases. */
Value *value_of_parts(Context *ctx, int count); /* they are NULL; the caller puts a reference in each */
Value *value_of_range(Context *ctx, Value *const *parts, int count);
Value *value_joined(Context *ctx, const Value *first, const Value *second); /* the parts of both */
Value *value_new(Context *ctx, DType dtype, Ints shape);                    /* zeroed */
Value *value_borrowing(Context *ctx, DType dtype, Ints shape, void *data);  /* which must outlive it */
Value *value_reshaped(Context *ctx, Value *value, Ints shape);
Value *value_retain(Value *value);

/* The elements of a constant. Those that have a recipe are computed now, and take memory only until released. */
Value *constant_value(Context *ctx, const Tensor *constant);

void value_release(Context *ctx, Value *value);

#endif
