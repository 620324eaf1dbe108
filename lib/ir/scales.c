#include "ir/scales.h"

#include <math.h>

#include "support/number.h"
#include "support/text.h"

static const char *key_of(Context *ctx, const Node *parameter, const char *word)
{
    return string_printf(ctx, "%s.%s", parameter->name ? parameter->name : "", word);
}

void set_tensor_scale(Context *ctx, Function *entry, const Node *parameter, TensorScale scale)
{
    char *text = NEW_ARRAY(ctx, char, REAL_TEXT_CAPACITY);
    format_real(text, scale.scale, true);
    function_set_property(ctx, entry, (Property){key_of(ctx, parameter, "scale"), text});
    function_set_property(ctx, entry, (Property){key_of(ctx, parameter, "zero_point"), .number = scale.zero_point});
}

bool find_tensor_scale(Context *ctx, const Function *entry, const Node *parameter, TensorScale *found)
{
    const Property *scale = function_property(entry, key_of(ctx, parameter, "scale"));
    const Property *zero_point = function_property(entry, key_of(ctx, parameter, "zero_point"));
    if (!scale)
        return false;
    if (!scale->text || !parse_real(scale->text, true, &found->scale) || !isfinite(found->scale))
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be a finite number in quotes, as in \"0.5\"", scale->key);
    if (zero_point && zero_point->text)
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be an integer", zero_point->key);
    found->zero_point = zero_point ? zero_point->number : 0;
    return true;
}
