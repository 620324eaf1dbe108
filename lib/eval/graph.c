/* Graphs: each operation in turn, keeping only the values that are still needed. */
#include "eval/frame.h"
#include "eval/tensor_ops.h"

Slot *slot_of(Frame *frame, const Node *node)
{
    Slot *slot = map_get(&frame->slots, node);
    if (!slot) {
        slot = NEW(frame->ctx, Slot);
        map_put(frame->ctx, &frame->slots, node, slot);
    }
    return slot;
}

static void clear_if_unused(Context *ctx, Slot *slot)
{
    if (slot->uses > 0)
        return;
    value_release(ctx, slot->value);
    slot->value = NULL;
}

Types types_given(const Node *node)
{
    return node->type->kind == TYPE_TUPLE ? node->type->parts : (Types){&node->type, 1};
}

Value *value_of_scalar(Frame *frame, const Node *scalar)
{
    Value *value = value_new(frame->ctx, dtype_of(scalar), NO_INTS);
    tensor_set(&value->tensor, 0, eval_scalar(frame, scalar));
    return value;
}

Value *value_of_type(Frame *frame, const Type *type)
{
    Buffer described = describe_type(frame, type);
    return value_new(frame->ctx, described.dtype, buffer_shape(&described));
}

Value *value_as_type(Frame *frame, Value *value, const Type *type)
{
    if (type->kind != TYPE_TENSOR)
        return value_retain(value);
    Buffer described = describe_type(frame, type);
    return value_reshaped(frame->ctx, value, buffer_shape(&described));
}

static void count_uses_of(Frame *frame, Nodes nodes)
{
    for (int i = 0; i < nodes.count; i++)
        if (is_graph_value(nodes.at[i]))
            slot_of(frame, nodes.at[i])->uses++;
}

/* A tuple of their values, which is one use of each. */
static Value *use_values(Frame *frame, Nodes nodes)
{
    Context *ctx = frame->ctx;
    Value *values = value_of_parts(ctx, nodes.count);
    for (int i = 0; i < nodes.count; i++) {
        if (is_graph_value(nodes.at[i])) {
            Slot *slot = slot_of(frame, nodes.at[i]);
            values->parts[i] = value_retain(slot->value);
            slot->uses--;
            clear_if_unused(ctx, slot);
        } else {
            values->parts[i] = value_of_scalar(frame, nodes.at[i]);
        }
    }
    return values;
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
    case OP_SCATTER_ADD: eval_scatter_add(ctx, node, in, result); break;
    case OP_PATCHES:
    case OP_OVERLAP_ADD: eval_patches(ctx, node, in[0], result); break;
    case OP_CONV_TRANSPOSE:
    case OP_CORRELATE:
    case OP_CONV:      eval_conv(ctx, node, in[0], in[1], result); break;
        /* clang-format on */
    default:
        if (!op_has(node->op, TRAIT_ELEMENTWISE))
            fail(ctx, TENON_INTERNAL_ERROR, "the interpreter has no rule for %s", op_text(node->op));
        eval_map(node, in, result);
    }
}

static Value *compute_tensor(Frame *frame, const Node *node, const Value *operands)
{
    const Tensor **tensors = block_alloc(frame->ctx, (size_t)operands->count * sizeof(const Tensor *));
    for (int i = 0; i < operands->count; i++)
        tensors[i] = &operands->parts[i]->tensor;
    Value *result = value_of_type(frame, node->type);
    eval_operation(frame, node, tensors, &result->tensor);
    block_free(frame->ctx, tensors);
    return result;
}

static Value *closure_of(Context *ctx, const Function *function, Value *const *captured, int count)
{
    Value *closure = value_of_range(ctx, captured, count);
    closure->function = function;
    return closure;
}

static Value *compute_value(Frame *frame, const Node *node, const Value *operands)
{
    Context *ctx = frame->ctx;
    switch (node->op) {
    case OP_CONSTANT:
        return constant_value(ctx, node->tensor);
    case OP_RESHAPE:
    case OP_STOP_GRADIENT:
    case OP_CHECKPOINT_NAME:
        return value_as_type(frame, operands->parts[0], node->type);
    case OP_GET:
        return value_retain(operands->parts[0]->parts[node_int(node, ATTR_INDEX)]);
    case OP_LAMBDA:
        return closure_of(ctx, node->function, operands->parts, operands->count);
    case OP_MAKE_CLOSURE:
        return closure_of(ctx, module_find(frame->calls->module, node->text), operands->parts, operands->count);
    default:
        return compute_tensor(frame, node, operands);
    }
}

static Value *compute_call(Frame *frame, const Node *node, const Value *operands)
{
    Value *results = run_calling(frame, node, operands);
    if (node->type->kind == TYPE_TUPLE)
        return results;
    Value *only = value_retain(results->parts[0]);
    value_release(frame->ctx, results);
    return only;
}

void run_nodes(Frame *frame, Nodes order)
{
    Context *ctx = frame->ctx;
    for (int n = 0; n < order.count; n++)
        count_uses_of(frame, order.at[n]->in);

    const Origin *outer = ctx->origin;
    for (int n = 0; n < order.count; n++) {
        const Node *node = order.at[n];
        if (node->op == OP_VAR)
            continue;
        ctx->origin = node->origin ? node->origin : outer;
        admit_operation(frame, node);
        Slot *slot = slot_of(frame, node);
        Value *operands = use_values(frame, node->in);
        bool calls = node->op == OP_CALL || op_has(node->op, TRAIT_CALLS);
        slot->value = calls ? compute_call(frame, node, operands) : compute_value(frame, node, operands);
        value_release(ctx, operands);
        clear_if_unused(ctx, slot);
    }
    ctx->origin = outer;
}

/* An input that nothing uses keeps its value until the next call, so the old one may be there. */
static void set_input(Frame *frame, const Node *input, Value *value)
{
    Slot *slot = slot_of(frame, input);
    if (slot->value)
        value_release(frame->ctx, slot->value);
    slot->value = value;
}

Value *run_graph(Frame *frame, const Function *graph, const Value *arguments)
{
    Context *ctx = frame->ctx;
    for (int i = 0; i < graph->inputs.count; i++)
        if (is_graph_value(graph->inputs.at[i]))
            set_input(frame, graph->inputs.at[i], value_as_type(frame, arguments->parts[i], graph->inputs.at[i]->type));
    if (graph->self) {
        int own = graph->self->type->parameter_count;
        set_input(frame, graph->self, closure_of(ctx, graph, arguments->parts + own, arguments->count - own));
    }
    if (!frame->order.at)
        frame->order = graph_nodes(ctx, graph);
    count_uses_of(frame, graph->results);
    run_nodes(frame, frame->order);
    return use_values(frame, graph->results);
}
