/*
 * The schedule for convolution, dense layers and pooling. The last axis gives a tile its columns, held in vectors, and
 * the one before gives it its rows. A tile of sums stays in registers for the whole reduction; the elementwise work
 * then takes it from there to the output.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/lanes.h"
#include "schedule/automatic.h"
#include "schedule/tile.h"
#include "support/number.h"

enum {

    MAX_UNROLLED_TAPS = 7,
    MAX_HELD_LITERALS = 2,
    MAX_UNROLLED_TILES = 3 /* with so few along a row, most touch an edge, and one unrolled copy reads best */
};

typedef struct Tiler {
    Planner *planner;
    Context *ctx;
    const Node *sums, *output; /* the two stages */
    Fold fold;
    Nodes sizes;
    const Node *row, *column; /* the variables of `sums`; there may be no row */
    const Node *tap;          /* the fold's variable that slides a window along the row, or NULL */
    TileProblem problem;
    Tile tile;
    NodeVector fold_order;
    int64_t row_load_bytes, column_load_bytes; /* the whole buffers behind those loads */
    const Node *panel;                         /* the stage that copies a tile's columns together, or NULL */
    const char *panel_loop;                    /* of the output, at which that runs */
    int shared_axes;                           /* the leading axes that the column loads vary with */
} Tiler;

static int64_t typical_bytes(Context *ctx, const Node *buffer)
{
    return typical_elements(ctx, shape_of(buffer)) * dtype_bytes(dtype_of(buffer));
}

bool is_fold_then_elementwise(Context *ctx, const Function *kernel)
{
    Nodes stages = statements_of(ctx, kernel->body);
    if (stages.count != 2 || stored_value(stages.at[0])->op != OP_FOLD || stored_value(stages.at[1])->op == OP_FOLD)
        return false;
    const Node *sums = access_buffer(stages.at[0]);
    const Node *output = access_buffer(stages.at[1]);
    Nodes loads = find_accesses(ctx, stages.at[1], sums);
    return rank_of(sums) > 0 && shape_equal(ctx, shape_of(sums), shape_of(output)) && loads.count == 1 &&
           loads.at[0] == make_load(ctx, sums, access_indices(stages.at[1])) && output == kernel->outputs.at[0];
}

static bool match_stages(Tiler *tiler)
{
    Context *ctx = tiler->ctx;
    if (!is_fold_then_elementwise(ctx, tiler->planner->kernel))
        return false;
    Nodes stages = statements_of(ctx, tiler->planner->kernel->body);
    const Node *sums = access_buffer(stages.at[0]);
    Nodes axes = access_indices(stages.at[0]);
    tiler->sums = stages.at[0];
    tiler->output = stages.at[1];
    tiler->fold = fold_parts(ctx, stored_value(stages.at[0]));
    tiler->sizes = shape_of(sums);
    tiler->column = LAST(axes);
    tiler->row = axes.count > 1 ? axes.at[axes.count - 2] : NULL;
    return true;
}

/* Constant weights can be repacked if they are read at one place, indexed by distinct plain variables. */
static bool is_packable(const Tiler *tiler, const Node *load)
{
    const Function *kernel = tiler->planner->kernel;
    int input = nodes_find(kernel->inputs, access_buffer(load));
    Nodes indices = access_indices(load);
    for (int i = 0; i < indices.count; i++)
        if (indices.at[i]->op != OP_VAR || nodes_find(indices, indices.at[i]) != i || indices.at[i] == tiler->row)
            return false;
    return input >= 0 && shape_is_fixed(shape_of(access_buffer(load))) && tiler->planner->is_constant[input] &&
           nodes_find(indices, tiler->column) >= 0 &&
           find_accesses(tiler->ctx, kernel->body, access_buffer(load)).count == 1;
}

/* In a grouped convolution the input's channel depends on column / n. Returns n, or 0. */
static int64_t group_of(const Tiler *tiler, const Node *load)
{
    Nodes quotients = find_nodes(tiler->ctx, load, OP_FLOOR_DIV);
    bool is_grouped = quotients.count == 1 && quotients.at[0]->in.at[0] == tiler->column;
    return is_grouped && is_literal(quotients.at[0]->in.at[1]) ? quotients.at[0]->in.at[1]->value.integer : 0;
}

