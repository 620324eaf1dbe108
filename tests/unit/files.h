/* Files for the readers' tests: protobuf messages built field by field, and a temporary place to put them. */
#ifndef TENON_TESTS_FILES_H
#define TENON_TESTS_FILES_H

#include "read/read.h"
#include "support/text.h"

/* The bytes of a string literal, which may hold zeros. */
#define BYTES(literal) ((Bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

Bytes bytes_of(Text text);
void put_integer(Text *message, int field, int64_t value);
void put_bytes(Text *message, int field, Bytes bytes);
void put_string(Text *message, int field, const char *string);

/* read_model and read_tensor on a file of this name and contents, which is removed again. */
const Module *model_from(Context *ctx, const char *name, Bytes contents, ReadOptions *options);
const Tensor *tensor_from(Context *ctx, const char *name, Bytes contents);

#endif
