"""Writes TFLite models, and runs them in the two reference interpreters.

graph = Graph()
x = graph.input(np.int8([[1, 2, 3]]), scale=0.5, zero_point=-1)
y = Tensor(np.int8, [1, 3], scale=0.25)
graph.outputs += graph.add("ADD", [x, x], [y], "AddOptions", fused_activation_function=RELU)
[[expected]] = run_micro(serialize(graph), [graph.samples()])
"""

from dataclasses import dataclass, field
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from tflite_micro.python.tflite_micro import runtime as micro

SAME, VALID = 0, 1
NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6 = range(4)
LARGEST_SMALL_CODE = 127
ALIGNMENT = 16


@dataclass(eq=False)
class Tensor:
    dtype: object  # of NumPy, or the schema's name for one that NumPy lacks, such as "RESOURCE"
    shape: list
    scale: object = None  # a number, or one for each channel along `axis`
    zero_point: object = 0
    axis: int = 0
    data: np.ndarray = None  # of a constant
    sample: np.ndarray = None  # of an input
    name: str = None
    is_variable: bool = False
    shape_signature: list = None

    def like(self, shape=None):
        """A new tensor of the same type and quantisation."""
        return Tensor(self.dtype, self.shape if shape is None else shape, self.scale, self.zero_point)


def constant(data, dtype=None, **fields):
    data = np.asarray(data, dtype)
    return Tensor(data.dtype, data.shape, data=data, **fields)


@dataclass
class Operator:
    name: str  # one that the schema lacks is written as a custom operator
    inputs: list  # None for one that is left out
    outputs: list
    options_table: str
    options: dict
    intermediates: list


@dataclass
class Graph:
    inputs: list = field(default_factory=list)
    operators: list = field(default_factory=list)
    outputs: list = field(default_factory=list)

    def input(self, sample, **fields):
        sample = np.asarray(sample)
        self.inputs.append(Tensor(sample.dtype, sample.shape, sample=sample, **fields))
        return self.inputs[-1]

    def add(self, name, inputs, outputs, options_table=None, intermediates=(), **options):
        """Options have the schema's names. Returns the outputs."""
        self.operators.append(Operator(name, list(inputs), list(outputs), options_table, options, list(intermediates)))
        return outputs

    def samples(self):
        return [tensor.sample for tensor in self.inputs]

    def tensors(self):
        used = [tensor for op in self.operators for tensor in op.inputs + op.outputs + op.intermediates]
        return [tensor for tensor in dict.fromkeys(self.inputs + used + self.outputs) if tensor]


def side_by_side(graphs):
    """One graph that does the work of all."""
    joined = Graph()
    for graph in graphs:
        joined.inputs += graph.inputs
        joined.operators += graph.operators
        joined.outputs += graph.outputs
    return joined


def type_code(dtype):
    return getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())


def table(name, **fields):
    """An object of the schema, which must have these fields."""
    result = getattr(schema, f"{name}T")()
    for key, value in fields.items():
        first, *others = key.split("_")
        attribute = first + "".join(word.capitalize() for word in others)
        getattr(result, attribute)
        setattr(result, attribute, value)
    return result


class AlignedBuffer(schema.BufferT):
    """TFLite Micro uses weights in place, so they must be aligned as a converter aligns them."""

    def Pack(self, builder):
        if self.data is not None:
            builder.Prep(ALIGNMENT, len(self.data))
        return super().Pack(builder)


def tensor_table(model, tensor, position):
    result = table("Tensor", type=type_code(tensor.dtype), shape=[int(size) for size in tensor.shape])
    result.name = f"t{position}" if tensor.name is None else tensor.name
    result.isVariable, result.shapeSignature = tensor.is_variable, tensor.shape_signature
    if tensor.data is not None:
        result.buffer = len(model.buffers)
        model.buffers.append(AlignedBuffer())
        model.buffers[-1].data = np.frombuffer(tensor.data.tobytes(), np.uint8)
    if tensor.scale is not None:
        scales = np.atleast_1d(np.float32(tensor.scale))
        zero_points = np.broadcast_to(np.int64(tensor.zero_point), scales.shape).copy()
        result.quantization = table(
            "QuantizationParameters", scale=scales, zero_point=zero_points, quantized_dimension=tensor.axis
        )
    return result


def operator_code(name):
    if not hasattr(schema.BuiltinOperator, name):
        custom = schema.BuiltinOperator.CUSTOM
        return table("OperatorCode", builtin_code=custom, deprecated_builtin_code=custom, custom_code=name)
    code = getattr(schema.BuiltinOperator, name)
    return table("OperatorCode", builtin_code=code, deprecated_builtin_code=min(code, LARGEST_SMALL_CODE))


def subgraph_table(model, graph, operator_names):
    tensors = graph.tensors()
    positions = {tensor: position for position, tensor in enumerate(tensors)} | {None: -1}

    def listed(some):
        return [positions[tensor] for tensor in some]

    result = table("SubGraph", inputs=listed(graph.inputs), outputs=listed(graph.outputs), operators=[])
    result.tensors = [tensor_table(model, tensor, position) for position, tensor in enumerate(tensors)]
    for op in graph.operators:
        entry = table("Operator", inputs=listed(op.inputs), outputs=listed(op.outputs))
        entry.opcodeIndex, entry.intermediates = operator_names.index(op.name), listed(op.intermediates) or None
        if op.options_table:
            entry.builtinOptionsType = getattr(schema.BuiltinOptions, op.options_table)
            entry.builtinOptions = table(op.options_table, **op.options)
        result.operators.append(entry)
    return result


def model_table(*graphs):
    """The first graph is the entry; options refer to the others by their positions."""
    names = list(dict.fromkeys(op.name for graph in graphs for op in graph.operators))
    model = table("Model", version=3, operator_codes=[operator_code(name) for name in names], buffers=[AlignedBuffer()])
    model.subgraphs = [subgraph_table(model, graph, names) for graph in graphs]
    return model


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def serialize(*graphs):
    return pack(model_table(*graphs))


def run_micro(model, calls, arena_bytes=1 << 22):
    """The outputs of successive calls, each a list of inputs, in TFLite Micro's reference kernels."""
    interpreter = micro.Interpreter.from_bytes(model, arena_size=arena_bytes)
    output_count = schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength()
    results = []
    for inputs in calls:
        for position, value in enumerate(inputs):
            interpreter.set_input(value, position)
        interpreter.invoke()
        results.append([interpreter.get_output(position).copy() for position in range(output_count)])
    return results


def run_litert(model, calls):
    """Likewise in LiteRT's reference kernels, for what TFLite Micro lacks. The inputs decide the shapes."""
    interpreter = litert.Interpreter(
        model_content=model, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    positions = [details["index"] for details in interpreter.get_input_details()]
    for position, value in zip(positions, calls[0], strict=True):
        interpreter.resize_tensor_input(position, value.shape)
    interpreter.allocate_tensors()
    results = []
    for inputs in calls:
        for position, value in zip(positions, inputs, strict=True):
            interpreter.set_tensor(position, value)
        interpreter.invoke()
        results.append([interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()])
    return results


def write_folder(folder, model, calls, results):
    """Writes what `tenon verify` reads."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(model)
    for number, (inputs, outputs) in enumerate(zip(calls, results, strict=True)):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        for role, values in ("input", inputs), ("output", outputs):
            for position, value in enumerate(values):
                np.save(data_set / f"{role}_{position}.npy", value)
