/* The elementwise operations: a worked example of each, and the edge cases that ops.def defines. */
#include <math.h>

#include "tensors.h"
#include "unit.h"

#define PI 3.14159265358979323846
#define LN2 0.69314718055994530942

static Scalar apply(const Node *node)
{
    Scalar operands[3];
    for (int i = 0; i < node->in.count; i++)
        operands[i] = node->in.at[i]->value;
    return eval_elementwise(node, operands);
}

static Scalar apply_op(Context *ctx, Op op, DType dtype, Scalar a, Scalar b)
{
    const Node *operands[] = {make_literal(ctx, dtype, a), make_literal(ctx, dtype, b)};
    return apply(make_op(ctx, op, (Nodes){operands, op_info(op)->operand_count}));
}

#define ON_INTEGERS(op, dtype, a, b) apply_op(ctx, op, dtype, (Scalar){.integer = a}, (Scalar){.integer = b}).integer
#define ON_REALS(op, dtype, a, b) apply_op(ctx, op, dtype, (Scalar){.real = a}, (Scalar){.real = b})
#define CONVERT(from, field, value, to) apply(make_convert(ctx, make_literal(ctx, from, (Scalar){.field = value}), to))

typedef struct Example {
    Op op;
    double a, b, expected;
} Example;

static const Example real_examples[] = {
    {OP_ADD, 1.5, 2, 3.5},     {OP_SUB, 1.5, 2, -0.5},   {OP_MUL, 1.5, -2, -3},    {OP_DIV, 1.5, 2, 0.75},
    {OP_REM, -5.5, 2, -1.5},   {OP_MIN, 1, 2, 1},        {OP_MAX, 1, 2, 2},        {OP_NEG, 2, 0, -2},
    {OP_ABS, -2, 0, 2},        {OP_POW, 9, 1.5, 27},     {OP_EXP, LN2, 0, 2},      {OP_EXPM1, LN2, 0, 1},
    {OP_LOG, 2, 0, LN2},       {OP_LOG1P, 1, 0, LN2},    {OP_SQRT, 2.25, 0, 1.5},  {OP_ERF, 1, 0, 0.8427007929497149},
    {OP_SIN, PI / 6, 0, 0.5},  {OP_COS, PI / 3, 0, 0.5}, {OP_TAN, PI / 4, 0, 1},   {OP_ASIN, 0.5, 0, PI / 6},
    {OP_ACOS, 0.5, 0, PI / 3}, {OP_ATAN, 1, 0, PI / 4},  {OP_SINH, LN2, 0, 0.75},  {OP_COSH, LN2, 0, 1.25},
    {OP_TANH, LN2, 0, 0.6},    {OP_ASINH, 0.75, 0, LN2}, {OP_ACOSH, 1.25, 0, LN2}, {OP_ATANH, 0.6, 0, LN2},
    {OP_FLOOR, -1.5, 0, -2},   {OP_CEIL, -1.5, 0, -1},   {OP_RINT, 2.5, 0, 2},     {OP_RINT, -3.5, 0, -4},
};

static const Example index_examples[] = {
    {OP_ADD, 7, -2, 5},        {OP_SUB, 7, -2, 9},       {OP_MUL, 7, -2, -14}, {OP_DIV, -7, 2, -3}, {OP_REM, -7, 2, -1},
    {OP_FLOOR_DIV, -7, 2, -4}, {OP_FLOOR_MOD, -7, 2, 1}, {OP_MIN, -7, 2, -7},  {OP_MAX, -7, 2, 2},  {OP_NEG, 7, 0, -7},
    {OP_ABS, -7, 0, 7},        {OP_EQ, 2, 2, 1},         {OP_NE, 2, 2, 0},     {OP_LT, 2, 2, 0},    {OP_LE, 2, 2, 1},
    {OP_GT, 2, 2, 0},          {OP_GE, 2, 2, 1},         {OP_EQ, -1, 2, 0},    {OP_NE, -1, 2, 1},   {OP_LT, -1, 2, 1},
    {OP_LE, 2, -1, 0},         {OP_GT, 2, -1, 1},        {OP_GE, -1, 2, 0},    {OP_AND, 12, 10, 8}, {OP_OR, 12, 10, 14},
    {OP_XOR, 12, 10, 6},       {OP_NOT, 12, 0, -13},     {OP_SHL, -3, 2, -12}, {OP_SHR, -7, 1, -4},
};

