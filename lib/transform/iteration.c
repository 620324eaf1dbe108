#include "transform/iteration.h"

#include "transform/masks.h"

Iteration iteration_parts(Context *ctx, const Node *node)
{
    if (node->op == OP_MAP) {
        Mapping map = map_parts(node);
        return (Iteration){OP_MAP, map.length, map.body, NO_NODES, map.operands, map.in_axes, map.out_axes};
    }
    Scan scan = scan_parts(node);
    Iteration iteration = {OP_SCAN, scan.length, scan.body, scan.carries, scan.sequences};
    iteration.in_axes = ints_repeat(ctx, 0, scan.sequences.count);
    iteration.out_axes = ints_repeat(ctx, 0, result_types(scan.body->type).count - scan.carries.count);
    iteration.is_reversed = scan.is_reversed;
    return iteration;
}

const Node *make_iteration(Context *ctx, Iteration it)
{
    if (it.op == OP_MAP)
        return graph_map(ctx, (Mapping){it.length, it.body, it.sequences, it.in_axes, it.out_axes});
    return graph_scan(ctx, (Scan){it.length, it.body, it.carries, it.sequences, it.is_reversed});
}

Types step_types(Context *ctx, Iteration iteration)
{
    TypeVector steps = {0};
    for (int i = 0; i < iteration.sequences.count; i++)
        PUSH(ctx, steps, step_type(ctx, iteration.sequences.at[i]->type, (int)iteration.in_axes.at[i]));
    return (Types){steps.at, steps.count};
}

Nodes iteration_parameters(Context *ctx, Iteration iteration)
{
    Types types = step_types(ctx, iteration);
    NodeVector steps = {0};
    for (int i = 0; i < types.count; i++)
        PUSH(ctx, steps, make_var(ctx, iteration.sequences.at[i]->name, types.at[i]));
    return nodes_join(ctx, renew_variables(ctx, iteration.carries), AS_NODES(steps));
}

Iteration iteration_where(Context *ctx, Iteration iteration, const bool *inputs, const bool *outputs, bool value)
{
    int carries = iteration.carries.count;
    iteration.carries = nodes_where(ctx, iteration.carries, inputs, value);
    iteration.sequences = nodes_where(ctx, iteration.sequences, inputs + carries, value);
    iteration.in_axes = ints_where(ctx, iteration.in_axes, inputs + carries, value);
    iteration.out_axes = ints_where(ctx, iteration.out_axes, outputs + carries, value);
    return iteration;
}
