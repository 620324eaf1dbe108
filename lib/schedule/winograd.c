/*
 * Winograd's F(4x4, 3x3), which takes a quarter of the multiplications of a large 3x3 convolution. Each 6x6 window of
 * the input, and the weights, are evaluated at the points 0, 1, -1, 2, -2 and infinity along both axes. At each of
 * those 36 points the convolution is a matrix product, and the products are interpolated to give 4x4 results.
 */
#include <stdlib.h>

#include "graph/layers.h"
#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "schedule/new_stages.h"
#include "support/number.h"
#include "support/text.h"

enum { TAPS = 3, RESULTS = 4, POINTS = 6 };

/* clang-format off */
static const int input_factors[POINTS][POINTS] = {
    {4,  0, -5,  0, 1, 0},
    {0, -4, -4,  1, 1, 0},
    {0,  4, -4, -1, 1, 0},
    {0, -2, -1,  2, 1, 0},
    {0,  2, -1, -2, 1, 0},
    {0,  4,  0, -5, 0, 1},
};

/* In 24ths. */
static const int weight_factors[POINTS][TAPS] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 24}};

static const int result_factors[RESULTS][POINTS] = {
    {1, 1,  1, 1,  1, 0},
    {0, 1, -1, 2, -2, 0},
    {0, 1,  1, 4,  4, 0},
    {0, 1, -1, 8, -8, 1},
};
/* clang-format on */

typedef struct Winograd {
    Layers *layers;
    const Options *options;
} Winograd;

/* `sum`, which may be NULL, plus a multiple. Powers of two are exact, so fusing their additions changes nothing. */
static const Node *add_multiple(Context *ctx, const Node *sum, int factor, const Node *value)
{
    for (int power = 1; power <= abs(factor); power *= 2) {
        int size = !sum && factor < 0 ? -power : power;
        const Node *term = size == 1 ? value : make_binary(ctx, OP_MUL, make_number(ctx, DTYPE_F32, size), value);
        if (abs(factor) & power)
            sum = sum ? make_binary(ctx, factor < 0 ? OP_SUB : OP_ADD, sum, term) : term;
    }
    return sum;
}

/* Row `which` of the factors, times the elements that `load` gives as its index on `axis` runs over the points. */
static const Node *combination(Context *ctx, const int (*factors)[POINTS], int rows, const Node *which,
                               const Node *buffer, Nodes at, int axis)
{
    const Node *value = NULL;
    for (int row = rows - 1; row >= 0; row--) {
        const Node *sum = NULL;
        for (int point = POINTS - 1; point >= 0; point--)
            sum = add_multiple(ctx, sum, factors[row][point],
                               make_load(ctx, buffer, nodes_replace(ctx, at, axis, make_index(ctx, point))));
        const Node *is_this_row = make_binary(ctx, OP_EQ, which, make_index(ctx, row));
        value = value ? make_op(ctx, OP_COND, NODES(is_this_row, sum, value)) : sum;
    }
    return value;
}

/* `tiles` is [batch, tiles down, tiles across, channels]. The variables are n, tile_y, tile_x, y, x and c. */
static StageAxes tile_axes(Context *ctx, Nodes tiles, int64_t height, int64_t width)
{
    StageAxes axes = {0};
    add_axis(ctx, &axes, "n", tiles.at[0]);
    add_axis(ctx, &axes, "tile_y", tiles.at[1]);
    add_axis(ctx, &axes, "tile_x", tiles.at[2]);
    add_fixed_axis(ctx, &axes, "y", height);
    add_fixed_axis(ctx, &axes, "x", width);
    add_axis(ctx, &axes, "c", tiles.at[3]);
    return axes;
}

enum { AXIS_Y = 3, AXIS_X = 4 };

/* From those axes to the ones of the matrix products' operands, which have the points first. */
#define POINTS_FIRST INTS(3, 4, 0, 1, 2, 5)

static const Node *window_stage(Context *ctx, const Node *input, Nodes tiles, Window window)
{
    StageAxes axes = tile_axes(ctx, tiles, POINTS, POINTS);
    NodeVector at = {0}, inside = {0};
    PUSH(ctx, at, axes.vars.at[0]);
    for (int axis = 0; axis < 2; axis++) {
        const Node *start = index_affine(ctx, axes.vars.at[1 + axis], RESULTS, -window.pad_low.at[axis]);
        PUSH(ctx, at, index_op(ctx, OP_ADD, start, axes.vars.at[AXIS_Y + axis]));
        PUSH(ctx, inside, make_binary(ctx, OP_GE, LAST(at), make_index(ctx, 0)));
        PUSH(ctx, inside, make_binary(ctx, OP_LT, LAST(at), shape_of(input).at[1 + axis]));
    }
    PUSH(ctx, at, LAST(axes.vars));
    const Node *is_inside = make_all(ctx, AS_NODES(inside)), *value = make_load(ctx, input, AS_NODES(at));
    return stage_over(ctx, "window", &axes,
                      make_op(ctx, OP_COND, NODES(is_inside, value, make_number(ctx, DTYPE_F32, 0))));
}

