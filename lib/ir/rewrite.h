/* The one traversal: walking and rewriting expressions, statements and graphs. */
#ifndef TENON_IR_REWRITE_H
#define TENON_IR_REWRITE_H

#include "ir/build.h"
#include "ir/module.h"
#include "support/map.h"

typedef struct Rewriter Rewriter;

/* Either hook may be NULL. What no hook changes comes back as the same pointer. */
struct Rewriter {
    Context *ctx;
    void *state;
    /* Sees a node first. Returns its replacement, or NULL to have its operands rewritten. */
    const Node *(*before)(Rewriter *rewriter, const Node *node);
    /* Sees a node over its rewritten operands, and returns its replacement. */
    const Node *(*after)(Rewriter *rewriter, const Node *node);
    Map done; /* results so far, so that a shared node is visited once; a replacement may be put here beforehand */
    const Node *original; /* during `after`: the node as it was */
};

/* For expressions and statements. Tensors inside them are leaves. */
const Node *rewrite(Rewriter *rewriter, const Node *node);
Nodes rewrite_all(Rewriter *rewriter, Nodes nodes);
const Node *rewrite_operands(Rewriter *rewriter, const Node *node);

/* A `before` hook for a rewriter that has no business inside expressions. */
const Node *skip_expressions(Rewriter *rewriter, const Node *node);

/* A statement with nothing in place of those in it, itself included, that `is_dropped` picks. */
const Node *without_statements(Context *ctx, const Node *statement, bool (*is_dropped)(const Node *statement));

/* A kernel with its body rewritten, and any parameters replaced that `done` has replacements for. */
const Function *rewrite_kernel(Rewriter *rewriter, const Function *function);

/* A graph with each tensor passed through the hooks, operands first. It does not recurse. */
const Function *rewrite_graph(Rewriter *rewriter, const Function *function);

/* It also reaches the sizes of the buffers that are declared inside. */
const Node *substitute(Context *ctx, const Node *node, Nodes from, Nodes to);

/* A copy of a statement with new variables for all that it binds. Whoever duplicates a statement uses this. */
const Node *clone_statement(Context *ctx, const Node *statement);

/* Such a copy, with a substitution. */
const Node *clone_substituting(Context *ctx, const Node *statement, Nodes from, Nodes to);

/* The calls in a graph, or the invokes in a kernel. */
Nodes calls_in(Context *ctx, const Function *function);

/* The names of the functions that it calls or makes closures of, in its lambdas too, or that its schedule names. */
StringVector callee_names(Context *ctx, const Function *function);

/* The first operation on tensors in `seen` with the same operands and attributes. A call equals no other. */
const Node *first_equal(Context *ctx, Map *seen, const Node *node);

/* Each maps to itself. For a list that is searched often, and may be as long as a model. */
Map set_of_nodes(Context *ctx, Nodes list);

/* For each tensor of a graph, a map_counter of the operands and results that it is. */
Map count_uses(Context *ctx, const Function *graph);

#endif
