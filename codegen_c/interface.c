#include "codegen_c/interface.h"

#include "ir/state.h"
#include "ir/type.h"
#include "lower/buffer_binding.h"
#include "lower/device.h"
#include "transform/stage.h"

const Type *settled_type(Context *ctx, const Interface *interface, const Node *parameter)
{
    return tensor_type(ctx, dtype_of(parameter), shape_in_caller(ctx, &interface->sizes, shape_of(parameter)));
}

static void check_inputs(Context *ctx, const Interface *interface, TensorVector inputs)
{
    const Function *entry = interface->entry;
    if (inputs.count != entry->inputs.count)
        fail(ctx, TENON_INVALID_INPUT, "the model takes %d inputs, but got %d", entry->inputs.count, inputs.count);
    for (int k = 0; k < inputs.count; k++) {
        const Type *type = settled_type(ctx, interface, entry->inputs.at[k]);
        if (inputs.at[k]->dtype != type->dtype || !ints_equal(inputs.at[k]->shape, fixed_shape(ctx, type->shape)))
            fail(ctx, TENON_INVALID_INPUT, "input %d should be %s, but is %s", k, type_text(ctx, type),
                 tensor_type_text(ctx, inputs.at[k]));
    }
}

static TensorVector with_staged_defaults(Context *ctx, const Preparation *preparation, TensorVector inputs)
{
    TensorVector all = {0};
    for (int k = 0; k < inputs.count; k++)
        PUSH(ctx, all, inputs.at[k]);
    for (int k = 0; preparation && k < preparation->defaults.count; k++)
        PUSH(ctx, all, preparation->defaults.at[k]);
    return all;
}

Interface interface_for(Context *ctx, const Module *lowered, TensorSets inputs)
{
    const Preparation *preparation = lowered->preparation;
    Function *entry = function_copy(ctx, entry_without_state(ctx, lowered));
    Interface interface = {entry, NULL, lowered->states.count > 0, has_device_kernels(lowered)};
    if (preparation) {
        entry->inputs = preparation->inputs;
        interface.is_staged = preparation->is_staged;
    }
    for (int set = 0; set < inputs.count; set++) {
        TensorVector all = with_staged_defaults(ctx, preparation, inputs.at[set]);
        if (set == 0)
            interface.sizes = sizes_of_inputs(ctx, entry, all.at, all.count);
        PUSH(ctx, interface.inputs, with_compact_layouts(ctx, entry, all));
        check_inputs(ctx, &interface, LAST(interface.inputs));
    }
    return interface;
}

static StringVector input_arguments(Context *ctx, const Interface *interface, TensorTexts tensors, bool staged)
{
    StringVector arguments = {0};
    for (int k = 0; k < interface->entry->inputs.count; k++)
        if (staged == (interface->is_staged && interface->is_staged[k]))
            PUSH(ctx, arguments, tensors.at[k]);
    return arguments;
}

StringVector staged_arguments(Context *ctx, const Interface *interface, TensorTexts tensors)
{
    return input_arguments(ctx, interface, tensors, true);
}

StringVector run_arguments(Context *ctx, const Interface *interface, TensorTexts tensors, const char *prepared,
                           StringVector sizes)
{
    StringVector arguments = input_arguments(ctx, interface, tensors, false);
    if (interface->is_staged)
        PUSH(ctx, arguments, prepared);
    for (int i = 0; i < sizes.count; i++)
        PUSH(ctx, arguments, sizes.at[i]);
    for (int k = interface->entry->inputs.count; k < tensors.count; k++)
        PUSH(ctx, arguments, tensors.at[k]);
    return arguments;
}
