/*
 * Marks the loops whose variable can be an int in C: its bounds, and every index expression around it, provably fit in
 * 32 bits. That helps small cores and devices. On 64-bit targets with vectors, gcc makes slower tiles from it, so they
 * are left wide.
 */
#include "lower/device.h"
#include "lower/facts.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"

static bool fits(const Place *place, const Node *index)
{
    Range range = range_of(place->ctx, place->facts, index);
    return range.low >= -INT32_MAX && range.high <= INT32_MAX;
}

static bool is_short_ramp(const Place *place, const Node *ramp)
{
    const Node *length = index_affine(place->ctx, ramp->in.at[1], ramp->type->lanes, 0);
    return is_literal(length) && fits(place, make_binary(place->ctx, OP_ADD, ramp->in.at[0], length));
}

/* Later passes multiply the variable of a parallel loop, and look for such loops directly inside others. */
static bool involves_threads(Context *ctx, const Node *loop)
{
    return has_loop_of_kind(ctx, loop, LOOP_PARALLEL) || has_loop_of_kind(ctx, loop, LOOP_SHARED);
}

/* One mark, in the body of a launch, stands for all its loops. It is the outermost that has the last word. */
static const Node *narrow_launch(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    Launch launch = launch_parts(ctx, node);
    Loop innermost = LAST(launch.axes);
    bool is_narrow = true;
    for (int i = 0; i < launch.axes.count; i++)
        is_narrow &= !map_get(place->state, launch.axes.at[i].var) && fits(place, launch.axes.at[i].end);
    launch.body = (is_narrow ? with_pragma : without_pragma)(ctx, innermost, PRAGMA_NARROW).body;
    return make_launch(ctx, &launch);
}

/* A loop is seen after its body, so by then `wide` has its variable if any expression needs that. */
static const Node *narrow(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    Map *wide = place->state;
    if (is_bound_loop(node))
        return narrow_launch(place, node);
    if (node->op == OP_FOR) {
        Loop loop = loop_parts(node);
        if (map_get(wide, loop.var) || !is_literal(loop.begin) || !fits(place, loop.begin) ||
            range_of(ctx, place->facts, loop.end).high > INT32_MAX || involves_threads(ctx, node))
            return node;
        return node_with_operand(ctx, node, 3, with_pragma(ctx, loop, PRAGMA_NARROW).body);
    }
    bool is_arithmetic = node->type->kind == TYPE_SCALAR && dtype_of(node) == DTYPE_INDEX && node->in.count > 0 &&
                         node->op != OP_LOAD && node->op != OP_CONVERT;
    if (node->op == OP_RAMP)
        is_arithmetic = !is_short_ramp(place, node);
    Nodes variables =
        is_arithmetic && (node->type->lanes > 1 || !fits(place, node)) ? find_nodes(ctx, node, OP_VAR) : NO_NODES;
    for (int i = 0; i < variables.count; i++)
        map_put(ctx, wide, variables.at[i], node);
    return node;
}

static const Function *narrow_indices(Context *ctx, const Options *options, const Function *kernel)
{
    if (options->target->has_vector_types && !is_for_device(ctx, options, kernel))
        return kernel;
    return rewrite_kernel_with_facts(ctx, kernel, (FactHooks){.after = narrow, .state = &(Map){0}});
}

const Pass narrow_data_type_pass = {"NarrowDataType",
                                    "without vectors, count loops in 32 bits where that is proved safe", FORM_LOOPS,
                                    .on_function = narrow_indices};
