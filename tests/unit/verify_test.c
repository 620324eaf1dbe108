/* What the verifier refuses. The interpreter's tests verify all that they run, and so show what it accepts. */
#include "ir/closure.h"
#include "ir/verify.h"
#include "tensors.h"
#include "unit.h"

#define REFUSES_MODULE(fragment, module) \
    ASSERT_FAILS(TENON_INVALID_INPUT, fragment, verify_module(ctx, module, TENON_INVALID_INPUT))
#define REFUSES(fragment, function) REFUSES_MODULE(fragment, module_of(ctx, function))

/* A kernel from the test's x to its y. */
#define LOOPS(body) kernel_of(ctx, "f", FORM_LOOPS, NODES(x), NODES(y), body)
#define STAGES(body) kernel_of(ctx, "f", FORM_STAGES, NODES(x), NODES(y), body)
#define STAGE(buffer, axis, value) make_stage(ctx, buffer, NODES(axis), value)

TEST(variables_are_bound_once)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *i = make_index_var(ctx, "i");
    const Node *loop = loop_to(ctx, i, 4, STORE(y, i, REAL(0)));
    REFUSES("in f: i is bound twice", LOOPS(SEQ(loop, loop)));
    REFUSES("x is bound twice", LOOPS(make_unary(ctx, OP_ALLOCATE, x)));
    REFUSES("x is bound twice", graph_of(ctx, "f", NODES(x, x), x));
}

TEST(variables_are_used_in_scope)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *t = FLOATS("t", 4);
    const Node *i = make_index_var(ctx, "i"), *j = make_index_var(ctx, "j");
    const Node *condition = make_binary(ctx, OP_LT, LOAD(x, INDEX(0)), REAL(0));
    REFUSES("i is used outside its scope", LOOPS(STORE(y, i, REAL(0))));
    REFUSES("i is used outside its scope", LOOPS(make_for(ctx, (Loop){i, INDEX(0), i, make_nothing(ctx)})));
    REFUSES("i is used outside its scope", LOOPS(make_binary(ctx, OP_LET, i, i)));
    REFUSES("t is used outside its scope",
            LOOPS(SEQ(make_if(ctx, condition, make_unary(ctx, OP_ALLOCATE, t)), STORE(t, INDEX(0), REAL(0)))));
    REFUSES("j is used outside its scope",
            LOOPS(make_unary(ctx, OP_ALLOCATE, make_var(ctx, "u", tensor_type(ctx, DTYPE_F32, NODES(j))))));
    REFUSES("t is not an input", graph_of(ctx, "f", NODES(x), make_binary(ctx, OP_ADD, x, t)));
    REFUSES("i is used outside its scope", graph_of(ctx, "f", NODES(x), graph_fill(ctx, i, NO_NODES)));
}

TEST(an_expression_that_was_in_scope_once_is_checked_again)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *i = make_index_var(ctx, "i"), *j = make_index_var(ctx, "j");
    const Node *store = STORE(y, i, LOAD(x, make_binary(ctx, OP_MUL, j, i)));
    REFUSES("j is used outside its scope", LOOPS(loop_to(ctx, i, 2, SEQ(loop_to(ctx, j, 2, store), store))));
}

TEST(inputs_and_constants_are_never_written)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *t = FLOATS("t", 4), *i = make_index_var(ctx, "i");
    const Node *table = constant_of(ctx, DTYPE_F32, INTS(4), NUMBERS(1, 2, 3, 4));
    const Node *store = STORE(t, INDEX(0), REAL(0));
    REFUSES("x is written", LOOPS(STORE(x, INDEX(0), REAL(0))));
    REFUSES("t is written", LOOPS(SEQ(make_op(ctx, OP_VIEW, NODES(t, x, INDEX(0))), store)));
    REFUSES("t is written", LOOPS(SEQ(make_op(ctx, OP_VIEW, NODES(t, table, INDEX(0))), store)));
    REFUSES("x is written", STAGES(STAGE(x, i, REAL(0))));

    const Function *callee = kernel_of(ctx, "g", FORM_LOOPS, NO_NODES, NODES(t), store);
    REFUSES_MODULE("x is written", module_of_two(ctx, callee, LOOPS(make_named(ctx, OP_INVOKE, "g", NODES(x)))));
    REFUSES_MODULE("table is written",
                   module_of_two(ctx, callee, LOOPS(make_named(ctx, OP_INVOKE, "g", NODES(table)))));
}

