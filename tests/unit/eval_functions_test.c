/* The interpreter on closures, control flow and recursion, against values worked out from their definitions. */
#include "tensors.h"
#include "text/tn.h"
#include "unit.h"

static TensorVector run_text(Context *ctx, const char *text, TensorVector inputs)
{
    const Module *module = parse_module(ctx, "test.tn", string_bytes(text));
    return eval_function(ctx, module, module_entry(module), inputs);
}

#define INTEGER(value) tensor_of(ctx, DTYPE_I32, NO_INTS, NUMBERS(value))
#define ROW(...) tensor_of(ctx, DTYPE_F32, INTS(NUMBERS(__VA_ARGS__).count), NUMBERS(__VA_ARGS__))

TEST(closures_keep_their_values_and_sizes)
{
    const char *text = "fn adder(b: f32[n]) -> fn(f32[n]) -> f32[n] { fn(v: f32[n]) { v + b + f32(n) } }\n"
                       "fn main(x: f32[m], y: f32[k]) -> (f32[m], f32[k]) {\n"
                       "    let f = adder(x); let g = adder(y); (f(f(x)), g(y)) }\n";
    TensorVector outputs = run_text(ctx, text, TENSORS(ROW(1, 2), ROW(1, 2, 3)));
    ASSERT_TENSOR(outputs.at[0], INTS(2), NUMBERS(7, 10));
    ASSERT_TENSOR(outputs.at[1], INTS(3), NUMBERS(5, 7, 9));
}

TEST(a_kernel_gives_several_results_by_name_or_as_a_closure)
{
    const char *text = "kernel both(x: f32[n]) -> (a: f32[n], b: f32[]) { a[i] = -x[i]; b[] = sum(r < n) x[r]; }\n"
                       "fn main(x: f32[2]) -> (f32[2], f32[]) {\n"
                       "    let f = make_closure(both, x); let (a, _) = both(x); (a, f().1) }\n";
    TensorVector outputs = run_text(ctx, text, TENSORS(ROW(1, 2)));
    ASSERT_TENSOR(outputs.at[0], INTS(2), NUMBERS(-1, -2));
    ASSERT_TENSOR(outputs.at[1], NO_INTS, NUMBERS(3));
}

TEST(a_switch_clamps_its_index)
{
    const char *text = "fn main(i: i32[]) -> i32[] { switch(i, fn() { i + 10 }, fn() { i + 20 }, fn() { i + 30 }) }";
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(-4))).at[0], NO_INTS, NUMBERS(6));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(1))).at[0], NO_INTS, NUMBERS(21));
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(7))).at[0], NO_INTS, NUMBERS(37));
}

TEST(a_reversed_scan_stacks_in_place)
{
    const char *text = "fn main(x: f32[n]) -> (f32[], f32[n]) {\n"
                       "    scan(fn(c: f32[], v: f32[]) { (c * 10 + v, c) }, 0, x, reverse = 1) }";
    TensorVector outputs = run_text(ctx, text, TENSORS(ROW(1, 2, 3)));
    ASSERT_TENSOR(outputs.at[0], NO_INTS, NUMBERS(321));
    ASSERT_TENSOR(outputs.at[1], INTS(3), NUMBERS(32, 3, 0));
    outputs = run_text(ctx, text, TENSORS(tensor_of(ctx, DTYPE_F32, INTS(0), NO_NUMBERS)));
    ASSERT_TENSOR(outputs.at[0], NO_INTS, NUMBERS(0));
    ASSERT_TENSOR(outputs.at[1], INTS(0), NO_NUMBERS);
}

TEST(a_map_follows_its_axes)
{
    const char *text = "fn main(x: f32[2, 3], s: f32[3]) -> (f32[3, 2], f32[2, 3]) {\n"
                       "    map(fn(v: f32[2], k: f32[]) { (v, v * k) }, x, s, in_axes = [1, 0], out_axes = [0, 1]) }";
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(2, 3), NUMBERS(1, 2, 3, 4, 5, 6));
    TensorVector outputs = run_text(ctx, text, TENSORS(x, ROW(1, 10, 100)));
    ASSERT_TENSOR(outputs.at[0], INTS(3, 2), NUMBERS(1, 4, 2, 5, 3, 6));
    ASSERT_TENSOR(outputs.at[1], INTS(2, 3), NUMBERS(1, 20, 300, 4, 50, 600));
}

