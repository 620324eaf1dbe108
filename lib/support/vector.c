#include "support/vector.h"

#include <limits.h>
#include <string.h>

void *vector_reserve(Context *ctx, void *items, int count, int *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        fail(ctx, TENON_UNSUPPORTED, "a list has more than %d items", count);
    int grown_capacity = count == 0 ? 2 : count * 2; /* most lists are the terms of a short sum */
    void *grown = arena_alloc(ctx, (size_t)grown_capacity, item_size);
    if (count > 0)
        memcpy(grown, items, (size_t)count * item_size);
    *capacity = grown_capacity;
    return grown;
}
