/*
 * Ordinary convolutions and dense layers on 8-bit integers. Each result is the product of its patch, which is the
 * inputs that its window covers, and one channel's weights. Only one tile's patches exist at a time.
 */
#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "schedule/integer_layer.h"
#include "schedule/intrinsics.h"
#include "support/number.h"
#include "support/text.h"

enum {
    MAX_UNROLLED_TERMS = 4,
    MAX_UNROLLED_RUN = 16,
    MAX_UNROLLED_COPIES = 40,
    LEAST_VECTOR_RUN = 8,
    MAX_JOINED_RUN = 32
};

typedef struct Products {
    IntegerLayer *layer;
    Context *ctx;
    ProductTile tile;
    Nodes leading;    /* the sizes of the output's axes before the one that gives a tile its rows */
    const Node *rows; /* the size of that one, which is 1 if the output has only channels */
    const char *row_name;
    int64_t columns, blocks, blocks_per_call;
    int64_t sum_group; /* the channels whose sums are adjacent */
    int outer_count;   /* the fold's first axes; the others make a run, which is padded */
    int64_t run, padded_run, depth;
    const Node *patches, *weights; /* what the sums read */
    bool reads_input;              /* the input is its own patches */
} Products;

static Nodes row_variables(const Node *stage)
{
    return (Nodes){access_indices(stage).at, access_indices(stage).count - 1};
}

static Nodes row_sizes(const Node *stage)
{
    return (Nodes){shape_of(access_buffer(stage)).at, rank_of(access_buffer(stage)) - 1};
}

/* The position on each axis of the element with this row-major number. */
static Nodes unflatten(Context *ctx, const Node *number, Nodes sizes)
{
    NodeVector position = {0};
    for (int axis = 0; axis < sizes.count; axis++) {
        const Node *steps = index_op(ctx, OP_FLOOR_DIV, number, shape_product(ctx, nodes_from(sizes, axis + 1)));
        PUSH(ctx, position, axis == 0 ? steps : index_op(ctx, OP_FLOOR_MOD, steps, sizes.at[axis]));
    }
    return AS_NODES(position);
}

static const Node *as_pixels(Context *ctx, const Node *buffer)
{
    const Node *pixels = shape_product(ctx, (Nodes){shape_of(buffer).at, rank_of(buffer) - 1});
    return make_var(ctx, buffer->name, tensor_type(ctx, dtype_of(buffer), NODES(pixels, LAST(shape_of(buffer)))));
}

/* `flat` has a list of pixels for each buffer that the stage reads or writes only at its own position. */
static const Node *stage_of_pixels(Context *ctx, const Node *stage, const Map *flat)
{
    Nodes axes = nodes_copy(ctx, NODES(make_index_var(ctx, "pixel"), LAST(access_indices(stage))));
    const Node *value = stored_value(stage);
    Nodes loads = find_nodes(ctx, value, OP_LOAD);
    for (int i = 0; i < loads.count; i++)
        if (map_get(flat, access_buffer(loads.at[i])))
            value = substitute(ctx, value, NODES(loads.at[i]),
                               NODES(make_load(ctx, map_get(flat, access_buffer(loads.at[i])), axes)));
    value = substitute(ctx, value, row_variables(stage), unflatten(ctx, axes.at[0], row_sizes(stage)));
    return make_stage(ctx, map_get(flat, access_buffer(stage)), axes, value);
}

