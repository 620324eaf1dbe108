/*
 * Turns each access to a matched buffer into one to the buffer that holds its elements. Nothing is copied. A matched
 * buffer that is wanted whole, by a call or a view, becomes a view.
 */
#include <inttypes.h>

#include "lower/blocks.h"
#include "lower/facts.h"
#include "pipeline/passes.h"

typedef struct Matcher {
    Map regions; /* by matched buffer: where it lies, in a buffer that is not matched */
    bool checks;
} Matcher;

static const Node *shifted(Context *ctx, const Node *index, const Node *start)
{
    if (index->op != OP_RAMP)
        return index_op(ctx, OP_ADD, start, index);
    return node_with_operand(ctx, index, 0, index_op(ctx, OP_ADD, start, index->in.at[0]));
}

/* A position among the kept axes of a region, as one in its buffer. The other axes take theirs from `rest`. */
static NodeVector position_in_source(Context *ctx, const Region *region, Nodes indices, NodeVector rest)
{
    NodeVector position = {0};
    for (int axis = 0; axis < rest.count; axis++) {
        int kept = ints_find(AS_INTS(region->kept), axis);
        PUSH(ctx, position, kept < 0 ? rest.at[axis] : shifted(ctx, indices.at[kept], region->begins.at[axis]));
    }
    return position;
}

static Region resolve_region(Context *ctx, const Matcher *matcher, Region inner)
{
    const Region *outer = map_get(&matcher->regions, inner.buffer);
    if (!outer)
        return inner;
    Region region = {outer->buffer};
    region.begins = position_in_source(ctx, outer, AS_NODES(inner.begins), outer->begins);
    region.ends = position_in_source(ctx, outer, AS_NODES(inner.ends), outer->ends);
    for (int i = 0; i < inner.kept.count; i++)
        PUSH(ctx, region.kept, outer->kept.at[inner.kept.at[i]]);
    return region;
}

static const Node *region_offset(Context *ctx, const Region *region)
{
    return row_major_position(ctx, shape_of(region->buffer), AS_NODES(region->begins));
}

static bool is_zero(const Place *place, Op op, const Node *a, const Node *b)
{
    return is_int(simplify_index(place->ctx, place->facts, make_binary(place->ctx, op, a, b)), 0);
}

static void check_match(const Place *place, const Node *match, const Region *resolved)
{
    Context *ctx = place->ctx;
    const Node *buffer = match->in.at[0];
    Region region = region_parts(ctx, match);
    Nodes lengths = region_shape(ctx, &region);
    ctx->origin = match->origin;
    for (int axis = 0; axis < lengths.count; axis++)
        if (!is_zero(place, OP_SUB, lengths.at[axis], shape_of(buffer).at[axis]))
            fail(ctx, TENON_INVALID_INPUT, "%s has the shape %s, but its region has %s, which may differ", buffer->name,
                 shape_text(ctx, shape_of(buffer)), shape_text(ctx, lengths));
    int64_t factor = node_int(match, ATTR_OFFSET_FACTOR);
    const Node *offset = region_offset(ctx, resolved);
    if (!is_zero(place, OP_FLOOR_MOD, offset, make_index(ctx, factor)))
        fail(ctx, TENON_INVALID_INPUT,
             "%s starts at element %s, which may not be a multiple of its offset factor %" PRId64, buffer->name,
             size_text(ctx, offset), factor);
}

/* Whether the elements are adjacent: after the first axis that is longer than 1, every axis is whole. */
static bool is_dense(const Place *place, const Node *buffer, const Region *region)
{
    bool has_started = false;
    for (int axis = 0; axis < region->begins.count; axis++) {
        int kept = ints_find(AS_INTS(region->kept), axis);
        const Node *length = kept < 0 ? make_index(place->ctx, 1) : shape_of(buffer).at[kept];
        if (has_started && !is_zero(place, OP_SUB, length, shape_of(region->buffer).at[axis]))
            return false;
        has_started |= !is_int(length, 1);
    }
    return true;
}

