/*
 * Splitting, pruning and changing parameters, as passes. A function asks for one by its properties. What is made of it
 * is added before it, and it then calls that, so the module computes what it did.
 */
#include <inttypes.h>

#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/number.h"
#include "support/suggest.h"
#include "support/text.h"
#include "transform/masks.h"
#include "transform/named_constants.h"
#include "transform/partial.h"
#include "transform/signature.h"

typedef struct Editor {
    Program program;
    Module *edited;
} Editor;

typedef const Function *(*Edit)(Editor *editor, const Function *graph);

static const Module *edit_graphs(Context *ctx, const Options *options, const Module *module, Edit edit)
{
    Editor editor = {{ctx, options, module}, NEW(ctx, Module)};
    editor.edited->entry = module->entry;
    const Origin *origin = ctx->origin;
    bool changed = false;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        const Function *edited = function->form == FORM_GRAPH ? edit(&editor, function) : function;
        PUSH(ctx, editor.edited->functions, edited);
        changed |= edited != function;
    }
    ctx->origin = origin;
    return changed ? editor.edited : module;
}

static const Function *add_function(Editor *editor, const Function *function, const char *suffix)
{
    Context *ctx = editor->program.ctx;
    Function *added = function_copy(ctx, function);
    added->name = string_printf(ctx, "%s_%s", function->name, suffix);
    for (int n = 2; module_find(editor->program.module, added->name) || module_find(editor->edited, added->name); n++)
        added->name = string_printf(ctx, "%s_%s_%d", function->name, suffix, n);
    added->properties.count = 0;
    PUSH(ctx, editor->edited->functions, added);
    return added;
}

/* Makes `caller` call a new function of the module, and gives the results. */
static Nodes call_added(Editor *editor, Function *caller, const Function *callee, const char *suffix, Nodes arguments)
{
    Context *ctx = editor->program.ctx;
    const Node *call = graph_call_function(ctx, add_function(editor, callee, suffix), arguments);
    if (callee->is_impure)
        caller->effects = nodes_join(ctx, caller->effects, NODES(call));
    return results_of(ctx, call);
}

static Function *without_body(Context *ctx, const Function *graph)
{
    Function *caller = function_copy(ctx, graph);
    caller->effects = caller->results = NO_NODES;
    return caller;
}

static int find_variable(Context *ctx, Nodes variables, const char *key, const char *word)
{
    int64_t position = -1;
    StringVector names = {0};
    for (int i = 0; i < variables.count; i++) {
        if (string_equal(variables.at[i]->name, word))
            return i;
        if (variables.at[i]->name)
            PUSH(ctx, names, variables.at[i]->name);
    }
    if (!parse_integer(word, &position) || position < 0 || position >= variables.count)
        fail(ctx, TENON_INVALID_INPUT, "%s lists \"%s\", which is neither a name nor a position below %d%s", key, word,
             variables.count, suggest_name(ctx, word, names));
    return (int)position;
}

/* A property that lists names or positions, with commas between. */
static Ints listed_positions(Context *ctx, const Function *graph, const char *key, Nodes variables)
{
    const Property *property = function_property(graph, key);
    const char *text = !property        ? ""
                       : property->text ? property->text
                                        : string_printf(ctx, "%" PRId64, property->number);
    StringVector words = *text ? string_split(ctx, text, ',') : (StringVector){0};
    IntVector positions = {0};
    for (int i = 0; i < words.count; i++)
        PUSH(ctx, positions, find_variable(ctx, variables, key, words.at[i]));
    return AS_INTS(positions);
}

static bool *listed_mask(Context *ctx, const Function *graph, const char *key, Nodes variables)
{
    Ints positions = listed_positions(ctx, graph, key, variables);
    bool *mask = mask_filled(ctx, variables.count, false);
    for (int i = 0; i < positions.count; i++)
        mask[positions.at[i]] = true;
    return mask;
}

static void report(Context *ctx, Function *function, const char *key, const bool *mask, int count)
{
    const char *positions = ints_join(ctx, ints_where(ctx, ints_range(ctx, 0, count), mask, true), ",");
    function_set_property(ctx, function, (Property){key, positions});
}

static const Function *split_on_request(Editor *editor, const Function *graph)
{
    Context *ctx = editor->program.ctx;
    if (!function_property(graph, "unknown_inputs"))
        return graph;
    bool *is_unknown = listed_mask(ctx, graph, "unknown_inputs", graph->inputs);
    for (int i = 0; i < graph->inputs.count; i++)
        if (is_unknown[i] && !is_graph_value(graph->inputs.at[i]))
            fail(ctx, TENON_INVALID_INPUT, "the scalar input \"%s\" is always known; make it a tensor of rank 0",
                 graph->inputs.at[i]->name);
    const Property *linearize = function_property(graph, "linearize");
    Split split =
        split_function(&editor->program, graph, is_unknown, listed_mask(ctx, graph, "forced_outputs", graph->outputs),
                       linearize && linearize->number ? SPLIT_TO_LINEARIZE : SPLIT_TO_STAGE);

    Function *caller = without_body(ctx, graph);
    Nodes known = call_added(editor, caller, split.known, "known", nodes_where(ctx, graph->inputs, is_unknown, false));
    Nodes late = nodes_join(ctx, nodes_where(ctx, graph->inputs, is_unknown, true), scalar_inputs(ctx, graph));
    Nodes unknown = call_added(editor, caller, split.unknown, "unknown",
                               nodes_join(ctx, nodes_from(known, known.count - split.residual_count), late));
    caller->results = nodes_merge(ctx, split.is_output_unknown, graph->outputs.count, known, unknown);
    report(ctx, caller, "unknown_outputs", split.is_output_unknown, graph->outputs.count);
    return caller;
}

