/*
 * Schedules for GPUs, other than that for contractions. Neighbouring work-items take neighbouring elements, so that
 * their accesses coalesce. A long reduction with few results gets a work-group for each result.
 */
#include "ir/rewrite.h"
#include "schedule/automatic.h"
#include "support/number.h"
#include "support/text.h"

enum {
    GROUP_ITEMS = 64,
    LONG_REDUCTION = 32, /* shorter ones are not worth the barriers of a tree */
    ENOUGH_ITEMS = 4096, /* results that keep a GPU busy with one item each */
};

/* One item for each iteration of these loops, of which there are about `count`. Gives the loop over a group's items. */
static const char *spread_over_items(Planner *planner, const Node *stage, StringVector loops, int64_t count)
{
    const char *all = fuse_loops(planner, stage, loops, "element");
    if (!all)
        return NULL;
    const char *group = new_loop_name(planner, "group");
    const char *item = new_loop_name(planner, "item");
    ADD_STEP(planner, stage, STEP_SPLIT, min_int(count, GROUP_ITEMS), all, group, item);
    bind_loop(planner, stage, group, LOOP_BLOCK_X);
    bind_loop(planner, stage, item, LOOP_THREAD_X);
    return item;
}

/* The items of a group take a loop's iterations in turn. */
static void share_loop(Planner *planner, const Node *stage, const char *loop)
{
    const char *item = new_loop_name(planner, "item");
    ADD_STEP(planner, stage, STEP_SPLIT, planner->avoids_barriers ? 1 : GROUP_ITEMS, loop,
             new_loop_name(planner, "turn"), item);
    bind_loop(planner, stage, item, LOOP_THREAD_X);
}

static int64_t reduction_length(Context *ctx, const Node *stage)
{
    if (stored_value(stage)->op != OP_FOLD)
        return 0;
    Fold fold = fold_parts(ctx, stored_value(stage));
    return fold.axes.count > 0 ? typical_elements(ctx, AS_NODES(fold.extents)) : 0;
}

static void reduce_across_items(Planner *planner, const Node *stage)
{
    Fold fold = fold_parts(planner->ctx, stored_value(stage));
    share_loop(planner, stage, fuse_loops(planner, stage, names_of(planner->ctx, AS_NODES(fold.axes)), "term"));
}

static bool deserves_groups(const Planner *planner, const Node *stage)
{
    Context *ctx = planner->ctx;
    int64_t length = reduction_length(ctx, stage);
    if (length == 0 || rank_of(access_buffer(stage)) == 0)
        return length > 0;
    if (planner->avoids_barriers)
        return false;
    Fold fold = fold_parts(ctx, stored_value(stage));
    int64_t results = typical_elements(ctx, shape_of(access_buffer(stage)));
    bool is_along_rows =
        reads_contiguously(ctx, fold.term, LAST(fold.axes)) && typical_size(ctx, LAST(fold.extents)) >= LONG_REDUCTION;
    return is_along_rows || (results < ENOUGH_ITEMS && length / GROUP_ITEMS >= max_int(results / GROUP_ITEMS, 4));
}

/* A launch of its own. */
static void plan_stage(Planner *planner, const Node *stage)
{
    Context *ctx = planner->ctx;
    StringVector axes = names_of(ctx, access_indices(stage));
    if (!deserves_groups(planner, stage)) {
        spread_over_items(planner, stage, axes, typical_elements(ctx, shape_of(access_buffer(stage))));
        return;
    }
    bind_loop(planner, stage, fuse_loops(planner, stage, axes, "element"), LOOP_BLOCK_X);
    reduce_across_items(planner, stage);
}

/* Depthwise convolution, pooling and plain elementwise work: an item takes a vector of channels, with any sums. */
static void plan_vectors(Planner *planner, const Node *sums, const Node *output)
{
    Context *ctx = planner->ctx;
    Nodes shape = shape_of(access_buffer(output));
    Nodes axes = access_indices(output);
    int lanes = planner->target->vector_bytes / dtype_bytes(DTYPE_F32);
    int64_t count = typical_elements(ctx, shape);
    bool has_vectors = dtype_of(access_buffer(output)) == DTYPE_F32 && is_literal(LAST(shape)) &&
                       LAST(shape)->value.integer % lanes == 0 && count / lanes >= ENOUGH_ITEMS &&
                       find_nodes(ctx, output, OP_COND).count == 0 &&
                       reads_contiguously(ctx, stored_value(output), LAST(axes)) &&
                       (!sums || reads_contiguously(ctx, stored_value(sums), LAST(access_indices(sums))));
    StringVector loops = names_of(ctx, axes);
    if (has_vectors) {
        LAST(loops) = new_loop_name(planner, "vector");
        ADD_STEP(planner, output, STEP_SPLIT, lanes, LAST(axes)->name, LAST(loops), LAST(axes)->name);
        ADD_STEP(planner, output, STEP_VECTORIZE, lanes, LAST(axes)->name);
    }
    const char *item = spread_over_items(planner, output, loops, has_vectors ? count / lanes : count);
    if (!sums)
        return;
    ADD_STEP(planner, sums, STEP_COMPUTE_AT, 0, access_buffer(output)->name, item);
    if (!has_vectors)
        return;
    const Node *column = LAST(access_indices(sums));
    Fold fold = fold_parts(ctx, stored_value(sums));
    StringVector order = names_of(ctx, nodes_join(ctx, AS_NODES(fold.axes), NODES(column)));
    reorder_loops(planner, sums, order);
    ADD_STEP(planner, sums, STEP_VECTORIZE, lanes, column->name);
}

