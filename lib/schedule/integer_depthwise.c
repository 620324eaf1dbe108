/*
 * Depthwise convolution on 8-bit integers, for a core that multiplies pairs. Neighbouring channels have nothing to add
 * together, so each channel in turn is copied to a padded plane of i16, where neighbouring taps form the pairs. A
 * channel's inputs are all read before its results are written, so those can take their place.
 */
#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "schedule/integer_layer.h"
#include "schedule/intrinsics.h"
#include "support/number.h"

enum {
    LEAST_CHANNELS = 4,
    MAX_TAPS = 64,
    MAX_REACH = 32,
    MOST_SUMS = 96,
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
    Slide y, x;
    int leading;          /* the output's axes before those, such as a batch */
    int64_t width, pitch; /* of the sums and of the plane; both are even */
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
           depthwise->x.taps * depthwise->y.taps <= MAX_TAPS && reach(depthwise->x, 2) <= MAX_REACH;
}

/* The leading axes and the channel. */
static Nodes add_plane_axes(const Depthwise *depthwise, StageAxes *axes)
{
    const Node *output = depthwise->layer->output;
    for (int i = 0; i <= depthwise->leading; i++) {
        int axis = i < depthwise->leading ? i : access_indices(output).count - 1;
        add_axis(depthwise->ctx, axes, access_indices(output).at[axis]->name, shape_of(access_buffer(output)).at[axis]);
    }
    return nodes_copy(depthwise->ctx, AS_NODES(axes->vars));
}

static const Node *plane_stage(const Depthwise *depthwise)
{
    Context *ctx = depthwise->ctx;
    IntegerLayer *layer = depthwise->layer;
    StageAxes axes = {0};
    Nodes plane = add_plane_axes(depthwise, &axes);
    Nodes old = access_indices(layer->sums);
    Nodes at = access_indices(
        substitute(ctx, layer->input, nodes_join(ctx, (Nodes){old.at, depthwise->leading}, NODES(LAST(old))), plane));
    NodeVector inside = {0};
    for (int i = 0; i < 2; i++) {
        Slide slide = i == 0 ? depthwise->y : depthwise->x;
        int64_t length = i == 0 ? reach(slide, slide.places) : depthwise->pitch;
        const Node *position = index_affine(ctx, add_fixed_axis(ctx, &axes, slide.name, length), 1, slide.offset);
        if (slide.axis < 0)
            continue;
        at = nodes_replace(ctx, at, slide.axis, position);
        if (slide.offset < 0)
            PUSH(ctx, inside, make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_GE, position, make_index(ctx, 0))));
        if (length + slide.offset > slide.size)
            PUSH(ctx, inside,
                 make_unary(ctx, OP_LIKELY, make_binary(ctx, OP_LT, position, make_index(ctx, slide.size))));
    }
    const Node *value = substitute(ctx, centered_input(layer), NODES(layer->input),
                                   NODES(make_load(ctx, access_buffer(layer->input), at)));
    if (inside.count > 0)
        value = make_op(ctx, OP_COND, NODES(make_all(ctx, AS_NODES(inside)), value, make_number(ctx, DTYPE_I16, 0)));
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
    Nodes covered = NODES(tap_position(ctx, depthwise->y, y, ky), tap_position(ctx, depthwise->x, x, kx));
    const Node *value = make_load(ctx, plane, nodes_join(ctx, outer, covered));
    Nodes channel = nodes_from(outer, outer.count > 0 ? outer.count - 1 : 0);
    const Node *weight = make_load(ctx, weights, nodes_join(ctx, channel, NODES(ky, kx)));
    return stage_over(ctx, "sums", &axes, sum_of_products(ctx, &taps, value, weight));
}

static const Node *place_on(const Depthwise *depthwise, Slide slide)
{
    return slide.place_axis < 0 ? make_index(depthwise->ctx, 0)
                                : access_indices(depthwise->layer->output).at[slide.place_axis];
}

