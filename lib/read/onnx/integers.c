#include "read/onnx/integers.h"

#include <math.h>
#include <string.h>

#include "ir/arith.h"

enum {
    MAX_DEPTH = 64,        /* of the operations that one operator is made of */
    ADDEND_BITS = 22,      /* two bytes times factors of this size still have a sum in an i32 */
    MAX_ADDEND_RATIO = 256 /* of their scales, so that the smaller factor keeps 14 bits */
};

/* Converters store a bias's scale as the rounded product of two others. */
static const double SAME_SCALE = 1e-6;

const Node *settled(Call *call, const Node *tensor, DType dtype)
{
    const Node *converted = make_convert(call->ctx, tensor, dtype);
    if (converted->op == OP_CONSTANT || filling_of(tensor) || !is_known(call->known, converted))
        return converted;
    return graph_constant(call->ctx, known_value(call->known, converted), without_reshapes(tensor)->name);
}

const Node *with_parameter(Context *ctx, Op op, const Node *x, const Node *parameter, int axis)
{
    return axis == WHOLE_TENSOR ? graph_binary(ctx, op, x, parameter) : combine_from_axis(ctx, op, x, parameter, axis);
}

bool find_known_number(Call *call, const Node *tensor, double *number)
{
    const Node *filling = filling_of(tensor);
    if (filling && !is_literal(filling))
        return false;
    const Node *source = tensor->op == OP_BROADCAST && !filling ? tensor->in.at[0] : tensor;
    if (filling)
        source = graph_fill(call->ctx, filling, NO_NODES);
    bool is_one = shape_long_axes(call->ctx, shape_of(source)).count == 0;
    const Tensor *value = is_one ? known_value(call->known, source) : NULL;
    if (value)
        *number = tensor_get_real(value, 0);
    return value != NULL;
}

bool is_ordinary_scale(Call *call, const Node *scale)
{
    const Tensor *value = known_value(call->known, scale);
    for (int64_t i = 0; value && i < value->count; i++)
        if (!(tensor_get_real(value, i) > 1e-30 && tensor_get_real(value, i) < 1e30))
            return false;
    return value != NULL;
}

/* The values less their zero point. */
static const Node *centered(Call *call, Quantized quantized, DType dtype)
{
    const Node *wide = make_convert(call->ctx, quantized.values, dtype);
    if (!quantized.zero)
        return wide;
    return with_parameter(call->ctx, OP_SUB, wide, settled(call, quantized.zero, dtype), quantized.axis);
}

static DType exact_type(Quantized quantized)
{
    return quantized.bound <= INT32_MAX ? DTYPE_I32 : DTYPE_I64;
}

/* False unless they are known. */
static bool find_centered_range(Call *call, Quantized quantized, Range *range)
{
    const Tensor *value = known_value(call->known, centered(call, quantized, exact_type(quantized)));
    *range = (Range){0, 0};
    for (int64_t i = 0; value && i < value->count; i++) {
        int64_t element = tensor_get(value, i).integer;
        *range = (Range){min_int(range->low, element), max_int(range->high, element)};
    }
    return value != NULL;
}

Quantized stored_integers(Call *call, const Node *values, const Node *scale, const Node *zero, int axis)
{
    Context *ctx = call->ctx;
    DType dtype = dtype_of(values);
    Quantized quantized = {values, scale, zero, axis, dtype_highest(dtype).integer - dtype_lowest(dtype).integer};
    if (rank_of(scale) == 0 && (!zero || rank_of(zero) == 0)) {
        quantized.axis = WHOLE_TENSOR;
    } else {
        Nodes length = NODES(shape_of(values).at[axis]);
        quantized.scale = graph_broadcast_to(ctx, scale, length);
        quantized.zero = zero ? graph_broadcast_to(ctx, zero, length) : NULL;
    }
    Range range;
    if (dtype_bytes(dtype) == 4 && find_centered_range(call, quantized, &range))
        quantized.bound = max_int(-range.low, range.high);
    return quantized;
}

