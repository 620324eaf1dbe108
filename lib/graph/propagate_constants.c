/*
 * If every use of a graph gives it the same known tensor for an input, the graph uses that tensor itself. So the
 * weights that the body of a loop captures are folded and packed like any others.
 */
#include "eval/eval.h"
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

typedef struct Propagator {
    Context *ctx;
    Known known;
    Map arguments; /* by the name of a callee: for each input, what all its uses so far give; or NULL */
} Propagator;

static bool names_function(const Node *node)
{
    return node->op == OP_CALL || node->op == OP_MAKE_CLOSURE;
}

/* The operands of a closure are its function's last inputs. */
static void note_use(Propagator *propagator, const Function *callee, Nodes operands)
{
    Context *ctx = propagator->ctx;
    const Node **agreed = map_get_name(&propagator->arguments, callee->name);
    bool is_first = !agreed;
    if (is_first) {
        agreed = NEW_ARRAY(ctx, const Node *, callee->inputs.count);
        map_put_name(ctx, &propagator->arguments, callee->name, agreed);
    }
    int own = callee->inputs.count - operands.count;
    for (int i = 0; i < callee->inputs.count; i++) {
        const Node *operand = i < own ? NULL : operands.at[i - own];
        bool suits = operand && is_tensor(operand) && operand->type == callee->inputs.at[i]->type &&
                     is_known(&propagator->known, operand);
        agreed[i] = suits && (is_first || agreed[i] == operand) ? operand : NULL;
    }
}

static void note_uses(Propagator *propagator, const Module *module, const Function *caller)
{
    Context *ctx = propagator->ctx;
    Nodes nodes = caller->form == FORM_GRAPH ? graph_nodes(ctx, caller) : calls_in(ctx, caller);
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.at[i];
        if (node->op == OP_LAMBDA)
            fail(ctx, TENON_BAD_USAGE, "PropagateConstants needs functions of the module; run LambdaLift before it");
        const Function *callee = names_function(node) || node->op == OP_INVOKE ? module_find(module, node->text) : NULL;
        if (callee && callee->form == FORM_GRAPH)
            note_use(propagator, callee, node->op == OP_INVOKE ? NO_NODES : node->in);
    }
}

static const Function *with_known_inputs(Context *ctx, const Function *graph, const Node *const *agreed)
{
    Rewriter binder = {ctx};
    NodeVector inputs = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        if (agreed[i])
            map_put(ctx, &binder.done, graph->inputs.at[i], agreed[i]);
        else
            PUSH(ctx, inputs, graph->inputs.at[i]);
    }
    Function *bound = function_copy(ctx, rewrite_graph(&binder, graph));
    bound->inputs = AS_NODES(inputs);
    return bound;
}

typedef struct Dropper {
    const Module *source;
    const Map *arguments;
} Dropper;

static const Node *drop_arguments(Rewriter *rewriter, const Node *node)
{
    const Dropper *dropper = rewriter->state;
    const Node **agreed = names_function(node) ? map_get_name(dropper->arguments, node->text) : NULL;
    if (!agreed)
        return node;
    int own = module_find(dropper->source, node->text)->inputs.count - node->in.count;
    NodeVector kept = {0};
    for (int i = 0; i < node->in.count; i++)
        if (!agreed[own + i])
            PUSH(rewriter->ctx, kept, node->in.at[i]);
    Node draft = *node;
    draft.in = AS_NODES(kept);
    return kept.count == node->in.count ? node : node_make(rewriter->ctx, draft);
}

static const Module *propagate_constants(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Propagator propagator = {ctx, {ctx}};
    /* These have uses that would be seen too late, or not at all. */
    Functions fixed = recursive_functions(ctx, module);
    PUSH(ctx, fixed, module_entry(module));
    for (int i = 0; i < fixed.count; i++)
        note_use(&propagator, fixed.at[i], NO_NODES);

    const Module *ordered = in_call_order(ctx, module);
    Map bound = {0};
    for (int i = ordered->functions.count - 1; i >= 0; i--) {
        const Function *function = ordered->functions.at[i];
        const Node **agreed = map_get_name(&propagator.arguments, function->name);
        if (agreed && function->form == FORM_GRAPH)
            function = with_known_inputs(ctx, function, agreed);
        map_put_name(ctx, &bound, function->name, function);
        note_uses(&propagator, module, function);
    }
    Module *result = NEW(ctx, Module);
    result->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = map_get_name(&bound, module->functions.at[i]->name);
        Rewriter dropper = {ctx, &(Dropper){module, &propagator.arguments}, .after = drop_arguments};
        PUSH(ctx, result->functions, function->form == FORM_GRAPH ? rewrite_graph(&dropper, function) : function);
    }
    return result;
}

const Pass propagate_constants_pass = {"PropagateConstants",
                                       "move known arguments into the graphs that always get them",
                                       .on_module = propagate_constants};
