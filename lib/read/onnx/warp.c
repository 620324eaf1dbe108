/* Operators that move the pixels of an image to other places. */
#include "read/onnx/sample.h"
#include "read/onnx/window.h"

static void check_shape(Call *call, int position, Nodes shape)
{
    Context *ctx = call->ctx;
    Nodes actual = shape_of(required_input(call, position));
    if (!shape_equal(ctx, actual, shape))
        fail(ctx, TENON_INVALID_INPUT, "input %d must have the shape %s, but has %s", position, shape_text(ctx, shape),
             shape_text(ctx, actual));
}

static Sampler grid_sampler(Call *call, bool aligns_corners)
{
    static const char *const old_modes[] = {"bilinear", "nearest", "bicubic", NULL};
    static const char *const modes[] = {"linear", "nearest", "cubic", NULL};
    static const char *const surrounds[] = {"zeros", "border", "reflection", NULL};
    SampleMode mode = (SampleMode)choice_attribute(call, "mode", call->opset < 20 ? old_modes : modes);
    Surround surround = (Surround)choice_attribute(call, "padding_mode", surrounds);
    if (surround == SURROUND_MIRROR_AT_EDGE && aligns_corners)
        surround = SURROUND_MIRROR_AT_PIXEL;
    const Node *x = required_input(call, 0);
    if (mode != SAMPLE_NEAREST && !dtype_is_float(dtype_of(x)))
        x = make_convert(call->ctx, x, DTYPE_F64);
    return (Sampler){channels_last(call->ctx, x), mode, surround, OP_ADD};
}

/* From -1 to 1 is from edge to edge, or with aligned corners from the first pixel's centre to the last's. */
static const Node *in_pixels(Context *ctx, const Node *x, double size, bool aligns_corners)
{
    x = with_number(ctx, OP_MUL, with_number(ctx, OP_ADD, x, 1), (aligns_corners ? size - 1 : size) / 2);
    return aligns_corners ? x : with_number(ctx, OP_SUB, x, 0.5);
}

const Node *onnx_grid_sample(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, FIRST_SPACE_AXIS + 1, MAX_RANK), *grid = float_input(call, 1);
    int last = rank_of(x) - 1, count = rank_of(x) - FIRST_SPACE_AXIS;
    input_of_rank(call, 1, rank_of(x), rank_of(x));
    Nodes points = nodes_replace(ctx, (Nodes){shape_of(grid).at, last}, 0, shape_of(x).at[0]);
    check_shape(call, 1, nodes_join(ctx, points, NODES(make_index(ctx, count))));

    bool aligns_corners = flag_attribute(call, "align_corners", false);
    NodeVector coordinates = {0};
    for (int axis = 0; axis < count; axis++) {
        const Node *along = element_along(ctx, grid, last, count - 1 - axis); /* The grid lists the last axis first. */
        PUSH(ctx, coordinates, in_pixels(ctx, along, (double)space_size(call, axis), aligns_corners));
    }
    Sampler sampler = grid_sampler(call, aligns_corners);
    const Node *y = sample_at(ctx, sampler, graph_iota(ctx, DTYPE_I64, points, 0), AS_NODES(coordinates));
    return make_convert(ctx, channels_second(ctx, y), dtype_of(x));
}

/* The inverse of in_pixels(), at each pixel. A lone one is in the middle. */
static const Node *pixel_centres(Context *ctx, DType dtype, Ints shape, int axis, bool aligns_corners)
{
    double size = (double)shape.at[axis], span = aligns_corners && size > 1 ? size - 1 : size;
    const Node *pixels = graph_iota(ctx, dtype, shape_from_ints(ctx, shape), axis);
    return with_number(ctx, OP_DIV, with_number(ctx, OP_SUB, pixels, (size - 1) / 2), span / 2);
}