const Node *dequantized(Call *call, Quantized quantized)
{
    Context *ctx = call->ctx;
    const Node *steps = quantized.zero ? centered(call, quantized, exact_type(quantized)) : quantized.values;
    const Node *floats =
        with_parameter(ctx, OP_MUL, make_convert(ctx, steps, DTYPE_F32), quantized.scale, quantized.axis);
    map_put(ctx, &call->quantization->integers, floats, arena_copy(ctx, &quantized, 1, sizeof quantized));
    return floats;
}

const Quantized *integers_of(const Call *call, const Node *floats)
{
    return map_get(&call->quantization->integers, floats);
}

static bool is_narrow(const Quantized *quantized)
{
    return quantized && dtype_bytes(dtype_of(quantized->values)) <= 2;
}

static bool is_narrow_with_one_scale(const Quantized *quantized)
{
    return is_narrow(quantized) && quantized->axis == WHOLE_TENSOR;
}

/* The same operation on operands of another type. */
static const Node *redone(Context *ctx, const Node *node, Nodes operands)
{
    Node draft = *node;
    draft.in = operands;
    draft.name = NULL;
    draft.type = tensor_type(ctx, dtype_of(operands.at[0]), shape_of(node));
    return node_make(ctx, draft);
}

static const Node *redone_on(Context *ctx, const Node *node, const Node *first_operand)
{
    return redone(ctx, node, nodes_replace(ctx, node->in, 0, first_operand));
}

/* NULL if they might not fit an i32. */
static const Node *dequantized_sums(Call *call, const Node *sums, const Node *scale, int axis, double bound)
{
    return bound <= INT32_MAX ? dequantized(call, (Quantized){sums, scale, NULL, axis, (int64_t)bound, true}) : NULL;
}

/* What the integer 0 is held as. */
static const Node *zero_of(Call *call, const Quantized *quantized)
{
    Context *ctx = call->ctx;
    return quantized->zero ? quantized->zero : graph_scalar(ctx, dtype_of(quantized->values), 0);
}

bool only_moves(Op op)
{
    return op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_SLICE || op == OP_GATHER || op == OP_PAD;
}

static int axis_after_reshape(Context *ctx, Nodes from, Nodes to, int axis)
{
    const Node *before = shape_product(ctx, (Nodes){from.at, axis});
    for (int i = 0; i < to.count; i++)
        if (index_equal(ctx, to.at[i], from.at[axis]) &&
            index_equal(ctx, shape_product(ctx, (Nodes){to.at, i}), before))
            return i;
    return -1;
}

/* Where an axis of the first operand is in the result, whole and in order; or -1. */
static int axis_after(Context *ctx, const Node *node, int axis)
{
    Nodes from = shape_of(node->in.at[0]);
    int gathered = node->op == OP_GATHER ? (int)node_int(node, ATTR_AXIS) : 0;
    switch (node->op) {
    case OP_TRANSPOSE:
        return ints_find(node_ints(node, ATTR_AXES), axis);
    case OP_RESHAPE:
        return axis_after_reshape(ctx, from, shape_of(node), axis);
    case OP_GATHER:
        return axis == gathered ? -1 : axis < gathered ? axis : axis + rank_of(node->in.at[1]) - 1;
    case OP_SLICE:
        return shape_of(node).at[axis] == from.at[axis] && node_ints(node, ATTR_STRIDES).at[axis] == 1 ? axis : -1;
    default:
        return -1;
    }
}

/* Rows of a table, each with a scale of its own. */
static const Node *gather_with_scales(Call *call, const Node *gather, Quantized table)
{
    Context *ctx = call->ctx;
    Ints axes = ints_range(ctx, table.axis, table.axis + rank_of(gather->in.at[1]));
    const Node *rows = make_convert(ctx, redone_on(ctx, gather, table.values), DTYPE_F32);
    const Node *parameters[] = {table.zero, table.scale};
    for (int i = table.zero ? 0 : 1; i < 2; i++) {
        const Node *picked = graph_gather(ctx, settled(call, parameters[i], DTYPE_F32), gather->in.at[1], 0);
        rows = make_binary(ctx, i == 0 ? OP_SUB : OP_MUL, rows, graph_broadcast(ctx, picked, shape_of(rows), axes));
    }
    return rows;
}

