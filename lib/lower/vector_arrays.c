/* Local buffers that are only used a whole vector at a time. */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/plan.h"

enum { MAX_WORD_LANES = 16 };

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
