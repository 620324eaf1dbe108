"""The backend test cases that come with the onnx package, less those with operators that tenon does not claim."""

import re
from pathlib import Path

import numpy as np
import onnx
from cases import Case, onnx_runtime
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
SUITES = ["node", "pytorch-converted", "pytorch-operator", "simple"]

# The cases that tenon refuses although it has their operators: a pattern of names, and a part of the message.
REFUSED = {
    r"test_cast(like)?_.*(BFLOAT16|FLOAT8|FLOAT4|INT4|INT2).*": "the element type",
    r"test_(de)?quantizelinear_(e4m3fn|e5m2|float4e2m1|u?int4|u?int2).*": "the element type",
    r"test_equal_string.*": "the element type string",
    r"test_training_dropout(_default)?(_mask)?": "random dropout is not supported",
}

# The expected output of this case is rounded to four digits.
RECOMPUTED = ["test_averagepool_2d_ceil_last_window_starts_on_pad"]

# The expected outputs of these wrap around, where the specification saturates.
WRAPPED = r"test_qlinearmatmul_.D_int8_.*"


def claimed_operators():
    table = (ROOT / "lib" / "read" / "onnx" / "operators.def").read_text()
    return set(re.findall(r"^(?:OPERATOR|MICROSOFT)\((\w+),", table, re.MULTILINE))


def documented_operators():
    section = (ROOT / "docs" / "models.md").read_text().split("## ONNX operators")[1].split("\n#")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")]
    return set(re.findall(r"`(\w+)`", "".join(rows)))


def read_arrays(folder, role):
    count = len(list(folder.glob(f"{role}_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"{role}_{k}.pb")) for k in range(count)]


def saturated_product(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    steps = np.rint(sums * (a_scale.astype(np.float64) * b_scale / y_scale))
    return np.clip(steps + y_zero, -128, 127).astype(np.int8)


def read_case(folder, model):
    name = folder.name
    if not all(info.type.HasField("tensor_type") for info in model.graph.input):
        return Case(name, model, [], [], "sequences, maps and optional values are not supported")
    inputs = read_arrays(folder / "test_data_set_0", "input")
    outputs = onnx_runtime(model, inputs) if name in RECOMPUTED else read_arrays(folder / "test_data_set_0", "output")
    if re.fullmatch(WRAPPED, name):
        outputs = [saturated_product(*inputs)]
    refusal = next((message for pattern, message in REFUSED.items() if re.fullmatch(pattern, name)), None)
    return Case(name, model, inputs, outputs, refusal)


def backend_cases():
    claimed = claimed_operators()
    for suite in SUITES:
        for folder in sorted((DATA / suite).iterdir()):
            model = onnx.load(folder / "model.onnx")
            if all(node.op_type in claimed and not node.domain for node in model.graph.node):
                case = read_case(folder, model)
                case.name = f"{suite}_{case.name}"
                yield case
