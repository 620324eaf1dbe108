/* Linear quantisation. Scales and zero points stay tensors, since they are trained values like any weight. */
#include <math.h>

#include "ir/quantized.h"
#include "ir/scales.h"
#include "read/onnx/integers.h"

/* Of the bounds and concatenations that quantisation is moved before. */
enum { MAX_MOVES = 4 };

/* What is known of a tensor of integers, for the model's inputs and outputs. */
typedef struct Meaning {
    TensorScale scale;
    bool is_rounded; /* it comes from arithmetic on quantised tensors, which other runtimes may round otherwise */
    bool is_ambiguous;
} Meaning;

/* `x op parameter`, for a parameter of the whole tensor, of each position along "axis", or of each block along it. */
static const Node *apply_parameter(Call *call, Op op, const Node *x, const Node *parameter)
{
    Context *ctx = call->ctx;
    int64_t stated_axis = int_attribute(call, "axis", 1), block_size = int_attribute(call, "block_size", 0);
    check_range(call, "block_size", INTS(block_size), 0, MAX_SETTING);
    parameter = make_convert(ctx, parameter, dtype_of(x));
    if (shape_long_axes(ctx, shape_of(parameter)).count == 0)
        return graph_binary(ctx, op, x, graph_reshape(ctx, parameter, NO_NODES));

    int axis = checked_axis(ctx, stated_axis, rank_of(x));
    if (rank_of(parameter) != (block_size == 0 ? 1 : rank_of(x)))
        fail(ctx, TENON_INVALID_INPUT, "a scale or zero point of shape %s does not suit the input's shape %s",
             shape_text(ctx, shape_of(parameter)), shape_text(ctx, shape_of(x)));
    if (block_size == 0)
        return combine_from_axis(ctx, op, x, parameter, axis);

    Ints counts = ints_replace(ctx, ints_repeat(ctx, 1, rank_of(x)), axis, block_size);
    const Node *repeated = repeat_axes(ctx, parameter, counts, REPEAT_EACH_ELEMENT);
    return make_binary(ctx, op, x, slice_along(ctx, repeated, axis, 0, 1, fixed_size(ctx, shape_of(x).at[axis])));
}

static void check_quantized_type(const Call *call, DType dtype, const Node *zero_point)
{
    if (!dtype_is_integer(dtype) || dtype_bytes(dtype) > 4)
        fail(call->ctx, TENON_INVALID_INPUT, "quantised values must be integers of up to 32 bits, not %s",
             dtype_name(dtype));
    if (zero_point && dtype_of(zero_point) != dtype)
        fail(call->ctx, TENON_INVALID_INPUT, "the zero point must be %s, but is %s", dtype_name(dtype),
             dtype_name(dtype_of(zero_point)));
}

static DType real_type_attribute(Call *call, const char *name)
{
    DType dtype = dtype_attribute(call, name, dtype_of(float_input(call, 1)));
    if (!dtype_is_float(dtype))
        fail(call->ctx, TENON_INVALID_INPUT, "\"%s\" must be a floating-point type", name);
    return dtype;
}

/* False unless one known scale and zero point serve the whole tensor. */
static bool find_scale(Call *call, Quantized quantized, TensorScale *found)
{
    double zero = 0;
    if (quantized.axis != WHOLE_TENSOR || !is_ordinary_scale(call, quantized.scale) ||
        !find_known_number(call, quantized.scale, &found->scale) ||
        (quantized.zero && !find_known_number(call, quantized.zero, &zero)))
        return false;
    found->zero_point = (int64_t)zero;
    return true;
}

static bool same_scale(TensorScale a, TensorScale b)
{
    return a.scale == b.scale && a.zero_point == b.zero_point;
}

/* The tensor whose elements these are. */
static const Node *source_of(const Node *values)
{
    while (only_moves(values->op) && values->op != OP_PAD)
        values = values->in.at[0];
    return values;
}

