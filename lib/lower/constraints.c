/*
 * Equations are removed exactly, by Euclid's algorithm on their columns. Unknowns are then removed from the
 * inequalities by pairing each lower bound with each upper one (Fourier-Motzkin), rounding to integers at every step.
 * Where that could invent solutions, an unknown with few values is tried at each of them instead.
 */
#include "lower/constraints.h"

#include <inttypes.h>
#include <string.h>

#include "support/number.h"

#define MAGNITUDE_LIMIT ((int64_t)1 << 61)

enum { MAX_CHOICES = 8 };

void system_clear(System *system)
{
    system->columns = 1;
    system->count = 0;
    system->is_loose = system->is_too_large = false;
}

void system_copy(System *to, const System *from)
{
    memcpy(to, from, offsetof(System, rows) + ((size_t)from->count * sizeof(Row)));
}

int system_new_unknown(System *system)
{
    system->is_too_large |= system->columns == MAX_COLUMNS;
    system->columns += !system->is_too_large;
    return system->columns - 1;
}

void system_require(System *system, const Row *row)
{
    if (system->count == MAX_ROWS)
        system->is_loose = true;
    else
        system->rows[system->count++] = *row;
}

void system_accumulate(System *system, int64_t *total, int64_t a, int64_t b)
{
    if (a == 0 || b == 0)
        return;
    if (a == INT64_MIN || b == INT64_MIN || imaxabs(b) > (MAGNITUDE_LIMIT - imaxabs(*total)) / imaxabs(a))
        system->is_too_large = true;
    else
        *total += a * b;
}

static void add_row(System *system, Row *to, const Row *from, int64_t factor)
{
    for (int column = 0; column < system->columns; column++)
        system_accumulate(system, &to->at[column], from->at[column], factor);
}

static void drop_row(System *system, int position)
{
    if (position < --system->count)
        system->rows[position] = system->rows[system->count];
}

/* Divides each row by what its factors have in common, and drops those without any. False if one cannot hold. */
static bool reduce_rows(System *system)
{
    for (int i = system->count - 1; i >= 0; i--) {
        Row *row = &system->rows[i];
        int64_t divisor = 0;
        for (int column = 1; column < system->columns && divisor != 1; column++)
            divisor = common_divisor(divisor, row->at[column]);
        int64_t left_over = divisor == 0 ? row->at[0] : row->at[0] % divisor;
        if (row->is_equation ? left_over != 0 : divisor == 0 && left_over < 0)
            return false;
        for (int column = 0; column < system->columns && divisor > 1; column++)
            row->at[column] = floor_div(row->at[column], divisor);
        if (divisor == 0)
            drop_row(system, i);
    }
    return true;
}

/* One step towards removing an equation. Its smallest factor replaces an unknown if it is 1, or shrinks the others. */
static void simplify_equation(System *system, const Row *given)
{
    const Row equation = *given;
    int pivot = 0;
    for (int column = 1; column < system->columns; column++)
        if (equation.at[column] != 0 && (pivot == 0 || imaxabs(equation.at[column]) < imaxabs(equation.at[pivot])))
            pivot = column;
    Row change = {0};
    for (int column = 0; column < system->columns; column++)
        change.at[column] = equation.at[column] / equation.at[pivot];
    change.at[pivot] = imaxabs(equation.at[pivot]) == 1;
    for (int i = 0; i < system->count; i++)
        if (system->rows[i].at[pivot] != 0)
            add_row(system, &system->rows[i], &change, -system->rows[i].at[pivot]);
}

static bool has_factors(const System *system, const Row *row, const Row *other, int sign)
{
    for (int column = system->columns - 1; column > 0; column--)
        if (row->at[column] != sign * other->at[column])
            return false;
    return true;
}

/* Keeps the tighter of two bounds on one sum. If two opposite bounds meet, gives the equation that they make. */
static const Row *merge_bounds(System *system)
{
    for (int i = system->count - 1; i > 0; i--) {
        const Row *row = &system->rows[i];
        for (Row *other = system->rows; other < row; other++) {
            if (row->at[0] == -other->at[0] && has_factors(system, row, other, -1)) {
                other->is_equation = true;
                return other;
            }
            if (has_factors(system, row, other, 1)) {
                other->at[0] = min_int(other->at[0], row->at[0]);
                drop_row(system, i);
                break;
            }
        }
    }
    return NULL;
}