/* Each row of factors is written out, so that it has only the terms that are not zero. */
static void schedule_combinations(Planner *planner, const Node *stage, const char *outer, const char *inner, int lanes)
{
    ADD_STEP(planner, stage, STEP_REORDER, 0, outer, inner, "c");
    ADD_STEP(planner, stage, STEP_UNROLL, 0, outer);
    ADD_STEP(planner, stage, STEP_UNROLL, 0, inner);
    ADD_STEP(planner, stage, STEP_PRAGMA, 1, inner, "unroll_explicit");
    ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, "c");
}

static Planner start_kernel(Context *ctx, const Winograd *winograd, const Node *input, Nodes stages, const char *name,
                            const char *summary)
{
    Function *kernel = NEW(ctx, Function);
    *kernel = (Function){name, ctx->origin, FORM_STAGES, nodes_copy(ctx, NODES(input))};
    kernel->outputs = nodes_copy(ctx, NODES(access_buffer(LAST(stages))));
    kernel->body = make_seq(ctx, stages);
    function_set_property(ctx, kernel, (Property){PROPERTY_SUMMARY, summary});
    return (Planner){ctx, winograd->options->target, kernel, .threads = (int)max_int(1, winograd->options->threads)};
}

/* One vector of one tile's channels is finished at a time. */
static const Node *finish_kernel(const Winograd *winograd, Planner *planner, Nodes tiles, const Node *argument,
                                 Nodes shape)
{
    Context *ctx = planner->ctx;
    OuterLoops loops = {0};
    PUSH(ctx, loops, (OuterLoop){"n", tiles.at[0]});
    PUSH(ctx, loops, (OuterLoop){"tile_y", tiles.at[1]});
    share_among_threads(planner, LAST(planner->kernel->body->in), loops, typical_elements(ctx, shape));
    Function *kernel = function_copy(ctx, planner->kernel);
    kernel->schedule = planner->steps;
    return graph_call(ctx, add_layer(ctx, winograd->layers, kernel), NODES(argument),
                      tensor_type(ctx, DTYPE_F32, shape));
}

/* A kernel has a variable of its own for a batch that is not fixed. */
static Nodes with_own_batch(Context *ctx, Nodes shape)
{
    return is_literal(shape.at[0]) ? shape : nodes_replace(ctx, shape, 0, make_index_var(ctx, "batch"));
}

static const char *image_name(Context *ctx, const char *stem, Nodes image)
{
    return string_printf(ctx, "%s_%s", stem, ints_join(ctx, fixed_shape(ctx, nodes_from(image, 1)), "x"));
}

static Nodes points_shape(Context *ctx, Nodes tiles)
{
    return nodes_join(ctx, shape_from_ints(ctx, INTS(POINTS, POINTS)), tiles);
}

