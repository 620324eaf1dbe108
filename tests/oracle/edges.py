"""Single cases: opsets that ONNX Runtime does not have, extreme values, and models that must be refused."""

import numpy as np
from cases import Known, floats, giving, ints, one_node
from draws import Draw

draw = Draw("edges")
x = draw.reals([2, 3, 4, 4])
matrix = draw.reals([3, 4])


def reals(*values):
    return np.array(values, np.float32)


def oldest_opsets():
    channels = draw.reals([3], 0.5, 2)
    spread = channels[:, None, None]
    yield one_node("Add", 1, x, channels, broadcast=1, axis=1, consumed_inputs=[0, 0], oracle=giving(x + spread))
    yield one_node("Mul", 6, x, matrix, broadcast=1, axis=1, oracle=giving(x * matrix[:, :, None]))
    yield one_node("Less", 1, x, x[0, 0], broadcast=1, oracle=giving(x < x[0, 0]))
    yield one_node("Pow", 1, abs(x), channels, broadcast=1, axis=1, oracle=giving(abs(x) ** spread))
    yield one_node("PRelu", 6, x, channels, oracle=giving(np.where(x < 0, x * spread, x)))
    yield one_node("Cast", 1, x, to="INT32", oracle=giving(x.astype(np.int32)))
    yield one_node("Concat", 1, x, x, oracle=giving(np.concatenate([x, x], axis=1)))
    yield one_node("Reshape", 1, x, shape=[0, -1], oracle=giving(x.reshape(2, -1)))
    yield one_node("Pad", 1, matrix, paddings=[1, 0, 0, 2], oracle=giving(np.pad(matrix, [(1, 0), (0, 2)])))
    yield one_node("Tile", 1, matrix, floats(2), floats(1), oracle=giving(np.tile(matrix, [1, 2])))
    yield one_node("Split", 1, x, ints([1, 2]), axis=1, outputs=2, oracle=giving(x[:, :1], x[:, 1:]))
    yield one_node("Dropout", 6, x, ratio=0.5, is_test=1, outputs=2, oracle=giving(x, np.ones_like(x)))
    yield one_node("GlobalLpPool", 1, x, p=1.0, oracle=giving(abs(x).sum(axis=(2, 3), keepdims=True)))
    yield one_node("Upsample", 1, x, height_scale=2.0, width_scale=3.0, oracle=giving(x.repeat(2, 2).repeat(3, 3)))


def newest_opsets():
    standard = (x - x.mean((2, 3), keepdims=True)) / (x.std((2, 3), keepdims=True) + np.float32(0.5))
    yield one_node("MeanVarianceNormalization", 29, x, axes=[-1, 2], epsilon=0.5, oracle=giving(standard))
    yield one_node("Gemm", 29, x, matrix, transB=1, oracle=giving(x @ matrix.T))
    a, b = reals(5.5, -5.5, 5.5, -4, 3, 3), reals(2, 2, -2, 2, np.inf, -np.inf)
    yield one_node("Mod", 28, a, b, oracle=giving(np.mod(a, b)))

    whole = (x - x.mean((1, 2, 3), keepdims=True)) / np.sqrt(x.var((1, 2, 3), keepdims=True) + np.float32(1e-5))
    yield one_node("GroupNormalization", 18, x, floats([2]), floats([1]), num_groups=1, oracle=giving(2 * whole + 1))


def halves():
    """Squares and sums of these overflow float16, but the results fit."""
    large = (x * 300).astype(np.float16)
    wide = large.astype(np.float32)
    mean, inverse = wide.mean(3, keepdims=True), 1 / np.sqrt(wide.var(3, keepdims=True) + np.float32(1e-5))
    standard = giving(((wide - mean) * inverse).astype(np.float16), mean, inverse)
    yield one_node("LayerNormalization", 17, large, np.ones(4, np.float16), outputs=3, oracle=standard)
    yield one_node("ReduceL2", 18, large, keepdims=0, oracle=giving(np.float16(np.linalg.norm(wide.ravel()))))
    weights = matrix.T.astype(np.float16)
    product = giving((wide @ weights.astype(np.float32)).astype(np.float16))
    yield one_node("MatMul", 13, large, Known(weights), oracle=product)
    yield one_node("Split", 13, large, outputs=2, oracle=giving(large[:1], large[1:]))
    yield one_node("Where", 16, x > 0, large, -large, oracle=giving(abs(large)))


