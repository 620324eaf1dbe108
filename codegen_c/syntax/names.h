/* Turning a model's names into C identifiers that clash with nothing. */
#ifndef TENON_CODEGEN_C_SYNTAX_NAMES_H
#define TENON_CODEGEN_C_SYNTAX_NAMES_H

#include "support/map.h"

/* A C scope. A name is never given twice in it or in the scopes inside it, so nothing is shadowed. */
typedef struct Scope {
    Map taken;
    const struct Scope *outer;
    bool is_opencl; /* on the outermost: the words of OpenCL C are reserved too */
} Scope;

/* Lower case letters, digits and single underscores. `fallback` stands in for an empty name, or precedes a number. */
const char *clean_name(Context *ctx, const char *name, const char *fallback);

bool scope_has_name(const Scope *scope, const char *name);

/* Takes a clean name, with a suffix only if it is reserved or already taken. */
const char *claim_name(Context *ctx, Scope *scope, const char *wanted);

#endif
