/* The type rules for functions as values, calls of them, control flow and derivatives. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/infer.h"
#include "support/text.h"

static bool is_function(const Node *node)
{
    return node->type->kind == TYPE_FUNCTION;
}

static bool types_equal(Context *ctx, Types a, Types b)
{
    for (int i = 0; i < a.count && i < b.count; i++)
        if (!type_equal(ctx, a.at[i], b.at[i]))
            return false;
    return a.count == b.count;
}

static Types types_join(Context *ctx, Types a, Types b)
{
    return function_type(ctx, a, b, false)->parts;
}

static Types types_from(Types list, int first)
{
    return first < list.count ? (Types){list.at + first, list.count - first} : (Types){0};
}

/* Notes each size of `wanted` that is a bare open variable, with what `given` has in its place. */
static void match_sizes(Context *ctx, CallSizes *sizes, Nodes open, const Type *wanted, const Type *given)
{
    for (int axis = 0; axis < wanted->shape.count && axis < given->shape.count; axis++) {
        const Node *size = wanted->shape.at[axis];
        if (nodes_find(open, size) < 0 || nodes_find(AS_NODES(sizes->vars), size) >= 0)
            continue;
        PUSH(ctx, sizes->vars, size);
        PUSH(ctx, sizes->values, given->shape.at[axis]);
    }
}

const Type *type_for_arguments(Context *ctx, const Node *closure, Types arguments)
{
    Nodes open = open_sizes(ctx, closure);
    CallSizes sizes = {0};
    for (int i = 0; i < arguments.count && i < closure->type->parts.count; i++)
        match_sizes(ctx, &sizes, open, closure->type->parts.at[i], arguments.at[i]);
    return substitute_sizes(ctx, closure->type, AS_NODES(sizes.vars), AS_NODES(sizes.values));
}

const Type *closure_type(Context *ctx, const Function *function, Nodes captured)
{
    int own = function->inputs.count - captured.count;
    if (own < 0)
        fail(ctx, TENON_INVALID_INPUT, "a closure cannot capture more values than its function has inputs");
    Function tail = {.inputs = nodes_from(function->inputs, own)};
    CallSizes sizes = call_sizes(ctx, &tail, captured);
    for (int i = 0; i < captured.count; i++) {
        const Type *wanted =
            substitute_sizes(ctx, tail.inputs.at[i]->type, AS_NODES(sizes.vars), AS_NODES(sizes.values));
        if (!type_equal(ctx, wanted, captured.at[i]->type))
            fail(ctx, TENON_INVALID_INPUT, "a closure captures %s for an input that is %s",
                 type_text(ctx, captured.at[i]->type), type_text(ctx, wanted));
    }
    const Type *type = function_type(ctx, types_of(ctx, (Nodes){function->inputs.at, own}),
                                     types_of(ctx, function->outputs), function->is_impure);
    return substitute_sizes(ctx, type, AS_NODES(sizes.vars), AS_NODES(sizes.values));
}

/* What operand `position` returns for such arguments. They settle any sizes that its type leaves open. */
static Types results_for(Context *ctx, const Node *node, int position, Types arguments)
{
    require(ctx, node, position < node->in.count && is_function(node->in.at[position]), "a function");
    const Type *type = node->in.at[position]->type;
    const Type *settled = type_for_arguments(ctx, node->in.at[position], arguments);
    if (!types_equal(ctx, parameter_types(settled), arguments))
        fail(ctx, TENON_INVALID_INPUT, "%s passes %s to a function that is %s", op_text(node->op),
             type_text(ctx, tuple_type(ctx, arguments)), type_text(ctx, type));
    return result_types(settled);
}

static Types operand_types(Context *ctx, const Node *node, int first)
{
    return types_of(ctx, nodes_from(node->in, first));
}

static void require_tensors(Context *ctx, const Node *node, Types types)
{
    for (int i = 0; i < types.count; i++)
        require(ctx, node, types.at[i]->kind == TYPE_TENSOR, "tensors to work on, and as its functions' results");
}

const Type *type_get(Context *ctx, const Node *node)
{
    const Type *tuple = node->in.at[0]->type;
    int64_t index = node_int(node, ATTR_INDEX);
    require(ctx, node, tuple->kind == TYPE_TUPLE && index >= 0 && index < tuple->parts.count, "a part of a tuple");
    return tuple->parts.at[index];
}

