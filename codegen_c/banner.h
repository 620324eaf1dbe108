/* The comment that opens a generated file, and says how to make it again. */
#ifndef TENON_CODEGEN_C_BANNER_H
#define TENON_CODEGEN_C_BANNER_H

#include "pipeline/options.h"

/* The options that shape the output, as a command line would give them. */
const char *banner_options(Context *ctx, const Options *options);

/* Two lines, which start with `what` the file is and give the model, tenon's version and the options. */
const char *banner_text(Context *ctx, const Options *options, const char *what);

/* Further lines, each after a line break: the SHA-256 of every file that the model was read from. */
const char *banner_hashes(Context *ctx, const Options *options);

/* Whether a file's first bytes have a banner, from any version, for this --name. */
bool has_banner(Context *ctx, const char *start, const char *name);

#endif
