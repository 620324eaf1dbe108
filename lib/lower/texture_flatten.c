/*
 * TextureFlatten gives each buffer in a texture scope the axes [height, width, channels], which keeps its layout. Once
 * the vectors and the launches are final, ChooseImages takes the scope from those that cannot be images.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/plan.h"
#include "lower/textures.h"
#include "pipeline/passes.h"
#include "support/text.h"

static bool is_texture(const Node *statement)
{
    return statement->op == OP_ALLOCATE && is_texture_scope(statement->text);
}

static bool has_image_type(const Node *buffer)
{
    return dtype_of(buffer) == DTYPE_F32 && buffer->type->lanes == 1 && rank_of(buffer) == 3 &&
           is_int(LAST(shape_of(buffer)), TEXEL_CHANNELS);
}

static bool fits_image(const Device *device, const Node *buffer)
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

static bool stays_in_one_texel(const Node *access)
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

/* What the allocation of a texture becomes without its scope. */
static const Node *allocate_plain(Context *ctx, const Function *kernel, const Device *device, const Node *allocation,
                                  const Node *buffer)
{
    bool is_on_host = device != NULL;
    Nodes loops = find_nodes(ctx, kernel->body, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        is_on_host &= !is_bound_loop(loops.at[i]) || !contains(ctx, loops.at[i], allocation);
    return make_named(ctx, OP_ALLOCATE, is_on_host ? SCOPE_DEVICE : NULL, NODES(buffer));
}

typedef struct Texture {
    const Node *buffer; /* the new one */
    int height_axes;    /* how many of the old one's axes make its height */
} Texture;

typedef struct Flattener {
    const Function *kernel;
    const Device *device;
    Map textures; /* by old buffer */
} Flattener;

/* A view, a call or a vector that crosses texels relies on the old axes. So does compaction inside a loop. */
static bool may_reshape(Context *ctx, const Node *body, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    Nodes accesses = find_accesses(ctx, body, buffer);
    for (int i = 0; i < accesses.count; i++)
        if (!stays_in_one_texel(accesses.at[i]))
            return false;
    Nodes statements = statements_of(ctx, body);
    int position = nodes_find(statements, allocation);
    return position >= 0 && !buffer_escapes(ctx, make_seq(ctx, nodes_from(statements, position + 1)), buffer);
}

static const Node *flatten_allocation(Context *ctx, Flattener *flattener, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    Nodes shape = shape_of(buffer);
    ctx->origin = allocation->origin ? allocation->origin : ctx->origin;
    if (shape.count < 3 || (!is_int(LAST(shape), TEXEL_CHANNELS) && !is_int(LAST(shape), 1)))
        fail(ctx, TENON_INVALID_INPUT,
             "\"%s\" is %s, but a buffer in %s needs three axes or more, and 4 or 1 as the last size", buffer->name,
             type_text(ctx, buffer->type), allocation->text);
    if (!may_reshape(ctx, flattener->kernel->body, allocation))
        return allocate_plain(ctx, flattener->kernel, flattener->device, allocation, buffer);

    int height_axes = string_equal(allocation->text, SCOPE_WEIGHT_TEXTURE) ? 1 : shape.count - 2;
    Type type = *buffer->type;
    type.shape = NODES(shape_product(ctx, (Nodes){shape.at, height_axes}),
                       shape_product(ctx, (Nodes){shape.at + height_axes, shape.count - 1 - height_axes}), LAST(shape));
    Texture *texture = NEW(ctx, Texture);
    *texture = (Texture){make_var(ctx, buffer->name, type_make(ctx, type)), height_axes};
    map_put(ctx, &flattener->textures, buffer, texture);
    return fits_image(flattener->device, texture->buffer)
               ? node_with(ctx, allocation, NODES(texture->buffer))
               : allocate_plain(ctx, flattener->kernel, flattener->device, allocation, texture->buffer);
}

/* Where an access falls among the axes from `first` up to `end`. */
static const Node *position_in_axes(Context *ctx, const Node *access, int first, int end)
{
    const Node *position = access_indices(access).at[first];
    for (int axis = first + 1; axis < end; axis++) {
        position = index_op(ctx, OP_MUL, position, shape_of(access_buffer(access)).at[axis]);
        position = index_op(ctx, OP_ADD, position, access_indices(access).at[axis]);
    }
    return position;
}

static const Node *flatten_node(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Flattener *flattener = rewriter->state;
    if (is_texture(node))
        return flatten_allocation(ctx, flattener, node);
    bool names_buffer = is_access(node) || (node->op == OP_PRAGMA && node->in.count > 0);
    const Texture *texture = names_buffer ? map_get(&flattener->textures, node->in.at[0]) : NULL;
    if (!texture)
        return node;
    if (node->op == OP_PRAGMA)
        return node_with(ctx, node, nodes_replace(ctx, node->in, 0, texture->buffer));
    Nodes indices = access_indices(node);
    return access_with(ctx, node, texture->buffer,
                       NODES(position_in_axes(ctx, node, 0, texture->height_axes),
                             position_in_axes(ctx, node, texture->height_axes, indices.count - 1), LAST(indices)));
}

static const Function *flatten_textures(Context *ctx, const Options *options, const Function *kernel)
{
    Flattener flattener = {kernel, function_target(ctx, options, kernel)->device};
    return rewrite_kernel(&(Rewriter){ctx, &flattener, .after = flatten_node}, kernel);
}

const Pass texture_flatten_pass = {"TextureFlatten", "give each texture a height, a width and channels", FORM_LOOPS,
                                   .on_function = flatten_textures};

/* Whether the buffer is made outside the launches, used only inside them, and an image to each. */
static bool may_be_image(Context *ctx, const Node *statement, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    if (is_bound_loop(statement))
        return !contains(ctx, statement, allocation) && uses_as_image(ctx, statement, buffer);
    if (statement == allocation || statement->op == OP_PRAGMA)
        return true;
    if (statement->type->kind != TYPE_STATEMENT)
        return !contains(ctx, statement, buffer);
    for (int i = 0; i < statement->in.count; i++)
        if (!may_be_image(ctx, statement->in.at[i], allocation))
            return false;
    return true;
}

static const Function *choose_images(Context *ctx, const Options *options, const Function *kernel)
{
    const Device *device = function_target(ctx, options, kernel)->device;
    Rewriter rewriter = {ctx};
    Nodes allocations = find_nodes(ctx, kernel->body, OP_ALLOCATE);
    for (int i = 0; i < allocations.count; i++) {
        const Node *allocation = allocations.at[i];
        const Node *buffer = allocation->in.at[0];
        if (is_texture(allocation) && !(fits_image(device, buffer) && may_be_image(ctx, kernel->body, allocation)))
            map_put(ctx, &rewriter.done, allocation, allocate_plain(ctx, kernel, device, allocation, buffer));
    }
    return rewriter.done.entries ? rewrite_kernel(&rewriter, kernel) : kernel;
}

const Pass choose_images_pass = {"ChooseImages", "make a plain buffer of each texture that cannot be an image",
                                 FORM_LOOPS, .on_function = choose_images};
