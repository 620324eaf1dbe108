#include "read/specialize.h"

#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "read/settle.h"
#include "support/text.h"

/* The functions up to the entry, which is all that it can call. */
static Module *up_to_entry(Context *ctx, const Module *module, const char *entry)
{
    Module *chosen = NEW(ctx, Module);
    Text names = {ctx};
    for (int i = 0; i < module->functions.count; i++) {
        PUSH(ctx, chosen->functions, module->functions.at[i]);
        chosen->entry = LAST(chosen->functions)->name;
        if (string_equal(chosen->entry, entry))
            return chosen;
        text_printf(&names, "%s%s", i > 0 ? ", " : "", chosen->entry);
    }
    fail(ctx, TENON_INVALID_INPUT, "there is no function \"%s\"; the functions are: %s", entry, text_string(&names));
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

/* Makes `tensor` anew, over its replaced operands and with its settled shape. */
static const Node *retype(Rewriter *rewriter, const Node *tensor)
{
    Context *ctx = rewriter->ctx;
    if (!is_tensor(tensor))
        return tensor; /* a scalar input */
    if (!map_get(&rewriter->done, tensor)) {
        NodeVector operands = {0};
        for (int i = 0; i < tensor->in.count; i++)
            PUSH(ctx, operands, rewrite(rewriter, tensor->in.at[i]));
        Type type = *tensor->type;
        type.shape = settled_shape(ctx, rewriter->state, type.shape);
        Node draft = *tensor;
        draft.in = AS_NODES(operands);
        draft.type = type_make(ctx, type);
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

/* Replaces the bound inputs by constants, and returns the others. */
static Nodes bind_inputs(Rewriter *rewriter, const Function *function)
{
    Context *ctx = rewriter->ctx;
    const Signature *signature = rewriter->state;
    NodeVector unbound = {0};
    for (int i = 0; i < function->inputs.count; i++) {
        const ModelInput *input = &signature->inputs.at[i];
        if (map_get(&rewriter->done, function->inputs.at[i]) && is_literal(rewrite(rewriter, function->inputs.at[i])))
            continue; /* a size that has been settled */
        if (!input->is_bound)
            PUSH(ctx, unbound, function->inputs.at[i]);
        else if (!is_tensor(function->inputs.at[i]))
            map_put(ctx, &rewriter->done, function->inputs.at[i],
                    make_literal(ctx, input->dtype, tensor_get(input->value, 0)));
        else if (function->form == FORM_GRAPH)
            map_put(ctx, &rewriter->done, function->inputs.at[i], model_input_node(ctx, input));
        else
            fail(ctx, TENON_UNSUPPORTED, "input \"%s\" of the kernel \"%s\" cannot be bound; call the kernel from a fn",
                 input->name, function->name);
    }
    return AS_NODES(unbound);
}

static const Function *specialize_function(Context *ctx, const Function *function, Signature *signature)
{
    Rewriter rewriter = {ctx, signature, .before = retype_buffers};
    for (int i = 0; i < signature->symbols.count; i++)
        map_put(ctx, &rewriter.done, signature->symbols.at[i], signature->sizes.at[i]);

    Function *special = function_copy(ctx, function);
    special->inputs = retype_all(&rewriter, bind_inputs(&rewriter, function));
    special->outputs = retype_all(&rewriter, function->outputs);
    special->scratch = retype_all(&rewriter, function->scratch);
    if (function->form == FORM_GRAPH) {
        retype_all(&rewriter, graph_order(ctx, function->results));
        special->results = retype_all(&rewriter, function->results);
    } else {
        special->body = rewrite(&rewriter, function->body);
    }
    return special;
}

const Module *specialize_module(Context *ctx, const Module *module, ReadOptions *options)
{
    Module *chosen = up_to_entry(ctx, module, options->entry ? options->entry : module->entry);
    Signature signature = declared_signature(ctx, LAST(chosen->functions));
    settle_signature(ctx, &signature, options);
    if (changes_anything(&signature))
        LAST(chosen->functions) = specialize_function(ctx, LAST(chosen->functions), &signature);
    else if (string_equal(chosen->entry, module->entry))
        return module;
    return with_arenas_of(ctx, chosen, module);
}
