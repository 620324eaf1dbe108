"""The backend test cases that come with the onnx package, and the record of those that tenon does not pass."""

import re
from pathlib import Path

import numpy as np
import onnx
from cases import Case, onnx_reference, onnx_runtime
from onnx import TensorProto, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
SUITES = ["node", "pytorch-converted", "pytorch-operator", "simple"]
RECORD = Path(__file__).with_name("not_passing.tsv")
PAGE = ROOT / "docs" / "conformance.md"

ORDINARY_TYPES = {
    TensorProto.DataType.Value(name)
    for name in ["BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}

# A message with none of these counts as a wrong result, so that a crash or a failed build is never taken for a refusal.
CLEAR_REFUSAL = "not supported|unsupported operators|must be known at compile time"


def saturated_product(model, inputs):
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = inputs
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    steps = np.rint(sums * (a_scale.astype(np.float64) * b_scale / y_scale))
    return [np.clip(steps + y_zero, -128, 127).astype(np.int8)]


# The cases whose expected outputs are wrong: a pattern of names, the oracle that replaces them, and why.
RECOMPUTED = [
    (
        "test_adam_multiple",
        onnx_reference,
        "The expected outputs use an epsilon of 0.01, which the node does not state. ONNX's evaluator gives them anew.",
    ),
    (
        "test_averagepool_2d_ceil_last_window_starts_on_pad",
        onnx_runtime,
        "The expected output is rounded to four digits. ONNX Runtime's is used.",
    ),
    (
        "test_qlinearmatmul_.D_int8_.*",
        saturated_product,
        "The expected output wraps around, where the specification saturates. The formula is evaluated in NumPy.",
    ),
]


def claimed_operators():
    table = (ROOT / "lib" / "read" / "onnx" / "operators.def").read_text()
    return set(re.findall(r"^[A-Z_]+\((\w+),", table, re.MULTILINE))


def documented_operators():
    section = PAGE.read_text().split("## Operators")[1].split("\n#")[0]
    return set(re.findall(r"^\| `(\w+)`", section, re.MULTILINE))


def used_operators(graph):
    """Those inside subgraphs too."""
    inner = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return {node.op_type for node in graph.node}.union(*map(used_operators, inner))


def is_ordinary(case):
    """Whether every input and output is a plain tensor of one of the ordinary types."""
    ends = [*case.model.graph.input, *case.model.graph.output]
    return all(info.type.tensor_type.elem_type in ORDINARY_TYPES for info in ends)


def read_record():
    """The verdict, "refused" or "wrong", and the message of each case that does not pass."""
    rows = (line.split("\t") for line in RECORD.read_text().splitlines())
    return {name: (verdict, message) for name, verdict, message in rows}


def write_record(record):
    RECORD.write_text("".join("\t".join([name, *record[name]]) + "\n" for name in sorted(record)))


def read_case(suite, folder):
    name, model = f"{suite}_{folder.name}", onnx.load(folder / "model.onnx")
    for pattern, oracle, _ in RECOMPUTED:
        if re.fullmatch(pattern, folder.name):
            files = [folder / "test_data_set_0" / f"input_{k}.pb" for k in range(len(model.graph.input))]
            inputs = [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
            return Case(name, model, inputs, oracle(model, inputs))
    return Case(name, model, [], [], folder=folder)


def backend_cases():
    record = read_record()
    for suite in SUITES:
        for folder in sorted((DATA / suite).iterdir()):
            case = read_case(suite, folder)
            if case.name in record:
                case.refusal, case.may_pass = CLEAR_REFUSAL, True
            yield case


def real_cases():
    """Whole networks whose weights are all one number, on the ramp that ONNX's own runner feeds them."""
    for path in sorted((DATA / "light").glob("*.onnx")):
        model = onnx.load(path)
        weights = {tensor.name for tensor in model.graph.initializer}
        (image,) = [info for info in model.graph.input if info.name not in weights]
        shape = [size.dim_value for size in image.type.tensor_type.shape.dim]
        ramp = (np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(np.float32)
        expected = numpy_helper.to_array(onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb")))
        yield Case(path.stem.replace("light", "real"), model, [ramp], [expected])
