/* Large allocations become scratch parameters, for the memory planner to place. */
#include "ir/build.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/plan.h"

typedef struct Lifter {
    const Map *callees;
    Nodes sizes; /* the variables that the kernel's caller knows */
    NodeVector scratch;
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

/* What a callee now needs in addition, its caller must be lent too. */
static const Node *lend_scratch(Context *ctx, Lifter *lifter, const Node *invoke)
{
    const Function *callee = map_get_name(lifter->callees, invoke->text);
    if (!callee)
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

static const Node *lift_allocation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Lifter *lifter = rewriter->state;
    if (node->op == OP_ALLOCATE && is_workspace_scope(node->text) && !is_local_array(ctx, node)) {
        lift(ctx, lifter, node->in.at[0]);
        return make_nothing(ctx);
    }
    if (node->op != OP_FOR || loop_parts(node).kind != LOOP_PARALLEL)
        return node->op == OP_INVOKE ? lend_scratch(ctx, lifter, node) : NULL;

    /* There is one of each scratch buffer, so iterations that use it must take turns. */
    int before = lifter->scratch.count;
    Loop loop = loop_parts(rewrite_operands(rewriter, node));
    loop.kind = lifter->scratch.count > before ? LOOP_SERIAL : LOOP_PARALLEL;
    return make_for(ctx, loop);
}

const Function *lift_scratch(Context *ctx, const Function *kernel, const Map *callees)
{
    Lifter lifter = {callees, nodes_join(ctx, kernel->inputs, implicit_sizes(ctx, kernel))};
    Function *lifted = function_copy(ctx, rewrite_kernel(&(Rewriter){ctx, &lifter, .before = lift_allocation}, kernel));
    lifted->scratch = nodes_join(ctx, lifted->scratch, AS_NODES(lifter.scratch));
    Nodes parameters = function_parameters(ctx, lifted);
    for (int i = 0; i < parameters.count; i++)
        if (parameters.at[i]->type->lanes > 1)
            fail(ctx, TENON_UNSUPPORTED, "only a small allocation can hold vectors; give \"%s\" scalar elements",
                 parameters.at[i]->name);
    return lifted;
}
