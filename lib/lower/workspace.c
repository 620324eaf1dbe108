#include "lower/workspace.h"

#include "ir/rewrite.h"
#include "lower/plan.h"
#include "support/text.h"

static const Node *buffer_bytes(Context *ctx, const Node *buffer)
{
    return index_affine(ctx, shape_product(ctx, shape_of(buffer)), element_bytes(buffer), 0);
}

/* At least the larger of two sizes. Simplifying takes time exponential in how deep maxima nest, so then it adds. */
static const Node *room_for_both(Context *ctx, const Facts *facts, const Node *size, const Node *bytes)
{
    enum { MOST_MAXIMA = 5 };
    bool is_deep = find_nodes(ctx, size, OP_MAX).count >= MOST_MAXIMA;
    return simplify_index(ctx, facts, make_binary(ctx, is_deep ? OP_ADD : OP_MAX, size, bytes));
}

/* Placing every buffer as if it were one byte numbers the slots that they share. A slot is as large as its largest. */
static WorkspaceSize lay_out_slots(Context *ctx, const Facts *facts, Tenants tenants, Lifetimes lifetimes,
                                   int alignment)
{
    int64_t slots = place_buffers(ctx, lifetimes, 1);
    Tenants *by_slot = NEW_ARRAY(ctx, Tenants, slots);
    for (int i = 0; i < tenants.count; i++)
        PUSH(ctx, by_slot[tenants.at[i]->lifetime.offset], tenants.at[i]);
    const Node *end = make_index(ctx, 0);
    for (int64_t slot = 0; slot < slots; slot++) {
        const Node *size = make_index(ctx, 0);
        Map seen = {0};
        for (int i = 0; i < by_slot[slot].count; i++) {
            by_slot[slot].at[i]->offset = end;
            const Node *bytes = buffer_bytes(ctx, by_slot[slot].at[i]->buffer);
            if (++*map_counter(ctx, &seen, bytes) == 1)
                size = room_for_both(ctx, facts, size, bytes);
        }
        end = index_op(ctx, OP_ADD, end, index_affine(ctx, index_ceil_div(ctx, size, alignment), alignment, 0));
    }
    return (WorkspaceSize){end};
}

/* Each tenant has its bytes set. */
static Lifetimes lifetimes_of(Context *ctx, Tenants tenants, const Options *options)
{
    Lifetimes lifetimes = {0};
    for (int i = 0; i < tenants.count; i++) {
        Tenant *tenant = tenants.at[i];
        tenant->lifetime.dtype = dtype_of(tenant->buffer);
        /* Each thread takes the same share of equal buffers, so it never has to claim cache lines from another. */
        tenant->lifetime.group = options->threads > 1 ? tenant->lifetime.bytes : 0;
        PUSH(ctx, lifetimes, &tenant->lifetime);
    }
    return lifetimes;
}

static const Node *place_tenants(Context *ctx, Tenants tenants, Lifetimes lifetimes, int alignment)
{
    int64_t bytes = place_buffers(ctx, lifetimes, alignment);
    for (int i = 0; i < tenants.count; i++)
        tenants.at[i]->offset = make_index(ctx, tenants.at[i]->lifetime.offset);
    return make_index(ctx, bytes);
}

WorkspaceSize lay_out_workspace(Context *ctx, const Facts *facts, Tenants tenants, const Options *options)
{
    int alignment = options->target->alignment;
    bool is_fixed = true;
    for (int i = 0; i < tenants.count; i++)
        is_fixed &= shape_is_fixed(shape_of(tenants.at[i]->buffer));
    for (int i = 0; i < tenants.count; i++)
        tenants.at[i]->lifetime.bytes = is_fixed ? type_bytes(ctx, tenants.at[i]->buffer->type) : 1;
    Lifetimes lifetimes = lifetimes_of(ctx, tenants, options);
    if (!is_fixed)
        return lay_out_slots(ctx, facts, tenants, lifetimes, alignment);
    const Node *bytes = place_tenants(ctx, tenants, lifetimes, alignment);
    return (WorkspaceSize){bytes, peak_live_bytes(ctx, lifetimes)};
}

WorkspaceSize lay_out_largest(Context *ctx, const Facts *facts, Tenants tenants, const Options *options)
{
    for (int i = 0; i < tenants.count; i++) {
        const Node *buffer = tenants.at[i]->buffer;
        int64_t most = range_of(ctx, facts, buffer_bytes(ctx, buffer)).high;
        if (most > MAX_TENSOR_ELEMENTS)
            fail(ctx, TENON_UNSUPPORTED, "%s could take more than 2^40 bytes; give --dim a narrower range",
                 type_text(ctx, buffer->type));
        tenants.at[i]->lifetime.bytes = most > 0 ? most : 0;
    }
    return (WorkspaceSize){
        place_tenants(ctx, tenants, lifetimes_of(ctx, tenants, options), options->target->alignment)};
}

WorkspaceSize make_room_for_message(Context *ctx, Tenants tenants, WorkspaceSize size)
{
    for (int i = 0; i < tenants.count; i++) {
        tenants.at[i]->offset = index_affine(ctx, tenants.at[i]->offset, 1, MESSAGE_BYTES);
        tenants.at[i]->lifetime.offset += MESSAGE_BYTES;
    }
    size.bytes = index_affine(ctx, size.bytes, 1, MESSAGE_BYTES);
    return size;
}

Nodes lay_out_pools(Context *ctx, const Facts *facts, Tenants tenants, const Options *options)
{
    NodeVector pools = {0};
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        Tenants group = {0};
        for (int i = 0; i < tenants.count; i++)
            if (dtype_of(tenants.at[i]->buffer) == (DType)dtype)
                PUSH(ctx, group, tenants.at[i]);
        if (group.count == 0)
            continue;
        const Node *unit = make_index(ctx, dtype_bytes((DType)dtype));
        const Node *elements = index_op(ctx, OP_FLOOR_DIV, lay_out_workspace(ctx, facts, group, options).bytes, unit);
        const char *name = string_printf(ctx, "%s_space", dtype_name((DType)dtype));
        PUSH(ctx, pools, make_var(ctx, name, tensor_type(ctx, (DType)dtype, NODES(elements))));
        for (int i = 0; i < group.count; i++) {
            group.at[i]->base = LAST(pools);
            group.at[i]->offset = index_op(ctx, OP_FLOOR_DIV, group.at[i]->offset, unit);
        }
    }
    return AS_NODES(pools);
}
