/*
 * Forward mode. A walk copies operations into the trace that is open, inlining the functions that they call, and gives
 * each copy a tangent if an operand has one. A body of control flow is walked in a trace of its own, which captures
 * outer tangents just as it captures outer values.
 */
#ifndef TENON_TRANSFORM_FORWARD_H
#define TENON_TRANSFORM_FORWARD_H

#include "support/map.h"
#include "transform/partial.h"

typedef enum WalkPurpose {
    WALK_TO_DIFFERENTIATE, /* leaves alone whatever has no tangent */
    WALK_TO_EXPAND,        /* has no tangents, and replaces every jvp and vjp */
    WALK_TO_FINISH         /* likewise; no derivative can follow, so remat and the custom rules become plain calls */
} WalkPurpose;

typedef struct Walk {
    const Program *program;
    WalkPurpose purpose;
    Map tangents;        /* by copy. A function that captures a value with one has itself as its tangent */
    Map choices;         /* by function that a switch gives: its Choice */
    NodeVector *effects; /* of the open trace */
    int depth;           /* of calls */
} Walk;

/* forward.c */
const Node *tangent_of(const Walk *walk, const Node *value); /* NULL for zero */
void set_tangent(Walk *walk, const Node *value, const Node *tangent);
Nodes walk_call(Walk *walk, const Node *function, Nodes arguments);

/* The graph after a walk to finish it. */
const Function *finish_graph(const Program *program, const Function *graph);

/* Whether it is a graph, and not recursive. */
bool can_inline(const Program *program, const Function *function);

/* The results of an operation that the walk has made, which is noted if it has effects. */
Nodes keep_operation(Walk *walk, const Node *operation);

/* A lambda like this one, which is never inlined. */
const Node *as_kept_lambda(Context *ctx, const Node *lambda);
bool keeps_calls(const Program *program, const Node *function);

/* forward_control.c: each gives the results of an operation, whose operands are copies already. */
Nodes walk_switch(Walk *walk, const Node *node);
Nodes walk_while(Walk *walk, const Node *node);
Nodes walk_iteration(Walk *walk, const Node *node);     /* a scan or a map */
Nodes walk_enclosed_call(Walk *walk, const Node *node); /* a remat, or the invoke of a function that keeps its calls */

/* A function that is result `position` of a switch, by the arms as they were before the walk. */
typedef struct Choice {
    const Node *choosing;
    int position;
} Choice;

/* Calls it inside each arm, where it is known. */
Nodes walk_chosen_call(Walk *walk, const Choice *choice, Nodes arguments);

/* differentiate.c: the results of a jvp or a vjp, as operations that the caller has yet to walk. */
Nodes expand_derivative(const Program *program, const Node *node, NodeVector *effects);

#endif
