/* ONNX's TensorProto message, and its element types. */
#include <inttypes.h>

#include "read/onnx/model.h"
#include "read/onnx/wire.h"
#include "read/raw.h"
#include "support/text.h"

enum {
    TENSOR_DIMS = 1,
    TENSOR_DATA_TYPE = 2,
    TENSOR_SEGMENT = 3,
    TENSOR_FLOAT_DATA = 4,
    TENSOR_INT32_DATA = 5,
    TENSOR_INT64_DATA = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW_DATA = 9,
    TENSOR_DOUBLE_DATA = 10,
    TENSOR_UINT64_DATA = 11,
    TENSOR_DATA_LOCATION = 14
};

enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };

#define NO_DTYPE DTYPE_COUNT

/* In the order of their codes, from 1. */
static const struct {
    const char *name;
    DType dtype;
} element_types[] = {
    {"float", DTYPE_F32},       {"uint8", DTYPE_U8},          {"int8", DTYPE_I8},       {"uint16", DTYPE_U16},
    {"int16", DTYPE_I16},       {"int32", DTYPE_I32},         {"int64", DTYPE_I64},     {"string", NO_DTYPE},
    {"bool", DTYPE_BOOL},       {"float16", DTYPE_F16},       {"double", DTYPE_F64},    {"uint32", DTYPE_U32},
    {"uint64", DTYPE_U64},      {"complex64", NO_DTYPE},      {"complex128", NO_DTYPE}, {"bfloat16", DTYPE_BF16},
    {"float8e4m3fn", NO_DTYPE}, {"float8e4m3fnuz", NO_DTYPE}, {"float8e5m2", NO_DTYPE}, {"float8e5m2fnuz", NO_DTYPE},
    {"uint4", NO_DTYPE},        {"int4", NO_DTYPE},           {"float4e2m1", NO_DTYPE}, {"float8e8m0", NO_DTYPE},
    {"uint2", NO_DTYPE},        {"int2", NO_DTYPE},
};

DType onnx_dtype_named(Context *ctx, const char *name)
{
    name = string_lower(ctx, name);
    for (int i = 0; i < COUNT_OF(element_types); i++)
        if (string_equal(element_types[i].name, name) && element_types[i].dtype != NO_DTYPE)
            return element_types[i].dtype;
    fail(ctx, TENON_UNSUPPORTED,
         "the element type %.40s is not supported; use float16, bfloat16, float, double, bool or integers of 8 to 64 "
         "bits",
         name);
}

DType onnx_dtype(Context *ctx, int64_t code)
{
    if (code < 1)
        fail(ctx, TENON_INVALID_INPUT, "the file is truncated or not ONNX: a tensor has no element type");
    if (code > COUNT_OF(element_types))
        return onnx_dtype_named(ctx, string_printf(ctx, "%" PRId64, code));
    return onnx_dtype_named(ctx, element_types[code - 1].name);
}

const Tensor *onnx_tensor_of_bits(Context *ctx, DType dtype, Ints shape, Ints numbers)
{
    int64_t count = shape_elements(ctx, shape);
    if (numbers.count != count)
        fail(ctx, TENON_INVALID_INPUT, "the data is %s: the shape [%s] needs %" PRId64 " values, but there are %d",
             numbers.count < count ? "truncated" : "too long", ints_join(ctx, shape, ", "), count, numbers.count);

    /* Floats are stored as integers of their width, which keeps every bit of a NaN. */
    DType bits = dtype_bytes(dtype) == 2 ? DTYPE_U16 : dtype == DTYPE_F32 ? DTYPE_U32 : DTYPE_U64;
    Tensor *tensor = tensor_new(ctx, dtype_is_float(dtype) ? bits : dtype, shape);
    for (int i = 0; i < numbers.count; i++)
        tensor_set(tensor, i, (Scalar){.integer = numbers.at[i]});
    tensor->dtype = dtype;
    return tensor;
}

const char *onnx_tensor_name(Context *ctx, Bytes message)
{
    const char *name = "";
    for (Wire wire = {ctx, message, "a tensor"}; wire_next(&wire);)
        if (wire.field == TENSOR_NAME)
            name = wire_string(&wire);
    return name;
}

/* The elements of a tensor without raw data, from the field that its type uses. */
static Ints listed_elements(Context *ctx, Bytes message, DType dtype)
{
    int field = TENSOR_INT32_DATA;
    WireType type = WIRE_VARINT;
    if (dtype == DTYPE_F32 || dtype == DTYPE_F64) {
        field = dtype == DTYPE_F32 ? TENSOR_FLOAT_DATA : TENSOR_DOUBLE_DATA;
        type = dtype == DTYPE_F32 ? WIRE_FIXED32 : WIRE_FIXED64;
    } else if (dtype == DTYPE_I64) {
        field = TENSOR_INT64_DATA;
    } else if (dtype == DTYPE_U32 || dtype == DTYPE_U64) {
        field = TENSOR_UINT64_DATA;
    }
    IntVector numbers = {0};
    for (Wire wire = {ctx, message, "a tensor"}; wire_next(&wire);)
        if (wire.field == field)
            wire_numbers(&wire, type, &numbers);
    return AS_INTS(numbers);
}