/* Lets a tile run on from one line of the image to the next, so that no line ends in a short one. */
static void join_lines(IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    Function *kernel = function_copy(ctx, layer->planner.kernel);
    Nodes buffers = nodes_join(ctx, kernel->inputs, NODES(access_buffer(layer->sums), access_buffer(layer->output)));
    Map flat = {0};
    for (int i = 0; i < buffers.count; i++) {
        const Node *buffer = buffers.at[i];
        bool is_input = i < kernel->inputs.count;
        if (!shape_equal(ctx, shape_of(buffer), shape_of(access_buffer(layer->output))))
            continue;
        Nodes loads = find_accesses(ctx, kernel->body, buffer);
        if (is_input && (loads.count != 1 || loads.at[0] != make_load(ctx, buffer, access_indices(layer->output))))
            continue;
        map_put(ctx, &flat, buffer, as_pixels(ctx, buffer));
        if (is_input)
            kernel->inputs = nodes_replace(ctx, kernel->inputs, i, map_get(&flat, buffer));
    }
    const Node *sums = stage_of_pixels(ctx, layer->sums, &flat);
    kernel->body = make_seq(ctx, NODES(sums, stage_of_pixels(ctx, layer->output, &flat)));
    kernel->outputs = nodes_copy(ctx, NODES(map_get(&flat, access_buffer(layer->output))));
    layer->planner.kernel = kernel;
    match_integer_layer(layer);
}

/* With few channels, such as an image's three, a whole line of taps makes a better run than one pixel does. */
static void measure_runs(Products *products)
{
    Ints extents = fixed_shape(products->ctx, AS_NODES(products->layer->fold.extents));
    products->outer_count = extents.count - 1;
    products->run = LAST(extents);
    bool is_awkward = products->run % products->tile.depth_multiple != 0 ||
                      (products->layer->planner.target->has_vector_types && products->run < LEAST_VECTOR_RUN);
    if (is_awkward && extents.count > 1 && products->run * extents.at[extents.count - 2] <= MAX_JOINED_RUN)
        products->run *= extents.at[--products->outer_count];
    products->padded_run = round_up(products->run, products->tile.depth_multiple);
    products->depth = shape_elements(products->ctx, extents) / products->run * products->padded_run;
}

static void measure(Products *products)
{
    Context *ctx = products->ctx;
    const IntegerLayer *layer = products->layer;
    ProductTile tile = products->tile;
    Nodes sizes = row_sizes(layer->output);
    products->leading = (Nodes){sizes.at, sizes.count > 0 ? sizes.count - 1 : 0};
    products->rows = sizes.count > 0 ? LAST(sizes) : make_index(ctx, 1);
    products->row_name = sizes.count > 0 ? LAST(row_variables(layer->output))->name : "row";
    products->columns = fixed_size(ctx, LAST(shape_of(access_buffer(layer->output))));
    products->blocks = ceil_div(products->columns, tile.columns);
    products->blocks_per_call = largest_divisor(products->blocks, tile.most_sums / tile.rows / tile.columns);
    products->sum_group = layer->planner.target->has_vector_types && tile.rows > 1 ? tile.columns : 1;
    measure_runs(products);
}

static const Node *padded_to(Context *ctx, const Node *tensor, Ints shape)
{
    return graph_pad_to(ctx, tensor, shape_from_ints(ctx, shape), 0);
}

static const Node *reshaped(Context *ctx, const Node *tensor, Ints shape)
{
    return graph_reshape(ctx, tensor, shape_from_ints(ctx, shape));
}

static const char *describe_weights(const Products *products, int64_t group)
{
    Text text = {products->ctx};
    int block = products->tile.columns;
    if (group >= products->depth)
        text_printf(&text, "The layout of weights is [channel / %d][channel %% %d][term]", block, block);
    else if (group == 1)
        text_printf(&text, "The layout of weights is [channel / %d][term][channel %% %d]", block, block);
    else
        text_printf(&text, "The layout of weights is [channel / %d][term / %d][channel %% %d][term %% %d]", block,
                    (int)group, block, (int)group);
    if (products->columns % block != 0 || products->depth % group != 0 || products->run < products->padded_run)
        text_add(&text, ", padded with zeros");
    return text_string(&text);
}

static void pack_weights(Products *products)
{
    Context *ctx = products->ctx;
    IntegerLayer *layer = products->layer;
    int64_t block = products->tile.columns, runs = products->depth / products->padded_run;
    int64_t group = products->tile.weight_group > 0 ? products->tile.weight_group : products->depth;
    int64_t steps = ceil_div(products->depth, group);
    const Node *packed = reshaped(ctx, weights_by_channel(layer), INTS(products->columns, runs, products->run));
    packed = padded_to(ctx, packed, INTS(products->columns, runs, products->padded_run));
    packed = reshaped(ctx, packed, INTS(products->columns, products->depth));
    packed = padded_to(ctx, packed, INTS(products->blocks * block, steps * group));
    packed = graph_transpose(ctx, reshaped(ctx, packed, INTS(products->blocks, block, steps, group)), INTS(0, 2, 1, 3));
    products->weights = replace_input(layer, access_buffer(layer->weights), packed);
    layer->layout = describe_weights(products, group);
}

