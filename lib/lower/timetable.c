#include "lower/timetable.h"

#include <stdlib.h>

#include "graph/results.h"
#include "ir/rewrite.h"
#include "support/number.h"

static int earlier_first(const void *left, const void *right)
{
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->model_position != b->model_position)
        return a->model_position < b->model_position ? -1 : 1;
    return a->graph_position < b->graph_position ? -1 : a->graph_position > b->graph_position;
}

Timetable order_calls(Context *ctx, const Function *graph, bool has_threads)
{
    Nodes calls = calls_in(ctx, graph);
    Timetable order = {NEW_ARRAY(ctx, Ranked, calls.count), calls.count};
    Map ranks = {0}, previous_effects = {0};
    for (int i = 1; i < graph->effects.count; i++)
        map_put(ctx, &previous_effects, graph->effects.at[i], graph->effects.at[i - 1]);
    for (int i = 0; i < calls.count; i++) {
        Ranked *rank = &order.at[i];
        *rank = (Ranked){calls.at[i], .graph_position = i};
        map_put(ctx, &ranks, calls.at[i], rank);
        for (const Origin *origin = calls.at[i]->origin; origin; origin = origin->next)
            rank->model_position = (int)max_int(rank->model_position, origin->position);
        const Node *effect = map_get(&previous_effects, calls.at[i]);
        Nodes awaited = effect ? nodes_join(ctx, calls.at[i]->in, NODES(effect)) : calls.at[i]->in;
        for (int j = 0; j < awaited.count; j++) {
            const Ranked *operand = map_get(&ranks, producer_of(awaited.at[j]));
            rank->model_position = (int)max_int(rank->model_position, operand ? operand->model_position : 0);
            rank->time = (int)max_int(rank->time, operand && has_threads ? operand->time + 1 : 0);
        }
    }
    qsort(order.at, (size_t)order.count, sizeof(Ranked), earlier_first);
    for (int i = 0; i < order.count && !has_threads; i++)
        order.at[i].time = i;
    return order;
}
