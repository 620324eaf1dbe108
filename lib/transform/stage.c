/*
 * The passes treat the staged inputs as weights whose values are missing: they fold scales into them, and pack them.
 * Wherever FoldConstant has just computed such work on constants, that on the staged inputs moves to a second graph.
 */
#include "transform/stage.h"

#include <string.h>

#include "ir/rewrite.h"
#include "lower/buffer_binding.h"
#include "lower/device.h"
#include "pipeline/passes.h"
#include "support/text.h"
#include "transform/masks.h"
#include "transform/named_constants.h"
#include "transform/partial.h"

typedef struct Stager {
    Context *ctx;
    const Options *options;
    PassList passes;
    const Module *module;
    Preparation preparation;
    const Module *callees; /* what the preparing graph may call */
    Nodes state;           /* the entry's prepared inputs, as values of the preparing graph */
} Stager;

static const Module *run_range(const Stager *stager, const Options *options, const Module *module, int first, int end)
{
    return run_passes(stager->ctx, options, module, (PassList){stager->passes.at + first, end - first});
}

static void set_entry(Stager *stager, const Function *graph, Nodes given, Nodes prepared)
{
    Context *ctx = stager->ctx;
    Function *entry = function_copy(ctx, graph);
    entry->inputs = nodes_join(ctx, given, prepared);
    function_set_property(ctx, entry, (Property){PROPERTY_PREPARED_INPUTS, .number = prepared.count});
    stager->module = with_declarations_of(ctx, module_with_entry(ctx, stager->module, entry), stager->module);
}

/* Choosing the inputs. */

static void add_once(Context *ctx, NodeVector *list, const Node *item)
{
    if (nodes_find(AS_NODES(*list), item) < 0)
        PUSH(ctx, *list, item);
}

static void choose_by_prefix(Context *ctx, const Function *entry, const char *pattern, NodeVector *chosen)
{
    const char *prefix = string_copy(ctx, pattern, strlen(pattern) - 1);
    Nodes constants = constants_in(ctx, entry);
    bool has_match = false;
    for (int i = 0; i < constants.count; i++) {
        const Node *constant = constants.at[i];
        if (!constant->name || !string_starts_with(constant->name, prefix) || !dtype_is_float(dtype_of(constant)))
            continue;
        add_once(ctx, chosen, constant);
        has_match = true;
    }
    if (!has_match)
        fail(ctx, TENON_INVALID_INPUT, "--stage %s: the model has no weights of floats whose names start so", pattern);
}

static void choose(Context *ctx, const Function *entry, const char *name, NodeVector *chosen)
{
    for (int i = 0; i < entry->inputs.count; i++) {
        const Node *input = entry->inputs.at[i];
        if (!string_equal(input->name, name))
            continue;
        if (!is_tensor(input) || !shape_is_fixed(shape_of(input)))
            fail(ctx, TENON_UNSUPPORTED, "--stage takes tensors of fixed sizes, but \"%s\" is %s; use --dim or --bind",
                 name, type_text(ctx, input->type));
        add_once(ctx, chosen, input);
        return;
    }
    if (*name && name[strlen(name) - 1] == '*')
        choose_by_prefix(ctx, entry, name, chosen);
    else
        add_once(ctx, chosen, constant_named(ctx, entry, name));
}

static void mark_staged_inputs(Stager *stager)
{
    Context *ctx = stager->ctx;
    const Function *entry = module_entry(stager->module);
    Preparation *preparation = &stager->preparation;
    NodeVector chosen = {0}, constants = {0};
    for (int i = 0; i < stager->options->staged_inputs.count; i++)
        choose(ctx, entry, stager->options->staged_inputs.at[i], &chosen);
    for (int i = 0; i < chosen.count; i++) {
        if (chosen.at[i]->op != OP_CONSTANT)
            continue;
        PUSH(ctx, constants, chosen.at[i]);
        PUSH(ctx, preparation->defaults, chosen.at[i]->tensor);
    }
    const Function *open = with_inputs_for(ctx, entry, AS_NODES(constants));
    bool *is_staged = mask_filled(ctx, open->inputs.count, true);
    for (int i = 0; i < entry->inputs.count; i++)
        is_staged[i] = nodes_find(AS_NODES(chosen), entry->inputs.at[i]) >= 0;
    preparation->inputs = open->inputs;
    preparation->is_staged = is_staged;
    stager->state = nodes_where(ctx, open->inputs, is_staged, true);
    set_entry(stager, open, nodes_where(ctx, open->inputs, is_staged, false), stager->state);
}

/* Moving work to the preparing graph. */

/* A prepared value goes by the name of the first staged input that it is made from. */
static const char *source_name(Context *ctx, const Node *value)
{
    Nodes sources = graph_order(ctx, NODES(value));
    for (int i = 0; i < sources.count; i++)
        if (sources.at[i]->op == OP_VAR)
            return sources.at[i]->name;
    return value->name;
}

/* `early` takes the prepared inputs of the entry, and gives the values that `late` has as its inputs `taken`. */
static void move_work(Stager *stager, const Function *early, const Function *late, Nodes taken)
{
    Context *ctx = stager->ctx;
    const Function *entry = module_entry(stager->module);
    stager->state = instantiate(ctx, early, stager->state, &(NodeVector){0});
    Rewriter renamer = {ctx};
    for (int i = 0; i < taken.count; i++) {
        if (!is_tensor(taken.at[i]) || !shape_is_fixed(shape_of(taken.at[i])))
            fail(ctx, TENON_UNSUPPORTED, "--stage would have to store %s; stage fewer inputs",
                 type_text(ctx, taken.at[i]->type));
        map_put(ctx, &renamer.done, taken.at[i],
                make_var(ctx, source_name(ctx, stager->state.at[i]), taken.at[i]->type));
    }
    Nodes given = {entry->inputs.at, entry->inputs.count - prepared_inputs(entry).count};
    set_entry(stager, rewrite_graph(&renamer, late), given, rewrite_all(&renamer, taken));
}

