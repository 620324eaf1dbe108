/* Which values `remat` may save. */
#ifndef TENON_TRANSFORM_REMAT_POLICY_H
#define TENON_TRANSFORM_REMAT_POLICY_H

#include "pipeline/options.h"
#include "tenon/pass.h"

typedef struct RematPolicy {
    const char *name;
    TenonRematPolicy allows;
    void *data;
} RematPolicy;

/* The policy that a `remat` has as its text. An unknown one fails. */
const RematPolicy *find_remat_policy(Context *ctx, const Options *options, const char *text);

#endif
