/*
 * Depthwise convolution on 8-bit integers. One channel at a time, or as many as fill a vector, is copied to a padded
 * plane, where the taps lie close together and no edge needs a test. The inputs of those channels are all read before
 * their results are written, so the results can take their place.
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
    LEAST_CHANNELS = 4,
    MAX_TAPS = 64,
    MAX_UNROLLED_TAPS = 9,
    MAX_REACH = 32,
    MOST_SUMS = 128,
    MAX_UNROLLED_COPIES = 8,
    MAX_UNROLLED_RESULTS = 6
};

/* How the window moves along one axis of the input: position = place * stride + tap * dilation + offset. */
typedef struct Slide {
    int axis;       /* of the input, or -1 */
    int place_axis; /* of the output, or -1 */
    const char *name;
    int64_t size, places, taps;
    int64_t stride, dilation, offset;
} Slide;

typedef struct Depthwise {
    IntegerLayer *layer;
    Context *ctx;
    const DepthwiseTile *tile;
    Slide y, x;
    int leading;          /* the output's axes before those, such as a batch */
    int64_t blocks;       /* of channels */
    int64_t pixels;       /* that the tile works on together */
    int64_t width, pitch; /* of the sums and of the plane */
    int64_t rows_per_call;
} Depthwise;

static int64_t reach(Slide slide, int64_t places)
{
    return (places - 1) * slide.stride + (slide.taps - 1) * slide.dilation + 1;
}

/* `next_tap` and `next_place` count down, as the input's axes are taken from the last. */
static bool find_slide(const IntegerLayer *layer, int axis, int *next_tap, int *next_place, Slide *slide)
{
    Context *ctx = layer->planner.ctx;
    *slide = (Slide){axis, -1, slide->name, .size = 1, .places = 1, .taps = 1, .stride = 1, .dilation = 1};
    if (axis < 0)
        return true;
    const Node *size = shape_of(access_buffer(layer->input)).at[axis];
    Sum sum = sum_of(ctx, NULL, access_indices(layer->input).at[axis]);
    int terms = 0;
    if (*next_tap >= 0 && sum_factor(&sum, layer->fold.axes.at[*next_tap]) > 0) {
        slide->dilation = sum_factor(&sum, layer->fold.axes.at[*next_tap]);
        slide->taps = fixed_size(ctx, layer->fold.extents.at[(*next_tap)--]);
        terms++;
    }
    if (*next_place >= 0 && sum_factor(&sum, access_indices(layer->sums).at[*next_place]) > 0) {
        const Node *places = shape_of(access_buffer(layer->sums)).at[*next_place];
        if (!is_literal(places))
            return false;
        slide->stride = sum_factor(&sum, access_indices(layer->sums).at[*next_place]);
        slide->places = places->value.integer;
        slide->place_axis = (*next_place)--;
        terms++;
    }
    slide->offset = sum.constant;
    slide->size = is_literal(size) ? size->value.integer : 0;
    return terms == sum.terms.count && slide->size > 0 && slide->places > 0;
}

static bool find_slides(Depthwise *depthwise)
{
    const IntegerLayer *layer = depthwise->layer;
    Nodes at = access_indices(layer->input);
    int next_tap = layer->fold.axes.count - 1, next_place = access_indices(layer->sums).count - 2;
    if (at.count < 2 || !contains(depthwise->ctx, LAST(at), LAST(access_indices(layer->sums))) ||
        find_nodes(depthwise->ctx, LAST(at), OP_VAR).count != 1 ||
        !find_slide(layer, at.count - 2, &next_tap, &next_place, &depthwise->x) ||
        !find_slide(layer, at.count - 3, &next_tap, &next_place, &depthwise->y))
        return false;
    depthwise->leading = next_place + 1;
    for (int axis = 0; axis < at.count - 3; axis++)
        if (axis >= depthwise->leading || at.at[axis] != access_indices(layer->sums).at[axis])
            return false;
    return next_tap < 0 && depthwise->leading == max_int(at.count - 3, 0) && depthwise->x.places > 1 &&
           depthwise->x.taps * depthwise->y.taps <= MAX_TAPS;
}

