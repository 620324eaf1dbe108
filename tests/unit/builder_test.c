/* The checked builder: what it shares, the types it infers, and what it refuses. */
#include "support/text.h"
#include "tensors.h"
#include "unit.h"

#define REFUSES(fragment, ...) ASSERT_FAILS(TENON_INVALID_INPUT, fragment, __VA_ARGS__)

TEST(equal_expressions_are_one_node_but_variables_and_tensors_are_not)
{
    const Node *i = make_index_var(ctx, "i"), *x = FLOATS("x", 2);
    ck_assert_ptr_eq(make_binary(ctx, OP_ADD, i, INDEX(1)), make_binary(ctx, OP_ADD, i, INDEX(1)));
    ck_assert_ptr_eq(x->type, FLOATS("y", 2)->type);
    ck_assert_ptr_ne(i, make_index_var(ctx, "i"));
    ck_assert_ptr_ne(make_unary(ctx, OP_NEG, x), make_unary(ctx, OP_NEG, x));
    ck_assert_ptr_ne(REAL(0.0), REAL(-0.0));
    ck_assert_ptr_ne(INDEX(1), make_number(ctx, DTYPE_I64, 1));
    ck_assert_ptr_ne(make_splat(ctx, i, 4), make_splat(ctx, i, 8));
}

TEST(symbolic_shapes_are_inferred_and_compared_by_value)
{
    const Node *n = make_index_var(ctx, "n");
    const Node *x = make_var(ctx, "x", tensor_type(ctx, DTYPE_F32, NODES(n, INDEX(6))));
    const Node *twice = graph_concat(ctx, NODES(x, x), 0);
    ck_assert(shape_equal(ctx, shape_of(twice), NODES(make_binary(ctx, OP_MUL, INDEX(2), n), INDEX(6))));
    ck_assert_int_eq(rank_of(graph_reshape(ctx, twice, NODES(INDEX(3), n, INDEX(4)))), 3);
    REFUSES("same number of elements", graph_reshape(ctx, twice, NODES(INDEX(6), n)));
    REFUSES("sure to lie inside", graph_slice(ctx, x, INTS(0, 0), INTS(1, 1), SHAPE(1, 6)));
}

TEST(elementwise_refusals)
{
    const Node *x = FLOATS("x", 2, 3), *counts = tensor_var(ctx, "counts", DTYPE_I32, INTS(2, 3));
    REFUSES("f32[2, 3], f32[3, 2]", make_binary(ctx, OP_ADD, x, FLOATS("y", 3, 2)));
    REFUSES("f32[2, 3], i32[2, 3]", make_binary(ctx, OP_ADD, x, counts));
    REFUSES("one type and shape", make_binary(ctx, OP_ADD, x, REAL(1)));
    REFUSES("2 operand", make_unary(ctx, OP_ADD, x));
    REFUSES("numbers", make_unary(ctx, OP_NEG, make_bool(ctx, true)));
    REFUSES("floating-point", make_unary(ctx, OP_EXP, counts));
    REFUSES("integers", make_binary(ctx, OP_SHL, x, x));
    REFUSES("booleans or integers", make_unary(ctx, OP_NOT, x));
    REFUSES("indices", make_binary(ctx, OP_FLOOR_DIV, counts, counts));
    REFUSES("boolean condition", make_op(ctx, OP_SELECT, NODES(counts, x, x)));
    REFUSES("cannot be broadcast", graph_binary(ctx, OP_ADD, x, FLOATS("y", 2)));
}

TEST(data_movement_refusals)
{
    const Node *x = FLOATS("x", 2, 3), *zero = graph_fill(ctx, REAL(0), NO_NODES);
    REFUSES("sizes that agree", graph_broadcast(ctx, x, SHAPE(2, 5, 4), INTS(0, 2)));
    REFUSES("same number of elements", graph_reshape(ctx, x, SHAPE(7)));
    REFUSES("each axis exactly once", graph_transpose(ctx, x, INTS(1, 1)));
    REFUSES("each axis exactly once", graph_transpose(ctx, x, INTS(0)));
    REFUSES("inside", graph_slice(ctx, x, INTS(0, 1), INTS(1, 2), SHAPE(2, 2)));
    REFUSES("inside", graph_slice(ctx, x, INTS(0, 1), INTS(1, -2), SHAPE(2, 2)));
    REFUSES("strides other than 0", graph_slice(ctx, x, INTS(0, 0), INTS(1, 0), SHAPE(2, 2)));
    REFUSES("within range", graph_pad(ctx, x, zero, INTS(0, -1), INTS(0, 0)));
    REFUSES("rank-0 filling", graph_pad(ctx, x, x, INTS(0, 1), INTS(0, 0)));
    REFUSES("differ on its axis only", graph_concat(ctx, NODES(x, FLOATS("y", 3, 3)), 1));
    REFUSES("at least one operand", graph_concat(ctx, NO_NODES, 0));
    REFUSES("integer indices", graph_gather(ctx, x, x, 0));
    REFUSES("within the rank", graph_iota(ctx, DTYPE_I32, SHAPE(2), 1));
}

