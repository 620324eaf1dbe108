#include "read/specialize.h"

#include "graph/lambda_names.h"
#include "ir/call_graph.h"
#include "ir/closure.h"
#include "ir/retrace.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "read/settle.h"
#include "support/text.h"

static Functions up_to_entry(Context *ctx, const Module *module, const char *entry)
{
    Functions chosen = {0};
    Text names = {ctx};
    for (int i = 0; i < module->functions.count; i++) {
        PUSH(ctx, chosen, module->functions.at[i]);
        if (string_equal(LAST(chosen)->name, entry))
            return chosen;
        text_printf(&names, "%s%s", i > 0 ? ", " : "", LAST(chosen)->name);
    }
    fail(ctx, TENON_INVALID_INPUT, "there is no function \"%s\"; the functions are: %s", entry, text_string(&names));
}

/* The functions up to the entry, and those after it that they use. */
static Module *choose_entry(Context *ctx, const Module *module, const char *entry)
{
    Map reached = reached_functions(ctx, module, up_to_entry(ctx, module, entry));
    Module *chosen = NEW(ctx, Module);
    for (int i = 0; i < module->functions.count; i++)
        if (map_get_name(&reached, module->functions.at[i]->name))
            PUSH(ctx, chosen->functions, module->functions.at[i]);
    chosen->entry = module_find(module, entry)->name;
    return chosen;
}

static bool calls_entry(Context *ctx, const Module *module)
{
    for (int i = 0; i < module->functions.count; i++) {
        StringVector callees = callee_names(ctx, module->functions.at[i]);
        for (int k = 0; k < callees.count; k++)
            if (string_equal(callees.at[k], module->entry))
                return true;
    }
    return false;
}

/* Calls of the entry may pass it other sizes and values, so they keep the general one. */
static const Module *with_special_entry(Context *ctx, Module *module, Function *special)
{
    if (!calls_entry(ctx, module))
        return module_with_entry(ctx, module, special);
    while (module_find(module, special->name))
        special->name = string_printf(ctx, "%s_entry", special->name);
    PUSH(ctx, module->functions, special);
    module->entry = special->name;
    return module;
}

static Signature declared_signature(Context *ctx, const Function *function)
{
    Signature signature = {0};
    for (int i = 0; i < function->inputs.count; i++) {
        const Node *input = function->inputs.at[i];
        PUSH(ctx, signature.inputs, (ModelInput){input->name, dtype_of(input), shape_of(input)});
    }
    Nodes parameters = function_parameters(ctx, function);
    for (int i = 0; i < parameters.count; i++)
        signature_add_symbols(ctx, &signature, shape_of(parameters.at[i]));
    return signature;
}

static bool changes_anything(const Signature *signature)
{
    for (int i = 0; i < signature->symbols.count; i++)
        if (signature->sizes.at[i] != signature->symbols.at[i])
            return true;
    for (int i = 0; i < signature->inputs.count; i++)
        if (signature->inputs.at[i].is_bound)
            return true;
    return false;
}

/* Makes a parameter or a buffer anew, with its settled sizes. */
static const Node *retype(Rewriter *rewriter, const Node *tensor)
{
    Context *ctx = rewriter->ctx;
    if (!is_graph_value(tensor))
        return tensor; /* a scalar input */
    if (!map_get(&rewriter->done, tensor)) {
        const Signature *signature = rewriter->state;
        Node draft = *tensor;
        draft.type = substitute_sizes(ctx, tensor->type, AS_NODES(signature->symbols), signature->sizes);
        map_put(ctx, &rewriter->done, tensor, node_make(ctx, draft));
    }
    return map_get(&rewriter->done, tensor);
}

static Nodes retype_all(Rewriter *rewriter, Nodes tensors)
{
    Context *ctx = rewriter->ctx;
    const Origin *outer = ctx->origin;
    NodeVector retyped = {0};
    for (int i = 0; i < tensors.count; i++) {
        ctx->origin = tensors.at[i]->origin ? tensors.at[i]->origin : outer;
        PUSH(ctx, retyped, retype(rewriter, tensors.at[i]));
    }
    ctx->origin = outer;
    return AS_NODES(retyped);
}

