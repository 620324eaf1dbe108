/* The tangent of each operation on tensors. Where there is no derivative, as at a tie, the choice is JAX's. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "support/number.h"
#include "support/text.h"
#include "transform/rules.h"

static const double TWO_OVER_ROOT_PI = 1.1283791670955125739;

/* Takes NULL for zero. */
static const Node *plus(Context *ctx, const Node *a, const Node *b)
{
    return a && b ? make_binary(ctx, OP_ADD, a, b) : a ? a : b;
}

const Node *or_zero(Context *ctx, const Node *tangent, const Type *type)
{
    return tangent ? tangent : graph_fill(ctx, make_number(ctx, type->dtype, 0), type->shape);
}

static const Node *times(Context *ctx, const Node *a, const Node *b)
{
    return make_binary(ctx, OP_MUL, a, b);
}

static const Node *over(Context *ctx, const Node *a, const Node *b)
{
    return make_binary(ctx, OP_DIV, a, b);
}

static const Node *choose(Context *ctx, const Node *condition, const Node *if_true, const Node *if_false)
{
    return make_op(ctx, OP_SELECT, NODES(condition, if_true, if_false));
}

static const Node *with_number(Context *ctx, Op op, const Node *x, double number)
{
    return make_binary(ctx, op, x, graph_fill_like(ctx, x, number));
}

/* As a product, which keeps its precision near 1. */
static const Node *one_minus_square(Context *ctx, const Node *x)
{
    const Node *below = make_binary(ctx, OP_SUB, graph_fill_like(ctx, x, 1), x);
    return times(ctx, below, with_number(ctx, OP_ADD, x, 1));
}

static const Node *square_plus(Context *ctx, const Node *x, double number)
{
    return with_number(ctx, OP_ADD, times(ctx, x, x), number);
}

/* For y = f(x), where x has the tangent t. */
static const Node *unary_tangent(Context *ctx, const Node *y, const Node *t)
{
    const Node *x = y->in.at[0];
    switch (y->op) {
    case OP_ABS:
        return choose(ctx, with_number(ctx, OP_GE, x, 0), t, make_unary(ctx, OP_NEG, t));
    case OP_EXP:
        return times(ctx, t, y);
    case OP_EXPM1:
        return times(ctx, t, with_number(ctx, OP_ADD, y, 1));
    case OP_LOG:
        return over(ctx, t, x);
    case OP_LOG1P:
        return over(ctx, t, with_number(ctx, OP_ADD, x, 1));
    case OP_SQRT:
        return times(ctx, t, over(ctx, graph_fill_like(ctx, y, 0.5), y));
    case OP_ERF: {
        const Node *bell = make_unary(ctx, OP_EXP, make_unary(ctx, OP_NEG, times(ctx, x, x)));
        return times(ctx, t, with_number(ctx, OP_MUL, bell, TWO_OVER_ROOT_PI));
    }
    case OP_SIN:
        return times(ctx, t, make_unary(ctx, OP_COS, x));
    case OP_COS:
        return times(ctx, t, make_unary(ctx, OP_NEG, make_unary(ctx, OP_SIN, x)));
    case OP_TAN:
        return times(ctx, t, square_plus(ctx, y, 1));
    case OP_ASIN:
        return over(ctx, t, make_unary(ctx, OP_SQRT, one_minus_square(ctx, x)));
    case OP_ACOS:
        return over(ctx, t, make_unary(ctx, OP_NEG, make_unary(ctx, OP_SQRT, one_minus_square(ctx, x))));
    case OP_ATAN:
        return over(ctx, t, square_plus(ctx, x, 1));
    case OP_SINH:
        return times(ctx, t, make_unary(ctx, OP_COSH, x));
    case OP_COSH:
        return times(ctx, t, make_unary(ctx, OP_SINH, x));
    case OP_TANH:
        return times(ctx, t, one_minus_square(ctx, y));
    case OP_ASINH:
        return over(ctx, t, make_unary(ctx, OP_SQRT, square_plus(ctx, x, 1)));
    case OP_ACOSH:
        return over(ctx, t, make_unary(ctx, OP_SQRT, square_plus(ctx, x, -1)));
    case OP_ATANH:
        return over(ctx, t, one_minus_square(ctx, x));
    default:
        fail(ctx, TENON_INTERNAL_ERROR, "%s has no rule for its derivative", op_text(y->op));
    }
}

