/* The schedules for a stage on its own, such as elementwise work. */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "schedule/automatic.h"

static bool calls_library(Context *ctx, const Node *value)
{
    Nodes all = subnodes(ctx, value);
    for (int i = 0; i < all.count; i++)
        if (op_has(all.at[i]->op, TRAIT_LIBM))
            return true;
    return false;
}

void vectorize_last_axis(Planner *planner, const Node *stage)
{
    Context *ctx = planner->ctx;
    const Node *buffer = access_buffer(stage);
    const Node *value = stored_value(stage);
    if (rank_of(buffer) == 0 || value->op == OP_FOLD)
        return;
    const Node *var = LAST(access_indices(stage));
    int lanes = stage_lanes(planner, stage, rank_of(buffer) - 1);
    if (reads_contiguously(ctx, value, var) || calls_library(ctx, value))
        ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, var->name);
}

/* Work along the last axis only, which threads take a block at a time if it is the only one. */
static void plan_elementwise(Planner *planner, const Node *stage)
{
    enum { BLOCK_ELEMENTS = 4096, ELEMENTS_PER_OPERATION = 4 };
    Context *ctx = planner->ctx;
    Nodes shape = shape_of(access_buffer(stage));
    int64_t work = typical_elements(ctx, shape) / ELEMENTS_PER_OPERATION;
    OuterLoops loops = leading_loops(ctx, stage, shape.count - 1);
    if (shape.count == 1 && (planner->threads > 1 || planner->target->device) && is_literal(shape.at[0]) &&
        find_nodes(ctx, stage, OP_COND).count == 0) {
        const char *block =
            split_loop(planner, stage, access_indices(stage).at[0]->name, shape.at[0], BLOCK_ELEMENTS, "block");
        PUSH(ctx, loops, (OuterLoop){block, index_ceil_div(ctx, shape.at[0], BLOCK_ELEMENTS)});
    }
    share_among_threads(planner, stage, loops, work);
    vectorize_last_axis(planner, stage);
}

/* A last axis of a few elements, such as a box's corners, would leave most lanes idle. False if it is longer. */
static bool plan_short_rows(Planner *planner, const Node *stage)
{
    enum { SHORT_ROW = 4 };
    const Node *buffer = access_buffer(stage);
    int rank = rank_of(buffer);
    if (rank < 2 || stored_value(stage)->op == OP_FOLD || !is_literal(LAST(shape_of(buffer))) ||
        LAST(shape_of(buffer))->value.integer > SHORT_ROW)
        return false;
    int64_t work = typical_elements(planner->ctx, shape_of(buffer));
    if (!calls_library(planner->ctx, stored_value(stage))) {
        /* Gathering the lanes would cost more than the arithmetic. */
        share_among_threads(planner, stage, leading_loops(planner->ctx, stage, rank - 1), work);
        return true;
    }
    const char *row = access_indices(stage).at[rank - 2]->name;
    const Node *rows = shape_of(buffer).at[rank - 2];
    int lanes = stage_lanes(planner, stage, rank - 2);
    const char *tile = split_loop(planner, stage, row, rows, lanes, "tile");
    OuterLoops loops = leading_loops(planner->ctx, stage, rank - 2);
    PUSH(planner->ctx, loops, (OuterLoop){tile, index_ceil_div(planner->ctx, rows, lanes)});
    share_among_threads(planner, stage, loops, work);
    ADD_STEP(planner, stage, STEP_REORDER, 0, LAST(access_indices(stage))->name, row);
    ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, row);
    return true;
}

void plan_lone_stage(Planner *planner, const Node *stage)
{
    if (!plan_short_rows(planner, stage) && !plan_transpose(planner, stage))
        plan_elementwise(planner, stage);
}
