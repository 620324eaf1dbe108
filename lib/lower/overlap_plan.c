/*
 * Time is finer here than in the plain layout: a step first reads its inputs, and then writes its output. So an input
 * that dies in a step is never alive together with that output, and only the layer's safe shifts keep the two apart.
 * A tensor that is used in parts is cut into bands, each of which lives only as long as the parts that cover it.
 */
#include "lower/overlap_plan.h"

#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "lower/tight_placement.h"
#include "support/number.h"

typedef struct Occupant {
    Slab slab;
    VECTOR(Lifetime) uses; /* each with the offset of the part that it uses */
} Occupant;

/* Where a handover takes place. */
typedef struct Site {
    Invocation *step;
    int input;
} Site;

typedef struct Survey {
    Context *ctx;
    int alignment;
    Map occupants; /* by tenant */
    Map shifts;    /* by the name of a kernel: a SafeShifts pointer for each input, or NULL until it is needed */
    Handovers handovers;
    VECTOR(Site) sites; /* one for each handover */
} Survey;

bool may_overlap(Context *ctx, const Options *options, const Module *module)
{
    bool is_wanted = options->target->is_microcontroller || options->has_ram_limit;
    for (int i = 0; i < module->functions.count && is_wanted; i++)
        is_wanted = !is_for_device(ctx, options, module->functions.at[i]);
    return is_wanted && options->threads <= 1 && !options->device_target;
}

static int reading_time(int step)
{
    return (2 * step) + 1;
}

static int writing_time(int step)
{
    return (2 * step) + 2;
}

/* NULL for what is not in the workspace. */
static Occupant *occupant_of(const Survey *survey, const Storage *storage)
{
    return map_get(&survey->occupants, storage->whole ? &storage->whole->tenant : &storage->tenant);
}

static Portion portion_of(const Survey *survey, const Storage *storage)
{
    return (Portion){&occupant_of(survey, storage)->slab, storage->start,
                     type_bytes(survey->ctx, storage->tenant.buffer->type)};
}

static void note_use(Survey *survey, const Storage *storage, int first, int last)
{
    Occupant *occupant = occupant_of(survey, storage);
    if (occupant)
        PUSH(survey->ctx, occupant->uses,
             (Lifetime){portion_of(survey, storage).bytes, first, last, .offset = storage->start});
}

static bool can_be_followed(const Survey *survey, const Invocation *step)
{
    const Function *kernel = step->callee;
    if (!kernel || kernel->form != FORM_LOOPS || kernel->outputs.count != 1 || is_planned(kernel) ||
        is_recursive_kernel(kernel) || function_property(kernel, PROPERTY_IS_IN_PLACE))
        return false;
    return shape_is_fixed(shape_of(kernel->outputs.at[0])) &&
           occupant_of(survey, step->arguments.at[kernel->inputs.count]);
}

static SafeShifts shifts_for(Survey *survey, const Function *kernel, int input)
{
    Context *ctx = survey->ctx;
    if (!map_get_name(&survey->shifts, kernel->name))
        map_put_name(ctx, &survey->shifts, kernel->name, NEW_ARRAY(ctx, SafeShifts *, kernel->inputs.count));
    SafeShifts **known = (SafeShifts **)map_get_name(&survey->shifts, kernel->name) + input;
    if (!*known) {
        *known = NEW(ctx, SafeShifts);
        **known = find_safe_shifts(ctx, kernel, kernel->inputs.at[input], survey->alignment);
    }
    return **known;
}

static bool may_hand_over(const Survey *survey, const Invocation *step, int input)
{
    if (input >= step->callee->inputs.count || input >= OVERWRITABLE_INPUT_BITS)
        return false;
    const Occupant *occupant = occupant_of(survey, step->arguments.at[input]);
    return occupant && occupant != occupant_of(survey, step->arguments.at[step->callee->inputs.count]) &&
           shape_is_fixed(shape_of(step->callee->inputs.at[input]));
}

static void survey_step(Survey *survey, Invocation *step)
{
    int reading = reading_time(step->time), writing = writing_time(step->time);
    bool is_followed = can_be_followed(survey, step);
    for (int i = 0; i < step->arguments.count; i++) {
        const Storage *argument = step->arguments.at[i];
        if (is_followed && may_hand_over(survey, step, i)) {
            Portion input = portion_of(survey, argument);
            Portion output = portion_of(survey, step->arguments.at[step->callee->inputs.count]);
            PUSH(survey->ctx, survey->handovers, (Handover){input, output, shifts_apart(input.bytes, output.bytes)});
            PUSH(survey->ctx, survey->sites, (Site){step, i});
            note_use(survey, argument, reading, reading);
        } else {
            note_use(survey, argument, is_followed && i == step->callee->inputs.count ? writing : reading, writing);
        }
    }
}