const Tensor *onnx_decode_tensor(Context *ctx, Bytes message, ExternalFiles *files)
{
    IntVector shape = {0};
    int64_t element_type = 0;
    Bytes raw = {0};
    bool is_external = false;
    for (Wire wire = {ctx, message, "a tensor"}; wire_next(&wire);) {
        if (wire.field == TENSOR_DIMS)
            wire_numbers(&wire, WIRE_VARINT, &shape);
        else if (wire.field == TENSOR_DATA_TYPE)
            element_type = wire_integer(&wire);
        else if (wire.field == TENSOR_RAW_DATA)
            raw = wire_bytes(&wire);
        else if (wire.field == TENSOR_SEGMENT)
            fail(ctx, TENON_UNSUPPORTED, "tensors stored in segments are not supported; store each one whole");
        else if (wire.field == TENSOR_DATA_LOCATION)
            is_external = wire_integer(&wire) != 0;
    }
    DType dtype = onnx_dtype(ctx, element_type);
    if (is_external)
        raw = onnx_external_bytes(ctx, files, message,
                                  (uint64_t)shape_elements(ctx, AS_INTS(shape)) * (uint64_t)dtype_bytes(dtype));
    if (raw.size > 0 || is_external)
        return raw_tensor(ctx, dtype, AS_INTS(shape), raw, LOW_BYTE_FIRST);
    return onnx_tensor_of_bits(ctx, dtype, AS_INTS(shape), listed_elements(ctx, message, dtype));
}

static Bytes sparse_part(Context *ctx, Bytes message, int field)
{
    for (Wire wire = {ctx, message, "a sparse tensor"}; wire_next(&wire);)
        if (wire.field == field)
            return wire_bytes(&wire);
    fail(ctx, TENON_INVALID_INPUT, "a sparse tensor has no values or no indices");
}

const char *onnx_sparse_tensor_name(Context *ctx, Bytes message)
{
    return onnx_tensor_name(ctx, sparse_part(ctx, message, SPARSE_VALUES));
}

const Tensor *onnx_decode_sparse_tensor(Context *ctx, Bytes message, ExternalFiles *files)
{
    IntVector shape = {0};
    for (Wire wire = {ctx, message, "a sparse tensor"}; wire_next(&wire);)
        if (wire.field == SPARSE_DIMS)
            wire_numbers(&wire, WIRE_VARINT, &shape);
    const Tensor *values = onnx_decode_tensor(ctx, sparse_part(ctx, message, SPARSE_VALUES), files);
    const Tensor *indices = onnx_decode_tensor(ctx, sparse_part(ctx, message, SPARSE_INDICES), files);
    Tensor *dense = tensor_new(ctx, values->dtype, AS_INTS(shape));

    /* Each value has an index for every axis, or one into the flattened tensor. */
    Ints sizes = indices->shape.count == 2 ? dense->shape : (Ints){&dense->count, 1};
    if (indices->dtype != DTYPE_I64 || indices->count != values->count * sizes.count)
        fail(ctx, TENON_INVALID_INPUT, "the indices of a sparse tensor do not fit its values");
    for (int64_t i = 0; i < values->count; i++) {
        int64_t position = 0;
        for (int axis = 0; axis < sizes.count; axis++) {
            int64_t index = tensor_get(indices, i * sizes.count + axis).integer;
            if (index < 0 || index >= sizes.at[axis])
                fail(ctx, TENON_INVALID_INPUT, "the index %" PRId64 " of a sparse tensor is out of range", index);
            position = position * sizes.at[axis] + index;
        }
        tensor_set(dense, position, tensor_get(values, i));
    }
    return dense;
}

/* A file does not say which message it holds. A sequence or an optional value has a name where a tensor has sizes. */
static bool is_container(Context *ctx, Bytes message)
{
    enum { LAST_CONTAINER_FIELD = 7 };
    Wire wire = {ctx, message, "a tensor"};
    bool seems_so = wire_next(&wire) && wire.field == TENSOR_DIMS && wire.type == WIRE_BYTES && wire.bytes.size > 0 &&
                    is_letter((char)wire.bytes.at[0]);
    while (seems_so && wire_next(&wire))
        seems_so = wire.field <= LAST_CONTAINER_FIELD;
    return seems_so;
}

typedef struct TensorFile {
    Bytes message;
    const Tensor *tensor;
} TensorFile;

static void decode_file(Context *ctx, void *argument)
{
    TensorFile *file = argument;
    file->tensor = onnx_decode_tensor(ctx, file->message, NULL);
}

const Tensor *onnx_decode_tensor_file(Context *ctx, Bytes message)
{
    TensorFile file = {message};
    if (protect(ctx, decode_file, &file) == TENON_OK)
        return file.tensor;
    if (is_container(ctx, message))
        fail(ctx, TENON_UNSUPPORTED, "sequences, maps and optional values are not supported; pass plain tensors");
    fail_again(ctx);
}
