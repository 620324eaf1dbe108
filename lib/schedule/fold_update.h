/* The innermost statement of a fold's loops. */
#ifndef TENON_SCHEDULE_FOLD_UPDATE_H
#define TENON_SCHEDULE_FOLD_UPDATE_H

#include "schedule/nest.h"

/* The totals that one iteration works on: a load for each component. */
Nodes fold_elements(Context *ctx, const Nest *nest);

/* Combines one term into them. If threads share the fold, this is a block, for LowerCrossThreadReduction. */
const Node *fold_update(Context *ctx, const Nest *nest, const Fold *fold);

bool reduces_across_threads(const Nest *nest);

/* Whether threads share the fold, and no bound loop would put it in one launch with its initial values. */
bool needs_own_group(const Nest *nest);

#endif
