/*
 * Every work-item that waits for others must reach the same barriers as they do. A branch that only some of them take
 * is cut into one for each stretch between its barriers, and the loops and branches around those move outside it.
 */
#include "ir/rewrite.h"
#include "lower/barriers.h"
#include "support/text.h"

typedef struct Lifter {
    Context *ctx;
    SyncRule rule;
    Variation *variation;
    Map guarded; /* the variables that only mean something to the work-items that take some branch */
} Lifter;

bool holds_barrier(Context *ctx, const Node *statement, const char *scope)
{
    Nodes barriers = find_nodes(ctx, statement, OP_BARRIER);
    for (int i = 0; i < barriers.count; i++)
        if (string_equal(barriers.at[i]->text, scope))
            return true;
    return false;
}

void check_barriers(Context *ctx, const Function *kernel, Launch launch)
{
    if (find_nodes(ctx, launch.body, OP_BARRIER).count == 0)
        return;
    Variation *variation = find_variation(ctx, kernel, launch);
    Nodes parts = subnodes(ctx, launch.body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        Tags tags = part->op == OP_IF || part->op == OP_FOR ? control_varies_with(variation, part) & ITEM_TAGS : 0;
        Nodes barriers = tags ? find_nodes(ctx, part, OP_BARRIER) : NO_NODES;
        if (barriers.count == 0)
            continue;
        ctx->origin = barriers.at[0]->origin;
        fail(ctx, TENON_INVALID_INPUT,
             "every work-item of a group must reach this barrier, but the %s around it depends on %s; move the barrier "
             "out, or leave it to ThreadSync",
             part->op == OP_IF ? "branch" : "loop", tag_text(tags));
    }
}

/* Whether the work-items that a branch leaves out can evaluate this too, and get what the others do. */
static bool is_safe_for_all(const Lifter *lifter, const Node *expression)
{
    Nodes parts = subnodes(lifter->ctx, expression);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        bool divides = part->op == OP_FLOOR_DIV || part->op == OP_FLOOR_MOD;
        if (part->op == OP_LOAD || map_get(&lifter->guarded, part) || (divides && !is_literal(part->in.at[1])))
            return false;
    }
    return true;
}

/* A declaration for every work-item. Those that fail the condition get 0 for a value that may not be there. */
static const Node *declare_for_all(Lifter *lifter, const Node *condition, const Node *declaration)
{
    Context *ctx = lifter->ctx;
    const Node *value = LAST(declaration->in);
    bool is_safe = declaration->op == OP_VIEW ? is_literal(value) : is_safe_for_all(lifter, value);
    if (declaration->op == OP_ALLOCATE || is_safe)
        return declaration;
    const Node *zero = make_number(ctx, dtype_of(value), 0);
    zero = value->type->lanes > 1 ? make_splat(ctx, zero, value->type->lanes) : zero;
    value = make_op(ctx, OP_COND, NODES(condition, value, zero));
    map_put(ctx, &lifter->guarded, declaration->in.at[0], declaration);
    return node_with_operand(ctx, declaration, declaration->in.count - 1, value);
}

static const Node *guard_stretches(Lifter *lifter, const Node *condition, const Node *statement);

/* Only those that meet the condition can tell which arm to take, so the others wait at the barriers of both. */
static const Node *guard_both_arms(Lifter *lifter, const Node *condition, const Node *branch)
{
    Context *ctx = lifter->ctx;
    NodeVector statements = {0};
    const Node *test = make_op(ctx, OP_COND, NODES(condition, branch->in.at[0], make_bool(ctx, false)));
    const Node *takes = hold_value(lifter->variation, "takes", test, 0, &statements);
    const Node *declines = make_binary(ctx, OP_AND, condition, make_unary(ctx, OP_NOT, takes));
    PUSH(ctx, statements, guard_stretches(lifter, takes, branch->in.at[1]));
    PUSH(ctx, statements, guard_stretches(lifter, declines, branch->in.at[2]));
    return make_seq(ctx, AS_NODES(statements));
}

