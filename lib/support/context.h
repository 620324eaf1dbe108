/* The context: the owner of every allocation, and the way errors leave the library. */
#ifndef TENON_SUPPORT_CONTEXT_H
#define TENON_SUPPORT_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tenon/tenon.h"

#ifdef __GNUC__
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Where something came from: a place in a text, or a node of a model. Unknown parts are NULL or 0. */
typedef struct Origin {
    const char *file;
    int line, column;          /* from 1 */
    const char *node;          /* the model node's name, or failing that its first output's */
    const char *kind;          /* the model node's operator, such as "Conv" */
    int position;              /* the node's place in the model, from 1 */
    const struct Origin *next; /* further sources of a fused layer */
    const char *source;        /* the whole text of the file, for errors to quote */
    const char *method;        /* explains the arithmetic of a node, for a comment in the generated code */
} Origin;

enum { ERROR_CAPACITY = 8192 };

/* Blocks of memory, from one of which small allocations are cut. */
typedef struct Supply {
    struct Block *blocks; /* the newest first */
    char *unused;
    size_t unused_bytes;
} Supply;

typedef struct TenonContext {
    Supply lasting, scratch;
    int64_t bytes_in_use, data_bytes; /* the latter in files, tensors and other blocks of their own */
    struct Budget *budget;            /* the innermost that is open, or NULL */

    struct MapEntry *interned; /* shared types and scalar expressions */
    int node_count;
    struct Walker *walker; /* see ir/walk.c */
    const Origin *origin;  /* what is being worked on: new nodes inherit it and errors name it */
    const char *pass;      /* the running pass, which internal errors name */

    struct Options *options; /* set through the public API */

    const char *warning;                /* about the last compilation, or NULL */
    const char *device_choice;          /* see choose_device */
    const struct Target *device_target; /* what "opencl" stands for with that choice, once the device has been asked */

    jmp_buf *on_failure;
    TenonStatus status;
    TenonStatus last_failure;   /* outlasts later successes, as the message does */
    char error[ERROR_CAPACITY]; /* not allocated, so that running out of memory can be reported */
    size_t refused_bytes;       /* if not 0, every allocation fails until the outermost protect() ends */
} Context;

/* Zeroed memory that lives as long as the context. Never NULL: running out of memory fails. */
void *arena_alloc(Context *ctx, size_t count, size_t size);
void *arena_copy(Context *ctx, const void *source, size_t count, size_t size);
#define NEW(ctx, T) ((T *)arena_alloc(ctx, 1, sizeof(T)))
#define NEW_ARRAY(ctx, T, count) ((T *)arena_alloc(ctx, (size_t)(count), sizeof(T)))

/* Like arena_alloc, for large data that may be given back early. */
void *block_alloc(Context *ctx, size_t size);
void block_free(Context *ctx, void *memory);

/*
 * Like arena_alloc, for what no module ever refers to: maps, and the lists that walks give. The pass runner gives back
 * all that a pass took, so none of it may be kept, and no older map may grow, from one pass to another.
 */
void *scratch_alloc(Context *ctx, size_t count, size_t size);

/* Gives back the scratch that was taken since `ctx->scratch` was copied to `mark`. */
void scratch_release(Context *ctx, Supply mark);

/* Has new nodes and errors come from there, if that is known. */
static inline void point_at_origin(Context *ctx, const Origin *origin)
{
    if (origin)
        ctx->origin = origin;
}

/* Records an error at ctx->origin and jumps to the innermost protect(). Hold no file or lock across it. */
_Noreturn void fail(Context *ctx, TenonStatus status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Passes on the error that a nested protect() caught. */
_Noreturn void fail_again(Context *ctx);

/* For the public API. A NULL handle is what a failed call returned, so that failure is passed on. */
void require_handle(Context *ctx, const void *handle, const char *what);

/*
 * Runs `action`, turning a failure inside it into a status. The message is then in ctx->error. Running out of memory
 * cannot be recovered from in this way, or the output would depend on the machine: the outermost call fails too.
 */
TenonStatus protect(Context *ctx, void (*action)(Context *ctx, void *argument), void *argument);

#endif
