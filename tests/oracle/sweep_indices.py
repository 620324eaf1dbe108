"""Seeded cases for scatters, sorting, running totals, and results whose size depends on data."""

import numpy as np
from cases import Case, Known, giving, ints, one_node, onnx_reference, onnx_runtime
from onnx import helper, parser

REDUCTIONS = ["none", "add", "mul", "max", "min"]


def few_values(draw, shape, dtypes=(np.float32, np.float64, np.int32, np.int64)):
    """With many ties."""
    return draw.integers(shape, -3, 3, draw.choice(dtypes))


def maybe_known(draw, array):
    return Known(array) if draw.random() < 0.2 else array


def scatter_elements(draw):
    x = few_values(draw, draw.shape(1, 3))
    axis = draw.axis(x.ndim)
    shape = [draw.randint(1, size) for size in x.shape]
    indices = draw.integers(shape, -x.shape[axis], x.shape[axis] - 1, draw.choice([np.int32, np.int64]))
    updates = few_values(draw, shape, [x.dtype])
    return one_node("ScatterElements", 18, x, indices, updates, axis=axis, reduction=draw.choice(REDUCTIONS))


def scatter_nd(draw):
    x = few_values(draw, draw.shape(1, 4), [np.float32])
    depth, tuples = draw.randint(1, x.ndim), draw.shape(1, 2)
    indices = np.stack([draw.integers(tuples, -size, size - 1) for size in x.shape[:depth]], -1)
    updates = few_values(draw, [*tuples, *x.shape[depth:]], [x.dtype])
    return one_node("ScatterND", 18, x, maybe_known(draw, indices), updates, reduction=draw.choice(REDUCTIONS))


def scatter_out_of_range(draw):
    indices = np.array([[0, draw.choice([3, -4, 2**32, 2**63 - 1, -(2**63)])]])
    return one_node(
        "ScatterND", 18, draw.reals([2, 3]), indices, draw.reals([1]), refusal="out of range|refused the values"
    )


def top_k(draw):
    x = few_values(draw, draw.sizes(draw.randint(1, 3), 1, 12))
    axis = draw.axis(x.ndim)
    count = ints([draw.randint(1, x.shape[axis])])
    return one_node("TopK", 11, maybe_known(draw, x), count, outputs=2, axis=axis, largest=draw.flag())


def cumulative(draw):
    x = few_values(draw, draw.shape(1, 3))
    settings = {"exclusive": draw.flag(), "reverse": draw.flag()}
    if draw.flag():
        return one_node("CumSum", 14, x, ints(draw.axis(x.ndim)), **settings)
    x = x.astype(np.float32)
    return one_node("CumProd", 26, x, ints(draw.randrange(x.ndim)), oracle=onnx_reference, **settings)


def reverse_sequence(draw):
    x, time = draw.reals(draw.shape(2, 3)), draw.flag()
    lengths = draw.integers([x.shape[1 - time]], 1, x.shape[time])
    return one_node("ReverseSequence", 10, x, lengths, time_axis=time, batch_axis=1 - time)


def bit_cast(draw):
    bits = draw.choice([16, 32, 64])
    x = draw.reals(draw.shape(), dtype=np.dtype(f"float{bits}"))
    x, y = draw.sample([x, x.view(f"int{bits}")], 2)
    to = helper.np_dtype_to_tensor_dtype(y.dtype)
    return one_node("BitCast", 26, maybe_known(draw, x), to=to, oracle=giving(y))


def non_zero(draw):
    x = draw.integers(draw.shape(1, 3), 0, draw.randint(0, 2), draw.choice([np.float32, bool, np.int64]))
    return one_node("NonZero", 13, maybe_known(draw, x))


def compress(draw):
    x = draw.reals(draw.shape(1, 3))
    axis = draw.maybe(draw.axis(x.ndim))
    length = draw.randint(1, x.size if axis is None else x.shape[axis])
    return one_node("Compress", 11, x, maybe_known(draw, draw.integers([length], 0, 1, bool)), axis=axis)


