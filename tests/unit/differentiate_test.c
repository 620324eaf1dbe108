/* Derivatives through calls and control flow, against central differences and values worked out by hand. */
#include <math.h>

#include "support/text.h"
#include "tests/unit/unit.h"
#include "text/tn.h"
#include "transform/differentiate.h"

enum { LENGTH = 3 };

static const double point[LENGTH] = {0.7, -0.4, 1.3};

/* Each is the body of a function from `x: f64[3]` to an f64[3]. */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the long ones take two lines */
static const char *const bodies[] = {
    "let f = fn(v: f64[3]) { v * x }; f(f(sin(x)))",
    "let times = fn(a: f64[3]) { fn(b: f64[3]) { a * b } }; times(exp(x))(x)",
    "if total(x) > 0.0 { x * x } else { -x }",
    "if total(x) < 0.0 { x * x } else { x * 0.0 + 1.0 }",
    "let s = sin(x); let f = if total(x) > 0.0 { fn(v: f64[3]) { v * s } } else { fn(v: f64[3]) { v } }; f(x * x)",
    "let (h, ys) = scan(fn(c: f64[], v: f64[]) { (sin(c) * v + total(x), c * v) }, f64(0.5), x); ys + h",
    "let (h, ys) = scan(fn(c: f64[], v: f64[]) { (c * v, cos(c)) }, total(x), x, reverse = 1); ys * h",
    /* The third carry gets a tangent only by way of the other two. */
    "let (a, b, c) = scan(fn(p: f64[3], q: f64[3], r: f64[3]) { (p * p, p, r + q) }, x, ones(), ones(), carries = 3, "
    "length = 3); c",
    "let (k, v) = scan(fn(i: i32[], c: f64[3]) { (i + 1, if i == 1 { c * x } else { sin(c) }) }, i32(0), x, "
    "carries = 2, length = 3); v",
    "scan(fn(c: f64[3]) { scan(fn(d: f64[3]) { sin(d) * c }, x, length = 2) }, x, length = 2)",
    "map(fn(v: f64[]) { sin(v) * v }, x)",
    "let m = map(fn(v: f64[]) { x * v }, sin(x), out_axes = [1]); map(fn(r: f64[3]) { total(r * r * ones()) }, m, "
    "in_axes = [1])",
    "remat(fn(v: f64[3]) { sin(v * x) }, remat(fn(v: f64[3]) { exp(v) * v }, x))",
    "remat(fn(v: f64[3]) { scan(fn(c: f64[3]) { remat(fn(u: f64[3]) { sin(u) * v }, c) }, v, length = 2) }, x)",
    "remat(fn(v: f64[3]) { sin(checkpoint_name(v * v, name = \"h\")) }, x, policy = \"names:h\")",
    "x * grad(fn(v: f64[3]) { total(v * v * x) })(sin(x))",
    "let (y, dy) = jvp(fn(v: f64[3]) { sin(v) * x }, x, x * x); y * dy",
    "grad(fn(v: f64[3]) { total(scan(fn(c: f64[3]) { sin(c) * v }, v, length = 2)) })(x)",
    "grad(fn(v: f64[3]) { total(remat(fn(u: f64[3]) { sin(u * u) }, v)) })(x)",
    "cube(sin(x))",
    "grad(fn(v: f64[3]) { total(cube(v)) })(x)",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const char prelude[] =
    "fn total(v: f64[3]) -> f64[] { reduce(v, combiner = add, axes = [0]) }\n"
    "fn ones() -> f64[3] { 1.0 }\n"
    "fn cube(v: f64[3]) -> f64[3] {\n"
    "    custom_jvp(fn(u: f64[3]) { u * u * u }, fn(u: f64[3], du: f64[3]) { (cube(u), 3.0 * u * u * du) }, v)\n"
    "}\n";

/* `result` is the f64[3] that main gives, in terms of `f` and its argument `x`. */
static const Module *program(Context *ctx, const char *body, const char *result)
{
    const char *text = string_printf(ctx, "%sfn f(x: f64[3]) -> f64[3] { %s }\nfn main(x: f64[3]) -> f64[3] { %s }\n",
                                     prelude, body, result);
    return differentiate_module(ctx, &(Options){0}, parse_module(ctx, "test.tn", string_bytes(text)));
}

/* Element `k` of the result, with element `moved` of the argument moved by `step`. */
static double value_at(Context *ctx, const Module *module, int k, int moved, double step)
{
    Tensor *x = tensor_new(ctx, DTYPE_F64, INTS(LENGTH));
    for (int i = 0; i < LENGTH; i++)
        tensor_set(x, i, (Scalar){.real = point[i] + (i == moved ? step : 0)});
    TensorVector inputs = {0};
    PUSH(ctx, inputs, x);
    return tensor_get(eval_function(ctx, module, module_entry(module), inputs).at[0], k).real;
}

static double slope(Context *ctx, const Module *module, int k, int moved)
{
    const double step = 1e-6;
    return (value_at(ctx, module, k, moved, step) - value_at(ctx, module, k, moved, -step)) / (2 * step);
}

/* Both modes multiply the Jacobian by x, one from each side. */
static void check_against_differences(Context *ctx, const char *body, bool is_reverse)
{
    const Module *plain = program(ctx, body, "f(x)");
    const Module *derived = program(ctx, body, is_reverse ? "vjp(f, x, x).1" : "jvp(f, x, x).1");
    for (int k = 0; k < LENGTH; k++) {
        double expected = 0;
        for (int i = 0; i < LENGTH; i++)
            expected += point[i] * (is_reverse ? slope(ctx, plain, i, k) : slope(ctx, plain, k, i));
        double actual = value_at(ctx, derived, k, 0, 0);
        ck_assert_msg(fabs(actual - expected) <= 1e-6 * (1 + fabs(expected)), "%s of %s: element %d is %g, not %g",
                      is_reverse ? "vjp" : "jvp", body, k, actual, expected);
    }
}

TEST(both_modes_match_central_differences)
{
    for (int i = 0; i < 2 * COUNT_OF(bodies); i++)
        check_against_differences(ctx, bodies[i / 2], i % 2);
}

TEST(forward_mode_goes_through_while)
{
    check_against_differences(ctx,
                              "while_loop(fn(a: f64[3], b: f64[3]) { total(a) < 20.0 }, "
                              "fn(a: f64[3], b: f64[3]) { (a * 2.0 + b, b * x) }, ones(), ones()).0",
                              false);
}

/* Each rule is wrong on purpose, to show which one was used. */
TEST(custom_rules_and_stop_gradient_replace_the_true_derivative)
{
    static const struct {
        const char *body;
        double value, gradient; /* of element 0, where x is 0.7 */
    } examples[] = {
        {"x * stop_gradient(x)", 0.49, 0.7},
        {"custom_jvp(fn(u: f64[3]) { u }, fn(u: f64[3], du: f64[3]) { (u, 5.0 * du) }, x) + x", 1.4, 6},
        {"custom_vjp(fn(u: f64[3]) { u }, fn(u: f64[3]) { (u, u * u) }, fn(r: f64[3], g: f64[3]) { r * g }, x)", 0.7,
         0.49},
        {"scan(fn(c: f64[3]) { custom_vjp(fn(u: f64[3]) { u }, fn(u: f64[3]) { u }, fn(g: f64[3]) { 2.0 * g }, c) }, "
         "x, "
         "length = 3)",
         0.7, 8},
    };
    for (int i = 0; i < COUNT_OF(examples); i++) {
        ck_assert_double_eq_tol(value_at(ctx, program(ctx, examples[i].body, "f(x)"), 0, 0, 0), examples[i].value,
                                1e-12);
        ck_assert_double_eq_tol(value_at(ctx, program(ctx, examples[i].body, "vjp(f, x, ones()).1"), 0, 0, 0),
                                examples[i].gradient, 1e-12);
    }
}
