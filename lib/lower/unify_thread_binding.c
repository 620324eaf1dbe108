/*
 * Gives each launch the unified form of ir/threads.h. Every item then runs the whole body, so what stood outside the
 * loop of some tag is left to that tag's first item, and the buffers that stood there become shared. Buffers outside
 * every launch go to the device's memory.
 */
#include "ir/arith.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "lower/blocks.h"
#include "lower/device.h"
#include "lower/pragmas.h"
#include "lower/variation.h"
#include "pipeline/passes.h"
#include "support/text.h"

enum { TAG_COUNT = 6 }; /* tag i is bit i of a set of Tags */

typedef struct Unifier {
    Context *ctx;
    Loop axes[TAG_COUNT];
    Tags used;
    Tags padded;    /* those that get an item even if their loops are empty, for the sake of what is outside them */
    Map homes;      /* by buffer or view: its Home, if it is allocated in the launch */
    Map variations; /* by variable: a counter holding the tags whose items may see different values */
} Unifier;

/* Where a statement stands. */
typedef struct Position {
    Tags active;    /* those with a loop around it */
    Tags diverging; /* those whose items may not all reach it */
} Position;

typedef struct Home {
    const Node *buffer;
    Tags active; /* around its allocation */
    bool is_private;
} Home;

static Loop *axis_of(Unifier *unifier, Loop bound_loop)
{
    return &unifier->axes[bound_loop.kind - LOOP_BLOCK_X];
}

static Tags tags_in(Context *ctx, const Node *statement)
{
    Tags tags = 0;
    Nodes loops = find_nodes(ctx, statement, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        if (is_bound_loop(loops.at[i]))
            tags |= tag_of(loop_parts(loops.at[i]).kind);
    return tags;
}

static void require_known_to_host(Context *ctx, const Node *launch, Loop loop, const Node *extent)
{
    Nodes parts = subnodes(ctx, launch);
    bool is_known = !reads_memory(ctx, extent);
    for (int i = 0; i < parts.count && is_known && !is_literal(extent); i++)
        is_known =
            (parts.at[i]->op != OP_FOR && parts.at[i]->op != OP_LET) || !contains(ctx, extent, parts.at[i]->in.at[0]);
    if (!is_known)
        fail(ctx, TENON_INVALID_INPUT,
             "the host must know the length of \"%s\" to launch %s; give it the most that it needs, and a condition",
             loop.var->name, loop_kind_text(loop.kind));
}

static void find_axes(Unifier *unifier, const Node *launch)
{
    Context *ctx = unifier->ctx;
    Nodes loops = find_nodes(ctx, launch, OP_FOR);
    for (int i = 0; i < loops.count; i++) {
        Loop loop = loop_parts(loops.at[i]);
        if (!is_bound_kind(loop.kind))
            continue;
        point_at_origin(ctx, loops.at[i]->origin);
        const Node *extent = index_op(ctx, OP_SUB, loop.end, loop.begin);
        require_known_to_host(ctx, launch, loop, extent);
        Loop *axis = axis_of(unifier, loop);
        if (axis->var && !index_equal(ctx, axis->end, extent))
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" and \"%s\" are both bound to %s in one launch, but their lengths are %s and %s; split them "
                 "alike",
                 axis->var->name, loop.var->name, loop_kind_text(loop.kind), size_text(ctx, axis->end),
                 size_text(ctx, extent));
        if (!axis->var)
            *axis = (Loop){make_index_var(ctx, loop.var->name), make_index(ctx, 0), extent, .kind = loop.kind};
        unifier->used |= tag_of(loop.kind);
        *map_counter(ctx, &unifier->variations, axis->var) = (int)tag_of(loop.kind);
    }
}

/* An empty launch is skipped, which is right only for a loop that has all the work inside it. */
static void pad_inner_axes(Unifier *unifier, const Node *statement)
{
    Context *ctx = unifier->ctx;
    Tags inner = unifier->used;
    while (statement->op == OP_FOR || (statement->op == OP_IF && is_nothing(statement->in.at[2]))) {
        if (is_bound_loop(statement))
            inner &= ~tag_of(loop_parts(statement).kind);
        statement = statement->op == OP_FOR ? loop_parts(statement).body : statement->in.at[1];
    }
    for (int tag = 0; tag < TAG_COUNT; tag++) {
        Loop *axis = &unifier->axes[tag];
        if (!(inner >> tag & 1U) || range_of(ctx, NULL, axis->end).low > 0)
            continue;
        axis->end = index_op(ctx, OP_MAX, axis->end, make_index(ctx, 1));
        unifier->padded |= 1U << tag;
    }
}

