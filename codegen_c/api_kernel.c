/* The public functions that build a kernel of stages. Each packs its arguments, and runs an action under protect(). */
#include "tenon/kernel.h"

#include <inttypes.h>
#include <string.h>

#include "codegen_c/api_arguments.h"
#include "ir/build.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "read/fit.h"
#include "text/parser.h"
#include "text/tn.h"

struct TenonKernel {
    Context *ctx;
    const char *name;
    bool has_failed;
    Module imported;
    NodeVector inputs, outputs, stages;
    Map buffers, reducers; /* by name; they last, since a user's pass may add to them */
    Schedule schedule;
};

/* The arguments of any of the functions, and what it returns. */
typedef struct Request {
    TenonKernel *kernel;
    const char *name, *type;
    TenonList lists[5];
    const Node *node;
    Scalar number;
    const Module *module;
    const Node *result;
} Request;

typedef void Action(Context *ctx, void *request);

static Request run(Action *action, Request request)
{
    TenonKernel *kernel = request.kernel;
    if (kernel && !kernel->has_failed && protect(kernel->ctx, action, &request) != TENON_OK)
        kernel->has_failed = true;
    return kernel && !kernel->has_failed ? request : (Request){0};
}

/* The kernel. */

static void new_kernel(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_identifier(ctx, request->name, "a kernel's name");
    request->kernel = NEW(ctx, TenonKernel);
    *request->kernel = (TenonKernel){ctx, name};
}

TenonKernel *tenon_kernel_new(TenonContext *context, const char *name)
{
    Request request = {.name = name};
    protect(context, new_kernel, &request);
    return request.kernel;
}

static void import(Context *ctx, void *argument)
{
    const Request *request = argument;
    import_functions(ctx, &request->kernel->imported, request->module);
}

void tenon_kernel_import(TenonKernel *kernel, const TenonModule *module)
{
    run(import, (Request){kernel, .module = module});
}

static void add_steps(Context *ctx, void *argument)
{
    const Request *request = argument;
    Schedule steps = parse_steps(ctx, "schedule", string_bytes(given_text(ctx, request->name, "the steps' text")));
    for (int i = 0; i < steps.count; i++)
        PUSH(ctx, request->kernel->schedule, steps.at[i]);
}

void tenon_kernel_schedule(TenonKernel *kernel, const char *steps)
{
    run(add_steps, (Request){kernel, steps});
}

