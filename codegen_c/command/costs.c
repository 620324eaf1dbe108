#include "codegen_c/command/costs.h"

#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "ir/type.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "support/number.h"
#include "transform/stage.h"

static int64_t number_property(const Function *function, const char *key)
{
    const Property *property = function_property(function, key);
    return property ? property->number : 0;
}

/* Counts the dearest arm of a branch, and one turn of a loop or a recursion whose length is not known. */
static int64_t multiply_adds(Context *ctx, const Module *lowered, const Function *function, Map *totals)
{
    if (!is_planned(function))
        return number_property(function, PROPERTY_MULTIPLY_ADDS);
    if (map_get(totals, function))
        return *(const int64_t *)map_get(totals, function);
    int64_t *total = NEW(ctx, int64_t);
    map_put(ctx, totals, function, total);
    bool is_branch =
        function_property(function, PROPERTY_IS_CONTROL_FLOW) && find_nodes(ctx, function->body, OP_IF).count > 0;
    int64_t turn = number_property(function, PROPERTY_MULTIPLY_ADDS);
    Nodes invokes = calls_in(ctx, function);
    for (int i = 0; i < invokes.count; i++) {
        int64_t part = multiply_adds(ctx, lowered, module_find(lowered, invokes.at[i]->text), totals);
        turn = is_branch ? max_int(turn, part) : checked_add(ctx, turn, part);
    }
    const Property *steps = function_property(function, PROPERTY_STEPS);
    *total = checked_mul(ctx, turn, steps ? steps->number : 1);
    return *total;
}

/* Of the constants in `code` that `uses` has not yet counted. */
static int64_t new_constant_bytes(Context *ctx, const Node *code, Map *uses)
{
    int64_t bytes = 0;
    Nodes constants = code ? find_nodes(ctx, code, OP_CONSTANT) : NO_NODES;
    for (int k = 0; k < constants.count; k++)
        if ((*map_counter(ctx, uses, constants.at[k]))++ == 0)
            bytes += type_bytes(ctx, constants.at[k]->type);
    return bytes;
}

/* Of the whole module if `invoke` is NULL. */
static int64_t weight_bytes(Context *ctx, const Module *lowered, const Node *invoke)
{
    Map uses = {0}, reached = {0};
    int64_t bytes = new_constant_bytes(ctx, invoke, &uses);
    if (invoke) {
        const Function *layer = module_find(lowered, invoke->text);
        reached = reached_functions(ctx, lowered, (Functions){&layer, 1, 1});
    }
    for (int i = 0; i < lowered->functions.count; i++)
        if (!invoke || map_get_name(&reached, lowered->functions.at[i]->name))
            bytes += new_constant_bytes(ctx, lowered->functions.at[i]->body, &uses);
    return bytes;
}

static LayerCost layer_cost(Context *ctx, const Module *lowered, const Node *invoke, Map *totals)
{
    const Function *layer = module_find(lowered, invoke->text);
    const Property *summary = function_property(layer, PROPERTY_SUMMARY);
    return (LayerCost){layer->name, summary && summary->text ? summary->text : "", invoke->origin,
                       multiply_adds(ctx, lowered, layer, totals), weight_bytes(ctx, lowered, invoke)};
}

static int64_t total_bytes(Context *ctx, Nodes buffers)
{
    int64_t bytes = 0;
    for (int i = 0; i < buffers.count; i++)
        bytes += type_bytes(ctx, buffers.at[i]->type);
    return bytes;
}

Costs model_costs(Context *ctx, const Module *lowered)
{
    const Function *entry = module_entry(lowered);
    Costs costs = {.weight_bytes = weight_bytes(ctx, lowered, NULL),
                   .live_bytes = number_property(entry, PROPERTY_LIVE_BYTES),
                   .kept_bytes = state_bytes(ctx, lowered),
                   .device_bytes = device_buffer_bytes(ctx, lowered)};
    if (entry->scratch.count > 0) {
        costs.workspace_bytes = type_bytes(ctx, entry->scratch.at[0]->type);
        costs.arena_bytes = total_bytes(ctx, nodes_from(entry->scratch, 1));
    }
    for (int i = 0; i < lowered->states.count; i++)
        costs.weight_bytes += (int64_t)tensor_bytes(lowered->states.at[i].reset);
    if (lowered->preparation)
        costs.kept_bytes = total_bytes(ctx, module_entry(lowered->preparation->module)->outputs);
    Map totals = {0};
    Nodes invokes = find_nodes(ctx, entry->body, OP_INVOKE);
    for (int i = 0; i < invokes.count; i++) {
        PUSH(ctx, costs.layers, layer_cost(ctx, lowered, invokes.at[i], &totals));
        costs.multiply_adds = checked_add(ctx, costs.multiply_adds, LAST(costs.layers).multiply_adds);
    }
    return costs;
}
