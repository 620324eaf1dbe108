/*
 * Gives the entry a scalar input for each offset and stride that its @buffer annotations leave to the caller, and
 * reaches those tensors through views. A tensor with an offset alone keeps its axes, so its loops can still be
 * vectorized.
 */
#include <inttypes.h>

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/buffer_binding.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* Of an entry that has its layout scalars. */
#define PROPERTY_BUFFERS_BOUND "buffers_bound"

static int64_t binding_value(Context *ctx, const Function *function, const Node *tensor, const char *key, int64_t most)
{
    if (!is_tensor(tensor) || !tensor->name)
        return 0;
    const Property *property = function_property(function, string_printf(ctx, "%s.%s", tensor->name, key));
    if (property && (property->text || property->number < 0 || property->number > most))
        fail(ctx, TENON_INVALID_INPUT, "%s must be from 0 to %" PRId64, property->key, most);
    return property ? property->number : 0;
}

BufferBinding buffer_binding(Context *ctx, const Function *function, const Node *tensor)
{
    enum { MOST = 16384 }; /* fits any int */
    BufferBinding binding = {.align = binding_value(ctx, function, tensor, "align", MOST),
                             .offset_factor = binding_value(ctx, function, tensor, "offset_factor", MOST),
                             .strided = binding_value(ctx, function, tensor, "strided", 1),
                             .broadcast = binding_value(ctx, function, tensor, "broadcast", 1)};
    binding.strided |= binding.broadcast;
    if (binding.align & (binding.align - 1))
        fail(ctx, TENON_INVALID_INPUT, "the alignment of %s must be a power of two", tensor->name);
    if (binding.broadcast && nodes_find(function->inputs, tensor) < 0)
        fail(ctx, TENON_INVALID_INPUT, "%s is an output, so it cannot be broadcast", tensor->name);
    return binding;
}

static Nodes bindable_parameters(Context *ctx, const Function *function)
{
    Nodes parameters = nodes_join(ctx, function->inputs, function->outputs);
    parameters.count -= function->returns_scalar;
    return parameters;
}

bool has_bindings(Context *ctx, const Function *function)
{
    Nodes parameters = bindable_parameters(ctx, function);
    bool found = false;
    for (int i = 0; i < parameters.count; i++) {
        BufferBinding binding = buffer_binding(ctx, function, parameters.at[i]);
        found |= binding.align > 0 || binding.offset_factor > 0 || binding.strided;
    }
    return found;
}

void copy_bindings(Context *ctx, Function *to, const Function *from)
{
    Nodes parameters = bindable_parameters(ctx, from);
    for (int i = 0; i < from->properties.count; i++) {
        const char *key = from->properties.at[i].key;
        bool is_wanted = string_equal(key, PROPERTY_BUFFERS_BOUND);
        for (int j = 0; j < parameters.count && !is_wanted; j++)
            is_wanted =
                parameters.at[j]->name && string_starts_with(key, string_printf(ctx, "%s.", parameters.at[j]->name));
        if (is_wanted)
            function_set_property(ctx, to, from->properties.at[i]);
    }
}

/* Without their variables. */
static LayoutScalars wanted_scalars(Context *ctx, const Function *function)
{
    Nodes parameters = bindable_parameters(ctx, function);
    LayoutScalars scalars = {0};
    for (int i = 0; i < parameters.count; i++) {
        BufferBinding binding = buffer_binding(ctx, function, parameters.at[i]);
        if (binding.offset_factor > 0)
            PUSH(ctx, scalars, (LayoutScalar){NULL, parameters.at[i], LAYOUT_OFFSET});
        for (int axis = 0; binding.strided && axis < rank_of(parameters.at[i]); axis++)
            PUSH(ctx, scalars, (LayoutScalar){NULL, parameters.at[i], axis});
    }
    return scalars;
}

LayoutScalars layout_scalars(Context *ctx, const Function *function)
{
    if (!function_property(function, PROPERTY_BUFFERS_BOUND))
        return (LayoutScalars){0};
    LayoutScalars scalars = wanted_scalars(ctx, function);
    for (int i = 0; i < scalars.count; i++) {
        int position = function->inputs.count - scalars.count + i;
        if (position < 0 || function->inputs.at[position]->type != scalar_type(ctx, DTYPE_INDEX))
            fail(ctx, TENON_INVALID_INPUT, "the last inputs of %s are not its offsets and strides", function->name);
        scalars.at[i].var = function->inputs.at[position];
    }
    return scalars;
}

TensorVector with_compact_layouts(Context *ctx, const Function *function, TensorVector inputs)
{
    LayoutScalars scalars = layout_scalars(ctx, function);
    if (scalars.count == 0 || inputs.count != function->inputs.count - scalars.count)
        return inputs;
    CallSizes sizes = sizes_of_inputs(ctx, function, inputs.at, inputs.count);
    TensorVector all = {arena_copy(ctx, inputs.at, (size_t)inputs.count, sizeof(const Tensor *)), inputs.count,
                        inputs.count};
    for (int i = 0; i < scalars.count; i++) {
        Tensor *value = tensor_new(ctx, DTYPE_INDEX, NO_INTS);
        Nodes inner = shape_in_caller(ctx, &sizes, nodes_from(shape_of(scalars.at[i].tensor), scalars.at[i].axis + 1));
        int64_t number = scalars.at[i].axis == LAYOUT_OFFSET ? 0 : shape_elements(ctx, fixed_shape(ctx, inner));
        tensor_set(value, 0, (Scalar){.integer = number});
        PUSH(ctx, all, value);
    }
    return all;
}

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
    const Module *bound = module_with_entry(ctx, module, bind_kernel(ctx, entry, wanted_scalars(ctx, entry)));
    ctx->origin = origin;
    return bound;
}

const Pass bind_buffers_pass = {"BindBuffers", "pass the offsets and strides of the entry's tensors as scalars",
                                .on_module = bind_buffers};
