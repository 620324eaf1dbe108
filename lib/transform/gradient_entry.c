/* --grad. */
#include "ir/build.h"
#include "support/number.h"
#include "support/text.h"
#include "transform/differentiate.h"
#include "transform/named_constants.h"

/* The position of the input that a name or a number stands for; or -1, for weights. */
static int find_input(Context *ctx, const Function *entry, const char *name)
{
    int64_t position = 0;
    if (parse_integer(name, &position) && position >= 0 && position < entry->inputs.count)
        return (int)position;
    for (int i = 0; i < entry->inputs.count; i++)
        if (string_equal(entry->inputs.at[i]->name, name))
            return i;
    Nodes constants = constants_in(ctx, entry);
    for (int i = 0; i < constants.count; i++)
        if (string_equal(constants.at[i]->name, name))
            return -1;
    if (parse_integer(name, &position))
        fail(ctx, TENON_BAD_USAGE, "--grad %s: inputs count from 0, and the model has %d", name, entry->inputs.count);
    return -1;
}

static void require_floats(Context *ctx, const Node *value, const char *role)
{
    if (!is_tensor(value) || !dtype_is_float(dtype_of(value)))
        fail(ctx, TENON_INVALID_INPUT, "--grad needs tensors of floats, but the %s \"%s\" is %s", role, value->name,
             type_text(ctx, value->type));
}

/* The entry's first output, as a lambda of its inputs and then of these weights. */
static const Node *first_output(Context *ctx, const Function *entry, StringVector weights)
{
    Function *function = function_copy(ctx, constants_as_inputs(ctx, entry, weights));
    function->outputs.count = function->results.count = 1;
    function->returns_scalar = false;
    function->properties.count = 0;
    return make_lambda(ctx, function, NO_NODES);
}

/* What the first output is taken to be a function of. */
typedef struct Variables {
    Nodes arguments;      /* the entry's inputs, then the constants that were named */
    StringVector weights; /* the names of those constants */
    IntVector chosen;     /* the positions of the arguments that get a gradient */
} Variables;

static Variables choose_variables(Context *ctx, const Function *entry, StringVector names)
{
    Nodes arguments = entry->inputs;
    StringVector weights = {0};
    IntVector chosen = {0};
    for (int i = 0; i < names.count; i++) {
        int position = find_input(ctx, entry, names.at[i]);
        const Node *value = position < 0 ? constant_named(ctx, entry, names.at[i]) : entry->inputs.at[position];
        require_floats(ctx, value, position < 0 ? "constant" : "input");
        if (nodes_find(arguments, value) < 0) {
            PUSH(ctx, weights, names.at[i]);
            arguments = nodes_join(ctx, arguments, NODES(value));
        }
        if (ints_find(AS_INTS(chosen), nodes_find(arguments, value)) >= 0)
            fail(ctx, TENON_BAD_USAGE, "--grad names \"%s\" twice", value->name);
        PUSH(ctx, chosen, nodes_find(arguments, value));
    }
    return (Variables){arguments, weights, chosen};
}

const Module *with_gradient_entry(Context *ctx, const Module *module, StringVector names)
{
    const Function *entry = module_entry(module);
    const Origin *origin = ctx->origin;
    ctx->origin = entry->origin;
    if (entry->form != FORM_GRAPH || entry->outputs.count == 0)
        fail(ctx, TENON_UNSUPPORTED, "--grad needs a model or a fn with an output; a kernel has no derivative");
    if (module->states.count > 0)
        fail(ctx, TENON_UNSUPPORTED, "--grad does not work on a model with state; make it an input and an output");
    require_floats(ctx, entry->outputs.at[0], "output");

    Variables variables = choose_variables(ctx, entry, names);
    Nodes arguments = variables.arguments;
    Ints chosen = AS_INTS(variables.chosen);
    const Node *ones = graph_fill_like(ctx, entry->outputs.at[0], 1);
    Nodes operands =
        nodes_join(ctx, NODES(first_output(ctx, entry, variables.weights)), nodes_join(ctx, arguments, NODES(ones)));
    const Node *vjp = node_make(ctx, (Node){.op = OP_VJP, .in = operands, .attributes = &chosen});

    Function *gradient = function_copy(ctx, entry);
    gradient->results = results_of(ctx, vjp);
    gradient->effects = entry->is_impure ? nodes_copy(ctx, NODES(vjp)) : NO_NODES;
    gradient->returns_scalar = false;
    gradient->outputs = nodes_copy(ctx, NODES(entry->outputs.at[0]));
    for (int i = 0; i < chosen.count; i++) {
        const Node *value = arguments.at[chosen.at[i]];
        gradient->outputs = nodes_join(
            ctx, gradient->outputs, NODES(make_var(ctx, string_printf(ctx, "%s_gradient", value->name), value->type)));
    }
    ctx->origin = origin;
    return with_declarations_of(ctx, module_with_entry(ctx, module, gradient), module);
}