def unique(draw):
    x = draw.integers([draw.randint(1, 40), *draw.sizes(draw.randint(0, 2), 1, 2)], 0, 2, np.float32)
    axis = draw.maybe(draw.axis(x.ndim))
    return one_node("Unique", 11, maybe_known(draw, x), outputs=4, axis=axis, sorted=draw.flag())


def non_max_suppression(draw):
    batches, classes, count = draw.randint(1, 2), draw.randint(1, 3), draw.randint(1, 30)
    boxes, scores = draw.reals([batches, count, 4], 0, 1), few_values(draw, [batches, classes, count], [np.float32])
    settings = [maybe_known(draw, draw.integers([1], 0, 12)), draw.reals([1], 0, 0.6), draw.maybe(draw.reals([1]))]
    return one_node("NonMaxSuppression", 11, boxes, scores, *settings, center_point_box=draw.flag())


# What follows a selection, from `kept`, the rows of x[9, 4] whose first element is positive.
TAILS = {
    "elementwise": "t = Sigmoid(kept) y = Mul(t, kept)",
    "join": "t = Transpose(kept) y = Concat<axis = 0>(t, t)",
    "columns": "y = Slice(kept, one, three, one)",
    "flatten": "y = Reshape(kept, all)",
    "sum": "t = Exp(kept) y = ReduceSum(t, zero)",
    "greatest": "y = ReduceMax<axes = [0]>(kept)",
    "mean": "y = ReduceMean<axes = [0]>(kept)",
    "first_few": "t = Slice(kept, zero, three, zero) y = Reshape(t, all)",
    "middle": "y = Slice(kept, one, three, zero)",
    "all_but_last": "y = Slice(kept, zero, all, zero)",
    "last": "y = Gather(kept, all)",
    "shape": "s = Shape(kept) y = Cast<to = 1>(s)",
    "positions": "found = NonZero(mask) t = Transpose(found) y = GatherND(x, t)",
    "softmax": "y = Softmax<axis = 0>(kept)",
    "product": "t = Transpose(x) y = MatMul(kept, t)",
    "detector": """boxes = Unsqueeze(x, zero) pair = Constant<value_ints = [0, 1]>() scores = Unsqueeze(first, pair)
        chosen = NonMaxSuppression(boxes, scores, three) column = Constant<value_ints = [2]>()
        picks = Gather<axis = 1>(chosen, column) rows = Squeeze(picks, one) best = Gather(x, rows)
        numbers = Cast<to = 1>(picks) y = Concat<axis = 1>(best, numbers)""",
}
REFUSED_TAILS = {
    "stack": "y = Concat<axis = 0>(kept, kept)",
    "interleave": "t = Transpose(kept) y = Reshape(t, all)",
    "running": "origin_axis = Squeeze(zero) y = CumSum(kept, origin_axis)",
}


def tail(draw, name, nodes, refusal=None):
    model = parser.parse_model(f"""<ir_version: 8, opset_import: ["": 13]>
        tail (float[9, 4] x) => (float[] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] three = {{3}}, int64[1] all = {{-1}},
         int64 origin = {{0}}, float limit = {{0}}>
        {{ first = Gather<axis = 1>(x, origin) mask = Greater(first, limit) kept = Compress<axis = 0>(x, mask)
           {nodes} }}""")
    x = draw.reals([9, 4])
    x[draw.randrange(9), 0] = 1
    return Case(f"tail_{name}", model, [x], [] if refusal else onnx_runtime(model, [x]), refusal)


def after_selection(draw):
    return tail(draw, *draw.choice(list(TAILS.items())))


def refused_after_selection(draw):
    return tail(draw, *draw.choice(list(REFUSED_TAILS.items())), refusal="whose size depends on data")


SWEEPS = [
    scatter_elements,
    scatter_nd,
    scatter_out_of_range,
    top_k,
    cumulative,
    reverse_sequence,
    bit_cast,
    non_zero,
    compress,
    unique,
    non_max_suppression,
    after_selection,
    refused_after_selection,
]
