/* Traces graphs through the installed library, and compiles one into "kernels". call_kernels.c runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/graph.h>
#include <tenon/pass.h>

#define OP(name, ...) tenon_apply(g, name, TENON_LIST(__VA_ARGS__), NULL)
#define SUM(row) tenon_apply(g, "reduce", TENON_LIST(row), "combiner = add, axes = [0]")
#define REAL(value) tenon_number(g, "f32", value)
#define INTEGER(value) tenon_number(g, "i32", value)
#define TUPLE(...) tenon_tuple(g, TENON_LIST(__VA_ARGS__))

/* In a body, `data` most often points to a value from outside. */
#define OUTER (*(const TenonNode **)data)
#define BODY(name) static const TenonNode *name(TenonGraph *g, TenonList in, void *data)
#define WITH_DATA_ONLY (void)in
#define WITH_INPUTS_ONLY (void)data

static TenonContext *context;

static void expect(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "expected %s; the last error is: %s\n", what, tenon_error(context));
    exit(1);
}

BODY(running_sum)
{
    const TenonNode *total = OP("add", in.at[0], OP("mul", in.at[1], OUTER));
    return TUPLE(total, total);
}

BODY(is_small)
{
    WITH_INPUTS_ONLY;
    return OP("lt", in.at[0], REAL(100));
}

BODY(doubled)
{
    WITH_INPUTS_ONLY;
    return OP("mul", in.at[0], REAL(2));
}

BODY(as_it_is)
{
    (void)g, WITH_DATA_ONLY;
    return OUTER;
}

BODY(negated)
{
    WITH_DATA_ONLY;
    return OP("neg", OUTER);
}

/* The running sums of x * gain, doubled; and the size of their last, doubled until it reaches 100. */
BODY(sums)
{
    WITH_INPUTS_ONLY;
    const TenonNode *gain = in.at[1];
    const TenonNode *step = tenon_trace(g, "step", "total: f32[], v: f32[]", running_sum, &gain);
    const TenonNode *scanned = OP("scan", step, REAL(0), in.at[0]);
    const TenonNode *last = tenon_part(g, scanned, 0);
    const TenonNode *size = tenon_if(g, OP("lt", last, REAL(0)), tenon_trace(g, "flip", "", negated, &last),
                                     tenon_trace(g, "keep", "", as_it_is, &last));
    const TenonNode *twice = tenon_trace_like(g, "twice", TENON_LIST(size), doubled, NULL);
    const TenonNode *small = tenon_trace_like(g, "small", TENON_LIST(size), is_small, NULL);
    return TUPLE(OP("map", twice, tenon_part(g, scanned, 1)), OP("while_loop", small, twice, size));
}

static void compile_sums(void)
{
    TenonGraph *g = tenon_graph_new(context);
    const TenonModule *module = tenon_graph_finish(g, tenon_trace(g, "sums", "x: f32[4], gain: f32[]", sums, NULL));
    expect(tenon_compile_module(context, module, "kernels") == TENON_OK, "sums to compile");
    const char *text = tenon_module_text(context, module);
    const char *again = tenon_module_text(context, tenon_module_parse(context, text));
    expect(text && again && strcmp(text, again) == 0, "the text to read back");
}

static void expect_value(TenonGraph *g, const TenonNode *value, double wanted, const char *what)
{
    double known = 0;
    expect(tenon_known_value(g, value, &known, 1) == TENON_OK && known == wanted, what);
}

BODY(cubed)
{
    WITH_INPUTS_ONLY;
    return OP("mul", in.at[0], OP("mul", in.at[0], in.at[0]));
}

BODY(cubed_again)
{
    return tenon_apply(g, "remat", TENON_LIST(OUTER, in.at[0]), "policy = \"counted\"");
}

BODY(times_fixed_self)
{
    WITH_INPUTS_ONLY;
    return OP("mul", in.at[0], OP("stop_gradient", in.at[0]));
}

BODY(steep_rule)
{
    return TUPLE(tenon_call(g, OUTER, TENON_LIST(in.at[0])), OP("mul", in.at[1], REAL(1000)));
}

BODY(steep)
{
    return OP("custom_jvp", OUTER, tenon_trace(g, "rule", "x: f32[], dx: f32[]", steep_rule, data), in.at[0]);
}

static int count_and_refuse(const TenonNode *value, void *data)
{
    (void)value;
    ++*(int *)data;
    return 0;
}

static const TenonNode *slope_at_3(TenonGraph *g, TenonBody body, void *data)
{
    return tenon_call(g, OP("grad", tenon_trace(g, "f", "x: f32[]", body, data)), TENON_LIST(REAL(3)));
}

