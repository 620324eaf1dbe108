#include "ir/ints.h"

#include <inttypes.h>

#include "support/text.h"

Ints ints_copy(Context *ctx, Ints list)
{
    return (Ints){arena_copy(ctx, list.at, (size_t)list.count, sizeof *list.at), list.count};
}

Ints ints_repeat(Context *ctx, int64_t value, int count)
{
    int64_t *items = NEW_ARRAY(ctx, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = value;
    return (Ints){items, count};
}

Ints ints_range(Context *ctx, int begin, int end)
{
    IntVector items = {0};
    for (int i = begin; i < end; i++)
        PUSH(ctx, items, i);
    return AS_INTS(items);
}

Ints ints_pick(Context *ctx, Ints list, Ints positions)
{
    int64_t *items = NEW_ARRAY(ctx, int64_t, positions.count);
    for (int i = 0; i < positions.count; i++)
        items[i] = list.at[positions.at[i]];
    return (Ints){items, positions.count};
}

Ints ints_inverse(Context *ctx, Ints permutation)
{
    int64_t *items = NEW_ARRAY(ctx, int64_t, permutation.count);
    for (int i = 0; i < permutation.count; i++)
        items[permutation.at[i]] = i;
    return (Ints){items, permutation.count};
}

Ints ints_sorting_order(Context *ctx, Ints list)
{
    int64_t *order = NEW_ARRAY(ctx, int64_t, list.count);
    for (int i = 0; i < list.count; i++) {
        int smaller = 0;
        for (int j = 0; j < list.count; j++)
            smaller += list.at[j] < list.at[i] || (list.at[j] == list.at[i] && j < i);
        order[smaller] = i;
    }
    return (Ints){order, list.count};
}

Ints ints_sorted(Context *ctx, Ints list)
{
    return ints_pick(ctx, list, ints_sorting_order(ctx, list));
}

int ints_find(Ints list, int64_t value)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == value)
            return i;
    return -1;
}

bool ints_equal(Ints a, Ints b)
{
    for (int i = 0; i < a.count && i < b.count; i++)
        if (a.at[i] != b.at[i])
            return false;
    return a.count == b.count;
}

bool ints_all(Ints list, int64_t value)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] != value)
            return false;
    return true;
}

bool ints_increase(Ints list)
{
    for (int i = 1; i < list.count; i++)
        if (list.at[i] <= list.at[i - 1])
            return false;
    return true;
}

const char *ints_join(Context *ctx, Ints list, const char *separator)
{
    Text text = {ctx};
    for (int i = 0; i < list.count; i++)
        text_printf(&text, "%s%" PRId64, i > 0 ? separator : "", list.at[i]);
    return text_string(&text);
}
