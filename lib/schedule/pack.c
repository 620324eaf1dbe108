#include "schedule/pack.h"

#include <inttypes.h>

#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/suggest.h"
#include "support/text.h"

static int find_input(Context *ctx, const Function *kernel, const char *name)
{
    StringVector known = {0};
    for (int i = 0; i < kernel->inputs.count; i++) {
        if (string_equal(kernel->inputs.at[i]->name, name))
            return i;
        PUSH(ctx, known, kernel->inputs.at[i]->name);
    }
    fail(ctx, TENON_INVALID_INPUT, "the layer has no input \"%s\"%s", name, suggest_name(ctx, name, known));
}

static bool is_read_plainly(Context *ctx, const Function *kernel, const Node *input)
{
    Nodes loads = find_accesses(ctx, kernel->body, input);
    for (int i = 0; i < loads.count; i++)
        for (int axis = 0; axis < rank_of(input); axis++)
            if (access_indices(loads.at[i]).at[axis]->op != OP_VAR)
                return false;
    return loads.count > 0 && shape_is_fixed(shape_of(input));
}

static bool lists_every_axis(Ints order, int rank)
{
    unsigned seen = 0;
    for (int i = 0; i < order.count; i++)
        seen |= order.at[i] >= 0 && order.at[i] < rank ? 1U << order.at[i] : 0;
    return order.count == rank && seen == (1U << rank) - 1;
}

Packing checked_packing(Context *ctx, const Function *kernel, Packing packing)
{
    enum { MAX_BLOCK = 4096 };
    if (packing.name)
        packing.input = find_input(ctx, kernel, packing.name);
    if (packing.input >= kernel->inputs.count)
        fail(ctx, TENON_INVALID_INPUT, "the layer's inputs are numbered from 0 to %d", kernel->inputs.count - 1);
    const Node *input = kernel->inputs.at[packing.input];
    if (!is_read_plainly(ctx, kernel, input))
        fail(ctx, TENON_INVALID_INPUT, "only an input of fixed shape that is indexed by plain variables can be packed");
    if (packing.axis >= rank_of(input) || !lists_every_axis(packing.order, rank_of(input)))
        fail(ctx, TENON_INVALID_INPUT, "the input has %d axes, from 0; axis is one of them, and order lists each once",
             rank_of(input));
    if (packing.block < 1 || packing.padded_block < packing.block || packing.padded_block > MAX_BLOCK)
        fail(ctx, TENON_INVALID_INPUT, "a block has from 1 to %d elements, and no fewer once it is padded", MAX_BLOCK);
    packing.shape = fixed_shape(ctx, shape_of(input));
    return packing;
}

static Nodes blocked_shape(Context *ctx, const Packing *packing)
{
    int64_t blocks = ceil_div(packing->shape.at[packing->axis], packing->block);
    return nodes_replace(ctx, shape_from_ints(ctx, packing->shape), packing->axis, make_index(ctx, blocks));
}

static Nodes packed_shape(Context *ctx, const Packing *packing)
{
    return nodes_join(ctx, nodes_pick(ctx, blocked_shape(ctx, packing), packing->order),
                      NODES(make_index(ctx, packing->padded_block)));
}

typedef struct Repacker {
    const Packing *packing;
    const Node *plain, *packed;
} Repacker;

static const Node *read_packed(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Repacker *repacker = rewriter->state;
    const Packing *packing = repacker->packing;
    if (node->op != OP_LOAD || access_buffer(node) != repacker->plain)
        return NULL;
    const Node *position = access_indices(node).at[packing->axis];
    const Node *block = make_index(ctx, packing->block);
    Nodes blocked =
        nodes_replace(ctx, access_indices(node), packing->axis, index_op(ctx, OP_FLOOR_DIV, position, block));
    Nodes indices =
        nodes_join(ctx, nodes_pick(ctx, blocked, packing->order), NODES(index_op(ctx, OP_FLOOR_MOD, position, block)));
    return make_load(ctx, repacker->packed, nodes_pick(ctx, indices, shape_long_axes(ctx, packed_shape(ctx, packing))));
}

static const char *describe_layout(Context *ctx, const Node *load, const Packing *packing)
{
    const char *blocked = access_indices(load).at[packing->axis]->name;
    bool has_blocks = packing->block < packing->shape.at[packing->axis];
    Text text = {ctx};
    text_printf(&text, "The layout of %s is ", access_buffer(load)->name);
    for (int i = 0; i < packing->order.count; i++) {
        if (packing->order.at[i] != packing->axis)
            text_printf(&text, "[%s]", access_indices(load).at[packing->order.at[i]]->name);
        else if (has_blocks)
            text_printf(&text, "[%s / %" PRId64 "]", blocked, packing->block);
    }
    if (has_blocks)
        text_printf(&text, "[%s %% %" PRId64 "]", blocked, packing->block);
    else
        text_printf(&text, "[%s]", blocked);
    if (packing->padded_block > packing->block || packing->shape.at[packing->axis] % packing->block != 0)
        text_add(&text, ", padded with zeros");
    return text_string(&text);
}

const Function *pack_input(Context *ctx, const Function *kernel, const Packing *packing)
{
    const Node *plain = kernel->inputs.at[packing->input];
    Nodes shape = packed_shape(ctx, packing);
    const Type *type = tensor_type(ctx, dtype_of(plain), nodes_pick(ctx, shape, shape_long_axes(ctx, shape)));
    Repacker repacker = {packing, plain, make_var(ctx, plain->name, type)};
    Rewriter rewriter = {ctx, &repacker, .before = read_packed};
    map_put(ctx, &rewriter.done, plain, repacker.packed);
    Function *packed = function_copy(ctx, rewrite_kernel(&rewriter, kernel));
    const Node *load = find_accesses(ctx, kernel->body, plain).at[0];
    function_set_property(ctx, packed, (Property){PROPERTY_LAYOUT, describe_layout(ctx, load, packing)});
    return packed;
}

static const Node *pad_axis_to(Context *ctx, const Node *tensor, int axis, int64_t size)
{
    return graph_pad_to(ctx, tensor, nodes_replace(ctx, shape_of(tensor), axis, make_index(ctx, size)), 0);
}

const Node *pack_argument(Context *ctx, const Node *argument, const Packing *packing)
{
    int axis = packing->axis;
    const Node *plain = graph_reshape(ctx, argument, shape_from_ints(ctx, packing->shape));
    const Node *padded = pad_axis_to(ctx, plain, axis, round_up(packing->shape.at[axis], packing->block));

    Nodes blocked = blocked_shape(ctx, packing);
    Nodes through_block = nodes_join(ctx, (Nodes){blocked.at, axis + 1}, NODES(make_index(ctx, packing->block)));
    const Node *cut = graph_reshape(ctx, padded, nodes_join(ctx, through_block, nodes_from(blocked, axis + 1)));

    IntVector order = {0};
    for (int i = 0; i < packing->order.count; i++)
        PUSH(ctx, order, packing->order.at[i] + (packing->order.at[i] > axis));
    PUSH(ctx, order, axis + 1);
    return graph_transpose(ctx, pad_axis_to(ctx, cut, axis + 1, packing->padded_block), AS_INTS(order));
}
