/* Computing a stage inside a loop of another, only as much of it as one iteration needs. */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "schedule/primitives.h"

/*
 * The loops that run between the start of one iteration of the host's loop `at` and the reader's innermost body, after
 * those further out whose iterations share the guest.
 */
static LoopVector loops_within(Context *ctx, const Nest *host, int at, const Nest *reader, const Nest *guest)
{
    LoopVector reversed = {0};
    int last = reader->loops.count - 1;
    const Nest *nest = reader;
    for (; nest && nest != host; nest = nest->host) {
        for (int i = last; i >= 0; i--)
            PUSH(ctx, reversed, nest->loops.at[i]);
        last = nest->host ? loop_position(nest->host, nest->host_loop) : -1;
    }
    if (!nest || last < at)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" also reads \"%s\", and does not run inside that loop; place it first",
             stage_name(reader), stage_name(guest));
    LoopVector loops = sharing_loops(ctx, guest);
    for (int i = at + 1; i <= last; i++)
        PUSH(ctx, loops, host->loops.at[i]);
    for (int i = reversed.count - 1; i >= 0; i--)
        PUSH(ctx, loops, reversed.at[i]);
    return loops;
}

/* On each axis of the guest, what its readers need during one iteration of the host's loop `at`. */
static Span *needed_spans(Scheduler *scheduler, const Nest *guest, const Nest *host, int at)
{
    Context *ctx = scheduler->ctx;
    const Node *buffer = access_buffer(guest->stage);
    Span *spans = NEW_ARRAY(ctx, Span, rank_of(buffer));
    bool is_read = false;
    for (int i = 0; i < scheduler->nests.count; i++) {
        const Nest *reader = scheduler->nests.at[i];
        Nodes loads = loads_of_stage(ctx, stored_value(reader->stage), guest);
        if (loads.count == 0)
            continue;
        is_read = true;
        LoopVector loops = loops_within(ctx, host, at, reader, guest);
        for (int j = 0; j < loads.count; j++)
            for (int axis = 0; axis < rank_of(buffer); axis++)
                span_include(ctx, &spans[axis], in_loop_terms(ctx, reader, access_indices(loads.at[j]).at[axis]),
                             &loops);
    }
    if (!is_read)
        fail(ctx, TENON_INVALID_INPUT, "no stage reads \"%s\"", stage_name(guest));
    return spans;
}

static void check_placement(Scheduler *scheduler, const Nest *guest, const Nest *host, int at)
{
    Context *ctx = scheduler->ctx;
    const Node *buffer = access_buffer(guest->stage);
    if (is_output(scheduler, guest) || guest == host)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" is needed whole, so it cannot be computed at that loop", buffer->name);
    require_no_extern_reader(scheduler, guest, "compute_at");
    if (guest->is_reshaped || guest->has_guests || guest->host)
        fail(ctx, TENON_INVALID_INPUT, "compute_at gives \"%s\" new loops, so it must be the first step on them",
             buffer->name);
    if (at >= host->loops.count - host->tile_loops)
        fail(ctx, TENON_INVALID_INPUT, "that loop of \"%s\" has been replaced by a tile", stage_name(host));
    for (int i = 0; i <= at; i++)
        if (loads_of_stage(ctx, host->loops.at[i].end, guest).count > 0)
            fail(ctx, TENON_INVALID_INPUT, "\"%s\" gives the length of \"%s\", so it must come before that loop",
                 buffer->name, host->loops.at[i].var->name);
    const Node *value = stored_value(host->stage);
    bool starts_fold = value->op == OP_FOLD && loads_of_stage(ctx, fold_parts(ctx, value).initial, guest).count > 0;
    for (int i = 0; i <= at && starts_fold; i++)
        if (is_reducing(host, host->loops.at[i].var))
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" gives \"%s\" its initial value, so it must come before the reduction", buffer->name,
                 stage_name(host));
}

/* Whether `index` is where the host itself is on an axis of this size, as its guards have shown by its loop `at`. */
static bool is_guarded_by_host(Context *ctx, const Nest *host, int at, const Node *index, const Node *size)
{
    Nodes variables = find_nodes(ctx, index, OP_VAR);
    for (int i = 0; i < host->guards.count; i++) {
        bool comes_later = false;
        for (int j = at + 1; j < host->loops.count; j++)
            comes_later |= contains(ctx, host->guards.at[i], host->loops.at[j].var);
        if (comes_later && contains_any(ctx, host->guards.at[i], variables))
            return false;
    }
    Nodes shape = shape_of(access_buffer(host->stage));
    for (int axis = 0; axis < shape.count; axis++)
        if (index_equal(ctx, shape.at[axis], size) && index_equal(ctx, host->positions.at[axis], index))
            return true;
    return false;
}

void step_compute_at(Scheduler *scheduler, Nest *guest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    Nest *host = find_nest(scheduler, step->names.at[0]);
    int at = find_loop(ctx, host, step->names.at[1]);
    check_placement(scheduler, guest, host, at);
    guest->host = host;
    guest->host_loop = host->loops.at[at].var;
    const Span *spans = needed_spans(scheduler, guest, host, at);

    for (int axis = 0; axis < rank_of(access_buffer(guest->stage)); axis++) {
        Loop *loop = &guest->loops.at[axis];
        Extent extent = span_extent(ctx, &spans[axis], loop->end);
        const Node *position = index_op(ctx, OP_ADD, extent.start, loop->var);
        bool is_implied = is_int(extent.length, 1) && is_guarded_by_host(ctx, host, at, extent.start, loop->end);
        NodeVector *guards = is_implied ? &guest->implied_guards : &guest->guards;
        const Node *tested = is_implied ? extent.start : position;
        PUSH(ctx, *guards, make_likely(ctx, OP_GE, tested, loop->begin));
        PUSH(ctx, *guards, make_likely(ctx, OP_LT, tested, loop->end));
        guest->positions = nodes_replace(ctx, guest->positions, axis, position);
        loop->end = extent.length;
    }
    substitute_in_lengths(ctx, guest, guest->axes, guest->positions);
    host->has_guests = true;
}
