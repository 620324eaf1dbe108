/*
 * Buffers are placed one by one, each as low as it fits, largest first. If the result is above the lower bound, a
 * buffer that ended up too high is moved to the front of the order, and it is tried again.
 *
 * That compares every pair, so very many buffers take turns in slots instead.
 */
#include "lower/placement.h"

#include <stdlib.h>
#include <string.h>

#include "support/map.h"
#include "support/number.h"

/* Bounds the comparisons spent on further attempts, so that large models still compile quickly. */
enum { SEARCH_BUDGET = 20 * 1000 * 1000, MAX_ATTEMPTS = 400, MAX_SEARCHED_BUFFERS = 8192 };

Ints live_bytes_by_step(Context *ctx, Lifetimes buffers)
{
    int64_t steps = 0;
    for (int i = 0; i < buffers.count; i++)
        steps = max_int(steps, buffers.at[i]->last + 1);
    int64_t *changes = NEW_ARRAY(ctx, int64_t, steps + 1);
    for (int i = 0; i < buffers.count; i++) {
        changes[buffers.at[i]->first] += buffers.at[i]->bytes;
        changes[buffers.at[i]->last + 1] -= buffers.at[i]->bytes;
    }
    for (int64_t step = 1; step < steps; step++)
        changes[step] = checked_add(ctx, changes[step - 1], changes[step]);
    return (Ints){changes, (int)steps};
}

int64_t peak_live_bytes(Context *ctx, Lifetimes buffers)
{
    Ints live = live_bytes_by_step(ctx, buffers);
    int64_t peak = 0;
    for (int step = 0; step < live.count; step++)
        peak = max_int(peak, live.at[step]);
    return peak;
}

bool may_share_space(DType a, DType b)
{
    return a == b || dtype_bytes(a) == 1 || dtype_bytes(b) == 1;
}

static bool must_stay_apart(const Lifetime *a, const Lifetime *b)
{
    return !may_share_space(a->dtype, b->dtype) || a->group != b->group || (a->first <= b->last && b->first <= a->last);
}

/* `by_offset` is room for the buffers placed so far, which it keeps sorted. */
static int64_t place_in_order(Lifetime **order, Lifetime **by_offset, int count, int alignment)
{
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        Lifetime *buffer = order[i];
        buffer->offset = 0;
        for (int j = 0; j < i && by_offset[j]->offset < buffer->offset + buffer->bytes; j++)
            if (must_stay_apart(buffer, by_offset[j]))
                buffer->offset =
                    max_int(buffer->offset, round_up(by_offset[j]->offset + by_offset[j]->bytes, alignment));
        int position = i;
        for (; position > 0 && by_offset[position - 1]->offset > buffer->offset; position--)
            by_offset[position] = by_offset[position - 1];
        by_offset[position] = buffer;
        total = max_int(total, buffer->offset + buffer->bytes);
    }
    return total;
}

