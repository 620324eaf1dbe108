/*
 * Each rule of Simplify and LowerIntrin, on random and boundary values. A kernel is written around the pattern, and the
 * interpreter runs it before and after. arith_test.c has the rules of index arithmetic.
 */
#include <inttypes.h>
#include <string.h>

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "pipeline/pipeline.h"
#include "support/text.h"
#include "tensors.h"
#include "tests/random/random.h"
#include "text/tn.h"
#include "unit.h"

enum { SAMPLES = 24 };

static const char *const comparisons[] = {"==", "!=", "<", "<=", ">", ">="};

/* Near 0, near a limit of one of the integer types, or anything. */
static Scalar sample(Random *random, DType dtype)
{
    uint64_t edge = one_in(random, 4) ? 0 : (uint64_t)1 << random_among(random, INTS(7, 8, 15, 16, 31, 32, 63));
    edge = one_in(random, 2) ? edge : 0 - edge;
    uint64_t bits = one_in(random, 5) ? random_bits(random) : edge + (uint64_t)random_between(random, -1, 1);
    return dtype_normalize(dtype, (Scalar){.integer = (int64_t)bits});
}

static const char *sample_text(Context *ctx, Random *random, DType dtype)
{
    int64_t value = sample(random, dtype).integer;
    return dtype == DTYPE_U64 ? string_printf(ctx, "u64(%" PRIu64 ")", (uint64_t)value)
                              : string_printf(ctx, "%s(%" PRId64 ")", dtype_name(dtype), value);
}

/* The body may read x, whose first elements are its type's limits, and write y. Returns what the pass made of it. */
static const Node *check_pass(Context *ctx, Random *random, const char *pass, DType dtype, const char *body)
{
    const char *text =
        string_printf(ctx, "kernel main(x: %s[%d]) -> y: i64[%d] loops { for i in 0..%d { y[i] = -1; } %s }",
                      dtype_name(dtype), SAMPLES, SAMPLES, SAMPLES, body);
    const Module *before = parse_module(ctx, text, string_bytes(text));
    Options options = {.target = target_find(ctx, "c")};
    const Module *after = run_passes(ctx, &options, before, parse_pass_list(ctx, &options, pass));
    Tensor *x = tensor_new(ctx, dtype, INTS(SAMPLES));
    for (int i = 0; i < SAMPLES; i++)
        tensor_set(x, i, i == 0 ? dtype_lowest(dtype) : i == 1 ? dtype_highest(dtype) : sample(random, dtype));
    const Tensor *expected = run_module(ctx, before, TENSORS(x));
    if (memcmp(run_module(ctx, after, TENSORS(x))->data, expected->data, tensor_bytes(expected)) != 0)
        ck_abort_msg("%s changed the result of %s", pass, text);
    return module_entry(after)->body;
}

/* Returns the simplified value, which may use x[i]. */
static const Node *check_value(Context *ctx, Random *random, DType dtype, const char *value)
{
    const char *body = string_printf(ctx, "for i in 0..%d { y[i] = convert(%s, to = i64); }", SAMPLES, value);
    Nodes stores = find_nodes(ctx, check_pass(ctx, random, "Simplify", dtype, body), OP_STORE);
    const Node *stored = stored_value(LAST(stores));
    return stored->op == OP_CONVERT ? stored->in.at[0] : stored;
}

TEST(logic_with_literals_and_equal_operands_folds)
{
    static const char *const patterns[] = {
        "x[i] & true",
        "true & x[i]",
        "x[i] & false",
        "false & x[i]",
        "x[i] | true",
        "true | x[i]",
        "x[i] | false",
        "false | x[i]",
        "x[i] & x[i]",
        "x[i] | x[i]",
        "x[i] ^ x[i]",
        "true ^ true",
        "true ^ false",
        "!true",
        "!false",
        "likely(i >= 0)",
        "likely(i < 0)",
        "select(i >= 0, x[i], !x[i])",
        "select(i < 0, !x[i], x[i])",
        "cond(i >= 0, x[i], x[i - 99])",
        "cond(i < 0, x[i - 99], x[i])",
    };
    Random random = {1};
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        const Node *value = check_value(ctx, &random, DTYPE_BOOL, patterns[i]);
        ck_assert_msg(is_literal(value) || value->op == OP_LOAD, "%s was not simplified", patterns[i]);
    }
}

TEST(integers_against_themselves_fold)
{
    Random random = {2};
    for (DType dtype = DTYPE_I8; dtype <= DTYPE_U64; dtype++) {
        for (int i = 0; i < COUNT_OF(comparisons); i++)
            ck_assert(is_literal(check_value(ctx, &random, dtype, string_printf(ctx, "x[i] %s x[i]", comparisons[i]))));
        ck_assert(is_int(check_value(ctx, &random, dtype, "x[i] ^ x[i]"), 0));
        for (int round = 0; round < 8; round++) {
            const char *left = sample_text(ctx, &random, dtype);
            const char *value = string_printf(ctx, "%s ^ %s", left, sample_text(ctx, &random, dtype));
            ck_assert(is_literal(check_value(ctx, &random, dtype, value)));
        }
    }
}

