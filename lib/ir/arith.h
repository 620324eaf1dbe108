/* Index arithmetic: one normal form, a sum of terms, with range analysis. */
#ifndef TENON_IR_ARITH_H
#define TENON_IR_ARITH_H

#include "ir/build.h"
#include "support/map.h"

/* The integers from `low` to `high`, both included. An end at ±RANGE_LIMIT is unbounded. */
typedef struct Range {
    int64_t low, high;
} Range;

#define RANGE_LIMIT ((int64_t)1 << 62)

/* An atom is anything that is not a sum or a multiple: a variable, a quotient, a product of variables. */
typedef struct Term {
    int64_t factor;
    const Node *atom;
} Term;

typedef struct Sum {
    VECTOR(Term) terms;
    int64_t constant;
} Sum;

/* What is known at some point of a program, innermost first. NULL knows nothing. */
typedef struct Facts {
    const Node *subject; /* the atom that lies in `range`; or NULL if it is the sum of `parts` that does */
    Sum parts;
    Range range;
    const struct Facts *outer;
    Map *atom_ranges; /* those worked out under these facts: without it, time is exponential in an atom's depth */
} Facts;

const Facts *assume_range(Context *ctx, const Facts *facts, const Node *subject, Range range);
const Facts *assume_loop(Context *ctx, const Facts *facts, const Node *var, const Node *begin, const Node *end);
const Facts *assume_loops(Context *ctx, const Facts *facts, LoopVector loops); /* outermost first */
const Facts *assume_condition(Context *ctx, const Facts *facts, const Node *condition, bool holds);

Sum sum_of(Context *ctx, const Facts *facts, const Node *index);
const Node *sum_node(Context *ctx, const Sum *sum);
void sum_add(Context *ctx, Sum *sum, const Sum *other, int64_t factor);
int64_t sum_factor(const Sum *sum, const Node *atom); /* 0 if it has no such term */

bool range_is_bounded(Range range);
Range sum_range(Context *ctx, const Facts *facts, const Sum *sum);
Range range_of(Context *ctx, const Facts *facts, const Node *index);

/* The normal form of an index expression. */
const Node *simplify_index(Context *ctx, const Facts *facts, const Node *index);

/* A comparison of indices, as a literal if the facts decide it. */
const Node *simplify_comparison(Context *ctx, const Facts *facts, const Node *comparison);

/* For an ordering comparison of indices: an expression that is at least 0 exactly where it holds. Otherwise NULL. */
const Node *comparison_margin(Context *ctx, const Node *comparison);

/* Whether `index` is some multiple of `var` plus something without it; if so, that multiple. */
bool index_stride(Context *ctx, const Node *index, const Node *var, int64_t *stride);

/* These give normal forms. Division rounds down. */
const Node *index_op(Context *ctx, Op op, const Node *a, const Node *b);
const Node *index_affine(Context *ctx, const Node *index, int64_t factor, int64_t offset);
const Node *index_ceil_div(Context *ctx, const Node *index, int64_t divisor);
bool index_equal(Context *ctx, const Node *a, const Node *b);

/* Where the element at these indices is among all those of a shape. */
const Node *row_major_position(Context *ctx, Nodes shape, Nodes indices);

#endif
