/*
 * Turns a loop around a branch into a branch around loops, if the condition is the same in every iteration. The branch
 * must be the loop's whole body, so no statement is copied: the code grows only by a loop's header for each arm.
 */
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "pipeline/passes.h"

typedef struct Hoister {
    const Options *options;
    bool has_launches;
} Hoister;

/* Unrolled loops stay together, as the register tiles that they are; the C compiler moves their conditions. */
static bool may_leave(Context *ctx, const Hoister *hoister, Loop loop)
{
    /* Work-items that take different arms may pass values to each other, from one iteration to the next. */
    if (hoister->has_launches && !is_nothing(loop.body->in.at[1]) && !is_nothing(loop.body->in.at[2]))
        return false;
    bool kind_allows = loop.kind == LOOP_SERIAL ||
                       (loop.kind == LOOP_PARALLEL && config_value(hoister->options, CONFIG_HOIST_BLOCK_SCOPE));
    return kind_allows && !has_meeting(ctx, loop.body);
}

/* Memory may change in the loop, and may not be there to read if the loop never runs. */
static bool is_invariant(Context *ctx, const Node *condition, Loop loop)
{
    return !contains(ctx, condition, loop.var) && !reads_memory(ctx, condition);
}

static const Node *unswitch(Context *ctx, const Hoister *hoister, const Node *node);

static const Node *loop_around(Context *ctx, const Hoister *hoister, const Node *node, const Node *arm)
{
    if (is_nothing(arm))
        return arm;
    return unswitch(ctx, hoister, clone_statement(ctx, node_with_operand(ctx, node, 3, arm)));
}

static const Node *unswitch(Context *ctx, const Hoister *hoister, const Node *node)
{
    Loop loop = loop_parts(node);
    const Node *branch = loop.body;
    if (branch->op != OP_IF || !is_invariant(ctx, branch->in.at[0], loop) || !may_leave(ctx, hoister, loop))
        return node;
    const Node *then = loop_around(ctx, hoister, node, branch->in.at[1]);
    const Node *otherwise = loop_around(ctx, hoister, node, branch->in.at[2]);
    return node_with(ctx, branch, NODES(branch->in.at[0], then, otherwise));
}

static const Node *hoist_from_loop(Rewriter *rewriter, const Node *node)
{
    return node->op == OP_FOR ? unswitch(rewriter->ctx, rewriter->state, node) : node;
}

static const Function *hoist_branches(Context *ctx, const Options *options, const Function *kernel)
{
    Hoister hoister = {options, has_bound_loops(ctx, kernel->body)};
    return rewrite_kernel(&(Rewriter){ctx, &hoister, .after = hoist_from_loop}, kernel);
}

const Pass hoist_if_then_else_pass = {"HoistIfThenElse", "move branches out of the loops that do not affect them",
                                      FORM_LOOPS, .on_function = hoist_branches};
