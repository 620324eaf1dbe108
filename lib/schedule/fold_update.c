#include "schedule/fold_update.h"

#include "ir/block.h"
#include "ir/reduction.h"
#include "ir/threads.h"

Nodes fold_elements(Context *ctx, const Nest *nest)
{
    Nodes buffers = stage_buffers(ctx, nest->stage);
    NodeVector elements = {0};
    for (int i = 0; i < buffers.count; i++)
        PUSH(ctx, elements, make_load(ctx, buffers.at[i], (Nodes){nest->positions.at, rank_of(buffers.at[i])}));
    return AS_NODES(elements);
}

static const Node *plain_update(Context *ctx, const Nest *nest, const Fold *fold)
{
    Nodes elements = fold_elements(ctx, nest);
    Nodes terms = nodes_join(ctx, NODES(fold->term), fold->other_terms);
    for (int i = 0; i < terms.count; i++)
        terms = nodes_replace(ctx, terms, i, in_loop_terms(ctx, nest, terms.at[i]));
    return store_combination(ctx, (Combiner){fold->combiner, fold->reducer}, elements, elements, terms);
}

/* It has no init, since a fold starts from its initial value even where no term runs. */
static const Node *block_update(Context *ctx, const Nest *nest, const Fold *fold)
{
    Nodes sizes = shape_of(access_buffer(nest->stage));
    Nodes ends = nodes_join(ctx, sizes, AS_NODES(fold->extents));
    Nest inside = *nest;
    inside.positions = renew_variables(ctx, nest->axes);
    Block block = {make_bool(ctx, true), plain_update(ctx, &inside, fold)};
    for (int i = 0; i < ends.count; i++)
        PUSH(ctx, block.vars,
             (BlockVar){inside.positions.at[i], make_index(ctx, 0), in_loop_terms(ctx, nest, ends.at[i]),
                        nest->positions.at[i], i >= sizes.count});
    if (fold->reducer)
        block.body = make_seq(ctx, NODES(make_named(ctx, OP_PRAGMA, PRAGMA_REDUCER, NODES(fold->reducer)), block.body));
    return make_block(ctx, &block);
}

bool reduces_across_threads(const Nest *nest)
{
    for (int i = 0; i < nest->loops.count; i++)
        if (is_bound_kind(nest->loops.at[i].kind) && is_reducing(nest, nest->loops.at[i].var))
            return true;
    return false;
}

const Node *fold_update(Context *ctx, const Nest *nest, const Fold *fold)
{
    if (!reduces_across_threads(nest))
        return plain_update(ctx, nest, fold);
    if (nest->tile)
        fail(ctx, TENON_INVALID_INPUT,
             "a tile updates \"%s\" in place, so threads that share its fold would race; use rfactor first",
             access_buffer(nest->stage)->name);
    return block_update(ctx, nest, fold);
}

bool needs_own_group(const Nest *nest)
{
    for (int i = 0; i < nest->loops.count; i++) {
        LoopKind kind = nest->loops.at[i].kind;
        if (is_group_kind(kind) || (is_item_kind(kind) && i < nest->loops_before_fold))
            return false;
    }
    for (const Nest *guest = nest; guest->host; guest = guest->host)
        for (int i = 0; i <= loop_position(guest->host, guest->host_loop); i++)
            if (is_bound_kind(guest->host->loops.at[i].kind))
                return false;
    return reduces_across_threads(nest);
}
