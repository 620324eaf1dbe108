/* Giving recursive functions a limit on their depth, and scratch for each level. */
#ifndef TENON_LOWER_RECURSION_H
#define TENON_LOWER_RECURSION_H

#include "ir/call_graph.h"
#include "pipeline/options.h"

typedef struct Recursion {
    Functions members;  /* each takes its depth, and the scratch of all the levels from its own down */
    Functions starters; /* for each member: a function of the old signature, which calls it at depth 0 */
} Recursion;

/* The members are planned kernels that invoke each other, and lend each other no scratch. `module` is the source. */
Recursion bound_recursion(Context *ctx, const Options *options, const Module *module, Functions members);

#endif
