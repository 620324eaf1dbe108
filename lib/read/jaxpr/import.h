/* Reading the text that jax.make_jaxpr prints. */
#ifndef TENON_READ_JAXPR_IMPORT_H
#define TENON_READ_JAXPR_IMPORT_H

#include "read/read.h"

const Module *import_jaxpr(Context *ctx, const char *path, Bytes text, ReadOptions *options);

#endif
