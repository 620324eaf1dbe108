/* Gives each buffer in a texture scope the axes [height, width, channels], which keeps its layout. */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/plan.h"
#include "lower/textures.h"
#include "pipeline/passes.h"
#include "support/text.h"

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
    point_at_origin(ctx, allocation->origin);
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
    return row_major_position(ctx, nodes_from(shape_of(access_buffer(access)), first),
                              (Nodes){access_indices(access).at + first, end - first});
}

static const Node *flatten_node(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Flattener *flattener = rewriter->state;
    if (allocates_texture(node))
        return flatten_allocation(ctx, flattener, node);
    bool names_buffer = is_access(node) || (node->op == OP_PRAGMA && node->in.count > 0);
    const Texture *texture = names_buffer ? map_get(&flattener->textures, node->in.at[0]) : NULL;
    if (!texture)
        return node;
    if (node->op == OP_PRAGMA)
        return node_with_operand(ctx, node, 0, texture->buffer);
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
