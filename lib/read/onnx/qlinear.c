/*
 * The operators that take quantised tensors. Each is an operator on floats between DequantizeLinear and QuantizeLinear,
 * and integers.h takes the floats out again.
 */
#include "read/onnx/integers.h"

/* In which the attributes of these operators have the meanings of the standard ones. */
enum { FLOAT_OPSET = 13 };

/* The inputs of the operator on floats, and their names for messages. */
typedef struct Operands {
    NodeVector tensors;
    StringVector names;
} Operands;

static void add_operand(Call *call, Operands *operands, int position, const Node *tensor)
{
    PUSH(call->ctx, operands->tensors, tensor);
    PUSH(call->ctx, operands->names, call->node->inputs.at[position]);
}

/* Builds a standard operator from this call's attributes and other inputs. */
static const Node *apply(Call *call, const char *name, Operands operands, int opset)
{
    OnnxNode node = *call->node;
    node.op_type = name;
    node.domain = "";
    node.inputs = operands.names;
    node.outputs.count = 1;
    const Operator *standard = onnx_find_operator(&node);
    Call inner = *call;
    inner.node = &node;
    inner.opset = opset;
    inner.op = standard->op;
    inner.inputs = AS_NODES(operands.tensors);
    inner.input_taken = NEW_ARRAY(call->ctx, bool, inner.inputs.count);
    return in_integers(&inner, name, standard->build(&inner));
}

static const Node *byte_input(Call *call, int position)
{
    const Node *input = required_input(call, position);
    if (dtype_of(input) != DTYPE_I8 && dtype_of(input) != DTYPE_U8)
        fail(call->ctx, TENON_INVALID_INPUT, "input %d (\"%s\") must be int8 or uint8, but is %s", position,
             call->node->inputs.at[position], type_text(call->ctx, input->type));
    return input;
}

static const Node *zero_point_input(Call *call, int position, const Node *values)
{
    const Node *zero = optional_input(call, position);
    if (zero && dtype_of(zero) != dtype_of(values))
        fail(call->ctx, TENON_INVALID_INPUT, "the zero point \"%s\" must be %s, but is %s",
             call->node->inputs.at[position], dtype_name(dtype_of(values)), dtype_name(dtype_of(zero)));
    return zero;
}

/* A scale or zero point with one element has rank 0. A list goes along `axis`, and any other is broadcast. */
static const Node *tidied(Call *call, const Node *parameter, const Node *values, int axis)
{
    if (!parameter || shape_long_axes(call->ctx, shape_of(parameter)).count == 0)
        return parameter ? graph_reshape(call->ctx, parameter, NO_NODES) : NULL;
    if (axis == WHOLE_TENSOR || axis >= rank_of(values))
        fail(call->ctx, TENON_INVALID_INPUT, "\"%s\" must have one element, but is %s",
             parameter->name ? parameter->name : "a scale or zero point", type_text(call->ctx, parameter->type));
    if (rank_of(parameter) == 1 && !shape_equal(call->ctx, shape_of(parameter), NODES(shape_of(values).at[axis])))
        fail(call->ctx, TENON_INVALID_INPUT, "a scale or zero point of shape %s does not suit axis %d of the shape %s",
             shape_text(call->ctx, shape_of(parameter)), axis, shape_text(call->ctx, shape_of(values)));
    return parameter;
}

static const Node *applied(Call *call, Op op, const Node *x, const Node *parameter, int axis)
{
    if (!parameter)
        return x;
    parameter = make_convert(call->ctx, tidied(call, parameter, x, axis), dtype_of(x));
    return combine_from_axis(call->ctx, op, x, parameter,
                             rank_of(parameter) == 1 ? axis : rank_of(x) - rank_of(parameter));
}

static const Node *as_floats(Call *call, const Node *values, const Node *scale, const Node *zero, int axis)
{
    scale = make_convert(call->ctx, tidied(call, scale, values, axis), DTYPE_F32);
    zero = tidied(call, zero, values, axis);
    if (rank_of(scale) <= 1 && (!zero || rank_of(zero) <= 1))
        return dequantized_input(call, values, scale, zero, axis);
    return applied(call, OP_MUL, applied(call, OP_SUB, make_convert(call->ctx, values, DTYPE_F32), zero, axis), scale,
                   axis);
}

/* The tensor at `position`, which its scale and zero point follow. */
static void add_quantized(Call *call, Operands *operands, int position, int axis)
{
    const Node *values = byte_input(call, position);
    const Node *zero = zero_point_input(call, position + 2, values);
    add_operand(call, operands, position, as_floats(call, values, float_input(call, position + 1), zero, axis));
}

/* An i32 bias is on the scale of the product of the inputs at 0 and 3, times `factor`. */
static void add_bias(Call *call, Operands *operands, int position, double factor)
{
    Context *ctx = call->ctx;
    const Node *bias = optional_input(call, position);
    if (!bias)
        return;
    if (dtype_of(bias) != DTYPE_I32)
        fail(ctx, TENON_INVALID_INPUT, "the bias must be int32, but is %s", type_text(ctx, bias->type));
    const Node *scale = make_convert(ctx, scalar_input(call, 1), DTYPE_F32);
    scale = graph_binary(ctx, OP_MUL, make_convert(ctx, float_input(call, 4), DTYPE_F32), scale);
    scale = with_number(ctx, OP_MUL, scale, factor);
    bias = graph_broadcast_to(ctx, bias, broadcast_shapes(ctx, shape_of(bias), shape_of(scale)));
    add_operand(call, operands, position, as_floats(call, bias, scale, NULL, rank_of(bias) - 1));
}

