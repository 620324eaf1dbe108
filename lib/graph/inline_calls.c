/*
 * Replaces each call of a graph by its body, so that layers can fuse across it, and removes functions as values.
 * Afterwards no function takes or gives one, each call is by name, and each lambda is an operand of control flow.
 */
#include "graph/inliner.h"
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/budget.h"

static Nodes call_closure(Inliner *inliner, const Node *function, Nodes arguments, NodeVector *effects);

static Nodes emit(const Inliner *inliner, const Node *operation, NodeVector *effects)
{
    if (is_impure_call(inliner->source, operation))
        PUSH(inliner->ctx, *effects, operation);
    return results_of(inliner->ctx, operation);
}

/* Branches. */

/* Whether it is computed from scalars of the program's text alone. Weights never select code. */
static bool is_literal_index(Inliner *inliner, const Node *index)
{
    if (!is_known(&inliner->known, index))
        return false;
    Nodes sources = graph_order(inliner->ctx, NODES(index));
    for (int i = 0; i < sources.count; i++)
        if (!filling_of(sources.at[i]) && !op_has(sources.at[i]->op, TRAIT_ELEMENTWISE))
            return false;
    return true;
}

static int chosen_arm(Inliner *inliner, const Node *index, int count)
{
    double position = tensor_get_real(known_value(&inliner->known, index), 0);
    return position < 0 ? 0 : position >= count ? count - 1 : (int)position;
}

typedef struct Arm {
    Trace trace;
    Nodes results, leaves;
} Arm;

/* What each arm that has this leaf gives for it, if that is one value from outside; it need not go through them. */
static const Node *common_leaf(const Arm *arms, int count, int position)
{
    const Node *common = NULL;
    for (int i = 0; i < count; i++) {
        const Node *leaf = arms[i].leaves.at[position];
        if (leaf && (is_inside_trace(&arms[0].trace, leaf) || (common && leaf != common)))
            return NULL;
        common = leaf ? leaf : common;
    }
    return common;
}

static const char *name_of_closure(const Inliner *inliner, const Node *function)
{
    Closure closure;
    return known_closure(inliner->source, function, &closure) ? closure.function->name : function->name;
}

/* The switch gives the leaves of the arms' results, and those are put together again after it. */
static Nodes join_arms(Inliner *inliner, const Node *index, Nodes functions, Arm *arms, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    Nodes patterns = arms[0].results;
    for (int i = 1; i < functions.count; i++)
        for (int j = 0; j < patterns.count; j++)
            patterns =
                nodes_replace(ctx, patterns, j, join_patterns(&inliner->values, patterns.at[j], arms[i].results.at[j]));
    for (int i = 0; i < functions.count; i++)
        arms[i].leaves = flat_leaves(&inliner->values, patterns, arms[i].results);

    Nodes like = flat_leaves(&inliner->values, patterns, patterns);
    const Node **leaves = NEW_ARRAY(ctx, const Node *, like.count);
    IntVector passed = {0};
    for (int j = 0; j < like.count; j++) {
        leaves[j] = common_leaf(arms, functions.count, j);
        if (!leaves[j])
            PUSH(ctx, passed, j);
    }
    NodeVector closed = {0};
    for (int i = 0; i < functions.count; i++)
        PUSH(ctx, closed,
             close_trace(ctx, &arms[i].trace, name_of_closure(inliner, functions.at[i]), NO_NODES,
                         nodes_pick(ctx, fill_leaves(ctx, arms[i].leaves, like), AS_INTS(passed))));
    Nodes given = emit(inliner, graph_switch(ctx, index, AS_NODES(closed)), effects);
    for (int j = 0; j < passed.count; j++)
        leaves[passed.at[j]] = given.at[j];
    return values_from_leaves(&inliner->values, patterns, &(CallSizes){0}, (Nodes){leaves, like.count});
}

/* Calls that one of the functions. */
static Nodes branch(Inliner *inliner, const Node *index, Nodes functions, Nodes arguments, NodeVector *effects)
{
    if (functions.count == 1)
        return call_closure(inliner, functions.at[0], arguments, effects);
    if (is_literal_index(inliner, index))
        return call_closure(inliner, functions.at[chosen_arm(inliner, index, functions.count)], arguments, effects);
    Arm *arms = NEW_ARRAY(inliner->ctx, Arm, functions.count);
    for (int i = 0; i < functions.count; i++) {
        arms[i].trace = open_trace(inliner->ctx);
        arms[i].results = call_closure(inliner, functions.at[i], arguments, &arms[i].trace.effects);
    }
    return join_arms(inliner, index, functions, arms, effects);
}

