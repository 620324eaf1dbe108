/* The values that an entry accepts for each of its symbolic sizes. They are properties, so they print with it. */
#ifndef TENON_IR_BOUNDS_H
#define TENON_IR_BOUNDS_H

#include "ir/module.h"

typedef struct SizeBounds {
    int64_t least, most;
    int64_t multiple; /* the size must be a multiple of this */
} SizeBounds;

#define ANY_SIZE ((SizeBounds){0, MAX_TENSOR_ELEMENTS, 1})

/* Of an entry whose every size has a range from --dim: its workspace is planned for the largest. */
#define PROPERTY_BOUNDED_WORKSPACE "bounded_workspace"

SizeBounds size_bounds(Context *ctx, const Function *entry, const Node *size);
void set_size_bounds(Context *ctx, Function *entry, const Node *size, SizeBounds bounds);
void copy_size_bounds(Context *ctx, Function *to, const Function *from);

/* What satisfies both. Fails if nothing does. */
SizeBounds meet_bounds(Context *ctx, const Node *size, SizeBounds a, SizeBounds b);

/* "from 1 to 512"; empty for ANY_SIZE. */
const char *bounds_text(Context *ctx, SizeBounds bounds);

void check_within_bounds(Context *ctx, const Node *size, SizeBounds bounds, int64_t value);

#endif
