/* Operators that make a tensor from attributes, shapes or positions. */
#include <math.h>

#include "read/onnx/sizes.h"

const Node *onnx_constant(Call *call)
{
    static const struct {
        const char *name;
        OnnxAttributeType type;
    } forms[] = {{"value", ONNX_TENSOR},
                 {"value_float", ONNX_FLOAT},
                 {"value_floats", ONNX_FLOATS},
                 {"value_int", ONNX_INT},
                 {"value_ints", ONNX_INTS}};
    for (int i = 0; i < COUNT_OF(forms); i++)
        if (has_attribute(call, forms[i].name))
            return graph_constant(call->ctx, tensor_attribute(call, forms[i].name, forms[i].type), NULL);
    fail(call->ctx, TENON_UNSUPPORTED, "the constant has no dense value; sparse tensors and strings are not supported");
}

const Node *onnx_constant_of_shape(Call *call)
{
    Context *ctx = call->ctx;
    const Tensor *value = tensor_attribute(call, "value", ONNX_TENSOR);
    if (value && value->count != 1)
        fail(ctx, TENON_INVALID_INPUT, "\"value\" must have one element, but is %s", tensor_type_text(ctx, value));
    const Node *scalar = value ? make_literal(ctx, value->dtype, tensor_get(value, 0)) : make_number(ctx, DTYPE_F32, 0);
    return graph_fill(ctx, scalar, sizes_input(call, 0));
}

static int shape_bound(Call *call, const char *name, int absent, int rank)
{
    int64_t bound = int_attribute(call, name, absent);
    return (int)min_int(max_int(bound < 0 ? bound + rank : bound, 0), rank);
}

const Node *onnx_shape(Call *call)
{
    Context *ctx = call->ctx;
    Nodes shape = shape_of(required_input(call, 0));
    int start = shape_bound(call, "start", 0, shape.count), end = shape_bound(call, "end", shape.count, shape.count);
    for (int axis = start; axis < end; axis++)
        assume_size(call->sizes, shape.at[axis]);
    return tensor_of_sizes(ctx, nodes_pick(ctx, shape, ints_range(ctx, start, end)));
}

const Node *onnx_size(Call *call)
{
    const Node *count = shape_product(call->ctx, shape_of(required_input(call, 0)));
    return graph_reshape(call->ctx, tensor_of_sizes(call->ctx, NODES(count)), NO_NODES);
}

/* The length of a range, as a double since it may be past every limit, or NaN. */
static double range_length(DType dtype, Scalar start, Scalar limit, Scalar delta)
{
    if (dtype_is_float(dtype))
        return ceil((limit.real - start.real) / delta.real);
    if (delta.integer == 0)
        return NAN;
    bool rises = delta.integer > 0;
    int64_t low = rises ? start.integer : limit.integer, high = rises ? limit.integer : start.integer;
    uint64_t step = rises ? (uint64_t)delta.integer : 0 - (uint64_t)delta.integer;
    uint64_t length = low < high ? ((uint64_t)high - (uint64_t)low - 1) / step + 1 : 0;
    return (double)length;
}

/* A start, limit or step of a range over sizes. Floats will do, if they are whole numbers. */
static const Node *range_term(Call *call, int position)
{
    Context *ctx = call->ctx;
    const Node *input = scalar_input(call, position), *size = size_in(call, input);
    if (size && !is_literal(size))
        return size;
    double value = tensor_get_real(known_element(call, position), 0);
    if (value != floor(value) || fabs(value) > MAX_SETTING || (position == 2 && value == 0))
        fail(ctx, TENON_UNSUPPORTED,
             "a range over a symbolic size needs whole numbers and a step; fix the size with --dim NAME=N");
    return make_index(ctx, (int64_t)value);
}

static const Node *range_at_run_time(Call *call, DType dtype)
{
    Context *ctx = call->ctx;
    const Node *start = range_term(call, 0), *limit = range_term(call, 1);
    int64_t step = fixed_size(ctx, range_term(call, 2));
    const Node *distance = index_affine(ctx, index_op(ctx, OP_SUB, limit, start), step > 0 ? 1 : -1, 0);
    const Node *count =
        limited_size(call->sizes, OP_MAX, index_ceil_div(ctx, distance, step > 0 ? step : -step), make_index(ctx, 0));
    return make_convert(ctx, counting_from(ctx, start, step, count), dtype);
}

