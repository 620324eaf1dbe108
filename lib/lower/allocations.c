#include "lower/allocations.h"

#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/plan.h"
#include "support/text.h"

/* Room for the largest register tile, with little enough to spare that small stacks are safe. */
enum { STACK_BUFFER_BYTES = 2048 };

bool fits_on_stack(Context *ctx, const Node *buffer)
{
    return shape_is_fixed(shape_of(buffer)) && type_bytes(ctx, buffer->type) <= STACK_BUFFER_BYTES;
}

bool is_local_array(Context *ctx, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    if (!allocation->text)
        return fits_on_stack(ctx, buffer);
    bool is_array = string_equal(allocation->text, SCOPE_LOCAL) || string_equal(allocation->text, SCOPE_SHARED) ||
                    string_equal(allocation->text, SCOPE_WARP);
    return is_array && shape_is_fixed(shape_of(buffer));
}

typedef struct Change {
    Reshaping reshaping;
    const Node *buffer; /* the new one */
} Change;

typedef struct Reshaper {
    Reshaping (*decide)(Context *ctx, const Node *buffer, const Node *scope);
    Map changes;        /* by old buffer */
    const Node *launch; /* the last that was entered */
} Reshaper;

bool buffer_escapes(Context *ctx, const Node *scope, const Node *buffer)
{
    Nodes all = subnodes(ctx, scope);
    for (int i = 0; i < all.count; i++)
        if (!is_access(all.at[i]) && all.at[i]->op != OP_PRAGMA && nodes_find(all.at[i]->in, buffer) >= 0)
            return true;
    return false;
}

/* The scope of a buffer that work-items share, as all of them run it: inside their loops, and whatever they name. */
static const Node *scope_of_group(Context *ctx, const Node *launch, const Node *allocation, const Node *scope)
{
    Nodes parts = subnodes(ctx, launch);
    for (int i = parts.count - 1; i >= 0; i--) {
        const Node *part = parts.at[i];
        if (part->op == OP_LET && !contains(ctx, scope, part))
            scope = make_seq(ctx, NODES(part, scope));
        if (part->op != OP_FOR || !contains(ctx, part, allocation))
            continue;
        Loop loop = loop_parts(part);
        bool is_sharing =
            string_equal(allocation->text, SCOPE_WARP) ? loop.kind == LOOP_THREAD_X : is_item_kind(loop.kind);
        loop.body = scope;
        if (is_sharing || !is_literal(loop.begin))
            scope = make_for(ctx, loop);
    }
    return scope;
}

static void decide_in_sequence(Context *ctx, Reshaper *reshaper, Nodes statements)
{
    for (int i = 0; i < statements.count; i++) {
        if (statements.at[i]->op != OP_ALLOCATE || is_texture_scope(statements.at[i]->text))
            continue;
        const Node *buffer = statements.at[i]->in.at[0];
        const Node *scope = make_seq(ctx, nodes_from(statements, i + 1));
        if (reshaper->launch && is_group_scope(statements.at[i]->text))
            scope = scope_of_group(ctx, reshaper->launch, statements.at[i], scope);
        Reshaping reshaping =
            buffer_escapes(ctx, scope, buffer) ? (Reshaping){0} : reshaper->decide(ctx, buffer, scope);
        bool must_hold_scalars = statements.at[i]->text && !is_local_array(ctx, statements.at[i]);
        if (!reshaping.type || (must_hold_scalars && reshaping.type->lanes > buffer->type->lanes))
            continue;
        Type type = *reshaping.type;
        type.shape = nodes_pick(ctx, type.shape, shape_long_axes(ctx, type.shape));
        Change *change = NEW(ctx, Change);
        *change = (Change){reshaping, make_var(ctx, buffer->name, type_make(ctx, type))};
        map_put(ctx, &reshaper->changes, buffer, change);
    }
}

static const Node *apply_changes(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Reshaper *reshaper = rewriter->state;
    if (is_bound_loop(node) && !(reshaper->launch && contains(ctx, reshaper->launch, node)))
        reshaper->launch = node;
    if (node->op == OP_SEQ)
        decide_in_sequence(ctx, reshaper, node->in);
    const Change *change = is_access(node) || node->op == OP_ALLOCATE || (node->op == OP_PRAGMA && node->in.count > 0)
                               ? map_get(&reshaper->changes, node->in.at[0])
                               : NULL;
    if (!change)
        return NULL;
    if (!is_access(node))
        return node_with_operand(ctx, node, 0, change->buffer);

    const Reshaping *reshaping = &change->reshaping;
    Nodes indices = reshaping->new_indices(ctx, reshaping->state, rewrite_all(rewriter, access_indices(node)));
    indices = nodes_pick(ctx, indices, shape_long_axes(ctx, reshaping->type->shape));
    return node->op != OP_STORE ? access_with(ctx, node, change->buffer, indices)
                                : make_store(ctx, change->buffer, indices, rewrite(rewriter, stored_value(node)));
}

const Function *reshape_allocations(Context *ctx, const Function *kernel,
                                    Reshaping (*decide)(Context *ctx, const Node *buffer, const Node *scope))
{
    return rewrite_kernel(&(Rewriter){ctx, &(Reshaper){decide}, .before = apply_changes}, kernel);
}
