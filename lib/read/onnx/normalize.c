/* The normalisation layers. */
#include "read/onnx/call.h"

enum { CHANNEL_AXIS = 1 };

typedef struct Moments {
    const Node *mean, *variance; /* without the reduced axes */
    const Node *centred;         /* x less its mean */
} Moments;

static Moments moments_over(Context *ctx, const Node *x, Ints axes)
{
    Moments moments = {.mean = mean_over(ctx, x, axes)};
    moments.centred = combine_with_reduced(ctx, OP_SUB, x, moments.mean, axes);
    moments.variance = mean_over(ctx, power_of(ctx, moments.centred, 2), axes);
    return moments;
}

static const Node *standard_deviation(Call *call, const Node *variance)
{
    double epsilon = float_attribute(call, "epsilon", 1e-5f);
    return make_unary(call->ctx, OP_SQRT, with_number(call->ctx, OP_ADD, variance, epsilon));
}

static const Node *inverse_deviation(Call *call, const Node *variance)
{
    return power_of(call->ctx, standard_deviation(call, variance), -1);
}

static const Node *standardize(Call *call, const Node *x, Ints axes)
{
    Moments moments = moments_over(call->ctx, x, axes);
    return combine_with_reduced(call->ctx, OP_MUL, moments.centred, inverse_deviation(call, moments.variance), axes);
}

/* The first input, in the type that "stash_type" asks its statistics to be computed in. */
static const Node *stashed_input(Call *call)
{
    const Node *x = float_input(call, 0);
    DType dtype = dtype_attribute(call, "stash_type", DTYPE_F32);
    if (!dtype_is_float(dtype))
        fail(call->ctx, TENON_INVALID_INPUT, "\"stash_type\" must be a floating-point type");
    return make_convert(call->ctx, x, dtype);
}

/* A parameter, in the first input's type. */
static const Node *parameter(Call *call, int position)
{
    return make_convert(call->ctx, float_input(call, position), dtype_of(required_input(call, 0)));
}

static const Node *scale_and_shift_channels(Context *ctx, const Node *x, const Node *scale, const Node *shift)
{
    const Node *product = combine_from_axis(ctx, OP_MUL, x, scale, CHANNEL_AXIS);
    return combine_from_axis(ctx, OP_ADD, product, shift, CHANNEL_AXIS);
}

static void give_running_statistic(Call *call, int output, int input, const Node *current)
{
    Context *ctx = call->ctx;
    double momentum = float_attribute(call, "momentum", 0.9f);
    const Node *earlier = float_input(call, input);
    const Node *update = with_number(ctx, OP_MUL, make_convert(ctx, current, dtype_of(earlier)), 1 - momentum);
    give_output(call, output, make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, earlier, momentum), update));
}

const Node *onnx_batch_norm(Call *call)
{
    Context *ctx = call->ctx;
    const Node *input = input_of_rank(call, 0, 1, MAX_RANK);
    const Node *x = rank_of(input) == 1 ? with_unit_axes(ctx, input, INTS(CHANNEL_AXIS)) : input;
    const Node *scale = parameter(call, 1), *shift = parameter(call, 2);
    const Node *mean = parameter(call, 3), *variance = parameter(call, 4);

    /* Before opset 14, training shows in the number of outputs. The parameters' shape tells what "spatial" does. */
    skip_attribute(call, "momentum");
    if (call->opset < 7)
        skip_attribute(call, "is_test");
    if (call->opset < 9)
        flag_attribute(call, "spatial", true);
    if (call->opset >= 14 && flag_attribute(call, "training_mode", false)) {
        Moments moments = moments_over(ctx, x, other_axes(ctx, INTS(CHANNEL_AXIS), rank_of(x)));
        mean = moments.mean;
        variance = moments.variance;
        give_running_statistic(call, 1, 3, mean);
        give_running_statistic(call, 2, 4, variance);
    }
    scale = make_binary(ctx, OP_DIV, scale, standard_deviation(call, variance));
    shift = make_binary(ctx, OP_SUB, shift, make_binary(ctx, OP_MUL, mean, scale));
    return graph_reshape(ctx, scale_and_shift_channels(ctx, x, scale, shift), shape_of(input));
}

const Node *onnx_instance_norm(Call *call)
{
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    const Node *scale = parameter(call, 1), *shift = parameter(call, 2);
    const Node *standard = standardize(call, x, ints_range(call->ctx, 2, rank_of(x)));
    return scale_and_shift_channels(call->ctx, standard, scale, shift);
}

