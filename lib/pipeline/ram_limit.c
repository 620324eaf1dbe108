/*
 * Estimates only propose cuttings: each is judged by lowering and planning it. A few that go furthest decide whether
 * the model fits at all. They do not depend on the limit, so the least that they need is a limit that is met, and one
 * byte less is not. If one fits, a bisection finds a cheaper one that does.
 */
#include "pipeline/ram_limit.h"

#include <inttypes.h>

#include "graph/cuttings.h"
#include "graph/strips.h"
#include "ir/rewrite.h"
#include "lower/overlap_plan.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "schedule/layer_schedule.h"
#include "support/number.h"
#include "support/text.h"

/* For the saved registers, spilled values and arguments of the entry, a layer and what that calls. */
enum { FRAME_BYTES = 512 };

/* newlib keeps errno in a structure of nearly this size, which its mathematical functions link in. */
enum { ERRNO_BYTES = 1088 };

/* The local arrays that are in scope at once, in a statement and in what it invokes. `known` has counters by function.
 */
static int64_t local_bytes(Context *ctx, const Module *module, const Node *statement, Map *known)
{
    if (statement->op == OP_INVOKE) {
        const Function *callee = module_find(module, statement->text);
        bool is_new = !map_get(known, callee);
        int *bytes = map_counter(ctx, known, callee);
        if (is_new && callee->body)
            *bytes = (int)min_int(local_bytes(ctx, module, callee->body, known), INT32_MAX);
        return *bytes;
    }
    int64_t declared = 0, inner = 0;
    for (int i = 0; i < statement->in.count; i++) {
        const Node *part = statement->in.at[i];
        if (part->op == OP_ALLOCATE && is_local_array(ctx, part))
            declared += type_bytes(ctx, part->in.at[0]->type);
        else if (part->type->kind == TYPE_STATEMENT)
            inner = max_int(inner, local_bytes(ctx, module, part, known));
    }
    return declared + inner;
}

/* A compiler keeps the addresses that every strip passes in the entry's frame: those of weights, and of some tensors.
 */
static int64_t kept_address_bytes(Context *ctx, const Function *entry)
{
    enum { BYTES_PER_CONSTANT = 8 };
    Nodes invokes = calls_in(ctx, entry);
    Map uses = {0};
    int64_t repeated = 0;
    for (int i = 0; i < invokes.count; i++)
        for (int j = 0; j < invokes.at[i]->in.count; j++)
            repeated +=
                invokes.at[i]->in.at[j]->op == OP_CONSTANT && ++*map_counter(ctx, &uses, invokes.at[i]->in.at[j]) == 2;
    return repeated * BYTES_PER_CONSTANT;
}

static bool may_set_errno(const Node *node)
{
    bool only_rounds = node->op == OP_FLOOR || node->op == OP_CEIL || node->op == OP_RINT;
    return (op_has(node->op, TRAIT_LIBM) && !only_rounds) || (node->op == OP_REM && dtype_is_float(dtype_of(node)));
}

static bool needs_errno(Context *ctx, const Module *module)
{
    for (int i = 0; i < module->functions.count; i++) {
        const Node *body = module->functions.at[i]->body;
        Nodes nodes = body ? subnodes(ctx, body) : NO_NODES;
        for (int j = 0; j < nodes.count; j++)
            if (may_set_errno(nodes.at[j]))
                return true;
    }
    return false;
}

RamUse ram_use(Context *ctx, const Options *options, const Module *lowered)
{
    const Function *entry = module_entry(lowered);
    RamUse use = {type_bytes(ctx, entry->scratch.at[0]->type)};
    for (int i = 1; i < entry->scratch.count; i++)
        use.other += type_bytes(ctx, entry->scratch.at[i]->type);
    for (int i = 0; i < lowered->states.count; i++)
        use.other += round_up(type_bytes(ctx, lowered->states.at[i].variable->type), sizeof(int64_t));
    use.library = options->target->is_microcontroller && needs_errno(ctx, lowered) ? ERRNO_BYTES : 0;
    use.stack = FRAME_BYTES + kept_address_bytes(ctx, entry) + local_bytes(ctx, lowered, entry->body, &(Map){0});
    return use;
}

int64_t ram_total(RamUse use)
{
    return use.workspace + use.other + use.library + use.stack;
}

typedef struct Fitter {
    Context *ctx;
    const Module *graphs; /* as they are before FuseOps */
    PassList later_passes;
    Lineup lineup;
    Options quiet; /* prints nothing about the attempts */
    RamUse least;
    Cuts chosen;
    const Module *lowered; /* with those; NULL until some fit */
} Fitter;

/* --schedule names the uncut model's layers, and those that are cut go by other names. */
static const Options *with_optional_schedules(Context *ctx, const Options *options)
{
    if (!options->schedules)
        return options;
    LayerSchedules *schedules = arena_copy(ctx, options->schedules, 1, sizeof *schedules);
    schedules->may_be_unused = true;
    Options *copy = options_copy(ctx, options);
    copy->schedules = schedules;
    return copy;
}