/* The leading axes and the block of channels. */
static Nodes add_plane_axes(const Depthwise *depthwise, StageAxes *axes)
{
    const Node *output = depthwise->layer->output;
    for (int axis = 0; axis < depthwise->leading; axis++)
        add_axis(depthwise->ctx, axes, access_indices(output).at[axis]->name, shape_of(access_buffer(output)).at[axis]);
    add_fixed_axis(depthwise->ctx, axes, "block", depthwise->blocks);
    return nodes_copy(depthwise->ctx, AS_NODES(axes->vars));
}

/* The last axis of everything that a tile of several channels uses. */
static Nodes add_lane_axis(const Depthwise *depthwise, StageAxes *axes)
{
    int64_t lanes = depthwise->tile->channels;
    return lanes > 1 ? nodes_copy(depthwise->ctx, NODES(add_fixed_axis(depthwise->ctx, axes, "lane", lanes)))
                     : NO_NODES;
}

static Nodes with_lanes(const Depthwise *depthwise, Ints sizes)
{
    Context *ctx = depthwise->ctx;
    int64_t lanes = depthwise->tile->channels;
    return nodes_join(ctx, shape_from_ints(ctx, sizes), lanes > 1 ? NODES(make_index(ctx, lanes)) : NO_NODES);
}

static const Node *plane_stage(const Depthwise *depthwise)
{
    Context *ctx = depthwise->ctx;
    IntegerLayer *layer = depthwise->layer;
    StageAxes axes = {0};
    Nodes plane = add_plane_axes(depthwise, &axes);
    Nodes at = access_indices(layer->input);
    NodeVector inside = {0};
    for (int i = 0; i < 2; i++) {
        Slide slide = i == 0 ? depthwise->y : depthwise->x;
        int64_t length = i == 0 ? reach(slide, slide.places) : depthwise->pitch;
        const Node *position = index_affine(ctx, add_fixed_axis(ctx, &axes, slide.name, length), 1, slide.offset);
        if (slide.axis < 0)
            continue;
        at = nodes_replace(ctx, at, slide.axis, position);
        if (slide.offset < 0)
            PUSH(ctx, inside, make_likely(ctx, OP_GE, position, make_index(ctx, 0)));
        if (length + slide.offset > slide.size)
            PUSH(ctx, inside, make_likely(ctx, OP_LT, position, make_index(ctx, slide.size)));
    }
    Nodes lane = add_lane_axis(depthwise, &axes), old = access_indices(layer->sums);
    const Node *channel = index_affine(ctx, LAST(plane), depthwise->tile->channels, 0);
    channel = lane.count > 0 ? index_op(ctx, OP_ADD, channel, lane.at[0]) : channel;
    const Node *load = substitute(ctx, make_load(ctx, access_buffer(layer->input), at),
                                  nodes_join(ctx, (Nodes){old.at, depthwise->leading}, NODES(LAST(old))),
                                  nodes_replace(ctx, plane, depthwise->leading, channel));
    Gathered gathered = gathered_input(layer, depthwise->tile->plane_type);
    const Node *value = substitute(ctx, gathered.value, NODES(layer->input), NODES(load));
    if (inside.count > 0)
        value = make_op(ctx, OP_COND, NODES(make_all(ctx, AS_NODES(inside)), value, gathered.padding));
    return stage_over(ctx, "plane", &axes, value);
}

static const Node *tap_position(Context *ctx, Slide slide, const Node *place, const Node *tap)
{
    return index_op(ctx, OP_ADD, index_affine(ctx, place, slide.stride, 0), index_affine(ctx, tap, slide.dilation, 0));
}

/* The sums of `rows` rows, after any axes that the stage has already. */
static const Node *sums_stage(const Depthwise *depthwise, StageAxes axes, int64_t rows, const Node *plane,
                              const Node *weights)
{
    Context *ctx = depthwise->ctx;
    Nodes outer = nodes_copy(ctx, AS_NODES(axes.vars));
    StageAxes taps = {0};
    const Node *y = add_fixed_axis(ctx, &axes, "y", rows), *x = add_fixed_axis(ctx, &axes, "x", depthwise->width);
    const Node *ky = add_fixed_axis(ctx, &taps, "ky", depthwise->y.taps);
    const Node *kx = add_fixed_axis(ctx, &taps, "kx", depthwise->x.taps);
    Nodes lane = add_lane_axis(depthwise, &axes);
    Nodes covered = NODES(tap_position(ctx, depthwise->y, y, ky), tap_position(ctx, depthwise->x, x, kx));
    const Node *value = make_load(ctx, plane, nodes_join(ctx, nodes_join(ctx, outer, covered), lane));
    Nodes block = nodes_from(outer, outer.count > 0 ? outer.count - 1 : 0);
    const Node *weight = make_load(ctx, weights, nodes_join(ctx, nodes_join(ctx, block, NODES(ky, kx)), lane));
    return stage_over(ctx, "sums", &axes, sum_of_products(ctx, &taps, value, weight));
}

