#include "codegen_c/syntax/names.h"

#include <string.h>

#include "ir/op.h"
#include "support/text.h"

/* Short enough that a declaration fits on a line. */
enum { LONGEST_NAME = 40 };

/* Keywords of C and of C++, which also reads the header; then macros and functions that generated code relies on. */
static const char reserved_words[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield"
    " compl concept const const_cast consteval constexpr constinit continue decltype default delete do double"
    " dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace"
    " new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template this thread_local"
    " throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while xor"
    " xor_eq"
    " assert complex copysignf errno fabs fabsf fmod fmodf i386 imaginary linux math_errhandling memcpy noreturn "
    "offsetof signgam"
    " stderr stdin stdout strlen unix"
    " call_once free library_context malloc once_flag reset_packed run_packed ";

/* The keywords and built-in functions of OpenCL C, beyond those of C; and those that later versions add. */
static const char opencl_words[] =
    " constant generic global kernel local pipe read_only read_write uniform vec_step write_only"
    " abs abs_diff acospi add_sat all any asinpi atan2 atan2pi atanpi barrier bitselect cbrt clamp clz copysign cospi"
    " cross ctz degrees distance dot erfc exp10 exp2 fast_distance fast_length fast_normalize fdim fma fmax fmin fract"
    " frexp hadd hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan"
    " isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r log10 log2 logb mad mad24 mad_hi mad_sat"
    " max maxmag mem_fence min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pown powr prefetch printf"
    " radians read_mem_fence remainder remquo rhadd rootn rotate round rsqrt select shuffle shuffle2 sign signbit"
    " sincos sinpi smoothstep step sub_sat tanpi tgamma trunc upsample wait_group_events write_mem_fence ";

static bool is_opencl_word(Context *ctx, const char *name)
{
    static const char *const families[] = {"as_",  "async_", "atom_",   "atomic_",    "cl_",   "cles_",  "convert_",
                                           "get_", "half_",  "native_", "read_image", "vload", "vstore", "write_image"};
    static const char *const types[] = {"bool", "char",  "double", "float", "half",  "int",   "long",
                                        "quad", "short", "uchar",  "uint",  "ulong", "ushort"};
    for (int i = 0; i < COUNT_OF(families); i++)
        if (string_starts_with(name, families[i]))
            return true;
    for (int i = 0; i < COUNT_OF(types); i++)
        if (string_starts_with(name, types[i]) &&
            strspn(name + strlen(types[i]), "0123456789x") == strlen(name) - strlen(types[i]))
            return true;
    return strstr(opencl_words, string_printf(ctx, " %s ", name)) != NULL;
}

/* Whether a word is f32, i32x16 or the like: the types of vectors, and the ends of helpers' names. */
static bool is_type_word(const char *word)
{
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        const char *name = dtype_name((DType)dtype);
        const char *rest = string_starts_with(word, name) ? word + strlen(name) : NULL;
        if (rest && (*rest == '\0' || (*rest == 'x' && is_digit(rest[1]))))
            return true;
    }
    return false;
}

static bool is_reserved(Context *ctx, const char *name)
{
    for (int op = 0; op < OP_COUNT; op++) {
        const char *function = op_text((Op)op);
        if (op_has((Op)op, TRAIT_LIBM) && string_starts_with(name, function) &&
            (string_equal(name, function) || string_equal(name + strlen(function), "f")))
            return true;
    }
    const char *last_word = strrchr(name, '_');
    return strstr(reserved_words, string_printf(ctx, " %s ", name)) || string_equal(last_word, "_t") ||
           string_starts_with(name, "tenon_") || is_type_word(last_word ? last_word + 1 : name);
}

const char *clean_name(Context *ctx, const char *name, const char *fallback)
{
    /* TensorFlow joins the names of fused nodes with semicolons, and numbers a node's first output ":0". */
    name = string_lower(ctx, name ? name : "");
    size_t length = strcspn(name, ";");
    if (length > 2 && strncmp(name + length - 2, ":0", 2) == 0)
        length -= 2;

    Text words = {ctx};
    for (size_t i = 0; i < length; i++) {
        if (!is_letter(name[i]) && !is_digit(name[i]))
            continue;
        if (words.length > 0 && !is_letter(name[i - 1]) && !is_digit(name[i - 1]))
            text_add(&words, "_");
        text_append(&words, name + i, 1);
    }
    /* A long name is a path, whose end says most. */
    const char *const whole = text_string(&words), *clean = whole;
    while (strlen(clean) > LONGEST_NAME || (clean != whole && is_digit(*clean) && strchr(clean, '_')))
        clean = strchr(clean, '_') ? strchr(clean, '_') + 1 : string_copy(ctx, clean, LONGEST_NAME);
    return *clean == '\0' ? fallback : is_digit(*clean) ? string_printf(ctx, "%s_%s", fallback, clean) : clean;
}

bool scope_has_name(const Scope *scope, const char *name)
{
    return scope && (map_get_name(&scope->taken, name) || scope_has_name(scope->outer, name));
}

const char *claim_name(Context *ctx, Scope *scope, const char *wanted)
{
    const Scope *file = scope;
    while (file->outer)
        file = file->outer;
    bool is_avoided = is_reserved(ctx, wanted) || (file->is_opencl && is_opencl_word(ctx, wanted));
    const char *name = is_avoided ? string_printf(ctx, "%s_", wanted) : wanted;
    /* Each name remembers its last suffix, so that thousands of equal names do not each start from 2. */
    int *suffix = map_get_name(&scope->taken, name);
    int own_suffix = 1;
    if (!suffix)
        suffix = &own_suffix;
    while (scope_has_name(scope, name))
        name = string_printf(ctx, "%s_%d", wanted, ++*suffix);
    int *first_suffix = NEW(ctx, int);
    *first_suffix = 1;
    map_put_name(ctx, &scope->taken, name, first_suffix);
    return name;
}
