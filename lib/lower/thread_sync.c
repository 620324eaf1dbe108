/* Adds the barriers that a work-group needs for the memory that its work-items share. */
#include "lower/barriers.h"
#include "pipeline/passes.h"

typedef struct Request {
    const Function *kernel;
    const char *scope;
} Request;

/* Nothing promises that the work-items of a warp run in step, so they too wait with their whole group. */
static const Node *synchronize_launch(Context *ctx, Launch launch, void *state)
{
    const Request *request = state;
    check_barriers(ctx, request->kernel, launch);
    launch =
        place_barriers(ctx, request->kernel, launch, (SyncRule){request->scope, SCOPE_SHARED, ITEM_TAGS, ITEM_TAGS});
    return make_launch(ctx, &launch);
}

#define SYNC_PASS(id, name, scope, summary)                                                  \
    static const Function *id(Context *ctx, const Options *options, const Function *kernel)  \
    {                                                                                        \
        (void)options;                                                                       \
        return rewrite_launches(ctx, kernel, synchronize_launch, &(Request){kernel, scope}); \
    }                                                                                        \
    const Pass id##_pass = {name, summary, FORM_LOOPS, .on_function = (id)}

SYNC_PASS(thread_sync, "ThreadSync", NULL, "add the barriers that shared, shared.dyn and warp memory need");
SYNC_PASS(thread_sync_shared, "ThreadSyncShared", SCOPE_SHARED, "ThreadSync for shared memory alone");
SYNC_PASS(thread_sync_dynamic, "ThreadSyncSharedDyn", SCOPE_SHARED_DYNAMIC, "ThreadSync for shared.dyn memory alone");
SYNC_PASS(thread_sync_warp, "ThreadSyncWarp", SCOPE_WARP, "ThreadSync for warp memory alone");
