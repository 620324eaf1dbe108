/* The schedule primitives, and what they share. Each acts on the nest of the stage that its step names. */
#ifndef TENON_SCHEDULE_PRIMITIVES_H
#define TENON_SCHEDULE_PRIMITIVES_H

#include "schedule/nest.h"

typedef struct Scheduler {
    Context *ctx;
    const Module *module;
    const Function *kernel;
    Nests nests;
} Scheduler;

typedef void Primitive(Scheduler *scheduler, Nest *nest, const Step *step);

/* loop_steps.c */
Primitive step_split, step_fuse, step_reorder, step_tile;
Primitive step_unroll, step_vectorize, step_parallel, step_pragma, step_prefetch;
Primitive step_decompose_reduction;

/* stage_steps.c */
Primitive step_inline, step_cache_read, step_cache_write, step_rfactor;
Primitive step_set_scope, step_storage_align, step_double_buffer;

/* thread_steps.c */
Primitive step_bind;

/* The loops around a guest whose iterations share its buffer. */
LoopVector sharing_loops(Context *ctx, const Nest *guest);

/* Once the schedule is complete: checks what it binds, and works out each nest's joint loops. */
void settle_threads(Context *ctx, Nests nests);

/* compute_at.c, tensorize.c */
Primitive step_compute_at, step_tensorize;

const char *stage_name(const Nest *nest);
Nest plain_nest(Context *ctx, const Node *stage);

/* These fail, naming what there is instead. */
Nest *find_nest(Scheduler *scheduler, const char *name);
int find_loop(Context *ctx, const Nest *nest, const char *name);
const Node *find_read_buffer(Context *ctx, const Nest *nest, const char *name);

/* These consider every buffer that the nest's stage gives. */
bool is_output(const Scheduler *scheduler, const Nest *nest);
bool gives_buffer_named(Context *ctx, const Nest *nest, const char *name);
Nodes loads_of_stage(Context *ctx, const Node *expression, const Nest *nest);
void require_no_extern_reader(const Scheduler *scheduler, const Nest *nest, const char *step);

/* Of the loop that the step names. */
Loop *set_loop_kind(Context *ctx, Nest *nest, const Step *step, LoopKind kind);

/* Fails if later steps have relied on the nest's loops being as they are. */
void start_reshaping(Context *ctx, Nest *nest);

/* A loop in two, and the position that they stand for. */
typedef struct Halves {
    Loop outer, inner;
    const Node *position, *guard;
} Halves;

/* The length of a fold's loop may depend on the loops over its results. */
void substitute_in_lengths(Context *ctx, Nest *nest, Nodes from, Nodes to);

/* The step's names are the loop's, then the outer half's and the inner half's. */
Halves halve(Context *ctx, const Nest *nest, const Step *step);

#endif