static void find_tap(Tiler *tiler, const Node *load)
{
    Nodes indices = access_indices(load);
    for (int axis = 0; axis < indices.count; axis++) {
        for (int i = 0; i < tiler->fold.axes.count && contains(tiler->ctx, indices.at[axis], tiler->row); i++) {
            int64_t taps = is_literal(tiler->fold.extents.at[i]) ? tiler->fold.extents.at[i]->value.integer : INT64_MAX;
            if (contains(tiler->ctx, indices.at[axis], tiler->fold.axes.at[i]) && taps <= MAX_UNROLLED_TAPS) {
                tiler->tap = tiler->fold.axes.at[i];
                tiler->problem.taps = taps;
            }
        }
    }
}

/* Returns whether the load can fill a vector of columns without gathering. */
static bool classify_load(Tiler *tiler, const Node *load)
{
    Context *ctx = tiler->ctx;
    TileProblem *problem = &tiler->problem;
    int64_t group = group_of(tiler, load);
    int64_t bytes = typical_bytes(ctx, access_buffer(load));
    bool has_row = tiler->row && contains(ctx, load, tiler->row);
    if (has_row)
        find_tap(tiler, load);
    if (group > 1 || !contains(ctx, load, tiler->column)) {
        problem->group = max_int(problem->group, group);
        problem->row_loads++;
        tiler->row_load_bytes += bytes;
        return true;
    }
    if (has_row) {
        problem->element_loads++;
    } else {
        problem->column_loads++;
        tiler->column_load_bytes += bytes;
        for (int axis = 0; axis < tiler->sizes.count - 2; axis++)
            if (contains(ctx, load, access_indices(tiler->sums).at[axis]))
                tiler->shared_axes = axis + 1;
    }
    return is_packable(tiler, load) || reads_contiguously(ctx, load, tiler->column);
}

/* False if vectors would do better along the reduction, as in a sum over the last axis. */
static bool describe_problem(Tiler *tiler)
{
    Context *ctx = tiler->ctx;
    Nodes extents = AS_NODES(tiler->fold.extents);
    tiler->problem = (TileProblem){.rows = tiler->row ? typical_size(ctx, tiler->sizes.at[tiler->sizes.count - 2]) : 1,
                                   .columns = typical_size(ctx, LAST(tiler->sizes)),
                                   .steps = typical_elements(ctx, extents),
                                   .taps = 1,
                                   .is_float = dtype_is_float(dtype_of(tiler->fold.term)),
                                   .element_bytes = lane_bytes(ctx, tiler->sums, tiler->column)};
    Nodes literals = find_nodes(ctx, stored_value(tiler->output), OP_LITERAL);
    for (int i = 0; i < literals.count && tiler->problem.literals < MAX_HELD_LITERALS; i++)
        tiler->problem.literals += dtype_of(literals.at[i]) != DTYPE_INDEX;
    bool fills_vectors = true;
    Nodes loads = find_nodes(ctx, tiler->fold.term, OP_LOAD);
    for (int i = 0; i < loads.count; i++)
        fills_vectors &= classify_load(tiler, loads.at[i]);
    return fills_vectors || extents.count == 0 || !is_worth_rfactor(tiler->planner, tiler->sums);
}

/* With a single vector of columns, loads are the limit; neighbouring taps can then share theirs if they come last. */
static void order_fold(Tiler *tiler)
{
    bool taps_last = tiler->tap && tiler->tile.columns <= tiler->tile.lanes;
    for (int i = 0; i < tiler->fold.axes.count; i++)
        if (!taps_last || tiler->fold.axes.at[i] != tiler->tap)
            PUSH(tiler->ctx, tiler->fold_order, tiler->fold.axes.at[i]);
    if (taps_last)
        PUSH(tiler->ctx, tiler->fold_order, tiler->tap);
}

