/* Tensors that a file stores as packed elements. */
#ifndef TENON_READ_RAW_H
#define TENON_READ_RAW_H

#include "ir/tensor.h"
#include "support/file.h"

typedef enum ByteOrder { LOW_BYTE_FIRST, HIGH_BYTE_FIRST } ByteOrder;

ByteOrder host_byte_order(void);

/* Uses `data` in place if it has the host's byte order. Fails unless it has exactly the tensor's size. */
const Tensor *raw_tensor(Context *ctx, DType dtype, Ints shape, Bytes data, ByteOrder order);

#endif
