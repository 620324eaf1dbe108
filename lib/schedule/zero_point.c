/* The two ways of dealing with the input's zero point: taking it off each input, or off the sums, by way of the bias.
 */
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "schedule/integer_layer.h"
#include "support/text.h"

enum { UNSIGNED_BYTE_OFFSET = 128 };

/* The load of a constant for each channel that is added straight to the sums, or NULL. */
static const Node *find_bias(const IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    const Node *sum = make_load(ctx, access_buffer(layer->sums), access_indices(layer->output));
    Nodes all = subnodes(ctx, stored_value(layer->output));
    const Node *bias = NULL;
    int uses = 0;
    for (int i = 0; i < all.count; i++) {
        uses += nodes_find(all.at[i]->in, sum) >= 0;
        if (all.at[i]->op == OP_ADD && all.at[i]->in.at[0] == sum)
            bias = all.at[i]->in.at[1];
    }
    if (uses != 1 || !bias || bias->op != OP_LOAD || access_indices(bias).count != 1 ||
        LAST(access_indices(bias)) != LAST(access_indices(layer->output)))
        return NULL;
    for (int i = 0; i < all.count; i++)
        uses += nodes_find(all.at[i]->in, bias) >= 0 ||
                (all.at[i] != bias && all.at[i]->op == OP_LOAD && access_buffer(all.at[i]) == access_buffer(bias));
    int position = nodes_find(layer->planner.kernel->inputs, access_buffer(bias));
    return uses == 2 && position >= 0 && layer->planner.is_constant[position] ? bias : NULL;
}

/* What stands for zero in a patch of i8, as an expression or, with `in_graph`, as a tensor. NULL if that is 0. */
static const Node *signed_zero(const IntegerLayer *layer, bool in_graph)
{
    Context *ctx = layer->planner.ctx;
    bool is_unsigned = dtype_of(layer->input) == DTYPE_U8;
    if (!layer->zero && !is_unsigned)
        return NULL;
    const Node *zero = layer->zero ? layer->zero : make_number(ctx, DTYPE_I32, 0);
    Nodes loads = find_nodes(ctx, zero, OP_LOAD);
    if (in_graph)
        zero = loads.count > 0 ? make_convert(ctx, access_buffer(loads.at[0]), DTYPE_I32)
                               : graph_fill(ctx, zero, NO_NODES);
    const Node *offset = make_number(ctx, DTYPE_I32, UNSIGNED_BYTE_OFFSET);
    return is_unsigned ? (in_graph ? graph_binary : make_binary)(ctx, OP_SUB, zero, offset) : zero;
}

const Node *without_zero_point(IntegerLayer *layer, const Node *sum)
{
    Context *ctx = layer->planner.ctx;
    const Node *zero = signed_zero(layer, true);
    if (!zero)
        return sum;
    const Node *weights = make_convert(ctx, weights_by_channel(layer), DTYPE_I32);
    const Node *totals = graph_reduce(ctx, OP_ADD, weights, ints_range(ctx, 1, rank_of(weights)));
    const Node *excess = graph_binary(ctx, OP_MUL, totals, zero);
    const Node *bias = find_bias(layer);
    if (bias) {
        const Node *old = access_buffer(bias);
        const Node *folded = replace_input(layer, old, make_binary(ctx, OP_SUB, old, excess));
        layer->output = substitute(ctx, layer->output, NODES(old), NODES(folded));
        layer->layout = string_printf(ctx, "%s. The input's zero point is folded into %s", layer->layout, old->name);
        return sum;
    }
    PUSH(ctx, layer->arguments, excess);
    PUSH(ctx, layer->inputs, make_var(ctx, "zero_point_sums", excess->type));
    return make_binary(ctx, OP_SUB, sum,
                       make_load(ctx, LAST(layer->inputs), NODES(LAST(access_indices(layer->output)))));
}

Gathered gathered_input(const IntegerLayer *layer, DType dtype)
{
    Context *ctx = layer->planner.ctx;
    if (dtype == DTYPE_I16)
        return (Gathered){make_convert(ctx, layer->zero ? layer->fold.term->in.at[0] : layer->input, dtype),
                          make_number(ctx, dtype, 0)};
    const Node *zero = signed_zero(layer, false);
    if (zero && zero->op == OP_CONVERT)
        zero = zero->in.at[0];
    Gathered gathered = {layer->input, zero ? make_convert(ctx, zero, dtype) : make_number(ctx, dtype, 0)};
    if (dtype_of(layer->input) == DTYPE_U8) {
        const Node *wide = make_convert(ctx, layer->input, DTYPE_I32);
        gathered.value =
            make_convert(ctx, make_binary(ctx, OP_SUB, wide, make_number(ctx, DTYPE_I32, UNSIGNED_BYTE_OFFSET)), dtype);
    }
    return gathered;
}
