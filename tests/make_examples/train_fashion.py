"""Trains the example network on Fashion-MNIST, and writes it and a few samples to examples/fashion.

It reads Debian's dataset-fashion-mnist and takes a few minutes on one core. The run is seeded, but the
last bits of the weights depend on the machine's BLAS.
"""

import argparse
import gzip
import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

LABELS = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot"]
SAMPLE_LABELS = ["trouser", "pullover", "sneaker", "bag"]
SIDE = 28
EPOCHS = 6
BATCH = 64
PEAK_RATE = 4e-3
SEED = 1

Array = np.ndarray


class Layer:
    """Layers work channels last. `backward` returns the input's gradient and leaves the weights' in `gradients`."""

    def __init__(self, *weights: Array) -> None:
        self.weights = [weight.astype(np.float32) for weight in weights]
        self.gradients: list[Array] = []

    def forward(self, x: Array) -> Array:
        raise NotImplementedError

    def backward(self, gradient: Array) -> Array:
        raise NotImplementedError


class Dense(Layer):
    def __init__(self, random: np.random.Generator, inputs: int, outputs: int) -> None:
        super().__init__(random.normal(0, math.sqrt(2 / inputs), (inputs, outputs)), np.zeros(outputs))

    def forward(self, x: Array) -> Array:
        self.shape = x.shape
        self.rows = x.reshape(-1, len(self.weights[0]))
        return self.rows @ self.weights[0] + self.weights[1]

    def backward(self, gradient: Array) -> Array:
        self.gradients = [self.rows.T @ gradient, gradient.sum(axis=0)]
        return (gradient @ self.weights[0].T).reshape(self.shape)


def patches(x: Array) -> Array:
    """The 3x3 neighbourhood of each pixel, padded with zeros: [batch, height, width, 3, 3, channels]."""
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    return sliding_window_view(padded, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)


class Conv(Dense):
    """A 3x3 convolution: a dense layer on each pixel's neighbourhood."""

    def __init__(self, random: np.random.Generator, inputs: int, outputs: int) -> None:
        super().__init__(random, 9 * inputs, outputs)

    def forward(self, x: Array) -> Array:
        return super().forward(patches(x)).reshape(*x.shape[:3], -1)

    def backward(self, gradient: Array) -> Array:
        of_patches = super().backward(gradient.reshape(-1, gradient.shape[-1]))
        batch, height, width, _, _, channels = of_patches.shape
        padded = np.zeros((batch, height + 2, width + 2, channels), np.float32)
        for row, column in np.ndindex(3, 3):
            padded[:, row : row + height, column : column + width] += of_patches[:, :, :, row, column]
        return padded[:, 1:-1, 1:-1]


class Relu(Layer):
    def forward(self, x: Array) -> Array:
        self.active = x > 0
        return x * self.active

    def backward(self, gradient: Array) -> Array:
        return gradient * self.active


class MaxPool(Layer):
    """2x2 with stride 2. An odd last row or column is dropped."""

    def forward(self, x: Array) -> Array:
        end = x.shape[1] // 2 * 2
        self.x = x
        self.corners = [np.s_[:, row:end:2, column:end:2] for row, column in np.ndindex(2, 2)]
        self.largest = np.maximum.reduce([x[corner] for corner in self.corners])
        return self.largest

    def backward(self, gradient: Array) -> Array:
        result = np.zeros_like(self.x)
        for corner in self.corners:
            chosen = gradient * (self.x[corner] == self.largest)
            result[corner] = chosen
            gradient = gradient - chosen
        return result


def make_network(random: np.random.Generator) -> list[Layer]:
    network: list[Layer] = []
    for inputs, outputs in [(1, 16), (16, 32), (32, 32)]:
        network += [Conv(random, inputs, outputs), MaxPool(), Relu()]  # equal to Relu then MaxPool, and cheaper
    return [*network, Dense(random, 3 * 3 * 32, 64), Relu(), Dense(random, 64, len(LABELS))]


