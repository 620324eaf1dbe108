#include "ir/reduction.h"

#include "ir/rewrite.h"

bool is_combiner(Op op, DType dtype)
{
    bool arithmetic = op == OP_ADD || op == OP_MUL || op == OP_MIN || op == OP_MAX;
    bool logical = op == OP_AND || op == OP_OR;
    return (arithmetic && dtype != DTYPE_BOOL) || (logical && !dtype_is_float(dtype));
}

Nodes identity_values(Context *ctx, Combiner combiner, DType dtype)
{
    if (combiner.reducer)
        return reducer_parts(combiner.reducer).identity;
    const Node *identity = make_literal(ctx, dtype, combiner_identity(combiner.op, dtype));
    return nodes_copy(ctx, NODES(identity));
}

const Node *store_elements(Context *ctx, Nodes elements, Nodes values)
{
    NodeVector stores = {0};
    for (int i = 0; i < elements.count; i++)
        PUSH(ctx, stores, make_store(ctx, access_buffer(elements.at[i]), access_indices(elements.at[i]), values.at[i]));
    return make_seq(ctx, AS_NODES(stores));
}

const Node *store_combination(Context *ctx, Combiner combiner, Nodes elements, Nodes left, Nodes right)
{
    Nodes operands = nodes_join(ctx, left, right);
    if (!combiner.reducer)
        return store_elements(ctx, (Nodes){elements.at, 1}, NODES(make_op(ctx, combiner.op, operands)));
    Reducer reducer = reducer_parts(combiner.reducer);
    Nodes variables = nodes_join(ctx, reducer.left, reducer.right);
    NodeVector statements = {0};
    if (elements.count > 1) {
        Nodes names = renew_variables(ctx, variables);
        for (int i = 0; i < names.count; i++)
            PUSH(ctx, statements, make_binary(ctx, OP_LET, names.at[i], operands.at[i]));
        operands = names;
    }
    NodeVector totals = {0};
    for (int i = 0; i < elements.count; i++)
        PUSH(ctx, totals, substitute(ctx, reducer.combined.at[i], variables, operands));
    PUSH(ctx, statements, store_elements(ctx, elements, AS_NODES(totals)));
    return make_seq(ctx, AS_NODES(statements));
}

const Node *make_allreduce(Context *ctx, Allreduce allreduce)
{
    Nodes operands = allreduce.elements;
    if (allreduce.combiner.reducer)
        operands = nodes_join(ctx, operands, NODES(allreduce.combiner.reducer));
    Ints attributes[] = {INTS(allreduce.combiner.op), allreduce.dimensions};
    return node_make(ctx, (Node){.op = OP_ALLREDUCE, .in = operands, .attributes = attributes});
}

Allreduce allreduce_parts(const Node *allreduce)
{
    Allreduce parts = {{(Op)node_int(allreduce, ATTR_COMBINER)}, allreduce->in, node_ints(allreduce, ATTR_AXES)};
    if (parts.combiner.op == OP_REDUCER && parts.elements.count > 0)
        parts.combiner.reducer = parts.elements.at[--parts.elements.count];
    return parts;
}

Nodes updated_buffers(Context *ctx, const Node *node)
{
    if (node->op != OP_ALLREDUCE)
        return (Nodes){node->in.at, node->op == OP_STORE};
    Nodes buffers = allreduce_parts(node).elements;
    for (int i = 0; i < buffers.count; i++)
        buffers = nodes_replace(ctx, buffers, i, access_buffer(buffers.at[i]));
    return buffers;
}

const Node *with_explicit_reducer(Context *ctx, const Node *allreduce)
{
    Allreduce parts = allreduce_parts(allreduce);
    if (parts.combiner.reducer)
        return allreduce;
    const Node *left = make_var(ctx, "a", parts.elements.at[0]->type);
    const Node *right = make_var(ctx, "b", left->type);
    const Node *combined = make_binary(ctx, parts.combiner.op, left, right);
    Reducer reducer = {op_text(parts.combiner.op), NODES(left), NODES(right), NODES(combined),
                       identity_values(ctx, parts.combiner, dtype_of(left))};
    parts.combiner = (Combiner){OP_REDUCER, make_reducer(ctx, reducer)};
    return make_allreduce(ctx, parts);
}