TEST(worked_examples)
{
    for (int i = 0; i < COUNT_OF(real_examples); i++) {
        Example e = real_examples[i];
        ck_assert_msg(fabs(ON_REALS(e.op, DTYPE_F64, e.a, e.b).real - e.expected) < 1e-14, "%s", op_text(e.op));
        double single = ON_REALS(e.op, DTYPE_F32, e.a, e.b).real;
        ck_assert_msg(fabs(single - e.expected) < 1e-6 && single == (float)single, "%s", op_text(e.op));
    }
    for (int i = 0; i < COUNT_OF(index_examples); i++) {
        Example e = index_examples[i];
        ck_assert_msg(ON_INTEGERS(e.op, DTYPE_INDEX, (int64_t)e.a, (int64_t)e.b) == (int64_t)e.expected, "%s",
                      op_text(e.op));
    }
}

TEST(requantize_rounds_twice)
{
    enum { HALF = 1 << 30 };
    static const int64_t examples[][4] = {{3, HALF, 0, 2},
                                          {-3, HALF, 0, -1}, /* 1.5 and -1.5 go upwards */
                                          {6, HALF, 1, 2},
                                          {-6, HALF, 1, -2}, /* 1.5 and -1.5 go away from zero */
                                          {5, HALF, 1, 2},
                                          {-5, HALF, 1, -1}, /* 1.25 becomes 3 / 2, and -1.25 becomes -2 / 2 */
                                          {77, 0, 0, 0},
                                          {INT32_MAX, INT32_MAX, 0, INT32_MAX - 1},
                                          {INT32_MIN, INT32_MAX, 31, -1}};
    for (int i = 0; i < COUNT_OF(examples); i++) {
        const Node *operands[3];
        for (int j = 0; j < 3; j++)
            operands[j] = make_number(ctx, DTYPE_I32, (double)examples[i][j]);
        ck_assert_int_eq(apply(make_op(ctx, OP_REQUANTIZE, (Nodes){operands, 3})).integer, examples[i][3]);
    }
}

static int64_t apply_to_i32(Context *ctx, Op op, int64_t x)
{
    return apply(make_unary(ctx, op, make_number(ctx, DTYPE_I32, (double)x))).integer;
}

TEST(highest_bit_is_the_whole_part_of_the_logarithm)
{
    ck_assert_int_eq(apply_to_i32(ctx, OP_HIGHEST_BIT, 0), 0);
    ck_assert_int_eq(apply_to_i32(ctx, OP_HIGHEST_BIT, INT32_MIN), 0);
    for (int place = 0; place < 31; place++) {
        ck_assert_int_eq(apply_to_i32(ctx, OP_HIGHEST_BIT, (int64_t)1 << place), place);
        ck_assert_int_eq(apply_to_i32(ctx, OP_HIGHEST_BIT, ((int64_t)2 << place) - 1), place);
    }
}

/* The last step leaves an error of at most half a unit in each of two products, of which the second is scaled by 4. */
TEST(fixed_reciprocal_is_close_to_the_quotient)
{
    for (int64_t x = 1 << 30; x <= INT32_MAX; x += 1234567)
        ck_assert_double_eq_tol((double)apply_to_i32(ctx, OP_FIXED_RECIPROCAL, x), 0x1p60 / (double)x, 3.5);
    ck_assert_int_eq(apply_to_i32(ctx, OP_FIXED_RECIPROCAL, -5), apply_to_i32(ctx, OP_FIXED_RECIPROCAL, 1 << 30));
}

