"""Usage: hostile_names.py. Writes models whose every name is trouble for C, as folders in ONNX's test layout."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))
from tflite_model import Graph, Tensor, constant, serialize

NAMES = [
    *["*/ int broken; /*", "/*", "//", 'say "it\'s"', "%s%n%d", "??/", "??=??(", "ends with \\", "two\nlines\r", "\t"],
    *["</script><b>", "#include <x>", "größe", "数据", "\u202eevil", "x" * 300, "_", "1", "__LINE__", "NULL", "errno"],
    *["int", "for", "restrict", "class", "main", "workspace", "memcpy", "expf", "relu_f32", "net_run", "f32_space"],
    *["a.b", "a/b", "a_b", "a-b", "a:b", "A.B", "a__b", "a_b_2", "a_b:0", "a_b;c", "size_t", "NET_WORKSPACE_BYTES"],
]
WIDTH = 3
random = np.random.default_rng(0)
INPUTS, SCALES = (random.normal(size=[len(NAMES), WIDTH]).astype(np.float32) for _ in range(2))
# Each output is its own input times its own weights, so that any mix-up of names shows.
OUTPUTS = np.maximum(INPUTS * SCALES, 0)


def write_data(folder):
    (folder / "test_data_set_0").mkdir(parents=True)
    for position in range(len(NAMES)):
        np.save(folder / f"test_data_set_0/input_{position}.npy", INPUTS[position])
        np.save(folder / f"test_data_set_0/output_{position}.npy", OUTPUTS[position])


def write_onnx(folder, hostile_part):
    """ONNX's tensors need distinct names, so each kind in turn has the exact ones, and the others add a mark."""
    nodes, inputs, outputs, weights = [], [], [], []
    for name, scale in zip(NAMES, SCALES, strict=True):
        x, w, product, y = (name + "'" * ((part - hostile_part) % 4) for part in range(4))
        nodes += [
            helper.make_node("Mul", [x, w], [product], name),
            helper.make_node("Relu", [product], [y], name + "?"),
        ]
        inputs.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [WIDTH]))
        outputs.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [WIDTH]))
        weights.append(numpy_helper.from_array(scale, w))
    write_data(folder)
    onnx.save(helper.make_model(helper.make_graph(nodes, "*/", inputs, outputs, weights)), folder / "model.onnx")


def write_tflite(folder):
    graph = Graph()
    for name, sample, scale in zip(NAMES, INPUTS, SCALES, strict=True):
        operands = [graph.input(sample, name=name), constant(scale, name=name)]
        product = graph.add("MUL", operands, [Tensor(np.float32, [WIDTH], name=name)], "MulOptions")
        graph.outputs += graph.add("RELU", product, [Tensor(np.float32, [WIDTH], name=name)])
    write_data(folder)
    (folder / "model.tflite").write_bytes(serialize(graph))


def write_sizes(folder):
    """Symbolic sizes become parameters, and are spelled out in comments."""
    sizes = ["*/ n", "int", "a.b", "a_b"]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes) for name in ("int", "a-b"))
    nodes = [helper.make_node("Softmax", ["int"], ["for"], axis=0), helper.make_node("Softmax", ["for"], ["a-b"])]
    folder.mkdir()
    onnx.save(helper.make_model(helper.make_graph(nodes, "sizes", [x], [y])), folder / "model.onnx")


write_onnx(Path("inputs"), 0)
write_onnx(Path("weights"), 1)
write_tflite(Path("tflite"))
write_sizes(Path("sizes"))
