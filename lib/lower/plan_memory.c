/*
 * Orders the entry's layers and gives every intermediate tensor, and every kernel's scratch, a place in one workspace.
 * With threads, layers that do not depend on each other share a step, and a barrier separates the steps.
 * Space is reused once its tensor is dead, and a layer overwrites its input where that is safe.
 * Where memory is short, lower/overlap_plan.h then moves the tensors closer together.
 * A tensor stays where it is made, on the host or on a device, and is copied once if the other side needs it.
 * Every other graph is planned likewise, as a kernel whose scratch is alive only while it runs.
 */
#include "graph/results.h"
#include "ir/bounds.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "lower/buffer_binding.h"
#include "lower/device.h"
#include "lower/overlap_plan.h"
#include "lower/plan.h"
#include "lower/planned_body.h"
#include "lower/recursion.h"
#include "lower/simplify.h"
#include "lower/state_updates.h"
#include "lower/timetable.h"
#include "pipeline/passes.h"
#include "support/number.h"
#include "support/text.h"

typedef struct Planner {
    Context *ctx;
    const Options *options;
    Map *functions; /* by name: the kernels, with their large allocations made scratch */
    Module *module;
    Map storages;     /* by tensor */
    Map last_uses;    /* by tensor: a counter holding the last step that reads it */
    Map last_readers; /* by tensor: a counter of the operands that it is in that step */
    Map joined;       /* the calls whose operands are written straight into their result */
    bool may_overlap;
    int now;
    Tenants placed;
    Invocations steps;
    int state_count; /* of the last inputs and outputs */
} Planner;

static void add_function(Planner *planner, const Function *function)
{
    map_put_name(planner->ctx, planner->functions, function->name, function);
    PUSH(planner->ctx, planner->module->functions, function);
}

static const char *unused_name(const Planner *planner, const char *name)
{
    while (map_get_name(planner->functions, name))
        name = string_printf(planner->ctx, "%s_", name);
    return name;
}

/* The kernel with one pointer for its output and that input. So no two pointers alias, and all can be `restrict`. */
static const Function *in_place_variant(Planner *planner, const Function *kernel, int input)
{
    Context *ctx = planner->ctx;
    const char *key = string_printf(ctx, "%s %d", kernel->name, input);
    if (map_get_name(planner->functions, key))
        return map_get_name(planner->functions, key);

    const Node *old = kernel->inputs.at[input];
    const Node *both = make_var(
        ctx,
        old->name && string_starts_with(old->name, "input") && function_property(kernel, PROPERTY_SUMMARY) ? "values"
                                                                                                           : old->name,
        old->type);
    Function *variant = function_copy(ctx, kernel);
    const Property *allowed = function_property(kernel, PROPERTY_OVERWRITABLE_INPUTS);
    bool is_first_choice = !allowed || input >= OVERWRITABLE_INPUT_BITS || allowed->number % ((int64_t)1 << input) == 0;
    variant->name =
        unused_name(planner, string_printf(ctx, "%s_in_%s", kernel->name, is_first_choice ? "place" : old->name));
    variant->inputs = nodes_join(ctx, (Nodes){kernel->inputs.at, input}, nodes_from(kernel->inputs, input + 1));
    variant->outputs = nodes_copy(ctx, NODES(both));
    variant->body = substitute(ctx, kernel->body, NODES(old, kernel->outputs.at[0]), NODES(both, both));
    function_drop_property(variant, PROPERTY_OVERWRITABLE_INPUTS);
    function_set_property(ctx, variant, (Property){PROPERTY_IS_IN_PLACE, .number = true});
    map_put_name(ctx, planner->functions, key, variant);
    add_function(planner, variant);
    return variant;
}

static Storage *new_storage(Planner *planner, const Node *buffer, bool is_intermediate)
{
    Context *ctx = planner->ctx;
    Storage *storage = NEW(ctx, Storage);
    int step = planner->now;
    *storage = (Storage){{buffer, {.first = step, .last = step}}, is_intermediate};
    storage->is_placed =
        is_intermediate || (planner->options->io_in_workspace && buffer->op == OP_VAR && is_tensor(buffer));
    if (storage->is_placed)
        PUSH(ctx, planner->placed, &storage->tenant);
    return storage;
}

