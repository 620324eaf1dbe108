/*
 * Replaces a vectorized loop by whole vectors and, for what is left over, one partial vector. Vectors hold the types of
 * lanes.h, or the results of comparing those. A loop that needs anything else becomes serial, as does one whose
 * iterations may depend on each other, and as all do without vector types.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/allocations.h"
#include "lower/dependence.h"
#include "lower/lanes.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

/* The loop over a register tile's vectors is unrolled, so that each gets a register of its own. */
enum { MAX_TILE_VECTORS = 16 };

typedef struct Vectorizer {
    const Target *target;
    const Function *kernel;
    bool is_disabled;
} Vectorizer;

/* One vector's worth of a loop: lane i is the iteration `first + i`. */
typedef struct Widener {
    const Target *target;
    const Function *kernel;
    const Node *var, *first, *active;
    int lanes;
    bool has_failed;
} Widener;

static const Node *as_vector(Rewriter *rewriter, const Node *value)
{
    Widener *widener = rewriter->state;
    widener->has_failed |= !has_vectors_of(widener->target, dtype_of(value)) && dtype_of(value) != DTYPE_BOOL;
    return value->type->lanes > 1 ? value : make_splat(rewriter->ctx, value, widener->lanes);
}

/* Reading past the active lanes is harmless if the row goes on that far, as packed weights do, and it is faster. */
static bool may_load_whole(Context *ctx, const Widener *widener, const Node *access, int axis, const Node *base)
{
    const Node *buffer = access_buffer(access);
    const Node *room = index_op(ctx, OP_SUB, shape_of(buffer).at[axis], base);
    return access->op == OP_LOAD && nodes_find(widener->kernel->inputs, buffer) >= 0 && is_literal(room) &&
           room->value.integer >= widener->lanes && is_literal(widener->active);
}

static Nodes widen_indices(Rewriter *rewriter, const Node *access)
{
    Context *ctx = rewriter->ctx;
    Widener *widener = rewriter->state;
    Nodes indices = access_indices(access);
    int ramps = 0;
    for (int axis = 0; axis < indices.count; axis++)
        ramps += contains(ctx, indices.at[axis], widener->var);
    widener->has_failed |= ramps == 0 || !has_vectors_of(widener->target, dtype_of(access_buffer(access)));

    for (int axis = 0; axis < indices.count && !widener->has_failed; axis++) {
        int64_t stride = 0;
        if (!contains(ctx, indices.at[axis], widener->var))
            continue;
        widener->has_failed |= !index_stride(ctx, indices.at[axis], widener->var, &stride) || stride == 0;
        const Node *base =
            simplify_index(ctx, NULL, substitute(ctx, indices.at[axis], NODES(widener->var), NODES(widener->first)));
        bool is_whole = ramps == 1 && stride == 1 && may_load_whole(ctx, widener, access, axis, base);
        const Node *active = is_whole ? make_index(ctx, widener->lanes) : widener->active;
        indices =
            nodes_replace(ctx, indices, axis, make_ramp(ctx, base, make_index(ctx, stride), active, widener->lanes));
    }
    return indices;
}

static const Node *widen_access(Rewriter *rewriter, const Node *access)
{
    Widener *widener = rewriter->state;
    Nodes indices = widen_indices(rewriter, access);
    const Node *value = access->op == OP_STORE ? as_vector(rewriter, rewrite(rewriter, stored_value(access))) : NULL;
    if (widener->has_failed)
        return access;
    return value ? make_store(rewriter->ctx, access_buffer(access), indices, value)
                 : make_load(rewriter->ctx, access_buffer(access), indices);
}

static bool has_one_destination(Context *ctx, const Node *store, const Node *var)
{
    return !contains(ctx, make_load(ctx, access_buffer(store), access_indices(store)), var);
}

/* Every lane updates the same element, so their terms are combined first. Inactive lanes would add to that. */
static const Node *widen_reduction(Rewriter *rewriter, const Node *store)
{
    Context *ctx = rewriter->ctx;
    Widener *widener = rewriter->state;
    const Node *value = stored_value(store);
    const Node *total = make_load(ctx, access_buffer(store), access_indices(store));
    bool combines = value->op == OP_ADD || value->op == OP_MUL || value->op == OP_MIN || value->op == OP_MAX;
    widener->has_failed |= !combines || value->in.at[0] != total ||
                           contains(ctx, value->in.at[1], access_buffer(store)) ||
                           !is_int(widener->active, widener->lanes);
    const Node *terms = widener->has_failed ? NULL : as_vector(rewriter, rewrite(rewriter, value->in.at[1]));
    if (widener->has_failed)
        return store;
    return make_store(ctx, access_buffer(store), access_indices(store),
                      make_binary(ctx, value->op, total, make_across(ctx, value->op, terms)));
}

