#include "ir/verify.h"

#include <stdarg.h>

#include "ir/arith.h"
#include "ir/block.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/infer.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "ir/threads.h"
#include "support/text.h"

typedef struct Binding {
    const Node *var;
    int number; /* in the order of binding */
    bool in_scope, read_only;
} Binding;

typedef struct Verifier {
    Context *ctx;
    TenonStatus status;
    const Module *module;
    const Map *callees; /* the functions so far, by name */
    Map *lambdas;       /* the functions of those that have been checked */
    const Function *function;
    Map bindings; /* by variable */
    int binding_count;
    VECTOR(Binding *) scope;
    /*
     * For each expression seen, the binding of its last-bound variable. Scopes nest, so wherever that one is still in
     * scope all the others are, and a shared expression need not be walked again.
     */
    Map innermost;
    const char *name; /* of the module's function, which may hold this one as a lambda */
} Verifier;

/* What an expression without variables depends on. */
static const Binding no_binding = {.in_scope = true, .read_only = true};

static _Noreturn void refuse(Verifier *v, const char *format, ...) PRINTF_LIKE(2, 3);
static _Noreturn void refuse(Verifier *v, const char *format, ...)
{
    Text cause = {v->ctx};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    fail(v->ctx, v->status, "in %s: %s", v->name, text_string(&cause));
}

static _Noreturn void refuse_op(Verifier *v, const Node *node)
{
    Form form = v->function->form;
    const char *place = form == FORM_GRAPH ? "a graph" : form == FORM_STAGES ? "a tensor expression" : "loops";
    refuse(v, "%s cannot be used in %s", op_text(node->op), place);
}

static const char *name_of(const Node *node)
{
    return node->name ? node->name : node->op == OP_VAR ? "a variable" : op_text(node->op);
}

static void point_at(Verifier *v, const Node *node)
{
    if (node->origin)
        v->ctx->origin = node->origin;
}

/* Expressions. */

static const Binding *check_expression(Verifier *v, const Node *node);

static const Binding *check_in_scope(Verifier *v, const Node *var)
{
    const Binding *binding = map_get(&v->bindings, var);
    if (!binding || !binding->in_scope)
        refuse(v, "%s is used outside its scope", name_of(var));
    return binding;
}

static const Binding *check_buffer(Verifier *v, const Node *buffer)
{
    Form form = v->function->form;
    if (buffer->op == OP_CONSTANT && form == FORM_LOOPS)
        return &no_binding;
    if (form == FORM_STAGES && !map_get(&v->bindings, buffer))
        refuse(v, "a stage reads %s, which is neither an input nor an earlier stage", name_of(buffer));
    if (buffer->op != OP_VAR || !is_tensor(buffer))
        refuse(v, "a buffer was expected, but %s came", op_text(buffer->op));
    return check_in_scope(v, buffer);
}

static void check_writable(Verifier *v, const Node *buffer)
{
    if (check_buffer(v, buffer)->read_only)
        refuse(v, "%s is written, but inputs, constants and views of them are read-only", name_of(buffer));
}

static const Binding *later(const Binding *a, const Binding *b)
{
    return a->number > b->number ? a : b;
}

static const Binding *check_expressions(Verifier *v, Nodes list)
{
    const Binding *innermost = &no_binding;
    for (int i = 0; i < list.count; i++)
        innermost = later(innermost, check_expression(v, list.at[i]));
    return innermost;
}

static const Binding *check_indices(Verifier *v, Nodes indices)
{
    const Binding *innermost = &no_binding;
    for (int i = 0; i < indices.count; i++) {
        const Node *index = indices.at[i];
        bool is_ramp = index->op == OP_RAMP && v->function->form == FORM_LOOPS;
        innermost = later(innermost, is_ramp ? check_expressions(v, index->in) : check_expression(v, index));
    }
    return innermost;
}

