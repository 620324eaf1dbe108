/* The interpreter on tensor expressions and loops. Expected values are worked out by hand. */
#include "tensors.h"
#include "unit.h"

/* Runs loops from x, which is 1, 2, 3, 4, to y. */
static const Tensor *run(Context *ctx, const Node *x, const Node *y, const Node *body)
{
    const Function *kernel = kernel_of(ctx, "f", FORM_LOOPS, NODES(x), NODES(y), body);
    const Tensor *input = tensor_of(ctx, DTYPE_F32, fixed_shape(ctx, shape_of(x)), NUMBERS(1, 2, 3, 4));
    return run_module(ctx, module_of(ctx, kernel), TENSORS(input));
}

TEST(a_fold_evaluates_only_the_terms_whose_condition_holds)
{
    const Node *n = make_index_var(ctx, "n"), *i = make_index_var(ctx, "i"), *j = make_index_var(ctx, "j");
    const Node *r = make_index_var(ctx, "r");
    const Type *type = tensor_type(ctx, DTYPE_F32, NODES(n));
    const Node *x = make_var(ctx, "x", type), *sums = make_var(ctx, "sums", type), *y = make_var(ctx, "y", type);
    const Node *place = make_binary(ctx, OP_ADD, i, r);
    Fold fold = {OP_ADD, REAL(100), LOAD(x, place), make_binary(ctx, OP_LT, place, n)};
    PUSH(ctx, fold.axes, r);
    PUSH(ctx, fold.extents, INDEX(2));
    const Node *body = SEQ(make_stage(ctx, sums, NODES(i), make_fold(ctx, &fold)),
                           make_stage(ctx, y, NODES(j), make_unary(ctx, OP_NEG, LOAD(sums, j))));
    const Function *kernel = kernel_of(ctx, "pairs", FORM_STAGES, NODES(x), NODES(y), body);

    const Node *three = constant_of(ctx, DTYPE_F32, INTS(3), NUMBERS(1, 2, 4));
    const Node *one = constant_of(ctx, DTYPE_F32, INTS(1), NUMBERS(8));
    Nodes calls =
        NODES(graph_call(ctx, "pairs", NODES(three), three->type), graph_call(ctx, "pairs", NODES(one), one->type));
    const Function *graph = graph_of(ctx, "f", NO_NODES, graph_concat(ctx, calls, 0));
    ASSERT_TENSOR(run_module(ctx, module_of_two(ctx, kernel, graph), NO_TENSORS), INTS(4),
                  NUMBERS(-103, -106, -104, -108));
}

TEST(a_load_sees_the_store_before_it)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 1), *i = make_index_var(ctx, "i");
    const Node *before = make_var(ctx, "before", scalar_type(ctx, DTYPE_F32)), *total = LOAD(y, INDEX(0));
    const Node *body = SEQ(STORE(y, INDEX(0), REAL(2)), make_binary(ctx, OP_LET, before, total),
                           loop_to(ctx, i, 4, STORE(y, INDEX(0), make_binary(ctx, OP_ADD, total, LOAD(x, i)))),
                           STORE(y, INDEX(0), make_binary(ctx, OP_MUL, total, before)));
    ASSERT_TENSOR(run(ctx, x, y, body), INTS(1), NUMBERS(24));
}

TEST(cond_evaluates_one_arm_and_select_both)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 5), *i = make_index_var(ctx, "i");
    Nodes operands = NODES(make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_LT, i, INDEX(4))), LOAD(x, i), REAL(-1));
    ASSERT_TENSOR(run(ctx, x, y, loop_to(ctx, i, 5, STORE(y, i, make_op(ctx, OP_COND, operands)))), INTS(5),
                  NUMBERS(1, 2, 3, 4, -1));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index 4 is out of range for axis 0 of x",
                 run(ctx, x, y, loop_to(ctx, i, 5, STORE(y, i, make_op(ctx, OP_SELECT, operands)))));
}

