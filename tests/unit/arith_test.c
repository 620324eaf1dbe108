/* Index arithmetic against brute force: random expressions and facts, tried at every point where the facts hold. */
#include <inttypes.h>
#include <math.h>

#include "ir/arith.h"
#include "support/text.h"
#include "tensors.h"
#include "tests/random/random.h"
#include "unit.h"

enum { VARIABLES = 3, SEEDS = 4000, MOST_VALUES = 7 };

typedef struct Point {
    int64_t at[VARIABLES];
} Point;

typedef struct Trial {
    Context *ctx;
    int seed;
    Random random;
    const Node *vars[VARIABLES];
    const Facts *facts;
    VECTOR(Point) points; /* where the facts hold */
} Trial;

/* Shares nothing with the library. The values are small enough for doubles to divide exactly. */
static int64_t value_at(const Trial *trial, const Node *node, Point point)
{
    if (node->in.count == 0)
        return is_literal(node) ? node->value.integer : point.at[nodes_find((Nodes){trial->vars, VARIABLES}, node)];
    int64_t a = value_at(trial, node->in.at[0], point);
    int64_t b = node->in.count > 1 ? value_at(trial, node->in.at[1], point) : 0;
    int64_t quotient = b == 0 ? 0 : (int64_t)floor((double)a / (double)b);
    switch (node->op) {
        /* clang-format off */
    case OP_ADD:       return a + b;
    case OP_SUB:       return a - b;
    case OP_MUL:       return a * b;
    case OP_NEG:       return -a;
    case OP_FLOOR_DIV: return quotient;
    case OP_FLOOR_MOD: return b == 0 ? 0 : a - quotient * b;
    case OP_MIN:       return a < b ? a : b;
    case OP_MAX:       return a > b ? a : b;
    case OP_EQ:        return a == b;
    case OP_NE:        return a != b;
    case OP_LT:        return a < b;
    case OP_LE:        return a <= b;
    case OP_GT:        return a > b;
    case OP_GE:        return a >= b;
    case OP_AND:       return a && b;
    case OP_OR:        return a || b;
    case OP_NOT:       return !a;
        /* clang-format on */
    default:
        fail(trial->ctx, TENON_INTERNAL_ERROR, "%s is not index arithmetic", op_text(node->op));
    }
}

static const char *spelled(Context *ctx, const Node *node)
{
    if (node->in.count == 0)
        return is_literal(node) ? string_printf(ctx, "%" PRId64, node->value.integer) : node->name;
    const char *second = node->in.count > 1 ? string_printf(ctx, ", %s", spelled(ctx, node->in.at[1])) : "";
    return string_printf(ctx, "%s(%s%s)", op_text(node->op), spelled(ctx, node->in.at[0]), second);
}

static void expect(const Trial *trial, bool holds, const Node *node, Point point)
{
    if (!holds)
        ck_abort_msg("seed %d: wrong about %.1500s at %s", trial->seed, spelled(trial->ctx, node),
                     ints_join(trial->ctx, (Ints){point.at, VARIABLES}, ", "));
}

/* Mostly what schedules make: multiples and divisions by small sizes, and quotients joined to their remainders. */
static const Node *random_index(Trial *trial, int depth)
{
    Context *ctx = trial->ctx;
    Random *random = &trial->random;
    if (depth == 0 || one_in(random, 8))
        return one_in(random, 4) ? INDEX(random_between(random, -9, 9)) : trial->vars[random_below(random, VARIABLES)];
    const Node *a = random_index(trial, depth - 1);
    const Node *size = INDEX(random_among(random, INTS(1, 2, 2, 3, 4, 4, 6, 8, 12, -1, -2, 0)));
    if (one_in(random, 12)) {
        const Node *high = make_binary(ctx, OP_MUL, make_binary(ctx, OP_FLOOR_DIV, a, size), size);
        return make_binary(ctx, OP_ADD, high, make_binary(ctx, OP_FLOOR_MOD, a, size));
    }
    Op op = (Op)random_among(random, INTS(OP_ADD, OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_MUL, OP_FLOOR_DIV, OP_FLOOR_DIV,
                                          OP_FLOOR_MOD, OP_MIN, OP_MAX, OP_NEG));
    if (op == OP_NEG)
        return make_unary(ctx, op, a);
    bool scales = op == OP_MUL || op == OP_FLOOR_DIV || op == OP_FLOOR_MOD;
    return make_binary(ctx, op, a, scales && !one_in(random, 6) ? size : random_index(trial, depth - 1));
}

