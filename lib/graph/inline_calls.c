/* Replaces each call of a graph function by its body, so that layers can fuse across it. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

/* Sizes in types are not operands, so a callee's symbolic sizes are replaced here, in the types that are given. */
static const Node *settle_sizes(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (!is_tensor(node) || shape_is_fixed(shape_of(node)) || !op_has(node->op, TRAIT_TYPED))
        return NULL;
    NodeVector shape = {0};
    for (int axis = 0; axis < rank_of(node); axis++)
        PUSH(ctx, shape, simplify_index(ctx, NULL, rewrite(rewriter, shape_of(node).at[axis])));
    Node draft = *node;
    draft.in = rewrite_all(rewriter, node->in);
    draft.type = tensor_type(ctx, dtype_of(node), AS_NODES(shape));
    return node_make(ctx, draft);
}

static const Node *inline_call(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Function *callee = node->op == OP_CALL ? module_find(rewriter->state, node->text) : NULL;
    if (!callee || callee->form != FORM_GRAPH)
        return node;

    Rewriter body = {ctx, .before = settle_sizes};
    CallSizes sizes = call_sizes(ctx, callee, nodes_join(ctx, node->in, NODES(node)));
    for (int i = 0; i < sizes.vars.count; i++)
        map_put(ctx, &body.done, sizes.vars.at[i], sizes.values.at[i]);
    for (int i = 0; i < node->in.count; i++) {
        const Node *input = callee->inputs.at[i];
        const Node *argument = node->in.at[i];
        if (is_tensor(input))
            map_put(ctx, &body.done, input,
                    graph_reshape(ctx, argument, shape_in_caller(ctx, &sizes, shape_of(input))));
    }
    return graph_reshape(ctx, rewrite_graph(&body, callee)->results.at[0], shape_of(node));
}

static const Module *inline_calls(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Module *inlined = NEW(ctx, Module);
    inlined->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = rewrite_graph(&(Rewriter){ctx, inlined, .after = inline_call}, function);
        PUSH(ctx, inlined->functions, function);
    }
    return inlined;
}

const Pass inline_calls_pass = {"InlineCalls", "replace calls of graph functions by their bodies",
                                .on_module = inline_calls};
