/* Large allocations become scratch parameters, for the memory planner to place. */
#include "ir/arith.h"
#include "ir/build.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/plan.h"
#include "lower/pools.h"
#include "support/text.h"

typedef struct Lifter {
    const Map *callees;
    Nodes sizes; /* the variables that the kernel's caller knows */
    bool is_control_flow;
    int threads; /* a parallel loop no longer than this may have scratch for each iteration */
    NodeVector scratch;
    bool may_reuse;    /* one thread runs the whole kernel */
    NodeVector in_use; /* the scratch that stands for an allocation in scope */
} Lifter;

static void lift(Context *ctx, Lifter *lifter, const Node *buffer)
{
    Nodes needed = scalar_variables(ctx, NODES(buffer));
    for (int i = 0; i < needed.count; i++)
        if (nodes_find(lifter->sizes, needed.at[i]) < 0)
            fail(ctx, TENON_UNSUPPORTED,
                 "the size of \"%s\" depends on %s, so it cannot be planned; allocate the most it needs", buffer->name,
                 size_text(ctx, needed.at[i]));
    PUSH(ctx, lifter->scratch, buffer);
}

/* The pieces of a partitioned loop each have a copy of its allocations, and one buffer serves them all. */
static void lift_or_reuse(Rewriter *rewriter, Lifter *lifter, const Node *buffer)
{
    const Node *idle = NULL;
    for (int i = 0; i < lifter->scratch.count && lifter->may_reuse; i++) {
        const Node *other = lifter->scratch.at[i];
        if (other->type == buffer->type && string_equal(other->name, buffer->name) &&
            nodes_find(AS_NODES(lifter->in_use), other) < 0)
            idle = other;
    }
    if (idle)
        map_put(rewriter->ctx, &rewriter->done, buffer, idle);
    else
        lift(rewriter->ctx, lifter, buffer);
    PUSH(rewriter->ctx, lifter->in_use, idle ? idle : buffer);
}

/* What a callee now needs in addition, its caller must be lent too. */
static const Node *lend_scratch(Context *ctx, Lifter *lifter, const Node *invoke)
{
    if (lifter->is_control_flow)
        return invoke;
    const Function *callee = map_get_name(lifter->callees, invoke->text);
    if (!callee || function_property(callee, PROPERTY_WAS_GRAPH))
        fail(ctx, TENON_UNSUPPORTED, "generated code cannot invoke the graph \"%s\"; write it as a kernel",
             invoke->text);
    CallSizes sizes = call_sizes(ctx, callee, invoke->in);
    Nodes wanted = function_parameters(ctx, callee);
    Nodes arguments = invoke->in;
    while (arguments.count < wanted.count) {
        lift(ctx, lifter, scratch_in_caller(ctx, &sizes, wanted.at[arguments.count]));
        arguments = nodes_join(ctx, arguments, NODES(LAST(lifter->scratch)));
    }
    return node_with(ctx, invoke, arguments);
}

/* Gives each iteration its own copy of the scratch from `first` on, in cache lines of its own. */
static const Node *with_own_scratch(Context *ctx, Lifter *lifter, Loop loop, int first)
{
    NodeVector statements = {0};
    for (int i = first; i < lifter->scratch.count; i++) {
        const Node *buffer = lifter->scratch.at[i];
        int unit = CACHE_LINE_BYTES / dtype_bytes(dtype_of(buffer));
        const Node *stride =
            index_affine(ctx, index_ceil_div(ctx, shape_product(ctx, shape_of(buffer)), unit), unit, 0);
        const Type *type = tensor_type(ctx, dtype_of(buffer), NODES(loop.end, stride));
        lifter->scratch.at[i] =
            make_var(ctx, string_printf(ctx, "%s_each", buffer->name ? buffer->name : "part"), type);
        PUSH(ctx, statements,
             make_op(ctx, OP_VIEW, NODES(buffer, lifter->scratch.at[i], index_op(ctx, OP_MUL, loop.var, stride))));
    }
    PUSH(ctx, statements, loop.body);
    loop.body = make_seq(ctx, AS_NODES(statements));
    return make_for(ctx, loop);
}

