/*
 * Names each value that a store uses more than once, so that it is written and computed once; and likewise the
 * coordinates that a work-item gets by dividing its number.
 */
#include <string.h>

#include "ir/build.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* Indices are cheap, and read best in full. The arms of a lazy choice must not be evaluated early. */
static void count_eager_uses(Context *ctx, Map *uses, const Node *value)
{
    if (value->op == OP_CONVERT && dtype_of(value) == DTYPE_INDEX)
        value = value->in.at[0]; /* a position in a table, which is computed from data */
    if (is_tensor(value) || value->in.count == 0 || dtype_of(value) == DTYPE_INDEX)
        return;
    if (value->op == OP_LOAD && access_indices(value).count == 0)
        return; /* it has a name already */
    if (value->op != OP_SPLAT && ++*map_counter(ctx, uses, value) > 1)
        return;
    for (int i = 0; i < (value->op == OP_COND ? 1 : value->in.count); i++)
        count_eager_uses(ctx, uses, value->in.at[i]);
}

typedef struct Namer {
    Map uses;
    NodeVector statements;
} Namer;

/* The name of the buffer that a value is loaded from, perhaps with a conversion; or NULL. */
static const char *source_name(Context *ctx, const Node *value)
{
    while (value->op == OP_CONVERT || value->op == OP_SPLAT)
        value = value->in.at[0];
    const char *name = value->op == OP_LOAD ? access_buffer(value)->name : NULL;
    const char *suffix = name ? strrchr(name, '_') : NULL;
    return string_equal(suffix, "_tile") ? string_copy(ctx, name, (size_t)(suffix - name)) : name;
}

/* Where a layer has several multipliers, each is named for what it scales. */
static const char *scaled_name(Context *ctx, const Node *multiplier)
{
    const char *name = source_name(ctx, multiplier);
    const char *suffix = name ? strrchr(name, '_') : NULL;
    return string_equal(suffix, "_multiplier") ? string_printf(ctx, "scaled_%.*s", (int)(suffix - name), name)
                                               : "scaled";
}

static const char *noun_for(Context *ctx, const Node *value)
{
    static const char *const nouns[OP_COUNT] = {
        [OP_ADD] = "total",     [OP_SUB] = "difference",  [OP_MUL] = "product",   [OP_DIV] = "quotient",
        [OP_REM] = "rest",      [OP_MIN] = "limited",     [OP_MAX] = "raised",    [OP_NEG] = "negated",
        [OP_ABS] = "magnitude", [OP_SHL] = "shifted",     [OP_SHR] = "high_bits", [OP_AND] = "masked",
        [OP_SELECT] = "chosen", [OP_COND] = "chosen",     [OP_RINT] = "rounded",  [OP_FLOOR] = "whole_part",
        [OP_SQRT] = "root",     [OP_EXP] = "exponential", [OP_POW] = "power",     [OP_FIXED_RECIPROCAL] = "estimate"};
    if (dtype_of(value) == DTYPE_BOOL)
        return "holds";
    if (value->op == OP_REQUANTIZE)
        return scaled_name(ctx, value->in.at[1]);
    if (source_name(ctx, value))
        return string_printf(ctx, "%s_value", source_name(ctx, value));
    if (value->op == OP_CONVERT && value->in.at[0]->in.count > 0)
        return noun_for(ctx, value->in.at[0]);
    return nouns[value->op] ? nouns[value->op] : "value";
}

static const Node *add_name(Context *ctx, Namer *namer, const char *name, const Node *value)
{
    const Node *var = make_var(ctx, name, value->type);
    PUSH(ctx, namer->statements, make_binary(ctx, OP_LET, var, value));
    return var;
}

static const Node *name_if_shared(Rewriter *rewriter, const Node *value)
{
    Context *ctx = rewriter->ctx;
    Namer *namer = rewriter->state;
    const int *uses = map_get(&namer->uses, rewriter->original);
    bool is_rescaled = value->op == OP_REQUANTIZE; /* the chains of calls around one are too long to read */
    if (!uses || (*uses < 2 && !is_rescaled))
        return value;
    const Node *scaled = value->in.at[0];
    if (is_rescaled && value->type->lanes == 1 && scaled->op == OP_MAX && is_int(scaled->in.at[1], 0))
        value = node_with(ctx, value, nodes_replace(ctx, value->in, 0, add_name(ctx, namer, "rectified", scaled)));
    return add_name(ctx, namer, noun_for(ctx, value), value);
}

/* A tile that takes its terms in pairs finds a tap's place in the window by dividing the tap's number. */
static const Node *name_tap(Context *ctx, const Node *store, NodeVector *statements)
{
    Nodes remainders = find_nodes(ctx, stored_value(store), OP_REM);
    for (int i = 0; i < remainders.count; i++) {
        const Node *number = remainders.at[i]->in.at[0];
        Nodes variables = find_nodes(ctx, number, OP_VAR);
        if (dtype_of(number) != DTYPE_INDEX || variables.count != 2 || !string_equal(variables.at[0]->name, "pair") ||
            reads_memory(ctx, number))
            continue;
        const Node *tap = make_index_var(ctx, "tap");
        PUSH(ctx, *statements, make_binary(ctx, OP_LET, tap, number));
        return substitute(ctx, store, NODES(number), NODES(tap));
    }
    return store;
}

