#include "ir/verifier.h"

#include <stdarg.h>

#include "ir/closure.h"
#include "support/text.h"

/* What an expression without variables depends on. */
static const Binding no_binding = {.in_scope = true, .read_only = true};

_Noreturn void verifier_refuse(Verifier *v, const char *format, ...)
{
    Text cause = {v->ctx};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    fail(v->ctx, v->status, "in %s: %s", v->name, text_string(&cause));
}

_Noreturn void verifier_refuse_op(Verifier *v, const Node *node)
{
    Form form = v->function->form;
    const char *place = form == FORM_GRAPH ? "a graph" : form == FORM_STAGES ? "a tensor expression" : "loops";
    verifier_refuse(v, "%s cannot be used in %s", op_text(node->op), place);
}

const char *verifier_name(const Node *node)
{
    return node->name ? node->name : node->op == OP_VAR ? "a variable" : op_text(node->op);
}

/* Expressions. */

static const Binding *check_in_scope(Verifier *v, const Node *var)
{
    const Binding *binding = map_get(&v->bindings, var);
    if (!binding || !binding->in_scope)
        verifier_refuse(v, "%s is used outside its scope", verifier_name(var));
    return binding;
}

const Binding *verify_buffer(Verifier *v, const Node *buffer)
{
    Form form = v->function->form;
    if (buffer->op == OP_CONSTANT && form == FORM_LOOPS)
        return &no_binding;
    if (form == FORM_STAGES && !map_get(&v->bindings, buffer))
        verifier_refuse(v, "a stage reads %s, which is neither an input nor an earlier stage", verifier_name(buffer));
    if (buffer->op != OP_VAR || !is_tensor(buffer))
        verifier_refuse(v, "a buffer was expected, but %s came", op_text(buffer->op));
    return check_in_scope(v, buffer);
}

void verify_writable(Verifier *v, const Node *buffer)
{
    if (verify_buffer(v, buffer)->read_only)
        verifier_refuse(v, "%s is written, but inputs, constants and views of them are read-only",
                        verifier_name(buffer));
}

static const Binding *later(const Binding *a, const Binding *b)
{
    return a->number > b->number ? a : b;
}

const Binding *verify_expressions(Verifier *v, Nodes list)
{
    const Binding *innermost = &no_binding;
    for (int i = 0; i < list.count; i++)
        innermost = later(innermost, verify_expression(v, list.at[i]));
    return innermost;
}

const Binding *verify_indices(Verifier *v, Nodes indices)
{
    const Binding *innermost = &no_binding;
    for (int i = 0; i < indices.count; i++) {
        const Node *index = indices.at[i];
        bool is_ramp = index->op == OP_RAMP && v->function->form == FORM_LOOPS;
        innermost = later(innermost, is_ramp ? verify_expressions(v, index->in) : verify_expression(v, index));
    }
    return innermost;
}

static const Binding *check_operation(Verifier *v, const Node *node)
{
    Form form = v->function->form;
    if (is_tensor(node))
        verifier_refuse(v, "a scalar was expected, but %s is %s", verifier_name(node), type_text(v->ctx, node->type));
    if (node->op == OP_FOLD && form == FORM_STAGES)
        verifier_refuse(v, "a fold can only be the whole value of a stage");
    if (node->op == OP_RAMP && form == FORM_LOOPS)
        verifier_refuse(v, "a ramp can only be an index of a load or a store");
    unsigned allowed = form == FORM_GRAPH ? TRAIT_ELEMENTWISE : TRAIT_ELEMENTWISE | TRAIT_SCALAR;
    if (!op_has(node->op, allowed) || (form != FORM_LOOPS && (node->op == OP_RAMP || node->op == OP_SPLAT)))
        verifier_refuse_op(v, node);
    if (node->op != OP_LOAD)
        return verify_expressions(v, node->in);
    const Binding *buffer = verify_buffer(v, access_buffer(node));
    return later(buffer, verify_indices(v, access_indices(node)));
}

/* Returns the binding of the expression's last-bound variable. */
const Binding *verify_expression(Verifier *v, const Node *node)
{
    if (is_literal(node))
        return &no_binding;
    if (node->op == OP_VAR && !is_tensor(node))
        return check_in_scope(v, node);
    const Binding *innermost = map_get(&v->innermost, node);
    if (innermost)
        return innermost->in_scope ? innermost : check_in_scope(v, innermost->var);
    innermost = check_operation(v, node);
    map_put(v->ctx, &v->innermost, node, innermost);
    return innermost;
}

static void check_type_sizes(Verifier *v, const Type *type)
{
    verify_expressions(v, type->shape);
    for (int i = 0; i < type->parts.count; i++)
        check_type_sizes(v, type->parts.at[i]);
}

void verify_type(Verifier *v, const Node *node)
{
    if (node->type->lanes > 1 && v->function->form != FORM_LOOPS)
        verifier_refuse(v, "%s is %s, but only loops have vectors", verifier_name(node), type_text(v->ctx, node->type));
    if (!makes_closure(node)) /* which may leave sizes open */
        check_type_sizes(v, node->type);
}

/* Scopes. */

Binding *verifier_bind(Verifier *v, const Node *var)
{
    if (var->op != OP_VAR)
        verifier_refuse(v, "a variable was expected, but %s came", op_text(var->op));
    if (map_get(&v->bindings, var))
        verifier_refuse(v, "%s is bound twice", verifier_name(var));
    verify_type(v, var);
    Binding *binding = scratch_alloc(v->ctx, 1, sizeof *binding);
    *binding = (Binding){.var = var, .number = ++v->binding_count, .in_scope = true};
    map_put(v->ctx, &v->bindings, var, binding);
    PUSH(v->ctx, v->scope, binding);
    return binding;
}

/* Ends the scope of all that was bound since the scope had `count` variables. */
void verifier_leave_scope(Verifier *v, int count)
{
    while (v->scope.count > count)
        v->scope.at[--v->scope.count]->in_scope = false;
}
