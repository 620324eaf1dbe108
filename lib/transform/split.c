/* Splitting a graph by what is known; splitter.h has the method. */
#include "ir/call.h"
#include "ir/rewrite.h"
#include "support/text.h"
#include "transform/masks.h"
#include "transform/signature.h"
#include "transform/splitter.h"

Region open_region(Context *ctx)
{
    return (Region){open_trace(ctx).first_id};
}

bool is_unknown(const Splitter *splitter, const Node *value)
{
    return map_get(&splitter->unknown, value) != NULL;
}

bool *unknown_mask(const Splitter *splitter, Nodes values)
{
    bool *mask = mask_filled(splitter->ctx, values.count, false);
    for (int i = 0; i < values.count; i++)
        mask[i] = is_unknown(splitter, values.at[i]);
    return mask;
}

void mark_unknown(Splitter *splitter, Nodes values, const bool *mask)
{
    for (int i = 0; i < values.count; i++)
        if (mask[i] && is_graph_value(values.at[i]))
            map_put(splitter->ctx, &splitter->unknown, values.at[i], splitter);
}

Nodes place(Splitter *splitter, Region *region, const Node *operation, bool is_staged)
{
    Context *ctx = splitter->ctx;
    Nodes results = results_of(ctx, operation);
    mark_unknown(splitter, nodes_join(ctx, results, NODES(operation)), mask_filled(ctx, results.count + 1, is_staged));
    NodeVector *effects = is_staged ? &region->unknown_effects : &region->known_effects;
    if (is_impure_call(splitter->program->module, operation))
        PUSH(ctx, *effects, operation);
    return results;
}

static bool uses_hidden_size(const Splitter *splitter, const Node *node)
{
    Nodes sizes = splitter->hidden_sizes.count > 0 ? scalars_used(splitter->ctx, NODES(node)) : NO_NODES;
    for (int i = 0; i < sizes.count; i++)
        if (nodes_find(splitter->hidden_sizes, sizes.at[i]) >= 0)
            return true;
    return false;
}

static bool needs_staging(const Splitter *splitter, const Node *node)
{
    for (int i = 0; i < node->in.count; i++)
        if (is_unknown(splitter, node->in.at[i]))
            return true;
    if (splitter->purpose != SPLIT_TO_LINEARIZE && is_impure_call(splitter->program->module, node))
        return true;
    return (splitter->purpose == SPLIT_TO_LINEARIZE && node->op == OP_PULLBACK) || uses_hidden_size(splitter, node);
}

/* A call by name or of a closure. One that is all known is entered only to find which function it returns. */
static Nodes separate_invoke(Splitter *splitter, Region *region, const Node *node)
{
    Context *ctx = splitter->ctx;
    const Module *module = splitter->program->module;
    bool is_staged = needs_staging(splitter, node);
    if (!is_staged && !gives_function(node))
        return place(splitter, region, node, false);
    const Node *function = called_function(ctx, module, node);
    Closure closure;
    if (!can_enter(ctx, module, function, &closure))
        return place(splitter, region, node, is_staged);
    Nodes arguments = call_arguments(node);
    bool is_kept = is_staged && function_property(closure.function, PROPERTY_KEEPS_CALLS);
    Nodes results = (is_kept ? separate_kept_call : separate_call)(splitter, region, function, arguments);
    if (!is_tensor(node) || type_equal(ctx, node->type, results.at[0]->type))
        return results;
    return place(splitter, region, graph_reshape(ctx, results.at[0], shape_of(node)),
                 is_unknown(splitter, results.at[0]));
}

static Nodes separate_operation(Splitter *splitter, Region *region, const Node *node)
{
    if (node->op == OP_CALL || node->op == OP_INVOKE_CLOSURE || node->op == OP_INVOKE_PURE_CLOSURE)
        return separate_invoke(splitter, region, node);
    if (!needs_staging(splitter, node))
        return place(splitter, region, first_equal(splitter->ctx, &region->shared, node), false);
    switch (node->op) {
    case OP_SWITCH:
        return separate_switch(splitter, region, node);
    case OP_WHILE_LOOP:
        return separate_while(splitter, region, node);
    case OP_SCAN:
    case OP_MAP:
        if (uses_hidden_size(splitter, node->in.at[0]))
            break;
        return separate_iteration(splitter, region, node);
    case OP_REMAT:
        return separate_remat(splitter, region, node);
    case OP_CUSTOM_JVP:
    case OP_CUSTOM_VJP:
        /* Applied to tangents, it is part of a rule, and only what it computes matters. */
        if (splitter->purpose != SPLIT_TO_LINEARIZE)
            break;
        return separate_call(splitter, region, node->in.at[0], call_arguments(node));
    default:
        break;
    }
    return place(splitter, region, node, true);
}

/* `separated` holds the results of each operation so far. */
static Nodes separated_values(Context *ctx, const Map *separated, Nodes values)
{
    NodeVector found = {0};
    for (int i = 0; i < values.count; i++) {
        const Node *value = values.at[i];
        const Nodes *results = map_get(separated, value->op == OP_GET ? value->in.at[0] : value);
        PUSH(ctx, found, results ? results->at[value->op == OP_GET ? node_int(value, ATTR_INDEX) : 0] : value);
    }
    return AS_NODES(found);
}

