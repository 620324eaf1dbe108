/*
 * Marks as unrolled the innermost loops that are within the automatic limits. With tir.UnrollLoop.explicit_unroll,
 * writes out the iterations of each unrolled loop. By default the loop stays, which reads better, and the C compiler is
 * asked to unroll it.
 */
#include "ir/rewrite.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "support/number.h"

enum { MAX_COUNTED_STEPS = 1 << 30 };

typedef struct Limits {
    int64_t steps, depth, extent;
    bool is_explicit;
} Limits;

/* What a statement comes to once its loops are unrolled. */
typedef struct Size {
    int64_t steps; /* stores and calls */
    int64_t depth; /* of unrolled loops */
    bool has_rolled_loop;
} Size;

/* -1 unless the length is fixed, and short enough. */
static int64_t unrollable_length(Loop loop)
{
    if (!is_literal(loop.begin) || !is_literal(loop.end) ||
        (double)loop.end->value.integer - (double)loop.begin->value.integer > MAX_UNROLLED_STEPS)
        return -1;
    return loop.end->value.integer > loop.begin->value.integer ? loop.end->value.integer - loop.begin->value.integer
                                                               : 0;
}

static bool is_within(Limits limits, int64_t length, Size body)
{
    return length > 0 && !body.has_rolled_loop && body.depth <= limits.depth &&
           (length * max_int(1, body.steps) <= limits.steps || length <= limits.extent);
}

static const Node *write_out(Context *ctx, Loop loop)
{
    const Node *body = without_pragma(ctx, loop, NULL).body;
    NodeVector copies = {0};
    for (int64_t i = loop.begin->value.integer; i < loop.end->value.integer; i++)
        PUSH(ctx, copies, clone_substituting(ctx, body, NODES(loop.var), NODES(make_index(ctx, i))));
    return make_seq(ctx, AS_NODES(copies));
}

static const Node *unroll_inside(Context *ctx, Limits limits, const Node *statement, Size *total);

static const Node *unroll_loop(Context *ctx, Limits limits, const Node *node, Size *total)
{
    Loop loop = loop_parts(node);
    limits.steps = pragma_number(ctx, loop, PRAGMA_UNROLL_MAX_STEP, limits.steps);
    limits.is_explicit = pragma_number(ctx, loop, PRAGMA_UNROLL_EXPLICIT, limits.is_explicit) != 0;
    loop = without_pragma(ctx, without_pragma(ctx, loop, PRAGMA_UNROLL_MAX_STEP), PRAGMA_UNROLL_EXPLICIT);
    Size body = {0};
    loop.body = unroll_inside(ctx, limits, loop.body, &body);

    int64_t length = unrollable_length(loop);
    if (loop.kind == LOOP_SERIAL && is_within(limits, length, body))
        loop.kind = LOOP_UNROLLED;
    bool is_unrolled = loop.kind == LOOP_UNROLLED;
    if (is_unrolled && length < 0)
        fail(ctx, TENON_INVALID_INPUT, "loop \"%s\" can only be unrolled if it has a fixed length of at most %d",
             loop.var->name, MAX_UNROLLED_STEPS);
    total->steps = min_int(MAX_COUNTED_STEPS, total->steps + body.steps * (is_unrolled ? length : 1));
    total->depth = max_int(total->depth, body.depth + is_unrolled);
    total->has_rolled_loop |= body.has_rolled_loop || !is_unrolled;
    if (is_unrolled && limits.is_explicit)
        return write_out(ctx, loop);
    return loop.kind == loop_parts(node).kind && loop.body == loop_parts(node).body ? node : make_for(ctx, loop);
}

/* The result depends on the pragmas around a statement, so none is remembered. */
static const Node *unroll_inside(Context *ctx, Limits limits, const Node *statement, Size *total)
{
    if (statement->type->kind != TYPE_STATEMENT)
        return statement;
    if (statement->op == OP_FOR) {
        const Origin *origin = ctx->origin;
        ctx->origin = statement->origin;
        const Node *result = unroll_loop(ctx, limits, statement, total);
        ctx->origin = origin;
        return result;
    }
    total->steps += statement->op == OP_STORE || statement->op == OP_INVOKE;
    total->has_rolled_loop |= statement->op == OP_WHILE;
    NodeVector parts = {0};
    for (int i = 0; i < statement->in.count; i++)
        PUSH(ctx, parts, unroll_inside(ctx, limits, statement->in.at[i], total));
    const Node *result = node_with(ctx, statement, AS_NODES(parts));
    return result != statement && result->op == OP_SEQ ? make_seq(ctx, result->in) : result;
}

static const Function *unroll_loops(Context *ctx, const Options *options, const Function *kernel)
{
    Limits limits = {config_value(options, CONFIG_UNROLL_MAX_STEP), config_value(options, CONFIG_UNROLL_MAX_DEPTH),
                     config_value(options, CONFIG_UNROLL_MAX_EXTENT),
                     config_value(options, CONFIG_EXPLICIT_UNROLL) != 0};
    return with_body(ctx, kernel, unroll_inside(ctx, limits, kernel->body, &(Size){0}));
}

const Pass unroll_pass = {"UnrollLoop", "unroll short loops, and write unrolled ones out, as tir.UnrollLoop says",
                          FORM_LOOPS, .on_function = unroll_loops};