/* For what a step writes first. */
static Storage *new_intermediate(Planner *planner, const Node *buffer, bool is_on_device)
{
    if (!is_on_device)
        return new_storage(planner, buffer, true);
    Storage *storage = NEW(planner->ctx, Storage);
    *storage = (Storage){{buffer}, .is_intermediate = true, .is_on_device = true};
    return storage;
}

static void plan_copy(Planner *planner, Storage *to, Storage *from, const Origin *origin)
{
    Invocation step = {.origin = origin, .time = planner->now};
    PUSH(planner->ctx, step.arguments, to);
    PUSH(planner->ctx, step.arguments, from);
    PUSH(planner->ctx, planner->steps, step);
    to->tenant.lifetime.last = from->tenant.lifetime.last = planner->now;
}

static Storage *new_twin(Planner *planner, Storage *storage)
{
    Context *ctx = planner->ctx;
    const Node *buffer = storage->tenant.buffer;
    const char *side = storage->is_on_device ? "host" : "device";
    const char *name = buffer->name ? string_printf(ctx, "%s_on_%s", buffer->name, side) : NULL;
    storage->twin = new_intermediate(planner, make_var(ctx, name, buffer->type), !storage->is_on_device);
    storage->twin->twin = storage;
    return storage->twin;
}

/* An argument where a step needs it. Weights are on both sides, and scalars are passed by the host. */
static Storage *fetch(Planner *planner, Storage *storage, const Invocation *step, const Node *parameter)
{
    bool is_needed_on_device = is_tensor(parameter) && is_for_device(planner->ctx, planner->options, step->callee);
    if (storage->is_on_device == is_needed_on_device || storage->tenant.buffer->op == OP_CONSTANT)
        return storage;
    if (!storage->twin)
        plan_copy(planner, new_twin(planner, storage), storage, step->origin);
    return storage->twin;
}

static Storage *storage_of(Planner *planner, const Node *tensor)
{
    tensor = without_reshapes(tensor);
    if (!map_get(&planner->storages, tensor) && tensor->op != OP_CONSTANT && is_tensor(tensor))
        fail(planner->ctx, TENON_BAD_USAGE,
             "StorageRewrite needs a graph of calls; run FuseOps and LowerControlFlow before it");
    if (!map_get(&planner->storages, tensor))
        map_put(planner->ctx, &planner->storages, tensor, new_storage(planner, tensor, false));
    return map_get(&planner->storages, tensor);
}

static Storage *whole_of(Storage *storage)
{
    return storage->whole ? storage->whole : storage;
}

/* Has a tensor lie inside another's storage, from a byte offset on. */
static void lodge_in(Planner *planner, const Node *tensor, Storage *host, int64_t start)
{
    Context *ctx = planner->ctx;
    Storage part = {{make_var(ctx, tensor->name, tensor->type)}, .whole = whole_of(host), .start = host->start + start};
    map_put(ctx, &planner->storages, tensor, arena_copy(ctx, &part, 1, sizeof part));
}

static const Property *callee_property(const Planner *planner, const Node *call, const char *key)
{
    return function_property(map_get_name(planner->functions, call->text), key);
}

/* If a call only takes a part of a tensor, has its result be that very part. */
static bool lend_part(Planner *planner, const Node *call)
{
    const Property *position = callee_property(planner, call, PROPERTY_TAKES_PART_AT);
    if (!planner->may_overlap || !position || map_get(&planner->storages, call))
        return false;
    Storage *host = storage_of(planner, call->in.at[0]);
    if (!whole_of(host)->is_placed)
        return false;
    whole_of(host)->lends_parts = true;
    lodge_in(planner, call, host, position->number * element_bytes(call));
    return true;
}

