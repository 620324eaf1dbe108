/* Layers that sum products of an input and weights, in each kind of arithmetic that TFLite has for them. */
#ifndef TENON_READ_TFLITE_PRODUCT_H
#define TENON_READ_TFLITE_PRODUCT_H

#include "read/tflite/quantization.h"

enum { PRODUCT_WEIGHTS = 1, PRODUCT_NO_BIAS = INT16_MAX };

typedef struct Product {
    Op op;                       /* conv, conv_transpose or dot */
    const Node *input, *weights; /* laid out as that takes them */
    Window window;
    int64_t groups;
    Nodes shape; /* of a transposed convolution's result */

    int input_position, bias_position; /* among the operator's inputs */
    Activation activation;
    bool is_asymmetric; /* a float input is quantised with a zero point, for i8 weights */
} Product;

/*
 * The operator's weights, as the file lays them out with their output channels along `channel_axis`. Those that a
 * DEQUANTIZE makes from i8 stay i8 if their scales can be applied to the sums instead.
 */
const Node *product_weights(Operation *operation, int least_rank, int most_rank, int channel_axis);

const Node *product_result(Operation *operation, const Product *product);

#endif
