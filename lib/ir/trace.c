/* Closing what was built since a trace was opened into a function of its own. */
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "support/text.h"

Trace open_trace(Context *ctx)
{
    return (Trace){ctx->node_count};
}

bool is_inside_trace(const Trace *trace, const Node *value)
{
    return value->id >= trace->first_id;
}

typedef struct Closer {
    const Trace *trace;
    Nodes parameters;
    NodeVector captured, inputs; /* in step */
    NodeVector scalars;          /* the scalar variables that it uses, and is not given */
    Map noted;                   /* types and scalars */
} Closer;

static void note_scalar(Context *ctx, Closer *closer, const Node *scalar)
{
    Nodes variables = is_literal(scalar) ? NO_NODES : find_nodes(ctx, scalar, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (!is_inside_trace(closer->trace, variables.at[i]) && nodes_find(closer->parameters, variables.at[i]) < 0 &&
            ++*map_counter(ctx, &closer->noted, variables.at[i]) == 1)
            PUSH(ctx, closer->scalars, variables.at[i]);
}

static void note_sizes(Context *ctx, Closer *closer, const Type *type)
{
    if (++*map_counter(ctx, &closer->noted, type) > 1)
        return;
    for (int axis = 0; axis < type->shape.count; axis++)
        note_scalar(ctx, closer, type->shape.at[axis]);
    for (int i = 0; i < type->parts.count; i++)
        note_sizes(ctx, closer, type->parts.at[i]);
}

/* Such a value costs nothing to make again inside, where it can become a literal, or weights. */
static bool needs_no_capture(const Node *value)
{
    return value->op == OP_CONSTANT || filling_of(value) || (makes_closure(value) && value->in.count == 0);
}

static void note_use(Rewriter *rewriter, const Node *value)
{
    Context *ctx = rewriter->ctx;
    Closer *closer = rewriter->state;
    if (!is_graph_value(value)) {
        note_scalar(ctx, closer, value);
        return;
    }
    /* The sizes of a closure that is made inside are among its operands, or else open. */
    if (!makes_closure(value) || (!is_inside_trace(closer->trace, value) && !needs_no_capture(value)))
        note_sizes(ctx, closer, value->type);
    if (is_inside_trace(closer->trace, value) || map_get(&rewriter->done, value))
        return;
    if (filling_of(value))
        note_scalar(ctx, closer, filling_of(value));
    if (!needs_no_capture(value)) {
        PUSH(ctx, closer->captured, value);
        PUSH(ctx, closer->inputs, make_var(ctx, value->name, value->type));
    }
    map_put(ctx, &rewriter->done, value, needs_no_capture(value) ? value : LAST(closer->inputs));
}

const Node *close_trace(Context *ctx, const Trace *trace, const char *name, Nodes parameters, Nodes results)
{
    Closer closer = {trace, parameters};
    Rewriter rewriter = {ctx, &closer};
    Nodes roots = nodes_join(ctx, AS_NODES(trace->effects), results);
    Nodes order = graph_order_since(ctx, roots, trace->first_id);
    for (int i = 0; i < parameters.count; i++)
        note_sizes(ctx, &closer, parameters.at[i]->type);
    for (int i = 0; i < order.count; i++) {
        for (int j = 0; j < order.at[i]->in.count; j++)
            note_use(&rewriter, order.at[i]->in.at[j]);
        map_put(ctx, &rewriter.done, order.at[i], rewrite_operands(&rewriter, order.at[i]));
    }
    for (int i = 0; i < roots.count; i++)
        note_use(&rewriter, roots.at[i]);

    StringVector names = {0};
    for (int i = 0; i < results.count; i++)
        PUSH(ctx, names, results.count == 1 ? "output" : string_printf(ctx, "output_%d", i));
    Nodes inputs = nodes_join(ctx, parameters, nodes_join(ctx, AS_NODES(closer.inputs), AS_NODES(closer.scalars)));
    Function *function = graph_function(ctx, name, inputs, rewrite_all(&rewriter, results), names.at);
    function->effects = rewrite_all(&rewriter, AS_NODES(trace->effects));
    function->is_impure = trace->effects.count > 0 || (trace->self && trace->self->type->is_impure);
    function->self = trace->self && nodes_find(order, trace->self) >= 0 ? trace->self : NULL;
    return make_lambda(ctx, function, nodes_join(ctx, AS_NODES(closer.captured), AS_NODES(closer.scalars)));
}
