/* Builds kernels through the installed library, and compiles them into "kernels". call_kernels.c runs them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/kernel.h>

#define OP(name, ...) tenon_operation(k, name, TENON_LIST(__VA_ARGS__))
#define AT(buffer, ...) tenon_load(k, buffer, TENON_LIST(__VA_ARGS__))

static void expect(const TenonContext *context, int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "expected %s; the last error is: %s\n", what, tenon_error(context));
    exit(1);
}

static void declare_argmax(TenonKernel *k)
{
    const TenonNode *a = tenon_variable(k, "a", "f32"), *p = tenon_variable(k, "p", "i32");
    const TenonNode *b = tenon_variable(k, "b", "f32"), *q = tenon_variable(k, "q", "i32");
    const TenonNode *left_wins = OP("or", OP("gt", a, b), OP("and", OP("eq", a, b), OP("lt", p, q)));
    tenon_reducer(k, "argmax", TENON_LIST(a, p), TENON_LIST(b, q),
                  TENON_LIST(OP("max", a, b), OP("select", left_wins, p, q)),
                  TENON_LIST(tenon_real(k, "f32", -INFINITY), tenon_integer(k, "i32", INT32_MAX)));
}

/* For each row, the largest running sum of x * |gain|, where it first occurs, and the total of the positive sums. */
static const TenonModule *build_peaks(TenonContext *context)
{
    TenonKernel *k = tenon_kernel_new(context, "peaks");
    tenon_kernel_import(k, tenon_module_parse(context, "extern c fabsf(x: f32) -> f32;\n"
                                                       "kernel scan(x: f32[m, n]) -> y: f32[m, n] loops {\n"
                                                       "    for i in 0..m { for j in 0..n {\n"
                                                       "        y[i, j] = cond(j > 0, y[i, j - 1], 0.0) + x[i, j];\n"
                                                       "    } }\n"
                                                       "}\n"));
    const TenonNode *m = tenon_integer(k, "index", 3), *n = tenon_variable(k, "n", "index");
    const TenonNode *i = tenon_variable(k, "i", "index"), *j = tenon_variable(k, "j", "index");
    const TenonNode *x = tenon_input(k, "x", "f32", TENON_LIST(m, n));
    const TenonNode *gain = tenon_scalar_input(k, "gain", "f32");
    const TenonNode *best = tenon_output(k, "best", "f32", TENON_LIST(m));
    const TenonNode *at = tenon_output(k, "at", "i32", TENON_LIST(m));
    const TenonNode *total = tenon_output(k, "total", "f32", TENON_LIST(m));
    const TenonNode *scaled = tenon_intermediate(k, "scaled", "f32", TENON_LIST(m, n));
    const TenonNode *sums = tenon_intermediate(k, "sums", "f32", TENON_LIST(m, n));
    const TenonNode *size = tenon_intermediate(k, "size", "f32", TENON_EMPTY);

    declare_argmax(k);
    tenon_extern_stage(k, TENON_LIST(size), "fabsf", TENON_LIST(gain));
    tenon_stage(k, scaled, TENON_LIST(i, j), OP("mul", AT(x, i, j), tenon_load(k, size, TENON_EMPTY)));
    tenon_extern_stage(k, TENON_LIST(sums), "scan", TENON_LIST(scaled));
    tenon_fold_stage(k, TENON_LIST(best, at), TENON_LIST(i), "argmax", TENON_LIST(j), TENON_LIST(n), NULL,
                     TENON_LIST(AT(sums, i, j), OP("i32", j)));
    tenon_fold_stage(k, TENON_LIST(total), TENON_LIST(i), "sum", TENON_LIST(j), TENON_LIST(n),
                     OP("gt", AT(sums, i, j), tenon_real(k, "f32", 0)), TENON_LIST(AT(sums, i, j)));
    tenon_kernel_schedule(k, "best: rfactor j by 4 into jo, ji;  scaled: vectorize j;");
    return tenon_kernel_finish(k);
}

/* The first failure is the one reported, whatever follows it. */
static void expect_refusal(TenonContext *context, TenonKernel *k, TenonStatus status, const char *phrase)
{
    expect(context, !tenon_variable(k, "later", "no_such_type"), "no value after a failure");
    expect(context, tenon_compile_module(context, tenon_kernel_finish(k), "refused") == status, phrase);
    expect(context, tenon_status(context) == status && strstr(tenon_error(context), phrase), phrase);
}

static void check_refusals(TenonContext *context)
{
    TenonKernel *k = tenon_kernel_new(context, "1st");
    expect_refusal(context, k, TENON_INVALID_INPUT, "a kernel's name");

    k = tenon_kernel_new(context, "f");
    OP("neg", OP("add", tenon_real(k, "f32", 1), tenon_integer(k, "i32", 1)));
    expect_refusal(context, k, TENON_INVALID_INPUT, "but was given f32, i32");

    k = tenon_kernel_new(context, "f");
    tenon_integer(k, "u8", 256);
    expect_refusal(context, k, TENON_INVALID_INPUT, "256 does not fit u8");

    k = tenon_kernel_new(context, "f");
    tenon_load(k, NULL, TENON_EMPTY);
    expect_refusal(context, k, TENON_BAD_USAGE, "NULL");

    k = tenon_kernel_new(context, "f");
    tenon_kernel_import(k, tenon_module_parse(context, "kernel"));
    expect_refusal(context, k, TENON_INVALID_INPUT, "the function's name");

    k = tenon_kernel_new(context, "f");
    tenon_kernel_schedule(k, "split i;");
    expect_refusal(context, k, TENON_INVALID_INPUT, "schedule:1:8");

    k = tenon_kernel_new(context, "f");
    const TenonNode *stray = tenon_variable(k, "stray", "f32");
    tenon_reducer(k, "leaky", TENON_LIST(tenon_variable(k, "a", "f32")), TENON_LIST(tenon_variable(k, "b", "f32")),
                  TENON_LIST(stray), TENON_LIST(tenon_real(k, "f32", 0)));
    tenon_fold_stage(k, TENON_LIST(tenon_output(k, "y", "f32", TENON_EMPTY)), TENON_EMPTY, "leaky", TENON_EMPTY,
                     TENON_EMPTY, NULL, TENON_LIST(tenon_real(k, "f32", 1)));
    tenon_kernel_finish(k);
    expect_refusal(context, k, TENON_INVALID_INPUT, "the reducer leaky cannot use stray");
}

int main(void)
{
    TenonContext *context = tenon_context_new();
    if (!context)
        return 1;
    check_refusals(context);

    const TenonModule *peaks = build_peaks(context);
    expect(context, tenon_compile_module(context, peaks, "kernels") == TENON_OK, "peaks to compile");
    const char *text = tenon_module_text(context, peaks);
    const char *again = tenon_module_text(context, tenon_module_parse(context, text));
    expect(context, text && again && strcmp(text, again) == 0, "the text to read back");

    tenon_context_free(context);
    return 0;
}
