/*
 * Cuts a loop where a `likely` condition inside it becomes certain, so that most iterations run without testing it.
 * That separates a convolution's edges from its interior, a short last tile from the full ones, and the parts of a
 * concatenation. Unrolled loops stay whole, since the C compiler decides their conditions. No `likely` mark is left.
 */
#include <inttypes.h>

#include "ir/threads.h"
#include "lower/pragmas.h"
#include "lower/simplify.h"
#include "pipeline/passes.h"
#include "support/number.h"
#include "support/text.h"

enum { FEW_PARALLEL_ITERATIONS = 8 };

typedef struct Cuts {
    Context *ctx;
    Loop loop;
    IntVector points; /* distinct */
    Range certain;    /* where every condition holds */
} Cuts;

static void add_cut(Cuts *cuts, const Facts *facts, const Node *condition)
{
    Context *ctx = cuts->ctx;
    const Node *margin = comparison_margin(ctx, condition);
    int64_t stride = 0;
    if (!margin || !index_stride(ctx, margin, cuts->loop.var, &stride) || stride == 0)
        return;
    int64_t least = range_of(ctx, facts, substitute(ctx, margin, NODES(cuts->loop.var), NODES(make_index(ctx, 0)))).low;
    if (least == -RANGE_LIMIT)
        return;
    int64_t point = stride > 0 ? ceil_div(-least, stride) : floor_div(least, -stride) + 1;
    if (point <= cuts->loop.begin->value.integer || point >= cuts->loop.end->value.integer)
        return;
    if (stride > 0)
        cuts->certain.low = max_int(cuts->certain.low, point);
    else
        cuts->certain.high = min_int(cuts->certain.high, point - 1);
    if (ints_find(AS_INTS(cuts->points), point) < 0)
        PUSH(ctx, cuts->points, point);
}

/* Each variable is bound once, so the bounds of every loop inside can be assumed together. */
static Cuts find_cuts(Context *ctx, const Facts *facts, Loop loop)
{
    Cuts cuts = {ctx, loop, .certain = {loop.begin->value.integer, loop.end->value.integer - 1}};
    Nodes inner = find_nodes(ctx, loop.body, OP_FOR);
    for (int i = 0; i < inner.count; i++)
        facts = assume_loop(ctx, facts, inner.at[i]->in.at[0], inner.at[i]->in.at[1], inner.at[i]->in.at[2]);
    Nodes marks = find_nodes(ctx, loop.body, OP_LIKELY);
    for (int i = 0; i < marks.count; i++) {
        NodeVector conditions = {0};
        split_conjunction(ctx, marks.at[i]->in.at[0], &conditions);
        for (int j = 0; j < conditions.count; j++)
            add_cut(&cuts, facts, conditions.at[j]);
    }
    return cuts;
}

static const Node *describe_piece(Context *ctx, const Cuts *cuts, int64_t begin, int64_t end)
{
    const char *range = end - begin == 1 ? string_printf(ctx, "%" PRId64, begin)
                                         : string_printf(ctx, "%" PRId64 " to %" PRId64, begin, end - 1);
    const char *place = begin < cuts->certain.low      ? "at the leading edge"
                        : end - 1 > cuts->certain.high ? "at the trailing edge"
                                                       : "clear of the edges";
    return make_named(ctx, OP_NOTE, string_printf(ctx, "%s = %s: %s", cuts->loop.var->name, range, place), NO_NODES);
}

static const Node *partition_loop(const Place *place, const Node *node);

static const Node *unmark(const Place *place, const Node *node)
{
    (void)place;
    return node->op == OP_LIKELY ? node->in.at[0] : node;
}

static FactHooks hooks_with(const Options *options)
{
    return (FactHooks){partition_loop, unmark, (void *)options};
}

/* One piece of a loop, with variables of its own, and the loops inside it partitioned in turn. */
static const Node *finish_piece(const Place *place, Loop piece)
{
    Context *ctx = place->ctx;
    if (config_value(place->state, CONFIG_KEEP_PARTITIONED_LOOP) &&
        is_int(index_op(ctx, OP_SUB, piece.end, piece.begin), 1))
        piece = with_pragma(ctx, piece, PRAGMA_KEEP_LOOP);
    const Node *copy = clone_statement(ctx, simplify(ctx, place->facts, make_for(ctx, piece)));
    return rewrite_with_facts(ctx, place->facts, copy, hooks_with(place->state));
}

/* Under a hint, every condition counts as likely. */
static const Node *mark_conditions(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if ((node->op != OP_IF && node->op != OP_COND && node->op != OP_SELECT) || node->in.at[0]->type->lanes > 1)
        return node;
    NodeVector conditions = {0};
    split_conjunction(ctx, node->in.at[0], &conditions);
    for (int i = 0; i < conditions.count; i++)
        if (conditions.at[i]->op != OP_LIKELY)
            conditions.at[i] = make_unary(ctx, OP_LIKELY, conditions.at[i]);
    return node_with(ctx, node, nodes_replace(ctx, node->in, 0, make_all(ctx, AS_NODES(conditions))));
}

