/* Tangents against finite differences, and transposes by <Av, w> = <v, A'w>; then the same for the gradients that they
 * give. */
#include <math.h>
#include <string.h>

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "support/text.h"
#include "tensors.h"
#include "text/tn.h"
#include "transform/rules.h"
#include "unit.h"

#define UNARY(body) "(x: f64[n]) -> f64[n] { " body " }"
#define BINARY(body) "(x: f64[n], y: f64[n]) -> f64[n] { " body " }"
#define WINDOW(combiner, shape, attributes) \
    "(x: f64[n, 7, 2]) -> f64[" shape "] { window(x, combiner = " combiner ", " attributes ") }"
#define OVERLAPPING \
    "sizes = [2, 3, 1], strides = [1, 2, 1], dilations = [2, 1, 1], pad_low = [1, 2, 0], pad_high = [0, 1, 0]"

/* Floats lie between 0.1 and 0.9, integers are 0 or 1, and symbolic sizes are 5. */
/* clang-format off */
static const char *const examples[] = {
    BINARY("x + y"), BINARY("x - y"), BINARY("x * y"), BINARY("x / y"), BINARY("(x * 9 - 4) % y"),
    BINARY("min(x, y)"), BINARY("max(x, y)"), BINARY("pow(x, y)"), BINARY("select(x < y, x, y * y)"),
    UNARY("(1 - x) * (x - 2) / 3"), UNARY("-x"), UNARY("abs(x - 0.5)"), UNARY("exp(x)"), UNARY("expm1(x)"),
    UNARY("log(x)"), UNARY("log1p(x)"), UNARY("sqrt(x)"), UNARY("erf(x)"), UNARY("sin(x)"), UNARY("cos(x)"),
    UNARY("tan(x)"), UNARY("asin(x)"), UNARY("acos(x)"), UNARY("atan(x)"), UNARY("sinh(x)"), UNARY("cosh(x)"),
    UNARY("tanh(x)"), UNARY("asinh(x)"), UNARY("acosh(x + 1)"), UNARY("atanh(x)"),
    UNARY("x * (floor(x * 9) + ceil(x * 9) + rint(x * 9))"), UNARY("convert(x, to = f64) * f64(i32(x * 9))"),
    "(x: f64[n]) -> f64[2, n, 3] { broadcast(x, shape = [2, n, 3], axes = [1]) }",
    "(x: f64[n, 5]) -> f64[n, 2] { slice(x, shape = [n, 2], starts = [0, 1], strides = [1, 2]) }",
    UNARY("slice(pad(x, 1.0, pad_low = [2]), shape = [n], starts = [1])"),
    "(x: f64[n, 2, 3]) -> f64[2, n, 3] { transpose(reshape(x, shape = [n, 3, 2]), axes = [2, 0, 1]) }",
    "(x: f64[4, 9]) -> f64[4, 3] { slice(x, shape = [4, 3], starts = [3, 7], strides = [-1, -3]) }",
    "(x: f64[4, 9]) -> f64[1, 2] { slice(x, shape = [1, 2], starts = [3, 4], strides = [7, 1]) }",
    "(x: f64[n, 2], y: f64[]) -> f64[n + 3, 3] { pad(x, y, pad_low = [1, 0], pad_high = [2, 1]) }",
    "(x: f64[2, 3], y: f64[2, n], z: f64[2, m]) -> f64[2, n + m + 6] { concat(x, y, z, x, axis = 1) }",
    "(x: f64[n, 3, 2], i: i32[m, 2]) -> f64[n, m, 2, 2] { gather(x, i, axis = 1) }",
    "(x: f64[2, n], i: u8[m], y: f64[2, m]) -> f64[2, n] { scatter_add(x, i, y, axis = 1) }",
    "(x: f64[n, 2, m]) -> f64[2] { reduce(x, combiner = add, axes = [0, 2]) }",
    "(x: f64[n, 2, m]) -> f64[m] { reduce(x, combiner = max, axes = [0, 1]) }",
    "(x: f64[n, 2, m]) -> f64[n, 2] { reduce(x, combiner = min, axes = [2]) }",
    "(x: f64[5, n, 2]) -> f64[n] { reduce(x, combiner = mul, axes = [0, 2]) }",
    WINDOW("add", "n - 1, 4, 2", OVERLAPPING), WINDOW("max", "n - 1, 4, 2", OVERLAPPING), WINDOW("mul", "n - 1, 4, 2", OVERLAPPING),
    WINDOW("min", "n / 2, 2, 2", "sizes = [2, 2, 1], strides = [2, 3, 1]"), WINDOW("max", "(n + 1) / 2, 3, 2", "sizes = [1, 1, 1], strides = [2, 3, 1]"),
    "(x: f64[n, 4]) -> f64[3, n, 3] { patches(x, shape = [3, n, 3], sizes = [1, 3], strides = [1, 2], pad_low = [-1, 1]) }",
    "(x: f64[3, n]) -> f64[n] { overlap_add(x, shape = [n], sizes = [3], strides = [2], dilations = [2], pad_low = [1]) }",
    "(x: f64[2, n, 3, m], y: f64[2, m, 4]) -> f64[2, n, 3, 4] { dot(x, y) }",
    "(x: f64[3], y: f64[3, n]) -> f64[n] { dot(x, y) }",
    "(x: f64[n, 4, 3, 2], w: f64[3, 2, 2, 3]) -> f64[n, 4, 5, 3] { conv(x, w, pad_low = [1, 0], pad_high = [1, 3]) }",
    "(x: f64[2, n, 6, 4], w: f64[2, 3, 2, 6]) -> f64[2, (n + 3) / 3, 3, 6] { conv(x, w, strides = [3, 2], dilations = [2, 1], pad_low = [3, 1], "
    "groups = 2) }",
    "(x: f64[n, 3, 4], w: f64[3, 2, 6]) -> f64[n, 7, 6] { conv_transpose(x, w, shape = [n, 7, 6], strides = [2], pad_low = [1], "
    "groups = 2) }",
    "(x: f64[n, 7, 3], y: f64[n, 2, 6]) -> f64[3, 1, 6] { correlate(x, y, shape = [3, 1, 6], strides = [2], dilations = [2], "
    "groups = 3) }",
};
/* clang-format on */

