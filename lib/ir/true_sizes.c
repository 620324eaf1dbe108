#include "ir/true_sizes.h"

#include "support/text.h"

static const char *key_of(Context *ctx, const Function *entry, int output, int axis)
{
    const char *name = entry->outputs.at[output]->name;
    return string_printf(ctx, "%s.size_%d", name ? name : "", axis);
}

void set_true_size(Context *ctx, Function *entry, int output, int axis, int count_output)
{
    function_set_property(ctx, entry, (Property){key_of(ctx, entry, output, axis), .number = count_output});
}

int true_size_output(Context *ctx, const Function *entry, int output, int axis)
{
    const Property *property = function_property(entry, key_of(ctx, entry, output, axis));
    if (!property)
        return -1;
    int64_t position = property->number;
    if (property->text || position <= output || position >= entry->outputs.count ||
        dtype_of(entry->outputs.at[position]) != DTYPE_I64 || rank_of(entry->outputs.at[position]) != 0)
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be the position of a later output of type i64[]",
             property->key);
    return (int)position;
}
