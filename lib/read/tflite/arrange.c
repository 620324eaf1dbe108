/* Operators that join, pad, repeat and reorder tensors. They move the stored values, quantised or not. */
#include <inttypes.h>

#include "read/tflite/quantization.h"
#include "read/tflite/window.h"

/* Only the kernels for uint8 would rescale. */
static Nodes joined_operands(Operation *operation)
{
    NodeVector parts = {0};
    for (int i = 0; i == 0 || i < operand_count(operation); i++) {
        PUSH(operation->ctx, parts, operand(operation, i));
        if (dtype_of(LAST(parts)) != DTYPE_U8 || !is_quantized_operand(operation, i))
            continue;
        Quantization input = operand_quantization(operation, i), output = result_quantization(operation);
        if (input.scale != output.scale || input.zero_point != output.zero_point)
            fail(operation->ctx, TENON_UNSUPPORTED,
                 "input %d is not quantised as the output is; put a QUANTIZE before it", i);
    }
    return AS_NODES(parts);
}

const Node *tflite_concatenation(Operation *operation)
{
    enum { AXIS, ACTIVATION };
    refuse_activation(operation, ACTIVATION);
    Nodes parts = joined_operands(operation);
    return graph_concat(operation->ctx, parts,
                        checked_axis(operation->ctx, int_option(operation, AXIS), rank_of(parts.at[0])));
}

const Node *tflite_pack(Operation *operation)
{
    enum { AXIS = 1 };
    Context *ctx = operation->ctx;
    Nodes parts = joined_operands(operation);
    int rank = rank_of(parts.at[0]), axis = checked_axis(ctx, int_option(operation, AXIS), rank + 1);
    NodeVector layers = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(ctx, layers, with_unit_axes(ctx, operand_of_rank(operation, i, rank, rank), INTS(axis)));
    return graph_concat(ctx, AS_NODES(layers), axis);
}

const Node *tflite_transpose(Operation *operation)
{
    const Node *x = operand(operation, 0);
    Ints order = known_list_of(operation, 1, rank_of(x));
    IntVector axes = {0};
    for (int i = 0; i < order.count; i++)
        PUSH(operation->ctx, axes, checked_axis(operation->ctx, order.at[i], order.count));
    return graph_transpose(operation->ctx, x, AS_INTS(axes));
}

const Node *tflite_tile(Operation *operation)
{
    const Node *x = operand(operation, 0);
    Ints counts = known_list_of(operation, 1, rank_of(x));
    check_within(operation, "a count", counts, 0, LARGEST_COUNT);
    return repeat_axes(operation->ctx, x, counts, REPEAT_WHOLE_AXIS);
}

/* The amounts before and after each axis. */
typedef struct Margins {
    Ints low, high;
} Margins;

/* An input has a pair for each of `count` axes from `first` on; the other axes have none. */
static Margins margins_operand(Operation *operation, int position, int first, int count)
{
    Context *ctx = operation->ctx;
    Ints pairs = known_list_of(operation, position, 2 * count),
         none = ints_repeat(ctx, 0, rank_of(operand(operation, 0)));
    check_within(operation, "a margin", pairs, 0, LARGEST_COUNT);
    Margins margins = {none, none};
    for (int i = 0; i < pairs.count; i += 2) {
        margins.low = ints_replace(ctx, margins.low, first + i / 2, pairs.at[i]);
        margins.high = ints_replace(ctx, margins.high, first + i / 2, pairs.at[i + 1]);
    }
    return margins;
}

/* The stored value that stands for 0 in the result. */
static const Node *zero_filling(Operation *operation)
{
    Context *ctx = operation->ctx;
    DType dtype = dtype_of(operand(operation, 0));
    const Node *zero = is_quantized_operand(operation, 0)
                           ? zero_point_constant(operation, result_quantization(operation), "zero")
                           : NULL;
    return zero ? make_convert(ctx, zero, dtype) : real_filling(ctx, dtype, 0);
}

const Node *tflite_pad(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Margins margins = margins_operand(operation, 1, 0, rank_of(x));
    const Node *filling = has_operand(operation, 2)
                              ? graph_reshape(ctx, named_operand(operation, 2, "filling"), NO_NODES)
                              : zero_filling(operation);
    return graph_pad(ctx, x, filling, margins.low, margins.high);
}

