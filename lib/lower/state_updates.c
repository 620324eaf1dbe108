#include "lower/state_updates.h"

#include <inttypes.h>

#include "graph/results.h"
#include "ir/graph_build.h"
#include "lower/plan.h"
#include "lower/safe_shifts.h"
#include "support/text.h"

/* The last step that reads a tensor; or -1. */
typedef struct LastReading {
    int time;
    int operands;     /* how many of that step's it is */
    const Node *call; /* one that has it */
} LastReading;

static LastReading last_reading(Timetable order, const Node *tensor)
{
    LastReading last = {-1, 0};
    for (int i = 0; i < order.count; i++)
        for (int j = 0; j < order.at[i].call->in.count; j++)
            if (without_reshapes(order.at[i].call->in.at[j]) == tensor)
                last = (LastReading){order.at[i].time, order.at[i].time == last.time ? last.operands + 1 : 1,
                                     order.at[i].call};
    return last;
}

static int time_of(Timetable order, const Node *call)
{
    int position = 0;
    while (order.at[position].call != call)
        position++;
    return order.at[position].time;
}

/* Such as one that moves each element to an earlier position, as a delay line does. */
static bool reads_before_writing(Context *ctx, const Function *kernel, const Node *input)
{
    if (kernel->form != FORM_LOOPS || kernel->outputs.count != 1 || kernel->outputs.at[0]->type != input->type ||
        !shape_is_fixed(shape_of(input)) || is_planned(kernel) || is_recursive_kernel(kernel))
        return false;
    SafeShifts shifts = find_safe_shifts(ctx, kernel, input, 1);
    return shifts.below >= 0 || shifts.above <= 0 || ints_find(shifts.between, 0) >= 0;
}

/* `old` is one of the call's operands. */
static bool may_overwrite(Context *ctx, const Function *callee, const Node *call, const Node *old, bool may_overlap)
{
    const Property *allowed = function_property(callee, PROPERTY_OVERWRITABLE_INPUTS);
    int position = 0;
    while (without_reshapes(call->in.at[position]) != old)
        position++;
    if (allowed && position < OVERWRITABLE_INPUT_BITS && (uint64_t)allowed->number >> position & 1U)
        return true;
    return may_overlap && reads_before_writing(ctx, callee, callee->inputs.at[position]);
}

static const Function *copier_of(Context *ctx, const Options *options, const Map *kernels, const Type *flat,
                                 Functions *copiers)
{
    for (int i = 0; i < copiers->count; i++)
        if (copiers->at[i]->outputs.at[0]->type == flat)
            return copiers->at[i];
    const char *name = string_printf(ctx, "store_state_%s_%" PRId64, dtype_name(flat->dtype), type_elements(ctx, flat));
    while (map_get_name(kernels, name))
        name = string_printf(ctx, "%s_", name);
    const Node *from = make_var(ctx, "next", flat);
    const Node *to = make_var(ctx, "state", flat);
    const Node *i = make_index_var(ctx, "i");
    const Node *store = make_store(ctx, to, NODES(i), make_load(ctx, from, NODES(i)));
    Function *copier = NEW(ctx, Function);
    *copier = (Function){name, ctx->origin, FORM_LOOPS, nodes_copy(ctx, NODES(from)), nodes_copy(ctx, NODES(to))};
    copier->body = make_for(ctx, (Loop){i, make_index(ctx, 0), flat->shape.at[0], store});
    function_set_property(ctx, copier, (Property){PROPERTY_SUMMARY, "Replaces a state, now that nothing needs it"});
    if (options->device_target)
        function_set_property(ctx, copier, (Property){PROPERTY_TARGET, options->target->name});
    PUSH(ctx, *copiers, copier);
    return copier;
}

/* With threads, the call joins the step at that time. Without, it is a step of its own before it. */
static Timetable with_call_at(Context *ctx, Timetable order, const Node *call, int time, bool has_threads)
{
    Timetable longer = {0};
    int position = 0;
    for (; position < order.count && order.at[position].time < time; position++)
        PUSH(ctx, longer, order.at[position]);
    PUSH(ctx, longer, (Ranked){call, time});
    for (; position < order.count; position++) {
        PUSH(ctx, longer, order.at[position]);
        LAST(longer).time += !has_threads;
    }
    return longer;
}

StateUpdates order_state_updates(Context *ctx, const Options *options, const Map *kernels, const Function *graph,
                                 int state_count, Timetable order, bool may_overlap)
{
    Function *updated = function_copy(ctx, graph);
    StateUpdates updates = {updated, order};
    for (int back = state_count; back > 0; back--) {
        const Node *old = graph->inputs.at[graph->inputs.count - back];
        int position = graph->results.count - back;
        const Node *next = graph->results.at[position], *call = producer_of(next);
        if (call->op != OP_CALL)
            continue; /* the planner refuses such a graph */
        int written = time_of(updates.order, call);
        LastReading read = last_reading(updates.order, old);
        bool is_in_place = read.call == call && read.operands == 1 && !options->device_target &&
                           may_overwrite(ctx, map_get_name(kernels, call->text), call, old, may_overlap);
        if (read.time < written || is_in_place)
            continue;
        const Type *flat = tensor_type(ctx, dtype_of(old), NODES(shape_product(ctx, shape_of(old))));
        const Function *copier = copier_of(ctx, options, kernels, flat, &updates.copiers);
        const Node *copy = graph_call(ctx, copier->name, NODES(next), next->type);
        updates.order = with_call_at(ctx, updates.order, copy, read.time + 1, options->threads > 1);
        updated->results = nodes_replace(ctx, updated->results, position, copy);
    }
    return updates;
}
