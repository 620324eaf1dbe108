#include "ir/tensor.h"

#include <string.h>

#include "ir/small_float.h"
#include "support/text.h"

/* One element's bytes, read as any of the types. */
typedef union Element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    float f32;
    Scalar wide;
} Element;

int64_t shape_elements(Context *ctx, Ints shape)
{
    if (shape.count > MAX_RANK)
        fail(ctx, TENON_UNSUPPORTED, "a tensor has rank %d; the limit is %d", shape.count, MAX_RANK);
    int64_t nonzero_product = 1;
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.at[axis] < 0)
            fail(ctx, TENON_INVALID_INPUT, "the shape [%s] has a negative size", ints_join(ctx, shape, ", "));
        if (shape.at[axis] > MAX_TENSOR_ELEMENTS / nonzero_product)
            fail(ctx, TENON_UNSUPPORTED, "the shape [%s] is past the limit of 2^40 elements",
                 ints_join(ctx, shape, ", "));
        if (shape.at[axis] > 0)
            nonzero_product *= shape.at[axis];
    }
    return ints_find(shape, 0) >= 0 ? 0 : nonzero_product;
}

static Tensor *describe(Context *ctx, DType dtype, Ints shape)
{
    Tensor *tensor = NEW(ctx, Tensor);
    tensor->dtype = dtype;
    tensor->count = shape_elements(ctx, shape);
    tensor->shape = ints_copy(ctx, shape);
    return tensor;
}

Tensor *tensor_new(Context *ctx, DType dtype, Ints shape)
{
    Tensor *tensor = describe(ctx, dtype, shape);
    tensor->data = block_alloc(ctx, tensor_bytes(tensor));
    return tensor;
}

const Tensor *tensor_view(Context *ctx, DType dtype, Ints shape, const void *data)
{
    Tensor *tensor = describe(ctx, dtype, shape);
    tensor->data = (void *)data;
    return tensor;
}

size_t tensor_bytes(const Tensor *tensor)
{
    return (size_t)tensor->count * (size_t)dtype_bytes(tensor->dtype);
}

Scalar tensor_get(const Tensor *tensor, int64_t position)
{
    Element element = {.wide = {0}};
    if (tensor->dtype == DTYPE_F32) {
        memcpy(&element.f32, (const char *)tensor->data + position * 4, 4);
        return (Scalar){.real = element.f32};
    }
    int size = dtype_bytes(tensor->dtype);
    memcpy(&element, (const char *)tensor->data + position * size, (size_t)size);
    if (size == 8)
        return element.wide;
    int64_t bits = size == 1 ? element.u8 : size == 2 ? element.u16 : (int64_t)element.u32;
    if (dtype_is_small_float(tensor->dtype))
        return (Scalar){.real = small_float_value(tensor->dtype, (uint32_t)bits)};
    return dtype_normalize(tensor->dtype, (Scalar){.integer = bits});
}

void tensor_set(Tensor *tensor, int64_t position, Scalar value)
{
    Element element = {.wide = value};
    if (tensor->dtype == DTYPE_F32) {
        element.f32 = (float)value.real;
        memcpy((char *)tensor->data + position * 4, &element.f32, 4);
        return;
    }
    int size = dtype_bytes(tensor->dtype);
    if (dtype_is_small_float(tensor->dtype))
        value.integer = small_float_bits(tensor->dtype, (float)value.real);
    if (size == 1)
        element.u8 = (uint8_t)(tensor->dtype == DTYPE_BOOL ? value.integer != 0 : value.integer);
    else if (size == 2)
        element.u16 = (uint16_t)value.integer;
    else if (size == 4)
        element.u32 = (uint32_t)value.integer;
    memcpy((char *)tensor->data + position * size, &element, (size_t)size);
}

double tensor_get_real(const Tensor *tensor, int64_t position)
{
    Scalar value = tensor_get(tensor, position);
    if (dtype_is_float(tensor->dtype))
        return value.real;
    return tensor->dtype == DTYPE_U64 ? (double)(uint64_t)value.integer : (double)value.integer;
}

const char *tensor_type_text(Context *ctx, const Tensor *tensor)
{
    return string_printf(ctx, "%s[%s]", dtype_name(tensor->dtype), ints_join(ctx, tensor->shape, ", "));
}