/* Calls. */

static Nodes make_call(Inliner *inliner, Call call, NodeVector *effects)
{
    const Function *function = call.function;
    if (function->form != FORM_GRAPH)
        return inline_closure(inliner->ctx, (Closure){function}, call.arguments, effects);
    if (function->self || map_get(&inliner->recursive, function) || function_property(function, PROPERTY_KEEPS_CALLS))
        return keep_call(inliner, call, effects);
    return expand_call(inliner, call, effects);
}

/* Of a function that only a recursion without end could give, so that any values will do. */
static Nodes unreachable_results(Inliner *inliner, const Node *function)
{
    Context *ctx = inliner->ctx;
    Types types = result_types(function->type);
    NodeVector results = {0};
    for (int i = 0; i < types.count; i++)
        PUSH(ctx, results,
             types.at[i]->kind == TYPE_FUNCTION
                 ? make_choice(&inliner->values, types.at[i], (Choice){0})
                 : graph_fill(ctx, make_number(ctx, types.at[i]->dtype, 0), types.at[i]->shape));
    return AS_NODES(results);
}

static Nodes call_closure(Inliner *inliner, const Node *function, Nodes arguments, NodeVector *effects)
{
    Closure closure;
    if (known_closure(inliner->source, function, &closure))
        return make_call(inliner, (Call){closure.function, nodes_join(inliner->ctx, arguments, closure.captured)},
                         effects);
    Choice choice = choice_of(&inliner->values, function);
    if (choice.closures.count == 0)
        return unreachable_results(inliner, function);
    return branch(inliner, choice.tag, choice.closures, arguments, effects);
}

/* A result may have any shape with as many elements as the callee's output. */
static Nodes call_by_name(Inliner *inliner, const Node *call, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    const Function *callee = module_find(inliner->source, call->text);
    if (callee->form != FORM_GRAPH)
        return emit(inliner, call, effects);
    Nodes wanted = results_of(ctx, call);
    Nodes results = make_call(inliner, (Call){callee, call->in, wanted}, effects);
    for (int i = 0; i < results.count; i++)
        if (is_tensor(results.at[i]))
            results = nodes_replace(ctx, results, i, graph_reshape(ctx, results.at[i], shape_of(wanted.at[i])));
    return results;
}

/* Loops. */

/* The type of what the functions of a loop are given for the operand that is `position` after them. */
static const Type *stepped_operand_type(Context *ctx, const Node *loop, int position)
{
    const Node *operand = loop->in.at[2 + position];
    if (loop->op == OP_WHILE_LOOP || position < node_int(loop, ATTR_CARRIES))
        return operand->type;
    int64_t axis = loop->op == OP_MAP ? node_ints(loop, ATTR_IN_AXES).at[position] : 0;
    return tensor_type(ctx, dtype_of(operand),
                       nodes_pick(ctx, shape_of(operand), other_axes(ctx, INTS(axis), rank_of(operand))));
}

/* A lambda that does what the function does in this loop, and captures only tensors and scalars. */
static const Node *plain_body(Inliner *inliner, const Node *loop, const Node *function)
{
    Context *ctx = inliner->ctx;
    Trace trace = open_trace(ctx);
    Closure closure;
    bool has_names = known_closure(inliner->source, function, &closure);
    NodeVector parameters = {0};
    for (int i = 0; i < loop->in.count - 2; i++)
        PUSH(
            ctx, parameters,
            make_var(ctx, has_names ? closure.function->inputs.at[i]->name : NULL, stepped_operand_type(ctx, loop, i)));
    Nodes results = call_closure(inliner, function, AS_NODES(parameters), &trace.effects);
    return close_trace(ctx, &trace, name_of_closure(inliner, function), AS_NODES(parameters), results);
}

static Nodes expand_loop(Inliner *inliner, const Node *loop, NodeVector *effects)
{
    Nodes operands = loop->in;
    for (int i = 0; i < 2; i++)
        if (is_closure(operands.at[i]))
            operands = nodes_replace(inliner->ctx, operands, i, plain_body(inliner, loop, operands.at[i]));
    return emit(inliner, node_with(inliner->ctx, loop, operands), effects);
}

