#include "codegen_c/command/trim.h"

#include "ir/true_sizes.h"
#include "read/compose.h"

static const Tensor *trim_axis(Context *ctx, const Tensor *tensor, int axis, int64_t size)
{
    if (size < 0 || size > tensor->shape.at[axis])
        fail(ctx, TENON_INVALID_INPUT, "the true size of an output does not fit in its %s",
             tensor_type_text(ctx, tensor));
    return known_value(&(Known){ctx}, slice_along(ctx, graph_constant(ctx, tensor, NULL), axis, 0, 1, size));
}

TensorVector trim_outputs(Context *ctx, const Function *entry, TensorVector outputs)
{
    TensorVector trimmed = {0};
    bool *is_size = NEW_ARRAY(ctx, bool, outputs.count);
    for (int k = 0; k < outputs.count; k++) {
        const Tensor *output = outputs.at[k];
        for (int axis = 0; axis < output->shape.count; axis++) {
            int size = true_size_output(ctx, entry, k, axis);
            if (size < 0)
                continue;
            is_size[size] = true;
            output = trim_axis(ctx, output, axis, tensor_get(outputs.at[size], 0).integer);
        }
        if (!is_size[k])
            PUSH(ctx, trimmed, output);
    }
    return trimmed;
}
