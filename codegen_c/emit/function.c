/* The function of each layer. */
#include "codegen_c/emit/captures.h"
#include "codegen_c/emit/launch.h"
#include "codegen_c/emit/tensor_names.h"
#include "codegen_c/generate.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "lower/simplify.h"

CExpressions declare_parameters(Emitter *emitter, const Function *function, Nodes variables, const char *qualifier)
{
    Context *ctx = emitter->ctx;
    Nodes overlapping = overlapping_inputs(ctx, function);
    overlapping = nodes_join(ctx, overlapping, overlapping.count > 0 ? function->outputs : NO_NODES);
    Map inputs = set_of_nodes(ctx, function->inputs);
    CExpressions parameters = {0};
    for (int i = 0; i < variables.count; i++) {
        const Node *var = variables.at[i];
        bool is_input = map_get(&inputs, var) != NULL;
        if (is_input)
            map_put(ctx, &emitter->read_only, var, var);
        const char *type = emit_type(emitter, var->type);
        const char *name = declare_variable(emitter, var, !is_tensor(var) ? "size" : is_input ? "input" : "output");
        const char *declarator = string_printf(ctx, "%s %s", type, name);
        if (is_tensor(var) && holds_device_memory(emitter, function))
            declarator = string_printf(ctx, "TenonClBuffer *%s", name);
        else if (is_tensor(var))
            declarator = string_printf(ctx, "%s%s *%s%s", is_input ? "const " : "", type,
                                       nodes_find(overlapping, var) < 0 ? qualifier : "", name);
        PUSH(ctx, parameters, c_atom(ctx, declarator));
    }
    return parameters;
}

static CExpressions or_void(Context *ctx, CExpressions parameters)
{
    return parameters.count > 0 ? parameters : C_LIST(ctx, c_atom(ctx, "void"));
}

const CExpression *emit_prototype(Emitter *emitter, const Function *c_function)
{
    Context *ctx = emitter->ctx;
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    Nodes all = function_parameters(ctx, c_function);
    NodeVector listed = {0};
    for (int i = 0; i < all.count - c_function->returns_scalar; i++)
        if (!is_added_size(c_function, i))
            PUSH(ctx, listed, all.at[i]);
    CExpressions parameters = or_void(ctx, declare_parameters(emitter, c_function, AS_NODES(listed), ""));
    emitter->scope = NULL;
    const char *result = c_function->returns_scalar ? c_element_type(dtype_of(LAST(all))) : "void";
    return c_call(ctx, string_printf(ctx, "%s %s", result, c_function->symbol), parameters);
}

void mark_unused(Emitter *emitter, Nodes parameters, CStatements *body, int position)
{
    Context *ctx = emitter->ctx;
    Map mentioned = c_atoms_in(ctx, *body);
    CStatements marked = {0};
    for (int i = 0; i < position; i++)
        PUSH(ctx, marked, body->at[i]);
    for (int i = 0; i < parameters.count; i++) {
        const char *name = map_get(&emitter->names, parameters.at[i]);
        if (!map_get_name(&mentioned, name))
            c_do(ctx, &marked, c_cast(ctx, "void", c_atom(ctx, name)));
    }
    for (int i = position; i < body->count; i++)
        PUSH(ctx, marked, body->at[i]);
    *body = marked;
}

const CExpression *declare_constant_pointer(Context *ctx, DType dtype, const char *name, const CExpression *value)
{
    return c_binary(ctx, c_atom(ctx, string_printf(ctx, "%s *const %s", c_element_type(dtype), name)), "=", value);
}

const CExpression *address_within(Emitter *emitter, const CExpression *start, const Node *elements)
{
    Context *ctx = emitter->ctx;
    return is_int(elements, 0)
               ? start
               : c_prefix(ctx, "&", c_subscript(ctx, start, emit_sizes(emitter, NODES(elements)).at[0]));
}

