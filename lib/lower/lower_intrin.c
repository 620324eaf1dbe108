/* Floor division becomes C's own where no operand is negative. The emitter has helpers for the rest. */
#include "lower/simplify.h"
#include "pipeline/passes.h"

static const Node *lower_division(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    if ((node->op != OP_FLOOR_DIV && node->op != OP_FLOOR_MOD) || node->type->lanes > 1 ||
        range_of(ctx, facts, node->in.at[0]).low < 0 || range_of(ctx, facts, node->in.at[1]).low < 1)
        return node;
    return make_op(ctx, node->op == OP_FLOOR_DIV ? OP_DIV : OP_REM, node->in);
}

/* An argument that is a size must stay recognisably the size in its tensors' types. */
static const Node *skip_calls(const Place *place, const Node *node)
{
    (void)place;
    return node->op == OP_INVOKE ? node : NULL;
}

static const FactHooks hooks = {skip_calls, lower_division};

const Node *lower_divisions(Context *ctx, const Facts *facts, const Node *node)
{
    return rewrite_with_facts(ctx, facts, node, hooks);
}

static const Function *lower_intrinsics(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_kernel_with_facts(ctx, kernel, hooks);
}

const Pass lower_intrin_pass = {"LowerIntrin", "use C's division where the signs are known", FORM_LOOPS,
                                .on_function = lower_intrinsics};
