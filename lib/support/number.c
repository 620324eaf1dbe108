#include "support/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

int64_t checked_add(Context *ctx, int64_t a, int64_t b)
{
    if (b > 0 ? a > INT64_MAX - b : a < -INT64_MAX - b)
        fail(ctx, TENON_UNSUPPORTED, "the size %" PRId64 " + %" PRId64 " does not fit in 64 bits", a, b);
    return a + b;
}

int64_t checked_mul(Context *ctx, int64_t a, int64_t b)
{
    if (a != 0 && b != 0 && (a == INT64_MIN || b == INT64_MIN || imaxabs(a) > INT64_MAX / imaxabs(b)))
        fail(ctx, TENON_UNSUPPORTED, "the size %" PRId64 " * %" PRId64 " does not fit in 64 bits", a, b);
    return a * b;
}

/* digits * 10^exponent. Written that way it has no decimal point, which is the part that a locale changes. */
typedef struct Decimal {
    uint64_t digits;
    int exponent;
} Decimal;

static double read_rounded(const char *text, bool single)
{
    return single ? (double)strtof(text, NULL) : strtod(text, NULL);
}

/* Each step rounds once, since a double holds the powers of ten up to 1e22 exactly. */
static double times_power_of_ten(double value, int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int step = (int)min_int(abs(exponent), COUNT_OF(powers) - 1);
    value = exponent < 0 ? value / powers[step] : value * powers[step];
    return step == abs(exponent) ? value : times_power_of_ten(value, exponent < 0 ? exponent + step : exponent - step);
}

/* Weights come by the million, and nearly all can be settled in double arithmetic without calling printf. */
static bool shortest_float_quickly(float value, Decimal *decimal)
{
    enum { MOST_DIGITS = 10 };
    double below = ((double)value + nextafterf(value, 0)) / 2;
    double above = ((double)value + nextafterf(value, INFINITY)) / 2;
    double rounding_error = value * 0x1p-50;
    int first = (int)floor(log10((double)value)) + 1;
    for (int exponent = first; exponent >= first - MOST_DIGITS && isfinite(above); exponent--) {
        double digits = rint(times_power_of_ten(value, -exponent));
        double candidate = times_power_of_ten(digits, exponent);
        if (fabs(candidate - below) <= rounding_error || fabs(candidate - above) <= rounding_error)
            return false; /* too close to call */
        if (candidate > below && candidate < above) {
            *decimal = (Decimal){(uint64_t)digits, exponent};
            return true;
        }
    }
    return false;
}

static Decimal shortest_decimal(double value, bool single)
{
    Decimal decimal = {0, 0};
    if (value == 0 || (single && shortest_float_quickly((float)value, &decimal)))
        return decimal;
    for (int places = 0; places < 17; places++) {
        char text[REAL_TEXT_CAPACITY];
        snprintf(text, sizeof text, "%.*e", places, value);
        const char *c = text;
        for (decimal.digits = 0; *c != 'e'; c++)
            if (is_digit(*c))
                decimal.digits = decimal.digits * 10 + (uint64_t)(*c - '0');
        decimal.exponent = (int)strtol(c + 1, NULL, 10) - places;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
        if (read_rounded(text, single) == value)
            break;
    }
    return decimal;
}

static void write_decimal(char *text, Decimal decimal)
{
    char digits[24]; /* least significant first */
    int count = 0;
    for (; decimal.digits != 0 && decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    do {
        digits[count++] = (char)('0' + decimal.digits % 10);
        decimal.digits /= 10;
    } while (decimal.digits != 0);

    int leading = decimal.exponent + count - 1; /* the power of ten of the first digit */
    int shift = leading < -5 || leading > 9 ? leading : 0;
    int lowest = decimal.exponent - shift;
    for (int place = (int)max_int(leading - shift, 0); place >= min_int(lowest, shift == 0 ? -1 : 0); place--) {
        if (place == -1)
            *text++ = '.';
        *text++ = (char)(place >= lowest && place - lowest < count ? digits[place - lowest] : '0');
    }
    *text = '\0';
    if (shift != 0)
        snprintf(text, 13, "e%d", shift);
}

void format_real(char text[REAL_TEXT_CAPACITY], double value, bool single)
{
    if (single)
        value = (float)value;
    if (!isfinite(value)) {
        snprintf(text, REAL_TEXT_CAPACITY, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    text[0] = '-';
    write_decimal(text + (signbit(value) != 0), shortest_decimal(fabs(value), single));
}

bool parse_real(const char *text, bool single, double *value)
{
    enum { MOST_DIGITS = 1100, LARGEST_EXPONENT = 100000 };
    bool negative = *text == '-';
    text += *text == '-' || *text == '+';
    if (string_equal(text, "inf") || string_equal(text, "nan")) {
        *value = copysign(*text == 'n' ? NAN : INFINITY, negative ? -1 : 1);
        return true;
    }

    char plain[MOST_DIGITS + 32];
    int count = 0;
    int point = -1;
    for (; count < MOST_DIGITS && (is_digit(*text) || (*text == '.' && point < 0)); text++) {
        if (*text == '.')
            point = count;
        else
            plain[count++] = *text;
    }
    int64_t exponent = 0;
    if (count == 0 || (*text != '\0' && !((*text == 'e' || *text == 'E') && parse_integer(text + 1, &exponent))))
        return false;
    exponent = max_int(-LARGEST_EXPONENT, min_int(exponent, LARGEST_EXPONENT)) - (point < 0 ? 0 : count - point);
    snprintf(plain + count, 32, "e%" PRId64, exponent);
    *value = negative ? -read_rounded(plain, single) : read_rounded(plain, single);
    return true;
}

bool parse_integer(const char *text, int64_t *value)
{
    if (!is_digit(text[*text == '-' || *text == '+']))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0';
}