static const Node *name_in_store(Context *ctx, const Node *store)
{
    Namer namer = {0};
    store = name_tap(ctx, store, &namer.statements);
    count_eager_uses(ctx, &namer.uses, stored_value(store));
    const Node *named = rewrite(&(Rewriter){ctx, &namer, .after = name_if_shared}, store);
    PUSH(ctx, namer.statements, named);
    return make_seq(ctx, AS_NODES(namer.statements));
}

/* A loop over pixels that run on from one line to the next gets each one's y and x by dividing its number. */
static const Node *name_pixel_position(Context *ctx, const Node *node)
{
    Loop loop = loop_parts(node);
    Nodes remainders = string_equal(loop.var->name, "pixel") ? find_nodes(ctx, loop.body, OP_REM) : NO_NODES;
    const Node *x = remainders.count == 1 ? remainders.at[0] : NULL;
    if (!x || dtype_of(x) != DTYPE_INDEX || !is_literal(x->in.at[1]) || !contains(ctx, x, loop.var) ||
        reads_memory(ctx, x))
        return node;
    Nodes parts = subnodes(ctx, loop.body);
    for (int i = 0; i < parts.count; i++)
        if ((parts.at[i]->op == OP_FOR || parts.at[i]->op == OP_LET) && contains(ctx, x, parts.at[i]->in.at[0]))
            return node;
    const Node *y = make_op(ctx, OP_DIV, x->in);
    if (!contains(ctx, loop.body, y))
        return node;
    const Node *y_name = make_index_var(ctx, "y"), *x_name = make_index_var(ctx, "x");
    const Node *y_let = make_binary(ctx, OP_LET, y_name, y), *x_let = make_binary(ctx, OP_LET, x_name, x);
    loop.body = make_seq(ctx, NODES(y_let, x_let, substitute(ctx, loop.body, NODES(y, x), NODES(y_name, x_name))));
    return node_with_operand(ctx, node, 3, loop.body);
}

/* Copies of a loop's body may share a store. Each needs variables of its own, so no result is remembered. */
static const Node *name_in_statement(Context *ctx, const Node *node)
{
    if (node->op == OP_STORE)
        return name_in_store(ctx, node);
    if (node->type->kind != TYPE_STATEMENT)
        return node;
    NodeVector parts = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, parts, name_in_statement(ctx, node->in.at[i]));
    if (node->op == OP_SEQ)
        return make_seq(ctx, AS_NODES(parts));
    node = node_with(ctx, node, AS_NODES(parts));
    return node->op == OP_FOR && loop_parts(node).kind == LOOP_SERIAL ? name_pixel_position(ctx, node) : node;
}

typedef struct Coordinates {
    Nodes axes; /* the variables of the launch */
    NodeVector lets;
    int count;
} Coordinates;

/* Whether an index has one value throughout a work-item, and is safe to compute first. */
static bool is_of_axes(const Coordinates *coordinates, const Node *index)
{
    if (index->in.count == 0)
        return is_literal(index) || nodes_find(coordinates->axes, index) >= 0;
    bool is_arithmetic =
        index->op == OP_ADD || index->op == OP_SUB || index->op == OP_MUL || index->op == OP_DIV || index->op == OP_REM;
    return is_arithmetic && dtype_of(index) == DTYPE_INDEX && is_of_axes(coordinates, index->in.at[0]) &&
           is_of_axes(coordinates, index->in.at[1]);
}

static const Node *add_let(Context *ctx, Coordinates *coordinates, const char *name, const Node *value)
{
    PUSH(ctx, coordinates->lets, make_binary(ctx, OP_LET, make_index_var(ctx, name), value));
    return LAST(coordinates->lets)->in.at[0];
}

static const Node *name_coordinate(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Coordinates *coordinates = rewriter->state;
    if ((node->op != OP_DIV && node->op != OP_REM) || !is_of_axes(coordinates, node))
        return NULL;
    const Node *dividend = node->in.at[0]->op == OP_DIV ? node->in.at[0]->in.at[0] : node->in.at[0];
    const Node *number = map_get(&rewriter->done, dividend);
    if (dividend->in.count > 0 && (!number || number == dividend)) {
        number = add_let(ctx, coordinates, "element", dividend);
        map_put(ctx, &rewriter->done, dividend, number);
    }
    const Node *value = number ? substitute(ctx, node, NODES(dividend), NODES(number)) : node;
    return add_let(ctx, coordinates, string_printf(ctx, "i%d", coordinates->count++), value);
}

static const Node *name_coordinates(Context *ctx, Launch launch, void *state)
{
    (void)state;
    Coordinates coordinates = {0};
    for (int i = 0; i < launch.axes.count; i++)
        coordinates.axes = nodes_join(ctx, coordinates.axes, NODES(launch.axes.at[i].var));
    /* The last store goes first, so that the numbers follow the axes of the output. */
    Rewriter namer = {ctx, &coordinates, .before = name_coordinate};
    Nodes stores = find_nodes(ctx, launch.body, OP_STORE);
    if (stores.count > 0)
        rewrite_all(&namer, access_indices(LAST(stores)));
    const Node *body = rewrite(&namer, launch.body);
    launch.body = make_seq(ctx, nodes_join(ctx, AS_NODES(coordinates.lets), NODES(body)));
    return make_launch(ctx, &launch);
}

static const Function *name_values(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    Function *named = function_copy(ctx, kernel);
    named->body = name_in_statement(ctx, kernel->body);
    return rewrite_launches(ctx, named, name_coordinates, NULL);
}

const Pass name_values_pass = {"CommonSubexprElim", "name the values that a store uses more than once", FORM_LOOPS,
                               .on_function = name_values};
