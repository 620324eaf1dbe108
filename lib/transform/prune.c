/*
 * Dead code. A walk from the results finds what is used, and drafts a smaller form of each call, branch and loop over
 * its old operands. A walk from the inputs then builds the graph.
 */
#include "ir/rewrite.h"
#include "transform/iteration.h"
#include "transform/masks.h"
#include "transform/partial.h"
#include "transform/signature.h"

typedef struct Pruner {
    Context *ctx;
    const Module *module;
    Map bodies; /* by function and used outputs, since loops ask again and again */
} Pruner;

/* An operation, and which of the old one's results it gives. */
typedef struct Draft {
    const Node *operation;
    const bool *has_result;
} Draft;

static const Function *prune_body(Pruner *pruner, const Function *graph, const bool *is_output_used);

/* Those that `graph` reads, those of its first `count` that are `wanted`, and those that give the sizes of all that. */
static bool *needed_inputs(Context *ctx, const Function *graph, const bool *wanted, int count)
{
    Nodes inputs = graph->inputs, order = graph_nodes(ctx, graph);
    bool *is_needed = mask_filled(ctx, inputs.count, false);
    mask_include(is_needed, wanted, count);
    Map read = set_of_nodes(ctx, nodes_having_op(ctx, order, OP_VAR));
    for (int i = 0; i < inputs.count; i++)
        is_needed[i] |= map_get(&read, inputs.at[i]) != NULL;
    for (bool changed = true; changed;) {
        changed = false;
        Nodes sizes = scalars_used(ctx, nodes_join(ctx, order, nodes_where(ctx, inputs, is_needed, true)));
        for (int i = 0; i < sizes.count; i++) {
            int source = find_size_source(inputs, sizes.at[i]);
            if (source < 0 || is_needed[source])
                continue;
            if (inputs.at[source] == sizes.at[i] ||
                find_size_source(nodes_where(ctx, inputs, is_needed, true), sizes.at[i]) < 0)
                changed = is_needed[source] = true;
        }
    }
    return is_needed;
}

static const Function *with_inputs(Context *ctx, const Function *graph, const bool *is_kept)
{
    Function *smaller = function_copy(ctx, graph);
    smaller->inputs = nodes_where(ctx, graph->inputs, is_kept, true);
    return smaller;
}

/* Functions that are called. */

typedef struct Callee {
    const Node *value;
    Closure closure; /* a lambda that does the same, and captures no function that it could hold itself */
} Callee;

static const Node *remake_closures(Context *ctx, const Node *value)
{
    if (!makes_closure(value))
        return value;
    Node draft = *value;
    for (int i = 0; i < value->in.count; i++)
        draft.in = nodes_replace(ctx, draft.in, i, remake_closures(ctx, value->in.at[i]));
    return node_make(ctx, draft);
}

/* For calls with arguments of these types. */
static Callee callee_of(const Pruner *pruner, const Node *value, Nodes like)
{
    Context *ctx = pruner->ctx;
    Closure closure;
    bool is_entered = can_enter(ctx, pruner->module, value, &closure);
    bool is_plain = is_entered && value->op == OP_LAMBDA;
    for (int i = 0; i < value->in.count; i++)
        is_plain &= !makes_closure(value->in.at[i]);
    if (is_plain)
        return (Callee){value, closure};

    Trace trace = open_trace(ctx);
    Nodes parameters = renew_variables(ctx, like);
    Nodes results = enter_function(ctx, pruner->module, is_entered ? remake_closures(ctx, value) : value, parameters,
                                   &trace.effects);
    const Node *lambda = close_trace(ctx, &trace, is_entered ? closure.function->name : NULL, parameters, results);
    Function *function = function_copy(ctx, lambda->function);
    if (is_entered && function_property(closure.function, PROPERTY_KEEPS_CALLS))
        function_set_property(ctx, function, *function_property(closure.function, PROPERTY_KEEPS_CALLS));
    return (Callee){value, {function, lambda->in}};
}

