/* Laying weights out ahead of time in the order that a kernel reads them. */
#ifndef TENON_SCHEDULE_PACK_H
#define TENON_SCHEDULE_PACK_H

#include "ir/module.h"

/* One axis is cut into blocks. The new axes are `order`, in which that axis counts blocks, then the block itself. */
typedef struct Packing {
    int input;  /* its position among the kernel's */
    Ints shape; /* before packing */
    int axis;
    int64_t block, padded_block;
    Ints order;
    const char *name;     /* of the input, where a schedule file gives that in place of its position */
    const Origin *origin; /* in that file */
} Packing;

typedef VECTOR(Packing) Packings;

/* What a schedule file asks for, with its input and shape filled in. Fails unless the kernel can be packed so. */
Packing checked_packing(Context *ctx, const Function *kernel, Packing packing);

/* The kernel, reading that input in the packed layout. */
const Function *pack_input(Context *ctx, const Function *kernel, const Packing *packing);

/* The graph operations that pack an argument. On a constant, FoldConstant then computes them. */
const Node *pack_argument(Context *ctx, const Node *argument, const Packing *packing);

#endif