TEST(each_axis_is_checked_by_itself)
{
    const Node *x = FLOATS("x", 2, 2), *y = FLOATS("y", 1);
    ASSERT_FAILS(TENON_INVALID_INPUT, "index 2 is out of range for axis 1 of x: f32[2, 2]",
                 run(ctx, x, y, STORE(y, INDEX(0), LOAD(x, INDEX(0), INDEX(2)))));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index -1 is out of range for axis 0 of y",
                 run(ctx, x, y, STORE(y, INDEX(-1), REAL(0))));
}

TEST(inactive_lanes_load_zero_and_store_nothing)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 6);
    const Node *nines = make_splat(ctx, REAL(9), 4);
    const Node *body = SEQ(STORE(y, RAMP(0, 1, 100), LOAD(x, RAMP(3, -2, 2))), STORE(y, RAMP(4, 1, 2), nines),
                           STORE(y, RAMP(50, 1, -3), nines));
    ASSERT_TENSOR(run(ctx, x, y, body), INTS(6), NUMBERS(4, 2, 0, 0, 9, 9));
    ASSERT_FAILS(TENON_INVALID_INPUT, "index 6 is out of range", run(ctx, x, y, STORE(y, RAMP(4, 1, 3), nines)));
}

TEST(ramps_on_two_axes_move_together)
{
    const Node *x = FLOATS("x", 2, 2), *y = FLOATS("y", 4);
    ASSERT_TENSOR(run(ctx, x, y, STORE(y, RAMP(0, 1, 4), LOAD(x, RAMP(0, 1, 4), RAMP(1, -1, 2)))), INTS(4),
                  NUMBERS(2, 3, 0, 0));
}

TEST(a_buffer_of_vectors_and_a_view_of_it)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *second = FLOATS("second", 4);
    const Node *tile = make_var(ctx, "tile", type_make(ctx, (Type){TYPE_TENSOR, DTYPE_F32, 4, NODES(INDEX(2))}));
    const Node *first = LOAD(tile, INDEX(0));
    const Node *body = SEQ(make_unary(ctx, OP_ALLOCATE, tile), STORE(tile, INDEX(0), LOAD(x, RAMP(0, 1, 4))),
                           STORE(tile, INDEX(1), make_binary(ctx, OP_MUL, first, first)),
                           make_op(ctx, OP_VIEW, NODES(second, tile, INDEX(1))),
                           STORE(y, RAMP(0, 1, 4), LOAD(second, RAMP(3, -1, 4))));
    ASSERT_TENSOR(run(ctx, x, y, body), INTS(4), NUMBERS(16, 9, 4, 1));
}

TEST(views_share_storage_and_stay_inside_it)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 1), *a = FLOATS("a", 2), *b = FLOATS("b", 2);
    const Node *bytes = tensor_var(ctx, "bytes", DTYPE_U8, INTS(12));
    const Node *start = SEQ(make_unary(ctx, OP_ALLOCATE, bytes), make_op(ctx, OP_VIEW, NODES(a, bytes, INDEX(0))));
    const Node *body = SEQ(start, make_op(ctx, OP_VIEW, NODES(b, bytes, INDEX(4))), STORE(a, INDEX(1), REAL(5)),
                           STORE(b, INDEX(0), REAL(6)), STORE(y, INDEX(0), LOAD(a, INDEX(1))));
    ASSERT_TENSOR(run(ctx, x, y, body), INTS(1), NUMBERS(6));
    ASSERT_FAILS(TENON_INVALID_INPUT, "the view b: f32[2] at offset 8 reaches outside bytes",
                 run(ctx, x, y, SEQ(start, make_op(ctx, OP_VIEW, NODES(b, bytes, INDEX(8))))));
}

