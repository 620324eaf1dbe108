/* Whether some linear equations and inequalities have a solution in integers. */
#ifndef TENON_LOWER_CONSTRAINTS_H
#define TENON_LOWER_CONSTRAINTS_H

#include "support/context.h"

enum { MAX_COLUMNS = 96, MAX_ROWS = 256 };

/* A sum: column 0 is its constant, and each of the others is the factor of an unknown. */
typedef struct Row {
    int64_t at[MAX_COLUMNS];
    bool is_equation; /* the sum is 0; otherwise it is at least 0 */
} Row;

typedef struct System {
    int columns, count;
    bool is_loose;     /* something was left out, so a solution may not be a real one */
    bool is_too_large; /* for the columns, or for 64 bits; nothing can be concluded */
    Row rows[MAX_ROWS];
} System;

typedef enum Answer { ANSWER_NO, ANSWER_PERHAPS, ANSWER_YES } Answer;

void system_clear(System *system);
void system_copy(System *to, const System *from);
int system_new_unknown(System *system); /* its column */
void system_require(System *system, const Row *row);

/* `*total += a * b`, minding overflow. */
void system_accumulate(System *system, int64_t *total, int64_t a, int64_t b);

/* It uses the system up, and the `spare` ones that follow it in an array. More of them give fewer ANSWER_PERHAPS. */
Answer system_solve(System *system, int spare);

#endif