/* If a call only joins the results of other calls, has them written in their places in its own. */
static void join_in_place(Planner *planner, const Node *call)
{
    Context *ctx = planner->ctx;
    Storage *host = map_get(&planner->storages, call);
    bool can_join = planner->may_overlap && callee_property(planner, call, PROPERTY_JOINS_PARTS) &&
                    (!host || whole_of(host)->is_placed);
    Map uses = {0};
    for (int i = 0; i < call->in.count && can_join; i++) {
        const Node *part = without_reshapes(call->in.at[i]);
        can_join = part->op == OP_CALL && !map_get(&planner->storages, part) && ++*map_counter(ctx, &uses, part) == 1;
    }
    if (!can_join)
        return;
    host = host ? host : new_storage(planner, make_var(ctx, call->name, call->type), true);
    host->tenant.lifetime.first = INT32_MAX; /* until its first part is written */
    map_put(ctx, &planner->storages, call, host);
    map_put(ctx, &planner->joined, call, call);
    int64_t start = 0;
    for (int i = 0; i < call->in.count; i++) {
        lodge_in(planner, without_reshapes(call->in.at[i]), host, start);
        start += type_bytes(ctx, call->in.at[i]->type);
    }
}

/* An input that the call may overwrite: an intermediate that nothing else reads now or later. Or -1. */
static int dying_input(Planner *planner, const Function *callee, const Node *call)
{
    const Property *allowed = function_property(callee, PROPERTY_OVERWRITABLE_INPUTS);
    for (int i = 0; allowed && i < call->in.count && i < OVERWRITABLE_INPUT_BITS; i++) {
        const Node *tensor = without_reshapes(call->in.at[i]);
        const Storage *storage = storage_of(planner, tensor);
        bool is_intermediate = storage->is_intermediate && (!storage->twin || storage->twin->is_intermediate);
        if (((uint64_t)allowed->number >> i & 1U) && is_intermediate && !storage->lends_parts &&
            *map_counter(planner->ctx, &planner->last_uses, tensor) == planner->now &&
            *map_counter(planner->ctx, &planner->last_readers, tensor) == 1)
            return i;
    }
    return -1;
}

/* The input that is the old value of the state that a call gives. Or -1. */
static int updated_input(Planner *planner, const Node *call)
{
    const Storage *result = map_get(&planner->storages, call);
    for (int i = 0; result && i < call->in.count; i++)
        if (storage_of(planner, call->in.at[i])->tenant.buffer == result->tenant.buffer)
            return i;
    return -1;
}

/* Adds the scratch, and keeps every argument alive through this step. */
static void finish_step(Planner *planner, Invocation step)
{
    Context *ctx = planner->ctx;
    NodeVector buffers = {0};
    for (int i = 0; i < step.arguments.count; i++)
        PUSH(ctx, buffers, step.arguments.at[i]->tenant.buffer);
    CallSizes sizes = call_sizes(ctx, step.callee, AS_NODES(buffers));
    for (int i = 0; i < step.callee->scratch.count; i++)
        PUSH(ctx, step.arguments,
             new_intermediate(planner, scratch_in_caller(ctx, &sizes, step.callee->scratch.at[i]),
                              is_for_device(ctx, planner->options, step.callee)));
    for (int i = 0; i < step.arguments.count; i++)
        whole_of(step.arguments.at[i])->tenant.lifetime.last = planner->now;
    step.time = planner->now;
    PUSH(ctx, planner->steps, step);
}

/* Where a call writes a result that overwrites no input. Those that are outputs have their storage already. */
static Storage *place_result(Planner *planner, const Node *result, bool is_on_device)
{
    Storage *output = map_get(&planner->storages, result);
    if (!output)
        return new_intermediate(planner, make_var(planner->ctx, result->name, result->type), is_on_device);
    Lifetime *lifetime = &whole_of(output)->tenant.lifetime;
    lifetime->first = output->whole ? (int)min_int(lifetime->first, planner->now) : planner->now;
    return is_on_device ? new_twin(planner, output) : output;
}

