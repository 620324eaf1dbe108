/* Convolutions. The height and width of their weights are the second and third axes. */
#include "read/tflite/product.h"
#include "read/tflite/window.h"

static Ints filter_sizes(Context *ctx, const Node *weights)
{
    return fixed_shape(ctx, nodes_pick(ctx, shape_of(weights), INTS(1, 2)));
}

/* PAD fills with the zero point, as the convolution's own padding does at no cost. */
static void absorb_padding(const Operation *operation, Product *product)
{
    const TfliteOperator *source = operand_source(operation, 0, "PAD");
    const Node *pad = product->input;
    if (!source || source->inputs.count != 2 || pad->op != OP_PAD || !is_quantized_operand(operation, 0) ||
        pad == tflite_value(operation->scope, source->inputs.at[0], "constant"))
        return;
    const int64_t *low = node_ints(pad, ATTR_PAD_LOW).at, *high = node_ints(pad, ATTR_PAD_HIGH).at;
    if (!ints_all(INTS(low[0], high[0], low[3], high[3]), 0))
        return;
    Window *window = &product->window;
    window->pad_low = ints_copy(operation->ctx, INTS(window->pad_low.at[0] + low[1], window->pad_low.at[1] + low[2]));
    window->pad_high =
        ints_copy(operation->ctx, INTS(window->pad_high.at[0] + high[1], window->pad_high.at[1] + high[2]));
    product->input = pad->in.at[0];
}

/* The options for the dilations follow the activation. */
static Product start_convolution(Operation *operation, int channel_axis, int activation_field)
{
    Product product = {OP_CONV, operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK), .bias_position = 2};
    product.weights = product_weights(operation, IMAGE_RANK, IMAGE_RANK, channel_axis);
    Ints sizes = filter_sizes(operation->ctx, product.weights);
    product.window = image_window(operation, shape_of(product.input), sizes, activation_field + 1);
    product.activation = activation_option(operation, activation_field);
    absorb_padding(operation, &product);
    return product;
}

static bool has_differing_scales(const TfliteTensor *tensor)
{
    for (int64_t i = 1; i < tensor->scales->count; i++)
        if (tensor_get_real(tensor->scales, i) != tensor_get_real(tensor->scales, 0))
            return true;
    return false;
}

/* The weights are [out, height, width, in / groups]. */
const Node *tflite_conv(Operation *operation)
{
    enum { ACTIVATION = 3 };
    Context *ctx = operation->ctx;
    Product product = start_convolution(operation, 0, ACTIVATION);
    product.groups = max_int(size_along(ctx, product.input, -1) / size_along(ctx, product.weights, -1), 1);
    product.weights = graph_transpose(ctx, product.weights, INTS(1, 2, 3, 0));
    product.is_asymmetric = product.groups > 1 || has_differing_scales(operand_tensor(operation, PRODUCT_WEIGHTS));
    return product_result(operation, &product);
}

/* The weights are [1, height, width, in * multiplier]. Their shape decides; the option for the multiplier may be 0. */
const Node *tflite_depthwise_conv(Operation *operation)
{
    enum { ACTIVATION = 4 };
    Context *ctx = operation->ctx;
    Product product = start_convolution(operation, -1, ACTIVATION);
    product.groups = size_along(ctx, product.input, -1);
    product.weights = graph_transpose(ctx, product.weights, INTS(1, 2, 0, 3));
    product.is_asymmetric = true;
    return product_result(operation, &product);
}

/* The inputs are the result's shape, weights [out, height, width, in], the image and perhaps a bias. */
const Node *tflite_transpose_conv(Operation *operation)
{
    enum { ACTIVATION = 3, IMAGE = 2 };
    Context *ctx = operation->ctx;
    Product product = {OP_CONV_TRANSPOSE, operand_of_rank(operation, IMAGE, IMAGE_RANK, IMAGE_RANK), .groups = 1,
                       .input_position = IMAGE, .bias_position = IMAGE + 1};
    const Node *weights = product_weights(operation, IMAGE_RANK, IMAGE_RANK, 0);
    product.weights = graph_transpose(ctx, weights, INTS(1, 2, 3, 0));
    Ints sizes = known_list_of(operation, 0, IMAGE_RANK);
    check_within(operation, "a size of the output", sizes, 1, LARGEST_COUNT);
    product.shape = shape_from_ints(ctx, ints_replace(ctx, sizes, 0, size_along(ctx, product.input, 0)));
    product.window = image_window(operation, product.shape, filter_sizes(ctx, weights), NO_DILATIONS);
    product.activation = activation_option(operation, ACTIVATION);
    product.is_asymmetric = true;
    return product_result(operation, &product);
}
