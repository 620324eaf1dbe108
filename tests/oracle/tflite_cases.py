"""Seeded models of one TFLite operator, or of a few that belong together."""

import numpy as np
from draws import Draw
from tflite_model import Graph, Tensor, constant, run_litert, run_micro, serialize

F32, I8, U8, I16, I32, I64, BOOL = map(np.dtype, ["float32", "int8", "uint8", "int16", "int32", "int64", "bool"])
QUANTIZED = (I8, U8, I16)
SWEEPS = []


def sweep(*variants):
    """Registers a function that fills a case, given each variant's arguments in turn."""

    def register(function):
        SWEEPS.extend((function, each if isinstance(each, tuple) else (each,)) for each in variants)
        return function

    return register


def crossed(names, *dtypes):
    return [(name, dtype) for name in names.split() for dtype in dtypes]


def int32s(values):
    return constant(values, I32)


class Case(Draw):
    """Draws a graph. TFLite Micro says what it should give, unless `only_in_litert` is called."""

    def __init__(self, name):
        super().__init__(name)
        self.name, self.graph, self.oracle = name, Graph(), run_micro

    def only_in_litert(self, condition=True):
        if condition:
            self.oracle = run_litert

    def expected(self):
        return self.oracle(serialize(self.graph), [self.graph.samples()])[0]

    def scale(self, near):
        """Often a power of two, which makes many results tie when they are rounded."""
        scale = near * 2 ** self.uniform(-1, 1)
        return float(np.float32(2.0 ** round(np.log2(scale)) if self.random() < 0.3 else scale))

    def quantization(self, dtype, reach=4.0):
        """For real values up to about `reach`."""
        if dtype not in QUANTIZED:
            return {}
        limits = np.iinfo(dtype)
        zero_point = self.choice(
            [limits.min, self.randint(limits.min, limits.max), limits.min + self.randint(100, 150)]
        )
        return {
            "scale": self.scale(2 * reach / (limits.max - limits.min)),
            "zero_point": 0 if dtype == I16 else zero_point,
        }

    def values(self, dtype, shape):
        if dtype == F32:
            return self.reals(shape, -4, 4)
        if dtype in QUANTIZED:
            return self.integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)
        return self.integers(shape, 0, 1, BOOL) if dtype == BOOL else self.integers(shape, -100, 100, dtype)

    def input(self, dtype, shape, reach=4.0):
        return self.graph.input(self.values(dtype, shape), **self.quantization(dtype, reach))

    def input_like(self, tensor, shape):
        return self.graph.input(self.values(tensor.dtype, shape), scale=tensor.scale, zero_point=tensor.zero_point)

    def operand(self, dtype, shape):
        """An input or a constant."""
        return (
            self.input(dtype, shape) if self.flag() else constant(self.values(dtype, shape), **self.quantization(dtype))
        )

    def every_value(self, dtype, reach=4.0):
        """An input with each value of an 8-bit type, or with many of another."""
        x = self.input(dtype, [256 if dtype.itemsize == 1 else 4096 if dtype == I16 else 50], reach)
        if dtype.itemsize == 1:
            x.sample[:] = np.arange(256).astype(dtype)
        elif dtype == I16:
            x.sample[:5] = -32768, -1, 0, 1, 32767
        return x

    def tensor(self, dtype, shape, reach=4.0):
        return Tensor(dtype, shape, **self.quantization(dtype, reach))

    def step(self, name, inputs, output, *options_table, **options):
        return self.graph.add(name, inputs, [output], *options_table, **options)[0]

    def finish(self, name, inputs, outputs, *options_table, **options):
        """Adds an operator whose results, one or a list, are the graph's."""
        outputs = outputs if isinstance(outputs, list) else [outputs]
        self.graph.outputs += self.graph.add(name, inputs, outputs, *options_table, **options)

    def activation(self):
        return {"fused_activation_function": self.randint(0, 3)}
