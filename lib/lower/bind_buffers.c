/*
 * Gives the entry a scalar input for each offset and stride that its @buffer annotations leave to the caller, and
 * reaches those tensors through views. A tensor with an offset alone keeps its axes, so its loops can still be
 * vectorized.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/buffer_binding.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* One tensor, and how it is reached. */
typedef struct Layout {
    const Node *tensor, *view, *offset;
    NodeVector strides;
} Layout;

static const Node *strided_position(Context *ctx, const Layout *layout, Nodes indices)
{
    const Node *position = make_index(ctx, 0);
    for (int axis = 0; axis < indices.count; axis++) {
        if (indices.at[axis]->op == OP_RAMP)
            fail(ctx, TENON_UNSUPPORTED, "%s has strides, so it cannot be accessed in vectors", layout->tensor->name);
        position = index_op(ctx, OP_ADD, position, index_op(ctx, OP_MUL, indices.at[axis], layout->strides.at[axis]));
    }
    return position;
}

/* The elements from the first to the last, or 0 if there are none. */
static const Node *strided_span(Context *ctx, const Layout *layout)
{
    Nodes shape = shape_of(layout->tensor);
    NodeVector last = {0};
    for (int axis = 0; axis < shape.count; axis++)
        PUSH(ctx, last, index_affine(ctx, shape.at[axis], 1, -1));
    return index_op(ctx, OP_MUL, index_affine(ctx, strided_position(ctx, layout, AS_NODES(last)), 1, 1),
                    index_op(ctx, OP_MIN, shape_product(ctx, shape), make_index(ctx, 1)));
}

static const Node *access_through_strides(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Layout *layout = rewriter->state;
    if (nodes_find(node->in, layout->tensor) < 0)
        return node;
    if (!is_access(node))
        fail(ctx, TENON_UNSUPPORTED, "%s has strides, but its use in \"%s\" needs a compact tensor",
             layout->tensor->name, op_text(node->op));
    return access_with(ctx, node, layout->view, NODES(strided_position(ctx, layout, access_indices(node))));
}

static const Node *through_view(Context *ctx, const Node *body, Layout *layout)
{
    const Node *tensor = layout->tensor;
    bool is_strided = layout->strides.count > 0;
    const Type *type = is_strided ? tensor_type(ctx, dtype_of(tensor), NODES(strided_span(ctx, layout))) : tensor->type;
    layout->view = make_var(ctx, string_printf(ctx, "%s_start", tensor->name), type);
    body = is_strided ? rewrite(&(Rewriter){ctx, layout, .after = access_through_strides}, body)
                      : substitute(ctx, body, NODES(tensor), NODES(layout->view));
    return make_seq(ctx, NODES(make_op(ctx, OP_VIEW, NODES(layout->view, tensor, layout->offset)), body));
}

static const Function *bind_kernel(Context *ctx, const Function *kernel, LayoutScalars scalars)
{
    Function *bound = function_copy(ctx, kernel);
    for (int i = 0; i < scalars.count;) {
        Layout layout = {scalars.at[i].tensor, .offset = make_index(ctx, 0)};
        for (; i < scalars.count && scalars.at[i].tensor == layout.tensor; i++) {
            int axis = scalars.at[i].axis;
            const char *role = axis == LAYOUT_OFFSET ? "offset" : string_printf(ctx, "stride%d", axis);
            const Node *var = make_index_var(ctx, string_printf(ctx, "%s_%s", layout.tensor->name, role));
            bound->inputs = nodes_join(ctx, bound->inputs, NODES(var));
            if (axis == LAYOUT_OFFSET)
                layout.offset = var;
            else
                PUSH(ctx, layout.strides, var);
        }
        bound->body = through_view(ctx, bound->body, &layout);
    }
    function_set_property(ctx, bound, (Property){PROPERTY_BUFFERS_BOUND, .number = true});
    return bound;
}

static const Module *bind_buffers(Context *ctx, const Options *options, const Module *module)
{
    const Function *entry = module_entry(module);
    if (entry->form != FORM_LOOPS || function_property(entry, PROPERTY_BUFFERS_BOUND) || !has_bindings(ctx, entry))
        return module;
    const Origin *origin = ctx->origin;
    ctx->origin = entry->origin;
    if (options->io_in_workspace)
        fail(ctx, TENON_BAD_USAGE, "%s lays the tensors out itself, so it cannot be used with @buffer",
             io_option(options));
    const Module *bound = module_with_entry(ctx, module, bind_kernel(ctx, entry, wanted_layout_scalars(ctx, entry)));
    ctx->origin = origin;
    return bound;
}

const Pass bind_buffers_pass = {"BindBuffers", "pass the offsets and strides of the entry's tensors as scalars",
                                .on_module = bind_buffers};
