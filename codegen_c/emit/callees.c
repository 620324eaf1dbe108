/* What the emitter must know of each function before it writes a call of it. */
#include "codegen_c/emit/captures.h"
#include "codegen_c/emit/launch.h"
#include "ir/rewrite.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "schedule/intrinsics.h"

static const char *callee_name(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    if (function->form == FORM_C)
        return function->symbol;
    if (is_device_kernel(function))
        return function->name;
    if (is_intrinsic(emitter, function))
        return function_property(function, PROPERTY_INTRINSIC)->text;
    /* A layer's name ends in its sizes. A user's could be any word, such as one of the C library's. */
    const char *name = function_property(function, PROPERTY_SUMMARY)
                           ? function->name
                           : string_printf(ctx, "%s_%s", clean_name(ctx, function->name, "unnamed"),
                                           holds_device_memory(emitter, function) ? "launcher"
                                           : is_planned(function)                 ? "fn"
                                                                                  : "kernel");
    return is_layer(emitter, function) ? claim_name(ctx, &emitter->file_scope, name) : NULL;
}

bool is_intrinsic(const Emitter *emitter, const Function *function)
{
    const Property *name = function_property(function, PROPERTY_INTRINSIC);
    return name && function != emitter->entry && target_has_intrinsic(emitter->options->target, name->text);
}

bool is_layer(const Emitter *emitter, const Function *function)
{
    return function->form == FORM_LOOPS && function != emitter->entry && function != packed_wrapper(emitter->module) &&
           !is_device_kernel(function) && !is_intrinsic(emitter, function);
}

void find_callees(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        Callee *self = NEW(ctx, Callee);
        *self = (Callee){function, callee_name(emitter, function), is_recursive_kernel(function)};
        self->takes_message = leaves_messages(emitter->options) && is_layer(emitter, function) &&
                              (is_recursive_kernel(function) || find_nodes(ctx, function->body, OP_ASSERT).count > 0);
        name_closure(emitter, self);
        map_put_name(ctx, &emitter->functions, function->name, self);
    }
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        Callee *self = map_get_name(&emitter->functions, function->name);
        self->can_fail |= function->body && can_fail(emitter, function->body);
        bool keeps_apart =
            (function == emitter->entry || is_planned(function)) && config_value(emitter->options, CONFIG_NOALIAS);
        Nodes invokes = calls_in(ctx, function);
        for (int j = 0; j < invokes.count; j++) {
            Callee *callee = map_get_name(&emitter->functions, invokes.at[j]->text);
            self->takes_message |= callee->takes_message;
            PUSH(ctx, callee->invokes, invokes.at[j]);
            callee->may_alias |= !keeps_apart;
        }
        note_device_use(emitter, self);
    }
    emitter->buffer_numbers = number_device_buffers(ctx, emitter->module);
}