typedef struct Trial {
    Context *ctx;
    const char *text;
    NodeVector inputs;
    TensorVector values;
    uint32_t random;
    bool has_tangent[OP_COUNT];
} Trial;

static void give(Trial *trial, const Node *input, const Tensor *value)
{
    PUSH(trial->ctx, trial->inputs, input);
    PUSH(trial->ctx, trial->values, value);
}

static const Node *give_random(Trial *trial, const Node *input)
{
    Context *ctx = trial->ctx;
    Nodes symbols = scalar_variables(ctx, NODES(input));
    Nodes fives = shape_from_ints(ctx, ints_repeat(ctx, 5, symbols.count));
    IntVector shape = {0};
    for (int axis = 0; axis < rank_of(input); axis++)
        PUSH(ctx, shape,
             fixed_size(ctx, simplify_index(ctx, NULL, substitute(ctx, shape_of(input).at[axis], symbols, fives))));
    Tensor *value = tensor_new(ctx, dtype_of(input), AS_INTS(shape));
    for (int64_t i = 0; i < value->count; i++) {
        trial->random = trial->random * 1664525U + 1013904223U;
        double real = 0.1 + 0.8 * trial->random / UINT32_MAX;
        tensor_set(value, i, dtype_is_float(value->dtype) ? (Scalar){.real = real} : (Scalar){.integer = real > 0.5});
    }
    give(trial, input, value);
    return input;
}

static const Node *random_like(Trial *trial, const Node *like)
{
    const char *name = string_printf(trial->ctx, "random_%d", trial->inputs.count);
    return give_random(trial, make_var(trial->ctx, name, like->type));
}

static const Tensor *evaluate(Trial *trial, const Node *node)
{
    Context *ctx = trial->ctx;
    return run_module(ctx, module_of(ctx, graph_of(ctx, "f", AS_NODES(trial->inputs), node)), trial->values);
}

static const Node *inner_product(Context *ctx, const Node *a, const Node *b)
{
    return graph_reduce(ctx, OP_ADD, make_binary(ctx, OP_MUL, a, b), ints_range(ctx, 0, rank_of(a)));
}

static double evaluate_number(Trial *trial, const Node *node)
{
    return node ? tensor_get_real(evaluate(trial, node), 0) : 0;
}

/* The tangent of y, where x has the tangent v; or NULL. */
static const Node *push_forward(Trial *trial, const Node *y, const Node *x, const Node *v)
{
    Context *ctx = trial->ctx;
    Map tangents = {0};
    map_put(ctx, &tangents, x, v);
    Nodes order = graph_order(ctx, NODES(y));
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        NodeVector given = {0};
        bool is_active = false;
        for (int j = 0; j < node->in.count; j++) {
            PUSH(ctx, given, map_get(&tangents, node->in.at[j]));
            is_active |= LAST(given) != NULL;
        }
        if (is_active && dtype_is_float(dtype_of(node))) {
            map_put(ctx, &tangents, node, tangent_rule(ctx, node, AS_NODES(given)));
            trial->has_tangent[node->op] = true;
        }
    }
    return map_get(&tangents, y);
}

