/* Compiles seeded random loops over integers, with values at the edges of each type, and compares with the interpreter.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "ir/build.h"
#include "ir/rewrite.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/random.h"
#include "text/tn.h"

enum { LOOPS = 40, ROWS = 24, DEPTH = 3, OPERANDS = 2 };

static const DType types[] = {DTYPE_I32, DTYPE_I8, DTYPE_U8, DTYPE_I16, DTYPE_U16, DTYPE_F32};

typedef struct Round {
    int64_t seed;
    const char *target;
    Random random;
    int64_t length;
    const char *source;
} Round;

#define ANY(round, choices) ((choices)[random_below(&(round)->random, COUNT_OF(choices))])

static Scalar edge_value(Round *round, DType dtype)
{
    static const double reals[] = {NAN,    INFINITY, -INFINITY, 0x1p31, -0x1p31, 0x1.fffffep30, -0x1p32, 127.5,
                                   -128.5, 255.5,    32767.5,   0.5,    -0.5,    1.5,           2.5,     -0.0};
    Random *random = &round->random;
    if (dtype == DTYPE_F32)
        return (Scalar){.real = one_in(random, 2) ? ANY(round, reals) : (double)random_between(random, -600, 600) / 2};
    int64_t sign = one_in(random, 2) ? 1 : -1;
    int64_t value = sign * ((int64_t)1 << random_below(random, 8 * dtype_bytes(dtype)));
    value += random_between(random, -1, 1);
    if (one_in(random, 2))
        value = one_in(random, 2) ? random_between(random, -3, 34) : random_between(random, INT32_MIN, INT32_MAX);
    return dtype_normalize(dtype, (Scalar){.integer = value});
}

/* A load along the lanes, one that is the same in each, or a literal. */
static const char *leaf(Context *ctx, Round *round, DType dtype)
{
    static const char *const places[] = {"i, j", "i, j", "i, j", "i, j", "0, j", "i, 0", "i, 1"};
    if (dtype != DTYPE_F32 && one_in(&round->random, 6))
        return string_printf(ctx, "%s(%" PRId64 ")", dtype_name(dtype), edge_value(round, dtype).integer);
    int operand = random_below(&round->random, OPERANDS);
    const char *place =
        one_in(&round->random, 10) ? string_printf(ctx, "i, %" PRId64 " - j", round->length - 1) : ANY(round, places);
    return string_printf(ctx, "%c_%s[%s]", 'a' + operand, dtype_name(dtype), place);
}

static const char *expression(Context *ctx, Round *round, DType dtype, int depth);

static const char *call(Context *ctx, Round *round, const char *function, DType dtype, int depth)
{
    const char *first = expression(ctx, round, dtype, depth);
    return string_printf(ctx, "%s(%s, %s)", function, first, expression(ctx, round, dtype, depth));
}

static const char *condition(Context *ctx, Round *round, int depth)
{
    static const char *const comparisons[] = {"eq", "ne", "lt", "le", "gt", "ge"};
    DType dtype = ANY(round, types);
    if (one_in(&round->random, 6))
        return string_printf(ctx, "bool(%s)", expression(ctx, round, dtype, depth));
    return call(ctx, round, ANY(round, comparisons), dtype, depth);
}

/* Small multiples of a power of two give many ties. */
static const char *requantized(Context *ctx, Round *round, int depth)
{
    const char *x = expression(ctx, round, DTYPE_I32, depth);
    const char *place = one_in(&round->random, 2) ? "i, j" : "i, 0";
    bool has_ties = one_in(&round->random, 2);
    return string_printf(ctx, "requantize(%s, a_i32[%s] & %d, i32(a_u8[%s]) & %d)",
                         one_in(&round->random, 3) ? string_printf(ctx, "max(%s, 0)", x) : x, place,
                         has_ties ? 0x60000000 : INT32_MAX, place, has_ties ? 3 : 31);
}

static const char *converted(Context *ctx, Round *round, DType dtype, int depth)
{
    DType from = ANY(round, types);
    const char *x = expression(ctx, round, from, depth);
    if (from == DTYPE_F32 && one_in(&round->random, 2))
        x = string_printf(ctx, "rint(%s)", x);
    if (dtype != DTYPE_F32 && from != DTYPE_F32 && one_in(&round->random, 2))
        x = string_printf(ctx, "min(max(i32(%s), %" PRId64 "), %" PRId64 ")", x, dtype_lowest(dtype).integer,
                          dtype_highest(dtype).integer);
    return string_printf(ctx, "%s(%s)", dtype_name(dtype), x);
}

static const char *expression(Context *ctx, Round *round, DType dtype, int depth)
{
    static const char *const binary[] = {"add", "sub", "mul", "min", "max", "shl",
                                         "shr", "and", "or",  "xor", "div", "rem"};
    static const char *const unary[] = {"neg", "abs", "not"};
    static const char *const bounds[] = {"min", "max"};
    if (depth-- == 0)
        return leaf(ctx, round, dtype);
    int choice = random_below(&round->random, 12);
    if (choice < 3)
        return converted(ctx, round, dtype, depth);
    if (choice == 3) {
        const char *holds = condition(ctx, round, depth);
        if (one_in(&round->random, 4))
            return string_printf(ctx, "%s(%s)", dtype_name(dtype), holds);
        const char *if_true = expression(ctx, round, dtype, depth);
        return string_printf(ctx, "select(%s, %s, %s)", holds, if_true, leaf(ctx, round, dtype));
    }
    if (dtype == DTYPE_F32)
        return call(ctx, round, ANY(round, bounds), dtype, depth);
    if (choice == 4) {
        const char *function = ANY(round, unary);
        return string_printf(ctx, "%s(%s)", function, expression(ctx, round, dtype, depth));
    }
    return choice < 7 && dtype == DTYPE_I32 ? requantized(ctx, round, depth)
                                            : call(ctx, round, ANY(round, binary), dtype, depth);
}