const Node *onnx_affine_grid(Call *call)
{
    Context *ctx = call->ctx;
    const Node *theta = float_input(call, 0), *batch = shape_of(input_of_rank(call, 0, 3, 3)).at[0];
    Ints sizes = known_ints(call, 1);
    check_length(call, "size", sizes, sizes.count > 4 ? 5 : 4);
    check_range(call, "size", sizes, 0, MAX_SETTING);
    Ints space = {sizes.at + FIRST_SPACE_AXIS, sizes.count - FIRST_SPACE_AXIS};
    check_shape(call, 0, nodes_join(ctx, NODES(batch), shape_from_ints(ctx, INTS(space.count, space.count + 1))));

    bool aligns_corners = flag_attribute(call, "align_corners", false);
    Ints with_coordinate = ints_concat(ctx, space, INTS(1));
    Nodes shape = nodes_join(ctx, NODES(batch), shape_from_ints(ctx, ints_concat(ctx, space, INTS(space.count))));
    Ints theta_axes = INTS(0, space.count + 1);
    const Node *grid = graph_broadcast(ctx, element_along(ctx, theta, 2, space.count), shape, theta_axes);
    for (int axis = 0; axis < space.count; axis++) {
        const Node *column =
            graph_broadcast(ctx, element_along(ctx, theta, 2, space.count - 1 - axis), shape, theta_axes);
        const Node *centres = pixel_centres(ctx, dtype_of(theta), with_coordinate, axis, aligns_corners);
        grid = make_binary(ctx, OP_ADD, grid, graph_binary(ctx, OP_MUL, column, centres));
    }
    return grid;
}

/* How many places a window has along each axis of an image. */
static Ints window_places(const Call *call, Window window, Ints image)
{
    IntVector places = {0};
    for (int axis = 0; axis < image.count; axis++) {
        int64_t slack = window.pad_low.at[axis] + image.at[axis] + window.pad_high.at[axis] - window_span(window, axis);
        if (slack < 0)
            fail(call->ctx, TENON_INVALID_INPUT, "the window is larger than the padded image along axis %d", axis);
        PUSH(call->ctx, places, slack / window.strides.at[axis] + 1);
    }
    return AS_INTS(places);
}

/* Where each tap of each window reads. `offsets` is [image, taps..., axis, places...], and the results lack `axis`. */
static Nodes displaced_taps(Context *ctx, Window window, const Node *offsets)
{
    int count = window.sizes.count;
    NodeVector coordinates = {0};
    for (int axis = 0; axis < count; axis++) {
        const Node *offset = element_along(ctx, offsets, 1 + count, axis);
        const Node *tap = graph_iota(ctx, dtype_of(offset), shape_of(offset), 1 + axis);
        const Node *place = graph_iota(ctx, dtype_of(offset), shape_of(offset), 1 + count + axis);
        tap = with_number(ctx, OP_MUL, tap, (double)window.dilations.at[axis]);
        place = with_number(ctx, OP_MUL, place, (double)window.strides.at[axis]);
        place = with_number(ctx, OP_SUB, place, (double)window.pad_low.at[axis]);
        PUSH(ctx, coordinates, make_binary(ctx, OP_ADD, make_binary(ctx, OP_ADD, place, tap), offset));
    }
    return AS_NODES(coordinates);
}

/* The size of the first input's batch, and then these. */
static Nodes batch_of(Call *call, Ints sizes)
{
    return nodes_join(call->ctx, NODES(shape_of(required_input(call, 0)).at[0]), shape_from_ints(call->ctx, sizes));
}

/* Makes an image of each group of an input's channels, with the shape `sizes`. */
static const Node *as_group_images(Call *call, int position, int64_t groups, Ints sizes)
{
    Context *ctx = call->ctx;
    Nodes shape = batch_of(call, ints_concat(ctx, INTS(groups), sizes));
    return merge_axes(ctx, graph_reshape(ctx, required_input(call, position), shape), 0, 2);
}

/* What the displaced windows see, in the order [batch, channel, taps..., places...]. */
static const Node *deformed_patches(Call *call, Window window, Ints image, Ints places)
{
    enum { IMAGES, OFFSETS = 2, MASK = 4 };
    Context *ctx = call->ctx;
    int64_t groups = optional_count_attribute(call, "offset_group");
    int64_t channels = fixed_size(ctx, shape_of(required_input(call, IMAGES)).at[1]);
    Ints group_shape = ints_concat(ctx, INTS(exact_quotient(call, "the channels", channels, groups)), image);
    const Node *images = channels_last(ctx, as_group_images(call, IMAGES, groups, group_shape));

    int64_t taps = checked_mul(ctx, groups, shape_elements(ctx, window.sizes));
    check_shape(call, OFFSETS, batch_of(call, ints_concat(ctx, INTS(checked_mul(ctx, taps, image.count)), places)));
    Ints offsets_shape = ints_concat(ctx, ints_concat(ctx, window.sizes, INTS(image.count)), places);
    Nodes coordinates = displaced_taps(ctx, window, as_group_images(call, OFFSETS, groups, offsets_shape));
    const Node *which = graph_iota(ctx, DTYPE_I64, shape_of(coordinates.at[0]), 0);
    const Node *patches = sample_at(ctx, (Sampler){images, SAMPLE_LINEAR, SURROUND_ZEROS, OP_ADD}, which, coordinates);
    if (optional_input(call, MASK)) {
        check_shape(call, MASK, batch_of(call, ints_concat(ctx, INTS(taps), places)));
        const Node *mask = as_group_images(call, MASK, groups, ints_concat(ctx, window.sizes, places));
        patches = combine_from_axis(ctx, OP_MUL, patches, mask, 0);
    }
    return channels_second(ctx, patches);
}

