/* Whether two work-items of a launch can reach the same bytes. */
#ifndef TENON_LOWER_HAZARDS_H
#define TENON_LOWER_HAZARDS_H

#include "ir/arith.h"
#include "lower/constraints.h"
#include "lower/variation.h"

/* What is true for a work-item at some place, innermost first. Unlike facts, these leave nothing out. */
typedef struct Guard {
    const Node *condition;
    bool holds;
    const struct Guard *outer;
} Guard;

const Guard *guard_condition(Context *ctx, const Guard *outer, const Node *condition, bool holds);
const Guard *guard_range(Context *ctx, const Guard *outer, const Node *var, const Node *begin, const Node *end);

/* A read or a write of one element. A vector access is one of these for any of its lanes. */
typedef struct Touch {
    const Node *buffer, *storage;
    Nodes indices;
    bool is_write;
    const Guard *guards;
} Touch;

/* When two touches are made, one after the other. */
typedef struct Timing {
    int depth;       /* both are in the same iteration of this many loops of the launch's body */
    const Node *var; /* if not NULL, of the next loop in: the second touch is in a later iteration of it */
    bool is_next;    /* in the very next one */
} Timing;

typedef struct Hazards Hazards;

/* It looks at the pairs of work-items that differ in one of the tags `apart`, and in none but those `within`. */
Hazards *hazards_new(Variation *variation, const Facts *facts, Tags apart, Tags within);
void hazards_free(Hazards *hazards);

/* Of a load or a store; or, given a buffer, a write to any element of it. */
const Touch *make_touch(Hazards *hazards, const Node *access_or_buffer, const Guard *guards);

/* Whether the two can be made by such a pair, on the same bytes, with a write among them. */
Answer touches_collide(Hazards *hazards, const Touch *first, const Touch *second, Timing timing);

/* Whether two work-items can make one write together, to one element, while `index` differs between them. */
Answer writers_disagree(Hazards *hazards, const Touch *write, const Node *index, int depth);

#endif
