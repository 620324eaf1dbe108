/* What is known at each place in a kernel, from its sizes, its loops and the conditions around. */
#ifndef TENON_LOWER_FACTS_H
#define TENON_LOWER_FACTS_H

#include "ir/arith.h"
#include "ir/rewrite.h"

/* The variables in the shapes of a function's parameters. The entry checks that they are from 0 to 2^40. */
Nodes size_variables(Context *ctx, const Function *function);
const Facts *size_facts(Context *ctx, const Function *entry);

/* What holds throughout a kernel: its symbolic sizes are not negative. */
const Facts *kernel_facts(Context *ctx, const Function *kernel);

/* What holds in operand `position` of a loop, a branch or a lazy choice, given what holds around it. */
const Facts *facts_inside(Context *ctx, const Facts *facts, const Node *node, int position);

/* Where in a kernel a hook is called. */
typedef struct Place {
    Context *ctx;
    const Facts *facts;
    void *state;
} Place;

/* Like a rewriter's hooks, but told what is known at each place. Either may be NULL. */
typedef struct FactHooks {
    const Node *(*before)(const Place *place, const Node *node);
    const Node *(*after)(const Place *place, const Node *node);
    void *state;
} FactHooks;

const Node *rewrite_with_facts(Context *ctx, const Facts *facts, const Node *node, FactHooks hooks);
const Function *rewrite_kernel_with_facts(Context *ctx, const Function *kernel, FactHooks hooks);

#endif
