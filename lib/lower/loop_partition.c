/*
 * Cuts a loop where a `likely` condition inside it becomes certain, so that most iterations run without testing it.
 * That separates a convolution's edges from its interior, a short last tile from the full ones, and the parts of a
 * concatenation. Unrolled loops stay whole, since the C compiler decides their conditions. No `likely` mark is left.
 * A loop over work-groups of one item cannot be cut, so its pieces become the arms of a branch inside the launch.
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
    facts = assume_loops(ctx, facts, loops_in(ctx, loop.body));
    Nodes marks = find_nodes(ctx, loop.body, OP_LIKELY);
    for (int i = 0; i < marks.count; i++) {
        NodeVector conditions = {0};
        split_conjunction(ctx, marks.at[i]->in.at[0], &conditions);
        for (int j = 0; j < conditions.count; j++)
            add_cut(&cuts, facts, conditions.at[j]);
    }
    return cuts;
}

static const char *const places[] = {"at the leading edge", "clear of the edges", "at the trailing edge"};

static const Node *describe_piece(Context *ctx, const Cuts *cuts, int64_t begin, int64_t end)
{
    const char *range = end - begin == 1 ? string_printf(ctx, "%" PRId64, begin)
                                         : string_printf(ctx, "%" PRId64 " to %" PRId64, begin, end - 1);
    const char *place = places[begin < cuts->certain.low ? 0 : end - 1 > cuts->certain.high ? 2 : 1];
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
    return node_with_operand(ctx, node, 0, make_all(ctx, AS_NODES(conditions)));
}

/* The normal form cannot tell that n / 8 is at most (n + 7) / 8, so quotients are compared by their dividends. */
static const Node *lesser_end(Context *ctx, const Node *a, const Node *b)
{
    if (a->op == OP_FLOOR_DIV && b->op == OP_FLOOR_DIV && a->in.at[1] == b->in.at[1] && is_literal(a->in.at[1]) &&
        a->in.at[1]->value.integer > 0)
        return index_op(ctx, OP_FLOOR_DIV, index_op(ctx, OP_MIN, a->in.at[0], b->in.at[0]), a->in.at[1]);
    return a->op == OP_MIN && a->in.at[1] == b ? a : index_op(ctx, OP_MIN, a, b);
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
        certain->end = lesser_end(ctx, certain->end, index_ceil_div(ctx, index_affine(ctx, rest.low, 1, 1), -stride));
    return true;
}

/* The iterations in which the conditions are certain, and the body for the others. False if there are no such. */
static bool find_middle(const Place *place, Loop loop, Loop *found, const Node **edge_body)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    LoopVector inner = loops_in(ctx, loop.body);
    Nodes marks = find_nodes(ctx, loop.body, OP_LIKELY);
    Loop middle = loop;
    Rewriter settled = {ctx};
    Rewriter unmarked = {ctx};
    bool is_fixed = find_nodes(ctx, loop.body, OP_LET).count == 0 &&
                    !reads_memory(ctx, make_binary(ctx, OP_SUB, loop.end, loop.begin));
    for (int i = 0; i < marks.count && is_fixed; i++) {
        if (!narrow_to_certain(ctx, marks.at[i]->in.at[0], &inner, &middle))
            continue;
        map_put(ctx, &settled.done, marks.at[i], make_bool(ctx, true));
        map_put(ctx, &unmarked.done, marks.at[i], marks.at[i]->in.at[0]);
    }
    if (!settled.done.entries)
        return false;
    middle.begin = simplify_index(
        ctx, facts, make_binary(ctx, OP_MIN, middle.begin, make_binary(ctx, OP_MAX, loop.end, loop.begin)));
    middle.end = simplify_index(ctx, facts, make_binary(ctx, OP_MAX, middle.end, middle.begin));
    middle.body = rewrite(&settled, loop.body);
    *found = middle;
    *edge_body = rewrite(&unmarked, loop.body);
    return true;
}

/* With symbolic sizes there are three pieces, any of which may be empty; only the middle one loses its conditions. */
static const Node *partition_symbolically(const Place *place, Loop loop)
{
    Context *ctx = place->ctx;
    Loop middle = {0};
    const Node *edge_body = NULL;
    if (!find_middle(place, loop, &middle, &edge_body))
        return NULL;
    Loop pieces[] = {{loop.var, loop.begin, middle.begin, edge_body, loop.kind, loop.lanes},
                     middle,
                     {loop.var, middle.end, loop.end, edge_body, loop.kind, loop.lanes}};
    NodeVector statements = {0};
    bool has_tiles = find_nodes(ctx, loop.body, OP_ALLOCATE).count > 0;
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        const Node *piece = finish_piece(place, pieces[i]);
        if (has_tiles && !is_nothing(piece))
            PUSH(ctx, statements,
                 make_named(ctx, OP_NOTE, string_printf(ctx, "%s: %s", loop.var->name, places[i]), NO_NODES));
        PUSH(ctx, statements, piece);
    }
    return make_seq(ctx, AS_NODES(statements));
}

