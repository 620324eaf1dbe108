/* The protobuf wire format, .pb tensors and .npy files. The bytes follow each format's specification. */
#include <string.h>

#include "files.h"
#include "read/onnx/model.h"
#include "read/onnx/wire.h"
#include "tensors.h"
#include "unit.h"

static void read_all_fields(Context *ctx, Bytes message)
{
    for (Wire wire = {ctx, message, "the message"}; wire_next(&wire);)
        continue;
}

TEST(wire_reads_each_type_of_field)
{
    Wire wire = {ctx,
                 BYTES("\x08\x96\x01"
                       "\x12\x02hi"
                       "\x80\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"
                       "\x1d\x01\x02\x03\x04"
                       "\x21\x01\0\0\0\0\0\0\x80"),
                 "the message"};
    ck_assert(wire_next(&wire) && wire.field == 1 && wire_integer(&wire) == 150);
    ck_assert(wire_next(&wire) && wire.field == 2 && string_equal(wire_string(&wire), "hi"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "the wrong wire type in field 2", wire_integer(&wire));
    ck_assert(wire_next(&wire) && wire.field == 16 && wire_integer(&wire) == -2);
    ck_assert(wire_next(&wire) && wire.field == 3 && wire.bits == 0x04030201);
    ck_assert(wire_next(&wire) && wire.field == 4 && wire.bits == 0x8000000000000001);
    ck_assert(!wire_next(&wire));
}

TEST(wire_lists_may_be_packed_or_not)
{
    IntVector numbers = {0};
    for (Wire wire = {ctx, BYTES("\x08\x01\x0a\x03\x02\x8e\x02\x08\x04"), "the message"}; wire_next(&wire);)
        wire_numbers(&wire, WIRE_VARINT, &numbers);
    ck_assert(ints_equal(AS_INTS(numbers), INTS(1, 2, 270, 4)));
}

TEST(wire_refuses_malformed_fields)
{
    ASSERT_FAILS(TENON_INVALID_INPUT, "truncated", read_all_fields(ctx, BYTES("\x08\x96")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "3 bytes short", read_all_fields(ctx, BYTES("\x12\x05hi")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "truncated", read_all_fields(ctx, BYTES("\x1d\x01\x02\x03")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "truncated",
                 read_all_fields(ctx, BYTES("\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "more than 64 bits",
                 read_all_fields(ctx, BYTES("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "impossible number", read_all_fields(ctx, BYTES("\0\0")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "unknown wire type", read_all_fields(ctx, BYTES("\x0b")));
}

enum { FLOAT = 1, INT8 = 3, INT64 = 7, FLOAT16 = 10, DOUBLE = 11, UINT32 = 12, COMPLEX64 = 14 };
enum { FLOAT_DATA = 4, INT32_DATA = 5, INT64_DATA = 7, RAW_DATA = 9, DOUBLE_DATA = 10, UINT64_DATA = 11 };

static Bytes tensor_proto(Context *ctx, int type, Ints shape, int field, Bytes data)
{
    Text message = {ctx};
    for (int axis = 0; axis < shape.count; axis++)
        put_integer(&message, 1, shape.at[axis]);
    put_integer(&message, 2, type);
    put_bytes(&message, field, data);
    return bytes_of(message);
}

#define PB(type, shape, field, data) tensor_from(ctx, "t.PB", tensor_proto(ctx, type, shape, field, BYTES(data)))

TEST(pb_elements_come_from_the_field_of_their_type)
{
    ASSERT_TENSOR(PB(FLOAT, INTS(1, 2), RAW_DATA, "\0\0\x80\x3f\0\0\x20\xc0"), INTS(1, 2), NUMBERS(1, -2.5));
    ASSERT_TENSOR(PB(FLOAT, INTS(2), FLOAT_DATA, "\0\0\x80\x3f\0\0\x20\xc0"), INTS(2), NUMBERS(1, -2.5));
    ASSERT_TENSOR(PB(FLOAT16, INTS(2), INT32_DATA, "\x80\x78\x80\x82\x03"), INTS(2), NUMBERS(1, -2.5));
    ASSERT_TENSOR(PB(DOUBLE, NO_INTS, DOUBLE_DATA, "\0\0\0\0\0\0\xf8\x3f"), NO_INTS, NUMBERS(1.5));
    ASSERT_TENSOR(PB(INT8, INTS(1), INT32_DATA, "\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01"), INTS(1), NUMBERS(-3));
    ASSERT_TENSOR(PB(INT64, INTS(2), INT64_DATA, "\x01\x96\x01"), INTS(2), NUMBERS(1, 150));
    ASSERT_TENSOR(PB(UINT32, INTS(1), UINT64_DATA, "\xff\xff\xff\xff\x0f"), INTS(1), NUMBERS(4294967295));
    ASSERT_TENSOR(PB(FLOAT, INTS(0, 3), RAW_DATA, ""), INTS(0, 3), NO_NUMBERS);
}

TEST(pb_raw_data_is_used_in_place)
{
    Bytes message = tensor_proto(ctx, INT8, INTS(3), RAW_DATA, BYTES("abc"));
    ck_assert_ptr_eq(onnx_decode_tensor(ctx, message, NULL)->data, message.at + message.size - 3);
}

TEST(pb_sizes_are_checked)
{
    ASSERT_FAILS(TENON_INVALID_INPUT, "t.PB: the data is truncated: f32[2] needs 8 bytes, but there are 3",
                 PB(FLOAT, INTS(2), RAW_DATA, "abc"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "too long", PB(INT8, INTS(2), RAW_DATA, "abc"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "but there are 1", PB(INT64, INTS(1LL << 39), INT64_DATA, "\x01"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "negative size", PB(INT8, INTS(-1, -1), RAW_DATA, "a"));
    ASSERT_FAILS(TENON_UNSUPPORTED, "past the limit", PB(INT8, INTS(1LL << 32, 1LL << 32), RAW_DATA, ""));
    ASSERT_FAILS(TENON_UNSUPPORTED, "complex64", PB(COMPLEX64, NO_INTS, RAW_DATA, "ab"));
    ASSERT_FAILS(TENON_UNSUPPORTED, "external data", tensor_from(ctx, "t.pb", BYTES("\x10\x01\x70\x01")));
    ASSERT_FAILS(TENON_INVALID_INPUT, "no element type", tensor_from(ctx, "t.pb", BYTES("\x08\x01")));
    ASSERT_FAILS(TENON_UNSUPPORTED, "ends in .npy or .pb", tensor_from(ctx, "t.txt", BYTES("1")));
}

static Bytes npy_file(Context *ctx, uint8_t version, const char *header, Bytes data)
{
    Text file = {ctx};
    text_add(&file, "\x93NUMPY");
    text_append(&file, (uint8_t[]){version, 0, (uint8_t)strlen(header), 0, 0, 0}, version == 1 ? 4 : 6);
    text_add(&file, header);
    text_append(&file, data.at, data.size);
    return bytes_of(file);
}

#define HEADER(descr, fortran, shape) "{'descr': " descr ", 'fortran_order': " fortran ", 'shape': " shape ", }\n"
#define NPY(version, header, data) tensor_from(ctx, "t.npy", npy_file(ctx, version, header, BYTES(data)))

TEST(npy_versions_and_orders)
{
    for (uint8_t version = 1; version <= 3; version++)
        ASSERT_TENSOR(NPY(version, HEADER("'<i2'", "False", "(2,)"), "\x01\x02\xff\xff"), INTS(2), NUMBERS(513, -1));
    ASSERT_TENSOR(NPY(1, HEADER("'<f2'", "False", "()"), "\0\xc1"), NO_INTS, NUMBERS(-2.5));
    ASSERT_TENSOR(NPY(1, HEADER("'>f4'", "False", "()"), "\xc0\x20\0\0"), NO_INTS, NUMBERS(-2.5));
    ASSERT_TENSOR(NPY(1, HEADER("'|u1'", "True", "(2, 3, 2)"), "\0\1\2\3\4\5\6\7\10\11\12\13"), INTS(2, 3, 2),
                  NUMBERS(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11));
    ASSERT_TENSOR(NPY(1, "{\"shape\":(1L,0L),\"fortran_order\":True,\"descr\":\"|b1\"}", ""), INTS(1, 0), NO_NUMBERS);
}

TEST(npy_faults_are_named)
{
    ASSERT_FAILS(TENON_INVALID_INPUT, "not a .npy file", tensor_from(ctx, "t.npy", BYTES("1, 2, 3, 4")));
    ASSERT_FAILS(TENON_UNSUPPORTED, "version 4.0", NPY(4, HEADER("'|u1'", "False", "()"), "a"));
    ASSERT_FAILS(TENON_UNSUPPORTED, "\"<c8\"", NPY(1, HEADER("'<c8'", "False", "()"), "abcdefgh"));
    ASSERT_FAILS(TENON_UNSUPPORTED, "structured", NPY(1, HEADER("[('a', '<f4')]", "False", "()"), "abcd"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "expected a size", NPY(1, HEADER("'|u1'", "False", "(-1,)"), ""));
    ASSERT_FAILS(TENON_INVALID_INPUT, "expected a size",
                 NPY(1, HEADER("'|u1'", "False", "(99999999999999999999,)"), ""));
    ASSERT_FAILS(TENON_INVALID_INPUT, "expected the keys", NPY(1, "{'descr': '|u1'}", "a"));
    ASSERT_FAILS(TENON_INVALID_INPUT, "quoted string", NPY(1, "{'descr", ""));

    Bytes whole = npy_file(ctx, 2, HEADER("'<i2'", "False", "(2,)"), BYTES("abcd"));
    for (size_t size = 6; size < whole.size; size++)
        ASSERT_FAILS(TENON_INVALID_INPUT, "truncated", tensor_from(ctx, "t.npy", (Bytes){whole.at, size}));
}

TEST(npy_is_encoded_as_specified_and_reads_back)
{
    Bytes file = encode_npy(ctx, tensor_of(ctx, DTYPE_U8, INTS(2), NUMBERS(7, 9)));
    const char start[] = "\x93NUMPY\1\0\x76\0{'descr': '|u1', 'fortran_order': False, 'shape': (2,), } ";
    ck_assert_uint_eq(file.size, 128 + 2);
    ck_assert_mem_eq(file.at, start, sizeof start - 1);
    ck_assert_mem_eq(file.at + 126, " \n\7\11", 4);

    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_INDEX; dtype++) {
        const Tensor *back =
            tensor_from(ctx, "t.npy", encode_npy(ctx, tensor_of(ctx, dtype, INTS(2, 1), NUMBERS(0, 1))));
        ck_assert_int_eq(back->dtype, dtype);
        ASSERT_TENSOR(back, INTS(2, 1), NUMBERS(0, 1));
    }
}
