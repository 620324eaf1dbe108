/* Which values may differ between the work-items of a launch, and which work-items share each buffer. */
#ifndef TENON_LOWER_VARIATION_H
#define TENON_LOWER_VARIATION_H

#include "ir/threads.h"
#include "support/map.h"

/* A set of thread tags, with one bit for each. */
typedef unsigned Tags;

enum { GROUP_TAGS = 07, ITEM_X_TAG = 010, ITEM_TAGS = 070, ALL_TAGS = 077 };

static inline Tags tag_of(LoopKind bound_kind)
{
    return 1U << (bound_kind - LOOP_BLOCK_X);
}

/* The name of one tag of a set that is not empty. */
const char *tag_text(Tags tags);

typedef struct Variable {
    const Node *declaration; /* its let, view or allocation; NULL for a loop's variable or a scalar of the host */
    bool is_inside;          /* the launch binds it */
    int depth;               /* the loops of the launch's body that give it anew in each iteration */
    Tags varies;             /* a scalar's value, a view's place or an allocation's contents may depend on these */
    bool is_written;         /* of a buffer that is not a view: by the launch, under any name */
} Variable;

typedef struct Variation {
    Context *ctx;
    Launch launch;
    Tags tags; /* those that the launch has more than one of */
    Map variables;
} Variation;

/* The kernel is only searched for the buffers that the host declares. */
Variation *find_variation(Context *ctx, const Function *kernel, Launch launch);

Variable *variable_of(Variation *variation, const Node *var);

/* The tags that an expression may depend on, among the work-items that evaluate it together. */
Tags varies_with(Variation *variation, const Node *expression);

/* Likewise for which arm of a branch runs, or how often a loop's body does. */
Tags control_varies_with(Variation *variation, const Node *branch_or_loop);

/* A new variable for `value`, whose `let` is added to `lets`. */
const Node *hold_value(Variation *variation, const char *name, const Node *value, int depth, NodeVector *lets);

/* The buffer behind any views. */
const Node *storage_behind(Variation *variation, const Node *buffer);

/* Work-items that differ only in these tags reach the same storage by this name. */
Tags sharing_tags(Variation *variation, const Node *buffer);

/* Whether an expression loads from a buffer that the launch writes. */
bool reads_written_memory(Variation *variation, const Node *expression);

/* An expression with the launch's lets replaced by their values. */
const Node *expand_lets(Variation *variation, const Node *expression);

/* Whether an expression reads no memory, and nothing that the launch binds. */
bool is_known_to_host(Variation *variation, const Node *expression);

/* A numbering of the work-items that tells apart those that differ in some tags, and no others. */
typedef struct Slot {
    const Node *position, *count;
} Slot;

Slot slot_among(Context *ctx, const Launch *launch, Tags tags);

#endif
