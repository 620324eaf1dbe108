/* Pointers to buffers, and loads and stores of their elements. */
#include "codegen_c/emit/integer_scalars.h"
#include "codegen_c/emit/integer_vectors.h"
#include "ir/arith.h"

const CExpression *emit_name(Emitter *emitter, const Node *leaf)
{
    return c_atom(emitter->ctx, leaf->op == OP_CONSTANT ? use_weights(emitter, leaf) : map_get(&emitter->names, leaf));
}

/* Axes of size 1 say nothing, but an array keeps at least one. */
Ints array_axes(Context *ctx, const Node *buffer)
{
    Ints axes = shape_long_axes(ctx, shape_of(buffer));
    return axes.count > 0 || rank_of(buffer) == 0 ? axes : ints_range(ctx, rank_of(buffer) - 1, rank_of(buffer));
}

const CExpression *emit_pointer(Emitter *emitter, const Node *buffer)
{
    Context *ctx = emitter->ctx;
    const CExpression *name = emit_name(emitter, buffer);
    if (!map_get(&emitter->arrays, buffer) || (array_axes(ctx, buffer).count == 1 && buffer->type->lanes == 1))
        return name;
    if (rank_of(buffer) == 0 && buffer->type->lanes == 1)
        return c_prefix(ctx, "&", name);
    if (is_held_widened(emitter, buffer->type))
        fail(ctx, TENON_UNSUPPORTED, "C holds %s widened, so it cannot be passed on; allocate scalars instead",
             type_text(ctx, buffer->type));
    return c_cast(ctx, emit_pointer_type(emitter, buffer), c_prefix(ctx, "&", name));
}

const CExpression *emit_only_element(Emitter *emitter, const Node *buffer)
{
    if (map_get(&emitter->arrays, buffer) && rank_of(buffer) == 0)
        return emit_name(emitter, buffer);
    return c_subscript(emitter->ctx, emit_pointer(emitter, buffer), c_integer(emitter->ctx, 0));
}

/* How a vector access steps through memory. Without a ramp, `stride` is NULL. */
typedef struct Element {
    const CExpression *first;
    const Node *stride, *active;
} Element;

/* A subscript may be of any integer type. OpenCL C's i8 is a char, which compilers warn of. */
static const CExpression *emit_subscript(Emitter *emitter, const Node *index)
{
    const Node *given = index->op == OP_CONVERT ? index->in.at[0] : index;
    bool keeps_value = dtype_of(given) == DTYPE_I32 || dtype_of(given) == DTYPE_U8 || dtype_of(given) == DTYPE_U16;
    return emit_value(emitter, keeps_value ? given : index);
}

/* A local array keeps its axes, so a ramp on an outer one steps over whole rows. */
static Element emit_element(Emitter *emitter, const Node *access)
{
    Context *ctx = emitter->ctx;
    const Node *buffer = access_buffer(access);
    Nodes indices = access_indices(access);
    if (indices.count != 1 && !map_get(&emitter->arrays, buffer))
        return (Element){emit_only_element(emitter, buffer)}; /* FlattenBuffer has left no other such access */
    Element element = {emit_name(emitter, buffer)};
    Ints written = array_axes(ctx, buffer);
    for (int axis = 0; axis < indices.count; axis++) {
        const Node *index = indices.at[axis];
        if (element.stride)
            element.stride = index_op(ctx, OP_MUL, element.stride, shape_of(buffer).at[axis]);
        if (index->op == OP_RAMP) {
            element.stride = element.stride ? index_op(ctx, OP_ADD, element.stride, index->in.at[1]) : index->in.at[1];
            element.active = element.active ? index_op(ctx, OP_MIN, element.active, index->in.at[2]) : index->in.at[2];
            index = index->in.at[0];
        }
        if (ints_find(written, axis) >= 0)
            element.first = c_subscript(ctx, element.first, emit_subscript(emitter, index));
    }
    return element;
}

const CExpression *emit_address(Emitter *emitter, const Node *access)
{
    return c_prefix(emitter->ctx, "&", emit_element(emitter, access).first);
}

static const CExpression *emit_vload_or_vstore(Context *ctx, int lanes, const CExpression *address,
                                               const CExpression *value)
{
    const CExpression *zero = c_integer(ctx, 0);
    return value ? c_call(ctx, string_printf(ctx, "vstore%d", lanes), C_LIST(ctx, value, zero, address))
                 : c_call(ctx, string_printf(ctx, "vload%d", lanes), C_LIST(ctx, zero, address));
}

/* Whether the order of the accesses to a buffer may matter. */
static bool may_be_revisited(const Emitter *emitter, const Node *buffer)
{
    return buffer->op != OP_CONSTANT && !map_get(&emitter->read_only, buffer) && !map_get(&emitter->write_once, buffer);
}