static Tags variation_of(Unifier *unifier, const Node *expression)
{
    Tags tags = 0;
    Nodes variables = find_nodes(unifier->ctx, expression, OP_VAR);
    for (int i = 0; i < variables.count; i++) {
        const Home *home = map_get(&unifier->homes, variables.at[i]);
        tags |= (home ? home->active : 0) | (Tags)*map_counter(unifier->ctx, &unifier->variations, variables.at[i]);
    }
    return tags;
}

/* The buffers that a statement may write, other than those that it allocates. */
static Nodes written_buffers(Context *ctx, const Node *statement)
{
    NodeVector buffers = {0};
    Nodes parts = subnodes(ctx, statement);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        bool may_write = part->type->kind == TYPE_STATEMENT && part->op != OP_ALLOCATE && part->op != OP_PRAGMA;
        for (int j = 0; j < part->in.count && may_write; j++)
            if (is_tensor(part->in.at[j]))
                PUSH(ctx, buffers, part->in.at[j]);
    }
    return AS_NODES(buffers);
}

/* The tags for which only the first item may write to a buffer from here. */
static Tags idle_tags(const Unifier *unifier, Position position, const Node *buffer)
{
    const Home *home = map_get(&unifier->homes, buffer);
    Tags missing = unifier->used & ~position.active;
    return !home ? missing : home->is_private ? 0 : missing & ITEM_TAGS;
}

static const Node *for_first_items(Unifier *unifier, Tags tags, const Node *statement)
{
    Context *ctx = unifier->ctx;
    NodeVector conditions = {0};
    for (int tag = 0; tag < TAG_COUNT; tag++)
        if (tags >> tag & 1U)
            PUSH(ctx, conditions, make_binary(ctx, OP_EQ, unifier->axes[tag].var, make_index(ctx, 0)));
    return make_if(ctx, make_all(ctx, AS_NODES(conditions)), statement);
}

/* Whether the items of one of these tags store different things in a buffer, so that private copies would differ. */
static bool is_written_apart(Context *ctx, const Node *scope, const Node *buffer, Tags tags)
{
    Nodes loops = find_nodes(ctx, scope, OP_FOR);
    for (int i = 0; i < loops.count; i++) {
        Loop loop = loop_parts(loops.at[i]);
        if (is_bound_kind(loop.kind) && (tags & tag_of(loop.kind)) && is_stored_to(ctx, scope, loop.body, buffer))
            return true;
    }
    return false;
}

/* Such a buffer is meant to hold something different for each item. */
static bool is_allreduced(Context *ctx, const Node *scope, const Node *buffer)
{
    Nodes allreduces = find_nodes(ctx, scope, OP_ALLREDUCE);
    for (int i = 0; i < allreduces.count; i++)
        if (nodes_find(updated_buffers(ctx, allreduces.at[i]), buffer) >= 0)
            return true;
    return false;
}

typedef struct Slicing {
    const Node *old, *sliced;
    NodeVector items;
} Slicing;

static const Node *take_slice(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Slicing *slicing = rewriter->state;
    if (nodes_find(node->in, slicing->old) < 0)
        return node;
    if (is_access(node))
        return access_with(ctx, node, slicing->sliced, nodes_join(ctx, AS_NODES(slicing->items), access_indices(node)));
    if (node->op != OP_PRAGMA)
        fail(ctx, TENON_UNSUPPORTED, "\"%s\" is shared by some work-items and used whole; allocate it in shared",
             slicing->old->name);
    return node_with_operand(ctx, node, nodes_find(node->in, slicing->old), slicing->sliced);
}

/* The allocation, now in shared memory with a slice for each item of the loops around it, and then its scope. */
static Nodes share_buffer(Unifier *unifier, Position position, const Node *buffer, const Node *scope)
{
    Context *ctx = unifier->ctx;
    Slicing slicing = {buffer, buffer};
    NodeVector extents = {0};
    for (int tag = TAG_COUNT - 1; tag >= 0; tag--) {
        if (!((position.active & ITEM_TAGS) >> tag & 1U))
            continue;
        PUSH(ctx, slicing.items, unifier->axes[tag].var);
        PUSH(ctx, extents, unifier->axes[tag].end);
    }
    if (extents.count > 0) {
        Type type = *buffer->type;
        type.shape = nodes_join(ctx, AS_NODES(extents), type.shape);
        slicing.sliced = make_var(ctx, buffer->name, type_make(ctx, type));
        scope = rewrite(&(Rewriter){ctx, &slicing, .after = take_slice}, scope);
    }
    const Node *allocation = make_named(ctx, OP_ALLOCATE, SCOPE_SHARED, NODES(slicing.sliced));
    return nodes_join(ctx, NODES(allocation), statements_of(ctx, scope));
}

