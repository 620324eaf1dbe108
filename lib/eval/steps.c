/* How long the interpreter takes over an operation, so that too much work is refused before it starts. */
#include "eval/frame.h"
#include "support/budget.h"

/* A step is one element or one multiply-add. Wider elements count for more, so that steps bound memory too. */
enum { BYTES_PER_STEP = 4, STEPS_PER_OPERATION = 128 };

static double elements_of(Frame *frame, const Node *tensor)
{
    return (double)describe_tensor(frame, tensor).count;
}

/* Of a tensor whose last axis is the channels. */
static double pixels_of(Frame *frame, const Node *tensor)
{
    Buffer described = describe_tensor(frame, tensor);
    return described.count == 0 ? 0 : (double)described.count / (double)described.sizes[described.rank - 1];
}

static double taps_of(const Node *window)
{
    Ints sizes = node_ints(window, ATTR_SIZES);
    double taps = 1;
    for (int axis = 0; axis < sizes.count; axis++)
        taps *= (double)sizes.at[axis];
    return taps;
}

/* Those beyond writing the result. */
static double inner_steps(Frame *frame, const Node *node)
{
    const Node *const *in = node->in.at;
    switch (node->op) {
    case OP_REDUCE:
    case OP_OVERLAP_ADD:
        return elements_of(frame, in[0]);
    case OP_GATHER:
        return elements_of(frame, in[1]);
    case OP_SCATTER_ADD:
        return elements_of(frame, in[1]) + elements_of(frame, in[2]);
    case OP_WINDOW:
        return elements_of(frame, node) * taps_of(node);
    case OP_DOT:
        return elements_of(frame, node) * (double)eval_scalar(frame, LAST(shape_of(in[0]))).integer;
    case OP_CONV:
        return pixels_of(frame, node) * elements_of(frame, in[1]);
    case OP_CONV_TRANSPOSE:
        return pixels_of(frame, in[0]) * elements_of(frame, in[1]);
    case OP_CORRELATE:
        return pixels_of(frame, in[1]) * elements_of(frame, node);
    default:
        return 0;
    }
}

static double recipe_steps(Context *ctx, const Node *recipe);

static double steps_of(Frame *frame, const Node *node)
{
    if (node->op == OP_CONSTANT && node->tensor->recipe)
        return recipe_steps(frame->ctx, node->tensor->recipe);
    double steps = STEPS_PER_OPERATION + inner_steps(frame, node);
    Types types = types_given(node);
    for (int i = 0; i < types.count && node->op != OP_CONSTANT && node->op != OP_RESHAPE; i++) {
        Buffer result = describe_type(frame, types.at[i]);
        steps += (double)result.count * (dtype_bytes(result.dtype) > BYTES_PER_STEP ? 2 : 1);
    }
    return steps;
}

static double recipe_steps(Context *ctx, const Node *recipe)
{
    Frame frame = {.ctx = ctx};
    Nodes order = graph_order(ctx, NODES(recipe));
    double steps = 0;
    for (int i = 0; i < order.count; i++)
        steps += steps_of(&frame, order.at[i]);
    return steps;
}

void admit_evaluation(Frame *frame, const Node *node)
{
    Context *ctx = frame->ctx;
    const Origin *outer = ctx->origin;
    point_at_origin(ctx, node->origin);
    admit_steps(ctx, steps_of(frame, node));
    ctx->origin = outer;
}

/* Nothing is computed until every pass has accepted them all, so a larger allowance does not delay a refusal. */
void admit_recipe(Context *ctx, const Node *recipe)
{
    admit_steps(ctx, recipe_steps(ctx, recipe) / BUDGET_DEFERRED_STEPS_PER_STEP);
}
