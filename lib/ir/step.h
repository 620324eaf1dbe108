/* A schedule as data: the steps that say how a kernel's stages become loops. */
#ifndef TENON_IR_STEP_H
#define TENON_IR_STEP_H

#include "support/vector.h"

typedef enum StepKind {
    STEP_SPLIT,
    STEP_REORDER,
    STEP_UNROLL,
    STEP_VECTORIZE,
    STEP_PARALLEL,
    STEP_COMPUTE_AT,
    STEP_RFACTOR,
    STEP_KIND_COUNT
} StepKind;

/* Stages go by their buffer's name and loops by their variable's, so those names are unique where they matter. */
typedef struct Step {
    StepKind kind;
    const char *stage; /* NULL for the kernel's last stage */
    StringVector names;
    int64_t number; /* 0 if absent */
    const Origin *origin;
} Step;

typedef VECTOR(Step) Schedule;

/*
 * How a step is written, as words separated by single spaces, the keyword first. "$" is the next name, "$..." all the
 * remaining names with commas between, "#" the number, and the words after "?" are left out if the number is 0.
 */
const char *step_syntax(StepKind kind);

#endif