static void pack_weights(Tiler *tiler, const Node *load)
{
    Context *ctx = tiler->ctx;
    Nodes indices = access_indices(load);
    Nodes reading_order = nodes_join(ctx, access_indices(tiler->sums), AS_NODES(tiler->fold_order));
    IntVector order = {0};
    for (int i = 0; i < reading_order.count; i++)
        if (nodes_find(indices, reading_order.at[i]) >= 0)
            PUSH(ctx, order, nodes_find(indices, reading_order.at[i]));
    /* Padding lets the last vector load whole. Without vector types it would only waste space. */
    int64_t block = tiler->tile.columns;
    PUSH(
        ctx, tiler->planner->packings,
        (Packing){.input = nodes_find(tiler->planner->kernel->inputs, access_buffer(load)),
                  .shape = fixed_shape(ctx, shape_of(access_buffer(load))),
                  .axis = nodes_find(indices, tiler->column),
                  .block = block,
                  .padded_block = tiler->planner->target->has_vector_types ? round_up(block, tiler->tile.lanes) : block,
                  .order = AS_INTS(order)});
}

/*
 * Columns that cannot be packed beforehand, and lie far apart, are copied by each tile of columns for all the rows to
 * use. Only a device gives each of its threads scratch of its own for that.
 */
static void plan_panel(Tiler *tiler, const Node *load)
{
    enum { ROWS_WORTH_A_COPY = 64 };
    Context *ctx = tiler->ctx;
    Planner *planner = tiler->planner;
    const Node *source = access_buffer(load);
    const char *name = new_loop_name(planner, "panel");
    bool is_worthwhile = tiler->problem.rows >= ROWS_WORTH_A_COPY && tiler->problem.columns > tiler->tile.columns &&
                         typical_bytes(ctx, source) > planner->target->l2_bytes / 2;
    if (!planner->target->device || tiler->panel || !is_worthwhile || LAST(access_indices(load)) != tiler->column ||
        contains(ctx, load, tiler->row) || find_accesses(ctx, tiler->sums, source).count > 1)
        return;
    ADD_STEP(planner, tiler->sums, STEP_CACHE_READ, 0, source->name, name);
    tiler->panel = cache_stage(ctx, make_var(ctx, name, source->type), load);
}

/* The longest block of at most `limit` iterations, preferring one that gives each thread the same number. */
static int64_t block_length(int64_t extent, int64_t limit, int threads)
{
    for (int64_t length = limit; length > limit / 2; length--)
        if (extent % (length * threads) == 0)
            return length;
    return ceil_div(extent, round_up(ceil_div(extent, limit), threads));
}

/* Where the weights are large and outweigh the input, each thread should read only its own part of them. */
static bool threads_share_columns(const Tiler *tiler, OuterLoop column_tiles)
{
    const Planner *planner = tiler->planner;
    return planner->threads > 1 && column_tiles.name && tiler->shared_axes == 0 && is_literal(column_tiles.extent) &&
           column_tiles.extent->value.integer >= 8 * planner->threads && shape_is_fixed(tiler->sizes) &&
           tiler->column_load_bytes > max_int(tiler->row_load_bytes, planner->target->l2_bytes);
}

/*
 * Cache blocking: where the loop over column tiles goes among the loops over rows. Small weights stay in the first
 * level, so each row is finished in turn. Otherwise one tile's weights are reused over as many rows as the second
 * level can keep for the next tile.
 */
static OuterLoops order_outer_loops(Tiler *tiler, OuterLoops row_loops, OuterLoop column_tiles)
{
    Context *ctx = tiler->ctx;
    const Target *target = tiler->planner->target;
    bool reuses_weights =
        column_tiles.name && tiler->problem.element_loads == 0 && tiler->column_load_bytes > target->l1_bytes / 2;
    /* The output need not stay if a tile writes whole cache lines of it. */
    bool fills_lines = !target->device && tiler->tile.columns * tiler->problem.element_bytes % CACHE_LINE_BYTES == 0;
    int64_t bytes = tiler->row_load_bytes + (fills_lines ? 0 : typical_bytes(ctx, access_buffer(tiler->output)));
    int threads = threads_share_columns(tiler, column_tiles) ? 1 : tiler->planner->threads;
    OuterLoops order = {0};
    for (int i = 0; i < row_loops.count; i++) {
        OuterLoop loop = row_loops.at[i];
        if (tiler->panel && i == tiler->shared_axes) {
            PUSH(ctx, order, column_tiles);
            column_tiles.name = NULL;
            reuses_weights = false;
        }
        /* The sizes in `bytes` are for a batch of one. */
        int64_t extent = loop.extent->op == OP_VAR ? 1 : typical_size(ctx, loop.extent);
        bytes = max_int(bytes / extent, 1);
        int64_t rows_kept = target->l2_bytes / 2 / bytes;
        if (reuses_weights && i >= tiler->shared_axes && rows_kept > 1 && loop.extent->op != OP_VAR) {
            /* With threads, each gets rows of its own, which it will find in its own cache in the next layer. */
            int64_t limit = min_int(rows_kept, is_literal(loop.extent) ? ceil_div(extent, threads) : rows_kept);
            int64_t length = is_literal(loop.extent) ? block_length(extent, limit, threads) : limit;
            const char *block = split_loop(tiler->planner, tiler->output, loop.name, loop.extent, length, "block");
            if (block)
                PUSH(ctx, order, (OuterLoop){block, index_ceil_div(ctx, loop.extent, length)});
            PUSH(ctx, order, column_tiles);
            loop.extent = make_index(ctx, length);
            column_tiles.name = NULL;
            reuses_weights = false;
        }
        PUSH(ctx, order, loop);
    }
    if (column_tiles.name)
        PUSH(ctx, order, column_tiles);
    return order;
}

