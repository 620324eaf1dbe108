#include "ir/bounds.h"

#include <inttypes.h>

#include "ir/call.h"
#include "ir/type.h"
#include "support/number.h"
#include "support/text.h"

static const char *key_of(Context *ctx, const Node *size, const char *word)
{
    return string_printf(ctx, "%s.%s", size_text(ctx, size), word);
}

static int64_t bound_of(Context *ctx, const Function *entry, const char *key, int64_t absent, int64_t least)
{
    const Property *bound = function_property(entry, key);
    if (bound && (bound->text || bound->number < least || bound->number > MAX_TENSOR_ELEMENTS))
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be a whole number from %" PRId64 " to 2^40", key, least);
    return bound ? bound->number : absent;
}

SizeBounds size_bounds(Context *ctx, const Function *entry, const Node *size)
{
    int64_t least = bound_of(ctx, entry, key_of(ctx, size, "least"), 0, 0);
    int64_t most = bound_of(ctx, entry, key_of(ctx, size, "most"), MAX_TENSOR_ELEMENTS, least);
    return (SizeBounds){least, most, bound_of(ctx, entry, key_of(ctx, size, "multiple"), 1, 1)};
}

void set_size_bounds(Context *ctx, Function *entry, const Node *size, SizeBounds bounds)
{
    if (bounds.least > 0)
        function_set_property(ctx, entry, (Property){key_of(ctx, size, "least"), .number = bounds.least});
    if (bounds.most < MAX_TENSOR_ELEMENTS)
        function_set_property(ctx, entry, (Property){key_of(ctx, size, "most"), .number = bounds.most});
    if (bounds.multiple > 1)
        function_set_property(ctx, entry, (Property){key_of(ctx, size, "multiple"), .number = bounds.multiple});
}

void copy_size_bounds(Context *ctx, Function *to, const Function *from)
{
    Nodes sizes = scalar_variables(ctx, to->inputs);
    for (int i = 0; i < sizes.count; i++)
        set_size_bounds(ctx, to, sizes.at[i], size_bounds(ctx, from, sizes.at[i]));
    const Property *is_bounded = function_property(from, PROPERTY_BOUNDED_WORKSPACE);
    if (is_bounded)
        function_set_property(ctx, to, *is_bounded);
}

SizeBounds meet_bounds(Context *ctx, const Node *size, SizeBounds a, SizeBounds b)
{
    SizeBounds both = {max_int(a.least, b.least), min_int(a.most, b.most),
                       checked_mul(ctx, a.multiple / common_divisor(a.multiple, b.multiple), b.multiple)};
    if (both.least > both.most - (both.most % both.multiple))
        fail(ctx, TENON_INVALID_INPUT, "the size \"%s\" cannot be both %s and %s", size_text(ctx, size),
             bounds_text(ctx, a), bounds_text(ctx, b));
    return both;
}

const char *bounds_text(Context *ctx, SizeBounds bounds)
{
    Text text = {ctx};
    if (bounds.most < MAX_TENSOR_ELEMENTS)
        text_printf(&text, "from %" PRId64 " to %" PRId64, bounds.least, bounds.most);
    else if (bounds.least > 0)
        text_printf(&text, "at least %" PRId64, bounds.least);
    if (bounds.multiple > 1)
        text_printf(&text, "%sa multiple of %" PRId64, text.length > 0 ? ", " : "", bounds.multiple);
    return text_string(&text);
}

void check_within_bounds(Context *ctx, const Node *size, SizeBounds bounds, int64_t value)
{
    if (value < bounds.least || value > bounds.most || value % bounds.multiple != 0)
        fail(ctx, TENON_INVALID_INPUT, "the size \"%s\" must be %s, but is %" PRId64, size_text(ctx, size),
             bounds_text(ctx, bounds), value);
}