static const Node *evaluate_input(Context *ctx, const Winograd *winograd, const Node *image, Nodes given, Window window)
{
    const Node *input = make_var(ctx, "input", tensor_type(ctx, DTYPE_F32, with_own_batch(ctx, shape_of(image))));
    Nodes tiles = nodes_replace(ctx, given, 0, shape_of(input).at[0]);
    const Node *seen = window_stage(ctx, input, tiles, window);
    StageAxes axes = tile_axes(ctx, tiles, POINTS, POINTS);
    const Node *down = stage_over(ctx, "down", &axes,
                                  combination(ctx, input_factors, POINTS, axes.vars.at[AXIS_Y], access_buffer(seen),
                                              AS_NODES(axes.vars), AXIS_Y));
    axes = tile_axes(ctx, tiles, POINTS, POINTS);
    const Node *value =
        combination(ctx, input_factors, POINTS, axes.vars.at[AXIS_X], access_buffer(down), AS_NODES(axes.vars), AXIS_X);
    const Node *points = make_var(ctx, "output", tensor_type(ctx, DTYPE_F32, points_shape(ctx, tiles)));
    const Node *output = make_stage(ctx, points, nodes_pick(ctx, AS_NODES(axes.vars), POINTS_FIRST), value);

    Planner planner = start_kernel(ctx, winograd, input, NODES(seen, down, output),
                                   image_name(ctx, "winograd_points", shape_of(image)),
                                   "Winograd's F(4x4, 3x3): evaluates each 6x6 window at 36 points");
    int lanes = stage_lanes(&planner, output, rank_of(points) - 1);
    ADD_STEP(&planner, output, STEP_SPLIT, lanes, "c", "c_block", "c");
    ADD_STEP(&planner, output, STEP_REORDER, 0, "n", "tile_y", "tile_x", "c_block", "y", "x", "c");
    schedule_combinations(&planner, output, "y", "x", lanes);
    ADD_STEP(&planner, down, STEP_COMPUTE_AT, 0, "output", "c_block");
    schedule_combinations(&planner, down, "x", "y", lanes);
    ADD_STEP(&planner, seen, STEP_COMPUTE_AT, 0, "output", "c_block");
    ADD_STEP(&planner, seen, STEP_UNROLL, 0, "y");
    ADD_STEP(&planner, seen, STEP_UNROLL, 0, "x");
    ADD_STEP(&planner, seen, STEP_VECTORIZE, lanes, "c");
    return finish_kernel(winograd, &planner, tiles, image, points_shape(ctx, given));
}

static const Node *image_stage(Context *ctx, const Node *tiles, Nodes image)
{
    static const char *const names[] = {"n", "y", "x", "c"};
    StageAxes axes = {0};
    for (int axis = 0; axis < image.count; axis++)
        add_axis(ctx, &axes, names[axis], image.at[axis]);
    const Node *y = axes.vars.at[1], *x = axes.vars.at[2], *size = make_index(ctx, RESULTS);
    Nodes at = NODES(axes.vars.at[0], index_op(ctx, OP_FLOOR_DIV, y, size), index_op(ctx, OP_FLOOR_DIV, x, size),
                     index_op(ctx, OP_FLOOR_MOD, y, size), index_op(ctx, OP_FLOOR_MOD, x, size), LAST(axes.vars));
    return stage_over(ctx, "output", &axes, make_load(ctx, tiles, at));
}

static const Node *interpolate(Context *ctx, const Winograd *winograd, const Node *products, Nodes given, Nodes image)
{
    Nodes tiles = with_own_batch(ctx, given);
    const Node *input = make_var(ctx, "input", tensor_type(ctx, DTYPE_F32, points_shape(ctx, tiles)));
    StageAxes axes = tile_axes(ctx, tiles, RESULTS, POINTS);
    const Node *down = stage_over(ctx, "down", &axes,
                                  combination(ctx, result_factors, RESULTS, axes.vars.at[AXIS_Y], input,
                                              nodes_pick(ctx, AS_NODES(axes.vars), POINTS_FIRST), 0));
    axes = tile_axes(ctx, tiles, RESULTS, RESULTS);
    const Node *across = stage_over(ctx, "across", &axes,
                                    combination(ctx, result_factors, RESULTS, axes.vars.at[AXIS_X], access_buffer(down),
                                                AS_NODES(axes.vars), AXIS_X));
    const Node *output = image_stage(ctx, access_buffer(across), nodes_replace(ctx, image, 0, tiles.at[0]));

    Planner planner =
        start_kernel(ctx, winograd, input, NODES(down, across, output), image_name(ctx, "winograd_pixels", image),
                     "Winograd's F(4x4, 3x3): interpolates 4x4 pixels from the products at 36 points");
    int lanes = stage_lanes(&planner, output, image.count - 1);
    ADD_STEP(&planner, output, STEP_SPLIT, RESULTS, "y", "tile_y", "y");
    ADD_STEP(&planner, output, STEP_SPLIT, RESULTS, "x", "tile_x", "x");
    ADD_STEP(&planner, output, STEP_SPLIT, lanes, "c", "c_block", "c");
    ADD_STEP(&planner, output, STEP_REORDER, 0, "tile_y", "tile_x", "c_block", "y", "x", "c");
    ADD_STEP(&planner, output, STEP_UNROLL, 0, "y");
    ADD_STEP(&planner, output, STEP_UNROLL, 0, "x");
    ADD_STEP(&planner, output, STEP_VECTORIZE, lanes, "c");
    ADD_STEP(&planner, across, STEP_COMPUTE_AT, 0, "output", "c_block");
    schedule_combinations(&planner, across, "y", "x", lanes);
    ADD_STEP(&planner, down, STEP_COMPUTE_AT, 0, "output", "c_block");
    schedule_combinations(&planner, down, "x", "y", lanes);
    return finish_kernel(winograd, &planner, tiles, products, image);
}