const Type *type_lambda(Context *ctx, const Node *node)
{
    require(ctx, node, node->function && node->function->form == FORM_GRAPH, "a graph");
    return closure_type(ctx, node->function, node->in);
}

const Type *type_make_closure(Context *ctx, const Node *node)
{
    require(ctx, node, is_function(node), "the type of a function");
    return node->type;
}

const Type *type_invoke_closure(Context *ctx, const Node *node)
{
    Types results = results_for(ctx, node, 0, operand_types(ctx, node, 1));
    require(ctx, node, node->op == OP_INVOKE_CLOSURE || !node->in.at[0]->type->is_impure, "a pure function");
    return type_of_results(ctx, results);
}

const Type *type_switch(Context *ctx, const Node *node)
{
    require(ctx, node,
            node->in.count > 1 && is_tensor(node->in.at[0]) && rank_of(node->in.at[0]) == 0 &&
                !dtype_is_float(dtype_of(node->in.at[0])),
            "a bool or an integer of rank 0, and at least one arm");
    Types results = results_for(ctx, node, 1, (Types){0});
    for (int i = 2; i < node->in.count; i++)
        require(ctx, node, types_equal(ctx, results, results_for(ctx, node, i, (Types){0})), "arms of one type");
    return type_of_results(ctx, results);
}

const Type *type_while_loop(Context *ctx, const Node *node)
{
    Types carries = operand_types(ctx, node, 2);
    const Type *truth = tensor_type(ctx, DTYPE_BOOL, NO_NODES);
    require_tensors(ctx, node, carries);
    require(ctx, node, types_equal(ctx, results_for(ctx, node, 0, carries), (Types){&truth, 1}),
            "a condition that gives bool[]");
    require(ctx, node, types_equal(ctx, results_for(ctx, node, 1, carries), carries),
            "a body that keeps the types of its carries");
    return type_of_results(ctx, carries);
}

static const Type *one_step(Context *ctx, const Node *node, const Type *sequence, int64_t axis)
{
    require(ctx, node,
            sequence->kind == TYPE_TENSOR && axis >= 0 && axis < sequence->shape.count &&
                index_equal(ctx, sequence->shape.at[axis], node->in.at[0]),
            "operands of its length, along the axes that it steps through");
    return step_type(ctx, sequence, (int)axis);
}

static const Type *all_steps(Context *ctx, const Node *node, const Type *step, int64_t axis)
{
    require(ctx, node, step->kind == TYPE_TENSOR && axis >= 0 && axis <= step->shape.count,
            "tensors to stack, on axes within their ranks");
    Nodes before = nodes_join(ctx, (Nodes){step->shape.at, (int)axis}, NODES(node->in.at[0]));
    return tensor_type(ctx, step->dtype, nodes_join(ctx, before, nodes_from(step->shape, (int)axis)));
}

static void require_length(Context *ctx, const Node *node)
{
    require(ctx, node, node->in.count >= 2 && node->in.at[0]->type == scalar_type(ctx, DTYPE_INDEX),
            "a length and a body");
}

const Type *type_scan(Context *ctx, const Node *node)
{
    require_length(ctx, node);
    int64_t count = node_int(node, ATTR_CARRIES);
    require(ctx, node, count >= 0 && count <= node->in.count - 2, "an operand for each carry");
    Types carries = {operand_types(ctx, node, 2).at, (int)count};
    require_tensors(ctx, node, carries);
    TypeVector steps = {0};
    for (int i = 2 + carries.count; i < node->in.count; i++)
        PUSH(ctx, steps, one_step(ctx, node, node->in.at[i]->type, 0));
    Types given = results_for(ctx, node, 1, types_join(ctx, carries, (Types){steps.at, steps.count}));
    require(ctx, node, given.count >= count && types_equal(ctx, (Types){given.at, carries.count}, carries),
            "a body that keeps the types of its carries");
    TypeVector results = {0};
    for (int i = 0; i < given.count; i++)
        PUSH(ctx, results, i < count ? given.at[i] : all_steps(ctx, node, given.at[i], 0));
    return type_of_results(ctx, (Types){results.at, results.count});
}

