#include "codegen_c/command/occupancy.h"

#include <limits.h>
#include <stdlib.h>

#include "ir/rewrite.h"
#include "ir/type.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

/* A buffer's bytes in the workspace, and the first and last invokes for which it holds them. */
typedef struct Tenancy {
    int64_t start, end;
    int first, last;
} Tenancy;

typedef struct Occupancy {
    Context *ctx;
    VECTOR(Tenancy *) tenancies;
    Map by_buffer;
} Occupancy;

static void add_tenancy(Occupancy *occupancy, const Node *buffer, int64_t start, int first, int last)
{
    Context *ctx = occupancy->ctx;
    Tenancy *tenancy = NEW(ctx, Tenancy);
    *tenancy = (Tenancy){start, start + type_bytes(ctx, buffer->type), first, last};
    PUSH(ctx, occupancy->tenancies, tenancy);
    map_put(ctx, &occupancy->by_buffer, buffer, tenancy);
}

static void add_parameters(Occupancy *occupancy, const Function *entry, Nodes buffers, const char *key, int first,
                           int last)
{
    for (int k = 0; k < buffers.count; k++) {
        const Property *offset = function_property(entry, string_printf(occupancy->ctx, key, k));
        if (offset)
            add_tenancy(occupancy, buffers.at[k], offset->number, first, last);
    }
}

static void add_views(Occupancy *occupancy, const Function *entry)
{
    Nodes views = find_nodes(occupancy->ctx, entry->body, OP_VIEW);
    for (int i = 0; i < views.count; i++) {
        const Node *buffer = views.at[i]->in.at[0], *base = views.at[i]->in.at[1], *offset = views.at[i]->in.at[2];
        if (base == entry->scratch.at[0] && is_literal(offset))
            add_tenancy(occupancy, buffer, offset->value.integer, INT_MAX, -1);
        else
            map_put(occupancy->ctx, &occupancy->by_buffer, buffer, map_get(&occupancy->by_buffer, base));
    }
}

static void note_uses(Occupancy *occupancy, Nodes invokes)
{
    for (int i = 0; i < invokes.count; i++) {
        Nodes buffers = find_nodes(occupancy->ctx, invokes.at[i], OP_VAR);
        for (int k = 0; k < buffers.count; k++) {
            Tenancy *tenancy = map_get(&occupancy->by_buffer, buffers.at[k]);
            if (tenancy) {
                tenancy->first = (int)min_int(tenancy->first, i);
                tenancy->last = (int)max_int(tenancy->last, i);
            }
        }
    }
}

static int compare_starts(const void *a, const void *b)
{
    int64_t first = (*(Tenancy *const *)a)->start, second = (*(Tenancy *const *)b)->start;
    return (first > second) - (first < second);
}

/* Buffers may overlap, and a byte counts once. */
static int64_t bytes_held(const Occupancy *sorted, int invoke)
{
    int64_t bytes = 0, reached = 0;
    for (int i = 0; i < sorted->tenancies.count; i++) {
        const Tenancy *tenancy = sorted->tenancies.at[i];
        if (tenancy->first <= invoke && invoke <= tenancy->last && tenancy->end > reached) {
            bytes += tenancy->end - max_int(reached, tenancy->start);
            reached = tenancy->end;
        }
    }
    return bytes;
}

const int64_t *live_workspace_bytes(Context *ctx, const Function *entry)
{
    Nodes invokes = find_nodes(ctx, entry->body, OP_INVOKE);
    Occupancy occupancy = {ctx};
    add_parameters(&occupancy, entry, entry->inputs, PROPERTY_INPUT_OFFSET, 0, -1);
    add_parameters(&occupancy, entry, entry->outputs, PROPERTY_OUTPUT_OFFSET, INT_MAX, INT_MAX);
    add_views(&occupancy, entry);
    note_uses(&occupancy, invokes);
    if (occupancy.tenancies.count > 0)
        qsort(occupancy.tenancies.at, (size_t)occupancy.tenancies.count, sizeof(Tenancy *), compare_starts);
    int64_t *live = NEW_ARRAY(ctx, int64_t, invokes.count);
    for (int i = 0; i < invokes.count; i++)
        live[i] = bytes_held(&occupancy, i);
    return live;
}
