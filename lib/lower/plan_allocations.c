/*
 * Moves each allocation into the innermost loop, branch or block that holds all its uses, so that compaction can shrink
 * it. It enters a loop only if no iteration can read what an earlier one wrote. Kernels without blocks are left alone:
 * there a schedule or the user has chosen the places.
 */
#include "ir/arith.h"
#include "ir/region.h"
#include "lower/allocations.h"
#include "lower/blocks.h"
#include "lower/dependence.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

static Nodes users_of(Context *ctx, const Node *scope, const Node *buffer)
{
    Nodes statements = statements_of(ctx, scope);
    NodeVector users = {0};
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        if (!(is_promise(statement) && statement->in.at[0] == buffer) && contains(ctx, statement, buffer))
            PUSH(ctx, users, statement);
    }
    return AS_NODES(users);
}

/* Whether a statement writes all of a box and reads none of it: a store in loops that each sweep one axis. */
static bool fills_box(Context *ctx, const Node *statement, const Node *buffer)
{
    NodeVector loops = {0};
    for (; statement->op == OP_FOR; statement = loop_parts(statement).body) {
        Loop loop = loop_parts(statement);
        for (int i = 0; i < loops.count; i++)
            if (contains(ctx, loop.begin, loops.at[i]) || contains(ctx, loop.end, loops.at[i]))
                return false;
        PUSH(ctx, loops, loop.var);
    }
    if (statement->op != OP_STORE || access_buffer(statement) != buffer ||
        find_accesses(ctx, statement, buffer).count > 1)
        return false;
    Nodes indices = access_indices(statement);
    bool is_swept[MAX_RANK] = {false};
    for (int i = 0; i < loops.count; i++) {
        int axes = 0;
        for (int axis = 0; axis < indices.count; axis++) {
            int64_t stride = 0;
            if (!contains(ctx, indices.at[axis], loops.at[i]))
                continue;
            if (is_swept[axis] || indices.at[axis]->op == OP_RAMP ||
                !index_stride(ctx, indices.at[axis], loops.at[i], &stride) || stride != 1)
                return false;
            is_swept[axis] = true;
            axes++;
        }
        if (axes != 1)
            return false;
    }
    return true;
}

static bool overwrites_first(Context *ctx, const Node *body, const Node *buffer)
{
    Nodes users = users_of(ctx, body, buffer);
    if (users.count == 0 || !fills_box(ctx, users.at[0], buffer))
        return false;
    const Span *written = accessed_spans(ctx, users.at[0], buffer);
    const Span *used = accessed_spans(ctx, body, buffer);
    for (int axis = 0; axis < rank_of(buffer); axis++)
        if (used[axis].is_unknown || written[axis].is_unknown || !index_equal(ctx, used[axis].low, written[axis].low) ||
            !index_equal(ctx, used[axis].high, written[axis].high))
            return false;
    return true;
}

/* Iterations that share storage from the workspace would have to take turns. */
static bool shrinks_to_local_array(Context *ctx, const Node *body, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    const Span *spans = accessed_spans(ctx, body, buffer);
    Type type = *buffer->type;
    for (int axis = 0; axis < rank_of(buffer); axis++)
        type.shape = nodes_replace(ctx, type.shape, axis, span_extent(ctx, &spans[axis], type.shape.at[axis]).length);
    return is_local_array(ctx, node_with(ctx, allocation, NODES(make_var(ctx, NULL, type_make(ctx, type)))));
}

static bool may_enter_loop(Context *ctx, Loop loop, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    loop.body = remove_blocks(ctx, lower_matches(ctx, make_blocks_opaque(ctx, lower_inits(ctx, loop.body))));
    if (loop.kind == LOOP_VECTORIZED || buffer_escapes(ctx, loop.body, buffer) ||
        (loop.kind == LOOP_PARALLEL && !shrinks_to_local_array(ctx, loop.body, allocation)))
        return false;
    return iterations_keep_apart(ctx, loop, buffer) || overwrites_first(ctx, loop.body, buffer);
}

/* The operand of `user` that the allocation may move into, or -1. */
static int way_in(Context *ctx, const Node *user, const Node *allocation)
{
    if (user->op == OP_WHILE) /* it may carry the contents from one turn to the next */
        return -1;
    int way = -1;
    for (int i = 0; i < user->in.count; i++) {
        if (!contains(ctx, user->in.at[i], allocation->in.at[0]))
            continue;
        if (way >= 0 || user->in.at[i]->type->kind != TYPE_STATEMENT)
            return -1;
        way = i;
    }
    return user->op != OP_FOR || may_enter_loop(ctx, loop_parts(user), allocation) ? way : -1;
}

/* `scope` with the allocation in it. A promise about a buffer that has moved inwards is dropped. */
static const Node *sink(Context *ctx, const Node *allocation, const Node *scope)
{
    const Node *buffer = allocation->in.at[0];
    Nodes users = users_of(ctx, scope, buffer);
    int way = users.count == 1 ? way_in(ctx, users.at[0], allocation) : -1;
    if (way < 0)
        return make_seq(ctx, NODES(allocation, scope));
    Nodes statements = statements_of(ctx, scope);
    NodeVector kept = {0};
    for (int i = 0; i < statements.count; i++) {
        const Node *next = statements.at[i];
        if (next == users.at[0])
            PUSH(ctx, kept, node_with_operand(ctx, next, way, sink(ctx, allocation, next->in.at[way])));
        else if (!contains(ctx, next, buffer))
            PUSH(ctx, kept, next);
    }
    return make_seq(ctx, AS_NODES(kept));
}

static const Node *sink_in_sequence(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_SEQ)
        return node;
    Nodes statements = node->in;
    for (int i = statements.count - 1; i >= 0; i--) {
        if (statements.at[i]->op != OP_ALLOCATE)
            continue;
        const Node *rest = sink(ctx, statements.at[i], make_seq(ctx, nodes_from(statements, i + 1)));
        statements = nodes_join(ctx, (Nodes){statements.at, i}, statements_of(ctx, rest));
    }
    return make_seq(ctx, statements);
}

static const Function *plan_allocations(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    if (find_nodes(ctx, kernel->body, OP_BLOCK).count == 0)
        return kernel;
    return rewrite_kernel(&(Rewriter){ctx, NULL, skip_expressions, sink_in_sequence}, kernel);
}

const Pass plan_allocations_pass = {"PlanAndUpdateBufferAllocationLocation",
                                    "in kernels with blocks, move each allocation as far in as is safe", FORM_LOOPS,
                                    .on_function = plan_allocations};
