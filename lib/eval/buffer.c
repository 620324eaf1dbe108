#include "eval/buffer.h"

#include <string.h>

#include "support/text.h"

Buffer buffer_describe(Context *ctx, DType dtype, int lanes, Ints shape)
{
    Buffer buffer = {.dtype = dtype, .lanes = lanes, .rank = shape.count, .count = shape_elements(ctx, shape) * lanes};
    for (int axis = 0; axis < shape.count; axis++)
        buffer.sizes[axis] = shape.at[axis];
    return buffer;
}

Buffer buffer_of_tensor(Context *ctx, const Tensor *tensor)
{
    Buffer buffer = buffer_describe(ctx, tensor->dtype, 1, tensor->shape);
    buffer.data = tensor->data;
    return buffer;
}

void buffer_allocate(Context *ctx, Buffer *buffer)
{
    buffer->data = block_alloc(ctx, (size_t)buffer_bytes(buffer));
    buffer->written = block_alloc(ctx, (size_t)buffer_bytes(buffer));
}

void buffer_free(Context *ctx, Buffer *buffer)
{
    block_free(ctx, buffer->data);
    block_free(ctx, buffer->written);
    buffer->data = buffer->written = NULL;
}

void buffer_share(Buffer *buffer, const Buffer *base, int64_t offset)
{
    buffer->data = base->data ? base->data + offset : NULL;
    buffer->written = base->written ? base->written + offset : NULL;
}

void buffer_copy(const Buffer *to, const Buffer *from)
{
    size_t bytes = (size_t)buffer_bytes(to);
    if (bytes == 0)
        return;
    memmove(to->data, from->data, bytes);
    if (to->written && from->written)
        memmove(to->written, from->written, bytes);
    else if (to->written)
        buffer_mark(to, true);
}

Ints buffer_shape(const Buffer *buffer)
{
    return (Ints){buffer->sizes, buffer->rank};
}

int64_t buffer_bytes(const Buffer *buffer)
{
    return buffer->count * dtype_bytes(buffer->dtype);
}

const char *buffer_type_text(Context *ctx, const Buffer *buffer)
{
    const char *lanes = buffer->lanes > 1 ? string_printf(ctx, "x%d", buffer->lanes) : "";
    return string_printf(ctx, "%s%s[%s]", dtype_name(buffer->dtype), lanes, ints_join(ctx, buffer_shape(buffer), ", "));
}

bool buffer_read(const Buffer *buffer, int64_t position, Scalar *value)
{
    int size = dtype_bytes(buffer->dtype);
    for (int byte = 0; buffer->written && byte < size; byte++)
        if (!buffer->written[position * size + byte])
            return false;
    *value = tensor_get(&(Tensor){.dtype = buffer->dtype, .data = buffer->data}, position);
    return true;
}

void buffer_write(const Buffer *buffer, int64_t position, Scalar value)
{
    int size = dtype_bytes(buffer->dtype);
    memset(buffer->written + position * size, true, (size_t)size);
    tensor_set(&(Tensor){.dtype = buffer->dtype, .data = buffer->data}, position, value);
}

int64_t buffer_first_gap(const Buffer *buffer)
{
    const char *gap = buffer->written ? memchr(buffer->written, false, (size_t)buffer_bytes(buffer)) : NULL;
    return gap ? (gap - buffer->written) / dtype_bytes(buffer->dtype) : -1;
}

void buffer_mark(const Buffer *buffer, bool written)
{
    memset(buffer->written, written, (size_t)buffer_bytes(buffer));
}