/* The axes that count tiles, which the new stages share. Gives the position on the output's leading axes. */
static Nodes add_tile_axes(const Products *products, StageAxes *axes)
{
    Context *ctx = products->ctx;
    for (int axis = 0; axis < products->leading.count; axis++)
        add_axis(ctx, axes, access_indices(products->layer->output).at[axis]->name, products->leading.at[axis]);
    add_axis(ctx, axes, "tile", index_ceil_div(ctx, products->rows, products->tile.rows));
    return nodes_copy(ctx, AS_NODES(axes->vars));
}

/* A place in a patch. */
typedef struct PatchTerm {
    NodeVector outer;
    const Node *run;
    const Node *row;
} PatchTerm;

/* Adds the axes of one tile's patches, in their order in memory. A `row` that is given gets no axis. */
static PatchTerm add_patch_axes(const Products *products, StageAxes *axes, const Node *row, NodeVector *indices)
{
    Context *ctx = products->ctx;
    const Fold *fold = &products->layer->fold;
    bool pairs = products->tile.pairs_rows;
    const char *run_name = products->outer_count == fold->axes.count - 1 ? LAST(fold->axes)->name : "tap";
    PatchTerm term = {.row = row};
    int first = axes->vars.count;
    if (!pairs && !row)
        term.row = add_fixed_axis(ctx, axes, products->row_name, products->tile.rows);
    for (int i = 0; i < products->outer_count; i++)
        PUSH(ctx, term.outer, add_axis(ctx, axes, fold->axes.at[i]->name, fold->extents.at[i]));
    term.run = add_fixed_axis(ctx, axes, pairs ? "pair" : run_name, products->padded_run / (pairs ? 2 : 1));
    int row_place = pairs ? axes->vars.count : first;
    if (pairs && !row)
        term.row = add_fixed_axis(ctx, axes, products->row_name, products->tile.rows);
    if (pairs)
        term.run = index_op(ctx, OP_ADD, index_affine(ctx, term.run, 2, 0), add_fixed_axis(ctx, axes, "half", 2));
    for (int i = first; i < axes->vars.count; i++) {
        if (row && i == row_place)
            PUSH(ctx, *indices, row);
        PUSH(ctx, *indices, axes->vars.at[i]);
    }
    return term;
}

/* `value` where the conditions hold, with those that are the same for a whole run tested first. */
static const Node *guarded(Context *ctx, Nodes conditions, const Node *run, const Node *value, const Node *otherwise)
{
    NodeVector parts[2] = {0};
    Nodes run_variables = find_nodes(ctx, run, OP_VAR);
    for (int i = 0; i < conditions.count; i++) {
        bool varies = contains_any(ctx, conditions.at[i], run_variables);
        PUSH(ctx, parts[varies], conditions.at[i]);
    }
    for (int varies = 1; varies >= 0; varies--) {
        const Node *all = make_all(ctx, AS_NODES(parts[varies]));
        value = is_int(all, true) ? value : make_op(ctx, OP_COND, NODES(all, value, otherwise));
    }
    return value;
}

static bool has_short_tile(const Products *products)
{
    return !is_int(
        index_op(products->ctx, OP_FLOOR_MOD, products->rows, make_index(products->ctx, products->tile.rows)), 0);
}

/* Whether a condition that is affine in the fold's variables holds for all of their values; false if it is not. */
static const Node *holds_throughout(Context *ctx, const Fold *fold, const Node *condition)
{
    const Node *margin = comparison_margin(ctx, condition);
    for (int i = 0; margin && i < fold->axes.count; i++) {
        int64_t stride = 0;
        if (!index_stride(ctx, margin, fold->axes.at[i], &stride))
            return make_bool(ctx, false);
        const Node *worst = stride < 0 ? index_affine(ctx, fold->extents.at[i], 1, -1) : make_index(ctx, 0);
        condition = substitute(ctx, condition, NODES(fold->axes.at[i]), NODES(worst));
    }
    return margin ? condition : make_bool(ctx, false);
}

