/* The tensor operations that compute. Those that combine many floats do so in double, and round once. */
#include <string.h>

#include "eval/eval.h"
#include "eval/scalar.h"
#include "eval/tensor_ops.h"

/* Scales are folded into millions of weights. A product of floats is exact in double, so this rounds the same. */
static void multiply_floats(const char *a, const char *b, Tensor *result)
{
    float *products = result->data;
    for (size_t position = 0; position < (size_t)result->count; position++) {
        float left, right;
        memcpy(&left, a + (size_t)position * sizeof left, sizeof left);
        memcpy(&right, b + (size_t)position * sizeof right, sizeof right);
        products[position] = left * right;
    }
}

void eval_map(const Node *node, const Tensor *const *operands, Tensor *result)
{
    if (node->op == OP_MUL && result->dtype == DTYPE_F32) {
        multiply_floats(operands[0]->data, operands[1]->data, result);
        return;
    }
    Scalar values[3];
    for (int64_t position = 0; position < result->count; position++) {
        for (int i = 0; i < node->in.count; i++)
            values[i] = tensor_get(operands[i], position);
        tensor_set(result, position, eval_elementwise(node, values));
    }
}

void eval_iota(const Node *node, Tensor *result)
{
    int axis = (int)node_int(node, ATTR_AXIS);
    int64_t run = axes_product(result->shape, axis + 1, result->shape.count);
    for (int64_t position = 0; position < result->count; position++) {
        Scalar index = {.integer = position / run % result->shape.at[axis]};
        tensor_set(result, position, scalar_convert(index, DTYPE_INDEX, result->dtype));
    }
}

/* Steps `index` to the next element of `shape` in row-major order, and from the last back to the first. */
static void advance(int64_t *index, Ints shape)
{
    for (int axis = shape.count - 1; axis >= 0 && ++index[axis] == shape.at[axis]; axis--)
        index[axis] = 0;
}

static DType accumulator_type(DType dtype)
{
    return dtype_is_float(dtype) ? DTYPE_F64 : dtype;
}

/* Zeroed, for block_free. */
static Scalar *scalars_new(Context *ctx, int64_t count)
{
    return block_alloc(ctx, (size_t)count * sizeof(Scalar));
}

static Scalar *scalars_of(Context *ctx, const Tensor *tensor)
{
    Scalar *values = scalars_new(ctx, tensor->count);
    for (int64_t position = 0; position < tensor->count; position++)
        values[position] = tensor_get(tensor, position);
    return values;
}

static void store_and_free(Context *ctx, Scalar *values, Tensor *result)
{
    for (int64_t position = 0; position < result->count; position++)
        tensor_set(result, position, values[position]);
    block_free(ctx, values);
}

void eval_reduce(Context *ctx, const Node *node, const Tensor *operand, Tensor *result)
{
    Op combiner = (Op)node_int(node, ATTR_COMBINER);
    DType dtype = accumulator_type(result->dtype);
    Scalar *totals = scalars_new(ctx, result->count);
    for (int64_t position = 0; position < result->count; position++)
        totals[position] = combiner_identity(combiner, dtype);

    bool is_kept[MAX_RANK];
    for (int axis = 0; axis < operand->shape.count; axis++)
        is_kept[axis] = ints_find(node_ints(node, ATTR_AXES), axis) < 0;
    int64_t index[MAX_RANK] = {0};
    for (int64_t position = 0; position < operand->count; position++, advance(index, operand->shape)) {
        int64_t target = 0;
        for (int axis = 0; axis < operand->shape.count; axis++)
            if (is_kept[axis])
                target = target * operand->shape.at[axis] + index[axis];
        totals[target] = scalar_apply(combiner, dtype, totals[target], tensor_get(operand, position));
    }
    store_and_free(ctx, totals, result);
}

/* How a window slides over some axes. */
typedef struct Slide {
    Ints space, strides, dilations, pad_low;
} Slide;

static Slide slide_over(const Node *node, Ints space)
{
    return (Slide){space, node_ints(node, ATTR_STRIDES), node_ints(node, ATTR_DILATIONS),
                   node_ints(node, ATTR_PAD_LOW)};
}