static const Node *move_integers(Call *call, const Node *node, Quantized moved)
{
    Context *ctx = call->ctx;
    Nodes operands = nodes_replace(ctx, node->in, 0, moved.values);
    if (moved.axis != WHOLE_TENSOR) {
        int axis = axis_after(ctx, node, moved.axis);
        if (axis < 0)
            return node->op == OP_GATHER && is_narrow(&moved) ? gather_with_scales(call, node, moved) : NULL;
        moved.axis = axis;
    }
    if (node->op == OP_PAD) {
        double filling = 1;
        if (!find_known_number(call, node->in.at[1], &filling) || filling != 0)
            return NULL;
        operands = nodes_replace(ctx, operands, 1, zero_of(call, &moved));
    }
    moved.values = redone(ctx, node, operands);
    return dequantized(call, moved);
}

/* Known weights become i8 without a zero point, which is what the tuned schedules take, if their range allows. */
static const Node *centered_weights(Call *call, Quantized weights, DType dtype)
{
    Range range;
    if ((!weights.zero && dtype_of(weights.values) == DTYPE_I8) || !find_centered_range(call, weights, &range) ||
        range.low < INT8_MIN || range.high > INT8_MAX)
        return centered(call, weights, dtype);
    return make_convert(call->ctx, make_convert(call->ctx, centered(call, weights, DTYPE_I32), DTYPE_I8), dtype);
}

/* A convolution or a dot. If only the weights can be integers, they still stay narrow until they are multiplied. */
static const Node *multiply_integers(Call *call, const Node *node)
{
    Context *ctx = call->ctx;
    const Quantized *input = integers_of(call, node->in.at[0]), *weights = integers_of(call, node->in.at[1]);
    if (!is_narrow(weights) || (weights->axis != WHOLE_TENSOR && weights->axis != rank_of(weights->values) - 1))
        return NULL;
    int axis = weights->axis == WHOLE_TENSOR ? WHOLE_TENSOR : rank_of(node) - 1;
    Nodes shape = shape_of(weights->values);
    Nodes terms = node->op == OP_DOT ? (Nodes){shape.at + shape.count - 2, 1} : (Nodes){shape.at, shape.count - 1};
    if (is_narrow_with_one_scale(input) && shape_is_fixed(terms)) {
        double bound = (double)shape_elements(ctx, fixed_shape(ctx, terms)) * (double)(input->bound * weights->bound);
        if (bound <= INT32_MAX) {
            const Node *left = centered(call, *input, DTYPE_I32);
            const Node *sums = redone(ctx, node, NODES(left, centered_weights(call, *weights, DTYPE_I32)));
            return dequantized_sums(call, sums, graph_binary(ctx, OP_MUL, weights->scale, input->scale), axis, bound);
        }
    }
    if (!is_known(call->known, weights->values))
        return NULL;
    const Node *sums = node_with(ctx, node, NODES(node->in.at[0], centered_weights(call, *weights, DTYPE_F32)));
    return with_parameter(ctx, OP_MUL, sums, weights->scale, axis);
}

static bool scales_agree(Call *call, const Node *a, const Node *b)
{
    const Tensor *left = known_value(call->known, a), *right = known_value(call->known, b);
    for (int64_t i = 0; left && right && i < max_int(left->count, right->count); i++) {
        double wanted = tensor_get_real(left, left->count == 1 ? 0 : i);
        if (!(fabs(tensor_get_real(right, right->count == 1 ? 0 : i) - wanted) <= SAME_SCALE * fabs(wanted)))
            return false;
    }
    return left && right;
}