/* `statements` start with an allocation. Gives them back with its scope settled. */
static Nodes settle_allocation(Unifier *unifier, Position position, Nodes statements)
{
    Context *ctx = unifier->ctx;
    const Node *allocation = statements.at[0];
    const Node *buffer = allocation->in.at[0];
    const Node *scope = make_seq(ctx, nodes_from(statements, 1));
    const char *name = allocation->text;
    Tags inner = tags_in(ctx, scope) & ~position.active;
    point_at_origin(ctx, allocation->origin);
    if (is_written_apart(ctx, scope, buffer, inner & GROUP_TAGS))
        fail(ctx, TENON_INVALID_INPUT,
             "several work-groups write \"%s\"; allocate it inside the %s loop, or outside the launch", buffer->name,
             tag_text(inner & GROUP_TAGS));
    bool is_local = string_equal(name, SCOPE_LOCAL);
    bool has_own_scope = is_group_scope(name) || (is_local && is_allreduced(ctx, scope, buffer));
    if (!has_own_scope && (inner & ITEM_TAGS) && (!is_local || is_written_apart(ctx, scope, buffer, inner)))
        statements = share_buffer(unifier, position, buffer, scope);
    else if (!has_own_scope && !is_local && name)
        statements = nodes_replace(ctx, statements, 0, make_unary(ctx, OP_ALLOCATE, buffer));

    Home *home = NEW(ctx, Home);
    *home = (Home){statements.at[0]->in.at[0], position.active, !is_group_scope(statements.at[0]->text)};
    home->active &= home->is_private ? unifier->used : GROUP_TAGS;
    map_put(ctx, &unifier->homes, home->buffer, home);
    return statements;
}

static const Node *unify_statement(Unifier *unifier, Position position, const Node *statement);
static bool has_one_guard(Unifier *unifier, Position position, const Node *statement, Tags *idle);

/* The first statements, as far as the last that uses a value which one of them names. */
static Nodes let_and_users(Context *ctx, Nodes statements)
{
    int count = 1;
    for (int i = 0; i < count; i++)
        for (int j = count; j < statements.count && statements.at[i]->op == OP_LET; j++)
            count = contains(ctx, statements.at[j], statements.at[i]->in.at[0]) ? j + 1 : count;
    return (Nodes){statements.at, count};
}

static const Node *unify_sequence(Unifier *unifier, Position position, Nodes statements)
{
    Context *ctx = unifier->ctx;
    NodeVector unified = {0};
    for (; statements.count > 0; statements = nodes_from(statements, 1)) {
        if (statements.at[0]->op == OP_ALLOCATE)
            statements = settle_allocation(unifier, position, statements);
        const Node *next = statements.at[0];
        /* Items that are to store nothing must not load for it either, or they would race with the one that does. */
        Nodes group =
            next->op == OP_LET && (unifier->used & ~position.active) ? let_and_users(ctx, statements) : NO_NODES;
        if (group.count > 0 && has_one_guard(unifier, position, make_seq(ctx, group), &(Tags){0})) {
            next = make_seq(ctx, group);
            statements = nodes_from(statements, group.count - 1);
        }
        if (next->op == OP_VIEW)
            map_put(ctx, &unifier->homes, next->in.at[0], map_get(&unifier->homes, next->in.at[1]));
        if (next->op == OP_VIEW || next->op == OP_LET)
            *map_counter(ctx, &unifier->variations, next->in.at[0]) = (int)variation_of(unifier, LAST(next->in));
        PUSH(ctx, unified, is_declaration(next) ? next : unify_statement(unifier, position, next));
    }
    return make_seq(ctx, AS_NODES(unified));
}

static const Node *unify_loop(Unifier *unifier, Position position, Loop loop)
{
    Context *ctx = unifier->ctx;
    if (!is_bound_kind(loop.kind)) {
        Tags variation = variation_of(unifier, loop.begin) | variation_of(unifier, loop.end);
        *map_counter(ctx, &unifier->variations, loop.var) = (int)variation_of(unifier, loop.begin);
        position.diverging |= variation;
        loop.kind = loop.kind == LOOP_PARALLEL ? LOOP_SERIAL : loop.kind;
        loop.body = unify_statement(unifier, position, loop.body);
        return make_for(ctx, loop);
    }
    Tags tag = tag_of(loop.kind);
    if (position.diverging & tag)
        fail(ctx, TENON_INVALID_INPUT,
             "every item of %s must reach the loop \"%s\", but a condition around it depends on the item; move the "
             "condition inside",
             loop_kind_text(loop.kind), loop.var->name);
    position.active |= tag;
    NodeVector statements = {0};
    const Node *begin = hold_index(ctx, "start", loop.begin, &statements); /* the body may change what it reads */
    const Node *value = index_op(ctx, OP_ADD, begin, axis_of(unifier, loop)->var);
    PUSH(ctx, statements, substitute(ctx, without_pragma(ctx, loop, NULL).body, NODES(loop.var), NODES(value)));
    const Node *body = make_seq(ctx, AS_NODES(statements));
    if (unifier->padded & tag)
        body = make_if(ctx, make_binary(ctx, OP_LT, loop.begin, loop.end), body);
    bool is_skipped = pragma_number(ctx, loop, PRAGMA_SKIP_REGION, 0) != 0;
    return is_skipped ? make_nothing(ctx) : unify_statement(unifier, position, body);
}

