/*
 * Replaces each switch, while_loop, scan and map by a call of a kernel of loops. The functions that those invoke stay
 * graphs, so their weights are packed as the entry's are, and StorageRewrite plans their memory.
 */
#include "graph/layers.h"
#include "ir/call_graph.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "lower/control_kernels.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Lowering {
    const Options *options;
    const Module *source;
    Layers layers;
    Map kernels; /* by name: those that this pass made */
} Lowering;

static bool is_control_flow(const Node *node)
{
    return node->op == OP_SWITCH || node->op == OP_WHILE_LOOP || node->op == OP_SCAN || node->op == OP_MAP;
}

static void require_first_order(Context *ctx, const Node *node)
{
    if (node->op == OP_LAMBDA)
        fail(ctx, TENON_BAD_USAGE, "LowerControlFlow needs functions of the module; run LambdaLift before it");
    if (op_has(node->op, TRAIT_CALLS) && !is_control_flow(node))
        fail(ctx, TENON_UNSUPPORTED, "%s cannot be compiled as it stands; run Differentiate and InlineCalls first",
             op_text(node->op));
    bool is_passed = node->type->kind == TYPE_FUNCTION && node->op != OP_MAKE_CLOSURE;
    for (int i = 0; i < node->in.count; i++)
        is_passed |= node->in.at[i]->type->kind == TYPE_FUNCTION && !is_control_flow(node);
    if (is_passed)
        fail(ctx, TENON_UNSUPPORTED,
             "generated code must know which function this is when it is compiled; call it where it is chosen");
}

static const Node *lower_operation(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Lowering *lowering = rewriter->state;
    require_first_order(ctx, node);
    if (!is_control_flow(node))
        return node;
    ControlKernel control = control_kernel(ctx, lowering->options, lowering->source, node);
    const char *name = add_layer(ctx, &lowering->layers, control.kernel);
    function_drop_property(control.kernel, PROPERTY_WANTED_NAME);
    map_put_name(ctx, &lowering->kernels, name, control.kernel);
    return graph_call(ctx, name, control.arguments, node->type);
}

/* Generated code starts at a function that nothing calls, so a recursive entry hands its work to a copy. */
static const Module *with_plain_entry(Context *ctx, const Module *module)
{
    const Function *entry = module_entry(module);
    Functions recursive = recursive_functions(ctx, module);
    Map reached = reached_functions(ctx, module, recursive);
    if (entry->form != FORM_GRAPH || !map_get_name(&reached, entry->name))
        return module;
    const char *name = string_printf(ctx, "%s_body", entry->name);
    while (module_find(module, name))
        name = string_printf(ctx, "%s_", name);
    Map new_names = {0};
    map_put_name(ctx, &new_names, entry->name, name);
    Module *changed = NEW(ctx, Module);
    changed->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *old = module->functions.at[i];
        Function *function = function_copy(ctx, old->form == FORM_GRAPH ? rename_callees(ctx, old, &new_names) : old);
        function->name = old == entry ? name : old->name;
        PUSH(ctx, changed->functions, function);
    }
    const Node *call = graph_call_function(ctx, module_find(changed, name), entry->inputs);
    Function *caller = function_copy(ctx, entry);
    caller->results = results_of(ctx, call);
    caller->effects = entry->is_impure ? nodes_copy(ctx, NODES(call)) : NO_NODES;
    PUSH(ctx, changed->functions, caller);
    return changed;
}

/* By the name of its function: the number of values that a closure captures. */
static Map count_captures(Context *ctx, const Module *module)
{
    Map counts = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        Nodes values = function->form == FORM_GRAPH ? graph_nodes(ctx, function) : NO_NODES;
        for (int j = 0; j < values.count; j++)
            if (values.at[j]->op == OP_MAKE_CLOSURE && values.at[j]->in.count > 0)
                map_put_name(ctx, &counts, values.at[j]->text, &values.at[j]->in.count);
    }
    return counts;
}

static const Function *with_captures_marked(Context *ctx, const Function *graph, const int *count)
{
    if (!count)
        return graph;
    Function *marked = function_copy(ctx, graph);
    function_set_property(ctx, marked, (Property){PROPERTY_FIRST_CAPTURE, .number = graph->inputs.count - *count});
    function_set_property(ctx, marked, (Property){PROPERTY_CAPTURES_END, .number = graph->inputs.count});
    return marked;
}

static const Module *lower_control_flow(Context *ctx, const Options *options, const Module *module)
{
    module = with_plain_entry(ctx, module);
    Lowering lowering = {options, module, start_layers(ctx, module)};
    Map captures = count_captures(ctx, module);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH) {
            function = rewrite_graph(&(Rewriter){ctx, &lowering, .after = lower_operation}, function);
            function = with_captures_marked(ctx, function, map_get_name(&captures, function->name));
        }
        PUSH(ctx, lowering.layers.module->functions, function);
    }
    Functions recursive = recursive_functions(ctx, lowering.layers.module);
    for (int i = 0; i < recursive.count; i++)
        if (map_get_name(&lowering.kernels, recursive.at[i]->name))
            function_set_property(ctx, map_get_name(&lowering.kernels, recursive.at[i]->name),
                                  (Property){PROPERTY_IS_RECURSIVE, .number = true});
    return in_call_order(ctx, lowering.layers.module);
}

const Pass lower_control_flow_pass = {"LowerControlFlow",
                                      "make each switch, while_loop, scan and map a kernel of loops",
                                      .on_module = lower_control_flow};
