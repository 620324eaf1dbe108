/*
 * Fourier transforms, on [signal, sample, part], where a sample has a real part and perhaps an imaginary one.
 *
 * A short transform is one matrix product. A long one is split by Cooley and Tukey's method into short ones of about
 * the root of its length, which keeps the tables small and the sums short, and still runs as matrix products.
 */
#include <inttypes.h>
#include <math.h>

#include "read/onnx/call.h"

enum { SIGNAL, SAMPLE, PART };
enum { COMPLEX_PARTS = 2, LONGEST_UNSPLIT = 64 };

typedef enum Direction { FORWARD = -1, INVERSE = 1 } Direction; /* the sign of the exponent */

typedef struct Complex {
    double real, imaginary;
} Complex;

/* e^(2 pi i turns / length), which is exact on the axes. */
static Complex unit_root(int64_t turns, int64_t length)
{
    int64_t quarters = 4 * floor_mod(turns, length);
    double angle = M_PI_2 * (double)(quarters % length) / (double)length;
    Complex root = {cos(angle), sin(angle)};
    for (int64_t quarter = 0; quarter < quarters / length; quarter++)
        root = (Complex){0 - root.imaginary, root.real};
    return root;
}

static void set_pair(Tensor *table, int64_t pair, double first, double second)
{
    tensor_set(table, 2 * pair, (Scalar){.real = first});
    tensor_set(table, 2 * pair + 1, (Scalar){.real = second});
}

static const Node *transform_directly(Context *ctx, const Node *x, Direction direction, int64_t bins)
{
    int64_t length = fixed_size(ctx, shape_of(x).at[SAMPLE]), parts = fixed_size(ctx, shape_of(x).at[PART]);
    if (length * parts * bins * COMPLEX_PARTS > MAX_TABLE_ENTRIES)
        fail(ctx, TENON_UNSUPPORTED,
             "a length with the prime factor %" PRId64 " is not supported; pad the signal to one with smaller factors",
             length);
    Tensor *matrix = tensor_new(ctx, dtype_of(x), INTS(length * parts, bins * COMPLEX_PARTS));
    for (int64_t sample = 0; sample < length; sample++) {
        for (int64_t bin = 0; bin < bins; bin++) {
            Complex root = unit_root(direction * sample * bin, length);
            set_pair(matrix, sample * parts * bins + bin, root.real, root.imaginary);
            if (parts == COMPLEX_PARTS)
                set_pair(matrix, (sample * parts + 1) * bins + bin, -root.imaginary, root.real);
        }
    }
    const Node *flat = merge_axes(ctx, x, SAMPLE, PART + 1);
    const Node *product = graph_dot(ctx, flat, graph_constant(ctx, matrix, "fourier_matrix"));
    return graph_reshape(
        ctx, product, nodes_join(ctx, NODES(shape_of(x).at[SIGNAL]), shape_from_ints(ctx, INTS(bins, COMPLEX_PARTS))));
}

/* Multiplies [signal, row, column, part] by the root of row * column turns. */
static const Node *twiddle(Context *ctx, const Node *x, Direction direction, int64_t rows, int64_t columns)
{
    Tensor *cosines = tensor_new(ctx, dtype_of(x), INTS(rows, columns, COMPLEX_PARTS));
    Tensor *sines = tensor_new(ctx, dtype_of(x), cosines->shape);
    for (int64_t pair = 0; pair < rows * columns; pair++) {
        Complex root = unit_root(direction * (pair / columns) * (pair % columns), rows * columns);
        set_pair(cosines, pair, root.real, root.real);
        set_pair(sines, pair, -root.imaginary, root.imaginary);
    }
    const Node *straight = graph_binary(ctx, OP_MUL, x, graph_constant(ctx, cosines, "twiddle_cosines"));
    const Node *swapped = slice_along(ctx, x, rank_of(x) - 1, 1, -1, COMPLEX_PARTS);
    const Node *crossed = graph_binary(ctx, OP_MUL, swapped, graph_constant(ctx, sines, "twiddle_sines"));
    return make_binary(ctx, OP_ADD, straight, crossed);
}

static const Node *transform(Context *ctx, const Node *x, Direction direction, int64_t bins);

/* The first bins along any axis but the last. */
static const Node *transform_along(Context *ctx, const Node *x, int axis, Direction direction, int64_t bins)
{
    int last = rank_of(x) - 1;
    Ints order = ints_concat(ctx, other_axes(ctx, INTS(axis, last), last + 1), INTS(axis, last));
    x = graph_transpose(ctx, x, order);
    const Node *spectra = transform(ctx, merge_axes(ctx, x, 0, last - 1), direction, bins);
    Nodes shape = nodes_join(ctx, (Nodes){shape_of(x).at, last - 1}, nodes_from(shape_of(spectra), SAMPLE));
    return graph_transpose(ctx, graph_reshape(ctx, spectra, shape), ints_inverse(ctx, order));
}

/* The largest that is not above the root. */
static int64_t middle_factor(int64_t number)
{
    int64_t factor = (int64_t)sqrt((double)number);
    while (number % factor != 0)
        factor--;
    return factor;
}

static const Node *transform(Context *ctx, const Node *x, Direction direction, int64_t bins)
{
    enum { ROW = 1, COLUMN };
    int64_t length = fixed_size(ctx, shape_of(x).at[SAMPLE]), rows = middle_factor(length), columns = length / rows;
    if (length <= LONGEST_UNSPLIT || rows == 1)
        return transform_directly(ctx, x, direction, bins);

    Nodes grid = nodes_join(ctx, NODES(shape_of(x).at[SIGNAL]), shape_from_ints(ctx, INTS(rows, columns)));
    x = graph_reshape(ctx, x, nodes_join(ctx, grid, nodes_from(shape_of(x), PART)));
    x = twiddle(ctx, transform_along(ctx, x, ROW, direction, rows), direction, rows, columns);
    x = transform_along(ctx, x, COLUMN, direction, ceil_div(bins, rows));
    x = graph_transpose(ctx, x, INTS(SIGNAL, COLUMN, ROW, COLUMN + 1)); /* Bins run down the columns. */
    return slice_along(ctx, merge_axes(ctx, x, ROW, COLUMN + 1), SAMPLE, 0, 1, bins);
}

