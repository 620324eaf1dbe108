/* Protocol Buffers' wire format: stepping through the fields of a message, within its bounds. */
#ifndef TENON_READ_ONNX_WIRE_H
#define TENON_READ_ONNX_WIRE_H

#include "ir/ints.h"
#include "support/file.h"

typedef enum WireType { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } WireType;

/* Start one with `Wire wire = {ctx, message, "a node"};`. */
typedef struct Wire {
    Context *ctx;
    Bytes rest;
    const char *what; /* the message, for errors */

    /* The current field. */
    int field;
    WireType type;
    uint64_t bits;
    Bytes bytes;
} Wire;

/* Moves to the next field; false at the end. Fails if the message is truncated or malformed. */
bool wire_next(Wire *wire);

/* The current field's value. These fail if it has another wire type. */
int64_t wire_integer(const Wire *wire);
Bytes wire_bytes(const Wire *wire);
const char *wire_string(const Wire *wire);

/* Appends the bits of each number in the current field, which is one of `type` or a packed list of them. */
void wire_numbers(const Wire *wire, WireType type, IntVector *numbers);

#endif
