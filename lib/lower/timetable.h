/* The order in which a graph's calls run. */
#ifndef TENON_LOWER_TIMETABLE_H
#define TENON_LOWER_TIMETABLE_H

#include "ir/module.h"

typedef struct Ranked {
    const Node *call;
    int time, model_position, graph_position;
} Ranked;

typedef VECTOR(Ranked) Timetable;

/*
 * The model's own order, which a reader expects, as far as operands and effects allow; with threads, each as early as
 * it can be.
 */
Timetable order_calls(Context *ctx, const Function *graph, bool has_threads);

#endif