/* Whether a result's whole window is clear of the padding. NULL if there is no padding, or no simple test. */
static const Node *interior_condition(Context *ctx, const Fold *fold)
{
    NodeVector parts = {0};
    if (is_int(fold->condition, true))
        return NULL;
    split_conjunction(ctx, fold->condition, &parts);
    for (int i = 0; i < parts.count; i++) {
        parts.at[i] = holds_throughout(ctx, fold, parts.at[i]);
        if (is_int(parts.at[i], false))
            return NULL;
    }
    return make_all(ctx, AS_NODES(parts));
}

/* Where a joined run is adjacent in memory, reads it from lines of values, so that its index needs no division. */
static const Node *read_along_lines(const Products *products, const Node *value, const Node *run)
{
    Context *ctx = products->ctx;
    IntegerLayer *layer = products->layer;
    const Node *input = access_buffer(layer->input), *tap = layer->fold.axes.at[products->outer_count];
    Nodes at = access_indices(layer->input);
    int64_t stride = 0;
    if (tap == LAST(layer->fold.axes) || at.count < 2 || LAST(at) != LAST(layer->fold.axes) ||
        LAST(shape_of(input)) != LAST(layer->fold.extents) || !shape_is_fixed(shape_of(input)) ||
        !index_stride(ctx, at.at[at.count - 2], tap, &stride) || stride != 1 || contains(ctx, layer->output, input))
        return value;
    Nodes outer = {shape_of(input).at, at.count - 2};
    Nodes shape = nodes_join(ctx, outer, NODES(shape_product(ctx, nodes_from(shape_of(input), outer.count))));
    const Node *lines = replace_input(layer, input, graph_reshape(ctx, input, shape));
    const Node *first = substitute(ctx, at.at[outer.count], NODES(tap), NODES(make_index(ctx, 0)));
    const Node *along = index_op(ctx, OP_ADD, index_op(ctx, OP_MUL, first, LAST(shape_of(input))), run);
    const Node *load = make_load(ctx, lines, nodes_join(ctx, (Nodes){at.at, outer.count}, NODES(along)));
    return substitute(ctx, value, NODES(layer->input), NODES(load));
}

static const Node *patch_stage(const Products *products)
{
    Context *ctx = products->ctx;
    const IntegerLayer *layer = products->layer;
    StageAxes axes = {0};
    Nodes tile = add_tile_axes(products, &axes);
    PatchTerm term = add_patch_axes(products, &axes, NULL, &(NodeVector){0});
    const Node *row = index_op(ctx, OP_ADD, index_affine(ctx, LAST(tile), products->tile.rows, 0), term.row);

    Nodes from = nodes_join(ctx, row_variables(layer->sums), AS_NODES(layer->fold.axes));
    Nodes to = nodes_replace(ctx, tile, tile.count - 1, row);
    to.count = row_variables(layer->sums).count;
    Nodes joined = unflatten(ctx, term.run, nodes_from(AS_NODES(layer->fold.extents), products->outer_count));
    to = nodes_join(ctx, to, nodes_join(ctx, AS_NODES(term.outer), joined));

    Gathered gathered = gathered_input(products->layer, products->tile.patch_type);
    const Node *padding = gathered.padding;
    const Node *value = substitute(ctx, read_along_lines(products, gathered.value, term.run), from, to);
    NodeVector conditions = {0};
    if (products->run < products->padded_run)
        PUSH(ctx, conditions, make_binary(ctx, OP_LT, term.run, make_index(ctx, products->run)));
    const Node *inside = guarded(ctx, AS_NODES(conditions), term.run, value, padding);
    const Node *exists = has_short_tile(products) ? make_binary(ctx, OP_LT, row, products->rows) : make_bool(ctx, true);
    split_conjunction(ctx, make_all(ctx, NODES(exists, substitute(ctx, layer->fold.condition, from, to))), &conditions);
    value = guarded(ctx, AS_NODES(conditions), term.run, value, padding);
    const Node *is_interior = interior_condition(ctx, &layer->fold);
    if (is_interior && products->run <= MAX_JOINED_RUN)
        value = make_op(ctx, OP_COND,
                        NODES(make_all(ctx, NODES(exists, substitute(ctx, is_interior, from, to))), inside, value));
    return stage_over(ctx, "patches", &axes, value);
}

