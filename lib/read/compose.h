/* Small combinations of primitives that the readers share. */
#ifndef TENON_READ_COMPOSE_H
#define TENON_READ_COMPOSE_H

#include "ir/graph_build.h"

/* `x op number`, with the number as a literal of x's type. */
const Node *with_number(Context *ctx, Op op, const Node *x, double number);

/* A rank-0 tensor of any type, from a float attribute. */
const Node *real_filling(Context *ctx, DType dtype, double value);

/* Chooses elementwise, broadcasting as NumPy does. */
const Node *select_where(Context *ctx, const Node *condition, const Node *if_true, const Node *if_false);

/* `x op small`, where the axes of `small` line up with those of x from `first_axis` on. */
const Node *combine_from_axis(Context *ctx, Op op, const Node *x, const Node *small, int first_axis);

/* `x op reduced`, where `reduced` has the axes of x that are not among `axes`. */
const Node *combine_with_reduced(Context *ctx, Op op, const Node *x, const Node *reduced, Ints axes);

/* Inserts axes of size 1, which become `axes` of the result. */
const Node *with_unit_axes(Context *ctx, const Node *x, Ints axes);

const Node *mean_over(Context *ctx, const Node *x, Ints axes);
const Node *absolute_power(Context *ctx, const Node *x, double exponent);

/* x to a power that the program states. The usual ones take multiplications or a square root. */
const Node *power_of(Context *ctx, const Node *x, double exponent);

const Node *clamped(Context *ctx, const Node *x, double least, double most);
const Node *sigmoid(Context *ctx, const Node *x);
const Node *gelu_of(Context *ctx, const Node *x, bool uses_tanh);

/* `if_negative` where x is below zero, and x elsewhere. */
const Node *replace_negatives(Context *ctx, const Node *x, const Node *if_negative);

/*
 * Reduces `positions` over `axes` by `choose` (min or max), keeping to where x equals `best`, its reduced maximum or
 * minimum. A NaN beats every number.
 */
const Node *best_position(Context *ctx, const Node *x, const Node *best, const Node *positions, Ints axes, Op choose);

/* Adds `size` to the negative indices. */
const Node *count_from_end(Context *ctx, const Node *indices, int64_t size);

/* Makes one axis of those from `begin` up to `end`. */
const Node *merge_axes(Context *ctx, const Node *x, int begin, int end);

const Node *reshape_to(Context *ctx, const Node *x, Ints shape);
const Node *slice_along(Context *ctx, const Node *x, int axis, int64_t start, int64_t stride, int64_t count);

/* Drops an axis of size 1; and takes one position along an axis, which it drops. */
const Node *without_axis(Context *ctx, const Node *x, int axis);
const Node *element_along(Context *ctx, const Node *x, int axis, int64_t position);

/* A negative amount counts as 0. The zeros go at the end of the axis. */
const Node *pad_along(Context *ctx, const Node *x, const Node *filling, int axis, int64_t low, int64_t high);
const Node *pad_with_zeros(Context *ctx, const Node *x, int axis, int64_t amount);

/* A tensor with fewer than two axes stays as it is. */
const Node *swap_last_axes(Context *ctx, const Node *x);

/* Broadcasts all but the last `kept` axes to `batch`. */
const Node *with_batch(Context *ctx, const Node *x, Nodes batch, int kept);

/* Gathers at a table of positions. Check its size before making it. */
const Node *take_along(Context *ctx, const Node *x, int axis, Ints positions);
void check_table_size(Context *ctx, int64_t count);

/* Repeats each axis by its count: `a b` becomes `a a b b`, or `a b a b`. */
typedef enum Repetition { REPEAT_EACH_ELEMENT, REPEAT_WHOLE_AXIS } Repetition;
const Node *repeat_axes(Context *ctx, const Node *x, Ints counts, Repetition repetition);

/* An axis from 0, given one that may count back from the end. */
int checked_axis(Context *ctx, int64_t axis, int rank);

Ints ints_replace(Context *ctx, Ints list, int position, int64_t value);
Ints ints_concat(Context *ctx, Ints a, Ints b);

#endif