/* A graph's body declares each tensor just before the layer that writes it, as the entry does. */
static void emit_graph_body(Emitter *emitter, const Function *function, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes statements = statements_of(ctx, function->body);
    for (int i = 0; i < statements.count; i++) {
        const Node *view = statements.at[i];
        bool follows_declaration = i > 0 && is_declaration(statements.at[i - 1]);
        if (into->count > 0 && !follows_declaration)
            c_append(ctx, into, (CStatement){C_BLANK_LINE});
        if (view->op != OP_VIEW ||
            (is_recursive_kernel(function) && nodes_find(function->scratch, view->in.at[1]) >= 0)) {
            emit_statement(emitter, view, into);
            continue;
        }
        const Node *buffer = view->in.at[0];
        const CExpression *start = address_within(emitter, emit_pointer(emitter, view->in.at[1]), view->in.at[2]);
        const char *name = declare_tensor(emitter, nodes_from(statements, i));
        c_append(ctx, into,
                 (CStatement){C_SIMPLE, dimensions_text(ctx, buffer),
                              declare_constant_pointer(ctx, dtype_of(buffer), name, start)});
    }
}

/*
 * A model's layer stores each result once, unless it accumulates there, and then it loads them too. One that works in
 * place loads an element only to compute that same one, which orders the two.
 */
static void find_write_once(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    emitter->write_once = (Map){0};
    if (!function_property(function, PROPERTY_SUMMARY) || is_planned(function))
        return;
    Map outputs = {0};
    for (int i = 0; i < function->outputs.count; i++)
        map_put(ctx, &outputs, function->outputs.at[i], function);
    Nodes views = find_nodes(ctx, function->body, OP_VIEW), loads = find_nodes(ctx, function->body, OP_LOAD);
    for (int i = 0; i < views.count; i++)
        map_put(ctx, &outputs, views.at[i]->in.at[0], map_get(&outputs, views.at[i]->in.at[1]));
    for (int i = 0; i < loads.count && !function_property(function, PROPERTY_IS_IN_PLACE); i++)
        if (map_get(&outputs, access_buffer(loads.at[i])))
            return;
    emitter->write_once = outputs;
}

CFunction emit_layer(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    const Callee *callee = map_get_name(&emitter->functions, function->name);
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    Nodes buffers = function_parameters(ctx, function);
    CExpressions parameters = declare_parameters(emitter, function, buffers, callee->may_alias ? "" : "restrict ");
    emitter->message = callee->takes_message ? claim_name(ctx, &scope, "message") : NULL;
    if (emitter->message)
        PUSH(ctx, parameters, c_atom(ctx, string_printf(ctx, "char *%s", emitter->message)));
    CStatements start = {0};
    parameters = or_void(ctx, gather_captured_parameters(emitter, callee, parameters, &start));
    emitter->facts = kernel_facts(ctx, function);
    find_write_once(emitter, function);
    find_narrow_lets(emitter, function);

    const char *head = string_printf(ctx, "static NOINLINE %s %s", callee->can_fail ? "int" : "void", callee->name);
    CFunction layer = {layer_comment(emitter, function, callee), c_call(ctx, head, parameters), start};
    const Node *body = function->body;
    const Callee *only = body->op == OP_INVOKE ? map_get_name(&emitter->functions, body->text) : NULL;
    bool is_one_launch = only && is_device_kernel(only->function);
    if (function_property(function, PROPERTY_WAS_GRAPH))
        emit_graph_body(emitter, function, &layer.body);
    else if (!is_one_launch)
        emit_statement(emitter, body, &layer.body);
    if (callee->can_fail)
        c_append(ctx, &layer.body,
                 (CStatement){C_RETURN,
                              .expression = is_one_launch ? emit_device_call(emitter, only, body) : c_integer(ctx, 0)});
    mark_unused(emitter, buffers, &layer.body, start.count);
    emitter->scope = NULL;
    return layer;
}
