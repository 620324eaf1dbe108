"""A network of our own, as ONNX Runtime's quantiser writes it in each of its formats.

Each must give ONNX Runtime's outputs, keep its weights as bytes, and run channels-last with no tensors of floats.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from cases import Case, onnx_runtime
from draws import Draw
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_dynamic, quantize_static
from sweep_quantized import Graph, any_value

INPUT_SHAPE = [1, 3, 12, 12]
WIDTH = 32
INT8, UINT8 = QuantType.QInt8, QuantType.QUInt8

# ONNX Runtime's operators on mixed bytes saturate on some processors, unless the weights have only 7 bits.
FORMATS = {
    "pairs_int8": {"quant_format": QuantFormat.QDQ, "activation_type": INT8, "weight_type": INT8, "per_channel": True},
    "pairs_uint8": {"quant_format": QuantFormat.QDQ, "activation_type": UINT8, "weight_type": UINT8},
    "operators": {"quant_format": QuantFormat.QOperator, "activation_type": UINT8, "reduce_range": True},
    "dynamic": None,
}


def float_network(draw):
    graph = Graph(draw)

    def weights(*shape):
        return draw.reals(shape) / np.float32(np.sqrt(np.prod(shape[1:])))

    def conv(x, channels, size, **attributes):
        return graph.add("Conv", x, weights(WIDTH, channels, size, size), weights(WIDTH) / 8, **attributes)

    x = graph.add("Relu", conv(graph.input(draw.reals(INPUT_SHAPE)), 3, 3, pads=[1] * 4))
    branch = graph.add("Clip", conv(x, 1, 3, pads=[1] * 4, group=WIDTH), np.float32(0), np.float32(6))
    x = graph.add("Add", x, graph.add("Sigmoid", conv(branch, WIDTH, 1)))
    x = graph.add("Relu", conv(graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), WIDTH, 3))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    x = graph.add("Gemm", x, weights(40, WIDTH), weights(40), transB=1)
    model = graph.model(x)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 40]))
    return model, sum(np.prod(tensor.dims) for tensor in graph.initializers)


class Samples(CalibrationDataReader):
    def __init__(self, draw):
        self.samples = iter([{"x0": draw.reals(INPUT_SHAPE)} for _ in range(8)])

    def get_next(self):
        return next(self.samples, None)


def write_case(folder, model, options, draw):
    source, quantized = folder.with_suffix(".float.onnx"), folder.with_suffix(".onnx")
    onnx.save(model, source)
    if options:
        quantize_static(source, quantized, Samples(draw), **options)
    else:
        quantize_dynamic(source, quantized, weight_type=UINT8)
    result, inputs = onnx.load(quantized), [draw.reals(INPUT_SHAPE)]
    Case(folder.name, result, inputs, onnx_runtime(result, inputs)).write(folder)


def generated_code(tenon, folder):
    command = [tenon, "compile", folder / "model.onnx", "--target", "cortex-m4", "-o", folder / "code"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (folder / "code" / "model.c").read_text()


def problems(tenon, folder, most_bytes, targets):
    def run(*arguments):
        return json.loads(subprocess.run([tenon, *arguments, "--json"], stdout=subprocess.PIPE, check=False).stdout)

    for target in targets:
        verdict = run("verify", folder, *(["--interpret"] if target == "interpreter" else ["--target", target]))
        if verdict["failed"]:
            yield f"on {target}: {verdict['results'][0]['message']}"
    report = run("inspect", folder / "model.onnx", "--target", "cortex-m4")
    if report["weight_bytes"] > most_bytes:
        yield f"the weights take {report['weight_bytes']} bytes"
    if not FORMATS.get(folder.name):
        return
    largest_tensor = WIDTH * INPUT_SHAPE[2] * INPUT_SHAPE[3]
    if report["workspace_bytes"] >= 4 * largest_tensor:
        yield f"the workspace has {report['workspace_bytes']} bytes, which is room for floats"
    if "expf" in generated_code(tenon, folder):
        yield "the activation is not a table"
    if len(report["layers"]) > 10:
        yield f"there are layers to spare: {[layer['name'] for layer in report['layers']]}"


def unmatched_weights(draw):
    """Models in which bytes are dequantised for layers that compute in floats, and the number of those bytes."""
    for name, shape, attributes in [
        ("columns", [128], {"axis": 1}),
        ("rows", [70], {"axis": 0}),
        ("blocks", [3, 128], {"axis": 0, "block_size": 32}),
    ]:
        graph, values = Graph(draw), any_value(draw, [70, 128], np.uint8)
        parameters = draw.reals(shape, 0.01, 0.1), any_value(draw, shape, np.uint8)
        weights = graph.add("DequantizeLinear", values, *parameters, **attributes)
        yield graph.case(name, graph.add("MatMul", graph.input(draw.reals([2, 70])), weights)), values.size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", default="tenon", help="the command to test")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the models to this folder, and leave them")
    parser.add_argument("targets", nargs="*", default=["interpreter"])
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    model, parameters = float_network(Draw(0))
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        root, folders = arguments.keep or Path(temporary), {}
        for name, options in FORMATS.items():
            folder = root / name
            write_case(folder, model, options, Draw(1))
            folders[folder] = 1.2 * parameters
        for case, count in unmatched_weights(Draw(2)):
            case.write(root / case.name)
            folders[root / case.name] = 1.7 * count  # with the scales of the blocks, and the padding of the last
        for folder, most_bytes in folders.items():
            for problem in problems(arguments.tenon, folder, most_bytes, arguments.targets):
                print(f"FAIL {folder.name}: {problem}")
                failures += 1
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
