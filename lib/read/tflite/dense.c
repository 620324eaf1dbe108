/* Dense layers and matrix products. */
#include "read/tflite/product.h"

/* The weights are [out, in], and the input is cut into rows of that length whatever its shape. */
const Node *tflite_fully_connected(Operation *operation)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_AXES };
    Context *ctx = operation->ctx;
    if (flat_flag(operation->options, WEIGHTS_FORMAT))
        fail(ctx, TENON_UNSUPPORTED, "shuffled weights are not supported; convert the model with the default format");
    const Node *x = operand_of_rank(operation, 0, 1, MAX_RANK);
    named_operand(operation, 1, "weights");
    const Node *weights = operand_of_rank(operation, 1, 2, 2);
    int64_t depth = size_along(ctx, weights, 1), count = type_elements(ctx, x->type);
    if (depth == 0 || count % depth != 0)
        fail(ctx, TENON_INVALID_INPUT, "the input %s cannot be cut into rows for the weights %s",
             type_text(ctx, x->type), type_text(ctx, weights->type));

    Product product = {OP_DOT, reshape_to(ctx, x, INTS(count / depth, depth)), .bias_position = 2};
    product.weights = graph_transpose(ctx, weights, INTS(1, 0));
    product.activation = activation_option(operation, ACTIVATION);
    product.multiplies_scales_as_floats = true;
    const Node *y = product_result(operation, &product);
    if (!flat_flag(operation->options, KEEPS_AXES))
        return y;
    return graph_reshape(ctx, y, nodes_replace(ctx, shape_of(x), rank_of(x) - 1, shape_of(weights).at[0]));
}
