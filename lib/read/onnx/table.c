/* An elementwise function between quantised tensors, such as an activation, has only 256 results: it becomes a table.
 */
#include "read/onnx/integers.h"

enum { BYTE_VALUES = 256, MAX_OPERATIONS = 64 };

typedef struct Tabulator {
    Call *call;
    Nodes shape;            /* of the table */
    const Quantized *bytes; /* the function's argument, once it is found */
    Map done;
    int operations;
} Tabulator;

/* Entry i is for the byte whose bits are i. */
static const Node *every_argument(Tabulator *tabulator, const Quantized *bytes)
{
    Context *ctx = tabulator->call->ctx;
    if (tabulator->bytes || bytes->axis != WHOLE_TENSOR || dtype_bytes(dtype_of(bytes->values)) != 1)
        return NULL;
    tabulator->bytes = bytes;
    Quantized every = *bytes;
    every.values = make_convert(ctx, graph_iota(ctx, DTYPE_I32, tabulator->shape, 0), dtype_of(bytes->values));
    return dequantized(tabulator->call, every);
}

static const Node *entries_of(Tabulator *tabulator, const Node *node);

static const Node *apply_to_entries(Tabulator *tabulator, const Node *node)
{
    Context *ctx = tabulator->call->ctx;
    if (node->op == OP_BROADCAST && rank_of(node->in.at[0]) == 0)
        return graph_broadcast(ctx, node->in.at[0], tabulator->shape, NO_INTS);
    if (!op_has(node->op, TRAIT_ELEMENTWISE) || ++tabulator->operations > MAX_OPERATIONS)
        return NULL;
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++) {
        PUSH(ctx, operands, entries_of(tabulator, node->in.at[i]));
        if (!LAST(operands))
            return NULL;
    }
    return node_with(ctx, node, AS_NODES(operands));
}

/* NULL if the tensor depends on more than one tensor of bytes and single numbers. */
static const Node *entries_of(Tabulator *tabulator, const Node *node)
{
    const Node *entries = map_get(&tabulator->done, node);
    if (entries)
        return entries;
    const Quantized *bytes = integers_of(tabulator->call, node);
    entries = bytes ? every_argument(tabulator, bytes) : apply_to_entries(tabulator, node);
    map_put(tabulator->call->ctx, &tabulator->done, node, entries);
    return entries;
}

const Node *as_table_lookup(Call *call, const Node *result)
{
    Context *ctx = call->ctx;
    Tabulator tabulator = {call, shape_from_ints(ctx, INTS(BYTE_VALUES))};
    const Node *entries = call->quantization->integers.entries ? entries_of(&tabulator, result) : NULL;
    if (!entries || !tabulator.bytes || !is_known(call->known, entries))
        return result;
    const char *name = string_printf(ctx, "%s_table", onnx_node_label(call->node));
    const Node *table = graph_constant(ctx, known_value(call->known, entries), name);
    return graph_gather(ctx, table, make_convert(ctx, tabulator.bytes->values, DTYPE_U8), 0);
}