/* Whether each result's patch is one row of the input, just as the tile wants it. */
static bool can_read_input(const Products *products)
{
    Context *ctx = products->ctx;
    const IntegerLayer *layer = products->layer;
    Nodes position = nodes_join(ctx, row_variables(layer->sums), AS_NODES(layer->fold.axes));
    Nodes sizes = nodes_join(ctx, row_sizes(layer->sums), AS_NODES(layer->fold.extents));
    return dtype_of(layer->input) == products->tile.patch_type && layer->fold.axes.count == 1 &&
           products->leading.count == 0 && products->run == products->padded_run && !has_short_tile(products) &&
           is_int(layer->fold.condition, true) && shape_equal(ctx, shape_of(access_buffer(layer->input)), sizes) &&
           layer->input == make_load(ctx, access_buffer(layer->input), position);
}

/* The sums of some blocks, as [channel / sum_group][row][channel % sum_group], after any axes that it has already. */
static const Node *sums_stage(const Products *products, StageAxes axes, const Node *patches, const Node *weights)
{
    Context *ctx = products->ctx;
    NodeVector at = {0};
    for (int i = 0; i < axes.vars.count; i++)
        PUSH(ctx, at, axes.vars.at[i]);
    int64_t columns = fixed_size(ctx, shape_of(weights).at[0]) * products->tile.columns;
    const Node *column = add_fixed_axis(ctx, &axes, "column", columns / products->sum_group);
    const Node *row = add_fixed_axis(ctx, &axes, products->row_name, products->tile.rows);
    column = index_op(ctx, OP_ADD, index_affine(ctx, column, products->sum_group, 0),
                      add_fixed_axis(ctx, &axes, "lane", products->sum_group));

    StageAxes terms = {0};
    PatchTerm term = add_patch_axes(products, &terms, row, &at);
    Nodes indices = AS_NODES(at);
    if (products->reads_input && at.count > 2)
        indices = nodes_replace(ctx, nodes_from(indices, 1), 0,
                                index_op(ctx, OP_ADD, index_affine(ctx, at.at[0], products->tile.rows, 0), row));
    indices = nodes_from(indices, indices.count - rank_of(patches));

    const Node *number = row_major_position(ctx, AS_NODES(terms.sizes), AS_NODES(term.outer));
    number = index_op(ctx, OP_ADD, index_affine(ctx, number, products->padded_run, 0), term.run);
    Nodes block = unflatten(ctx, column, NODES(shape_of(weights).at[0], shape_of(weights).at[2]));
    Nodes step = unflatten(ctx, number, NODES(shape_of(weights).at[1], shape_of(weights).at[3]));
    const Node *weight = make_load(ctx, weights, NODES(block.at[0], step.at[0], block.at[1], step.at[1]));
    return stage_over(ctx, "sums", &axes, sum_of_products(ctx, &terms, make_load(ctx, patches, indices), weight));
}

/* Where the output's stage finds its sum. */
static const Node *load_of_sum(const Products *products, const Node *sums)
{
    Context *ctx = products->ctx;
    Nodes at = access_indices(products->layer->output);
    Nodes shape = nodes_from(shape_of(sums), products->leading.count);
    Nodes row =
        unflatten(ctx, at.count > 1 ? at.at[at.count - 2] : make_index(ctx, 0), NODES(shape.at[0], shape.at[2]));
    Nodes column = unflatten(ctx, LAST(at), NODES(shape.at[1], shape.at[3]));
    return make_load(ctx, sums,
                     nodes_join(ctx, (Nodes){at.at, products->leading.count},
                                NODES(row.at[0], column.at[0], row.at[1], column.at[1])));
}

