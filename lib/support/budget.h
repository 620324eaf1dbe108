/*
 * Budgets, which keep a small file from asking for any amount of memory and time. Each task has one: reading a model,
 * a pass, writing C. It grows with the memory in use when the task starts, so large models get large budgets. The arena
 * gives nothing back, so the limit on memory also ends work that multiplies nodes.
 */
#ifndef TENON_SUPPORT_BUDGET_H
#define TENON_SUPPORT_BUDGET_H

#include "support/context.h"
#include "support/limits.h"

typedef struct Budget {
    const char *task;         /* such as "reading the model" */
    int64_t bytes, steps;     /* that it may take; steps are those of compile-time evaluation */
    int64_t bytes_at_start;   /* in the whole context */
    double steps_taken;       /* a double, since one operation may ask for more than an integer holds */
    struct Budget *enclosing; /* which holds too; or NULL */
} Budget;

/* A failure closes the budgets that it jumps out of. Where none is open, nothing is limited. */
void open_budget(Context *ctx, Budget *budget, const char *task);
void close_budget(Context *ctx);

/* For a file that the task itself reads. */
void extend_budget(Context *ctx, int64_t file_bytes);

/* These fail, naming the limit, if it would be passed. */
void admit_bytes(Context *ctx, size_t bytes);
void admit_steps(Context *ctx, double steps);

bool has_spent_all_steps(const Context *ctx);

/* Adds `more` nodes that are written in the file to `count`. Each extends the budget. */
void admit_written_nodes(Context *ctx, int *count, int64_t more);

/* Likewise for nodes as they are built, which calls and unrolled loops multiply. Those do not extend it. */
void admit_built_nodes(Context *ctx, int *count, int64_t more);

#endif
