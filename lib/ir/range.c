/* Range analysis of index expressions. */
#include "ir/arith.h"

#include <inttypes.h>

#include "ir/rewrite.h"
#include "support/number.h"

static const Range unbounded = {-RANGE_LIMIT, RANGE_LIMIT};

bool range_is_bounded(Range range)
{
    return range.low > -RANGE_LIMIT && range.high < RANGE_LIMIT;
}

/* A bound that reaches the limit is lost. One that passes the far limit is weakened to stay finite. */
static Range limited(int64_t low, int64_t high)
{
    return (Range){max_int(-RANGE_LIMIT, min_int(low, RANGE_LIMIT / 2)),
                   min_int(RANGE_LIMIT, max_int(high, -RANGE_LIMIT / 2))};
}

static Range range_add(Range a, Range b)
{
    return limited(a.low == -RANGE_LIMIT || b.low == -RANGE_LIMIT ? -RANGE_LIMIT : a.low + b.low,
                   a.high == RANGE_LIMIT || b.high == RANGE_LIMIT ? RANGE_LIMIT : a.high + b.high);
}

static int64_t bound_product(int64_t a, int64_t b)
{
    if (a != 0 && imaxabs(b) > (RANGE_LIMIT - 1) / imaxabs(a))
        return (a < 0) == (b < 0) ? RANGE_LIMIT : -RANGE_LIMIT;
    return a * b;
}

static Range range_multiply(Range a, Range b)
{
    int64_t corners[] = {bound_product(a.low, b.low), bound_product(a.low, b.high), bound_product(a.high, b.low),
                         bound_product(a.high, b.high)};
    return limited(min_int(min_int(corners[0], corners[1]), min_int(corners[2], corners[3])),
                   max_int(max_int(corners[0], corners[1]), max_int(corners[2], corners[3])));
}

static Range range_scale(Range range, int64_t factor)
{
    return range_multiply(range, limited(factor, factor));
}

static Range range_meet(Range a, Range b)
{
    return (Range){max_int(a.low, b.low), min_int(a.high, b.high)};
}

static Range range_divide(Range a, Range divisor)
{
    if (divisor.low < 1 || divisor.high < 1) /* facts that contradict each other give a high below the low */
        return unbounded;
    return (Range){a.low == -RANGE_LIMIT ? a.low : floor_div(a.low, a.low < 0 ? divisor.low : divisor.high),
                   a.high == RANGE_LIMIT ? a.high : floor_div(a.high, a.high < 0 ? divisor.high : divisor.low)};
}

static Range binary_range(Op op, Range a, Range b)
{
    switch (op) {
    case OP_MUL:
        return range_multiply(a, b);
    case OP_FLOOR_DIV:
        return range_divide(a, b);
    case OP_FLOOR_MOD:
        return b.low < 1 ? unbounded : (Range){0, b.high == RANGE_LIMIT ? b.high : b.high - 1};
    case OP_DIV:
    case OP_REM:
        return a.low < 0 ? unbounded : binary_range(op == OP_DIV ? OP_FLOOR_DIV : OP_FLOOR_MOD, a, b);
    case OP_MIN:
        return (Range){min_int(a.low, b.low), min_int(a.high, b.high)};
    case OP_MAX:
        return (Range){max_int(a.low, b.low), max_int(a.high, b.high)};
    default:
        return unbounded;
    }
}

static Range atom_range(Context *ctx, const Facts *facts, const Node *atom)
{
    bool remembered = facts && atom->in.count > 0;
    const Range *known = remembered ? map_get(facts->atom_ranges, atom) : NULL;
    if (known)
        return *known;
    Range range = unbounded;
    if (op_has(atom->op, TRAIT_ELEMENTWISE) && atom->in.count == 2)
        range = binary_range(atom->op, range_of(ctx, facts, atom->in.at[0]), range_of(ctx, facts, atom->in.at[1]));
    for (const Facts *fact = facts; fact; fact = fact->outer)
        if (fact->subject == atom)
            range = range_meet(range, fact->range);
    if (remembered)
        map_put(ctx, facts->atom_ranges, atom, arena_copy(ctx, &range, 1, sizeof range));
    return range;
}

static Range termwise_range(Context *ctx, const Facts *facts, const Sum *sum)
{
    Range range = limited(sum->constant, sum->constant);
    for (int i = 0; i < sum->terms.count; i++)
        range = range_add(range, range_scale(atom_range(ctx, facts, sum->terms.at[i].atom), sum->terms.at[i].factor));
    return range;
}

Range sum_range(Context *ctx, const Facts *facts, const Sum *sum)
{
    Range range = termwise_range(ctx, facts, sum);

    /* A fact about a whole sum, such as a guard, bounds any expression that holds a multiple of that sum. */
    for (const Facts *fact = facts; fact; fact = fact->outer) {
        if (fact->parts.terms.count < 2)
            continue;
        Term first = fact->parts.terms.at[0];
        int64_t multiple = sum_factor(sum, first.atom) / first.factor;
        if (multiple == 0)
            continue;
        Sum rest = {0};
        sum_add(ctx, &rest, sum, 1);
        sum_add(ctx, &rest, &fact->parts, -multiple);
        Range bound = range_add(range_scale(fact->range, multiple), limited(rest.constant, rest.constant));
        for (int i = 0; i < rest.terms.count; i++) {
            /* The operands of an atom that the fact brought in would lead back to the fact, without end. */
            Term term = rest.terms.at[i];
            bool brought_in = term.atom->in.count > 0 && sum_factor(sum, term.atom) == 0;
            Range atom = atom_range(ctx, brought_in ? fact->outer : facts, term.atom);
            bound = range_add(bound, range_scale(atom, term.factor));
        }
        range = range_meet(range, bound);
    }
    return range;
}

