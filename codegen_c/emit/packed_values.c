/* Element types and scalars, as the packed ABI holds them. */
#include "codegen_c/emit/packed.h"
#include "codegen_c/generate.h"

const CExpression *dl_dtype(Context *ctx, const char *cast, DType dtype)
{
    const char *code = dtype == DTYPE_BOOL        ? "kDLBool"
                       : dtype == DTYPE_BF16      ? "kDLBfloat"
                       : dtype == DTYPE_F8E4M3    ? "kDLFloat8_e4m3fn"
                       : dtype_is_float(dtype)    ? "kDLFloat"
                       : dtype_is_unsigned(dtype) ? "kDLUInt"
                                                  : "kDLInt";
    const CExpression *bits =
        dtype == DTYPE_INDEX ? c_atom(ctx, "8 * sizeof(ptrdiff_t)") : c_integer(ctx, 8LL * dtype_bytes(dtype));
    return c_braces(ctx, cast, C_LIST(ctx, c_atom(ctx, code), bits, c_integer(ctx, 1)));
}

const CExpression *pack_scalar(Emitter *emitter, const CExpression *slot, DType dtype, const CExpression *scalar)
{
    Context *ctx = emitter->ctx;
    if (dtype_is_small_float(dtype))
        scalar = c_call(ctx, use_helper(emitter, "decode", scalar_type(ctx, dtype)), C_LIST(ctx, scalar));
    if (dtype_is_float(dtype))
        return c_call(ctx, "tenon_set_float", C_LIST(ctx, slot, scalar));
    const CExpression *kind = c_atom(ctx, dtype == DTYPE_BOOL ? "kTVMFFIBool" : "kTVMFFIInt");
    return c_call(ctx, "tenon_set_integer",
                  C_LIST(ctx, slot, kind, dtype == DTYPE_U64 ? c_cast(ctx, "int64_t", scalar) : scalar));
}

const CExpression *unpack_scalar(Emitter *emitter, const char *value, DType dtype)
{
    Context *ctx = emitter->ctx;
    const CExpression *wide =
        c_atom(ctx, string_printf(ctx, dtype_is_float(dtype) ? "tenon_to_float(&%s)" : "%s.v_int64", value));
    if (dtype == DTYPE_BOOL)
        return c_binary(ctx, wide, "!=", c_integer(ctx, 0));
    if (dtype_is_small_float(dtype))
        return c_call(ctx, use_helper(emitter, "encode", scalar_type(ctx, dtype)),
                      C_LIST(ctx, c_cast(ctx, "float", wide)));
    return dtype == DTYPE_F64 || dtype == DTYPE_I64 ? wide : c_cast(ctx, c_element_type(dtype), wide);
}
