/* Shrinks each allocation to the box that is used while it is alive. */
#include "ir/arith.h"
#include "ir/region.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/facts.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "support/number.h"

static Nodes rebase_indices(Context *ctx, const void *state, Nodes indices)
{
    const Extent *box = state;
    for (int axis = 0; axis < indices.count; axis++)
        if (!is_int(box[axis].start, 0))
            indices = nodes_replace(ctx, indices, axis, index_op(ctx, OP_SUB, indices.at[axis], box[axis].start));
    return indices;
}

typedef struct Reach {
    const Node *buffer;
    Range ranges[MAX_RANK];
} Reach;

static const Node *note_access(const Place *place, const Node *node)
{
    Reach *reach = place->state;
    for (int axis = 0; is_access(node) && access_buffer(node) == reach->buffer && axis < rank_of(reach->buffer);
         axis++) {
        const Node *index = access_indices(node).at[axis];
        Range range = index->op == OP_RAMP ? (Range){0, RANGE_LIMIT} : range_of(place->ctx, place->facts, index);
        reach->ranges[axis].low = min_int(reach->ranges[axis].low, max_int(range.low, 0));
        reach->ranges[axis].high = max_int(reach->ranges[axis].high, range.high);
    }
    return node;
}

/* Spans follow only the loops. Conditions may keep the accesses to a fixed range that is shorter. */
static void narrow_by_conditions(Context *ctx, const Node *buffer, const Node *scope, Extent *box)
{
    if (find_nodes(ctx, scope, OP_IF).count == 0 && find_nodes(ctx, scope, OP_COND).count == 0)
        return;
    Reach reach = {buffer};
    for (int axis = 0; axis < rank_of(buffer); axis++)
        reach.ranges[axis] = (Range){RANGE_LIMIT, -1};
    rewrite_with_facts(ctx, NULL, scope, (FactHooks){NULL, note_access, &reach});
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        Range range = reach.ranges[axis];
        int64_t length = range.high - range.low + 1;
        if (length > 0 && is_literal(box[axis].length) && length < box[axis].length->value.integer)
            box[axis] = (Extent){make_index(ctx, range.low), make_index(ctx, length)};
    }
}

/* Pads the rows as `pragma storage_align(buffer, factor, offset)` asks, so that they fall in different cache sets. */
static Nodes align_rows(Context *ctx, const Node *buffer, const Node *scope, Nodes shape)
{
    Nodes pragmas = find_nodes(ctx, scope, OP_PRAGMA);
    for (int i = 0; i < pragmas.count && shape.count > 1; i++) {
        Nodes in = pragmas.at[i]->in;
        if (!is_pragma(pragmas.at[i], PRAGMA_STORAGE_ALIGN) || nodes_find(in, buffer) != 0)
            continue;
        if (in.count != 3 || !is_literal(in.at[1]) || dtype_of(in.at[1]) != DTYPE_INDEX ||
            in.at[1]->value.integer < 1 || in.at[2]->type != in.at[1]->type)
            fail(ctx, TENON_INVALID_INPUT, "pragma storage_align takes a buffer, a positive factor and an offset");
        const Node *padding = index_op(ctx, OP_FLOOR_MOD, make_binary(ctx, OP_SUB, in.at[2], LAST(shape)), in.at[1]);
        shape = nodes_replace(ctx, shape, shape.count - 1, index_op(ctx, OP_ADD, LAST(shape), padding));
    }
    return shape;
}

static Reshaping compact(Context *ctx, const Node *buffer, const Node *scope)
{
    const Span *spans = accessed_spans(ctx, scope, buffer);
    Extent *box = NEW_ARRAY(ctx, Extent, rank_of(buffer));
    Type type = *buffer->type;
    for (int axis = 0; axis < rank_of(buffer); axis++)
        box[axis] = span_extent(ctx, &spans[axis], shape_of(buffer).at[axis]);
    narrow_by_conditions(ctx, buffer, scope, box);
    for (int axis = 0; axis < rank_of(buffer); axis++)
        type.shape = nodes_replace(ctx, type.shape, axis, box[axis].length);
    type.shape = align_rows(ctx, buffer, scope, type.shape);
    return (Reshaping){type_make(ctx, type) == buffer->type ? NULL : type_make(ctx, type), rebase_indices, box};
}

static const Function *compact_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return reshape_allocations(ctx, kernel, compact);
}

const Pass compact_buffers_pass = {"CompactBufferAllocation", "shrink each allocation to the part that is used",
                                   FORM_LOOPS, .on_function = compact_buffers};