/* The row-major position in the space of one tap of the window at `place`, or -1 in the padding. */
static int64_t tap_position(const Slide *slide, const int64_t *place, const int64_t *tap)
{
    int64_t position = 0;
    for (int axis = 0; axis < slide->space.count; axis++) {
        int64_t index =
            place[axis] * slide->strides.at[axis] + tap[axis] * slide->dilations.at[axis] - slide->pad_low.at[axis];
        if (index < 0 || index >= slide->space.at[axis])
            return -1;
        position = position * slide->space.at[axis] + index;
    }
    return position;
}

void eval_window(Context *ctx, const Node *node, const Tensor *operand, Tensor *result)
{
    Op combiner = (Op)node_int(node, ATTR_COMBINER);
    DType dtype = accumulator_type(result->dtype);
    Slide slide = slide_over(node, operand->shape);
    Ints sizes = node_ints(node, ATTR_SIZES);
    int64_t tap_count = shape_elements(ctx, sizes);

    int64_t place[MAX_RANK] = {0}, tap[MAX_RANK] = {0};
    for (int64_t position = 0; position < result->count; position++, advance(place, result->shape)) {
        Scalar total = combiner_identity(combiner, dtype);
        for (int64_t t = 0; t < tap_count; t++, advance(tap, sizes)) {
            int64_t source = tap_position(&slide, place, tap);
            if (source >= 0)
                total = scalar_apply(combiner, dtype, total, tensor_get(operand, source));
        }
        tensor_set(result, position, total);
    }
}

void eval_patches(Context *ctx, const Node *node, const Tensor *operand, Tensor *result)
{
    bool adds = node->op == OP_OVERLAP_ADD;
    const Tensor *whole = adds ? result : operand, *patches = adds ? operand : result;
    Slide slide = slide_over(node, whole->shape);
    Ints sizes = node_ints(node, ATTR_SIZES);
    Ints places = {patches->shape.at + patches->shape.count - sizes.count, sizes.count};
    int64_t place_count = shape_elements(ctx, places);

    Scalar *values = scalars_new(ctx, result->count);
    int64_t place[MAX_RANK] = {0}, tap[MAX_RANK] = {0};
    for (int64_t first = 0; first < patches->count; first += place_count, advance(tap, sizes)) {
        for (int64_t copy = first; copy < first + place_count; copy++, advance(place, places)) {
            int64_t source = tap_position(&slide, place, tap);
            if (source >= 0 && adds)
                values[source] =
                    scalar_apply(OP_ADD, accumulator_type(result->dtype), values[source], tensor_get(patches, copy));
            else if (source >= 0)
                values[copy] = tensor_get(whole, source);
        }
    }
    store_and_free(ctx, values, result);
}

void eval_scatter_add(Context *ctx, const Node *node, const Tensor *const *operands, Tensor *result)
{
    const Tensor *base = operands[0], *indices = operands[1], *updates = operands[2];
    int axis = (int)node_int(node, ATTR_AXIS);
    int64_t rows = updates->count > 0 ? axes_product(base->shape, 0, axis) : 0;
    int64_t run = axes_product(base->shape, axis + 1, base->shape.count);
    Scalar *sums = scalars_of(ctx, base);
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = checked_index(ctx, indices, i, base, axis);
        for (int64_t row = 0; row < rows; row++) {
            Scalar *to = sums + (row * base->shape.at[axis] + index) * run;
            for (int64_t j = 0; j < run; j++)
                to[j] = scalar_apply(OP_ADD, accumulator_type(base->dtype), to[j],
                                     tensor_get(updates, (row * indices->count + i) * run + j));
        }
    }
    store_and_free(ctx, sums, result);
}

/* sums[i] += factor * row[i] */
static void multiply_add(bool is_float, Scalar *sums, Scalar factor, const Scalar *row, int64_t count)
{
    if (is_float) {
        for (int64_t i = 0; i < count; i++)
            sums[i].real += factor.real * row[i].real;
        return;
    }
    for (int64_t i = 0; i < count; i++)
        sums[i] = scalar_apply(OP_ADD, DTYPE_I64, sums[i], scalar_apply(OP_MUL, DTYPE_I64, factor, row[i]));
}

