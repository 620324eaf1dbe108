"""Sweeps of TFLite's arithmetic, activations, conversions and reductions."""

import numpy as np
from tflite_cases import BOOL, F32, I8, I16, I32, I64, QUANTIZED, U8, crossed, int32s, sweep
from tflite_model import RELU6, Tensor, constant


def pair(case, dtype):
    """Two operands that broadcast, and their result's shape. Slight errors show in many 16-bit results."""
    shape = [2, 40, 40] if dtype == I16 else [*case.shape(0, 3), case.randint(1, 40)]
    a, b = case.input(dtype, shape), case.operand(dtype, case.choice([shape, case.stretchable(shape)]))
    return *case.sample([a, b], 2), shape


def contents(tensor):
    return tensor.sample if tensor.data is None else tensor.data


@sweep(*crossed("ADD SUB MUL", F32, I8, I16, I32), *crossed("DIV", F32, I8, I16, I32))
def arithmetic(case, name, dtype):
    a, b, shape = pair(case, dtype)
    if name == "DIV":
        # The reference's shifts are undefined for the smallest quotients.
        for operand in a, b:
            near = (
                np.abs(contents(operand) - float(operand.zero_point))
                < (dtype.itemsize == 1) * 16 + (dtype == I16) * 2000 + 1
            )
            contents(operand)[near] = (
                20000 if dtype == I16 else operand.zero_point + (-64 if operand.zero_point > 0 else 64)
            )
    case.only_in_litert((name, dtype) == ("DIV", I16))
    options = case.activation() if dtype != I32 else {}
    options |= {"pot_scale_int16": False} if name in ("ADD", "SUB") else {}
    y = case.tensor(dtype, shape, case.choice([2, 8, 16]))
    case.finish(name, [a, b], y, f"{name.capitalize()}Options", **options)


@sweep(F32, I8, I16, I32)
def squared_difference(case, dtype):
    a, b, shape = pair(case, dtype)
    case.finish("SQUARED_DIFFERENCE", [a, b], case.tensor(dtype, shape, 40))


@sweep(*crossed("MAXIMUM MINIMUM", F32, I8, I16, I32), *crossed("LOGICAL_AND LOGICAL_OR", BOOL))
def stored_binary(case, name, dtype):
    a, b, shape = pair(case, dtype)
    case.finish(name, [a, b], a.like(shape))


@sweep(*crossed("FLOOR_DIV FLOOR_MOD", F32, I32), ("POW", F32))
def other_binary(case, name, dtype):
    a, b, shape = pair(case, dtype)
    contents(b)[contents(b) == 0] = 3
    if name == "POW":
        contents(a)[...] = np.abs(contents(a)) + 0.5
    case.only_in_litert(name == "POW" or dtype == I32)
    case.finish(name, [a, b], a.like(shape))


@sweep(F32, I8)
def add_n(case, dtype):
    x = case.input(dtype, case.shape(1))
    others = [case.input_like(x, x.shape) for _ in range(case.randint(1, 3))]
    case.finish("ADD_N", [x, *others], case.tensor(dtype, x.shape, 12))


@sweep(*crossed("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", F32, I8, I32), ("LESS", I64))
def compare(case, name, dtype):
    a, b, shape = pair(case, dtype)
    if dtype != I8 or case.flag():
        for operand in a, b:
            contents(operand)[...] = case.integers(operand.shape, -2, 2)
        b.zero_point = a.zero_point
    case.finish(name, [a, b], Tensor(BOOL, shape))


@sweep(*crossed("SELECT SELECT_V2", F32, I8))
def select(case, name, dtype):
    x = case.input(dtype, case.shape(1))
    case.only_in_litert(name == "SELECT")
    shapes = (
        (case.choice([x.shape, x.shape[:1]]), x.shape) if name == "SELECT" else (x.shape, case.stretchable(x.shape))
    )
    case.finish(name, [case.input(BOOL, shapes[0]), x, case.input_like(x, shapes[1])], x.like())


@sweep(*crossed("ABS CEIL COS EXP FLOOR LOG NEG ROUND RSQRT SIGN SIN SQRT SQUARE", F32))
@sweep(*crossed("ABS EXP LOG RSQRT", I8, I16), ("LOGICAL_NOT", BOOL))
def unary(case, name, dtype):
    x = case.every_value(dtype)
    if dtype == F32:
        x.sample[:9] = np.arange(-2, 2.5, 0.5)
    if name in ("LOG", "RSQRT", "SQRT"):
        x.zero_point = min(x.zero_point, 0)
        x.sample[...] = np.maximum(
            x.sample, 0.1 if dtype == F32 else x.zero_point + (dtype == I16) * 128 + (name == "LOG")
        )
    case.only_in_litert(name == "SIGN" or (name in ("EXP", "LOG") and dtype != F32))
    case.finish(name, [x], case.tensor(dtype, x.shape))