static const Node *lower_match(const Place *place, const Node *match)
{
    Context *ctx = place->ctx;
    Matcher *matcher = place->state;
    Region *region = NEW(ctx, Region);
    *region = resolve_region(ctx, matcher, region_parts(ctx, match));
    if (matcher->checks)
        check_match(place, match, region);
    NodeVector statements = {0};
    for (int axis = 0; axis < region->begins.count; axis++) {
        const Node *start = hold_index(ctx, "start", region->begins.at[axis], &statements);
        const Node *length = index_op(ctx, OP_SUB, region->ends.at[axis], region->begins.at[axis]);
        region->begins.at[axis] = start;
        region->ends.at[axis] = index_op(ctx, OP_ADD, start, length);
    }
    map_put(ctx, &matcher->regions, match->in.at[0], region);
    PUSH(ctx, statements, match);
    return make_seq(ctx, AS_NODES(statements));
}

/* What still names a matched buffer once its accesses are gone wants all of it. */
static const Node *settle_matches(const Place *place, const Node *sequence)
{
    Context *ctx = place->ctx;
    const Matcher *matcher = place->state;
    Nodes statements = sequence->in;
    for (int i = statements.count - 1; i >= 0; i--) {
        if (statements.at[i]->op != OP_MATCH)
            continue;
        const Node *buffer = statements.at[i]->in.at[0];
        const Region *region = map_get(&matcher->regions, buffer);
        const Node *view = make_nothing(ctx);
        if (contains(ctx, make_seq(ctx, nodes_from(statements, i + 1)), buffer)) {
            ctx->origin = statements.at[i]->origin;
            if (matcher->checks && !is_dense(place, buffer, region))
                fail(ctx, TENON_UNSUPPORTED, "the elements of %s may not be adjacent, so it cannot be passed or viewed",
                     buffer->name);
            view = make_op(ctx, OP_VIEW, NODES(buffer, region->buffer, region_offset(ctx, region)));
        }
        statements = nodes_replace(ctx, statements, i, view);
    }
    return statements.at == sequence->in.at ? sequence : make_seq(ctx, statements);
}

static const Node *lower_node(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Matcher *matcher = place->state;
    if (node->op == OP_MATCH)
        return lower_match(place, node);
    if (node->op == OP_SEQ)
        return settle_matches(place, node);
    const Region *region = is_access(node) || is_promise(node) ? map_get(&matcher->regions, node->in.at[0]) : NULL;
    if (!region)
        return node;
    /* A promise covers only the accesses by one name, so it says nothing about the source. */
    if (is_promise(node))
        return make_nothing(ctx);
    NodeVector indices = position_in_source(ctx, region, access_indices(node), region->begins);
    return access_with(ctx, node, region->buffer, AS_NODES(indices));
}

/* The accesses that a source gains were no part of what was promised about it. */
static const Node *drop_source_promise(Rewriter *rewriter, const Node *node)
{
    const Nodes *matches = rewriter->state;
    for (int i = 0; is_promise(node) && i < matches->count; i++)
        if (matches->at[i]->in.at[1] == node->in.at[0])
            return make_nothing(rewriter->ctx);
    return node;
}

static const Node *lower_all(Context *ctx, const Facts *facts, const Node *statement, bool checks)
{
    Nodes matches = find_nodes(ctx, statement, OP_MATCH);
    if (matches.count == 0)
        return statement;
    statement = rewrite(&(Rewriter){ctx, &matches, skip_expressions, drop_source_promise}, statement);
    return rewrite_with_facts(ctx, facts, statement, (FactHooks){NULL, lower_node, &(Matcher){.checks = checks}});
}

const Node *lower_matches(Context *ctx, const Node *statement)
{
    return lower_all(ctx, NULL, statement, false);
}

static const Function *lower_match_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return with_body(ctx, kernel, lower_all(ctx, kernel_facts(ctx, kernel), kernel->body, true));
}

const Pass lower_match_buffer_pass = {"LowerMatchBuffer", "access matched regions through the buffers that hold them",
                                      FORM_LOOPS, .on_function = lower_match_buffers};
