/*
 * The schedule for softmax, normalisation and other reductions along rows. Every stage runs inside the output's loops
 * over the rows, so that a row is finished while it is in the cache. Vectors lie along a long contiguous row, and
 * otherwise across neighbouring rows.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/lanes.h"
#include "schedule/automatic.h"
#include "schedule/tile.h"
#include "support/text.h"

static int widest_lanes(const Planner *planner, const Node *stage)
{
    Fold fold = fold_parts(planner->ctx, stored_value(stage));
    return lanes_for(planner->target, lane_bytes(planner->ctx, stored_value(stage), LAST(fold.axes)), MAX_LANES);
}

bool is_worth_rfactor(const Planner *planner, const Node *stage)
{
    if (stored_value(stage)->op != OP_FOLD ||
        is_name_taken(planner, string_printf(planner->ctx, "%s_partial", access_buffer(stage)->name)))
        return false;
    Fold fold = fold_parts(planner->ctx, stored_value(stage));
    int lanes = fold.axes.count > 0 ? widest_lanes(planner, stage) : 1;
    return lanes > 1 && typical_size(planner->ctx, LAST(fold.extents)) >= lanes &&
           reads_contiguously(planner->ctx, fold.term, LAST(fold.axes));
}

static bool has_axis(const Node *stage, const char *name)
{
    Nodes axes = access_indices(stage);
    for (int i = 0; i < axes.count; i++)
        if (string_equal(axes.at[i]->name, name))
            return true;
    return false;
}

Ints row_axes(Context *ctx, Nodes stages)
{
    Nodes axes = access_indices(LAST(stages));
    IntVector shared = {0};
    for (int axis = 0; axis < axes.count; axis++) {
        bool is_shared = true;
        for (int i = 0; i < stages.count; i++)
            is_shared &= has_axis(stages.at[i], axes.at[axis]->name);
        if (is_shared)
            PUSH(ctx, shared, axis);
    }
    return AS_INTS(shared);
}

/* Orders a stage's loops: `first`, those not named, then `last`. Either may be empty. */
static void order_loops(Planner *planner, const Node *stage, StringVector first, const char *last)
{
    Context *ctx = planner->ctx;
    const Node *value = stored_value(stage);
    Fold fold = value->op == OP_FOLD ? fold_parts(ctx, value) : (Fold){0};
    Nodes loops = nodes_join(ctx, access_indices(stage), AS_NODES(fold.axes));
    StringVector order = first;
    for (int i = 0; i < loops.count; i++) {
        bool is_named = string_equal(loops.at[i]->name, last);
        for (int j = 0; j < first.count; j++)
            is_named |= string_equal(loops.at[i]->name, first.at[j]);
        if (!is_named)
            PUSH(ctx, order, loops.at[i]->name);
    }
    PUSH(ctx, order, last);
    reorder_loops(planner, stage, order);
}

static StringVector axis_names(Context *ctx, const Node *stage, Ints axes)
{
    return names_of(ctx, nodes_pick(ctx, access_indices(stage), axes));
}

/* Shares the loops over rows among threads. If the last has been split, `tile` and `lanes` say how. */
static void share_rows(Planner *planner, const Node *output, Ints rows, const char *tile, int lanes)
{
    Context *ctx = planner->ctx;
    OuterLoops all = leading_loops(ctx, output, access_indices(output).count);
    OuterLoops loops = {0};
    for (int i = 0; i < rows.count; i++)
        PUSH(ctx, loops, all.at[rows.at[i]]);
    if (lanes > 0)
        LAST(loops) = (OuterLoop){tile, index_ceil_div(ctx, LAST(loops).extent, lanes)};
    int64_t work = 0;
    for (int i = 0; i < planner->kernel->inputs.count; i++)
        work += typical_elements(ctx, shape_of(planner->kernel->inputs.at[i]));
    share_among_threads(planner, output, loops, work);
}

static void place(Planner *planner, const Node *stage, const Node *host, const char *loop)
{
    if (loop)
        ADD_STEP(planner, stage, STEP_COMPUTE_AT, 0, access_buffer(host)->name, loop);
}

/* Makes the steps added since `from` act on the stage that rfactor split off from their own. */
static void redirect_to_partial(Planner *planner, int from)
{
    for (int i = from; i < planner->steps.count; i++)
        planner->steps.at[i].stage = string_printf(planner->ctx, "%s_partial", planner->steps.at[i].stage);
}

/* Several vectors of partial results hide the latency of a long reduction, but cost more to combine. */
static void add_rfactor(Planner *planner, const Node *stage)
{
    enum { LONG_ROW_VECTORS = 64, PARTIAL_VECTORS = 4 };
    Fold fold = fold_parts(planner->ctx, stored_value(stage));
    int64_t lanes = widest_lanes(planner, stage);
    bool is_long = typical_size(planner->ctx, LAST(fold.extents)) >= LONG_ROW_VECTORS * lanes;
    const char *loop = LAST(fold.axes)->name;
    ADD_STEP(planner, stage, STEP_RFACTOR, is_long ? PARTIAL_VECTORS * lanes : lanes, loop, loop,
             new_loop_name(planner, "lane"));
}

