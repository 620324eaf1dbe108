/*
 * A convolution or dense layer on 8-bit integers, while it is rewritten for a target. It starts as a fold of
 * (input - zero) * weights, and elementwise work. It ends as three stages and their schedule: a few pixels' inputs are
 * gathered, a tile multiplies them by weights that were laid out for it, and the same work finishes the sums.
 */
#ifndef TENON_SCHEDULE_INTEGER_LAYER_H
#define TENON_SCHEDULE_INTEGER_LAYER_H

#include "schedule/new_stages.h"

typedef struct IntegerLayer {
    Planner planner;           /* its kernel is the layer as it was */
    const Node *sums, *output; /* that kernel's stages */
    Fold fold;
    const Node *input, *weights; /* the loads in the fold's term */
    const Node *zero;            /* the i32 that is taken from each input, or NULL */

    NodeVector stages;    /* the new ones */
    NodeVector inputs;    /* the new kernel's, unless its stages leave them unused */
    NodeVector arguments; /* for each of those: graph operations on the old kernel's inputs */
    const char *layout;   /* of the new weights, in words */
    Function *tile;       /* the description of a hand-written tile, or NULL */
} IntegerLayer;

/* Fills in the first group of fields from the planner's kernel. False if it is no such layer. */
bool match_integer_layer(IntegerLayer *layer);

/* These give false, and change nothing, for a layer that is not of their kind or a target that has no use for them. */
bool rewrite_integer_products(IntegerLayer *layer);
bool rewrite_integer_depthwise(IntegerLayer *layer);

/* Takes an input's place with a new one of the same name, which gets `argument`. */
const Node *replace_input(IntegerLayer *layer, const Node *old, const Node *argument);

/* The weights as a tensor of the graph, with an axis for the output's channel and then one for each of the fold's. */
const Node *weights_by_channel(const IntegerLayer *layer);

/* zero_point.c: what a tile is given for `input`, and for the padding. An i16 has lost the zero point; an i8 has not.
 */
typedef struct Gathered {
    const Node *value, *padding;
} Gathered;

Gathered gathered_input(const IntegerLayer *layer, DType dtype);

/* For sums of gathered i8: has the bias take off the zero point, times the sum of each channel's weights. */
const Node *without_zero_point(IntegerLayer *layer, const Node *sum);

/* The i32 sum of the products of two loads. */
const Node *sum_of_products(Context *ctx, const StageAxes *terms, const Node *left, const Node *right);

/* Adds the last stage: the old one, with `sum` for its load of the old sums. */
void add_output_stage(IntegerLayer *layer, const Node *sum, DType gathered);

/* Has the runtime's tile `intrinsic` compute `stage` from loop `first` inwards, as `description` does. */
void use_intrinsic(IntegerLayer *layer, const Node *stage, const char *first, const Node *description,
                   const char *intrinsic, Ints sizes);

/* The loops of the output at which the other two stages run; NULL for before them all. */
typedef struct Hosts {
    const char *gathered, *sums;
} Hosts;

/* Unrolls a short loop, and a part of a longer one. */
void unroll_in_parts(Planner *planner, const Node *stage, const char *loop, int64_t length, int64_t most);

int64_t largest_divisor(int64_t number, int64_t most);

#endif
