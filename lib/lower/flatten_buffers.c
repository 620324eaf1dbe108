/*
 * Gives each buffer that C will see as a pointer a one-axis view, and accesses it through that. The buffer keeps its
 * shape, for the function's comment. Local arrays keep their axes, as they do in C, and so do images.
 *
 * A register tile gets further views that start at the tile. Its indices then read more easily, and become constants
 * once it is unrolled; without that, compilers keep a separate pointer for each row and run out of registers.
 */
#include <inttypes.h>

#include "ir/threads.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Flattener {
    Map views;      /* by buffer */
    Map tile_loops; /* by variable: the unrolled loops, and the loops inside tiles */
    Map viewed;     /* in a kernel with launches: the buffers that views are made of */
} Flattener;

typedef struct Tile {
    Flattener *flattener;
    const Facts *facts; /* just outside it */
    NodeVector views;
    bool is_open; /* false for an access outside any tile */
} Tile;

/* `sum + addend`, with the addend's terms following on so that they need no brackets. */
static const Node *append_terms(Context *ctx, const Node *sum, const Node *addend)
{
    if (is_literal(sum) || is_int(addend, 0))
        return is_literal(sum) ? index_op(ctx, OP_ADD, addend, sum) : sum;
    if (addend->op == OP_ADD || addend->op == OP_SUB)
        return make_binary(ctx, addend->op, append_terms(ctx, sum, addend->in.at[0]), addend->in.at[1]);
    if (is_literal(addend) && addend->value.integer < 0)
        return make_binary(ctx, OP_SUB, sum, index_affine(ctx, addend, -1, 0));
    return make_binary(ctx, OP_ADD, sum, addend);
}

/* Factors stay apart, as in y * 28 * 16, so that each is the size of an axis. C multiplies literals as ints, though. */
static const Node *scale(Context *ctx, const Node *index, const Node *size)
{
    const Node *product = index_op(ctx, OP_MUL, index, size);
    bool is_too_large = is_literal(product) && imaxabs(product->value.integer) > INT32_MAX;
    return is_int(index, 0) || is_int(index, 1) || is_int(size, 1) || is_too_large
               ? product
               : make_binary(ctx, OP_MUL, index, size);
}

/* In Horner's form, (y * width + x) * channels + c, as a person would write it. */
static const Node *flat_index(Context *ctx, Nodes shape, Nodes indices)
{
    const Node *position = make_index(ctx, 0);
    const Node *stride = position;
    const Node *ramp = NULL;
    for (int axis = 0; axis < shape.count; axis++) {
        const Node *index = indices.at[axis];
        stride = index_op(ctx, OP_MUL, stride, shape.at[axis]);
        if (index->op == OP_RAMP) {
            stride = index_op(ctx, OP_ADD, stride, index->in.at[1]);
            const Node *active = ramp ? index_op(ctx, OP_MIN, ramp->in.at[2], index->in.at[2]) : index->in.at[2];
            ramp = node_with_operand(ctx, index, 2, active);
            index = index->in.at[0];
        }
        position = append_terms(ctx, scale(ctx, position, shape.at[axis]), index);
    }
    const Node *folded = simplify_index(ctx, NULL, position);
    position = is_literal(folded) ? folded : position;
    return ramp ? node_with(ctx, ramp, NODES(position, stride, ramp->in.at[2])) : position;
}

static const Node *make_view(Context *ctx, const char *name, const Node *base, const Node *offset)
{
    const Node *elements = index_op(ctx, OP_SUB, shape_product(ctx, shape_of(base)), offset);
    const Type *type = type_make(ctx, (Type){TYPE_TENSOR, dtype_of(base), base->type->lanes, NODES(elements)});
    return make_op(ctx, OP_VIEW, NODES(make_var(ctx, name, type), base, offset));
}

