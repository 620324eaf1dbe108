/* Small floats against their definitions: every code, and both sides of every boundary between two of them. */
#include <math.h>

#include "codegen_c/driver/driver.h"
#include "codegen_c/lower_model.h"
#include "ir/type.h"
#include "support/text.h"
#include "tensors.h"
#include "text/tn.h"
#include "unit.h"

typedef struct Format {
    const char *name;
    DType dtype;
    int fraction_bits, bias;
    int sign, largest; /* codes */
} Format;

static const Format f16 = {"f16", DTYPE_F16, 10, 15, 0x8000, 0x7bff};
static const Format bf16 = {"bf16", DTYPE_BF16, 7, 127, 0x8000, 0x7f7f};
static const Format f8e4m3 = {"f8e4m3", DTYPE_F8E4M3, 3, 7, 0x80, 0x7e};

/* As if the exponents went on for ever. */
static double magnitude(const Format *format, int code)
{
    int exponent = code >> format->fraction_bits;
    double fraction = (code % (1 << format->fraction_bits)) / pow(2, format->fraction_bits);
    return exponent == 0 ? fraction * pow(2, 1 - format->bias) : (1 + fraction) * pow(2, exponent - format->bias);
}

static double value_of(const Format *format, int code)
{
    int size = code % format->sign;
    bool is_infinite = size == format->largest + 1 && format->dtype != DTYPE_F8E4M3;
    double value = size <= format->largest ? magnitude(format, size) : is_infinite ? INFINITY : NAN;
    return code >= format->sign ? -value : value;
}

static bool is_same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

typedef struct Trial {
    Tensor *codes, *reals;
    double *nearest; /* to each real */
} Trial;

/* Four reals for each code: its value, and the midpoint to the next with that point's two neighbours. */
static Trial make_trial(Context *ctx, const Format *format)
{
    int count = 2 * format->sign;
    Trial trial = {tensor_new(ctx, format->dtype, INTS(count)), tensor_new(ctx, DTYPE_F32, INTS(4LL * count)),
                   NEW_ARRAY(ctx, double, 4LL * count)};
    for (int code = 0; code < count; code++) {
        if (dtype_bytes(format->dtype) == 2)
            ((uint16_t *)trial.codes->data)[code] = (uint16_t)code;
        else
            ((uint8_t *)trial.codes->data)[code] = (uint8_t)code;
        int size = code % format->sign;
        double own = value_of(format, code);
        float middle = (float)copysign((magnitude(format, size) + magnitude(format, size + 1)) / 2, own);
        float reals[] = {(float)own, nextafterf(middle, 0), middle, nextafterf(middle, copysignf(INFINITY, middle))};
        double next = size <= format->largest ? value_of(format, code + 1) : own;
        double nearest[] = {own, own, code % 2 ? next : own, next};
        for (int k = 0; k < 4; k++) {
            ((float *)trial.reals->data)[4 * code + k] = size <= format->largest ? reals[k] : (float)own;
            trial.nearest[4 * code + k] = nearest[k];
        }
    }
    /* A NaN whose fraction is all in the bits that are cut off, one that would carry, and an infinity. */
    static const uint32_t special[] = {0x7f800001, 0x7fffffff, 0x7f800000};
    for (int k = 0; k < COUNT_OF(special); k++)
        ((uint32_t *)trial.reals->data)[4 * count - 1 - k] = special[k];
    trial.nearest[4 * count - 3] = value_of(format, format->largest + 1);
    return trial;
}

static void check_outputs(const Format *format, const Trial *trial, TensorVector outputs)
{
    for (int code = 0; code < trial->codes->count; code++)
        if (!is_same(tensor_get(outputs.at[0], code).real, value_of(format, code)))
            ck_abort_msg("%s: the code %#x has the wrong value", format->name, (unsigned)code);
    for (int i = 0; i < trial->reals->count; i++) {
        const void *data = outputs.at[1]->data;
        int code = dtype_bytes(format->dtype) == 2 ? ((const uint16_t *)data)[i] : ((const uint8_t *)data)[i];
        if (!is_same(value_of(format, code), trial->nearest[i]))
            ck_abort_msg("%s: %a became %#x", format->name, tensor_get(trial->reals, i).real, (unsigned)code);
    }
}

static void check_format(Context *ctx, const Format *format)
{
    const char *text = string_printf(ctx,
                                     "kernel main(codes: %s[m], reals: f32[n]) -> (values: f32[m], rounded: %s[n]) {"
                                     "    values[i] = f32(codes[i]);  rounded[i] = %s(reals[i]);"
                                     "}",
                                     format->name, format->name, format->name);
    const Module *module = parse_module(ctx, "conversions", string_bytes(text));
    Trial trial = make_trial(ctx, format);
    TensorVector inputs = TENSORS(trial.codes, trial.reals);
    check_outputs(format, &trial, eval_function(ctx, module, module_entry(module), inputs));

    Options options = {.target = target_find(ctx, "c"), .name = "conversions"};
    const Module *lowered = lower_model(ctx, &options, module);
    check_outputs(format, &trial, driver_run(ctx, &options, lowered, (TensorSets){&inputs, 1, 1}, 0).outputs.at[0]);
}

TEST(f16_converts_as_defined)
{
    ck_assert(value_of(&f16, 0x7bff) == 65504 && value_of(&f16, 0xc000) == -2 && value_of(&f16, 0x0001) == 0x1p-24);
    check_format(ctx, &f16);
}

TEST(bf16_converts_as_defined)
{
    ck_assert(value_of(&bf16, 0x3f80) == 1 && value_of(&bf16, 0xc049) == -3.140625);
    check_format(ctx, &bf16);
}

TEST(f8e4m3_converts_as_defined)
{
    ck_assert(value_of(&f8e4m3, 0x7e) == 448 && value_of(&f8e4m3, 0x01) == 0x1p-9);
    check_format(ctx, &f8e4m3);
}
