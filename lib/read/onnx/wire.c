#include "read/onnx/wire.h"

#include <inttypes.h>
#include <string.h>

#include "support/text.h"

enum { MAX_FIELD_NUMBER = (1 << 29) - 1 };

static _Noreturn void fail_malformed(const Wire *wire, const char *fault)
{
    fail(wire->ctx, TENON_INVALID_INPUT, "the file is corrupt or not ONNX: %s has %s", wire->what, fault);
}

static Bytes take(Wire *wire, uint64_t size)
{
    if (size > wire->rest.size)
        fail(wire->ctx, TENON_INVALID_INPUT,
             "the file is truncated or not ONNX: %s ends inside a field, %" PRIu64 " byte%s short", wire->what,
             size - wire->rest.size, size - wire->rest.size == 1 ? "" : "s");
    Bytes taken = {wire->rest.at, (size_t)size};
    wire->rest = (Bytes){taken.at + taken.size, wire->rest.size - taken.size};
    return taken;
}

static uint64_t take_varint(Wire *wire)
{
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *take(wire, 1).at;
        if (shift == 63 && byte > 1)
            fail_malformed(wire, "an integer of more than 64 bits");
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return bits;
    }
}

static uint64_t take_number(Wire *wire, WireType type)
{
    if (type == WIRE_VARINT)
        return take_varint(wire);
    Bytes bytes = take(wire, type == WIRE_FIXED32 ? 4 : 8);
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits |= (uint64_t)bytes.at[i] << (8 * i);
    return bits;
}

bool wire_next(Wire *wire)
{
    if (wire->rest.size == 0)
        return false;
    uint64_t tag = take_varint(wire);
    uint64_t field = tag >> 3, type = tag & 7;
    if (field == 0 || field > MAX_FIELD_NUMBER)
        fail_malformed(wire, "a field with an impossible number");
    if (type != WIRE_VARINT && type != WIRE_FIXED64 && type != WIRE_BYTES && type != WIRE_FIXED32)
        fail_malformed(wire, "a field of an unknown wire type");
    wire->field = (int)field;
    wire->type = (WireType)type;
    if (type == WIRE_BYTES)
        wire->bytes = take(wire, take_varint(wire));
    else
        wire->bits = take_number(wire, wire->type);
    return true;
}

static void expect_type(const Wire *wire, WireType type)
{
    if (wire->type != type)
        fail_malformed(wire, string_printf(wire->ctx, "the wrong wire type in field %d", wire->field));
}

int64_t wire_integer(const Wire *wire)
{
    expect_type(wire, WIRE_VARINT);
    return (int64_t)wire->bits;
}

Bytes wire_bytes(const Wire *wire)
{
    expect_type(wire, WIRE_BYTES);
    return wire->bytes;
}

const char *wire_string(const Wire *wire)
{
    Bytes bytes = wire_bytes(wire);
    if (memchr(bytes.at, 0, bytes.size))
        fail_malformed(wire, "a zero byte in a string");
    return string_copy(wire->ctx, (const char *)bytes.at, bytes.size);
}

void wire_numbers(const Wire *wire, WireType type, IntVector *numbers)
{
    if (wire->type == type) {
        PUSH(wire->ctx, *numbers, (int64_t)wire->bits);
        return;
    }
    Wire packed = {wire->ctx, wire_bytes(wire), wire->what};
    while (packed.rest.size > 0)
        PUSH(wire->ctx, *numbers, (int64_t)take_number(&packed, type));
}