/* The cotangent of v, where y is linear in v and has the cotangent w. */
static const Node *pull_back(Context *ctx, const Node *y, const Node *v, const Node *w)
{
    Map linear = {0}, cotangents = {0};
    map_put(ctx, &linear, v, v);
    map_put(ctx, &cotangents, y, w);
    Nodes order = graph_order(ctx, NODES(y));
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count; j++)
            if (map_get(&linear, order.at[i]->in.at[j]))
                map_put(ctx, &linear, order.at[i], v);
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.at[i];
        bool *is_linear = NEW_ARRAY(ctx, bool, node->in.count);
        for (int j = 0; j < node->in.count; j++)
            is_linear[j] = map_get(&linear, node->in.at[j]) != NULL;
        for (int j = 0; j < node->in.count; j++) {
            if (!is_linear[j])
                continue;
            const Node *part = transpose_rule(ctx, node, is_linear, j, map_get(&cotangents, node));
            const Node *so_far = map_get(&cotangents, node->in.at[j]);
            ck_assert(type_equal(ctx, part->type, node->in.at[j]->type));
            map_put(ctx, &cotangents, node->in.at[j], so_far ? make_binary(ctx, OP_ADD, so_far, part) : part);
        }
    }
    return map_get(&cotangents, v);
}

/* The value of `number` with input x moved along the input v. */
static double evaluate_moved(Trial *trial, const Node *number, const Node *x, const Node *v, double step)
{
    const Tensor **slot = &trial->values.at[nodes_find(AS_NODES(trial->inputs), x)];
    const Tensor *start = *slot, *direction = trial->values.at[nodes_find(AS_NODES(trial->inputs), v)];
    Tensor *moved = tensor_new(trial->ctx, start->dtype, start->shape);
    for (int64_t i = 0; i < moved->count; i++)
        tensor_set(moved, i, (Scalar){.real = tensor_get_real(start, i) + step * tensor_get_real(direction, i)});
    *slot = moved;
    double value = evaluate_number(trial, number);
    *slot = start;
    return value;
}

static void assert_close(const Trial *trial, const char *what, double actual, double expected, double tolerance)
{
    ck_assert_msg(fabs(actual - expected) <= tolerance * (1 + fabs(expected)), "the %s of %s gives %.15g, not %.15g",
                  what, trial->text, actual, expected);
}

/* Checks both derivatives of y in x, and returns its gradient; or NULL if that is zero. */
static const Node *check_derivatives(Trial *trial, const Node *y, const Node *x)
{
    const double step = 1e-6;
    Context *ctx = trial->ctx;
    const Node *v = random_like(trial, x), *w = random_like(trial, y);
    const Node *tangent = push_forward(trial, y, x, v);
    const Node *number = inner_product(ctx, y, w);
    double rise = evaluate_moved(trial, number, x, v, step) - evaluate_moved(trial, number, x, v, -step);
    double slope = evaluate_number(trial, tangent ? inner_product(ctx, tangent, w) : NULL);
    assert_close(trial, "tangent", slope, rise / (2 * step), 1e-6);
    if (!tangent)
        return NULL;
    const Node *gradient = pull_back(ctx, tangent, v, w);
    assert_close(trial, "transpose", evaluate_number(trial, inner_product(ctx, v, gradient)), slope, 1e-12);
    return gradient;
}

static const Function *start_trial(Trial *trial, const char *text)
{
    const char *source = string_printf(trial->ctx, "fn f%s", text);
    trial->text = text;
    trial->inputs.count = trial->values.count = 0;
    return module_entry(parse_module(trial->ctx, "example.tn", (Bytes){(const uint8_t *)source, strlen(source)}));
}

static void check_example(Trial *trial, const char *text)
{
    const Function *f = start_trial(trial, text);
    NodeVector floats = {0};
    for (int i = 0; i < f->inputs.count; i++)
        if (dtype_is_float(dtype_of(give_random(trial, f->inputs.at[i]))))
            PUSH(trial->ctx, floats, f->inputs.at[i]);
    for (int i = 0; i < floats.count; i++) {
        const Node *gradient = check_derivatives(trial, f->results.at[0], floats.at[i]);
        check_derivatives(trial, gradient, LAST(trial->inputs)); /* in its cotangent */
        for (int j = 0; j < floats.count; j++)
            check_derivatives(trial, gradient, floats.at[j]);
    }
}