/* The statement that declares the flat view of `buffer`, if it needs one. */
static const Node *declare_flat_view(Context *ctx, Flattener *flattener, const Node *buffer)
{
    const Node *view = rank_of(buffer) == 1 ? NULL : make_view(ctx, buffer->name, buffer, make_index(ctx, 0));
    map_put(ctx, &flattener->views, buffer, view ? view->in.at[0] : buffer);
    return view ? view : make_nothing(ctx);
}

static bool varies_in_tile(Context *ctx, const Flattener *flattener, const Node *atom)
{
    Nodes parts = subnodes(ctx, atom);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_LOAD || map_get(&flattener->tile_loops, parts.at[i]))
            return true;
    return false;
}

/* Where a tile starts on one axis: a position that is sure to be in range, and that the index never falls below. */
static const Node *tile_start(Context *ctx, const Tile *tile, const Node *index, const Node *size)
{
    const Node *zero = make_index(ctx, 0);
    if (index->op == OP_RAMP && range_of(ctx, NULL, index->in.at[1]).low < 0)
        return zero;
    Sum whole = sum_of(ctx, NULL, index->op == OP_RAMP ? index->in.at[0] : index);
    Sum fixed = {.constant = whole.constant};
    for (int i = 0; i < whole.terms.count; i++) {
        Term term = whole.terms.at[i];
        const Node *loop = map_get(&tile->flattener->tile_loops, term.atom);
        if (!varies_in_tile(ctx, tile->flattener, term.atom))
            PUSH(ctx, fixed.terms, term);
        else if (!loop || term.factor < 0 || range_of(ctx, NULL, loop_parts(loop).begin).low < 0)
            return zero;
    }
    const Node *start = sum_node(ctx, &fixed);
    bool is_in_range = range_of(ctx, tile->facts, start).low >= 0 &&
                       range_of(ctx, tile->facts, make_binary(ctx, OP_SUB, size, start)).low > 0;
    return fixed.terms.count > 0 && is_in_range ? start : zero;
}

static const Node *tile_view(Context *ctx, Tile *tile, const Node *flat, const Node *offset)
{
    for (int i = 0; i < tile->views.count; i++)
        if (tile->views.at[i]->in.at[1] == flat && tile->views.at[i]->in.at[2] == offset)
            return tile->views.at[i]->in.at[0];
    const char *name = string_printf(ctx, "%s_tile", flat->name ? flat->name : "weights");
    PUSH(ctx, tile->views, make_view(ctx, name, flat, offset));
    return LAST(tile->views)->in.at[0];
}

static const Node *flatten_access(Context *ctx, Tile *tile, const Node *access)
{
    const Node *buffer = access_buffer(access);
    const Node *flat = map_get(&tile->flattener->views, buffer);
    if (!flat)
        return access;
    Nodes indices = access_indices(access);
    bool moves = false;
    for (int axis = 0; tile->is_open && axis < indices.count; axis++)
        moves |= indices.at[axis]->op == OP_RAMP || varies_in_tile(ctx, tile->flattener, indices.at[axis]);
    NodeVector starts = {0};
    for (int axis = 0; moves && axis < indices.count; axis++) {
        const Node *index = indices.at[axis];
        PUSH(ctx, starts, tile_start(ctx, tile, index, shape_of(buffer).at[axis]));
        const Node *rest = index_op(ctx, OP_SUB, index->op == OP_RAMP ? index->in.at[0] : index, LAST(starts));
        if (index->op == OP_RAMP)
            rest = node_with_operand(ctx, index, 0, rest);
        indices = nodes_replace(ctx, indices, axis, rest);
    }
    const Node *offset = moves ? flat_index(ctx, shape_of(buffer), AS_NODES(starts)) : make_index(ctx, 0);
    if (!is_int(offset, 0))
        flat = tile_view(ctx, tile, flat, offset);
    return access_with(ctx, access, flat, NODES(flat_index(ctx, shape_of(buffer), indices)));
}

static const Node *flatten_in_tile(Rewriter *rewriter, const Node *node)
{
    return is_access(node) ? flatten_access(rewriter->ctx, rewriter->state, node) : node;
}

