/*
 * Lowers each block that has a reducing loop bound to threadIdx. Every work-item gets private totals, which start at
 * the identity and take the block's place in its loops. An all-reduce and the write-back follow the outermost reducing
 * loop, so no condition inside that can keep an item from them. The write-back stands outside the reducing threadIdx
 * loops: every item does it for private memory, and UnifyThreadBinding leaves it to one for any other.
 */
#include "ir/block.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "lower/dependence.h"
#include "lower/reduction_block.h"
#include "lower/simplify.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* A statement around the block, and which of its operands leads there. */
typedef struct Level {
    const Node *node;
    int way;
} Level;

typedef struct Site {
    Context *ctx;
    const Function *kernel;
    VECTOR(Level) path; /* outermost first */
    const Node *block;
    NodeVector reducing; /* the variables of the loops that the block's reduce variables depend on */
    int first;           /* the level of the outermost of those loops, which is the nest */
    NodeVector changing; /* those variables, and the buffers that the nest declares or writes */
} Site;

/* An expression without the names that lets and blocks give from level `from` on. */
static const Node *written_out(const Site *site, int from, const Node *expression)
{
    Context *ctx = site->ctx;
    for (int level = site->path.count - 1; level >= from; level--) {
        const Node *node = site->path.at[level].node;
        for (int i = site->path.at[level].way - 1; i >= 0 && node->op == OP_SEQ; i--)
            if (node->in.at[i]->op == OP_LET)
                expression =
                    substitute(ctx, expression, NODES(node->in.at[i]->in.at[0]), NODES(node->in.at[i]->in.at[1]));
        Block block = node->op == OP_BLOCK ? block_parts(ctx, node) : (Block){0};
        for (int i = 0; i < block.vars.count; i++)
            expression = substitute(ctx, expression, NODES(block.vars.at[i].var), NODES(block.vars.at[i].value));
    }
    return expression;
}

static bool is_reducing_loop(const Site *site, const Node *node)
{
    return node->op == OP_FOR && nodes_find(AS_NODES(site->reducing), loop_parts(node).var) >= 0;
}

/* Notes the reducing loops of the block at the end of the path, and says whether any of them is bound. */
static bool find_reducing_loops(Site *site)
{
    Context *ctx = site->ctx;
    Block block = block_parts(ctx, site->block);
    bool is_bound = false;
    site->reducing.count = 0;
    for (int i = 0; i < block.vars.count; i++) {
        const Node *value = block.vars.at[i].reduces ? written_out(site, 0, block.vars.at[i].value) : NULL;
        for (int level = 0; value && level < site->path.count; level++) {
            const Node *node = site->path.at[level].node;
            if (node->op != OP_FOR || !contains(ctx, value, loop_parts(node).var))
                continue;
            site->first = site->reducing.count == 0 || level < site->first ? level : site->first;
            PUSH(ctx, site->reducing, loop_parts(node).var);
            is_bound |= is_bound_loop(node);
        }
    }
    return is_bound;
}

static bool find_site(Site *site, const Node *statement)
{
    site->block = statement;
    if (statement->op == OP_BLOCK && find_reducing_loops(site))
        return true;
    for (int i = 0; i < statement->in.count; i++) {
        if (statement->in.at[i]->type->kind != TYPE_STATEMENT)
            continue;
        PUSH(site->ctx, site->path, (Level){statement, i});
        if (find_site(site, statement->in.at[i]))
            return true;
        site->path.count--;
    }
    return false;
}

static void check_loop(const Site *site, int level)
{
    Context *ctx = site->ctx;
    Loop loop = loop_parts(site->path.at[level].node);
    bool reduces = is_reducing_loop(site, site->path.at[level].node);
    if (reduces && is_group_kind(loop.kind))
        refuse_reduction(ctx, string_printf(ctx,
                                            "its reducing loop \"%s\" is bound to %s, but work-groups cannot wait for "
                                            "each other; bind it to threadIdx, or use rfactor",
                                            loop.var->name, loop_kind_text(loop.kind)));
    if (!reduces && !is_item_kind(loop.kind))
        refuse_reduction(ctx, string_printf(ctx, "loop \"%s\" does not reduce, so move it outside the loops that do",
                                            loop.var->name));
    for (int i = 0; i < site->path.count && reduces && is_item_kind(loop.kind); i++) {
        const Node *other = site->path.at[i].node;
        if (i != level && other->op == OP_FOR && loop_parts(other).kind == loop.kind)
            refuse_reduction(ctx,
                             string_printf(ctx,
                                           "its loops \"%s\" and \"%s\" are both bound to %s; place the "
                                           "reduction outside one of them",
                                           loop_parts(other).var->name, loop.var->name, loop_kind_text(loop.kind)));
    }
}

