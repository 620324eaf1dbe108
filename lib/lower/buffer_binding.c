#include "lower/buffer_binding.h"

#include <inttypes.h>

#include "ir/build.h"
#include "ir/call.h"
#include "support/text.h"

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

LayoutScalars wanted_layout_scalars(Context *ctx, const Function *function)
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
    LayoutScalars scalars = wanted_layout_scalars(ctx, function);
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
