#include "codegen_c/command/layer_check.h"

#include <inttypes.h>
#include <math.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/command/references.h"
#include "codegen_c/command/report.h"
#include "codegen_c/command/tensors.h"
#include "codegen_c/generate.h"
#include "codegen_c/lower_model.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "ir/type.h"
#include "pipeline/passes.h"
#include "support/number.h"
#include "support/text.h"
#include "transform/stage.h"

typedef struct Checker {
    Context *ctx;
    const Options *options;
    const Module *lowered;
    TensorSets inputs;
    bool in_turn;
    LayerFindings *findings;
    Watch watch;
    RunResult result;

    int call;                  /* of the model, in this run */
    Map references;            /* by watched function: a Map of its layers' */
    Map values;                /* the latest tensor, by variable or stand-in */
    Map visits;                /* by site: a counter, for this call of the model */
    Map checked;               /* likewise, for the whole run */
    VECTOR(Bytes) given;       /* by the site that is about to end */
    VECTOR(const Site *) open; /* those that have started and not ended */
} Checker;

/* Naming a layer. */

static const char *c_name(const Checker *checker, const Site *site, const Function *function)
{
    Context *ctx = checker->ctx;
    bool is_preparing = checker->lowered->preparation && site->module == checker->lowered->preparation->module;
    if (function == module_entry(site->module))
        return string_printf(ctx, "%s_%s", checker->options->name, is_preparing ? "prepare" : "run");
    Map names = c_function_names(ctx, checker->options, checker->lowered);
    return is_preparing ? function->name : map_get_name(&names, function->name);
}

/* `cause` follows the layer's name in the message, and `members` follow its description in JSON. */
static _Noreturn void blame(Checker *checker, const Site *site, TenonStatus status, const char *verdict,
                            const char *cause, const char *members)
{
    Context *ctx = checker->ctx;
    const char *function = c_name(checker, site, module_find(site->module, site->invoke->text));
    const char *caller = c_name(checker, site, site->caller), *nodes = node_list(ctx, site->invoke->origin, printable);
    int visit = *map_counter(ctx, &checker->visits, site) - 1;
    checker->findings->departure = string_printf(
        ctx,
        "{\"function\": \"%s\", \"caller\": \"%s\", \"layer\": %d, \"nodes\": [%s], \"data_set\": %d, \"visit\": %d%s}",
        function, caller, site->position, node_list(ctx, site->invoke->origin, json_string), checker->findings->calls,
        visit, members);
    Text where = {ctx};
    text_printf(&where, "layer %d of %s, %s %d", site->position, caller, checker->in_turn ? "call" : "data set",
                checker->findings->calls);
    if (site->caller != module_entry(site->module))
        text_printf(&where, ", visit %d", visit);
    fail(ctx, status, "the layer %s %s\nwhere: %s\nnodes: %s\n%s", function, verdict, text_string(&where),
         *nodes ? nodes : "none", cause);
}

static Ints element_index(Context *ctx, Ints shape, int64_t position)
{
    int64_t *index = NEW_ARRAY(ctx, int64_t, shape.count);
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        index[axis] = position % shape.at[axis];
        position /= shape.at[axis];
    }
    return (Ints){index, shape.count};
}

static _Noreturn void blame_for_values(Checker *checker, const Site *site, int output, const Tensor *got,
                                       const Tensor *expected, Difference difference)
{
    Context *ctx = checker->ctx;
    int64_t at = difference.worst;
    const char *index = ints_join(ctx, element_index(ctx, got->shape, at), ", ");
    const char *cause = string_printf(ctx,
                                      "its output %d, %s, differs in %" PRId64 " of %" PRId64
                                      " elements; at position %" PRId64 ", [%s], it is %s, but %s is expected",
                                      output, tensor_type_text(ctx, got), difference.count, got->count, at, index,
                                      element_text(ctx, got, at), element_text(ctx, expected, at));
    const char *members =
        string_printf(ctx,
                      ", \"output\": %d, \"type\": \"%s\", \"shape\": [%s], \"differing\": %" PRId64
                      ", \"position\": %" PRId64 ", \"index\": [%s], \"got\": %s, \"expected\": %s",
                      output, dtype_name(got->dtype), ints_join(ctx, got->shape, ", "), difference.count, at, index,
                      json_element(ctx, got, at), json_element(ctx, expected, at));
    blame(checker, site, TENON_INVALID_INPUT, "is the first to depart from the interpreter", cause, members);
}

/* The start of a function. */

