#include "read/onnx/scope.h"

#include <string.h>

#include "support/budget.h"

static const Node left_out; /* the value of a function's input that its call omits */

static Context *context_of(const Scope *scope)
{
    return scope->reading->blank_call.ctx;
}

Scope *open_scope(Scope draft)
{
    Context *ctx = context_of(&draft);
    if (draft.depth > MAX_SUBGRAPH_NESTING)
        fail(ctx, TENON_UNSUPPORTED,
             "recursion, and subgraphs or functions that nest more than %d deep, are not supported",
             MAX_SUBGRAPH_NESTING);
    Scope *scope = arena_copy(ctx, &draft, 1, sizeof draft);
    for (int i = 0; i < scope->graph->initializers.count; i++)
        map_put_name(ctx, &scope->initializers, scope->graph->initializers.at[i].name,
                     &scope->graph->initializers.at[i]);
    return scope;
}

static Scope *open_inner_scope(Scope *outer, const OnnxGraph *graph)
{
    return open_scope((Scope){outer->reading, graph, outer->opset, outer, outer->caller, outer->depth + 1});
}

void define_value(Scope *scope, const char *name, const Node *value)
{
    if (map_get_name(&scope->values, name))
        fail(context_of(scope), TENON_INVALID_INPUT, "the value \"%s\" is defined twice", name);
    map_put_name(context_of(scope), &scope->values, name, value ? node_name(value, name) : &left_out);
}

/* An initialiser is decoded at its first use, so an unused one may have any type. */
static const Node *initializer_value(Reading *reading, const OnnxInitializer *initializer)
{
    Context *ctx = reading->blank_call.ctx;
    if (!map_get(&reading->constants, initializer)) {
        const Origin *user = ctx->origin;
        Origin *origin = NEW(ctx, Origin), *file = NEW(ctx, Origin);
        *origin = (Origin){.file = user->file, .node = initializer->name, .kind = "initialiser"};
        file->file = user->file;
        ctx->origin = origin;
        const Tensor *tensor = initializer->is_sparse
                                   ? onnx_decode_sparse_tensor(ctx, initializer->tensor, reading->files)
                                   : onnx_decode_tensor(ctx, initializer->tensor, reading->files);
        ctx->origin = file;
        map_put(ctx, &reading->constants, initializer, graph_constant(ctx, tensor, initializer->name));
        ctx->origin = user;
    }
    return map_get(&reading->constants, initializer);
}

/* NULL for an input that is left out. */
static const Node *find_value(Scope *innermost, const char *name)
{
    if (!*name)
        return NULL;
    Context *ctx = context_of(innermost);
    for (Scope *scope = innermost; scope; scope = scope->outer) {
        const OnnxInitializer *initializer = map_get_name(&scope->initializers, name);
        if (initializer && !map_get_name(&scope->values, name))
            define_value(scope, name, initializer_value(scope->reading, initializer));
        const Node *value = map_get_name(&scope->values, name);
        if (value)
            return value == &left_out ? NULL : value;
    }
    fail(ctx, TENON_INVALID_INPUT, "\"%s\" is not an input, an initialiser or an earlier node's output", name);
}

static const Node *find_result(Scope *scope, const char *name)
{
    const Node *value = find_value(scope, name);
    if (!value)
        fail(context_of(scope), TENON_INVALID_INPUT, "the output \"%s\" has no value", name);
    return value;
}

/* A copy in which each reference has the caller's attribute in its place, or is gone if there is none. */
static OnnxNode *with_references_resolved(const Scope *scope, const OnnxNode *node)
{
    Context *ctx = context_of(scope);
    OnnxNode *copy = arena_copy(ctx, node, 1, sizeof *node);
    memset(&copy->attributes, 0, sizeof copy->attributes);
    for (int i = 0; i < node->attributes.count; i++) {
        const OnnxAttribute *own = &node->attributes.at[i], *source = own;
        if (own->reference && !scope->caller)
            fail(ctx, TENON_INVALID_INPUT, "the attribute \"%s\" is a reference outside a function", own->name);
        if (own->reference)
            source = onnx_find_attribute(scope->caller, own->reference);
        if (source) {
            PUSH(ctx, copy->attributes, *source);
            LAST(copy->attributes).name = own->name;
        }
    }
    return copy;
}

static Nodes build_function(Scope *scope, const OnnxFunction *function, OnnxNode *caller, Nodes inputs)
{
    Context *ctx = context_of(scope);
    const OnnxGraph *body = &function->body;
    if (inputs.count > body->inputs.count || caller->outputs.count > body->outputs.count)
        fail(ctx, TENON_INVALID_INPUT, "the function has only %d inputs and %d outputs", body->inputs.count,
             body->outputs.count);
    for (int i = 0; i < function->defaults.count; i++)
        if (!onnx_find_attribute(caller, function->defaults.at[i].name))
            PUSH(ctx, caller->attributes, function->defaults.at[i]);
    int opset = function->opset > 0 ? (int)function->opset : scope->opset;
    Scope *inner = open_scope((Scope){scope->reading, body, opset, NULL, caller, scope->depth + 1});
    for (int i = 0; i < body->inputs.count; i++)
        define_value(inner, body->inputs.at[i].name, i < inputs.count ? inputs.at[i] : NULL);
    return build_graph(inner);
}