static const Node *random_comparison(Trial *trial, int depth)
{
    Op op = (Op)random_among(&trial->random, INTS(OP_EQ, OP_NE, OP_LT, OP_LE, OP_GT, OP_GE));
    const Node *left = random_index(trial, depth);
    return make_binary(trial->ctx, op, left, random_index(trial, 1));
}

static const Node *random_condition(Trial *trial)
{
    const Node *comparison = random_comparison(trial, 2);
    if (!one_in(&trial->random, 3))
        return comparison;
    Op op = (Op)random_among(&trial->random, INTS(OP_AND, OP_OR, OP_NOT));
    return op == OP_NOT ? make_unary(trial->ctx, op, comparison)
                        : make_binary(trial->ctx, op, comparison, random_comparison(trial, 2));
}

/* Makes a variable a loop, whose bounds may follow an outer one. Now and then the facts are not told of it. */
static void add_loop(Trial *trial, int position)
{
    Context *ctx = trial->ctx;
    Random *random = &trial->random;
    const Node *begin = INDEX(one_in(random, 2) ? 0 : random_between(random, -8, 4));
    const Node *end = INDEX(begin->value.integer + random_between(random, 1, MOST_VALUES));
    if (position > 0 && one_in(random, 5))
        begin = make_binary(ctx, OP_MAX, begin, trial->vars[position - 1]);
    if (position > 0 && one_in(random, 5))
        end = make_binary(ctx, OP_MIN, end, make_binary(ctx, OP_SUB, INDEX(5), trial->vars[position - 1]));
    if (!one_in(random, 8))
        trial->facts = assume_loop(ctx, trial->facts, trial->vars[position], begin, end);

    Trial outer = *trial;
    trial->points.count = trial->points.capacity = 0;
    for (int i = 0; i < outer.points.count; i++) {
        Point point = outer.points.at[i];
        int64_t stop = value_at(trial, end, point);
        for (point.at[position] = value_at(trial, begin, point); point.at[position] < stop; point.at[position]++)
            PUSH(ctx, trial->points, point);
    }
}

static void add_guard(Trial *trial)
{
    const Node *condition = random_condition(trial);
    bool holds = one_in(&trial->random, 2);
    trial->facts = assume_condition(trial->ctx, trial->facts, condition, holds);
    int kept = 0;
    for (int i = 0; i < trial->points.count; i++)
        if (value_at(trial, condition, trial->points.at[i]) == holds)
            trial->points.at[kept++] = trial->points.at[i];
    trial->points.count = kept;
}

static Trial new_trial(Context *ctx, int seed)
{
    Trial trial = {ctx, seed, {(uint64_t)seed}};
    PUSH(ctx, trial.points, (Point){{0}});
    for (int i = 0; i < VARIABLES; i++) {
        trial.vars[i] = make_index_var(ctx, string_printf(ctx, "%c", 'i' + i));
        add_loop(&trial, i);
    }
    for (int guards = random_below(&trial.random, 3); guards > 0; guards--)
        add_guard(&trial);
    return trial;
}

TEST(simplifying_keeps_the_value_and_ranges_hold_it)
{
    int bounded = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        Trial trial = new_trial(ctx, seed);
        const Node *index = random_index(&trial, 4);
        const Node *simple = simplify_index(ctx, trial.facts, index), *general = simplify_index(ctx, NULL, index);
        Range range = range_of(ctx, trial.facts, index);
        bounded += range_is_bounded(range);
        for (int i = 0; i < trial.points.count; i++) {
            Point point = trial.points.at[i];
            int64_t value = value_at(&trial, index, point);
            expect(&trial, value_at(&trial, simple, point) == value, simple, point);
            expect(&trial, value_at(&trial, general, point) == value, general, point);
            expect(&trial, range.low <= value && value <= range.high, index, point);
        }
    }
    ck_assert_int_gt(bounded, SEEDS / 3);
}

