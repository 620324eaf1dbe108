/*
 * Goes backwards through the entry's layers, with a flag for each byte of the workspace that will be read later.
 * Buffers may overlap, or be parts of each other, so it is bytes that are followed and not buffers.
 */
#include "codegen_c/command/occupancy.h"

#include "codegen_c/command/flow.h"

typedef struct Occupancy {
    const Space *workspace;
    char *is_held;
    int64_t held;
} Occupancy;

static void set_held(Occupancy *occupancy, Buffers buffers, bool is_held)
{
    for (int i = 0; i < buffers.count; i++) {
        const Buffer *buffer = buffers.at[i];
        int64_t end = buffer->space == occupancy->workspace ? buffer->offset + buffer->bytes : 0;
        for (int64_t byte = buffer->offset; byte < end; byte++) {
            occupancy->held += is_held - occupancy->is_held[byte];
            occupancy->is_held[byte] = (char)is_held;
        }
    }
}

const int64_t *live_workspace_bytes(Context *ctx, const Module *lowered)
{
    Flow flow = trace_flows(ctx, lowered, example_sizes(ctx, lowered)).at[0];
    Occupancy occupancy = {flow.spaces.at[0], NEW_ARRAY(ctx, char, flow.spaces.at[0]->bytes)};
    int invokes = calls_in(ctx, flow.function).count;
    int64_t *live = NEW_ARRAY(ctx, int64_t, invokes);
    for (int i = flow.steps.count - 1; i >= 0; i--) {
        const FlowStep *step = &flow.steps.at[i];
        set_held(&occupancy, step->reads, true);
        set_held(&occupancy, step->writes, true);
        set_held(&occupancy, step->scratch, true);
        if (step->callee)
            live[--invokes] = occupancy.held;
        set_held(&occupancy, step->writes, false);
        set_held(&occupancy, step->scratch, false);
        set_held(&occupancy, step->reads, true);
    }
    return live;
}