TEST(reduction_refusals)
{
    const Node *x = FLOATS("x", 1, 5, 4);
    Window plain = {NO_INTS, INTS(1), INTS(1), INTS(0), INTS(0)};
    REFUSES("combiner", graph_reduce(ctx, OP_SUB, x, INTS(0)));
    REFUSES("increasing axes", graph_reduce(ctx, OP_ADD, x, INTS(1, 0)));
    REFUSES("one entry for each axis", graph_window(ctx, OP_MAX, x, plain));
    REFUSES("[batch..., k, n]", graph_dot(ctx, x, FLOATS("w", 5, 4)));
    REFUSES("input channels", graph_conv(ctx, x, FLOATS("w", 3, 4, 6), plain, 2));
    REFUSES("divide into its groups", graph_conv(ctx, x, FLOATS("w", 3, 2, 5), plain, 2));
    REFUSES("fits in its padded input", graph_conv(ctx, x, FLOATS("w", 6, 4, 1), plain, 1));
}

TEST(kernel_refusals)
{
    const Node *x = FLOATS("x", 4, 4), *y = FLOATS("y", 4), *i = make_index_var(ctx, "i");
    REFUSES("one index for each axis", LOAD(x, i));
    REFUSES("type index", LOAD(y, REAL(0)));
    REFUSES("ramps of one length", LOAD(x, RAMP(0, 1, 4), make_ramp(ctx, i, i, i, 2)));
    REFUSES("2 to 64 lanes", make_splat(ctx, i, MAX_LANES + 1));
    REFUSES("element type", STORE(y, i, i));
    REFUSES("element type", STORE(y, RAMP(0, 1, 4), REAL(0)));
    REFUSES("a variable as its buffer", STORE(constant_of(ctx, DTYPE_F32, INTS(1), NUMBERS(1)), i, REAL(0)));
    REFUSES("a variable for each axis", make_stage(ctx, y, NODES(INDEX(0)), REAL(0)));
    REFUSES("a body", loop_to(ctx, i, 4, i));
    REFUSES("scalar condition", make_if(ctx, i, make_nothing(ctx)));
}

static void negate_repeatedly(Context *ctx, const Node *node, int count)
{
    for (int i = 0; i < count; i++)
        node = make_unary(ctx, OP_NEG, node);
}

TEST(limits)
{
    REFUSES("negative size", FLOATS("x", 2, -1));
    ASSERT_FAILS(TENON_UNSUPPORTED, "2^40", FLOATS("x", 1 << 30, 0, 1 << 30));
    ASSERT_FAILS(TENON_UNSUPPORTED, "rank 17", tensor_var(ctx, "x", DTYPE_F32, ints_repeat(ctx, 1, MAX_RANK + 1)));
    negate_repeatedly(ctx, REAL(1), MAX_NESTING);
    ASSERT_FAILS(TENON_UNSUPPORTED, "nest more than", negate_repeatedly(ctx, REAL(1), MAX_NESTING + 1));
}

TEST(a_refusal_inside_a_pass_is_an_internal_error)
{
    ctx->pass = "fuse";
    ASSERT_FAILS(TENON_INTERNAL_ERROR, "in pass fuse", make_binary(ctx, OP_ADD, REAL(1), INDEX(1)));
}

TEST(long_lists_of_properties_are_found_after_every_kind_of_change)
{
    enum { COUNT = 100 };
    Function *function = NEW(ctx, Function);
    for (int i = 0; i < COUNT; i++)
        function_set_property(ctx, function, (Property){string_printf(ctx, "key_%d", i), .number = i});
    Function *copy = function_copy(ctx, function);
    function_set_property(ctx, copy, (Property){"key_7", .number = -7});
    function_drop_property(copy, "key_3");
    function_set_property(ctx, copy, (Property){"added", .number = COUNT});
    for (int i = 0; i < COUNT; i++) {
        const char *key = string_printf(ctx, "key_%d", i);
        ck_assert_int_eq(function_property(function, key)->number, i);
        ck_assert(i == 3 ? !function_property(copy, key) : function_property(copy, key)->number == (i == 7 ? -7 : i));
    }
    ck_assert_ptr_null(function_property(function, "added"));
    ck_assert_int_eq(function_property(copy, "added")->number, COUNT);
}
