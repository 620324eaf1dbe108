#include "text/scope.h"

static bool among_buffers(const Scope *scope, bool tensor)
{
    return tensor && scope->form != FORM_GRAPH;
}

static void set_meaning(Context *ctx, Scope *scope, const Binding *place, const Binding *meaning)
{
    Map *names = among_buffers(scope, is_tensor(place->node)) ? &scope->buffers : &scope->values;
    map_put_name(ctx, names, place->name, meaning);
}

Binding *scope_find(const Scope *scope, const char *name, bool tensor)
{
    return map_get_name(among_buffers(scope, tensor) ? &scope->buffers : &scope->values, name);
}

void scope_bind(Context *ctx, Scope *scope, const char *name, const Node *node)
{
    Binding *binding = NEW(ctx, Binding);
    *binding = (Binding){.name = name, .node = node, .hidden = scope_find(scope, name, is_tensor(node))};
    set_meaning(ctx, scope, binding, binding);
    PUSH(ctx, scope->bindings, binding);
}

int scope_mark(const Scope *scope)
{
    return scope->bindings.count;
}

void scope_leave(Context *ctx, Scope *scope, int mark)
{
    for (; scope->bindings.count > mark; scope->bindings.count--)
        set_meaning(ctx, scope, LAST(scope->bindings), LAST(scope->bindings)->hidden);
}
