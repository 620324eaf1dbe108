#include "codegen_c/emit/helpers.h"

#include <string.h>

#include "codegen_c/emit/integer_vectors.h"

enum { NARROWEST_INTRINSIC_BYTES = 16 };

static unsigned domains_of(const Emitter *emitter, const Type *type)
{
    static const unsigned intrinsics[] = {[INSTRUCTIONS_AVX2] = FOR_AVX2,
                                          [INSTRUCTIONS_AVX512] = FOR_AVX512,
                                          [INSTRUCTIONS_NEON] = FOR_NEON,
                                          [INSTRUCTIONS_HELIUM] = FOR_HELIUM};
    const Target *target = emitter->options->target;
    if (dtype_is_small_float(type->dtype))
        return type->dtype == DTYPE_F16 ? FOR_F16 : type->dtype == DTYPE_BF16 ? FOR_BF16 : FOR_F8E4M3;
    if (type->lanes == 1)
        return dtype_is_float(type->dtype) ? FOR_FLOATS : dtype_is_signed(type->dtype) ? FOR_SIGNED : FOR_UNSIGNED;
    if (type->lanes == 2)
        return FOR_VECTORS | FOR_PAIRS;
    int bytes = type->lanes * held_lane_bytes(emitter, type);
    bool has_intrinsics = bytes >= NARROWEST_INTRINSIC_BYTES && bytes <= target->vector_bytes;
    return FOR_VECTORS | (has_intrinsics ? intrinsics[target->instructions] : 0);
}

static bool suits(const Helper *helper, const Type *type)
{
    return (!helper->dtypes || (helper->dtypes & 1U << type->dtype)) &&
           (!helper->lanes || helper->lanes == type->lanes) &&
           (!helper->memory_bytes || helper->memory_bytes == type->lanes * dtype_bytes(type->dtype));
}

static const Helper *find_helper(const Helper *table, const char *name, unsigned domains, const Type *type)
{
    for (; table->name; table++)
        if ((table->domains & domains) && string_equal(table->name, name) && suits(table, type))
            return table;
    return NULL;
}

/* The address space that a helper's name starts with, or "". */
static const char *space_in(const char *name)
{
    for (int space = SPACE_PRIVATE; space <= SPACE_LOCAL; space++)
        if (string_starts_with(name, space_name((Space)space)))
            return space_name((Space)space);
    return "";
}

static const Helper *find_opencl_helper(const char *name, unsigned domains, const Type *type)
{
    if (*space_in(name))
        name += strlen(space_in(name)) + 1;
    const Helper *helper = find_helper(opencl_helpers, name, domains, type);
    return helper ? helper : find_helper(scalar_helpers, name, domains & FOR_VECTORS ? FOR_FLOATS : domains, type);
}

static const Helper *find_own_helper(const Emitter *emitter, const char *name, const Type *type)
{
    unsigned domains = domains_of(emitter, type);
    if (is_opencl(emitter))
        return find_opencl_helper(name, domains, type);
    if (!is_integer_vector(type))
        return find_helper(type->lanes > 1 ? vector_helpers : scalar_helpers, name, domains, type);
    const Helper *helper =
        is_held_widened(emitter, type) ? find_helper(widened_vector_helpers, name, domains, type) : NULL;
    return helper ? helper : find_helper(integer_vector_helpers, name, domains, type);
}

bool has_helper(const Emitter *emitter, const char *helper, const Type *type)
{
    return find_own_helper(emitter, helper, type) != NULL;
}

/* A function of the C library that has no vector form of its own is applied to each lane. */
static const Helper *choose_helper(Emitter *emitter, const char *name, const Type *type)
{
    const Helper *helper = find_own_helper(emitter, name, type);
    bool is_binary = string_equal(name, "pow") || string_equal(name, "fmod");
    if (!helper && type->lanes > 1 && !is_integer_vector(type))
        helper = find_own_helper(emitter, is_binary ? "lanewise_pairs" : "lanewise", type);
    if (!helper)
        fail(emitter->ctx, TENON_UNSUPPORTED, "C has no %s for %s", name, type_text(emitter->ctx, type));
    emitter->uses_intrinsics |= (helper->domains & FOR_INTRINSICS) != 0;
    return helper;
}

static const char *limit_text(const Emitter *emitter, DType dtype, const char *end)
{
    static const char *const stems[] = {[1] = "CHAR", [2] = "SHRT", [4] = "INT", [8] = "LONG"};
    Context *ctx = emitter->ctx;
    if (dtype_is_unsigned(dtype) && string_equal(end, "MIN"))
        return "0";
    if (is_opencl(emitter))
        return string_printf(ctx, "%s%s_%s", dtype_is_unsigned(dtype) ? "U" : "", stems[dtype_bytes(dtype)], end);
    if (dtype == DTYPE_INDEX)
        return string_printf(ctx, "PTRDIFF_%s", end);
    return string_printf(ctx, "%sINT%d_%s", dtype_is_unsigned(dtype) ? "U" : "", 8 * dtype_bytes(dtype), end);
}

