/* Transposition: running a linear function backwards. */
#ifndef TENON_TRANSFORM_TRANSPOSE_H
#define TENON_TRANSFORM_TRANSPOSE_H

#include "transform/partial.h"

/*
 * Given a cotangent for each of a graph's results, gives one for each of the `linear` arguments. Those are variables
 * that only stand in for the tangents, and what comes back does not use them.
 */
Nodes transpose_graph(const Program *program, const Function *graph, Nodes arguments, Nodes linear, Nodes cotangents);

#endif
