/*
 * Goes backwards through the entry's invokes, with a flag for each byte of the workspace that will be read later.
 * Buffers may overlap, or be parts of each other, so it is bytes that are followed and not buffers.
 */
#include "codegen_c/command/occupancy.h"

#include "ir/rewrite.h"
#include "ir/type.h"
#include "lower/plan.h"
#include "support/text.h"

typedef struct Occupancy {
    Context *ctx;
    Map starts; /* by buffer in the workspace: its offset in bytes */
    char *is_held;
    int64_t held;
} Occupancy;

static void set_start(Occupancy *occupancy, const Node *buffer, int64_t start)
{
    map_put(occupancy->ctx, &occupancy->starts, buffer, arena_copy(occupancy->ctx, &start, 1, sizeof start));
}

static void add_parameters(Occupancy *occupancy, const Function *entry, Nodes buffers, const char *key)
{
    for (int k = 0; k < buffers.count; k++) {
        const Property *offset = function_property(entry, string_printf(occupancy->ctx, key, k));
        if (offset)
            set_start(occupancy, buffers.at[k], offset->number);
    }
}

static void add_views(Occupancy *occupancy, const Function *entry)
{
    Nodes views = find_nodes(occupancy->ctx, entry->body, OP_VIEW);
    set_start(occupancy, entry->scratch.at[0], 0);
    for (int i = 0; i < views.count; i++) {
        const Node *base = views.at[i]->in.at[1], *offset = views.at[i]->in.at[2];
        const int64_t *start = map_get(&occupancy->starts, base);
        if (start && is_literal(offset))
            set_start(occupancy, views.at[i]->in.at[0], *start + (offset->value.integer * element_bytes(base)));
    }
}

static void set_held(Occupancy *occupancy, Nodes buffers, bool is_held)
{
    for (int i = 0; i < buffers.count; i++) {
        const int64_t *start = map_get(&occupancy->starts, buffers.at[i]);
        int64_t bytes = start ? type_bytes(occupancy->ctx, buffers.at[i]->type) : 0;
        for (int64_t byte = 0; byte < bytes; byte++) {
            occupancy->held += is_held - occupancy->is_held[*start + byte];
            occupancy->is_held[*start + byte] = (char)is_held;
        }
    }
}

const int64_t *live_workspace_bytes(Context *ctx, const Module *lowered)
{
    const Function *entry = module_entry(lowered);
    Occupancy occupancy = {ctx, .is_held = NEW_ARRAY(ctx, char, type_bytes(ctx, entry->scratch.at[0]->type))};
    add_parameters(&occupancy, entry, entry->inputs, PROPERTY_INPUT_OFFSET);
    add_parameters(&occupancy, entry, entry->outputs, PROPERTY_OUTPUT_OFFSET);
    add_views(&occupancy, entry);
    set_held(&occupancy, entry->outputs, true);
    Nodes invokes = find_nodes(ctx, entry->body, OP_INVOKE);
    int64_t *live = NEW_ARRAY(ctx, int64_t, invokes.count);
    for (int i = invokes.count - 1; i >= 0; i--) {
        const Function *layer = module_find(lowered, invokes.at[i]->text);
        Nodes arguments = invokes.at[i]->in;
        set_held(&occupancy, arguments, true);
        live[i] = occupancy.held;
        int read = layer->inputs.count + (function_property(layer, PROPERTY_IS_IN_PLACE) != NULL);
        set_held(&occupancy, nodes_from(arguments, read), false);
        set_held(&occupancy, (Nodes){arguments.at, read}, true);
    }
    return live;
}
