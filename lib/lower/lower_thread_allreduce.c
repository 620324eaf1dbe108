/*
 * Replaces each all-reduce by a tree in shared memory. Every work-item leaves its value there, each step combines the
 * upper part of what is left into the lower, and every item reads the result. The barriers stand outside the branches
 * that pick a step's items.
 */
#include "ir/arith.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "lower/variation.h"
#include "pipeline/passes.h"
#include "support/number.h"

/* A number for each work-item, from some of its threadIdx variables. */
typedef struct Numbering {
    const Node *number;
    int64_t count;
} Numbering;

/* The items of a slice reduce together, and each has a lane there. */
typedef struct Layout {
    Numbering lane, slice;
    bool has_adjacent_lanes; /* so that items that are neighbours in x use neighbouring memory */
} Layout;

typedef struct Lowering {
    Context *ctx;
    Launch launch;
    Variation *variation;
    NodeVector scratch; /* the shared buffers so far; later all-reduces use them again */
} Lowering;

static Layout layout_of(const Lowering *lowering, Ints dimensions)
{
    Context *ctx = lowering->ctx;
    Layout layout = {{make_index(ctx, 0), 1}, {make_index(ctx, 0), 1}, ints_find(dimensions, 0) >= 0};
    for (LoopKind kind = LOOP_THREAD_X; kind <= LOOP_THREAD_Z; kind++) {
        for (int i = 0; i < lowering->launch.axes.count; i++) {
            Loop axis = lowering->launch.axes.at[i];
            if (axis.kind != kind)
                continue;
            Numbering *numbering = ints_find(dimensions, bound_dimension(kind)) >= 0 ? &layout.lane : &layout.slice;
            if (!is_literal(axis.end) || axis.end->value.integer > MAX_TENSOR_ELEMENTS / numbering->count)
                fail(ctx, TENON_UNSUPPORTED,
                     "a reduction across threads needs work-groups of a small, fixed size, but %s counts to %s; split "
                     "that loop, and bind the inner part",
                     loop_kind_text(kind), size_text(ctx, axis.end));
            numbering->number =
                index_op(ctx, OP_ADD, index_affine(ctx, axis.var, numbering->count, 0), numbering->number);
            numbering->count *= max_int(axis.end->value.integer, 1);
        }
    }
    return layout;
}

/* A lane and a slice, or their counts, in the order of the scratch buffer's axes. One slice needs no axis. */
static Nodes in_layout_order(Context *ctx, const Layout *layout, const Node *lane, const Node *slice)
{
    if (layout->slice.count == 1)
        return nodes_copy(ctx, NODES(lane));
    return nodes_copy(ctx, layout->has_adjacent_lanes ? NODES(slice, lane) : NODES(lane, slice));
}

/* A buffer for each component, new only where none of the right type is free. */
static Nodes choose_scratch(Lowering *lowering, const Layout *layout, Nodes elements)
{
    Context *ctx = lowering->ctx;
    Nodes shape =
        in_layout_order(ctx, layout, make_index(ctx, layout->lane.count), make_index(ctx, layout->slice.count));
    NodeVector chosen = {0};
    for (int i = 0; i < elements.count; i++) {
        const Type *type = tensor_type(ctx, dtype_of(elements.at[i]), shape);
        int found = 0;
        while (found < lowering->scratch.count && (lowering->scratch.at[found]->type != type ||
                                                   nodes_find(AS_NODES(chosen), lowering->scratch.at[found]) >= 0))
            found++;
        if (found == lowering->scratch.count)
            PUSH(ctx, lowering->scratch, make_var(ctx, "tree", type));
        PUSH(ctx, chosen, lowering->scratch.at[found]);
    }
    return AS_NODES(chosen);
}

static Nodes load_lane(Context *ctx, const Layout *layout, Nodes scratch, const Node *lane)
{
    NodeVector loads = {0};
    for (int i = 0; i < scratch.count; i++)
        PUSH(ctx, loads, make_load(ctx, scratch.at[i], in_layout_order(ctx, layout, lane, layout->slice.number)));
    return AS_NODES(loads);
}

static const Node *make_barrier(Context *ctx)
{
    return make_named(ctx, OP_BARRIER, SCOPE_SHARED, NO_NODES);
}

