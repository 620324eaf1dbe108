/*
 * Scratch is a stack, one for each element type. A function takes what it needs from the start, and lends the rest to
 * the next. Some functions count: every cycle has one, and each checks the depth and adds 1 to it. So the stack needs
 * room for the longest chain of calls up to one that counts, once for each level.
 */
#include "lower/recursion.h"

#include <inttypes.h>

#include "ir/arith.h"
#include "ir/build.h"
#include "ir/rewrite.h"
#include "lower/facts.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

/* Each level also takes some of the C stack. */
enum { DEEPEST = 10000 };

typedef struct Member {
    const Function *source;
    Nodes invokes; /* of members */
    bool counts;
    Function *bounded;
    const Node *depth;
    const Node *stacks[DTYPE_COUNT]; /* NULL for a type that no member needs */
    const Node *own[DTYPE_COUNT];    /* the elements that it takes */
} Member;

typedef struct Group {
    Context *ctx;
    const Options *options;
    VECTOR(Member *) members;
    Map by_name;
    int64_t limit;
} Group;

static Member *callee_of(const Group *group, const Node *invoke)
{
    return map_get_name(&group->by_name, invoke->text);
}

static bool is_fn(const Member *member)
{
    return function_property(member->source, PROPERTY_WAS_GRAPH) != NULL;
}

/* The functions that count, and the limit. */

/* Whether calls from here can go round without passing one that counts. */
static bool escapes_count(const Group *group, const Member *member, Map *states)
{
    enum { UNSEEN, OPEN, SAFE };
    int *state = map_counter(group->ctx, states, member);
    if (member->counts || *state != UNSEEN)
        return *state == OPEN;
    *state = OPEN;
    for (int i = 0; i < member->invokes.count; i++)
        if (escapes_count(group, callee_of(group, member->invokes.at[i]), states))
            return true;
    *state = SAFE;
    return false;
}

static bool every_cycle_counts(const Group *group)
{
    Map states = {0};
    for (int i = 0; i < group->members.count; i++)
        if (escapes_count(group, group->members.at[i], &states))
            return false;
    return true;
}

/* Those that state a limit. If they are not enough, those called by name too, as no arm is; and failing that, all. */
static void choose_counters(Group *group)
{
    for (int i = 0; i < group->members.count; i++)
        group->members.at[i]->counts = function_property(group->members.at[i]->source, PROPERTY_MAX_DEPTH) != NULL;
    if (every_cycle_counts(group))
        return;
    for (int i = 0; i < group->members.count; i++) {
        const Member *caller = group->members.at[i];
        for (int j = 0; j < caller->invokes.count && is_fn(caller); j++)
            callee_of(group, caller->invokes.at[j])->counts |= is_fn(callee_of(group, caller->invokes.at[j]));
    }
    if (every_cycle_counts(group))
        return;
    for (int i = 0; i < group->members.count; i++)
        group->members.at[i]->counts = is_fn(group->members.at[i]);
}

/* 0 if it states none. */
static int64_t stated_limit(Context *ctx, const Function *function)
{
    const Property *stated = function_property(function, PROPERTY_MAX_DEPTH);
    if (stated && (stated->text || stated->number < 1 || stated->number > DEEPEST)) {
        ctx->origin = function->origin;
        fail(ctx, TENON_INVALID_INPUT, "the property %s is a number from 1 to %d", PROPERTY_MAX_DEPTH, DEEPEST);
    }
    return stated ? stated->number : 0;
}

static const Function *first_counter(const Group *group)
{
    int first = 0;
    while (!group->members.at[first]->counts)
        first++;
    return group->members.at[first]->source;
}

