/*
 * Layers that move data, or go through other element types. Comparisons and conversions to integers take only values
 * that no rounding has touched, since there the least error would change the result.
 */
#include "support/number.h"
#include "tests/random/layers.h"

/* A shape that NumPy would broadcast to that of `x`. */
static Ints broadcastable_shape(Builder *b, const Node *x)
{
    if (one_in(b->random, 2))
        return sizes_of(b, x);
    int64_t *sizes = changeable_sizes(b, x);
    for (int axis = 0; axis < rank_of(x); axis++)
        sizes[axis] = one_in(b->random, 2) ? 1 : sizes[axis];
    int dropped = random_below(b->random, rank_of(x) + 1);
    return (Ints){sizes + dropped, rank_of(x) - dropped};
}

/* An earlier tensor of the same type, which may be `x` itself. */
static const Node *earlier_like(Builder *b, const Node *x)
{
    for (int i = random_below(b->random, b->earlier.count); i < b->earlier.count; i++)
        if (b->earlier.at[i]->type == x->type)
            return b->earlier.at[i];
    return x;
}

const Node *add_arithmetic(Builder *b, const Node *x)
{
    Op op = (Op)random_among(b->random, INTS(OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_MUL, OP_DIV, OP_MIN, OP_MAX));
    if (op == OP_DIV)
        return graph_binary(b->ctx, op, x, random_operand(b, DTYPE_F32, broadcastable_shape(b, x), 0.5, 2));
    const Node *y =
        one_in(b->random, 3) ? earlier_like(b, x) : random_operand(b, DTYPE_F32, broadcastable_shape(b, x), -1, 1);
    return graph_elementwise(b->ctx, op, one_in(b->random, 2) ? NODES(x, y) : NODES(y, x));
}

static Ints random_axes(Builder *b, int rank)
{
    IntVector axes = {0};
    for (int axis = 0; axis < rank; axis++)
        if (one_in(b->random, 2))
            PUSH(b->ctx, axes, axis);
    return AS_INTS(axes);
}

const Node *add_reduce(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    Ints axes = random_axes(b, rank_of(x));
    int64_t terms = shape_elements(ctx, ints_pick(ctx, sizes_of(b, x), axes));
    Op combiner = (Op)random_among(b->random, INTS(OP_ADD, OP_ADD, OP_MAX, OP_MIN, OP_MUL));
    if (combiner == OP_MUL && terms > 16)
        return NULL;
    const Node *y = graph_reduce(ctx, combiner, x, axes);
    return combiner == OP_ADD && terms > 16 ? with_scalar(b, OP_DIV, y, (double)terms) : y;
}

const Node *add_slice(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    IntVector starts = {0}, strides = {0};
    int64_t *sizes = changeable_sizes(b, x);
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t start = 0, stride = 1;
        if (sizes[axis] > 0 && one_in(b->random, 2)) {
            int64_t skipped = random_between(b->random, 0, sizes[axis] / 2);
            stride = random_among(b->random, INTS(1, 1, 2, 3, -1, -1, -2));
            start = stride > 0 ? skipped : sizes[axis] - 1 - skipped;
            int64_t most = ceil_div(sizes[axis] - skipped, max_int(stride, -stride));
            sizes[axis] = one_in(b->random, 25) ? 0 : random_between(b->random, ceil_div(most, 2), most);
        }
        PUSH(ctx, starts, start);
        PUSH(ctx, strides, stride);
    }
    return graph_slice(ctx, x, AS_INTS(starts), AS_INTS(strides), shape_from_ints(ctx, (Ints){sizes, rank_of(x)}));
}