/* A barrier, or a loop or a branch around some, with the condition moved inside. */
static const Node *guard_inside(Lifter *lifter, const Node *condition, const Node *statement)
{
    Context *ctx = lifter->ctx;
    if (statement->op == OP_IF && !is_safe_for_all(lifter, statement->in.at[0]))
        return guard_both_arms(lifter, condition, statement);
    NodeVector operands = {0};
    for (int i = 0; i < statement->in.count; i++) {
        const Node *operand = statement->in.at[i];
        if (operand->type->kind == TYPE_STATEMENT) {
            operand = guard_stretches(lifter, condition, operand);
        } else if (!is_safe_for_all(lifter, operand)) {
            ctx->origin = statement->origin;
            fail(ctx, TENON_UNSUPPORTED,
                 "this loop needs a barrier inside, but only the work-items that take the branch around it can work "
                 "out its range; compute that before the branch");
        }
        PUSH(ctx, operands, operand);
    }
    return node_with(ctx, statement, AS_NODES(operands));
}

static void close_stretch(Context *ctx, const Node *condition, NodeVector *stretch, NodeVector *statements)
{
    if (stretch->count > 0)
        PUSH(ctx, *statements, make_if(ctx, condition, make_seq(ctx, AS_NODES(*stretch))));
    *stretch = (NodeVector){0};
}

/* What `if condition { statement }` does, with every barrier outside the condition. */
static const Node *guard_stretches(Lifter *lifter, const Node *condition, const Node *statement)
{
    Context *ctx = lifter->ctx;
    Nodes parts = statements_of(ctx, statement);
    int last = parts.count - 1;
    while (last >= 0 && !holds_barrier(ctx, parts.at[last], lifter->rule.barrier))
        last--;
    NodeVector statements = {0}, stretch = {0};
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (i > last ||
            !(is_declaration(part) || part->op == OP_PRAGMA || holds_barrier(ctx, part, lifter->rule.barrier))) {
            PUSH(ctx, stretch, part);
            continue;
        }
        close_stretch(ctx, condition, &stretch, &statements);
        if (part->op != OP_PRAGMA)
            part = (is_declaration(part) ? declare_for_all : guard_inside)(lifter, condition, part);
        PUSH(ctx, statements, part);
    }
    close_stretch(ctx, condition, &stretch, &statements);
    return make_seq(ctx, AS_NODES(statements));
}

static const Node *lift_from(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Lifter *lifter = rewriter->state;
    if (node->op != OP_IF && node->op != OP_FOR)
        return node;
    Tags tags = control_varies_with(lifter->variation, node) & lifter->rule.within;
    if (!tags || !holds_barrier(ctx, node, lifter->rule.barrier))
        return node;
    if (node->op == OP_FOR) {
        ctx->origin = node->origin;
        fail(ctx, TENON_UNSUPPORTED,
             "work-items may pass values to each other in this loop, so it needs a barrier, but its range depends on "
             "%s; give them all one range, with an if inside",
             tag_text(tags));
    }
    NodeVector statements = {0};
    const Node *condition = node->in.at[0];
    if (reads_written_memory(lifter->variation, condition))
        condition = hold_value(lifter->variation, "takes", condition, 0, &statements);
    PUSH(ctx, statements, guard_stretches(lifter, condition, node->in.at[1]));
    PUSH(ctx, statements, guard_stretches(lifter, make_unary(ctx, OP_NOT, condition), node->in.at[2]));
    return make_seq(ctx, AS_NODES(statements));
}

Launch lift_barriers(Context *ctx, const Function *kernel, Launch launch, SyncRule rule)
{
    Lifter lifter = {ctx, rule, find_variation(ctx, kernel, launch)};
    launch.body = rewrite(&(Rewriter){ctx, &lifter, skip_expressions, lift_from}, launch.body);
    return launch;
}
