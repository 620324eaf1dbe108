#include "read/raw.h"

#include <inttypes.h>

ByteOrder host_byte_order(void)
{
    const uint16_t one = 1;
    return *(const unsigned char *)&one == 1 ? LOW_BYTE_FIRST : HIGH_BYTE_FIRST;
}

const Tensor *raw_tensor(Context *ctx, DType dtype, Ints shape, Bytes data, ByteOrder order)
{
    const Tensor *view = tensor_view(ctx, dtype, shape, data.at);
    size_t width = (size_t)dtype_bytes(dtype);
    uint64_t needed = (uint64_t)view->count * width;
    if (data.size != needed)
        fail(ctx, TENON_INVALID_INPUT, "the data is %s: %s needs %" PRIu64 " bytes, but there are %zu",
             data.size < needed ? "truncated" : "too long", tensor_type_text(ctx, view), needed, data.size);
    if (order == host_byte_order() || width == 1)
        return view;

    Tensor *swapped = tensor_new(ctx, dtype, shape);
    uint8_t *bytes = swapped->data;
    for (size_t element = 0; element < data.size; element += width)
        for (size_t i = 0; i < width; i++)
            bytes[element + i] = data.at[element + width - 1 - i];
    return swapped;
}
