/* The interpreter on graphs, and known values. Expected values are worked out by hand. */
#include <math.h>

#include "tensors.h"
#include "unit.h"

static const Tensor *run(Context *ctx, const Node *result)
{
    return run_module(ctx, module_of(ctx, graph_of(ctx, "f", NO_NODES, result)), NO_TENSORS);
}

/* 1, 2, 3... in row-major order. */
static const Node *counting(Context *ctx, DType dtype, Ints shape)
{
    double *numbers = NEW_ARRAY(ctx, double, shape_elements(ctx, shape));
    Numbers list = {numbers, (int)shape_elements(ctx, shape)};
    for (int i = 0; i < list.count; i++)
        numbers[i] = i + 1;
    return constant_of(ctx, dtype, shape, list);
}

TEST(moves_work_for_every_element_size)
{
    const DType dtypes[] = {DTYPE_U8, DTYPE_I16, DTYPE_F32, DTYPE_F64};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        const Node *x = counting(ctx, dtypes[i], INTS(2, 3));
        ASSERT_TENSOR(run(ctx, graph_transpose(ctx, x, INTS(1, 0))), INTS(3, 2), NUMBERS(1, 4, 2, 5, 3, 6));
        ASSERT_TENSOR(run(ctx, graph_reshape(ctx, x, SHAPE(3, 2))), INTS(3, 2), NUMBERS(1, 2, 3, 4, 5, 6));
        ASSERT_TENSOR(run(ctx, graph_broadcast(ctx, x, SHAPE(2, 2, 3), INTS(0, 2))), INTS(2, 2, 3),
                      NUMBERS(1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6));
        ASSERT_TENSOR(run(ctx, graph_slice(ctx, x, INTS(1, 2), INTS(-1, -2), SHAPE(2, 2))), INTS(2, 2),
                      NUMBERS(6, 4, 3, 1));
        const Node *nine = constant_of(ctx, dtypes[i], NO_INTS, NUMBERS(9));
        ASSERT_TENSOR(run(ctx, graph_pad(ctx, x, nine, INTS(1, 0), INTS(0, 1))), INTS(3, 4),
                      NUMBERS(9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9));
        ASSERT_TENSOR(run(ctx, graph_concat(ctx, NODES(x, counting(ctx, dtypes[i], INTS(2, 1))), 1)), INTS(2, 4),
                      NUMBERS(1, 2, 3, 1, 4, 5, 6, 2));
        const Node *indices = constant_of(ctx, DTYPE_I64, INTS(2, 1), NUMBERS(2, 0));
        ASSERT_TENSOR(run(ctx, graph_gather(ctx, x, indices, 1)), INTS(2, 2, 1), NUMBERS(3, 1, 6, 4));
        ASSERT_TENSOR(run(ctx, graph_iota(ctx, dtypes[i], SHAPE(2, 3, 2), 1)), INTS(2, 3, 2),
                      NUMBERS(0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2));
    }
}

TEST(a_transpose_names_the_operand_axis_of_each_result_axis)
{
    ASSERT_TENSOR(run(ctx, graph_transpose(ctx, counting(ctx, DTYPE_I32, INTS(2, 2, 3)), INTS(2, 0, 1))), INTS(3, 2, 2),
                  NUMBERS(1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12));
}

TEST(a_gather_checks_its_indices)
{
    const Node *x = counting(ctx, DTYPE_F32, INTS(3));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index 3 is out of range",
                 run(ctx, graph_gather(ctx, x, constant_of(ctx, DTYPE_I32, NO_INTS, NUMBERS(3)), 0)));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index -1 is out of range",
                 run(ctx, graph_gather(ctx, x, constant_of(ctx, DTYPE_I8, NO_INTS, NUMBERS(-1)), 0)));
}

