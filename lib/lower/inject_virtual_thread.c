/*
 * Interleaves the iterations of a vthread or cthread loop, by pushing the loop in to the statements that depend on it.
 * A local buffer gets a copy for each iteration if its contents depend on the loop, and under cthread always.
 */
#include "ir/arith.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "lower/dependence.h"
#include "pipeline/passes.h"

enum { MAX_UNROLLED_THREADS = 15 };

typedef struct Injector {
    Context *ctx;
    Loop loop;
    Map locals;    /* the buffers allocated inside the loop */
    Map dependent; /* the variables and local buffers whose values differ between iterations */
} Injector;

static bool depends(const Injector *injector, const Node *node)
{
    Nodes variables = find_nodes(injector->ctx, node, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (map_get(&injector->dependent, variables.at[i]))
            return true;
    return false;
}

static bool mark_dependent(Injector *injector, const Node *var)
{
    bool is_new = !map_get(&injector->dependent, var);
    map_put(injector->ctx, &injector->dependent, var, var);
    return is_new;
}

/* One round of finding what depends on the loop, through values or through control. Returns whether it found more. */
static bool spread_dependence(Injector *injector, const Node *statement, bool is_controlled)
{
    bool found = false;
    for (int i = 0; i < statement->in.count; i++)
        if (statement->in.at[i]->type->kind != TYPE_STATEMENT && statement->op != OP_ALLOCATE)
            is_controlled |= depends(injector, statement->in.at[i]);
    Nodes set = statement->op == OP_LET ? (Nodes){statement->in.at, 1} : updated_buffers(injector->ctx, statement);
    for (int i = 0; i < set.count && is_controlled; i++)
        found |= mark_dependent(injector, set.at[i]);
    for (int i = 0; i < statement->in.count; i++) {
        const Node *part = statement->in.at[i];
        if (part->type->kind == TYPE_STATEMENT)
            found |= spread_dependence(injector, part, is_controlled);
        /* Whatever follows a dependent `let` runs once for each iteration. */
        is_controlled |= part->op == OP_LET && depends(injector, part);
    }
    return found;
}

static const Node *use_own_copy(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Injector *injector = rewriter->state;
    bool names_buffer = is_access(node) || node->op == OP_ALLOCATE || (node->op == OP_PRAGMA && node->in.count > 0);
    const Node *copies = names_buffer ? map_get(&injector->locals, node->in.at[0]) : NULL;
    if (!copies || copies == node->in.at[0])
        return node;
    if (!is_access(node))
        return node_with_operand(ctx, node, 0, copies);
    const Node *thread = index_op(ctx, OP_SUB, injector->loop.var, injector->loop.begin);
    return access_with(ctx, node, copies, nodes_join(ctx, NODES(thread), access_indices(node)));
}

static const Node *wrap(const Injector *injector, const Node *statement)
{
    Context *ctx = injector->ctx;
    Loop loop = injector->loop;
    bool is_short = loop.end->value.integer - loop.begin->value.integer <= MAX_UNROLLED_THREADS;
    loop.kind = is_short && find_nodes(ctx, statement, OP_FOR).count == 0 ? LOOP_UNROLLED : LOOP_SERIAL;
    loop.body = statement;
    return clone_statement(ctx, make_for(ctx, loop));
}

static const Node *push_inward(const Injector *injector, const Node *statement)
{
    Context *ctx = injector->ctx;
    if (!contains(ctx, statement, injector->loop.var))
        return statement;
    Nodes operands = statement->in;
    for (int i = 0; i < operands.count; i++) {
        const Node *operand = operands.at[i];
        if (operand->type->kind != TYPE_STATEMENT) {
            if (contains(ctx, operand, injector->loop.var))
                return wrap(injector, statement);
        } else if (operand->op == OP_LET && contains(ctx, operand, injector->loop.var)) {
            /* A named value has one copy, so all that follows it stays together. */
            const Node *rest = wrap(injector, make_seq(ctx, nodes_from(operands, i)));
            return make_seq(ctx, nodes_join(ctx, (Nodes){operands.at, i}, NODES(rest)));
        } else {
            operands = nodes_replace(ctx, operands, i, push_inward(injector, operand));
        }
    }
    return statement_with(ctx, statement, operands);
}

/* The copies of a buffer lie along one more axis, so they must all be of one size. */
static bool can_copy(const Injector *injector, const Node *buffer)
{
    Context *ctx = injector->ctx;
    return rank_of(buffer) < MAX_RANK && !contains(ctx, shape_product(ctx, shape_of(buffer)), injector->loop.var);
}

/* Iterations can be interleaved if they write different elements, and hand no buffer to other code. */
static bool can_interleave(const Injector *injector, const Function *kernel)
{
    Context *ctx = injector->ctx;
    Nodes parts = subnodes(ctx, injector->loop.body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        Nodes written = updated_buffers(ctx, part);
        if (part->op == OP_VIEW || part->op == OP_INVOKE || part->op == OP_CALL_PACKED || part->op == OP_WHILE)
            return false;
        if (part->op == OP_ALLOCATE && !can_copy(injector, part->in.at[0]))
            return false;
        for (int j = 0; j < written.count; j++)
            if (!map_get(&injector->locals, written.at[j]) &&
                (!iterations_keep_apart(ctx, injector->loop, written.at[j]) ||
                 uses_alias(ctx, kernel, injector->loop, written.at[j])))
                return false;
    }
    return true;
}

static void copy_dependent_buffers(Injector *injector, Nodes allocations)
{
    Context *ctx = injector->ctx;
    const Node *threads = index_op(ctx, OP_SUB, injector->loop.end, injector->loop.begin);
    for (int i = 0; i < allocations.count; i++) {
        const Node *buffer = allocations.at[i]->in.at[0];
        Type type = *buffer->type;
        type.shape = nodes_join(ctx, NODES(threads), type.shape);
        if (map_get(&injector->dependent, buffer))
            map_put(ctx, &injector->locals, buffer, make_var(ctx, buffer->name, type_make(ctx, type)));
    }
}

static const Node *inject(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Injector injector = {ctx, node->op == OP_FOR ? loop_parts(node) : (Loop){0}};
    Loop loop = injector.loop;
    if (loop.kind != LOOP_VTHREAD && loop.kind != LOOP_CTHREAD)
        return node;
    Nodes allocations = find_nodes(ctx, loop.body, OP_ALLOCATE);
    for (int i = 0; i < allocations.count; i++) {
        map_put(ctx, &injector.locals, allocations.at[i]->in.at[0], allocations.at[i]->in.at[0]);
        if (loop.kind == LOOP_CTHREAD)
            mark_dependent(&injector, allocations.at[i]->in.at[0]);
    }
    if (!is_literal(loop.begin) || !is_literal(loop.end) || loop.end->value.integer <= loop.begin->value.integer ||
        !can_interleave(&injector, rewriter->state))
        return make_for(ctx, (Loop){loop.var, loop.begin, loop.end, loop.body});

    mark_dependent(&injector, loop.var);
    while (spread_dependence(&injector, loop.body, false))
        continue;
    copy_dependent_buffers(&injector, allocations);
    return push_inward(&injector, rewrite(&(Rewriter){ctx, &injector, .after = use_own_copy}, loop.body));
}

static const Function *inject_virtual_threads(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_kernel(&(Rewriter){ctx, (void *)kernel, .after = inject}, kernel);
}

const Pass inject_virtual_thread_pass = {"InjectVirtualThread",
                                         "interleave the iterations of vthread and cthread loops", FORM_LOOPS,
                                         .on_function = inject_virtual_threads};
