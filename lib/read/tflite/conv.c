/* Convolutions. */
#include "read/tflite/product.h"
#include "read/tflite/window.h"

/* The weights' height and width are their second and third axes. */
static Product start_convolution(Operation *operation, int activation_field, int dilations_field)
{
    Context *ctx = operation->ctx;
    Product product = {OP_CONV, operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK), .bias_position = 2};
    named_operand(operation, 1, "weights");
    product.weights = operand_of_rank(operation, 1, IMAGE_RANK, IMAGE_RANK);
    if (type_elements(ctx, product.weights->type) == 0)
        fail(ctx, TENON_INVALID_INPUT, "the weights are empty");
    Ints sizes = INTS(size_along(ctx, product.weights, 1), size_along(ctx, product.weights, 2));
    product.window = image_window(operation, shape_of(product.input), sizes, dilations_field);
    product.activation = activation_option(operation, activation_field);
    return product;
}

/* The weights are [out, height, width, in / groups]. */
const Node *tflite_conv(Operation *operation)
{
    enum { ACTIVATION = 3, DILATIONS };
    Context *ctx = operation->ctx;
    Product product = start_convolution(operation, ACTIVATION, DILATIONS);
    product.groups = max_int(size_along(ctx, product.input, -1) / size_along(ctx, product.weights, -1), 1);
    product.weights = graph_transpose(ctx, product.weights, INTS(1, 2, 3, 0));
    return product_result(operation, &product);
}

/* The weights are [1, height, width, in * multiplier]. Their shape decides; the option for the multiplier may be 0. */
const Node *tflite_depthwise_conv(Operation *operation)
{
    enum { ACTIVATION = 4, DILATIONS };
    Context *ctx = operation->ctx;
    Product product = start_convolution(operation, ACTIVATION, DILATIONS);
    product.groups = size_along(ctx, product.input, -1);
    product.weights = graph_transpose(ctx, product.weights, INTS(1, 2, 0, 3));
    product.channel_axis = 3;
    product.has_wide_sums = true;
    return product_result(operation, &product);
}
