/*
 * The fixed-point functions that TFLite's integer kernels are defined by, as operations on i32 tensors.
 * Qm has m bits before the point and 31 - m after it.
 */
#ifndef TENON_READ_TFLITE_FIXED_POINT_H
#define TENON_READ_TFLITE_FIXED_POINT_H

#include "read/compose.h"

/* a * b / 2^31, with ties upwards. No element of b is negative. */
const Node *fixed_product(Context *ctx, const Node *a, const Node *b);

/* x / 2^places and a / divisor, with ties away from zero. The divisor is positive. */
const Node *rounded_shift(Context *ctx, const Node *x, int places);
const Node *rounded_quotient(Context *ctx, const Node *a, int64_t divisor);

/* floor(log2(x)) - least, or 0 if that is less. */
const Node *bits_above(Context *ctx, const Node *x, int least);

/* exp(x) in Q0, for x in Q`integer_bits` that is not positive. */
const Node *fixed_exp(Context *ctx, const Node *x, int integer_bits);

/* 1 / (1 + x) and (1 - x) / (1 + x), given half of 1 + x, for x from 0 to 1. All are in Q0. */
const Node *fixed_reciprocal(Context *ctx, const Node *half);
const Node *fixed_complement_ratio(Context *ctx, const Node *half);

/* (1 + x) / 2 in Q0. */
const Node *fixed_half_of_successor(Context *ctx, const Node *x);

/* log(x) in Q5, for x in Q12 of at least 1. */
const Node *fixed_log(Context *ctx, const Node *x);

/* A real number for each element: multiplier * 2^(-31 - shift). */
typedef struct FixedFactors {
    const Node *multiplier, *shift;
} FixedFactors;

/* 1 / sqrt(x), for integers. Those below 1 count as 1. */
FixedFactors fixed_inverse_root(Context *ctx, const Node *x);

/* x times the factors, whose shift may be negative, or so large that it gives 0. They broadcast as in NumPy. */
const Node *fixed_apply(Context *ctx, const Node *x, FixedFactors factors);

#endif