static const Binding *check_operation(Verifier *v, const Node *node)
{
    Form form = v->function->form;
    if (is_tensor(node))
        refuse(v, "a scalar was expected, but %s is %s", name_of(node), type_text(v->ctx, node->type));
    if (node->op == OP_FOLD && form == FORM_STAGES)
        refuse(v, "a fold can only be the whole value of a stage");
    if (node->op == OP_RAMP && form == FORM_LOOPS)
        refuse(v, "a ramp can only be an index of a load or a store");
    unsigned allowed = form == FORM_GRAPH ? TRAIT_ELEMENTWISE : TRAIT_ELEMENTWISE | TRAIT_SCALAR;
    if (!op_has(node->op, allowed) || (form != FORM_LOOPS && (node->op == OP_RAMP || node->op == OP_SPLAT)))
        refuse_op(v, node);
    if (node->op != OP_LOAD)
        return check_expressions(v, node->in);
    const Binding *buffer = check_buffer(v, access_buffer(node));
    return later(buffer, check_indices(v, access_indices(node)));
}

/* Returns the binding of the expression's last-bound variable. */
static const Binding *check_expression(Verifier *v, const Node *node)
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
    check_expressions(v, type->shape);
    for (int i = 0; i < type->parts.count; i++)
        check_type_sizes(v, type->parts.at[i]);
}

static void check_type(Verifier *v, const Node *node)
{
    if (node->type->lanes > 1 && v->function->form != FORM_LOOPS)
        refuse(v, "%s is %s, but only loops have vectors", name_of(node), type_text(v->ctx, node->type));
    if (!makes_closure(node)) /* which may leave sizes open */
        check_type_sizes(v, node->type);
}

/* Scopes. */

static Binding *bind(Verifier *v, const Node *var)
{
    if (var->op != OP_VAR)
        refuse(v, "a variable was expected, but %s came", op_text(var->op));
    if (map_get(&v->bindings, var))
        refuse(v, "%s is bound twice", name_of(var));
    check_type(v, var);
    Binding *binding = scratch_alloc(v->ctx, 1, sizeof *binding);
    *binding = (Binding){.var = var, .number = ++v->binding_count, .in_scope = true};
    map_put(v->ctx, &v->bindings, var, binding);
    PUSH(v->ctx, v->scope, binding);
    return binding;
}

/* Ends the scope of all that was bound since the scope had `count` variables. */
static void leave_scope(Verifier *v, int count)
{
    while (v->scope.count > count)
        v->scope.at[--v->scope.count]->in_scope = false;
}

/* Calls and invokes. */

static const Function *find_callee(Verifier *v, const Node *call)
{
    const Function *callee = map_get_name(v->callees, call->text);
    const Function *below = callee ? NULL : module_find(v->module, call->text);
    if (below && (v->function->form == FORM_GRAPH || is_recursive_kernel(v->function)) &&
        (below->form == FORM_GRAPH || is_recursive_kernel(below)))
        return below;
    if (!callee)
        refuse(v, "%s is called, but no earlier function has that name", call->text);
    return callee;
}

/* Lanes included. */
static int64_t fixed_elements(const Type *type)
{
    uint64_t elements = (uint64_t)type->lanes; /* sizes before a zero may wrap */
    for (int axis = 0; axis < type->shape.count; axis++)
        elements *= (uint64_t)type->shape.at[axis]->value.integer;
    return (int64_t)elements;
}

