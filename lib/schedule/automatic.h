/* What the automatic schedules share. They look only at the target, and at a kernel's shapes and indices. */
#ifndef TENON_SCHEDULE_AUTOMATIC_H
#define TENON_SCHEDULE_AUTOMATIC_H

#include "ir/build.h"
#include "pipeline/target.h"
#include "schedule/nest.h"
#include "schedule/pack.h"

typedef struct Planner {
    Context *ctx;
    const Target *target;
    const Function *kernel;
    const bool *is_constant; /* for each input: every caller passes a constant, so its layout is free */
    int threads;
    Schedule steps;
    Packings packings;
    bool avoids_barriers; /* a work-item that fails a bound check returns, so its group must not wait for it */
} Planner;

/* The plans, each in an auto_*.c. One that gives false has added no step. */

/* Chooses among the others. A kernel that `is_part` of another may run on one work-item, so it binds no threads. */
void plan_kernel(Planner *planner, bool is_part);

/* For any stage, whatever the others of its kernel do. */
void plan_lone_stage(Planner *planner, const Node *stage);

/* One reduction, then elementwise work on its results: convolution, dense, pooling. */
bool is_fold_then_elementwise(Context *ctx, const Function *kernel);

/* For those. False if the kernel is not of that kind. */
bool plan_tiles(Planner *planner);

/* Reductions along rows, and work that uses them: softmax, normalisation, sums over the last axis. */
bool plan_rows(Planner *planner);

/* A large stage that reads along another axis than it writes along. */
bool plan_transpose(Planner *planner, const Node *stage);

/* The output's axes that every stage has; they count the rows. */
Ints row_axes(Context *ctx, Nodes stages);

/* Binds every stage to a GPU's threads. An ordinary kernel has one output, and no reducers, calls or empty axes. */
void plan_for_gpu(Planner *planner, bool is_ordinary);
bool plan_gpu_tiles(Planner *planner);

/* Whether a stage is a fold whose last loop is contiguous, and long enough to fill a vector. */
bool is_worth_rfactor(const Planner *planner, const Node *stage);

/* Vectorizes the last axis of a stage that is not a fold, if that is likely to pay. */
void vectorize_last_axis(Planner *planner, const Node *stage);

/* What the plans are made with (planner.c). */

/* Adds a step on a stage. Names that are NULL are left out. */
void add_step(Planner *planner, const Node *stage, StepKind kind, const char *const *names, int count, int64_t number);
#define ADD_STEP(planner, stage, kind, number, ...)                                                                    \
    add_step(planner, stage, kind, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})), \
             number)

void reorder_loops(Planner *planner, const Node *stage, StringVector order);
StringVector names_of(Context *ctx, Nodes variables);

/* Steps find stages and loops by name, so new ones must avoid the names that the kernel's author chose. */
bool is_name_taken(const Planner *planner, const char *name);
const char *new_loop_name(const Planner *planner, const char *wanted);

/* Splits a loop unless it is that short already. The inner half keeps the name; returns the outer's, or NULL. */
const char *split_loop(Planner *planner, const Node *stage, const char *loop, const Node *extent, int64_t factor,
                       const char *suffix);

/* Like split_loop, but a short loop is lengthened, so that a stage which runs inside computes a whole tile. */
const char *split_always(Planner *planner, const Node *stage, const char *loop, int64_t factor, const char *suffix);

/* Gives the name of the one loop that is left, or NULL if there were none. */
const char *fuse_loops(Planner *planner, const Node *stage, StringVector loops, const char *wanted);
void bind_loop(Planner *planner, const Node *stage, const char *loop, LoopKind kind); /* unless it is NULL */

/* What to plan for. A symbolic size is taken as a batch of one where it multiplies something, else as some dozens. */
int64_t typical_size(Context *ctx, const Node *size);
int64_t typical_elements(Context *ctx, Nodes shape);

typedef struct OuterLoop {
    const char *name; /* NULL if the loop turned out not to be needed */
    const Node *extent;
} OuterLoop;

typedef VECTOR(OuterLoop) OuterLoops;

OuterLoops leading_loops(Context *ctx, const Node *stage, int count);

/* Runs one of a stage's outer loops in parallel, or on a device several, if there are threads and `work` vector
 * operations are worth them. */
void share_among_threads(Planner *planner, const Node *stage, OuterLoops loops, int64_t work);

/* Whether stepping `var` keeps every load in `value` where it is, or moves it on by one element. */
bool reads_contiguously(Context *ctx, const Node *value, const Node *var);

/* For a vector along one of a stage's axes. They follow the widest type that it computes, not the one it stores. */
int stage_lanes(const Planner *planner, const Node *stage, int axis);

#endif
