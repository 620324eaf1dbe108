#include "ir/dtype.h"

#include <math.h>

#include "ir/small_float.h"

static const struct {
    const char *name;
    int bytes;
} dtypes[DTYPE_COUNT] = {
    [DTYPE_BOOL] = {"bool", 1}, [DTYPE_I8] = {"i8", 1},     [DTYPE_I16] = {"i16", 2},
    [DTYPE_I32] = {"i32", 4},   [DTYPE_I64] = {"i64", 8},   [DTYPE_U8] = {"u8", 1},
    [DTYPE_U16] = {"u16", 2},   [DTYPE_U32] = {"u32", 4},   [DTYPE_U64] = {"u64", 8},
    [DTYPE_F32] = {"f32", 4},   [DTYPE_F64] = {"f64", 8},   [DTYPE_INDEX] = {"index", 8},
    [DTYPE_F16] = {"f16", 2},   [DTYPE_BF16] = {"bf16", 2}, [DTYPE_F8E4M3] = {"f8e4m3", 1},
};

const char *dtype_name(DType dtype)
{
    return dtypes[dtype].name;
}

int dtype_bytes(DType dtype)
{
    return dtypes[dtype].bytes;
}

bool dtype_is_float(DType dtype)
{
    return dtype == DTYPE_F32 || dtype == DTYPE_F64 || dtype_is_small_float(dtype);
}

bool dtype_is_small_float(DType dtype)
{
    return dtype == DTYPE_F16 || dtype == DTYPE_BF16 || dtype == DTYPE_F8E4M3;
}

bool dtype_is_signed(DType dtype)
{
    return (dtype >= DTYPE_I8 && dtype <= DTYPE_I64) || dtype == DTYPE_INDEX;
}

bool dtype_is_unsigned(DType dtype)
{
    return dtype >= DTYPE_U8 && dtype <= DTYPE_U64;
}

bool dtype_is_integer(DType dtype)
{
    return dtype_is_signed(dtype) || dtype_is_unsigned(dtype);
}

Scalar dtype_normalize(DType dtype, Scalar value)
{
    if (dtype == DTYPE_F32)
        return (Scalar){.real = (float)value.real};
    if (dtype_is_small_float(dtype))
        return (Scalar){.real = small_float_value(dtype, small_float_bits(dtype, (float)value.real))};
    if (dtype == DTYPE_BOOL)
        return (Scalar){.integer = value.integer != 0};
    if (dtype_bytes(dtype) == 8)
        return value;
    int64_t span = (int64_t)1 << (8 * dtype_bytes(dtype));
    int64_t low_bits = value.integer & (span - 1);
    return (Scalar){.integer = dtype_is_signed(dtype) && low_bits >= span / 2 ? low_bits - span : low_bits};
}

Scalar dtype_lowest(DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.real = -dtype_highest(dtype).real};
    return (Scalar){.integer = dtype_is_signed(dtype) ? -dtype_highest(dtype).integer - 1 : 0};
}

Scalar dtype_highest(DType dtype)
{
    if (dtype_is_float(dtype))
        return (Scalar){.real = dtype == DTYPE_F8E4M3 ? 448 : INFINITY};
    if (dtype_is_signed(dtype))
        return (Scalar){.integer = INT64_MAX >> (64 - 8 * dtype_bytes(dtype))};
    return dtype_normalize(dtype, (Scalar){.integer = -1});
}
