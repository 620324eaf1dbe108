/* Builds for several targets: one module from many, and the choice of the host that runs it. */
#ifndef TENON_PIPELINE_HETEROGENEOUS_H
#define TENON_PIPELINE_HETEROGENEOUS_H

#include "ir/module.h"
#include "pipeline/target.h"

typedef struct Part {
    const Target *target; /* for its kernels that choose none; NULL leaves them to --target */
    const Module *module;
} Part;

/*
 * The functions and arenas of the parts, in order, with the entry of the first. A module that calls another's functions
 * holds them too; they count once, as that other's. Two definitions of one name fail.
 */
const Module *merge_modules(Context *ctx, const Part *parts, int count);

/* The first CPU other than c that the entry, or a kernel that it reaches, is bound to; or else `fallback`. */
const char *default_host(Context *ctx, const Module *module, const char *fallback);

#endif