/* A parameter that settles a size must match in shape; any other in its number of elements. */
static bool argument_fits(Context *ctx, const Function *callee, const CallSizes *sizes, const Node *parameter,
                          const Type *given)
{
    const Type *wanted = parameter->type;
    if (wanted->kind == TYPE_FUNCTION || given->kind >= TYPE_TUPLE)
        return type_equal(ctx, substitute_sizes(ctx, wanted, AS_NODES(sizes->vars), AS_NODES(sizes->values)), given);
    if (wanted->dtype != given->dtype || given->kind == TYPE_STATEMENT)
        return false;
    /* A value that was computed is a tensor of rank 0, but a size must be known beforehand. */
    if (!is_tensor(parameter))
        return given == wanted || (is_int(shape_product(ctx, given->shape), 1) && given->lanes == 1 &&
                                   given->dtype != DTYPE_INDEX && callee->form != FORM_GRAPH);
    if (given->kind != TYPE_TENSOR)
        return false;
    if (shape_is_fixed(wanted->shape) && shape_is_fixed(given->shape))
        return fixed_elements(wanted) == fixed_elements(given);
    Nodes shape = shape_in_caller(ctx, sizes, wanted->shape);
    if (!shape_is_fixed(wanted->shape) && implicit_sizes(ctx, callee).count > 0)
        return wanted->lanes == given->lanes && shape_equal(ctx, shape, given->shape);
    return index_equal(ctx, index_affine(ctx, shape_product(ctx, shape), wanted->lanes, 0),
                       index_affine(ctx, shape_product(ctx, given->shape), given->lanes, 0));
}

/* The arguments are for the callee's first parameters. */
static void check_arguments(Verifier *v, const Function *callee, Nodes arguments)
{
    Context *ctx = v->ctx;
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    for (int i = 0; i < arguments.count; i++) {
        const Node *parameter = function_parameter(callee, i);
        if (!argument_fits(ctx, callee, &sizes, parameter, arguments.at[i]->type))
            refuse(v, "%s of %s is %s, but the call has %s", name_of(parameter), callee->name,
                   type_text(ctx, parameter->type), type_text(ctx, arguments.at[i]->type));
    }
}

static void check_argument_count(Verifier *v, const Node *call, int wanted)
{
    if (call->in.count != wanted)
        refuse(v, "%s takes %d argument%s, but is given %d", call->text, wanted, wanted == 1 ? "" : "s",
               call->in.count);
}

static void check_call(Verifier *v, const Node *call)
{
    const Function *callee = find_callee(v, call);
    Nodes results = call->type->kind == TYPE_TUPLE ? results_of(v->ctx, call) : (Nodes){&call, 1};
    if (callee->outputs.count != results.count)
        refuse(v, "%s has %d outputs, but the call has %d", callee->name, callee->outputs.count, results.count);
    check_argument_count(v, call, callee->inputs.count);
    const Node **arguments =
        scratch_alloc(v->ctx, (size_t)call->in.count + (size_t)results.count, sizeof(const Node *));
    for (int i = 0; i < call->in.count + results.count; i++)
        arguments[i] = i < call->in.count ? call->in.at[i] : results.at[i - call->in.count];
    check_arguments(v, callee, (Nodes){arguments, call->in.count + results.count});
}

static void check_operands(Verifier *v, Nodes operands, int64_t read_count)
{
    for (int i = 0; i < operands.count; i++) {
        if (i >= read_count)
            check_writable(v, operands.at[i]);
        else if (is_tensor(operands.at[i]))
            check_buffer(v, operands.at[i]);
        else
            check_expression(v, operands.at[i]);
    }
}

static void check_kernel_purity(Verifier *v, const Function *callee)
{
    if (callee->is_impure && !v->function->is_impure)
        refuse(v, "%s is impure, so a kernel that invokes it must be declared 'impure kernel'", callee->name);
}

static void check_invoke(Verifier *v, const Node *invoke)
{
    const Function *callee = find_callee(v, invoke);
    check_kernel_purity(v, callee);
    check_argument_count(v, invoke, callee->inputs.count + callee->outputs.count + callee->scratch.count);
    check_operands(v, invoke->in, callee->inputs.count);
    check_arguments(v, callee, invoke->in);
}

/* The three forms. */

static void check_function(Verifier *v);

/* A function's type cannot say that one of its parameters is the size of another. */
static void check_closure_sizes(Verifier *v, const Node *node, const Function *function)
{
    Nodes own = own_inputs((Closure){function, node->in});
    Nodes parameters = function_parameters(v->ctx, function);
    for (int i = 0; i < own.count; i++)
        for (int k = 0; k < parameters.count && !is_graph_value(own.at[i]); k++)
            if (is_graph_value(parameters.at[k]) &&
                nodes_find(scalar_variables(v->ctx, NODES(parameters.at[k])), own.at[i]) >= 0)
                refuse(v, "a function whose parameter %s is a size of %s cannot be a value; have it capture the size",
                       name_of(own.at[i]), name_of(parameters.at[k]));
}