static const Tensor *recorded_tensor(Context *ctx, DType dtype, Ints shape, Bytes data)
{
    const Tensor *tensor = tensor_view(ctx, dtype, shape, data.at);
    if (tensor_bytes(tensor) != data.size)
        fail(ctx, TENON_TOOL_FAILED, "the compiled model recorded %zu bytes for %s", data.size,
             tensor_type_text(ctx, tensor));
    return tensor;
}

/* The sizes come first. */
static void take_variables(Checker *checker, Nodes variables)
{
    Context *ctx = checker->ctx;
    CallSizes sizes = {0};
    for (int i = 0; i < variables.count; i++) {
        const Node *var = variables.at[i];
        Ints shape = fixed_shape(ctx, shape_in_caller(ctx, &sizes, shape_of(var)));
        const Tensor *value = recorded_tensor(ctx, dtype_of(var), shape, checker->given.at[i]);
        map_put(ctx, &checker->values, var, value);
        if (!is_tensor(var) && dtype_of(var) == DTYPE_INDEX) {
            PUSH(ctx, sizes.vars, var);
            PUSH(ctx, sizes.values, make_index(ctx, tensor_get(value, 0).integer));
        }
    }
}

/* Under --stage: those that N_run is given, and then the prepared ones as they would be without packing. */
static TensorVector with_prepared_inputs(Context *ctx, const Module *lowered, TensorVector inputs)
{
    const Preparation *preparation = lowered->preparation;
    TensorVector all = interface_for(ctx, lowered, (TensorSets){&inputs, 1, 1}).inputs.at[0], staged = {0}, given = {0};
    for (int k = 0; k < all.count; k++)
        PUSH(ctx, *(preparation->is_staged[k] ? &staged : &given), all.at[k]);
    TensorVector prepared = eval_function(ctx, preparation->folding, module_entry(preparation->folding), staged);
    for (int k = 0; k < prepared.count; k++)
        PUSH(ctx, given, prepared.at[k]);
    return given;
}

static void start_model(Checker *checker)
{
    Context *ctx = checker->ctx;
    const Module *lowered = checker->lowered;
    const Function *graph = source_of_entry(checker->options->layer_sources, lowered);
    TensorVector inputs = checker->inputs.at[checker->call];
    if (lowered->preparation)
        inputs = with_prepared_inputs(ctx, lowered, inputs);
    for (int k = 0; k < inputs.count; k++)
        map_put(ctx, &checker->values, graph->inputs.at[k], inputs.at[k]);
    CallSizes sizes = sizes_of_inputs(ctx, graph, inputs.at, inputs.count);
    for (int i = 0; i < sizes.vars.count; i++) {
        Tensor *size = tensor_new(ctx, dtype_of(sizes.vars.at[i]), NO_INTS);
        tensor_set(size, 0, sizes.values.at[i]->value);
        map_put(ctx, &checker->values, sizes.vars.at[i], size);
    }
    take_variables(checker, nodes_from(graph->inputs, graph->inputs.count - lowered->states.count));
}

static void start_function(Checker *checker, const Site *start)
{
    Context *ctx = checker->ctx;
    bool is_model = start->caller == module_entry(checker->lowered);
    if (!map_get(&checker->references, start->caller)) {
        Map references = find_references(ctx, checker->options->layer_sources, start, is_model);
        map_put(ctx, &checker->references, start->caller, arena_copy(ctx, &references, 1, sizeof references));
    }
    if (is_model)
        start_model(checker);
    else
        take_variables(checker, start->given);
}

/* The end of a layer. */

/* Sums in another order, fused multiply-adds and polynomials all give slightly other floats. */
static bool is_inexact(const Node *node)
{
    bool only_rounds = node->op == OP_FLOOR || node->op == OP_CEIL || node->op == OP_RINT;
    bool may_fuse =
        (node->op == OP_ADD || node->op == OP_SUB) && (node->in.at[0]->op == OP_MUL || node->in.at[1]->op == OP_MUL);
    return is_tensor(node) && dtype_is_float(dtype_of(node)) &&
           (may_fuse || (op_has(node->op, TRAIT_REDUCES | TRAIT_LIBM) && !only_rounds));
}