def predict(network: list[Layer], pictures: Array) -> Array:
    x = pictures[..., None] / np.float32(255)
    for layer in network:
        x = layer.forward(x)
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def train(network: list[Layer], random: np.random.Generator, pictures: Array, labels: Array) -> None:
    """Adam on the cross-entropy, with a rate that warms up and then falls to zero."""
    weights = [weight for layer in network for weight in layer.weights]
    means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    batches = np.concatenate([random.permutation(len(labels)) for _ in range(EPOCHS)]).reshape(-1, BATCH)
    for step, batch in enumerate(batches, start=1):
        gradient = predict(network, pictures[batch])
        gradient[np.arange(BATCH), labels[batch]] -= 1
        for layer in reversed(network):
            gradient = layer.backward(gradient)
        rate = PEAK_RATE * min(step / 200, 1 - step / len(batches))
        gradients = [each for layer in network for each in layer.gradients]
        for weight, each, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean += 0.1 * (each - mean)
            square += 0.001 * (each * each - square)
            weight -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-6)


def to_onnx(network: list[Layer]) -> onnx.ModelProto:
    """Channels first, as an exporter would write it."""
    nodes: list[onnx.NodeProto] = []
    initializers: list[TensorProto] = []

    def add(kind: str, name: str, *weights: Array, **attributes: object) -> None:
        names = [f"{name}_{role}" for role in ("weights", "bias")[: len(weights)]]
        initializers.extend(map(numpy_helper.from_array, weights, names))
        source = nodes[-1].output[0] if nodes else "picture"
        nodes.append(helper.make_node(kind, [source, *names], [name], name, **attributes))

    *convolutions, (hidden, hidden_bias), (scores, scores_bias) = (layer.weights for layer in network if layer.weights)
    for number, (kernel, bias) in enumerate(convolutions, start=1):
        kernel = kernel.reshape(3, 3, -1, len(bias)).transpose(3, 2, 0, 1)
        add("Conv", f"conv{number}", kernel, bias, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        add("Relu", f"relu{number}")
        add("MaxPool", f"pool{number}", kernel_shape=[2, 2], strides=[2, 2])
    add("Flatten", "flatten")
    hidden = hidden.reshape(3, 3, -1, len(hidden_bias)).transpose(3, 2, 0, 1).reshape(len(hidden_bias), -1)
    add("Gemm", "hidden", hidden, hidden_bias, transB=1)
    add("Relu", "hidden_relu")
    add("Gemm", "scores", scores.T, scores_bias, transB=1)
    add("Softmax", "probabilities", axis=1)

    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 1, SIDE, SIDE])
    probabilities = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, len(LABELS)])
    graph = helper.make_graph(nodes, "fashion", [picture], [probabilities], initializers)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.checker.check_model(model, full_check=True)
    return model


def read_part(folder: Path, part: str) -> tuple[Array, Array]:
    pictures = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(pictures, np.uint8, offset=16).reshape(-1, SIDE, SIDE), np.frombuffer(
        labels, np.uint8, offset=8
    )


def write_example(folder: Path, model: onnx.ModelProto, pictures: Array, labels: Array) -> None:
    """The accuracy and the expected outputs are ONNX Runtime's. Each sample is the first test picture of its kind."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = pictures[:, None, None] / np.float32(255)
    outputs = np.array([session.run(None, {"picture": each})[0] for each in inputs])
    print(f"accuracy on the {len(labels)} test pictures: {np.mean(outputs.argmax(axis=2)[:, 0] == labels):.2%}")

    for subfolder in ("samples", "expected"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "fashion.onnx")
    for name in SAMPLE_LABELS:
        first = np.argmax(labels == LABELS.index(name))
        (folder / "samples" / f"{name}.pgm").write_bytes(
            f"P5\n{SIDE} {SIDE}\n255\n".encode() + pictures[first].tobytes()
        )
        np.save(folder / "samples" / f"{name}.npy", inputs[first])
        np.save(folder / "expected" / f"{name}.npy", outputs[first])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parents[2] / "examples" / "fashion")
    arguments = parser.parse_args()

    random = np.random.default_rng(SEED)
    network = make_network(random)
    train(network, random, *read_part(arguments.data, "train"))
    print(f"weights: {sum(weight.size for layer in network for weight in layer.weights)}")
    write_example(arguments.output, to_onnx(network), *read_part(arguments.data, "t10k"))


if __name__ == "__main__":
    main()
