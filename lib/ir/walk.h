/* Listing the nodes of graphs, expressions and statements. */
#ifndef TENON_IR_WALK_H
#define TENON_IR_WALK_H

#include "ir/build.h"

/* Every value that the roots depend on, variables and constants included, each after its operands. In scratch. */
Nodes graph_order(Context *ctx, Nodes roots);

/* The same, but it stops at the nodes that were made before the one with that id. */
Nodes graph_order_since(Context *ctx, Nodes roots, int first_id);

/*
 * The distinct nodes inside an expression or statement, itself and declared sizes included, each before its parts.
 * In scratch.
 */
Nodes subnodes(Context *ctx, const Node *node);

/* Those of them that have this operation, and those that access this buffer. */
Nodes find_nodes(Context *ctx, const Node *node, Op op);
Nodes find_accesses(Context *ctx, const Node *node, const Node *buffer);

bool contains(Context *ctx, const Node *node, const Node *part);
bool contains_any(Context *ctx, const Node *node, Nodes parts);
bool reads_memory(Context *ctx, const Node *node); /* whether it holds a load */

/* Its loops, each before those inside it. */
LoopVector loops_in(Context *ctx, const Node *statement);
bool has_loop_of_kind(Context *ctx, const Node *statement, LoopKind kind);

Nodes nodes_having_op(Context *ctx, Nodes list, Op op);

#endif