static const Node *describe_tile(const Depthwise *depthwise)
{
    Context *ctx = depthwise->ctx;
    Nodes window = shape_from_ints(ctx, INTS(reach(depthwise->y, depthwise->rows_per_call), depthwise->pitch));
    const Node *plane = make_var(ctx, "plane", tensor_type(ctx, DTYPE_I16, window));
    Nodes taps = shape_from_ints(ctx, INTS(depthwise->y.taps, depthwise->x.taps));
    const Node *weights = make_var(ctx, "weights", tensor_type(ctx, DTYPE_I8, taps));
    return sums_stage(depthwise, (StageAxes){0}, depthwise->rows_per_call, plane, weights);
}

static void schedule(const Depthwise *depthwise, const Node *plane, const Node *sums, const Node *output)
{
    IntegerLayer *layer = depthwise->layer;
    Planner *planner = &layer->planner;
    Slide y = depthwise->y, x = depthwise->x;
    const char *channel = LAST(access_indices(output))->name, *host = access_buffer(output)->name;
    const char *row = place_on(depthwise, y)->name, *column = place_on(depthwise, x)->name;
    const char *band =
        row ? split_loop(planner, output, row, make_index(depthwise->ctx, y.places), depthwise->rows_per_call, "band")
            : NULL;
    ADD_STEP(planner, output, STEP_REORDER, 0, channel, band, row, column);
    /* An even part keeps the padded last column among the sums that are asked for. */
    ADD_STEP(planner, output, STEP_SPLIT, 2 * largest_divisor(depthwise->width / 2, MAX_UNROLLED_RESULTS / 2), column,
             "part", column);
    ADD_STEP(planner, output, STEP_UNROLL, 0, column);

    ADD_STEP(planner, sums, STEP_COMPUTE_AT, 0, host, band ? band : channel);
    use_intrinsic(layer, sums, "y", describe_tile(depthwise), depthwise_intrinsic(planner->target),
                  INTS(depthwise->rows_per_call, depthwise->width, depthwise->pitch, y.taps, x.taps, y.stride, x.stride,
                       y.dilation, x.dilation));

    ADD_STEP(planner, plane, STEP_COMPUTE_AT, 0, host, channel);
    ADD_STEP(planner, plane, STEP_SET_SCOPE, 0, "global");
    if (depthwise->pitch <= 2 * MAX_UNROLLED_COPIES)
        ADD_STEP(planner, plane, STEP_UNROLL, 0, "x");
    else
        unroll_in_parts(planner, plane, "x", reach(x, depthwise->width), MAX_UNROLLED_COPIES);
}

bool rewrite_integer_depthwise(IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    Depthwise depthwise = {layer, ctx, {.name = "y"}, {.name = "x"}};
    const Node *channels = LAST(shape_of(access_buffer(layer->output)));
    if (!depthwise_intrinsic(layer->planner.target) || channels->value.integer < LEAST_CHANNELS ||
        !find_slides(&depthwise))
        return false;
    depthwise.width = round_up(depthwise.x.places, 2);
    depthwise.pitch = round_up(reach(depthwise.x, depthwise.width), 2);
    depthwise.rows_per_call = largest_divisor(depthwise.y.places, MOST_SUMS / depthwise.width);

    Nodes shape = NODES(channels, make_index(ctx, depthwise.y.taps), make_index(ctx, depthwise.x.taps));
    const Node *weights =
        replace_input(layer, access_buffer(layer->weights), graph_reshape(ctx, weights_by_channel(layer), shape));
    layer->layout = "The layout of weights is [channel][ky][kx]";

    const Node *plane = plane_stage(&depthwise);
    StageAxes axes = {0};
    add_plane_axes(&depthwise, &axes);
    const Node *sums = sums_stage(&depthwise, axes, depthwise.y.places, access_buffer(plane), weights);
    PUSH(ctx, layer->stages, plane);
    PUSH(ctx, layer->stages, sums);
    Nodes at = access_indices(layer->output);
    Nodes within = NODES(LAST(at), place_on(&depthwise, depthwise.y), place_on(&depthwise, depthwise.x));
    add_output_stage(layer,
                     make_load(ctx, access_buffer(sums), nodes_join(ctx, (Nodes){at.at, depthwise.leading}, within)));
    schedule(&depthwise, plane, sums, LAST(layer->stages));
    return true;
}
