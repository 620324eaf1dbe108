#include "codegen_c/self_test/comparisons.h"

#include <string.h>

#include "codegen_c/generate.h"

DType tolerance_type(DType dtype)
{
    return dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
}

const char *comparison_name(Context *ctx, DType dtype)
{
    return string_printf(ctx, "%s_values_differ", dtype_name(dtype));
}

/* It shares nothing with the model's own conversions, which are among what is tested. */
static void print_widening(Text *out, DType dtype)
{
    int fraction_bits = dtype == DTYPE_F16 ? 10 : dtype == DTYPE_BF16 ? 7 : 3;
    int sign_bit = (8 * dtype_bytes(dtype)) - 1, exponent_bits = sign_bit - fraction_bits;
    text_printf(out,
                "\nstatic float %s_value(%s bits)\n{\n"
                "    enum { FRACTION_BITS = %d, EXPONENT_BITS = %d };\n"
                "    const int one = 1 << FRACTION_BITS;\n"
                "    const int top_exponent = (1 << EXPONENT_BITS) - 1;\n"
                "    const int bias = top_exponent / 2;\n"
                "    const int fraction = bits %% one;\n"
                "    const int exponent = (bits / one) & top_exponent;\n"
                "    const float sign = (bits >> (EXPONENT_BITS + FRACTION_BITS)) != 0 ? -1.0f : 1.0f;\n",
                dtype_name(dtype), c_element_type(dtype), fraction_bits, exponent_bits);
    text_add(out, dtype == DTYPE_F8E4M3
                      ? "    if (exponent == top_exponent && fraction == one - 1) {\n        return NAN;\n    }\n"
                      : "    if (exponent == top_exponent) {\n"
                        "        return fraction == 0 ? sign * INFINITY : NAN;\n    }\n");
    text_add(out, "    if (exponent == 0) {\n"
                  "        return sign * ldexpf((float)fraction, 1 - bias - FRACTION_BITS);\n    }\n"
                  "    return sign * ldexpf((float)(one + fraction), exponent - bias - FRACTION_BITS);\n}\n");
}

static void print_closeness(Text *out, DType dtype, bool meets_non_finite)
{
    const char *type = c_element_type(tolerance_type(dtype));
    text_printf(out, "\nstatic bool %s_is_close(%s got, %s expected, %s tolerance)\n{\n", dtype_name(dtype), type, type,
                type);
    if (meets_non_finite)
        text_add(out, "    if (isnan(expected)) {\n        return isnan(got);\n    }\n"
                      "    if (isinf(expected)) {\n        return isinf(got) && (got > 0) == (expected > 0);\n    }\n");
    text_printf(out, "    return %s(got - expected) <= tolerance;\n}\n", dtype == DTYPE_F64 ? "fabs" : "fabsf");
}

static const char *mismatch_text(Context *ctx, DType dtype)
{
    const char *name = dtype_name(dtype);
    if (dtype_is_small_float(dtype))
        return string_printf(ctx, "!%s_is_close(%s_value(got[i]), %s_value(expected[i]), tolerance)", name, name, name);
    if (dtype_is_float(dtype))
        return string_printf(ctx, "!%s_is_close(got[i], expected[i], tolerance)", name);
    return dtype == DTYPE_BOOL ? "(got[i] != 0) != (expected[i] != 0)" : "got[i] != expected[i]";
}

void print_comparison(Text *out, const char *model, DType dtype, bool meets_non_finite)
{
    Context *ctx = out->ctx;
    const char *type = c_element_type(dtype);
    if (dtype_is_small_float(dtype))
        print_widening(out, dtype);
    if (dtype_is_float(dtype))
        print_closeness(out, dtype, meets_non_finite);
    const char *head = string_printf(ctx, "static bool %s", comparison_name(ctx, dtype));
    const char *tolerance =
        dtype_is_float(dtype) ? string_printf(ctx, " %s tolerance,", c_element_type(tolerance_type(dtype))) : "";
    text_printf(out,
                "\n%s(const %s *got, const %s *expected, size_t count,%s\n%*s%s_self_test_report *report)\n{\n"
                "    for (size_t i = 0; i < count; i++) {\n"
                "        if (%s) {\n"
                "            report->position = i;\n"
                "            report->got = &got[i];\n"
                "            report->expected = &expected[i];\n"
                "            return true;\n"
                "        }\n"
                "    }\n"
                "    return false;\n}\n",
                head, type, type, tolerance, (int)strlen(head) + 1, "", model, mismatch_text(ctx, dtype));
}
