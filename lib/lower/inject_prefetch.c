/*
 * Expands `pragma prefetch(buffer, distance)` in a loop into one hint for each cache line of what the iteration that
 * many ahead will read. Positions are clamped to the buffer, and a region with no fixed size is not prefetched.
 * A large block would stall the core if it were asked for at once, so its hints are spread over the loops inside.
 */
#include "ir/arith.h"
#include "ir/region.h"
#include "ir/rewrite.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "support/number.h"

enum { MOST_BYTES_AT_ONCE = 4096 };

/* Each variable is bound once, so all the loops inside can be taken to run around every access. */
static Span read_span(Context *ctx, Loop loop, const Node *buffer, int axis)
{
    LoopVector inner = loops_in(ctx, loop.body);
    Span span = {0};
    Nodes accesses = find_accesses(ctx, loop.body, buffer);
    for (int i = 0; i < accesses.count; i++)
        if (accesses.at[i]->op == OP_LOAD)
            span_include(ctx, &span, access_indices(accesses.at[i]).at[axis], &inner);
    span.is_unknown |= !span.low;
    /* What remains must be known where the loop's body starts. */
    Nodes lets = find_nodes(ctx, loop.body, OP_LET);
    for (int i = 0; i < lets.count && !span.is_unknown; i++)
        span.is_unknown = contains(ctx, span.low, lets.at[i]->in.at[0]);
    return span;
}

static const Node *prefetch_region(Context *ctx, Loop loop, const Node *buffer, const Node *distance)
{
    LoopVector lines = {0};
    NodeVector indices = {0};
    NodeVector has_elements = {0};
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        Span span = read_span(ctx, loop, buffer, axis);
        const Node *reach = span.is_unknown ? NULL : index_op(ctx, OP_SUB, span.high, span.low);
        if (!reach || !is_literal(reach))
            return make_nothing(ctx);
        int64_t step = axis == rank_of(buffer) - 1 ? CACHE_LINE_BYTES / dtype_bytes(dtype_of(buffer)) : 1;
        Loop line = {make_index_var(ctx, "line"), make_index(ctx, 0),
                     index_ceil_div(ctx, index_affine(ctx, reach, 1, 1), step)};
        const Node *start =
            substitute(ctx, span.low, NODES(loop.var), NODES(make_binary(ctx, OP_ADD, loop.var, distance)));
        const Node *position = index_op(ctx, OP_ADD, start, index_affine(ctx, line.var, step, 0));
        const Node *size = shape_of(buffer).at[axis];
        PUSH(ctx, lines, line);
        PUSH(ctx, indices,
             make_binary(ctx, OP_MIN, make_binary(ctx, OP_MAX, position, line.begin), index_affine(ctx, size, 1, -1)));
        PUSH(ctx, has_elements, simplify_comparison(ctx, NULL, make_binary(ctx, OP_GT, size, line.begin)));
    }
    const Node *hints = make_op(ctx, OP_PREFETCH, nodes_join(ctx, NODES(buffer), AS_NODES(indices)));
    for (int axis = lines.count - 1; axis >= 0; axis--) {
        lines.at[axis].body = hints;
        hints = make_for(ctx, lines.at[axis]);
    }
    return make_if(ctx, make_all(ctx, AS_NODES(has_elements)), hints);
}

/* The adjacent elements that an iteration to come will read. */
typedef struct Stretch {
    const Node *buffer, *start;
    int64_t length;
} Stretch;

/* Its length is 0 unless the iterations read large blocks that follow each other. */
static Stretch coming_stretch(Context *ctx, Loop loop, const Node *buffer, const Node *distance)
{
    Stretch none = {0}, stretch = {buffer, make_index(ctx, 0), 1};
    if (!shape_is_fixed(shape_of(buffer)) || !is_literal(distance))
        return none;
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        Span span = read_span(ctx, loop, buffer, axis);
        if (span.is_unknown)
            return none;
        const Node *size = shape_of(buffer).at[axis];
        Extent extent = span_extent(ctx, &span, size);
        if (stretch.length > 1 && extent.length != size)
            return none;
        stretch.length *= extent.length->value.integer;
        stretch.start = index_op(ctx, OP_ADD, index_op(ctx, OP_MUL, stretch.start, size), extent.start);
    }
    int64_t stride = 0;
    if (stretch.length * element_bytes(buffer) <= MOST_BYTES_AT_ONCE ||
        !index_stride(ctx, stretch.start, loop.var, &stride) || stride != stretch.length)
        return none;
    stretch.start = index_op(ctx, OP_ADD, stretch.start, index_affine(ctx, distance, stretch.length, 0));
    return stretch;
}

