/* Puts indices in normal form, decides conditions from ranges, and trims loops. Floats are never touched. */
#include "lower/simplify.h"

#include "eval/eval.h"
#include "ir/threads.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "support/number.h"

static bool is_index(const Node *node)
{
    return node->type->kind == TYPE_SCALAR && dtype_of(node) == DTYPE_INDEX && node->type->lanes == 1;
}

static const Node *simplify_logic(Context *ctx, const Node *node)
{
    if (node->op == OP_NOT)
        return is_literal(node->in.at[0]) ? make_bool(ctx, !node->in.at[0]->value.integer) : node;
    bool neutral = node->op == OP_AND;
    for (int side = 0; side < 2; side++)
        if (is_literal(node->in.at[side]))
            return is_int(node->in.at[side], neutral) ? node->in.at[1 - side] : node->in.at[side];
    return node->in.at[0] == node->in.at[1] ? node->in.at[0] : node;
}

/* Compilers warn about x != x, and take 2 ^ 8 for a mistaken power. */
static const Node *simplify_xor(Context *ctx, const Node *node)
{
    const Node *a = node->in.at[0];
    const Node *b = node->in.at[1];
    if (is_literal(a) && is_literal(b))
        return make_literal(ctx, dtype_of(node), eval_elementwise(node, (Scalar[]){a->value, b->value}));
    return a == b && node->type->lanes == 1 ? make_number(ctx, dtype_of(node), 0) : node;
}

/* The narrowest type that is sure to hold an integer, which may have been widened from it. */
static DType narrowest_type(const Node *value)
{
    DType to = dtype_of(value);
    DType from = value->op == OP_CONVERT ? dtype_of(value->in.at[0]) : to;
    bool widens = from == DTYPE_BOOL || (!dtype_is_float(from) && dtype_bytes(from) < dtype_bytes(to) &&
                                         (dtype_is_unsigned(from) || !dtype_is_unsigned(to)));
    return value->op == OP_CONVERT && widens ? narrowest_type(value->in.at[0]) : to;
}

/* Integers compared with themselves, or with what lies at or past the limit of their type. Compilers warn of those. */
static const Node *decide_by_type(Context *ctx, const Node *comparison)
{
    const Node *a = comparison->in.at[0];
    const Node *b = comparison->in.at[1];
    if (dtype_is_float(dtype_of(a)) || a->type->lanes > 1 || (a != b && !is_literal(a) && !is_literal(b)))
        return comparison;
    DType dtype = narrowest_type(is_literal(a) ? b : a);
    Scalar ends[] = {dtype_lowest(dtype), dtype_highest(dtype)};
    if (a != b && (comparison->op == OP_EQ || comparison->op == OP_NE)) {
        int64_t wanted = (is_literal(a) ? a : b)->value.integer;
        if (dtype == dtype_of(a) || (wanted >= ends[0].integer && wanted <= ends[1].integer))
            return comparison;
    }
    int64_t results[2];
    for (int i = 0; i < 2; i++) {
        Scalar operands[] = {is_literal(a) ? a->value : ends[i], is_literal(b) ? b->value : ends[i]};
        results[i] = eval_elementwise(comparison, operands).integer;
    }
    return results[0] == results[1] ? make_bool(ctx, results[0]) : comparison;
}

/* For a condition that means var < end, that end; or NULL. One marked `likely` is left for LoopPartition. */
static const Node *upper_bound(Context *ctx, const Node *condition, const Node *var)
{
    const Node *margin = comparison_margin(ctx, condition);
    int64_t stride = 0;
    if (!margin || !index_stride(ctx, margin, var, &stride) || stride != -1 || reads_memory(ctx, margin))
        return NULL;
    return index_affine(ctx, make_binary(ctx, OP_ADD, margin, var), 1, 1);
}

/* A guard on a loop's whole body that only bounds its variable becomes the loop's bounds. */
static Loop absorb_guard(Context *ctx, Loop loop)
{
    const Node *branch = loop.body;
    if (branch->op != OP_IF || !is_nothing(branch->in.at[2]) || !is_literal(loop.begin) || !is_literal(loop.end))
        return loop;
    NodeVector conditions = {0};
    NodeVector kept = {0};
    split_conjunction(ctx, branch->in.at[0], &conditions);
    /* PoCL 3.1 miscompiles barriers that only some iterations reach. A guard around them is the same for all items. */
    bool takes_any_end =
        loop.kind == LOOP_VECTORIZED ? conditions.count == 1 : loop.kind == LOOP_SERIAL && has_meeting(ctx, branch);
    for (int i = 0; i < conditions.count; i++) {
        const Facts *fact = assume_condition(ctx, NULL, conditions.at[i], true);
        const Node *bare = conditions.at[i]->op == OP_LIKELY ? conditions.at[i]->in.at[0] : conditions.at[i];
        if (fact && fact->subject == loop.var && comparison_margin(ctx, bare) && is_literal(loop.end)) {
            loop.begin = make_index(ctx, max_int(loop.begin->value.integer, fact->range.low));
            loop.end = make_index(ctx, min_int(loop.end->value.integer, fact->range.high + 1));
        } else if (takes_any_end && upper_bound(ctx, conditions.at[i], loop.var)) {
            loop.end = make_binary(ctx, OP_MIN, loop.end, upper_bound(ctx, conditions.at[i], loop.var));
        } else {
            PUSH(ctx, kept, conditions.at[i]);
        }
    }
    loop.body = make_if(ctx, make_all(ctx, AS_NODES(kept)), branch->in.at[1]);
    return loop;
}

