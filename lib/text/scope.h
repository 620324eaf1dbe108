/* The names that are visible at some point of a function's text. */
#ifndef TENON_TEXT_SCOPE_H
#define TENON_TEXT_SCOPE_H

#include "ir/module.h"
#include "support/map.h"

typedef struct Binding {
    const char *name;
    const Node *node;
    int clashes; /* how many other nodes have wanted this name from the printer */
    struct Binding *hidden;
} Binding;

/* In a kernel the place of a name shows whether it is a buffer's, so a buffer and a scalar may share one. */
typedef struct Scope {
    Form form;
    Map values, buffers;
    VECTOR(Binding *) bindings;
} Scope;

Binding *scope_find(const Scope *scope, const char *name, bool tensor); /* or NULL */
void scope_bind(Context *ctx, Scope *scope, const char *name, const Node *node);

/* Leaving forgets what was bound since the mark was taken. */
int scope_mark(const Scope *scope);
void scope_leave(Context *ctx, Scope *scope, int mark);

#endif
