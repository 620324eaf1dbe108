"""Writes graphs of about any number of nodes, in several shapes and in each format that tenon reads.

large_graphs.py SHAPE NODES FILE, where the file's extension chooses the format.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(eq=False)
class Value:
    """An input, a constant, or the result of an operator that has ONNX's name."""

    name: str
    operator: str
    shape: tuple
    operands: tuple = ()
    detail: object = None  # a constant's elements, where a slice starts, or the order of a transpose
    label: str = None  # the node's name, which need not be unique


class Graph:
    def __init__(self):
        self.values = []
        self.outputs = []
        self.nodes = 0
        self.random = np.random.default_rng(1)

    def add(self, operator, *operands, shape=None, detail=None, label=None):
        name = f"v{len(self.values)}"
        self.values.append(Value(name, operator, tuple(shape or operands[0].shape), operands, detail, label or name))
        self.nodes += bool(operands)
        return self.values[-1]

    def input(self, *shape):
        return self.add("Input", shape=shape)

    def constant(self, *shape):
        return self.add("Constant", shape=shape, detail=np.float32(self.random.integers(-4, 5, shape) / 8))

    def product(self, x, columns, **fields):
        return self.add("MatMul", x, self.constant(x.shape[1], columns), shape=(x.shape[0], columns), **fields)

    def dense(self, x, columns, **fields):
        biased = self.add("Add", self.product(x, columns, **fields), self.constant(1, columns), **fields)
        return self.add("Relu", biased, **fields)

    def concat(self, parts):
        return self.add("Concat", *parts, shape=(parts[0].shape[0], sum(part.shape[1] for part in parts)))

    def total(self, parts):
        total = parts[0]
        for part in parts[1:]:
            total = self.add("Add", total, part)
        return total


def repeated(graph, nodes, x, step):
    while graph.nodes < nodes:
        x = step(x)
    return [x]


def elementwise(graph, nodes):
    """One chain, which fuses."""
    x = graph.input(1, 8)
    return repeated(graph, nodes, x, lambda v: graph.add("Tanh", graph.add("Add", v, graph.constant(1, 8))))


def irregular(graph, nodes):
    """Likewise, but its operators are drawn at random, so that no two layers are alike."""
    x = graph.input(1, 8)
    return repeated(graph, nodes, x, lambda v: graph.add(graph.random.choice(["Relu", "Tanh", "Neg", "Abs"]), v))


def dense(graph, nodes):
    """Layers that are alike, but for their weights."""
    return repeated(graph, nodes, graph.input(1, 4), lambda v: graph.dense(v, 4))


def different(graph, nodes):
    """Layers that each need a function of their own."""

    def layer(x):
        x = graph.dense(x, int(graph.random.integers(2, 9)))
        for operator in graph.random.choice(["Tanh", "Neg", "Abs"], 7):
            x = graph.add(operator, x)
        return x

    return repeated(graph, nodes, graph.input(1, 4), layer)


def same_names(graph, nodes):
    """Every node has one name."""
    return repeated(graph, nodes, graph.input(1, 4), lambda v: graph.dense(v, 4, label="layer"))


def convolutions(graph, nodes):
    x = graph.input(1, 2, 4, 4)
    return repeated(graph, nodes, x, lambda v: graph.add("Relu", graph.add("Conv", v, graph.constant(2, 2, 3, 3))))


def residual(graph, nodes):
    return repeated(graph, nodes, graph.input(1, 4), lambda v: graph.add("Add", v, graph.dense(v, 4)))


def diamonds(graph, nodes):
    """Each value is used twice, so the paths through it double."""
    x = graph.input(1, 8)
    return repeated(graph, nodes, x, lambda v: graph.add("Add", graph.add("Tanh", v), graph.add("Neg", v)))