static bool *used_inputs(Pruner *pruner, Callee callee, const bool *is_output_used)
{
    return needed_inputs(pruner->ctx, prune_body(pruner, callee.closure.function, is_output_used), NULL, 0);
}

/* The function with only those parameters and outputs, and the captures that they need; itself if that is all. */
static const Node *shrink(Pruner *pruner, Callee callee, const bool *has_parameter, const bool *has_output)
{
    Context *ctx = pruner->ctx;
    const Function *whole = callee.closure.function, *body = prune_body(pruner, whole, has_output);
    int own = own_inputs(callee.closure).count;
    const bool *is_kept = needed_inputs(ctx, body, has_parameter, own);
    if (!mask_any(is_kept, whole->inputs.count, false) && body->outputs.count == whole->outputs.count)
        return callee.value;
    return make_lambda(ctx, with_inputs(ctx, body, is_kept),
                       nodes_where(ctx, callee.closure.captured, is_kept + own, true));
}

/* A rule for each operation. */

/* As a value it keeps its type, but may capture less. */
static const Node *draft_lambda(Pruner *pruner, const Node *lambda)
{
    Context *ctx = pruner->ctx;
    const Function *whole = lambda->function;
    const Function *body = prune_body(pruner, whole, mask_filled(ctx, whole->outputs.count, true));
    int own = whole->inputs.count - lambda->in.count;
    int fixed = body->self ? whole->inputs.count : own;
    const bool *is_kept = needed_inputs(ctx, body, mask_filled(ctx, fixed, true), fixed);
    if (body == whole && !mask_any(is_kept, whole->inputs.count, false))
        return lambda;
    return node_name(
        make_lambda(ctx, with_inputs(ctx, body, is_kept), nodes_where(ctx, lambda->in, is_kept + own, true)),
        lambda->name);
}

static bool all_are_graph_values(Nodes values)
{
    for (int i = 0; i < values.count; i++)
        if (!is_graph_value(values.at[i]))
            return false;
    return true;
}

/* A call, an invoke or a `remat`. NULL if it stays as it is. */
static const Node *draft_call(Pruner *pruner, const Node *node, const bool *is_used)
{
    Context *ctx = pruner->ctx;
    const Node *function = called_function(ctx, pruner->module, node);
    Nodes arguments = call_arguments(node);
    if (!can_enter(ctx, pruner->module, function, &(Closure){0}) || !all_are_graph_values(arguments))
        return NULL;
    Callee callee = callee_of(pruner, function, arguments);
    /* A call by name may give its results other shapes than the callee does; an invoke could not. */
    if (node->op == OP_CALL &&
        !type_equal(ctx, node->type, type_of_results(ctx, types_of(ctx, callee.closure.function->outputs))))
        return NULL;
    const bool *is_read = used_inputs(pruner, callee, is_used);
    const Node *smaller = shrink(pruner, callee, is_read, is_used);
    if (smaller == function)
        return NULL;
    arguments = nodes_where(ctx, arguments, is_read, true);
    if (node->op == OP_REMAT)
        return node_with(ctx, node, nodes_join(ctx, NODES(smaller), arguments));
    return graph_invoke(ctx, smaller, arguments);
}

static const Node *draft_switch(Pruner *pruner, const Node *node, const bool *is_used)
{
    Nodes operands = node->in;
    for (int i = 1; i < operands.count; i++)
        operands = nodes_replace(pruner->ctx, operands, i,
                                 shrink(pruner, callee_of(pruner, operands.at[i], NO_NODES), NULL, is_used));
    return node_with(pruner->ctx, node, operands);
}

/* Adds to `is_used` each carry that a used result depends on, after any number of steps. Gives the used inputs. */
static bool *close_over_carries(Pruner *pruner, Callee body, bool *is_used, int carries)
{
    bool *is_read = used_inputs(pruner, body, is_used);
    while (mask_include(is_used, is_read, carries))
        is_read = used_inputs(pruner, body, is_used);
    mask_include(is_read, is_used, carries);
    return is_read;
}

