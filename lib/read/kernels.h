/* Kernels of loops that a reader adds to its module, for work that the graph primitives could do only in quadratic
 * time. */
#ifndef TENON_READ_KERNELS_H
#define TENON_READ_KERNELS_H

#include "eval/eval.h"
#include "ir/graph_build.h"

typedef struct Kernels {
    Context *ctx;
    Known *known;
    Module module; /* those that are called so far */
} Kernels;

/* A kernel in the .tn language. Its text starts at the parameters, and has $0, $1 and so on for the `parts`. */
typedef struct KernelText {
    const char *name; /* with the element type, it must decide the parts */
    DType dtype;      /* $T in the text */
    const char *summary, *text;
    const char *parts[3];
} KernelText;

/* Gives the kernel's outputs, which are constants if all of the arguments are known. */
Nodes call_kernel(Kernels *kernels, KernelText kernel, Nodes arguments);

/* A module of the entry and the kernels that it uses. */
const Module *module_with_kernels(const Kernels *kernels, const Function *entry);

/* The text of a condition that the variable `a` sorts strictly before `b`. NaN comes after every number. */
const char *sorts_before_text(Context *ctx, DType dtype, const char *a, const char *b);

/* The i64 positions of the `count` least, or greatest, elements along the last axis, in order. Ties keep their order.
 */
const Node *sorted_positions(Kernels *kernels, const Node *keys, const Node *count, bool is_descending);

/* An i64 tensor that is filled with a size. */
const Node *filled_with_size(Context *ctx, const Node *size, Nodes shape);

/* A tensor as [the axes before `axis`, that axis, those after it]. */
const Node *around_axis(Context *ctx, const Node *x, int axis);

/* Moves one axis, keeping the others in their order. */
const Node *move_axis(Context *ctx, const Node *x, int from, int to);

#endif
