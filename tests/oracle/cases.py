"""Test cases in ONNX's test layout, and the oracles that give their expected outputs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]
    refusal: str | None = None  # if tenon must refuse the case, a part of the message; "|" separates alternatives
    steps_off: int = 0  # how many requantised results may be one step from the expected ones
    may_pass: bool = False  # the refusal is allowed, not required
    folder: Path | None = None  # where its files are already, in place of `inputs` and `outputs`

    def accepts(self, message: str | None) -> bool:
        """Whether tenon did right to give this error, or none."""
        if self.refusal is None or message is None:
            return message is None and (self.refusal is None or self.may_pass)
        return any(part in message for part in self.refusal.split("|"))

    def place(self, root: Path) -> Path:
        """The folder with its files, which are written under `root` if need be."""
        if self.folder:
            return self.folder
        self.write(root / self.name)
        return root / self.name

    def write(self, folder: Path) -> None:
        data = folder / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save(self.model, folder / "model.onnx")
        for role, arrays in (("input", self.inputs), ("output", self.outputs)):
            for position, array in enumerate(arrays):
                onnx.save_tensor(numpy_helper.from_array(np.asarray(array)), data / f"{role}_{position}.pb")


@dataclass
class Known:
    """An operand that is an initialiser, not an input."""

    array: np.ndarray


def ints(values):
    return Known(np.array(values, np.int64))


def floats(values):
    return Known(np.array(values, np.float32))


def onnx_runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, feeds(model, inputs))


def onnx_reference(model, inputs):
    """ONNX's own evaluator, for what ONNX Runtime lacks or does differently from the specification."""
    return ReferenceEvaluator(model).run(None, feeds(model, inputs))


def giving(*outputs):
    """An oracle for outputs that the test has calculated."""
    return lambda model, inputs: list(outputs)


def feeds(model, inputs):
    return {info.name: array for info, array in zip(model.graph.input, inputs, strict=True)}


def one_node(operator, opset, *operands, outputs=1, oracle=onnx_runtime, refusal=None, **attributes):
    """A model of one node. An operand or an attribute that is None is left out."""
    names = ["" if operand is None else f"x{position}" for position, operand in enumerate(operands)]
    named = list(zip(names, operands, strict=True))
    inputs = {name: np.asarray(operand) for name, operand in named if isinstance(operand, np.ndarray | np.generic)}
    node = helper.make_node(operator, names, [f"y{position}" for position in range(outputs)], **attributes)
    graph = helper.make_graph(
        [node],
        operator,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for n, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
        [numpy_helper.from_array(operand.array, name) for name, operand in named if isinstance(operand, Known)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    arrays = list(inputs.values())
    return Case(f"{operator}{opset}", model, arrays, [] if refusal else oracle(model, arrays), refusal)
