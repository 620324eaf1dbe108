/* The results of operations that give several, for the passes that find a place in memory for each. */
#ifndef TENON_GRAPH_RESULTS_H
#define TENON_GRAPH_RESULTS_H

#include "ir/module.h"
#include "support/map.h"

/* The graph with at most one `get` of each part of a tuple. */
const Function *with_unique_gets(Context *ctx, const Function *graph);

/* For each call in such a graph, the Nodes that are its results: itself, or a `get` for each part, used or not. */
Map results_of_calls(Context *ctx, const Function *graph);

/* The operation that writes a tensor, behind any reshapes and `get`. */
const Node *producer_of(const Node *tensor);

#endif