static void check_nest(const Site *site)
{
    for (int level = site->first; level < site->path.count; level++) {
        Op op = site->path.at[level].node->op;
        if (op == OP_FOR)
            check_loop(site, level);
        else if (op != OP_SEQ && op != OP_IF)
            refuse_reduction(site->ctx, "another block stands between it and its reducing loops");
    }
}

static void find_what_changes(Site *site)
{
    Context *ctx = site->ctx;
    for (int i = 0; i < site->reducing.count; i++)
        PUSH(ctx, site->changing, site->reducing.at[i]);
    Nodes parts = subnodes(ctx, site->path.at[site->first].node);
    for (int i = 0; i < parts.count; i++)
        if (is_declaration(parts.at[i]) || parts.at[i]->op == OP_STORE)
            PUSH(ctx, site->changing, parts.at[i]->in.at[0]);
}

/* An expression of the nest, for use after it. `what` names it in the error if it is not the same there. */
static const Node *moved_out(const Site *site, const Node *expression, const char *what)
{
    expression = written_out(site, site->first, expression);
    if (contains_any(site->ctx, expression, AS_NODES(site->changing)))
        refuse_reduction(site->ctx, string_printf(site->ctx, "%s must not change in its reducing loops", what));
    return expression;
}

static const Node *in_first_iteration(const Site *site, const Node *expression, const char *what)
{
    for (int level = site->path.count - 1; level >= site->first; level--) {
        const Node *node = site->path.at[level].node;
        if (is_reducing_loop(site, node))
            expression = substitute(site->ctx, written_out(site, site->first, expression), NODES(loop_parts(node).var),
                                    NODES(loop_parts(node).begin));
    }
    return moved_out(site, expression, what);
}

/* What must hold to get from one level to the next. The level after the last is the block itself. */
static const Node *condition_at(const Site *site, int level)
{
    Context *ctx = site->ctx;
    if (level == site->path.count)
        return block_parts(ctx, site->block).predicate;
    const Node *node = site->path.at[level].node;
    if (is_reducing_loop(site, node))
        return simplify(ctx, NULL, make_binary(ctx, OP_LT, loop_parts(node).begin, loop_parts(node).end));
    if (node->op != OP_IF)
        return make_bool(ctx, true);
    return site->path.at[level].way == 1 ? node->in.at[0] : make_unary(ctx, OP_NOT, node->in.at[0]);
}

/* The conditions on the way to the block, in the order in which they are tested. */
typedef struct Conditions {
    NodeVector guards; /* for each level of the nest: those that hold for all of a total's terms or for none */
    NodeVector masks;  /* the others, which pick among the terms */
} Conditions;

static Conditions sort_conditions(const Site *site)
{
    Context *ctx = site->ctx;
    Conditions sorted = {0};
    for (int level = site->first; level <= site->path.count; level++) {
        NodeVector parts = {0};
        NodeVector guards = {0};
        split_conjunction(ctx, written_out(site, site->first, condition_at(site, level)), &parts);
        /* An outer mask may be what keeps a load in range. */
        bool may_load = sorted.masks.count == 0;
        for (int i = 0; i < parts.count; i++) {
            bool is_mask = contains_any(ctx, parts.at[i], AS_NODES(site->changing)) ||
                           (!may_load && reads_memory(ctx, parts.at[i]));
            PUSH(ctx, *(is_mask ? &sorted.masks : &guards), parts.at[i]);
        }
        PUSH(ctx, sorted.guards, make_all(ctx, AS_NODES(guards)));
    }
    return sorted;
}

