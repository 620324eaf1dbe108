/* Constructors for expressions, stages and statements, and the accessors of their operands. */
#ifndef TENON_IR_BUILD_H
#define TENON_IR_BUILD_H

#include "ir/type.h"

const Node *make_var(Context *ctx, const char *name, const Type *type);
const Node *make_index_var(Context *ctx, const char *name);

/* New variables of the same names and types. */
Nodes renew_variables(Context *ctx, Nodes variables);

const Node *make_literal(Context *ctx, DType dtype, Scalar value);
const Node *make_index(Context *ctx, int64_t value);
const Node *make_bool(Context *ctx, bool value);

/* A literal of any type, from a number that the type can hold. */
const Node *make_number(Context *ctx, DType dtype, double value);

/* Any operation without attributes. Nothing is folded or broadcast. */
const Node *make_op(Context *ctx, Op op, Nodes operands);
const Node *make_unary(Context *ctx, Op op, const Node *a);
const Node *make_binary(Context *ctx, Op op, const Node *a, const Node *b);

/* `value` itself if it has that element type already. */
const Node *make_convert(Context *ctx, const Node *value, DType dtype);

/* All of the conditions, leaving out those that are literally true; and the reverse. */
const Node *make_all(Context *ctx, Nodes conditions);
void split_conjunction(Context *ctx, const Node *condition, NodeVector *conditions);

/* A comparison that is marked as worth partitioning a loop for. */
const Node *make_likely(Context *ctx, Op comparison, const Node *a, const Node *b);

const Node *make_load(Context *ctx, const Node *buffer, Nodes indices);
const Node *load_only_element(Context *ctx, const Node *buffer);
const Node *make_ramp(Context *ctx, const Node *base, const Node *stride, const Node *active, int lanes);
const Node *make_splat(Context *ctx, const Node *value, int lanes);
const Node *make_across(Context *ctx, Op combiner, const Node *vector);

const Node *make_stage(Context *ctx, const Node *buffer, Nodes axes, const Node *value);

/* A user's reducer, taken apart. Each list has one item for each component. */
typedef struct Reducer {
    const char *name;
    Nodes left, right, combined, identity;
} Reducer;

enum { MAX_COMPONENTS = 8 };

const Node *make_reducer(Context *ctx, Reducer reducer);
Reducer reducer_parts(const Node *reducer);

/* A fold, taken apart. `initial` and `term` are those of its first component. */
typedef struct Fold {
    Op combiner; /* OP_REDUCER if there is a `reducer` */
    const Node *initial, *term, *condition;
    NodeVector axes, extents;
    const Node *reducer;
    Nodes other_buffers, other_terms; /* of the reducer's further components */
} Fold;

const Node *make_fold(Context *ctx, const Fold *fold);
Fold fold_parts(Context *ctx, const Node *fold);

/* Has `fold` reduce `terms` with a user's reducer. The buffers are all that its stage gives. */
void fold_use_reducer(Context *ctx, Fold *fold, const Node *reducer, Nodes buffers, Nodes terms);

/* An extern stage's invoke, taken apart. */
typedef struct ExternStage {
    const char *callee;
    Nodes inputs, outputs, scratch;
} ExternStage;

ExternStage extern_stage_parts(const Node *stage);

/* All the buffers that a stage of any kind gives. The first is its access_buffer, and names it. */
Nodes stage_buffers(Context *ctx, const Node *stage);

/* Those, and the scratch that an extern stage lends: all that must have storage before the stage runs. */
Nodes stage_storage(Context *ctx, const Node *stage);

/* Nested sequences are spliced in, and one statement that declares nothing stands for itself. */
const Node *make_seq(Context *ctx, Nodes statements);
const Node *make_nothing(Context *ctx);
bool is_nothing(const Node *statement);

/* Like node_with, but a sequence splices in its new parts. */
const Node *statement_with(Context *ctx, const Node *statement, Nodes operands);

/* The statements of a sequence, or else the one statement. */
Nodes statements_of(Context *ctx, const Node *statement);

/* A loop, taken apart. */
typedef struct Loop {
    const Node *var, *begin, *end, *body;
    LoopKind kind;
    int lanes;
} Loop;

typedef VECTOR(Loop) LoopVector;

const Node *make_for(Context *ctx, Loop loop);
Loop loop_parts(const Node *loop);

/* Serial loops from 0 up to each size, the first outermost. */
const Node *make_loops(Context *ctx, Nodes vars, Nodes sizes, const Node *body);

/* `then` itself if the condition is literally true. */
const Node *make_if(Context *ctx, const Node *condition, const Node *then);
const Node *make_store(Context *ctx, const Node *buffer, Nodes indices, const Node *value);

/* The pragma with this key among the statements of a loop's body, or NULL. */
const Node *find_pragma(Context *ctx, const Node *body, const char *key);
bool is_pragma(const Node *node, const char *key);

/* An assert, an invoke, a pragma, a note, or an allocation with a scope. */
const Node *make_named(Context *ctx, Op op, const char *text, Nodes operands);

static inline bool is_declaration(const Node *node)
{
    return node->op == OP_LET || node->op == OP_ALLOCATE || node->op == OP_ACQUIRE || node->op == OP_VIEW ||
           node->op == OP_MATCH;
}

/* Loads, prefetches, stores and stages all name an element of a buffer. */
static inline bool is_access(const Node *node)
{
    return node->op == OP_LOAD || node->op == OP_PREFETCH || node->op == OP_STORE || node->op == OP_STAGE;
}

static inline const Node *access_buffer(const Node *access)
{
    return access->in.at[0];
}

static inline Nodes access_indices(const Node *access)
{
    return nodes_from(access->in, access->op == OP_LOAD || access->op == OP_PREFETCH ? 1 : 2);
}

static inline const Node *stored_value(const Node *store_or_stage)
{
    return store_or_stage->in.at[1];
}

/* The same kind of access, to another element. */
const Node *access_with(Context *ctx, const Node *access, const Node *buffer, Nodes indices);

#endif
