/* The .tn language: every form of the IR as text. docs/language.md describes it. */
#ifndef TENON_TEXT_TN_H
#define TENON_TEXT_TN_H

#include "ir/module.h"
#include "support/file.h"

/* Text that parses back to the same module. */
const char *print_module(Context *ctx, const Module *module);

/* The verified module that `source` describes. `path` is for errors. */
const Module *parse_module(Context *ctx, const char *path, Bytes source);

/* Likewise, with the functions and arenas of `imported`, if any, in scope. They come first in the result. */
const Module *parse_module_with(Context *ctx, const char *path, Bytes source, const Module *imported);

/* The steps in `source`, which is written as between the braces of a schedule. */
Schedule parse_steps(Context *ctx, const char *path, Bytes source);

#endif
