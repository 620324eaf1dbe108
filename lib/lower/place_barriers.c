/*
 * Each statement is summed up by the touches that it may make before its first barrier, and after its last. A barrier
 * goes as late as it can, just before the statement that needs it, where it also serves as many later ones as possible.
 */
#include "ir/rewrite.h"
#include "lower/barriers.h"
#include "lower/facts.h"
#include "lower/hazards.h"
#include "support/text.h"

typedef VECTOR(const Touch *) Touches;

typedef struct Piece {
    const Node *statement;
    Touches first, last;
    bool waits; /* every way through it has a barrier */
} Piece;

typedef VECTOR(Piece) Pieces;

typedef struct Placer {
    Context *ctx;
    SyncRule rule;
    Variation *variation;
    Hazards *hazards;
} Placer;

typedef struct Where {
    const Guard *guards;
    const Facts *facts;
    int depth;
} Where;

static bool is_watched(const Placer *placer, const Node *buffer)
{
    const Variable *storage = variable_of(placer->variation, storage_behind(placer->variation, buffer));
    Tags sharers = sharing_tags(placer->variation, buffer);
    if (!storage->is_written || !(sharers & placer->rule.apart & placer->variation->tags))
        return false;
    const char *scope = sharers == ALL_TAGS ? SCOPE_GLOBAL : storage->declaration->text;
    return placer->rule.scope ? string_equal(scope, placer->rule.scope) : is_group_scope(scope);
}

static void add_touches(Context *ctx, Touches *to, Touches more)
{
    for (int i = 0; i < more.count; i++)
        PUSH(ctx, *to, more.at[i]);
}

static void add_reads(const Placer *placer, Touches *reads, const Node *value, const Guard *guards, Map *seen)
{
    Context *ctx = placer->ctx;
    if (value->type->kind != TYPE_SCALAR || value->in.count == 0 || map_get(seen, value))
        return;
    map_put(ctx, seen, value, value);
    if (value->op == OP_LOAD && is_watched(placer, access_buffer(value)))
        PUSH(ctx, *reads, make_touch(placer->hazards, value, guards));
    for (int i = 0; i < value->in.count; i++) {
        if (value->op == OP_COND && i > 0)
            add_reads(placer, reads, value->in.at[i], guard_condition(ctx, guards, value->in.at[0], i == 1), &(Map){0});
        else
            add_reads(placer, reads, value->in.at[i], guards, seen);
    }
}

/* What a statement's own operands read, and not the statements inside it. */
static Touches reads_of(const Placer *placer, const Node *statement, Where where)
{
    Touches reads = {0};
    Map seen = {0};
    for (int i = 0; i < statement->in.count && statement->op != OP_PRAGMA; i++)
        add_reads(placer, &reads, statement->in.at[i], where.guards, &seen);
    return reads;
}

static _Noreturn void refuse_hazard(Context *ctx, const Touch *touch, const Node *statement)
{
    point_at_origin(ctx, statement->origin);
    fail(ctx, TENON_INVALID_INPUT,
         "one work-item writes an element of \"%s\" that another reads in the same launch; use two launches, or "
         "--config tir.detect_global_barrier=true",
         touch->storage->name);
}

static bool needs_barrier(const Placer *placer, Touches earlier, const Piece *piece, Timing timing)
{
    for (int i = 0; i < earlier.count; i++) {
        for (int j = 0; j < piece->first.count; j++) {
            const Touch *later = piece->first.at[j];
            if (placer->rule.only_refuses && earlier.at[i]->is_write == later->is_write)
                continue;
            Answer answer = touches_collide(placer->hazards, earlier.at[i], later, timing);
            if (placer->rule.only_refuses && answer == ANSWER_YES)
                refuse_hazard(placer->ctx, later, piece->statement);
            if (!placer->rule.only_refuses && answer != ANSWER_NO)
                return true;
        }
    }
    return false;
}

static Piece new_barrier(const Placer *placer)
{
    return (Piece){make_named(placer->ctx, OP_BARRIER, placer->rule.barrier, NO_NODES), .waits = true};
}

/* Brings the summary of some statements up to date with the one that follows them. */
static void follow(Context *ctx, Piece *summary, const Piece *next)
{
    if (!summary->waits)
        add_touches(ctx, &summary->first, next->first);
    if (next->waits)
        summary->last = (Touches){0};
    add_touches(ctx, &summary->last, next->last);
    summary->waits |= next->waits;
}

