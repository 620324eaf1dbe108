/*
 * OpenCL C 1.2 has no warps, so a `warp` buffer becomes a `shared` one with a slice for each row of work-items.
 * ThreadSync then adds the barriers that reading another item's element needs.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/variation.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Slicer {
    const Node *body;
    Slot row;
    Map sliced; /* by warp buffer: the shared one that its accesses go to */
} Slicer;

static const Node *share_allocation(Context *ctx, Slicer *slicer, const Node *buffer)
{
    if (is_int(slicer->row.count, 1))
        return make_named(ctx, OP_ALLOCATE, SCOPE_SHARED, NODES(buffer));
    /* Whatever takes the buffer as a whole is given a view of the slice. */
    bool is_viewed = buffer_escapes(ctx, slicer->body, buffer) || rank_of(buffer) == MAX_RANK;
    const Node *size = shape_product(ctx, shape_of(buffer));
    Type type = *buffer->type;
    type.shape = is_viewed ? nodes_copy(ctx, NODES(index_op(ctx, OP_MUL, slicer->row.count, size)))
                           : nodes_join(ctx, NODES(slicer->row.count), type.shape);
    const Node *rows = make_var(ctx, buffer->name, type_make(ctx, type));
    const Node *allocation = make_named(ctx, OP_ALLOCATE, SCOPE_SHARED, NODES(rows));
    if (!is_viewed) {
        map_put(ctx, &slicer->sliced, buffer, rows);
        return allocation;
    }
    const Node *offset = index_op(ctx, OP_MUL, slicer->row.position, size);
    return make_seq(ctx, NODES(allocation, make_op(ctx, OP_VIEW, NODES(buffer, rows, offset))));
}

static bool allocates_for_warp(const Node *node)
{
    return node->op == OP_ALLOCATE && string_equal(node->text, SCOPE_WARP);
}

static const Node *slice(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Slicer *slicer = rewriter->state;
    if (allocates_for_warp(node))
        return share_allocation(ctx, slicer, node->in.at[0]);
    const Node *rows = node->in.count > 0 ? map_get(&slicer->sliced, node->in.at[0]) : NULL;
    if (!rows)
        return node;
    if (node->op == OP_PRAGMA)
        return node_with_operand(ctx, node, 0, rows);
    return access_with(ctx, node, rows, nodes_join(ctx, NODES(slicer->row.position), access_indices(node)));
}

static const Node *slice_launch(Context *ctx, Launch launch, void *state)
{
    (void)state;
    const Node *uses = without_statements(ctx, launch.body, allocates_for_warp);
    Slicer slicer = {uses, slot_among(ctx, &launch, ITEM_TAGS & ~ITEM_X_TAG)};
    launch.body = rewrite(&(Rewriter){ctx, &slicer, .after = slice}, launch.body);
    return make_launch(ctx, &launch);
}

static const Function *lower_warp_memory(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_launches(ctx, kernel, slice_launch, NULL);
}

const Pass lower_warp_memory_pass = {"LowerWarpMemory", "give each warp a slice of shared memory", FORM_LOOPS,
                                     .on_function = lower_warp_memory};