static void plan_call(Planner *planner, const Node *call, Nodes results)
{
    Context *ctx = planner->ctx;
    Invocation step = {map_get_name(planner->functions, call->text), call->origin};
    bool is_on_device = is_for_device(ctx, planner->options, step.callee);
    bool may_overwrite = results.count == 1 && !map_get(&planner->storages, call);
    int overwritten = may_overwrite ? dying_input(planner, step.callee, call) : updated_input(planner, call);
    Storage *reused = NULL;
    for (int i = 0; i < call->in.count; i++) {
        Storage *argument = fetch(planner, storage_of(planner, call->in.at[i]), &step, step.callee->inputs.at[i]);
        if (i == overwritten)
            reused = argument;
        else
            PUSH(ctx, step.arguments, argument);
    }
    if (reused) {
        step.callee = in_place_variant(planner, step.callee, overwritten);
        reused->twin = NULL;
    }
    int first = step.arguments.count;
    for (int i = 0; i < results.count; i++) {
        PUSH(ctx, step.arguments, reused ? reused : place_result(planner, results.at[i], is_on_device));
        map_put(ctx, &planner->storages, results.at[i], LAST(step.arguments));
    }
    finish_step(planner, step);
    for (int i = first; i < first + results.count; i++)
        if (step.arguments.at[i]->twin)
            plan_copy(planner, step.arguments.at[i]->twin, step.arguments.at[i], call->origin);
}

static void note_reading(Planner *planner, const Node *tensor, int time)
{
    int *last_use = map_counter(planner->ctx, &planner->last_uses, tensor);
    int *readers = map_counter(planner->ctx, &planner->last_readers, tensor);
    *readers = *last_use == time ? *readers + 1 : 1;
    *last_use = time;
}

static void plan_graph(Planner *planner, const Function *graph)
{
    Context *ctx = planner->ctx;
    graph = with_unique_gets(ctx, graph);
    StateUpdates updates =
        order_state_updates(ctx, planner->options, planner->functions, graph, planner->state_count,
                            order_calls(ctx, graph, planner->options->threads > 1), planner->may_overlap);
    graph = updates.graph;
    for (int i = 0; i < updates.copiers.count; i++)
        add_function(planner, updates.copiers.at[i]);
    Map results = results_of_calls(ctx, graph);
    for (int i = 0; i < graph->results.count; i++) {
        const Node *result = without_reshapes(graph->results.at[i]);
        if (producer_of(result)->op != OP_CALL || map_get(&planner->storages, result))
            fail(ctx, TENON_BAD_USAGE, "StorageRewrite needs a call for each output; run FuseOps before it");
        map_put(ctx, &planner->storages, result, storage_of(planner, graph->outputs.at[i]));
    }
    Timetable order = updates.order;
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i].call->in.count; j++)
            note_reading(planner, without_reshapes(order.at[i].call->in.at[j]), order.at[i].time);
    for (int i = order.count - 1; i >= 0; i--)
        join_in_place(planner, order.at[i].call);
    for (int i = 0; i < order.count; i++) {
        const Node *call = order.at[i].call;
        planner->now = order.at[i].time;
        if (!map_get(&planner->joined, call) && !lend_part(planner, call))
            plan_call(planner, call, *(const Nodes *)map_get(&results, call));
    }
}

/* An entry that is itself a kernel gets a caller, which provides its scratch. */
static void plan_kernel_call(Planner *planner, const Function *kernel)
{
    Nodes parameters = nodes_join(planner->ctx, kernel->inputs, kernel->outputs);
    Invocation step = {kernel, kernel->origin};
    bool is_on_device = is_for_device(planner->ctx, planner->options, kernel);
    for (int i = 0; i < parameters.count; i++) {
        Storage *storage = storage_of(planner, parameters.at[i]);
        if (is_on_device && i >= kernel->inputs.count && !function_property(kernel, PROPERTY_MAY_READ_OUTPUTS))
            new_twin(planner, storage);
        PUSH(planner->ctx, step.arguments, fetch(planner, storage, &step, parameters.at[i]));
    }
    finish_step(planner, step);
    for (int i = kernel->inputs.count; i < parameters.count && is_on_device; i++)
        plan_copy(planner, step.arguments.at[i]->twin, step.arguments.at[i], kernel->origin);
}

static void record_offsets(Planner *planner, Function *entry)
{
    Context *ctx = planner->ctx;
    for (int i = 0; i < entry->inputs.count - planner->state_count; i++)
        function_set_property(ctx, entry,
                              (Property){string_printf(ctx, PROPERTY_INPUT_OFFSET, i),
                                         .number = storage_of(planner, entry->inputs.at[i])->tenant.lifetime.offset});
    for (int i = 0; i < entry->outputs.count - planner->state_count; i++)
        function_set_property(ctx, entry,
                              (Property){string_printf(ctx, PROPERTY_OUTPUT_OFFSET, i),
                                         .number = storage_of(planner, entry->outputs.at[i])->tenant.lifetime.offset});
}

