/* Seeded numbers, the same on every machine. */
#ifndef TENON_SUPPORT_RANDOM_H
#define TENON_SUPPORT_RANDOM_H

#include <stdint.h>

/* The high bits of a linear congruential generator, with Knuth's constants. */
static inline uint32_t next_seeded_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

#endif
