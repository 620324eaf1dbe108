/* Computes what is known now. Shape arithmetic, batch normalisation and weight packing are all folded here. */
#include "eval/eval.h"
#include "ir/quantized.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

typedef struct Folder {
    Known known;
    Map equals, seen; /* for each known tensor, the first that is computed in the same way */
    Map sources;      /* for each of those: the first weights that it is made from, named ones before others; or NULL */
} Folder;

static const Node *first_source(const Folder *folder, const Node *node)
{
    const Node *first = node->op == OP_CONSTANT ? node : NULL;
    for (int i = 0; i < node->in.count && !(first && first->name); i++) {
        const Node *source = map_get(&folder->sources, node->in.at[i]);
        first = source ? source : first;
    }
    return first;
}

/* Equal values are found by how they are made, never by their elements, which retraining would change. */
static void find_equals(Context *ctx, Folder *folder, Nodes order)
{
    Rewriter equals = {ctx};
    for (int i = 0; i < order.count; i++) {
        if (!is_known(&folder->known, order.at[i]))
            continue;
        const Node *equal = first_equal(ctx, &folder->seen, rewrite_operands(&equals, order.at[i]));
        map_put(ctx, &equals.done, order.at[i], equal);
        map_put(ctx, &folder->sources, equal, first_source(folder, equal));
    }
    folder->equals = equals.done;
}

/*
 * No pass looks at the elements of large float weights, so they are computed only as they are written out, one tensor
 * at a time. Memory then never holds a second copy of the model. Gives NULL for any other tensor.
 */
static const Tensor *deferred_value(Context *ctx, const Node *node)
{
    enum { LEAST_DEFERRED_ELEMENTS = 1 << 16 };
    if (!dtype_is_float(dtype_of(node)) || type_elements(ctx, node->type) < LEAST_DEFERRED_ELEMENTS)
        return NULL;
    const Node *recipe = without_reshapes(node);
    if (recipe->op == OP_CONSTANT)
        recipe = recipe->tensor->recipe;
    if (!recipe)
        return NULL;
    admit_recipe(ctx, recipe);
    Tensor deferred = *tensor_view(ctx, dtype_of(node), fixed_shape(ctx, shape_of(node)), NULL);
    deferred.recipe = recipe;
    return arena_copy(ctx, &deferred, 1, sizeof deferred);
}

static const Node *folded_value(Context *ctx, Folder *folder, const Node *node)
{
    const Tensor *value = deferred_value(ctx, node);
    if (!value)
        value = known_value(&folder->known, node);
    const Node *source = map_get(&folder->sources, node);
    if (value->count == 1 && !source)
        return graph_fill(ctx, make_literal(ctx, value->dtype, tensor_get(value, 0)), shape_of(node));
    return graph_constant(ctx, value, source && source->name ? source->name : node->name);
}

/*
 * Plans the replacement of a tensor that the running program needs. Broadcasts and iotas are cheaper to compute, and
 * narrow integers are cheaper to widen than to store wide, unless `is_reread`.
 */
static void fold_if_known(Rewriter *rewriter, Folder *folder, const Node *node, bool is_reread)
{
    Context *ctx = rewriter->ctx;
    while (node->op == OP_BROADCAST || (!is_reread && node->op == OP_CONVERT && is_tensor(node) && is_widened(node)))
        node = node->in.at[0];
    if (!is_tensor(node) || node->in.count == 0 || map_get(&rewriter->done, node) || !is_known(&folder->known, node))
        return;
    bool stays_narrow = !is_reread && expands_bytes(node);
    for (int i = 0; i < node->in.count && stays_narrow; i++)
        fold_if_known(rewriter, folder, node->in.at[i], false);
    if (stays_narrow)
        return;
    ctx->origin = node->origin;
    const Node *equal = map_get(&folder->equals, node);
    if (!map_get(&rewriter->done, equal))
        map_put(ctx, &rewriter->done, equal, folded_value(ctx, folder, equal));
    map_put(ctx, &rewriter->done, node, map_get(&rewriter->done, equal));
}

/* A convolution of floats would convert its weights again for every few pixels, and a large machine can hold them. */
static bool wants_float_weights(const Options *options, const Node *user)
{
    const Target *target = kernel_target(options);
    return user->op == OP_CONV && dtype_is_float(dtype_of(user)) && target && target->has_vector_types &&
           !target->is_microcontroller;
}

static const Function *fold_constants(Context *ctx, const Options *options, const Function *graph)
{
    Folder folder = {{ctx}};
    Rewriter rewriter = {ctx};
    Nodes order = graph_nodes(ctx, graph);
    find_equals(ctx, &folder, order);
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count && !is_known(&folder.known, order.at[i]); j++)
            fold_if_known(&rewriter, &folder, order.at[i]->in.at[j], wants_float_weights(options, order.at[i]));
    for (int i = 0; i < graph->results.count; i++)
        fold_if_known(&rewriter, &folder, graph->results.at[i], false);
    return rewrite_graph(&rewriter, graph);
}

const Pass fold_constants_pass = {"FoldConstant", "compute what does not depend on the inputs", FORM_GRAPH,
                                  .on_function = fold_constants};