static const Node *place_on(const Depthwise *depthwise, Slide slide)
{
    return slide.place_axis < 0 ? make_index(depthwise->ctx, 0)
                                : access_indices(depthwise->layer->output).at[slide.place_axis];
}

static const Node *load_of_sum(const Depthwise *depthwise, const Node *sums)
{
    Context *ctx = depthwise->ctx;
    Nodes at = access_indices(depthwise->layer->output);
    const Node *lanes = make_index(ctx, depthwise->tile->channels);
    Nodes within = NODES(index_op(ctx, OP_FLOOR_DIV, LAST(at), lanes), place_on(depthwise, depthwise->y),
                         place_on(depthwise, depthwise->x), index_op(ctx, OP_FLOOR_MOD, LAST(at), lanes));
    within.count = rank_of(sums) - depthwise->leading;
    return make_load(ctx, sums, nodes_join(ctx, (Nodes){at.at, depthwise->leading}, within));
}

static const Node *describe_tile(const Depthwise *depthwise)
{
    Context *ctx = depthwise->ctx;
    Nodes window = with_lanes(depthwise, INTS(reach(depthwise->y, depthwise->rows_per_call), depthwise->pitch));
    const Node *plane = make_var(ctx, "plane", tensor_type(ctx, depthwise->tile->plane_type, window));
    Nodes taps = with_lanes(depthwise, INTS(depthwise->y.taps, depthwise->x.taps));
    const Node *weights = make_var(ctx, "weights", tensor_type(ctx, DTYPE_I8, taps));
    return sums_stage(depthwise, (StageAxes){0}, depthwise->rows_per_call, plane, weights);
}

static const Node *pack_weights(const Depthwise *depthwise)
{
    Context *ctx = depthwise->ctx;
    IntegerLayer *layer = depthwise->layer;
    int64_t lanes = depthwise->tile->channels;
    Nodes cut = shape_from_ints(ctx, INTS(depthwise->blocks, lanes, depthwise->y.taps * depthwise->x.taps));
    const Node *packed = graph_transpose(ctx, graph_reshape(ctx, weights_by_channel(layer), cut), INTS(0, 2, 1));
    layer->layout = lanes == 1 ? "The layout of weights is [channel][ky][kx]"
                               : string_printf(ctx, "The layout of weights is [channel / %d][ky][kx][channel %% %d]",
                                               (int)lanes, (int)lanes);
    Nodes shape = with_lanes(depthwise, INTS(depthwise->blocks, depthwise->y.taps, depthwise->x.taps));
    return replace_input(layer, access_buffer(layer->weights), graph_reshape(ctx, packed, shape));
}

/* Gives the loops over blocks of channels, and over calls of the tile. */
static Hosts schedule_output(const Depthwise *depthwise, const Node *stage)
{
    Planner *planner = &depthwise->layer->planner;
    int64_t lanes = depthwise->tile->channels;
    const char *row = place_on(depthwise, depthwise->y)->name, *column = place_on(depthwise, depthwise->x)->name;
    const char *lane = lanes > 1 ? LAST(access_indices(stage))->name : NULL;
    const char *block = lane ? split_always(planner, stage, lane, lanes, "block") : LAST(access_indices(stage))->name;
    const Node *rows = make_index(depthwise->ctx, depthwise->y.places);
    const char *band = split_loop(planner, stage, row, rows, depthwise->rows_per_call, "band");
    /* Whole groups of pixels keep the padded last columns among the sums that are asked for. */
    bool is_plain = !depthwise->tile->intrinsic;
    int64_t groups =
        is_plain ? 1 : largest_divisor(depthwise->width / depthwise->pixels, MAX_UNROLLED_RESULTS / depthwise->pixels);
    const char *part = split_always(planner, stage, column, groups * depthwise->pixels, "part");
    ADD_STEP(planner, stage, STEP_REORDER, 0, block, band, row, part, column, lane);
    ADD_STEP(planner, stage, STEP_UNROLL, 0, column);
    ADD_STEP(planner, stage, STEP_VECTORIZE, lanes, lane);
    return (Hosts){block, is_plain ? part : band ? band : block};
}