/* A new operation fails here until it has a rule in the interpreter, and an example or a test of that rule. */
TEST(every_operation_is_evaluated_by_some_test)
{
    const Op tested_by_name[] = {/* below */
                                 OP_LITERAL, OP_CONVERT, OP_SELECT, OP_REQUANTIZE, OP_HIGHEST_BIT, OP_FIXED_RECIPROCAL,
                                 /* in eval_graph_test.c */
                                 OP_VAR, OP_CONSTANT, OP_BROADCAST, OP_RESHAPE, OP_TRANSPOSE, OP_SLICE, OP_PAD,
                                 OP_CONCAT, OP_GATHER, OP_IOTA, OP_REDUCE, OP_WINDOW, OP_DOT, OP_CONV,
                                 /* in derivative_rules_test.c, against their transposes */
                                 OP_SCATTER_ADD, OP_PATCHES, OP_OVERLAP_ADD, OP_CONV_TRANSPOSE, OP_CORRELATE,
                                 /* in eval_kernel_test.c */
                                 OP_CALL, OP_LOAD, OP_COND, OP_LIKELY, OP_RAMP, OP_SPLAT, OP_STAGE, OP_FOLD, OP_SEQ,
                                 OP_FOR, OP_IF, OP_STORE, OP_LET, OP_ALLOCATE, OP_VIEW, OP_ASSERT, OP_INVOKE, OP_NOTE,
                                 /* in tests/text/cases/vectorize_reduction.tn */
                                 OP_ACROSS,
                                 /* in tests/text/cases/language_blocks.tn */
                                 OP_BLOCK, OP_INIT, OP_READS, OP_WRITES, OP_MATCH,
                                 /* in tests/text/cases/reducers.tn and extern_stages.tn */
                                 OP_REDUCER, OP_EXTERN_STAGE,
                                 /* in tests/text/cases/lower_thread_allreduce*.tn and infer_fragment*.tn */
                                 OP_ALLREDUCE, OP_TILE_FILL, OP_TILE_LOAD, OP_TILE_STORE, OP_TILE_MULTIPLY,
                                 /* in eval_threads_test.c */
                                 OP_UPLOAD, OP_DOWNLOAD,
                                 /* in tests/text/cases/form_thread_team.tn */
                                 OP_BARRIER,
                                 /* in tests/text/cases/inject_prefetch.tn */
                                 OP_PREFETCH, OP_PRAGMA,
                                 /* in eval_functions_test.c */
                                 OP_GET, OP_LAMBDA, OP_MAKE_CLOSURE, OP_INVOKE_CLOSURE, OP_INVOKE_PURE_CLOSURE,
                                 OP_SWITCH, OP_WHILE_LOOP, OP_SCAN, OP_MAP, OP_CUSTOM_JVP, OP_CUSTOM_VJP, OP_REMAT,
                                 OP_STOP_GRADIENT, OP_CHECKPOINT_NAME, OP_JVP, OP_VJP, OP_PULLBACK,
                                 /* in tests/text/cases/while_statement.tn */
                                 OP_WHILE,
                                 /* in tests/packed, as compiled code: they need a runtime */
                                 OP_ACQUIRE, OP_LOOKUP, OP_CALL_PACKED};
    bool is_tested[OP_COUNT] = {false};
    for (int i = 0; i < COUNT_OF(tested_by_name); i++)
        is_tested[tested_by_name[i]] = true;
    for (int i = 0; i < COUNT_OF(real_examples); i++)
        is_tested[real_examples[i].op] = true;
    for (int i = 0; i < COUNT_OF(index_examples); i++)
        is_tested[index_examples[i].op] = true;
    for (Op op = 0; op < OP_COUNT; op++)
        ck_assert_msg(is_tested[op], "no test evaluates %s", op_text(op));
}

TEST(integers_wrap)
{
    ck_assert_int_eq(ON_INTEGERS(OP_ADD, DTYPE_I8, 127, 1), -128);
    ck_assert_int_eq(ON_INTEGERS(OP_SUB, DTYPE_U16, 0, 1), 65535);
    ck_assert_int_eq(ON_INTEGERS(OP_MUL, DTYPE_U32, UINT32_MAX, UINT32_MAX), 1);
    ck_assert_int_eq(ON_INTEGERS(OP_ADD, DTYPE_I64, INT64_MAX, 1), INT64_MIN);
    ck_assert_int_eq(ON_INTEGERS(OP_NEG, DTYPE_I64, INT64_MIN, 0), INT64_MIN);
    ck_assert_int_eq(ON_INTEGERS(OP_ABS, DTYPE_I32, INT32_MIN, 0), INT32_MIN);
    ck_assert_int_eq(ON_INTEGERS(OP_NOT, DTYPE_U8, 1, 0), 254);
    ck_assert_int_eq(ON_INTEGERS(OP_NOT, DTYPE_BOOL, 1, 0), 0);
}

TEST(every_division_is_defined)
{
    ck_assert_int_eq(ON_INTEGERS(OP_DIV, DTYPE_I32, 5, 0), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_REM, DTYPE_U64, 5, 0), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_FLOOR_MOD, DTYPE_INDEX, 5, 0), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_DIV, DTYPE_I64, INT64_MIN, -1), INT64_MIN);
    ck_assert_int_eq(ON_INTEGERS(OP_REM, DTYPE_I64, INT64_MIN, -1), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_DIV, DTYPE_I8, -128, -1), -128);
    ck_assert(ON_REALS(OP_DIV, DTYPE_F32, -1, 0).real == -INFINITY);
}

TEST(the_top_bit_of_a_u64_is_not_a_sign)
{
    ck_assert_int_eq(ON_INTEGERS(OP_DIV, DTYPE_U64, -1, 2), INT64_MAX);
    ck_assert_int_eq(ON_INTEGERS(OP_REM, DTYPE_U64, 5, -1), 5);
    ck_assert_int_eq(ON_INTEGERS(OP_LT, DTYPE_U64, 1, -1), 1);
    ck_assert_int_eq(ON_INTEGERS(OP_MAX, DTYPE_U64, 1, -1), -1);
    ck_assert_int_eq(ON_INTEGERS(OP_ABS, DTYPE_U64, -1, 0), -1);
    ck_assert_int_eq(ON_INTEGERS(OP_SHR, DTYPE_U64, -1, 63), 1);
    ck_assert(CONVERT(DTYPE_U64, integer, -1, DTYPE_F64).real == 0x1p64);
}

