#include "lower/safe_shifts.h"

#include "ir/type.h"
#include "lower/access_order.h"
#include "support/number.h"

/* Limits on the search for single shifts. Those near 0 are the useful ones, since they need the least room. */
enum { MAX_BETWEEN = 24, COMPARISONS_PER_ELEMENT = 64, LEAST_COMPARISONS = 1 << 16 };

typedef struct Pair {
    AccessOrder order;
    int64_t inputs, outputs;         /* in elements */
    int64_t input_size, output_size; /* of an element */
    int64_t comparisons;
    int64_t clash; /* the element of the input that made the last shift unsafe */
} Pair;

SafeShifts shifts_apart(int64_t input_bytes, int64_t output_bytes)
{
    return (SafeShifts){-output_bytes, input_bytes};
}

/* The lowest and the highest element of the output that are written by some time. */
typedef struct Written {
    int32_t lowest, highest;
} Written;

/* At each time but 0. */
static Written *written_by_time(Context *ctx, const Pair *pair)
{
    Written *written = block_alloc(ctx, (size_t)(pair->outputs + 1) * sizeof *written);
    for (int32_t element = 0; element < pair->outputs; element++)
        if (pair->order.first_write[element] != NEVER_WRITTEN)
            written[pair->order.first_write[element] + 1] = (Written){element, element};
    for (int64_t time = 2; time <= pair->outputs; time++) {
        written[time].lowest = (int32_t)min_int(written[time].lowest, written[time - 1].lowest);
        written[time].highest = (int32_t)max_int(written[time].highest, written[time - 1].highest);
    }
    return written;
}

/* Keeps all that is written by an element's last read on one side of that element. */
static SafeShifts outer_shifts(Context *ctx, const Pair *pair)
{
    Written *written = written_by_time(ctx, pair);
    SafeShifts shifts = {pair->inputs * pair->input_size, -pair->outputs * pair->output_size};
    for (int64_t element = 0; element < pair->inputs; element++) {
        int32_t time = pair->order.last_read[element];
        if (time == 0)
            continue;
        int64_t start = element * pair->input_size;
        shifts.below = min_int(shifts.below, start - ((written[time].highest + 1) * pair->output_size));
        shifts.above = max_int(shifts.above, start + pair->input_size - (written[time].lowest * pair->output_size));
    }
    block_free(ctx, written);
    return shifts;
}

static bool is_overwritten_early(const Pair *pair, int64_t element, int64_t shift)
{
    int64_t start = (element * pair->input_size) - shift;
    int64_t end = min_int(start + pair->input_size, pair->outputs * pair->output_size);
    for (int64_t byte = max_int(start, 0); byte < end; byte += pair->output_size)
        if (pair->order.first_write[byte / pair->output_size] < pair->order.last_read[element])
            return true;
    return false;
}

/* The shift is a multiple of both elements' sizes. Neighbouring shifts tend to fail at the same element. */
static bool is_safe(Pair *pair, int64_t shift)
{
    int64_t first = max_int(shift, 0) / pair->input_size;
    int64_t end = min_int(pair->inputs, ceil_div(shift + (pair->outputs * pair->output_size), pair->input_size));
    int64_t element = pair->clash >= first && pair->clash < end ? pair->clash : first;
    for (int64_t left = end - first; left > 0; left--) {
        pair->comparisons++;
        if (is_overwritten_early(pair, element, shift)) {
            pair->clash = element;
            return false;
        }
        element = element + 1 < end ? element + 1 : first;
    }
    return true;
}

static void try_shift(Context *ctx, Pair *pair, const SafeShifts *shifts, int64_t shift, IntVector *found)
{
    if (shift > shifts->below && shift < shifts->above && ints_find(AS_INTS(*found), shift) < 0 && is_safe(pair, shift))
        PUSH(ctx, *found, shift);
}

/* Tries lining up the ends, and then the starts and ever further from that. */
static Ints single_shifts(Context *ctx, Pair *pair, const SafeShifts *shifts, int alignment)
{
    int64_t step = max_int(alignment, max_int(pair->input_size, pair->output_size));
    int64_t ends = (pair->inputs * pair->input_size) - (pair->outputs * pair->output_size);
    int64_t budget = max_int(COMPARISONS_PER_ELEMENT * min_int(pair->inputs, pair->outputs), LEAST_COMPARISONS);
    IntVector found = {0};
    try_shift(ctx, pair, shifts, round_up(ends, step), &found);
    for (int64_t distance = 0;
         distance < max_int(-shifts->below, shifts->above) && found.count < MAX_BETWEEN && pair->comparisons < budget;
         distance += step) {
        try_shift(ctx, pair, shifts, distance, &found);
        try_shift(ctx, pair, shifts, -distance, &found);
    }
    return ints_sorted(ctx, AS_INTS(found));
}

SafeShifts find_safe_shifts(Context *ctx, const Function *kernel, const Node *input, int alignment)
{
    const Node *output = kernel->outputs.at[0];
    Pair pair = {.inputs = type_elements(ctx, input->type),
                 .outputs = type_elements(ctx, output->type),
                 .input_size = element_bytes(input),
                 .output_size = element_bytes(output)};
    if (!find_access_order(ctx, kernel, input, &pair.order))
        return shifts_apart(type_bytes(ctx, input->type), type_bytes(ctx, output->type));
    SafeShifts shifts = outer_shifts(ctx, &pair);
    shifts.between = single_shifts(ctx, &pair, &shifts, alignment);
    free_access_order(ctx, pair.order);
    return shifts;
}