static int64_t depth_limit(const Group *group, const Function *entry)
{
    Context *ctx = group->ctx;
    int64_t limit = 0;
    for (int i = 0; i < group->members.count; i++)
        limit = max_int(limit, stated_limit(ctx, group->members.at[i]->source));
    limit = limit > 0 ? limit : stated_limit(ctx, entry);
    limit = limit > 0 ? limit : config_value(group->options, CONFIG_MAX_DEPTH);
    if (limit > DEEPEST)
        fail(ctx, TENON_BAD_USAGE, "recursion.max_depth is at most %d", DEEPEST);
    if (limit < 1)
        fail(ctx, TENON_UNSUPPORTED,
             "\"%s\" is recursive, so its workspace needs a limit on the depth; put @properties(%s = 32) on it or on "
             "the entry, or use --config recursion.max_depth=32",
             first_counter(group)->name, PROPERTY_MAX_DEPTH);
    return limit;
}

/* The size of the stacks. */

static const Node *aligned_elements(const Group *group, const Node *buffer)
{
    Context *ctx = group->ctx;
    int64_t unit = max_int(1, group->options->target->alignment / dtype_bytes(dtype_of(buffer)));
    return index_affine(ctx, index_ceil_div(ctx, shape_product(ctx, shape_of(buffer)), unit), unit, 0);
}

static const Node *in_terms(Context *ctx, const CallSizes *terms, const Node *size)
{
    return shape_in_caller(ctx, terms, NODES(size)).at[0];
}

/* Puts in `all`, by member, what its sizes are in the terms of the first. False if they change from level to level. */
static bool follow_sizes(const Group *group, const Member *member, CallSizes terms, Map *all)
{
    Context *ctx = group->ctx;
    const CallSizes *earlier = map_get(all, member);
    bool is_steady = true;
    for (int i = 0; earlier && i < terms.vars.count; i++)
        is_steady &= dtype_of(terms.vars.at[i]) != DTYPE_INDEX ||
                     index_equal(ctx, terms.values.at[i], in_terms(ctx, earlier, terms.vars.at[i]));
    if (earlier)
        return is_steady;
    map_put(ctx, all, member, arena_copy(ctx, &terms, 1, sizeof terms));
    for (int i = 0; i < member->invokes.count; i++) {
        const Member *callee = callee_of(group, member->invokes.at[i]);
        CallSizes inner = call_sizes(ctx, callee->source, member->invokes.at[i]->in);
        for (int j = 0; j < inner.values.count; j++)
            inner.values.at[j] = substitute(ctx, inner.values.at[j], AS_NODES(terms.vars), AS_NODES(terms.values));
        is_steady &= follow_sizes(group, callee, inner, all);
    }
    return is_steady;
}

/* Working out the stack of one element type, in the terms of one member. */
typedef struct Measure {
    DType dtype;
    const Map *terms;
    const Facts *facts;
    Map chains; /* by member */
} Measure;

static const Node *larger(Context *ctx, const Measure *measure, const Node *a, const Node *b)
{
    return simplify_index(ctx, measure->facts, make_binary(ctx, OP_MAX, a, b));
}

/* The most that the calls from this member take, up to and including one that counts. */
static const Node *chain_elements(const Group *group, const Member *member, Measure *measure)
{
    Context *ctx = group->ctx;
    if (map_get(&measure->chains, member))
        return map_get(&measure->chains, member);
    const Node *rest = make_index(ctx, 0);
    for (int i = 0; i < member->invokes.count && !member->counts; i++)
        rest = larger(ctx, measure, rest, chain_elements(group, callee_of(group, member->invokes.at[i]), measure));
    const Node *own = in_terms(ctx, map_get(measure->terms, member), member->own[measure->dtype]);
    map_put(ctx, &measure->chains, member, index_op(ctx, OP_ADD, own, rest));
    return map_get(&measure->chains, member);
}

