/* A schedule as data: the steps that say how a kernel's stages become loops. */
#ifndef TENON_IR_STEP_H
#define TENON_IR_STEP_H

#include "support/vector.h"

/* STEP(id, the primitive's function, syntax); step_syntax() explains the last. */
/* clang-format off */
#define SCHEDULE_STEPS(STEP)                                                       \
    STEP(SPLIT,         split,               "split $ by # into $ , $")            \
    STEP(FUSE,          fuse,                "fuse $ , $ into $")                  \
    STEP(REORDER,       reorder,             "reorder $...")                       \
    STEP(TILE,          tile,                "tile $ , $ by # , ## into $ , $ , $ , $") \
    STEP(UNROLL,        unroll,              "unroll $")                           \
    STEP(VECTORIZE,     vectorize,           "vectorize $ ? by #")                 \
    STEP(PARALLEL,      parallel,            "parallel $")                         \
    STEP(BIND,          bind,                "bind $ to $.")                       \
    STEP(COMPUTE_AT,    compute_at,          "compute_at $ . $")                   \
    STEP(INLINE,        inline,              "inline")                             \
    STEP(CACHE_READ,    cache_read,          "cache_read $ into $")                \
    STEP(CACHE_WRITE,   cache_write,         "cache_write into $")                 \
    STEP(SET_SCOPE,     set_scope,           "set_scope $.")                       \
    STEP(STORAGE_ALIGN, storage_align,       "storage_align $ by # offset ##")     \
    STEP(RFACTOR,       rfactor,             "rfactor $ by # into $ , $")          \
    STEP(DECOMPOSE,     decompose_reduction, "decompose_reduction at $")           \
    STEP(PREFETCH,      prefetch,            "prefetch $ at $ by #")               \
    STEP(DOUBLE_BUFFER, double_buffer,       "double_buffer")                      \
    STEP(TENSORIZE,     tensorize,           "tensorize $ as $ with $")            \
    STEP(PRAGMA,        pragma,              "pragma $ $ #")
/* clang-format on */

typedef enum StepKind {
#define STEP(id, ...) STEP_##id,
    SCHEDULE_STEPS(STEP)
#undef STEP
        STEP_KIND_COUNT
} StepKind;

/* Stages go by their buffer's name and loops by their variable's, so those names are unique where they matter. */
typedef struct Step {
    StepKind kind;
    const char *stage; /* NULL for the kernel's last stage */
    StringVector names;
    int64_t number; /* 0 if absent */
    int64_t second_number;
    const Origin *origin;
} Step;

typedef VECTOR(Step) Schedule;

/*
 * How a step is written, as words separated by single spaces, the keyword first. "$" is the next name, "$..." all the
 * remaining names with commas between, "#" the number, "##" the second number, and the words after "?" are left out if
 * the number is 0. "$." is a name that may have dots in it.
 */
const char *step_syntax(StepKind kind);

#endif
