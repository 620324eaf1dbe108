#include "ir/region.h"

#include "ir/arith.h"
#include "ir/rewrite.h"

/* The least or greatest value of `index`, or NULL if it is not linear in the loops' variables. */
static const Node *extreme(Context *ctx, const Node *index, const LoopVector *loops, bool greatest)
{
    for (int i = loops->count - 1; i >= 0; i--) {
        Loop loop = loops->at[i];
        int64_t stride = 0;
        if (!index_stride(ctx, index, loop.var, &stride))
            return NULL;
        const Node *end = (stride > 0) == greatest ? index_affine(ctx, loop.end, 1, -1) : loop.begin;
        index = simplify_index(ctx, NULL, substitute(ctx, index, NODES(loop.var), NODES(end)));
    }
    return index;
}

/* The outer of two bounds, or NULL if that varies. */
static const Node *outer_bound(Context *ctx, const Node *a, const Node *b, bool greatest)
{
    const Node *difference = index_op(ctx, OP_SUB, a, b);
    return !is_literal(difference) ? NULL : (difference->value.integer > 0) == greatest ? a : b;
}

void span_include(Context *ctx, Span *span, const Node *index, const LoopVector *loops)
{
    /* What memory holds may change between the start of the loops and the access. */
    if (span->is_unknown || index->op == OP_RAMP || find_nodes(ctx, index, OP_LOAD).count > 0) {
        span->is_unknown = true;
        return;
    }
    const Node *low = extreme(ctx, index, loops, false);
    const Node *high = extreme(ctx, index, loops, true);
    if (low && high && span->low) {
        low = outer_bound(ctx, low, span->low, false);
        high = outer_bound(ctx, high, span->high, true);
    }
    *span = (Span){low, high, !low || !high};
}

Extent span_extent(Context *ctx, const Span *span, const Node *size)
{
    Extent whole = {make_index(ctx, 0), size};
    if (span->is_unknown || !span->low)
        return whole;
    const Node *length = index_affine(ctx, make_binary(ctx, OP_SUB, span->high, span->low), 1, 1);
    if (!is_literal(length) || length->value.integer < 1 ||
        (is_literal(size) && length->value.integer >= size->value.integer))
        return whole;
    return (Extent){span->low, length};
}
