/*
 * A C function cannot ask a pointer for its shape, so each symbolic size becomes a scalar input, after the others, and
 * each call passes it. The entry keeps its signature in the IR; generated C adds its sizes in the same way.
 */
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

bool is_added_size(const Function *function, int position)
{
    const Property *added = function_property(function, PROPERTY_ADDED_SIZES);
    return added && position < function->inputs.count && function->inputs.count - position <= added->number;
}

const Function *with_explicit_sizes(Context *ctx, const Function *function)
{
    Nodes sizes = implicit_sizes(ctx, function);
    if (sizes.count == 0)
        return function;
    Function *explicit = function_copy(ctx, function);
    explicit->inputs = nodes_join(ctx, function->inputs, sizes);
    function_set_property(ctx, explicit, (Property){PROPERTY_ADDED_SIZES, .number = sizes.count});
    return explicit;
}

static const Node *pass_sizes(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Function *callee =
        node->op == OP_CALL || node->op == OP_INVOKE ? map_get_name(rewriter->state, node->text) : NULL;
    if (!callee)
        return node;
    CallSizes sizes =
        call_sizes(ctx, callee, node->op == OP_CALL ? nodes_join(ctx, node->in, results_of(ctx, node)) : node->in);
    Nodes inputs = nodes_join(ctx, (Nodes){node->in.at, callee->inputs.count},
                              shape_in_caller(ctx, &sizes, implicit_sizes(ctx, callee)));
    return node_with(ctx, node, nodes_join(ctx, inputs, nodes_from(node->in, callee->inputs.count)));
}

static const Module *make_unpacked_api(Context *ctx, const Options *options, const Module *module)
{
    (void)options;
    Map changed = {0}; /* by name: the functions that take more inputs now, as they were */
    Module *unpacked = NEW(ctx, Module);
    unpacked->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (!string_equal(function->name, module->entry) && implicit_sizes(ctx, function).count > 0)
            map_put_name(ctx, &changed, function->name, function);
    }
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        Rewriter rewriter = {ctx, &changed, .after = pass_sizes};
        if (function->form == FORM_GRAPH)
            function = rewrite_graph(&rewriter, function);
        else if (function->form == FORM_LOOPS)
            function = rewrite_kernel(&rewriter, function);
        PUSH(ctx, unpacked->functions,
             map_get_name(&changed, function->name) ? with_explicit_sizes(ctx, function) : function);
    }
    return unpacked;
}

const Pass make_unpacked_api_pass = {"MakeUnpackedAPI", "pass symbolic sizes as scalar arguments",
                                     .on_module = make_unpacked_api};
