#include "ir/scales.h"

#include <math.h>

#include "support/number.h"
#include "support/text.h"

static const char *key_of(Context *ctx, const Node *parameter, const char *word)
{
    return string_printf(ctx, "%s.%s", parameter->name ? parameter->name : "", word);
}

static void set_real(Context *ctx, Function *entry, const char *key, double real)
{
    char *text = NEW_ARRAY(ctx, char, REAL_TEXT_CAPACITY);
    format_real(text, real, true);
    function_set_property(ctx, entry, (Property){key, text});
}

static double real_of(Context *ctx, const Property *property)
{
    double real = 0;
    if (!property->text || !parse_real(property->text, true, &real) || !isfinite(real))
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be a finite number in quotes, as in \"0.5\"",
             property->key);
    return real;
}

void set_rounding_step(Context *ctx, Function *entry, const Node *output, double step)
{
    set_real(ctx, entry, key_of(ctx, output, "step"), step);
}

double rounding_step(Context *ctx, const Function *entry, const Node *output)
{
    const Property *step = function_property(entry, key_of(ctx, output, "step"));
    return step ? real_of(ctx, step) : 0;
}

void set_tensor_scale(Context *ctx, Function *entry, const Node *parameter, TensorScale scale)
{
    set_real(ctx, entry, key_of(ctx, parameter, "scale"), scale.scale);
    function_set_property(ctx, entry, (Property){key_of(ctx, parameter, "zero_point"), .number = scale.zero_point});
}

bool find_tensor_scale(Context *ctx, const Function *entry, const Node *parameter, TensorScale *found)
{
    const Property *scale = function_property(entry, key_of(ctx, parameter, "scale"));
    const Property *zero_point = function_property(entry, key_of(ctx, parameter, "zero_point"));
    if (!scale)
        return false;
    found->scale = real_of(ctx, scale);
    if (zero_point && zero_point->text)
        fail(ctx, TENON_INVALID_INPUT, "the property %s must be an integer", zero_point->key);
    found->zero_point = zero_point ? zero_point->number : 0;
    return true;
}