TEST(comparisons_are_decided_rightly)
{
    int decided = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        Trial trial = new_trial(ctx, seed);
        const Node *comparison = random_comparison(&trial, 3);
        const Node *simple = simplify_comparison(ctx, trial.facts, comparison);
        const Node *margin = comparison_margin(ctx, comparison);
        decided += is_literal(simple);
        for (int i = 0; i < trial.points.count; i++) {
            Point point = trial.points.at[i];
            bool holds = value_at(&trial, comparison, point);
            expect(&trial, value_at(&trial, simple, point) == holds, comparison, point);
            expect(&trial, !margin || (value_at(&trial, margin, point) >= 0) == holds, comparison, point);
        }
    }
    ck_assert_int_gt(decided, SEEDS / 10);
}

TEST(a_stride_is_the_change_for_each_step_of_the_variable)
{
    int moving = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        Trial trial = new_trial(ctx, seed);
        const Node *index = random_index(&trial, 3);
        int64_t stride = 0;
        if (!index_stride(ctx, index, trial.vars[0], &stride))
            continue;
        moving += stride != 0;
        for (int i = 0; i < trial.points.count; i++) {
            Point point = trial.points.at[i], next = point;
            next.at[0]++;
            expect(&trial, value_at(&trial, index, next) - value_at(&trial, index, point) == stride, index, point);
        }
    }
    ck_assert_int_gt(moving, SEEDS / 20);
}

TEST(a_split_loop_is_seen_through)
{
    const Node *outer = make_index_var(ctx, "outer"), *inner = make_index_var(ctx, "inner");
    const Facts *facts = assume_loop(ctx, assume_loop(ctx, NULL, outer, INDEX(0), INDEX(3)), inner, INDEX(0), INDEX(8));
    const Node *whole = make_binary(ctx, OP_ADD, make_binary(ctx, OP_MUL, outer, INDEX(8)), inner);
    ck_assert_ptr_eq(simplify_index(ctx, facts, make_binary(ctx, OP_FLOOR_DIV, whole, INDEX(8))), outer);
    ck_assert_ptr_eq(simplify_index(ctx, facts, make_binary(ctx, OP_FLOOR_MOD, whole, INDEX(8))), inner);
    ck_assert_int_eq(range_of(ctx, facts, whole).high, 23);
    facts = assume_condition(ctx, facts, make_binary(ctx, OP_LT, whole, INDEX(21)), true);
    ck_assert_int_eq(range_of(ctx, facts, index_affine(ctx, whole, 2, 1)).high, 41);
}

TEST(a_fact_may_hold_an_atom_whose_operand_it_bounds)
{
    const Node *i = make_index_var(ctx, "i"), *n = make_index_var(ctx, "n");
    const Facts *facts = assume_loop(ctx, NULL, i, INDEX(0), INDEX(10));
    const Node *sum = make_binary(ctx, OP_ADD, i, make_binary(ctx, OP_MIN, i, n));
    facts = assume_condition(ctx, facts, make_binary(ctx, OP_LT, sum, INDEX(100)), true);
    ck_assert_int_eq(range_of(ctx, facts, i).high, 9);
}

/* Each level is (x + i) // 2 of the one inside, so it stays within the range of i. */
TEST(deep_nests_of_quotients_are_bounded)
{
    const Node *i = make_index_var(ctx, "i");
    const Facts *facts = assume_loop(ctx, NULL, i, INDEX(0), INDEX(10));
    const Node *nest = INDEX(9);
    for (int level = 0; level < 60; level++)
        nest = make_binary(ctx, OP_FLOOR_DIV, make_binary(ctx, OP_ADD, nest, i), INDEX(2));
    ck_assert_int_eq(range_of(ctx, facts, nest).high, 9);
}

/* No point is left, so any range is right; the divisor's must not be divided by. */
TEST(facts_may_contradict_each_other)
{
    const Node *i = make_index_var(ctx, "i");
    const Facts *facts = assume_range(ctx, assume_range(ctx, NULL, i, (Range){1, 5}), i, (Range){-5, 0});
    ck_assert(!range_is_bounded(range_of(ctx, facts, make_binary(ctx, OP_FLOOR_DIV, INDEX(7), i))));
}
