/*
 * Works out the (m, n, k) and the layout of each fragment from the tile statements that use it, and checks that they
 * agree. The fragments then become private arrays and the statements unrolled, vectorized loops: a register tile, and
 * no use of any matrix unit. Other passes take a tile's corner for a load of one element, so this runs before them all.
 */
#include <inttypes.h>

#include "ir/arith.h"
#include "ir/fragment.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/allocations.h"
#include "pipeline/passes.h"
#include "support/text.h"

enum { SIDE_M, SIDE_N, SIDE_K, SIDE_COUNT };
static const char side_names[] = "mnk";

/* A scope, and the sides that the rows and the columns of its tiles have. In the order of tile_multiply's operands. */
typedef struct Role {
    const char *scope;
    int rows, columns;
} Role;

static const Role roles[] = {
    {SCOPE_ACCUMULATOR, SIDE_M, SIDE_N}, {SCOPE_MATRIX_A, SIDE_M, SIDE_K}, {SCOPE_MATRIX_B, SIDE_K, SIDE_N}};
static const Role *const accumulator = &roles[0];
static const Role *const matrix_a = &roles[1];

typedef struct Fragment {
    const Node *buffer;
    const Role *role;
    int64_t sides[SIDE_COUNT]; /* 0 until known */
    bool is_loaded;
    TileLayout layout;      /* of the memory that it is loaded from */
    const Node *transposed; /* the buffer that replaces it, or NULL */
} Fragment;

typedef struct Inference {
    Context *ctx;
    const Function *kernel;
    Map fragments; /* by buffer */
} Inference;

static const Role *role_of(const Node *node)
{
    for (int i = 0; i < COUNT_OF(roles) && node->op == OP_ALLOCATE; i++)
        if (string_equal(node->text, roles[i].scope))
            return &roles[i];
    return NULL;
}

/*
 * The fragment that an operand names, which must have the `wanted` role, if one is. NULL for a parameter, which may
 * stand for any fragment so that a kernel can be a tile for tensorize.
 */
static Fragment *fragment_at(const Inference *inference, const Node *statement, int operand, const Role *wanted)
{
    Context *ctx = inference->ctx;
    const Node *buffer = access_buffer(statement->in.at[operand]);
    Fragment *fragment = map_get(&inference->fragments, buffer);
    bool fits = fragment ? !wanted || fragment->role == wanted
                         : nodes_find(function_parameters(ctx, inference->kernel), buffer) >= 0;
    if (!fits)
        fail(ctx, TENON_INVALID_INPUT, "%s needs \"%s\" to be allocated in %s", op_text(statement->op),
             buffer->name ? buffer->name : "", wanted ? wanted->scope : "a wmma scope");
    return fragment;
}

static void settle_side(Context *ctx, Fragment *fragment, int side, int64_t length)
{
    int64_t known = fragment->sides[side];
    if (known != 0 && known != length)
        fail(ctx, TENON_INVALID_INPUT,
             "the fragment \"%s\" is used with two shapes: %c is %" PRId64 " here, but %" PRId64
             " before; allocate one for each",
             fragment->buffer->name, side_names[side], length, known);
    fragment->sides[side] = length;
}

static void note_load(Context *ctx, Fragment *fragment, TileLayout layout)
{
    if (fragment->role != accumulator && fragment->is_loaded && fragment->layout != layout)
        fail(ctx, TENON_INVALID_INPUT, "the fragment \"%s\" is loaded with two layouts; allocate one for each",
             fragment->buffer->name);
    fragment->is_loaded = true;
    fragment->layout = layout;
}

static void note_transfer(const Inference *inference, const Node *statement)
{
    bool is_load = statement->op == OP_TILE_LOAD;
    Fragment *fragment =
        fragment_at(inference, statement, statement->op == OP_TILE_STORE, is_load ? NULL : accumulator);
    if (!fragment)
        return;
    Ints sizes = node_ints(statement, ATTR_SIZES);
    settle_side(inference->ctx, fragment, fragment->role->rows, sizes.at[0]);
    settle_side(inference->ctx, fragment, fragment->role->columns, sizes.at[1]);
    if (is_load)
        note_load(inference->ctx, fragment, (TileLayout)node_int(statement, ATTR_LAYOUT));
}

