/* Random GPU schedules, with tiles in shared memory. */
#ifndef TENON_TESTS_TILINGS_H
#define TENON_TESTS_TILINGS_H

#include "tests/random/random.h"

/* The body and the schedule of a kernel (a: f32[M, K], b: f32[K, N]) -> c: f32[M, N]. `depth` is the text of K. */
const char *random_tiling(Context *ctx, Random *random, const char *depth);

#endif