/* The placeholders from which the names of intrinsics are put together. */
static const char *intrinsic_text(const Emitter *emitter, char letter, const Type *type)
{
    Context *ctx = emitter->ctx;
    int bytes = dtype_bytes(type->dtype);
    int lane_bits = 8 * held_lane_bytes(emitter, type);
    const char *kind = dtype_is_float(type->dtype) ? "float" : dtype_is_signed(type->dtype) ? "int" : "uint";
    const char *sign = dtype_is_float(type->dtype) ? "f" : dtype_is_signed(type->dtype) ? "s" : "u";
    switch (letter) {
    case 'I':
        return type->lanes * lane_bits == 128 ? "_mm" : string_printf(ctx, "_mm%d", type->lanes * lane_bits);
    case 'M':
        return type->lanes > 8 ? "16" : "8";
    case 'A':
        return string_printf(ctx, "%s%dx%d_t", kind, lane_bits, type->lanes);
    case 'K':
        return string_printf(ctx, "%s%d", sign, lane_bits);
    case 'C':
        return bytes == 1 ? "b" : bytes == 2 ? "h" : "w";
    case 'D':
        return string_printf(ctx, "%d", lane_bits);
    case 's':
        return sign;
    case 'w':
        return string_printf(ctx, "%d", 8 * bytes);
    default:
        return dtype_name(type->dtype);
    }
}

static const char *placeholder_text(Emitter *emitter, char letter, const char *helper, const Type *type)
{
    Context *ctx = emitter->ctx;
    int bytes = type->lanes > 1 ? held_lane_bytes(emitter, type) : dtype_bytes(type->dtype);
    switch (letter) {
    case 'P':
        return helper;
    case 'S':
        return string_printf(ctx, "__%s", space_in(helper));
    case 'X':
        return is_opencl(emitter)
                   ? "float x = as_float(bits);"
                   : "union { float real; uint32_t bits; } word;\n    word.bits = bits;\n    float x = word.real;";
    case 'Y':
        return is_opencl(emitter) ? "const uint bits = as_uint(x);"
                                  : "union { float real; uint32_t bits; } word;\n    word.real = x;\n    const "
                                    "uint32_t bits = word.bits;";
    case 'T':
        return emit_type(emitter, type);
    case 'E':
        return emit_element_type(emitter, type->dtype);
    case 'U':
        if (is_integer_vector(type))
            return emit_element_type(emitter, held_dtype(emitter, type));
        return emit_element_type(emitter, bytes == 8 ? DTYPE_U64 : DTYPE_U32);
    case 'N':
        return string_printf(ctx, "%d", type->lanes);
    case 'B':
        return string_printf(ctx, "%d", type->lanes * bytes);
    case 'W':
        return string_printf(ctx, "%d", 8 * type->lanes * bytes);
    case 'V':
        return string_printf(ctx, "%d", 8 * bytes - 1);
    case 'Z':
        return type->dtype == DTYPE_F32 ? "0.0f" : "0.0";
    case 'f':
        return type->dtype == DTYPE_F64 || is_opencl(emitter) ? "" : "f";
    case 'L':
    case 'H':
        return limit_text(emitter, type->dtype, letter == 'L' ? "MIN" : "MAX");
    default:
        return intrinsic_text(emitter, letter, type);
    }
}

/* A type is named for its elements; any other helper for its job and then its type. */
static const char *helper_name(Context *ctx, const char *helper, const Type *type)
{
    const char *element = string_equal(helper, "vector")  ? "f32"
                          : string_equal(helper, "mask")  ? "i32"
                          : string_equal(helper, "bits")  ? "u32"
                          : string_equal(helper, "lanes") ? dtype_name(type->dtype)
                                                          : NULL;
    return element ? string_printf(ctx, "%sx%d", element, type->lanes)
                   : string_printf(ctx, "%s_%s", helper, type_text(ctx, type));
}

const char *use_helper(Emitter *emitter, const char *helper, const Type *type)
{
    Context *ctx = emitter->ctx;
    if (string_starts_with(helper, "half_"))
        return use_helper(emitter, helper + strlen("half_"), vector_type(ctx, DTYPE_F32, type->lanes / 2));
    if (string_starts_with(helper, "word_"))
        return use_helper(emitter, helper + strlen("word_"), vector_type(ctx, DTYPE_I32, type->lanes));
    if (string_starts_with(helper, "scalar_"))
        return use_helper(emitter, helper + strlen("scalar_"), scalar_type(ctx, type->dtype));
    if (string_equal(helper, "requantize") && emitter->options->target->lacks_long_product)
        helper = "requantize_by_halves";
    bool is_for_floats =
        (type->lanes > 1 && !is_integer_vector(type)) || string_equal(helper, "vector") || string_equal(helper, "mask");
    type = vector_type(ctx, is_for_floats ? DTYPE_F32 : type->dtype, type->lanes);
    const char *name = helper_name(ctx, helper, type);
    if (map_get_name(&emitter->helper_names, name))
        return name;
    map_put_name(ctx, &emitter->helper_names, name, name);

    Text definition = {ctx};
    for (const char *c = choose_helper(emitter, helper, type)->definition; *c;) {
        size_t length = strcspn(c, "$@");
        text_append(&definition, c, length);
        c += length;
        if (*c == '$') {
            text_add(&definition, c[1] == 'F' ? name : placeholder_text(emitter, c[1], helper, type));
            c += 2;
        } else if (*c == '@') {
            length = strspn(++c, "abcdefghijklmnopqrstuvwxyz_");
            text_add(&definition, use_helper(emitter, string_copy(ctx, c, length), type));
            c += length;
        }
    }
    emitter->needs_wide_int |= strstr(text_string(&definition), "1 << 30") != NULL;
    emitter->uses_unroll |= strstr(text_string(&definition), "UNROLL") != NULL;
    text_printf(&emitter->helpers, "\n%s", text_string(&definition));
    return name;
}