TEST(reductions)
{
    const Node *x = counting(ctx, DTYPE_F32, INTS(2, 2, 2));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_ADD, x, INTS(0, 2))), INTS(2), NUMBERS(14, 22));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_MUL, x, INTS(1))), INTS(2, 2), NUMBERS(3, 8, 35, 48));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_MAX, x, INTS(0, 1, 2))), NO_INTS, NUMBERS(8));
    const Node *with_nan = constant_of(ctx, DTYPE_F32, INTS(2, 2), NUMBERS(NAN, 1, 3, 2));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_MIN, with_nan, INTS(1))), INTS(2), NUMBERS(NAN, 2));
    const Node *bytes = constant_of(ctx, DTYPE_I8, INTS(2), NUMBERS(100, 100));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_ADD, bytes, INTS(0))), NO_INTS, NUMBERS(-56));
    const Node *flags = constant_of(ctx, DTYPE_BOOL, INTS(2, 2), NUMBERS(1, 0, 1, 1));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_AND, flags, INTS(1))), INTS(2), NUMBERS(0, 1));
}

/* In float, 2^24 + 1 is 2^24. */
TEST(sums_accumulate_in_double)
{
    const Node *x = constant_of(ctx, DTYPE_F32, INTS(3), NUMBERS(0x1p24, 1, -0x1p24));
    const Node *ones = constant_of(ctx, DTYPE_F32, INTS(3, 1), NUMBERS(1, 1, 1));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_ADD, x, INTS(0))), NO_INTS, NUMBERS(1));
    ASSERT_TENSOR(run(ctx, graph_dot(ctx, x, ones)), INTS(1), NUMBERS(1));
    ASSERT_TENSOR(run(ctx, graph_conv(ctx, graph_reshape(ctx, x, SHAPE(1, 3)), ones, (Window){0}, 1)), INTS(1, 1),
                  NUMBERS(1));
}

TEST(empty_tensors)
{
    const Node *empty = counting(ctx, DTYPE_F32, INTS(2, 0));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_MAX, empty, INTS(1))), INTS(2), NUMBERS(-INFINITY, -INFINITY));
    ASSERT_TENSOR(run(ctx, graph_reduce(ctx, OP_MUL, empty, INTS(1))), INTS(2), NUMBERS(1, 1));
    ASSERT_TENSOR(run(ctx, graph_dot(ctx, empty, counting(ctx, DTYPE_F32, INTS(0, 1)))), INTS(2, 1), NUMBERS(0, 0));
    ASSERT_TENSOR(run(ctx, graph_transpose(ctx, empty, INTS(1, 0))), INTS(0, 2), NO_NUMBERS);
    ASSERT_TENSOR(run(ctx, graph_concat(ctx, NODES(empty, counting(ctx, DTYPE_F32, INTS(2, 1))), 1)), INTS(2, 1),
                  NUMBERS(1, 2));
    const Node *seven = constant_of(ctx, DTYPE_F32, NO_INTS, NUMBERS(7));
    ASSERT_TENSOR(run(ctx, graph_pad(ctx, empty, seven, INTS(0, 1), INTS(0, 0))), INTS(2, 1), NUMBERS(7, 7));
}

/* The padded row is . -1 -2 -3 -4 -5 . . and the taps are two apart. */
TEST(a_window_skips_the_padding)
{
    const Node *x = make_unary(ctx, OP_NEG, counting(ctx, DTYPE_F32, INTS(5)));
    Window window = {INTS(2), INTS(1), INTS(2), INTS(1), INTS(2)};
    ASSERT_TENSOR(run(ctx, graph_window(ctx, OP_MAX, x, window)), INTS(6), NUMBERS(-2, -1, -2, -3, -4, -5));
    Window square = {INTS(2, 2), INTS(1, 2), INTS(1, 1), INTS(0, 0), INTS(0, 1)};
    ASSERT_TENSOR(run(ctx, graph_window(ctx, OP_ADD, counting(ctx, DTYPE_I32, INTS(3, 3)), square)), INTS(2, 2),
                  NUMBERS(12, 9, 24, 15));
}

TEST(dots)
{
    for (int i = 0; i < 2; i++) {
        DType dtype = i == 0 ? DTYPE_F32 : DTYPE_I32;
        ASSERT_TENSOR(run(ctx, graph_dot(ctx, counting(ctx, dtype, INTS(2, 3)), counting(ctx, dtype, INTS(3, 2)))),
                      INTS(2, 2), NUMBERS(22, 28, 49, 64));
        const Node *batches = counting(ctx, dtype, INTS(2, 2, 1));
        ASSERT_TENSOR(run(ctx, graph_dot(ctx, counting(ctx, dtype, INTS(2, 2, 2)), batches)), INTS(2, 2, 1),
                      NUMBERS(5, 11, 39, 53));
        ASSERT_TENSOR(run(ctx, graph_dot(ctx, counting(ctx, dtype, INTS(2, 2)), batches)), INTS(2, 1), NUMBERS(5, 25));
    }
}