static const Node *widen_operation(Rewriter *rewriter, const Node *node)
{
    Widener *widener = rewriter->state;
    bool is_lazy = node->op == OP_COND;
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = rewrite(rewriter, node->in.at[i]);
        widener->has_failed |= is_lazy && i == 0 && operand != node->in.at[0];
        PUSH(rewriter->ctx, operands, is_lazy && i == 0 ? operand : as_vector(rewriter, operand));
    }
    bool is_on_masks = dtype_of(LAST(node->in)) == DTYPE_BOOL;
    bool is_logic = node->op == OP_AND || node->op == OP_OR || node->op == OP_XOR || node->op == OP_NOT;
    if (node->op == OP_CONVERT)
        widener->has_failed |= !has_vectors_of(widener->target, DTYPE_I32) ||
                               (dtype_of(node) != DTYPE_BOOL && !has_vectors_of(widener->target, dtype_of(node)));
    else
        widener->has_failed |=
            (is_on_masks && !is_logic) || node->op == OP_HIGHEST_BIT || node->op == OP_FIXED_RECIPROCAL;
    return widener->has_failed ? node : node_with(rewriter->ctx, node, AS_NODES(operands));
}

static const Node *widen(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Widener *widener = rewriter->state;
    if (widener->has_failed || (node->type->kind == TYPE_SCALAR && !contains(ctx, node, widener->var)))
        return node;
    if (node->op == OP_STORE && has_one_destination(ctx, node, widener->var))
        return widen_reduction(rewriter, node);
    if (node->op == OP_PREFETCH) /* a vector's first lane stands for its cache line */
        return substitute(ctx, node, NODES(widener->var), NODES(widener->first));
    if (is_access(node))
        return widen_access(rewriter, node);
    if (op_has(node->op, TRAIT_ELEMENTWISE) || node->op == OP_COND)
        return widen_operation(rewriter, node);

    /* Control flow must be the same in every lane. */
    widener->has_failed |=
        node->op != OP_SEQ && node->op != OP_FOR && node->op != OP_IF && node->op != OP_NOTE && node->op != OP_PRAGMA;
    for (int i = 0; i < node->in.count; i++)
        widener->has_failed |=
            node->in.at[i]->type->kind != TYPE_STATEMENT && contains(ctx, node->in.at[i], widener->var);
    return widener->has_failed ? node : NULL;
}

/* NULL if the body cannot be made of vectors. */
static const Node *vector_body(Context *ctx, const Vectorizer *vectorizer, Loop loop, const Node *first,
                               const Node *active)
{
    Widener widener = {vectorizer->target, vectorizer->kernel, loop.var, first, active, loop.lanes};
    const Node *body = rewrite(&(Rewriter){ctx, &widener, .before = widen}, clone_statement(ctx, loop.body));
    return widener.has_failed ? NULL : body;
}