/* The slope of a minimum or a maximum in one operand: 1 where it wins, and a half at a tie. */
static const Node *winning_share(Context *ctx, Op op, const Node *own, const Node *other)
{
    const Node *wins = make_binary(ctx, op == OP_MAX ? OP_GT : OP_LT, own, other);
    const Node *ties = make_binary(ctx, OP_EQ, own, other);
    const Node *otherwise = choose(ctx, ties, graph_fill_like(ctx, own, 0.5), graph_fill_like(ctx, own, 0));
    return choose(ctx, wins, graph_fill_like(ctx, own, 1), otherwise);
}

static const Node *power_slope(Context *ctx, const Node *power, int position)
{
    const Node *base = power->in.at[0], *exponent = power->in.at[1];
    if (position == 1) {
        const Node *nonzero = choose(ctx, with_number(ctx, OP_EQ, base, 0), graph_fill_like(ctx, base, 1), base);
        return times(ctx, make_unary(ctx, OP_LOG, nonzero), power);
    }
    return times(ctx, exponent, make_binary(ctx, OP_POW, base, with_number(ctx, OP_SUB, exponent, 1)));
}

static const Node *truncate_float(Context *ctx, const Node *x)
{
    const Node *up = make_unary(ctx, OP_CEIL, x);
    return choose(ctx, with_number(ctx, OP_LT, x, 0), up, make_unary(ctx, OP_FLOOR, x));
}

/* What the tangent t of one of its two operands adds to that of `node`. */
static const Node *binary_term(Context *ctx, const Node *node, int position, const Node *t)
{
    const Node *a = node->in.at[0], *b = node->in.at[1];
    switch (node->op) {
    case OP_ADD:
        return t;
    case OP_SUB:
        return position == 0 ? t : make_unary(ctx, OP_NEG, t);
    case OP_DIV:
        return position == 0 ? over(ctx, t, b) : times(ctx, t, make_unary(ctx, OP_NEG, over(ctx, node, b)));
    case OP_REM:
        return position == 0 ? t : times(ctx, t, make_unary(ctx, OP_NEG, truncate_float(ctx, over(ctx, a, b))));
    case OP_MIN:
    case OP_MAX:
        return times(ctx, t, winning_share(ctx, node->op, node->in.at[position], node->in.at[1 - position]));
    case OP_POW:
        return times(ctx, t, power_slope(ctx, node, position));
    default: /* a product of some kind */
        return node_with_operand(ctx, node, position, t);
    }
}

static const Node *binary_tangent(Context *ctx, const Node *node, Nodes tangents)
{
    if (node->op == OP_SUB && tangents.at[0] && tangents.at[1])
        return make_op(ctx, OP_SUB, tangents);
    const Node *sum = NULL;
    for (int i = 0; i < 2; i++)
        if (tangents.at[i])
            sum = plus(ctx, sum, binary_term(ctx, node, i, tangents.at[i]));
    return sum;
}

/* An operation that is linear in all its floats together applies to their tangents. */
static const Node *linear_tangent(Context *ctx, const Node *node, Nodes tangents)
{
    NodeVector operands = {0};
    bool is_zero = true;
    for (int i = 0; i < node->in.count; i++) {
        bool is_float = dtype_is_float(dtype_of(node->in.at[i]));
        PUSH(ctx, operands, is_float ? or_zero(ctx, tangents.at[i], node->in.at[i]->type) : node->in.at[i]);
        is_zero &= !is_float || !tangents.at[i];
    }
    return is_zero ? NULL : node_with(ctx, node, AS_NODES(operands));
}