TEST(convolutions)
{
    Window padded = {NO_INTS, INTS(2, 1), INTS(1, 2), INTS(1, 0), INTS(0, 1)};
    const Node *image = counting(ctx, DTYPE_F32, INTS(1, 3, 3, 1));
    ASSERT_TENSOR(run(ctx, graph_conv(ctx, image, counting(ctx, DTYPE_F32, INTS(2, 2, 1, 1)), padded, 1)),
                  INTS(1, 2, 2, 1), NUMBERS(1 * 3 + 3 * 4, 2 * 3, 4 * 1 + 6 * 2 + 7 * 3 + 9 * 4, 5 * 1 + 8 * 3));

    Window plain = {NO_INTS, INTS(1), INTS(1), INTS(0), INTS(0)};
    const Node *two_images = counting(ctx, DTYPE_I32, INTS(2, 1, 4));
    ASSERT_TENSOR(run(ctx, graph_conv(ctx, two_images, counting(ctx, DTYPE_I32, INTS(1, 2, 4)), plain, 2)),
                  INTS(2, 1, 4),
                  NUMBERS(1 * 1 + 2 * 5, 1 * 2 + 2 * 6, 3 * 3 + 4 * 7, 3 * 4 + 4 * 8, 5 * 1 + 6 * 5, 5 * 2 + 6 * 6,
                          7 * 3 + 8 * 7, 7 * 4 + 8 * 8));
}

TEST(a_padded_tap_is_skipped_rather_than_multiplied_by_zero)
{
    const Node *weights = constant_of(ctx, DTYPE_F32, INTS(2, 1, 1), NUMBERS(INFINITY, 2));
    Window window = {NO_INTS, INTS(1), INTS(1), INTS(1), INTS(0)};
    ASSERT_TENSOR(run(ctx, graph_conv(ctx, counting(ctx, DTYPE_F32, INTS(1, 1, 1)), weights, window, 1)), INTS(1, 1, 1),
                  NUMBERS(2));
}

TEST(inputs_settle_symbolic_sizes)
{
    const Node *n = make_index_var(ctx, "n");
    const Type *type = tensor_type(ctx, DTYPE_F32, NODES(n));
    const Node *a = make_var(ctx, "a", type), *b = make_var(ctx, "b", type);
    const Node *scaled = graph_binary(ctx, OP_MUL, b, make_convert(ctx, n, DTYPE_F32));
    const Module *module = module_of(ctx, graph_of(ctx, "f", NODES(a, b), graph_concat(ctx, NODES(a, scaled), 0)));

    const Tensor *two = tensor_of(ctx, DTYPE_F32, INTS(2), NUMBERS(1, 3));
    const Tensor *one = tensor_of(ctx, DTYPE_F32, INTS(1), NUMBERS(5));
    ASSERT_TENSOR(run_module(ctx, module, TENSORS(two, two)), INTS(4), NUMBERS(1, 3, 2, 6));
    ASSERT_FAILS(TENON_INVALID_INPUT, "b must be f32[n], here f32[2], but f32[1] was given",
                 run_module(ctx, module, TENSORS(two, one)));
    ASSERT_FAILS(TENON_INVALID_INPUT, "f takes 2 inputs, but was given 1", run_module(ctx, module, TENSORS(two)));
    ASSERT_FAILS(TENON_INVALID_INPUT, "no input settles the size n", run(ctx, graph_iota(ctx, DTYPE_I32, NODES(n), 0)));
}

TEST(inputs_must_have_the_exact_type)
{
    const Node *x = tensor_var(ctx, "x", DTYPE_F32, INTS(1, 2));
    const Module *module = module_of(ctx, graph_of(ctx, "f", NODES(x), x));
    ASSERT_FAILS(TENON_INVALID_INPUT, "x must be f32[1, 2], but f32[2, 1] was given",
                 run_module(ctx, module, TENSORS(tensor_new(ctx, DTYPE_F32, INTS(2, 1)))));
    ASSERT_FAILS(TENON_INVALID_INPUT, "i32[1, 2] was given",
                 run_module(ctx, module, TENSORS(tensor_new(ctx, DTYPE_I32, INTS(1, 2)))));
}