/* Gives the text of the output, the stage and the steps of loop K: elementwise work, or a fold along or across lanes.
 */
static void add_loop(Context *ctx, Round *round, int k, Text *outputs, Text *stages, Text *steps)
{
    static const char *const folds[] = {"sum", "product", "min", "max"};
    static const char *const widths[] = {"", "", "", "", " by 2", " by 4", " by 8", " by 16"};
    DType dtype = one_in(&round->random, 3) ? DTYPE_I32 : ANY(round, types);
    const char *value = expression(ctx, round, dtype, random_below(&round->random, DEPTH + 1));
    text_printf(outputs, "%sy%d: %s", k > 0 ? ", " : "", k, dtype_name(dtype));
    if (dtype == DTYPE_F32 || !one_in(&round->random, 5)) {
        text_printf(outputs, "[%d, %" PRId64 "]", ROWS, round->length);
        text_printf(stages, "    y%d[i, j] = %s;\n", k, value);
    } else if (one_in(&round->random, 2)) {
        text_printf(outputs, "[%d]", ROWS);
        text_printf(stages, "    y%d[i] = %s(j < %" PRId64 ") %s;\n", k, ANY(round, folds), round->length, value);
    } else {
        text_printf(outputs, "[%" PRId64 "]", round->length);
        text_printf(stages, "    y%d[j] = %s(i < %d) %s;\n", k, ANY(round, folds), ROWS, value);
        text_printf(steps, "    y%d: reorder i, j;\n", k);
    }
    text_printf(steps, "    y%d: vectorize j%s;\n", k, ANY(round, widths));
}

static const char *random_kernel(Context *ctx, Round *round)
{
    Text inputs = {ctx}, outputs = {ctx}, stages = {ctx}, steps = {ctx};
    for (int i = 0; i < COUNT_OF(types) * OPERANDS; i++) {
        const char *type = dtype_name(types[i / OPERANDS]);
        text_printf(&inputs, "%s%c_%s: %s[%d, %" PRId64 "]", i > 0 ? ", " : "", 'a' + i % OPERANDS, type, type, ROWS,
                    round->length);
    }
    for (int k = 0; k < LOOPS; k++)
        add_loop(ctx, round, k, &outputs, &stages, &steps);
    return string_printf(ctx, "kernel lanes(%s) -> (%s) {\n%s} schedule {\n%s}\n", text_string(&inputs),
                         text_string(&outputs), text_string(&stages), text_string(&steps));
}

static TensorVector edge_inputs(Context *ctx, Round *round, Nodes parameters)
{
    TensorVector inputs = {0};
    for (int i = 0; i < parameters.count; i++) {
        Tensor *input = tensor_new(ctx, dtype_of(parameters.at[i]), fixed_shape(ctx, shape_of(parameters.at[i])));
        for (int64_t position = 0; position < input->count; position++)
            tensor_set(input, position, edge_value(round, input->dtype));
        PUSH(ctx, inputs, input);
    }
    return inputs;
}

/* A loop that stayed serial would pass without testing anything. Only a fold of what is the same in every lane may. */
static void require_vectors(Context *ctx, const Module *lowered)
{
    int vector_stores = 0;
    for (int i = 0; i < lowered->functions.count; i++) {
        const Function *function = lowered->functions.at[i];
        Nodes stores = function->body ? find_nodes(ctx, function->body, OP_STORE) : NO_NODES;
        for (int j = 0; j < stores.count; j++)
            vector_stores += stored_value(stores.at[j])->type->lanes > 1;
    }
    if (vector_stores < LOOPS)
        fail(ctx, TENON_INTERNAL_ERROR, "%d loops gave only %d stores of vectors", LOOPS, vector_stores);
}

static void run_round(Context *ctx, void *argument)
{
    Round *round = argument;
    round->length = 64 + 2 * random_between(&round->random, 0, 15) + 1;
    round->source = random_kernel(ctx, round);
    const Module *module = parse_module(ctx, "lanes.tn", string_bytes(round->source));
    const Function *entry = module_entry(module);
    TensorVector inputs = edge_inputs(ctx, round, entry->inputs);

    Options options = {0};
    options_set(ctx, &options, "target", round->target);
    options_complete(ctx, &options, "lanes.tn", "c");
    const Module *lowered = lower_model(ctx, &options, module);
    require_vectors(ctx, lowered);
    RunResult result = driver_run(ctx, &options, lowered, (TensorSets){&inputs, 1, 1}, 0);
    compare_outputs(ctx, entry->outputs, result.outputs.at[0], eval_function(ctx, module, entry, inputs));
}

int main(int argc, char **argv)
{
    int64_t first = 0, count = 0;
    if (argc != 4 || !parse_seeds(argv + 1, &first, &count)) {
        fputs("usage: lanes FIRST_SEED ROUNDS TARGET\n", stderr);
        return EXIT_FAILURE;
    }
    bool has_failed = false;
    for (int64_t seed = first; seed < first + count && !has_failed; seed++) {
        Context *ctx = tenon_context_new();
        Round round = {seed, argv[3], {(uint64_t)seed}};
        has_failed = !ctx || protect(ctx, run_round, &round) != TENON_OK;
        if (ctx && has_failed)
            printf("%s\nseed %" PRId64 " FAILED on %s: %s\n", round.source, seed, round.target, ctx->error);
        tenon_context_free(ctx);
    }
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
