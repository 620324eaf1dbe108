/* Dense layers and matrix products. */
#include "read/tflite/product.h"

/* TFLite Micro takes the rows from the result's declared shape, which may keep axes though the option does not. */
static const Node *with_declared_rows(const Operation *operation, const Node *y)
{
    Context *ctx = operation->ctx;
    const TfliteTensor *declared = result_tensor(operation, 0);
    bool holds = !operation->scope->importer->is_resized && !declared->may_be_resized &&
                 LAST(declared->shape) == size_along(ctx, y, -1) &&
                 shape_elements(ctx, declared->shape) == type_elements(ctx, y->type);
    return holds ? reshape_to(ctx, y, declared->shape) : y;
}

/* The weights are [out, in], and the input is cut into rows of that length whatever its shape. */
const Node *tflite_fully_connected(Operation *operation)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_AXES, IS_ASYMMETRIC };
    Context *ctx = operation->ctx;
    if (flat_flag(operation->options, WEIGHTS_FORMAT))
        fail(ctx, TENON_UNSUPPORTED, "shuffled weights are not supported; convert the model with the default format");
    const Node *x = operand_of_rank(operation, 0, 1, MAX_RANK);
    const Node *weights = product_weights(operation, 2, 2, 0);
    int64_t depth = size_along(ctx, weights, 1), count = type_elements(ctx, x->type);
    if (count % depth != 0)
        fail(ctx, TENON_INVALID_INPUT, "the input %s cannot be cut into rows for the weights %s",
             type_text(ctx, x->type), type_text(ctx, weights->type));

    Product product = {OP_DOT, reshape_to(ctx, x, INTS(count / depth, depth)), .bias_position = 2};
    product.weights = graph_transpose(ctx, weights, INTS(1, 0));
    product.activation = activation_option(operation, ACTIVATION);
    product.is_asymmetric = flat_flag(operation->options, IS_ASYMMETRIC);
    const Node *y = product_result(operation, &product);
    if (!flat_flag(operation->options, KEEPS_AXES))
        return with_declared_rows(operation, y);
    return graph_reshape(ctx, y, nodes_replace(ctx, shape_of(x), rank_of(x) - 1, shape_of(weights).at[0]));
}

static const Node *transposed_if(Context *ctx, bool is_transposed, const Node *x)
{
    return is_transposed ? swap_last_axes(ctx, x) : x;
}

static Nodes batch_shape(const Node *matrices)
{
    return (Nodes){shape_of(matrices).at, rank_of(matrices) - 2};
}

/* The axes before the last two broadcast. A single second matrix serves as a dense layer's weights do. */
const Node *tflite_batch_matmul(Operation *operation)
{
    enum { TRANSPOSES_FIRST, TRANSPOSES_SECOND, IS_ASYMMETRIC };
    Context *ctx = operation->ctx;
    bool transposes_second = flat_flag(operation->options, TRANSPOSES_SECOND);
    const Node *a =
        transposed_if(ctx, flat_flag(operation->options, TRANSPOSES_FIRST), operand_of_rank(operation, 0, 2, MAX_RANK));
    const Node *b =
        transposed_if(ctx, transposes_second, product_weights(operation, 2, MAX_RANK, transposes_second ? -2 : -1));
    Nodes batch = broadcast_shapes(ctx, batch_shape(a), batch_shape(b));
    bool is_single = shape_long_axes(ctx, batch_shape(b)).count == 0;

    Product product = {OP_DOT, with_batch(ctx, a, batch, 2), .bias_position = PRODUCT_NO_BIAS};
    product.weights =
        is_single ? graph_reshape(ctx, b, nodes_from(shape_of(b), rank_of(b) - 2)) : with_batch(ctx, b, batch, 2);
    product.is_asymmetric = flat_flag(operation->options, IS_ASYMMETRIC);
    return product_result(operation, &product);
}
