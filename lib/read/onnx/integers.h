/*
 * Keeps quantised arithmetic in integers. A float tensor that DequantizeLinear gave is remembered with the integers
 * that it stands for. An operator on such tensors is then done on those instead, where it can be, and its result is
 * again such a tensor. If QuantizeLinear takes that, nothing is left that uses the floats.
 */
#ifndef TENON_READ_ONNX_INTEGERS_H
#define TENON_READ_ONNX_INTEGERS_H

#include "read/onnx/call.h"

enum { WHOLE_TENSOR = -1 };

/* The floats scale * (values - zero). */
typedef struct Quantized {
    const Node *values;
    const Node *scale, *zero; /* both of rank 0, or both lists along `axis`; `zero` may be NULL */
    int axis;                 /* or WHOLE_TENSOR */
    int64_t bound;            /* of the size of values - zero */
    bool is_sum;              /* the values are i32 results of arithmetic, with no zero point */
} Quantized;

/* Fills in the bound, and gives a scale or zero point that is a single number the other's shape. */
Quantized stored_integers(Call *call, const Node *values, const Node *scale, const Node *zero, int axis);

/* The f32 tensor that they stand for, which is remembered; and the reverse, or NULL. */
const Node *dequantized(Call *call, Quantized quantized);
const Quantized *integers_of(const Call *call, const Node *floats);

/* An operator's result, computed in integers as far as the operator and its inputs allow. */
const Node *in_integers(Call *call, const char *operator_name, const Node *result);

/* A known tensor as one constant in the type wanted. Any other is just converted. */
const Node *settled(Call *call, const Node *tensor, DType dtype);

/* `x op parameter`, for a scale or zero point along `axis`. */
const Node *with_parameter(Context *ctx, Op op, const Node *x, const Node *parameter, int axis);

/* Whether a tensor is one known number, perhaps broadcast; and whether all of a scale is known, positive and normal. */
bool find_known_number(Call *call, const Node *tensor, double *number);
bool is_ordinary_scale(Call *call, const Node *scale);

/* Whether an operation only picks and arranges the elements of its first operand. */
bool only_moves(Op op);

/* table.c: a lookup that gives `result`, if that is an elementwise function of one dequantised tensor of bytes. */
const Node *as_table_lookup(Call *call, const Node *result);

/* quantize.c: DequantizeLinear, for operands as stored_integers takes them. */
const Node *dequantized_input(Call *call, const Node *values, const Node *scale, const Node *zero, int axis);

/* quantize.c: QuantizeLinear, with the scale and zero point of `target`, which are for the whole tensor. */
const Node *quantized_as(Call *call, const Node *x, DType dtype, Quantized target);

/* quantize.c: gives the entry the properties of scales.h, for the inputs and outputs that are quantised. */
void describe_quantized_ends(Context *ctx, const Quantization *quantization, Function *entry);

#endif