/* What it costs to remove an unknown. */
typedef struct Removal {
    int column;
    bool is_exact; /* all its lower or all its upper bounds have the factor 1, so an integer lies between each pair */
    int64_t largest_factor;
    int growth; /* in rows */
} Removal;

static Removal removal_of(const System *system, int column)
{
    int lower = 0, upper = 0;
    int64_t low = 0, high = 0;
    for (int i = 0; i < system->count; i++) {
        int64_t factor = system->rows[i].at[column];
        lower += factor > 0;
        upper += factor < 0;
        low = max_int(low, factor);
        high = max_int(high, -factor);
    }
    return (Removal){lower + upper > 0 ? column : 0, low <= 1 || high <= 1, max_int(low, high),
                     (lower * upper) - lower - upper};
}

/* Unless rows would multiply, small factors go first, since rounding gains most when only the large ones are left. */
static bool is_cheaper(Removal a, Removal b)
{
    if (a.is_exact != b.is_exact)
        return a.is_exact;
    if (a.largest_factor == b.largest_factor || (a.is_exact && max_int(a.growth, b.growth) > 0))
        return a.growth < b.growth;
    return a.largest_factor < b.largest_factor;
}

static Removal cheapest_removal(const System *system)
{
    Removal best = {0};
    for (int column = 1; column < system->columns; column++) {
        Removal next = removal_of(system, column);
        best = next.column && (!best.column || is_cheaper(next, best)) ? next : best;
    }
    return best;
}

static void remove_unknown(System *system, Removal best)
{
    system->is_loose |= !best.is_exact;
    int count = system->count;
    for (const Row *lower = system->rows; lower < system->rows + count; lower++) {
        for (const Row *upper = system->rows; upper < system->rows + count && lower->at[best.column] > 0; upper++) {
            if (upper->at[best.column] >= 0)
                continue;
            Row pair = {0};
            add_row(system, &pair, lower, -upper->at[best.column]);
            add_row(system, &pair, upper, lower->at[best.column]);
            system_require(system, &pair);
        }
    }
    for (int i = count - 1; i >= 0; i--)
        if (system->rows[i].at[best.column] != 0)
            drop_row(system, i);
}

static const Row *find_equation(System *system)
{
    for (int i = 0; i < system->count; i++)
        if (system->rows[i].is_equation)
            return &system->rows[i];
    return merge_bounds(system);
}

/* The values that the rows about one unknown alone leave it. */
typedef struct Choices {
    int column;
    int64_t low, high;
} Choices;

static Choices choices_for(const System *system, int column)
{
    Choices choices = {column, -MAGNITUDE_LIMIT, MAGNITUDE_LIMIT};
    Row alone = {0};
    alone.at[column] = 1;
    for (const Row *row = system->rows; row < system->rows + system->count; row++) {
        if (has_factors(system, row, &alone, 1))
            choices.low = max_int(choices.low, -row->at[0]);
        if (has_factors(system, row, &alone, -1))
            choices.high = min_int(choices.high, row->at[0]);
    }
    return choices;
}

/* The unknown that has the fewest values, if they are few enough to try; otherwise column 0. */
static Choices fewest_choices(const System *system)
{
    Choices best = {0, 0, MAX_CHOICES};
    for (int column = 1; column < system->columns; column++) {
        Choices next = choices_for(system, column);
        best = next.high - next.low < best.high - best.low ? next : best;
    }
    return best;
}

static Answer try_each(System *system, int spare, Choices choices)
{
    Answer answer = ANSWER_NO;
    for (int64_t value = choices.low; value <= choices.high && answer == ANSWER_NO; value++) {
        Row equation = {.at = {-value}, .is_equation = true};
        equation.at[choices.column] = 1;
        system_copy(system + 1, system);
        system_require(system + 1, &equation);
        answer = system_solve(system + 1, spare - 1);
    }
    return answer;
}

Answer system_solve(System *system, int spare)
{
    while (!system->is_too_large) {
        if (!reduce_rows(system))
            return ANSWER_NO;
        if (system->count == 0)
            return system->is_loose ? ANSWER_PERHAPS : ANSWER_YES;
        const Row *equation = find_equation(system);
        if (equation) {
            simplify_equation(system, equation);
            continue;
        }
        Removal removal = cheapest_removal(system);
        Choices choices = removal.is_exact || spare == 0 ? (Choices){0} : fewest_choices(system);
        if (choices.column)
            return try_each(system, spare, choices);
        remove_unknown(system, removal);
    }
    return ANSWER_PERHAPS;
}
