"""Random quantised layers, as Quantize/Dequantize pairs and as operators. Each function draws one case."""

import numpy as np
from cases import Case, Known, giving, one_node, onnx_reference, onnx_runtime
from onnx import helper, numpy_helper

BYTES = [np.int8, np.uint8]


class Graph:
    """A model in the making. Its operands are arrays, which become initialisers, or the names of values."""

    def __init__(self, draw):
        self.draw = draw
        self.nodes, self.initializers, self.inputs = [], [], {}

    def input(self, array):
        self.inputs[f"x{len(self.inputs)}"] = array
        return list(self.inputs)[-1]

    def name(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        self.initializers.append(numpy_helper.from_array(np.asarray(operand), f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def add(self, operator, *operands, **attributes):
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [self.name(x) for x in operands], [output], **attributes))
        return output

    def model(self, *outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", inputs, results, self.initializers)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def case(self, name, output):
        """ONNX Runtime sums in floats here, so a result near a tie may be rounded the other way."""
        model, inputs = self.model(output), list(self.inputs.values())
        outputs = onnx_runtime(model, inputs)
        return Case(name, model, inputs, outputs, steps_off=1 + outputs[0].size // 50)

    def activations(self, shape, dtype=None):
        """A new input, dequantised; and its scale."""
        values, scale, zero = quantized(self.draw, shape, dtype or self.draw.choice(BYTES))
        return self.add("DequantizeLinear", self.input(values), scale, self.draw.choice([zero, zero, None])), scale

    def weights(self, shape, axis):
        values, scale, zero = weights(self.draw, shape, axis)
        return self.add("DequantizeLinear", values, scale, zero, axis=axis), scale

    def bias(self, count, scale):
        """On the scale of the sums, on another, or in floats."""
        steps, kind = self.draw.integers([count], -9000, 9000, np.int32), self.draw.randint(0, 3)
        if kind == 0:
            return (steps * scale).astype(np.float32)
        return self.add("DequantizeLinear", steps, scale * np.float32(1.5 if kind == 1 else 1), axis=0)

    def quantize(self, name, x, activate=True):
        """Ends the model, on a scale that suits the values, and perhaps with an activation first."""
        draw = self.draw
        largest = np.abs(onnx_runtime(self.model(x), list(self.inputs.values()))[0]).max() + np.float32(1e-3)
        activation = draw.randint(0, 3) if activate else 0
        if activation == 1:
            x = self.add("Relu", x)
        elif activation == 2:
            x = self.add("Clip", x, draw.choice([np.float32(0), -largest / 3, None]), largest / 2)
        if draw.randint(0, 5) == 0:
            return self.case(name, x)
        scale, zero = np.float32(largest / draw.uniform(60, 200)), any_value(draw, [], draw.choice(BYTES))
        x = self.add("QuantizeLinear", x, scale, zero)
        return self.case(name, self.add("DequantizeLinear", x, scale, zero) if draw.flag() else x)


def any_value(draw, shape, dtype):
    return draw.integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)


def quantized(draw, shape, dtype):
    return any_value(draw, shape, dtype), draw.reals([], 0.01, 0.1), any_value(draw, [], dtype)


def weights(draw, shape, axis, dtype=None):
    """Symmetric, with a zero point that leaves them in the range of int8, or with any; per tensor or per channel."""
    dtype, parameters = dtype or draw.choice(BYTES), draw.choice([[], [shape[axis]]])
    middle, kind = 128 if dtype == np.uint8 else 0, draw.randint(0, 2)
    reach, spread = [(128, 0), (100, 20), (128, 127)][kind]
    values = draw.integers(shape, middle - reach, middle + reach - 1, dtype)
    return (
        values,
        draw.reals(parameters, 0.001, 0.01),
        draw.integers(parameters, middle - spread, middle + spread, dtype),
    )


def conv_shapes(draw):
    """The shapes of an input and of weights, and the attributes."""
    rank, groups = draw.randint(1, 2), draw.choice([1, 1, 2, 8, 19])
    kernel, dilations = draw.sizes(rank, 1, 3), draw.sizes(rank, 1, 2)
    in_group, out_group = (1, 1) if groups > 2 else draw.sizes(2, 1, 9)
    space = [2 * size + draw.randint(0, 4) for size in kernel]
    window = {"strides": draw.sizes(rank, 1, 2), "dilations": dilations, "pads": draw.sizes(2 * rank, 0, 2)}
    shapes = [draw.randint(1, 2), groups * in_group, *space], [groups * out_group, in_group, *kernel]
    return *shapes, {"group": groups, **window}


def paired_conv(draw):
    graph, (x_shape, w_shape, attributes) = Graph(draw), conv_shapes(draw)
    x, x_scale = graph.activations(x_shape) if draw.randint(0, 4) else (graph.input(draw.reals(x_shape)), np.float32(1))
    w, w_scale = graph.weights(w_shape, axis := draw.choice([0, 0, 0, 1]))
    bias = graph.bias(w_shape[0], x_scale * (w_scale if axis == 0 else w_scale.max())) if draw.flag() else None
    return graph.quantize("paired_Conv", graph.add("Conv", x, w, bias, **attributes))


def paired_conv_transpose(draw):
    graph, channels = Graph(draw), draw.sizes(2, 1, 5)
    x, x_scale = graph.activations([1, channels[0], *draw.sizes(2, 2, 4)])
    w, w_scale = graph.weights([*channels, *draw.sizes(2, 2, 3)], 1)
    y = graph.add("ConvTranspose", x, w, graph.bias(channels[1], x_scale * w_scale), strides=draw.sizes(2, 1, 2))
    return graph.quantize("paired_ConvTranspose", y)


def paired_dense(draw):
    graph, (rows, depth, columns), transposed = Graph(draw), draw.sizes(3, 1, 20), draw.flag()
    x, x_scale = graph.activations([rows, depth], draw.choice([*BYTES, *BYTES, np.int16]))
    w, w_scale = graph.weights([columns, depth] if transposed else [depth, columns], 1 - transposed)
    bias = graph.bias(columns, x_scale * w_scale)
    if transposed or draw.flag():
        return graph.quantize("paired_Gemm", graph.add("Gemm", x, w, bias, transB=transposed, alpha=draw.maybe(0.75)))
    return graph.quantize("paired_MatMul", graph.add("Add", *draw.sample([graph.add("MatMul", x, w), bias], 2)))


def paired_binary(draw):
    graph, shape, operator = Graph(draw), draw.sizes(3, 2, 7), draw.choice(["Add", "Add", "Sub", "Mul", "MatMul"])
    other = [shape[0], shape[2], 3] if operator == "MatMul" else draw.choice([shape, shape, draw.stretchable(shape)])
    a, b = graph.activations(shape)[0], graph.activations(other)[0]
    return graph.quantize(f"paired_{operator}", graph.add(operator, a, b))


def paired_function(draw):
    graph, operator = Graph(draw), draw.choice(["Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Gelu", "Softmax"])
    x = graph.activations(draw.sizes(draw.randint(1, 3), 2, 9))[0]
    y = graph.add(operator, x)
    return graph.quantize(f"paired_{operator}", graph.add("Mul", x, y) if draw.flag() else y)


def paired_pool(draw):
    graph, operator = Graph(draw), draw.choice(["MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"])
    x = graph.activations([1, draw.randint(1, 20), *draw.sizes(2, 3, 6)])[0]
    window = {
        "kernel_shape": draw.sizes(2, 2, 3),
        "strides": draw.sizes(2, 1, 2),
        "pads": draw.maybe(2 * draw.sizes(2, 0, 1)),  # ONNX Runtime miscounts uneven padding.
    }
    if operator == "AveragePool":
        window["count_include_pad"] = draw.flag()
    return graph.quantize(f"paired_{operator}", graph.add(operator, x, **({} if "Global" in operator else window)))


def paired_movement(draw):
    """The scale may lie along an axis, which each move must follow."""
    graph, shape = Graph(draw), [4, 4, 6]
    values, scale, zero = weights(draw, shape, axis := draw.randint(0, 2))
    x = graph.add("DequantizeLinear", graph.input(values), scale, zero, axis=axis)
    moves = [
        lambda x: graph.add("Transpose", x, perm=draw.sample(range(3), 3)),
        lambda x: graph.add("Reshape", x, np.array(draw.choice([[0, -1, 1], [-1, 1, 0], [1, 0, -1]]))),
        lambda x: graph.add("Slice", x, *np.array([[-1], [-9], [draw.randint(0, 2)], [draw.choice([-1, -2])]])),
        lambda x: graph.add("Gather", x, np.array([0, -1, 0]), axis=draw.randint(0, 2)),
        lambda x: graph.add("Pad", x, np.array(draw.sizes(6, 0, 1)), draw.maybe(np.float32(0.25))),
        lambda x: graph.add("Concat", x, graph.add("Relu", x), axis=draw.randint(0, 2)),
    ]
    for move in draw.sample(moves, 2):
        x = move(x)
    return graph.quantize("paired_movement", x)


def result_scale(draw, x_scale, w_scale, depth):
    return np.float32(x_scale * w_scale.max() * np.sqrt(depth) * draw.uniform(60, 200))


def exactly(case, sums, factor, zero):
    """The case, expecting the specification's result: sums times a float, rounded with ties to even, and saturated."""
    limits = np.iinfo(zero.dtype)
    steps = np.rint(sums.astype(np.float32) * factor.astype(np.float32)) + zero
    case.outputs = [np.clip(steps, limits.min, limits.max).astype(zero.dtype)]
    return case


def tied(draw, *scales):
    """Half of the time, powers of two, which give ties."""
    return [np.exp2(np.round(np.log2(scale))) for scale in scales] if draw.flag() else scales


def qlinear_conv(draw):
    x_shape, w_shape, attributes = conv_shapes(draw)
    (x, x_scale, x_zero), (w, w_scale, w_zero) = quantized(draw, x_shape, draw.choice(BYTES)), weights(draw, w_shape, 0)
    per_channel = [-1] + [1] * (len(w_shape) - 1)
    centered = x.astype(np.float32) - x_zero, w.astype(np.float32) - w_zero.reshape(per_channel)
    sums = one_node("Conv", 11, *centered, **attributes).outputs[0].astype(np.int32)
    if draw.randint(0, 2) == 0:
        operands = x, Known(w), draw.choice([x_zero, Known(x_zero)]), Known(w_zero)
        return one_node("ConvInteger", 10, *operands, oracle=giving(sums), **attributes)
    x_scale, w_scale, y_scale = tied(draw, x_scale, w_scale, result_scale(draw, x_scale, w_scale, w[0].size))
    bias, y_zero = draw.integers(w_shape[:1], -9000, 9000, np.int32), any_value(draw, [], x.dtype)
    known = [Known(np.asarray(operand)) for operand in (x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias)]
    case = one_node("QLinearConv", 10, x, *known, oracle=giving(), **attributes)
    factor = (x_scale * w_scale / y_scale).reshape(per_channel[:-1])
    return exactly(case, sums + bias.reshape(per_channel[:-1]), factor, y_zero)


def qlinear_matmul(draw):
    rows, depth, columns = draw.sizes(3, 1, 20)
    a, a_scale, a_zero = quantized(draw, [*draw.sizes(draw.flag(), 2, 3), rows, depth], draw.choice(BYTES))
    b, b_scale, b_zero = weights(draw, [depth, columns], 1)
    if draw.randint(0, 2) == 0:
        a_zero = draw.choice([a_zero, any_value(draw, [rows] if a.ndim == 2 else [*a.shape[:-1], 1], a.dtype)])
        sums = (a.astype(np.int32) - (a_zero[:, None] if a_zero.ndim == 1 else a_zero)) @ (b.astype(np.int32) - b_zero)
        return one_node("MatMulInteger", 10, a, draw.choice([b, Known(b)]), a_zero, Known(b_zero), oracle=giving(sums))
    a_scale, b_scale, y_scale = tied(draw, a_scale, b_scale, result_scale(draw, a_scale, b_scale, depth))
    y_zero = any_value(draw, [], a.dtype)
    known = [Known(np.asarray(operand)) for operand in (a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero)]
    case = one_node("QLinearMatMul", 10, a, *known, oracle=giving())
    return exactly(
        case, (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero), a_scale * b_scale / y_scale, y_zero
    )


def dynamic_quantize(draw):
    low, high = draw.choice([(-2, 2), (1, 3), (-3, -1), (0, 0)])
    x = draw.reals(draw.shape(1), low, high)
    return one_node("DynamicQuantizeLinear", 11, x, outputs=3, oracle=onnx_reference if high else onnx_runtime)


def microsoft(draw):
    """Only uint8, since ONNX Runtime's products of mixed bytes saturate on some processors."""
    graph, shape = Graph(draw), draw.sizes(4, 3, 6)

    def operand(sizes=shape):
        values, scale, zero = quantized(draw, sizes, np.uint8)
        return graph.input(values), scale, zero

    def result(scale):
        return np.float32(scale * draw.uniform(0.8, 1.2)), draw.integers([], 100, 150, np.uint8)

    def gemm():
        a, b = operand(shape[:2]), weights(draw, shape[2:0:-1], 0, np.uint8)
        bias = draw.maybe(draw.integers(shape[2:3], -9000, 9000, np.int32))
        return [*a, *b, bias, *draw.choice([result(0.1), ()])], {"transB": 1, "alpha": draw.maybe(0.5)}

    layout = {"channels_last": draw.flag()}
    operators = {
        "QGemm": gemm,
        "QLinearAdd": lambda: ([*operand(), *operand(draw.stretchable(shape)), *result(0.1)], {}),
        "QLinearMul": lambda: ([*operand(), *operand(), *result(0.5)], {}),
        "QLinearAveragePool": lambda: ([*operand(), *result(0.05)], {"kernel_shape": [3, 2], **layout}),
        "QLinearGlobalAveragePool": lambda: ([*operand(), *result(0.05)], layout),
        "QLinearConcat": lambda: ([*result(0.05), *operand(), *operand()], {"axis": draw.axis(4)}),
        "QLinearLeakyRelu": lambda: ([*operand(), *result(0.05)], {"alpha": 0.2}),
        "QLinearSigmoid": lambda: ([*operand(), *result(0.01)], {}),
        "QLinearSoftmax": lambda: ([*operand(), np.float32(1 / 256), np.uint8(0)], {"axis": draw.axis(4), "opset": 13}),
    }
    for name, make in operators.items():
        graph = Graph(draw)
        operands, attributes = make()
        yield graph.case(name, graph.add(name, *operands, domain="com.microsoft", **attributes))


SWEEPS = [
    paired_conv,
    paired_conv_transpose,
    paired_dense,
    paired_binary,
    paired_function,
    paired_pool,
    paired_movement,
    qlinear_conv,
    qlinear_matmul,
    dynamic_quantize,
]
