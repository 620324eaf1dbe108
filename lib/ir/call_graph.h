/* Which functions of a module call which. With recursion, their order in the module does not tell. */
#ifndef TENON_IR_CALL_GRAPH_H
#define TENON_IR_CALL_GRAPH_H

#include "ir/module.h"
#include "support/map.h"

typedef VECTOR(const Function *) Functions;

/* By name: these functions, and all that they call or make closures of, directly or not. */
Map reached_functions(Context *ctx, const Module *module, Functions roots);

/* The same from the callees of `caller`, so it is among them only if it is recursive. */
Map reached_through_calls(Context *ctx, const Module *module, const Function *caller);

/* Functions that all reach each other; or just one, which need not reach itself. */
typedef struct CallGroup {
    Functions members; /* in the order that calls from the first of them reach them */
    bool is_recursive;
} CallGroup;

typedef VECTOR(CallGroup) CallGroups;

/* Each comes after those that it calls. A module that is in such an order keeps it. */
CallGroups call_groups(Context *ctx, const Module *module);

/* The module with its functions in that order. */
const Module *in_call_order(Context *ctx, const Module *module);

/* Those that reach themselves. */
Functions recursive_functions(Context *ctx, const Module *module);

/* A graph whose calls and closures follow `new_names`, which has strings by old name. */
const Function *rename_callees(Context *ctx, const Function *graph, const Map *new_names);

#endif