static void place_parameters(Planner *planner, const Function *function)
{
    Context *ctx = planner->ctx;
    /* A state is never in the workspace. Its old value and its next are both in the output. */
    for (int back = planner->state_count; back > 0; back--) {
        Storage state = {{function->outputs.at[function->outputs.count - back]}};
        const Node *old = function->inputs.at[function->inputs.count - back];
        map_put(ctx, &planner->storages, old, arena_copy(ctx, &state, 1, sizeof state));
        map_put(ctx, &planner->storages, state.tenant.buffer, arena_copy(ctx, &state, 1, sizeof state));
    }
    Nodes parameters = function_parameters(ctx, function);
    for (int i = 0; i < parameters.count; i++)
        if (!map_get(&planner->storages, parameters.at[i]))
            map_put(ctx, &planner->storages, parameters.at[i], new_storage(planner, parameters.at[i], false));
}

static WorkspaceSize lay_out_entry(Planner *planner, const Function *entry, const Facts *facts)
{
    Context *ctx = planner->ctx;
    bool is_bounded = function_property(entry, PROPERTY_BOUNDED_WORKSPACE) != NULL;
    WorkspaceSize size =
        (is_bounded ? lay_out_largest : lay_out_workspace)(ctx, facts, planner->placed, planner->options);
    if (planner->may_overlap && size.live_bytes > 0)
        size = overlap_tenants(ctx, planner->options, planner->module, entry, planner->placed, planner->steps, size);
    return config_value(planner->options, CONFIG_BOUND_CHECKS) ? make_room_for_message(ctx, planner->placed, size)
                                                               : size;
}

static const Function *plan_entry(Planner *planner, const Function *source)
{
    Context *ctx = planner->ctx;
    Function *entry = NEW(ctx, Function);
    *entry = (Function){unused_name(planner, source->name),
                        source->origin,
                        FORM_LOOPS,
                        source->inputs,
                        source->outputs,
                        .is_impure = source->is_impure,
                        .returns_scalar = source->returns_scalar};
    Nodes sizes = scalar_variables(ctx, function_parameters(ctx, entry));
    if (planner->options->io_in_workspace && sizes.count > 0)
        fail(ctx, TENON_UNSUPPORTED, "%s takes no symbolic sizes or scalar inputs; settle %s with --dim or --bind",
             io_option(planner->options), size_text(ctx, sizes.at[0]));
    if (planner->state_count > 0 && source->form != FORM_GRAPH)
        fail(ctx, TENON_UNSUPPORTED, "only a fn can have state; call the kernel \"%s\" from one", source->name);
    place_parameters(planner, entry);
    if (source->form == FORM_GRAPH)
        plan_graph(planner, source);
    else
        plan_kernel_call(planner, map_get_name(planner->functions, source->name));
    for (int i = 0; i < entry->outputs.count; i++)
        storage_of(planner, entry->outputs.at[i])->tenant.lifetime.last = planner->now;

    copy_size_bounds(ctx, entry, source);
    const Facts *facts = size_facts(ctx, entry);
    WorkspaceSize size = lay_out_entry(planner, entry, facts);
    const Node *workspace = make_var(ctx, "workspace", tensor_type(ctx, DTYPE_U8, NODES(size.bytes)));
    entry->scratch = nodes_copy(ctx, NODES(workspace));
    for (int i = 0; i < planner->placed.count; i++)
        planner->placed.at[i]->base = workspace;
    entry->body = planned_body(ctx, facts, planner->steps, planner->options->threads > 1);
    copy_bindings(ctx, entry, source);
    function_set_property(ctx, entry, (Property){PROPERTY_LIVE_BYTES, .number = size.live_bytes});
    function_set_property(ctx, entry, (Property){PROPERTY_EXPORTED_NAME, source->name});
    if (planner->options->io_in_workspace)
        record_offsets(planner, entry);
    return entry;
}