/* One call's work, on buffers of just that size. */
static const Node *describe_tile(const Products *products)
{
    Context *ctx = products->ctx;
    Nodes shape = shape_of(products->patches);
    if (!products->reads_input)
        shape = nodes_from(shape, products->leading.count + 1);
    else if (shape.count > 1)
        shape = nodes_replace(ctx, shape, 0, make_index(ctx, products->tile.rows));
    const Node *patches = make_var(ctx, "patches", tensor_type(ctx, products->tile.patch_type, shape));
    shape = nodes_replace(ctx, shape_of(products->weights), 0, make_index(ctx, products->blocks_per_call));
    return sums_stage(products, (StageAxes){0}, patches, make_var(ctx, "weights", tensor_type(ctx, DTYPE_I8, shape)));
}

/* Channels come before rows, so that each one's scale is loaded once for the tile. */
static Hosts schedule_output(const Products *products, const Node *stage)
{
    Context *ctx = products->ctx;
    Planner *planner = &products->layer->planner;
    Nodes axes = access_indices(stage);
    const char *row = axes.count > 1 ? products->row_name : NULL, *column = LAST(axes)->name;
    Hosts hosts = {row ? split_always(planner, stage, row, products->tile.rows, "tile") : NULL};
    hosts.sums = split_always(planner, stage, column, products->blocks_per_call * products->tile.columns, "tile");
    if (products->sum_group > 1) {
        const char *block = split_always(planner, stage, column, products->sum_group, "block");
        ADD_STEP(planner, stage, STEP_REORDER, 0, hosts.sums, block, row, column);
    } else if (products->tile.rows > 1) {
        ADD_STEP(planner, stage, STEP_REORDER, 0, hosts.sums, column, row);
    }
    OuterLoops outer = leading_loops(ctx, stage, products->leading.count);
    PUSH(ctx, outer, (OuterLoop){hosts.gathered, index_ceil_div(ctx, products->rows, products->tile.rows)});
    if (!row)
        PUSH(ctx, outer, (OuterLoop){hosts.sums, make_index(ctx, products->blocks / products->blocks_per_call)});
    int64_t blocks = min_int(typical_elements(ctx, shape_of(access_buffer(stage))) / products->tile.columns, INT32_MAX);
    share_among_threads(planner, stage, outer, blocks * min_int(products->depth, INT32_MAX));
    ADD_STEP(planner, stage, STEP_UNROLL, 0, products->tile.rows > 1 ? row : NULL);
    if (planner->target->has_vector_types)
        ADD_STEP(planner, stage, STEP_VECTORIZE, stage_lanes(planner, stage, axes.count - 1), column);
    else if (!products->tile.intrinsic && !planner->target->is_microcontroller)
        ADD_STEP(planner, stage, STEP_UNROLL, 0, column);
    return hosts;
}

static void schedule_sums(const Products *products, const Node *stage, const char *host)
{
    Context *ctx = products->ctx;
    IntegerLayer *layer = products->layer;
    ADD_STEP(&layer->planner, stage, STEP_COMPUTE_AT, 0, access_buffer(layer->output)->name, host);
    if (products->tile.intrinsic) {
        use_intrinsic(layer, stage, "column", describe_tile(products), products->tile.intrinsic,
                      INTS(products->depth, products->blocks_per_call));
        return;
    }
    Fold fold = fold_parts(ctx, stored_value(stage));
    StringVector order = names_of(ctx, AS_NODES(fold.axes));
    PUSH(ctx, order, "column");
    PUSH(ctx, order, products->row_name);
    PUSH(ctx, order, "lane");
    reorder_loops(&layer->planner, stage, order);
    int64_t part = largest_divisor(products->run, MAX_UNROLLED_TERMS);
    if (layer->planner.target->is_microcontroller && products->tile.rows == 1 && part > 1) /* more rows would spill */
        unroll_in_parts(&layer->planner, stage, LAST(fold.axes)->name, products->run, part);
    ADD_STEP(&layer->planner, stage, STEP_UNROLL, 0, "column");
    ADD_STEP(&layer->planner, stage, STEP_UNROLL, 0, products->row_name);
}

