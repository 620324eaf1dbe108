#include "tensors.h"

#include <math.h>

#include "ir/verify.h"
#include "support/text.h"
#include "unit.h"

const Tensor *tensor_of(Context *ctx, DType dtype, Ints shape, Numbers numbers)
{
    Tensor *tensor = tensor_new(ctx, dtype, shape);
    ck_assert_int_eq(tensor->count, numbers.count);
    for (int i = 0; i < numbers.count; i++)
        tensor_set(tensor, i, make_number(ctx, dtype, numbers.at[i])->value);
    return tensor;
}

const Node *constant_of(Context *ctx, DType dtype, Ints shape, Numbers numbers)
{
    return graph_constant(ctx, tensor_of(ctx, dtype, shape, numbers), "table");
}

const Node *tensor_var(Context *ctx, const char *name, DType dtype, Ints shape)
{
    return make_var(ctx, name, tensor_type(ctx, dtype, shape_from_ints(ctx, shape)));
}

Function *graph_of(Context *ctx, const char *name, Nodes inputs, const Node *result)
{
    return graph_function(ctx, name, inputs, NODES(result), (const char *[]){"result"});
}

Function *kernel_of(Context *ctx, const char *name, Form form, Nodes inputs, Nodes outputs, const Node *body)
{
    Function *kernel = NEW(ctx, Function);
    *kernel = (Function){.name = name, .form = form, .body = body};
    kernel->inputs = nodes_copy(ctx, inputs);
    kernel->outputs = nodes_copy(ctx, outputs);
    return kernel;
}

const Module *module_of_two(Context *ctx, const Function *callee, const Function *caller)
{
    Module *module = module_of(ctx, callee);
    PUSH(ctx, module->functions, caller);
    module->entry = caller->name;
    return module;
}

const Node *loop_to(Context *ctx, const Node *var, int64_t end, const Node *body)
{
    return make_for(ctx, (Loop){var, make_index(ctx, 0), make_index(ctx, end), body});
}

const Tensor *run_module(Context *ctx, const Module *module, TensorVector inputs)
{
    verify_module(ctx, module, TENON_INTERNAL_ERROR);
    return eval_function(ctx, module, module_entry(module), inputs).at[0];
}

const char *tensor_difference(Context *ctx, const Tensor *tensor, Ints shape, Numbers numbers)
{
    if (!ints_equal(tensor->shape, shape) || tensor->count != numbers.count)
        return string_printf(ctx, "expected %d elements in the shape [%s], but got %s", numbers.count,
                             ints_join(ctx, shape, ", "), tensor_type_text(ctx, tensor));
    for (int i = 0; i < numbers.count; i++) {
        double actual = tensor_get_real(tensor, i);
        if (actual != numbers.at[i] && !(isnan(actual) && isnan(numbers.at[i])))
            return string_printf(ctx, "expected element %d to be %.17g, but got %.17g", i, numbers.at[i], actual);
    }
    return NULL;
}