static int64_t one_sided_bins(int64_t length)
{
    return length / 2 + 1;
}

/* Cuts an axis, or pads it with zeros. */
static const Node *with_length(Context *ctx, const Node *x, int axis, int64_t length)
{
    int64_t size = fixed_size(ctx, shape_of(x).at[axis]);
    if (length <= size)
        return slice_along(ctx, x, axis, 0, 1, length);
    return pad_with_zeros(ctx, x, axis, length - size);
}

/* A spectrum whose inverse has the right real part: each bin also counts for its mirror image, if it has one. */
static const Node *from_one_side(Context *ctx, const Node *x, int axis, int64_t length)
{
    Tensor *counts = tensor_new(ctx, dtype_of(x), INTS(one_sided_bins(length)));
    for (int64_t bin = 0; bin < counts->count; bin++)
        tensor_set(counts, bin, (Scalar){.real = bin == 0 || 2 * bin == length ? 1 : 2});
    x = with_length(ctx, x, axis, counts->count);
    return combine_from_axis(ctx, OP_MUL, x, graph_constant(ctx, counts, "bin_counts"), axis);
}

static void check_signal(const Call *call, const Node *x, int64_t length)
{
    const Node *parts = shape_of(x).at[rank_of(x) - 1];
    if (!is_int(parts, 1) && !is_int(parts, COMPLEX_PARTS))
        fail(call->ctx, TENON_INVALID_INPUT, "the signal's last axis must have size 1 or 2, but it is %s",
             type_text(call->ctx, x->type));
    check_range(call, "the transform's length", INTS(length), 1, MAX_TABLE_ENTRIES);
}

static int dft_axis(Call *call, int rank)
{
    int64_t stated = -2;
    if (call->opset < 20)
        stated = int_attribute(call, "axis", 1);
    else if (optional_input(call, 2))
        stated = known_whole_number(call, 2);
    int axis = checked_axis(call->ctx, stated, rank);
    if (axis == rank - 1)
        fail(call->ctx, TENON_INVALID_INPUT, "the last axis holds the parts of a number, and cannot be transformed");
    return axis;
}

const Node *onnx_dft(Call *call)
{
    Context *ctx = call->ctx;
    float_input(call, 0);
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    int axis = dft_axis(call, rank_of(x));
    bool inverse = flag_attribute(call, "inverse", false), one_sided = flag_attribute(call, "onesided", false);
    int64_t length = fixed_size(ctx, shape_of(x).at[axis]);
    if (optional_input(call, 1))
        length = known_whole_number(call, 1);
    else if (inverse && one_sided)
        length = 2 * (length - 1);
    check_signal(call, x, length);

    x = with_length(ctx, inverse && one_sided ? from_one_side(ctx, x, axis, length) : x, axis, length);
    if (!inverse)
        return transform_along(ctx, x, axis, FORWARD, one_sided ? one_sided_bins(length) : length);
    x = with_number(ctx, OP_DIV, transform_along(ctx, x, axis, INVERSE, length), (double)length);
    return one_sided ? slice_along(ctx, x, rank_of(x) - 1, 0, 1, 1) : x;
}

/* [signal, frame, sample, part] */
static const Node *frames_of(Call *call, const Node *x, int64_t length, int64_t step)
{
    Context *ctx = call->ctx;
    int64_t samples = fixed_size(ctx, shape_of(x).at[SAMPLE]);
    check_range(call, "frame_step", INTS(step), 1, MAX_SETTING);
    check_range(call, "frame_length", INTS(length), 1, samples);
    Nodes places = nodes_replace(ctx, shape_of(x), SAMPLE, make_index(ctx, (samples - length) / step + 1));
    Window frame = {INTS(1, length, 1), INTS(1, step, 1), INTS(1, 1, 1), INTS(0, 0, 0), INTS(0, 0, 0)};
    const Node *patches = graph_patches(ctx, x, frame, places);
    patches = graph_reshape(ctx, patches, nodes_join(ctx, NODES(make_index(ctx, length)), places));
    return graph_transpose(ctx, patches, INTS(1 + SIGNAL, 1 + SAMPLE, 0, 1 + PART));
}

const Node *onnx_stft(Call *call)
{
    enum { FRAME_SAMPLE = 2 };
    Context *ctx = call->ctx;
    float_input(call, 0);
    const Node *x = input_of_rank(call, 0, 2, 3);
    if (rank_of(x) == 2) /* Exporters leave out the last axis of a real signal. */
        x = with_unit_axes(ctx, x, INTS(PART));
    const Node *window = optional_input(call, 2) ? input_of_rank(call, 2, 1, 1) : NULL;
    int64_t length = optional_input(call, 3)
                         ? known_whole_number(call, 3)
                         : fixed_size(ctx, window ? shape_of(window).at[0] : shape_of(x).at[SAMPLE]);
    check_signal(call, x, length);
    const Node *frames = frames_of(call, x, length, known_whole_number(call, 1));
    if (window)
        frames = combine_from_axis(ctx, OP_MUL, frames, window, FRAME_SAMPLE);
    int64_t bins = flag_attribute(call, "onesided", true) ? one_sided_bins(length) : length;
    return transform_along(ctx, frames, FRAME_SAMPLE, FORWARD, bins);
}