/* It keeps its length: a work-item that does nothing here may have to help its group, and one group needs a launch. */
static const Node *simplify_bound_loop(Context *ctx, const Facts *facts, const Node *node)
{
    Loop loop = loop_parts(node);
    if (!is_group_kind(loop.kind) || !is_int(loop.begin, 0) || !is_int(loop.end, 1) ||
        !contains(ctx, loop.body, loop.var))
        return node;
    const Node *body = simplify(ctx, facts, substitute(ctx, loop.body, NODES(loop.var), NODES(loop.begin)));
    return node_with_operand(ctx, node, 3, body);
}

static const Node *simplify_loop(Context *ctx, const Facts *facts, const Node *node)
{
    if (is_bound_loop(node))
        return simplify_bound_loop(ctx, facts, node);
    Loop loop = absorb_guard(ctx, loop_parts(node));
    const Node *trips = simplify_index(ctx, facts, make_binary(ctx, OP_SUB, loop.end, loop.begin));
    if (range_of(ctx, facts, trips).high <= 0)
        return make_nothing(ctx);
    /* Without its loop, a pragma would pass to the one around it. */
    if (is_int(trips, 1) && !has_pragmas(ctx, loop) && !reads_memory(ctx, loop.begin))
        return simplify(ctx, facts, substitute(ctx, loop.body, NODES(loop.var), NODES(loop.begin)));
    bool was_trimmed = loop.begin != loop_parts(node).begin || loop.end != loop_parts(node).end;
    return was_trimmed ? simplify(ctx, facts, make_for(ctx, loop)) : node;
}

/* A decided condition is settled first, so that the arm not taken costs nothing. */
static const Node *take_decided_arm(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    if (node->op != OP_IF && node->op != OP_COND)
        return NULL;
    const Node *condition = simplify(ctx, facts, node->in.at[0]);
    return is_literal(condition) ? simplify(ctx, facts, node->in.at[condition->value.integer ? 1 : 2]) : NULL;
}

static const Node *simplify_node(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Facts *facts = place->facts;
    if (is_index(node))
        return simplify_index(ctx, facts, node);
    if (op_has(node->op, TRAIT_COMPARES))
        return is_index(node->in.at[0]) ? simplify_comparison(ctx, facts, node) : decide_by_type(ctx, node);
    switch (node->op) {
    case OP_AND:
    case OP_OR:
    case OP_NOT:
        return dtype_of(node) == DTYPE_BOOL ? simplify_logic(ctx, node) : node;
    case OP_XOR:
        return simplify_xor(ctx, node);
    case OP_LIKELY:
        return is_literal(node->in.at[0]) ? node->in.at[0] : node;
    case OP_SELECT:
        return is_literal(node->in.at[0]) ? node->in.at[node->in.at[0]->value.integer ? 1 : 2] : node;
    case OP_FOR:
        return simplify_loop(ctx, facts, node);
    default:
        return node;
    }
}

static const FactHooks hooks = {take_decided_arm, simplify_node};

const Node *simplify(Context *ctx, const Facts *facts, const Node *node)
{
    return rewrite_with_facts(ctx, facts, node, hooks);
}

static const Node *keep_if_trivial(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_FOR || !is_int(index_op(ctx, OP_SUB, loop_parts(node).end, loop_parts(node).begin), 1))
        return node;
    return make_for(ctx, with_pragma(ctx, loop_parts(node), PRAGMA_KEEP_LOOP));
}

static const Function *simplify_kernel(Context *ctx, const Options *options, const Function *kernel)
{
    if (config_value(options, CONFIG_KEEP_TRIVIAL_LOOP))
        kernel = rewrite_kernel(&(Rewriter){ctx, .after = keep_if_trivial}, kernel);
    return rewrite_kernel_with_facts(ctx, kernel, hooks);
}

const Pass simplify_pass = {"Simplify", "normalise indices, decide conditions and trim loops", FORM_LOOPS,
                            .on_function = simplify_kernel};
