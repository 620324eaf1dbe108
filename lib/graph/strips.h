/* Running a chain of layers a strip of rows at a time, so that the tensors inside it never exist whole. */
#ifndef TENON_GRAPH_STRIPS_H
#define TENON_GRAPH_STRIPS_H

#include "graph/lineup.h"

/* `lineup` is that of the module, and no layer is in two cuts. */
const Module *cut_into_strips(Context *ctx, const Module *module, const Lineup *lineup, Cuts cuts);

#endif