/* Of the operations that were made since `first_id`. */
static Nodes separate_since(Splitter *splitter, Region *region, int first_id, Nodes effects, Nodes results)
{
    Context *ctx = splitter->ctx;
    const Origin *origin = ctx->origin;
    Map separated = {0};
    Nodes order = graph_order_since(ctx, nodes_join(ctx, effects, results), first_id);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (node->op == OP_GET)
            continue;
        ctx->origin = node->origin;
        Nodes *values = NEW(ctx, Nodes);
        *values =
            separate_operation(splitter, region, node_with(ctx, node, separated_values(ctx, &separated, node->in)));
        map_put(ctx, &separated, node, values);
    }
    ctx->origin = origin;
    return separated_values(ctx, &separated, results);
}

Nodes separate_call(Splitter *splitter, Region *region, const Node *function, Nodes arguments)
{
    Context *ctx = splitter->ctx;
    int first_id = open_region(ctx).first_id;
    NodeVector effects = {0};
    Nodes results = enter_function(ctx, splitter->program->module, function, arguments, &effects);
    return separate_since(splitter, region, first_id, AS_NODES(effects), results);
}

/* The two functions. */

static Nodes hidden_sizes(Context *ctx, const Function *graph, Nodes known_inputs)
{
    Nodes sizes = nodes_join(ctx, implicit_sizes(ctx, graph), scalar_inputs(ctx, graph));
    NodeVector hidden = {0};
    for (int i = 0; i < sizes.count; i++)
        if (find_size_source(known_inputs, sizes.at[i]) < 0)
            PUSH(ctx, hidden, sizes.at[i]);
    return AS_NODES(hidden);
}

/* Adds the known inputs that alone tell the unknown half one of its sizes. */
static Nodes with_size_sources(Context *ctx, Nodes residuals, Nodes known_inputs, Nodes other_inputs, Nodes roots)
{
    Nodes parameters = renew_variables(ctx, residuals);
    Nodes order = graph_order(ctx, copy_region(ctx, &(Region){0}, residuals, parameters, roots));
    Nodes sizes = scalars_used(ctx, nodes_join(ctx, order, other_inputs));
    for (int i = 0; i < sizes.count; i++) {
        int source = find_size_source(known_inputs, sizes.at[i]);
        if (source >= 0 && find_size_source(nodes_join(ctx, residuals, other_inputs), sizes.at[i]) < 0)
            residuals = nodes_join(ctx, residuals, NODES(known_inputs.at[source]));
    }
    return residuals;
}

static const Function *half_function(const Program *program, const Function *graph, Nodes inputs, Nodes outputs,
                                     Nodes effects, Nodes results)
{
    Function *half = function_copy(program->ctx, graph);
    half->inputs = inputs;
    half->outputs = outputs;
    half->effects = effects;
    half->results = results;
    half->is_impure = effects.count > 0;
    half->self = NULL;
    half->returns_scalar = false;
    return prune_operations(program, half);
}

static Nodes residual_variables(Context *ctx, Nodes residuals)
{
    NodeVector variables = {0};
    for (int i = 0; i < residuals.count; i++)
        PUSH(ctx, variables, make_var(ctx, string_printf(ctx, "residual_%d", i), residuals.at[i]->type));
    return AS_NODES(variables);
}

Split split_function(const Program *program, const Function *graph, const bool *is_input_unknown,
                     const bool *is_output_forced, SplitPurpose purpose)
{
    Context *ctx = program->ctx;
    Splitter splitter = {ctx, program, purpose};
    mark_unknown(&splitter, graph->inputs, is_input_unknown);
    const bool *is_late = unknown_mask(&splitter, graph->inputs);
    bool *is_early = mask_filled(ctx, graph->inputs.count, false);
    for (int i = 0; i < graph->inputs.count; i++)
        is_early[i] = !is_late[i] && (purpose != SPLIT_TO_PREPARE || is_graph_value(graph->inputs.at[i]));
    Nodes known_inputs = nodes_where(ctx, graph->inputs, is_early, true);
    Nodes late_inputs = nodes_join(ctx, nodes_where(ctx, graph->inputs, is_late, true), scalar_inputs(ctx, graph));
    splitter.hidden_sizes = hidden_sizes(ctx, graph, known_inputs);

    Region region = {0};
    NodeVector effects = {0};
    int first_id = open_region(ctx).first_id;
    Nodes results = instantiate(ctx, graph, graph->inputs, &effects);
    results = separate_since(&splitter, &region, first_id, AS_NODES(effects), results);
    bool *is_staged = unknown_mask(&splitter, results);
    if (is_output_forced)
        mask_include(is_staged, is_output_forced, results.count);

    Nodes staged = nodes_where(ctx, results, is_staged, true);
    Nodes roots = nodes_join(ctx, AS_NODES(region.unknown_effects), staged);
    Nodes residuals = find_residuals(&splitter, &region, staged, NULL);
    if (implicit_sizes(ctx, graph).count > 0)
        residuals = with_size_sources(ctx, residuals, known_inputs, late_inputs, roots);
    Nodes parameters = residual_variables(ctx, residuals);
    roots = copy_region(ctx, &region, residuals, parameters, roots);

    Split split = {.is_output_unknown = is_staged, .residual_count = residuals.count};
    Nodes known_outputs = nodes_where(ctx, graph->outputs, is_staged, false);
    split.known = half_function(
        program, graph, known_inputs, nodes_join(ctx, known_outputs, residual_variables(ctx, residuals)),
        AS_NODES(region.known_effects), nodes_join(ctx, nodes_where(ctx, results, is_staged, false), residuals));
    split.unknown = half_function(
        program, graph, nodes_join(ctx, parameters, late_inputs), nodes_where(ctx, graph->outputs, is_staged, true),
        (Nodes){roots.at, region.unknown_effects.count}, nodes_from(roots, region.unknown_effects.count));
    return split;
}