/* A layer that makes integers of inexact floats may round a few of them the other way. */
static bool is_only_rounding(Context *ctx, const Function *reference, const Tensor *got, const Tensor *expected,
                             Difference difference)
{
    enum { ELEMENTS_PER_STEP_OFF = 1000 };
    if (!dtype_is_integer(got->dtype) || difference.count > ceil_div(got->count, ELEMENTS_PER_STEP_OFF))
        return false;
    for (int64_t position = 0; position < got->count; position++)
        if (fabs(tensor_get_real(got, position) - tensor_get_real(expected, position)) > 1)
            return false;
    Nodes nodes = graph_nodes(ctx, reference);
    for (int i = 0; i < nodes.count; i++)
        if (is_inexact(nodes.at[i]))
            return true;
    return false;
}

static TensorVector expected_outputs(const Checker *checker, const Reference *reference)
{
    Context *ctx = checker->ctx;
    Nodes variables = reference->function->inputs;
    TensorVector inputs = {0};
    for (int i = 0; i < variables.count; i++) {
        PUSH(ctx, inputs, map_get(&checker->values, variables.at[i]));
        if (!LAST(inputs))
            fail(ctx, TENON_INTERNAL_ERROR, "no value of %s was recorded", type_text(ctx, variables.at[i]->type));
    }
    return eval_function(ctx, reference->module, reference->function, inputs);
}

static void check_layer(Checker *checker, const Site *site)
{
    Context *ctx = checker->ctx;
    LayerFindings *findings = checker->findings;
    const Reference *reference = map_get(map_get(&checker->references, site->caller), site->invoke);
    if (!reference)
        return;
    TensorVector outputs = expected_outputs(checker, reference);
    for (int k = 0; k < outputs.count; k++) {
        const Tensor *expected = outputs.at[k];
        const Tensor *got = recorded_tensor(ctx, expected->dtype, expected->shape, checker->given.at[k]);
        Difference difference = find_difference(got, expected);
        if (difference.count == 0)
            findings->worst_error = fmax(findings->worst_error, difference.worst_error);
        else if (is_only_rounding(ctx, reference->function, got, expected, difference))
            findings->steps_off += difference.count;
        else
            blame_for_values(checker, site, k, got, expected, difference);
        if (k < reference->stand_ins.count)
            map_put(ctx, &checker->values, reference->stand_ins.at[k], got);
    }
    findings->layers += (*map_counter(ctx, &checker->checked, site))++ == 0;
}

/* The run. */

static void end_site(Checker *checker, const Site *site)
{
    if (checker->given.count != site->given.count || checker->open.count == 0)
        fail(checker->ctx, TENON_TOOL_FAILED, "the compiled model did not record all that its layers gave");
    (site->invoke ? check_layer : start_function)(checker, site);
    checker->given.count = 0;
    checker->open.count--;
}

static void follow_event(Checker *checker, Event event)
{
    Context *ctx = checker->ctx;
    switch (event.kind) {
    case TENON_RT_SITE_STARTS:
        PUSH(ctx, checker->open, event.site);
        ++*map_counter(ctx, &checker->visits, event.site);
        break;
    case TENON_RT_SITE_GIVES:
        PUSH(ctx, checker->given, event.data);
        break;
    case TENON_RT_SITE_ENDS:
        end_site(checker, event.site);
        break;
    case TENON_RT_CALL_ENDS:
        checker->call++;
        checker->findings->calls++;
        checker->visits = (Map){0};
        break;
    }
}

static void run_watched(Context *ctx, void *argument)
{
    Checker *checker = argument;
    checker->result = driver_perform(ctx, checker->options, checker->lowered, checker->inputs,
                                     (HarnessTask){checker->in_turn, .watch = &checker->watch});
}

const Module *lower_for_checking(Context *ctx, Options *options, const Module *model)
{
    position_of_pass(ctx, configured_passes(ctx, options), &fuse_pass, "--layers");
    options->layer_sources = NEW(ctx, LayerSources);
    return lower_model(ctx, options, model);
}

/* A wrong value may stop the program only some layers later, so those that did end are checked first. */
RunResult run_checking_layers(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs,
                              bool in_turn, LayerFindings *findings)
{
    Checker checker = {ctx, options, lowered, inputs, in_turn, findings, {WATCH_VALUES}};
    TenonStatus status = protect(ctx, run_watched, &checker);
    const char *error = status == TENON_OK ? NULL : string_printf(ctx, "%s", ctx->error);
    findings->layers = 0;
    findings->all_agree = false;
    for (int i = 0; i < checker.watch.events.count; i++)
        follow_event(&checker, checker.watch.events.at[i]);
    if (error && checker.open.count > 0 && LAST(checker.open)->invoke)
        blame(&checker, LAST(checker.open), status, "stopped the program", error, "");
    if (error)
        fail(ctx, status, "%s", error);
    findings->all_agree = true;
    return checker.result;
}