Range range_of(Context *ctx, const Facts *facts, const Node *index)
{
    Sum sum = sum_of(ctx, facts, index);
    return sum_range(ctx, facts, &sum);
}

const Facts *assume_range(Context *ctx, const Facts *facts, const Node *subject, Range range)
{
    Sum parts = sum_of(ctx, facts, subject);
    if (parts.terms.count == 0)
        return facts;
    range = range_add(limited(range.low, range.high), range_scale(limited(parts.constant, parts.constant), -1));
    parts.constant = 0;

    Facts *fact = NEW(ctx, Facts);
    *fact = (Facts){.range = range, .parts = parts, .outer = facts, .atom_ranges = NEW(ctx, Map)};
    if (parts.terms.count == 1) {
        int64_t factor = parts.terms.at[0].factor;
        if (factor < 0)
            range = range_scale(range, -1);
        fact->subject = parts.terms.at[0].atom;
        fact->range.low = range.low == -RANGE_LIMIT ? range.low : ceil_div(range.low, imaxabs(factor));
        fact->range.high = range.high == RANGE_LIMIT ? range.high : floor_div(range.high, imaxabs(factor));
    }
    return fact;
}

const Facts *assume_loop(Context *ctx, const Facts *facts, const Node *var, const Node *begin, const Node *end)
{
    Range last = range_add(range_of(ctx, facts, end), (Range){-1, -1});
    facts = assume_range(ctx, facts, var, (Range){range_of(ctx, facts, begin).low, last.high});
    /* A bound is read once, and the body may then change the memory that it came from. */
    if (!is_literal(begin) && !reads_memory(ctx, begin))
        facts = assume_condition(ctx, facts, make_binary(ctx, OP_GE, var, begin), true);
    if (!is_literal(end) && !reads_memory(ctx, end))
        facts = assume_condition(ctx, facts, make_binary(ctx, OP_LT, var, end), true);
    return facts;
}

const Facts *assume_loops(Context *ctx, const Facts *facts, LoopVector loops)
{
    for (int i = 0; i < loops.count; i++)
        facts = assume_loop(ctx, facts, loops.at[i].var, loops.at[i].begin, loops.at[i].end);
    return facts;
}

static bool compares_indices(const Node *node)
{
    return op_has(node->op, TRAIT_COMPARES) && dtype_of(node->in.at[0]) == DTYPE_INDEX && node->type->lanes == 1 &&
           !is_tensor(node);
}

const Node *comparison_margin(Context *ctx, const Node *comparison)
{
    Op op = comparison->op;
    if (!compares_indices(comparison) || op == OP_EQ || op == OP_NE)
        return NULL;
    const Node *difference = make_binary(ctx, OP_SUB, comparison->in.at[0], comparison->in.at[1]);
    return index_affine(ctx, difference, op == OP_GT || op == OP_GE ? 1 : -1, op == OP_GT || op == OP_LT ? -1 : 0);
}

const Facts *assume_condition(Context *ctx, const Facts *facts, const Node *condition, bool holds)
{
    if (condition->op == OP_LIKELY || condition->op == OP_NOT)
        return assume_condition(ctx, facts, condition->in.at[0], holds == (condition->op == OP_LIKELY));
    if (condition->op == (holds ? OP_AND : OP_OR))
        return assume_condition(ctx, assume_condition(ctx, facts, condition->in.at[0], holds), condition->in.at[1],
                                holds);
    if (compares_indices(condition) && condition->op == (holds ? OP_EQ : OP_NE))
        return assume_range(ctx, facts, make_op(ctx, OP_SUB, condition->in), (Range){0, 0});
    const Node *margin = comparison_margin(ctx, condition);
    if (!margin)
        return facts;
    return assume_range(ctx, facts, margin, holds ? (Range){0, RANGE_LIMIT} : (Range){-RANGE_LIMIT, -1});
}

const Node *simplify_comparison(Context *ctx, const Facts *facts, const Node *comparison)
{
    if (!compares_indices(comparison))
        return comparison;
    const Node *margin = comparison_margin(ctx, comparison);
    if (margin) {
        Range range = range_of(ctx, facts, margin);
        return range.low >= 0 || range.high < 0 ? make_bool(ctx, range.low >= 0) : comparison;
    }
    Range difference = range_of(ctx, facts, make_op(ctx, OP_SUB, comparison->in));
    if (difference.low > 0 || difference.high < 0)
        return make_bool(ctx, comparison->op == OP_NE);
    return difference.low == difference.high ? make_bool(ctx, comparison->op == OP_EQ) : comparison;
}