static void note_meaning(Call *call, const Node *values, Quantized quantized, bool is_rounded)
{
    Meaning meaning = {.is_rounded = is_rounded};
    meaning.is_ambiguous = !find_scale(call, quantized, &meaning.scale);
    Meaning *earlier = map_get(&call->quantization->meanings, source_of(values));
    if (earlier)
        earlier->is_ambiguous |= meaning.is_ambiguous || !same_scale(earlier->scale, meaning.scale);
    else
        map_put(call->ctx, &call->quantization->meanings, source_of(values),
                arena_copy(call->ctx, &meaning, 1, sizeof meaning));
}

const Node *dequantized_input(Call *call, const Node *values, const Node *scale, const Node *zero, int axis)
{
    Quantized quantized = stored_integers(call, values, scale, zero, axis);
    note_meaning(call, values, quantized, false);
    return dequantized(call, quantized);
}

static const Node *from_steps(Call *call, const Node *steps, DType dtype, Quantized target)
{
    Context *ctx = call->ctx;
    steps = make_unary(ctx, OP_RINT, steps);
    if (target.zero)
        steps = graph_binary(ctx, OP_ADD, steps, settled(call, target.zero, DTYPE_F32));
    return make_convert(ctx, steps, dtype);
}

/* The same but for NaN, and cheaper without vectors. Saturating to i16 first keeps the addition from wrapping. */
static const Node *bytes_from_steps(Call *call, const Node *steps, DType dtype, Quantized target)
{
    Context *ctx = call->ctx;
    steps = make_convert(ctx, make_convert(ctx, make_unary(ctx, OP_RINT, steps), DTYPE_I16), DTYPE_I32);
    if (target.zero)
        steps = graph_binary(ctx, OP_ADD, steps, settled(call, target.zero, DTYPE_I32));
    return graph_saturate(ctx, steps, dtype);
}

static bool is_bound(Call *call, const Node *x)
{
    double limit = 0;
    return (x->op == OP_MIN || x->op == OP_MAX) && find_known_number(call, x->in.at[1], &limit) && !isnan(limit);
}

static const Node *quantize_limit(Call *call, const Node *limit, DType dtype, Quantized target)
{
    Context *ctx = call->ctx;
    limit = limit->op == OP_BROADCAST ? limit->in.at[0] : limit;
    limit = is_tensor(limit) ? graph_reshape(ctx, limit, NO_NODES) : graph_fill(ctx, limit, NO_NODES);
    return from_steps(call, make_binary(ctx, OP_DIV, limit, target.scale), dtype, target);
}

/* NULL unless `x` stands for integers, or bounds or joins tensors that do. Quantising keeps order, so it may go first.
 */
static const Node *requantize(Call *call, const Node *x, DType dtype, Quantized target, int moves)
{
    Context *ctx = call->ctx;
    const Quantized *source = integers_of(call, x);
    TensorScale from, to;
    if (source && source->is_sum) {
        const Node *factor = graph_binary(ctx, OP_DIV, source->scale, target.scale);
        const Node *sums = make_convert(ctx, source->values, DTYPE_F32);
        const Node *steps = with_parameter(ctx, OP_MUL, sums, factor, source->axis);
        return dtype_bytes(dtype) == 1 ? bytes_from_steps(call, steps, dtype, target)
                                       : from_steps(call, steps, dtype, target);
    }
    bool is_known_target = find_scale(call, target, &to);
    if (source) {
        bool is_same = is_known_target && dtype_of(source->values) == dtype && find_scale(call, *source, &from) &&
                       same_scale(from, to);
        return is_same ? source->values : from_steps(call, graph_binary(ctx, OP_DIV, x, target.scale), dtype, target);
    }
    if (moves == MAX_MOVES || !is_known_target || (x->op != OP_CONCAT && !is_bound(call, x)))
        return NULL;
    NodeVector parts = {0};
    for (int i = 0; i < (x->op == OP_CONCAT ? x->in.count : 1); i++) {
        PUSH(ctx, parts, requantize(call, x->in.at[i], dtype, target, moves + 1));
        if (!LAST(parts))
            return NULL;
    }
    if (x->op == OP_CONCAT)
        return graph_concat(ctx, AS_NODES(parts), (int)node_int(x, ATTR_AXIS));
    return graph_binary(ctx, x->op, parts.at[0], quantize_limit(call, x->in.at[1], dtype, target));
}

