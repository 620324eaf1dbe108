#include "lower/pools.h"

#include "lower/blocks.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

typedef struct Census {
    Context *ctx;
    bool is_concurrent;
    int now;
    Residents residents;
} Census;

static Resident *add_resident(Census *census, const Node *allocation)
{
    Context *ctx = census->ctx;
    const Node *buffer = allocation->in.at[0];
    Resident *resident = NEW(ctx, Resident);
    int64_t bytes = shape_is_fixed(shape_of(buffer)) ? type_bytes(ctx, buffer->type) : 0;
    *resident =
        (Resident){buffer, allocation->text, is_local_array(ctx, allocation), {bytes, .dtype = dtype_of(buffer)}};
    PUSH(ctx, census->residents, resident);
    return resident;
}

/* A buffer is alive throughout each statement of its own sequence that uses it, so a loop may carry its value. */
static void take_census(Census *census, const Node *statement)
{
    Context *ctx = census->ctx;
    census->now += !census->is_concurrent || statement->op == OP_BARRIER;
    Map owners = {0}; /* by buffer or view */
    for (int i = 0; i < statement->in.count; i++) {
        const Node *next = statement->in.at[i];
        if (next->type->kind != TYPE_STATEMENT)
            continue;
        int start = census->now + !census->is_concurrent;
        take_census(census, next);
        if (next->op == OP_ALLOCATE)
            map_put(ctx, &owners, next->in.at[0], add_resident(census, next));
        if (next->op == OP_VIEW || next->op == OP_MATCH)
            map_put(ctx, &owners, next->in.at[0], map_get(&owners, next->in.at[1]));
        bool only_declares = next->op == OP_ALLOCATE || (next->op == OP_VIEW && is_literal(next->in.at[2]));
        Nodes used = only_declares || !owners.entries ? NO_NODES : find_nodes(ctx, next, OP_VAR);
        for (int j = 0; j < used.count; j++) {
            Resident *owner = map_get(&owners, used.at[j]);
            if (!owner)
                continue;
            owner->lifetime.first = owner->lifetime.first > 0 ? owner->lifetime.first : start;
            owner->lifetime.last = census->now;
        }
    }
}

Residents find_residents(Context *ctx, const Node *statement, bool is_concurrent)
{
    Census census = {ctx, is_concurrent, .now = 1};
    take_census(&census, statement);
    return census.residents;
}

Residents residents_of_type(Context *ctx, Residents residents, DType dtype)
{
    Residents chosen = {0};
    for (int i = 0; i < residents.count; i++)
        if (dtype_of(residents.at[i]->buffer) == dtype)
            PUSH(ctx, chosen, residents.at[i]);
    return chosen;
}

const Node *make_pool(Context *ctx, const Options *options, const char *name, DType dtype, Residents residents,
                      Map *views)
{
    Lifetimes lifetimes = {0};
    for (int i = 0; i < residents.count; i++)
        PUSH(ctx, lifetimes, &residents.at[i]->lifetime);
    int64_t elements = place_buffers(ctx, lifetimes, options->target->alignment) / dtype_bytes(dtype);
    const Node *pool = make_var(ctx, name, tensor_type(ctx, dtype, NODES(make_index(ctx, elements))));
    for (int i = 0; i < residents.count; i++) {
        const Node *buffer = residents.at[i]->buffer;
        const Node *offset = make_index(ctx, lifetimes.at[i]->offset / dtype_bytes(dtype));
        map_put(ctx, views, buffer, make_op(ctx, OP_VIEW, NODES(buffer, pool, offset)));
    }
    return pool;
}

static const Node *move_allocation(Rewriter *rewriter, const Node *node)
{
    const Node *view = node->op == OP_ALLOCATE ? map_get(rewriter->state, node->in.at[0]) : NULL;
    if (view)
        return view;
    if (node->op != OP_FOR || loop_parts(node).kind != LOOP_PARALLEL || node == rewriter->original)
        return node;
    Loop loop = loop_parts(node);
    loop.kind = LOOP_SERIAL;
    return make_for(rewriter->ctx, loop);
}

const Node *move_into_pools(Context *ctx, const Node *statement, Map *views)
{
    return rewrite(&(Rewriter){ctx, views, skip_expressions, move_allocation}, statement);
}

static bool saves_memory(Context *ctx, const Node *pool, Residents residents)
{
    int64_t apart = 0;
    for (int i = 0; i < residents.count; i++)
        apart = checked_add(ctx, apart, residents.at[i]->lifetime.bytes);
    return type_bytes(ctx, pool->type) < apart;
}

/* The copies that partitioning makes of one buffer keep its name. */
static const char *pool_name(Residents residents)
{
    const char *name = residents.at[0]->buffer->name;
    for (int i = 1; i < residents.count; i++)
        name = string_equal(name, residents.at[i]->buffer->name) ? name : NULL;
    return name ? name : "pool";
}

const Function *share_large_allocations(Context *ctx, const Options *options, const Function *kernel)
{
    /* A model's layers keep a restrict pointer for each buffer, which their speed relies on. */
    if (function_property(kernel, PROPERTY_SUMMARY) && !is_planned(kernel))
        return kernel;
    Residents all = find_residents(ctx, kernel->body, false);
    Residents large = {0};
    for (int i = 0; i < all.count; i++)
        if (!all.at[i]->is_local && is_workspace_scope(all.at[i]->scope) && all.at[i]->lifetime.bytes > 0 &&
            all.at[i]->buffer->type->lanes == 1)
            PUSH(ctx, large, all.at[i]);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        Residents group = residents_of_type(ctx, large, (DType)dtype);
        Map views = {0};
        const Node *pool =
            group.count > 1 ? make_pool(ctx, options, pool_name(group), (DType)dtype, group, &views) : NULL;
        if (!pool || !saves_memory(ctx, pool, group))
            continue;
        const Node *allocation = make_named(ctx, OP_ALLOCATE, "global", NODES(pool));
        kernel = with_body(ctx, kernel, make_seq(ctx, NODES(allocation, move_into_pools(ctx, kernel->body, &views))));
    }
    return kernel;
}
