/* Growable arrays in the context's arena. A zeroed vector is empty. */
#ifndef TENON_SUPPORT_VECTOR_H
#define TENON_SUPPORT_VECTOR_H

#include "support/context.h"

#define VECTOR(T)     \
    struct {          \
        T *at;        \
        int count;    \
        int capacity; \
    }

typedef VECTOR(const char *) StringVector;

/* Appends an item, which is evaluated once and must not itself push to this vector. */
#define PUSH(ctx, vector, ...)                                                                                \
    ((vector).at = vector_reserve(ctx, (vector).at, (vector).count, &(vector).capacity, sizeof *(vector).at), \
     (vector).at[(vector).count] = (__VA_ARGS__), (void)(vector).count++)

#define LAST(vector) ((vector).at[(vector).count - 1])

/* Makes room for one more item, and returns where the items now are. */
void *vector_reserve(Context *ctx, void *items, int count, int *capacity, size_t item_size);

#endif
