/* The interpreter's memory: storage that knows its shape, and which of its bytes have been written. */
#ifndef TENON_EVAL_BUFFER_H
#define TENON_EVAL_BUFFER_H

#include "ir/tensor.h"

/* Copies and views of a buffer share its storage. */
typedef struct Buffer {
    DType dtype;
    int lanes, rank;
    int64_t sizes[MAX_RANK];
    int64_t count;           /* of scalars: each lane of a vector is one */
    bool has_gaps;           /* a matched region whose elements are not adjacent */
    int64_t steps[MAX_RANK]; /* then, how many elements apart they are on each axis */
    char *data;
    char *written; /* a flag for each byte of the data; NULL if all of it was given */
} Buffer;

/* A buffer that has no storage yet. */
Buffer buffer_describe(Context *ctx, DType dtype, int lanes, Ints shape);
Buffer buffer_of_tensor(Context *ctx, const Tensor *tensor);

void buffer_allocate(Context *ctx, Buffer *buffer);
void buffer_free(Context *ctx, Buffer *buffer);

/* Gives `buffer` the storage that starts `offset` bytes into that of `base`. */
void buffer_share(Buffer *buffer, const Buffer *base, int64_t offset);

/* Between dense buffers of one size. What has not been written stays so. */
void buffer_copy(const Buffer *to, const Buffer *from);

Ints buffer_shape(const Buffer *buffer);
int64_t buffer_bytes(const Buffer *buffer);
const char *buffer_type_text(Context *ctx, const Buffer *buffer);

/* Positions count scalars, and are in range. Reading gives false if the scalar has not been written. */
bool buffer_read(const Buffer *buffer, int64_t position, Scalar *value);
void buffer_write(const Buffer *buffer, int64_t position, Scalar value);

/* The position of the first scalar that has not been written, or -1. */
int64_t buffer_first_gap(const Buffer *buffer);
void buffer_mark(const Buffer *buffer, bool written);

#endif