static const Module *lower_with_cuts(const Fitter *fitter, const Options *options, Cuts cuts)
{
    Context *ctx = fitter->ctx;
    const Module *module = fitter->graphs;
    if (cuts.count > 0) {
        const Pass *slices_of_weights = &fold_constants_pass;
        options = with_optional_schedules(ctx, options);
        module = cut_into_strips(ctx, module, &fitter->lineup, cuts);
        module = run_passes(ctx, &fitter->quiet, module, (PassList){&slices_of_weights, 1, 1});
    }
    return run_passes(ctx, options, module, fitter->later_passes);
}

/* If the cuts fit, they become the choice. */
static bool attempt(Fitter *fitter, Cuts cuts)
{
    const Module *lowered = lower_with_cuts(fitter, &fitter->quiet, cuts);
    RamUse use = ram_use(fitter->ctx, &fitter->quiet, lowered);
    if (cuts.count == 0 || ram_total(use) < ram_total(fitter->least))
        fitter->least = use;
    if (ram_total(use) > fitter->quiet.ram_limit)
        return false;
    fitter->chosen = cuts;
    fitter->lowered = lowered;
    return true;
}

/* The first that has the lowest estimate. */
static int lowest_rung(Cuttings ladder, Outlook outlook)
{
    int lowest = 0;
    for (int i = 0; i < ladder.count; i++)
        lowest = ladder.at[i].peak[outlook] < ladder.at[lowest].peak[outlook] ? i : lowest;
    return lowest;
}

static bool fit_on_ladder(Fitter *fitter, Cuttings ladder, Outlook outlook)
{
    int fitting = lowest_rung(ladder, outlook), failing = 0;
    if (fitting == 0 || !attempt(fitter, ladder.at[fitting].cuts)) {
        failing = fitting;
        fitting = ladder.count - 1;
        if (fitting == failing || !attempt(fitter, ladder.at[fitting].cuts))
            return false;
    }
    while (failing + 1 < fitting && ladder.at[failing + 1].peak[WITH_OVERLAP] > fitter->quiet.ram_limit)
        failing++;
    while (failing + 1 < fitting) {
        int middle = (failing + fitting) / 2;
        *(attempt(fitter, ladder.at[middle].cuts) ? &fitting : &failing) = middle;
    }
    return true;
}

/* The outlook that foresaw the uncut model's needs better goes first. */
static void fit_in_strips(Fitter *fitter)
{
    Cuttings ladders[OUTLOOK_COUNT];
    fitter->lineup = line_up(fitter->ctx, fitter->graphs);
    propose_cuttings(fitter->ctx, &fitter->lineup, ladders);
    bool has_overlap = fitter->least.workspace < ladders[WITHOUT_OVERLAP].at[0].peak[WITHOUT_OVERLAP];
    Outlook first = has_overlap ? WITH_OVERLAP : WITHOUT_OVERLAP, second = has_overlap ? WITHOUT_OVERLAP : WITH_OVERLAP;
    if (!fit_on_ladder(fitter, ladders[first], first))
        fit_on_ladder(fitter, ladders[second], second);
}

static _Noreturn void refuse(Context *ctx, const Options *options, RamUse least)
{
    Text others = {ctx};
    if (least.other > 0)
        text_printf(&others, ", %" PRId64 " of state and arenas", least.other);
    if (least.library > 0)
        text_printf(&others, ", %" PRId64 " for the C library", least.library);
    fail(ctx, TENON_UNSUPPORTED,
         "the model does not fit in %" PRId64 " bytes of RAM; the least that it can reach is --ram-limit %" PRId64
         ": %" PRId64 " bytes of workspace with the inputs and outputs%s, and %" PRId64 " left for the stack",
         options->ram_limit, ram_total(least), least.workspace, text_string(&others), least.stack);
}

const Module *run_passes_within_limit(Context *ctx, const Options *options, const Module *model, PassList passes)
{
    position_of_pass(ctx, passes, &plan_memory_pass, "--ram-limit");
    int fusing = position_of_pass(ctx, passes, &fuse_pass, "--ram-limit");
    Fitter fitter = {ctx,
                     run_passes(ctx, options, model, (PassList){passes.at, fusing}),
                     {passes.at + fusing, passes.count - fusing},
                     .quiet = *options};
    fitter.quiet.print = NULL;
    if (!may_overlap(ctx, options, fitter.graphs))
        fail(ctx, TENON_BAD_USAGE, "--ram-limit is for one thread of a CPU; leave out %s",
             options->threads > 1 ? "--threads" : "the device");
    if (!attempt(&fitter, (Cuts){0}) && module_entry(fitter.graphs)->form == FORM_GRAPH)
        fit_in_strips(&fitter);
    if (!fitter.lowered)
        refuse(ctx, options, fitter.least);
    bool is_watched = options->print_after.count > 0 || options->print_diff.count > 0 || options->time_passes;
    return is_watched ? lower_with_cuts(&fitter, options, fitter.chosen) : fitter.lowered;
}