/* A new operation on tensors fails here until it has its rules and an example. */
TEST(every_operation_has_first_and_second_derivatives)
{
    Trial trial = {ctx};
    for (int i = 0; i < COUNT_OF(examples); i++)
        check_example(&trial, examples[i]);
    const Ints exempt = INTS(/* with no floats among their operands */
                             OP_FLOOR_DIV, OP_FLOOR_MOD, OP_AND, OP_OR, OP_XOR, OP_NOT, OP_SHL, OP_SHR, OP_IOTA,
                             OP_REQUANTIZE, OP_HIGHEST_BIT, OP_FIXED_RECIPROCAL,
                             /* which Differentiate sees to */
                             OP_CALL, OP_STOP_GRADIENT);
    for (Op op = 0; op < OP_COUNT; op++)
        if (op_has(op, TRAIT_ELEMENTWISE | TRAIT_GRAPH) && !op_has(op, TRAIT_COMPARES) && ints_find(exempt, op) < 0)
            ck_assert_msg(trial.has_tangent[op] || op == OP_CHECKPOINT_NAME, "no example has %s", op_text(op));
}

/* Of the sum of an expression in x, which is f64[4]. */
static const Tensor *gradient_at(Context *ctx, const char *body, Numbers at)
{
    Trial trial = {ctx};
    const Function *f = start_trial(
        &trial, string_printf(ctx, "(x: f64[4]) -> f64[] { reduce(%s, combiner = add, axes = [0]) }", body));
    const Node *x = f->inputs.at[0], *y = f->results.at[0];
    give(&trial, x, tensor_of(ctx, DTYPE_F64, INTS(4), at));
    const Node *v = random_like(&trial, x);
    return evaluate(&trial, pull_back(ctx, push_forward(&trial, y, x, v), v, graph_fill_like(ctx, y, 1)));
}

#define ASSERT_GRADIENT(body, at, expected) ASSERT_TENSOR(gradient_at(ctx, body, at), INTS(4), expected)

TEST(ties_and_kinks_follow_jax)
{
    ASSERT_GRADIENT("max(x, 0)", NUMBERS(-1, 0, 1, NAN), NUMBERS(0, 0.5, 1, 0));
    ASSERT_GRADIENT("min(0, x)", NUMBERS(-1, 0, 1, NAN), NUMBERS(1, 0.5, 0, 0));
    ASSERT_GRADIENT("abs(x)", NUMBERS(-1, 0, -0.0, 1), NUMBERS(-1, 1, 1, 1));
    ASSERT_GRADIENT("pow(x, 2)", NUMBERS(-3, 0, 1, 2), NUMBERS(-6, 0, 2, 4));
    ASSERT_GRADIENT("pow(0, x)", NUMBERS(0, 0.5, 1, 2), NUMBERS(0, 0, 0, 0));
    ASSERT_GRADIENT("reshape(reduce(x, combiner = max, axes = [0]), shape = [1])", NUMBERS(3, 1, 3, 2),
                    NUMBERS(0.5, 0, 0.5, 0));
    ASSERT_GRADIENT("reshape(reduce(x, combiner = mul, axes = [0]), shape = [1])", NUMBERS(3, 0, 5, 2),
                    NUMBERS(0, 30, 0, 0));
    ASSERT_GRADIENT("window(x, combiner = max, sizes = [2], pad_low = [1])", NUMBERS(0, 0, 2, 2), NUMBERS(2, 0, 2, 0));
    ASSERT_GRADIENT("f64(f32(x) * 3)", NUMBERS(1, 2, 3, 4), NUMBERS(3, 3, 3, 3));
}

TEST(a_tangent_does_not_take_the_name_of_a_checkpoint)
{
    const Node *v = FLOATS("v", 2);
    const Node *named = node_make(ctx, (Node){.op = OP_CHECKPOINT_NAME, .in = NODES(FLOATS("x", 2)), .text = "h"});
    ck_assert(tangent_rule(ctx, named, NODES(v)) == v);
}

TEST(what_is_not_linear_has_no_transpose)
{
    const Node *v = FLOATS("v", 2);
    ASSERT_FAILS(TENON_INVALID_INPUT, "not linear", pull_back(ctx, make_binary(ctx, OP_MUL, v, v), v, v));
    ASSERT_FAILS(TENON_INVALID_INPUT, "not linear", pull_back(ctx, make_binary(ctx, OP_DIV, FLOATS("x", 2), v), v, v));
    ASSERT_FAILS(TENON_INVALID_INPUT, "not linear", pull_back(ctx, make_unary(ctx, OP_EXP, v), v, v));
    ASSERT_FAILS(TENON_INVALID_INPUT, "not linear", pull_back(ctx, graph_reduce(ctx, OP_MAX, v, INTS(0)), v, v));
}