static void move_known_work(Stager *stager)
{
    Context *ctx = stager->ctx;
    const Function *entry = module_entry(stager->module);
    bool *is_unknown = mask_filled(ctx, entry->inputs.count, false);
    for (int i = 0; i < entry->inputs.count - prepared_inputs(entry).count; i++)
        is_unknown[i] = true;
    Split split = split_function(&(Program){ctx, stager->options, stager->module}, entry, is_unknown,
                                 mask_filled(ctx, entry->outputs.count, true), SPLIT_TO_PREPARE);
    if (split.residual_count == 0)
        fail(ctx, TENON_INVALID_INPUT, "no output depends on what --stage names; leave the option out");
    stager->callees = stager->module;
    Function *late = function_copy(ctx, split.unknown);
    late->returns_scalar = entry->returns_scalar;
    move_work(stager, split.known, late, (Nodes){late->inputs.at, split.residual_count});
}

/* By now the entry only calls kernels, so any other operation on a prepared input packs it. */
static void move_packing(Stager *stager)
{
    Context *ctx = stager->ctx;
    const Function *entry = module_entry(stager->module);
    Known known = known_in(ctx, entry);
    Nodes order = graph_nodes(ctx, entry);
    NodeVector packed = {0};
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i]->in.count && !is_known(&known, order.at[i]); j++)
            if (is_tensor(order.at[i]->in.at[j]) && is_known(&known, order.at[i]->in.at[j]) &&
                !is_known(&(Known){ctx}, order.at[i]->in.at[j]))
                add_once(ctx, &packed, without_reshapes(order.at[i]->in.at[j]));
    Nodes taken = renew_variables(ctx, AS_NODES(packed));
    Rewriter rewriter = {ctx};
    for (int i = 0; i < packed.count; i++)
        map_put(ctx, &rewriter.done, packed.at[i], taken.at[i]);
    Function early = {.form = FORM_GRAPH, .inputs = prepared_inputs(entry), .results = AS_NODES(packed)};
    move_work(stager, &early, rewrite_graph(&rewriter, entry), taken);
}

/* Its entry gives the prepared inputs that the model has by now. */
static const Module *preparing_module(const Stager *stager)
{
    Context *ctx = stager->ctx;
    const Preparation *preparation = &stager->preparation;
    StringVector names = {0};
    for (int i = 0; i < stager->state.count; i++)
        PUSH(ctx, names, source_name(ctx, stager->state.at[i]));
    Nodes inputs = nodes_where(ctx, preparation->inputs, preparation->is_staged, true);
    const Function *graph = graph_function(ctx, stager->callees->entry, inputs, stager->state, names.at);
    return with_declarations_of(ctx, module_with_entry(ctx, stager->callees, graph), stager->callees);
}

static const Module *lower_preparing_graph(const Stager *stager, int first_pass)
{
    Options *options = options_copy(stager->ctx, stager->options);
    options->threads = 1;
    options->schedules = NULL;
    return run_range(stager, options, preparing_module(stager), first_pass, stager->passes.count);
}

static void refuse_unless(Context *ctx, bool condition, const char *what)
{
    if (!condition)
        fail(ctx, TENON_UNSUPPORTED, "--stage does not work with %s; pass the inputs to each call instead", what);
}

const Module *run_passes_in_stages(Context *ctx, const Options *options, const Module *model, PassList passes)
{
    refuse_unless(ctx, !options->packed_api, "--api packed");
    refuse_unless(ctx, !options->io_in_workspace, io_option(options));
    refuse_unless(ctx, !options->device_target, "a device");
    refuse_unless(ctx, model->states.count == 0, "a model that has state");
    refuse_unless(ctx, module_entry(model)->form == FORM_GRAPH, "a kernel as the entry");
    refuse_unless(ctx, !has_bindings(ctx, module_entry(model)), "buffer bindings on the entry");
    Stager stager = {ctx, options, passes};
    int inlining = position_of_pass(ctx, passes, &inline_calls_pass, "--stage");
    int folded = position_of_pass(ctx, passes, &check_indices_pass, "--stage"),
        packed = position_of_pass(ctx, passes, &apply_schedule_pass, "--stage");

    stager.module = run_range(&stager, options, model, 0, inlining + 1);
    mark_staged_inputs(&stager);
    stager.module = run_range(&stager, options, stager.module, inlining + 1, folded);
    move_known_work(&stager);
    stager.preparation.folding = preparing_module(&stager);
    /* Splitting leaves lambdas, so the passes on graphs run again. */
    stager.module = run_range(&stager, options, stager.module, inlining, packed);
    move_packing(&stager);
    Module *lowered = NEW(ctx, Module);
    *lowered = *run_range(&stager, options, stager.module, packed, passes.count);

    stager.preparation.module = lower_preparing_graph(&stager, inlining);
    refuse_unless(ctx, !has_device_kernels(lowered) && !has_device_kernels(stager.preparation.module), "a device");
    refuse_unless(ctx, module_entry(stager.preparation.module)->scratch.count == 1, "arenas");
    lowered->preparation = arena_copy(ctx, &stager.preparation, 1, sizeof stager.preparation);
    return lowered;
}