bool hands_values_on(const char *operator_name)
{
    static const char *const names[] = {"ConcatFromSequence", "Gradient", "Identity", "If", "Loop", "Scan",
                                        "SplitToSequence"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (string_equal(operator_name, names[i]))
            return true;
    return strstr(operator_name, "Sequence") == operator_name || strstr(operator_name, "Optional") == operator_name;
}

void require_tensor(Context *ctx, const Node *value, const char *what)
{
    if (!is_tensor(value))
        fail(ctx, TENON_UNSUPPORTED, "sequences, maps and optional values are not supported as %s; use plain tensors",
             what);
}

static Nodes build_node(Scope *scope)
{
    Context *ctx = context_of(scope);
    const OnnxNode *node = &scope->graph->nodes.at[scope->position];
    Origin *origin = NEW(ctx, Origin);
    *origin = (Origin){.file = ctx->origin->file,
                       .node = onnx_node_label(node),
                       .kind = node->op_type,
                       .position = scope->reading->built_nodes + 1};
    ctx->origin = origin;
    admit_built_nodes(ctx, &scope->reading->built_nodes, 1);

    NodeVector inputs = {0};
    for (int i = 0; i < node->inputs.count; i++)
        PUSH(ctx, inputs, find_value(scope, node->inputs.at[i]));
    OnnxNode *resolved = with_references_resolved(scope, node);
    const OnnxFunction *function = onnx_find_function(ctx, scope->reading->model, node);
    if (function)
        return build_function(scope, function, resolved, AS_NODES(inputs));
    Call call = scope->reading->blank_call;
    call.node = resolved;
    call.opset = scope->opset;
    call.inputs = AS_NODES(inputs);
    call.scope = scope;
    return onnx_build_call(&call);
}

/* Builds the nodes before position `end`. The names in `fixed` keep the values that they have. */
static void build_nodes(Scope *scope, int end, const Map *fixed)
{
    Context *ctx = context_of(scope);
    const Origin *outer = ctx->origin;
    for (scope->position = 0; scope->position < end; scope->position++) {
        StringVector names = scope->graph->nodes.at[scope->position].outputs;
        Nodes outputs = build_node(scope);
        for (int i = 0; i < names.count; i++)
            if (*names.at[i] && !map_get_name(fixed, names.at[i]))
                define_value(scope, names.at[i], outputs.at[i]);
    }
    ctx->origin = outer;
}

Nodes build_graph(Scope *scope)
{
    build_nodes(scope, scope->graph->nodes.count, &(Map){0});
    NodeVector results = {0};
    for (int i = 0; i < scope->graph->outputs.count; i++)
        PUSH(context_of(scope), results, find_result(scope, scope->graph->outputs.at[i].name));
    return AS_NODES(results);
}

const OnnxGraph *graph_attribute(Call *call, const char *name)
{
    require_attribute(call, name);
    skip_attribute(call, name);
    const OnnxAttribute *attribute = onnx_find_attribute(call->node, name);
    if (attribute->type != ONNX_GRAPH)
        fail(call->ctx, TENON_INVALID_INPUT, "the attribute \"%s\" must be a graph", name);
    Map *decoded = &call->scope->reading->subgraphs;
    if (!map_get(decoded, attribute->bytes.at)) {
        OnnxGraph graph = onnx_decode_graph(call->ctx, attribute->bytes);
        map_put(call->ctx, decoded, attribute->bytes.at, arena_copy(call->ctx, &graph, 1, sizeof graph));
    }
    return map_get(decoded, attribute->bytes.at);
}

Nodes build_subgraph(Call *call, const OnnxGraph *graph, Nodes inputs)
{
    Scope *scope = open_inner_scope(call->scope, graph);
    int count = graph->inputs.count;
    while (count > inputs.count && map_get_name(&scope->initializers, graph->inputs.at[count - 1].name))
        count--;
    if (count != inputs.count)
        fail(call->ctx, TENON_INVALID_INPUT, "the subgraph has %d inputs, but must have %d", count, inputs.count);
    for (int i = 0; i < count; i++)
        define_value(scope, graph->inputs.at[i].name, inputs.at[i]);
    return build_graph(scope);
}

const Node *rebuild_with(Call *call, StringVector names, Nodes values, const char *result)
{
    Scope *scope = open_inner_scope(call->scope, call->scope->graph);
    Map fixed = {0};
    for (int i = 0; i < names.count; i++) {
        define_value(scope, names.at[i], values.at[i]);
        map_put_name(call->ctx, &fixed, names.at[i], values.at[i]);
    }
    build_nodes(scope, call->scope->position, &fixed);
    return find_result(scope, result);
}

Nodes remaining_inputs(Call *call, int first)
{
    NodeVector inputs = {0};
    for (int i = first; i < call->inputs.count; i++)
        PUSH(call->ctx, inputs, required_input(call, i));
    return AS_NODES(inputs);
}

const Node *give_outputs(Call *call, Nodes values)
{
    if (values.count < call->node->outputs.count)
        fail(call->ctx, TENON_INVALID_INPUT, "the node has %d outputs, but there are only %d values to give",
             call->node->outputs.count, values.count);
    for (int i = 1; i < values.count; i++)
        give_output(call, i, values.at[i]);
    return values.at[0];
}
