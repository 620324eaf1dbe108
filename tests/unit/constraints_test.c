/* The solver behind ThreadSync against brute force. A wrong "no" would leave out a barrier. */
#include "lower/constraints.h"
#include "tests/random/random.h"
#include "unit.h"

enum { UNKNOWNS = 4, WIDTH = 7, SPARE = 3 };

static bool holds_at(const System *system, int point)
{
    for (int i = 0; i < system->count; i++) {
        int64_t sum = system->rows[i].at[0];
        for (int column = 1, rest = point; column <= UNKNOWNS; column++, rest /= WIDTH)
            sum += system->rows[i].at[column] * (rest % WIDTH);
        if (system->rows[i].is_equation ? sum != 0 : sum < 0)
            return false;
    }
    return true;
}

static bool has_solution(const System *system)
{
    for (int point = 0; point < WIDTH * WIDTH * WIDTH * WIDTH; point++)
        if (holds_at(system, point))
            return true;
    return false;
}

/* Every unknown lies from 0 to WIDTH - 1. */
static void make_random_system(System *system, Random *random)
{
    system_clear(system);
    for (int i = 0; i < UNKNOWNS; i++) {
        int column = system_new_unknown(system);
        Row low = {0}, high = {.at = {WIDTH - 1}};
        low.at[column] = 1;
        high.at[column] = -1;
        system_require(system, &low);
        system_require(system, &high);
    }
    for (int64_t count = random_between(random, 1, 4); count > 0; count--) {
        Row row = {.is_equation = one_in(random, 3)};
        row.at[0] = random_between(random, -20, 20);
        for (int column = 1; column <= UNKNOWNS; column++)
            row.at[column] = one_in(random, 3) ? 0 : random_between(random, -9, 9);
        system_require(system, &row);
    }
}

TEST(answers_agree_with_brute_force)
{
    enum { TRIALS = 3000 };
    System *systems = NEW_ARRAY(ctx, System, 1 + SPARE);
    Random random = {1};
    int counts[ANSWER_YES + 1] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        make_random_system(systems, &random);
        bool expected = has_solution(systems);
        Answer answer = system_solve(systems, trial % (1 + SPARE));
        ck_assert_msg(answer == ANSWER_PERHAPS || (answer == ANSWER_YES) == expected, "trial %d is wrong", trial);
        counts[answer]++;
    }
    ck_assert_int_gt(counts[ANSWER_NO], TRIALS / 4);
    ck_assert_int_gt(counts[ANSWER_YES], TRIALS / 4);
}

/* x == 2^40, y >= 2^40 * x and y <= 0 have no solution, but showing so needs more than 64 bits. */
TEST(overflow_decides_nothing)
{
    const int64_t large = (int64_t)1 << 40;
    System *system = NEW(ctx, System);
    system_clear(system);
    system_new_unknown(system);
    system_new_unknown(system);
    system_require(system, &(Row){{-large, 1, 0}, .is_equation = true});
    system_require(system, &(Row){{0, -large, 1}});
    system_require(system, &(Row){{0, 0, -1}});
    ck_assert_int_eq(system_solve(system, 0), ANSWER_PERHAPS);
}