/* Whether one condition will do for a whole statement; if so, `idle` gets the tags that it tests. */
static bool has_one_guard(Unifier *unifier, Position position, const Node *statement, Tags *idle)
{
    Context *ctx = unifier->ctx;
    Nodes parts = subnodes(ctx, statement);
    for (int i = 0; i < parts.count; i++)
        if (is_bound_loop(parts.at[i]) || parts.at[i]->op == OP_ALLOCATE || parts.at[i]->op == OP_VIEW)
            return false;
    Nodes written = written_buffers(ctx, statement);
    *idle = written.count > 0 ? idle_tags(unifier, position, written.at[0]) : 0;
    for (int i = 1; i < written.count; i++)
        if (idle_tags(unifier, position, written.at[i]) != *idle)
            return false;
    return *idle != 0 && !has_meeting(ctx, statement);
}

static const Node *unify_statement(Unifier *unifier, Position position, const Node *statement)
{
    Context *ctx = unifier->ctx;
    point_at_origin(ctx, statement->origin);
    Tags idle = 0;
    if ((unifier->used & ~position.active) && has_one_guard(unifier, position, statement, &idle)) {
        position.active |= idle;
        return for_first_items(unifier, idle, unify_statement(unifier, position, statement));
    }
    if (statement->op == OP_SEQ)
        return unify_sequence(unifier, position, statement->in);
    if (statement->op == OP_FOR)
        return unify_loop(unifier, position, loop_parts(statement));
    if (statement->op == OP_BLOCK)
        fail(ctx, TENON_BAD_USAGE, "UnifyThreadBinding needs plain loops; run LowerOpaqueBlock before it");
    if (statement->op != OP_IF)
        return statement;
    position.diverging |= variation_of(unifier, statement->in.at[0]);
    const Node *then = unify_statement(unifier, position, statement->in.at[1]);
    const Node *otherwise = unify_statement(unifier, position, statement->in.at[2]);
    return node_with(ctx, statement, NODES(statement->in.at[0], then, otherwise));
}

static const Node *unify_launch(Context *ctx, const Node *outermost)
{
    static const int order[TAG_COUNT] = {2, 1, 0, 5, 4, 3}; /* x changes fastest */
    const Origin *origin = ctx->origin;
    Unifier unifier = {ctx};
    find_axes(&unifier, outermost);
    pad_inner_axes(&unifier, outermost);
    Launch launch = {.body = unify_statement(&unifier, (Position){0}, outermost)};
    for (int i = 0; i < TAG_COUNT; i++)
        if (unifier.axes[order[i]].var)
            PUSH(ctx, launch.axes, unifier.axes[order[i]]);
    ctx->origin = outermost->origin ? outermost->origin : origin;
    const Node *unified = make_launch(ctx, &launch);
    ctx->origin = origin;
    return unified;
}

static const Node *unify_on_host(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (is_bound_loop(node))
        return unify_launch(ctx, node);
    if (node->op == OP_ALLOCATE && is_group_scope(node->text)) {
        ctx->origin = node->origin;
        fail(ctx, TENON_INVALID_INPUT,
             "\"%s\" is in %s, which lasts only as long as a work-group; compute or allocate it inside a blockIdx loop",
             node->in.at[0]->name, node->text);
    }
    if (node->op == OP_ALLOCATE && !is_texture_scope(node->text))
        return make_named(ctx, OP_ALLOCATE, SCOPE_DEVICE, node->in);
    if (node->op != OP_FOR)
        return skip_expressions(rewriter, node);
    Loop loop = loop_parts(rewrite_operands(rewriter, node));
    loop.kind = LOOP_SERIAL;
    loop.lanes = 0;
    return make_for(ctx, loop);
}

static const Function *unify_thread_binding(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    if (!has_bound_loops(ctx, kernel->body))
        return kernel;
    return rewrite_kernel(&(Rewriter){ctx, .before = unify_on_host}, kernel);
}

const Pass unify_thread_binding_pass = {"UnifyThreadBinding", "give each launch one loop for each thread tag",
                                        FORM_LOOPS, .on_function = unify_thread_binding};