static const Node *draft_while(Pruner *pruner, const Node *node, bool *is_used)
{
    Context *ctx = pruner->ctx;
    static const bool verdict[] = {true};
    Nodes carries = nodes_from(node->in, 2);
    Callee condition = callee_of(pruner, node->in.at[0], carries), body = callee_of(pruner, node->in.at[1], carries);
    mask_include(is_used, used_inputs(pruner, condition, verdict), carries.count);
    close_over_carries(pruner, body, is_used, carries.count);
    Nodes functions = NODES(shrink(pruner, condition, is_used, verdict), shrink(pruner, body, is_used, is_used));
    return node_with(ctx, node, nodes_join(ctx, functions, nodes_where(ctx, carries, is_used, true)));
}

static const Node *draft_iteration(Pruner *pruner, const Node *node, bool *is_used)
{
    Context *ctx = pruner->ctx;
    Iteration whole = iteration_parts(ctx, node);
    Callee body = callee_of(pruner, whole.body, iteration_parameters(ctx, whole));
    const bool *is_read = close_over_carries(pruner, body, is_used, whole.carries.count);
    Iteration smaller = iteration_where(ctx, whole, is_read, is_used, true);
    smaller.body = shrink(pruner, body, is_read, is_used);
    return smaller.body == whole.body ? node : node_name(make_iteration(ctx, smaller), node->name);
}

static int result_count(const Node *node)
{
    return node->type->kind == TYPE_TUPLE ? node->type->parts.count : 1;
}

static Draft draft_operation(Pruner *pruner, const Node *node, bool *is_used)
{
    const Node *smaller = NULL;
    if (node->op == OP_LAMBDA)
        smaller = draft_lambda(pruner, node);
    else if (node->op == OP_SWITCH)
        smaller = draft_switch(pruner, node, is_used);
    else if (node->op == OP_WHILE_LOOP)
        smaller = draft_while(pruner, node, is_used);
    else if (node->op == OP_SCAN || node->op == OP_MAP)
        smaller = draft_iteration(pruner, node, is_used);
    else if (node->op == OP_CALL || node->op == OP_INVOKE_CLOSURE || node->op == OP_INVOKE_PURE_CLOSURE ||
             node->op == OP_REMAT)
        smaller = draft_call(pruner, node, is_used);
    return smaller ? (Draft){smaller, is_used} : (Draft){node, mask_filled(pruner->ctx, result_count(node), true)};
}

/* The two walks. */

typedef struct Walk {
    Context *ctx;
    int first_draft; /* nodes from this one on are not the graph's own */
    Map used;        /* for each operation that stays, a flag for each result */
    Map drafts;
    Rewriter built;
} Walk;

static bool *used_results(Walk *walk, const Node *operation)
{
    if (!map_get(&walk->used, operation))
        map_put(walk->ctx, &walk->used, operation, mask_filled(walk->ctx, result_count(operation), false));
    return map_get(&walk->used, operation);
}

static void use_values(Walk *walk, Nodes values)
{
    for (int i = 0; i < values.count; i++) {
        const Node *value = values.at[i];
        if (value->id >= walk->first_draft)
            use_values(walk, value->in);
        else if (is_graph_value(value))
            used_results(walk, value)[0] = true;
    }
}

static void draft_used(Pruner *pruner, Walk *walk, const Node *node)
{
    if (node->op == OP_GET) {
        used_results(walk, node->in.at[0])[node_int(node, ATTR_INDEX)] = true;
        return;
    }
    Draft *draft = NEW(walk->ctx, Draft);
    *draft = draft_operation(pruner, node, used_results(walk, node));
    map_put(walk->ctx, &walk->drafts, node, draft);
    use_values(walk, draft->operation->in);
}

static const Node *build_draft(Walk *walk, const Node *draft)
{
    NodeVector operands = {0};
    for (int i = 0; i < draft->in.count; i++) {
        const Node *operand = draft->in.at[i];
        bool is_drafted = is_graph_value(operand) && operand->id >= walk->first_draft;
        const Node *built = is_drafted ? build_draft(walk, operand) : rewrite(&walk->built, operand);
        PUSH(walk->ctx, operands, built);
    }
    return node_with(walk->ctx, draft, AS_NODES(operands));
}