TEST(what_was_never_written_cannot_be_read)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 2), *t = FLOATS("t", 1);
    const Node *i = make_index_var(ctx, "i");
    const Node *only_at_first = make_if(ctx, make_binary(ctx, OP_EQ, i, INDEX(0)), STORE(t, INDEX(0), REAL(1)));
    const Node *body = SEQ(make_unary(ctx, OP_ALLOCATE, t), only_at_first, STORE(y, i, LOAD(t, INDEX(0))));
    ASSERT_FAILS(TENON_INVALID_INPUT, "element 0 of t is read before it is written",
                 run(ctx, x, y, loop_to(ctx, i, 2, body)));
    ASSERT_FAILS(TENON_INVALID_INPUT, "element 1 of y is never written", run(ctx, x, y, loop_to(ctx, i, 1, body)));
}

TEST(an_assertion_stops_with_its_text)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 0), *i = make_index_var(ctx, "i");
    const Node *check = SEQ(make_named(ctx, OP_NOTE, "a note", NO_NODES),
                            make_named(ctx, OP_ASSERT, "too big", NODES(make_binary(ctx, OP_LT, LOAD(x, i), REAL(4)))));
    ASSERT_TENSOR(run(ctx, x, y, loop_to(ctx, i, 3, check)), INTS(0), NO_NUMBERS);
    ASSERT_FAILS(TENON_INVALID_INPUT, "too big", run(ctx, x, y, loop_to(ctx, i, 4, check)));
}

/* Swaps the two elements of its input, by way of scratch. */
static Function *swap_kernel(Context *ctx)
{
    const Node *in = FLOATS("in", 2), *out = FLOATS("out", 2), *kept = FLOATS("kept", 1);
    const Node *body = SEQ(STORE(kept, INDEX(0), LOAD(in, INDEX(0))), STORE(out, INDEX(0), LOAD(in, INDEX(1))),
                           STORE(out, INDEX(1), LOAD(kept, INDEX(0))));
    Function *kernel = kernel_of(ctx, "swap", FORM_LOOPS, NODES(in), NODES(out), body);
    kernel->scratch = nodes_copy(ctx, NODES(kept));
    return kernel;
}

TEST(a_call_supplies_the_scratch_of_loops)
{
    const Node *column = constant_of(ctx, DTYPE_F32, INTS(2, 1), NUMBERS(1, 2));
    const Function *graph = graph_of(ctx, "f", NO_NODES, graph_call(ctx, "swap", NODES(column), column->type));
    ASSERT_TENSOR(run_module(ctx, module_of_two(ctx, swap_kernel(ctx), graph), NO_TENSORS), INTS(2, 1), NUMBERS(2, 1));
}

TEST(an_invoke_may_reshape_and_spoils_the_scratch_it_lends)
{
    const Node *y = FLOATS("y", 1, 2), *lent = FLOATS("lent", 1);
    const Node *column = constant_of(ctx, DTYPE_F32, INTS(2, 1), NUMBERS(1, 2));
    Function *caller =
        kernel_of(ctx, "f", FORM_LOOPS, NO_NODES, NODES(y), make_named(ctx, OP_INVOKE, "swap", NODES(column, y, lent)));
    caller->scratch = NODES(lent);
    const Module *module = module_of_two(ctx, swap_kernel(ctx), caller);
    ASSERT_TENSOR(run_module(ctx, module, NO_TENSORS), INTS(1, 2), NUMBERS(2, 1));

    caller->body = SEQ(caller->body, make_store(ctx, y, NODES(INDEX(0), INDEX(0)), LOAD(lent, INDEX(0))));
    ASSERT_FAILS(TENON_INVALID_INPUT, "lent is read before it is written", run_module(ctx, module, NO_TENSORS));
}

/* As a tree this expression has 2^100 leaves. */
TEST(a_shared_expression_is_verified_and_computed_once)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 2), *i = make_index_var(ctx, "i");
    const Node *value = LOAD(x, i);
    for (int doubling = 0; doubling < 100; doubling++)
        value = make_binary(ctx, OP_ADD, value, value);
    ASSERT_TENSOR(run(ctx, x, y, loop_to(ctx, i, 2, STORE(y, i, value))), INTS(2), NUMBERS(0x1p100, 0x1p101));
}