static Ints piece_ends(Context *ctx, Cuts *cuts)
{
    PUSH(ctx, cuts->points, cuts->loop.end->value.integer);
    return ints_sorted(ctx, AS_INTS(cuts->points));
}

static const Node *branch_on_groups(const Place *place, LoopVector axes, const Node *body);

/* The body for those groups of the first axis where `condition` is as `holds` says. */
static const Node *group_arm(const Place *place, LoopVector axes, const Node *body, const Node *condition, bool holds)
{
    Context *ctx = place->ctx;
    Place inside = {ctx, assume_condition(ctx, place->facts, condition, holds), place->state};
    LoopVector rest = {axes.at + 1, axes.count - 1};
    return branch_on_groups(&inside, rest, clone_statement(ctx, simplify(ctx, inside.facts, body)));
}

static const Node *branch_on_cuts(const Place *place, LoopVector axes, const Node *body, Ints ends)
{
    Context *ctx = place->ctx;
    const Node *is_first = make_binary(ctx, OP_LT, axes.at[0].var, make_index(ctx, ends.at[0]));
    const Node *first = group_arm(place, axes, body, is_first, true);
    if (ends.count == 1)
        return first;
    Place beyond = {ctx, assume_condition(ctx, place->facts, is_first, false), place->state};
    const Node *others = branch_on_cuts(&beyond, axes, body, (Ints){ends.at + 1, ends.count - 1});
    return make_op(ctx, OP_IF, NODES(is_first, first, others));
}

/* The facts have the ranges of all the axes. */
static const Node *branch_on_groups(const Place *place, LoopVector axes, const Node *body)
{
    Context *ctx = place->ctx;
    if (axes.count == 0)
        return rewrite_with_facts(ctx, place->facts, body, hooks_with(place->state));
    LoopVector rest = {axes.at + 1, axes.count - 1};
    Loop loop = axes.at[0];
    loop.body = make_launch(ctx, &(Launch){rest, body});
    if (is_literal(loop.end)) {
        Cuts cuts = find_cuts(ctx, place->facts, loop);
        bool is_cut = cuts.points.count > 0 && config_value(place->state, CONFIG_PARTITION_CONST_LOOP);
        return is_cut ? branch_on_cuts(place, axes, body, piece_ends(ctx, &cuts)) : branch_on_groups(place, rest, body);
    }
    Loop middle = {0};
    const Node *edge_body = NULL;
    if (!find_middle(place, loop, &middle, &edge_body))
        return branch_on_groups(place, rest, body);
    const Node *is_inside = make_all(
        ctx, NODES(make_binary(ctx, OP_GE, loop.var, middle.begin), make_binary(ctx, OP_LT, loop.var, middle.end)));
    const Node *inside = group_arm(place, axes, launch_parts(ctx, middle.body).body, is_inside, true);
    const Node *outside = group_arm(place, axes, launch_parts(ctx, edge_body).body, is_inside, false);
    return make_op(ctx, OP_IF, NODES(is_inside, inside, outside));
}

/* Copies of a body would each take shared memory, and items that work together must stay on one path. */
static bool items_work_together(Context *ctx, const Node *launch)
{
    Nodes parts = subnodes(ctx, launch);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_BARRIER || parts.at[i]->op == OP_ALLREDUCE ||
            (parts.at[i]->op == OP_ALLOCATE && is_group_scope(parts.at[i]->text)))
            return true;
    return false;
}

static const Node *partition_launch(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    Launch launch = launch_parts(ctx, node);
    /* ThreadSyncGlobal would run all of one copy before the other, so groups that pass values need a single one. */
    if (items_work_together(ctx, node) || config_value(place->state, CONFIG_GLOBAL_BARRIER) ||
        has_bound_loops(ctx, launch.body))
        return rewrite_with_facts(ctx, place->facts, node, (FactHooks){.after = unmark});
    Place inside = {ctx, assume_loops(ctx, place->facts, launch.axes), place->state};
    /* Where a group has many items, each tests its few conditions at little cost, and one copy reads better. */
    bool has_items = is_item_kind(LAST(launch.axes).kind);
    launch.body = branch_on_groups(&inside, has_items ? (LoopVector){0} : launch.axes, launch.body);
    return make_launch(ctx, &launch);
}

static const Node *partition_loop(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    Loop loop = node->op == OP_FOR ? loop_parts(node) : (Loop){0};
    if (!loop.var || loop.kind == LOOP_UNROLLED)
        return NULL;
    if (is_bound_kind(loop.kind))
        return partition_launch(place, node);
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
    Ints ends = piece_ends(ctx, &cuts);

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