static void check_named_closure(Verifier *v, const Node *node)
{
    Context *ctx = v->ctx;
    const Function *function = find_callee(v, node);
    const Type *type = type_for_arguments(ctx, make_closure(ctx, function, node->in), node->type->parts);
    if (!type_equal(ctx, type, node->type))
        refuse(v, "this closure of %s is %s, not %s", function->name, type_text(ctx, type), type_text(ctx, node->type));
    check_closure_sizes(v, node, function);
}

static void check_lambda(Verifier *v, const Node *node)
{
    const Function *function = node->function;
    check_closure_sizes(v, node, function);
    if (function->self &&
        !type_equal(v->ctx, function->self->type,
                    closure_type(v->ctx, function, nodes_from(function->inputs, node->type->parameter_count))))
        refuse(v, "a local function that is %s calls itself as %s", type_text(v->ctx, node->type),
               type_text(v->ctx, function->self->type));
    if (++*map_counter(v->ctx, v->lambdas, function) == 1)
        check_function(&(Verifier){v->ctx, v->status, v->module, v->callees, v->lambdas, function, .name = v->name});
}

/* The list of effects is the graph's impure calls, in an order in which each comes after what it uses. */
static void check_effects(Verifier *v, Nodes order)
{
    Nodes effects = v->function->effects;
    int count = 0;
    for (int i = 0; i < order.count; i++) {
        if (!is_impure_call(v->module, order.at[i]))
            continue;
        point_at(v, order.at[i]);
        if (!v->function->is_impure)
            refuse(v, "a pure function makes an impure call");
        if (count == effects.count || effects.at[count++] != order.at[i])
            refuse(v, "an impure call is not in its place among the effects");
    }
    if (count < effects.count)
        refuse(v, "%s is among the effects, but is no further impure call", name_of(effects.at[count]));
}

static void check_tensor(Verifier *v, const Node *node)
{
    point_at(v, node);
    if (!op_has(node->op, TRAIT_LEAF | TRAIT_ELEMENTWISE | TRAIT_GRAPH | TRAIT_FUNCTIONAL))
        refuse_op(v, node);
    if (node->op == OP_VAR && !map_get(&v->bindings, node))
        refuse(v, "%s is not an input", name_of(node));
    check_type(v, node);
    for (int i = 0; i < node->in.count; i++)
        if (!is_graph_value(node->in.at[i]))
            check_expression(v, node->in.at[i]);
    if (node->op == OP_CALL)
        check_call(v, node);
    if (node->op == OP_MAKE_CLOSURE)
        check_named_closure(v, node);
    if (node->op == OP_LAMBDA)
        check_lambda(v, node);
}

static void check_graph(Verifier *v)
{
    Context *ctx = v->ctx;
    Nodes outputs = v->function->outputs, results = v->function->results;
    if (results.count != outputs.count)
        refuse(v, "the number of results is %d, but that of outputs is %d", results.count, outputs.count);
    for (int i = 0; i < results.count; i++)
        if (!type_equal(ctx, outputs.at[i]->type, results.at[i]->type))
            refuse(v, "the output %s is %s, but its result is %s", name_of(outputs.at[i]),
                   type_text(ctx, outputs.at[i]->type), type_text(ctx, results.at[i]->type));
    if (v->function->self)
        bind(v, v->function->self);
    Nodes order = graph_nodes(ctx, v->function);
    for (int i = 0; i < order.count; i++)
        check_tensor(v, order.at[i]);
    check_effects(v, order);
    for (int i = 0; i < outputs.count; i++)
        bind(v, outputs.at[i]);
}

