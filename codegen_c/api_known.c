#include "codegen_c/api_known.h"

#include "codegen_c/api_arguments.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "support/text.h"
#include "transform/differentiate.h"

/* A graph that gives the tensor. Its inputs are the variables that it reaches, and the results of impure calls. */
static const Function *graph_giving(Context *ctx, const Module *module, const Node *tensor)
{
    Nodes order = graph_order(ctx, NODES(tensor));
    Rewriter rewriter = {ctx};
    NodeVector inputs = {0}, operands = {0};
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.at[i], *source = node->op == OP_GET ? node->in.at[0] : node;
        for (int j = 0; j < node->in.count; j++)
            PUSH(ctx, operands, node->in.at[j]);
        const char *name = NULL;
        if (node->op == OP_VAR)
            name = string_printf(ctx, "the parameter %s", node->name ? node->name : "without a name");
        else if (node->type->kind != TYPE_TUPLE && is_impure_call(module, source))
            name = string_printf(ctx, "the impure %s%s%s", op_text(source->op), source->text ? " of " : "",
                                 source->text ? source->text : "");
        if (name) {
            PUSH(ctx, inputs, make_var(ctx, name, node->type));
            map_put(ctx, &rewriter.done, node, LAST(inputs));
        }
    }
    Nodes scalars = scalar_variables(ctx, nodes_join(ctx, NODES(tensor), AS_NODES(operands)));
    const char *output = "output";
    Nodes all = nodes_join(ctx, AS_NODES(inputs), scalars);
    return rewrite_graph(&rewriter, graph_function(ctx, "(known value)", all, NODES(tensor), &output));
}

static _Noreturn void fail_as_unknown(Context *ctx, Nodes causes)
{
    Text list = {ctx};
    for (int i = 0; i < causes.count; i++)
        text_printf(&list, "%s%s%s",
                    i == 0                 ? ""
                    : i + 1 < causes.count ? ", "
                                           : " and ",
                    is_graph_value(causes.at[i]) ? "" : "the scalar ", causes.at[i]->name);
    fail(ctx, TENON_INVALID_INPUT,
         "a constant is needed, but the value depends on %s; to branch on it at run time, use tenon_if",
         text_string(&list));
}

const Tensor *compute_now(Context *ctx, const Module *module, const Node *tensor)
{
    const Options *options = context_options(ctx);
    const bool is_used = true;
    const Function *graph =
        prune_function(&(Program){ctx, options, module}, graph_giving(ctx, module, tensor), &is_used).function;
    if (graph->inputs.count > 0)
        fail_as_unknown(ctx, graph->inputs);
    return interpret_module(ctx, options, module_after_imports(ctx, module, graph), (TensorVector){0}).at[0];
}
