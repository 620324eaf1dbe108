/*
 * The schedule for matrix products and convolutions on a GPU. A work-group computes a block of rows and columns, and
 * each of its items a small tile of that, in registers. The group takes the reduction's last loop a slice at a time,
 * and copies both operands' slices to shared memory, where each element is then used by a whole row or column of items.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "schedule/automatic.h"
#include "support/number.h"
#include "support/text.h"

enum {
    MAX_SIDE_ITEMS = 16,
    MAX_ITEM_ROWS = 4,
    SLICE_DEPTH = 16,
    MAX_CACHED_STRIDE = 2, /* beyond it, most of what is copied would go unused */
    LEAST_SIDE = 4         /* with fewer rows or columns, there is little to share */
};

/* How the rows, or the columns, are divided. */
typedef struct Side {
    const Node *var;  /* of the sums */
    const Node *load; /* the operand that varies along it */
    int64_t per_item, items;
} Side;

typedef struct GpuTiler {
    Planner *planner;
    const Node *sums, *output;
    Fold fold;
    Side rows, columns;
    int64_t depth;
} GpuTiler;

/* The one axis of a load that moves with `var`, by a small positive stride; or -1. */
static int moving_axis(Context *ctx, const Node *load, const Node *var)
{
    Nodes indices = access_indices(load);
    int found = -1;
    for (int axis = 0; axis < indices.count; axis++) {
        int64_t stride = 0;
        if (!contains(ctx, indices.at[axis], var))
            continue;
        if (found >= 0 || !index_stride(ctx, indices.at[axis], var, &stride) || stride < 1 ||
            stride > MAX_CACHED_STRIDE)
            return -1;
        found = axis;
    }
    return found;
}

static bool find_operands(GpuTiler *tiler)
{
    Context *ctx = tiler->planner->ctx;
    Nodes loads = find_nodes(ctx, stored_value(tiler->sums), OP_LOAD);
    for (int i = 0; i < loads.count; i++) {
        bool has_row = contains(ctx, loads.at[i], tiler->rows.var);
        bool has_column = contains(ctx, loads.at[i], tiler->columns.var);
        Side *side = has_row ? &tiler->rows : &tiler->columns;
        if (has_row == has_column || side->load)
            return false;
        side->load = loads.at[i];
    }
    return tiler->rows.load && tiler->columns.load;
}

static void divide_side(Side *side, int64_t length, int64_t most_per_item)
{
    side->per_item = 1;
    while (side->per_item < most_per_item && length >= side->per_item * 2 * LEAST_SIDE)
        side->per_item *= 2;
    int64_t tiles = ceil_div(length, side->per_item);
    side->items = ceil_div(tiles, ceil_div(tiles, MAX_SIDE_ITEMS));
}

/* Splits an axis of the output into groups, items and an item's own part, which keeps the name. */
static void split_side(GpuTiler *tiler, const Side *side, const char *name, const char **group, const char **item)
{
    Planner *planner = tiler->planner;
    *group = new_loop_name(planner, string_printf(planner->ctx, "%s_group", name));
    *item = new_loop_name(planner, string_printf(planner->ctx, "%s_item", name));
    ADD_STEP(planner, tiler->output, STEP_SPLIT, side->per_item * side->items, name, *group, name);
    ADD_STEP(planner, tiler->output, STEP_SPLIT, side->per_item, name, *item, name);
}

static void finish_tile(GpuTiler *tiler, const Node *stage)
{
    Nodes axes = access_indices(stage);
    ADD_STEP(tiler->planner, stage, STEP_UNROLL, 0, axes.at[axes.count - 2]->name);
    if (tiler->columns.per_item > 1)
        ADD_STEP(tiler->planner, stage, STEP_VECTORIZE, tiler->columns.per_item, LAST(axes)->name);
}

/* Gives the innermost loop over items. */
static const char *schedule_output(GpuTiler *tiler)
{
    Planner *planner = tiler->planner;
    const Node *stage = tiler->output;
    Nodes axes = access_indices(stage);
    const char *row = axes.at[axes.count - 2]->name;
    const char *column = LAST(axes)->name;
    const char *row_group, *row_item, *column_group, *column_item;
    split_side(tiler, &tiler->rows, row, &row_group, &row_item);
    split_side(tiler, &tiler->columns, column, &column_group, &column_item);
    ADD_STEP(planner, stage, STEP_REORDER, 0, row_group, column_group, row_item, column_item, row, column);

    StringVector leading = names_of(planner->ctx, (Nodes){axes.at, axes.count - 2});
    bind_loop(planner, stage, fuse_loops(planner, stage, leading, "plane"), LOOP_BLOCK_Z);
    bind_loop(planner, stage, row_group, LOOP_BLOCK_X);
    bind_loop(planner, stage, column_group, LOOP_BLOCK_Y);
    bind_loop(planner, stage, row_item, LOOP_THREAD_Y);
    bind_loop(planner, stage, column_item, LOOP_THREAD_X);
    finish_tile(tiler, stage);
    return column_item;
}