const Node *add_pad(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    IntVector low = {0}, high = {0};
    int first = random_below(b->random, 3);
    for (int axis = 0; axis < rank_of(x); axis++) {
        PUSH(ctx, low, axis < first ? 0 : random_below(b->random, 3));
        PUSH(ctx, high, axis < first ? 0 : random_below(b->random, 3));
    }
    const Node *filling = one_in(b->random, 3) ? random_operand(b, DTYPE_F32, NO_INTS, -1, 1)
                                               : graph_fill(ctx, make_number(ctx, DTYPE_F32, 0), NO_NODES);
    return graph_pad(ctx, x, filling, AS_INTS(low), AS_INTS(high));
}

const Node *add_gather(Builder *b, const Node *x)
{
    if (rank_of(x) == 0)
        return NULL;
    int axis = random_below(b->random, rank_of(x));
    int64_t size = sizes_of(b, x).at[axis];
    IntVector shape = {0};
    for (int rank = (int)random_among(b->random, INTS(0, 1, 1, 2)); rank > 0; rank--)
        PUSH(b->ctx, shape, random_between(b->random, 1, 5));
    DType dtype = one_in(b->random, 2) ? DTYPE_I64 : DTYPE_I32;
    if (size == 0)
        return NULL;
    return graph_gather(b->ctx, x, random_operand(b, dtype, AS_INTS(shape), 0, (double)size - 1), axis);
}

/* One part may be empty. */
const Node *add_concat(Builder *b, const Node *x)
{
    if (rank_of(x) == 0)
        return NULL;
    int axis = random_below(b->random, rank_of(x));
    int64_t *sizes = changeable_sizes(b, x);
    sizes[axis] = random_below(b->random, 4);
    const Node *other = random_operand(b, DTYPE_F32, (Ints){sizes, rank_of(x)}, -1, 1), *twin = earlier_like(b, x);
    Nodes parts = nodes_pick(b->ctx, NODES(x, other, twin), random_permutation(b, 2 + random_below(b->random, 2)));
    return graph_concat(b->ctx, parts, axis);
}

/* Deals the prime factors of the sizes out again, in order, so that axes merge and split. */
const Node *add_reshape(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    Ints sizes = sizes_of(b, x);
    IntVector shape = {0};
    for (int axis = 0; axis < sizes.count; axis++) {
        int64_t left = sizes.at[axis];
        if (shape.count == 0 || (shape.count < 5 && !one_in(b->random, 3)))
            PUSH(ctx, shape, 1);
        for (int64_t factor = 2; factor <= left;) {
            if (left % factor != 0) {
                factor++;
                continue;
            }
            LAST(shape) *= factor;
            left /= factor;
            if (shape.count < 5 && one_in(b->random, 5))
                PUSH(ctx, shape, 1);
        }
        LAST(shape) *= left;
    }
    return reshaped(b, x, sizes.count == 0 ? INTS(1, 1) : AS_INTS(shape));
}

const Node *add_transpose(Builder *b, const Node *x)
{
    return graph_transpose(b->ctx, x, random_permutation(b, rank_of(x)));
}

/* Stretches some axes of size 1, and may add one. */
const Node *add_broadcast(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    Ints sizes = sizes_of(b, x);
    int added = random_below(b->random, sizes.count + 2);
    IntVector shape = {0}, axes = {0};
    for (int axis = 0; axis <= sizes.count; axis++) {
        if (axis == added)
            PUSH(ctx, shape, random_between(b->random, 1, 4));
        if (axis == sizes.count)
            break;
        PUSH(ctx, axes, shape.count);
        PUSH(ctx, shape, sizes.at[axis] == 1 ? random_between(b->random, 1, 5) : sizes.at[axis]);
    }
    return graph_broadcast(ctx, x, shape_from_ints(ctx, AS_INTS(shape)), AS_INTS(axes));
}

static Op random_comparison(Builder *b)
{
    return (Op)random_among(b->random, INTS(OP_EQ, OP_NE, OP_LT, OP_LE, OP_GT, OP_GE));
}

