/*
 * Scales, zero points and fused activations. To match TFLite Micro bit for bit, each builder derives its multipliers
 * in the precision that the reference kernel uses, which is double unless it says otherwise.
 */
#ifndef TENON_READ_TFLITE_QUANTIZATION_H
#define TENON_READ_TFLITE_QUANTIZATION_H

#include "ir/quantized.h"
#include "read/tflite/operation.h"

typedef struct Quantization {
    DType dtype;
    float scale; /* finite and above 0 */
    int32_t zero_point;
} Quantization;

/* i8, u8 or i16. */
bool is_quantized_type(DType dtype);

/* Whether an input has such a type and a scale. */
bool is_quantized_operand(const Operation *operation, int position);

/* These fail unless the tensor has a usable scale and zero point. Of several, they give the first. */
Quantization tensor_quantization(Context *ctx, const TfliteTensor *tensor);
Quantization operand_quantization(const Operation *operation, int position);
Quantization result_quantization(const Operation *operation);

/* Of weights that must have one scale, and no zero point. */
float symmetric_scale(const Operation *operation, int position);

/* The scale of each of `count` channels, or the only one. The result is an f32 of rank 1. */
const Tensor *channel_scales(Context *ctx, const TfliteTensor *tensor, int64_t count);

/* The zero point as a constant; NULL for an i16 that has none, as is usual. */
const Node *zero_point_constant(const Operation *operation, Quantization quantization, const char *role);

/* Values with the quantisation of an input, or else that input, as i32 less the zero point. */
const Node *centered_like(const Operation *operation, int position, const Node *values);
const Node *centered_operand(Operation *operation, int position);

/* Likewise as floats. The input may have a scale and a zero point for each channel. */
const Node *dequantized_like(const Operation *operation, int position, const Node *values);

/* Like fixed_scale, but fails if `real` is negative or too large to apply. */
FixedScale checked_scale(Context *ctx, double real);

/* An i32 tensor times a real number. */
const Node *rescaled(const Operation *operation, const Node *values, double scale, const char *role);

/* Floats as the nearest i32, with ties away from zero. */
const Node *rounded_to_integer(Context *ctx, const Node *x);

typedef enum Activation { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_RELU_N1_TO_1, ACTIVATION_RELU6 } Activation;

Activation activation_option(const Operation *operation, int field);

/* For an operator that has the option, but whose kernels do not apply it. */
void refuse_activation(const Operation *operation, int field);

/* Clamps floats or plain integers. */
const Node *activated(Context *ctx, const Node *x, Activation activation);

/* The quantised value that is nearest to a real number, as an i32 constant. */
const Node *nearest_constant(const Operation *operation, Quantization quantization, double real, const char *role);

/* How sums become the operator's result, all but the scales. */
Requantization result_requantization(const Operation *operation, Activation activation);

/* From i32 sums, or i64 ones, which the reference multiplies by 16 bits of each scale and rounds once. */
const Node *requantized_sums(Context *ctx, const Node *sums, Requantization how);

/* The operator's result, from sums that have one scale. */
const Node *fixed_scaled_result(const Operation *operation, const Node *sums, FixedScale scale, Activation activation);
const Node *requantized_result(const Operation *operation, const Node *sums, double scale, Activation activation);

/* The operator's result, from i32 that already have its scale and lack only its zero point. */
const Node *offset_result(const Operation *operation, const Node *values, Activation activation);

/* The operator's result, from sums of `counts` stored values of i8, each quantised as the first input is. */
const Node *accumulated_result(const Operation *operation, const Node *sums, const Node *counts);

/* Clamps integers that already have the result's scale and zero point, and keeps their type. */
const Node *quantized_activation(const Operation *operation, const Node *x, Activation activation);

#endif