static void note_product(const Inference *inference, const Node *statement)
{
    for (int i = 0; i < COUNT_OF(roles); i++) {
        Fragment *fragment = fragment_at(inference, statement, i, &roles[i]);
        for (int side = 0; fragment && side < SIDE_COUNT; side++)
            settle_side(inference->ctx, fragment, side, node_ints(statement, ATTR_SIZES).at[side]);
        if (fragment && fragment->role != accumulator && !fragment->is_loaded)
            fail(inference->ctx, TENON_INVALID_INPUT,
                 "the fragment \"%s\" is multiplied but never loaded, so it has no layout; fill it with tile_load",
                 fragment->buffer->name);
    }
}

static void note_allocation(Inference *inference, const Node *allocation)
{
    Context *ctx = inference->ctx;
    Fragment *fragment = NEW(ctx, Fragment);
    *fragment = (Fragment){allocation->in.at[0], role_of(allocation)};
    map_put(ctx, &inference->fragments, fragment->buffer, fragment);
    Nodes loops = find_nodes(ctx, inference->kernel->body, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        if (is_bound_loop(loops.at[i]) && contains(ctx, loops.at[i], fragment->buffer) &&
            !contains(ctx, loops.at[i], allocation))
            fail(ctx, TENON_INVALID_INPUT,
                 "the fragment \"%s\" belongs to one work-item, so allocate or compute it inside the loop \"%s\"",
                 fragment->buffer->name, loop_parts(loops.at[i]).var->name);
}

static Nodes with_last_two_swapped(Context *ctx, Nodes list)
{
    int last = list.count - 1;
    return nodes_replace(ctx, nodes_replace(ctx, list, last, list.at[last - 1]), last - 1, list.at[last]);
}

/* The product reads matrix_a one element at a time, so that is kept as its source has it, and loads whole vectors. */
static void choose_storage(const Inference *inference, const Node *allocation)
{
    Context *ctx = inference->ctx;
    Fragment *fragment = map_get(&inference->fragments, allocation->in.at[0]);
    if (fragment->role != matrix_a || fragment->layout != LAYOUT_COLUMN)
        return;
    const Node *uses = substitute(ctx, inference->kernel->body, NODES(allocation), NODES(make_nothing(ctx)));
    if (buffer_escapes(ctx, uses, fragment->buffer))
        return;
    Type type = *fragment->buffer->type;
    type.shape = with_last_two_swapped(ctx, type.shape);
    fragment->transposed = make_var(ctx, fragment->buffer->name, type_make(ctx, type));
}

/* The element of an operand's tile at this row and column. */
static const Node *element_at(Context *ctx, const Node *statement, int operand, const Node *row, const Node *column)
{
    const Node *corner = statement->in.at[operand];
    Nodes indices = access_indices(corner);
    Nodes offsets = is_transposed_operand(statement, operand) ? NODES(column, row) : NODES(row, column);
    for (int i = 0, axis = indices.count - 2; i < 2; i++, axis++)
        indices = nodes_replace(ctx, indices, axis, index_op(ctx, OP_ADD, indices.at[axis], offsets.at[i]));
    return make_load(ctx, access_buffer(corner), indices);
}

static const Node *loop_over(Context *ctx, const Node *var, int64_t length, LoopKind kind, const Node *body)
{
    return make_for(ctx, (Loop){var, make_index(ctx, 0), make_index(ctx, length), body, kind});
}

static const Node *tile_loops(const Inference *inference, const Node *statement)
{
    Context *ctx = inference->ctx;
    Ints sizes = node_ints(statement, ATTR_SIZES);
    const Node *at[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        at[side] = make_index_var(ctx, (const char *[]){"row", "column", "term"}[side]);
    const Node *element = element_at(ctx, statement, 0, at[SIDE_M], at[SIDE_N]);
    const Node *value = statement->in.at[1];
    if (statement->op == OP_TILE_MULTIPLY) {
        const Node *left = make_convert(ctx, element_at(ctx, statement, 1, at[SIDE_M], at[SIDE_K]), dtype_of(element));
        const Node *right = make_convert(ctx, element_at(ctx, statement, 2, at[SIDE_K], at[SIDE_N]), dtype_of(element));
        value = make_binary(ctx, OP_ADD, element, make_binary(ctx, OP_MUL, left, right));
    } else if (statement->op != OP_TILE_FILL) {
        value = element_at(ctx, statement, 1, at[SIDE_M], at[SIDE_N]);
    }

    const Fragment *written = map_get(&inference->fragments, access_buffer(element));
    int inner = written && written->transposed ? SIDE_M : SIDE_N;
    int outer = inner == SIDE_M ? SIDE_N : SIDE_M;
    const Node *body = make_store(ctx, access_buffer(element), access_indices(element), value);
    body = loop_over(ctx, at[inner], sizes.at[inner], LOOP_VECTORIZED, body);
    body = loop_over(ctx, at[outer], sizes.at[outer], LOOP_UNROLLED, body);
    return sizes.count > SIDE_K ? loop_over(ctx, at[SIDE_K], sizes.at[SIDE_K], LOOP_UNROLLED, body) : body;
}

/* What was inferred, as a comment for whoever reads the generated code. */
static const Node *describe(Context *ctx, const Fragment *fragment)
{
    Text text = {ctx};
    text_printf(&text, "%s: %s", fragment->buffer->name, fragment->role->scope);
    for (int side = 0; side < SIDE_COUNT; side++)
        if (fragment->sides[side] != 0)
            text_printf(&text, ", %c = %" PRId64, side_names[side], fragment->sides[side]);
    if (fragment->role != accumulator && fragment->is_loaded)
        text_printf(&text, ", %s layout", tile_layout_text(fragment->layout));
    return make_named(ctx, OP_NOTE, text_string(&text), NO_NODES);
}

static const Node *lower_statement(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Inference *inference = rewriter->state;
    if (!is_tile_statement(node) && !role_of(node))
        return node;
    ctx->origin = node->origin;
    if (is_tile_statement(node))
        return tile_loops(inference, node);
    const Node *note = describe(ctx, map_get(&inference->fragments, node->in.at[0]));
    return make_seq(ctx, NODES(note, make_named(ctx, OP_ALLOCATE, SCOPE_LOCAL, node->in)));
}

static const Node *transpose_use(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Fragment *fragment = node->in.count > 0 ? map_get(rewriter->state, node->in.at[0]) : NULL;
    if (!fragment || !fragment->transposed)
        return node;
    if (is_access(node))
        return access_with(ctx, node, fragment->transposed, with_last_two_swapped(ctx, access_indices(node)));
    return node_with_operand(ctx, node, 0, fragment->transposed);
}

static const Function *infer_fragments(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    const Origin *outer = ctx->origin;
    Inference inference = {ctx, kernel};
    Nodes parts = subnodes(ctx, kernel->body);
    for (int i = 0; i < parts.count; i++) {
        ctx->origin = parts.at[i]->origin;
        if (role_of(parts.at[i]))
            note_allocation(&inference, parts.at[i]);
        else if (is_tile_statement(parts.at[i]) && parts.at[i]->op != OP_TILE_MULTIPLY)
            note_transfer(&inference, parts.at[i]);
    }
    for (int i = 0; i < parts.count; i++) {
        ctx->origin = parts.at[i]->origin;
        if (parts.at[i]->op == OP_TILE_MULTIPLY)
            note_product(&inference, parts.at[i]);
        else if (role_of(parts.at[i]))
            choose_storage(&inference, parts.at[i]);
    }
    const Node *body = rewrite(&(Rewriter){ctx, &inference, skip_expressions, lower_statement}, kernel->body);
    if (inference.fragments.entries)
        body = rewrite(&(Rewriter){ctx, &inference.fragments, .after = transpose_use}, body);
    ctx->origin = outer;
    return with_body(ctx, kernel, body);
}

const Pass infer_fragment_pass = {"InferFragment", "check the shapes of fragments, and make them register tiles",
                                  FORM_LOOPS, .on_function = infer_fragments};