/* Every other element along an axis of even size. */
static const Node *alternate(Context *ctx, const Node *x, int axis, int first)
{
    int64_t starts[MAX_RANK] = {0}, strides[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        strides[i] = i == axis ? 2 : 1;
    starts[axis] = first;
    Nodes shape = nodes_replace(ctx, shape_of(x), axis, make_index(ctx, fixed_size(ctx, shape_of(x).at[axis]) / 2));
    return graph_slice(ctx, x, (Ints){starts, rank_of(x)}, (Ints){strides, rank_of(x)}, shape);
}

static const Node *pad_to_even(Context *ctx, const Node *x, int axis, double filling)
{
    const Node *even = make_index(ctx, round_up(fixed_size(ctx, shape_of(x).at[axis]), 2));
    return graph_pad_to(ctx, x, nodes_replace(ctx, shape_of(x), axis, even), filling);
}

/* Multiplies neighbours until one is left. That needs fixed sizes, but unlike a quotient it is right at zeros. */
static const Node *product_tangent(Context *ctx, const Node *result, const Node *x, const Node *t, Ints axes)
{
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        if (is_int(shape_of(x).at[axis], 0))
            return NULL;
        while (!is_int(shape_of(x).at[axis], 1)) {
            x = pad_to_even(ctx, x, axis, 1);
            t = pad_to_even(ctx, t, axis, 0);
            const Node *even = alternate(ctx, x, axis, 0), *odd = alternate(ctx, x, axis, 1);
            const Node *from_even = times(ctx, alternate(ctx, t, axis, 0), odd);
            t = plus(ctx, from_even, times(ctx, alternate(ctx, t, axis, 1), even));
            x = times(ctx, even, odd);
        }
    }
    return graph_reshape(ctx, t, shape_of(result));
}

/* The elements that equal a minimum or a maximum share it equally. */
static const Node *reduce_tangent(Context *ctx, const Node *node, const Node *t)
{
    const Node *x = node->in.at[0];
    Ints axes = node_ints(node, ATTR_AXES);
    Op combiner = (Op)node_int(node, ATTR_COMBINER);
    if (combiner == OP_ADD)
        return graph_reduce(ctx, OP_ADD, t, axes);
    if (combiner == OP_MUL)
        return product_tangent(ctx, node, x, t, axes);
    const Node *extreme = graph_broadcast(ctx, node, shape_of(x), other_axes(ctx, axes, rank_of(x)));
    const Node *wins = make_convert(ctx, make_binary(ctx, OP_EQ, x, extreme), dtype_of(x));
    const Node *count = graph_reduce(ctx, OP_ADD, wins, axes);
    return over(ctx, graph_reduce(ctx, OP_ADD, times(ctx, t, wins), axes), count);
}

/* The patches that a windowed reduction combines. Its padding is `filling` there. */
static const Node *padded_patches(Context *ctx, const Node *node, double filling)
{
    const Node *x = node->in.at[0];
    Window window = window_of(ctx, node);
    const Node *scalar = graph_scalar(ctx, dtype_of(x), filling);
    const Node *padded = graph_pad(ctx, x, scalar, window.pad_low, window.pad_high);
    window.pad_low = ints_repeat(ctx, 0, rank_of(x));
    return graph_patches(ctx, padded, window, shape_of(node));
}

/* Marks the first element of each patch that is the window's result. Padding with NaN equals nothing. */
static const Node *first_winners(Context *ctx, const Node *node, Ints tap_axes)
{
    const Node *patches = padded_patches(ctx, node, NAN);
    Nodes taps = nodes_pick(ctx, shape_of(patches), tap_axes);
    const Node *count = shape_product(ctx, taps);
    /* Taps are numbered in f32 where that is exact, since vectors hold nothing else. */
    DType dtype = fixed_size(ctx, count) <= (int64_t)1 << FLT_MANT_DIG ? DTYPE_F32 : DTYPE_F64;
    const Node *numbers = graph_reshape(ctx, graph_iota(ctx, dtype, NODES(count), 0), taps);
    numbers = graph_broadcast(ctx, node_name(numbers, "tap_numbers"), shape_of(patches), tap_axes);
    const Node *wins = graph_binary(ctx, OP_EQ, patches, node);
    const Node *candidates = choose(ctx, wins, numbers, graph_fill_like(ctx, numbers, INFINITY));
    return graph_binary(ctx, OP_EQ, numbers, node_name(graph_reduce(ctx, OP_MIN, candidates, tap_axes), "winner"));
}

