/* Which tensors can be computed at compile time, and their values. */
#include "eval/frame.h"
#include "ir/type.h"

/* Larger tensors are remembered only if they were asked for, so that the steps of packing weights cost no memory. */
enum { REMEMBERED_ELEMENTS = 1024 };

/* A node whose operands are being walked. */
typedef struct Visit {
    const Node *node;
    int next;
} Visit;

typedef VECTOR(Visit) VisitStack;

/* A call may have effects or never end, and what guides derivatives must be there when they are taken. */
static bool may_be_known(const Node *node)
{
    bool stays = node->op == OP_CALL || op_has(node->op, TRAIT_FUNCTIONAL) || node->op == OP_STOP_GRADIENT ||
                 node->op == OP_CHECKPOINT_NAME;
    return node->op != OP_VAR && !stays && shape_is_fixed(shape_of(node));
}

static const bool verdicts[] = {false, true};

Known known_in(Context *ctx, const Function *graph)
{
    Known known = {ctx};
    Nodes prepared = prepared_inputs(graph);
    for (int i = 0; i < prepared.count; i++)
        map_put(ctx, &known.verdicts, prepared.at[i], &verdicts[true]);
    return known;
}

bool is_known(Known *known, const Node *tensor)
{
    VisitStack stack = {0};
    if (!map_get(&known->verdicts, tensor))
        PUSH(known->ctx, stack, (Visit){tensor});
    while (stack.count > 0) {
        Visit *visit = &LAST(stack);
        const Node *node = visit->node;
        const bool *verdict = &verdicts[may_be_known(node)];
        while (verdict && *verdict && visit->next < node->in.count) {
            verdict = map_get(&known->verdicts, node->in.at[visit->next]);
            visit->next += verdict != NULL;
        }
        if (verdict) {
            map_put(known->ctx, &known->verdicts, node, verdict);
            stack.count--;
        } else {
            const Node *undecided = node->in.at[visit->next];
            PUSH(known->ctx, stack, (Visit){undecided});
        }
    }
    return *(const bool *)map_get(&known->verdicts, tensor);
}

/* The tensors that `root` needs computed, each after its operands. Those that are remembered go in its slots. */
static Nodes missing_tensors(Known *known, const Node *root, Frame *frame)
{
    Context *ctx = known->ctx;
    NodeVector order = {0};
    VisitStack stack = {0};
    PUSH(ctx, stack, (Visit){root});
    while (stack.count > 0) {
        Visit *visit = &LAST(stack);
        if (visit->next == visit->node->in.count) {
            PUSH(ctx, order, visit->node);
            stack.count--;
            continue;
        }
        const Node *operand = visit->node->in.at[visit->next++];
        if (!is_tensor(operand) || map_get(&frame->slots, operand))
            continue;
        Slot *slot = slot_of(frame, operand);
        const Tensor *remembered = map_get(&known->values, operand);
        if (remembered)
            slot->value = value_borrowing(ctx, remembered->dtype, remembered->shape, remembered->data);
        else
            PUSH(ctx, stack, (Visit){operand});
    }
    return AS_NODES(order);
}

const Tensor *known_value(Known *known, const Node *tensor)
{
    Context *ctx = known->ctx;
    if (tensor->op == OP_CONSTANT && !tensor->tensor->recipe)
        return tensor->tensor;
    if (!is_known(known, tensor) || map_get(&known->values, tensor))
        return map_get(&known->values, tensor);

    Frame frame = {.ctx = ctx};
    Nodes order = missing_tensors(known, tensor, &frame);
    NodeVector kept = {0};
    for (int i = 0; i < order.count; i++) {
        admit_evaluation(&frame, order.at[i]);
        if (order.at[i] == tensor || type_elements(ctx, order.at[i]->type) <= REMEMBERED_ELEMENTS) {
            slot_of(&frame, order.at[i])->uses++;
            PUSH(ctx, kept, order.at[i]);
        }
    }
    run_nodes(&frame, order);
    for (int i = 0; i < kept.count; i++)
        map_put(ctx, &known->values, kept.at[i], &slot_of(&frame, kept.at[i])->value->tensor);
    return map_get(&known->values, tensor);
}

Value *constant_value(Context *ctx, const Tensor *constant)
{
    if (!constant->recipe)
        return value_borrowing(ctx, constant->dtype, constant->shape, constant->data);
    Frame frame = {.ctx = ctx};
    Nodes order = missing_tensors(&(Known){ctx}, constant->recipe, &frame);
    Slot *result = slot_of(&frame, constant->recipe);
    result->uses++;
    run_nodes(&frame, order);
    Value *shaped = value_reshaped(ctx, result->value, constant->shape);
    value_release(ctx, result->value);
    return shaped;
}