/* Its caller places its inputs and outputs, and its layers run one after another. */
static const Function *plan_inner_graph(const Planner *outer, const Function *graph)
{
    Context *ctx = outer->ctx;
    Options options = *outer->options;
    options.io_in_workspace = false;
    options.threads = 1;
    Planner planner = {ctx, &options, outer->functions, outer->module};
    place_parameters(&planner, graph);
    plan_graph(&planner, graph);
    Function *kernel = function_copy(ctx, graph);
    const Facts *facts = kernel_facts(ctx, graph);
    kernel->form = FORM_LOOPS;
    kernel->results = kernel->effects = NO_NODES;
    kernel->scratch = lay_out_pools(ctx, facts, planner.placed, &options);
    kernel->body = planned_body(ctx, facts, planner.steps, false);
    function_set_property(ctx, kernel, (Property){PROPERTY_WAS_GRAPH, .number = true});
    if (options.device_target)
        function_set_property(ctx, kernel, (Property){PROPERTY_TARGET, options.target->name});
    return kernel;
}

static const Function *plan_callee(const Planner *planner, const Function *function)
{
    Context *ctx = planner->ctx;
    if (function->form == FORM_GRAPH)
        return plan_inner_graph(planner, function);
    if (function->form != FORM_LOOPS || is_for_device(ctx, planner->options, function))
        return function;
    return lift_scratch(ctx, planner->options, function, planner->functions);
}

/* Its functions are first planned as if their calls of each other needed no scratch. Others call them by starters. */
static void plan_recursion(Planner *planner, const Module *source, Functions members)
{
    Context *ctx = planner->ctx;
    Functions planned = {0};
    for (int i = 0; i < members.count; i++) {
        if (members.at[i]->form == FORM_GRAPH && members.at[i] == module_entry(source))
            fail(ctx, TENON_BAD_USAGE, "StorageRewrite needs an entry that nothing calls; run LowerControlFlow first");
        if (members.at[i]->form != FORM_GRAPH && !is_planned(members.at[i]))
            fail(ctx, TENON_UNSUPPORTED, "the kernel \"%s\" is recursive, which only a fn can be", members.at[i]->name);
        map_put_name(ctx, planner->functions, members.at[i]->name, members.at[i]);
    }
    for (int i = 0; i < members.count; i++)
        PUSH(ctx, planned, plan_callee(planner, members.at[i]));
    Recursion recursion = bound_recursion(ctx, planner->options, source, planned);
    for (int i = 0; i < members.count; i++)
        add_function(planner, recursion.members.at[i]);
    for (int i = 0; i < members.count; i++) {
        add_function(planner, recursion.starters.at[i]);
        map_put_name(ctx, planner->functions, members.at[i]->name, recursion.starters.at[i]);
    }
}

static const Module *plan_memory(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Planner planner = {ctx, options, &(Map){0}, NEW(ctx, Module), .state_count = module->states.count};
    const Function *source = module_entry(module);
    Map reached = reached_functions(ctx, module, (Functions){&source, 1});
    CallGroups groups = call_groups(ctx, module);
    for (int i = 0; i < groups.count; i++) {
        const Function *function = groups.at[i].members.at[0];
        ctx->origin = function->origin;
        bool is_unused =
            !map_get_name(&reached, function->name) && (function->form == FORM_GRAPH || is_planned(function));
        if (groups.at[i].is_recursive && !is_unused)
            plan_recursion(&planner, module, groups.at[i].members);
        else if (function == source && function->form == FORM_LOOPS)
            add_function(&planner, plan_callee(&planner, with_explicit_sizes(ctx, function)));
        else if (function != source && !is_unused)
            add_function(&planner, plan_callee(&planner, function));
    }
    ctx->origin = origin;
    planner.may_overlap = source->form == FORM_GRAPH && may_overlap(ctx, options, module);
    const Function *entry = plan_entry(&planner, source);
    PUSH(ctx, planner.module->functions, entry);
    planner.module->entry = entry->name;
    return planner.module;
}

const Pass plan_memory_pass = {"StorageRewrite", "place every intermediate tensor in one workspace",
                               .refuses = FORM_STAGES, .on_module = plan_memory};
