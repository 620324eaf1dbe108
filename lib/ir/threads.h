/*
 * Loops that are bound to a device's threads.
 *
 * An outermost bound loop is a launch: its iterations, and those of the bound loops inside it, are work-items that run
 * at the same time. UnifyThreadBinding gives every launch one form: a perfect nest with one loop from 0 for each tag in
 * use, blockIdx outside threadIdx, and no bound loop in the body. Every work-item runs that body, and those of one
 * group take each statement together, as if a barrier followed it; ThreadSync adds the barriers that make this so.
 */
#ifndef TENON_IR_THREADS_H
#define TENON_IR_THREADS_H

#include "ir/module.h"
#include "ir/region.h"

/* Scopes of allocations inside a launch. Wherever one stands, it is the same storage each time that it is reached. */
#define SCOPE_SHARED "shared"             /* one for each work-group, of a fixed size */
#define SCOPE_SHARED_DYNAMIC "shared.dyn" /* likewise, of a size that is known at the launch */
#define SCOPE_WARP "warp"                 /* one for each row of work-items that differ only in threadIdx.x */
#define SCOPE_LOCAL "local"               /* one for each work-item */

/* Of a barrier: it orders the accesses of one group to the memory that all groups share. */
#define SCOPE_GLOBAL "global"

/* Scopes of allocations outside any launch, which the host only hands on. */
#define SCOPE_DEVICE "device"
#define SCOPE_TEXTURE "global.texture"
#define SCOPE_WEIGHT_TEXTURE "global.texture-weight"

static inline bool is_group_kind(LoopKind kind)
{
    return kind >= LOOP_BLOCK_X && kind <= LOOP_BLOCK_Z;
}

static inline bool is_item_kind(LoopKind kind)
{
    return kind >= LOOP_THREAD_X && kind <= LOOP_THREAD_Z;
}

static inline bool is_bound_kind(LoopKind kind)
{
    return is_group_kind(kind) || is_item_kind(kind);
}

/* Of a bound loop: 0 for x, 1 for y, 2 for z. */
static inline int bound_dimension(LoopKind kind)
{
    return (int)kind - (is_group_kind(kind) ? LOOP_BLOCK_X : LOOP_THREAD_X);
}

bool is_bound_loop(const Node *node);
bool has_bound_loops(Context *ctx, const Node *statement);

/* Whether a statement holds a barrier or an all-reduce, which all the items of a group must reach together. */
bool has_meeting(Context *ctx, const Node *statement);

/* Whether several work-items reach one buffer of this scope, which may be NULL. */
bool is_group_scope(const char *scope);
bool is_texture_scope(const char *scope);

/* A launch in the unified form, taken apart. */
typedef struct Launch {
    LoopVector axes; /* outermost first; their bodies are not used */
    const Node *body;
} Launch;

Launch launch_parts(Context *ctx, const Node *outermost_bound_loop);
const Node *make_launch(Context *ctx, const Launch *launch);

/* A launch of one work-group, which makes the threadIdx loops in `body` parts of one launch. */
const Node *in_one_group(Context *ctx, const Node *body);

/* The kernel with each launch replaced by what `change` gives for it. */
const Function *rewrite_launches(Context *ctx, const Function *kernel,
                                 const Node *(*change)(Context *ctx, Launch launch, void *state), void *state);

#endif
