/* Running a whole module in the interpreter, with its derivatives and its state. */
#include "ir/state.h"
#include "transform/differentiate.h"

TensorVector interpret_module(Context *ctx, const Options *options, const Module *module, TensorVector inputs)
{
    return interpret_call(ctx, options, module, inputs, &(TensorVector){0});
}

TensorVector interpret_call(Context *ctx, const Options *options, const Module *module, TensorVector inputs,
                            TensorVector *state)
{
    int count = module->states.count;
    TensorVector all = {0};
    for (int i = 0; i < inputs.count; i++)
        PUSH(ctx, all, inputs.at[i]);
    for (int i = 0; i < count; i++)
        PUSH(ctx, all, state->count > 0 ? state->at[i] : reset_value(ctx, module->states.at[i]));
    module = differentiate_module(ctx, options, module);
    TensorVector outputs = eval_function(ctx, module, module_entry(module), all);
    outputs.capacity = outputs.count -= count;
    if (count > 0)
        *state = (TensorVector){outputs.at + outputs.count, count, count};
    return outputs;
}