static const CExpression *emit_vector_access(Emitter *emitter, Element element, const Node *access)
{
    Context *ctx = emitter->ctx;
    const CExpression *value = access->op == OP_STORE ? emit_vector_to_store(emitter, stored_value(access)) : NULL;
    const Type *type = value ? stored_value(access)->type : access->type;
    if (type->dtype == DTYPE_BOOL)
        fail(ctx, TENON_UNSUPPORTED, "%s cannot be loaded or stored as a vector", type_text(ctx, type));
    const Node *lanes = make_index(ctx, type->lanes);
    const Node *active = index_op(ctx, OP_MAX, make_binary(ctx, OP_MIN, element.active, lanes), make_index(ctx, 0));
    bool is_contiguous = is_int(element.stride, 1);
    bool is_whole = is_contiguous && active == lanes;

    CExpressions arguments = C_LIST(ctx, c_prefix(ctx, "&", element.first));
    if (is_whole && is_opencl(emitter))
        return emit_vload_or_vstore(ctx, type->lanes, arguments.at[0], value);
    if (!is_contiguous)
        PUSH(ctx, arguments, emit_value(emitter, element.stride));
    if (value)
        PUSH(ctx, arguments, value);
    if (!is_whole)
        PUSH(ctx, arguments,
             is_literal(active) ? emit_value(emitter, active) : c_cast(ctx, "int", emit_value(emitter, active)));
    const char *helper = value ? (is_whole        ? "store"
                                  : is_contiguous ? "store_first"
                                                  : "scatter")
                               : (is_whole        ? "load"
                                  : is_contiguous ? "load_first"
                                                  : "gather");
    if (is_opencl(emitter))
        helper = string_printf(ctx, "%s_%s", space_name(space_of(emitter, access_buffer(access))), helper);
    const char *fenced = string_printf(ctx, "fenced_%s", helper);
    if (may_be_revisited(emitter, access_buffer(access)) && has_helper(emitter, fenced, type))
        helper = fenced;
    return c_call(ctx, use_helper(emitter, helper, type), arguments);
}

const CExpression *emit_load(Emitter *emitter, const Node *load)
{
    if (space_of(emitter, access_buffer(load)) == SPACE_IMAGE)
        return emit_image_access(emitter, load);
    Element element = emit_element(emitter, load);
    if (element.stride)
        return emit_vector_access(emitter, element, load);
    return dtype_of(load) == DTYPE_BOOL ? c_binary(emitter->ctx, element.first, "!=", c_integer(emitter->ctx, 0))
                                        : element.first;
}

const Node *unsplat(const Node *value)
{
    return value->op == OP_SPLAT && dtype_of(value) == DTYPE_F32 ? value->in.at[0] : value;
}

/* For sum + a * b, where the target has a helper that fuses them. Otherwise NULL. */
static const CExpression *emit_multiply_add(Emitter *emitter, const Node *value)
{
    const Node *sum = value->in.at[0], *product = value->in.at[1];
    if (value->op != OP_ADD || product->op != OP_MUL || !has_helper(emitter, "add_product", value->type))
        return NULL;
    for (int side = 0; side < 2; side++)
        if (product->in.at[side]->op == OP_SPLAT)
            return call_helper(emitter, "add_scaled", value->type,
                               NODES(sum, product->in.at[1 - side], unsplat(product->in.at[side])));
    return call_helper(emitter, "add_product", value->type, NODES(sum, product->in.at[0], product->in.at[1]));
}

const CExpression *emit_store(Emitter *emitter, const Node *store)
{
    Context *ctx = emitter->ctx;
    const Node *value = stored_value(store);
    if (space_of(emitter, access_buffer(store)) == SPACE_IMAGE)
        return emit_image_access(emitter, store);
    Element element = emit_element(emitter, store);
    if (element.stride)
        return emit_vector_access(emitter, element, store);

    bool has_operators = is_integer_vector(value->type)
                             ? !is_held_widened(emitter, value->type)
                             : dtype_is_float(dtype_of(value)) && !dtype_is_small_float(dtype_of(value));
    bool accumulates = has_operators && (value->op == OP_ADD || value->op == OP_MUL) &&
                       value->in.at[0] == make_load(ctx, access_buffer(store), access_indices(store));
    const CExpression *fused = accumulates ? emit_multiply_add(emitter, value) : NULL;
    if (fused)
        return c_binary(ctx, element.first, "=", fused);
    if (accumulates)
        return c_binary(ctx, element.first,
                        value->op == OP_ADD ? "+=" : "*=", emit_value(emitter, unsplat(value->in.at[1])));
    return c_binary(ctx, element.first, "=", emit_promoted(emitter, value));
}
