#include "lower/textures.h"

#include "ir/rewrite.h"
#include "lower/allocations.h"

bool allocates_texture(const Node *statement)
{
    return statement->op == OP_ALLOCATE && is_texture_scope(statement->text);
}

static bool has_image_type(const Node *buffer)
{
    return dtype_of(buffer) == DTYPE_F32 && buffer->type->lanes == 1 && rank_of(buffer) == 3 &&
           is_int(LAST(shape_of(buffer)), TEXEL_CHANNELS);
}

bool fits_image(const Device *device, const Node *buffer)
{
    if (!device || !has_image_type(buffer) || !shape_is_fixed(shape_of(buffer)))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = shape_of(buffer).at[axis]->value.integer;
        if (size < 1 || size > device->max_image_size)
            return false;
    }
    return true;
}

bool stays_in_one_texel(const Node *access)
{
    Nodes indices = access_indices(access);
    for (int axis = 0; axis < indices.count - 1; axis++)
        if (indices.at[axis]->op == OP_RAMP)
            return false;
    return true;
}

bool uses_as_image(Context *ctx, const Node *launch, const Node *buffer)
{
    if (!has_image_type(buffer) || buffer_escapes(ctx, launch, buffer))
        return false;
    const Node *channels = make_index(ctx, TEXEL_CHANNELS);
    const Node *whole = make_ramp(ctx, make_index(ctx, 0), make_index(ctx, 1), channels, TEXEL_CHANNELS);
    Nodes accesses = find_accesses(ctx, launch, buffer);
    for (int i = 0; i < accesses.count; i++) {
        bool writes = accesses.at[i]->op == OP_STORE;
        const Node *channel = LAST(access_indices(accesses.at[i]));
        if (writes != (accesses.at[0]->op == OP_STORE) || !stays_in_one_texel(accesses.at[i]) ||
            (channel != whole && (writes || channel->op == OP_RAMP)))
            return false;
    }
    return true;
}

const Node *allocate_plain(Context *ctx, const Function *kernel, const Device *device, const Node *allocation,
                           const Node *buffer)
{
    bool is_on_host = device != NULL;
    Nodes loops = find_nodes(ctx, kernel->body, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        is_on_host &= !is_bound_loop(loops.at[i]) || !contains(ctx, loops.at[i], allocation);
    return make_named(ctx, OP_ALLOCATE, is_on_host ? SCOPE_DEVICE : NULL, NODES(buffer));
}
