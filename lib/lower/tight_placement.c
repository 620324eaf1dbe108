/*
 * A bisection on the size. For each size, slabs are placed in the order in which they come alive, each as low or as
 * high as it fits, going back at a dead end. Those two places leave the most room for what follows: a layer's output
 * tends to start a little below its input, so a chain drifts downwards until there is room to jump back up.
 */
#include "lower/tight_placement.h"

#include <stdlib.h>
#include <string.h>

#include "support/map.h"
#include "support/number.h"

/* Work is counted in the slabs and the ranges that are looked at. */
enum { MAX_SLABS = 8192, ATTEMPT_BUDGET = 1 << 20, TOTAL_BUDGET = 1 << 25, DEAD_END_SLOTS = 1 << 15 };

/* Offsets at which a slab may not lie. Both ends are included. */
typedef struct Barred {
    int64_t low, high;
} Barred;

/* It bars a range that is relative to the offset of an earlier slab. */
typedef struct Rule {
    int other;
    Barred range;
    const bool *is_in_force; /* NULL if it always is */
} Rule;

typedef struct Item {
    Slab *slab;
    int first, last; /* the steps of all its bands */
    int position;    /* in the caller's list */
    VECTOR(Rule) rules;
    int last_ruled;     /* the last item that has a rule about this one */
    IntVector releases; /* the items for which this is that last one */

    int64_t offset, best_offset;
    int64_t other_offset; /* that is still to be tried; or -1 */
    uint64_t situation;   /* a hash of the offsets that matter to this item and the later ones */
} Item;

typedef struct Search {
    Context *ctx;
    Item *items;
    int count, alignment;
    Map items_by_slab;
    bool has_clashing_types;
    VECTOR(Barred) barred;
    uint64_t *dead_ends; /* hashes of the situations that led nowhere */
    int64_t work;
} Search;

bool portions_overlap(Portion a, Portion b)
{
    int64_t a_start = a.slab->offset + a.start, b_start = b.slab->offset + b.start;
    return max_int(a_start, b_start) < min_int(a_start + a.bytes, b_start + b.bytes);
}

Lifetimes all_bands(Context *ctx, Slabs slabs)
{
    Lifetimes bands = {0};
    for (int i = 0; i < slabs.count; i++)
        for (int j = 0; j < slabs.at[i]->bands.count; j++)
            PUSH(ctx, bands, &slabs.at[i]->bands.at[j]);
    return bands;
}

