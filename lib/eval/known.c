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

static bool may_be_known(const Node *node)
{
    return node->op != OP_VAR && node->op != OP_CALL && shape_is_fixed(shape_of(node));
}

bool is_known(Known *known, const Node *tensor)
{
    static const bool verdicts[] = {false, true};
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

/* The tensors that `root` needs computed, each after its operands. Those that are remembered go in `values`. */
static Nodes missing_tensors(Known *known, const Node *root, Map *values)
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
        if (!is_tensor(operand) || map_get(values, operand))
            continue;
        Value *value = value_of(ctx, values, operand);
        value->tensor = map_get(&known->values, operand);
        if (!value->tensor)
            PUSH(ctx, stack, (Visit){operand});
    }
    return AS_NODES(order);
}

const Tensor *known_value(Known *known, const Node *tensor)
{
    Context *ctx = known->ctx;
    if (tensor->op == OP_CONSTANT)
        return tensor->tensor;
    if (!is_known(known, tensor) || map_get(&known->values, tensor))
        return map_get(&known->values, tensor);

    Map values = {0};
    Nodes order = missing_tensors(known, tensor, &values);
    NodeVector kept = {0};
    for (int i = 0; i < order.count; i++) {
        if (order.at[i] == tensor || type_elements(ctx, order.at[i]->type) <= REMEMBERED_ELEMENTS) {
            value_of(ctx, &values, order.at[i])->uses++;
            PUSH(ctx, kept, order.at[i]);
        }
    }
    run_tensors(&(Frame){.ctx = ctx}, &values, order);
    for (int i = 0; i < kept.count; i++)
        map_put(ctx, &known->values, kept.at[i], value_of(ctx, &values, kept.at[i])->tensor);
    return map_get(&known->values, tensor);
}
