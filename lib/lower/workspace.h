/* Laying out a workspace whose size may be known only at run time. */
#ifndef TENON_LOWER_WORKSPACE_H
#define TENON_LOWER_WORKSPACE_H

#include "ir/arith.h"
#include "lower/placement.h"
#include "pipeline/options.h"

typedef struct Tenant {
    const Node *buffer;
    Lifetime lifetime;  /* only the steps are given */
    const Node *offset; /* the result, in elements of the base */
    const Node *base;   /* the workspace or the pool that holds it */
} Tenant;

typedef VECTOR(Tenant *) Tenants;

typedef struct WorkspaceSize {
    const Node *bytes;
    int64_t live_bytes; /* 0 with symbolic sizes */
} WorkspaceSize;

WorkspaceSize lay_out_workspace(Context *ctx, const Facts *facts, Tenants tenants, const Options *options);

/* Likewise, at fixed offsets that suit the largest sizes that the facts allow. */
WorkspaceSize lay_out_largest(Context *ctx, const Facts *facts, Tenants tenants, const Options *options);

/* Moves tenants that are laid out past the MESSAGE_BYTES of lower/plan.h. */
WorkspaceSize make_room_for_message(Context *ctx, Tenants tenants, WorkspaceSize size);

/* Places the tenants in new buffers, one for each element type, and gives those. */
Nodes lay_out_pools(Context *ctx, const Facts *facts, Tenants tenants, const Options *options);

#endif