/* Gives how many copies the innermost loops come to, or 0 if a loop remains. */
static int64_t schedule_run(const Products *products, const Node *stage)
{
    Planner *planner = &products->layer->planner;
    const Node *run = LAST(access_indices(stage));
    int lanes = stage_lanes(planner, stage, access_indices(stage).count - 1);
    if (products->tile.pairs_rows) {
        unroll_in_parts(planner, stage, "pair", products->padded_run / 2, MAX_UNROLLED_RUN / 2);
        ADD_STEP(planner, stage, STEP_UNROLL, 0, "half");
    } else if (planner->target->has_vector_types && products->run == products->padded_run &&
               reads_contiguously(products->ctx, stored_value(stage), run)) {
        ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, run->name);
        return products->run <= MAX_JOINED_RUN ? 2 * ceil_div(products->run, lanes) : 0;
    } else if (planner->target->is_microcontroller || products->run <= MAX_UNROLLED_RUN) {
        unroll_in_parts(planner, stage, run->name, products->padded_run, MAX_UNROLLED_RUN);
    }
    return products->padded_run <= MAX_UNROLLED_RUN ? products->padded_run : 0;
}

/* One row's patch after another, a run at a time. */
static void schedule_patches(const Products *products, const Node *stage, const char *host)
{
    Context *ctx = products->ctx;
    Planner *planner = &products->layer->planner;
    const Fold *fold = &products->layer->fold;
    Nodes axes = nodes_from(access_indices(stage), products->leading.count + 1);
    if (host)
        ADD_STEP(planner, stage, STEP_COMPUTE_AT, 0, access_buffer(products->layer->output)->name, host);
    if (planner->target->is_microcontroller || planner->threads > 1)
        ADD_STEP(planner, stage, STEP_SET_SCOPE, 0, planner->threads > 1 ? SCOPE_LOCAL : SCOPE_GLOBAL);
    StringVector order = {0};
    PUSH(ctx, order, products->row_name);
    for (int i = 0; i < axes.count && products->tile.pairs_rows; i++)
        if (i != axes.count - 2)
            PUSH(ctx, order, axes.at[i]->name);
    reorder_loops(planner, stage, order);

    int64_t copies = schedule_run(products, stage);
    for (int i = products->outer_count - 1; i >= 0 && copies > 0; i--) {
        copies *= fixed_size(ctx, fold->extents.at[i]);
        if (copies > MAX_UNROLLED_COPIES)
            break;
        ADD_STEP(planner, stage, STEP_UNROLL, 0, fold->axes.at[i]->name);
    }
}

bool rewrite_integer_products(IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    const Node *column = LAST(access_indices(layer->sums));
    if (contains(ctx, layer->input, column) || contains(ctx, layer->fold.condition, column))
        return false;
    Nodes sizes = row_sizes(layer->output);
    Products products = {layer, ctx, choose_product_tile(layer->planner.target, typical_elements(ctx, sizes))};
    if (sizes.count > 1 && shape_is_fixed(sizes) && LAST(sizes)->value.integer % products.tile.rows != 0)
        join_lines(layer);
    measure(&products);
    pack_weights(&products);

    products.reads_input = can_read_input(&products);
    const Node *patches = products.reads_input ? NULL : patch_stage(&products);
    products.patches = access_buffer(patches ? patches : layer->input);
    if (patches)
        PUSH(ctx, layer->stages, patches);
    StageAxes axes = {0};
    add_tile_axes(&products, &axes);
    const Node *sums = sums_stage(&products, axes, products.patches, products.weights);
    PUSH(ctx, layer->stages, sums);
    add_output_stage(layer, load_of_sum(&products, access_buffer(sums)), products.tile.patch_type);

    Hosts hosts = schedule_output(&products, LAST(layer->stages));
    schedule_sums(&products, sums, hosts.sums);
    if (patches)
        schedule_patches(&products, patches, hosts.gathered);
    return true;
}