static void schedule(const Depthwise *depthwise, const Node *plane, const Node *sums, const Node *output)
{
    IntegerLayer *layer = depthwise->layer;
    Planner *planner = &layer->planner;
    Slide y = depthwise->y, x = depthwise->x;
    Hosts hosts = schedule_output(depthwise, output);
    ADD_STEP(planner, sums, STEP_COMPUTE_AT, 0, access_buffer(output)->name, hosts.sums);
    Ints sizes = INTS(depthwise->rows_per_call, depthwise->width, depthwise->pitch, y.taps, x.taps, y.stride, x.stride,
                      y.dilation, x.dilation, depthwise->pixels);
    sizes.count -= depthwise->tile->least_pixels == depthwise->tile->most_pixels;
    if (depthwise->tile->intrinsic) {
        use_intrinsic(layer, sums, "y", describe_tile(depthwise), depthwise->tile->intrinsic, sizes);
    } else {
        ADD_STEP(planner, sums, STEP_REORDER, 0, "ky", "kx", "x");
        ADD_STEP(planner, sums, STEP_UNROLL, 0, y.taps * x.taps <= MAX_UNROLLED_TAPS ? "ky" : NULL);
        ADD_STEP(planner, sums, STEP_UNROLL, 0, "kx");
        ADD_STEP(planner, sums, STEP_UNROLL, 0, "x");
    }

    ADD_STEP(planner, plane, STEP_COMPUTE_AT, 0, access_buffer(output)->name, hosts.gathered);
    ADD_STEP(planner, plane, STEP_SET_SCOPE, 0, SCOPE_GLOBAL);
    int64_t length = reach(x, depthwise->width);
    unroll_in_parts(planner, plane, "x", length, length <= 2 * MAX_UNROLLED_COPIES ? length : MAX_UNROLLED_COPIES);
    ADD_STEP(planner, plane, STEP_VECTORIZE, depthwise->tile->channels, depthwise->tile->channels > 1 ? "lane" : NULL);
}

/* False if the tile cannot reach across a window. */
static bool measure(Depthwise *depthwise)
{
    const DepthwiseTile *tile = depthwise->tile;
    Slide x = depthwise->x;
    int64_t most = tile->intrinsic ? tile->most_pixels
                                   : min_int(tile->most_pixels, depthwise->layer->planner.target->vector_registers / 4);
    depthwise->pixels = max_int(largest_divisor(x.places, most), tile->least_pixels);
    depthwise->width = round_up(x.places, depthwise->pixels);
    depthwise->pitch = round_up(reach(x, depthwise->width), tile->pitch_multiple);
    depthwise->rows_per_call =
        !tile->intrinsic ? depthwise->y.places
                         : largest_divisor(depthwise->y.places, MOST_SUMS / depthwise->width / tile->channels);
    return reach(x, depthwise->pixels) <= MAX_REACH && x.dilation < MAX_REACH;
}

bool rewrite_integer_depthwise(IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    Depthwise depthwise = {layer, ctx, find_depthwise_tile(layer->planner.target), {.name = "y"}, {.name = "x"}};
    int64_t channels = fixed_size(ctx, LAST(shape_of(access_buffer(layer->output))));
    if (!depthwise.tile || channels < LEAST_CHANNELS || channels % depthwise.tile->channels != 0 ||
        !find_slides(&depthwise) || !measure(&depthwise))
        return false;
    depthwise.blocks = channels / depthwise.tile->channels;

    const Node *weights = pack_weights(&depthwise);
    const Node *plane = plane_stage(&depthwise);
    StageAxes axes = {0};
    add_plane_axes(&depthwise, &axes);
    const Node *sums = sums_stage(&depthwise, axes, depthwise.y.places, access_buffer(plane), weights);
    PUSH(ctx, layer->stages, plane);
    PUSH(ctx, layer->stages, sums);
    add_output_stage(layer, load_of_sum(&depthwise, access_buffer(sums)), depthwise.tile->plane_type);
    schedule(&depthwise, plane, sums, LAST(layer->stages));
    return true;
}