@sweep(*crossed("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH ELU", F32, I8), *crossed("RELU RELU6", I16))
def activation(case, name, dtype):
    reach = case.choice([1, 4, 8, 100])
    x = case.every_value(dtype, reach)
    case.only_in_litert("_TO_" in name)
    case.finish(name, [x], case.tensor(dtype, x.shape, reach))


@sweep("product", "gate")
def hard_swish_rounding(case, part):
    """One of its two 16-bit multipliers is so near a tie that the precision of the division decides it."""
    x = case.every_value(I8)
    y, tie = case.tensor(I8, x.shape), (case.randrange(16384, 32767) + 0.5) / 32768
    if part == "product":
        x.scale = float(np.float32(y.scale * tie))
    else:
        x.scale = float(np.float32(3 * tie / 64))
    case.finish("HARD_SWISH", [x], y)


@sweep("RELU6", "MAX_POOL_2D")
def bound_rounding(case, name):
    """6 is halfway between two steps, as nearly as a scale can put it."""
    x = case.every_value(I8)
    x.scale, x.zero_point = 6 / (case.randint(20, 200) + 0.5), -128
    x.shape, x.sample = [1, 16, 16, 1], x.sample.reshape(1, 16, 16, 1)
    ones = dict.fromkeys(["stride_h", "stride_w", "filter_height", "filter_width"], 1)
    if name == "RELU6":
        case.finish(name, [x], x.like())
    else:
        case.finish(name, [x], x.like(), "Pool2DOptions", fused_activation_function=RELU6, **ones)


@sweep(F32, I8, I16)
def leaky_relu(case, dtype):
    x = case.every_value(dtype)
    alpha = case.choice([0.2, 0.5, case.uniform(-1, 2)])
    case.finish("LEAKY_RELU", [x], case.tensor(dtype, x.shape), "LeakyReluOptions", alpha=alpha)


@sweep(F32, I8, I16)
def gelu(case, dtype):
    x = case.every_value(dtype)
    case.only_in_litert()
    case.finish("GELU", [x], case.tensor(dtype, x.shape), "GeluOptions", approximate=case.flag())


@sweep(F32, I8, I16)
def prelu(case, dtype):
    x = case.input(dtype, [1, 20, 20, case.randint(1, 9)])
    slope_type = I8 if dtype == I16 else dtype
    slopes = constant(case.values(slope_type, [1, 1, x.shape[3]]), **case.quantization(slope_type, 0.5))
    case.finish("PRELU", [x, slopes], case.tensor(dtype, x.shape))


@sweep(*crossed("LOGISTIC TANH", F32, I8, I16))
def sigmoid(case, name, dtype):
    x = case.every_value(dtype, case.choice([1, 8, 8, 16, 50]))
    steps = {F32: None, I8: 256 if name == "LOGISTIC" else 128, I16: 32768}[dtype]
    case.finish(name, [x], Tensor(dtype, x.shape, steps and 1 / steps, -128 if steps == 256 else 0))


def rows(case, dtype):
    length = case.choice([1, 2, 3, 10, 12, 35, 300])
    return case.input(dtype, [*case.shape(0, 2), case.choice([1, 20]), length], case.choice([0.5, 4, 16, 100]))


@sweep((F32, F32), (I8, I8), (I8, I16), (I16, I16))
def softmax(case, dtype, result_type):
    x = rows(case, dtype)
    scale, zero_point = {(I8, I8): (2**-8, -128), (I8, I16): (2**-16, -32768), (I16, I16): (2**-15, 0)}.get(
        (dtype, result_type), (None, 0)
    )
    y = Tensor(result_type, x.shape, scale, zero_point)
    case.finish("SOFTMAX", [x], y, "SoftmaxOptions", beta=case.choice([1, 1, case.uniform(0.3, 3)]))


@sweep(I8)
def long_softmax(case, dtype):
    x = case.input(dtype, [2, 1001], 16)
    case.finish("SOFTMAX", [x], Tensor(dtype, x.shape, 2**-8, -128), "SoftmaxOptions", beta=1)