/* The function keeps the work for its other outputs. With effects it keeps all, or they would happen twice. */
static const Function *prune_on_request(Editor *editor, const Function *graph)
{
    Context *ctx = editor->program.ctx;
    if (!function_property(graph, "used_outputs"))
        return graph;
    const bool *is_used = listed_mask(ctx, graph, "used_outputs", graph->outputs);
    Pruned pruned = prune_function(&editor->program, graph, is_used);
    Function *caller = function_copy(ctx, graph);
    report(ctx, caller, "used_inputs", pruned.is_input_used, graph->inputs.count);
    if (graph->is_impure) {
        add_function(editor, pruned.function, "pruned");
        return caller;
    }
    Nodes used = call_added(editor, caller, pruned.function, "pruned",
                            nodes_where(ctx, graph->inputs, pruned.is_input_used, true));
    caller->results =
        nodes_merge(ctx, is_used, graph->outputs.count, nodes_where(ctx, graph->results, is_used, false), used);
    return caller;
}

static const Function *reorder_on_request(Editor *editor, const Function *graph)
{
    Context *ctx = editor->program.ctx;
    if (!function_property(graph, "parameter_order"))
        return graph;
    Ints order = listed_positions(ctx, graph, "parameter_order", graph->inputs);
    if (!ints_equal(ints_sorted(ctx, order), ints_range(ctx, 0, graph->inputs.count)))
        fail(ctx, TENON_INVALID_INPUT, "parameter_order must list each of the %d inputs once", graph->inputs.count);
    Function *caller = without_body(ctx, graph);
    const Function *reordered = reorder_parameters(ctx, graph, order);
    caller->results = call_added(editor, caller, reordered, "reordered", reordered->inputs);
    return caller;
}

static const Function *open_constants(Editor *editor, const Function *graph)
{
    Context *ctx = editor->program.ctx;
    Nodes constants = constants_in(ctx, graph);
    if (constants.count == 0 || !string_equal(graph->name, editor->edited->entry))
        return graph;
    Function *caller = without_body(ctx, graph);
    caller->results = call_added(editor, caller, with_inputs_for(ctx, graph, constants), "open",
                                 nodes_join(ctx, graph->inputs, constants));
    return caller;
}

static const Node *close_call(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Editor *editor = rewriter->state;
    const Function *callee = node->op == OP_CALL ? module_find(editor->edited, node->text) : NULL;
    bool *is_constant = mask_filled(ctx, node->in.count, false);
    for (int i = 0; i < node->in.count; i++)
        is_constant[i] = node->in.at[i]->op == OP_CONSTANT;
    if (!callee || callee->form != FORM_GRAPH || !mask_any(is_constant, node->in.count, true))
        return node;
    /* The copy would have no way to learn the caller's sizes. */
    if (scalars_used(ctx, nodes_join(ctx, node->in, NODES(node))).count > 0)
        return node;
    const Function *closed = add_function(editor, bind_constants(ctx, callee, node->in), "closed");
    return graph_call(ctx, closed->name, nodes_where(ctx, node->in, is_constant, false), node->type);
}

static const Function *close_calls(Editor *editor, const Function *graph)
{
    return rewrite_graph(&(Rewriter){editor->program.ctx, editor, .after = close_call}, graph);
}

static const Function *prune_all(Editor *editor, const Function *graph)
{
    return prune_operations(&editor->program, graph);
}

#define GRAPH_PASS(pass, edit, name, summary)                                                   \
    static const Module *run_##edit(Context *ctx, const Options *options, const Module *module) \
    {                                                                                           \
        return edit_graphs(ctx, options, module, edit);                                         \
    }                                                                                           \
    const Pass pass = {name, summary, .on_module = run_##edit}

GRAPH_PASS(prune_operations_pass, prune_all, "RemoveUnusedOutputs",
           "drop the results, carries and arguments that nothing uses from calls, branches and loops");
GRAPH_PASS(split_function_pass, split_on_request, "SplitFunction",
           "split a function with unknown_inputs into a known and an unknown one");
GRAPH_PASS(prune_function_pass, prune_on_request, "PruneFunction",
           "make a function that gives only the used_outputs, from the inputs that those need");
GRAPH_PASS(reorder_parameters_pass, reorder_on_request, "ReorderParameters",
           "make a function that takes its inputs in the parameter_order");
GRAPH_PASS(constants_to_parameters_pass, open_constants, "ConstantsToParameters",
           "make a function that takes the entry's constants as parameters");
GRAPH_PASS(parameters_to_constants_pass, close_calls, "ParametersToConstants",
           "give each call with constant arguments a callee that holds them");
