/*
 * Merges neighbouring axes that a tensor expression only ever uses together: a pointwise convolution sees a list of
 * pixels, and an elementwise layer a flat array. Longer loops tile better, and more layers come out equal.
 */
#include "graph/layers.h"
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* Pairs of loop variables, and of buffer axes, that must merge together if any of them does. */
typedef struct Merge {
    Context *ctx;
    NodeVector outers, inners;
    NodeVector buffers;
    IntVector axes; /* the outer axis in each buffer */
    Map extents;    /* of every variable */
    bool is_blocked;
} Merge;

static bool is_merged_var(const Merge *merge, const Node *node)
{
    return nodes_find(AS_NODES(merge->outers), node) >= 0 || nodes_find(AS_NODES(merge->inners), node) >= 0;
}

static void include_pair(Merge *merge, const Node *access, int axis)
{
    Context *ctx = merge->ctx;
    const Node *buffer = access_buffer(access);
    Nodes indices = access_indices(access);
    for (int i = axis; i < axis + 2; i++)
        merge->is_blocked |= i >= indices.count || map_get(&merge->extents, indices.at[i]) != shape_of(buffer).at[i];
    if (merge->is_blocked)
        return;

    int pair = nodes_find(AS_NODES(merge->outers), indices.at[axis]);
    if (pair >= 0) {
        merge->is_blocked |= merge->inners.at[pair] != indices.at[axis + 1];
    } else {
        merge->is_blocked |= is_merged_var(merge, indices.at[axis]) || is_merged_var(merge, indices.at[axis + 1]) ||
                             indices.at[axis] == indices.at[axis + 1];
        PUSH(ctx, merge->outers, indices.at[axis]);
        PUSH(ctx, merge->inners, indices.at[axis + 1]);
    }
    int known = nodes_find(AS_NODES(merge->buffers), buffer);
    if (known >= 0) {
        merge->is_blocked |= merge->axes.at[known] != axis;
    } else {
        PUSH(ctx, merge->buffers, buffer);
        PUSH(ctx, merge->axes, axis);
    }
}

/* A fold can merge two of its own variables, not one of them with an axis of its stage. */
static bool fold_allows(const Merge *merge, const Node *fold)
{
    Fold parts = fold_parts(merge->ctx, fold);
    for (int i = 0; i < merge->outers.count; i++)
        if ((nodes_find(AS_NODES(parts.axes), merge->outers.at[i]) >= 0) !=
            (nodes_find(AS_NODES(parts.axes), merge->inners.at[i]) >= 0))
            return false;
    return true;
}

static void spread_through(Merge *merge, const Node *node)
{
    if (node->op == OP_FOLD) {
        merge->is_blocked |= !fold_allows(merge, node);
    } else if (!is_access(node)) {
        for (int i = 0; i < node->in.count; i++)
            merge->is_blocked |= is_merged_var(merge, node->in.at[i]);
    } else {
        Nodes indices = access_indices(node);
        int known = nodes_find(AS_NODES(merge->buffers), access_buffer(node));
        if (known >= 0)
            include_pair(merge, node, (int)merge->axes.at[known]);
        for (int axis = 0; axis < indices.count; axis++) {
            if (nodes_find(AS_NODES(merge->outers), indices.at[axis]) >= 0)
                include_pair(merge, node, axis++);
            else
                merge->is_blocked |= is_merged_var(merge, indices.at[axis]);
        }
    }
}

static Map variable_extents(Context *ctx, Nodes all)
{
    Map extents = {0};
    for (int i = 0; i < all.count; i++) {
        const Node *node = all.at[i];
        for (int axis = 0; node->op == OP_STAGE && axis < access_indices(node).count; axis++)
            map_put(ctx, &extents, access_indices(node).at[axis], shape_of(access_buffer(node)).at[axis]);
        Fold fold = node->op == OP_FOLD ? fold_parts(ctx, node) : (Fold){0};
        for (int axis = 0; axis < fold.axes.count; axis++)
            map_put(ctx, &extents, fold.axes.at[axis], fold.extents.at[axis]);
    }
    return extents;
}

