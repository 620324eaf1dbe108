#include "ir/threads.h"

#include "ir/rewrite.h"
#include "support/text.h"

bool is_bound_loop(const Node *node)
{
    return node->op == OP_FOR && is_bound_kind(loop_parts(node).kind);
}

bool has_bound_loops(Context *ctx, const Node *statement)
{
    Nodes loops = find_nodes(ctx, statement, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        if (is_bound_loop(loops.at[i]))
            return true;
    return false;
}

bool has_meeting(Context *ctx, const Node *statement)
{
    Nodes parts = subnodes(ctx, statement);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_BARRIER || parts.at[i]->op == OP_ALLREDUCE)
            return true;
    return false;
}

bool is_group_scope(const char *scope)
{
    return string_equal(scope, SCOPE_SHARED) || string_equal(scope, SCOPE_SHARED_DYNAMIC) ||
           string_equal(scope, SCOPE_WARP);
}

bool is_texture_scope(const char *scope)
{
    return string_equal(scope, SCOPE_TEXTURE) || string_equal(scope, SCOPE_WEIGHT_TEXTURE);
}

Launch launch_parts(Context *ctx, const Node *outermost_bound_loop)
{
    Launch launch = {.body = outermost_bound_loop};
    for (; is_bound_loop(launch.body); launch.body = LAST(launch.axes).body)
        PUSH(ctx, launch.axes, loop_parts(launch.body));
    return launch;
}

const Node *make_launch(Context *ctx, const Launch *launch)
{
    const Node *body = launch->body;
    for (int i = launch->axes.count - 1; i >= 0; i--) {
        Loop loop = launch->axes.at[i];
        loop.body = body;
        body = make_for(ctx, loop);
    }
    return body;
}

const Node *in_one_group(Context *ctx, const Node *body)
{
    return make_for(ctx,
                    (Loop){make_index_var(ctx, "group"), make_index(ctx, 0), make_index(ctx, 1), body, LOOP_BLOCK_X});
}

typedef struct LaunchChange {
    const Node *(*change)(Context *ctx, Launch launch, void *state);
    void *state;
} LaunchChange;

static const Node *change_launch(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const LaunchChange *action = rewriter->state;
    if (!is_bound_loop(node))
        return skip_expressions(rewriter, node);
    const Origin *outer = ctx->origin;
    point_at_origin(ctx, node->origin);
    Launch launch = launch_parts(ctx, node);
    if (has_bound_loops(ctx, launch.body))
        fail(ctx, TENON_BAD_USAGE, "%s needs one loop for each thread tag; run UnifyThreadBinding before it",
             ctx->pass);
    const Node *changed = action->change(ctx, launch, action->state);
    ctx->origin = outer;
    return changed;
}

const Function *rewrite_launches(Context *ctx, const Function *kernel,
                                 const Node *(*change)(Context *ctx, Launch launch, void *state), void *state)
{
    if (!has_bound_loops(ctx, kernel->body))
        return kernel;
    return rewrite_kernel(&(Rewriter){ctx, &(LaunchChange){change, state}, .before = change_launch}, kernel);
}
