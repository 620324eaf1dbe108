/* Where OpenCL C 1.2 differs from C: its types, its address spaces and a few statements. */
#include <math.h>

#include "codegen_c/emit/emit.h"
#include "ir/threads.h"

const char *opencl_type(Emitter *emitter, DType dtype, int lanes)
{
    static const char *const integers[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    Context *ctx = emitter->ctx;
    if (lanes > 16 || (lanes & (lanes - 1)) != 0)
        fail(ctx, TENON_UNSUPPORTED,
             "a vector on an OpenCL device has 2, 4, 8 or 16 lanes, not %d; use a vectorized loop over scalars", lanes);
    emitter->uses_double |= dtype == DTYPE_F64;
    const char *element = dtype == DTYPE_F32   ? "float"
                          : dtype == DTYPE_F64 ? "double"
                                               : string_printf(ctx, "%s%s", dtype_is_signed(dtype) ? "" : "u",
                                                               integers[dtype_bytes(dtype)]);
    return lanes == 1 ? element : string_printf(ctx, "%s%d", element, lanes);
}

const char *opencl_literal(Context *ctx, DType dtype, Scalar value)
{
    /* INFINITY and NAN are floats, which would make a call of an overloaded function on doubles ambiguous. */
    if (dtype == DTYPE_F64 && !isfinite(value.real))
        return string_printf(ctx, "(double)%s", literal_text(ctx, dtype, value));
    if (dtype_is_signed(dtype) && dtype_bytes(dtype) >= 4 && value.integer == dtype_lowest(dtype).integer)
        return dtype == DTYPE_I32 ? "INT_MIN" : "LONG_MIN";
    return literal_text(ctx, dtype, value);
}

Space space_of(const Emitter *emitter, const Node *buffer)
{
    const Space *space = map_get(&emitter->spaces, buffer);
    return space ? *space : SPACE_PRIVATE;
}

void set_space(Emitter *emitter, const Node *buffer, Space space)
{
    map_put(emitter->ctx, &emitter->spaces, buffer, arena_copy(emitter->ctx, &space, 1, sizeof space));
}

const char *space_name(Space space)
{
    return space == SPACE_GLOBAL ? "global" : space == SPACE_LOCAL ? "local" : "private";
}

const CExpression *emit_image_access(Emitter *emitter, const Node *access)
{
    Context *ctx = emitter->ctx;
    Nodes indices = access_indices(access);
    const CExpression *x = emit_value(emitter, indices.at[1]);
    const CExpression *y = emit_value(emitter, indices.at[0]);
    CExpressions arguments =
        C_LIST(ctx, emit_pointer(emitter, access_buffer(access)), c_call(ctx, "(int2)", C_LIST(ctx, x, y)));
    if (access->op == OP_STORE) {
        PUSH(ctx, arguments, emit_value(emitter, stored_value(access)));
        return c_call(ctx, "write_imagef", arguments);
    }
    const CExpression *texel = c_call(ctx, "read_imagef", arguments);
    if (access->type->lanes > 1)
        return texel;
    const CExpression *channel = emit_value(emitter, LAST(indices));
    return c_call(ctx, use_helper(emitter, "channel", access->type), C_LIST(ctx, texel, channel));
}

static const CExpression *emit_barrier(Context *ctx, const char *scope)
{
    const char *fences = is_group_scope(scope)           ? "CLK_LOCAL_MEM_FENCE"
                         : string_equal(scope, "global") ? "CLK_GLOBAL_MEM_FENCE"
                                                         : "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
    return c_call(ctx, "barrier", C_LIST(ctx, c_atom(ctx, fences)));
}

static CStatement emit_device_assertion(Emitter *emitter, const Node *assertion)
{
    Context *ctx = emitter->ctx;
    CStatement branch = {C_IF, .expression = c_prefix(ctx, "!", emit_value(emitter, assertion->in.at[0]))};
    const CExpression *index = assertion->in.count > 1 ? emit_value(emitter, assertion->in.at[1]) : c_integer(ctx, 0);
    const CExpression *position = c_integer(ctx, nodes_find(emitter->assertions, assertion) + 1);
    const CExpression *report = c_call(ctx, use_helper(emitter, "fail_at", scalar_type(ctx, DTYPE_INDEX)),
                                       C_LIST(ctx, c_atom(ctx, emitter->failure), position, index));
    c_append(ctx, &branch.body, (CStatement){C_SIMPLE, assertion->text, report});
    c_do(ctx, &branch.body, c_atom(ctx, "return"));
    return branch;
}

bool emit_opencl_statement(Emitter *emitter, const Node *statement, CStatements *into)
{
    Context *ctx = emitter->ctx;
    switch (statement->op) {
    case OP_ALLOCATE: /* the kernel has declared its group's memory at the top */
        return is_group_scope(statement->text);
    case OP_BARRIER:
        c_do(ctx, into, emit_barrier(ctx, statement->text));
        return true;
    case OP_ASSERT:
        c_append(ctx, into, emit_device_assertion(emitter, statement));
        return true;
    case OP_PREFETCH:
        if (space_of(emitter, access_buffer(statement)) == SPACE_GLOBAL)
            c_do(ctx, into, c_call(ctx, "prefetch", C_LIST(ctx, emit_address(emitter, statement), c_integer(ctx, 1))));
        return true;
    default:
        return false;
    }
}
