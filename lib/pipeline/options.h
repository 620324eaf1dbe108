/* The options that the command and the public API share. */
#ifndef TENON_PIPELINE_OPTIONS_H
#define TENON_PIPELINE_OPTIONS_H

#include "pipeline/target.h"
#include "read/read.h"

typedef struct Options {
    ReadOptions read;
    const Target *target;
    const char *name; /* the prefix of the generated files and symbols, a C identifier */
    bool io_in_workspace;
    bool disable_vectorize; /* tir.disable_vectorize */
    bool explicit_unroll;   /* tir.UnrollLoop.explicit_unroll */

    StringVector print_after;                                 /* pass names, or "all" */
    void (*print)(const char *pass, const char *module_text); /* receives what print_after asks for */

    const char *source_name; /* the model's file name without its folder, for the banner */
    StringVector recorded;   /* the options that shape the output, as typed but without folders, for the banner */
} Options;

/* Sets the option that the command line calls --`key`. `value` is NULL for a switch. */
void options_set(Context *ctx, Options *options, const char *key, const char *value);

/* Gives the name and the target their defaults if they are not set, and reads the model. */
const Module *options_read_model(Context *ctx, Options *options, const char *path, const char *default_target);

#endif
