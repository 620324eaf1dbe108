/* Integer helpers, and floating-point text that does not depend on the locale. */
#ifndef TENON_SUPPORT_NUMBER_H
#define TENON_SUPPORT_NUMBER_H

#include "support/context.h"

static inline int64_t min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_int(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Rounds towards negative infinity. The divisor is not zero. */
static inline int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Has the sign of the divisor. */
static inline int64_t floor_mod(int64_t a, int64_t b)
{
    return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return -floor_div(-a, b);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

/* The greatest, which is never negative. */
static inline int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? max_int(a, -a) : common_divisor(b, a % b);
}

/* These fail with a clear error on overflow, for sizes that come from a file. */
int64_t checked_add(Context *ctx, int64_t a, int64_t b);
int64_t checked_mul(Context *ctx, int64_t a, int64_t b);

enum { REAL_TEXT_CAPACITY = 40 };

/*
 * Writes the shortest decimal that reads back as `value`, taken as a float if `single`. A finite value always has a
 * point or an exponent; the others are "inf", "-inf" and "nan".
 */
void format_real(char text[REAL_TEXT_CAPACITY], double value, bool single);

/* Reads all of `text` as a decimal, rounding once, to float if `single`. False if it is not one. */
bool parse_real(const char *text, bool single, double *value);

/* Reads all of `text` as a decimal integer. False if it is not one, or does not fit. */
bool parse_integer(const char *text, int64_t *value);

#endif
