/*
 * Gives each buffer that C will see as a pointer a one-axis view, and accesses it through that. The buffer keeps its
 * shape, for the function's comment. Local arrays keep their axes, as they do in C.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

typedef struct Flattener {
    Map views;    /* by buffer */
    Map unrolled; /* the variables of unrolled loops */
} Flattener;

/* `sum + addend`, with the addend's terms following on so that they need no brackets. */
static const Node *append_terms(Context *ctx, const Node *sum, const Node *addend)
{
    if (is_literal(sum) || is_int(addend, 0))
        return is_literal(sum) ? index_op(ctx, OP_ADD, addend, sum) : sum;
    if (addend->op == OP_ADD || addend->op == OP_SUB)
        return make_binary(ctx, addend->op, append_terms(ctx, sum, addend->in.at[0]), addend->in.at[1]);
    if (is_literal(addend) && addend->value.integer < 0)
        return make_binary(ctx, OP_SUB, sum, make_index(ctx, -addend->value.integer));
    return make_binary(ctx, OP_ADD, sum, addend);
}

static const Node *scale(Context *ctx, const Sum *index, const Node *stride)
{
    const Node *node = sum_node(ctx, index);
    bool is_one_term = index->terms.count + (index->constant != 0) <= 1;
    return is_one_term || is_int(stride, 1) ? index_op(ctx, OP_MUL, node, stride)
                                            : make_binary(ctx, OP_MUL, node, stride);
}

/*
 * Adds one axis, as in (y + ky - 1) * 512. The part that unrolling makes constant is scaled by itself: compilers do not
 * multiply a bracket out, and would keep a pointer for each element of a tile instead of one pointer and offsets.
 */
static const Node *append_axis(Context *ctx, const Flattener *flattener, const Node *position, const Node *index,
                               const Node *stride)
{
    Sum whole = sum_of(ctx, NULL, index);
    Sum varying = {0};
    Sum unrolled = {0};
    for (int i = 0; i < whole.terms.count; i++)
        PUSH(ctx, (map_get(&flattener->unrolled, whole.terms.at[i].atom) ? &unrolled : &varying)->terms,
             whole.terms.at[i]);
    (unrolled.terms.count > 0 ? &unrolled : &varying)->constant = whole.constant;
    return append_terms(ctx, append_terms(ctx, position, scale(ctx, &varying, stride)), scale(ctx, &unrolled, stride));
}

static const Node *flat_index(Context *ctx, const Flattener *flattener, Nodes shape, Nodes indices)
{
    const Node *position = make_index(ctx, 0);
    const Node *lane_stride = position;
    const Node *ramp = NULL;
    for (int axis = 0; axis < shape.count; axis++) {
        const Node *index = indices.at[axis];
        const Node *stride = shape_product(ctx, nodes_from(shape, axis + 1));
        if (index->op == OP_RAMP) {
            lane_stride = index_op(ctx, OP_ADD, lane_stride, make_binary(ctx, OP_MUL, index->in.at[1], stride));
            const Node *active = ramp ? index_op(ctx, OP_MIN, ramp->in.at[2], index->in.at[2]) : index->in.at[2];
            ramp = node_with(ctx, index, nodes_replace(ctx, index->in, 2, active));
            index = index->in.at[0];
        }
        position = append_axis(ctx, flattener, position, index, stride);
    }
    return ramp ? node_with(ctx, ramp, NODES(position, lane_stride, ramp->in.at[2])) : position;
}

/* The statement that declares the flat view of `buffer`, if it needs one. */
static const Node *declare_view(Context *ctx, Map *views, const Node *buffer)
{
    if (rank_of(buffer) == 1)
        return make_nothing(ctx);
    Type type = *buffer->type;
    const Node *elements = shape_product(ctx, shape_of(buffer));
    type.shape = NODES(elements);
    const Node *view = make_var(ctx, buffer->name, type_make(ctx, type));
    map_put(ctx, views, buffer, view);
    return make_op(ctx, OP_VIEW, NODES(view, buffer, make_index(ctx, 0)));
}

static const Node *flatten(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Flattener *flattener = rewriter->state;
    Map *views = &flattener->views;
    if (node->op == OP_VIEW || (node->op == OP_ALLOCATE && !fits_on_stack(ctx, node->in.at[0])))
        return make_seq(ctx, NODES(node, declare_view(ctx, views, node->in.at[0])));
    const Node *view = is_access(node) ? map_get(views, access_buffer(node)) : NULL;
    if (!view)
        return node;
    return access_with(ctx, node, view,
                       NODES(flat_index(ctx, flattener, shape_of(access_buffer(node)), access_indices(node))));
}

static const Function *flatten_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    (void)options;
    Flattener flattener = {0};
    Nodes loops = find_nodes(ctx, kernel->body, OP_FOR);
    for (int i = 0; i < loops.count; i++)
        if (loop_parts(loops.at[i]).kind == LOOP_UNROLLED)
            map_put(ctx, &flattener.unrolled, loop_parts(loops.at[i]).var, loops.at[i]);

    NodeVector statements = {0};
    Nodes buffers = nodes_join(ctx, function_parameters(ctx, kernel), find_nodes(ctx, kernel->body, OP_CONSTANT));
    for (int i = 0; i < buffers.count; i++)
        if (find_accesses(ctx, kernel->body, buffers.at[i]).count > 0)
            PUSH(ctx, statements, declare_view(ctx, &flattener.views, buffers.at[i]));
    PUSH(ctx, statements, rewrite(&(Rewriter){ctx, &flattener, .after = flatten}, kernel->body));
    Function *flat = function_copy(ctx, kernel);
    flat->body = make_seq(ctx, AS_NODES(statements));
    return flat;
}

const Pass flatten_buffers_pass = {"FlattenBuffer", "index buffers by one position instead of one for each axis",
                                   FORM_LOOPS, .on_function = flatten_buffers};
