"""Usage: small_diffs.py TENON. Small changes to ONNX and TFLite models give small changes to their C."""

import contextlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))
from tflite_model import RELU, SAME, Graph, Tensor, constant, serialize

TENON = sys.argv[1]
TARGETS = "c", "avx2", "cortex-m4"
SIDE, CHANNELS, CLASSES = 8, 8, 5

# A layer is (name, window, has a bias, is rectified). Each addition is much like one that is there already.
LAYERS = [("first", 3, True, True), ("second", 1, True, True), ("third", 3, True, False)]
ADDITIONS = [("added", 5, True, True), ("added", 3, False, True), ("added", 1, True, False), ("added", 3, True, True)]


def onnx_model(layers, seed):
    random = np.random.default_rng(seed)
    nodes, weights, value = [], [], "x"

    def weight(name, *shape):
        weights.append(numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name))
        return name

    def add(kind, name, *others, **attributes):
        nonlocal value
        nodes.append(helper.make_node(kind, [value, *others], [name], name, **attributes))
        value = name

    for name, window, has_bias, is_rectified in [("stem", 3, True, True), *layers]:
        inputs = 3 if name == "stem" else CHANNELS
        bias = [weight(f"{name}.bias", CHANNELS)] if has_bias else []
        add("Conv", name, weight(f"{name}.weight", CHANNELS, inputs, window, window), *bias, pads=[window // 2] * 4)
        if is_rectified:
            add("Relu", f"{name}_relu")
    add("GlobalMaxPool", "pool")
    add("Flatten", "flat")
    add("Gemm", "scores", weight("scores.weight", CHANNELS, CLASSES), weight("scores.bias", CLASSES))
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    y = helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, CLASSES])
    onnx.save(helper.make_model(helper.make_graph(nodes, "net", [x], [y], weights)), "net.onnx")
    return "net.onnx"


def tflite_model(layers, seed):
    """Every weight, scale and zero point depends on the seed."""
    random = np.random.default_rng(seed)
    graph = Graph()

    def quantization():
        return {"scale": random.uniform(0.05, 0.2), "zero_point": int(random.choice([-128, 0, 17]))}

    value = graph.input(np.zeros([1, SIDE, SIDE, 3], np.int8), name="x", **quantization())
    for name, window, _, is_rectified in [("stem", 3, True, True), *layers, ("head", 7, True, False)]:
        scales = random.uniform(0.001, 0.01, CHANNELS)
        shape = CHANNELS, window, window, value.shape[3]
        weights = constant(random.integers(-127, 128, shape), np.int8, scale=scales, name=f"{name}/kernel")
        bias = constant(random.integers(-999, 999, CHANNELS), np.int32, scale=scales * value.scale, name=f"{name}/bias")
        output = Tensor(np.int8, [1, SIDE, SIDE, CHANNELS], name=name, **quantization())
        options = {"padding": SAME, "stride_w": 1, "stride_h": 1, "fused_activation_function": RELU * is_rectified}
        [value] = graph.add("CONV_2D", [value, weights, bias], [output], "Conv2DOptions", **options)
    shares = Tensor(np.int8, value.shape, scale=1 / 256, zero_point=-128, name="shares")
    graph.outputs += graph.add("SOFTMAX", [value], [shares], "SoftmaxOptions", beta=1.0)
    Path("net.tflite").write_bytes(serialize(graph))
    return "net.tflite"


def generate(model, target):
    subprocess.run([TENON, "compile", model, "--target", target, "-o", "out"], check=True, stdout=subprocess.DEVNULL)
    return [Path("out", name).read_text() for name in ("net.h", "net.c", "net_weights.c")]


def check_retraining(write_model, target):
    header, code, weights = generate(write_model(LAYERS, 0), target)
    for seed in 1, 2:
        new_header, new_code, new_weights = generate(write_model(LAYERS, seed), target)
        assert new_code == code, f"new weights change the code for {target}"
        assert new_weights != weights and new_weights.count("\n") == weights.count("\n")
        changed = [new for old, new in zip(header.split("\n"), new_header.split("\n"), strict=True) if old != new]
        assert any(re.search(r"[0-9a-f]{64}", line) for line in changed), "the hash stays as it was"
        assert all(re.search(r"[0-9a-f]{64}|_SCALE |_ZERO_POINT ", line) for line in changed), changed


def layer_functions(code):
    return set(re.findall(r"^static NOINLINE .*?^}$", code, re.MULTILINE | re.DOTALL))


def check_adding_layers(write_model, target):
    before = layer_functions(generate(write_model(LAYERS, 0), target)[1])
    assert len(before) > len(LAYERS)
    for position, layer in enumerate(ADDITIONS):
        after = layer_functions(generate(write_model([*LAYERS[:position], layer, *LAYERS[position:]], 0), target)[1])
        assert before <= after, f"adding {layer} for {target} changes:\n" + "\n".join(before - after)
        assert len(after) <= len(before) + 1


with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    for writer in onnx_model, tflite_model:
        for name in TARGETS:
            check_retraining(writer, name)
            check_adding_layers(writer, name)
