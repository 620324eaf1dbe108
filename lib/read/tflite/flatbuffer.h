/* Reading FlatBuffers in place. Every offset is checked against the file, and a bad one fails. */
#ifndef TENON_READ_TFLITE_FLATBUFFER_H
#define TENON_READ_TFLITE_FLATBUFFER_H

#include "read/raw.h"

/* Fields are numbered as in the schema, from 0. A table that the file leaves out has none. */
typedef struct FlatTable {
    struct FlatFile *file;
    uint64_t at;
    uint64_t field_offsets; /* where its list of them is */
    int field_count;
} FlatTable;

typedef VECTOR(FlatTable) FlatTables;

FlatTable flat_root(Context *ctx, Bytes file);
FlatTable flat_absent(FlatTable other);
bool flat_has(FlatTable table, int field);

/* Scalars. An absent one is 0, unless a default is given. */
int64_t flat_integer(FlatTable table, int field, DType dtype);
int64_t flat_integer_or(FlatTable table, int field, DType dtype, int64_t absent);
bool flat_flag(FlatTable table, int field);
float flat_float(FlatTable table, int field);

/* Anything else. An absent one is empty. */
FlatTable flat_table(FlatTable table, int field);
FlatTables flat_tables(FlatTable table, int field);
Bytes flat_bytes(FlatTable table, int field);
const char *flat_string(FlatTable table, int field);
const Tensor *flat_vector(FlatTable table, int field, DType dtype);
Ints flat_ints(FlatTable table, int field); /* stored as i32 */

/* A part of the file, given by its distance from the start. */
Bytes flat_span(FlatTable any, uint64_t offset, uint64_t size);

#endif
