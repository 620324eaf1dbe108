#include "eval/value.h"

Value *value_of_parts(Context *ctx, int count)
{
    Value *value = block_alloc(ctx, sizeof(Value) + (size_t)count * sizeof(Value *));
    value->references = 1;
    value->count = count;
    return value;
}

Value *value_of_range(Context *ctx, Value *const *parts, int count)
{
    Value *value = value_of_parts(ctx, count);
    for (int i = 0; i < count; i++)
        value->parts[i] = value_retain(parts[i]);
    return value;
}

Value *value_joined(Context *ctx, const Value *first, const Value *second)
{
    Value *value = value_of_parts(ctx, first->count + second->count);
    for (int i = 0; i < value->count; i++)
        value->parts[i] = value_retain(i < first->count ? first->parts[i] : second->parts[i - first->count]);
    return value;
}

static Value *as_tensor(Context *ctx, Value *value, DType dtype, Ints shape, void *data)
{
    value->tensor = (Tensor){dtype, {value->sizes, shape.count}, shape_elements(ctx, shape), data};
    for (int axis = 0; axis < shape.count; axis++)
        value->sizes[axis] = shape.at[axis];
    return value;
}

Value *value_borrowing(Context *ctx, DType dtype, Ints shape, void *data)
{
    return as_tensor(ctx, value_of_parts(ctx, 0), dtype, shape, data);
}

Value *value_new(Context *ctx, DType dtype, Ints shape)
{
    Value *value = value_borrowing(ctx, dtype, shape, NULL);
    value->tensor.data = block_alloc(ctx, tensor_bytes(&value->tensor));
    value->owns_data = true;
    return value;
}

Value *value_reshaped(Context *ctx, Value *value, Ints shape)
{
    if (ints_equal(value->tensor.shape, shape))
        return value_retain(value);
    /* It refers to the owner and not to another view, or a loop that reshapes its carry would keep every step. */
    Value *owner = value->count > 0 ? value->parts[0] : value;
    return as_tensor(ctx, value_of_range(ctx, &owner, 1), value->tensor.dtype, shape, value->tensor.data);
}

Value *value_retain(Value *value)
{
    value->references++;
    return value;
}

/* With a list and not by recursion, since closures can nest deeper than the calls that made them. */
void value_release(Context *ctx, Value *value)
{
    for (Value *dead = --value->references == 0 ? value : NULL; dead;) {
        Value *rest = dead->next_to_free;
        for (int i = 0; i < dead->count; i++) {
            if (--dead->parts[i]->references == 0) {
                dead->parts[i]->next_to_free = rest;
                rest = dead->parts[i];
            }
        }
        if (dead->owns_data)
            block_free(ctx, dead->tensor.data);
        block_free(ctx, dead);
        dead = rest;
    }
}