static void declare_stacks(const Group *group, Member *member)
{
    Context *ctx = group->ctx;
    Map terms = {0};
    bool is_steady = follow_sizes(group, member, (CallSizes){0}, &terms);
    const Facts *facts = kernel_facts(ctx, member->source);
    const Node *levels = index_affine(ctx, member->depth, -1, group->limit);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        Measure measure = {(DType)dtype, &terms, facts};
        const Node *frame = make_index(ctx, 0);
        bool is_needed = false;
        for (int i = 0; i < group->members.count; i++) {
            const Member *other = group->members.at[i];
            if (!is_steady && !is_literal(other->own[dtype]))
                fail(ctx, TENON_UNSUPPORTED,
                     "the sizes in \"%s\" change from one level of its recursion to the next, so its memory cannot be "
                     "planned; keep them the same, and pass a count as a tensor",
                     first_counter(group)->name);
            frame = larger(ctx, &measure, frame, chain_elements(group, other, &measure));
            is_needed |= !is_int(other->own[dtype], 0);
        }
        if (!is_needed)
            continue;
        const Node *size =
            index_op(ctx, OP_ADD, map_get(&measure.chains, member), index_op(ctx, OP_MUL, levels, frame));
        const char *name = string_printf(ctx, "%s_stack", dtype_name((DType)dtype));
        member->stacks[dtype] = make_var(ctx, name, tensor_type(ctx, (DType)dtype, NODES(size)));
        member->bounded->scratch = nodes_join(ctx, member->bounded->scratch, NODES(member->stacks[dtype]));
    }
}

/* The new functions. */

typedef struct Caller {
    const Group *group;
    const Member *member;
} Caller;

static Nodes with_depth(Context *ctx, const Function *source, Nodes arguments, const Node *depth)
{
    Nodes inputs = nodes_join(ctx, (Nodes){arguments.at, source->inputs.count}, NODES(depth));
    return nodes_join(ctx, inputs, nodes_from(arguments, source->inputs.count));
}

static const Node *descend(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Caller *caller = rewriter->state;
    const Member *self = caller->member;
    const Member *callee = node->op == OP_INVOKE ? callee_of(caller->group, node) : NULL;
    if (!callee)
        return node;
    ctx->origin = node->origin;
    Nodes arguments = with_depth(ctx, callee->source, node->in, index_affine(ctx, self->depth, 1, self->counts));
    CallSizes sizes = call_sizes(ctx, callee->bounded, arguments);
    NodeVector statements = {0};
    for (int i = 0; i < callee->bounded->scratch.count; i++) {
        const Node *stack = callee->bounded->scratch.at[i];
        DType dtype = dtype_of(stack);
        const Node *rest = make_var(ctx, string_printf(ctx, "%s_rest", dtype_name(dtype)),
                                    scratch_in_caller(ctx, &sizes, stack)->type);
        PUSH(ctx, statements, make_op(ctx, OP_VIEW, NODES(rest, self->stacks[dtype], self->own[dtype])));
        arguments = nodes_join(ctx, arguments, NODES(rest));
    }
    PUSH(ctx, statements, make_named(ctx, OP_INVOKE, node->text, arguments));
    return make_seq(ctx, AS_NODES(statements));
}

static const Node *bounded_body(const Group *group, const Member *member)
{
    Context *ctx = group->ctx;
    const Function *source = member->source;
    ctx->origin = source->origin;
    NodeVector statements = {0};
    const Node *is_allowed = make_binary(ctx, OP_LT, member->depth, make_index(ctx, group->limit));
    const char *reason = string_printf(ctx, "%s recurses more than %" PRId64 " deep", source->name, group->limit);
    if (member->counts)
        PUSH(ctx, statements, make_named(ctx, OP_ASSERT, reason, NODES(is_allowed)));
    const Node *taken[DTYPE_COUNT] = {0};
    for (int i = 0; i < source->scratch.count; i++) {
        const Node *buffer = source->scratch.at[i];
        DType dtype = dtype_of(buffer);
        const Node *offset = taken[dtype] ? taken[dtype] : make_index(ctx, 0);
        PUSH(ctx, statements,
             member->stacks[dtype] ? make_op(ctx, OP_VIEW, NODES(buffer, member->stacks[dtype], offset))
                                   : make_unary(ctx, OP_ALLOCATE, buffer)); /* it is empty */
        taken[dtype] = index_op(ctx, OP_ADD, offset, aligned_elements(group, buffer));
    }
    const Node *body = rewrite(&(Rewriter){ctx, &(Caller){group, member}, .after = descend}, source->body);
    return make_seq(ctx, nodes_join(ctx, AS_NODES(statements), NODES(body)));
}