static int earlier_item_first(const void *left, const void *right)
{
    const Item *a = left;
    const Item *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

static Item *sorted_items(Context *ctx, Slabs slabs)
{
    Item *items = NEW_ARRAY(ctx, Item, slabs.count);
    for (int i = 0; i < slabs.count; i++) {
        items[i] = (Item){slabs.at[i], INT32_MAX, .position = i};
        for (int j = 0; j < slabs.at[i]->bands.count; j++) {
            items[i].first = (int)min_int(items[i].first, slabs.at[i]->bands.at[j].first);
            items[i].last = (int)max_int(items[i].last, slabs.at[i]->bands.at[j].last);
        }
    }
    qsort(items, (size_t)slabs.count, sizeof *items, earlier_item_first);
    return items;
}

/* Bars the offset of item `a`, less that of item `b`, from lying strictly between two values. */
static void bar_between(Search *search, int a, int b, int64_t below, int64_t above, const bool *is_in_force)
{
    if (a < b) {
        bar_between(search, b, a, -above, -below, is_in_force);
        return;
    }
    if (above - below < 2)
        return;
    Item *item = &search->items[a];
    Rule *last = item->rules.count > 0 ? &LAST(item->rules) : NULL;
    if (last && last->other == b && last->is_in_force == is_in_force && below <= last->range.high &&
        above >= last->range.low)
        last->range = (Barred){min_int(last->range.low, below + 1), max_int(last->range.high, above - 1)};
    else
        PUSH(search->ctx, item->rules, (Rule){b, {below + 1, above - 1}, is_in_force});
    search->items[b].last_ruled = (int)max_int(search->items[b].last_ruled, a);
}

static void keep_bands_apart(Search *search, int a, int b)
{
    const Slab *later = search->items[a].slab, *earlier = search->items[b].slab;
    for (int i = 0; i < later->bands.count; i++) {
        for (int j = 0; j < earlier->bands.count; j++) {
            const Lifetime *x = &later->bands.at[i], *y = &earlier->bands.at[j];
            if (x->first <= y->last && y->first <= x->last && x->bytes > 0 && y->bytes > 0)
                bar_between(search, a, b, y->offset - x->offset - x->bytes, y->offset + y->bytes - x->offset, NULL);
        }
    }
}

static int item_of(const Search *search, const Slab *slab)
{
    return (int)((const Item *)map_get(&search->items_by_slab, slab) - search->items);
}

static void keep_to_shifts(Search *search, const Handover *handover, SafeShifts shifts, const bool *is_in_force)
{
    int input = item_of(search, handover->input.slab), output = item_of(search, handover->output.slab);
    int64_t starts = handover->input.start - handover->output.start;
    for (int i = 0; i <= shifts.between.count; i++)
        bar_between(search, output, input, starts + (i == 0 ? shifts.below : shifts.between.at[i - 1]),
                    starts + (i == shifts.between.count ? shifts.above : shifts.between.at[i]), is_in_force);
}

/* False if so many are alive together that no attempt could even read the rules. */
static bool keep_living_apart(Search *search)
{
    IntVector alive = {0};
    int64_t pairs = 0;
    for (int a = 0; a < search->count && pairs <= ATTEMPT_BUDGET; a++) {
        int kept = 0;
        for (int i = 0; i < alive.count; i++)
            if (search->items[alive.at[i]].last >= search->items[a].first)
                alive.at[kept++] = alive.at[i];
        alive.count = kept;
        for (int i = 0; i < alive.count; i++)
            keep_bands_apart(search, a, (int)alive.at[i]);
        pairs += alive.count;
        PUSH(search->ctx, alive, a);
    }
    return pairs <= ATTEMPT_BUDGET;
}

static bool has_clashing_types(Slabs slabs)
{
    DType wide = DTYPE_U8;
    for (int i = 0; i < slabs.count; i++) {
        if (!may_share_space(wide, slabs.at[i]->dtype))
            return true;
        wide = dtype_bytes(slabs.at[i]->dtype) > 1 ? slabs.at[i]->dtype : wide;
    }
    return false;
}

/* `is_apart` has a switch for each handover, which forbids any overlap. False if the rules are too many. */
static bool make_rules(Search *search, Handovers handovers, const bool *is_apart)
{
    if (!keep_living_apart(search))
        return false;
    for (int i = 0; i < search->count; i++)
        map_put(search->ctx, &search->items_by_slab, search->items[i].slab, &search->items[i]);
    for (int i = 0; i < handovers.count; i++) {
        const Handover *handover = &handovers.at[i];
        keep_to_shifts(search, handover, handover->shifts, NULL);
        keep_to_shifts(search, handover, shifts_apart(handover->input.bytes, handover->output.bytes), &is_apart[i]);
    }
    for (int i = 0; i < search->count; i++)
        if (search->items[i].last_ruled > i)
            PUSH(search->ctx, search->items[search->items[i].last_ruled].releases, i);
    return true;
}

/* Lists where an item may not lie, now that those before it are placed. */
static void gather_barred(Search *search, int index)
{
    const Item *item = &search->items[index];
    search->barred.count = 0;
    for (int i = 0; i < item->rules.count; i++) {
        const Rule *rule = &item->rules.at[i];
        int64_t base = search->items[rule->other].offset;
        if (!rule->is_in_force || *rule->is_in_force)
            PUSH(search->ctx, search->barred, (Barred){base + rule->range.low, base + rule->range.high});
    }
    bool may_clash = search->has_clashing_types && dtype_bytes(item->slab->dtype) > 1;
    for (int i = 0; i < index && may_clash; i++) {
        const Item *other = &search->items[i];
        if (!may_share_space(item->slab->dtype, other->slab->dtype))
            PUSH(search->ctx, search->barred,
                 (Barred){other->offset - item->slab->bytes + 1, other->offset + other->slab->bytes - 1});
    }
    search->work += 1 + item->rules.count + (may_clash ? index / 4 : 0);
}

/* The first offset that is not barred, going from `offset` upwards or downwards. */
static int64_t first_free(const Search *search, int64_t offset, bool is_upwards)
{
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int i = 0; i < search->barred.count; i++) {
            Barred range = search->barred.at[i];
            if (offset < range.low || offset > range.high)
                continue;
            offset =
                is_upwards ? round_up(range.high + 1, search->alignment) : -round_up(1 - range.low, search->alignment);
            has_moved = true;
        }
    }
    return offset;
}