def fan_summed(graph, nodes):
    x = graph.input(1, 4)
    return [graph.total([graph.product(x, 4) for _ in range(nodes // 2)])]


def fan_joined(graph, nodes):
    x = graph.input(1, 4)
    return [graph.concat([graph.product(x, 4) for _ in range(nodes - 1)])]


def slices_joined(graph, nodes):
    x = graph.input(1, nodes)
    return [graph.concat([graph.add("Slice", x, shape=(1, 1), detail=i) for i in reversed(range(nodes))])]


def all_alive(graph, nodes, rows=1):
    """A chain whose values are all needed again on the way back, as in a U-Net or a gradient."""
    saved = [graph.input(rows, 4)]
    for _ in range(nodes // 3):
        saved.append(graph.product(saved[-1], 4))
    x = saved.pop()
    while saved:
        x = graph.add("Add", graph.product(x, 4), saved.pop())
    return [x]


def open_batch(graph, nodes):
    """The same, with a size that is known only at run time."""
    return all_alive(graph, nodes, "n")


def peeled(graph, nodes):
    """A chain of views, each of which a layer reads."""
    rest = graph.input(1, nodes)
    total = graph.input(1, 4)
    while graph.nodes < nodes:
        rest = graph.add("Slice", rest, shape=(1, rest.shape[1] - 1), detail=1)
        total = graph.add("Add", total, graph.product(graph.add("Slice", rest, shape=(1, 1), detail=0), 4))
    return [total]


def many_outputs(graph, nodes):
    """And as many inputs."""
    return [graph.add("Relu", graph.input(1, 4)) for _ in range(nodes)]


def moves(graph, nodes):
    """Reshapes and transposes that do not cancel."""

    def step(x):
        return graph.add("Reshape", graph.add("Transpose", x, shape=(3, 2), detail=(1, 0)), shape=(2, 3))

    return repeated(graph, nodes, graph.input(2, 3), step)


def constants(graph, nodes):
    """A chain that folds."""
    x = graph.input(1, 8)
    [known] = repeated(
        graph, nodes, graph.constant(1, 8), lambda v: graph.add("Tanh", graph.add("Add", v, graph.constant(1, 8)))
    )
    return [graph.add("Add", x, known)]


def constants_used(graph, nodes):
    """A chain that folds, and whose every value the running program needs."""
    x, known = graph.input(1, 8), graph.constant(1, 8)
    while graph.nodes < nodes:
        known = graph.add("Tanh", known)
        x = graph.add("Add", x, known)
    return [x]


SHAPES = {
    shape.__name__: shape
    for shape in [
        elementwise,
        irregular,
        dense,
        different,
        same_names,
        convolutions,
        residual,
        diamonds,
        fan_summed,
        fan_joined,
        slices_joined,
        all_alive,
        open_batch,
        peeled,
        many_outputs,
        moves,
        constants,
        constants_used,
    ]
}


def having(graph, operator):
    return [value for value in graph.values if value.operator == operator]


def onnx_node(value, integers):
    from onnx import helper

    inputs, attributes = [operand.name for operand in value.operands], {}
    if value.operator == "Slice":
        inputs += [integers(value.detail), integers(value.detail + value.shape[1]), integers(1)]
    elif value.operator == "Reshape":
        inputs += [integers(*value.shape)]
    else:
        attributes = {"Concat": {"axis": 1}, "Conv": {"pads": [1] * 4}, "Transpose": {"perm": value.detail}}
    return helper.make_node(value.operator, inputs, [value.name], value.label, **attributes.get(value.operator, {}))


def as_onnx(graph):
    from onnx import TensorProto, helper, numpy_helper

    arrays = {value.name: value.detail for value in having(graph, "Constant")}

    def integers(*items):
        arrays[str(items)] = np.int64(items)
        return str(items)

    def declared(values):
        return [helper.make_tensor_value_info(value.name, TensorProto.FLOAT, value.shape) for value in values]

    nodes = [onnx_node(value, integers) for value in graph.values if value.operands]
    initializers = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    body = helper.make_graph(nodes, "large", declared(having(graph, "Input")), declared(graph.outputs), initializers)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()


def type_text(value):
    return f"f32[{','.join(map(str, value.shape))}]"


def written_out(forms, value, separator):
    """A form has the operands in {0}, {1} and {all}, and the result's sizes in {shape}."""
    names = [operand.name for operand in value.operands]
    shape = ", ".join(map(str, value.shape))
    return forms[value.operator].format(*names, all=separator.join(names), shape=shape, detail=value.detail)


def as_tn(graph):
    forms = {
        "Add": "{0} + {1}",
        "Relu": "max({0}, 0)",
        "Tanh": "tanh({0})",
        "Neg": "-{0}",
        "Abs": "abs({0})",
        "MatMul": "dot({0}, {1})",
        "Conv": "transpose(conv(transpose({0}, axes = [0, 2, 3, 1]), transpose({1}, axes = [2, 3, 1, 0]), "
        "pad_low = [1, 1], pad_high = [1, 1]), axes = [0, 3, 1, 2])",
        "Slice": "slice({0}, shape = [{shape}], starts = [0, {detail}])",
        "Concat": "concat({all}, axis = 1)",
        "Reshape": "reshape({0}, shape = [{shape}])",
        "Transpose": "transpose({0}, axes = [1, 0])",
    }
    lines = [f"fn main({', '.join(f'{x.name}: {type_text(x)}' for x in having(graph, 'Input'))})"]
    lines += [f"-> ({', '.join(map(type_text, graph.outputs))}) {{"]
    lines += [f"const {x.name}: {type_text(x)} = {x.detail.ravel().tolist()};" for x in having(graph, "Constant")]
    lines += [f"let {x.name} = {written_out(forms, x, ', ')};" for x in graph.values if x.operands]
    return "\n".join([*lines, f"({', '.join(x.name for x in graph.outputs)})", "}\n"]).encode()


def as_jaxpr(graph):
    """A jaxpr does not hold its weights, so they are inputs."""
    forms = {
        "Add": "add {all}",
        "Relu": "max {0} 0.0:f32[]",
        "Tanh": "tanh {0}",
        "Neg": "neg {0}",
        "Abs": "abs {0}",
        "MatMul": "dot_general[dimension_numbers=(([1], [0]), ([], []))] {all}",
        "Concat": "concatenate[dimension=1] {all}",
    }
    lines = [f"{{ lambda ; {' '.join(f'{x.name}:{type_text(x)}' for x in graph.values if not x.operands)}. let"]
    lines += [f"{x.name}:{type_text(x)} = {written_out(forms, x, ' ')}" for x in graph.values if x.operands]
    return "\n".join([*lines, f"in ({''.join(f'{x.name},' for x in graph.outputs)}) }}\n"]).encode()


def as_tflite(graph):
    sys.path.append(str(Path(__file__).parent.parent / "oracle"))
    import tflite_model

    model = tflite_model.Graph()
    tensors = {}
    for value in graph.values:
        tensor = tensors[value] = tflite_model.Tensor(np.float32, value.shape, name=value.label)
        operands = [tensors[operand] for operand in value.operands]
        if value.operator == "Input":
            model.inputs.append(tensor)
        elif value.operator == "Constant":
            tensor.data = value.detail
        elif value.operator == "MatMul":
            weights = tflite_model.constant(operands[1].data.T)
            model.add("FULLY_CONNECTED", [operands[0], weights, None], [tensor], "FullyConnectedOptions")
        else:
            model.add(value.operator.upper(), operands, [tensor])
    model.outputs = [tensors[value] for value in graph.outputs]
    return tflite_model.serialize(model)


def write(shape, nodes, path):
    graph = Graph()
    graph.outputs = SHAPES[shape](graph, nodes)
    writers = {".onnx": as_onnx, ".tn": as_tn, ".jaxpr": as_jaxpr, ".tflite": as_tflite}
    path.write_bytes(writers[path.suffix](graph))


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