static bool is_serial_reader(Context *ctx, const Node *node, const Node *buffer)
{
    return node->op == OP_FOR && loop_parts(node).kind == LOOP_SERIAL && is_int(loop_parts(node).begin, 0) &&
           is_literal(loop_parts(node).end) && loop_parts(node).end->value.integer > 0 && contains(ctx, node, buffer);
}

/* Each turn of the innermost loop that reads the buffer asks for a little more of the stretch. */
static const Node *spread_hints(Context *ctx, Stretch stretch, const Node *node)
{
    if (node->type->kind != TYPE_STATEMENT || !contains(ctx, node, stretch.buffer))
        return node;
    bool is_reader = is_serial_reader(ctx, node, stretch.buffer), has_inner = false;
    Loop loop = is_reader ? loop_parts(node) : (Loop){0};
    Nodes inner = is_reader ? find_nodes(ctx, loop.body, OP_FOR) : NO_NODES;
    for (int i = 0; i < inner.count; i++)
        has_inner |= is_serial_reader(ctx, inner.at[i], stretch.buffer);
    int64_t turns = is_reader ? loop.end->value.integer : 1, share = ceil_div(stretch.length, turns);
    int64_t last_start = type_elements(ctx, stretch.buffer->type) - share * turns;
    if (is_reader && !has_inner && last_start >= 0) {
        const Type *type = tensor_type(ctx, dtype_of(stretch.buffer), NODES(make_index(ctx, share * turns)));
        const Node *ahead = make_var(ctx, "ahead", type);
        const Node *start = make_binary(ctx, OP_MIN, stretch.start, make_index(ctx, last_start));
        const Node *hint = make_op(ctx, OP_PREFETCH, NODES(ahead, index_affine(ctx, loop.var, share, 0)));
        loop.body = make_seq(ctx, NODES(hint, loop.body));
        const Node *view = make_op(ctx, OP_VIEW, NODES(ahead, stretch.buffer, start));
        return make_seq(ctx, NODES(view, make_for(ctx, loop)));
    }
    if (is_reader)
        stretch = (Stretch){stretch.buffer, index_op(ctx, OP_ADD, stretch.start, index_affine(ctx, loop.var, share, 0)),
                            share};
    NodeVector parts = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, parts, spread_hints(ctx, stretch, node->in.at[i]));
    return statement_with(ctx, node, AS_NODES(parts));
}

static const Node *expand_prefetches(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    if (node->op != OP_FOR || !find_pragma(ctx, loop_parts(node).body, PRAGMA_PREFETCH))
        return node;
    Loop loop = loop_parts(node);
    Nodes statements = statements_of(ctx, loop.body);
    for (int i = 0; i < statements.count; i++) {
        const Node *pragma = statements.at[i];
        if (!is_pragma(pragma, PRAGMA_PREFETCH))
            continue;
        ctx->origin = pragma->origin;
        if (pragma->in.count != 2 || !is_tensor(pragma->in.at[0]) || pragma->in.at[1]->type != loop.var->type)
            fail(ctx, TENON_INVALID_INPUT, "pragma prefetch takes a buffer and a number of iterations");
        Stretch stretch = coming_stretch(ctx, loop, pragma->in.at[0], pragma->in.at[1]);
        bool is_spread = false;
        for (int j = i + 1; j < statements.count && stretch.length > 0 && pragma->in.at[1]->value.integer >= 0; j++) {
            const Node *hinted = spread_hints(ctx, stretch, statements.at[j]);
            is_spread |= hinted != statements.at[j];
            statements = nodes_replace(ctx, statements, j, hinted);
        }
        statements = nodes_replace(ctx, statements, i,
                                   is_spread ? make_nothing(ctx)
                                             : prefetch_region(ctx, loop, pragma->in.at[0], pragma->in.at[1]));
    }
    loop.body = make_seq(ctx, statements);
    return make_for(ctx, loop);
}

static const Function *inject_prefetches(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    return rewrite_kernel(&(Rewriter){ctx, .after = expand_prefetches}, kernel);
}

const Pass inject_prefetch_pass = {"InjectPrefetch", "turn prefetch pragmas into one hint for each cache line",
                                   FORM_LOOPS, .on_function = inject_prefetches};