const Node *onnx_range(Call *call)
{
    Context *ctx = call->ctx;
    DType dtype = dtype_of(required_input(call, 0));
    Scalar terms[3];
    bool is_symbolic = false;
    for (int i = 0; i < COUNT_OF(terms); i++) {
        if (dtype_of(required_input(call, i)) != dtype)
            fail(ctx, TENON_INVALID_INPUT, "the start, the limit and the step must have one type");
        const Node *size = size_in(call, scalar_input(call, i));
        is_symbolic |= size && !is_literal(size);
    }
    skip_attribute(call, "stash_type"); /* It applies only to 16-bit floats. */
    if (is_symbolic)
        return range_at_run_time(call, dtype);
    for (int i = 0; i < COUNT_OF(terms); i++)
        terms[i] = tensor_get(known_element(call, i), 0);
    double length = range_length(dtype, terms[0], terms[1], terms[2]);
    if (!(length <= (double)MAX_TENSOR_ELEMENTS))
        fail(ctx, TENON_INVALID_INPUT, "the range does not end within the limit of 2^40 elements");

    const Node *steps = graph_iota(ctx, dtype, NODES(make_index(ctx, length > 0 ? (int64_t)length : 0)), 0);
    const Node *offsets = graph_binary(ctx, OP_MUL, steps, make_literal(ctx, dtype, terms[2]));
    return graph_binary(ctx, OP_ADD, offsets, make_literal(ctx, dtype, terms[0]));
}

/* For the matrix in the last two axes of x: which diagonal each element is on, counting upwards from the main one. */
static const Node *diagonal_numbers(Context *ctx, const Node *x)
{
    Nodes matrix = nodes_from(shape_of(x), rank_of(x) - 2);
    return make_binary(ctx, OP_SUB, graph_iota(ctx, DTYPE_I64, matrix, 1), graph_iota(ctx, DTYPE_I64, matrix, 0));
}

const Node *onnx_eye_like(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 2, 2);
    const Node *k = make_literal(ctx, DTYPE_I64, (Scalar){.integer = int_attribute(call, "k", 0)});
    const Node *on_diagonal = graph_binary(ctx, OP_EQ, diagonal_numbers(ctx, x), k);
    return make_convert(ctx, on_diagonal, dtype_attribute(call, "dtype", dtype_of(x)));
}

const Node *onnx_trilu(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 2, MAX_RANK);
    const Node *k = optional_input(call, 1) ? structural_input(call, 1) : make_number(ctx, DTYPE_I64, 0);
    const Node *kept =
        graph_binary(ctx, flag_attribute(call, "upper", true) ? OP_GE : OP_LE, diagonal_numbers(ctx, x), k);
    return select_where(ctx, kept, x, graph_fill_like(ctx, x, 0));
}

const Node *onnx_one_hot(Call *call)
{
    Context *ctx = call->ctx;
    const Node *indices = make_convert(ctx, required_input(call, 0), DTYPE_I64);
    int64_t depth = known_whole_number(call, 1);
    check_range(call, "depth", INTS(depth), 1, MAX_SETTING);
    const Node *values = input_of_rank(call, 2, 1, 1);
    if (fixed_size(ctx, shape_of(values).at[0]) != 2)
        fail(ctx, TENON_INVALID_INPUT, "there must be two values, for off and on");
    int axis = checked_axis(ctx, int_attribute(call, "axis", -1), rank_of(indices) + 1);
    if (call->opset >= 11)
        indices = count_from_end(ctx, indices, depth);

    Nodes shape = nodes_replace(ctx, shape_of(with_unit_axes(ctx, indices, INTS(axis))), axis, make_index(ctx, depth));
    const Node *is_on = combine_with_reduced(ctx, OP_EQ, graph_iota(ctx, DTYPE_I64, shape, axis), indices, INTS(axis));
    return select_where(ctx, is_on, slice_along(ctx, values, 0, 1, 1, 1), slice_along(ctx, values, 0, 0, 1, 1));
}
