/*
 * The fixed-point functions that TFLite's integer kernels are defined by, as operations on i32 tensors.
 * Qm has m bits before the point and 31 - m after it.
 */
#ifndef TENON_READ_TFLITE_FIXED_POINT_H
#define TENON_READ_TFLITE_FIXED_POINT_H

#include "read/compose.h"

/* a * b / 2^31, with ties upwards. No element of b is negative. */
const Node *fixed_product(Context *ctx, const Node *a, const Node *b);

/* x / 2^places and a / b, with ties away from zero. The divisor is positive. */
const Node *rounded_shift(Context *ctx, const Node *x, int places);
const Node *rounded_quotient(Context *ctx, const Node *a, const Node *b);

/* floor(log2(x)) - least, for x from 2^least to less than 2^(most + 1). */
const Node *bits_above(Context *ctx, const Node *x, int least, int most);

/* exp(x) in Q0, for x in Q`integer_bits` that is not positive. */
const Node *fixed_exp(Context *ctx, const Node *x, int integer_bits);

/* 1 / x in Q2, for x in Q0 from 1/2 to 1. */
const Node *fixed_reciprocal(Context *ctx, const Node *x);

/* 2 * x, or the largest i32 if that is less. x is not negative. */
const Node *saturating_double(Context *ctx, const Node *x);

#endif
