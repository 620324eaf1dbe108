/*
 * Quantised arithmetic in terms of the primitives. Readers build their layers with these, since the tuned schedules
 * look for exactly these forms. Scales, zero points and bounds are trained values, so they become constants.
 */
#ifndef TENON_IR_QUANTIZED_H
#define TENON_IR_QUANTIZED_H

#include "ir/graph_build.h"

/* The real number multiplier * 2^(exponent - 31). */
typedef struct FixedScale {
    int32_t multiplier; /* not negative */
    int exponent;
} FixedScale;

/* The nearest, with ties away from zero, to a finite `real` that is not negative. One below 2^-32 becomes 0. */
FixedScale fixed_scale(double real);

/* An i32 constant of rank 0, such as a zero point. */
const Node *graph_integer_constant(Context *ctx, int32_t value, const char *name);

/* `values` in the type `wide`, less a zero point of rank 0 unless that is NULL. */
const Node *graph_centered(Context *ctx, const Node *values, const Node *zero, DType wide);

/* Whether a tensor is such a conversion, of integers of 8 or 16 bits. Layers do it as they read, so none is stored. */
bool is_widened(const Node *tensor);

/*
 * Whether a tensor is a matrix or more of bytes that are widened, and perhaps centred, scaled and then rearranged. Such
 * weights are not folded, since they would take four times the room.
 */
bool expands_bytes(const Node *tensor);

/* The operands of a convolution or a dense layer. */
typedef struct QuantizedProduct {
    const Node *input, *zero; /* as for graph_centered */
    const Node *weights;      /* i8, laid out as graph_conv or graph_dot takes them */
    const Node *bias;         /* one for each output channel; or NULL */
} QuantizedProduct;

/* The sums, which have the type of the bias, or else i32. */
const Node *graph_quantized_conv(Context *ctx, QuantizedProduct product, Window window, int64_t groups);
const Node *graph_quantized_dot(Context *ctx, QuantizedProduct product);

/* An i32 tensor times one scale, or one for each position on its last axis. `name` starts the constants' names. */
const Node *graph_rescale(Context *ctx, const Node *values, const FixedScale *scales, int count, const char *name);

/* Integers as the nearest values of a narrower type. */
const Node *graph_saturate(Context *ctx, const Node *values, DType dtype);

/* How i32 sums become a layer's result. */
typedef struct Requantization {
    const char *name; /* starts the constants' names */
    const FixedScale *scales;
    int scale_count;
    const Node *zero; /* an i32 of rank 0; or NULL */
    DType dtype;
    bool is_rectified;            /* no result is below the zero point, as after ReLU and ReLU6 */
    const Node *lowest, *highest; /* further bounds on the result, as i32 of rank 0; or NULL */
} Requantization;

const Node *graph_requantized(Context *ctx, const Node *sums, Requantization how);

#endif