static const Node *make_tree(Lowering *lowering, Allreduce allreduce, bool is_in_loop)
{
    Context *ctx = lowering->ctx;
    Layout layout = layout_of(lowering, allreduce.dimensions);
    if (layout.lane.count == 1)
        return make_nothing(ctx);
    int known = lowering->scratch.count;
    Nodes scratch = choose_scratch(lowering, &layout, allreduce.elements);
    Nodes own = load_lane(ctx, &layout, scratch, layout.lane.number);

    NodeVector statements = {0};
    /* Some items may still be reading the last result. */
    if (is_in_loop || lowering->scratch.count - known < scratch.count)
        PUSH(ctx, statements, make_barrier(ctx));
    PUSH(ctx, statements, store_elements(ctx, own, allreduce.elements));
    PUSH(ctx, statements, make_barrier(ctx));
    for (int64_t left = layout.lane.count; left > 1; left -= left / 2) {
        Nodes partner = load_lane(ctx, &layout, scratch, index_affine(ctx, layout.lane.number, 1, left - left / 2));
        const Node *has_partner = make_binary(ctx, OP_LT, layout.lane.number, make_index(ctx, left / 2));
        PUSH(ctx, statements, make_if(ctx, has_partner, store_combination(ctx, allreduce.combiner, own, own, partner)));
        PUSH(ctx, statements, make_barrier(ctx));
    }
    PUSH(ctx, statements,
         store_elements(ctx, allreduce.elements, load_lane(ctx, &layout, scratch, make_index(ctx, 0))));
    return make_seq(ctx, AS_NODES(statements));
}

static void check_allreduce(const Lowering *lowering, Allreduce allreduce, Tags diverging)
{
    if (diverging)
        fail(lowering->ctx, TENON_INVALID_INPUT,
             "every work-item of a group must reach this allreduce, but a branch or loop around it depends on %s; move "
             "it out, and give the other items the identity",
             tag_text(diverging));
    for (int i = 0; i < allreduce.elements.count; i++) {
        const Node *buffer = access_buffer(allreduce.elements.at[i]);
        if (sharing_tags(lowering->variation, buffer))
            fail(lowering->ctx, TENON_INVALID_INPUT,
                 "an allreduce needs a value from each work-item, so allocate \"%s\" in local, inside the bound loops",
                 buffer->name);
    }
}

/* Copies of a loop's body may share an all-reduce. Each needs a tree of its own, so no result is remembered. */
static const Node *lower_statement(Lowering *lowering, const Node *node, bool is_in_loop, Tags diverging)
{
    Context *ctx = lowering->ctx;
    if (node->op == OP_ALLREDUCE) {
        Allreduce allreduce = allreduce_parts(node);
        point_at_origin(ctx, node->origin);
        check_allreduce(lowering, allreduce, diverging);
        return make_tree(lowering, allreduce, is_in_loop);
    }
    if (node->type->kind != TYPE_STATEMENT)
        return node;
    if (node->op == OP_IF || node->op == OP_FOR)
        diverging |= control_varies_with(lowering->variation, node) & ITEM_TAGS;
    NodeVector parts = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, parts, lower_statement(lowering, node->in.at[i], is_in_loop || node->op == OP_FOR, diverging));
    return statement_with(ctx, node, AS_NODES(parts));
}

static const Node *lower_launch(Context *ctx, Launch launch, void *kernel)
{
    Lowering lowering = {ctx, launch, find_variation(ctx, kernel, launch)};
    const Node *body = lower_statement(&lowering, launch.body, false, 0);
    NodeVector statements = {0};
    for (int i = 0; i < lowering.scratch.count; i++)
        PUSH(ctx, statements, make_named(ctx, OP_ALLOCATE, SCOPE_SHARED, NODES(lowering.scratch.at[i])));
    PUSH(ctx, statements, body);
    launch.body = make_seq(ctx, AS_NODES(statements));
    return make_launch(ctx, &launch);
}

static const Function *lower_allreduces(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    if (find_nodes(ctx, kernel->body, OP_ALLREDUCE).count == 0)
        return kernel;
    kernel = rewrite_launches(ctx, kernel, lower_launch, (void *)kernel);
    Nodes others = find_nodes(ctx, kernel->body, OP_ALLREDUCE);
    if (others.count > 0) {
        ctx->origin = others.at[0]->origin;
        fail(ctx, TENON_INVALID_INPUT, ALLREDUCE_NEEDS_LAUNCH);
    }
    return kernel;
}

const Pass lower_thread_allreduce_pass = {"LowerThreadAllreduce", "replace each all-reduce by a tree in shared memory",
                                          FORM_LOOPS, .on_function = lower_allreduces};