void eval_dot(Context *ctx, const Tensor *a, const Tensor *b, Tensor *result)
{
    if (result->count == 0)
        return;
    int batch_rank = b->shape.count - 2;
    int64_t depth = b->shape.at[batch_rank], columns = b->shape.at[batch_rank + 1];
    int64_t rows_per_batch = axes_product(a->shape, batch_rank, a->shape.count - 1);
    bool is_float = dtype_is_float(result->dtype);

    Scalar *right = scalars_of(ctx, b), *sums = scalars_new(ctx, result->count);
    for (int64_t row = 0; row < result->count / columns; row++) {
        const Scalar *matrix = right + row / rows_per_batch * depth * columns;
        for (int64_t k = 0; k < depth; k++)
            multiply_add(is_float, sums + row * columns, tensor_get(a, row * depth + k), matrix + k * columns, columns);
    }
    block_free(ctx, right);
    store_and_free(ctx, sums, result);
}

typedef struct Channels {
    bool is_float;
    int64_t groups, in_per_group, out_per_group;
} Channels;

/* Adds what one input pixel gives to one output pixel through the weights of one tap. */
static void add_tap(const Channels *channels, Scalar *sums, const Scalar *pixel, const Scalar *weights)
{
    int64_t width = channels->out_per_group;
    for (int64_t in = 0; in < channels->in_per_group; in++)
        for (int64_t group = 0; group < channels->groups; group++)
            multiply_add(channels->is_float, sums + group * width, pixel[group * channels->in_per_group + in],
                         weights + (in * channels->groups + group) * width, width);
}

/* Adds what one input pixel and one output pixel give to the weights of the tap that joins them. */
static void add_pair(const Channels *channels, Scalar *sums, const Scalar *input, const Scalar *output)
{
    int64_t width = channels->out_per_group;
    for (int64_t in = 0; in < channels->in_per_group; in++)
        for (int64_t group = 0; group < channels->groups; group++)
            multiply_add(channels->is_float, sums + (in * channels->groups + group) * width,
                         input[group * channels->in_per_group + in], output + group * width, width);
}

/* All three visit each tap of the window at each of its places in an image. They differ in which tensor gets the sums.
 */
void eval_conv(Context *ctx, const Node *node, const Tensor *a, const Tensor *b, Tensor *result)
{
    if (result->count == 0)
        return;
    Ints image = node->op == OP_CONV_TRANSPOSE ? result->shape : a->shape;
    Ints places = node->op == OP_CONV ? result->shape : node->op == OP_CORRELATE ? b->shape : a->shape;
    Ints window = node->op == OP_CORRELATE ? result->shape : b->shape;
    int rank = image.count - 2;
    int64_t in = LAST(a->shape), out = LAST(result->shape), groups = node_int(node, ATTR_GROUPS);
    Channels channels = {dtype_is_float(result->dtype), groups, in / groups, out / groups};
    Slide slide = slide_over(node, (Ints){image.at + 1, rank});
    window.count = rank;
    places.count = rank + 1; /* a place starts with its batch */
    int64_t tap_count = axes_product(window, 0, rank), image_pixels = axes_product(slide.space, 0, rank);
    int64_t place_count = axes_product(places, 0, rank + 1);

    Scalar *left = scalars_of(ctx, a), *right = scalars_of(ctx, b), *sums = scalars_new(ctx, result->count);
    int64_t place[MAX_RANK] = {0}, tap[MAX_RANK] = {0};
    for (int64_t p = 0; p < place_count; p++, advance(place, places)) {
        for (int64_t t = 0; t < tap_count; t++, advance(tap, window)) {
            int64_t source = tap_position(&slide, place + 1, tap);
            if (source < 0)
                continue;
            int64_t pixel = place[0] * image_pixels + source, weights = t * channels.in_per_group * out;
            if (node->op == OP_CONV)
                add_tap(&channels, sums + p * out, left + pixel * in, right + weights);
            else if (node->op == OP_CONV_TRANSPOSE)
                add_tap(&channels, sums + pixel * out, left + p * in, right + weights);
            else
                add_pair(&channels, sums + weights, left + pixel * in, right + p * out);
        }
    }
    block_free(ctx, left);
    block_free(ctx, right);
    store_and_free(ctx, sums, result);
}
