/*
 * Makes a scalar select lazy if an arm may read outside its buffer. Division needs no such care: by zero it gives 0.
 * A select whose loads are proved safe stays eager, so that its arms can share values.
 */
#include "lower/bounds.h"
#include "lower/facts.h"
#include "pipeline/passes.h"

static const Node *make_lazy_if_unsafe(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    if (node->op != OP_SELECT || node->type->lanes > 1)
        return node;
    bool is_safe = is_nothing(bound_checks(ctx, place->facts, node->in.at[1])) &&
                   is_nothing(bound_checks(ctx, place->facts, node->in.at[2]));
    return is_safe ? node : make_op(ctx, OP_COND, node->in);
}

static const Function *rewrite_selects(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    if (find_nodes(ctx, kernel->body, OP_SELECT).count == 0)
        return kernel;
    return rewrite_kernel_with_facts(ctx, kernel, (FactHooks){.after = make_lazy_if_unsafe});
}

const Pass rewrite_unsafe_select_pass = {"RewriteUnsafeSelect", "make a select lazy if an arm may read out of range",
                                         FORM_LOOPS, .on_function = rewrite_selects};
