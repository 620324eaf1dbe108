/* Where one layer ends and the next begins. */
#ifndef TENON_GRAPH_BOUNDARIES_H
#define TENON_GRAPH_BOUNDARIES_H

#include "ir/module.h"
#include "support/map.h"

/* A concatenation of this many parts is a layer's worth. SimplifyExpr has much longer ones join such groups. */
enum { CONCAT_GROUP = 32 };

/*
 * The set of tensors that are stored in memory. Each is an input, a constant, a result of a call or of control flow, a
 * reshape of another stored tensor, or the result of a layer. A layer is all that its result depends on, back to other
 * stored tensors.
 */
Map choose_stored_tensors(Context *ctx, const Function *graph);

#endif