static const Node *lift_allocation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Lifter *lifter = rewriter->state;
    if (node->op == OP_ALLOCATE && is_workspace_scope(node->text) && !is_local_array(ctx, node)) {
        lift_or_reuse(rewriter, lifter, node->in.at[0]);
        return make_nothing(ctx);
    }
    if (node->op == OP_FOR && loop_parts(node).kind != LOOP_PARALLEL) {
        int outside = lifter->in_use.count;
        const Node *lifted = rewrite_operands(rewriter, node);
        lifter->in_use.count = outside;
        return lifted;
    }
    if (node->op != OP_FOR)
        return node->op == OP_INVOKE ? lend_scratch(ctx, lifter, rewrite_operands(rewriter, node)) : NULL;

    int before = lifter->scratch.count;
    Loop loop = loop_parts(rewrite_operands(rewriter, node));
    if (lifter->threads > 1 && is_int(loop.begin, 0) && is_literal(loop.end) &&
        loop.end->value.integer <= lifter->threads)
        return with_own_scratch(ctx, lifter, loop, before);
    /* There is one of each scratch buffer, so iterations that use it must take turns. */
    loop.kind = lifter->scratch.count > before ? LOOP_SERIAL : LOOP_PARALLEL;
    return make_for(ctx, loop);
}

const Node *invoke_with_scratch(Context *ctx, const Function *callee, Nodes arguments)
{
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    Nodes wanted = function_parameters(ctx, callee);
    NodeVector statements = {0};
    while (arguments.count < wanted.count) {
        const Node *scratch = scratch_in_caller(ctx, &sizes, wanted.at[arguments.count]);
        PUSH(ctx, statements, make_named(ctx, OP_ALLOCATE, SCOPE_GLOBAL, NODES(scratch)));
        arguments = nodes_join(ctx, arguments, NODES(scratch));
    }
    PUSH(ctx, statements, make_named(ctx, OP_INVOKE, callee->name, arguments));
    return make_seq(ctx, AS_NODES(statements));
}

/* As allocations, the scratch of different arms, or of a loop's condition and its body, can share space. */
static const Node *allocate_scratch(Rewriter *rewriter, const Node *node)
{
    const Function *callee = node->op == OP_INVOKE ? map_get_name(rewriter->state, node->text) : NULL;
    if (callee)
        rewriter->ctx->origin = node->origin;
    return callee ? invoke_with_scratch(rewriter->ctx, callee, node->in) : node;
}

const Function *lift_scratch(Context *ctx, const Options *options, const Function *kernel, const Map *callees)
{
    bool is_control_flow = function_property(kernel, PROPERTY_IS_CONTROL_FLOW) != NULL;
    if (is_control_flow)
        kernel = rewrite_kernel(&(Rewriter){ctx, (void *)callees, .after = allocate_scratch}, kernel);
    kernel = share_large_allocations(ctx, options, kernel);
    Lifter lifter = {callees, nodes_join(ctx, kernel->inputs, implicit_sizes(ctx, kernel)), is_control_flow,
                     is_control_flow ? options->threads : 1,
                     .may_reuse =
                         options->threads <= 1 && function_property(kernel, PROPERTY_SUMMARY) && !is_planned(kernel)};
    Function *lifted = function_copy(ctx, rewrite_kernel(&(Rewriter){ctx, &lifter, .before = lift_allocation}, kernel));
    lifted->scratch = nodes_join(ctx, lifted->scratch, AS_NODES(lifter.scratch));
    Nodes parameters = function_parameters(ctx, lifted);
    for (int i = 0; i < parameters.count; i++)
        if (parameters.at[i]->type->lanes > 1)
            fail(ctx, TENON_UNSUPPORTED, "only a small allocation can hold vectors; give \"%s\" scalar elements",
                 parameters.at[i]->name);
    return lifted;
}
