/*
 * A kernel is given one block of local memory at its launch, so all the buffers in shared.dyn become views of one pool.
 * Those of a fixed size come first, placed by lifetime; the others follow, one after another.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/facts.h"
#include "lower/pools.h"
#include "lower/variation.h"
#include "pipeline/passes.h"
#include "support/number.h"
#include "support/text.h"

/* That of the pool itself. Wider vectors are loaded by functions that need only their elements' alignment. */
enum { POOL_ALIGNMENT = 16 };

typedef struct Need {
    const Node *bytes; /* the most, in terms of what the host knows */
    bool is_diverged;  /* only some work-items reach the allocation, so no barrier could hand its space on */
    const Node *offset;
} Need;

typedef struct Merger {
    Context *ctx;
    Variation *variation;
    LoopVector loops; /* around the current statement, with the launch's own */
    Map needs;        /* by buffer */
    const Node *pool;
} Merger;

static bool is_dynamic(const Node *node)
{
    return node->op == OP_ALLOCATE &&
           (string_equal(node->text, SCOPE_SHARED_DYNAMIC) ||
            (string_equal(node->text, SCOPE_SHARED) && !shape_is_fixed(shape_of(node->in.at[0]))));
}

static bool needs_pool(Context *ctx, const Node *body)
{
    Nodes allocations = find_nodes(ctx, body, OP_ALLOCATE);
    for (int i = 0; i < allocations.count; i++)
        if (is_dynamic(allocations.at[i]))
            return true;
    return false;
}

/* The largest that a buffer gets on one axis. */
static const Node *greatest_size(Merger *merger, const Facts *facts, const Node *buffer, int axis)
{
    Context *ctx = merger->ctx;
    const Node *size = expand_lets(merger->variation, shape_of(buffer).at[axis]);
    Span span = {0};
    span_include(ctx, &span, size, &merger->loops);
    int64_t limit = range_of(ctx, facts, size).high;
    bool is_known = !span.is_unknown && is_known_to_host(merger->variation, span.high);
    if ((varies_with(merger->variation, size) & ITEM_TAGS) || (!is_known && limit > INT32_MAX))
        fail(
            ctx, TENON_UNSUPPORTED,
            "the size of \"%s\" depends on %s, which is not known for the whole group at the launch; allocate the most "
            "it needs",
            buffer->name, size_text(ctx, shape_of(buffer).at[axis]));
    return is_known ? span.high : make_index(ctx, limit);
}

static void note_need(Merger *merger, const Node *buffer, const Facts *facts, bool is_diverged)
{
    Context *ctx = merger->ctx;
    const Node *bytes = make_index(ctx, element_bytes(buffer));
    for (int axis = 0; axis < rank_of(buffer); axis++)
        bytes = index_op(ctx, OP_MUL, bytes, greatest_size(merger, facts, buffer, axis));
    Need *need = NEW(ctx, Need);
    *need = (Need){bytes, is_diverged};
    map_put(ctx, &merger->needs, buffer, need);
}

static void find_needs(Merger *merger, const Node *statement, const Facts *facts, bool is_diverged)
{
    Context *ctx = merger->ctx;
    if (is_dynamic(statement)) {
        point_at_origin(ctx, statement->origin);
        note_need(merger, statement->in.at[0], facts, is_diverged);
    }
    bool is_loop = statement->op == OP_FOR;
    if (is_loop || statement->op == OP_IF)
        is_diverged |= (control_varies_with(merger->variation, statement) & ITEM_TAGS) != 0;
    if (is_loop)
        PUSH(ctx, merger->loops, loop_parts(statement));
    for (int i = 0; i < statement->in.count; i++)
        if (statement->in.at[i]->type->kind == TYPE_STATEMENT)
            find_needs(merger, statement->in.at[i], facts_inside(ctx, facts, statement, i), is_diverged);
    merger->loops.count -= is_loop;
}

/* Gives each need its offset, and returns the bytes of the pool. `facts` are those of the host. */
static const Node *place_needs(Merger *merger, Residents residents, const Facts *facts)
{
    Context *ctx = merger->ctx;
    int end = 0;
    for (int i = 0; i < residents.count; i++)
        end = (int)max_int(end, residents.at[i]->lifetime.last);
    Lifetimes fixed = {0};
    for (int i = 0; i < residents.count; i++) {
        const Need *need = map_get(&merger->needs, residents.at[i]->buffer);
        Lifetime *lifetime = &residents.at[i]->lifetime;
        if (!need || !is_literal(need->bytes))
            continue;
        lifetime->bytes = max_int(need->bytes->value.integer, 0);
        lifetime->first = need->is_diverged ? 0 : lifetime->first;
        lifetime->last = need->is_diverged ? end : lifetime->last;
        PUSH(ctx, fixed, lifetime);
    }
    const Node *total = make_index(ctx, round_up(place_buffers(ctx, fixed, POOL_ALIGNMENT), POOL_ALIGNMENT));
    for (int i = 0; i < residents.count; i++) {
        Need *need = map_get(&merger->needs, residents.at[i]->buffer);
        if (need)
            need->offset = is_literal(need->bytes) ? make_index(ctx, residents.at[i]->lifetime.offset) : total;
        if (!need || is_literal(need->bytes))
            continue;
        /* A size may be negative where a branch keeps its allocation from being reached. */
        const Node *bytes = simplify_index(ctx, facts, make_binary(ctx, OP_MAX, need->bytes, make_index(ctx, 0)));
        total = index_op(ctx, OP_ADD, total,
                         index_affine(ctx, index_ceil_div(ctx, bytes, POOL_ALIGNMENT), POOL_ALIGNMENT, 0));
    }
    return total;
}

static const Node *view_pool(Rewriter *rewriter, const Node *node)
{
    const Merger *merger = rewriter->state;
    if (!is_dynamic(node))
        return node;
    const Need *need = map_get(&merger->needs, node->in.at[0]);
    return make_op(rewriter->ctx, OP_VIEW, NODES(node->in.at[0], merger->pool, need->offset));
}

static const Node *merge_in_launch(Context *ctx, Launch launch, void *kernel)
{
    const Node *whole = make_launch(ctx, &launch);
    if (!needs_pool(ctx, launch.body))
        return whole;
    Merger merger = {ctx, find_variation(ctx, kernel, launch)};
    const Facts *facts = kernel_facts(ctx, kernel);
    find_needs(&merger, whole, facts, false);
    const Node *bytes = place_needs(&merger, find_residents(ctx, whole, false), facts);
    merger.pool = make_var(ctx, "pool", tensor_type(ctx, DTYPE_U8, NODES(bytes)));
    const Node *body = rewrite(&(Rewriter){ctx, &merger, skip_expressions, view_pool}, launch.body);
    launch.body = make_seq(ctx, NODES(make_named(ctx, OP_ALLOCATE, SCOPE_SHARED_DYNAMIC, NODES(merger.pool)), body));
    return make_launch(ctx, &launch);
}

static const Function *merge_dynamic_shared(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_launches(ctx, kernel, merge_in_launch, (void *)kernel);
}

const Pass merge_dynamic_shared_pass = {"MergeDynamicSharedMemoryAllocations",
                                        "make the shared buffers that are sized at the launch views of one pool",
                                        FORM_LOOPS, .on_function = merge_dynamic_shared};