static Piece join_pieces(Context *ctx, Pieces pieces)
{
    Piece whole = {0};
    NodeVector statements = {0};
    for (int i = 0; i < pieces.count; i++) {
        follow(ctx, &whole, &pieces.at[i]);
        PUSH(ctx, statements, pieces.at[i].statement);
    }
    whole.statement = make_seq(ctx, AS_NODES(statements));
    return whole;
}

/* Statements in a row, so far. */
typedef struct Run {
    Pieces pieces;
    Piece summary;
} Run;

static void append(const Placer *placer, Run *run, Piece piece, Where where)
{
    if (needs_barrier(placer, run->summary.last, &piece, (Timing){where.depth}))
        append(placer, run, new_barrier(placer), where);
    PUSH(placer->ctx, run->pieces, piece);
    follow(placer->ctx, &run->summary, &piece);
}

static void place(const Placer *placer, Run *run, const Node *statement, Where where);

/* `node` with those of its operands that read watched memory computed beforehand. */
static const Node *hold_operands(const Placer *placer, Run *run, const Node *node, Where where)
{
    Nodes operands = node->in;
    for (int i = 0; i < operands.count; i++) {
        const Node *operand = operands.at[i];
        Touches reads = {0};
        NodeVector lets = {0};
        add_reads(placer, &reads, operand, NULL, &(Map){0});
        if (reads.count > 0 && operand->op == OP_RAMP) {
            operand = hold_operands(placer, run, operand, where);
        } else if (reads.count > 0) {
            operand = hold_value(placer->variation, "held", operand, where.depth, &lets);
            place(placer, run, lets.at[0], where);
        }
        operands = nodes_replace(placer->ctx, operands, i, operand);
    }
    return node_with(placer->ctx, node, operands);
}

/* No barrier can order the work-items within one store. That is harmless only if they all store the same value. */
static void check_writers(const Placer *placer, const Touch *write, const Node *value, Where where, Map *seen)
{
    Context *ctx = placer->ctx;
    if (is_tensor(value) || value->op == OP_RAMP || value->op == OP_COND || map_get(seen, value))
        return;
    map_put(ctx, seen, value, value);
    if (value->type != scalar_type(ctx, DTYPE_INDEX)) {
        for (int i = 0; i < value->in.count; i++)
            check_writers(placer, write, value->in.at[i], where, seen);
    } else if (write->guards == where.guards && (varies_with(placer->variation, value) & placer->rule.apart) &&
               writers_disagree(placer->hazards, write, value, where.depth) == ANSWER_YES) {
        fail(ctx, TENON_INVALID_INPUT,
             "several work-items store different values in one element of \"%s\" at once; give each an element of its "
             "own, or let only one of them store",
             write->buffer->name);
    }
}

static void place_simple(const Placer *placer, Run *run, const Node *statement, Where where)
{
    Context *ctx = placer->ctx;
    bool is_call = statement->op == OP_INVOKE || statement->op == OP_CALL_PACKED;
    Piece writes = {statement};
    for (int i = 0; i < statement->in.count && (is_call || statement->op == OP_STORE); i++) {
        const Node *operand = statement->in.at[i];
        if (is_tensor(operand) && is_watched(placer, operand))
            PUSH(ctx, writes.first, make_touch(placer->hazards, is_call ? operand : statement, where.guards));
    }
    if (writes.first.count > 0 && !is_call && !placer->rule.only_refuses)
        check_writers(placer, writes.first.at[0], stored_value(statement), where, &(Map){0});
    Touches touches = reads_of(placer, statement, where);
    if (needs_barrier(placer, touches, &writes, (Timing){where.depth})) {
        place_simple(placer, run, hold_operands(placer, run, statement, where), where);
        return;
    }
    add_touches(ctx, &touches, writes.first);
    append(placer, run, (Piece){statement, touches, touches}, where);
}

/* An arm of a branch, which starts while `pending` touches may still be under way. */
static Piece place_arm(const Placer *placer, const Node *branch, int position, Touches pending, Where where)
{
    Context *ctx = placer->ctx;
    where.guards = guard_condition(ctx, where.guards, branch->in.at[0], position == 1);
    where.facts = facts_inside(ctx, where.facts, branch, position);
    Run run = {0};
    add_touches(ctx, &run.summary.last, pending);
    place(placer, &run, branch->in.at[position], where);
    return join_pieces(ctx, run.pieces);
}

