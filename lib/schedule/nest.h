/* The loop nests of a kernel's stages, as schedule steps shape them. */
#ifndef TENON_SCHEDULE_NEST_H
#define TENON_SCHEDULE_NEST_H

#include "ir/module.h"
#include "ir/region.h"
#include "support/map.h"

/* How an intermediate stage's buffer is stored. */
typedef struct Storage {
    const char *scope;              /* or NULL */
    int64_t row_factor, row_offset; /* if there is a factor, rows are padded to a multiple of it plus the offset */
    bool is_doubled;
} Storage;

typedef struct Nest {
    const Node *stage;
    LoopVector loops;          /* outermost first, without bodies */
    NodeVector reducing;       /* the variables of those that run over a fold's terms */
    Nodes axes;                /* the stage's variables, then its fold's */
    Nodes positions;           /* each of those in terms of the loops */
    NodeVector guards;         /* hold where the loops are within the axes' extents */
    NodeVector implied_guards; /* need no test, unless the host has to test its own late */
    Map pragmas;               /* by loop variable: statements that start its body */
    Storage storage;

    const Node *initial_loop; /* where decompose_reduction put a fold's initial values, or NULL */
    const Origin *initial_origin;
    int loops_before_fold; /* once the schedule is complete: those that run around the initial values too */
    int joint_loops;       /* likewise: those that every work-item must run, since the items work together there */

    const Node *tile; /* the statement that replaces the last `tile_loops` loops, or NULL */
    int tile_loops;
    bool tile_sets; /* it sets a fold's results, instead of adding to them */

    struct Nest *host; /* the nest inside which this one runs, or NULL */
    const Node *host_loop;
    bool has_guests, is_reshaped;
} Nest;

typedef VECTOR(Nest *) Nests;

/* The nests of a kernel's stages, in order, after its schedule. A step that would change the result fails. */
Nests schedule_nests(Context *ctx, const Module *module, const Function *kernel);

bool is_reducing(const Nest *nest, const Node *var);

/* The position among a nest's loops of the one with this variable, or -1. */
int loop_position(const Nest *nest, const Node *var);

/* The stage that cache_read adds for the buffer that `load` reads, and the one that cache_write leaves to copy out. */
const Node *cache_stage(Context *ctx, const Node *cache, const Node *load);
const Node *write_back_stage(Context *ctx, const Node *stage, const Node *cache);

/* An expression of the stage, in terms of its loops. */
const Node *in_loop_terms(Context *ctx, const Nest *nest, const Node *expression);

#endif