TEST(each_level_of_a_recursion_has_its_own_values)
{
    const char *text = "fn main(k: i32[], one: i32[]) -> i32[] {\n"
                       "    fn fib(k: i32[]) -> i32[] { if k < 2 { k * one } else { fib(k - 1) + fib(k - 2) } }\n"
                       "    fib(k) }";
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(12), INTEGER(1))).at[0], NO_INTS, NUMBERS(144));
}

TEST(recursion_stops_at_a_depth)
{
    const char *text = "fn count(k: i32[]) -> i32[] { if k == 0 { k } else { count(k - 1) + 1 } }";
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(1000))).at[0], NO_INTS, NUMBERS(1000));
    ASSERT_FAILS(TENON_UNSUPPORTED, "nest more than 2048 deep", run_text(ctx, text, TENSORS(INTEGER(-1))));
}

TEST(effects_run_in_order_though_nothing_uses_them)
{
    const char *text = "kernel first(k: i32[]) -> y: i32[] loops { assert k[] > 0, \"the first failed\"; y[] = 0; }\n"
                       "kernel second(k: i32[]) -> y: i32[] loops { assert k[] > 1, \"the second failed\"; y[] = 0; }\n"
                       "impure fn main(k: i32[]) -> i32[] {\n"
                       "    let a = impure fn() { first(k) }; let b = impure fn() { second(k) };\n"
                       "    a(); b(); k }";
    ASSERT_FAILS(TENON_INVALID_INPUT, "the first failed", run_text(ctx, text, TENSORS(INTEGER(0))));
    ASSERT_FAILS(TENON_INVALID_INPUT, "the second failed", run_text(ctx, text, TENSORS(INTEGER(1))));
}

TEST(hints_for_derivatives_only_call_their_function)
{
    const char *text = "fn main(x: f32[2]) -> f32[2] {\n"
                       "    let f = fn(v: f32[2]) { v * 2 };\n"
                       "    let a = custom_jvp(f, fn(v: f32[2], t: f32[2]) { (v, t) }, stop_gradient(x));\n"
                       "    let b = custom_vjp(f, fn(v: f32[2]) { v }, fn(c: f32[2]) { c }, a);\n"
                       "    remat(f, checkpoint_name(b, name = \"b\")) }";
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(ROW(1, 2))).at[0], INTS(2), NUMBERS(8, 16));
}

TEST(derivatives_need_their_pass)
{
    ASSERT_FAILS(TENON_UNSUPPORTED, "no rule for jvp; run the pass Differentiate",
                 run_text(ctx, "fn main(x: f32[1]) -> f32[1] { jvp(fn(v: f32[1]) { v }, x, x).1 }", TENSORS(ROW(1))));
    ASSERT_FAILS(TENON_UNSUPPORTED, "no rule for vjp; run the pass Differentiate",
                 run_text(ctx, "fn main(x: f32[1]) -> f32[1] { vjp(fn(v: f32[1]) { v }, x, x).1 }", TENSORS(ROW(1))));
    ASSERT_FAILS(TENON_UNSUPPORTED, "transposed but not run",
                 run_text(ctx, "fn main(x: f32[1]) -> f32[1] { pullback(fn(v: f32[1]) { v }, x) }", TENSORS(ROW(1))));
}

/* What stays in the context's arena after a loop of this many steps. */
static void measure_loop(Context *ctx, void *steps_then_bytes)
{
    const char *text =
        "kernel next(i: i32[]) -> y: i32[] { t[] = i[] + 1; y[] = t[]; }\n"
        "fn main(n: i32[]) -> i32[] {\n"
        "    while_loop(fn(i: i32[]) { i < n }, fn(i: i32[]) { if i > 0 { next(i) } else { i + 1 } }, 0) }";
    int *number = steps_then_bytes;
    ASSERT_TENSOR(run_text(ctx, text, TENSORS(INTEGER(*number))).at[0], NO_INTS, NUMBERS(*number));
    *number = (int)ctx->lasting.unused_bytes;
}

TEST(a_longer_loop_takes_no_more_memory)
{
    int numbers[] = {3, 3000};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        Context *fresh = tenon_context_new();
        ck_assert_msg(protect(fresh, measure_loop, &numbers[i]) == TENON_OK, "%s", fresh->error);
        tenon_context_free(fresh);
    }
    ck_assert_int_eq(numbers[0], numbers[1]);
}
