/*
 * The small functions that generated code uses where C has no operator, or one whose result could be undefined.
 *
 * In a definition, `$` and a letter stand for something about the type in question:
 *   $F  this helper's name       $P  the name that it was asked for by     $f  the C library's suffix for the type
 *   $T  the C type               $E  the type of one element               $U  an unsigned type, no narrower than int
 *   $N  the lanes                $B  the bytes                             $W  the bits, and $V one fewer
 *   $L  the least value          $H  the greatest value                 $Z  zero, as a float literal
 *   $I  the prefix of the intrinsics for this width                        $M  the bits of their masks
 *   $X  declares the float `x` that has the bits of `bits`                 $Y  the reverse
 *   $S  the address space of a helper that is asked for as `global_name`, `local_name` or `private_name`
 *   $e  the element as `i8` or `u8`, and $w its bits                       $s  its sign, as `s` or `u`
 *   $D  the bits of a lane as C holds it, which is also the width of $U in a vector of integers
 *   $A  Arm's type for the vector, and $K the suffix of its intrinsics     $C  the b, h or w of Helium's loads
 * `@name` is another helper for the same type. `@half_name` is one for half as many lanes, `@word_name` one for as many
 * lanes of i32, and `@scalar_name` one for an element.
 */
#ifndef TENON_CODEGEN_C_EMIT_HELPERS_H
#define TENON_CODEGEN_C_EMIT_HELPERS_H

typedef enum HelperDomain {
    FOR_SIGNED = 1 << 0,
    FOR_UNSIGNED = 1 << 1,
    FOR_FLOATS = 1 << 2,
    FOR_VECTORS = 1 << 3,
    FOR_AVX2 = 1 << 4, /* a vector that the target has intrinsics for */
    FOR_AVX512 = 1 << 5,
    FOR_PAIRS = 1 << 6, /* a vector of two lanes */
    FOR_BF16 = 1 << 7,
    FOR_F8E4M3 = 1 << 8,
    FOR_F16 = 1 << 9,
    FOR_NEON = 1 << 10,
    FOR_HELIUM = 1 << 11,
    FOR_INTRINSICS = FOR_AVX2 | FOR_AVX512 | FOR_NEON | FOR_HELIUM,
    FOR_INTEGERS = FOR_SIGNED | FOR_UNSIGNED
} HelperDomain;

/* For Helium's intrinsics, on memory that a function comes back to. The generated file says why. */
#define FENCED_LOAD(parameters, load)                                                                             \
    "static inline $T $F(" parameters ")\n{\n    FENCE();\n    const $T x = " load ";\n    FENCE();\n    return " \
    "x;\n}\n"
#define FENCED_STORE(parameters, store) \
    "static inline void $F(" parameters ")\n{\n    FENCE();\n    " store ";\n    FENCE();\n}\n"
#define FENCED_LOAD_FIRST FENCED_LOAD("const $E *source, int count", "@load_first(source, count)")
#define FENCED_STORE_FIRST FENCED_STORE("$E *destination, $T x, int count", "@store_first(destination, x, count)")

typedef struct Helper {
    const char *name; /* NULL ends a table */
    unsigned domains;
    const char *definition;
    /* Each of these that is not 0 narrows the domains. */
    unsigned dtypes; /* a bit for each */
    int lanes;
    int memory_bytes; /* of all the lanes */
} Helper;

/* The first that matches is used. OpenCL C looks in its own table, and then in that of scalars, even for vectors. */
extern const Helper scalar_helpers[];
extern const Helper vector_helpers[];
extern const Helper opencl_helpers[];
extern const Helper widened_vector_helpers[]; /* for narrow integers held in words, which then look in the next */
extern const Helper integer_vector_helpers[];

#endif
