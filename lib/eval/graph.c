/* Graphs: each tensor in turn, keeping only those that are still needed. */
#include <string.h>

#include "eval/frame.h"
#include "eval/tensor_ops.h"
#include "support/text.h"

Value *value_of(Context *ctx, Map *values, const Node *tensor)
{
    Value *value = map_get(values, tensor);
    if (!value) {
        value = NEW(ctx, Value);
        map_put(ctx, values, tensor, value);
    }
    return value;
}

static void release(Context *ctx, Value *value)
{
    for (; value && --value->uses == 0; value = value->viewed)
        if (value->owned)
            tensor_free(ctx, value->owned);
}

/* A scalar operand becomes a tensor of rank 0. */
static const Tensor *operand_tensor(Frame *frame, Map *values, const Node *operand)
{
    Context *ctx = frame->ctx;
    if (is_tensor(operand))
        return value_of(ctx, values, operand)->tensor;
    Tensor scalar = {.dtype = dtype_of(operand), .count = 1, .data = NEW(ctx, Scalar)};
    tensor_set(&scalar, 0, eval_scalar(frame, operand));
    return arena_copy(ctx, &scalar, 1, sizeof scalar);
}

static void eval_call(Frame *frame, const Node *call, const Tensor *const *operands, Tensor *result)
{
    Context *ctx = frame->ctx;
    int count = call->in.count;
    Buffer *buffers = NEW_ARRAY(ctx, Buffer, count + 1);
    const Buffer **arguments = NEW_ARRAY(ctx, const Buffer *, count + 1);
    for (int i = 0; i <= count; i++) {
        buffers[i] = buffer_of_tensor(ctx, i < count ? operands[i] : result);
        arguments[i] = &buffers[i];
    }
    Buffer *output = &buffers[count];
    output->written = block_alloc(ctx, tensor_bytes(result));
    call_function(frame, call->text, arguments, false);
    require_written(ctx, output, string_printf(ctx, "the output of %s", call->text));
    block_free(ctx, output->written);
}

static void eval_operation(Frame *frame, const Node *node, const Tensor *const *in, Tensor *result)
{
    Context *ctx = frame->ctx;
    switch (node->op) {
        /* clang-format off */
    case OP_BROADCAST: eval_broadcast(node, in[0], result); break;
    case OP_TRANSPOSE: eval_transpose(node, in[0], result); break;
    case OP_SLICE:     eval_slice(node, in[0], result); break;
    case OP_PAD:       eval_pad(node, in[0], in[1], result); break;
    case OP_CONCAT:    eval_concat(node, in, result); break;
    case OP_GATHER:    eval_gather(ctx, node, in[0], in[1], result); break;
    case OP_IOTA:      eval_iota(node, result); break;
    case OP_REDUCE:    eval_reduce(ctx, node, in[0], result); break;
    case OP_WINDOW:    eval_window(ctx, node, in[0], result); break;
    case OP_DOT:       eval_dot(ctx, in[0], in[1], result); break;
    case OP_CONV:      eval_conv(ctx, node, in[0], in[1], result); break;
    case OP_CALL:      eval_call(frame, node, in, result); break;
        /* clang-format on */
    default:
        if (!op_has(node->op, TRAIT_ELEMENTWISE))
            fail(ctx, TENON_INTERNAL_ERROR, "the interpreter has no rule for %s", op_text(node->op));
        eval_map(node, in, result);
    }
}

/* A reshape uses its operand's memory, and so keeps the operand alive. */
static void view_as(Context *ctx, Value *value, Value *operand, const Buffer *type)
{
    value->tensor = tensor_view(ctx, type->dtype, buffer_shape(type), operand->tensor->data);
    value->viewed = operand;
    operand->uses++;
}

static void compute_value(Frame *frame, Map *values, const Node *node, Value *value)
{
    Context *ctx = frame->ctx;
    if (node->op == OP_CONSTANT) {
        value->tensor = node->tensor;
        return;
    }
    Buffer type = describe_tensor(frame, node);
    if (node->op == OP_RESHAPE) {
        view_as(ctx, value, value_of(ctx, values, node->in.at[0]), &type);
        return;
    }
    const Tensor **operands = NEW_ARRAY(ctx, const Tensor *, node->in.count);
    for (int i = 0; i < node->in.count; i++)
        operands[i] = operand_tensor(frame, values, node->in.at[i]);
    value->tensor = value->owned = tensor_new(ctx, type.dtype, buffer_shape(&type));
    eval_operation(frame, node, operands, value->owned);
}

void run_tensors(Frame *frame, Map *values, Nodes order)
{
    Context *ctx = frame->ctx;
    for (int n = 0; n < order.count; n++)
        for (int i = 0; i < order.at[n]->in.count; i++)
            value_of(ctx, values, order.at[n]->in.at[i])->uses++;

    const Origin *outer = ctx->origin;
    for (int n = 0; n < order.count; n++) {
        const Node *node = order.at[n];
        Value *value = value_of(ctx, values, node);
        ctx->origin = node->origin ? node->origin : outer;
        if (!value->tensor)
            compute_value(frame, values, node, value);
        for (int i = 0; i < node->in.count; i++)
            release(ctx, value_of(ctx, values, node->in.at[i]));
    }
    ctx->origin = outer;
}

void run_graph(Frame *frame, const Function *graph)
{
    Context *ctx = frame->ctx;
    Map values = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.at[i];
        if (!is_tensor(input))
            continue;
        const Buffer *given = cell_of(frame, input)->buffer;
        require_written(ctx, given, display_name(input));
        value_of(ctx, &values, input)->tensor = tensor_view(ctx, given->dtype, buffer_shape(given), given->data);
    }
    for (int i = 0; i < graph->results.count; i++)
        value_of(ctx, &values, graph->results.at[i])->uses++;

    run_tensors(frame, &values, graph_order(ctx, graph->results));

    for (int i = 0; i < graph->results.count; i++) {
        Value *result = value_of(ctx, &values, graph->results.at[i]);
        const Buffer *output = cell_of(frame, graph->outputs.at[i])->buffer;
        if (output->count > 0)
            memmove(output->data, result->tensor->data, tensor_bytes(result->tensor));
        buffer_mark(output, true);
        release(ctx, result);
    }
}