TEST(a_reshape_outlives_the_last_direct_use_of_its_operand)
{
    const Node *negated = make_unary(ctx, OP_NEG, counting(ctx, DTYPE_F32, INTS(4)));
    const Node *square = graph_reshape(ctx, negated, SHAPE(2, 2));
    const Node *other = make_unary(ctx, OP_ABS, counting(ctx, DTYPE_F32, INTS(2, 2)));
    ASSERT_TENSOR(run(ctx, make_binary(ctx, OP_MUL, square, other)), INTS(2, 2), NUMBERS(-1, -4, -9, -16));
}

TEST(a_chain_of_a_hundred_thousand_operations)
{
    enum { LENGTH = 100000 };
    const Node *x = tensor_var(ctx, "x", DTYPE_I32, INTS(2)), *step = counting(ctx, DTYPE_I32, INTS(2));
    const Node *from_input = x, *from_constant = step;
    for (int i = 0; i < LENGTH; i++) {
        from_input = make_binary(ctx, OP_ADD, from_input, step);
        from_constant = make_binary(ctx, OP_ADD, from_constant, step);
    }
    const Module *module = module_of(ctx, graph_of(ctx, "f", NODES(x), from_input));
    ASSERT_TENSOR(run_module(ctx, module, TENSORS(step->tensor)), INTS(2), NUMBERS(LENGTH + 1, 2 * LENGTH + 2));

    Known known = {ctx};
    ck_assert(!is_known(&known, from_input));
    int wrong = 0;
    for (int count = LENGTH + 1; count > 1; count--, from_constant = from_constant->in.at[0])
        wrong += tensor_get(known_value(&known, from_constant), 0).integer != count;
    ck_assert_int_eq(wrong, 0);
}

TEST(what_is_known)
{
    Known known = {ctx};
    const Node *n = make_index_var(ctx, "n"), *table = counting(ctx, DTYPE_F32, INTS(2));
    const Node *six = make_binary(ctx, OP_MUL, make_number(ctx, DTYPE_F32, 2), make_number(ctx, DTYPE_F32, 3));
    ASSERT_TENSOR(known_value(&known, graph_binary(ctx, OP_ADD, table, six)), INTS(2), NUMBERS(7, 8));
    ck_assert_ptr_null(known_value(&known, graph_binary(ctx, OP_ADD, table, tensor_var(ctx, "x", DTYPE_F32, INTS(2)))));
    ck_assert(!is_known(&known, graph_fill(ctx, n, NO_NODES)));
    ck_assert(!is_known(&known, graph_reduce(ctx, OP_ADD, graph_fill(ctx, six, NODES(n)), INTS(0))));
    ck_assert(!is_known(&known, graph_call(ctx, "f", NODES(table), table->type)));
}

TEST(asking_what_is_known_computes_nothing)
{
    Known known = {ctx};
    const Node *table = counting(ctx, DTYPE_I32, INTS(2));
    const Node *out_of_range = graph_gather(ctx, table, table, 0);
    ck_assert(is_known(&known, out_of_range));
    ASSERT_FAILS(TENON_INVALID_INPUT, "out of range", known_value(&known, out_of_range));
    ASSERT_TENSOR(known_value(&known, make_unary(ctx, OP_NEG, table)), INTS(2), NUMBERS(-1, -2));
}

TEST(a_large_temporary_can_be_asked_for_after_it_was_given_back)
{
    Known known = {ctx};
    const Node *large = graph_iota(ctx, DTYPE_I32, SHAPE(5000), 0);
    const Node *reshaped = graph_reshape(ctx, large, SHAPE(50, 100));
    ASSERT_TENSOR(known_value(&known, graph_reduce(ctx, OP_ADD, reshaped, INTS(0, 1))), NO_INTS,
                  NUMBERS(4999 * 5000 / 2));
    ck_assert_int_eq(tensor_get(known_value(&known, reshaped), 4999).integer, 4999);
    ck_assert_int_eq(tensor_get(known_value(&known, large), 4321).integer, 4321);
}