const Node *onnx_deform_conv(Call *call)
{
    Context *ctx = call->ctx;
    float_input(call, 0);
    const Node *x = input_of_rank(call, 0, FIRST_SPACE_AXIS + 1, MAX_RANK);
    const Node *weights = input_of_rank(call, 1, rank_of(x), rank_of(x));
    Ints kernel =
        ints_attribute(call, "kernel_shape", fixed_shape(ctx, nodes_from(shape_of(weights), FIRST_SPACE_AXIS)));
    check_range(call, "kernel_shape", kernel, 1, MAX_SETTING);
    Window window = window_of_sizes(call, kernel);
    int64_t groups = optional_count_attribute(call, "group");
    int64_t outputs = fixed_size(ctx, shape_of(weights).at[0]);
    int64_t inputs = exact_quotient(call, "the channels", fixed_size(ctx, shape_of(x).at[1]), groups);
    check_shape(call, 1, shape_from_ints(ctx, ints_concat(ctx, INTS(outputs, inputs), window.sizes)));

    Ints image = fixed_shape(ctx, nodes_from(shape_of(x), FIRST_SPACE_AXIS)),
         places = window_places(call, window, image);
    int64_t depth = inputs * shape_elements(ctx, window.sizes);
    const Node *patches = deformed_patches(call, window, image, places);
    patches = graph_reshape(ctx, patches, batch_of(call, INTS(groups, depth, shape_elements(ctx, places))));
    Ints matrices = INTS(groups, exact_quotient(call, "the output channels", outputs, groups), depth);
    weights = graph_broadcast_to(ctx, reshape_to(ctx, weights, matrices), batch_of(call, matrices));
    const Node *y = graph_dot(ctx, weights, patches);
    y = graph_reshape(ctx, y, batch_of(call, ints_concat(ctx, INTS(outputs), places)));
    return optional_input(call, 3) ? combine_from_axis(ctx, OP_ADD, y, input_of_rank(call, 3, 1, 1), 1) : y;
}

const Node *onnx_col2im(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 3, 3);
    Ints image = known_ints(call, 1), block = known_ints(call, 2);
    check_length(call, "block_shape", block, image.count);
    check_range(call, "block_shape", block, 1, MAX_SETTING);
    check_range(call, "image_shape", image, 0, MAX_SETTING);
    Window window = window_of_sizes(call, block);
    Ints places = window_places(call, window, image);
    int64_t taps = shape_elements(ctx, block), rows = fixed_size(ctx, shape_of(x).at[1]);
    int64_t channels = exact_quotient(call, "the second axis", rows, taps);
    check_shape(call, 0, batch_of(call, INTS(rows, shape_elements(ctx, places))));

    x = graph_reshape(ctx, x, batch_of(call, INTS(channels, taps, shape_elements(ctx, places))));
    Nodes patches = batch_of(call, ints_concat(ctx, INTS(channels), places));
    patches = nodes_join(ctx, taps_shape(ctx, block), patches);
    x = graph_reshape(ctx, graph_transpose(ctx, x, INTS(2, 0, 1, 3)), patches);
    Window whole = over_all_axes(ctx, window);
    return graph_overlap_add(ctx, x, whole, batch_of(call, ints_concat(ctx, INTS(channels), image)));
}

const Node *onnx_center_crop_pad(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    Ints axes = resolve_axes(call, ints_attribute(call, "axes", ints_range(ctx, 0, rank_of(x))), rank_of(x));
    Ints sizes = known_ints(call, 1), low = ints_repeat(ctx, 0, rank_of(x)), high = low;
    check_length(call, "shape", sizes, axes.count);
    check_range(call, "shape", sizes, 0, MAX_SETTING);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        int64_t growth = sizes.at[i] - fixed_size(ctx, shape_of(x).at[axis]);
        if (growth < 0) {
            x = slice_along(ctx, x, axis, -growth / 2, 1, sizes.at[i]);
        } else {
            low = ints_replace(ctx, low, axis, growth / 2);
            high = ints_replace(ctx, high, axis, growth - growth / 2);
        }
    }
    return graph_pad(ctx, x, real_filling(ctx, dtype_of(x), 0), low, high);
}