/* An i32 bias on the scale of the sums, which may be broadcast. */
static const Node *add_bias(Call *call, const Quantized *sums, const Node *addend)
{
    Context *ctx = call->ctx;
    bool is_spread = addend->op == OP_BROADCAST;
    const Quantized *bias = integers_of(call, is_spread ? addend->in.at[0] : addend);
    if (!sums || !sums->is_sum || !bias || bias->is_sum || dtype_of(bias->values) != DTYPE_I32)
        return NULL;
    int axis = is_spread && bias->axis != WHOLE_TENSOR ? (int)node_ints(addend, ATTR_AXES).at[bias->axis] : bias->axis;
    if ((axis != WHOLE_TENSOR && sums->axis != WHOLE_TENSOR && axis != sums->axis) ||
        !scales_agree(call, sums->scale, bias->scale))
        return NULL;
    const Node *steps = centered(call, *bias, DTYPE_I32);
    const Node *total = make_binary(ctx, OP_ADD, sums->values, is_spread ? redone_on(ctx, addend, steps) : steps);
    return dequantized_sums(call, total, sums->scale, sums->axis, (double)sums->bound + (double)bias->bound);
}

/* The sum or difference of two tensors of bytes. Each is multiplied up to one fine scale. */
static const Node *add_bytes(Call *call, const Node *node)
{
    Context *ctx = call->ctx;
    const Quantized *addends[] = {integers_of(call, node->in.at[0]), integers_of(call, node->in.at[1])};
    double scales[2];
    for (int i = 0; i < 2; i++)
        if (!is_narrow_with_one_scale(addends[i]) || addends[i]->bound > UINT8_MAX ||
            is_known(call->known, addends[i]->values) || !is_ordinary_scale(call, addends[i]->scale) ||
            !find_known_number(call, addends[i]->scale, &scales[i]))
            return NULL;
    if (fmax(scales[0], scales[1]) > MAX_ADDEND_RATIO * fmin(scales[0], scales[1]))
        return NULL;
    const Node *unit = make_binary(ctx, OP_MAX, addends[0]->scale, addends[1]->scale);
    unit = with_number(ctx, OP_MUL, unit, ldexp(1, -ADDEND_BITS));
    const Node *terms[2];
    for (int i = 0; i < 2; i++) {
        const Node *factor = make_unary(ctx, OP_RINT, make_binary(ctx, OP_DIV, addends[i]->scale, unit));
        terms[i] =
            graph_binary(ctx, OP_MUL, centered(call, *addends[i], DTYPE_I32), make_convert(ctx, factor, DTYPE_I32));
    }
    return dequantized_sums(call, make_binary(ctx, node->op, terms[0], terms[1]), unit, WHOLE_TENSOR,
                            ldexp(2 * UINT8_MAX, ADDEND_BITS));
}

static const Node *add_integers(Call *call, const Node *node)
{
    const Node *sum = NULL;
    for (int side = 0; side < 2 && !sum && node->op == OP_ADD; side++)
        sum = add_bias(call, integers_of(call, node->in.at[side]), node->in.at[1 - side]);
    return sum ? sum : add_bytes(call, node);
}

/* Sums times or over a number, as in a mean, only change their scale. */
static const Node *rescale_sums(Call *call, const Node *node, Quantized sums)
{
    const Node *factor = filling_of(node->in.at[1]);
    if (!sums.is_sum || !factor || !is_literal(factor) || !isnormal(factor->value.real))
        return NULL;
    sums.scale = graph_binary(call->ctx, node->op, sums.scale, factor);
    return dequantized(call, sums);
}

static const Node *rectify(Call *call, const Node *node, Quantized x)
{
    if (filling_of(node->in.at[1]) != make_number(call->ctx, DTYPE_F32, 0) || !is_ordinary_scale(call, x.scale))
        return NULL;
    x.values = with_parameter(call->ctx, OP_MAX, x.values, zero_of(call, &x), x.zero ? x.axis : WHOLE_TENSOR);
    return dequantized(call, x);
}

/* Where every sum has all `count` terms, the zero point is taken off once. */
static const Node *pooled_sums(Call *call, const Node *pool, Quantized x, int64_t count)
{
    Context *ctx = call->ctx;
    if (!x.zero || !ints_all(node_ints(pool, ATTR_PAD_LOW), 0) || !ints_all(node_ints(pool, ATTR_PAD_HIGH), 0))
        return redone_on(ctx, pool, centered(call, x, DTYPE_I32));
    const Node *excess = with_number(ctx, OP_MUL, make_convert(ctx, x.zero, DTYPE_I32), (double)count);
    return graph_binary(ctx, OP_SUB, redone_on(ctx, pool, make_convert(ctx, x.values, DTYPE_I32)), excess);
}