def extreme_values():
    extremes = reals(-np.inf, -200, -1, 0, 1, 200, np.inf, np.nan)
    sigmoid = reals(0, 0, 1 / (1 + np.e), 0.5, np.e / (1 + np.e), 1, 1, np.nan)
    yield one_node("Sigmoid", 13, extremes, oracle=giving(sigmoid))
    yield one_node("Softplus", 22, extremes[:-1], oracle=giving(np.logaddexp(extremes[:-1], 0)))
    yield one_node("Relu", 14, extremes, oracle=giving(np.maximum(extremes, 0)))
    yield one_node("Sign", 13, extremes, oracle=giving(np.sign(extremes)))
    yield one_node("ArgMax", 13, extremes, keepdims=0, oracle=giving(np.argmax(extremes)))
    rows = reals([1000, 1000], [-np.inf, -np.inf], [np.inf, 0])
    yield one_node("ReduceLogSumExp", 13, rows, axes=[1], keepdims=0, oracle=giving(np.logaddexp(*rows.T)))

    bases, exponents = np.array([3, -7, 2, -1, 0]), np.array([39, 21, 62, 1001, 0])
    yield one_node("Pow", 15, bases, exponents, oracle=giving(bases**exponents))
    yield one_node("Range", 11, ints(2**62 + 1), ints(2**62 + 6), ints(2), oracle=giving(2**62 + np.array([1, 3, 5])))
    yield one_node(
        "Slice", 13, matrix, ints([-1]), ints([-(2**63)]), ints([0]), ints([-(2**63)]), oracle=giving(matrix[2:])
    )
    yield one_node("Pad", 13, reals(1, 2), ints([-3, 4]), oracle=giving(reals(0, 0, 0)))
    yield one_node("DequantizeLinear", 13, np.array([2**31 - 1, -5], np.int32), floats(0.5))
    yield one_node("MatMul", 13, draw.reals([2, 0]), draw.reals([0, 3]), oracle=giving(np.zeros([2, 3], np.float32)))
    yield one_node("Add", 14, draw.reals([0, 3]), draw.reals([3]))


