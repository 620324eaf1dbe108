/* The attributes and inputs of Resize and Upsample. */
#include <math.h>

#include "read/onnx/call.h"
#include "read/onnx/resample.h"

typedef enum AspectPolicy { ASPECT_STRETCH, ASPECT_NOT_LARGER, ASPECT_NOT_SMALLER } AspectPolicy;

static int64_t axis_size(Call *call, int64_t axis)
{
    return fixed_size(call->ctx, shape_of(required_input(call, 0)).at[axis]);
}

/* Exporters leave out an input either by its name or by making it empty. */
static bool has_elements(Call *call, int position)
{
    const Node *input = optional_input(call, position);
    return input && type_elements(call->ctx, input->type) > 0;
}

static void check_count(Call *call, const char *name, const Tensor *values, int count)
{
    check_length(call, name, (Ints){NULL, (int)min_int(values->count, INT32_MAX)}, count);
}

static void set_size(Call *call, Resampling *resampling, int64_t axis, float scale, float unrounded, int64_t size)
{
    AxisResampling *along = &resampling->axes[axis];
    along->old_size = axis_size(call, axis);
    along->new_size = size;
    along->scale = scale;
    along->unrounded_size = unrounded;
    if (along->old_size == 0 && size != 0)
        fail(call->ctx, TENON_INVALID_INPUT, "axis %d is empty, so there is nothing to resize", (int)axis);
}

static bool is_cropped(const Resampling *resampling, int64_t axis)
{
    const AxisResampling *along = &resampling->axes[axis];
    return resampling->mapping == MAP_TF_CROP_AND_RESIZE && (along->crop_start != 0 || along->crop_end != 1);
}

static void apply_scale(Call *call, Resampling *resampling, int64_t axis, double stated)
{
    if (!(stated > 0 && stated <= MAX_SETTING))
        fail(call->ctx, TENON_INVALID_INPUT, "a scale must be positive, and at most %d", MAX_SETTING);
    if (stated == 1 && !is_cropped(resampling, axis))
        return;
    int64_t old_size = axis_size(call, axis);
    check_table_size(call->ctx, old_size);
    float unrounded = (float)stated * (float)old_size;
    set_size(call, resampling, axis, (float)stated, unrounded, (int64_t)unrounded);
}

static void apply_scales(Call *call, Resampling *resampling, Ints axes, const Tensor *scales)
{
    check_count(call, "scales", scales, axes.count);
    for (int i = 0; i < axes.count; i++)
        apply_scale(call, resampling, axes.at[i], tensor_get_real(scales, i));
}

static void apply_sizes(Call *call, Resampling *resampling, Ints axes, Ints sizes, AspectPolicy policy)
{
    check_length(call, "sizes", sizes, axes.count);
    check_range(call, "sizes", sizes, 0, MAX_SETTING);
    float common = policy == ASPECT_NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < axes.count; i++) {
        int64_t old_size = axis_size(call, axes.at[i]);
        check_table_size(call->ctx, old_size);
        float scale = old_size > 0 ? (float)sizes.at[i] / (float)old_size : 1;
        common = policy == ASPECT_NOT_LARGER ? fminf(common, scale) : fmaxf(common, scale);
        if (policy == ASPECT_STRETCH && (sizes.at[i] != old_size || is_cropped(resampling, axes.at[i])))
            set_size(call, resampling, axes.at[i], scale, (float)sizes.at[i], sizes.at[i]);
    }
    for (int i = 0; i < axes.count && policy != ASPECT_STRETCH; i++) {
        float size = roundf(common * (float)axis_size(call, axes.at[i]));
        set_size(call, resampling, axes.at[i], common, size, (int64_t)size);
    }
}

static void apply_crop(Call *call, Resampling *resampling, Ints axes)
{
    const Tensor *region = known_input(call, 1);
    check_count(call, "roi", region, 2 * axes.count);
    for (int i = 0; i < axes.count; i++) {
        resampling->axes[axes.at[i]].crop_start = (float)tensor_get_real(region, i);
        resampling->axes[axes.at[i]].crop_end = (float)tensor_get_real(region, axes.count + i);
    }
}

static const Node *resample_input(Call *call, const Resampling *resampling)
{
    bool copies = resampling->interpolation == INTERPOLATE_NEAREST;
    return resample(call->ctx, copies ? required_input(call, 0) : float_input(call, 0), resampling);
}

const Node *onnx_upsample(Call *call)
{
    static const char *const modes[] = {"nearest", "linear", "bilinear", NULL};
    Resampling resampling = {.rounding = ROUND_CEIL_IF_SHRINKING, .mapping = MAP_ASYMMETRIC};
    resampling.interpolation = choice_attribute(call, "mode", modes) == 0 ? INTERPOLATE_NEAREST : INTERPOLATE_LINEAR;
    Ints axes = ints_range(call->ctx, 0, rank_of(required_input(call, 0)));
    if (call->opset >= 9) {
        apply_scales(call, &resampling, axes, known_input(call, 1));
    } else if (call->opset >= 7) {
        require_attribute(call, "scales");
        apply_scales(call, &resampling, axes, tensor_attribute(call, "scales", ONNX_FLOATS));
    } else {
        input_of_rank(call, 0, 4, 4);
        apply_scale(call, &resampling, 2, float_attribute(call, "height_scale", 0));
        apply_scale(call, &resampling, 3, float_attribute(call, "width_scale", 0));
    }
    return resample_input(call, &resampling);
}

static Resampling stated_method(Call *call)
{
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const mappings[] = {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    Resampling resampling = {0};
    resampling.interpolation = (Interpolation)choice_attribute(call, "mode", modes);
    resampling.rounding = (Rounding)choice_attribute(call, "nearest_mode", roundings);
    resampling.mapping = (Mapping)choice_attribute(call, "coordinate_transformation_mode", mappings);
    resampling.cubic_coefficient = float_attribute(call, "cubic_coeff_a", -0.75f);
    resampling.outside_value = float_attribute(call, "extrapolation_value", 0);
    resampling.antialias = flag_attribute(call, "antialias", false);
    resampling.exclude_outside = flag_attribute(call, "exclude_outside", false);
    return resampling;
}

const Node *onnx_resize(Call *call)
{
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    enum { ROI = 1, SCALES, SIZES };
    if (call->opset < 11)
        return onnx_upsample(call);

    int rank = rank_of(required_input(call, 0));
    Resampling resampling = stated_method(call);
    AspectPolicy policy = (AspectPolicy)choice_attribute(call, "keep_aspect_ratio_policy", policies);
    Ints axes = resolve_axes(call, ints_attribute(call, "axes", ints_range(call->ctx, 0, rank)), rank);
    optional_input(call, ROI); /* Only one mapping uses it. */
    if (resampling.mapping == MAP_TF_CROP_AND_RESIZE)
        apply_crop(call, &resampling, axes);

    if (has_elements(call, SCALES) == has_elements(call, SIZES))
        fail(call->ctx, TENON_INVALID_INPUT, "exactly one of \"scales\" and \"sizes\" must be given");
    if (has_elements(call, SCALES))
        apply_scales(call, &resampling, axes, known_input(call, SCALES));
    else
        apply_sizes(call, &resampling, axes, known_ints(call, SIZES), policy);
    return resample_input(call, &resampling);
}
