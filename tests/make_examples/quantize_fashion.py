"""Quantises the example network to int8, and writes it and a few samples to examples/firmware.

Weights get a symmetric scale for each channel of a convolution, and one for a dense layer. Activations get the range
that they reach on the first training pictures. The accuracy and the expected scores are TFLite Micro's.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from train_fashion import LABELS, SAMPLE_LABELS, SIDE, Array, Conv, Dense, MaxPool, read_part

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "oracle"))
import tflite_model as tflite  # noqa: E402

CALIBRATION_PICTURES = 500
PIXELS_PER_LINE = 14
SURE_SCORE = 100  # 89%


def read_layers(path: Path) -> dict[str, tuple[Array, Array]]:
    """Each layer's weights and bias, with output channels first and input channels last."""
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    layers = {}
    for name in "conv1", "conv2", "conv3", "hidden", "scores":
        weights = arrays[f"{name}_weights"]
        if name == "hidden":  # it reads the last pool's pixels
            weights = weights.reshape(len(weights), -1, 3, 3).transpose(0, 2, 3, 1).reshape(len(weights), -1)
        layers[name] = weights.transpose(0, 2, 3, 1) if weights.ndim == 4 else weights, arrays[f"{name}_bias"]
    return layers


def apply(weights: Array, bias: Array, x: Array) -> Array:
    layer = (Conv if weights.ndim == 4 else Dense)(np.random.default_rng(), 1, 1)
    layer.weights = [weights.reshape(len(weights), -1).T, bias]
    return layer.forward(x)


def activation(name: str, values: Array) -> tflite.Tensor:
    low, high = min(values.min(), 0), values.max()
    scale = (high - low) / 255
    return tflite.Tensor(np.int8, [1, *values.shape[1:]], scale, round(-128 - low / scale), name=name)


def quantized(name: str, weights: Array, bias: Array, input_scale: float) -> list[tflite.Tensor]:
    scale = np.abs(weights).max(axis=(1, 2, 3) if weights.ndim == 4 else None, keepdims=True) / 127
    bias_scale = scale.ravel() * input_scale
    return [
        tflite.constant(np.round(weights / scale), np.int8, scale=scale.ravel(), name=f"{name}_weights"),
        tflite.constant(np.round(bias / bias_scale), np.int32, scale=bias_scale, name=f"{name}_bias"),
    ]


def quantize(layers: dict[str, tuple[Array, Array]], pictures: Array) -> bytes:
    graph = tflite.Graph()
    values = pictures[..., None] / np.float32(255)
    x = graph.input(np.zeros((1, SIDE, SIDE, 1), np.int8), scale=1 / 255, zero_point=-128, name="picture")
    for name, (weights, bias) in layers.items():
        has_relu = name != "scores"
        values = apply(weights, bias, values).clip(0 if has_relu else None, None)
        operands, x = [x, *quantized(name, weights, bias, x.scale)], activation(name, values)
        options = {"fused_activation_function": tflite.RELU if has_relu else tflite.NO_ACTIVATION}
        if weights.ndim == 2:
            graph.add("FULLY_CONNECTED", operands, [x], "FullyConnectedOptions", **options)
            continue
        graph.add("CONV_2D", operands, [x], "Conv2DOptions", padding=tflite.SAME, stride_h=1, stride_w=1, **options)
        values = MaxPool().forward(values)
        pooled = x.like([1, *values.shape[1:]])
        pooled.name = f"{name}_pooled"
        window = {"stride_h": 2, "stride_w": 2, "filter_height": 2, "filter_width": 2}
        [x] = graph.add("MAX_POOL_2D", [x], [pooled], "Pool2DOptions", padding=tflite.VALID, **window)
    probabilities = tflite.Tensor(np.int8, x.shape, 1 / 256, -128, name="probabilities")
    graph.outputs += graph.add("SOFTMAX", [x], [probabilities], "SoftmaxOptions", beta=1.0)
    return tflite.serialize(graph)


def sample_text(name: str, picture: Array, scores: Array) -> str:
    lines = "".join(f"      {''.join(f'{pixel:3}, ' for pixel in row).rstrip()}\n" for row in picture)
    return f"    /* {name} */\n    {{{{\n{lines}     }},\n     {{{', '.join(map(str, scores))}}}}},\n"


def samples_header(pictures: Array, labels: Array, scores: Array) -> str:
    """Each is the first of its kind that is labelled rightly but not surely, since saturated scores hide errors."""
    is_telling = (scores.argmax(axis=1) == labels) & (scores.max(axis=1) < SURE_SCORE)
    firsts = {name: np.argmax(is_telling & (labels == LABELS.index(name))) for name in SAMPLE_LABELS}
    rows = pictures.reshape(len(pictures), -1, PIXELS_PER_LINE)
    return f"""/*
 * Made by tests/make_examples/quantize_fashion.py: test pictures, and the scores that TFLite Micro gives them.
 * The pictures are from Fashion-MNIST, copyright 2017 Zalando SE, under the MIT licence in LICENSE.samples.
 */
#include <stdint.h>

enum {{ PIXELS = {SIDE} * {SIDE}, LABELS = {len(LABELS)} }};

typedef struct Sample {{
    uint8_t pixels[PIXELS];
    int8_t scores[LABELS];
}} Sample;

/* clang-format off */
static const Sample samples[] = {{
{"".join(sample_text(name, rows[first], scores[first]) for name, first in firsts.items())}}};
/* clang-format on */
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=ROOT / "examples" / "firmware")
    arguments = parser.parse_args()

    layers = read_layers(ROOT / "examples" / "fashion" / "fashion.onnx")
    model = quantize(layers, read_part(arguments.data, "train")[0][:CALIBRATION_PICTURES])
    pictures, labels = read_part(arguments.data, "t10k")
    inputs = (pictures[:, None, :, :, None].astype(int) - 128).astype(np.int8)
    scores = np.array([outputs[0][0] for outputs in tflite.run_micro(model, [[each] for each in inputs])])
    print(f"accuracy on the {len(labels)} test pictures: {np.mean(scores.argmax(axis=1) == labels):.2%}")
    (arguments.output / "fashion_int8.tflite").write_bytes(model)
    (arguments.output / "samples.h").write_text(samples_header(pictures, labels, scores))


if __name__ == "__main__":
    main()
