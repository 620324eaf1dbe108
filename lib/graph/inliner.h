/* What the two parts of InlineCalls share: inline_calls.c takes calls apart, and keep_calls.c makes those that stay. */
#ifndef TENON_GRAPH_INLINER_H
#define TENON_GRAPH_INLINER_H

#include "eval/eval.h"
#include "graph/function_values.h"

typedef VECTOR(struct Version *) Versions;

typedef struct Inliner {
    Context *ctx;
    const Module *source;
    Module *result;
    FunctionValues values;
    Known known;
    Map recursive;         /* the functions of the source that are */
    Versions versions;     /* of the functions that stay, finished or not */
    Map versions_by_code;  /* by function: a Versions of its own among those */
    const char *outermost; /* the name of the function that is being made */
    int depth, inlined_nodes;
} Inliner;

/* One call. If it is by name, `results` are those that it had, whose types may settle sizes. */
typedef struct Call {
    const Function *function;
    Nodes arguments, results;
} Call;

/* Each gives the results of the call, which may be function values, and adds to `effects`. */
Nodes expand_call(Inliner *inliner, Call call, NodeVector *effects);
Nodes keep_call(Inliner *inliner, Call call, NodeVector *effects);

/* Likewise for a graph's own operations, on its own inputs. */
Nodes expand_graph(Inliner *inliner, const Function *graph, NodeVector *effects);

/* Adds a graph of the source to the result, under its own name, unless it takes or gives a function. */
void keep_function(Inliner *inliner, const Function *graph);

#endif