/* A reducer is closed, so stages can share it without binding its variables. */
static void check_reducer(Verifier *v, const Node *node)
{
    Reducer reducer = reducer_parts(node);
    Nodes variables = nodes_join(v->ctx, reducer.left, reducer.right);
    for (int i = variables.count; i < node->in.count; i++) {
        bool is_identity = i >= variables.count + reducer.combined.count;
        Nodes parts = subnodes(v->ctx, node->in.at[i]);
        for (int j = 0; j < parts.count; j++) {
            const Node *part = parts.at[j];
            if (!is_literal(part) && !op_has(part->op, TRAIT_ELEMENTWISE) && part->op != OP_COND &&
                (is_identity || nodes_find(variables, part) < 0))
                refuse(v, "the %s of the reducer %s cannot use %s", is_identity ? "identity" : "result", reducer.name,
                       name_of(part));
        }
    }
}

static void check_fold(Verifier *v, const Node *node)
{
    Fold fold = fold_parts(v->ctx, node);
    if (fold.axes.count > MAX_NESTING)
        refuse(v, "a fold has %d variables; the limit is %d", fold.axes.count, MAX_NESTING);
    if (fold.reducer)
        check_reducer(v, fold.reducer);
    check_expression(v, fold.initial);
    check_expressions(v, AS_NODES(fold.extents));
    for (int i = 0; i < fold.axes.count; i++)
        bind(v, fold.axes.at[i]);
    check_expressions(v, NODES(fold.condition, fold.term));
    check_expressions(v, fold.other_terms);
}

static void check_computed_stage(Verifier *v, const Node *stage)
{
    const Node *value = stored_value(stage);
    Nodes axes = access_indices(stage), buffers = stage_buffers(v->ctx, stage);
    for (int i = 1; i < buffers.count; i++)
        if (!shape_equal(v->ctx, shape_of(buffers.at[0]), shape_of(buffers.at[i])))
            refuse(v, "%s and %s come from one fold, so they need one shape", name_of(buffers.at[0]),
                   name_of(buffers.at[i]));
    for (int i = 0; i < axes.count; i++)
        bind(v, axes.at[i]);
    if (value->op == OP_FOLD)
        check_fold(v, value);
    else
        check_expression(v, value);
}

static void check_extern_stage(Verifier *v, const Node *stage)
{
    const Node *invoke = stored_value(stage);
    const Function *callee = find_callee(v, invoke);
    ExternStage parts = extern_stage_parts(stage);
    check_kernel_purity(v, callee);
    if (parts.inputs.count != callee->inputs.count || parts.outputs.count != callee->outputs.count ||
        parts.scratch.count != callee->scratch.count)
        refuse(v, "the stage %s needs an argument for each parameter of %s, and no buffer twice",
               name_of(access_buffer(stage)), callee->name);
    check_operands(v, parts.inputs, parts.inputs.count);
    check_arguments(v, callee, invoke->in);
    for (int i = 0; i < parts.scratch.count; i++)
        bind(v, parts.scratch.at[i]);
}

static void check_stage(Verifier *v, const Node *stage)
{
    point_at(v, stage);
    if (stage->op != OP_STAGE && stage->op != OP_EXTERN_STAGE)
        refuse_op(v, stage);
    Nodes buffers = stage_buffers(v->ctx, stage);
    for (int i = 0; i < buffers.count; i++) {
        if (map_get(&v->bindings, buffers.at[i])) {
            check_writable(v, buffers.at[i]);
            refuse(v, "%s has two stages", name_of(buffers.at[i]));
        }
    }
    int outer = v->scope.count;
    (stage->op == OP_STAGE ? check_computed_stage : check_extern_stage)(v, stage);
    leave_scope(v, outer);
    for (int i = 0; i < buffers.count; i++)
        bind(v, buffers.at[i]);
}

static void check_stages(Verifier *v)
{
    Nodes stages = statements_of(v->ctx, v->function->body), outputs = v->function->outputs;
    for (int i = 0; i < stages.count; i++)
        check_stage(v, stages.at[i]);
    Map seen = {0};
    for (int i = 0; i < outputs.count; i++) {
        const Binding *binding = map_get(&v->bindings, outputs.at[i]);
        if (!binding || binding->read_only)
            refuse(v, "the output %s has no stage", name_of(outputs.at[i]));
        if (++*map_counter(v->ctx, &seen, outputs.at[i]) > 1)
            refuse(v, "%s is bound twice", name_of(outputs.at[i]));
    }
}