static void check_derivatives(void)
{
    static int questions;
    expect(tenon_register_remat_policy(context, "counted", count_and_refuse, &questions) == TENON_OK, "a policy");
    TenonGraph *g = tenon_graph_new(context);
    const TenonNode *cube = tenon_trace(g, "cube", "x: f32[]", cubed, NULL);
    expect_value(g, tenon_part(g, OP("jvp", cube, REAL(3), REAL(2)), 1), 54, "a tangent");
    expect_value(g, tenon_part(g, OP("vjp", cube, REAL(3), REAL(-1)), 1), -27, "a cotangent");
    expect_value(g, tenon_call(g, OP("grad", OP("grad", cube)), TENON_LIST(REAL(3))), 18, "a second derivative");
    expect_value(g, slope_at_3(g, times_fixed_self, NULL), 3, "a stopped gradient");
    expect_value(g, slope_at_3(g, steep, &cube), 1000, "a custom rule");
    expect_value(g, slope_at_3(g, cubed_again, &cube), 27, "a gradient through remat");
    expect(questions > 0, "the policy to be asked");
}

/* The second result of pair does not depend on x, so it can be a size. */
BODY(sized)
{
    WITH_INPUTS_ONLY;
    const float weights[] = {1.5F, 2.5F};
    const TenonNode *total = SUM(tenon_constant(g, "w", "f32[2]", weights, sizeof weights));
    tenon_known_size(g, "k", tenon_part(g, OP("pair", in.at[0], OP("i32", total)), 1));
    const TenonNode *counted = tenon_apply(g, "iota", TENON_EMPTY, "dtype = f32, shape = [k], axis = 0");
    expect_value(g, SUM(counted), 10, "the sum of 0 to 4");
    return counted;
}

static TenonGraph *graph_with_imports(void)
{
    TenonGraph *g = tenon_graph_new(context);
    tenon_graph_import(g, tenon_module_parse(context, "impure extern c rand() -> i32;\n"
                                                      "fn pair(x: f32[], k: i32[]) -> (f32[], i32[]) { (-x, k + 1) }"));
    return g;
}

BODY(leaking)
{
    return OUTER = OP("exp", in.at[0]);
}

/* It must get control back after each failure. */
BODY(asking)
{
    double known = 0;
    const TenonNode *value =
        in.count > 0 ? SUM(OP("add", in.at[0], in.at[2])) : OP("neg", tenon_apply(g, "rand", in, NULL));
    *(TenonStatus *)data = tenon_known_value(g, value, &known, 1);
    return value;
}

/* The first failure is the one reported, whatever follows it. */
static void expect_refusal(TenonGraph *g, TenonStatus status, const char *phrase)
{
    expect(!tenon_number(g, "no_such_type", 0), "no value after a failure");
    expect(tenon_compile_module(context, tenon_graph_finish(g, NULL), "refused") == status, phrase);
    expect(tenon_status(context) == status && strstr(tenon_error(context), phrase), phrase);
}

static void check_refusals(void)
{
    TenonGraph *g = tenon_graph_new(context);
    const TenonNode *leaked = NULL;
    tenon_trace(g, "inner", "x: f32[]", leaking, &leaked);
    OP("neg", leaked);
    expect_refusal(g, TENON_BAD_USAGE, "a result of exp is used outside the trace of inner");

    g = tenon_graph_new(context);
    OP("neg", leaked);
    expect_refusal(g, TENON_BAD_USAGE, "this graph did not make");

    TenonStatus seen = TENON_OK;
    g = tenon_graph_new(context);
    tenon_trace(g, "f", "a: f32[2], b: f32[2], c: f32[2]", asking, &seen);
    expect(seen == TENON_INVALID_INPUT, "the body to see the failure");
    expect_refusal(g, TENON_INVALID_INPUT, "depends on the parameter a and the parameter c;");

    g = graph_with_imports();
    tenon_trace(g, "f", "", asking, &seen);
    expect_refusal(g, TENON_INVALID_INPUT, "depends on the impure call of rand;");

    g = graph_with_imports();
    tenon_apply(g, "rand", TENON_EMPTY, NULL);
    expect_refusal(g, TENON_INVALID_INPUT, "needs a trace around it");

    g = tenon_graph_new(context);
    OP("add", REAL(1), INTEGER(1));
    expect_refusal(g, TENON_INVALID_INPUT, "but was given f32[], i32[]");

    g = tenon_graph_new(context);
    INTEGER(0.5);
    expect_refusal(g, TENON_INVALID_INPUT, "does not fit i32");

    g = tenon_graph_new(context);
    tenon_constant(g, "w", "f32[2]", &seen, 1);
    expect_refusal(g, TENON_BAD_USAGE, "w needs a pointer to 8 bytes");
}

int main(void)
{
    context = tenon_context_new();
    if (!context)
        return 1;
    check_refusals();
    TenonGraph *g = graph_with_imports();
    const char *text = tenon_module_text(context, tenon_graph_finish(g, tenon_trace(g, "f", "x: f32[]", sized, NULL)));
    expect(text && strstr(text, "-> f32[5]"), "a computed size");
    check_derivatives();
    compile_sums();
    tenon_context_free(context);
    return 0;
}
