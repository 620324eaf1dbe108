#include "codegen_c/command/costs.h"

#include "ir/call_graph.h"
#include "ir/state.h"
#include "ir/type.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "support/number.h"
#include "transform/stage.h"

typedef struct Work {
    int64_t multiply_adds;
    bool is_undercounted;
} Work;

typedef struct Counter {
    Context *ctx;
    ExampleSizes *sizes;
    const Module *lowered;
    Map work;      /* by planned function: the Work of one call */
    Map constants; /* by function: a NodeVector of those in it and in all that it invokes */
} Counter;

static int64_t number_property(const Function *function, const char *key)
{
    const Property *property = function_property(function, key);
    return property ? property->number : 0;
}

static Work layer_work(Counter *counter, const Function *layer, const Node *invoke)
{
    const Property *each = function_property(layer, PROPERTY_MULTIPLY_ADDS_EACH);
    if (!each)
        return (Work){number_property(layer, PROPERTY_MULTIPLY_ADDS)};
    int64_t results = example_elements(counter->sizes, invoke->in.at[layer->inputs.count]);
    return (Work){checked_mul(counter->ctx, each->number, results), each->number == 0};
}

/* Counts the dearest arm of a branch, and one turn of a loop or a recursion whose length is not known. */
static Work work_of(Counter *counter, const Node *invoke)
{
    Context *ctx = counter->ctx;
    const Function *function = module_find(counter->lowered, invoke->text);
    if (!is_planned(function))
        return layer_work(counter, function, invoke);
    if (map_get(&counter->work, function))
        return *(const Work *)map_get(&counter->work, function);
    Work *total = NEW(ctx, Work);
    map_put(ctx, &counter->work, function, total);
    bool is_branch =
        function_property(function, PROPERTY_IS_CONTROL_FLOW) && find_nodes(ctx, function->body, OP_IF).count > 0;
    int64_t turn = number_property(function, PROPERTY_MULTIPLY_ADDS);
    Nodes invokes = calls_in(ctx, function);
    for (int i = 0; i < invokes.count; i++) {
        Work part = work_of(counter, invokes.at[i]);
        turn = is_branch ? max_int(turn, part.multiply_adds) : checked_add(ctx, turn, part.multiply_adds);
        total->is_undercounted |= part.is_undercounted;
    }
    const Property *steps = function_property(function, PROPERTY_STEPS);
    total->multiply_adds = checked_mul(ctx, turn, steps ? steps->number : 1);
    return *total;
}

/* Adds the constants in `code` that `seen` has not yet counted. */
static void add_constants(Context *ctx, const Node *code, Map *seen, NodeVector *constants)
{
    Nodes found = code ? find_nodes(ctx, code, OP_CONSTANT) : NO_NODES;
    for (int k = 0; k < found.count; k++)
        if ((*map_counter(ctx, seen, found.at[k]))++ == 0)
            PUSH(ctx, *constants, found.at[k]);
}

static const NodeVector *reached_constants(Counter *counter, const Function *layer)
{
    Context *ctx = counter->ctx;
    if (map_get(&counter->constants, layer))
        return map_get(&counter->constants, layer);
    NodeVector *constants = NEW(ctx, NodeVector);
    Map seen = {0};
    Functions pending = {0};
    PUSH(ctx, pending, layer);
    while (pending.count > 0) {
        const Function *function = pending.at[--pending.count];
        if ((*map_counter(ctx, &seen, function))++ > 0)
            continue;
        add_constants(ctx, function->body, &seen, constants);
        Nodes invokes = calls_in(ctx, function);
        for (int i = 0; i < invokes.count; i++)
            PUSH(ctx, pending, module_find(counter->lowered, invokes.at[i]->text));
    }
    map_put(ctx, &counter->constants, layer, constants);
    return constants;
}

static int64_t total_bytes(Counter *counter, Nodes buffers)
{
    int64_t bytes = 0;
    for (int i = 0; i < buffers.count; i++)
        bytes = checked_add(counter->ctx, bytes, example_bytes(counter->sizes, buffers.at[i]));
    return bytes;
}

static int64_t layer_weight_bytes(Counter *counter, const Function *layer, const Node *invoke)
{
    const NodeVector *inside = reached_constants(counter, layer);
    NodeVector passed = {0};
    Map seen = {0};
    for (int i = 0; i < inside->count; i++)
        ++*map_counter(counter->ctx, &seen, inside->at[i]);
    add_constants(counter->ctx, invoke, &seen, &passed);
    return total_bytes(counter, AS_NODES(*inside)) + total_bytes(counter, AS_NODES(passed));
}

static int64_t model_weight_bytes(Counter *counter)
{
    const Module *lowered = counter->lowered;
    NodeVector constants = {0};
    Map seen = {0};
    for (int i = 0; i < lowered->functions.count; i++)
        add_constants(counter->ctx, lowered->functions.at[i]->body, &seen, &constants);
    int64_t bytes = total_bytes(counter, AS_NODES(constants));
    for (int i = 0; i < lowered->states.count; i++)
        bytes += (int64_t)tensor_bytes(lowered->states.at[i].reset);
    return bytes;
}

static const LayerCost *add_layer(Counter *counter, Costs *costs, const Node *invoke)
{
    const Function *layer = module_find(counter->lowered, invoke->text);
    const Property *summary = function_property(layer, PROPERTY_SUMMARY);
    Work work = work_of(counter, invoke);
    LayerCost *cost = NEW(counter->ctx, LayerCost);
    *cost = (LayerCost){layer->name,        summary && summary->text ? summary->text : "", invoke->origin,
                        work.multiply_adds, layer_weight_bytes(counter, layer, invoke),    work.is_undercounted};
    map_put(counter->ctx, &costs->by_invoke, invoke, cost);
    return cost;
}

static void add_layers(Counter *counter, Costs *costs)
{
    const Module *lowered = counter->lowered;
    Context *ctx = counter->ctx;
    Nodes invokes = calls_in(ctx, module_entry(lowered));
    for (int i = 0; i < invokes.count; i++) {
        PUSH(ctx, costs->layers, *add_layer(counter, costs, invokes.at[i]));
        costs->multiply_adds = checked_add(ctx, costs->multiply_adds, LAST(costs->layers).multiply_adds);
        costs->is_undercounted |= LAST(costs->layers).is_undercounted;
    }
    for (int i = 0; i < lowered->functions.count; i++) {
        const Function *graph = lowered->functions.at[i];
        invokes = function_property(graph, PROPERTY_WAS_GRAPH) ? calls_in(ctx, graph) : NO_NODES;
        for (int j = 0; j < invokes.count; j++)
            add_layer(counter, costs, invokes.at[j]);
    }
}

Costs model_costs(Context *ctx, const Module *lowered)
{
    const Function *entry = module_entry(lowered);
    Counter counter = {ctx, example_sizes(ctx, lowered), lowered};
    Costs costs = {.sizes = counter.sizes,
                   .weight_bytes = model_weight_bytes(&counter),
                   .live_bytes = number_property(entry, PROPERTY_LIVE_BYTES),
                   .kept_bytes = state_bytes(ctx, lowered),
                   .device_bytes = device_buffer_bytes(ctx, lowered)};
    if (entry->scratch.count > 0) {
        costs.workspace_bytes = example_bytes(counter.sizes, entry->scratch.at[0]);
        costs.arena_bytes = total_bytes(&counter, nodes_from(entry->scratch, 1));
    }
    if (lowered->preparation)
        costs.kept_bytes = total_bytes(&counter, module_entry(lowered->preparation->module)->outputs);
    add_layers(&counter, &costs);
    return costs;
}