static const Node *build_part(Walk *walk, const Node *get)
{
    const Draft *draft = map_get(&walk->drafts, get->in.at[0]);
    const Node *operation = rewrite(&walk->built, get->in.at[0]);
    if (operation == get->in.at[0])
        return get;
    int64_t index = 0;
    for (int i = 0; i < node_int(get, ATTR_INDEX); i++)
        index += draft->has_result[i];
    return results_of(walk->ctx, operation).at[index];
}

static const Function *prune_graph(Pruner *pruner, const Function *graph, const bool *is_output_used)
{
    Context *ctx = pruner->ctx;
    const Origin *origin = ctx->origin;
    Function *pruned = function_copy(ctx, graph);
    pruned->outputs = nodes_where(ctx, graph->outputs, is_output_used, true);
    pruned->results = nodes_where(ctx, graph->results, is_output_used, true);
    Nodes order = graph_nodes(ctx, pruned);
    Walk walk = {ctx, open_trace(ctx).first_id, .built = {ctx}};
    use_values(&walk, pruned->results);
    for (int i = 0; i < graph->effects.count; i++)
        used_results(&walk, graph->effects.at[i]);
    for (int i = order.count - 1; i >= 0; i--) {
        ctx->origin = order.at[i]->origin;
        if (map_get(&walk.used, order.at[i]))
            draft_used(pruner, &walk, order.at[i]);
    }
    bool changed = pruned->results.count != graph->results.count;
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        if (!map_get(&walk.used, node))
            continue;
        const Draft *draft = map_get(&walk.drafts, node);
        const Node *built = draft ? build_draft(&walk, draft->operation) : build_part(&walk, node);
        map_put(ctx, &walk.built.done, node, node_name(built, node->name));
        changed |= built != node;
    }
    ctx->origin = origin;
    pruned->results = rewrite_all(&walk.built, pruned->results);
    pruned->effects = rewrite_all(&walk.built, pruned->effects);
    pruned->returns_scalar = graph->returns_scalar && is_output_used[graph->outputs.count - 1];
    return changed ? pruned : graph;
}

/* With only the used outputs, but all its inputs. */
static const Function *prune_body(Pruner *pruner, const Function *graph, const bool *is_output_used)
{
    Context *ctx = pruner->ctx;
    IntVector key = {0};
    PUSH(ctx, key, (int64_t)(intptr_t)graph);
    for (int i = 0; i < graph->outputs.count; i++)
        PUSH(ctx, key, is_output_used[i]);
    size_t bytes = (size_t)key.count * sizeof *key.at;
    if (!map_get_bytes(&pruner->bodies, key.at, bytes))
        map_put_bytes(ctx, &pruner->bodies, key.at, bytes, prune_graph(pruner, graph, is_output_used));
    return map_get_bytes(&pruner->bodies, key.at, bytes);
}

const Function *prune_operations(const Program *program, const Function *graph)
{
    Pruner pruner = {program->ctx, program->module};
    return prune_body(&pruner, graph, mask_filled(program->ctx, graph->outputs.count, true));
}

/* A recursive lambda's own calls need all of it, so only its outermost call can shrink. */
static const Function *outermost_call(Context *ctx, const Function *graph)
{
    Function *outer = function_copy(ctx, graph);
    NodeVector effects = {0};
    outer->results = instantiate(ctx, graph, graph->inputs, &effects);
    outer->effects = AS_NODES(effects);
    outer->self = NULL;
    return outer;
}

Pruned prune_function(const Program *program, const Function *graph, const bool *is_output_used)
{
    Context *ctx = program->ctx;
    Pruner pruner = {ctx, program->module};
    const Function *body = prune_body(&pruner, graph->self ? outermost_call(ctx, graph) : graph, is_output_used);
    const bool *is_input_used = needed_inputs(ctx, body, NULL, 0);
    return (Pruned){with_inputs(ctx, body, is_input_used), is_input_used};
}
