/* Shrinks each allocation to the box that is used while it is alive. */
#include "ir/arith.h"
#include "ir/region.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "pipeline/passes.h"

static Nodes rebase_indices(Context *ctx, const void *state, Nodes indices)
{
    const Extent *box = state;
    for (int axis = 0; axis < indices.count; axis++)
        if (!is_int(box[axis].start, 0))
            indices = nodes_replace(ctx, indices, axis, index_op(ctx, OP_SUB, indices.at[axis], box[axis].start));
    return indices;
}

static Reshaping compact(Context *ctx, const Node *buffer, const Node *scope)
{
    const Span *spans = accessed_spans(ctx, scope, buffer);
    Extent *box = NEW_ARRAY(ctx, Extent, rank_of(buffer));
    Type type = *buffer->type;
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        box[axis] = span_extent(ctx, &spans[axis], shape_of(buffer).at[axis]);
        type.shape = nodes_replace(ctx, type.shape, axis, box[axis].length);
    }
    return (Reshaping){type_make(ctx, type) == buffer->type ? NULL : type_make(ctx, type), rebase_indices, box};
}

static const Function *compact_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return reshape_allocations(ctx, kernel, compact);
}

const Pass compact_buffers_pass = {"CompactBufferAllocation", "shrink each allocation to the part that is used",
                                   FORM_LOOPS, .on_function = compact_buffers};