def refusals():
    weights = Known(draw.reals([2, 3, 3, 3]))
    yield one_node("Relu", 14, x, leak=0.5, refusal='node "y0" (Relu): the attribute "leak" is not supported')
    yield one_node("Relu", 14, x, x, refusal='input 1 ("x1") is one too many')
    yield one_node("Relu", 1000, x, refusal="opset 1000 is not supported")
    yield one_node("Add", 14, x, refusal="input 1 is missing")
    yield one_node("Add", 14, x, matrix, refusal="cannot be broadcast")
    yield one_node("Add", 14, x, x, broadcast=1, refusal='"broadcast" is not supported in opset 14')
    yield one_node("Softmax", 13, x, axis=4, refusal="there is no axis 4 in a tensor of rank 4")
    yield one_node("Softmax", 13, x, axis=1.0, refusal='"axis" must be an integer')
    yield one_node("Transpose", 13, matrix, perm=[0, 0], refusal="axis 0 is listed twice")
    yield one_node("Conv", 11, x, weights, auto_pad="SAME", refusal='auto_pad "SAME" is not supported')
    yield one_node("Conv", 11, x, weights, strides=[0, 1], refusal='"strides" must be from 1')
    yield one_node("Conv", 11, x, weights, pads=[1, 1], refusal='"pads" must have 4 values, but has 2')
    yield one_node("Conv", 11, x, weights, kernel_shape=[2, 2], refusal="but the weights have 3x3")
    yield one_node("Conv", 11, x, weights, floats([1, 2, 3]), refusal="f32[3] cannot be broadcast")
    yield one_node("MaxPool", 12, x, refusal='the attribute "kernel_shape" is missing')
    yield one_node("MaxPool", 12, x, kernel_shape=[2, 2], ceil_mode=2, refusal='"ceil_mode" must be from 0 to 1')
    yield one_node("BatchNormalization", 9, x, *[floats([1, 1, 1])] * 4, outputs=5, refusal="for inference")
    yield one_node("Reshape", 13, x, ints([5, -1]), refusal="cannot be reshaped to [5, -1]")
    yield one_node("Reshape", 13, x, ints([2**62, 2**62]), refusal="past the limit")
    yield one_node("Split", 13, x, ints([1, 1]), axis=1, outputs=2, refusal="the parts add up to 2")
    yield one_node("Slice", 13, x, ints([0]), ints([1]), ints([0]), ints([0]), refusal="a step cannot be 0")
    yield one_node("Range", 11, ints(0), ints(1), ints(0), refusal="does not end")
    yield one_node("Resize", 13, x, None, floats([1, 1, np.nan, 1]), refusal="a scale must be positive")
    yield one_node("Cast", 13, x, to=14, refusal="the element type complex64 is not supported")

    # These fail when they run. The last two indices would otherwise land in another row.
    at_run_time = "is out of range|refused the values of its inputs"
    yield one_node("Gather", 13, matrix, np.array([-4]), refusal=at_run_time)
    yield one_node("GatherElements", 13, matrix, np.array([[4]]), axis=1, refusal=at_run_time)
    yield one_node("GatherND", 13, matrix, np.array([[1, -5]]), refusal=at_run_time)


def quantized_refusals():
    image, kernel, one, zero = (
        np.ones([1, 2, 3, 3], np.uint8),
        Known(np.ones([4, 2, 1, 1], np.int8)),
        floats(1),
        np.uint8(0),
    )
    operands = [image, one, Known(zero), kernel, one, Known(np.int8(0)), one, Known(zero), None]

    def conv(position, operand, refusal):
        return one_node("QLinearConv", 10, *operands[:position], operand, *operands[position + 1 :], refusal=refusal)

    yield conv(0, image.astype(np.float32), "must be int8 or uint8")
    yield conv(1, floats([1, 1]), "must have one element")
    yield conv(2, Known(np.int8(0)), "must be u8, but is i8")
    yield conv(4, floats([1, 1, 1]), "does not suit")
    yield conv(5, Known(np.zeros(3, np.int8)), "does not suit")
    yield conv(6, floats([1, 1]), "must have one element")
    yield conv(8, floats([1, 1, 1, 1]), "the bias must be int32")
    yield conv(8, Known(np.zeros(3, np.int32)), "cannot be broadcast")
    yield one_node("MatMulInteger", 10, image, kernel, refusal="3, 3]")


def long_sums():
    """These pass 2^31, where MatMulInteger wraps and QLinearMatMul does not."""
    a, b, zero = np.full([1, 40000], 255, np.uint8), Known(np.full([40000, 1], 255, np.uint8)), Known(np.uint8(0))
    yield one_node("MatMulInteger", 10, a, b, oracle=giving(np.array([[40000 * 255 * 255]]).astype(np.int32)))
    scales = floats(1), zero, b, floats(1), zero, floats(2**24), zero
    yield one_node("QLinearMatMul", 10, a, *scales, oracle=giving(np.array([[155]], np.uint8)))


def edge_cases():
    for group in (oldest_opsets, newest_opsets, halves, extreme_values, refusals, quantized_refusals, long_sums):
        for number, case in enumerate(group()):
            case.name = f"{group.__name__}_{number}_{case.name}"
            yield case
