/* Applying the user's settings to a module that is already built. */
#ifndef TENON_READ_SPECIALIZE_H
#define TENON_READ_SPECIALIZE_H

#include "read/read.h"

/* The module with the chosen entry, which has numbers for its settled sizes and constants for its bound inputs. */
const Module *specialize_module(Context *ctx, const Module *module, ReadOptions *options);

#endif
