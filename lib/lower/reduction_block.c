#include "lower/reduction_block.h"

#include "lower/blocks.h"
#include "support/text.h"

_Noreturn void refuse_reduction(Context *ctx, const char *reason)
{
    fail(ctx, TENON_INVALID_INPUT, "this block cannot be reduced across threads: %s", reason);
}

/* The parts of a block's body, with its variables and lets written out. */
typedef struct Body {
    Nodes initial_stores;
    NodeVector stores;
    const Node *reducer;
} Body;

static bool reads_stored_buffer(Context *ctx, const Node *value, Nodes stores)
{
    for (int i = 0; i < stores.count; i++)
        if (contains(ctx, value, access_buffer(stores.at[i])))
            return true;
    return false;
}

static Body body_parts(Context *ctx, const Node *node)
{
    Block block = block_parts(ctx, node);
    Rewriter written_out = {ctx};
    for (int i = 0; i < block.vars.count; i++)
        map_put(ctx, &written_out.done, block.vars.at[i].var, block.vars.at[i].value);

    Body body = {0};
    bool has_started = false;
    Nodes statements = statements_of(ctx, lower_matches(ctx, block.body));
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        bool computes = statement->op == OP_LET || statement->op == OP_STORE;
        if (computes && reads_stored_buffer(ctx, statement->in.at[1], AS_NODES(body.stores)))
            refuse_reduction(ctx, "it reads a total after storing to it; name every old value with let first");
        if (statement->op == OP_LET)
            map_put(ctx, &written_out.done, statement->in.at[0], rewrite(&written_out, statement->in.at[1]));
        else if (statement->op == OP_STORE)
            PUSH(ctx, body.stores, rewrite(&written_out, statement));
        else if (statement->op == OP_INIT && !has_started)
            body.initial_stores = statements_of(ctx, rewrite(&written_out, statement->in.at[0]));
        else if (is_pragma(statement, PRAGMA_REDUCER))
            body.reducer = statement->in.at[0];
        else if (!is_promise(statement) && statement->op != OP_NOTE)
            refuse_reduction(ctx,
                             string_printf(ctx, "it holds this %s, but may only have an init, then lets and stores",
                                           op_text(statement->op)));
        has_started |= computes || statement->op == OP_INIT;
    }
    return body;
}

static const Node *stored_element(Context *ctx, const Node *store)
{
    return make_load(ctx, access_buffer(store), access_indices(store));
}

/* Whether `value` is `pattern` with something in place of each variable. Those are noted in `meanings`. */
static bool matches(Context *ctx, const Node *pattern, const Node *value, Map *meanings)
{
    if (pattern->type != value->type)
        return false;
    if (pattern->op == OP_VAR) {
        if (!map_get(meanings, pattern))
            map_put(ctx, meanings, pattern, value);
        return map_get(meanings, pattern) == value;
    }
    if (is_literal(pattern) || pattern->op != value->op)
        return pattern == value;
    /* A part that the pattern uses twice is walked once. */
    if (map_get(meanings, pattern))
        return map_get(meanings, pattern) == value;
    map_put(ctx, meanings, pattern, value);
    for (int i = 0; i < pattern->in.count; i++)
        if (!matches(ctx, pattern->in.at[i], value->in.at[i], meanings))
            return false;
    return true;
}

static void find_reducer_terms(Context *ctx, const Body *body, Update *update)
{
    Reducer reducer = reducer_parts(body->reducer);
    Map meanings = {0};
    bool fits = body->stores.count == reducer.left.count;
    for (int i = 0; fits && i < reducer.left.count; i++)
        fits = matches(ctx, reducer.left.at[i], update->elements.at[i], &meanings) &&
               matches(ctx, reducer.combined.at[i], stored_value(body->stores.at[i]), &meanings);
    if (!fits)
        refuse_reduction(ctx, string_printf(ctx,
                                            "its stores must be the results of %s as that is written, in order, with "
                                            "the totals on the left",
                                            reducer.name));
    update->combiner = (Combiner){OP_REDUCER, body->reducer};
    for (int i = 0; i < reducer.right.count; i++) {
        const Node *term = map_get(&meanings, reducer.right.at[i]);
        update->terms = nodes_join(ctx, update->terms, NODES(term ? term : reducer.identity.at[i]));
    }
}

static void find_built_in_term(Context *ctx, const Body *body, Update *update)
{
    if (body->stores.count != 1)
        refuse_reduction(ctx, "it needs exactly one store, or `pragma reducer(name)` to say what combines several");
    const Node *value = stored_value(body->stores.at[0]);
    int side = is_combiner(value->op, dtype_of(value)) ? nodes_find(value->in, update->elements.at[0]) : -1;
    if (side < 0)
        refuse_reduction(ctx, "its store does not combine the element with a term by +, *, min, max, & or |; name any "
                              "other reducer with `pragma reducer(name)`");
    update->combiner = (Combiner){value->op};
    update->terms = (Nodes){value->in.at + 1 - side, 1};
}

static Nodes initial_values(Context *ctx, Nodes stores, Nodes elements)
{
    NodeVector values = {0};
    for (int i = 0; i < stores.count && i < elements.count; i++)
        if (stores.at[i]->op == OP_STORE && stored_element(ctx, stores.at[i]) == elements.at[i])
            PUSH(ctx, values, stored_value(stores.at[i]));
    if (stores.count > 0 && (values.count < stores.count || values.count < elements.count))
        refuse_reduction(ctx, "its init must store to the elements that it updates, at the same indices");
    return AS_NODES(values);
}

Update block_update(Context *ctx, const Node *block)
{
    Body body = body_parts(ctx, block);
    Update update = {0};
    for (int i = 0; i < body.stores.count; i++) {
        const Node *element = stored_element(ctx, body.stores.at[i]);
        if (element->type->lanes > 1 || reads_stored_buffer(ctx, element, (Nodes){body.stores.at, i}))
            refuse_reduction(ctx, "each total must be a scalar, in a buffer of its own");
        update.elements = nodes_join(ctx, update.elements, NODES(element));
    }
    (body.reducer ? find_reducer_terms : find_built_in_term)(ctx, &body, &update);
    update.initial = initial_values(ctx, body.initial_stores, update.elements);
    return update;
}