TEST(floats_against_themselves_stay)
{
    Random random = {3};
    for (int i = 0; i < COUNT_OF(comparisons); i++) {
        const char *value = string_printf(ctx, "(let v = sqrt(f32(x[i])); v %s v)", comparisons[i]);
        ck_assert(!is_literal(check_value(ctx, &random, DTYPE_I8, value)));
    }
}

TEST(comparisons_are_decided_by_the_limits_of_converted_types)
{
    Random random = {4};
    int decided = 0;
    for (int round = 0; round < 4000; round++) {
        DType from = (DType)random_between(&random, DTYPE_BOOL, DTYPE_U64);
        DType by = one_in(&random, 2) ? from : (DType)random_between(&random, DTYPE_I8, DTYPE_U64);
        DType to = (DType)random_between(&random, DTYPE_I8, DTYPE_U64);
        const char *sides[] = {string_printf(ctx, "%s(%s(x[i]))", dtype_name(to), dtype_name(by)),
                               sample_text(ctx, &random, to)};
        const char *comparison = comparisons[round % COUNT_OF(comparisons)];
        int first = random_below(&random, 2);
        const char *value = string_printf(ctx, "%s %s %s", sides[first], comparison, sides[1 - first]);
        decided += is_literal(check_value(ctx, &random, from, value));
    }
    ck_assert_int_gt(decided, 400);
}

static const char *random_guard(Context *ctx, Random *random)
{
    int64_t factor = random_among(random, INTS(1, 1, -1, 2, -3));
    const char *comparison = comparisons[random_below(random, COUNT_OF(comparisons))];
    int64_t bound = random_between(random, -10, 10);
    return string_printf(ctx, "%s(j * %" PRId64 " %s %" PRId64 ")", one_in(random, 4) ? "likely" : "", factor,
                         comparison, bound);
}

TEST(guards_become_bounds_and_short_loops_go)
{
    Random random = {5};
    int without_branch = 0, without_loop = 0;
    for (int round = 0; round < 1500; round++) {
        int64_t begin = random_between(&random, -8, 5);
        int64_t end = begin + random_between(&random, -1, 9);
        const char *first = random_guard(ctx, &random);
        const char *second = one_in(&random, 4) ? "x[j + 8]" : random_guard(ctx, &random);
        const char *body =
            string_printf(ctx, "for j in %" PRId64 "..%" PRId64 " { if %s & %s { y[j + 8] = i64(j); } %s }", begin, end,
                          first, second, one_in(&random, 5) ? "else { y[j + 8] = 99; }" : "");
        const Node *after = check_pass(ctx, &random, "Simplify", DTYPE_BOOL, body);
        bool has_loop = find_nodes(ctx, after, OP_FOR).count > 1;
        without_loop += !has_loop;
        without_branch += has_loop && find_nodes(ctx, after, OP_IF).count == 0;
    }
    ck_assert(without_loop > 100 && without_branch > 100);
}

TEST(division_is_lowered_only_where_both_signs_are_known)
{
    /* Negative, up to 0, across 0, from 0 and positive. */
    static const Range ranges[] = {{-7, -1}, {-4, 0}, {-3, 4}, {0, 5}, {1, 7}};
    Random random = {6};
    for (int i = 0; i < COUNT_OF(ranges) * COUNT_OF(ranges) * 2; i++) {
        Range a = ranges[i / 2 % COUNT_OF(ranges)], b = ranges[i / 2 / COUNT_OF(ranges)];
        const char *body = string_printf(ctx,
                                         "for a in %" PRId64 "..%" PRId64 " { for b in %" PRId64 "..%" PRId64
                                         " { y[a + 8] = y[a + 8] * 17 + i64(a %s b); } }",
                                         a.low, a.high + 1, b.low, b.high + 1, i % 2 ? "%" : "/");
        const Node *after = check_pass(ctx, &random, "LowerIntrin", DTYPE_BOOL, body);
        ck_assert_int_eq(find_nodes(ctx, after, i % 2 ? OP_REM : OP_DIV).count, a.low >= 0 && b.low > 0);
    }
    const Node *unknown = check_pass(ctx, &random, "LowerIntrin", DTYPE_I32,
                                     "for i in 1..24 { y[i] = i64(index(x[i]) / i + i % index(x[i])); }");
    ck_assert_int_eq(find_nodes(ctx, unknown, OP_DIV).count + find_nodes(ctx, unknown, OP_REM).count, 0);
}