static void spread_columns(Tiler *tiler, const Node *stage, const char *column)
{
    if (tiler->tile.lanes > 1)
        ADD_STEP(tiler->planner, stage, STEP_VECTORIZE, tiler->tile.lanes, column);
    else
        ADD_STEP(tiler->planner, stage, STEP_UNROLL, 0, column);
}

/* Large weights come from memory. While several tiles of rows use one block of them, there is time to fetch the next.
 */
static void prefetch_weights(Tiler *tiler, OuterLoops outer, const char *column_tiles)
{
    enum { LEAST_BLOCK_BYTES = 8192 };
    Planner *planner = tiler->planner;
    const Target *target = planner->target;
    if (!target->has_vector_types || target->device || target->is_microcontroller || planner->packings.count != 1 ||
        !column_tiles || LAST(outer).name == column_tiles || tiler->column_load_bytes < target->l2_bytes / 2 ||
        tiler->problem.steps * tiler->tile.columns * tiler->problem.element_bytes < LEAST_BLOCK_BYTES ||
        !shape_is_fixed(tiler->sizes))
        return;
    const Node *weights = planner->kernel->inputs.at[planner->packings.at[0].input];
    ADD_STEP(planner, tiler->output, STEP_PREFETCH, 1, weights->name, column_tiles);
}

/* Returns the innermost loop outside the tile, or NULL if there is only one tile. */
static const char *schedule_output(Tiler *tiler)
{
    Context *ctx = tiler->ctx;
    Planner *planner = tiler->planner;
    const Node *stage = tiler->output;
    Nodes axes = access_indices(stage);
    const char *row = tiler->row ? axes.at[axes.count - 2]->name : NULL;
    const char *column = LAST(axes)->name;
    const Node *rows = tiler->row ? tiler->sizes.at[axes.count - 2] : make_index(ctx, 1);
    OuterLoop row_tiles = {split_loop(planner, stage, row, rows, tiler->tile.rows, "tile"),
                           index_ceil_div(ctx, rows, tiler->tile.rows)};
    OuterLoop column_tiles = {split_loop(planner, stage, column, LAST(tiler->sizes), tiler->tile.columns, "tile"),
                              index_ceil_div(ctx, LAST(tiler->sizes), tiler->tile.columns)};

    OuterLoops row_loops = leading_loops(ctx, stage, axes.count - 2);
    if (row_tiles.name)
        PUSH(ctx, row_loops, row_tiles);
    OuterLoops outer = order_outer_loops(tiler, row_loops, column_tiles);
    StringVector order = {0};
    for (int i = 0; i < outer.count; i++)
        PUSH(ctx, order, outer.at[i].name);
    PUSH(ctx, order, row);
    PUSH(ctx, order, column);
    reorder_loops(planner, stage, order);

    if (row_tiles.name && is_literal(rows) && row_tiles.extent->value.integer <= MAX_UNROLLED_TILES &&
        contains(ctx, tiler->fold.condition, tiler->row))
        ADD_STEP(planner, stage, STEP_UNROLL, 0, row_tiles.name);
    int64_t vectors = min_int(typical_elements(ctx, tiler->sizes) / tiler->tile.lanes, INT32_MAX);
    OuterLoops shared = threads_share_columns(tiler, column_tiles) ? (OuterLoops){&column_tiles, 1} : outer;
    if (tiler->panel) {
        shared.count = tiler->shared_axes + 1;
        tiler->panel_loop = column_tiles.name;
    }
    share_among_threads(planner, stage, shared, vectors * min_int(tiler->problem.steps, INT32_MAX));
    prefetch_weights(tiler, outer, column_tiles.name);
    ADD_STEP(planner, stage, STEP_UNROLL, 0, row);
    spread_columns(tiler, stage, column);
    return outer.count > 0 ? LAST(outer).name : NULL;
}

