#include "codegen_c/command/references.h"

#include "ir/call.h"
#include "ir/closure.h"
#include "ir/rewrite.h"

typedef struct Cutter {
    const Module *module;
    const Function *graph;
    Map invokes;    /* by the value of the graph that each stands for */
    Map references; /* by invoke */
} Cutter;

static const LayerSource *source_of(const LayerSources *sources, const Node *statement)
{
    return statement->op == OP_INVOKE ? map_get(&sources->by_origin, statement->origin) : NULL;
}

/* Any of its layers knows. NULL if they only copy, or it was written as a kernel. */
static const LayerSource *source_of_caller(const LayerSources *sources, const Function *caller)
{
    Nodes statements = caller->body->op == OP_SEQ ? caller->body->in : (Nodes){&caller->body, 1};
    for (int i = 0; i < statements.count; i++)
        if (source_of(sources, statements.at[i]))
            return source_of(sources, statements.at[i]);
    return NULL;
}

const Function *source_of_entry(const LayerSources *sources, const Module *lowered)
{
    const LayerSource *source = source_of_caller(sources, module_entry(lowered));
    return source ? source->graph : module_entry(sources->first_module);
}

static Reference *add_reference(Context *ctx, Cutter *cutter, const Node *invoke, const Function *function)
{
    Reference *reference = NEW(ctx, Reference);
    *reference = (Reference){cutter->module, function};
    map_put(ctx, &cutter->references, invoke, reference);
    return reference;
}

static const Function *function_giving(Context *ctx, const Cutter *cutter, Nodes results)
{
    NodeVector tensors = {0};
    Nodes order = graph_order(ctx, results);
    for (int i = 0; i < order.count; i++)
        if (order.at[i]->op == OP_VAR)
            PUSH(ctx, tensors, order.at[i]);
    Nodes scalars = scalar_variables(ctx, function_parameters(ctx, cutter->graph));
    return graph_function(ctx, cutter->graph->name, nodes_join(ctx, scalars, AS_NODES(tensors)), results,
                          NEW_ARRAY(ctx, const char *, results.count));
}

/* Cuts the graph after each value that a layer computes. */
static const Node *cut_after_layer(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Cutter *cutter = rewriter->state;
    const Node *original = rewriter->original;
    const Node *whole = original->op == OP_GET ? map_get(&cutter->invokes, original->in.at[0]) : NULL;
    if (whole)
        return ((const Reference *)map_get(&cutter->references, whole))->stand_ins.at[node_int(node, ATTR_INDEX)];
    const Node *invoke = map_get(&cutter->invokes, original);
    if (!invoke)
        return node;
    Reference *reference = add_reference(ctx, cutter, invoke, function_giving(ctx, cutter, results_of(ctx, node)));
    reference->stand_ins = renew_variables(ctx, reference->function->outputs);
    return is_tensor(node) ? reference->stand_ins.at[0] : node;
}

/* The position among the caller's outputs of a buffer, or of its copy on the host; or -1. */
static int output_position(const Function *caller, Nodes statements, const Node *buffer)
{
    for (int i = 0; i < statements.count; i++)
        if (statements.at[i]->op == OP_DOWNLOAD && statements.at[i]->in.at[1] == buffer)
            return nodes_find(caller->outputs, statements.at[i]->in.at[0]);
    return nodes_find(caller->outputs, buffer);
}

/* The compiler's own copies, to an output or into the state, stand for whatever the graph gives there. */
static void refer_to_results(Context *ctx, Cutter *cutter, const Site *start, const Node *invoke, Nodes results)
{
    const Function *layer = module_find(start->module, invoke->text);
    NodeVector given = {0};
    for (int i = 0; i < layer->outputs.count; i++) {
        int position = output_position(start->caller, statements_of(ctx, start->caller->body),
                                       invoke->in.at[layer->inputs.count + i]);
        if (position < 0)
            return;
        PUSH(ctx, given, results.at[position]);
    }
    add_reference(ctx, cutter, invoke, function_giving(ctx, cutter, AS_NODES(given)));
}

Map find_references(Context *ctx, const LayerSources *sources, const Site *start, bool is_entry)
{
    const LayerSource *source = source_of_caller(sources, start->caller);
    if (!source && !is_entry)
        return (Map){0};
    Cutter cutter = {source ? source->module : sources->first_module,
                     source ? source->graph : module_entry(sources->first_module)};
    Nodes invokes = calls_in(ctx, start->caller);
    if (cutter.graph->form != FORM_GRAPH) { /* the entry's only layer is this kernel */
        add_reference(ctx, &cutter, invokes.at[0], cutter.graph);
        return cutter.references;
    }
    for (int i = 0; i < invokes.count; i++)
        if (source_of(sources, invokes.at[i]))
            map_put(ctx, &cutter.invokes, source_of(sources, invokes.at[i])->value, invokes.at[i]);
    Nodes results = rewrite_graph(&(Rewriter){ctx, &cutter, .after = cut_after_layer}, cutter.graph)->results;
    for (int i = 0; i < invokes.count; i++)
        if (!source_of(sources, invokes.at[i]))
            refer_to_results(ctx, &cutter, start, invokes.at[i], results);
    return cutter.references;
}
