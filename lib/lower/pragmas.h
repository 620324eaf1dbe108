/* The pragmas that schedules leave for the loop passes. */
#ifndef TENON_LOWER_PRAGMAS_H
#define TENON_LOWER_PRAGMAS_H

#include "ir/build.h"

/* About the buffer that is their first operand. */
#define PRAGMA_STORAGE_ALIGN "storage_align" /* (buffer, factor, offset) */
#define PRAGMA_DOUBLE_BUFFER "double_buffer"
#define PRAGMA_PREFETCH "prefetch" /* (buffer, iterations ahead) */

/* About the loop whose body holds them. The functions below deal only with these. */
#define PRAGMA_UNROLL_MAX_STEP "auto_unroll_max_step"
#define PRAGMA_UNROLL_EXPLICIT "unroll_explicit"
#define PRAGMA_SKIP_REGION "debug_skip_region"
#define PRAGMA_PARTITION_HINT "loop_partition_hint"
#define PRAGMA_KEEP_LOOP "keep_loop" /* does nothing else, but a loop with any pragma stays even if it runs once */
#define PRAGMA_NARROW "narrow_index" /* the loop's variable is an int in C */

/* The pragma's number, or 1 if it has none; `otherwise` if the loop has no such pragma. */
int64_t pragma_number(Context *ctx, Loop loop, const char *key, int64_t otherwise);

bool has_pragmas(Context *ctx, Loop loop);
Loop with_pragma(Context *ctx, Loop loop, const char *key);
Loop without_pragma(Context *ctx, Loop loop, const char *key); /* without any, for NULL */

#endif
