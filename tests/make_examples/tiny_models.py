"""Writes the models of tests/library, which are small enough to compile once for each allocation that they need."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/oracle"))

import numpy as np  # noqa: E402
import onnx.parser  # noqa: E402
from tflite_model import Graph, Tensor, constant, serialize  # noqa: E402

# The reader tries things and falls back for arithmetic on shapes, for branches and for loops.
ONNX_TEXT = """
<ir_version: 8, opset_import: ["": 17]>
tiny (float[n] x, bool flag) => (float[n] y) <int64 steps = {2}, int64[1] one = {1}, bool yes = {1}> {
    shape = Shape(x)
    size = Mul(shape, one)
    row = Reshape(x, size)
    chosen = If(flag) <
        then_branch = yes_graph () => (float[n] a) { a = Neg(row) },
        else_branch = no_graph () => (float[n] b) { b = Abs(row) }>
    y = Loop(steps, yes, chosen) <body = step (int64 i, bool go, float[n] v) => (bool on, float[n] w) {
        on = Identity(go)
        w = Add(v, v)
    }>
}
"""


def tflite_model():
    graph = Graph()
    x = graph.input(np.int8([[1, 2, 3]]), scale=0.5, zero_point=-1)
    weights = constant(np.int8([[1, -2, 3], [4, 5, -6]]), scale=0.125)
    y = Tensor(np.int8, [1, 2], scale=0.25)
    graph.outputs += graph.add("FULLY_CONNECTED", [x, weights, None], [y], "FullyConnectedOptions")
    return serialize(graph)


if __name__ == "__main__":
    (ROOT / "tests/library/tiny.onnx").write_bytes(onnx.parser.parse_model(ONNX_TEXT).SerializeToString())
    (ROOT / "tests/library/tiny.tflite").write_bytes(tflite_model())