/* The iterations in which a condition holds throughout the inner loops, narrowed into `certain`. False if unknown. */
static bool narrow_to_certain(Context *ctx, const Node *condition, const LoopVector *inner, Loop *certain)
{
    const Node *margin = comparison_margin(ctx, condition);
    int64_t stride = 0;
    if (!margin || !index_stride(ctx, margin, certain->var, &stride) || stride == 0)
        return false;
    Span rest = {0};
    span_include(ctx, &rest, substitute(ctx, margin, NODES(certain->var), NODES(make_index(ctx, 0))), inner);
    if (rest.is_unknown || contains(ctx, rest.low, certain->var))
        return false;
    if (stride > 0)
        certain->begin =
            index_op(ctx, OP_MAX, certain->begin, index_ceil_div(ctx, index_affine(ctx, rest.low, -1, 0), stride));
    else
        certain->end =
            index_op(ctx, OP_MIN, certain->end, index_ceil_div(ctx, index_affine(ctx, rest.low, 1, 1), -stride));
    return true;
}

/* With symbolic sizes there are three pieces, any of which may be empty; only the middle one loses its conditions. */
static const Node *partition_symbolically(const Place *place, Loop loop)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    LoopVector inner = {0};
    Nodes loops = find_nodes(ctx, loop.body, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        PUSH(ctx, inner, loop_parts(loops.at[i]));
    Nodes marks = find_nodes(ctx, loop.body, OP_LIKELY);
    Loop middle = loop;
    Rewriter settled = {ctx};
    Rewriter unmarked = {ctx};
    bool is_fixed = find_nodes(ctx, loop.body, OP_LET).count == 0 &&
                    find_nodes(ctx, make_binary(ctx, OP_SUB, loop.end, loop.begin), OP_LOAD).count == 0;
    for (int i = 0; i < marks.count && is_fixed; i++) {
        if (!narrow_to_certain(ctx, marks.at[i]->in.at[0], &inner, &middle))
            continue;
        map_put(ctx, &settled.done, marks.at[i], make_bool(ctx, true));
        map_put(ctx, &unmarked.done, marks.at[i], marks.at[i]->in.at[0]);
    }
    if (!settled.done.entries)
        return NULL;
    middle.begin = simplify_index(
        ctx, facts, make_binary(ctx, OP_MIN, middle.begin, make_binary(ctx, OP_MAX, loop.end, loop.begin)));
    middle.end = simplify_index(ctx, facts, make_binary(ctx, OP_MAX, middle.end, middle.begin));
    middle.body = rewrite(&settled, loop.body);
    Loop pieces[] = {{loop.var, loop.begin, middle.begin, rewrite(&unmarked, loop.body), loop.kind, loop.lanes},
                     middle,
                     {loop.var, middle.end, loop.end, rewrite(&unmarked, loop.body), loop.kind, loop.lanes}};
    NodeVector statements = {0};
    for (int i = 0; i < COUNT_OF(pieces); i++)
        PUSH(ctx, statements, finish_piece(place, pieces[i]));
    return make_seq(ctx, AS_NODES(statements));
}

static const Node *partition_loop(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    Loop loop = node->op == OP_FOR ? loop_parts(node) : (Loop){0};
    if (!loop.var || loop.kind == LOOP_UNROLLED || is_bound_kind(loop.kind))
        return NULL;
    /* Where the pieces end may differ between work-items, and they must all reach the same all-reduce. */
    if (has_meeting(ctx, loop.body) && (!is_literal(loop.begin) || !is_literal(loop.end)))
        return NULL;
    bool is_hinted = pragma_number(ctx, loop, PRAGMA_PARTITION_HINT, 0) != 0;
    if (is_hinted)
        loop.body =
            rewrite(&(Rewriter){ctx, .after = mark_conditions}, without_pragma(ctx, loop, PRAGMA_PARTITION_HINT).body);
    if (!is_literal(loop.begin) || !is_literal(loop.end))
        return partition_symbolically(place, loop);
    if (!is_hinted && !config_value(place->state, CONFIG_PARTITION_CONST_LOOP))
        return NULL;
    /* Pieces run one after the other, which would leave threads idle. */
    if (loop.kind == LOOP_PARALLEL && loop.end->value.integer - loop.begin->value.integer <= FEW_PARALLEL_ITERATIONS)
        return NULL;
    Cuts cuts = find_cuts(ctx, facts, loop);
    if (cuts.points.count == 0)
        return NULL;
    PUSH(ctx, cuts.points, loop.end->value.integer);
    Ints ends = ints_pick(ctx, AS_INTS(cuts.points), ints_sorting_order(ctx, AS_INTS(cuts.points)));

    /* Copies of a whole tile look alike, so each is labelled. */
    bool has_tiles = find_nodes(ctx, loop.body, OP_ALLOCATE).count > 0;
    NodeVector pieces = {0};
    for (int i = 0; i < ends.count; i++) {
        loop.end = make_index(ctx, ends.at[i]);
        if (has_tiles)
            PUSH(ctx, pieces, describe_piece(ctx, &cuts, loop.begin->value.integer, ends.at[i]));
        PUSH(ctx, pieces, finish_piece(place, loop));
        loop.begin = loop.end;
    }
    return make_seq(ctx, AS_NODES(pieces));
}

static const Function *partition_loops(Context *ctx, const Options *options, const Function *kernel)
{
    return rewrite_kernel_with_facts(ctx, kernel, hooks_with(options));
}

const Pass loop_partition_pass = {"LoopPartition", "cut loops where their likely conditions become certain", FORM_LOOPS,
                                  .on_function = partition_loops};
