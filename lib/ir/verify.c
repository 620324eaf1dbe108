#include "ir/verify.h"

#include "ir/call.h"
#include "ir/state.h"
#include "ir/verifier.h"

static void bind_inputs(Verifier *v)
{
    Nodes inputs = nodes_join(v->ctx, implicit_sizes(v->ctx, v->function), v->function->inputs);
    for (int tensors = 0; tensors < 2; tensors++)
        for (int i = 0; i < inputs.count; i++)
            if (is_graph_value(inputs.at[i]) == tensors)
                verifier_bind(v, inputs.at[i])->read_only = true;
}

void verify_function(Verifier *v)
{
    const Function *function = v->function;
    if (function->form != FORM_LOOPS && function->scratch.count > 0)
        verifier_refuse(v, "only loops can have scratch");
    if ((function->form & (FORM_STAGES | FORM_LOOPS)) && !function->body)
        verifier_refuse(v, "a kernel needs a body");
    for (int i = 0; function_parameter(function, i); i++) {
        const Node *parameter = function_parameter(function, i);
        bool is_scratch = i >= function->inputs.count + function->outputs.count;
        bool is_closure = parameter->type->kind == TYPE_FUNCTION && function->form == FORM_GRAPH;
        if ((!is_tensor(parameter) && !is_closure && (i >= function->inputs.count || is_graph_value(parameter))) ||
            (parameter->type->lanes > 1 && !is_scratch))
            verifier_refuse(v, "the parameter %s must be a tensor of scalars, but is %s", verifier_name(parameter),
                            type_text(v->ctx, parameter->type));
    }

    if (function->returns_scalar && (function->outputs.count == 0 || rank_of(LAST(function->outputs)) > 0))
        verifier_refuse(v, "a scalar result must be the last output");

    bind_inputs(v);
    if (function->form == FORM_GRAPH)
        verify_graph(v);
    else if (function->form == FORM_STAGES)
        verify_stages(v);
    else if (function->form == FORM_LOOPS)
        verify_loops(v);
}

void verify_module(Context *ctx, const Module *module, TenonStatus status)
{
    const Origin *outer = ctx->origin;
    Map callees = {0}, lambdas = {0};
    index_functions(ctx, module);
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin ? function->origin : outer;
        if (map_get_name(&callees, function->name))
            fail(ctx, status, "in %s: an earlier function has the same name", function->name);
        if (function->self)
            fail(ctx, status, "in %s: a function of the module calls itself by name, not by a variable",
                 function->name);
        verify_function(&(Verifier){ctx, status, module, &callees, &lambdas, function, .name = function->name});
        map_put_name(ctx, &callees, function->name, function);
    }
    ctx->origin = outer;
    if (!module->entry || !map_get_name(&callees, module->entry))
        fail(ctx, status, "the entry %s is not a function of the module", module->entry ? module->entry : "(none)");
    if (module_entry(module)->form & FORM_EXTERN)
        fail(ctx, status, "the entry %s is only declared; add a function that calls it", module->entry);
    check_states(ctx, module, status);
}
