#include "read/tflite/flatbuffer.h"

#include <inttypes.h>
#include <string.h>

enum { OFFSET_BYTES = 4, FIELD_BYTES = 2, FIELD_LIST_HEADER_BYTES = 4 };

typedef struct FlatFile {
    Context *ctx;
    Bytes bytes;
    uint64_t items_left; /* Tables may share a list, so a small file could otherwise take any time and memory. */
} FlatFile;

static Bytes span(const FlatFile *file, uint64_t offset, uint64_t size)
{
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        fail(file->ctx, TENON_INVALID_INPUT,
             "the file is truncated or corrupt: it has %zu bytes, but refers to %" PRIu64 " at offset %" PRIu64,
             file->bytes.size, size, offset);
    return (Bytes){file->bytes.at + offset, (size_t)size};
}

static int64_t integer_at(const FlatFile *file, uint64_t offset, DType dtype)
{
    Bytes bytes = span(file, offset, (uint64_t)dtype_bytes(dtype));
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits |= (uint64_t)bytes.at[i] << 8 * i;
    return dtype_normalize(dtype, (Scalar){.integer = (int64_t)bits}).integer;
}

static uint64_t follow(const FlatFile *file, uint64_t offset)
{
    return offset + (uint64_t)integer_at(file, offset, DTYPE_U32);
}

static FlatTable table_at(FlatFile *file, uint64_t at)
{
    uint64_t list = at - (uint64_t)integer_at(file, at, DTYPE_I32);
    int list_bytes = (int)integer_at(file, list, DTYPE_U16);
    return (FlatTable){file, at, list + FIELD_LIST_HEADER_BYTES, (list_bytes - FIELD_LIST_HEADER_BYTES) / FIELD_BYTES};
}

FlatTable flat_root(Context *ctx, Bytes file)
{
    FlatFile *flat = NEW(ctx, FlatFile);
    *flat = (FlatFile){ctx, file, file.size};
    return table_at(flat, follow(flat, 0));
}

FlatTable flat_absent(FlatTable other)
{
    return (FlatTable){other.file};
}

/* Its place in the file, or 0 if it is absent. */
static uint64_t field_at(FlatTable table, int field)
{
    if (field >= table.field_count)
        return 0;
    int64_t offset = integer_at(table.file, table.field_offsets + (uint64_t)field * FIELD_BYTES, DTYPE_U16);
    return offset == 0 ? 0 : table.at + (uint64_t)offset;
}

bool flat_has(FlatTable table, int field)
{
    return field_at(table, field) != 0;
}

int64_t flat_integer_or(FlatTable table, int field, DType dtype, int64_t absent)
{
    return flat_has(table, field) ? integer_at(table.file, field_at(table, field), dtype) : absent;
}

int64_t flat_integer(FlatTable table, int field, DType dtype)
{
    return flat_integer_or(table, field, dtype, 0);
}

bool flat_flag(FlatTable table, int field)
{
    return flat_integer(table, field, DTYPE_U8) != 0;
}

float flat_float(FlatTable table, int field)
{
    uint32_t bits = (uint32_t)flat_integer(table, field, DTYPE_U32);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FlatTable flat_table(FlatTable table, int field)
{
    if (!flat_has(table, field))
        return flat_absent(table);
    return table_at(table.file, follow(table.file, field_at(table, field)));
}

/* A vector is its length and then its items. */
static Bytes items_of(FlatTable table, int field, int item_bytes)
{
    if (!flat_has(table, field))
        return span(table.file, 0, 0);
    uint64_t at = follow(table.file, field_at(table, field));
    return span(table.file, at + OFFSET_BYTES, (uint64_t)integer_at(table.file, at, DTYPE_U32) * (uint64_t)item_bytes);
}

static void count_items(FlatFile *file, uint64_t count)
{
    if (count > file->items_left)
        fail(file->ctx, TENON_INVALID_INPUT, "the file is corrupt: its lists have more items than it has bytes");
    file->items_left -= count;
}

FlatTables flat_tables(FlatTable table, int field)
{
    Bytes offsets = items_of(table, field, OFFSET_BYTES);
    count_items(table.file, offsets.size / OFFSET_BYTES);
    uint64_t first = (uint64_t)(offsets.at - table.file->bytes.at);
    FlatTables tables = {0};
    for (uint64_t at = first; at < first + offsets.size; at += OFFSET_BYTES)
        PUSH(table.file->ctx, tables, table_at(table.file, follow(table.file, at)));
    return tables;
}

Bytes flat_bytes(FlatTable table, int field)
{
    return items_of(table, field, 1);
}

const char *flat_string(FlatTable table, int field)
{
    Bytes text = flat_bytes(table, field);
    if (text.size == 0)
        return "";
    if (span(table.file, (uint64_t)(text.at - table.file->bytes.at) + text.size, 1).at[0] != 0)
        fail(table.file->ctx, TENON_INVALID_INPUT, "the file is corrupt: a string does not end where it should");
    return (const char *)text.at;
}

const Tensor *flat_vector(FlatTable table, int field, DType dtype)
{
    Bytes items = items_of(table, field, dtype_bytes(dtype));
    return raw_tensor(table.file->ctx, dtype, INTS((int64_t)items.size / dtype_bytes(dtype)), items, LOW_BYTE_FIRST);
}

Ints flat_ints(FlatTable table, int field)
{
    const Tensor *items = flat_vector(table, field, DTYPE_I32);
    count_items(table.file, (uint64_t)items->count);
    IntVector list = {0};
    for (int64_t i = 0; i < items->count; i++)
        PUSH(table.file->ctx, list, tensor_get(items, i).integer);
    return AS_INTS(list);
}

Bytes flat_span(FlatTable any, uint64_t offset, uint64_t size)
{
    return span(any.file, offset, size);
}
