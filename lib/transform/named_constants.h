/* Treating a model's weights, by name, as inputs. */
#ifndef TENON_TRANSFORM_NAMED_CONSTANTS_H
#define TENON_TRANSFORM_NAMED_CONSTANTS_H

#include "ir/module.h"

/* The constants of a graph, and of the lambdas in it. */
Nodes constants_in(Context *ctx, const Function *graph);

/* The one of this name. Fails if there are several, or none, suggesting that or an input. */
const Node *constant_named(Context *ctx, const Function *graph, const char *name);

/* The graph with a new last input in place of each of these constants. */
const Function *with_inputs_for(Context *ctx, const Function *graph, Nodes constants);
const Function *constants_as_inputs(Context *ctx, const Function *graph, StringVector names);

#endif
