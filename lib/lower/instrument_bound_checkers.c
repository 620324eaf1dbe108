/*
 * Puts assertions before each statement for the accesses that it makes: one for each axis, unless the ranges of the
 * indices prove it. Flat positions would not do, since an index past the end of a row lands in the next one.
 */
#include "lower/bounds.h"
#include "lower/buffer_binding.h"
#include "lower/facts.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Checks {
    Context *ctx;
    const Facts *facts;
    const struct Checks *outer; /* what has been checked on the way here */
    Map seen;
    NodeVector statements;
} Checks;

static const Node *settled(const Checks *checks, Op op, const Node *a, const Node *b)
{
    return simplify_comparison(checks->ctx, checks->facts, make_binary(checks->ctx, op, a, b));
}

static void require_range(Checks *checks, const Node *index, const Node *end, const char *message)
{
    Context *ctx = checks->ctx;
    const Node *holds =
        make_all(ctx, NODES(settled(checks, OP_GE, index, make_index(ctx, 0)), settled(checks, OP_LT, index, end)));
    if (!is_int(holds, true))
        PUSH(ctx, checks->statements, make_named(ctx, OP_ASSERT, message, NODES(holds, index)));
}

static const char *buffer_name(const Node *buffer)
{
    return buffer->name ? buffer->name : "a constant";
}

/* The lanes of a ramp lie between its first and its last active one. */
static void check_axes(Checks *checks, const Node *access, const Node *active)
{
    Context *ctx = checks->ctx;
    const Node *buffer = access_buffer(access);
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        const Node *index = access_indices(access).at[axis];
        const Node *size = shape_of(buffer).at[axis];
        const char *message = string_printf(ctx, "out of range on axis %d of %s: index", axis, buffer_name(buffer));
        require_range(checks, index->op == OP_RAMP ? index->in.at[0] : index, size, message);
        if (index->op != OP_RAMP)
            continue;
        const Node *span = make_binary(ctx, OP_MUL, index->in.at[1], index_affine(ctx, active, 1, -1));
        require_range(checks, simplify_index(ctx, checks->facts, make_binary(ctx, OP_ADD, index->in.at[0], span)), size,
                      message);
    }
}

static void check_access(Checks *checks, const Node *access)
{
    Context *ctx = checks->ctx;
    Nodes indices = access_indices(access);
    const Node *active = NULL;
    for (int axis = 0; axis < indices.count; axis++)
        if (indices.at[axis]->op == OP_RAMP)
            active = make_binary(ctx, OP_MIN, active ? active : make_index(ctx, indices.at[axis]->type->lanes),
                                 indices.at[axis]->in.at[2]);
    active = active ? simplify_index(ctx, checks->facts, active) : make_index(ctx, 1);
    const Node *happens = settled(checks, OP_GT, active, make_index(ctx, 0));
    if (is_int(happens, false))
        return;
    Checks inside = {ctx, assume_condition(ctx, checks->facts, happens, true)};
    check_axes(&inside, access, active);
    if (inside.statements.count > 0)
        PUSH(ctx, checks->statements, make_if(ctx, happens, make_seq(ctx, AS_NODES(inside.statements))));
}

static void check_value(Checks *checks, const Node *value);

static const Node *check_arm(const Checks *checks, const Node *choice, int position)
{
    Checks arm = {checks->ctx, facts_inside(checks->ctx, checks->facts, choice, position), checks};
    check_value(&arm, choice->in.at[position]);
    return make_seq(checks->ctx, AS_NODES(arm.statements));
}

/* Operands come first, so that a check reads only what has been checked. */
static void check_value(Checks *checks, const Node *value)
{
    Context *ctx = checks->ctx;
    if (is_tensor(value) || value->in.count == 0)
        return;
    for (const Checks *scope = checks; scope; scope = scope->outer)
        if (map_get(&scope->seen, value))
            return;
    map_put(ctx, &checks->seen, value, value);
    for (int i = 0; i < (value->op == OP_COND ? 1 : value->in.count); i++)
        check_value(checks, value->in.at[i]);
    if (value->op == OP_LOAD)
        check_access(checks, value);
    if (value->op != OP_COND)
        return;
    const Node *then = check_arm(checks, value, 1);
    const Node *otherwise = check_arm(checks, value, 2);
    if (!is_nothing(then) || !is_nothing(otherwise))
        PUSH(ctx, checks->statements, make_op(ctx, OP_IF, NODES(value->in.at[0], then, otherwise)));
}

const Node *bound_checks(Context *ctx, const Facts *facts, const Node *value)
{
    Checks checks = {ctx, facts};
    check_value(&checks, value);
    return make_seq(ctx, AS_NODES(checks.statements));
}

/* Accesses through a view are checked against its own shape, so that has to fit in its base. */
static void check_view(Checks *checks, const Node *view)
{
    Context *ctx = checks->ctx;
    const Node *buffer = view->in.at[0];
    const Node *base = view->in.at[1];
    const Node *bytes = index_affine(ctx, shape_product(ctx, shape_of(buffer)), element_bytes(buffer), 0);
    const Node *room =
        index_op(ctx, OP_SUB, shape_product(ctx, shape_of(base)), index_ceil_div(ctx, bytes, element_bytes(base)));
    require_range(checks, view->in.at[2], index_affine(ctx, room, 1, 1),
                  string_printf(ctx, "the view %s reaches outside %s: offset", buffer_name(buffer), buffer_name(base)));
}

/* Only the caller knows how much memory lies behind a tensor that has an offset or strides. */
static bool is_layout_view(Context *ctx, const Function *kernel, const Node *view)
{
    LayoutScalars scalars = layout_scalars(ctx, kernel);
    for (int i = 0; i < scalars.count; i++)
        if (scalars.at[i].tensor == view->in.at[1])
            return true;
    return false;
}

static const Node *guard_statement(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    if (node->type->kind != TYPE_STATEMENT || node->op == OP_SEQ || node->op == OP_PRAGMA)
        return node;
    const Origin *origin = ctx->origin;
    ctx->origin = node->origin;
    Checks checks = {ctx, place->facts};
    for (int i = 0; i < node->in.count; i++)
        if (node->in.at[i]->type->kind == TYPE_SCALAR)
            check_value(&checks, node->in.at[i]);
    if (node->op == OP_STORE)
        check_access(&checks, node);
    if (node->op == OP_VIEW && !is_layout_view(ctx, place->state, node))
        check_view(&checks, node);
    if (node->op == OP_WHILE) { /* its condition is evaluated again after each turn */
        const Node *body = make_seq(ctx, nodes_join(ctx, NODES(node->in.at[1]), AS_NODES(checks.statements)));
        node = node_with(ctx, node, NODES(node->in.at[0], body));
    }
    ctx->origin = origin;
    return checks.statements.count == 0 ? node
                                        : make_seq(ctx, nodes_join(ctx, AS_NODES(checks.statements), NODES(node)));
}

static const Function *instrument(Context *ctx, const Options *options, const Function *kernel)
{
    if (!config_value(options, CONFIG_BOUND_CHECKS))
        return kernel;
    return rewrite_kernel_with_facts(ctx, kernel,
                                     (FactHooks){.after = guard_statement, .state = function_copy(ctx, kernel)});
}

const Pass instrument_bound_checkers_pass = {"InstrumentBoundCheckers",
                                             "check every access, if tir.instrument_bound_checkers is set", FORM_LOOPS,
                                             .on_function = instrument};
