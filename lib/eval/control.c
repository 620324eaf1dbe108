/* The operations that call functions: calls, branches, loops and maps. */
#include <string.h>

#include "eval/frame.h"
#include "eval/tensor_ops.h"

static Value *operands_from(Context *ctx, const Value *operands, int first)
{
    return value_of_range(ctx, operands->parts + first, operands->count - first);
}

/* Releases the arguments. */
static Value *invoke(Frame *frame, const Value *closure, Value *arguments)
{
    Value *inputs = value_joined(frame->ctx, arguments, closure);
    value_release(frame->ctx, arguments);
    Value *results = call_on_values(frame, closure->function, inputs, NULL);
    value_release(frame->ctx, inputs);
    return results;
}

static Value *run_switch(Frame *frame, const Value *operands)
{
    const Tensor *index = &operands->parts[0]->tensor;
    double position = tensor_get_real(index, 0);
    int last = operands->count - 2;
    int chosen = position < 0 ? 0 : position > last ? last : (int)position;
    return invoke(frame, operands->parts[1 + chosen], value_of_parts(frame->ctx, 0));
}

static bool holds(Frame *frame, const Value *condition, Value *carries)
{
    Value *answer = invoke(frame, condition, value_retain(carries));
    bool is_true = tensor_get(&answer->parts[0]->tensor, 0).integer != 0;
    value_release(frame->ctx, answer);
    return is_true;
}

static Value *run_while(Frame *frame, const Value *operands)
{
    Value *carries = operands_from(frame->ctx, operands, 2);
    while (holds(frame, operands->parts[0], carries))
        carries = invoke(frame, operands->parts[1], carries);
    return carries;
}

/* Copies the elements at `position` on `axis` of the whole to the step, or if `stacks`, the other way. */
static void copy_step(const Tensor *whole, int axis, int64_t position, const Tensor *step, bool stacks)
{
    if (step->count == 0)
        return;
    int64_t runs = axes_product(whole->shape, 0, axis);
    size_t bytes = tensor_bytes(step) / (size_t)runs;
    for (int64_t run = 0; run < runs; run++) {
        char *in_whole = (char *)whole->data + (size_t)(run * whole->shape.at[axis] + position) * bytes;
        char *in_step = (char *)step->data + (size_t)run * bytes;
        memcpy(stacks ? in_whole : in_step, stacks ? in_step : in_whole, bytes);
    }
}

static Value *step_of(Context *ctx, const Tensor *whole, int axis, int64_t position)
{
    int64_t sizes[MAX_RANK];
    for (int i = 0; i + 1 < whole->shape.count; i++)
        sizes[i] = whole->shape.at[i < axis ? i : i + 1];
    Value *step = value_new(ctx, whole->dtype, (Ints){sizes, whole->shape.count - 1});
    copy_step(whole, axis, position, &step->tensor, false);
    return step;
}

/* A scan has no lists of axes: it steps along the first. */
static int axis_at(const Node *node, Attribute axes, int i)
{
    return node->op == OP_MAP ? (int)node_ints(node, axes).at[i] : 0;
}

/* Replaces the carries, which are the first results, and fills in one position of the others. */
static void run_step(Frame *frame, const Node *node, const Value *operands, int64_t position, Value *results)
{
    Context *ctx = frame->ctx;
    int carries = (int)node_int(node, ATTR_CARRIES);
    Value *arguments = value_of_parts(ctx, operands->count - 2);
    for (int i = 0; i < arguments->count; i++)
        arguments->parts[i] =
            i < carries ? results->parts[i]
                        : step_of(ctx, &operands->parts[2 + i]->tensor, axis_at(node, ATTR_IN_AXES, i), position);
    Value *given = invoke(frame, operands->parts[1], arguments);
    for (int i = 0; i < carries; i++)
        results->parts[i] = value_retain(given->parts[i]);
    for (int i = carries; i < results->count; i++)
        copy_step(&results->parts[i]->tensor, axis_at(node, ATTR_OUT_AXES, i), position, &given->parts[i]->tensor,
                  true);
    value_release(ctx, given);
}

/* A map is a scan with no carries. */
static Value *run_steps(Frame *frame, const Node *node, const Value *operands)
{
    int64_t length = tensor_get(&operands->parts[0]->tensor, 0).integer;
    Types types = types_given(node);
    Value *results = value_of_parts(frame->ctx, types.count);
    for (int i = 0; i < types.count; i++)
        results->parts[i] =
            i < node_int(node, ATTR_CARRIES) ? value_retain(operands->parts[2 + i]) : value_of_type(frame, types.at[i]);
    for (int64_t step = 0; step < length; step++)
        run_step(frame, node, operands, node_int(node, ATTR_REVERSE) ? length - 1 - step : step, results);
    return results;
}

Value *run_calling(Frame *frame, const Node *node, const Value *operands)
{
    Context *ctx = frame->ctx;
    switch (node->op) {
    case OP_CALL:
        return call_on_values(frame, module_find(frame->calls->module, node->text), operands, node);
    case OP_INVOKE_CLOSURE:
    case OP_INVOKE_PURE_CLOSURE:
    case OP_REMAT:
        return invoke(frame, operands->parts[0], operands_from(ctx, operands, 1));
    case OP_CUSTOM_JVP:
        return invoke(frame, operands->parts[0], operands_from(ctx, operands, 2));
    case OP_CUSTOM_VJP:
        return invoke(frame, operands->parts[0], operands_from(ctx, operands, 3));
    case OP_SWITCH:
        return run_switch(frame, operands);
    case OP_WHILE_LOOP:
        return run_while(frame, operands);
    case OP_SCAN:
    case OP_MAP:
        return run_steps(frame, node, operands);
    case OP_PULLBACK:
        fail(ctx, TENON_UNSUPPORTED,
             "a pullback can be transposed but not run, so a custom_vjp has no forward mode; use vjp or custom_jvp");
    default:
        fail(ctx, TENON_UNSUPPORTED, "the interpreter has no rule for %s; run the pass Differentiate first",
             op_text(node->op));
    }
}