static const Node *window_tangent(Context *ctx, const Node *node, const Node *t)
{
    Window window = window_of(ctx, node);
    Op combiner = (Op)node_int(node, ATTR_COMBINER);
    Ints tap_axes = ints_range(ctx, 0, taps_shape(ctx, window.sizes).count);
    if (combiner == OP_ADD || tap_axes.count == 0)
        return graph_window(ctx, OP_ADD, t, window);
    const Node *patches = graph_patches(ctx, t, window, shape_of(node));
    if (combiner == OP_MUL)
        return product_tangent(ctx, node, padded_patches(ctx, node, 1), patches, tap_axes);
    const Node *winners = first_winners(ctx, node, tap_axes);
    return graph_reduce(ctx, OP_ADD, choose(ctx, winners, patches, graph_fill_like(ctx, patches, 0)), tap_axes);
}

static const Node *any_tangent(Context *ctx, const Node *node, Nodes tangents)
{
    switch (node->op) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_RINT:
        return NULL;
    case OP_CHECKPOINT_NAME:
        return tangents.at[0];
    case OP_NEG:
    case OP_CONVERT:
    case OP_SELECT:
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_TRANSPOSE:
    case OP_SLICE:
    case OP_PAD:
    case OP_CONCAT:
    case OP_GATHER:
    case OP_SCATTER_ADD:
    case OP_PATCHES:
    case OP_OVERLAP_ADD:
        return linear_tangent(ctx, node, tangents);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
    case OP_POW:
    case OP_DOT:
    case OP_CONV:
    case OP_CONV_TRANSPOSE:
    case OP_CORRELATE:
        return binary_tangent(ctx, node, tangents);
    case OP_REDUCE:
        return reduce_tangent(ctx, node, tangents.at[0]);
    case OP_WINDOW:
        return window_tangent(ctx, node, tangents.at[0]);
    default:
        return unary_tangent(ctx, node, tangents.at[0]);
    }
}

/* The tangent of these is the same operation again. That of any other is arithmetic that would not say what it is for.
 */
static bool resembles_its_tangent(const Node *node)
{
    if (op_has(node->op, TRAIT_ELEMENTWISE))
        return ints_find(INTS(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_NEG, OP_CONVERT, OP_SELECT), node->op) >= 0;
    return node_ints(node, ATTR_COMBINER).count == 0 || node_int(node, ATTR_COMBINER) == OP_ADD;
}

/* Layers are named after the kinds of their origins. */
static const Origin *derivative_origin(Context *ctx, const Origin *origin, const Node *node)
{
    Origin *derived = arena_copy(ctx, origin, 1, sizeof *origin);
    const char *word = op_text(node_ints(node, ATTR_COMBINER).count > 0 ? (Op)node_int(node, ATTR_COMBINER) : node->op);
    derived->kind = string_printf(ctx, "%s%s_derivative", origin->kind ? origin->kind : word,
                                  !origin->kind && node->op == OP_WINDOW ? "pool" : "");
    return derived;
}

const Node *tangent_rule(Context *ctx, const Node *node, Nodes tangents)
{
    const Origin *origin = ctx->origin;
    if (origin && !resembles_its_tangent(node) && !(origin->kind && strstr(origin->kind, "_derivative")))
        ctx->origin = derivative_origin(ctx, origin, node);
    const Node *tangent = any_tangent(ctx, node, tangents);
    ctx->origin = origin;
    return tangent;
}
