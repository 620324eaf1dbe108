/* Once the vectors and the launches are final, takes the scope from each texture that cannot be an image. */
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "lower/textures.h"
#include "pipeline/passes.h"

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
        if (allocates_texture(allocation) &&
            !(fits_image(device, buffer) && may_be_image(ctx, kernel->body, allocation)))
            map_put(ctx, &rewriter.done, allocation, allocate_plain(ctx, kernel, device, allocation, buffer));
    }
    return rewriter.done.entries ? rewrite_kernel(&rewriter, kernel) : kernel;
}

const Pass choose_images_pass = {"ChooseImages", "make a plain buffer of each texture that cannot be an image",
                                 FORM_LOOPS, .on_function = choose_images};
