/* The text that jax.make_jaxpr prints, as a tree. Nothing here knows what a primitive or an element type means. */
#ifndef TENON_READ_JAXPR_PARSE_H
#define TENON_READ_JAXPR_PARSE_H

#include "support/file.h"
#include "support/map.h"

/* A variable or a literal. Only a variable's definition is sure to have a type. */
typedef struct Atom {
    const char *text;
    const char *dtype; /* or NULL */
    StringVector sizes;
    const Origin *origin;
} Atom;

typedef VECTOR(Atom) Atoms;

/* A parameter, or a part of one: a jaxpr, a word, a bracketed list, or a word and a list, as in `np.int64(2)`. */
typedef struct JaxTerm {
    const char *key; /* "" if it has none, as is `word` */
    const char *word;
    bool has_list;
    VECTOR(const struct JaxTerm *) items;
    const struct Jaxpr *jaxpr;
} JaxTerm;

typedef struct Equation {
    const char *primitive;
    JaxTerm parameters;
    Atoms operands, results;
    const Origin *origin;
} Equation;

typedef struct Jaxpr {
    Atoms constants, inputs, outputs;
    VECTOR(Equation) equations;
} Jaxpr;

typedef struct JaxprFile {
    const Jaxpr *main;
    Map shared;                /* those given by `let NAME = ... in`, by name */
    VECTOR(const Jaxpr *) all; /* in the order in which they start */
} JaxprFile;

JaxprFile parse_jaxpr(Context *ctx, const char *path, Bytes text);

const JaxTerm *find_term(const JaxTerm *list, const char *key); /* or NULL */

#endif
