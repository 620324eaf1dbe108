"""Random shapes and attributes for arithmetic, reductions and data movement. Each function draws one case."""

import numpy as np
from cases import Known, floats, giving, ints, one_node, onnx_reference, onnx_runtime

INT64 = np.iinfo(np.int64)


def binary(draw):
    operator = draw.choice(["Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "GreaterOrEqual", "Equal", "Mod"])
    shape, dtype = draw.shape(), draw.choice([np.float32, np.float64, np.int32, np.int64])
    a = draw.integers(draw.stretchable(shape), -20, 20, dtype)
    b = draw.integers(draw.stretchable(shape), 1, 7, dtype) * dtype(draw.choice([-1, 1]))
    fmod = int(dtype in (np.float32, np.float64) or draw.flag()) if operator == "Mod" else None
    return one_node(operator, 16, a, b, fmod=fmod)


def power(draw):
    exponent = np.full(draw.sizes(draw.randint(0, 3), 1, 1), draw.choice([-1, 0, 0.5, 1, 2, 3, 4, 2.5]), np.float32)
    return one_node("Pow", draw.choice([7, 15]), draw.reals(draw.shape(), 0.5, 2), Known(exponent))


def activation(draw):
    a, b = draw.reals([2], 0.2, 2).tolist()
    attributes = {
        **{name: {"alpha": a} for name in ["Celu", "Elu", "LeakyRelu", "ThresholdedRelu"]},
        **{name: {} for name in ["HardSwish", "Mish", "Relu", "Sigmoid", "Sign", "Softplus", "Softsign", "Tanh"]},
        "Gelu": {"approximate": draw.choice(["none", "tanh"])},
        "HardSigmoid": {"alpha": a, "beta": b},
        "Selu": {"alpha": a, "gamma": b},
        "Shrink": {"bias": a, "lambd": b},
    }
    operator = draw.choice(list(attributes))
    return one_node(operator, 20, draw.reals([*draw.shape(0, 2), 19], -4, 4), **attributes[operator])


def clip(draw):
    x, low, high = draw.reals(draw.shape()), draw.maybe(-0.5), draw.maybe(draw.choice([-1.0, 1.0]))
    if draw.flag():
        return one_node("Clip", 7, x, min=low, max=high and abs(high))
    return one_node("Clip", 13, x, low and floats(low), high and floats(high))


def reduction(draw):
    kinds = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
    operator, opset = "Reduce" + draw.choice(kinds), draw.choice([11, 13, 18])
    x = draw.reals(draw.shape(1), 0.5, 2)
    axes = draw.maybe(draw.axes(x.ndim))
    if opset >= (13 if operator == "ReduceSum" else 18):
        return one_node(operator, opset, x, axes and ints(axes), keepdims=draw.flag())
    return one_node(operator, opset, x, axes=axes, keepdims=draw.flag())


def arg_extreme(draw):
    x = draw.integers(draw.shape(1), 0, 2, draw.choice([np.float32, np.int32]))
    attributes = {"axis": draw.axis(x.ndim), "keepdims": draw.flag(), "select_last_index": draw.flag()}
    return one_node(draw.choice(["ArgMax", "ArgMin"]), 13, x, **attributes)


def softmax(draw):
    x = draw.reals(draw.shape(2), 95, 100)
    operator = draw.choice(["Softmax", "LogSoftmax", "Hardmax"])
    return one_node(operator, draw.choice([11, 13]), x, axis=draw.maybe(draw.axis(x.ndim)))


def matmul(draw):
    batch, (rows, inner, columns) = draw.shape(0, 2), draw.sizes(3)
    a = draw.choice([[inner], [*draw.stretchable(batch), rows, inner]])
    b = draw.choice([[inner], [*draw.stretchable(batch), inner, columns]])
    return one_node("MatMul", 13, draw.reals(a, 0, 2), draw.reals(b, 0, 2))


def gemm(draw):
    (rows, inner, columns), flip_a, flip_b = draw.sizes(3), draw.flag(), draw.flag()
    a = draw.reals([inner, rows] if flip_a else [rows, inner])
    b = Known(draw.reals([columns, inner] if flip_b else [inner, columns]))
    c = draw.maybe(draw.reals(draw.stretchable([rows, columns])))
    return one_node("Gemm", 13, a, b, c, transA=flip_a, transB=flip_b, alpha=draw.maybe(0.5), beta=draw.maybe(-2.0))


def batch_norm(draw):
    x, opset = draw.reals(draw.shape(2)), draw.choice([7, 9, 15])
    spatial = draw.flag() if opset == 7 else None
    parameters = [Known(draw.reals(x.shape[1 : x.ndim if spatial == 0 else 2], 0.5, 2)) for _ in range(4)]
    return one_node("BatchNormalization", opset, x, *parameters, spatial=spatial, epsilon=draw.maybe(0.1))


def layer_norm(draw):
    x = draw.reals([*draw.shape(0, 3), 5])
    axis = draw.axis(x.ndim)
    scale, shift = Known(draw.reals(x.shape[axis:])), draw.maybe(Known(draw.reals(x.shape[axis:])))
    return one_node("LayerNormalization", 17, x, scale, shift, axis=axis, outputs=draw.randint(1, 3))


def group_norm(draw):
    groups, group_size = draw.sizes(2, 1, 3)
    x = draw.reals([2, groups * group_size, 5, *draw.shape(0, 2)])
    parameters = [Known(draw.reals([groups * group_size])) for _ in range(2)]
    if draw.flag():
        return one_node("InstanceNormalization", 7, x, *parameters)
    return one_node("GroupNormalization", 21, x, *parameters, num_groups=groups)


def quantize(draw):
    shape, dtype = draw.shape(1), draw.choice([np.int8, np.uint8, np.int16, np.uint16])
    axis, block_size, limits = draw.axis(len(shape)), draw.choice([0, 0, 2]), np.iinfo(dtype)
    parameters = draw.choice([[], [shape[axis]]])
    if block_size:
        shape[axis] += 2
        parameters = list(shape)
        parameters[axis] = -(-shape[axis] // block_size)
    scale = Known(np.array(2.0 ** draw.integers(parameters, -2, 1), np.float32))  # exact, so that there are ties
    zero_point = Known(draw.integers(parameters, limits.min, limits.max, dtype))
    if draw.flag():
        operator, x = "QuantizeLinear", draw.integers(shape, -600, 600, np.float32) / 4
    else:
        operator, x = "DequantizeLinear", draw.integers(shape, limits.min, limits.max, dtype)
    return one_node(operator, 21, x, scale, zero_point, axis=axis, block_size=block_size)


def pad(draw):
    x, mode = draw.reals(draw.sizes(draw.randint(1, 3), 4, 6)), draw.choice(["constant", "reflect", "edge", "wrap"])
    if mode != "constant" and draw.flag():
        # ONNX Runtime limits how far it pads by copying; the reference evaluator cannot crop.
        return one_node("Pad", 19, x, ints(draw.sizes(2 * x.ndim, 0, 13)), mode=mode, oracle=onnx_reference)
    if mode != "wrap" and draw.flag():
        return one_node("Pad", 7, x, pads=draw.sizes(2 * x.ndim, 0, 2), mode=mode, value=draw.maybe(1.5))
    axes = draw.axes(x.ndim)
    pads = draw.sizes(2 * len(axes), 0 if mode == "wrap" else -1, 2)
    return one_node("Pad", 19, x, ints(pads), draw.maybe(floats(1.5)), ints(axes), mode=mode)


def slices(draw):
    x = draw.reals(draw.sizes(draw.randint(1, 3), 1, 7))
    axes = draw.axes(x.ndim, negative=False)
    starts = [draw.randint(-4, 3) for _ in axes]
    if draw.randint(0, 3) == 0:
        return one_node("Slice", 9, x, starts=starts, ends=[draw.randint(-2, 9) for _ in axes], axes=axes)
    steps = [draw.choice([1, 1, 2, 3, -1, -2]) for _ in axes]
    ends = [draw.choice([draw.randint(-9, 9), INT64.max if step > 0 else INT64.min]) for step in steps]
    return one_node("Slice", 13, x, ints(starts), ints(ends), ints(axes), ints(steps))


def split(draw):
    parts, shape = draw.sizes(draw.randint(1, 3), 0, 3), draw.shape(1)
    axis = draw.axis(len(shape))
    shape[axis] = sum(parts)
    if draw.flag():
        return one_node("Split", 11, draw.reals(shape), axis=axis, split=parts, outputs=len(parts))
    return one_node("Split", 18, draw.reals(shape), ints(parts), axis=axis, outputs=len(parts))


def concat(draw):
    shape = draw.shape(1)
    axis = draw.randrange(len(shape))
    parts = [draw.reals([*shape[:axis], size, *shape[axis + 1 :]]) for size in draw.sizes(draw.randint(1, 3), 0, 3)]
    return one_node("Concat", 13, *parts, axis=axis)


def gather(draw):
    x = draw.reals(draw.shape(1, 3))
    axis, dtype = draw.axis(x.ndim), draw.choice([np.int32, np.int64])
    elementwise = draw.flag()
    shape = [draw.randint(1, size) for size in x.shape] if elementwise else draw.shape(0, 2)
    indices = draw.integers(shape, -x.shape[axis], x.shape[axis] - 1, dtype)
    return one_node("GatherElements" if elementwise else "Gather", 13, x, indices, axis=axis)


def gather_nd(draw):
    x = draw.reals(draw.shape(1))
    batch = draw.randrange(x.ndim)
    tuples = [*x.shape[:batch], *draw.shape(0, 2)]
    columns = [draw.integers(tuples, -size, size - 1) for size in x.shape[batch : draw.randint(batch + 1, x.ndim)]]
    return one_node("GatherND", 13, x, np.stack(columns, axis=-1), batch_dims=batch)


def rearrange(draw):
    x = draw.reals(draw.shape(1))
    makers = [
        lambda: one_node("Tile", 13, x, ints(draw.sizes(x.ndim, 0, 3))),
        lambda: one_node("Expand", 13, x, ints([2, *(draw.choice([1, n if n > 1 else 3]) for n in x.shape)])),
        lambda: one_node("Transpose", 13, x, perm=draw.maybe(draw.sample(range(x.ndim), x.ndim))),
        lambda: one_node("Flatten", 11, x, axis=draw.randint(-x.ndim, x.ndim)),
        lambda: one_node("Unsqueeze", 11, x, axes=draw.sample(range(x.ndim + 2), 2)),
        lambda: one_node("Squeeze", 11, x),
        lambda: one_node("Reshape", 13, x, ints([0, -1, 1])),
    ]
    return draw.choice(makers)()


def blocks(draw):
    block, (batch, channels, rows, columns) = draw.randint(1, 3), draw.sizes(4, 1, 3)
    deep, mode = draw.reals([batch, channels * block**2, rows, columns]), draw.choice(["DCR", "CRD"])
    case = one_node("DepthToSpace", 13, deep, blocksize=block, mode=mode)
    if draw.flag():
        return case
    oracle, opset, mode = (onnx_runtime, 13, None) if mode == "DCR" else (giving(deep), 28, mode)
    return one_node("SpaceToDepth", opset, case.outputs[0], blocksize=block, mode=mode, oracle=oracle)


SWEEPS = [
    *[binary, activation, reduction, pad, slices, rearrange] * 2,
    *[power, clip, arg_extreme, softmax, matmul, gemm, batch_norm, layer_norm, group_norm, quantize],
    *[split, concat, gather, gather_nd, blocks],
]