const Node *quantized_as(Call *call, const Node *x, DType dtype, Quantized target)
{
    const Node *values = requantize(call, x, dtype, target, 0);
    if (!values)
        values =
            as_table_lookup(call, from_steps(call, graph_binary(call->ctx, OP_DIV, x, target.scale), dtype, target));
    note_meaning(call, values, target, call->quantization->integers.entries && source_of(x)->op != OP_VAR);
    return values;
}

static bool is_single(Context *ctx, const Node *parameter)
{
    return !parameter || shape_long_axes(ctx, shape_of(parameter)).count == 0;
}

static const Node *at_rank_0_if_single(Context *ctx, const Node *parameter)
{
    return parameter && is_single(ctx, parameter) ? graph_reshape(ctx, parameter, NO_NODES) : parameter;
}

const Node *onnx_quantize(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *scale = float_input(call, 1), *zero_point = optional_input(call, 2);
    DType quantized = dtype_attribute(call, "output_dtype", zero_point ? dtype_of(zero_point) : DTYPE_U8);
    check_quantized_type(call, quantized, zero_point);
    skip_attribute(call, "saturate"); /* Integers always saturate. */

    x = make_convert(ctx, x, real_type_attribute(call, "precision"));
    const Node *steps = make_unary(ctx, OP_RINT, apply_parameter(call, OP_DIV, x, scale));
    if (dtype_of(x) == DTYPE_F32 && dtype_bytes(quantized) < 4 && is_single(ctx, scale) && is_single(ctx, zero_point)) {
        scale = make_convert(ctx, at_rank_0_if_single(ctx, scale), DTYPE_F32);
        return quantized_as(call, x, quantized,
                            (Quantized){NULL, scale, at_rank_0_if_single(ctx, zero_point), WHOLE_TENSOR});
    }
    if (zero_point && dtype_bytes(quantized) == 4) /* A float cannot hold every such sum. */
        steps = make_convert(ctx, steps, DTYPE_F64);
    else if (dtype_is_small_float(dtype_of(steps)))
        steps = make_convert(ctx, steps, DTYPE_F32);
    return make_convert(ctx, zero_point ? apply_parameter(call, OP_ADD, steps, zero_point) : steps, quantized);
}

/* Blocks get an axis of their own, along which the parameters are broadcast, so that weights need not be expanded. */
static const Node *dequantize_blocks(Context *ctx, Quantized blocks, int64_t block_size, DType wide)
{
    int axis = blocks.axis;
    Nodes shape = shape_of(blocks.values);
    int64_t size = fixed_size(ctx, shape.at[axis]);
    block_size = max_int(min_int(block_size, size), 1);
    const Node *x = pad_with_zeros(ctx, blocks.values, axis, round_up(size, block_size) - size);
    Nodes split =
        nodes_join(ctx, (Nodes){shape.at, axis}, shape_from_ints(ctx, INTS(ceil_div(size, block_size), block_size)));
    x = graph_reshape(ctx, x, nodes_join(ctx, split, nodes_from(shape, axis + 1)));
    if (blocks.zero)
        x = combine_with_reduced(ctx, OP_SUB, make_convert(ctx, x, wide), make_convert(ctx, blocks.zero, wide),
                                 INTS(axis + 1));
    x = combine_with_reduced(ctx, OP_MUL, make_convert(ctx, x, DTYPE_F32), make_convert(ctx, blocks.scale, DTYPE_F32),
                             INTS(axis + 1));
    return slice_along(ctx, merge_axes(ctx, x, axis, axis + 2), axis, 0, 1, size);
}

/* Whether a parameter has exactly one element for each block. */
static bool suits_blocks(Context *ctx, const Node *parameter, const Node *x, int axis, int64_t block_size)
{
    const Node *count = make_index(ctx, ceil_div(fixed_size(ctx, shape_of(x).at[axis]), block_size));
    return !parameter || shape_equal(ctx, shape_of(parameter), nodes_replace(ctx, shape_of(x), axis, count));
}

