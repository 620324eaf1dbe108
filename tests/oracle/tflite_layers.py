"""Sweeps of TFLite's convolutions, matrix products and pools."""

import numpy as np
from tflite_cases import F32, I8, I16, I32, I64, crossed, int32s, sweep
from tflite_model import RELU, SAME, VALID, Tensor, constant

# The types of the activations, then the weights. The last three have float activations.
KINDS = ["float", "int8", "int16", "int4", "hybrid", "dequantized", "float16"]
ACTIVATION_TYPES = {"int8": I8, "int4": I8, "int16": I16}


def channels(case):
    """Counts on either side of the sizes of tiles."""
    return case.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 31, 32, 33])


def draw_window(case, size, may_dilate=True):
    """The options, and the height and width of an input and of its result."""
    strides, dilations = case.choice([[1, 1], [2, 2], case.sizes(2, 1, 3)]), [1, 1]
    options = {"padding": case.choice([SAME, VALID]), "stride_h": strides[0], "stride_w": strides[1]}
    if may_dilate and case.random() < 0.3:
        dilations = case.sizes(2, 1, 3)
        options |= {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}
    spans = (np.array(size) - 1) * dilations + 1 if options["padding"] == VALID else np.ones(2, int)
    image = spans + case.sizes(2, 0, 9)
    return options, list(image), list((image - spans) // strides + 1)


def draw_weights(case, kind, shape, axis, per_channel=None):
    """Their real values are within about 1."""
    if kind == "float":
        return constant(case.reals(shape, -1, 1))
    if kind == "float16":
        case.only_in_litert()
        return case.step("DEQUANTIZE", [constant(case.reals(shape, -1, 1, np.float16))], Tensor(F32, shape))
    most = 7 if kind == "int4" else 127
    count = shape[axis] if (case.random() < 0.7 if per_channel is None else per_channel) else 1
    values = case.integers(shape, -most - (kind == "int4"), most, I8)
    weights = constant(values, scale=[case.scale(1 / most) for _ in range(count)], axis=axis)
    if kind == "int4":
        nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
        weights.dtype, weights.data = "INT4", nibbles[0::2] | nibbles[1::2] << 4
    case.only_in_litert(kind == "hybrid" or (kind == "dequantized" and count > 1))
    return case.step("DEQUANTIZE", [weights], Tensor(F32, shape)) if kind == "dequantized" else weights


def draw_bias(case, x, weights, count, wide_type=I64):
    if x.dtype == F32:
        return constant(case.reals([count]))
    scales = np.float32(x.scale) * np.float32(weights.scale)
    most = int(1 / scales.max())
    return constant(case.integers([count], -most, most, wide_type if x.dtype == I16 else I32), scale=scales)


def sums_tensor(case, x, shape, depth):
    """Its range is about that of the sums."""
    return case.tensor(x.dtype, shape, 3 * depth**0.5)


def convolve(case, kind, x, size, options, places, outputs, groups=1):
    depth = x.shape[3] // groups
    weights = draw_weights(case, kind, [outputs, *size, depth], 0)
    bias = draw_bias(case, x, weights, outputs, case.choice([I32, I64]))
    y = sums_tensor(case, x, [x.shape[0], *places, outputs], depth * size[0] * size[1])
    may_lack_bias = kind in ("float", "int8", "int16")
    inputs = [x, weights] if may_lack_bias and case.random() < 0.15 else [x, weights, bias]
    return case.step("CONV_2D", inputs, y, "Conv2DOptions", **options, **case.activation())


def convolve_depthwise(case, kind, x, size, options, places, multiplier=1):
    outputs = x.shape[3] * multiplier
    weights = draw_weights(case, kind, [1, *size, outputs], 3, per_channel=kind == "hybrid" or None)
    inputs = [x, weights, draw_bias(case, x, weights, outputs)][: case.choice([2, 3, 3, 3]) if kind in KINDS[:3] else 3]
    y = sums_tensor(case, x, [x.shape[0], *places, outputs], size[0] * size[1])
    options = options | case.activation() | {"depth_multiplier": multiplier}
    return case.step("DEPTHWISE_CONV_2D", inputs, y, "DepthwiseConv2DOptions", **options)


def image(case, kind, size, depth):
    return case.input(ACTIVATION_TYPES.get(kind, F32), [case.choice([1, 1, 1, 2]), *size, depth])


@sweep(*KINDS, ("int8", 1), ("int8", 3))
def conv(case, kind, side=None):
    size = [side, side] if side else case.sizes(2, 1, 5)
    groups = case.choice([1, 1, 1, 2, 3]) if kind != "hybrid" and not side else 1
    options, space, places = draw_window(case, size)
    x = image(case, kind, space, groups * channels(case))
    case.graph.outputs.append(convolve(case, kind, x, size, options, places, groups * channels(case), groups))


@sweep(*KINDS, ("int8", 3), ("int8", 5), ("int8", 7))
def depthwise(case, kind, side=None):
    size = [side, side] if side else case.sizes(2, 1, 5)
    options, space, places = draw_window(case, size)
    x = image(case, kind, space, channels(case))
    multiplier = 1 if side else case.choice([1, 1, 2, 3, 8])
    case.graph.outputs.append(convolve_depthwise(case, kind, x, size, options, places, multiplier))


@sweep("int8")
def many_channels(case, kind):
    options = {"padding": SAME, "stride_h": 1, "stride_w": 1}
    x = convolve(case, kind, image(case, kind, [3, 4], 5), [1, 1], options, [3, 4], case.randint(257, 320))
    x = convolve_depthwise(case, kind, x, [3, 3], options, [3, 4])
    case.graph.outputs += [x, convolve(case, kind, x, case.choice([[1, 1], [3, 3]]), options, [3, 4], channels(case))]


@sweep("float", "int8")
def padded_conv(case, kind):
    size, margins = case.sizes(2, 2, 3), [[0, 0], case.sizes(2, 0, 3), case.sizes(2, 0, 3), [0, 0]]
    x = image(case, kind, case.sizes(2, 3, 7), channels(case))
    x = case.step("PAD", [x, int32s(margins)], x.like(np.add(x.shape, np.sum(margins, 1))))
    stride = case.randint(1, 2)
    options, places = {"padding": VALID, "stride_h": stride, "stride_w": stride}, (x.shape[1:3] - size) // stride + 1
    if case.flag():
        case.graph.outputs.append(convolve(case, kind, x, size, options, places, channels(case)))
    else:
        case.graph.outputs.append(convolve_depthwise(case, kind, x, size, options, places))


@sweep("float", "int8")
def residual_block(case, kind):
    options, space = {"padding": SAME, "stride_h": 1, "stride_w": 1}, case.sizes(2, 2, 8)
    x = convolve(case, kind, image(case, kind, space, 3), [3, 3], options, space, channels(case))
    y = convolve(case, kind, x, case.choice([[1, 1], [3, 3]]), options, space, x.shape[3])
    total = case.step(
        "ADD", case.sample([x, y], 2), case.tensor(x.dtype, x.shape, 30), "AddOptions", **case.activation()
    )
    gate = Tensor(x.dtype, x.shape, None if x.dtype == F32 else 1 / 256, -128)
    swish = [total, case.step("LOGISTIC", [total], gate)]
    case.finish("MUL", swish, case.tensor(x.dtype, x.shape, 30), "MulOptions")


@sweep("float", "int8", "int16", "hybrid", "dequantized")
def transpose_conv(case, kind):
    size, outputs = case.sizes(2, 1, 4), channels(case)
    options, space, places = draw_window(case, size, may_dilate=False)
    x = image(case, kind, places, channels(case))
    weights = draw_weights(case, kind, [outputs, *size, x.shape[3]], 0, per_channel=kind == "hybrid" or None)
    y = sums_tensor(case, x, [x.shape[0], *space, outputs], x.shape[3] * 2)
    inputs = [int32s(y.shape), weights, x, draw_bias(case, x, weights, outputs)][: case.randint(3, 4)]
    case.finish("TRANSPOSE_CONV", inputs, y, "TransposeConvOptions", **options, **case.activation())


@sweep(*KINDS)
def dense(case, kind):
    rows, depth, outputs = case.shape(1, 2), case.choice([channels(case), case.randint(40, 300)]), channels(case)
    x = case.input(ACTIVATION_TYPES.get(kind, F32), [*rows, depth])
    weights = draw_weights(case, kind, [outputs, depth], 0, per_channel=False if kind == "int4" else None)
    bias = case.maybe(draw_bias(case, x, weights, outputs, case.choice([I32, I64])))
    options = {"keep_num_dims": case.flag(), "asymmetric_quantize_inputs": case.flag()} | case.activation()
    y = sums_tensor(case, x, [*rows, outputs] if options["keep_num_dims"] else [np.prod(rows), outputs], depth)
    case.finish("FULLY_CONNECTED", [x, weights, bias], y, "FullyConnectedOptions", **options)


@sweep(*crossed("CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED", "ties", "enlarging", "precise"))
def rounding(case, name, mode):
    """Each channel adds its bias to one input, which takes every value, so the sums cross steps of the result.

    Precise: the sums are so large that an error in the last bits of a multiplier moves the steps.
    """
    count, per_channel = 16, case.flag() and mode != "precise"
    ratio = {
        "ties": 2.0 ** -case.randint(1, 6),
        "enlarging": case.uniform(1, 5),
        "precise": 2.0 ** case.uniform(-24, -23),
    }[mode]
    x = case.graph.input(np.arange(256).astype(I8).reshape(1, 16, 16, 1), **case.quantization(I8))
    x.scale = 0.25 if mode == "ties" else case.uniform(0.01, 0.1)
    scales = np.float32([0.5 if mode == "ties" else case.uniform(0.9, 1.0) for _ in range(count if per_channel else 1)])
    y = Tensor(I8, [1, 16, 16, count], np.float32(x.scale * scales[0] / ratio), case.randint(-20, 20))
    steps = case.integers([count], -100, 100) + 0.5
    sums = steps * float(y.scale) / (float(np.float32(x.scale)) * scales.astype(float))
    bias = constant(np.round(sums + x.zero_point), I32, scale=np.float32(x.scale) * scales)
    shape = {"CONV_2D": [count, 1, 1, 1], "DEPTHWISE_CONV_2D": [1, 1, 1, count], "FULLY_CONNECTED": [count, 1]}[name]
    weights = constant(np.ones(shape), I8, scale=scales, axis=shape.index(count))
    options = {"fused_activation_function": case.choice([0, RELU])}
    table = {"CONV_2D": "Conv2D", "DEPTHWISE_CONV_2D": "DepthwiseConv2D", "FULLY_CONNECTED": "FullyConnected"}[name]
    options |= {"keep_num_dims": True} if name == "FULLY_CONNECTED" else {"stride_h": 1, "stride_w": 1}
    options |= {"depth_multiplier": count} if name == "DEPTHWISE_CONV_2D" else {}
    case.finish(name, [x, weights, bias], y, f"{table}Options", **options)


@sweep(I8)
def matmul_rounding(case, dtype):
    """Likewise, with long sums in place of a bias."""
    depth, step = 2000, case.randint(60, 120) + 0.5
    a = case.graph.input(np.full([9, depth], 127, dtype), scale=case.uniform(0.01, 0.1), zero_point=-128)
    b = constant(np.full([depth, 1], 127), dtype, scale=case.uniform(0.01, 0.1))
    a.sample[:, 0], b.data[0] = np.arange(-4, 5), 1
    middle = (depth - 1) * 255 * 127 + 128
    y = Tensor(dtype, [9, 1], middle * float(np.float32(a.scale)) * float(np.float32(b.scale)) / step)
    case.finish("BATCH_MATMUL", [a, b], y, "BatchMatMulOptions")


@sweep(I8)
def lstm_rounding(case, dtype):
    """Likewise for the cell gate. The others are wide open, and the result's steps are the gate's."""
    units, scale = 8, case.uniform(1e-6, 2e-6)
    x = case.graph.input(np.arange(256).astype(dtype).reshape(256, 1, 1), scale=case.uniform(1e-5, 2e-5))
    sums = (case.integers([units], 20, 60) + 0.5) / (4096 * float(np.float32(x.scale)) * float(np.float32(scale)))
    zeros, wide_open = np.zeros(units), 100
    scales = [wide_open, wide_open, scale, wide_open]
    for_input = [constant(np.full([units, 1], each == scale), dtype, scale=each) for each in scales]
    for_hidden = [constant(np.outer(zeros, zeros), dtype, scale=1) for _ in scales]
    biases = [constant(sums if each == scale else zeros + 7000, I32, scale=x.scale * each) for each in scales]
    hidden = Tensor(dtype, [256, units], 2**-12, is_variable=True)
    cell = Tensor(I16, hidden.shape, 2**-15, is_variable=True)
    inputs = [x, *for_input, *for_hidden, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
    y, table = hidden.like([256, 1, units]), "UnidirectionalSequenceLSTMOptions"
    case.finish("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, table, fused_activation_function=4)


@sweep(I8)
def dense_with_weights_zero_point(case, dtype):
    x = case.input(dtype, [2, channels(case)])
    weights = constant(case.values(I8, [channels(case), x.shape[1]]), **case.quantization(I8, 1))
    y = sums_tensor(case, x, [2, weights.shape[0]], 4 * x.shape[1])
    case.finish("FULLY_CONNECTED", [x, weights, None], y, "FullyConnectedOptions")


@sweep(F32, I8, I16, "hybrid")
def batch_matmul(case, kind):
    batch, (rows, depth, columns) = case.shape(0, 2), case.sizes(3, 1, 18)
    options = {"adj_x": case.flag(), "adj_y": case.flag(), "asymmetric_quantize_inputs": case.flag()}
    first = [*case.stretchable(batch), *([depth, rows] if options["adj_x"] else [rows, depth])]
    second = [*case.stretchable(batch), *([columns, depth] if options["adj_y"] else [depth, columns])]
    is_hybrid = isinstance(kind, str)
    a = case.input(F32 if is_hybrid else kind, first)
    b = draw_weights(case, kind, second, 0, per_channel=False) if is_hybrid else case.operand(kind, second)
    y = sums_tensor(case, a, [*np.broadcast_shapes(first[:-2], second[:-2]), rows, columns], 16 * depth)
    case.finish("BATCH_MATMUL", [a, b], y, "BatchMatMulOptions", **options)


@sweep(*crossed("AVERAGE_POOL_2D MAX_POOL_2D", F32, I8, I16), ("L2_POOL_2D", F32))
def pool(case, name, dtype):
    size = case.sizes(2, 1, 5)
    options, space, places = draw_window(case, size, may_dilate=False)
    if case.random() < 0.25:
        size, places, options["padding"] = space, [1, 1], VALID
    x = case.input(dtype, [case.randint(1, 2), *space, channels(case)])
    options |= {"filter_height": size[0], "filter_width": size[1]} | case.activation()
    case.finish(name, [x], x.like([x.shape[0], *places, x.shape[3]]), "Pool2DOptions", **options)
