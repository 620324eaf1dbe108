/* For passes that write stages of their own. */
#ifndef TENON_SCHEDULE_NEW_STAGES_H
#define TENON_SCHEDULE_NEW_STAGES_H

#include "schedule/automatic.h"

/* A stage in the making. */
typedef struct StageAxes {
    NodeVector vars, sizes;
} StageAxes;

const Node *add_axis(Context *ctx, StageAxes *axes, const char *name, const Node *size); /* gives its variable */
const Node *add_fixed_axis(Context *ctx, StageAxes *axes, const char *name, int64_t size);
const Node *stage_over(Context *ctx, const char *name, const StageAxes *axes, const Node *value);

#endif