static void check_block(Verifier *v, const Node *statement);

static void check_statement(Verifier *v, const Node *node);

/* A match, a reads or a writes. */
static void check_region(Verifier *v, const Node *node)
{
    Nodes in = nodes_from(node->in, node->op == OP_MATCH);
    bool read_only = check_buffer(v, in.at[0])->read_only;
    check_expressions(v, nodes_from(in, 1));
    if (node->op == OP_WRITES)
        check_writable(v, in.at[0]);
    if (node->op == OP_MATCH)
        bind(v, node->in.at[0])->read_only = read_only;
}

static void check_allreduce(Verifier *v, const Node *node)
{
    Allreduce allreduce = allreduce_parts(node);
    if (allreduce.combiner.reducer)
        check_reducer(v, allreduce.combiner.reducer);
    check_expressions(v, allreduce.elements);
    for (int i = 0; i < allreduce.elements.count; i++)
        check_writable(v, access_buffer(allreduce.elements.at[i]));
}

static void check_pragma(Verifier *v, const Node *node)
{
    if (!string_equal(node->text, PRAGMA_REDUCER))
        check_operands(v, node->in, node->in.count);
    else if (node->in.count == 1 && node->in.at[0]->op == OP_REDUCER)
        check_reducer(v, node->in.at[0]);
    else
        refuse(v, "the pragma %s takes one reducer", node->text);
}

static void check_block_statement(Verifier *v, const Node *node)
{
    Block block = block_parts(v->ctx, node);
    check_expression(v, block.predicate);
    for (int i = 0; i < block.vars.count; i++)
        check_expressions(v, NODES(block.vars.at[i].begin, block.vars.at[i].end, block.vars.at[i].value));
    for (int i = 0; i < block.vars.count; i++)
        bind(v, block.vars.at[i].var);
    Nodes statements = statements_of(v->ctx, block.body);
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        point_at(v, statement);
        if (statement->op == OP_INIT)
            check_block(v, statement->in.at[0]);
        else if (is_promise(statement))
            check_region(v, statement);
        else
            check_statement(v, statement);
    }
}

static void check_statement(Verifier *v, const Node *node)
{
    const Node *const *in = node->in.at;
    int outer = v->scope.count;
    point_at(v, node);
    switch (node->op) {
    case OP_SEQ:
        for (int i = 0; i < node->in.count; i++)
            check_statement(v, in[i]);
        leave_scope(v, outer);
        break;
    case OP_FOR:
        check_expressions(v, NODES(in[1], in[2]));
        bind(v, in[0]);
        check_statement(v, in[3]);
        leave_scope(v, outer);
        break;
    case OP_WHILE:
        if (has_bound_loops(v->ctx, v->function->body))
            refuse(v, "a kernel that binds loops to threads cannot have a while; use a for loop with a condition");
        check_expression(v, in[0]);
        check_block(v, in[1]);
        break;
    case OP_IF:
        check_expression(v, in[0]);
        check_block(v, in[1]);
        check_block(v, in[2]);
        break;
    case OP_STORE:
        check_writable(v, access_buffer(node));
        check_expression(v, stored_value(node));
        check_indices(v, access_indices(node));
        break;
    case OP_LET:
        check_expression(v, in[1]);
        bind(v, in[0]);
        break;
    case OP_ALLOCATE:
    case OP_ACQUIRE:
        bind(v, in[0]);
        break;
    case OP_VIEW: {
        bool read_only = check_buffer(v, in[1])->read_only;
        check_expression(v, in[2]);
        bind(v, in[0])->read_only = read_only;
        break;
    }
    case OP_BLOCK:
        check_block_statement(v, node);
        leave_scope(v, outer);
        break;
    case OP_MATCH:
        check_region(v, node);
        break;
    case OP_INIT:
    case OP_READS:
    case OP_WRITES:
        refuse(v, "%s can only be directly inside a block", op_text(node->op));
    case OP_ASSERT:
    case OP_NOTE:
    case OP_BARRIER:
    case OP_LOOKUP:
        check_expressions(v, node->in);
        break;
    case OP_ALLREDUCE:
        check_allreduce(v, node);
        break;
    case OP_TILE_FILL:
    case OP_TILE_LOAD:
    case OP_TILE_STORE:
    case OP_TILE_MULTIPLY:
        check_expressions(v, node->in);
        check_writable(v, access_buffer(in[0]));
        break;
    case OP_PRAGMA:
        check_pragma(v, node);
        break;
    case OP_PREFETCH:
    case OP_CALL_PACKED:
        check_operands(v, node->in, node->in.count - node_int(node, ATTR_OUTPUTS));
        break;
    case OP_UPLOAD:
    case OP_DOWNLOAD:
        check_writable(v, in[0]);
        check_buffer(v, in[1]);
        break;
    case OP_INVOKE:
        check_invoke(v, node);
        break;
    default:
        refuse_op(v, node);
    }
}

