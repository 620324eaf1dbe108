/* Layers that sum products of an input and weights, in each kind of arithmetic that TFLite has for them. */
#ifndef TENON_READ_TFLITE_PRODUCT_H
#define TENON_READ_TFLITE_PRODUCT_H

#include "read/tflite/quantization.h"

typedef struct Product {
    Op op;                       /* conv or dot */
    const Node *input, *weights; /* laid out as that takes them */
    Window window;
    int64_t groups;

    int input_position, bias_position; /* among the operator's inputs; the weights are always second */
    int channel_axis;                  /* of the weights in the file */
    Activation activation;
    bool multiplies_scales_as_floats; /* if the weights have only one */
    bool has_wide_sums;               /* for i16 inputs, even if no bias is there to say so */
} Product;

const Node *product_result(Operation *operation, const Product *product);

#endif