/* A window or a reduction. */
static const Node *pool_integers(Call *call, const Node *node, Quantized x)
{
    Context *ctx = call->ctx;
    Op combiner = (Op)node_int(node, ATTR_COMBINER);
    Nodes pooled = node->op == OP_WINDOW ? shape_from_ints(ctx, node_ints(node, ATTR_SIZES))
                                         : nodes_pick(ctx, shape_of(x.values), node_ints(node, ATTR_AXES));
    if (!is_narrow_with_one_scale(&x) || !shape_is_fixed(pooled) || is_int(shape_product(ctx, pooled), 0))
        return NULL;
    int64_t count = shape_elements(ctx, fixed_shape(ctx, pooled));
    if (combiner == OP_ADD && (double)count * (double)x.bound <= INT32_MAX)
        return dequantized_sums(call, pooled_sums(call, node, x, count), x.scale, WHOLE_TENSOR,
                                (double)(count * x.bound));
    if ((combiner != OP_MAX && combiner != OP_MIN) || !is_ordinary_scale(call, x.scale))
        return NULL;
    x.values = redone_on(ctx, node, x.values);
    return dequantized(call, x);
}

/* NULL if the operation must stay as it is. */
static const Node *on_integers(Call *call, const Node *node)
{
    if (node->op == OP_CONV || node->op == OP_DOT)
        return multiply_integers(call, node);
    if (node->op == OP_ADD || node->op == OP_SUB)
        return add_integers(call, node);
    const Quantized *first = integers_of(call, node->in.at[0]);
    if (!first)
        return NULL;
    switch (node->op) {
    case OP_MUL:
    case OP_DIV:
        return rescale_sums(call, node, *first);
    case OP_MAX:
        return rectify(call, node, *first);
    case OP_WINDOW:
    case OP_REDUCE:
        return pool_integers(call, node, *first);
    default:
        return only_moves(node->op) ? move_integers(call, node, *first) : NULL;
    }
}

/* Visits the operations between an operator's inputs and its result, operands first. */
static const Node *rebuild(Call *call, Map *done, const Node *node, int depth)
{
    Context *ctx = call->ctx;
    if (map_get(done, node))
        return map_get(done, node);
    if (!is_tensor(node) || dtype_of(node) != DTYPE_F32 || node->in.count == 0 || integers_of(call, node) ||
        depth == MAX_DEPTH)
        return node;
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, operands, rebuild(call, done, node->in.at[i], depth + 1));
    const Node *same = node_with(ctx, node, AS_NODES(operands));
    const Node *better = on_integers(call, same);
    map_put(ctx, done, node, better ? better : same);
    return better ? better : same;
}

const Node *in_integers(Call *call, const char *operator_name, const Node *result)
{
    /* In the others, such as Softmax, a part that was done in integers would only cut the layer in two. */
    static const char gaining[] =
        " Add AveragePool Clip Conv ConvTranspose DepthToSpace Flatten Gather Gemm GlobalAveragePool GlobalMaxPool"
        " MatMul MaxPool Pad ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize Slice SpaceToDepth Split"
        " Squeeze Sub Transpose Unsqueeze ";
    Context *ctx = call->ctx;
    Map done = {0};
    bool has_integers = false;
    for (int i = 0; i < call->inputs.count && call->quantization->integers.entries; i++) {
        if (!call->inputs.at[i])
            continue;
        has_integers |= integers_of(call, call->inputs.at[i]) != NULL;
        map_put(ctx, &done, call->inputs.at[i], call->inputs.at[i]);
    }
    return has_integers && strstr(gaining, string_printf(ctx, " %s ", operator_name)) ? rebuild(call, &done, result, 0)
                                                                                      : result;
}
