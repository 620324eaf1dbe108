/* Putting barriers between the accesses of a launch that different work-items must make in order. */
#ifndef TENON_LOWER_BARRIERS_H
#define TENON_LOWER_BARRIERS_H

#include "lower/variation.h"

/* Which hazards to look for, and what to do about them. */
typedef struct SyncRule {
    const char *scope;   /* of the buffers: one group scope; NULL for all three; or SCOPE_GLOBAL */
    const char *barrier; /* the scope of the barriers to add */
    Tags apart, within;  /* the work-items differ in one of `apart`, and in none but `within`; all those wait */
    bool only_refuses;   /* adds no barrier, but fails where one is certainly needed between a read and a write */
} SyncRule;

/* Fails at a barrier that only some work-items of a group may reach. */
void check_barriers(Context *ctx, const Function *kernel, Launch launch);

/* The launch with the barriers that it needs. */
Launch place_barriers(Context *ctx, const Function *kernel, Launch launch, SyncRule rule);

/* The launch with each branch that depends on `within` split around the rule's barriers in it. */
Launch lift_barriers(Context *ctx, const Function *kernel, Launch launch, SyncRule rule);

/* Whether a statement is, or holds, a barrier of exactly this scope. */
bool holds_barrier(Context *ctx, const Node *statement, const char *scope);

#endif