/* The copy of an operand, as a stage with the loops that cache_read gives it; or NULL if it is read in place. */
static const Node *cache_operand(GpuTiler *tiler, const Side *side)
{
    Planner *planner = tiler->planner;
    Context *ctx = planner->ctx;
    const Node *source = access_buffer(side->load);
    const char *name = string_printf(ctx, "%s_slice", source->name);
    int along = moving_axis(ctx, side->load, side->var);
    int across = moving_axis(ctx, side->load, LAST(tiler->fold.axes));
    if (planner->avoids_barriers || along < 0 || across < 0 || along == across || is_name_taken(planner, name) ||
        find_accesses(ctx, tiler->sums, source).count > 1)
        return NULL;
    ADD_STEP(planner, tiler->sums, STEP_CACHE_READ, 0, source->name, name);
    return cache_stage(ctx, make_var(ctx, name, source->type), side->load);
}

static void fetch_together(GpuTiler *tiler, const Side *side, const Node *copy, const char *slice_loop)
{
    Planner *planner = tiler->planner;
    Context *ctx = planner->ctx;
    ADD_STEP(planner, copy, STEP_SET_SCOPE, 0, SCOPE_SHARED);
    ADD_STEP(planner, copy, STEP_COMPUTE_AT, 0, access_buffer(tiler->sums)->name, slice_loop);
    int along = moving_axis(ctx, side->load, side->var);
    int across = moving_axis(ctx, side->load, LAST(tiler->fold.axes));
    for (int is_inner = 0; is_inner < 2; is_inner++) {
        const char *loop = access_indices(copy).at[is_inner ? max_int(along, across) : min_int(along, across)]->name;
        const char *turn = new_loop_name(planner, string_printf(ctx, "%s_turn", loop));
        ADD_STEP(planner, copy, STEP_SPLIT, is_inner ? tiler->columns.items : tiler->rows.items, loop, turn, loop);
        bind_loop(planner, copy, loop, is_inner ? LOOP_THREAD_X : LOOP_THREAD_Y);
    }
}

static void schedule_sums(GpuTiler *tiler, const char *item_loop)
{
    Planner *planner = tiler->planner;
    Context *ctx = planner->ctx;
    const Node *row_copy = cache_operand(tiler, &tiler->rows);
    const Node *column_copy = cache_operand(tiler, &tiler->columns);
    ADD_STEP(planner, tiler->sums, STEP_COMPUTE_AT, 0, access_buffer(tiler->output)->name, item_loop);
    const char *depth = LAST(tiler->fold.axes)->name;
    const char *slice = new_loop_name(planner, string_printf(ctx, "%s_slice", depth));
    ADD_STEP(planner, tiler->sums, STEP_SPLIT, tiler->depth, depth, slice, depth);

    StringVector order = names_of(ctx, AS_NODES(tiler->fold.axes));
    LAST(order) = slice;
    PUSH(ctx, order, depth);
    PUSH(ctx, order, tiler->rows.var->name);
    PUSH(ctx, order, tiler->columns.var->name);
    reorder_loops(planner, tiler->sums, order);
    finish_tile(tiler, tiler->sums);
    if (row_copy)
        fetch_together(tiler, &tiler->rows, row_copy, slice);
    if (column_copy)
        fetch_together(tiler, &tiler->columns, column_copy, slice);
}

/* The deepest slice for which both copies fit in shared memory. */
static int64_t slice_depth(const GpuTiler *tiler)
{
    Context *ctx = tiler->planner->ctx;
    const Side *sides[] = {&tiler->rows, &tiler->columns};
    int64_t bytes = 0;
    for (int i = 0; i < COUNT_OF(sides); i++) {
        bool is_plain = nodes_find(access_indices(sides[i]->load), sides[i]->var) >= 0;
        bytes += sides[i]->per_item * sides[i]->items * dtype_bytes(dtype_of(sides[i]->load)) *
                 (is_plain ? 1 : MAX_CACHED_STRIDE);
    }
    int64_t most = min_int(SLICE_DEPTH, tiler->planner->target->device->local_bytes / bytes);
    int64_t length = typical_size(ctx, LAST(tiler->fold.extents));
    return ceil_div(length, ceil_div(length, most));
}

bool plan_gpu_tiles(Planner *planner)
{
    Context *ctx = planner->ctx;
    if (!is_fold_then_elementwise(ctx, planner->kernel))
        return false;
    Nodes stages = statements_of(ctx, planner->kernel->body);
    GpuTiler tiler = {planner, stages.at[0], stages.at[1], fold_parts(ctx, stored_value(stages.at[0]))};
    Nodes axes = access_indices(tiler.sums);
    Nodes sizes = shape_of(access_buffer(tiler.sums));
    if (axes.count < 2 || tiler.fold.axes.count == 0)
        return false;
    tiler.rows.var = axes.at[axes.count - 2];
    tiler.columns.var = LAST(axes);
    int64_t rows = typical_size(ctx, sizes.at[axes.count - 2]);
    int64_t columns = typical_size(ctx, LAST(sizes));
    if (rows < LEAST_SIDE || columns < LEAST_SIDE || !find_operands(&tiler))
        return false;
    divide_side(&tiler.rows, rows, MAX_ITEM_ROWS);
    divide_side(&tiler.columns, columns, planner->target->vector_bytes / dtype_bytes(DTYPE_F32));
    tiler.depth = slice_depth(&tiler);
    schedule_sums(&tiler, schedule_output(&tiler));
    return true;
}
