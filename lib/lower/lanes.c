#include "lower/lanes.h"

#include "ir/rewrite.h"

static bool is_narrow_integer(DType dtype)
{
    return dtype_is_integer(dtype) && dtype_bytes(dtype) < WORD_BYTES;
}

bool has_vectors_of(const Target *target, DType dtype)
{
    bool is_held_integer = dtype == DTYPE_I32 || is_narrow_integer(dtype);
    return target->has_vector_types && (dtype == DTYPE_F32 || (is_held_integer && !target->device));
}

static bool works_in_narrow_lanes(Op op)
{
    static const bool works[OP_COUNT] = {
        [OP_LOAD] = true, [OP_STORE] = true, [OP_STAGE] = true, [OP_FOLD] = true, [OP_COND] = true, [OP_MIN] = true,
        [OP_MAX] = true,  [OP_ADD] = true,   [OP_SUB] = true,   [OP_AND] = true,  [OP_OR] = true,   [OP_XOR] = true,
    };
    return works[op];
}

int lane_bytes(Context *ctx, const Node *work, const Node *var)
{
    Nodes parts = subnodes(ctx, work);
    const Node *first = NULL;
    bool stays_narrow = true;
    int widest = WORD_BYTES;
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        const Node *value = part->op == OP_STORE || part->op == OP_STAGE ? stored_value(part) : part;
        DType dtype = dtype_of(value);
        if (value->type->kind != TYPE_SCALAR || dtype == DTYPE_INDEX || dtype == DTYPE_BOOL ||
            !contains(ctx, part, var))
            continue;
        first = first ? first : value;
        stays_narrow &= is_narrow_integer(dtype) && dtype == dtype_of(first) && works_in_narrow_lanes(part->op);
        widest = dtype_bytes(dtype) > widest ? dtype_bytes(dtype) : widest;
    }
    return first && stays_narrow ? dtype_bytes(dtype_of(first)) : widest;
}
