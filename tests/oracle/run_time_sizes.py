"""Shape arithmetic on symbolic sizes: each model is built once, and compared with ONNX Runtime at several sizes."""

import argparse
import itertools
import pathlib
import sys
import tempfile
from dataclasses import dataclass

import numpy as np
import onnx
import onnx.parser
from sized_library import SizedLibrary

END = 2**63 - 1

# What every model below may use. Its first input is x, whose first two sizes are n and m.
PRELUDE = """
    zero = Constant<value_ints=[0]>() one = Constant<value_ints=[1]>() two = Constant<value_ints=[2]>()
    minus = Constant<value_ints=[-1]>() s0 = Constant<value_int=0>() s1 = Constant<value_int=1>()
    shape = Shape(x) sn = Gather(shape, s0) sm = Gather(shape, s1) n = Unsqueeze(sn, zero) m = Slice(shape, one, two)
    table = Constant<value=float[6] {1, 2, 3, 5, 8, 13}>()
"""


@dataclass
class Case:
    name: str
    nodes: str
    outputs: str = "float y"
    inputs: tuple = (("n", "m"),)
    sizes: tuple = ((1, 1), (2, 5), (3, 6))
    refused: tuple = ()
    options: tuple = ()


def slices():
    """Every kind of start, end and step, along an axis of any length."""
    places = ("zero", "two", "minus", "back", "n", "end", "begin")
    nodes = f"back = Constant<value_ints=[-3]>() end = Constant<value_ints=[{END}]>()"
    nodes += f" begin = Constant<value_ints=[{-END}]>()"
    for step in ("one", "two", "minus"):
        # Going backwards, ONNX Runtime takes the largest end for "to the beginning", which ONNX does not.
        pairs = [pair for pair in itertools.product(places, places) if (step, pair[1]) != ("minus", "end")]
        yield from (slice_case(nodes, step, [pair for pair in pairs if pair[0] == start]) for start in places)


def slice_case(nodes, step, pairs):
    cuts = " ".join(f"c{i} = Slice(x, {start}, {end}, one, {step})" for i, (start, end) in enumerate(pairs))
    outputs = ", ".join(f"float c{i}" for i in range(len(pairs)))
    return Case(
        f"slices_from_{pairs[0][0]}_by_{step}", f"{nodes} {cuts}", outputs, sizes=((1, 1), (2, 2), (2, 7), (5, 3))
    )


POSITIONS = "p = Slice(table, zero, m) y = Add(x, p)"

