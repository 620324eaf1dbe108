/* Copying a graph together with the lambdas in it. */
#ifndef TENON_IR_RETRACE_H
#define TENON_IR_RETRACE_H

#include "ir/module.h"

/*
 * A copy of a graph's operations, with these of its inputs and sizes replaced. The signature stays as it was. Each
 * lambda is traced again, so it captures only what it uses, and takes in the sizes and the constants that it was
 * handed.
 */
Function *retrace_graph(Context *ctx, const Function *graph, Nodes from, Nodes to);

/* Such a copy with nothing replaced, or the function itself if it has no lambda. */
const Function *with_traced_lambdas(Context *ctx, const Function *function);

#endif
