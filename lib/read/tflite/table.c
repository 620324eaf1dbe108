#include "read/tflite/table.h"

enum { BYTE_VALUES = 256 };

const Node *all_bytes(Context *ctx, DType dtype)
{
    return make_convert(ctx, graph_iota(ctx, DTYPE_I32, NODES(make_index(ctx, BYTE_VALUES)), 0), dtype);
}

const Node *look_up_byte(const Operation *operation, const Node *table, const char *role, const Node *x)
{
    Context *ctx = operation->ctx;
    const Tensor *entries = known_value(&operation->scope->importer->known, table);
    const Node *constant = graph_constant(ctx, entries, part_name(operation, role));
    return graph_gather(ctx, constant, make_convert(ctx, x, DTYPE_U8), 0);
}