TEST(operations_suit_their_form_and_place)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *i = make_index_var(ctx, "i");
    const Node *fold = make_fold(ctx, &(Fold){OP_ADD, REAL(0), REAL(1), make_bool(ctx, true)});
    REFUSES("stage cannot be used in loops", LOOPS(STAGE(y, i, REAL(0))));
    REFUSES("fold cannot be used in loops", LOOPS(STORE(y, INDEX(0), fold)));
    REFUSES("store cannot be used in a tensor expression", STAGES(STORE(y, INDEX(0), REAL(0))));
    REFUSES("whole value of a stage", STAGES(STAGE(y, i, make_unary(ctx, OP_NEG, fold))));
    REFUSES("load cannot be used in a graph",
            graph_of(ctx, "f", NODES(x), graph_fill(ctx, LOAD(x, INDEX(0)), NO_NODES)));
    REFUSES("a ramp can only be an index", LOOPS(STORE(y, RAMP(0, 1, 4), make_convert(ctx, RAMP(0, 1, 4), DTYPE_F32))));

    Function *with_scratch = STAGES(STAGE(y, i, REAL(0)));
    with_scratch->scratch = NODES(FLOATS("t", 1));
    REFUSES("only loops can have scratch", with_scratch);
}

TEST(stages_come_in_order_and_cover_the_outputs)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4), *t = FLOATS("t", 4);
    const Node *i = make_index_var(ctx, "i"), *j = make_index_var(ctx, "j");
    REFUSES("reads y, which is neither", STAGES(STAGE(y, i, LOAD(y, i))));
    REFUSES("reads t, which is neither", STAGES(SEQ(STAGE(y, i, LOAD(t, i)), STAGE(t, j, LOAD(x, j)))));
    REFUSES("y has two stages", STAGES(SEQ(STAGE(y, i, REAL(0)), STAGE(y, j, REAL(1)))));
    REFUSES("the output y has no stage", STAGES(STAGE(t, i, REAL(0))));
    REFUSES("i is used outside its scope", STAGES(SEQ(STAGE(t, i, REAL(0)), STAGE(y, j, LOAD(t, i)))));
}

TEST(results_match_outputs)
{
    const Node *x = FLOATS("x", 4);
    Function *graph = graph_of(ctx, "f", NODES(x), x);
    graph->outputs = NODES(FLOATS("y", 2, 2));
    REFUSES("the output y is f32[2, 2], but its result is f32[4]", graph);
    graph->outputs = NO_NODES;
    REFUSES("number of results", graph);
}

static const Module *calling(Context *ctx, const Function *callee, Nodes arguments, const Node *like)
{
    return module_of_two(ctx, callee, graph_of(ctx, "f", arguments, graph_call(ctx, "g", arguments, like->type)));
}

TEST(calls_match_an_earlier_function)
{
    const Node *a = FLOATS("a", 4), *x = FLOATS("x", 2, 2), *five = FLOATS("five", 5);
    const Function *callee = graph_of(ctx, "g", NODES(a), a);
    verify_module(ctx, calling(ctx, callee, NODES(x), x), TENON_INVALID_INPUT);
    REFUSES_MODULE("a of g is f32[4], but the call has f32[5]", calling(ctx, callee, NODES(five), x));
    REFUSES_MODULE("result of g is f32[4], but the call has f32[5]", calling(ctx, callee, NODES(x), five));
    REFUSES_MODULE("has i32[4]", calling(ctx, callee, NODES(tensor_var(ctx, "k", DTYPE_I32, INTS(4))), x));
    REFUSES_MODULE("g takes 1 argument, but is given 2", calling(ctx, callee, NODES(x, five), x));
    REFUSES("no earlier function", graph_of(ctx, "f", NODES(x), graph_call(ctx, "h", NODES(x), x->type)));
    REFUSES_MODULE("same name", module_of_two(ctx, callee, callee));

    Module *module = module_of(ctx, callee);
    module->entry = "h";
    REFUSES_MODULE("the entry h is not a function", module);
}