/* Until the first placement, `offset` holds a buffer's position in the list, which breaks ties. */
static int larger_first(const void *left, const void *right)
{
    const Lifetime *a = *(Lifetime *const *)left;
    const Lifetime *b = *(Lifetime *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return a->offset < b->offset ? -1 : a->offset > b->offset;
}

/* Moves earlier one of the buffers that end above `goal`. Varying which, and how far, keeps the search from cycling. */
static void promote_one(Lifetime **order, int count, int64_t goal, uint32_t *random)
{
    *random = *random * 1664525U + 1013904223U;
    int chosen = (int)((*random >> 8) % (uint32_t)count);
    while (order[chosen]->offset + order[chosen]->bytes <= goal)
        chosen = (chosen + 1) % count;
    int destination = *random >> 31 ? 0 : (int)((*random >> 16) % (uint32_t)(chosen + 1));
    Lifetime *buffer = order[chosen];
    memmove(&order[destination + 1], &order[destination], (size_t)(chosen - destination) * sizeof(Lifetime *));
    order[destination] = buffer;
}

typedef struct Slot {
    int64_t bytes, offset;
    struct Slot *next_free;
} Slot;

/* A buffer takes its slot at an even time, and leaves it at an odd one. */
typedef struct Move {
    int64_t time;
    int buffer;
} Move;

static int earlier_move_first(const void *left, const void *right)
{
    const Move *a = left;
    const Move *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->buffer < b->buffer ? -1 : a->buffer > b->buffer;
}

static const Move *moves_in_order(Context *ctx, Lifetimes buffers)
{
    Move *moves = NEW_ARRAY(ctx, Move, 2 * buffers.count);
    for (int i = 0; i < buffers.count; i++) {
        moves[i] = (Move){2 * (int64_t)buffers.at[i]->first, i};
        moves[buffers.count + i] = (Move){(2 * (int64_t)buffers.at[i]->last) + 1, i};
    }
    qsort(moves, 2 * (size_t)buffers.count, sizeof *moves, earlier_move_first);
    return moves;
}

/* The head of a list. A slot serves one type and one group, and sizes within a factor of two. */
static Slot *free_slots_for(Context *ctx, Map *lists, const Lifetime *buffer)
{
    int64_t key[] = {buffer->dtype, buffer->group, 1};
    while (key[2] < buffer->bytes)
        key[2] *= 2;
    if (!map_get_bytes(lists, key, sizeof key))
        map_put_bytes(ctx, lists, key, sizeof key, NEW(ctx, Slot));
    return map_get_bytes(lists, key, sizeof key);
}

static int64_t place_in_slots(Context *ctx, Lifetimes buffers, int alignment)
{
    const Move *moves = moves_in_order(ctx, buffers);
    Slot *slots = NEW_ARRAY(ctx, Slot, buffers.count), **taken = NEW_ARRAY(ctx, Slot *, buffers.count);
    int slot_count = 0;
    Map free_lists = {0};
    for (int i = 0; i < 2 * buffers.count; i++) {
        const Lifetime *buffer = buffers.at[moves[i].buffer];
        Slot *head = free_slots_for(ctx, &free_lists, buffer), **slot = &taken[moves[i].buffer];
        if (moves[i].time % 2 == 0) {
            *slot = head->next_free ? head->next_free : &slots[slot_count++];
            head->next_free = (*slot)->next_free;
            (*slot)->bytes = max_int((*slot)->bytes, buffer->bytes);
        } else {
            (*slot)->next_free = head->next_free;
            head->next_free = *slot;
        }
    }
    int64_t total = 0;
    for (int i = 0; i < slot_count; i++) {
        slots[i].offset = round_up(total, alignment);
        total = checked_add(ctx, slots[i].offset, slots[i].bytes);
    }
    for (int i = 0; i < buffers.count; i++)
        buffers.at[i]->offset = taken[i]->offset;
    return total;
}

int64_t place_buffers(Context *ctx, Lifetimes buffers, int alignment)
{
    int count = buffers.count;
    if (count == 0 || count > MAX_SEARCHED_BUFFERS)
        return place_in_slots(ctx, buffers, alignment);
    Lifetime **order = arena_copy(ctx, buffers.at, (size_t)count, sizeof(Lifetime *));
    Lifetime **by_offset = NEW_ARRAY(ctx, Lifetime *, count);
    for (int i = 0; i < count; i++)
        order[i]->offset = i;
    qsort(order, (size_t)count, sizeof(Lifetime *), larger_first);

    int64_t goal = peak_live_bytes(ctx, buffers);
    int64_t attempts = min_int(MAX_ATTEMPTS, SEARCH_BUDGET / count / count);
    Lifetime **best_order = arena_copy(ctx, order, (size_t)count, sizeof(Lifetime *));
    int64_t best = place_in_order(order, by_offset, count, alignment);
    bool is_best_placed = true;
    uint32_t random = 1;
    for (int64_t attempt = 0; attempt < attempts && best > goal; attempt++) {
        promote_one(order, count, goal, &random);
        int64_t total = place_in_order(order, by_offset, count, alignment);
        is_best_placed = total < best;
        if (is_best_placed) {
            best = total;
            memcpy(best_order, order, (size_t)count * sizeof(Lifetime *));
        }
    }
    return is_best_placed ? best : place_in_order(best_order, by_offset, count, alignment);
}
