#include "ir/type.h"

#include <inttypes.h>

#include "ir/arith.h"
#include "ir/rewrite.h"
#include "support/number.h"
#include "support/text.h"

const Type *statement_type(Context *ctx)
{
    return type_make(ctx, (Type){TYPE_STATEMENT, DTYPE_BOOL, 1, NO_NODES});
}

const Type *scalar_type(Context *ctx, DType dtype)
{
    return vector_type(ctx, dtype, 1);
}

const Type *vector_type(Context *ctx, DType dtype, int lanes)
{
    return type_make(ctx, (Type){TYPE_SCALAR, dtype, lanes, NO_NODES});
}

const Type *tensor_type(Context *ctx, DType dtype, Nodes shape)
{
    return type_make(ctx, (Type){TYPE_TENSOR, dtype, 1, shape});
}

bool type_equal(Context *ctx, const Type *a, const Type *b)
{
    for (int i = 0; a != b && i < a->parts.count && i < b->parts.count; i++)
        if (!type_equal(ctx, a->parts.at[i], b->parts.at[i]))
            return false;
    return a == b || (a->kind == b->kind && a->parts.count == b->parts.count &&
                      a->parameter_count == b->parameter_count && a->is_impure == b->is_impure &&
                      a->dtype == b->dtype && a->lanes == b->lanes && shape_equal(ctx, a->shape, b->shape));
}

bool shape_equal(Context *ctx, Nodes a, Nodes b)
{
    for (int axis = 0; axis < a.count && axis < b.count; axis++)
        if (!index_equal(ctx, a.at[axis], b.at[axis]))
            return false;
    return a.count == b.count;
}

Nodes shape_from_ints(Context *ctx, Ints sizes)
{
    NodeVector shape = {0};
    for (int axis = 0; axis < sizes.count; axis++)
        PUSH(ctx, shape, make_index(ctx, sizes.at[axis]));
    return AS_NODES(shape);
}

bool shape_is_fixed(Nodes shape)
{
    for (int axis = 0; axis < shape.count; axis++)
        if (!is_literal(shape.at[axis]))
            return false;
    return true;
}

const Node *shape_product(Context *ctx, Nodes shape)
{
    int64_t fixed = 1;
    int axis = 0;
    for (; axis < shape.count && is_literal(shape.at[axis]); axis++)
        fixed = checked_mul(ctx, fixed, shape.at[axis]->value.integer);
    const Node *product = make_index(ctx, fixed);
    for (; axis < shape.count; axis++)
        product = index_op(ctx, OP_MUL, product, shape.at[axis]);
    return product;
}

Ints shape_long_axes(Context *ctx, Nodes shape)
{
    IntVector axes = {0};
    for (int axis = 0; axis < shape.count; axis++)
        if (!is_int(shape.at[axis], 1))
            PUSH(ctx, axes, axis);
    return AS_INTS(axes);
}

int64_t fixed_size(Context *ctx, const Node *size)
{
    if (!is_literal(size))
        size = simplify_index(ctx, NULL, size);
    if (is_literal(size))
        return size->value.integer;
    Nodes symbols = find_nodes(ctx, size, OP_VAR);
    fail(ctx, TENON_UNSUPPORTED, "the size %s must be known when compiling; fix it with --dim %s=N, or with --shape",
         size_text(ctx, size), symbols.count > 0 ? size_text(ctx, symbols.at[0]) : "NAME");
}

Ints fixed_shape(Context *ctx, Nodes shape)
{
    int64_t *sizes = NEW_ARRAY(ctx, int64_t, shape.count);
    for (int axis = 0; axis < shape.count; axis++)
        sizes[axis] = fixed_size(ctx, shape.at[axis]);
    return (Ints){sizes, shape.count};
}

int64_t type_elements(Context *ctx, const Type *type)
{
    return shape_elements(ctx, fixed_shape(ctx, type->shape));
}

int64_t type_bytes(Context *ctx, const Type *type)
{
    return type_elements(ctx, type) * type->lanes * dtype_bytes(type->dtype);
}

static const char *parts_text(Context *ctx, const Type *type, int first, int end)
{
    Text text = {ctx};
    for (int i = first; i < end; i++)
        text_printf(&text, "%s%s", i > first ? ", " : "", type_text(ctx, type->parts.at[i]));
    return text_string(&text);
}

static const char *function_type_text(Context *ctx, const Type *type)
{
    bool has_one_result = type->parts.count == type->parameter_count + 1;
    return string_printf(ctx, "%sfn(%s) -> %s%s%s", type->is_impure ? "impure " : "",
                         parts_text(ctx, type, 0, type->parameter_count), has_one_result ? "" : "(",
                         parts_text(ctx, type, type->parameter_count, type->parts.count), has_one_result ? "" : ")");
}

static void add_shape(Text *text, Nodes shape)
{
    text_add(text, "[");
    for (int axis = 0; axis < shape.count; axis++) {
        text_add(text, axis > 0 ? ", " : "");
        if (is_literal(shape.at[axis]))
            text_printf(text, "%" PRId64, shape.at[axis]->value.integer);
        else
            text_add(text, size_text(text->ctx, shape.at[axis]));
    }
    text_add(text, "]");
}

const char *type_text(Context *ctx, const Type *type)
{
    if (type->kind == TYPE_FUNCTION)
        return function_type_text(ctx, type);
    if (type->kind == TYPE_TUPLE)
        return string_printf(ctx, "(%s)", parts_text(ctx, type, 0, type->parts.count));
    if (type->kind == TYPE_STATEMENT)
        return "a statement";
    if (type->kind == TYPE_SCALAR && type->lanes == 1)
        return dtype_name(type->dtype);
    Text text = {ctx};
    text_add(&text, dtype_name(type->dtype));
    if (type->lanes > 1)
        text_printf(&text, "x%d", type->lanes);
    if (type->kind == TYPE_TENSOR)
        add_shape(&text, type->shape);
    return text_string(&text);
}

const char *shape_text(Context *ctx, Nodes shape)
{
    Text text = {ctx};
    add_shape(&text, shape);
    return text_string(&text);
}

static const char *factor_text(Context *ctx, const Node *size)
{
    return size->op == OP_ADD || size->op == OP_SUB ? string_printf(ctx, "(%s)", size_text(ctx, size))
                                                    : size_text(ctx, size);
}

const char *size_text(Context *ctx, const Node *size)
{
    Nodes in = size->in;
    switch (size->op) {
    case OP_LITERAL:
        return string_printf(ctx, "%" PRId64, size->value.integer);
    case OP_VAR:
        return size->name ? size->name : "?";
    case OP_ADD:
    case OP_SUB:
        return string_printf(ctx, "%s %c %s", size_text(ctx, in.at[0]), size->op == OP_ADD ? '+' : '-',
                             factor_text(ctx, in.at[1]));
    case OP_MUL:
    case OP_FLOOR_DIV:
        return string_printf(ctx, "%s %c %s", factor_text(ctx, in.at[0]), size->op == OP_MUL ? '*' : '/',
                             factor_text(ctx, in.at[1]));
    default:
        return string_printf(ctx, "%s(...)", op_text(size->op));
    }
}