/* The result, for the scale at `position`. Without a zero point after that, it has the type of the input `like`. */
static const Node *quantized_result(Call *call, const Node *result, int position, int like)
{
    float_input(call, position);
    const Node *scale = make_convert(call->ctx, scalar_input(call, position), DTYPE_F32);
    const Node *zero = optional_input(call, position + 1) ? scalar_input(call, position + 1) : NULL;
    DType dtype = dtype_of(byte_input(call, zero ? position + 1 : like));
    return quantized_as(call, result, dtype, (Quantized){NULL, scale, zero, WHOLE_TENSOR});
}

static int row_axis(Call *call, int position)
{
    return (int)max_int(rank_of(required_input(call, position)) - 2, WHOLE_TENSOR);
}

static int column_axis(Call *call, int position)
{
    int rank = rank_of(required_input(call, position));
    return rank >= 2 ? rank - 1 : WHOLE_TENSOR;
}

const Node *onnx_qlinear_conv(Call *call)
{
    Operands operands = {0};
    add_quantized(call, &operands, 0, WHOLE_TENSOR);
    add_quantized(call, &operands, 3, 0);
    add_bias(call, &operands, 8, 1);
    return quantized_result(call, apply(call, "Conv", operands, FLOAT_OPSET), 6, 0);
}

const Node *onnx_qlinear_matmul(Call *call)
{
    Operands operands = {0};
    add_quantized(call, &operands, 0, row_axis(call, 0));
    add_quantized(call, &operands, 3, column_axis(call, 3));
    return quantized_result(call, apply(call, "MatMul", operands, FLOAT_OPSET), 6, 0);
}

/* Without a scale for it, the result stays in floats. */
const Node *onnx_qgemm(Call *call)
{
    Operands operands = {0};
    add_quantized(call, &operands, 0, WHOLE_TENSOR);
    add_quantized(call, &operands, 3, int_attribute(call, "transB", 0) != 0 ? 0 : 1);
    add_bias(call, &operands, 6, float_attribute(call, "alpha", 1));
    const Node *result = apply(call, "Gemm", operands, FLOAT_OPSET);
    return optional_input(call, 7) ? quantized_result(call, result, 7, 0) : result;
}

/* The sums themselves. Zero points that differ between rows, and sums that may wrap, need the general form. */
static const Node *integer_product(Call *call, const char *name, const int *axes)
{
    Context *ctx = call->ctx;
    const Node *one = real_filling(ctx, DTYPE_F32, 1);
    Operands floats = {0}, integers = {0};
    for (int i = 0; i < 2; i++) {
        const Node *values = byte_input(call, i), *zero = zero_point_input(call, 2 + i, values);
        add_operand(call, &floats, i, as_floats(call, values, one, zero, axes[i]));
        add_operand(call, &integers, i, applied(call, OP_SUB, make_convert(ctx, values, DTYPE_I32), zero, axes[i]));
    }
    const Quantized *sums = integers_of(call, apply(call, name, floats, FLOAT_OPSET));
    return sums ? sums->values : apply(call, name, integers, FLOAT_OPSET);
}

const Node *onnx_conv_integer(Call *call)
{
    return integer_product(call, "Conv", (int[]){WHOLE_TENSOR, 0});
}

const Node *onnx_matmul_integer(Call *call)
{
    int left = row_axis(call, 0);
    return integer_product(call, "MatMul", (int[]){left, column_axis(call, 1)});
}

/* The operator on floats has the same name, less "QLinear". */
static const char *float_name(const Call *call)
{
    return call->node->op_type + sizeof "QLinear" - 1;
}

const Node *onnx_qlinear_binary(Call *call)
{
    Operands operands = {0};
    add_quantized(call, &operands, 0, WHOLE_TENSOR);
    add_quantized(call, &operands, 3, WHOLE_TENSOR);
    return quantized_result(call, apply(call, float_name(call), operands, FLOAT_OPSET), 6, 0);
}

static const Node *unary_in_opset(Call *call, int opset)
{
    Operands operands = {0};
    add_quantized(call, &operands, 0, WHOLE_TENSOR);
    return quantized_result(call, apply(call, float_name(call), operands, opset), 3, 0);
}

const Node *onnx_qlinear_unary(Call *call)
{
    return unary_in_opset(call, FLOAT_OPSET);
}

const Node *onnx_qlinear_softmax(Call *call)
{
    return unary_in_opset(call, (int)count_attribute(call, "opset"));
}

const Node *onnx_qlinear_pool(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = input_of_rank(call, 0, 3, MAX_RANK);
    int last = rank_of(x) - 1;
    Ints order = ints_range(ctx, 0, last + 1);
    if (flag_attribute(call, "channels_last", false))
        order = ints_concat(ctx, INTS(0, last), ints_range(ctx, 1, last));
    call->inputs = nodes_replace(ctx, call->inputs, 0, graph_transpose(ctx, x, order));
    return graph_transpose(ctx, onnx_qlinear_unary(call), ints_inverse(ctx, order));
}

const Node *onnx_qlinear_concat(Call *call)
{
    Operands operands = {0};
    for (int position = 2; position == 2 || position < call->inputs.count; position += 3)
        add_quantized(call, &operands, position, WHOLE_TENSOR);
    return quantized_result(call, apply(call, "Concat", operands, FLOAT_OPSET), 0, 2);
}
