/*
 * Function values as plain data. Each is a closure whose code is known, or a choice among several by a run-time tag.
 * Either way it is a fixed number of tensors, its leaves, and those are all that has to cross a call or a branch.
 *
 * A pattern is a value that stands only for its form: which codes, the types of their tensors, and their scalars.
 */
#ifndef TENON_GRAPH_FUNCTION_VALUES_H
#define TENON_GRAPH_FUNCTION_VALUES_H

#include "ir/call.h"
#include "ir/closure.h"
#include "support/map.h"

typedef struct FunctionValues {
    Context *ctx;
    const Module *module;
    Map choices; /* by the variable that stands for each */
} FunctionValues;

typedef struct Choice {
    const Node *tag; /* an i32 of rank 0, if there are several closures */
    Nodes closures;  /* none, for the result of a recursion that is not yet known to end */
} Choice;

static inline bool is_closure(const Node *value)
{
    return value->type->kind == TYPE_FUNCTION;
}

Choice choice_of(FunctionValues *values, const Node *function);
const Node *make_choice(FunctionValues *values, const Type *type, Choice choice);

/* A pattern that covers both. These and the rest also take tensors and scalars, which are their own patterns. */
const Node *join_patterns(FunctionValues *values, const Node *a, const Node *b);

/* The values and all that is in them, each before its parts. */
Nodes outline_of(FunctionValues *values, Nodes list);

/* Whether two outlines have one form, once `sizes` are replaced in the first. */
bool same_outline(FunctionValues *values, Nodes first, const CallSizes *sizes, Nodes second);

/* One for each leaf of the patterns, which cover the values. It is NULL where it is for a closure that they are not. */
Nodes flat_leaves(FunctionValues *values, Nodes patterns, Nodes list);

/* With zeros of the types of `like` in place of those NULLs. */
Nodes fill_leaves(Context *ctx, Nodes leaves, Nodes like);

/* The values that have the form of the patterns, with `sizes` replaced, and these leaves. */
Nodes values_from_leaves(FunctionValues *values, Nodes patterns, const CallSizes *sizes, Nodes leaves);

#endif
