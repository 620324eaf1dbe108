/* Seeded random numbers for tests. Draw one to a statement, since C leaves the order of arguments open. */
#ifndef TENON_TESTS_RANDOM_H
#define TENON_TESTS_RANDOM_H

#include "ir/ints.h"
#include "support/number.h"

typedef struct Random {
    uint64_t state;
} Random;

/* From the two words FIRST_SEED and COUNT of a command line. False unless they give at least one seed. */
static inline bool parse_seeds(char *const *words, int64_t *first, int64_t *count)
{
    return parse_integer(words[0], first) && parse_integer(words[1], count) && *first >= 0 && *count >= 1 &&
           max_int(*first, *count) <= INT32_MAX;
}

/* SplitMix64, whose streams are unrelated even for neighbouring seeds. */
static inline uint64_t random_bits(Random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Both ends are included. */
static inline int64_t random_between(Random *random, int64_t low, int64_t high)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no caller gives an empty range. */
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

static inline int random_below(Random *random, int count)
{
    return (int)random_between(random, 0, count - 1);
}

static inline bool one_in(Random *random, int count)
{
    return random_below(random, count) == 0;
}

static inline int64_t random_among(Random *random, Ints choices)
{
    return choices.at[random_below(random, choices.count)];
}

static inline double random_real(Random *random, double low, double high)
{
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

#endif