/* Graphs. */

/* Its operands are expanded already. */
static Nodes expand_operation(Inliner *inliner, const Node *node, NodeVector *effects)
{
    switch (node->op) {
    case OP_CALL:
        return call_by_name(inliner, node, effects);
    case OP_INVOKE_CLOSURE:
    case OP_INVOKE_PURE_CLOSURE:
        return call_closure(inliner, node->in.at[0], nodes_from(node->in, 1), effects);
    case OP_SWITCH:
        return branch(inliner, node->in.at[0], nodes_from(node->in, 1), NO_NODES, effects);
    case OP_WHILE_LOOP:
    case OP_SCAN:
    case OP_MAP:
        return expand_loop(inliner, node, effects);
    default:
        if (op_has(node->op, TRAIT_CALLS))
            fail(inliner->ctx, TENON_BAD_USAGE,
                 "InlineCalls cannot run while there is a %s; run Differentiate and DropDerivativeHints first",
                 op_text(node->op));
        return nodes_copy(inliner->ctx, NODES(node));
    }
}

/* Expands the nodes from `first_id` on. The old effects come first in their order, and so the new ones keep it. */
static Nodes expand_since(Inliner *inliner, int first_id, Nodes old_effects, Nodes results, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    if (++inliner->depth > MAX_INLINING_DEPTH)
        fail(ctx, TENON_UNSUPPORTED, "calls nest more than %d deep; use a loop", MAX_INLINING_DEPTH);
    const Origin *origin = ctx->origin;
    Rewriter rewriter = {ctx};
    Map expansions = {0};
    Nodes order = graph_order_since(ctx, nodes_join(ctx, old_effects, results), first_id);
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i];
        ctx->origin = node->origin;
        Nodes given = node->op == OP_GET ? nodes_from(*(const Nodes *)map_get(&expansions, node->in.at[0]),
                                                      (int)node_int(node, ATTR_INDEX))
                                         : expand_operation(inliner, rewrite_operands(&rewriter, node), effects);
        if (node->type->kind == TYPE_TUPLE)
            map_put(ctx, &expansions, node, arena_copy(ctx, &given, 1, sizeof given));
        else
            map_put(ctx, &rewriter.done, node, node_name(given.at[0], node->name));
    }
    ctx->origin = origin;
    inliner->depth--;
    return rewrite_all(&rewriter, results);
}

Nodes expand_call(Inliner *inliner, Call call, NodeVector *effects)
{
    Context *ctx = inliner->ctx;
    int first_id = ctx->node_count;
    NodeVector copied = {0};
    Nodes results = instantiate(ctx, call.function, nodes_join(ctx, call.arguments, call.results), &copied);
    admit_built_nodes(ctx, &inliner->inlined_nodes, graph_order_since(ctx, results, first_id).count);
    return expand_since(inliner, first_id, AS_NODES(copied), results, effects);
}

Nodes expand_graph(Inliner *inliner, const Function *graph, NodeVector *effects)
{
    if (inliner->depth == 0)
        inliner->inlined_nodes = 0;
    return expand_since(inliner, 0, graph->effects, graph->results, effects);
}

static const Module *inline_calls(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    check_can_be_entry(ctx, module_entry(module));
    Inliner inliner = {ctx, module, NEW(ctx, Module), {ctx, module}, {ctx}};
    inliner.result->entry = module->entry;
    CallGroups groups = call_groups(ctx, module);
    Functions order = {0};
    for (int i = 0; i < groups.count; i++) {
        for (int j = 0; j < groups.at[i].members.count; j++) {
            PUSH(ctx, order, groups.at[i].members.at[j]);
            if (groups.at[i].is_recursive)
                map_put(ctx, &inliner.recursive, LAST(order), module);
        }
    }
    for (int i = 0; i < order.count; i++) {
        if (order.at[i]->form == FORM_GRAPH)
            keep_function(&inliner, order.at[i]);
        else
            PUSH(ctx, inliner.result->functions, order.at[i]);
    }
    return inliner.result;
}

const Pass inline_calls_pass = {"InlineCalls", "replace calls of graph functions by their bodies, and remove closures",
                                .on_module = inline_calls};
