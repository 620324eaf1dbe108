/* The tensor operations that only move elements. All but gather are strided copies. */
#include <inttypes.h>
#include <string.h>

#include "eval/tensor_ops.h"

/* Where a block of elements lies: the address of the first, and the bytes from one to the next along each axis. */
typedef struct Layout {
    char *start;
    int64_t steps[MAX_RANK];
} Layout;

static Layout layout_of(const Tensor *tensor)
{
    Layout layout = {tensor->data};
    for (int axis = 0; axis < tensor->shape.count; axis++)
        layout.steps[axis] = dtype_bytes(tensor->dtype) * axes_product(tensor->shape, axis + 1, tensor->shape.count);
    return layout;
}

static void copy_row(size_t size, int64_t count, char *to, int64_t to_step, const char *from, int64_t from_step)
{
    for (int64_t i = 0; i < count; i++) {
        if (size == sizeof(float)) /* a copy of a constant size needs no call */
            memcpy(to + i * to_step, from + i * from_step, sizeof(float));
        else
            memcpy(to + i * to_step, from + i * from_step, size);
    }
}

static void copy_axes(size_t size, Ints shape, char *to, const int64_t *to_steps, const char *from,
                      const int64_t *from_steps)
{
    if (shape.count <= 1) {
        copy_row(size, axes_product(shape, 0, shape.count), to, to_steps[0], from, from_steps[0]);
        return;
    }
    Ints inner = {shape.at + 1, shape.count - 1};
    for (int64_t i = 0; i < shape.at[0]; i++)
        copy_axes(size, inner, to + i * to_steps[0], to_steps + 1, from + i * from_steps[0], from_steps + 1);
}

/* Copies a block with the type and shape of `like`. */
static void copy_block(const Tensor *like, Layout to, Layout from)
{
    if (like->count > 0)
        copy_axes((size_t)dtype_bytes(like->dtype), like->shape, to.start, to.steps, from.start, from.steps);
}

void eval_broadcast(const Node *node, const Tensor *operand, Tensor *result)
{
    Ints axes = node_ints(node, ATTR_AXES);
    Layout whole = layout_of(operand), from = {whole.start};
    for (int i = 0; i < axes.count; i++)
        from.steps[axes.at[i]] = whole.steps[i];
    copy_block(result, layout_of(result), from);
}

void eval_transpose(const Node *node, const Tensor *operand, Tensor *result)
{
    Ints axes = node_ints(node, ATTR_AXES);
    Layout whole = layout_of(operand), from = {whole.start};
    for (int i = 0; i < axes.count; i++)
        from.steps[i] = whole.steps[axes.at[i]];
    copy_block(result, layout_of(result), from);
}

void eval_slice(const Node *node, const Tensor *operand, Tensor *result)
{
    if (result->count == 0)
        return;
    Ints starts = node_ints(node, ATTR_STARTS), strides = node_ints(node, ATTR_STRIDES);
    Layout from = layout_of(operand);
    for (int axis = 0; axis < starts.count; axis++) {
        from.start += starts.at[axis] * from.steps[axis];
        from.steps[axis] *= result->shape.at[axis] > 1 ? strides.at[axis] : 0;
    }
    copy_block(result, layout_of(result), from);
}

void eval_pad(const Node *node, const Tensor *operand, const Tensor *filling, Tensor *result)
{
    Layout to = layout_of(result);
    copy_block(result, to, (Layout){filling->data});
    if (operand->count == 0)
        return;
    Ints low = node_ints(node, ATTR_PAD_LOW);
    for (int axis = 0; axis < low.count; axis++)
        to.start += low.at[axis] * to.steps[axis];
    copy_block(operand, to, layout_of(operand));
}

void eval_concat(const Node *node, const Tensor *const *operands, Tensor *result)
{
    if (result->count == 0)
        return;
    int64_t axis = node_int(node, ATTR_AXIS);
    Layout to = layout_of(result);
    for (int i = 0; i < node->in.count; i++) {
        copy_block(operands[i], to, layout_of(operands[i]));
        to.start += operands[i]->shape.at[axis] * to.steps[axis];
    }
}

int64_t checked_index(Context *ctx, const Tensor *indices, int64_t position, const Tensor *data, int axis)
{
    int64_t index = tensor_get(indices, position).integer;
    if (index < 0 || index >= data->shape.at[axis])
        fail(ctx, TENON_INVALID_INPUT, "the index %" PRId64 " is out of range for axis %d of %s", index, axis,
             tensor_type_text(ctx, data));
    return index;
}

void eval_gather(Context *ctx, const Node *node, const Tensor *data, const Tensor *indices, Tensor *result)
{
    int axis = (int)node_int(node, ATTR_AXIS);
    int64_t size = data->shape.at[axis];
    int64_t rows = result->count > 0 ? axes_product(data->shape, 0, axis) : 0;
    int64_t step = layout_of(data).steps[axis];
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = checked_index(ctx, indices, i, data, axis);
        for (int64_t row = 0; row < rows; row++)
            memcpy((char *)result->data + (row * indices->count + i) * step,
                   (const char *)data->data + (row * size + index) * step, (size_t)step);
    }
}
