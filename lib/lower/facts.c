#include "lower/facts.h"

#include "ir/bounds.h"
#include "lower/plan.h"

Nodes size_variables(Context *ctx, const Function *function)
{
    Nodes parameters = function_parameters(ctx, function);
    NodeVector tensors = {0};
    for (int i = 0; i < parameters.count; i++)
        if (is_tensor(parameters.at[i]))
            PUSH(ctx, tensors, parameters.at[i]);
    return scalar_variables(ctx, AS_NODES(tensors));
}

const Facts *size_facts(Context *ctx, const Function *entry)
{
    const Facts *facts = NULL;
    Nodes sizes = size_variables(ctx, entry);
    for (int i = 0; i < sizes.count; i++) {
        SizeBounds bounds = size_bounds(ctx, entry, sizes.at[i]);
        facts = assume_range(ctx, facts, sizes.at[i], (Range){bounds.least, bounds.most});
    }
    return facts;
}

const Facts *kernel_facts(Context *ctx, const Function *kernel)
{
    /* The entry is where sizes are checked, so it may not assume more than that. */
    if (function_property(kernel, PROPERTY_EXPORTED_NAME))
        return size_facts(ctx, kernel);
    const Facts *facts = NULL;
    Nodes parameters = function_parameters(ctx, kernel);
    for (int i = 0; i < parameters.count; i++)
        for (int axis = 0; axis < rank_of(parameters.at[i]); axis++)
            facts = assume_range(ctx, facts, shape_of(parameters.at[i]).at[axis], (Range){0, MAX_TENSOR_ELEMENTS});
    return facts;
}

const Facts *facts_inside(Context *ctx, const Facts *facts, const Node *node, int position)
{
    if (node->op == OP_FOR && node->in.at[position] == loop_parts(node).body)
        return assume_loop(ctx, facts, node->in.at[0], node->in.at[1], node->in.at[2]);
    /* What a condition says of memory may stop being true inside the branch. */
    if ((node->op == OP_IF || node->op == OP_COND) && position > 0 && !reads_memory(ctx, node->in.at[0]))
        return assume_condition(ctx, facts, node->in.at[0], position == 1);
    return facts;
}

typedef struct Scope {
    const Facts *facts;
    FactHooks hooks;
} Scope;

static const Node *leave_node(Rewriter *rewriter, const Node *node)
{
    const Scope *scope = rewriter->state;
    return scope->hooks.after ? scope->hooks.after(&(Place){rewriter->ctx, scope->facts, scope->hooks.state}, node)
                              : node;
}

/* Results depend on the facts, so each scope remembers its own. */
static const Node *enter_node(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Scope *scope = rewriter->state;
    const Node *replacement =
        scope->hooks.before ? scope->hooks.before(&(Place){ctx, scope->facts, scope->hooks.state}, node) : NULL;
    if (replacement || (node->op != OP_FOR && node->op != OP_IF && node->op != OP_COND))
        return replacement;
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++) {
        const Facts *inside = facts_inside(ctx, scope->facts, node, i);
        PUSH(ctx, operands,
             inside == scope->facts ? rewrite(rewriter, node->in.at[i])
                                    : rewrite_with_facts(ctx, inside, node->in.at[i], scope->hooks));
    }
    return leave_node(rewriter, node_with(ctx, node, AS_NODES(operands)));
}

const Node *rewrite_with_facts(Context *ctx, const Facts *facts, const Node *node, FactHooks hooks)
{
    return rewrite(&(Rewriter){ctx, &(Scope){facts, hooks}, enter_node, leave_node}, node);
}

const Function *rewrite_kernel_with_facts(Context *ctx, const Function *kernel, FactHooks hooks)
{
    return rewrite_kernel(&(Rewriter){ctx, &(Scope){kernel_facts(ctx, kernel), hooks}, enter_node, leave_node}, kernel);
}