@sweep(F32, I8)
def log_softmax(case, dtype):
    x = rows(case, dtype)
    case.finish("LOG_SOFTMAX", [x], Tensor(dtype, x.shape, 1 / 16 if dtype == I8 else None, 127))


@sweep(F32, I8)
def l2_normalization(case, dtype):
    x = rows(case, dtype)
    if case.flag():
        x.zero_point, x.sample[...] = 0, x.sample // case.choice([8, 64])
    case.finish("L2_NORMALIZATION", [x], Tensor(dtype, x.shape, 1 / 128 if dtype == I8 else None), "L2NormOptions")


@sweep(
    *[(F32, to) for to in QUANTIZED],
    (I8, I8),
    (I8, U8),
    (U8, I8),
    (I8, I16),
    (I16, I8),
    (I16, I16),
    (I16, I32),
    (I32, I8),
)
def quantize(case, dtype, result_type):
    x = case.every_value(dtype)
    y = case.tensor(result_type, x.shape)
    for tensor in x, y:
        if tensor.dtype == I32:
            tensor.scale, tensor.zero_point = case.scale(0.03), case.randint(-9, 9)
    if dtype == F32:
        x.sample[:20] = np.arange(-10.5, 9) * y.scale
        x.sample[20:24] = np.nextafter(np.float32([0.5, -0.5, 1.5, -1.5]), 0) * np.float32(y.scale)
    case.only_in_litert((dtype, result_type) == (F32, U8))
    case.finish("QUANTIZE", [x], y)


@sweep(*QUANTIZED)
def dequantize(case, dtype):
    x = case.every_value(dtype)
    case.finish("DEQUANTIZE", [x], Tensor(F32, x.shape))


@sweep(I8)
def dequantize_channels(case, dtype):
    x = case.input(dtype, case.sizes(3, 2, 5))
    x.axis = case.randint(0, 2)
    x.scale, x.zero_point = case.reals([x.shape[x.axis]], 0.1, 1), case.integers([x.shape[x.axis]], -9, 9)
    case.only_in_litert()
    case.finish("DEQUANTIZE", [x], Tensor(F32, x.shape))


@sweep((F32, I32), (I32, F32), (I8, I32), (I32, I8), (I16, F32), (BOOL, F32))
def cast(case, dtype, result_type):
    x = case.graph.input(case.values(dtype, case.shape(1)))
    case.finish("CAST", [x], Tensor(result_type, x.shape))


@sweep(*crossed("MEAN SUM", F32, I8, I16), *crossed("REDUCE_MAX REDUCE_MIN", F32, I8))
@sweep(*crossed("REDUCE_ANY REDUCE_ALL", BOOL), *crossed("REDUCE_PROD", F32, I32))
def reduce(case, name, dtype):
    is_pool = name in ("MEAN", "SUM") and case.flag()
    x = case.input(dtype, [1, *case.sizes(2, 1, 9), case.randint(1, 70)] if is_pool else case.shape(1))
    axes, keeps = [1, 2] if is_pool else case.axes(len(x.shape)), case.flag()
    shape = np.sum(x.sample, tuple(axes), keepdims=keeps).shape
    y = (
        case.tensor(dtype, shape, 16 if name == "SUM" else 2)
        if name in ("MEAN", "SUM") and case.flag()
        else x.like(shape)
    )
    case.only_in_litert(name in ("REDUCE_ANY", "REDUCE_PROD"))
    case.finish(name, [x, int32s(axes)], y, "ReducerOptions", keep_dims=keeps)


@sweep(*crossed("ARG_MAX ARG_MIN", F32, I8))
def arg_best(case, name, dtype):
    x = case.input(dtype, case.sizes(case.randint(1, 3), 1, 12))
    x.sample[...] //= 2 if dtype == F32 else 32
    axis = case.axis(len(x.shape))
    y = Tensor(I32, np.argmax(x.sample, axis).shape)
    case.finish(name, [x, int32s([axis])], y, "ArgMaxOptions" if name == "ARG_MAX" else "ArgMinOptions", output_type=2)


@sweep(F32, I8)
def cumsum(case, dtype):
    x = case.input(dtype, case.shape(1))
    options = {"exclusive": case.flag(), "reverse": case.flag()}
    case.finish(
        "CUMSUM", [x, int32s(case.axis(len(x.shape)))], case.tensor(dtype, x.shape, 12), "CumsumOptions", **options
    )
