/* The steps that the memory planner settles on, and the statements that they become. */
#ifndef TENON_LOWER_PLANNED_BODY_H
#define TENON_LOWER_PLANNED_BODY_H

#include "lower/workspace.h"

/* What holds an argument: a parameter of the entry, a constant, a scalar, or a part of the workspace. */
typedef struct Storage {
    Tenant tenant;
    bool is_intermediate, is_declared, is_on_device;
    bool is_placed;        /* the planner chooses where it lies */
    bool lends_parts;      /* some storage that is a part of it may outlive it */
    struct Storage *whole; /* if it is only a part of another: that, which is no part itself */
    int64_t start;         /* then, its offset there in bytes */
    struct Storage *twin;  /* its copy on the other side, or NULL */
} Storage;

typedef struct Invocation {
    const Function *callee; /* NULL for a copy from the second argument to the first */
    const Origin *origin;
    int time;
    VECTOR(Storage *) arguments;
    int64_t overlapping_inputs; /* as for the property of that name, but of this call alone */
} Invocation;

typedef VECTOR(Invocation) Invocations;

/* A graph's body, as lower/plan.h describes it. Its tenants have their places. */
const Node *planned_body(Context *ctx, const Facts *facts, Invocations steps, bool has_threads);

#endif
