/*
 * Sizes that depend on data, such as how many elements are not zero.
 *
 * While a model is read, such a size is a symbol like any other, so operators need not know of it. Afterwards each
 * tensor grows to its bound, with its valid elements first along that axis, and what the rest could disturb is masked
 * or refused.
 */
#ifndef TENON_READ_DATA_SIZES_H
#define TENON_READ_DATA_SIZES_H

#include "read/kernels.h"

#define DATA_SIZE_PREFIX "found_" /* starts each symbol's name */

typedef struct DataSizes {
    NodeVector symbols, bounds, counts; /* a count is an i64 tensor of rank 0 */
} DataSizes;

/* The first `count` rows of a buffer. Buffers that share a count have one number of rows. */
const Node *first_rows(Kernels *kernels, DataSizes *sizes, const Node *buffer, const Node *count);

bool has_data_size(Context *ctx, const DataSizes *sizes, const Node *node);
_Noreturn void refuse_data_size(Context *ctx);

/* The entry without such symbols. It gives the true sizes as further outputs; see ir/true_sizes.h. */
const Function *with_bounded_sizes(Context *ctx, const DataSizes *sizes, const Function *entry);

#endif
