/* The schedule for a transpose: blocks small enough that each cache line is used whole, on both sides, while it stays.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "schedule/automatic.h"

enum { BLOCK = 64, LEAST_ELEMENTS = 8192, LEAST_LENGTH = 16 };

/* The axis along which the stage's one load is contiguous, or -1. */
static int reading_axis(Context *ctx, const Node *stage)
{
    Nodes axes = access_indices(stage), loads = find_nodes(ctx, stored_value(stage), OP_LOAD);
    if (loads.count != 1 || rank_of(access_buffer(loads.at[0])) == 0 || find_nodes(ctx, stage, OP_COND).count > 0)
        return -1;
    return nodes_find(axes, LAST(access_indices(loads.at[0])));
}

bool plan_transpose(Planner *planner, const Node *stage)
{
    Context *ctx = planner->ctx;
    Nodes axes = access_indices(stage), shape = shape_of(access_buffer(stage));
    int across = stored_value(stage)->op == OP_FOLD ? -1 : reading_axis(ctx, stage), last = axes.count - 1;
    if (across < 0 || across == last || planner->target->device || planner->target->is_microcontroller ||
        typical_elements(ctx, shape) < LEAST_ELEMENTS || typical_size(ctx, LAST(shape)) < LEAST_LENGTH)
        return false;
    OuterLoops outer = {0};
    StringVector order = {0};
    for (int axis = 0; axis < axes.count; axis++) {
        OuterLoop loop = {axes.at[axis]->name, shape.at[axis]};
        if (axis == across || axis == last)
            loop = (OuterLoop){split_loop(planner, stage, loop.name, loop.extent, BLOCK, "block"),
                               index_ceil_div(ctx, loop.extent, BLOCK)};
        PUSH(ctx, outer, loop);
        PUSH(ctx, order, loop.name);
    }
    PUSH(ctx, order, axes.at[across]->name);
    PUSH(ctx, order, axes.at[last]->name);
    reorder_loops(planner, stage, order);
    share_among_threads(planner, stage, outer, typical_elements(ctx, shape));
    ADD_STEP(planner, stage, STEP_VECTORIZE, stage_lanes(planner, stage, last), axes.at[last]->name);
    return true;
}