/*
 * Along a long kernel, each turn reads nearly the same inputs as the one before. gcc then keeps them in registers, and
 * spills the sums. So the turns leap clear of each other, and an outer loop fills in. Gives that loop, or NULL.
 */
static const char *leap_along_taps(Tiler *tiler)
{
    enum { LEAST_LEAPS = 4 };
    Context *ctx = tiler->ctx;
    const Target *target = tiler->planner->target;
    Nodes loads = find_nodes(ctx, tiler->fold.term, OP_LOAD);
    if (tiler->fold_order.count == 0 || tiler->tile.rows == 1 || tiler->problem.row_loads != 1 || tiler->tap ||
        !target->has_vector_types || target->device || target->is_microcontroller)
        return NULL;
    const Node *tap = LAST(tiler->fold.axes), *taps = LAST(tiler->fold.extents);
    for (int i = 0; i < loads.count && is_literal(taps); i++) {
        Nodes at = access_indices(loads.at[i]);
        int64_t stride = 0;
        if (at.count == 0 || !contains(ctx, LAST(at), tap) || !index_stride(ctx, LAST(at), tiler->row, &stride) ||
            stride < 1 || taps->value.integer < LEAST_LEAPS * tiler->tile.rows * stride)
            continue;
        return split_loop(tiler->planner, tiler->sums, tap->name, taps, tiler->tile.rows * stride, "leap");
    }
    return NULL;
}

static void schedule_sums(Tiler *tiler, const char *tile_loop)
{
    Context *ctx = tiler->ctx;
    Planner *planner = tiler->planner;
    const Node *stage = tiler->sums;
    const char *row = tiler->row ? tiler->row->name : NULL;
    if (tile_loop)
        ADD_STEP(planner, stage, STEP_COMPUTE_AT, 0, access_buffer(tiler->output)->name, tile_loop);

    StringVector order = names_of(ctx, AS_NODES(tiler->fold_order));
    const char *leap = leap_along_taps(tiler);
    PUSH(ctx, order, leap);
    PUSH(ctx, order, row);
    PUSH(ctx, order, tiler->column->name);
    reorder_loops(planner, stage, order);
    ADD_STEP(planner, stage, STEP_UNROLL, 0, tiler->tap ? tiler->tap->name : NULL);
    ADD_STEP(planner, stage, STEP_UNROLL, 0, row);
    spread_columns(tiler, stage, tiler->column->name);
}

bool plan_tiles(Planner *planner)
{
    Tiler tiler = {planner, planner->ctx};
    if (!match_stages(&tiler) || !describe_problem(&tiler))
        return false;
    tiler.tile = choose_tile(planner->target, &tiler.problem);
    order_fold(&tiler);
    Nodes loads = find_nodes(planner->ctx, tiler.fold.term, OP_LOAD);
    for (int i = 0; i < loads.count; i++)
        if (is_packable(&tiler, loads.at[i]))
            pack_weights(&tiler, loads.at[i]);
        else if (rank_of(access_buffer(loads.at[i])) > 0)
            plan_panel(&tiler, loads.at[i]);
    schedule_sums(&tiler, schedule_output(&tiler));
    if (tiler.panel) {
        ADD_STEP(planner, tiler.panel, STEP_COMPUTE_AT, 0, access_buffer(tiler.output)->name, tiler.panel_loop);
        ADD_STEP(planner, tiler.panel, STEP_VECTORIZE, tiler.tile.lanes, LAST(access_indices(tiler.panel))->name);
    }
    return true;
}