/* Where the work-items part ways, both arms run, one after the other. */
static void place_branch(const Placer *placer, Run *run, const Node *branch, Where where)
{
    Context *ctx = placer->ctx;
    bool takes_both = control_varies_with(placer->variation, branch) & placer->rule.within;
    Touches reads = reads_of(placer, branch, where);
    Piece test = {.first = reads, .last = reads};
    Piece whole = {0}, other = {0};
    follow(ctx, &whole, &test);
    follow(ctx, &other, &test);
    Piece then = place_arm(placer, branch, 1, reads, where);
    follow(ctx, &whole, &then);
    Piece otherwise = place_arm(placer, branch, 2, takes_both ? whole.last : reads, where);
    follow(ctx, takes_both ? &whole : &other, &otherwise);
    if (!takes_both) {
        add_touches(ctx, &whole.first, otherwise.first);
        add_touches(ctx, &whole.last, other.last);
        whole.waits &= other.waits;
    }
    whole.statement = node_with(ctx, branch, NODES(branch->in.at[0], then.statement, otherwise.statement));
    append(placer, run, whole, where);
}

/* A loop's body, with a barrier before the first piece that may not overlap the end of an earlier iteration. */
static Piece close_loop(const Placer *placer, const Run *body, Timing timing)
{
    Pieces pieces = {0};
    bool has_waited = false;
    for (int i = 0; i < body->pieces.count; i++) {
        const Piece *piece = &body->pieces.at[i];
        if (!has_waited && needs_barrier(placer, body->summary.last, piece, timing)) {
            PUSH(placer->ctx, pieces, new_barrier(placer));
            has_waited = true;
        }
        PUSH(placer->ctx, pieces, *piece);
        has_waited |= piece->waits;
    }
    return join_pieces(placer->ctx, pieces);
}

static void place_loop(const Placer *placer, Run *run, const Node *node, Where where)
{
    Context *ctx = placer->ctx;
    node = hold_operands(placer, run, node, where);
    Loop loop = loop_parts(node);
    Where inside = {guard_range(ctx, where.guards, loop.var, loop.begin, loop.end),
                    facts_inside(ctx, where.facts, node, 3), where.depth + 1};
    Run body = {0};
    place(placer, &body, loop.body, inside);
    Piece whole = close_loop(placer, &body, (Timing){where.depth, loop.var, body.summary.waits});
    whole.statement = node_with_operand(ctx, node, 3, whole.statement);
    whole.waits &= range_of(ctx, where.facts, make_binary(ctx, OP_SUB, loop.end, loop.begin)).low > 0;
    append(placer, run, whole, where);
}

static bool is_enough(const Placer *placer, const Node *barrier)
{
    /* One without a scope covers all memory, but still only one group. */
    if (!barrier->text)
        return placer->rule.only_refuses || !(placer->rule.apart & GROUP_TAGS);
    return is_group_scope(placer->rule.barrier) ? is_group_scope(barrier->text)
                                                : string_equal(barrier->text, placer->rule.barrier);
}

static void place(const Placer *placer, Run *run, const Node *statement, Where where)
{
    Context *ctx = placer->ctx;
    const Origin *outer = ctx->origin;
    ctx->origin = statement->origin ? statement->origin : outer;
    if (statement->op == OP_SEQ) {
        for (int i = 0; i < statement->in.count; i++)
            place(placer, run, statement->in.at[i], where);
    } else if (statement->op == OP_FOR) {
        place_loop(placer, run, statement, where);
    } else if (statement->op == OP_IF) {
        place_branch(placer, run, statement, where);
    } else if (statement->op == OP_BARRIER) {
        append(placer, run, (Piece){statement, .waits = is_enough(placer, statement)}, where);
    } else {
        place_simple(placer, run, statement, where);
    }
    ctx->origin = outer;
}

static bool touches_watched_memory(const Placer *placer, const Node *body)
{
    Nodes variables = find_nodes(placer->ctx, body, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (is_tensor(variables.at[i]) && is_watched(placer, variables.at[i]))
            return true;
    return false;
}

Launch place_barriers(Context *ctx, const Function *kernel, Launch launch, SyncRule rule)
{
    Placer placer = {ctx, rule, find_variation(ctx, kernel, launch)};
    if (!touches_watched_memory(&placer, launch.body))
        return launch;
    Where where = {.facts = kernel_facts(ctx, kernel)};
    for (int i = 0; i < launch.axes.count; i++) {
        Loop axis = launch.axes.at[i];
        where.guards = guard_range(ctx, where.guards, axis.var, axis.begin, axis.end);
        where.facts = assume_loop(ctx, where.facts, axis.var, axis.begin, axis.end);
    }
    placer.hazards = hazards_new(placer.variation, where.facts, rule.apart, rule.within);
    Run run = {0};
    place(&placer, &run, launch.body, where);
    hazards_free(placer.hazards);
    if (rule.only_refuses)
        return launch;
    launch.body = join_pieces(ctx, run.pieces).statement;
    return lift_barriers(ctx, kernel, launch, rule);
}
