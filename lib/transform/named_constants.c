#include "transform/named_constants.h"

#include "ir/build.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "support/suggest.h"
#include "support/text.h"

Nodes constants_in(Context *ctx, const Function *graph)
{
    NodeVector constants = {0};
    Map seen = {0};
    Nodes order = graph_nodes(ctx, graph);
    for (int i = 0; i < order.count; i++) {
        Nodes found = order.at[i]->function ? constants_in(ctx, order.at[i]->function) : (Nodes){order.at + i, 1};
        for (int j = 0; j < found.count; j++)
            if (found.at[j]->op == OP_CONSTANT && ++*map_counter(ctx, &seen, found.at[j]) == 1)
                PUSH(ctx, constants, found.at[j]);
    }
    return AS_NODES(constants);
}

const Node *constant_named(Context *ctx, const Function *graph, const char *name)
{
    Nodes constants = constants_in(ctx, graph);
    StringVector known = {0};
    const Node *found = NULL;
    for (int i = 0; i < constants.count; i++) {
        if (constants.at[i]->name)
            PUSH(ctx, known, constants.at[i]->name);
        if (!string_equal(constants.at[i]->name, name))
            continue;
        if (found)
            fail(ctx, TENON_INVALID_INPUT, "several constants are named \"%s\"; rename all but one", name);
        found = constants.at[i];
    }
    for (int i = 0; i < graph->inputs.count; i++)
        if (graph->inputs.at[i]->name)
            PUSH(ctx, known, graph->inputs.at[i]->name);
    if (!found)
        fail(ctx, TENON_INVALID_INPUT, "the model has no input or weights named \"%s\"%s", name,
             suggest_name(ctx, name, known));
    return found;
}

/* A lambda that uses one of the constants now captures its stand-in. */
static const Node *capture_constants(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Nodes *wanted = rewriter->state;
    Nodes inside = node->function ? constants_in(ctx, node->function) : NO_NODES;
    NodeVector used = {0};
    for (int i = 0; i < inside.count; i++)
        if (nodes_find(*wanted, inside.at[i]) >= 0)
            PUSH(ctx, used, inside.at[i]);
    if (used.count == 0)
        return node;
    return make_lambda(ctx, with_inputs_for(ctx, node->function, AS_NODES(used)),
                       nodes_join(ctx, node->in, rewrite_all(rewriter, AS_NODES(used))));
}

const Function *with_inputs_for(Context *ctx, const Function *graph, Nodes constants)
{
    Nodes inputs = renew_variables(ctx, constants);
    Rewriter rewriter = {ctx, &constants, .after = capture_constants};
    for (int i = 0; i < constants.count; i++)
        map_put(ctx, &rewriter.done, constants.at[i], inputs.at[i]);
    Function *changed = function_copy(ctx, rewrite_graph(&rewriter, graph));
    changed->inputs = nodes_join(ctx, graph->inputs, inputs);
    return changed;
}

const Function *constants_as_inputs(Context *ctx, const Function *graph, StringVector names)
{
    NodeVector constants = {0};
    for (int i = 0; i < names.count; i++)
        PUSH(ctx, constants, constant_named(ctx, graph, names.at[i]));
    return with_inputs_for(ctx, graph, AS_NODES(constants));
}