static uint64_t mixed(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

static uint64_t hash_of_place(const Search *search, int index)
{
    return mixed(mixed((uint64_t)index + 1) + (uint64_t)search->items[index].offset);
}

/* From that of the item before: its place now matters, and those that only it had rules about no longer do. */
static uint64_t situation_at(const Search *search, int index)
{
    if (index == 0)
        return 0;
    const Item *previous = &search->items[index - 1];
    uint64_t hash = previous->situation + (previous->last_ruled >= index ? hash_of_place(search, index - 1) : 0);
    for (int i = 0; i < previous->releases.count; i++)
        hash -= hash_of_place(search, (int)previous->releases.at[i]);
    return hash;
}

static uint64_t dead_end_key(const Search *search, int index)
{
    return mixed(search->items[index].situation + (uint64_t)index + 1) | 1U;
}

static uint64_t *dead_end_slot(const Search *search, int index)
{
    return &search->dead_ends[(dead_end_key(search, index) >> 1) % DEAD_END_SLOTS];
}

/* Gives an item its first place, and notes its second. False if it has none, or if this was tried before. */
static bool enter_item(Search *search, int index, int64_t capacity)
{
    Item *item = &search->items[index];
    item->situation = situation_at(search, index);
    item->other_offset = -1;
    if (*dead_end_slot(search, index) == dead_end_key(search, index))
        return false;
    gather_barred(search, index);
    int64_t top = -round_up(item->slab->bytes - capacity, search->alignment);
    item->offset = first_free(search, 0, true);
    if (item->offset > top)
        return false;
    int64_t highest = first_free(search, top, false);
    item->other_offset = highest > item->offset ? highest : -1;
    return true;
}

/* Moves the latest item up to `index` that has a place left to try, and returns which that was; or -1. */
static int go_back(Search *search, int index)
{
    for (; index >= 0 && search->items[index].other_offset < 0; index--)
        *dead_end_slot(search, index) = dead_end_key(search, index);
    if (index >= 0) {
        search->items[index].offset = search->items[index].other_offset;
        search->items[index].other_offset = -1;
    }
    return index;
}

/* On success, the best offsets are those that it found. */
static bool fit_into(Search *search, int64_t capacity)
{
    int64_t deadline = min_int(search->work + ATTEMPT_BUDGET, TOTAL_BUDGET);
    if (search->work >= deadline)
        return false;
    memset(search->dead_ends, 0, DEAD_END_SLOTS * sizeof *search->dead_ends);
    for (int index = 0; index < search->count; index++) {
        if (!enter_item(search, index, capacity))
            index = go_back(search, index);
        if (index < 0 || ++search->work > deadline)
            return false;
    }
    for (int i = 0; i < search->count; i++)
        search->items[i].best_offset = search->items[i].offset;
    return true;
}

/* Returns the bytes needed. */
static int64_t adopt_best(const Search *search)
{
    int64_t bytes = 0;
    for (int i = 0; i < search->count; i++) {
        Slab *slab = search->items[i].slab;
        slab->offset = search->items[i].best_offset;
        bytes = max_int(bytes, slab->offset + slab->bytes);
    }
    return bytes;
}

/* Pointers that overlap cannot be `restrict`, so each overlap that the size does not rest on is given up. */
static void drop_needless_overlaps(Search *search, Handovers handovers, bool *is_apart, int64_t capacity)
{
    /* Each try places every slab again, and saves no memory, so thousands of slabs get few. */
    enum { MANY_SLABS = 2048 };
    if (search->count > MANY_SLABS)
        search->work = max_int(search->work, TOTAL_BUDGET - ATTEMPT_BUDGET);
    for (int i = 0; i < handovers.count; i++) {
        is_apart[i] = true;
        if (portions_overlap(handovers.at[i].input, handovers.at[i].output)) {
            is_apart[i] = fit_into(search, capacity);
            if (is_apart[i])
                adopt_best(search);
        }
    }
}

int64_t place_tightly(Context *ctx, Slabs slabs, Handovers handovers, int alignment, int64_t bytes)
{
    int64_t too_few = peak_live_bytes(ctx, all_bands(ctx, slabs)) - 1, enough = bytes;
    if (slabs.count > MAX_SLABS || enough - too_few < 2)
        return bytes;
    Search search = {ctx, sorted_items(ctx, slabs), slabs.count, alignment,
                     .has_clashing_types = has_clashing_types(slabs)};
    bool *is_apart = NEW_ARRAY(ctx, bool, handovers.count);
    if (!make_rules(&search, handovers, is_apart))
        return bytes;
    search.dead_ends = block_alloc(ctx, DEAD_END_SLOTS * sizeof *search.dead_ends);
    while (enough - too_few > 1) {
        int64_t capacity = too_few + ((enough - too_few) / 2);
        if (fit_into(&search, capacity))
            enough = adopt_best(&search);
        else
            too_few = capacity;
    }
    if (enough < bytes) {
        drop_needless_overlaps(&search, handovers, is_apart, enough);
        enough = adopt_best(&search);
    }
    block_free(ctx, search.dead_ends);
    return enough;
}
