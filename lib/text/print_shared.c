/*
 * A constant, or a lambda that captures nothing, is not captured: each function that uses it has the very same node.
 * The text declares it once, in the innermost function that holds all of those.
 */
#include "text/printer.h"

/* A constant, a lambda or the outermost function, in the tree of the text. */
typedef struct Place {
    const Node *node;
    struct Place *outer;
    int depth, user_count;
    VECTOR(struct Place *) used;
} Place;

typedef struct Places {
    Map by_node;
    VECTOR(Place *) order; /* each after those that it uses */
} Places;

static Place *visit(Context *ctx, Places *places, const Node *node)
{
    Place *place = map_get(&places->by_node, node);
    if (place)
        return place;
    place = NEW(ctx, Place);
    place->node = node;
    map_put(ctx, &places->by_node, node, place);
    Nodes inside = node->function ? graph_nodes(ctx, node->function) : NO_NODES;
    for (int i = 0; i < inside.count; i++)
        if (inside.at[i]->op == OP_LAMBDA || inside.at[i]->op == OP_CONSTANT)
            PUSH(ctx, place->used, visit(ctx, places, inside.at[i]));
    PUSH(ctx, places->order, place);
    return place;
}

static Place *innermost_around(Place *a, Place *b)
{
    while (a != b) {
        if (a->depth > b->depth)
            a = a->outer;
        else
            b = b->outer;
    }
    return a;
}

Map place_shared_values(Context *ctx, const Function *graph)
{
    Places places = {0};
    const Node outermost = {.function = graph};
    visit(ctx, &places, &outermost);
    for (int i = places.order.count - 1; i >= 0; i--) {
        Place *user = places.order.at[i];
        user->depth = user->outer ? user->outer->depth + 1 : 0;
        for (int k = 0; k < user->used.count; k++) {
            Place *used = user->used.at[k];
            used->outer = used->user_count++ == 0 ? user : innermost_around(used->outer, user);
        }
    }
    Map shared = {0};
    for (int i = 0; i < places.order.count; i++) {
        const Place *place = places.order.at[i];
        if (place->user_count < 2)
            continue;
        const Function *home = place->outer->node->function;
        if (!map_get(&shared, home))
            map_put(ctx, &shared, home, NEW(ctx, NodeVector));
        PUSH(ctx, *(NodeVector *)map_get(&shared, home), place->node);
    }
    return shared;
}