/* Retypes the buffers that a kernel's body declares or uses, as they come up. */
static const Node *retype_buffers(Rewriter *rewriter, const Node *node)
{
    for (int i = 0; i < node->in.count; i++)
        if (is_tensor(node->in.at[i]))
            retype(rewriter, node->in.at[i]);
    return NULL;
}

/* A flag or a count becomes a literal, and so may choose a branch. Anything else could be weights, which may not. */
static const Node *bound_value(Context *ctx, const ModelInput *input)
{
    bool is_setting = input->dtype == DTYPE_BOOL || input->dtype == DTYPE_I32 || input->dtype == DTYPE_I64;
    if (!is_setting || input->value->shape.count > 0)
        return model_input_node(ctx, input);
    return graph_fill(ctx, make_literal(ctx, input->dtype, tensor_get(input->value, 0)), NO_NODES);
}

/* Replaces the bound inputs by constants, and returns the others. */
static Nodes bind_inputs(Rewriter *rewriter, const Function *function)
{
    Context *ctx = rewriter->ctx;
    const Signature *signature = rewriter->state;
    NodeVector unbound = {0};
    for (int i = 0; i < function->inputs.count; i++) {
        const ModelInput *input = i < signature->inputs.count ? &signature->inputs.at[i] : NULL; /* or else a state */
        if (map_get(&rewriter->done, function->inputs.at[i]) && is_literal(rewrite(rewriter, function->inputs.at[i])))
            continue; /* a size that has been settled */
        if (!input || !input->is_bound)
            PUSH(ctx, unbound, function->inputs.at[i]);
        else if (!is_tensor(function->inputs.at[i]))
            map_put(ctx, &rewriter->done, function->inputs.at[i],
                    make_literal(ctx, input->dtype, tensor_get(input->value, 0)));
        else if (function->form == FORM_GRAPH)
            map_put(ctx, &rewriter->done, function->inputs.at[i], bound_value(ctx, input));
        else
            fail(ctx, TENON_UNSUPPORTED, "input \"%s\" of the kernel \"%s\" cannot be bound; call the kernel from a fn",
                 input->name, function->name);
    }
    return AS_NODES(unbound);
}

static Function *specialize_function(Context *ctx, const Function *function, Signature *signature)
{
    Rewriter rewriter = {ctx, signature, .before = retype_buffers};
    for (int i = 0; i < signature->symbols.count; i++)
        map_put(ctx, &rewriter.done, signature->symbols.at[i], signature->sizes.at[i]);

    Function *special = function_copy(ctx, function);
    special->inputs = retype_all(&rewriter, bind_inputs(&rewriter, function));
    special->outputs = retype_all(&rewriter, function->outputs);
    special->scratch = retype_all(&rewriter, function->scratch);
    if (function->form == FORM_GRAPH) {
        Nodes replaced = nodes_join(ctx, AS_NODES(signature->symbols), function->inputs);
        const Function *copy = retrace_graph(ctx, function, replaced, rewrite_all(&rewriter, replaced));
        special->results = copy->results;
        special->effects = copy->effects;
    } else {
        special->body = rewrite(&rewriter, function->body);
    }
    return special;
}

const Module *specialize_module(Context *ctx, const Module *module, ReadOptions *options)
{
    name_lambdas(ctx, module); /* refuses a clash of public symbols now, since inlining would hide it */
    if (options->entry && module->states.count > 0 && !string_equal(options->entry, module->entry)) {
        Module *stateless = arena_copy(ctx, module, 1, sizeof *module); /* the states are its own entry's */
        stateless->states.count = 0;
        module = stateless;
    }
    Module *chosen = choose_entry(ctx, module, options->entry ? options->entry : module->entry);
    const Function *entry = module_entry(chosen);
    if (options->inputs.count > 0 || options->default_sizes)
        check_can_be_entry(ctx, entry);
    Signature signature = declared_signature(ctx, entry_without_state(ctx, with_declarations_of(ctx, chosen, module)));
    settle_signature(ctx, &signature, options);
    if (changes_anything(&signature))
        return with_declarations_of(ctx, with_special_entry(ctx, chosen, specialize_function(ctx, entry, &signature)),
                                    module);
    return string_equal(chosen->entry, module->entry) ? module : with_declarations_of(ctx, chosen, module);
}