static void check_block(Verifier *v, const Node *statement)
{
    int outer = v->scope.count;
    check_statement(v, statement);
    leave_scope(v, outer);
}

static void check_loops(Verifier *v)
{
    Nodes writable = nodes_join(v->ctx, v->function->outputs, v->function->scratch);
    for (int i = 0; i < writable.count; i++)
        bind(v, writable.at[i]);
    check_block(v, v->function->body);
}

/* Functions. */

static void bind_inputs(Verifier *v)
{
    Nodes inputs = nodes_join(v->ctx, implicit_sizes(v->ctx, v->function), v->function->inputs);
    for (int tensors = 0; tensors < 2; tensors++)
        for (int i = 0; i < inputs.count; i++)
            if (is_graph_value(inputs.at[i]) == tensors)
                bind(v, inputs.at[i])->read_only = true;
}

static void check_function(Verifier *v)
{
    const Function *function = v->function;
    if (function->form != FORM_LOOPS && function->scratch.count > 0)
        refuse(v, "only loops can have scratch");
    if ((function->form & (FORM_STAGES | FORM_LOOPS)) && !function->body)
        refuse(v, "a kernel needs a body");
    for (int i = 0; function_parameter(function, i); i++) {
        const Node *parameter = function_parameter(function, i);
        bool is_scratch = i >= function->inputs.count + function->outputs.count;
        bool is_closure = parameter->type->kind == TYPE_FUNCTION && function->form == FORM_GRAPH;
        if ((!is_tensor(parameter) && !is_closure && (i >= function->inputs.count || is_graph_value(parameter))) ||
            (parameter->type->lanes > 1 && !is_scratch))
            refuse(v, "the parameter %s must be a tensor of scalars, but is %s", name_of(parameter),
                   type_text(v->ctx, parameter->type));
    }

    if (function->returns_scalar && (function->outputs.count == 0 || rank_of(LAST(function->outputs)) > 0))
        refuse(v, "a scalar result must be the last output");

    bind_inputs(v);
    if (function->form == FORM_GRAPH)
        check_graph(v);
    else if (function->form == FORM_STAGES)
        check_stages(v);
    else if (function->form == FORM_LOOPS)
        check_loops(v);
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
        check_function(&(Verifier){ctx, status, module, &callees, &lambdas, function, .name = function->name});
        map_put_name(ctx, &callees, function->name, function);
    }
    ctx->origin = outer;
    if (!module->entry || !map_get_name(&callees, module->entry))
        fail(ctx, status, "the entry %s is not a function of the module", module->entry ? module->entry : "(none)");
    if (module_entry(module)->form & FORM_EXTERN)
        fail(ctx, status, "the entry %s is only declared; add a function that calls it", module->entry);
    check_states(ctx, module, status);
}
