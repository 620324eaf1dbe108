/*
 * The inside of split_function. A function is first rewritten into one graph whose every operation is wholly known or
 * wholly unknown: calls are inlined, and a branch or a loop becomes a known one and an unknown one. That graph is then
 * cut in two. The body of a branch, a loop or a `remat` is treated likewise, as a region of the same graph, so that it
 * sees the values around it, functions included, as they are.
 */
#ifndef TENON_TRANSFORM_SPLITTER_H
#define TENON_TRANSFORM_SPLITTER_H

#include "support/map.h"
#include "transform/partial.h"
#include "transform/remat_policy.h"

typedef struct Splitter {
    Context *ctx;
    const Program *program;
    SplitPurpose purpose;
    Map unknown;               /* the unknown values */
    Nodes hidden_sizes;        /* those that only unknown inputs have */
    const RematPolicy *policy; /* of the innermost `remat` being split, or NULL */
    Map saved;                 /* results of known branches and loops that stand for values which that policy allows */
} Splitter;

/* The values that were made since `first_id`. */
typedef struct Region {
    int first_id;
    NodeVector known_effects, unknown_effects;
    Map shared; /* its known operations, by what they compute, so that equal residuals are one */
} Region;

/* split.c */

Region open_region(Context *ctx);
bool is_unknown(const Splitter *splitter, const Node *value);
bool *unknown_mask(const Splitter *splitter, Nodes values);
void mark_unknown(Splitter *splitter, Nodes values, const bool *mask);

/* Puts an operation in one half, and gives its results. */
Nodes place(Splitter *splitter, Region *region, const Node *operation, bool is_staged);

/* Rewrites a call of a function value into the region, and gives its results. */
Nodes separate_call(Splitter *splitter, Region *region, const Node *function, Nodes arguments);

/* split_control.c. Each takes an operation whose operands are separated, and gives its results. */

Nodes separate_switch(Splitter *splitter, Region *region, const Node *node);
Nodes separate_while(Splitter *splitter, Region *region, const Node *node);
Nodes separate_iteration(Splitter *splitter, Region *region, const Node *node);
Nodes separate_remat(Splitter *splitter, Region *region, const Node *node);
Nodes separate_kept_call(Splitter *splitter, Region *region, const Node *function, Nodes arguments);

/* residuals.c */

/*
 * The known values of the region that must be stored for its unknown effects and for `results`. The unknown half
 * computes the others again: those that cost nothing, and those that `policy`, unless it is NULL, does not allow.
 */
Nodes find_residuals(const Splitter *splitter, const Region *region, Nodes results, const RematPolicy *policy);

bool is_saved_by(const Splitter *splitter, const RematPolicy *policy, const Node *value);

/* One half of a region. */
typedef struct Half {
    Nodes parameters; /* values of the region that become its parameters */
    Nodes from, to;   /* and those that are replaced by values from outside */
    Nodes effects, results;
} Half;

/* Copies of the operations of the region that `roots` need, with a replacement. Gives those of the roots. */
Nodes copy_region(Context *ctx, const Region *region, Nodes from, Nodes to, Nodes roots);

/* A lambda that has a copy of the half. */
const Node *close_half(Context *ctx, const Region *region, const char *name, Half half);

#endif
