#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unit.h"

Bytes bytes_of(Text text)
{
    return (Bytes){(const uint8_t *)text_string(&text), text.length};
}

static void put_varint(Text *message, uint64_t bits)
{
    for (; bits >= 0x80; bits >>= 7)
        text_append(message, &(uint8_t){(uint8_t)(bits | 0x80)}, 1);
    text_append(message, &(uint8_t){(uint8_t)bits}, 1);
}

void put_integer(Text *message, int field, int64_t value)
{
    put_varint(message, (uint64_t)field << 3);
    put_varint(message, (uint64_t)value);
}

void put_bytes(Text *message, int field, Bytes bytes)
{
    put_varint(message, (uint64_t)field << 3 | 2);
    put_varint(message, bytes.size);
    text_append(message, bytes.at, bytes.size);
}

void put_string(Text *message, int field, const char *string)
{
    put_bytes(message, field, (Bytes){(const uint8_t *)string, strlen(string)});
}

typedef struct Reading {
    const char *path;
    ReadOptions *options; /* NULL for a tensor */
    const void *result;
} Reading;

static void read_path(Context *ctx, void *argument)
{
    Reading *reading = argument;
    if (reading->options)
        reading->result = read_model(ctx, reading->path, reading->options);
    else
        reading->result = read_tensor(ctx, reading->path);
}

static const void *read_from(Context *ctx, const char *name, Bytes contents, ReadOptions *options)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = (char *)path_join(ctx, temporary ? temporary : "/tmp", "tenon-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    write_files(ctx, folder, &(FileSet){&(OutputFile){name, contents}, 1, 1});

    Reading reading = {path_join(ctx, folder, name), options};
    TenonStatus status = protect(ctx, read_path, &reading);
    remove(reading.path);
    remove(folder);
    if (status != TENON_OK)
        fail_again(ctx);
    return reading.result;
}

const Module *model_from(Context *ctx, const char *name, Bytes contents, ReadOptions *options)
{
    return read_from(ctx, name, contents, options);
}

const Tensor *tensor_from(Context *ctx, const char *name, Bytes contents)
{
    return read_from(ctx, name, contents, NULL);
}
