#include "codegen_c/emit/tensor_names.h"

#include <string.h>

#include "lower/plan.h"

const char *tensor_fallback_name(Context *ctx, const Node *declaration)
{
    const Origin *last = declaration->origin;
    while (last && last->next)
        last = last->next;
    return clean_name(ctx, last ? last->kind : NULL, "tensor");
}

/* Exporters name a tensor after its node, and then say which output it is. */
static const char *own_name(Context *ctx, const Node *view)
{
    static const char first_output[] = "_output_0";
    const char *name = view->in.at[0]->name;
    size_t length = name ? strlen(name) : 0, suffix = strlen(first_output);
    if (length > suffix && string_equal(string_lower(ctx, name + length - suffix), first_output))
        name = string_copy(ctx, name, length - suffix);
    return clean_name(ctx, name, tensor_fallback_name(ctx, view));
}

static const Node *next_invoke(Nodes statements)
{
    enum { MOST_DECLARATIONS = 16 };
    for (int i = 0; i < statements.count && i < MOST_DECLARATIONS; i++)
        if (statements.at[i]->op != OP_VIEW)
            return statements.at[i]->op == OP_INVOKE ? statements.at[i] : NULL;
    return NULL;
}

/* The stem is cut alike for every ending, so that a layer's tensors start alike. */
static const char *joined(Context *ctx, const char *first, const char *second)
{
    enum { LONGEST_STEM = 28 };
    while (strlen(first) > LONGEST_STEM && strchr(first, '_'))
        first = strchr(first, '_') + 1;
    return clean_name(ctx, string_printf(ctx, "%s_%s", first, second), "tensor");
}

/* Scratch is named after the result that it helps to make. A result that repeats a name says what was done to it. */
static const char *qualified_name(const Emitter *emitter, const Node *view, const Node *invoke)
{
    Context *ctx = emitter->ctx;
    const char *name = own_name(ctx, view);
    const Function *layer = ((const Callee *)map_get_name(&emitter->functions, invoke->text))->function;
    if (!function_property(layer, PROPERTY_SUMMARY) || layer->outputs.count == 0)
        return name;
    const char *result = map_get(&emitter->names, invoke->in.at[layer->inputs.count]);
    if (result && nodes_find(invoke->in, view->in.at[0]) >= layer->inputs.count + layer->outputs.count)
        return joined(ctx, result, name);
    const char *action = string_copy(ctx, layer->name, strcspn(layer->name, "_0123456789"));
    return scope_has_name(emitter->scope, name) && !strstr(name, action) ? joined(ctx, name, action) : name;
}

const char *declare_tensor(Emitter *emitter, Nodes statements)
{
    const Node *view = statements.at[0], *invoke = next_invoke(statements);
    const char *name = invoke ? qualified_name(emitter, view, invoke) : own_name(emitter->ctx, view);
    return declare_variable_as(emitter, view->in.at[0], name);
}

/* Converters leave names such as const_fold_opt_115, or give a bias the name of the activation after it. */
static bool tells_role(Context *ctx, const char *name, const char *role)
{
    const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    const char *synonyms = string_equal(role, "weights") ? " weights weight kernel filter w r "
                           : string_equal(role, "bias")  ? " bias biases beta b "
                                                         : NULL;
    return synonyms ? strstr(synonyms, string_printf(ctx, " %s ", last_word)) != NULL
                    : *name && !is_digit(name[strlen(name) - 1]);
}

const char *wanted_weights_symbol(const Emitter *emitter, const Function *layer, const Node *invoke, int position)
{
    Context *ctx = emitter->ctx;
    const char *own = clean_name(ctx, invoke->in.at[position]->name, "");
    const char *symbol =
        string_printf(ctx, "%s_%s", emitter->options->name, clean_name(ctx, invoke->in.at[position]->name, "weights"));
    const char *role = position < layer->inputs.count ? layer->inputs.at[position]->name : NULL;
    const char *node = invoke->origin ? invoke->origin->node : NULL;
    if (!node || !role || !function_property(layer, PROPERTY_SUMMARY) ||
        (tells_role(ctx, own, role) && !scope_has_name(&emitter->file_scope, symbol)))
        return symbol;
    return string_printf(ctx, "%s_%s", emitter->options->name, joined(ctx, clean_name(ctx, node, "layer"), role));
}