TEST(a_closure_has_the_type_of_its_function)
{
    const Node *a = FLOATS("a", 4), *b = FLOATS("b", 4), *x = FLOATS("x", 4);
    Function *callee = graph_of(ctx, "g", NODES(a, b), a);
    const Function *user = graph_of(ctx, "f", NODES(x), make_closure(ctx, callee, NODES(x)));
    verify_module(ctx, module_of_two(ctx, callee, user), TENON_INVALID_INPUT);
    REFUSES("no earlier function", user);
    callee->is_impure = true;
    REFUSES_MODULE("this closure of g is impure fn(f32[4])", module_of_two(ctx, callee, user));
}

TEST(only_a_lambda_has_a_variable_for_itself)
{
    const Node *a = FLOATS("a", 4), *x = FLOATS("x", 4);
    Function *inner = graph_of(ctx, "g", NODES(a), a);
    inner->self = make_var(ctx, "g", function_type(ctx, (Types){0}, (Types){0}, false));
    REFUSES("calls itself by name", inner);
    REFUSES("calls itself as fn() -> ()", graph_of(ctx, "f", NODES(x), make_lambda(ctx, inner, NO_NODES)));
}

TEST(effects_are_the_impure_calls_in_order)
{
    const Node *a = FLOATS("a", 4), *x = FLOATS("x", 4);
    Function *callee = graph_of(ctx, "g", NODES(a), a);
    callee->is_impure = true;
    const Node *first = graph_call(ctx, "g", NODES(x), x->type), *second = graph_call(ctx, "g", NODES(first), x->type);
    Function *user = graph_of(ctx, "f", NODES(x), second);
    const Module *module = module_of_two(ctx, callee, user);
    REFUSES_MODULE("a pure function makes an impure call", module);
    user->is_impure = true;
    REFUSES_MODULE("not in its place among the effects", module);
    user->effects = NODES(second, first);
    REFUSES_MODULE("not in its place among the effects", module);
    user->effects = NODES(first, second, x);
    REFUSES_MODULE("x is among the effects", module);
    user->effects = NODES(first, second);
    verify_module(ctx, module, TENON_INVALID_INPUT);
}

TEST(symbolic_sizes_of_a_callee_must_agree)
{
    const Node *n = make_index_var(ctx, "n");
    const Node *a = make_var(ctx, "a", tensor_type(ctx, DTYPE_F32, NODES(n))), *x = FLOATS("x", 3);
    const Function *callee = graph_of(ctx, "g", NODES(a), graph_concat(ctx, NODES(a, a), 0));
    verify_module(ctx, calling(ctx, callee, NODES(x), FLOATS("y", 6)), TENON_INVALID_INPUT);
    REFUSES_MODULE("the call has f32[7]", calling(ctx, callee, NODES(x), FLOATS("y", 7)));
    REFUSES_MODULE("the call has f32[3, 1]", calling(ctx, callee, NODES(FLOATS("z", 3, 1)), FLOATS("y", 6)));
}

TEST(a_refusal_has_the_status_asked_for_and_the_place_of_the_statement)
{
    const Node *x = FLOATS("x", 4), *y = FLOATS("y", 4);
    ctx->origin = &(Origin){.file = "k.tn", .line = 3, .column = 5};
    const Node *store = STORE(x, INDEX(0), REAL(0));
    ctx->origin = NULL;
    ASSERT_FAILS(TENON_INTERNAL_ERROR,
                 "k.tn:3:5: ", verify_module(ctx, module_of(ctx, LOOPS(store)), TENON_INTERNAL_ERROR));
}
