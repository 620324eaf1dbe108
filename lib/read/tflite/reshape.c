/* Operators that keep the order of the elements. */
#include "read/tflite/operation.h"

/* One size may be -1, for what the others leave. */
static const Node *reshape_inferring(Context *ctx, const Node *x, Ints shape)
{
    int open = ints_find(shape, -1);
    int64_t count = type_elements(ctx, x->type);
    int64_t given = shape_elements(ctx, open < 0 ? shape : ints_replace(ctx, shape, open, 1));
    if (open < 0 ? given != count : given == 0 || count % given != 0)
        fail(ctx, TENON_INVALID_INPUT, "%s cannot be reshaped to [%s]", type_text(ctx, x->type),
             ints_join(ctx, shape, ", "));
    return reshape_to(ctx, x, open < 0 ? shape : ints_replace(ctx, shape, open, count / given));
}

/* TFLite Micro looks only at the result's declared shape, so that decides wherever it holds. */
const Node *tflite_reshape(Operation *operation)
{
    enum { NEW_SHAPE };
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Ints shape = result_tensor(operation, 0)->shape;
    bool holds = !operation->scope->importer->is_resized &&
                 (ints_find(shape, -1) >= 0 || shape_elements(ctx, shape) == type_elements(ctx, x->type));
    if (!holds && has_operand(operation, 1) && rank_of(operand(operation, 1)) == 1)
        shape = known_list(operation, 1);
    else if (!holds && flat_has(operation->options, NEW_SHAPE))
        shape = flat_ints(operation->options, NEW_SHAPE);
    return reshape_inferring(ctx, x, shape);
}

const Node *tflite_squeeze(Operation *operation)
{
    Context *ctx = operation->ctx;
    const Node *x = operand(operation, 0);
    Ints listed = flat_ints(operation->options, 0);
    IntVector axes = {0};
    for (int i = 0; i < listed.count; i++)
        PUSH(ctx, axes, checked_axis(ctx, listed.at[i], rank_of(x)));
    Ints kept = listed.count > 0 ? other_axes(ctx, AS_INTS(axes), rank_of(x)) : shape_long_axes(ctx, shape_of(x));
    return reshape_inferring(ctx, x, fixed_shape(ctx, nodes_pick(ctx, shape_of(x), kept)));
}

const Node *tflite_expand_dims(Operation *operation)
{
    const Node *x = operand(operation, 0);
    int axis = checked_axis(operation->ctx, known_list_of(operation, 1, 1).at[0], rank_of(x) + 1);
    return with_unit_axes(operation->ctx, x, INTS(axis));
}