const Node *onnx_dequantize(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0), *scale = float_input(call, 1), *zero_point = optional_input(call, 2);
    check_quantized_type(call, dtype_of(x), zero_point);
    DType wide = dtype_bytes(dtype_of(x)) < 4 ? DTYPE_I32 : DTYPE_I64;
    const Node *steps = zero_point ? apply_parameter(call, OP_SUB, make_convert(ctx, x, wide), zero_point) : x;
    DType real = real_type_attribute(call, "output_dtype");
    steps = make_convert(ctx, steps, dtype_is_small_float(real) ? DTYPE_F32 : real); /* They could overflow it. */
    const Node *floats = make_convert(ctx, apply_parameter(call, OP_MUL, steps, scale), real);
    if (dtype_of(floats) != DTYPE_F32)
        return floats;

    /* That form has checked the parameters; these keep the integers narrow. */
    bool is_whole = is_single(ctx, scale) && is_single(ctx, zero_point);
    int axis = is_whole ? WHOLE_TENSOR : checked_axis(ctx, int_attribute(call, "axis", 1), rank_of(x));
    int64_t block_size = is_whole ? 0 : int_attribute(call, "block_size", 0);
    if (block_size > 0) {
        bool suits = rank_of(x) < MAX_RANK && suits_blocks(ctx, scale, x, axis, block_size) &&
                     suits_blocks(ctx, zero_point, x, axis, block_size);
        return suits ? dequantize_blocks(ctx, (Quantized){x, scale, zero_point, axis}, block_size, wide) : floats;
    }
    return dequantized_input(call, x, make_convert(ctx, at_rank_0_if_single(ctx, scale), DTYPE_F32),
                             at_rank_0_if_single(ctx, zero_point), axis);
}

/* The range always includes 0. If it is only that, the scale is 1. */
const Node *onnx_dynamic_quantize(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = make_convert(ctx, float_input(call, 0), DTYPE_F32);
    Ints axes = ints_range(ctx, 0, rank_of(x));
    const Node *least = with_number(ctx, OP_MIN, graph_reduce(ctx, OP_MIN, x, axes), 0);
    const Node *range =
        make_binary(ctx, OP_SUB, with_number(ctx, OP_MAX, graph_reduce(ctx, OP_MAX, x, axes), 0), least);
    const Node *scale = select_where(ctx, with_number(ctx, OP_EQ, range, 0), graph_fill_like(ctx, range, 1),
                                     with_number(ctx, OP_DIV, range, UINT8_MAX));
    Quantized target = {NULL, scale, NULL, WHOLE_TENSOR};
    target.zero = from_steps(call, make_binary(ctx, OP_DIV, make_unary(ctx, OP_NEG, least), scale), DTYPE_U8, target);
    give_output(call, 1, scale);
    give_output(call, 2, target.zero);
    return from_steps(call, graph_binary(ctx, OP_DIV, x, scale), DTYPE_U8, target);
}

void describe_quantized_ends(Context *ctx, const Quantization *quantization, Function *entry)
{
    for (int i = 0; i < entry->inputs.count; i++) {
        const Meaning *meaning = map_get(&quantization->meanings, entry->inputs.at[i]);
        if (meaning && !meaning->is_ambiguous)
            set_tensor_scale(ctx, entry, entry->inputs.at[i], meaning->scale);
    }
    for (int i = 0; i < entry->results.count; i++) {
        const Quantized *floats = map_get(&quantization->integers, entry->results.at[i]);
        const Meaning *meaning =
            map_get(&quantization->meanings, source_of(floats ? floats->values : entry->results.at[i]));
        if (!meaning || meaning->is_ambiguous)
            continue;
        if (!floats)
            set_tensor_scale(ctx, entry, entry->outputs.at[i], meaning->scale);
        if (meaning->is_rounded)
            set_rounding_step(ctx, entry, entry->outputs.at[i], floats ? meaning->scale.scale : 1);
    }
}