/* An unrolled loop that declares nothing, and in which no unrolled loop lies inside a serial one. */
static bool is_tile(Context *ctx, const Node *node)
{
    if (node->op != OP_FOR || loop_parts(node).kind != LOOP_UNROLLED)
        return false;
    Nodes parts = subnodes(ctx, node);
    for (int i = 0; i < parts.count; i++) {
        bool is_serial = parts.at[i]->op == OP_FOR && loop_parts(parts.at[i]).kind != LOOP_UNROLLED;
        Nodes inner = is_serial ? find_nodes(ctx, parts.at[i], OP_FOR) : NO_NODES;
        if (is_declaration(parts.at[i]) || inner.count > 1)
            return false;
    }
    return true;
}

static const Node *enter(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    Flattener *flattener = place->state;
    bool starts_tile = is_tile(ctx, node);
    Nodes loops = starts_tile ? find_nodes(ctx, node, OP_FOR) : NODES(node);
    for (int i = 0; i < loops.count && node->op == OP_FOR && loop_parts(node).kind == LOOP_UNROLLED; i++)
        map_put(ctx, &flattener->tile_loops, loop_parts(loops.at[i]).var, loops.at[i]);
    if (!starts_tile)
        return NULL;
    Tile tile = {flattener, place->facts, .is_open = true};
    const Node *body = rewrite(&(Rewriter){ctx, &tile, .after = flatten_in_tile}, node);
    return make_seq(ctx, nodes_join(ctx, AS_NODES(tile.views), NODES(body)));
}

/* OpenCL compilers take a pointer to an array of rows for one into its first row, so a viewed array gets one axis. */
static const Node *allocate_flat(Context *ctx, Flattener *flattener, const Node *allocation)
{
    const Node *buffer = allocation->in.at[0];
    const Node *flat = declare_flat_view(ctx, flattener, buffer)->in.at[0];
    return make_seq(ctx, NODES(node_with(ctx, allocation, NODES(flat)),
                               make_op(ctx, OP_VIEW, NODES(buffer, flat, make_index(ctx, 0)))));
}

static const Node *leave(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    if (node->op == OP_VIEW || (node->op == OP_ALLOCATE && !is_local_array(ctx, node) && !is_texture_scope(node->text)))
        return make_seq(ctx, NODES(node, declare_flat_view(ctx, place->state, node->in.at[0])));
    Flattener *flattener = place->state;
    if (node->op == OP_ALLOCATE && rank_of(node->in.at[0]) > 1 && map_get(&flattener->viewed, node->in.at[0]))
        return allocate_flat(ctx, flattener, node);
    return is_access(node) ? flatten_access(ctx, &(Tile){place->state}, node) : node;
}

static const Function *flatten_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    kernel = lower_opaque_block_pass.on_function(ctx, options, kernel);
    Flattener flattener = {0};
    Nodes views = has_bound_loops(ctx, kernel->body) ? find_nodes(ctx, kernel->body, OP_VIEW) : NO_NODES;
    for (int i = 0; i < views.count; i++)
        map_put(ctx, &flattener.viewed, views.at[i]->in.at[1], views.at[i]);
    NodeVector statements = {0};
    Nodes buffers = nodes_join(ctx, function_parameters(ctx, kernel), find_nodes(ctx, kernel->body, OP_CONSTANT));
    for (int i = 0; i < buffers.count; i++)
        if (find_accesses(ctx, kernel->body, buffers.at[i]).count > 0)
            PUSH(ctx, statements, declare_flat_view(ctx, &flattener, buffers.at[i]));
    Function *flat = function_copy(ctx, rewrite_kernel_with_facts(ctx, kernel, (FactHooks){enter, leave, &flattener}));
    PUSH(ctx, statements, flat->body);
    flat->body = make_seq(ctx, AS_NODES(statements));
    return flat;
}

const Pass flatten_buffers_pass = {"FlattenBuffer", "index buffers by one position instead of one for each axis",
                                   FORM_LOOPS, .on_function = flatten_buffers};