static bool find_merge(Context *ctx, const Function *kernel, Merge *merge)
{
    Nodes all = subnodes(ctx, kernel->body);
    Map extents = variable_extents(ctx, all);
    for (int seed = 0; seed < all.count; seed++) {
        for (int axis = 0; is_access(all.at[seed]) && axis + 1 < access_indices(all.at[seed]).count; axis++) {
            *merge = (Merge){ctx, .extents = extents};
            include_pair(merge, all.at[seed], axis);
            for (int size = 0; !merge->is_blocked && size < merge->outers.count + merge->buffers.count;) {
                size = merge->outers.count + merge->buffers.count;
                for (int i = 0; i < all.count; i++)
                    spread_through(merge, all.at[i]);
            }
            if (!merge->is_blocked)
                return true;
        }
    }
    return false;
}

static const char *merged_name(const Node *outer, const Node *inner)
{
    if (string_equal(inner->name, "x") || string_equal(inner->name, "y") || string_equal(inner->name, "pixel"))
        return "pixel";
    return string_equal(inner->name, "row") ? "row" : outer->name;
}

/* By now each outer variable has been replaced by the merged one; this drops the inner ones. */
static const Node *drop_inner_axes(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Merge *merge = rewriter->state;
    int known = is_access(node) ? nodes_find(AS_NODES(merge->buffers), access_buffer(node)) : -1;
    if (known >= 0) {
        Nodes operands =
            nodes_without(ctx, node->in, node->in.count - rank_of(node->in.at[0]) + (int)merge->axes.at[known] + 1);
        return node_with(ctx, node, rewrite_all(rewriter, operands));
    }
    if (node->op != OP_FOLD)
        return NULL;
    Fold old = fold_parts(ctx, node);
    Fold fold = {old.combiner, rewrite(rewriter, old.initial), rewrite(rewriter, old.term),
                 rewrite(rewriter, old.condition)};
    for (int i = 0; i < old.axes.count; i++) {
        if (nodes_find(AS_NODES(merge->inners), old.axes.at[i]) >= 0)
            continue;
        PUSH(ctx, fold.axes, rewrite(rewriter, old.axes.at[i]));
        PUSH(ctx, fold.extents, map_get(&merge->extents, LAST(fold.axes)));
    }
    return make_fold(ctx, &fold);
}

static const Function *apply_merge(Context *ctx, const Function *kernel, Merge *merge)
{
    Rewriter rewriter = {ctx, merge, .before = drop_inner_axes};
    for (int i = 0; i < merge->outers.count; i++) {
        const Node *outer = merge->outers.at[i];
        const Node *inner = merge->inners.at[i];
        const Node *merged = make_index_var(ctx, merged_name(outer, inner));
        map_put(ctx, &rewriter.done, outer, merged);
        map_put(ctx, &merge->extents, merged,
                index_op(ctx, OP_MUL, map_get(&merge->extents, outer), map_get(&merge->extents, inner)));
    }
    for (int i = 0; i < merge->buffers.count; i++) {
        const Node *buffer = merge->buffers.at[i];
        int axis = (int)merge->axes.at[i];
        const Node *size = shape_product(ctx, (Nodes){shape_of(buffer).at + axis, 2});
        Nodes shape = nodes_replace(ctx, nodes_without(ctx, shape_of(buffer), axis + 1), axis, size);
        map_put(ctx, &rewriter.done, buffer, make_var(ctx, buffer->name, tensor_type(ctx, dtype_of(buffer), shape)));
    }
    return rewrite_kernel(&rewriter, kernel);
}

/* Only layers that the compiler made: users' kernels keep the shapes and loops that they were written with. */
static const Function *merge_axes(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    Merge merge;
    while (function_property(kernel, PROPERTY_WANTED_NAME) && kernel->schedule.count == 0 &&
           find_merge(ctx, kernel, &merge))
        kernel = apply_merge(ctx, kernel, &merge);
    return kernel;
}

const Pass merge_axes_pass = {"MergeAxes", "merge the axes that a layer only uses together", FORM_STAGES,
                              .on_function = merge_axes};
