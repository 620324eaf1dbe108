/* What a model asks of its symbolic sizes. */
#include "read/onnx/sizes.h"

#include "ir/call.h"
#include "ir/rewrite.h"

static Nodes symbols_of(const Sizes *sizes)
{
    return AS_NODES(sizes->signature->symbols);
}

Sizes sizes_of_signature(Context *ctx, Signature *signature, const ReadOptions *options)
{
    Sizes sizes = {ctx, signature, NEW_ARRAY(ctx, SizeBounds, signature->symbols.count)};
    for (int i = 0; i < signature->symbols.count; i++)
        sizes.bounds[i] = asked_bounds(options, signature->symbols.at[i]);
    return sizes;
}

static void assume_bounds(Sizes *sizes, int symbol)
{
    Range range = {sizes->bounds[symbol].least, sizes->bounds[symbol].most};
    sizes->facts = assume_range(sizes->ctx, sizes->facts, symbols_of(sizes).at[symbol], range);
}

void restart_sizes(Sizes *sizes)
{
    *sizes = (Sizes){sizes->ctx, sizes->signature, sizes->bounds};
    for (int i = 0; i < symbols_of(sizes).count; i++)
        assume_bounds(sizes, i);
}

static void narrow(Sizes *sizes, int symbol, SizeBounds bounds)
{
    sizes->bounds[symbol] = meet_bounds(sizes->ctx, symbols_of(sizes).at[symbol], sizes->bounds[symbol], bounds);
    assume_bounds(sizes, symbol);
}

static bool holds_from_to(const Sizes *sizes, const Node *margin, const Node *symbol, int64_t low, int64_t high)
{
    return range_of(sizes->ctx, assume_range(sizes->ctx, sizes->facts, symbol, (Range){low, high}), margin).low >= 0;
}

/* Keeps the end of the symbol's range where the margin holds, and bisects for the other. */
bool require_not_negative(Sizes *sizes, const Node *margin)
{
    if (range_of(sizes->ctx, sizes->facts, margin).low >= 0)
        return true;
    Nodes variables = scalar_variables(sizes->ctx, NODES(margin));
    int symbol = variables.count == 1 ? nodes_find(symbols_of(sizes), variables.at[0]) : -1;
    if (symbol < 0)
        return false;
    SizeBounds bounds = sizes->bounds[symbol];
    bool keeps_least = holds_from_to(sizes, margin, variables.at[0], bounds.least, bounds.least);
    if (!keeps_least && !holds_from_to(sizes, margin, variables.at[0], bounds.most, bounds.most))
        return false;
    int64_t kept = keeps_least ? bounds.least : bounds.most;
    int64_t good = kept, bad = keeps_least ? bounds.most : bounds.least;
    while (good - bad > 1 || bad - good > 1) {
        int64_t middle = (good + bad) / 2;
        if (holds_from_to(sizes, margin, variables.at[0], min_int(kept, middle), max_int(kept, middle)))
            good = middle;
        else
            bad = middle;
    }
    narrow(sizes, symbol, (SizeBounds){min_int(kept, good), max_int(kept, good), 1});
    return true;
}

void assume_size(Sizes *sizes, const Node *size)
{
    if (!require_not_negative(sizes, size))
        sizes->facts = assume_range(sizes->ctx, sizes->facts, size, (Range){0, RANGE_LIMIT});
}

bool require_multiple(Sizes *sizes, const Node *symbol, int64_t multiple)
{
    int position = nodes_find(symbols_of(sizes), symbol);
    if (position >= 0)
        narrow(sizes, position, (SizeBounds){0, MAX_TENSOR_ELEMENTS, multiple});
    return position >= 0;
}

const Node *limited_size(Sizes *sizes, Op op, const Node *usual, const Node *limit)
{
    Context *ctx = sizes->ctx;
    const Node *margin = op == OP_MIN ? index_op(ctx, OP_SUB, limit, usual) : index_op(ctx, OP_SUB, usual, limit);
    Range range = range_of(ctx, sizes->facts, margin);
    if (range.low >= 0 || range.high <= 0)
        return range.low >= 0 ? usual : limit;
    PUSH(ctx, sizes->hopes, margin);
    return index_op(ctx, op, usual, limit);
}

void expect_same_sizes(Sizes *sizes, Nodes a, Nodes b)
{
    for (int back = 1; back <= a.count && back <= b.count; back++) {
        int first = nodes_find(symbols_of(sizes), a.at[a.count - back]);
        int second = nodes_find(symbols_of(sizes), b.at[b.count - back]);
        if (first >= 0 && second >= 0 && first != second) {
            sizes->same[0] = symbols_of(sizes).at[min_int(first, second)];
            sizes->same[1] = symbols_of(sizes).at[max_int(first, second)];
        }
    }
}

static void merge_symbols(Sizes *sizes, const Node *kept, const Node *dropped)
{
    narrow(sizes, nodes_find(symbols_of(sizes), kept), sizes->bounds[nodes_find(symbols_of(sizes), dropped)]);
    for (int i = 0; i < sizes->signature->inputs.count; i++) {
        Nodes *shape = &sizes->signature->inputs.at[i].shape;
        for (int axis = nodes_find(*shape, dropped); axis >= 0; axis = nodes_find(*shape, dropped))
            *shape = nodes_replace(sizes->ctx, *shape, axis, kept);
    }
}

bool learn_from_failure(Sizes *sizes)
{
    if (sizes->same[0]) {
        merge_symbols(sizes, sizes->same[0], sizes->same[1]);
        return true;
    }
    const Facts *before = sizes->facts;
    for (int i = 0; i < sizes->hopes.count; i++)
        require_not_negative(sizes, sizes->hopes.at[i]);
    return sizes->facts != before;
}

void record_size_bounds(const Sizes *sizes, Function *entry)
{
    Nodes used = scalar_variables(sizes->ctx, entry->inputs);
    for (int i = 0; i < symbols_of(sizes).count; i++)
        if (nodes_find(used, symbols_of(sizes).at[i]) >= 0)
            set_size_bounds(sizes->ctx, entry, symbols_of(sizes).at[i], sizes->bounds[i]);
}
