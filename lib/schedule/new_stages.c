#include "schedule/new_stages.h"

const Node *add_axis(Context *ctx, StageAxes *axes, const char *name, const Node *size)
{
    PUSH(ctx, axes->vars, make_index_var(ctx, name));
    PUSH(ctx, axes->sizes, size);
    return LAST(axes->vars);
}

const Node *add_fixed_axis(Context *ctx, StageAxes *axes, const char *name, int64_t size)
{
    return add_axis(ctx, axes, name, make_index(ctx, size));
}

const Node *stage_over(Context *ctx, const char *name, const StageAxes *axes, const Node *value)
{
    const Node *buffer = make_var(ctx, name, tensor_type(ctx, dtype_of(value), AS_NODES(axes->sizes)));
    return make_stage(ctx, buffer, AS_NODES(axes->vars), value);
}