const Node *onnx_group_norm(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    const Node *scale = parameter(call, 1), *shift = parameter(call, 2);
    int64_t groups = count_attribute(call, "num_groups");
    int64_t group_size = exact_quotient(call, "the channels", fixed_size(ctx, shape_of(x).at[1]), groups);

    Nodes leading = NODES(shape_of(x).at[0], make_index(ctx, groups), make_index(ctx, group_size));
    const Node *grouped = graph_reshape(ctx, stashed_input(call), nodes_join(ctx, leading, nodes_from(shape_of(x), 2)));
    const Node *y = make_convert(ctx, standardize(call, grouped, ints_range(ctx, 2, rank_of(grouped))), dtype_of(x));
    if (call->opset < 21) /* The parameters are per group, not per channel. */
        return graph_reshape(ctx, scale_and_shift_channels(ctx, y, scale, shift), shape_of(x));
    return scale_and_shift_channels(ctx, graph_reshape(ctx, y, shape_of(x)), scale, shift);
}

/* The axes from "axis" on. */
static Ints trailing_axes(Call *call)
{
    int rank = rank_of(required_input(call, 0));
    return ints_range(call->ctx, checked_axis(call->ctx, int_attribute(call, "axis", -1), rank), rank);
}

static const Node *apply_trailing(Context *ctx, Op op, const Node *x, const Node *operand)
{
    const Node *converted = make_convert(ctx, x, dtype_of(operand));
    return combine_from_axis(ctx, op, converted, operand, rank_of(x) - rank_of(operand));
}

const Node *onnx_layer_norm(Call *call)
{
    Context *ctx = call->ctx;
    Ints axes = trailing_axes(call);
    Moments moments = moments_over(ctx, stashed_input(call), axes);
    const Node *inverse = inverse_deviation(call, moments.variance);
    give_output(call, 1, with_unit_axes(ctx, moments.mean, axes));
    give_output(call, 2, with_unit_axes(ctx, inverse, axes));

    const Node *standard = combine_with_reduced(ctx, OP_MUL, moments.centred, inverse, axes);
    const Node *y = apply_trailing(ctx, OP_MUL, standard, parameter(call, 1));
    return optional_input(call, 2) ? apply_trailing(ctx, OP_ADD, y, parameter(call, 2)) : y;
}

const Node *onnx_rms_norm(Call *call)
{
    Context *ctx = call->ctx;
    Ints axes = trailing_axes(call);
    const Node *x = stashed_input(call);
    const Node *inverse = inverse_deviation(call, mean_over(ctx, power_of(ctx, x, 2), axes));
    return apply_trailing(ctx, OP_MUL, combine_with_reduced(ctx, OP_MUL, x, inverse, axes), float_input(call, 1));
}

const Node *onnx_mean_variance_norm(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = float_input(call, 0);
    Ints listed = resolve_axes(call, ints_attribute(call, "axes", INTS(0, 2, 3)), rank_of(x));
    Ints axes = listed.count > 0 ? ints_sorted(ctx, listed) : ints_range(ctx, 0, rank_of(x));
    Moments moments = moments_over(ctx, x, axes);
    const Node *deviation = make_unary(ctx, OP_SQRT, moments.variance);
    deviation = with_number(ctx, OP_ADD, deviation, float_attribute(call, "epsilon", 1e-9f));
    return combine_with_reduced(ctx, OP_DIV, moments.centred, deviation, axes);
}

const Node *onnx_lp_norm(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = float_input(call, 0);
    int axis = checked_axis(ctx, int_attribute(call, "axis", -1), rank_of(x));
    int64_t p = int_attribute(call, "p", 2);
    check_range(call, "p", INTS(p), 1, 2);
    const Node *sum = graph_reduce(ctx, OP_ADD, absolute_power(ctx, x, (double)p), INTS(axis));
    const Node *norm = power_of(ctx, sum, 1 / (double)p);

    /* A vector of zeros stays as it is. */
    norm = select_where(ctx, with_number(ctx, OP_EQ, norm, 0), graph_fill_like(ctx, norm, 1), norm);
    return combine_with_reduced(ctx, OP_DIV, x, norm, INTS(axis));
}

const Node *onnx_lrn(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    int64_t size = count_attribute(call, "size");
    double alpha = float_attribute(call, "alpha", 1e-4f), beta = float_attribute(call, "beta", 0.75f);
    double bias = float_attribute(call, "bias", 1);

    Ints ones = ints_repeat(ctx, 1, rank_of(x)), zeros = ints_repeat(ctx, 0, rank_of(x));
    Window channels = {ints_replace(ctx, ones, CHANNEL_AXIS, size), ones, ones,
                       ints_replace(ctx, zeros, CHANNEL_AXIS, (size - 1) / 2),
                       ints_replace(ctx, zeros, CHANNEL_AXIS, size / 2)};
    const Node *sum = graph_window(ctx, OP_ADD, power_of(ctx, float_input(call, 0), 2), channels);
    const Node *base = with_number(ctx, OP_ADD, with_number(ctx, OP_MUL, sum, alpha / (double)size), bias);
    return make_binary(ctx, OP_DIV, x, power_of(ctx, base, beta));
}
