/* SVDF: each filter remembers its last results on the input's features, and weighs them over time. */
#include "read/tflite/quantization.h"

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, HISTORY };
enum { OPTION_RANK, OPTION_ACTIVATION };

/* The scale that takes products of two inputs to a tensor. */
static FixedScale product_scale(const Operation *operation, int position, int weights, Quantization to)
{
    double of_values = operand_quantization(operation, position).scale;
    return checked_scale(operation->ctx, of_values * symmetric_scale(operation, weights) / to.scale);
}

/* The reference adds the zero point after it has clamped, so the sum may wrap. */
static const Node *quantized_features(Operation *operation, const Node *x, const Node *weights)
{
    Context *ctx = operation->ctx;
    Quantization history = operand_quantization(operation, HISTORY);
    FixedScale scale = product_scale(operation, INPUT, FEATURE_WEIGHTS, history);
    const Node *zero = zero_point_constant(operation, operand_quantization(operation, INPUT), "input_zero");
    Requantization how = {part_name(operation, "feature"), &scale, 1, .dtype = history.dtype};
    const Node *features = graph_requantized(ctx, graph_quantized_dot(ctx, (QuantizedProduct){x, zero, weights}), how);
    const Node *offset = zero_point_constant(operation, history, "feature_zero");
    return offset ? graph_binary(ctx, OP_ADD, features, make_convert(ctx, offset, history.dtype)) : features;
}

/* `history` is [batch, units, terms]. The reference applies no activation to integers. */
static const Node *weigh_history(Operation *operation, const Node *history, const Node *weights, const Node *bias)
{
    Context *ctx = operation->ctx;
    bool is_float = dtype_of(history) == DTYPE_F32;
    if (!is_float) {
        const Node *zero = zero_point_constant(operation, operand_quantization(operation, HISTORY), "history_zero");
        history = graph_centered(ctx, history, zero, DTYPE_I32);
        weights = make_convert(ctx, weights, DTYPE_I32);
    }
    const Node *sums = graph_reduce(ctx, OP_ADD, graph_binary(ctx, OP_MUL, history, weights), INTS(2));
    sums = bias ? graph_binary(ctx, OP_ADD, sums, bias) : sums;
    if (is_float)
        return activated(ctx, sums, activation_option(operation, OPTION_ACTIVATION));
    FixedScale scale = product_scale(operation, HISTORY, TIME_WEIGHTS, result_quantization(operation));
    return fixed_scaled_result(operation, sums, scale, ACTIVATION_NONE);
}

static bool has_usable_types(DType input, DType feature_weights, DType time_weights, DType history, const Node *bias)
{
    if (feature_weights != input || time_weights != history)
        return false;
    if (input == DTYPE_F32)
        return history == input && (!bias || dtype_of(bias) == input);
    return input == DTYPE_I8 && (history == input || history == DTYPE_I16) && (!bias || dtype_of(bias) == DTYPE_I32);
}

const Node *tflite_svdf(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, INPUT, 2, 2);
    named_operand(operation, TIME_WEIGHTS, "time_weights");
    const Node *time_weights = operand_of_rank(operation, TIME_WEIGHTS, 2, 2);
    int64_t batch = size_along(ctx, x, 0), filters = size_along(ctx, time_weights, 0);
    int64_t length = size_along(ctx, time_weights, 1), rank = count_option(operation, OPTION_RANK, "rank", 0);
    if (filters % rank != 0 || length == 0)
        fail(ctx, TENON_INVALID_INPUT, "the time weights %s need a column, and a multiple of %d rows",
             type_text(ctx, time_weights->type), (int)rank);
    int64_t units = filters / rank;
    const Node *weights = operand_of_shape(operation, FEATURE_WEIGHTS, INTS(filters, size_along(ctx, x, 1)), "weights");
    const Node *bias = has_operand(operation, BIAS) ? operand_of_shape(operation, BIAS, INTS(units), "bias") : NULL;
    const Node *old = variable_operand(operation, HISTORY, INTS(batch, filters, length), "history");
    require_types(operation,
                  has_usable_types(dtype_of(x), dtype_of(weights), dtype_of(time_weights), dtype_of(old), bias) &&
                      result_dtype(operation) == dtype_of(x));

    weights = graph_transpose(ctx, weights, INTS(1, 0));
    const Node *newest =
        dtype_of(x) == DTYPE_F32 ? graph_dot(ctx, x, weights) : quantized_features(operation, x, weights);
    const Node *history = with_unit_axes(ctx, newest, INTS(2));
    if (length > 1)
        history = graph_concat(ctx, NODES(slice_along(ctx, old, 2, 1, 1, length - 1), history), 2);
    update_operand(operation, HISTORY, history);
    history = reshape_to(ctx, history, INTS(batch, units, rank * length));
    return weigh_history(operation, history, reshape_to(ctx, time_weights, INTS(units, rank * length)), bias);
}