/* [36 points, in, out], as graph operations for FoldConstant. */
static const Node *evaluate_weights(Context *ctx, const Node *weights)
{
    Tensor *factors = tensor_new(ctx, DTYPE_F32, INTS(POINTS * POINTS, TAPS * TAPS));
    for (int64_t i = 0; i < factors->count; i++) {
        int64_t point = i / (TAPS * TAPS), tap = i % (TAPS * TAPS);
        int factor = weight_factors[point / POINTS][tap / TAPS] * weight_factors[point % POINTS][tap % TAPS];
        tensor_set(factors, i, (Scalar){.real = factor / (24.0 * 24.0)});
    }
    Nodes channels = nodes_from(shape_of(weights), 2);
    const Node *taps = graph_reshape(ctx, weights, NODES(make_index(ctx, TAPS * TAPS), shape_product(ctx, channels)));
    const Node *points = graph_dot(ctx, graph_constant(ctx, factors, NULL), taps);
    return graph_reshape(ctx, points, nodes_join(ctx, NODES(make_index(ctx, POINTS * POINTS)), channels));
}

/* The weights grow fourfold and the workspace too, so there must be many tiles to use them, and much to gain. */
static bool is_worthwhile(Context *ctx, const Node *conv)
{
    enum { LEAST_CHANNELS = 16, LEAST_TILES = 12, LEAST_MULTIPLY_ADDS = 20 * 1000 * 1000, MOST_WASTE_PERCENT = 60 };
    Window window = window_of(ctx, conv);
    if (dtype_of(conv) != DTYPE_F32 || conv->in.at[1]->op != OP_CONSTANT || node_int(conv, ATTR_GROUPS) != 1 ||
        !ints_equal(window.sizes, INTS(TAPS, TAPS)) || !ints_all(window.strides, 1) || !ints_all(window.dilations, 1) ||
        !shape_is_fixed(nodes_from(shape_of(conv), 1)))
        return false;
    Ints image = fixed_shape(ctx, nodes_from(shape_of(conv), 1));
    int64_t in = fixed_size(ctx, LAST(shape_of(conv->in.at[0]))), pixels = image.at[0] * image.at[1];
    int64_t tiles = ceil_div(image.at[0], RESULTS) * ceil_div(image.at[1], RESULTS);
    return min_int(in, LAST(image)) >= LEAST_CHANNELS && tiles >= LEAST_TILES && !is_int(shape_of(conv).at[0], 0) &&
           tiles * RESULTS * RESULTS * 100 <= pixels * (100 + MOST_WASTE_PERCENT) &&
           (double)pixels * (double)in * (double)LAST(image) * TAPS * TAPS >= LEAST_MULTIPLY_ADDS;
}

static const Node *replace_conv(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_CONV || !is_worthwhile(ctx, node))
        return node;
    Nodes image = shape_of(node);
    const Node *in = LAST(shape_of(node->in.at[0]));
    Nodes grid =
        NODES(image.at[0], index_ceil_div(ctx, image.at[1], RESULTS), index_ceil_div(ctx, image.at[2], RESULTS));
    const Node *points =
        evaluate_input(ctx, rewriter->state, node->in.at[0], nodes_join(ctx, grid, NODES(in)), window_of(ctx, node));
    points = graph_reshape(ctx, points, NODES(make_index(ctx, POINTS * POINTS), shape_product(ctx, grid), in));
    const Node *products = graph_dot(ctx, points, evaluate_weights(ctx, node->in.at[1]));
    Nodes tiles = nodes_join(ctx, grid, NODES(LAST(image)));
    return interpolate(ctx, rewriter->state, graph_reshape(ctx, products, points_shape(ctx, tiles)), tiles, image);
}

static const Module *use_winograd(Context *ctx, const Options *options, const Module *module)
{
    const Target *target = kernel_target(options);
    if (!target->has_vector_types || target->is_microcontroller || target->device || target != options->target ||
        options->has_ram_limit)
        return module;
    Layers layers = start_layers(ctx, module);
    Winograd winograd = {&layers, options};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_GRAPH)
            function = rewrite_graph(&(Rewriter){ctx, &winograd, .after = replace_conv}, function);
        PUSH(ctx, layers.module->functions, function);
    }
    return layers.module;
}

const Pass winograd_pass = {"Winograd", "compute large 3x3 convolutions with a quarter of the multiplications",
                            .on_module = use_winograd};