const Type *type_map(Context *ctx, const Node *node)
{
    require_length(ctx, node);
    Mapping mapping = map_parts(node);
    require(ctx, node, mapping.in_axes.count == mapping.operands.count, "an axis for each operand");
    TypeVector steps = {0};
    for (int i = 0; i < mapping.operands.count; i++)
        PUSH(ctx, steps, one_step(ctx, node, mapping.operands.at[i]->type, mapping.in_axes.at[i]));
    Types given = results_for(ctx, node, 1, (Types){steps.at, steps.count});
    require(ctx, node, mapping.out_axes.count == given.count, "an axis for each result");
    require(ctx, node, !mapping.body->type->is_impure, "a pure function, since its calls have no order");
    TypeVector results = {0};
    for (int i = 0; i < given.count; i++)
        PUSH(ctx, results, all_steps(ctx, node, given.at[i], mapping.out_axes.at[i]));
    return type_of_results(ctx, (Types){results.at, results.count});
}

const Type *type_same(Context *ctx, const Node *node)
{
    (void)ctx;
    return node->in.at[0]->type;
}

const Type *type_remat(Context *ctx, const Node *node)
{
    return type_of_results(ctx, results_for(ctx, node, 0, operand_types(ctx, node, 1)));
}

const Type *type_custom_jvp(Context *ctx, const Node *node)
{
    Types arguments = operand_types(ctx, node, 2);
    Types results = results_for(ctx, node, 0, arguments);
    require_tensors(ctx, node, types_join(ctx, arguments, results));
    Types both = results_for(ctx, node, 1, types_join(ctx, arguments, arguments));
    require(ctx, node, types_equal(ctx, both, types_join(ctx, results, results)),
            "a rule that gives the results, then a tangent for each");
    return type_of_results(ctx, results);
}

const Type *type_custom_vjp(Context *ctx, const Node *node)
{
    Types arguments = operand_types(ctx, node, 3);
    Types results = results_for(ctx, node, 0, arguments);
    Types forward = results_for(ctx, node, 1, arguments);
    require_tensors(ctx, node, types_join(ctx, arguments, forward));
    require(ctx, node, forward.count >= results.count && types_equal(ctx, (Types){forward.at, results.count}, results),
            "a forward rule that gives the results, then any residuals");
    Types backward = results_for(ctx, node, 2, types_join(ctx, types_from(forward, results.count), results));
    require(ctx, node, types_equal(ctx, backward, arguments),
            "a backward rule that gives a cotangent for each argument");
    return type_of_results(ctx, results);
}

const Type *type_pullback(Context *ctx, const Node *node)
{
    require(ctx, node, node->in.count > 0 && is_function(node->in.at[0]), "a function");
    Types given = operand_types(ctx, node, 1);
    const Type *backward = node->in.at[0]->type;
    int residuals = given.count - result_types(backward).count;
    require(ctx, node, residuals >= 0 && residuals <= backward->parameter_count, "residuals, then tangents");
    return type_of_results(ctx, types_from(parameter_types(backward), residuals));
}

/* Its first operands after the function are the arguments. Gives them, and the results in `results`. */
static Types differentiated_arguments(Context *ctx, const Node *node, Types *results)
{
    require(ctx, node,
            node->in.count > 0 && is_function(node->in.at[0]) && node->in.at[0]->type->parameter_count < node->in.count,
            "a function and its arguments");
    Types arguments = {operand_types(ctx, node, 1).at, node->in.at[0]->type->parameter_count};
    *results = results_for(ctx, node, 0, arguments);
    require_tensors(ctx, node, *results);
    Ints positions = node_ints(node, ATTR_WRT);
    TypeVector chosen = {0};
    for (int i = 0; i < positions.count; i++) {
        int64_t position = positions.at[i];
        require(ctx, node,
                position >= 0 && position < arguments.count && ints_find(positions, position) == i &&
                    arguments.at[position]->kind == TYPE_TENSOR && dtype_is_float(arguments.at[position]->dtype),
                "distinct positions of arguments that are tensors of floats");
        PUSH(ctx, chosen, arguments.at[position]);
    }
    return (Types){chosen.at, chosen.count};
}

const Type *type_derivative(Context *ctx, const Node *node)
{
    Types results = {0};
    Types chosen = differentiated_arguments(ctx, node, &results);
    Types seeds = operand_types(ctx, node, 1 + node->in.at[0]->type->parameter_count);
    bool is_forward = node->op == OP_JVP;
    require(ctx, node, types_equal(ctx, seeds, is_forward ? chosen : results),
            is_forward ? "a tangent for each chosen argument" : "a cotangent for each result");
    return type_of_results(ctx, types_join(ctx, results, is_forward ? results : chosen));
}
