/* Verifying the calls of graphs and the invokes of kernels. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/infer.h"
#include "ir/verifier.h"

const Function *verifier_callee(Verifier *v, const Node *call)
{
    const Function *callee = map_get_name(v->callees, call->text);
    const Function *below = callee ? NULL : module_find(v->module, call->text);
    if (below && (v->function->form == FORM_GRAPH || is_recursive_kernel(v->function)) &&
        (below->form == FORM_GRAPH || is_recursive_kernel(below)))
        return below;
    if (!callee)
        verifier_refuse(v, "%s is called, but no earlier function has that name", call->text);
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

/* Whether it had such arguments before. Layers are called alike many times, and symbolic sizes are slow to compare. */
static bool is_repeated(Verifier *v, const Function *callee, Nodes arguments)
{
    size_t count = (size_t)arguments.count + 1;
    const void **key = scratch_alloc(v->ctx, count, sizeof *key);
    for (int i = 0; i < arguments.count; i++)
        key[i] = is_graph_value(arguments.at[i]) ? (const void *)arguments.at[i]->type : arguments.at[i];
    key[arguments.count] = callee;
    if (map_get_bytes(&v->calls, key, count * sizeof *key))
        return true;
    map_put_bytes(v->ctx, &v->calls, key, count * sizeof *key, callee);
    return false;
}

/* The arguments are for the callee's first parameters. */
void verify_arguments(Verifier *v, const Function *callee, Nodes arguments)
{
    Context *ctx = v->ctx;
    if (is_repeated(v, callee, arguments))
        return;
    CallSizes sizes = call_sizes(ctx, callee, arguments);
    for (int i = 0; i < arguments.count; i++) {
        const Node *parameter = function_parameter(callee, i);
        if (!argument_fits(ctx, callee, &sizes, parameter, arguments.at[i]->type))
            verifier_refuse(v, "%s of %s is %s, but the call has %s", verifier_name(parameter), callee->name,
                            type_text(ctx, parameter->type), type_text(ctx, arguments.at[i]->type));
    }
}

static void check_argument_count(Verifier *v, const Node *call, int wanted)
{
    if (call->in.count != wanted)
        verifier_refuse(v, "%s takes %d argument%s, but is given %d", call->text, wanted, wanted == 1 ? "" : "s",
                        call->in.count);
}

void verify_call(Verifier *v, const Node *call)
{
    const Function *callee = verifier_callee(v, call);
    Nodes results = call->type->kind == TYPE_TUPLE ? results_of(v->ctx, call) : (Nodes){&call, 1};
    if (callee->outputs.count != results.count)
        verifier_refuse(v, "%s has %d outputs, but the call has %d", callee->name, callee->outputs.count,
                        results.count);
    check_argument_count(v, call, callee->inputs.count);
    const Node **arguments =
        scratch_alloc(v->ctx, (size_t)call->in.count + (size_t)results.count, sizeof(const Node *));
    for (int i = 0; i < call->in.count + results.count; i++)
        arguments[i] = i < call->in.count ? call->in.at[i] : results.at[i - call->in.count];
    verify_arguments(v, callee, (Nodes){arguments, call->in.count + results.count});
}

void verify_operands(Verifier *v, Nodes operands, int64_t read_count)
{
    for (int i = 0; i < operands.count; i++) {
        if (i >= read_count)
            verify_writable(v, operands.at[i]);
        else if (is_tensor(operands.at[i]))
            verify_buffer(v, operands.at[i]);
        else
            verify_expression(v, operands.at[i]);
    }
}

void verify_kernel_purity(Verifier *v, const Function *callee)
{
    if (callee->is_impure && !v->function->is_impure)
        verifier_refuse(v, "%s is impure, so a kernel that invokes it must be declared 'impure kernel'", callee->name);
}

void verify_invoke(Verifier *v, const Node *invoke)
{
    const Function *callee = verifier_callee(v, invoke);
    verify_kernel_purity(v, callee);
    check_argument_count(v, invoke, callee->inputs.count + callee->outputs.count + callee->scratch.count);
    verify_operands(v, invoke->in, callee->inputs.count);
    verify_arguments(v, callee, invoke->in);
}
