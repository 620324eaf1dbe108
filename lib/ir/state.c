#include "ir/state.h"

#include "ir/type.h"
#include "support/number.h"

Nodes state_inputs(const Module *module)
{
    Nodes inputs = module_entry(module)->inputs;
    return nodes_from(inputs, inputs.count - module->states.count);
}

Nodes state_outputs(const Module *module)
{
    Nodes outputs = module_entry(module)->outputs;
    return nodes_from(outputs, outputs.count - module->states.count);
}

const Function *entry_without_state(Context *ctx, const Module *module)
{
    if (module->states.count == 0)
        return module_entry(module);
    Function *entry = function_copy(ctx, module_entry(module));
    entry->inputs.count -= module->states.count;
    entry->outputs.count -= module->states.count;
    return entry;
}

void check_states(Context *ctx, const Module *module, TenonStatus status)
{
    const Function *entry = module_entry(module);
    const Origin *outer = ctx->origin;
    int count = module->states.count;
    if (count > entry->inputs.count || count > entry->outputs.count || (count > 0 && entry->returns_scalar))
        fail(ctx, status, "the entry %s must take each state as one of its last inputs, and give it as a last output",
             entry->name);
    for (int i = 0; i < count; i++) {
        const Node *state = module->states.at[i].variable;
        const Node *sides[] = {state_inputs(module).at[i], state_outputs(module).at[i]};
        ctx->origin = state->origin ? state->origin : outer;
        for (int side = 0; side < COUNT_OF(sides); side++)
            if (!type_equal(ctx, sides[side]->type, state->type))
                fail(ctx, status, "the state \"%s\" is %s, but the entry's %s in its place, \"%s\", is %s", state->name,
                     type_text(ctx, state->type), side == 0 ? "input" : "output", sides[side]->name,
                     type_text(ctx, sides[side]->type));
    }
    ctx->origin = outer;
}

const Tensor *reset_value(Context *ctx, State state)
{
    if (state.reset->shape.count > 0)
        return state.reset;
    Tensor *filled = tensor_new(ctx, state.reset->dtype, fixed_shape(ctx, shape_of(state.variable)));
    for (int64_t i = 0; i < filled->count; i++)
        tensor_set(filled, i, tensor_get(state.reset, 0));
    return filled;
}

int64_t state_bytes(Context *ctx, const Module *module)
{
    int64_t end = 0;
    for (int i = 0; i < module->states.count; i++) {
        const Node *state = module->states.at[i].variable;
        int unit = dtype_bytes(dtype_of(state));
        end = checked_add(ctx, round_up(end, unit), max_int(unit, type_bytes(ctx, state->type)));
    }
    return round_up(end, state_alignment(module));
}

int state_alignment(const Module *module)
{
    int64_t alignment = 1;
    for (int i = 0; i < module->states.count; i++)
        alignment = max_int(alignment, dtype_bytes(dtype_of(module->states.at[i].variable)));
    return (int)alignment;
}