static const Function *make_starter(Context *ctx, const Module *module, const Member *member)
{
    Function *starter = function_copy(ctx, member->source);
    function_drop_property(starter, PROPERTY_IS_RECURSIVE);
    function_drop_property(starter, PROPERTY_STEPS);
    function_set_property(ctx, starter,
                          (Property){PROPERTY_SUMMARY, string_printf(ctx, "Calls %s at depth 0", starter->name)});
    starter->name = string_printf(ctx, "%s_from_top", starter->name);
    while (module_find(module, starter->name))
        starter->name = string_printf(ctx, "%s_", starter->name);
    Nodes arguments = nodes_join(ctx, starter->inputs, starter->outputs);
    arguments = with_depth(ctx, starter, arguments, make_index(ctx, 0));
    CallSizes sizes = call_sizes(ctx, member->bounded, arguments);
    NodeVector stacks = {0};
    for (int i = 0; i < member->bounded->scratch.count; i++)
        PUSH(ctx, stacks, scratch_in_caller(ctx, &sizes, member->bounded->scratch.at[i]));
    starter->scratch = AS_NODES(stacks);
    ctx->origin = starter->origin;
    starter->body = make_named(ctx, OP_INVOKE, member->source->name, nodes_join(ctx, arguments, starter->scratch));
    return starter;
}

static void describe_member(const Group *group, Member *member)
{
    Context *ctx = group->ctx;
    const Function *source = member->source;
    Nodes invokes = calls_in(ctx, source);
    for (int i = 0; i < invokes.count; i++)
        if (callee_of(group, invokes.at[i]))
            member->invokes = nodes_join(ctx, member->invokes, NODES(invokes.at[i]));
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        member->own[dtype] = make_index(ctx, 0);
    for (int i = 0; i < source->scratch.count; i++) {
        const Node **own = &member->own[dtype_of(source->scratch.at[i])];
        *own = index_op(ctx, OP_ADD, *own, aligned_elements(group, source->scratch.at[i]));
    }
    member->depth = make_index_var(ctx, "depth");
    member->bounded = function_copy(ctx, source);
    member->bounded->inputs = nodes_join(ctx, source->inputs, NODES(member->depth));
    member->bounded->scratch = NO_NODES;
    function_drop_property(member->bounded, PROPERTY_ADDED_SIZES);
    function_set_property(ctx, member->bounded, (Property){PROPERTY_IS_RECURSIVE, .number = true});
}

Recursion bound_recursion(Context *ctx, const Options *options, const Module *module, Functions members)
{
    const Origin *origin = ctx->origin;
    Group group = {ctx, options};
    for (int i = 0; i < members.count; i++) {
        PUSH(ctx, group.members, NEW(ctx, Member));
        LAST(group.members)->source = members.at[i];
        map_put_name(ctx, &group.by_name, members.at[i]->name, LAST(group.members));
    }
    for (int i = 0; i < members.count; i++)
        describe_member(&group, group.members.at[i]);
    choose_counters(&group);
    ctx->origin = first_counter(&group)->origin;
    if (module->arenas.count > 0)
        fail(ctx, TENON_UNSUPPORTED, "a module with arenas cannot have recursion; use a loop, or the workspace");
    group.limit = depth_limit(&group, module_entry(module));
    for (int i = 0; i < members.count; i++)
        declare_stacks(&group, group.members.at[i]);
    Recursion recursion = {0};
    for (int i = 0; i < members.count; i++) {
        Member *member = group.members.at[i];
        member->bounded->body = bounded_body(&group, member);
        PUSH(ctx, recursion.members, member->bounded);
        PUSH(ctx, recursion.starters, make_starter(ctx, module, member));
    }
    ctx->origin = origin;
    return recursion;
}