/* Whether each earlier stage is read, and is either a fold with one result for each row, or can be inlined. */
static bool works_by_rows(Context *ctx, const Function *kernel, Nodes stages, Ints rows)
{
    bool has_fold = false;
    for (int i = 0; i + 1 < stages.count; i++) {
        const Node *buffer = access_buffer(stages.at[i]);
        bool is_fold = stored_value(stages.at[i])->op == OP_FOLD;
        if (find_accesses(ctx, kernel->body, buffer).count < 2 ||
            (is_fold && (rank_of(buffer) != rows.count || reduction_length(ctx, stages.at[i]) == 0)))
            return false;
        has_fold |= is_fold;
    }
    Nodes shape = shape_of(access_buffer(LAST(stages)));
    bool is_one_short_row = shape.count > 0 && shape_is_fixed(shape) && typical_elements(ctx, shape) <= ENOUGH_ITEMS;
    return has_fold && (rows.count > 0 || is_one_short_row) && stored_value(LAST(stages))->op != OP_FOLD &&
           access_buffer(LAST(stages)) == kernel->outputs.at[0];
}

/* A row's folds must be read at that row alone, or each item or group would compute all of them. */
static bool stays_in_row(Context *ctx, const Function *kernel, Nodes stages)
{
    for (int i = 0; i + 1 < stages.count; i++) {
        Nodes accesses = find_accesses(ctx, kernel->body, access_buffer(stages.at[i]));
        for (int j = 0; j < accesses.count && stored_value(stages.at[i])->op == OP_FOLD; j++)
            for (int axis = 0; axis < rank_of(access_buffer(stages.at[i])); axis++)
                if (!string_equal(access_indices(accesses.at[j]).at[axis]->name,
                                  access_indices(stages.at[i]).at[axis]->name))
                    return false;
    }
    return true;
}

/* Gives the loop over the groups. A single row gets one too, for the other stages to be computed at. */
static const char *give_rows_to_groups(Planner *planner, const Node *output, StringVector rows, StringVector along)
{
    const char *row = fuse_loops(planner, output, rows, "row");
    const char *position = fuse_loops(planner, output, along, "position");
    if (!row) {
        row = new_loop_name(planner, "row");
        ADD_STEP(planner, output, STEP_SPLIT, typical_elements(planner->ctx, shape_of(access_buffer(output))), position,
                 row, position);
    }
    bind_loop(planner, output, row, LOOP_BLOCK_X);
    if (position)
        share_loop(planner, output, position);
    return row;
}

/* Softmax and normalisation, in one launch: a group for each long row, or an item for each short one. */
static bool plan_gpu_rows(Planner *planner, Nodes stages)
{
    Context *ctx = planner->ctx;
    Ints rows = row_axes(ctx, stages);
    if (!works_by_rows(ctx, planner->kernel, stages, rows) || !stays_in_row(ctx, planner->kernel, stages))
        return false;
    bool has_long_rows = false;
    for (int i = 0; i + 1 < stages.count; i++) {
        has_long_rows |= deserves_groups(planner, stages.at[i]);
        if (stored_value(stages.at[i])->op != OP_FOLD)
            PUSH(ctx, planner->steps, (Step){STEP_INLINE, access_buffer(stages.at[i])->name});
    }
    const Node *output = LAST(stages);
    Nodes axes = access_indices(output);
    StringVector row_loops = names_of(ctx, nodes_pick(ctx, axes, rows));
    StringVector order = names_of(ctx, nodes_pick(ctx, axes, rows));
    for (int axis = 0; axis < axes.count; axis++)
        if (ints_find(rows, axis) < 0)
            PUSH(ctx, order, axes.at[axis]->name);
    reorder_loops(planner, output, order);

    Nodes shape = shape_of(access_buffer(output));
    StringVector along = {order.at + rows.count, order.count - rows.count};
    const char *row = has_long_rows ? give_rows_to_groups(planner, output, row_loops, along)
                                    : spread_over_items(planner, output, row_loops,
                                                        typical_elements(ctx, nodes_pick(ctx, shape, rows)));
    for (int i = stages.count - 2; i >= 0; i--) {
        if (stored_value(stages.at[i])->op != OP_FOLD)
            continue;
        ADD_STEP(planner, stages.at[i], STEP_COMPUTE_AT, 0, access_buffer(output)->name, row);
        if (has_long_rows)
            reduce_across_items(planner, stages.at[i]);
    }
    return true;
}

static bool plan_whole_kernel(Planner *planner, Nodes stages)
{
    Context *ctx = planner->ctx;
    if (plan_gpu_tiles(planner))
        return true;
    bool is_plain =
        stages.count == 1 && stored_value(stages.at[0])->op != OP_FOLD && access_indices(stages.at[0]).count > 0;
    if (is_plain || (is_fold_then_elementwise(ctx, planner->kernel) && !deserves_groups(planner, stages.at[0]))) {
        plan_vectors(planner, is_plain ? NULL : stages.at[0], LAST(stages));
        return true;
    }
    return plan_gpu_rows(planner, stages);
}

void plan_for_gpu(Planner *planner, bool is_ordinary)
{
    Nodes stages = statements_of(planner->ctx, planner->kernel->body);
    if (is_ordinary && plan_whole_kernel(planner, stages))
        return;
    for (int i = 0; i < stages.count; i++)
        if (stages.at[i]->op == OP_STAGE)
            plan_stage(planner, stages.at[i]);
}