static const Node *random_condition(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    int kind = random_below(b->random, 3);
    if (kind == 0)
        return random_operand(b, DTYPE_BOOL, broadcastable_shape(b, x), 0, 1);
    Op op = random_comparison(b);
    if (kind == 1 || rank_of(x) == 0)
        return with_scalar(b, op, random_input(b, DTYPE_F32, broadcastable_shape(b, x), -1, 1), 0.25);
    const Node *rows = graph_iota(ctx, DTYPE_I64, shape_of(x), random_below(b->random, rank_of(x)));
    return make_binary(ctx, op, rows, graph_iota(ctx, DTYPE_I64, shape_of(x), rank_of(x) - 1));
}

const Node *add_mask(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    const Node *mask = random_condition(b, x);
    if (one_in(b->random, 2)) {
        const Node *other = make_unary(ctx, OP_NOT, random_condition(b, x));
        mask = graph_binary(ctx, (Op)random_among(b->random, INTS(OP_AND, OP_OR, OP_XOR)), mask, other);
    }
    Op combiner = one_in(b->random, 2) ? OP_AND : OP_OR;
    PUSH(ctx, b->extras, graph_reduce(ctx, combiner, mask, random_axes(b, rank_of(mask))));
    if (one_in(b->random, 3))
        return graph_binary(ctx, OP_MUL, x, make_convert(ctx, mask, DTYPE_F32));
    const Node *other = one_in(b->random, 2) ? earlier_like(b, x) : make_number(ctx, DTYPE_F32, -1);
    return graph_elementwise(ctx, OP_SELECT, NODES(mask, x, other));
}

static DType random_integer_type(Builder *b)
{
    return (DType)random_among(b->random, INTS(DTYPE_I8, DTYPE_I16, DTYPE_I32, DTYPE_I32, DTYPE_I64, DTYPE_I64,
                                               DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64));
}

/* Overflow, division by zero and shifts out of range are all meant to happen. */
static const Node *integer_step(Builder *b, const Node *n)
{
    Context *ctx = b->ctx;
    Op op = (Op)random_among(b->random, INTS(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_REM, OP_MIN, OP_MAX, OP_NEG, OP_ABS,
                                             OP_AND, OP_OR, OP_XOR, OP_NOT, OP_SHL, OP_SHR, OP_CONVERT, OP_DOT));
    if (op == OP_CONVERT || (op == OP_DOT && rank_of(n) == 0))
        return make_convert(ctx, n, random_integer_type(b));
    if (op == OP_DOT) {
        int64_t depth = LAST(sizes_of(b, n));
        return depth > 80 ? n : graph_dot(ctx, n, random_operand(b, dtype_of(n), INTS(depth, depth), -99, 99));
    }
    if (op_info(op)->operand_count == 1)
        return make_unary(ctx, op, n);
    double limit = (double)random_among(b->random, INTS(2, 9, 70, 2000000000));
    return graph_binary(ctx, op, n, random_operand(b, dtype_of(n), broadcastable_shape(b, n), -limit, limit));
}

/* Integer work on the side, whose low bits are added to `x`. */
const Node *add_integers(Builder *b, const Node *x)
{
    Context *ctx = b->ctx;
    DType dtype = random_integer_type(b);
    Ints shape = broadcastable_shape(b, x);
    const Node *n = one_in(b->random, 3) ? make_convert(ctx, random_input(b, DTYPE_F32, shape, -300, 300), dtype)
                                         : random_input(b, dtype, shape, -300, 300);
    for (int steps = 1 + random_below(b->random, 4); steps > 0; steps--)
        n = integer_step(b, n);
    Op combiner = (Op)random_among(b->random, INTS(OP_ADD, OP_MUL, OP_MIN, OP_MAX));
    PUSH(ctx, b->extras, graph_reduce(ctx, combiner, n, random_axes(b, rank_of(n))));
    const Node *low_bits = make_convert(ctx, with_scalar(b, OP_AND, n, 15), DTYPE_F32);
    return graph_binary(ctx, OP_ADD, x, with_scalar(b, OP_DIV, low_bits, 16));
}
