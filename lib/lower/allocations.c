#include "lower/allocations.h"

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

/* Room for the largest register tile, with little enough to spare that small stacks are safe. */
enum { STACK_BUFFER_BYTES = 2048 };

enum { MAX_WORD_LANES = 16 };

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
        return node_with(ctx, node, nodes_replace(ctx, node->in, 0, change->buffer));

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

/* A partial vector will do at the very end of a row, where its other lanes fall in the new padding. */
static bool is_whole_vector(Context *ctx, const Node *access, int lanes)
{
    Nodes indices = access_indices(access);
    const Node *ramp = LAST(indices);
    for (int i = 0; i < indices.count; i++)
        if ((indices.at[i]->op == OP_RAMP) != (i == indices.count - 1))
            return false;
    const Node *end = index_op(ctx, OP_ADD, ramp->in.at[0], ramp->in.at[2]);
    return ramp->type->lanes == lanes && is_int(ramp->in.at[1], 1) &&
           is_int(index_op(ctx, OP_FLOOR_MOD, ramp->in.at[0], make_index(ctx, lanes)), 0) &&
           (is_int(ramp->in.at[2], lanes) || end == LAST(shape_of(access_buffer(access))));
}

static Nodes vector_indices(Context *ctx, const void *state, Nodes indices)
{
    (void)state;
    const Node *ramp = LAST(indices);
    return nodes_replace(ctx, indices, indices.count - 1,
                         index_op(ctx, OP_FLOOR_DIV, ramp->in.at[0], make_index(ctx, ramp->type->lanes)));
}

Reshaping as_vector_array(Context *ctx, const Node *buffer, const Node *scope)
{
    Nodes accesses = find_accesses(ctx, scope, buffer);
    if (accesses.count == 0 || rank_of(buffer) == 0)
        return (Reshaping){0};
    int lanes = LAST(access_indices(accesses.at[0]))->type->lanes;
    for (int i = 0; i < accesses.count; i++)
        if (!is_whole_vector(ctx, accesses.at[i], lanes))
            return (Reshaping){0};
    Nodes shape = shape_of(buffer);
    shape = nodes_replace(ctx, shape, shape.count - 1, index_ceil_div(ctx, LAST(shape), lanes));
    const Type *type = type_make(ctx, (Type){TYPE_TENSOR, dtype_of(buffer), lanes, shape});
    /* C may hold each narrow integer in a word. */
    const Type *held = lanes <= MAX_WORD_LANES ? type_make(ctx, (Type){TYPE_TENSOR, DTYPE_I32, lanes, shape}) : type;
    return fits_on_stack(ctx, make_var(ctx, NULL, held)) ? (Reshaping){type, vector_indices} : (Reshaping){0};
}
