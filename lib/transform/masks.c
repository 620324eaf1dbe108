#include "transform/masks.h"

bool *mask_filled(Context *ctx, int count, bool value)
{
    bool *mask = NEW_ARRAY(ctx, bool, count);
    for (int i = 0; i < count; i++)
        mask[i] = value;
    return mask;
}

bool mask_any(const bool *mask, int count, bool value)
{
    for (int i = 0; i < count; i++)
        if (mask[i] == value)
            return true;
    return false;
}

bool mask_include(bool *mask, const bool *more, int count)
{
    bool changed = false;
    for (int i = 0; i < count; i++) {
        changed |= more[i] && !mask[i];
        mask[i] |= more[i];
    }
    return changed;
}

Nodes nodes_where(Context *ctx, Nodes list, const bool *mask, bool value)
{
    return nodes_pick(ctx, list, ints_where(ctx, ints_range(ctx, 0, list.count), mask, value));
}

Ints ints_where(Context *ctx, Ints list, const bool *mask, bool value)
{
    IntVector chosen = {0};
    for (int i = 0; i < list.count; i++)
        if (mask[i] == value)
            PUSH(ctx, chosen, list.at[i]);
    return AS_INTS(chosen);
}

Nodes nodes_merge(Context *ctx, const bool *mask, int count, Nodes clear, Nodes set)
{
    NodeVector merged = {0};
    for (int i = 0, taken = 0; i < count; i++) {
        PUSH(ctx, merged, mask[i] ? set.at[taken] : clear.at[i - taken]);
        taken += mask[i];
    }
    return AS_NODES(merged);
}
