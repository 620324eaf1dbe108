/* Cutting a separated region in two: which known values cross over, and copying each half out. */
#include "transform/splitter.h"

static bool is_view(const Node *value)
{
    return value->op == OP_RESHAPE || value->op == OP_TRANSPOSE;
}

static const Node *viewed_value(const Node *value)
{
    while (is_view(value))
        value = value->in.at[0];
    return value;
}

static bool is_free(const Node *value)
{
    return value->op == OP_CONSTANT || value->op == OP_BROADCAST || value->op == OP_IOTA;
}

typedef struct Cut {
    const Splitter *splitter;
    const Region *region;
    const RematPolicy *policy;
    Map views; /* for each value, how many residuals are it or a view of it */
} Cut;

bool is_saved_by(const Splitter *splitter, const RematPolicy *policy, const Node *value)
{
    return map_get(&splitter->saved, value) == policy || (is_tensor(value) && policy->allows(value, policy->data));
}

/* A view is stored only in place of a value that nothing else would store. */
static bool is_redundant_view(const Cut *cut, const Node *view)
{
    const Node *source = viewed_value(view);
    if (cut->splitter->purpose == SPLIT_TO_PREPARE)
        return is_free(source);
    const int *count = map_get(&cut->views, source);
    return source->op == OP_VAR || source->id < cut->region->first_id || is_free(source) || (count && *count > 1);
}

static bool is_stored(const Cut *cut, const Node *value)
{
    const Node *operation = value->op == OP_GET ? value->in.at[0] : value;
    if (value->op == OP_VAR || is_impure_call(cut->splitter->program->module, operation))
        return true;
    if (!is_tensor(value) || is_free(value) || (is_view(value) && is_redundant_view(cut, value)))
        return false;
    return !cut->policy || is_saved_by(cut->splitter, cut->policy, value);
}

static void put_all(Context *ctx, Map *map, Nodes keys, Nodes values)
{
    for (int i = 0; i < keys.count; i++)
        map_put(ctx, map, keys.at[i], values.at[i]);
}

static Nodes stored_values(const Cut *cut, Nodes roots)
{
    Context *ctx = cut->splitter->ctx;
    Nodes order = graph_order_since(ctx, roots, cut->region->first_id);
    Map needed = {0};
    put_all(ctx, &needed, roots, roots);
    const Node **stored = NEW_ARRAY(ctx, const Node *, order.count);
    int first = order.count;
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *value = order.at[i];
        if (!map_get(&needed, value))
            continue;
        if (!is_unknown(cut->splitter, value) && is_stored(cut, value))
            stored[--first] = value;
        else
            put_all(ctx, &needed, value->in, value->in);
    }
    return nodes_from((Nodes){stored, order.count}, first);
}

Nodes find_residuals(const Splitter *splitter, const Region *region, Nodes results, const RematPolicy *policy)
{
    Context *ctx = splitter->ctx;
    Cut cut = {splitter, region, policy};
    Nodes roots = nodes_join(ctx, AS_NODES(region->unknown_effects), results);
    Nodes candidates = stored_values(&cut, roots);
    for (int i = 0; i < candidates.count; i++)
        ++*map_counter(ctx, &cut.views, viewed_value(candidates.at[i]));
    return stored_values(&cut, roots);
}

static const Node *remake(Context *ctx, Map *copies, const Node *node);

/* A closure from outside is made again, so that the copy captures tensors and can tell which function it calls. */
static const Node *copy_of(Context *ctx, Map *copies, const Node *value)
{
    const Node *copy = map_get(copies, value);
    if (copy || !makes_closure(value))
        return copy ? copy : value;
    return remake(ctx, copies, value);
}

static Nodes copies_of(Context *ctx, Map *copies, Nodes values)
{
    NodeVector found = {0};
    for (int i = 0; i < values.count; i++)
        PUSH(ctx, found, copy_of(ctx, copies, values.at[i]));
    return AS_NODES(found);
}

static const Node *remake(Context *ctx, Map *copies, const Node *node)
{
    Node draft = *node;
    draft.in = copies_of(ctx, copies, node->in);
    const Node *copy = node_make(ctx, draft);
    map_put(ctx, copies, node, copy);
    return copy;
}

Nodes copy_region(Context *ctx, const Region *region, Nodes from, Nodes to, Nodes roots)
{
    Map copies = {0}, needed = {0};
    put_all(ctx, &copies, from, to);
    put_all(ctx, &needed, roots, roots);
    Nodes order = graph_order_since(ctx, roots, region->first_id);
    for (int i = order.count - 1; i >= 0; i--)
        if (map_get(&needed, order.at[i]) && !map_get(&copies, order.at[i]))
            put_all(ctx, &needed, order.at[i]->in, order.at[i]->in);
    for (int i = 0; i < order.count; i++)
        if (map_get(&needed, order.at[i]) && !map_get(&copies, order.at[i]) && !op_has(order.at[i]->op, TRAIT_LEAF))
            remake(ctx, &copies, order.at[i]);
    return copies_of(ctx, &copies, roots);
}

const Node *close_half(Context *ctx, const Region *region, const char *name, Half half)
{
    Trace trace = open_trace(ctx);
    Nodes parameters = renew_variables(ctx, half.parameters);
    Nodes copies = copy_region(ctx, region, nodes_join(ctx, half.parameters, half.from),
                               nodes_join(ctx, parameters, half.to), nodes_join(ctx, half.effects, half.results));
    for (int i = 0; i < half.effects.count; i++)
        PUSH(ctx, trace.effects, copies.at[i]);
    return close_trace(ctx, &trace, name, parameters, nodes_from(copies, half.effects.count));
}