/* The module shares nothing that later calls on the kernel would change. */
static void finish(Context *ctx, void *argument)
{
    Request *request = argument;
    const TenonKernel *kernel = request->kernel;
    if (kernel->outputs.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the kernel %s needs an output", kernel->name);
    Function function = {.name = kernel->name,
                         .form = FORM_STAGES,
                         .inputs = nodes_copy(ctx, AS_NODES(kernel->inputs)),
                         .outputs = nodes_copy(ctx, AS_NODES(kernel->outputs)),
                         .body = make_seq(ctx, AS_NODES(kernel->stages)),
                         .schedule = kernel->schedule};
    request->module = module_after_imports(ctx, &kernel->imported, function_copy(ctx, &function));
}

const TenonModule *tenon_kernel_finish(TenonKernel *kernel)
{
    return run(finish, (Request){kernel}).module;
}

/* Buffers. */

static void add_intermediate(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_text(ctx, request->name, "a buffer's name");
    if (map_get_name(&request->kernel->buffers, name))
        fail(ctx, TENON_INVALID_INPUT, "the kernel already has a buffer named '%s'", name);
    DType dtype = given_dtype(ctx, request->type);
    request->result = make_var(ctx, name, tensor_type(ctx, dtype, given_nodes(ctx, request->lists[0])));
    map_put_bytes_lasting(ctx, &request->kernel->buffers, name, strlen(name), request->result);
}

static void add_input(Context *ctx, void *argument)
{
    const Request *request = argument;
    add_intermediate(ctx, argument);
    PUSH(ctx, request->kernel->inputs, request->result);
}

static void add_output(Context *ctx, void *argument)
{
    const Request *request = argument;
    add_intermediate(ctx, argument);
    PUSH(ctx, request->kernel->outputs, request->result);
}

const TenonNode *tenon_input(TenonKernel *kernel, const char *name, const char *type, TenonList shape)
{
    return run(add_input, (Request){kernel, name, type, {shape}}).result;
}

const TenonNode *tenon_output(TenonKernel *kernel, const char *name, const char *type, TenonList shape)
{
    return run(add_output, (Request){kernel, name, type, {shape}}).result;
}

const TenonNode *tenon_intermediate(TenonKernel *kernel, const char *name, const char *type, TenonList shape)
{
    return run(add_intermediate, (Request){kernel, name, type, {shape}}).result;
}

/* Values. */

static void new_variable(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_text(ctx, request->name, "a variable's name");
    request->result = make_var(ctx, name, scalar_type(ctx, given_dtype(ctx, request->type)));
}

static void add_scalar_input(Context *ctx, void *argument)
{
    const Request *request = argument;
    new_variable(ctx, argument);
    PUSH(ctx, request->kernel->inputs, request->result);
}

const TenonNode *tenon_variable(TenonKernel *kernel, const char *name, const char *type)
{
    return run(new_variable, (Request){kernel, name, type}).result;
}

const TenonNode *tenon_scalar_input(TenonKernel *kernel, const char *name, const char *type)
{
    return run(add_scalar_input, (Request){kernel, name, type}).result;
}

static void new_integer(Context *ctx, void *argument)
{
    Request *request = argument;
    DType dtype = given_dtype(ctx, request->type);
    int64_t value = request->number.integer;
    if (dtype_is_float(dtype))
        fail(ctx, TENON_INVALID_INPUT, "a literal of type %s comes from tenon_real", request->type);
    if (!integer_fits(value, dtype))
        fail(ctx, TENON_INVALID_INPUT, "%" PRId64 " does not fit %s", value, request->type);
    request->result = make_literal(ctx, dtype, request->number);
}

static void new_real(Context *ctx, void *argument)
{
    Request *request = argument;
    DType dtype = given_dtype(ctx, request->type);
    if (!dtype_is_float(dtype))
        fail(ctx, TENON_INVALID_INPUT, "a literal of type %s comes from tenon_integer", request->type);
    if (!real_fits(request->number.real, dtype))
        fail(ctx, TENON_INVALID_INPUT, "the number is too large for %s", request->type);
    request->result = make_literal(ctx, dtype, request->number);
}

const TenonNode *tenon_integer(TenonKernel *kernel, const char *type, int64_t value)
{
    return run(new_integer, (Request){kernel, .type = type, .number.integer = value}).result;
}

const TenonNode *tenon_real(TenonKernel *kernel, const char *type, double value)
{
    return run(new_real, (Request){kernel, .type = type, .number.real = value}).result;
}

static void new_load(Context *ctx, void *argument)
{
    Request *request = argument;
    const Node *buffer = given_node(ctx, request->node);
    request->result = make_load(ctx, buffer, given_nodes(ctx, request->lists[0]));
}

const TenonNode *tenon_load(TenonKernel *kernel, const TenonNode *buffer, TenonList indices)
{
    return run(new_load, (Request){kernel, .node = buffer, .lists = {indices}}).result;
}

static Op scalar_operation(Context *ctx, const char *name)
{
    for (Op op = 0; op < OP_COUNT; op++)
        if (string_equal(op_text(op), name) && op_attribute_count(op) == 0 &&
            (op_has(op, TRAIT_ELEMENTWISE) || op == OP_COND || op == OP_LIKELY))
            return op;
    fail(ctx, TENON_INVALID_INPUT, "'%s' is neither an operation that a stage can use nor an element type", name);
}

static void new_operation(Context *ctx, void *argument)
{
    Request *request = argument;
    const char *name = given_text(ctx, request->name, "an operation's name");
    Nodes operands = given_nodes(ctx, request->lists[0]);
    for (int i = 0; i < operands.count; i++)
        if (operands.at[i]->type->kind != TYPE_SCALAR)
            fail(ctx, TENON_INVALID_INPUT, "%s needs scalars; tenon_load gives an element of a buffer", name);
    DType dtype;
    if (find_dtype(name, &dtype))
        request->result = node_make(ctx, (Node){.op = OP_CONVERT, .in = operands, .attributes = &INTS(dtype)});
    else
        request->result = make_op(ctx, scalar_operation(ctx, name), operands);
}

const TenonNode *tenon_operation(TenonKernel *kernel, const char *name, TenonList operands)
{
    return run(new_operation, (Request){kernel, name, .lists = {operands}}).result;
}

/* Stages. */

static void add_reducer(Context *ctx, void *argument)
{
    const Request *request = argument;
    Reducer reducer = {given_text(ctx, request->name, "a reducer's name")};
    if (map_get_name(&request->kernel->reducers, reducer.name))
        fail(ctx, TENON_INVALID_INPUT, "a reducer named '%s' is already defined", reducer.name);
    reducer.left = given_nodes(ctx, request->lists[0]);
    reducer.right = given_nodes(ctx, request->lists[1]);
    reducer.combined = given_nodes(ctx, request->lists[2]);
    reducer.identity = given_nodes(ctx, request->lists[3]);
    map_put_bytes_lasting(ctx, &request->kernel->reducers, reducer.name, strlen(reducer.name),
                          make_reducer(ctx, reducer));
}

void tenon_reducer(TenonKernel *kernel, const char *name, TenonList left, TenonList right, TenonList combined,
                   TenonList identity)
{
    run(add_reducer, (Request){kernel, name, .lists = {left, right, combined, identity}});
}

/* The IR binds a variable once, so each stage gets its own. Steps find them by name. */
static void keep_stage(Context *ctx, TenonKernel *kernel, const Node *stage, Nodes variables)
{
    Nodes sizes = scalar_variables(ctx, nodes_join(ctx, AS_NODES(kernel->inputs), NODES(access_buffer(stage))));
    for (int i = 0; i < variables.count; i++) {
        const char *name = variables.at[i]->name;
        if (nodes_find(sizes, variables.at[i]) >= 0)
            fail(ctx, TENON_INVALID_INPUT, "'%s' is a size or an input, so it cannot be a loop variable", name);
        for (int j = 0; j < i; j++)
            if (string_equal(variables.at[j]->name, name))
                fail(ctx, TENON_INVALID_INPUT, "two variables of one stage are named '%s'", name);
    }
    PUSH(ctx, kernel->stages, substitute(ctx, stage, variables, renew_variables(ctx, variables)));
}

static void add_stage(Context *ctx, void *argument)
{
    const Request *request = argument;
    Nodes axes = given_nodes(ctx, request->lists[0]), parts = given_nodes(ctx, request->lists[1]);
    keep_stage(ctx, request->kernel, make_stage(ctx, parts.at[0], axes, parts.at[1]), axes);
}

void tenon_stage(TenonKernel *kernel, const TenonNode *buffer, TenonList axes, const TenonNode *value)
{
    run(add_stage, (Request){kernel, .lists = {axes, TENON_LIST(buffer, value)}});
}

static void use_built_in_fold(Context *ctx, Fold *fold, const char *name, Nodes buffers, Nodes terms)
{
    fold->combiner = 0;
    while (fold->combiner < OP_COUNT && !(fold_word(fold->combiner) && string_equal(fold_word(fold->combiner), name)))
        fold->combiner++;
    if (fold->combiner == OP_COUNT)
        fail(ctx, TENON_INVALID_INPUT, "'%s' is neither a fold, such as sum, nor a reducer of this kernel", name);
    if (buffers.count != 1 || terms.count != 1)
        fail(ctx, TENON_INVALID_INPUT, "%s needs one buffer and one term", name);
    fold->term = terms.at[0];
    fold->initial = make_literal(ctx, dtype_of(fold->term), combiner_identity(fold->combiner, dtype_of(fold->term)));
}

static void add_fold_stage(Context *ctx, void *argument)
{
    const Request *request = argument;
    const char *name = given_text(ctx, request->name, "a fold's name");
    Nodes buffers = given_nodes(ctx, request->lists[0]), axes = given_nodes(ctx, request->lists[1]);
    Nodes variables = given_nodes(ctx, request->lists[2]), extents = given_nodes(ctx, request->lists[3]);
    Nodes terms = given_nodes(ctx, request->lists[4]);
    if (variables.count != extents.count)
        fail(ctx, TENON_INVALID_INPUT, "a fold needs one extent for each of its variables");
    Fold fold = {.condition = request->node ? request->node : make_bool(ctx, true)};
    for (int i = 0; i < variables.count; i++) {
        PUSH(ctx, fold.axes, variables.at[i]);
        PUSH(ctx, fold.extents, extents.at[i]);
    }
    const Node *reducer = map_get_name(&request->kernel->reducers, name);
    if (reducer)
        fold_use_reducer(ctx, &fold, reducer, buffers, terms);
    else
        use_built_in_fold(ctx, &fold, name, buffers, terms);
    const Node *stage = make_stage(ctx, buffers.at[0], axes, make_fold(ctx, &fold));
    keep_stage(ctx, request->kernel, stage, nodes_join(ctx, axes, variables));
}

void tenon_fold_stage(TenonKernel *kernel, TenonList buffers, TenonList axes, const char *fold, TenonList variables,
                      TenonList extents, const TenonNode *condition, TenonList terms)
{
    run(add_fold_stage,
        (Request){kernel, fold, .lists = {buffers, axes, variables, extents, terms}, .node = condition});
}

static void add_extern_stage(Context *ctx, void *argument)
{
    const Request *request = argument;
    const Function *callee = module_find(&request->kernel->imported, given_text(ctx, request->name, "a function"));
    if (!callee)
        fail(ctx, TENON_INVALID_INPUT, "no function named '%s' has been imported", request->name);
    Nodes buffers = given_nodes(ctx, request->lists[0]), arguments = given_nodes(ctx, request->lists[1]);
    PUSH(ctx, request->kernel->stages, make_extern_stage(ctx, callee, arguments, buffers));
}

void tenon_extern_stage(TenonKernel *kernel, TenonList buffers, const char *function, TenonList arguments)
{
    run(add_extern_stage, (Request){kernel, function, .lists = {buffers, arguments}});
}