/* Whether the block's init runs, given that the guards hold. It can only do so in the first iteration. */
static const Node *init_condition(const Site *site, Nodes masks)
{
    Context *ctx = site->ctx;
    Block block = block_parts(ctx, site->block);
    for (int i = 0; i < block.vars.count; i++) {
        BlockVar var = block.vars.at[i];
        const Node *distance = make_binary(ctx, OP_SUB, var.value, var.begin);
        if (var.reduces && !is_int(simplify(ctx, NULL, in_first_iteration(site, distance, "its ranges")), 0))
            refuse_reduction(
                ctx, string_printf(ctx, "it has an init, so \"%s\" must start where its range does", var.var->name));
    }
    const Node *runs = make_bool(ctx, true);
    for (int i = masks.count - 1; i >= 0; i--) {
        const Node *mask = in_first_iteration(site, masks.at[i], "the memory that its conditions read");
        runs = is_int(runs, true) ? mask : make_op(ctx, OP_COND, NODES(mask, runs, make_bool(ctx, false)));
    }
    return runs;
}

static const Node *elements_exist(Context *ctx, Nodes elements)
{
    NodeVector conditions = {0};
    for (int i = 0; i < elements.count; i++) {
        Nodes indices = access_indices(elements.at[i]);
        for (int axis = 0; axis < indices.count; axis++) {
            const Node *size = shape_of(access_buffer(elements.at[i])).at[axis];
            PUSH(ctx, conditions, make_binary(ctx, OP_GE, indices.at[axis], make_index(ctx, 0)));
            PUSH(ctx, conditions, make_binary(ctx, OP_LT, indices.at[axis], size));
        }
    }
    return make_all(ctx, AS_NODES(conditions));
}

/* Combines the work-items' totals into the block's elements, or into its initial values. */
static const Node *store_results(const Site *site, const Update *update, Nodes masks, Nodes totals)
{
    Context *ctx = site->ctx;
    Nodes identity = identity_values(ctx, update->combiner, dtype_of(totals.at[0]));
    NodeVector elements = {0};
    NodeVector initial = {0};
    bool starts_at_identity = true;
    for (int i = 0; i < totals.count; i++) {
        for (int axis = 0; axis < access_indices(update->elements.at[i]).count; axis++)
            moved_out(site, access_indices(update->elements.at[i]).at[axis], "the indices that it stores to");
        PUSH(ctx, elements, written_out(site, site->first, update->elements.at[i]));
    }
    for (int i = 0; i < update->initial.count; i++) {
        PUSH(ctx, initial, in_first_iteration(site, update->initial.at[i], "the memory that its init reads"));
        starts_at_identity &= LAST(initial) == identity.at[i];
    }
    const Node *store = store_combination(ctx, update->combiner, AS_NODES(elements), AS_NODES(elements), totals);
    if (initial.count > 0) {
        const Node *restart = starts_at_identity ? store_elements(ctx, AS_NODES(elements), totals)
                                                 : store_combination(ctx, update->combiner, AS_NODES(elements),
                                                                     AS_NODES(initial), totals);
        store = make_op(ctx, OP_IF, NODES(init_condition(site, masks), restart, store));
    }
    /* Masks that leave no term may be all that kept the indices in range. */
    return masks.count > 0 ? make_if(ctx, elements_exist(ctx, AS_NODES(elements)), store) : store;
}

/* It has the nest's guards, and its loops that do not reduce. */
static const Node *write_back(const Site *site, const Update *update, Nodes totals)
{
    Context *ctx = site->ctx;
    Conditions conditions = sort_conditions(site);
    const Node *body = store_results(site, update, AS_NODES(conditions.masks), totals);
    for (int level = site->path.count; level >= site->first; level--) {
        body = make_if(ctx, conditions.guards.at[level - site->first], body);
        const Node *node = level < site->path.count ? site->path.at[level].node : site->block;
        if (node->op != OP_FOR || is_reducing_loop(site, node))
            continue;
        Loop loop = loop_parts(node);
        loop.begin = moved_out(site, loop.begin, "the bounds of its other loops");
        loop.end = moved_out(site, loop.end, "the bounds of its other loops");
        loop.body = body;
        body = make_for(ctx, loop);
    }
    const Facts *facts = kernel_facts(ctx, site->kernel);
    for (int level = 0; level < site->first; level++)
        facts = facts_inside(ctx, facts, site->path.at[level].node, site->path.at[level].way);
    return clone_statement(ctx, simplify(ctx, facts, body));
}