TEST(a_long_or_negative_shift_moves_every_bit_out)
{
    ck_assert_int_eq(ON_INTEGERS(OP_SHL, DTYPE_I8, 1, 7), -128);
    ck_assert_int_eq(ON_INTEGERS(OP_SHL, DTYPE_I64, 1, 64), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_SHL, DTYPE_I32, 4, -1), 0);
    ck_assert_int_eq(ON_INTEGERS(OP_SHR, DTYPE_I32, -4, 32), -1);
    ck_assert_int_eq(ON_INTEGERS(OP_SHR, DTYPE_I32, -4, -1), -1);
    ck_assert_int_eq(ON_INTEGERS(OP_SHR, DTYPE_U8, 255, 8), 0);
}

TEST(nan_spreads_through_min_and_max_and_is_unordered)
{
    ck_assert(isnan(ON_REALS(OP_MIN, DTYPE_F32, NAN, 1).real) && isnan(ON_REALS(OP_MIN, DTYPE_F32, 1, NAN).real));
    ck_assert(isnan(ON_REALS(OP_MAX, DTYPE_F32, NAN, 1).real) && isnan(ON_REALS(OP_MAX, DTYPE_F32, 1, NAN).real));
    for (Op op = 0; op < OP_COUNT; op++)
        if (op_has(op, TRAIT_COMPARES))
            ck_assert_int_eq(ON_REALS(op, DTYPE_F32, NAN, NAN).integer, op == OP_NE);
    ck_assert_int_eq(ON_REALS(OP_EQ, DTYPE_F32, -0.0, 0.0).integer, 1);
}

TEST(each_step_rounds_to_the_type)
{
    ck_assert(ON_REALS(OP_ADD, DTYPE_F32, 0x1p24, 1).real == 0x1p24);
    ck_assert(ON_REALS(OP_ADD, DTYPE_F64, 0x1p24, 1).real == 0x1p24 + 1);
    ck_assert(ON_REALS(OP_MUL, DTYPE_F32, 0x1p100, 0x1p100).real == INFINITY);
}

TEST(conversions)
{
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, -1.9, DTYPE_I8).integer, -1);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, 127.9, DTYPE_I8).integer, 127);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, 128, DTYPE_I8).integer, 127);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, -129, DTYPE_I8).integer, -128);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, -1, DTYPE_U32).integer, 0);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, NAN, DTYPE_I32).integer, 0);
    ck_assert_int_eq(CONVERT(DTYPE_F64, real, 0x1p63, DTYPE_I64).integer, INT64_MAX);
    ck_assert_int_eq(CONVERT(DTYPE_F64, real, -INFINITY, DTYPE_I64).integer, INT64_MIN);
    ck_assert_int_eq(CONVERT(DTYPE_F64, real, 0x1p63, DTYPE_U64).integer, INT64_MIN);
    ck_assert_int_eq(CONVERT(DTYPE_F64, real, 0x1p64, DTYPE_U64).integer, -1);
    ck_assert_int_eq(CONVERT(DTYPE_I32, integer, 384, DTYPE_I8).integer, -128);
    ck_assert_int_eq(CONVERT(DTYPE_I32, integer, 256, DTYPE_BOOL).integer, 1);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, 0.5, DTYPE_BOOL).integer, 1);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, NAN, DTYPE_BOOL).integer, 1);
    ck_assert_int_eq(CONVERT(DTYPE_F32, real, -0.0, DTYPE_BOOL).integer, 0);
}

/* By way of a double, the final 1 would be lost and the tie would go down. */
TEST(an_integer_becomes_the_nearest_float)
{
    int64_t just_above_a_tie = ((int64_t)1 << 60) + ((int64_t)1 << 36) + 1;
    ck_assert(CONVERT(DTYPE_I64, integer, just_above_a_tie, DTYPE_F32).real == 0x1p60 + 0x1p37);
}

TEST(select_chooses)
{
    const Node *one = make_index(ctx, 1), *two = make_index(ctx, 2);
    ck_assert_int_eq(apply(make_op(ctx, OP_SELECT, NODES(make_bool(ctx, true), one, two))).integer, 1);
    ck_assert_int_eq(apply(make_op(ctx, OP_SELECT, NODES(make_bool(ctx, false), one, two))).integer, 2);
}
