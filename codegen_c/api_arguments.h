/* Checking and copying what callers pass to the public builders. */
#ifndef TENON_CODEGEN_C_API_ARGUMENTS_H
#define TENON_CODEGEN_C_API_ARGUMENTS_H

#include "ir/module.h"
#include "tenon/kernel.h"

const char *given_text(Context *ctx, const char *text, const char *what);
const char *given_identifier(Context *ctx, const char *text, const char *what);
const Node *given_node(Context *ctx, const Node *node);
Nodes given_nodes(Context *ctx, TenonList list);
DType given_dtype(Context *ctx, const char *type);

/* Adds the functions of `module` that `imported` does not have yet. */
void import_functions(Context *ctx, Module *imported, const Module *module);

/* The verified module of the imported functions and its entry. Later imports do not change it. */
const Module *module_after_imports(Context *ctx, const Module *imported, const Function *entry);

#endif