CASES = [
    Case("positions", POSITIONS, refused=((1, 7),)),
    Case(
        "bounded",
        POSITIONS,
        refused=((0, 2), (4, 2), (2, 6)),
        sizes=((1, 1), (3, 5)),
        options=("--dim=n=1..3", "--dim=m=0..5"),
    ),
    Case(
        "recurrent",
        """steps = Unsqueeze(x, two) w = Constant<value=float[1, 3, 1] {0.5, -0.3, 0.8}>()
        all, y = GRU<hidden_size=1, direction="reverse">(steps, w, w)""",
        "float all, float y",
    ),
    Case(
        "loops",
        """y, rows = Loop(sn, "", x) <body = b (int64 i, bool c, float[n, m] v) => (bool d, float[n, m] w, float[m] r) {
            d = Identity(c) r = Gather(x, i) w = Sub(r, v) }>
        back = Scan(x) <num_scan_inputs=1, scan_input_directions=[1], body = s (float[m] e) => (float[m] f) {
            f = Neg(e) }>""",
        "float y, float rows, float back",
    ),
    Case("clamped", "y = Slice(table, zero, m)", sizes=((1, 0), (1, 4), (1, 9))),
    Case(
        "last",
        "end = Constant<value_ints=[1000000000]>() c = Slice(x, minus, end, one) y = Squeeze(c, one)",
        refused=((2, 0),),
    ),
    Case(
        "frames",
        "to = Concat<axis=0>(zero, minus, two) r = Reshape(x, to) y = ReduceMax(r, two)",
        sizes=((1, 2), (3, 8)),
        refused=((1, 5),),
    ),
    Case(
        "heads",
        """end = Add(two, one) width = Slice(shape, two, end) half = Div(width, two)
        all = ReduceProd(shape) rows = Div(all, width)
        a = Concat<axis=0>(rows, two, half) b = Concat<axis=0>(m, minus, half) r = Reshape(x, a)
        t = Transpose<perm=[1, 0, 2]>(r) u = Reshape(t, b) y = ReduceSum(u, one)""",
        inputs=(("n", "m", 6),),
    ),
    Case(
        "expand",
        """to = Concat<axis=0>(n, minus, m) count = Shape(to) ones = ConstantOfShape<value=int64[1] {1}>(count)
        kept = Equal(to, minus) wanted = Where(kept, ones, to) column = Unsqueeze(table, one) y = Expand(column, wanted)
        times = Concat<axis=0>(m, two) z = Tile(x, times)""",
        "float y, float z",
    ),
    Case(
        "as_data",
        """count = Size(x) f = Cast<to=1>(count) root = Sqrt(f) scaled = Div(x, root) mean = ReduceMean(x, one)
        y = Sub(scaled, mean) z = Mul(shape, m) w = Less(n, m)""",
        "float y, int64 z, bool w",
    ),
    Case(
        "causal_mask",
        """r = Range(s0, sm, s1) rows = Unsqueeze(r, one) seen = LessOrEqual(r, rows) mask = Cast<to=1>(seen)
        y = MatMul(x, mask) down = Neg(s1) z = Range(sn, sm, down)""",
        "float y, int64 z",
        sizes=((1, 1), (2, 5), (6, 3)),
    ),
    Case(
        "pieces",
        """both = Concat<axis=1>(x, x, x) twice = Mul(m, two) parts = Concat<axis=0>(m, twice)
        a, y = Split<axis=1>(both, parts) z = Gather<axis=1>(a, minus)""",
        "float y, float z",
        refused=((1, 0),),
    ),
    Case(
        "picks",
        """best = ArgMax<axis=1>(x) y = GatherElements<axis=1>(x, best) z = GatherND<batch_dims=1>(x, best)""",
        "float y, float z",
    ),
    Case("unnamed", "y = Mul(x, x1)", inputs=(("n", "m"), ("?", "?"))),
    *slices(),
]


def write_model(case, path):
    inputs = [f"float[{', '.join(map(str, shape))}] x{i or ''}" for i, shape in enumerate(case.inputs)]
    header = '<ir_version: 9, opset_import: ["" : 18]>'
    model = onnx.parser.parse_model(
        f"{header} g ({', '.join(inputs)}) => ({case.outputs}) {{ {PRELUDE} {case.nodes} }}"
    )
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, path)


def inputs_of(case, sizes):
    random = np.random.default_rng(0)
    return [random.standard_normal((*sizes, *shape[2:]), np.float32) for shape in case.inputs]


def check(case, arguments, folder):
    write_model(case, folder / "model.onnx")
    library = SizedLibrary(
        arguments.tenon, folder / "model.onnx", folder, ("--target", arguments.target, *case.options)
    )
    assert not case.options or library.constant_workspace is not None, "the workspace is not a constant"
    for sizes in case.sizes:
        library.check(inputs_of(case, sizes), sizes)
    for sizes in case.refused:
        library.check_refused(inputs_of(case, sizes), sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", required=True)
    parser.add_argument("--target", default="c")
    parser.add_argument("--skip", default="none", help="leave out the cases whose names start so")
    arguments = parser.parse_args()
    failures = 0
    for case in (case for case in CASES if not case.name.startswith(arguments.skip)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(case, arguments, pathlib.Path(folder))
            except Exception as error:
                print(f"FAILED {case.name}: {error}", flush=True)
                failures += 1
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
