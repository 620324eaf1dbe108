"""Writes networks with seeded random weights, in ONNX's test layout, for the benchmarks to time."""

import argparse
import os
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MINILM = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx"


class Net:
    """A chain of operators in the making. `value` and `channels` are those of the last."""

    def __init__(self, shape: Sequence[int], seed: int = 1) -> None:
        self.random = np.random.default_rng(seed)
        self.shape, self.value, self.channels = list(shape), "input", shape[1]
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def constant(self, value: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(value, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, shape: Sequence[int], deviation: float) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) * np.float32(deviation))

    def add(self, operator: str, *others: str, **attributes: object) -> "Net":
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [self.value, *others], [name], name, **attributes))
        self.value = name
        return self

    def resume(self, value: str, channels: int) -> "Net":
        self.value, self.channels = value, channels
        return self

    def conv(
        self, out: int, size: int, stride: int = 1, groups: int = 1, dilation: int = 1, gain: float = 1.4
    ) -> "Net":
        space, depth = len(self.shape) - 2, self.channels // groups
        weights = self.normal([out, depth, *[size] * space], gain / np.sqrt(depth * size**space))
        self.channels = out
        return self.add(
            "Conv",
            weights,
            self.normal([out], 0.05),
            group=groups,
            strides=[stride] * space,
            dilations=[dilation] * space,
            pads=[(size - 1) * dilation // 2] * 2 * space,
        )

    def relu6(self) -> "Net":
        return self.add("Clip", self.constant(np.float32(0)), self.constant(np.float32(6)))

    def pool(self, size: int, stride: int) -> "Net":
        space = len(self.shape) - 2
        pads = [(size - 1) // 2] * 2 * space
        return self.add("MaxPool", kernel_shape=[size] * space, strides=[stride] * space, pads=pads)

    def classify(self, classes: int) -> "Net":
        weights = self.normal([classes, self.channels], self.channels**-0.5)
        return self.add("GlobalAveragePool").add("Flatten").add("Gemm", weights, self.normal([classes], 0.05), transB=1)

    def save(self, folder: Path) -> None:
        inputs = [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, self.shape)]
        outputs = [helper.make_tensor_value_info(self.value, onnx.TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, folder.name, inputs, outputs, self.weights)
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(
            helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx"
        )
        write_data(folder, {"input": self.random.standard_normal(self.shape, np.float32)})


def write_data(folder: Path, inputs: dict[str, np.ndarray]) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    outputs = onnxruntime.InferenceSession(folder / "model.onnx", options).run(None, inputs)
    (folder / "test_data_set_0").mkdir(exist_ok=True)
    for role, values in [("input", list(inputs.values())), ("output", outputs)]:
        for position, value in enumerate(values):
            np.save(folder / "test_data_set_0" / f"{role}_{position}.npy", value)


def resnet(blocks: Sequence[int], has_bottlenecks: bool) -> Net:
    net = Net([1, 3, 224, 224]).conv(64, 7, 2).add("Relu").pool(3, 2)
    for stage, count in enumerate(blocks):
        for block in range(count):
            width, stride = 64 << stage, 2 if stage > 0 and block == 0 else 1
            shortcut, channels = net.value, net.channels
            if has_bottlenecks:
                net.conv(width, 1).add("Relu").conv(width, 3, stride).add("Relu").conv(4 * width, 1, gain=0.3)
            else:
                net.conv(width, 3, stride).add("Relu").conv(width, 3, gain=0.3)
            if stride > 1 or net.channels != channels:
                main, out = net.value, net.channels
                shortcut = net.resume(shortcut, channels).conv(out, 1, stride).value
                net.resume(main, out)
            net.add("Add", shortcut).add("Relu")
    return net.classify(1000)


def mobilenet_v2() -> Net:
    net = Net([1, 3, 224, 224]).conv(32, 3, 2).relu6()
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, out, count, stride in stages:
        for block in range(count):
            shortcut = net.value
            if expansion > 1:
                net.conv(net.channels * expansion, 1).relu6()
            net.conv(net.channels, 3, stride if block == 0 else 1, net.channels).relu6().conv(out, 1, gain=0.8)
            if block > 0:
                net.add("Add", shortcut)
    return net.conv(1280, 1).relu6().classify(1000)


def minilm(folder: Path, length: int = 128) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "model.onnx").exists():
        download, _ = urllib.request.urlretrieve(
            f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co')}/{MINILM}", folder / "download"
        )
        Path(download).rename(folder / "model.onnx")
    words = np.random.default_rng(1).integers(1000, 30000, [1, length])
    write_data(folder, {"input_ids": words, "attention_mask": np.ones_like(words), "token_type_ids": 0 * words})


def squeezenet() -> Net:
    net = Net([1, 3, 224, 224]).conv(64, 3, 2).add("Relu")
    for block, width in enumerate([16, 16, 32, 32, 48, 48, 64, 64]):
        if block in (0, 2, 4):
            net.pool(3, 2)
        squeezed = net.conv(width, 1).add("Relu").value
        wide = net.conv(4 * width, 3).add("Relu").value
        net.resume(squeezed, width).conv(4 * width, 1).add("Relu").add("Concat", wide, axis=1).channels = 8 * width
    return net.classify(1000)


def efficientnet() -> Net:
    def swish(net: Net) -> Net:
        before = net.value
        return net.add("Sigmoid").add("Mul", before)

    net = swish(Net([1, 3, 192, 192]).conv(32, 3, 2))
    for out, size, stride in [(24, 3, 2), (24, 3, 1), (40, 5, 2), (40, 5, 1), (80, 3, 2), (112, 5, 1), (192, 5, 2)]:
        wide = net.channels * 4
        gated = swish(swish(net.conv(wide, 1)).conv(wide, size, stride, wide)).value
        swish(net.add("GlobalAveragePool").conv(wide // 16, 1)).conv(wide, 1).add("Sigmoid").add("Mul", gated)
        net.conv(out, 1, gain=2)
    return net.classify(1000)


def unet() -> Net:
    net, skips = Net([1, 3, 192, 192]), []
    for width in [16, 32, 64]:
        skips.append(net.conv(width, 3).add("Relu").conv(width, 3).add("Relu").value)
        net.pool(2, 2)
    for width in [64, 32, 16]:
        net.conv(width, 3).add("Relu").add("Resize", "", net.constant(np.float32([1, 1, 2, 2])))
        net.add("Concat", skips.pop(), axis=1).channels = 2 * width
        net.conv(width, 3).add("LeakyRelu")
    return net.conv(2, 1).add("Sigmoid")


def waveform() -> Net:
    net = Net([1, 1, 16000]).conv(64, 80, 4).add("Relu").pool(4, 4)
    for width in [64, 128, 256]:
        net.conv(width, 3).add("Relu").conv(width, 3).add("Relu").pool(4, 4)
    return net.classify(35)


def dilated_audio() -> Net:
    net = Net([1, 40, 400]).conv(64, 5).add("Relu")
    for dilation in [1, 2, 4, 8, 16, 32]:
        shortcut = net.value
        gate = net.conv(64, 3, dilation=dilation).add("Sigmoid").value
        net.resume(shortcut, 64).conv(64, 3, dilation=dilation).add("Tanh").add("Mul", gate).conv(64, 1)
        net.add("Add", shortcut)
    return net.conv(29, 1).add("LogSoftmax", axis=1)


def random_layer(seed: int) -> tuple[str, Net]:
    """One of the kinds that nobody tuned a schedule for."""
    random = np.random.default_rng(seed)

    def pick(*choices: int) -> int:
        return int(random.choice(choices))

    if seed % 4 == 0:
        size, stride, out = pick(9, 16, 64, 251, 400), pick(1, 2, 5, 10, 160), pick(1, 4, 16, 40, 80)
        return f"audio_{size}s{stride}to{out}", Net([1, 1, pick(4000, 16000)], seed).conv(out, size, stride).add("Relu")
    if seed % 4 == 1:
        channels, size, length = pick(2, 8, 32, 96), pick(15, 31, 63, 129), pick(200, 1000, 3000)
        groups = pick(1, channels)
        net = Net([1, channels, length], seed).conv(channels, size, 1, groups, pick(1, 1, 2))
        return f"long_{size}x{channels}g{groups}", net
    if seed % 4 == 2:
        channels, out, size = pick(1, 2, 3, 4), pick(1, 2, 3, 4, 8, 12), pick(1, 3, 3, 5, 7)
        net = Net([1, channels, pick(240, 480), pick(320, 641)], seed).conv(out, size, pick(1, 1, 2)).add("Relu")
        return f"image_{size}x{channels}to{out}", net
    net = Net([1, pick(4, 8, 16), pick(5, 12, 30)], seed)
    for _ in range(pick(20, 60)):
        step = pick(0, 1, 2, 3, 4)
        if step == 0:
            net.conv(pick(4, 8, 16), pick(1, 3))
        elif step == 1:
            net.add("Add", net.normal([net.channels, 1], 0.3))
        elif step == 2:
            net.add("Softmax", axis=pick(1, 2)).add("Mul", net.constant(np.float32(5)))
        else:
            net.add(["Tanh", "LeakyRelu"][step - 3])
    return f"tiny_{len(net.nodes)}", net


LARGE: dict[str, Callable[[], Net]] = {"resnet50": lambda: resnet([3, 4, 6, 3], True), "mobilenetv2": mobilenet_v2}
OTHERS: dict[str, Callable[[], Net]] = {
    "resnet18": lambda: resnet([2, 2, 2, 2], False),
    "squeezenet": squeezenet,
    "efficientnet": efficientnet,
    "unet": unet,
    "waveform": waveform,
    "dilated_audio": dilated_audio,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["large", "others", "layers"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 32], help="of the layers: the first, and the count")
    arguments = parser.parse_args()
    if arguments.kind == "layers":
        for seed in range(arguments.seeds[0], sum(arguments.seeds)):
            name, net = random_layer(seed)
            net.save(arguments.folder / f"{name}_{seed}")
        return
    for name, make in (LARGE if arguments.kind == "large" else OTHERS).items():
        make().save(arguments.folder / name)
    if arguments.kind == "large":
        minilm(arguments.folder / "minilm")


if __name__ == "__main__":
    main()