/* The band that begins at `start`, and ends where the next use begins or ends. Its `last` is -1 if nothing uses it. */
static Lifetime band_from(const Occupant *occupant, int64_t start)
{
    int64_t end = occupant->slab.bytes;
    Lifetime band = {.first = INT32_MAX, .last = -1, .offset = start};
    for (int i = 0; i < occupant->uses.count; i++) {
        const Lifetime *use = &occupant->uses.at[i];
        if (use->offset > start) {
            end = min_int(end, use->offset);
        } else if (use->offset + use->bytes > start) {
            end = min_int(end, use->offset + use->bytes);
            band.first = (int)min_int(band.first, use->first);
            band.last = (int)max_int(band.last, use->last);
        }
    }
    band.bytes = end - start;
    return band;
}

static void cut_into_bands(Context *ctx, Occupant *occupant)
{
    for (int64_t start = 0; start < occupant->slab.bytes;) {
        Lifetime band = band_from(occupant, start);
        if (band.last >= 0)
            PUSH(ctx, occupant->slab.bands, band);
        start += band.bytes;
    }
}

/* The caller writes the entry's inputs before the first step, and reads its outputs after the last. */
static void add_occupants(Survey *survey, Tenants tenants, const Function *entry, int end_time)
{
    Context *ctx = survey->ctx;
    Map inputs = set_of_nodes(ctx, entry->inputs), outputs = set_of_nodes(ctx, entry->outputs);
    for (int i = 0; i < tenants.count; i++) {
        const Lifetime *plain = &tenants.at[i]->lifetime;
        Occupant *occupant = NEW(ctx, Occupant);
        occupant->slab = (Slab){plain->bytes, plain->dtype, .offset = plain->offset};
        if (map_get(&inputs, tenants.at[i]->buffer))
            PUSH(ctx, occupant->uses, (Lifetime){plain->bytes, 0, 0});
        if (map_get(&outputs, tenants.at[i]->buffer))
            PUSH(ctx, occupant->uses, (Lifetime){plain->bytes, end_time, end_time});
        map_put(ctx, &survey->occupants, tenants.at[i], occupant);
    }
}

/* Following a layer's loops takes time, which is not spent on a step that has plenty of room. */
static void allow_overlap_where_crowded(Survey *survey, Ints live, int64_t peak)
{
    for (int i = 0; i < survey->handovers.count; i++) {
        Handover *handover = &survey->handovers.at[i];
        Site site = survey->sites.at[i];
        int reading = reading_time(site.step->time);
        if (reading < live.count && live.at[reading] + handover->output.bytes > peak / 2)
            handover->shifts = shifts_for(survey, site.step->callee, site.input);
    }
}

/* Notes them in their steps, and in the kernels that those invoke. */
static void record_overlaps(const Survey *survey, Module *module)
{
    Context *ctx = survey->ctx;
    Map inputs = {0}; /* by the name of a kernel: the bits of all its steps */
    for (int i = 0; i < survey->handovers.count; i++) {
        Invocation *step = survey->sites.at[i].step;
        if (!portions_overlap(survey->handovers.at[i].input, survey->handovers.at[i].output))
            continue;
        step->overlapping_inputs |= (int64_t)1 << survey->sites.at[i].input;
        if (!map_get_name(&inputs, step->callee->name))
            map_put_name(ctx, &inputs, step->callee->name, NEW(ctx, int64_t));
        *(int64_t *)map_get_name(&inputs, step->callee->name) |= step->overlapping_inputs;
    }
    for (int i = 0; i < module->functions.count; i++) {
        const int64_t *bits = map_get_name(&inputs, module->functions.at[i]->name);
        if (!bits)
            continue;
        Function *kernel = function_copy(ctx, module->functions.at[i]);
        const Property *earlier = function_property(kernel, PROPERTY_OVERLAPPING_INPUTS);
        function_set_property(
            ctx, kernel, (Property){PROPERTY_OVERLAPPING_INPUTS, .number = *bits | (earlier ? earlier->number : 0)});
        module->functions.at[i] = kernel;
    }
}

WorkspaceSize overlap_tenants(Context *ctx, const Options *options, Module *module, const Function *entry,
                              Tenants tenants, Invocations steps, WorkspaceSize size)
{
    Survey survey = {ctx, options->target->alignment};
    add_occupants(&survey, tenants, entry, reading_time(steps.count > 0 ? LAST(steps).time + 1 : 0));
    for (int i = 0; i < steps.count; i++)
        survey_step(&survey, &steps.at[i]);
    Slabs slabs = {0};
    for (int i = 0; i < tenants.count; i++) {
        Occupant *occupant = map_get(&survey.occupants, tenants.at[i]);
        cut_into_bands(ctx, occupant);
        PUSH(ctx, slabs, &occupant->slab);
    }

    Lifetimes bands = all_bands(ctx, slabs);
    int64_t peak = peak_live_bytes(ctx, bands);
    allow_overlap_where_crowded(&survey, live_bytes_by_step(ctx, bands), peak);
    int64_t bytes = place_tightly(ctx, slabs, survey.handovers, survey.alignment, fixed_size(ctx, size.bytes));
    for (int i = 0; i < tenants.count; i++) {
        tenants.at[i]->lifetime.offset = slabs.at[i]->offset;
        tenants.at[i]->offset = make_index(ctx, slabs.at[i]->offset);
    }
    record_overlaps(&survey, module);
    return (WorkspaceSize){make_index(ctx, bytes), peak};
}