/* The nest, with the block replaced by an update of the private totals. */
static const Node *partial_reduction(const Site *site, const Update *update, Nodes totals)
{
    Context *ctx = site->ctx;
    const Node *step = make_if(ctx, block_parts(ctx, site->block).predicate,
                               store_combination(ctx, update->combiner, totals, totals, update->terms));
    const Node *nest = substitute(ctx, site->path.at[site->first].node, NODES(site->block), NODES(step));
    for (int i = 0; i < update->elements.count; i++) {
        const Node *buffer = access_buffer(update->elements.at[i]);
        if (contains(ctx, nest, buffer) || uses_alias(ctx, site->kernel, loop_parts(nest), buffer))
            refuse_reduction(ctx, string_printf(ctx,
                                                "\"%s\" has another use in its reducing loops, but is written "
                                                "only after them",
                                                buffer->name));
    }
    return nest;
}

static Ints reduced_dimensions(const Site *site)
{
    IntVector dimensions = {0};
    for (LoopKind kind = LOOP_THREAD_X; kind <= LOOP_THREAD_Z; kind++)
        for (int level = site->first; level < site->path.count; level++)
            if (is_reducing_loop(site, site->path.at[level].node) && loop_parts(site->path.at[level].node).kind == kind)
                PUSH(site->ctx, dimensions, bound_dimension(kind));
    return AS_INTS(dimensions);
}

static const Node *lower_nest(Site *site)
{
    Context *ctx = site->ctx;
    check_nest(site);
    find_what_changes(site);
    Update update = block_update(ctx, site->block);

    NodeVector statements = {0};
    NodeVector totals = {0};
    for (int i = 0; i < update.elements.count; i++) {
        const Node *result = access_buffer(update.elements.at[i]);
        const Node *total = make_var(ctx, string_printf(ctx, "%s_part", result->name ? result->name : "total"),
                                     tensor_type(ctx, dtype_of(result), NO_NODES));
        PUSH(ctx, statements, make_named(ctx, OP_ALLOCATE, SCOPE_LOCAL, NODES(total)));
        PUSH(ctx, totals, make_load(ctx, total, NO_NODES));
    }
    Nodes identity = identity_values(ctx, update.combiner, dtype_of(update.elements.at[0]));
    PUSH(ctx, statements, store_elements(ctx, AS_NODES(totals), identity));
    PUSH(ctx, statements, partial_reduction(site, &update, AS_NODES(totals)));
    PUSH(ctx, statements,
         make_allreduce(ctx, (Allreduce){update.combiner, AS_NODES(totals), reduced_dimensions(site)}));
    PUSH(ctx, statements, write_back(site, &update, AS_NODES(totals)));

    const Node *lowered = make_seq(ctx, AS_NODES(statements));
    for (int level = 0; level < site->first; level++)
        if (is_bound_loop(site->path.at[level].node))
            return lowered;
    return in_one_group(ctx, lowered);
}

static bool names_reducer(const Node *statement)
{
    return is_pragma(statement, PRAGMA_REDUCER);
}

static const Function *lower_reductions(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    const Origin *outer = ctx->origin;
    for (Site site = {ctx, kernel}; find_site(&site, kernel->body); site = (Site){ctx, kernel}) {
        ctx->origin = site.block->origin ? site.block->origin : outer;
        const Node *lowered = lower_nest(&site);
        kernel =
            with_body(ctx, kernel, substitute(ctx, kernel->body, NODES(site.path.at[site.first].node), NODES(lowered)));
    }
    ctx->origin = outer;
    /* A block that no threads share runs as it is written, and needs no reducer. */
    return with_body(ctx, kernel, without_statements(ctx, kernel->body, names_reducer));
}

const Pass lower_cross_thread_reduction_pass = {"LowerCrossThreadReduction",
                                                "give each work-item its own totals, and all-reduce them", FORM_LOOPS,
                                                .on_function = lower_reductions};
