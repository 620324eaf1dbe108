/* The loop nests of a kernel's stages, as schedule steps shape them. */
#ifndef TENON_SCHEDULE_NEST_H
#define TENON_SCHEDULE_NEST_H

#include "ir/module.h"
#include "ir/region.h"

typedef struct Nest {
    const Node *stage;
    LoopVector loops;    /* outermost first, without bodies */
    NodeVector reducing; /* the variables of those that run over a fold's terms */
    Nodes axes;          /* the stage's variables, then its fold's */
    Nodes positions;     /* each of those in terms of the loops */
    NodeVector guards;   /* hold where the loops are within the axes' extents */

    struct Nest *host; /* the nest inside which this one runs, or NULL */
    const Node *host_loop;
    bool has_guests, is_reshaped;
} Nest;

typedef VECTOR(Nest *) Nests;

/* The nests of a kernel's stages, in order, after its schedule. A step that would change the result fails. */
Nests schedule_nests(Context *ctx, const Function *kernel);

/* The position among a nest's loops of the one with this variable, or -1. */
int loop_position(const Nest *nest, const Node *var);

/* An expression of the stage, in terms of its loops. */
const Node *in_loop_terms(Context *ctx, const Nest *nest, const Node *expression);

#endif