static bool uses_local_buffer(Context *ctx, const Function *kernel, const Node *body)
{
    Nodes variables = find_nodes(ctx, body, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (is_tensor(variables.at[i]) && nodes_find(function_parameters(ctx, kernel), variables.at[i]) < 0)
            return true;
    return false;
}

static const Node *vector_loop(Context *ctx, const Vectorizer *vectorizer, Loop loop)
{
    const Node *lanes = make_index(ctx, loop.lanes);
    const Node *length = index_op(ctx, OP_MAX, make_binary(ctx, OP_SUB, loop.end, loop.begin), make_index(ctx, 0));
    const Node *count = index_op(ctx, OP_FLOOR_DIV, length, lanes);
    const Node *rest = index_op(ctx, OP_FLOOR_MOD, length, lanes);

    Loop whole = {make_index_var(ctx, "v"), make_index(ctx, 0), count};
    const Node *first = index_op(ctx, OP_ADD, loop.begin, make_binary(ctx, OP_MUL, whole.var, lanes));
    whole.body = vector_body(ctx, vectorizer, loop, first, lanes);
    if (!whole.body)
        return NULL;
    if (is_literal(count) && count->value.integer <= MAX_TILE_VECTORS &&
        uses_local_buffer(ctx, vectorizer->kernel, loop.body))
        whole.kind = LOOP_UNROLLED;

    NodeVector parts = {0};
    if (!is_int(count, 0))
        PUSH(ctx, parts, make_for(ctx, whole));
    if (!is_int(rest, 0)) {
        first = index_op(ctx, OP_ADD, loop.begin, make_binary(ctx, OP_MUL, count, lanes));
        const Node *is_left = simplify_comparison(ctx, NULL, make_binary(ctx, OP_GT, rest, make_index(ctx, 0)));
        const Node *partial = vector_body(ctx, vectorizer, loop, first, rest);
        PUSH(ctx, parts,
             partial ? make_if(ctx, is_left, partial) : make_for(ctx, (Loop){loop.var, first, loop.end, loop.body}));
    }
    return make_seq(ctx, AS_NODES(parts));
}

static bool has_vectors(Context *ctx, const Node *statement)
{
    Nodes all = subnodes(ctx, statement);
    for (int i = 0; i < all.count; i++)
        if (all.at[i]->type->lanes > 1)
            return true;
    return false;
}

/* Whether no iteration depends on another, except by one store that accumulates into a buffer of its own. */
static bool may_run_in_lanes(Context *ctx, const Function *kernel, Loop loop)
{
    if (reads_memory(ctx, loop.begin) || reads_memory(ctx, loop.end))
        return false;
    Nodes stores = find_nodes(ctx, loop.body, OP_STORE);
    for (int i = 0; i < stores.count; i++) {
        const Node *store = stores.at[i];
        const Node *buffer = access_buffer(store);
        bool is_safe = has_one_destination(ctx, store, loop.var)
                           ? !contains(ctx, substitute(ctx, loop.body, NODES(store), NODES(make_nothing(ctx))), buffer)
                           : iterations_keep_apart(ctx, loop, buffer);
        if (!is_safe || uses_alias(ctx, kernel, loop, buffer))
            return false;
    }
    return true;
}

static const Node *write_out_let(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_LET)
        return NULL;
    Nodes stores = find_nodes(ctx, rewriter->state, OP_STORE);
    for (int i = 0; i < stores.count; i++)
        if (contains(ctx, node->in.at[1], access_buffer(stores.at[i])))
            return NULL;
    map_put(ctx, &rewriter->done, node->in.at[0], rewrite(rewriter, node->in.at[1]));
    return make_nothing(ctx);
}

/* A value that the loop's stores cannot change is widened where it is used. CommonSubexprElim names it again. */
static Loop without_lets(Context *ctx, Loop loop)
{
    if (find_nodes(ctx, loop.body, OP_LET).count > 0)
        loop.body = rewrite(&(Rewriter){ctx, (void *)loop.body, .before = write_out_let}, loop.body);
    return loop;
}

/* No more than were asked for. Helium has no half vectors, and compilers make poor or wrong code for them. */
static int choose_lanes(Context *ctx, const Target *target, Loop loop)
{
    int widest = target->vector_bytes / lane_bytes(ctx, loop.body, loop.var);
    int words = target->vector_bytes / WORD_BYTES;
    if (loop.lanes == 0 || loop.lanes >= widest)
        return widest;
    if (target->instructions == INSTRUCTIONS_HELIUM)
        return loop.lanes >= words ? words : 1;
    return loop.lanes;
}

static const Node *vectorize_loop(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Vectorizer *vectorizer = rewriter->state;
    if (node->op != OP_FOR || loop_parts(node).kind != LOOP_VECTORIZED)
        return node;
    Loop loop = loop_parts(node);
    Loop plain = without_lets(ctx, loop);
    bool is_possible =
        !vectorizer->is_disabled && !has_vectors(ctx, loop.body) && may_run_in_lanes(ctx, vectorizer->kernel, plain);
    plain.lanes = is_possible ? choose_lanes(ctx, vectorizer->target, plain) : 1;
    const Node *vectors = plain.lanes > 1 ? vector_loop(ctx, vectorizer, plain) : NULL;
    return vectors ? vectors : make_for(ctx, (Loop){loop.var, loop.begin, loop.end, loop.body});
}

static const Function *vectorize(Context *ctx, const Options *options, const Function *kernel)
{
    const Target *target = function_target(ctx, options, kernel);
    Vectorizer vectorizer = {target, kernel,
                             !target->has_vector_types || config_value(options, CONFIG_DISABLE_VECTORIZE)};
    const Function *widened = rewrite_kernel(&(Rewriter){ctx, &vectorizer, .after = vectorize_loop}, kernel);
    /* Only in vectors made here is it certain that the inactive lanes never reach a result. */
    return has_vectors(ctx, kernel->body) ? widened : reshape_allocations(ctx, widened, as_vector_array);
}

const Pass vectorize_pass = {"VectorizeLoop", "replace vectorized loops by vector operations", FORM_LOOPS,
                             .on_function = vectorize};
