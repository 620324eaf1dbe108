#include "codegen_c/api_arguments.h"

#include "ir/verify.h"
#include "text/parser.h"

enum { MAX_LIST_ITEMS = 4096 };

const char *given_text(Context *ctx, const char *text, const char *what)
{
    if (!text)
        fail(ctx, TENON_BAD_USAGE, "%s is needed, but NULL was given", what);
    return string_printf(ctx, "%s", text);
}

const char *given_identifier(Context *ctx, const char *text, const char *what)
{
    const char *name = given_text(ctx, text, what);
    if (!is_identifier(name))
        fail(ctx, TENON_INVALID_INPUT, "%s has only letters, digits and '_', and starts with no digit", what);
    return name;
}

const Node *given_node(Context *ctx, const Node *node)
{
    if (!node)
        fail(ctx, TENON_BAD_USAGE, "a node is needed, but NULL was given");
    return node;
}

Nodes given_nodes(Context *ctx, TenonList list)
{
    if (list.count > MAX_LIST_ITEMS || (list.count > 0 && !list.at))
        fail(ctx, TENON_BAD_USAGE, "a list has at most %d items, and a pointer to them", MAX_LIST_ITEMS);
    NodeVector nodes = {0};
    for (size_t i = 0; i < list.count; i++)
        PUSH(ctx, nodes, given_node(ctx, list.at[i]));
    return AS_NODES(nodes);
}

DType given_dtype(Context *ctx, const char *type)
{
    DType dtype;
    if (!find_dtype(given_text(ctx, type, "a type"), &dtype))
        fail(ctx, TENON_INVALID_INPUT, "'%s' is not an element type, such as f32 or index", type);
    return dtype;
}

void import_functions(Context *ctx, Module *imported, const Module *module)
{
    require_handle(ctx, module, "a module");
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (module_find(imported, function->name) != function)
            PUSH(ctx, imported->functions, function);
    }
}

const Module *module_after_imports(Context *ctx, const Module *imported, const Function *entry)
{
    Module *module = NEW(ctx, Module);
    for (int i = 0; i < imported->functions.count; i++)
        PUSH(ctx, module->functions, imported->functions.at[i]);
    PUSH(ctx, module->functions, entry);
    module->entry = entry->name;
    verify_module(ctx, module, TENON_INVALID_INPUT);
    return module;
}
