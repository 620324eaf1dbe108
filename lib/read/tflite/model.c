#include "read/tflite/model.h"

#include <inttypes.h>
#include <string.h>

#include "support/budget.h"
#include "support/number.h"
#include "support/text.h"

/* The fields of the schema's tables. */
enum { MODEL_VERSION, MODEL_OPERATOR_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_METADATA = 6 };
enum { CODE_SMALL, CODE_CUSTOM_NAME, CODE_LARGE = 3 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION, TENSOR_IS_VARIABLE };
enum { TENSOR_SPARSITY = 6, TENSOR_SHAPE_SIGNATURE, TENSOR_EXTERNAL_BUFFER = 10 };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_DETAILS_TYPE, QUANTIZATION_AXIS = 6 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS_TYPE, OPERATOR_OPTIONS };
enum { OPERATOR_INTERMEDIATES = 8 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { METADATA_NAME };

enum { SCHEMA_VERSION = 3, TYPE_INT4 = 17, CUSTOM_OPERATOR = 32, IDENTIFIER_AT = 4, IDENTIFIER_BYTES = 4 };

static const char *const builtin_names[] = {
#include "read/tflite/builtins.def"
};

typedef struct Decoder {
    Context *ctx;
    StringVector operator_names;
    FlatTables buffers;
    int operator_count;
} Decoder;

static int checked_position(Context *ctx, const char *what, int64_t position, int count)
{
    if (position < 0 || position >= count)
        fail(ctx, TENON_INVALID_INPUT, "the file is corrupt: it refers to %s %" PRId64 ", but has %d", what, position,
             count);
    return (int)position;
}

/* The code outgrew its first field, which old files still use alone. */
static const char *operator_name(Context *ctx, FlatTable table)
{
    int64_t code = max_int(flat_integer(table, CODE_SMALL, DTYPE_I8), flat_integer(table, CODE_LARGE, DTYPE_I32));
    if (code == CUSTOM_OPERATOR)
        return string_printf(ctx, "custom operator %.100s", flat_string(table, CODE_CUSTOM_NAME));
    if (code < 0 || code >= COUNT_OF(builtin_names))
        return string_printf(ctx, "built-in operator %" PRId64, code);
    return builtin_names[code];
}

/* Large models keep their weights after the FlatBuffer. The offsets 0 and 1 mean that there are none. */
static Bytes buffer_data(const Decoder *decoder, int64_t position)
{
    if (position == 0 && decoder->buffers.count == 0)
        return (Bytes){0};
    FlatTable buffer = decoder->buffers.at[checked_position(decoder->ctx, "buffer", position, decoder->buffers.count)];
    uint64_t offset = (uint64_t)flat_integer(buffer, BUFFER_OFFSET, DTYPE_U64);
    if (offset <= 1)
        return flat_bytes(buffer, BUFFER_DATA);
    return flat_span(buffer, offset, (uint64_t)flat_integer(buffer, BUFFER_SIZE, DTYPE_U64));
}

static const char *tensor_refusal(FlatTable tensor, FlatTable quantization)
{
    if (flat_has(tensor, TENSOR_SPARSITY))
        return "is sparse; convert the model without sparsity";
    if (flat_integer(tensor, TENSOR_EXTERNAL_BUFFER, DTYPE_U32) != 0)
        return "is kept in another file; convert the model with its weights inside";
    if (flat_integer(quantization, QUANTIZATION_DETAILS_TYPE, DTYPE_U8) != 0)
        return "is quantised in blocks or in a custom way; quantise it per tensor or per channel";
    return NULL;
}

static TfliteTensor decode_tensor(const Decoder *decoder, FlatTable table)
{
    FlatTable quantization = flat_table(table, TENSOR_QUANTIZATION);
    TfliteTensor tensor = {.name = flat_string(table, TENSOR_NAME)};
    tensor.type = (int)flat_integer(table, TENSOR_TYPE, DTYPE_U8);
    tensor.shape = flat_ints(table, TENSOR_SHAPE);
    tensor.may_be_resized = tensor.shape.count == 0 || ints_find(tensor.shape, -1) >= 0 ||
                            ints_find(flat_ints(table, TENSOR_SHAPE_SIGNATURE), -1) >= 0;
    tensor.is_variable = flat_flag(table, TENSOR_IS_VARIABLE);
    tensor.refusal = tensor_refusal(table, quantization);
    tensor.data = buffer_data(decoder, flat_integer(table, TENSOR_BUFFER, DTYPE_U32));
    tensor.scales = flat_vector(quantization, QUANTIZATION_SCALES, DTYPE_F32);
    tensor.zero_points = flat_vector(quantization, QUANTIZATION_ZERO_POINTS, DTYPE_I64);
    tensor.channel_axis = flat_integer(quantization, QUANTIZATION_AXIS, DTYPE_I32);
    return tensor;
}

static Ints tensor_positions(Context *ctx, FlatTable table, int field, int tensor_count, bool may_be_left_out)
{
    Ints positions = flat_ints(table, field);
    for (int i = 0; i < positions.count; i++)
        if (!may_be_left_out || positions.at[i] != TFLITE_NO_TENSOR)
            checked_position(ctx, "tensor", positions.at[i], tensor_count);
    return positions;
}

static TfliteOperator decode_operator(const Decoder *decoder, FlatTable table, int tensor_count)
{
    Context *ctx = decoder->ctx;
    int64_t code = flat_integer(table, OPERATOR_CODE, DTYPE_U32);
    TfliteOperator decoded = {
        decoder->operator_names.at[checked_position(ctx, "operator code", code, decoder->operator_names.count)]};
    decoded.inputs = tensor_positions(ctx, table, OPERATOR_INPUTS, tensor_count, true);
    decoded.outputs = tensor_positions(ctx, table, OPERATOR_OUTPUTS, tensor_count, false);
    decoded.intermediates = tensor_positions(ctx, table, OPERATOR_INTERMEDIATES, tensor_count, true);
    decoded.options_type = (int)flat_integer(table, OPERATOR_OPTIONS_TYPE, DTYPE_U8);
    decoded.options = flat_table(table, OPERATOR_OPTIONS);
    return decoded;
}

static TfliteSubgraph decode_subgraph(Decoder *decoder, FlatTable table)
{
    Context *ctx = decoder->ctx;
    TfliteSubgraph subgraph = {flat_string(table, SUBGRAPH_NAME)};
    FlatTables operators = flat_tables(table, SUBGRAPH_OPERATORS);
    admit_written_nodes(ctx, &decoder->operator_count, operators.count);
    FlatTables tensors = flat_tables(table, SUBGRAPH_TENSORS);
    for (int i = 0; i < tensors.count; i++)
        PUSH(ctx, subgraph.tensors, decode_tensor(decoder, tensors.at[i]));
    for (int i = 0; i < operators.count; i++)
        PUSH(ctx, subgraph.operators, decode_operator(decoder, operators.at[i], tensors.count));
    subgraph.inputs = tensor_positions(ctx, table, SUBGRAPH_INPUTS, tensors.count, false);
    subgraph.outputs = tensor_positions(ctx, table, SUBGRAPH_OUTPUTS, tensors.count, false);
    return subgraph;
}

/* Only this record tells that such a model's buffers hold codes, not weights. */
static void refuse_compression(Context *ctx, FlatTable root)
{
    FlatTables metadata = flat_tables(root, MODEL_METADATA);
    for (int i = 0; i < metadata.count; i++)
        if (string_equal(flat_string(metadata.at[i], METADATA_NAME), "COMPRESSION_METADATA"))
            fail(ctx, TENON_UNSUPPORTED, "compressed weights are not supported; use the model from before compression");
}

TfliteModel tflite_decode_model(Context *ctx, Bytes file)
{
    if (file.size < IDENTIFIER_AT + IDENTIFIER_BYTES || memcmp(file.at + IDENTIFIER_AT, "TFL3", IDENTIFIER_BYTES) != 0)
        fail(ctx, TENON_INVALID_INPUT, "this is not a TFLite model: its bytes 4 to 7 are not \"TFL3\"");
    FlatTable root = flat_root(ctx, file);
    int64_t version = flat_integer(root, MODEL_VERSION, DTYPE_U32);
    if (version != SCHEMA_VERSION)
        fail(ctx, TENON_UNSUPPORTED, "schema version %" PRId64 " is not supported; convert the model to version %d",
             version, SCHEMA_VERSION);
    refuse_compression(ctx, root);

    Decoder decoder = {ctx, .buffers = flat_tables(root, MODEL_BUFFERS)};
    FlatTables codes = flat_tables(root, MODEL_OPERATOR_CODES);
    for (int i = 0; i < codes.count; i++)
        PUSH(ctx, decoder.operator_names, operator_name(ctx, codes.at[i]));
    TfliteModel model = {0};
    FlatTables subgraphs = flat_tables(root, MODEL_SUBGRAPHS);
    for (int i = 0; i < subgraphs.count; i++)
        PUSH(ctx, model.subgraphs, decode_subgraph(&decoder, subgraphs.at[i]));
    if (subgraphs.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the model has no subgraph");
    return model;
}

DType tflite_dtype(Context *ctx, const TfliteTensor *tensor)
{
    static const struct {
        const char *unsupported;
        DType dtype;
    } types[] = {{NULL, DTYPE_F32}, {NULL, DTYPE_F16},  {NULL, DTYPE_I32}, {NULL, DTYPE_U8},   {NULL, DTYPE_I64},
                 {"string"},        {NULL, DTYPE_BOOL}, {NULL, DTYPE_I16}, {"complex64"},      {NULL, DTYPE_I8},
                 {NULL, DTYPE_F64}, {"complex128"},     {NULL, DTYPE_U64}, {"resource"},       {"variant"},
                 {NULL, DTYPE_U32}, {NULL, DTYPE_U16},  {NULL, DTYPE_I8},  {NULL, DTYPE_BF16}, {"int2"},
                 {"uint4"}};
    if (tensor->refusal)
        fail(ctx, TENON_UNSUPPORTED, "the tensor \"%.100s\" %s", tensor->name, tensor->refusal);
    if (tensor->type == TYPE_INT4 && tensor->data.size == 0)
        fail(ctx, TENON_UNSUPPORTED, "the tensor \"%.100s\" is int4, which only weights may be; use int8",
             tensor->name);
    const char *unsupported = tensor->type < COUNT_OF(types) ? types[tensor->type].unsupported
                                                             : string_printf(ctx, "number %d", tensor->type);
    if (unsupported)
        fail(ctx, TENON_UNSUPPORTED,
             "the tensor \"%.100s\" has the type %s, which is not supported; use float32, int8 or int16", tensor->name,
             unsupported);
    return types[tensor->type].dtype;
}

/* Each byte holds two, the first in its low bits. */
static const Tensor *unpack_int4(Context *ctx, const TfliteTensor *tensor)
{
    Tensor *unpacked = tensor_new(ctx, DTYPE_I8, tensor->shape);
    for (int64_t i = 0; i < unpacked->count; i++) {
        int bits = tensor->data.at[i / 2] >> 4 * (i % 2) & 15;
        tensor_set(unpacked, i, (Scalar){.integer = bits < 8 ? bits : bits - 16});
    }
    return unpacked;
}

/* Some tools pad their buffers, so a longer one is allowed. */
const Tensor *tflite_tensor_data(Context *ctx, const TfliteTensor *tensor)
{
    DType dtype = tflite_dtype(ctx, tensor);
    int64_t count = shape_elements(ctx, tensor->shape);
    int64_t needed = tensor->type == TYPE_INT4 ? ceil_div(count, 2) : count * dtype_bytes(dtype);
    if ((uint64_t)needed > tensor->data.size)
        fail(ctx, TENON_INVALID_INPUT, "the tensor \"%.100s\" is truncated: it needs %" PRId64 " bytes, but has %zu",
             tensor->name, needed, tensor->data.size);
    if (tensor->type == TYPE_INT4)
        return unpack_int4(ctx, tensor);
    return raw_tensor(ctx, dtype, tensor->shape, (Bytes){tensor->data.at, (size_t)needed}, LOW_BYTE_FIRST);
}