/* The mode is REFLECT, which does not repeat the edge, or SYMMETRIC, which does. */
const Node *tflite_mirror_pad(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Margins margins = margins_operand(operation, 1, 0, rank_of(x));
    int skipped = !flat_flag(operation->options, 0);
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t size = size_along(ctx, x, axis), low = margins.low.at[axis], high = margins.high.at[axis];
        if (low == 0 && high == 0)
            continue;
        check_within(operation, "a margin", INTS(low, high), 0, size - skipped);
        const Node *before = slice_along(ctx, x, axis, low - 1 + skipped, -1, low);
        x = graph_concat(ctx, NODES(before, x, slice_along(ctx, x, axis, size - 1 - skipped, -1, high)), axis);
    }
    return x;
}

static int64_t blocks_in(Context *ctx, int64_t size, int64_t block)
{
    if (size % block != 0)
        fail(ctx, TENON_INVALID_INPUT, "the size %" PRId64 " is not a multiple of the block's, %" PRId64, size, block);
    return size / block;
}

const Node *tflite_space_to_depth(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK);
    const int64_t *sizes = fixed_shape(ctx, shape_of(x)).at, block = count_option(operation, 0, "block's size", 0);
    int64_t rows = blocks_in(ctx, sizes[1], block), columns = blocks_in(ctx, sizes[2], block);
    x = reshape_to(ctx, x, INTS(sizes[0], rows, block, columns, block, sizes[3]));
    return merge_axes(ctx, graph_transpose(ctx, x, INTS(0, 1, 3, 2, 4, 5)), 3, 6);
}

const Node *tflite_depth_to_space(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand_of_rank(operation, 0, IMAGE_RANK, IMAGE_RANK);
    const int64_t *sizes = fixed_shape(ctx, shape_of(x)).at, block = count_option(operation, 0, "block's size", 0);
    x = reshape_to(ctx, x, INTS(sizes[0], sizes[1], sizes[2], block, block, blocks_in(ctx, sizes[3], block * block)));
    x = graph_transpose(ctx, x, INTS(0, 1, 3, 2, 4, 5));
    return merge_axes(ctx, merge_axes(ctx, x, 3, 5), 1, 3);
}

/* The block's size along each axis between the batch and the channels. */
static Ints block_operand(Operation *operation)
{
    Ints block = known_list_of(operation, 1, rank_of(operand_of_rank(operation, 0, 3, IMAGE_RANK)) - 2);
    check_within(operation, "the block's size", block, 1, LARGEST_COUNT);
    return block;
}

/* From [batch, blocks, within a block, ..., channel] to [within a block..., batch, blocks..., channel]. */
static Ints batching_order(Context *ctx, Ints block)
{
    return ints_copy(ctx, block.count == 1 ? INTS(2, 0, 1, 3) : INTS(2, 4, 0, 1, 3, 5));
}

const Node *tflite_space_to_batch(Operation *operation)
{
    Context *ctx = operation->ctx;
    Ints block = block_operand(operation);
    Margins margins = margins_operand(operation, 2, 1, block.count);
    const Node *x = graph_pad(ctx, operand(operation, 0), zero_filling(operation), margins.low, margins.high);
    Ints sizes = fixed_shape(ctx, shape_of(x)), split = {sizes.at, 1};
    for (int i = 0; i < block.count; i++)
        split = ints_concat(ctx, split, INTS(blocks_in(ctx, sizes.at[1 + i], block.at[i]), block.at[i]));
    x = reshape_to(ctx, x, ints_concat(ctx, split, INTS(LAST(sizes))));
    return merge_axes(ctx, graph_transpose(ctx, x, batching_order(ctx, block)), 0, block.count + 1);
}

const Node *tflite_batch_to_space(Operation *operation)
{
    Context *ctx = operation->ctx;
    Ints block = block_operand(operation);
    Margins crops = margins_operand(operation, 2, 1, block.count);
    const Node *x = operand(operation, 0);
    Ints sizes = fixed_shape(ctx, shape_of(x));
    sizes = ints_replace(ctx, sizes, 0, blocks_in(ctx, sizes.at[0], shape_elements(ctx, block)));
    x = graph_transpose(ctx, reshape_to(ctx, x, ints_concat(ctx, block, sizes)),
                        ints_inverse(ctx, batching_order(ctx, block)));
    for (int axis = 1; axis <= block.count; axis++)
        x = merge_axes(ctx, x, axis, axis + 2);
    for (int axis = 1; axis <= block.count; axis++) {
        int64_t size = size_along(ctx, x, axis), cropped = crops.low.at[axis] + crops.high.at[axis];
        check_within(operation, "the amount to crop", INTS(cropped), 0, size);
        x = slice_along(ctx, x, axis, crops.low.at[axis], 1, size - cropped);
    }
    return x;
}
