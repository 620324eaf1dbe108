/* Updating a model's state in place: no layer may overwrite a state while another still needs its old value. */
#ifndef TENON_LOWER_STATE_UPDATES_H
#define TENON_LOWER_STATE_UPDATES_H

#include "ir/call_graph.h"
#include "lower/timetable.h"
#include "pipeline/options.h"
#include "support/map.h"

typedef struct StateUpdates {
    const Function *graph; /* with a copy as the result for each state that cannot be written directly */
    Timetable order;       /* with each copy just after the last use of the old value */
    Functions copiers;     /* the kernels that the copies call */
} StateUpdates;

/*
 * For an entry whose last `state_count` inputs and outputs are states. Afterwards, the call that gives a state either
 * comes after all that read it, or is the last of them and may overwrite that input. `kernels` has the callees by name.
 * `may_overlap` is as in lower/overlap_plan.h.
 */
StateUpdates order_state_updates(Context *ctx, const Options *options, const Map *kernels, const Function *graph,
                                 int state_count, Timetable order, bool may_overlap);

#endif