static void schedule_partial(Planner *planner, const Node *stage, const Node *host, const char *row_loop)
{
    int from = planner->steps.count;
    place(planner, stage, host, row_loop);
    order_loops(planner, stage, (StringVector){0}, new_loop_name(planner, "lane"));
    ADD_STEP(planner, stage, STEP_VECTORIZE, widest_lanes(planner, stage), new_loop_name(planner, "lane"));
    redirect_to_partial(planner, from);
    ADD_STEP(planner, stage, STEP_VECTORIZE, widest_lanes(planner, stage), new_loop_name(planner, "lane"));
}

static void vectorize_along_rows(Planner *planner, Nodes stages, Ints rows)
{
    const Node *output = LAST(stages);
    StringVector row_loops = axis_names(planner->ctx, output, rows);
    const char *row_loop = row_loops.count > 0 ? LAST(row_loops) : NULL;
    for (int i = 0; i < stages.count; i++)
        if (is_worth_rfactor(planner, stages.at[i]))
            add_rfactor(planner, stages.at[i]);
    order_loops(planner, output, row_loops, NULL);
    share_rows(planner, output, rows, NULL, 0);
    if (ints_find(rows, access_indices(output).count - 1) < 0)
        vectorize_last_axis(planner, output);

    for (int i = stages.count - 2; i >= 0; i--) {
        place(planner, stages.at[i], output, row_loop);
        if (is_worth_rfactor(planner, stages.at[i]))
            schedule_partial(planner, stages.at[i], output, row_loop);
        else
            vectorize_last_axis(planner, stages.at[i]);
    }
}

/* One result from each row: they are gathered a vector at a time, so that the work after them is vectorized too. */
static void reduce_rows(Planner *planner, const Node *fold, const Node *output)
{
    const char *row = LAST(access_indices(output))->name;
    const Node *extent = LAST(shape_of(access_buffer(output)));
    int lanes = stage_lanes(planner, output, access_indices(output).count - 1);
    add_rfactor(planner, fold);
    const char *tile = split_loop(planner, output, row, extent, lanes, "tile");
    int rank = access_indices(output).count;
    share_rows(planner, output, ints_range(planner->ctx, 0, rank), tile, lanes);
    ADD_STEP(planner, output, STEP_VECTORIZE, lanes, row);
    place(planner, fold, output, tile ? tile : rank > 1 ? access_indices(output).at[rank - 2]->name : NULL);
    schedule_partial(planner, fold, fold, LAST(access_indices(fold))->name);
}

static void vectorize_across_rows(Planner *planner, Nodes stages, Ints rows)
{
    Context *ctx = planner->ctx;
    const Node *output = LAST(stages);
    const Node *extent = shape_of(access_buffer(output)).at[LAST(rows)];
    int lanes = stage_lanes(planner, output, (int)LAST(rows));
    StringVector outer = axis_names(ctx, output, rows);
    const char *row = outer.at[--outer.count];
    const char *tile = split_loop(planner, output, row, extent, lanes, "tile");
    if (tile)
        PUSH(ctx, outer, tile);
    share_rows(planner, output, rows, tile, lanes);

    for (int i = stages.count - 1; i >= 0; i--) {
        if (stages.at[i] != output)
            place(planner, stages.at[i], output, outer.count > 0 ? LAST(outer) : NULL);
        order_loops(planner, stages.at[i], stages.at[i] == output ? outer : (StringVector){0}, row);
        ADD_STEP(planner, stages.at[i], STEP_VECTORIZE, lanes, row);
    }
}

bool plan_rows(Planner *planner)
{
    Context *ctx = planner->ctx;
    Nodes stages = statements_of(ctx, planner->kernel->body);
    if (stages.count < 2 || access_buffer(LAST(stages)) != planner->kernel->outputs.at[0] ||
        stored_value(LAST(stages))->op == OP_FOLD)
        return false;
    bool has_long_rows = false;
    for (int i = 0; i + 1 < stages.count; i++) {
        if (find_accesses(ctx, planner->kernel->body, access_buffer(stages.at[i])).count < 2)
            return false; /* nothing reads it, so it has no place among the loops */
        has_long_rows |= is_worth_rfactor(planner, stages.at[i]);
    }
    Ints rows = row_axes(ctx, stages);
    if (has_long_rows && stages.count == 2 && rows.count > 0 && rows.count == access_indices(LAST(stages)).count)
        reduce_rows(planner, stages.at[0], LAST(stages));
    else if (has_long_rows || rows.count == 0)
        vectorize_along_rows(planner, stages, rows);
    else
        vectorize_across_rows(planner, stages, rows);
    return true;
}
