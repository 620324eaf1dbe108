"""Runs TFLite models that have state or control flow for many successive calls, and compares with TFLite Micro.

The models are seeded ones of single operators, and the published ones in $TENON_MODELS. Integers must be equal.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_model import RELU, AlignedBuffer, Graph, Tensor, constant, pack, run_micro, serialize, side_by_side

PUBLISHED = ["mnist_lstm_int8", "okay_nabu_int8"]
PUBLISHED_CALLS, SEEDED_CALLS = 100, 12
FLOAT_TOLERANCE = 1e-4  # of the largest magnitude, as in `tenon verify`
TANH = 4
GATES = 4
PEEPHOLE, BIAS = 9, 12  # among the inputs of an LSTM


def random_values(rng, dtype, shape):
    if dtype == np.float32:
        return rng.uniform(-1, 1, shape).astype(dtype)
    if dtype == np.bool_:
        return rng.random(shape) < 0.5
    if dtype == np.int32:
        return rng.integers(0, 5, shape, dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def random_scale(rng, typical):
    return float(np.float32(typical * 2 ** rng.uniform(-1, 1)))


def quantisation(rng, dtype, span):
    """For real values of about this size."""
    if dtype == np.float32:
        return {}
    zero_point = int(rng.integers(-40, 40)) if dtype == np.int8 else 0
    return {"scale": random_scale(rng, span / np.iinfo(dtype).max), "zero_point": zero_point}


def weights(rng, dtype, shape, span):
    if dtype == np.float32:
        return constant(random_values(rng, dtype, shape) * span, dtype)
    return constant(random_values(rng, dtype, shape), scale=random_scale(rng, span / np.iinfo(dtype).max))


def bias(rng, dtype, count, *factors):
    if dtype == np.float32:
        return weights(rng, dtype, [count], 1)
    scale = np.prod([factor.scale for factor in factors])
    return constant(rng.uniform(-1, 1, count) / scale, dtype, scale=scale)


def lstm(rng, dtype):
    batch, steps, depth, units = (int(size) for size in rng.integers(1, [4, 6, 20, 20]))
    time_major = bool(rng.integers(2))
    leading = [steps, batch] if time_major else [batch, steps]
    is_float = dtype == np.float32
    weight_type = dtype if is_float else np.int8
    bias_type = {np.int8: np.int32, np.int16: np.int64}.get(dtype, dtype)
    span = rng.choice([0.3, 1, 8])  # the last saturates the gates

    graph = Graph()
    x = graph.input(np.zeros([*leading, depth], dtype), **quantisation(rng, dtype, 1))
    hidden = Tensor(dtype, [batch, units], is_variable=True, **quantisation(rng, dtype, 1))
    cell_scale = None if is_float else 2.0 ** int(rng.integers(-15, -8))
    cell = Tensor(dtype if is_float else np.int16, [batch, units], cell_scale, is_variable=True)
    for_input = [weights(rng, weight_type, [units, depth], span) for _ in range(GATES)]
    for_hidden = [weights(rng, weight_type, [units, units], span if not is_float else 0.3) for _ in range(GATES)]
    biases = [bias(rng, bias_type, units, x, matrix) for matrix in for_input]
    graph.outputs += graph.add(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *for_input, *for_hidden, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4],
        [hidden.like([*leading, units])],
        "UnidirectionalSequenceLSTMOptions",
        fused_activation_function=TANH,
        cell_clip=float(rng.choice([0, 0.7, 10])),
        time_major=time_major,
    )
    return graph


def svdf(rng, dtype, history_type):
    batch, depth, units, rank, length = (int(size) for size in rng.integers(1, [4, 20, 10, 4, 9]))
    filters = units * rank
    graph = Graph()
    x = graph.input(np.zeros([batch, depth], dtype), **quantisation(rng, dtype, 1))
    history = Tensor(history_type, [batch, filters * length], is_variable=True, **quantisation(rng, history_type, 2))
    over_time = weights(rng, history_type, [filters, length], 1)
    if history_type == np.int16:  # so that the sums fit 32 bits
        over_time.data //= 32
        over_time.scale *= 32
    offsets = bias(rng, dtype if dtype == np.float32 else np.int32, units, history, over_time)
    graph.outputs += graph.add(
        "SVDF",
        [x, weights(rng, dtype, [filters, depth], 1), over_time, offsets, history],
        [Tensor(dtype, [batch, units], **quantisation(rng, dtype, 4))],
        "SVDFOptions",
        rank=rank,
        fused_activation_function=int(rng.choice([0, RELU])),
    )
    return graph


def svdf_at_a_tie(rng):
    """The sums are the biases, which lie around a tie so closely that the last bits of the multiplier decide."""
    units = 128
    graph = Graph()
    x = graph.input(np.zeros([1, 1], np.int8), scale=1)
    history = Tensor(np.int16, [1, units], random_scale(rng, 1e-3), is_variable=True)
    over_time = constant(np.ones([units, 1]), np.int16, scale=random_scale(rng, 1e-4))
    result = Tensor(np.int8, [1, units], random_scale(rng, 1))
    scale = history.scale * over_time.scale
    offsets = constant(np.arange(-units // 2, units // 2) + round(40.5 * result.scale / scale), np.int32, scale=scale)
    inputs = [x, constant(np.zeros([units, 1]), np.int8, scale=1), over_time, offsets, history]
    graph.outputs += graph.add("SVDF", inputs, [result], "SVDFOptions", rank=1)
    return graph


def handle(graph, name):
    return graph.add("VAR_HANDLE", [], [Tensor("RESOURCE", [])], "VarHandleOptions", container="", shared_name=name)[0]


def read(graph, variable, like):
    return graph.add("READ_VARIABLE", [variable], [like.like()])[0]


def assign(graph, variable, value):
    graph.add("ASSIGN_VARIABLE", [variable, value], [])


def combine(graph, name, a, b):
    return graph.add(name, [a, b], [a.like()], f"{name.capitalize()}Options")[0]


def is_above(graph, count, number):
    return graph.add("GREATER", [count, constant([number], np.int32)], [Tensor(np.bool_, [1])])[0]


def subgraph(*inputs):
    return Graph([tensor.like() for tensor in inputs])


def variables(rng):
    """A delay line of two, whose end starts at its zero point; and a variable that only CALL_ONCE assigns."""
    entry, once = Graph(), Graph()
    x = entry.input(np.zeros([2, 3], np.int8), **quantisation(rng, np.int8, 1))
    for name in "near", "fixed":
        start = constant(random_values(rng, np.int8, x.shape), scale=x.scale, zero_point=x.zero_point)
        assign(once, handle(once, name), start)
    entry.add("CALL_ONCE", [], [], "CallOnceOptions", init_subgraph_index=1)
    near, far, fixed = (handle(entry, name) for name in ["near", "far", "fixed"])
    oldest = read(entry, far, x)
    assign(entry, far, read(entry, near, x))
    assign(entry, near, combine(entry, "SUB", x, read(entry, fixed, x)))
    entry.outputs += [oldest, read(entry, near, x)]
    return entry, once


def branches(rng):
    """One arm updates a total through a handle that it is given. The other has a variable of its own."""
    entry = Graph()
    choice = entry.input(np.zeros([1], np.bool_))
    x = entry.input(np.zeros([5], np.int8), **quantisation(rng, np.int8, 1))
    total = handle(entry, "total")
    assign(entry, total, combine(entry, "SUB", x, read(entry, total, x)))
    then, otherwise = subgraph(x, total), subgraph(x, total)
    added = combine(then, "ADD", then.inputs[0], read(then, then.inputs[1], x))
    assign(then, then.inputs[1], added)
    then.outputs += [added]
    last = handle(otherwise, "last")
    otherwise.outputs += [read(otherwise, last, x)]
    assign(otherwise, last, otherwise.inputs[0])
    entry.outputs += entry.add(
        "IF", [choice, x, total], [x.like()], "IfOptions", then_subgraph_index=1, else_subgraph_index=2
    )
    entry.outputs += [read(entry, total, x)]
    return entry, then, otherwise


def loop(rng):
    """Takes from 0 to 4 turns. It carries a count and a value, passes a third input on, and updates a variable."""
    entry = Graph()
    turns = entry.input(np.zeros([1], np.int32))
    x, y = (entry.input(np.zeros([4], np.int8), **quantisation(rng, np.int8, 1)) for _ in range(2))
    test, body = subgraph(turns, x, y), subgraph(turns, x, y)
    test.outputs += [is_above(test, test.inputs[0], 0)]
    count, value, step = body.inputs
    seen = handle(body, "seen")
    after = combine(body, "SUB", combine(body, "ADD", value, step), read(body, seen, x))
    assign(body, seen, value)
    body.outputs += [combine(body, "ADD", count, constant([-1], np.int32)), after, step]
    results = [tensor.like() for tensor in entry.inputs]
    entry.add("WHILE", entry.inputs, results, "WhileOptions", cond_subgraph_index=1, body_subgraph_index=2)
    entry.outputs += results
    return entry, test, body


def layer_in_branch_in_loop(rng):
    """An LSTM runs on some turns, and its output is kept in a variable whose handle passes through both subgraphs."""
    then = lstm(rng, np.int8)
    [x], [y] = then.inputs, then.outputs
    entry = Graph()
    turns, _ = entry.input(np.zeros([1], np.int32)), entry.input(x.sample, scale=x.scale, zero_point=x.zero_point)
    kept = handle(entry, "kept")
    assign(entry, kept, read(entry, kept, y))  # TFLite Micro allocates a variable only for a handle that is not passed
    then.inputs.append(kept.like())
    assign(then, then.inputs[1], y)
    then.outputs = [then.inputs[1]]
    otherwise = subgraph(x, kept)
    otherwise.outputs += [otherwise.inputs[1]]

    test, body = subgraph(turns, x, kept), subgraph(turns, x, kept)
    test.outputs += [is_above(test, test.inputs[0], 0)]
    count, *passed = body.inputs
    operands = [is_above(body, count, 1), *passed]
    [same] = body.add("IF", operands, [kept.like()], "IfOptions", then_subgraph_index=3, else_subgraph_index=4)
    body.outputs += [combine(body, "ADD", count, constant([-1], np.int32)), passed[0], same]
    results = [turns.like(), x.like(), kept.like()]
    entry.add("WHILE", [*entry.inputs, kept], results, "WhileOptions", cond_subgraph_index=1, body_subgraph_index=2)
    entry.outputs += [read(entry, results[2], y)]
    return entry, test, body, then, otherwise


def seeded_models(seed):
    """Gives names and models."""
    rng = np.random.default_rng(seed)
    integers = [lstm(rng, np.int8), lstm(rng, np.int16), svdf(rng, np.int8, np.int8), svdf(rng, np.int8, np.int16)]
    yield "integer_layers", serialize(side_by_side([*integers, svdf_at_a_tie(rng)]))
    yield "float_layers", serialize(side_by_side([lstm(rng, np.float32), svdf(rng, np.float32, np.float32)]))
    for make in variables, branches, loop, layer_in_branch_in_loop:
        yield make.__name__, serialize(*make(rng))


def refused_models():
    """Gives models, each with a part of the message that must refuse it."""
    rng = np.random.default_rng(0)
    graph = lstm(rng, np.float32)
    graph.operators[0].inputs[PEEPHOLE] = graph.operators[0].inputs[BIAS]
    yield [graph], "an LSTM with peepholes"
    graph = lstm(rng, np.int8)
    graph.operators[0].inputs[1].zero_point = 3
    yield [graph], "has a zero point or several scales"
    graph = svdf(rng, np.int8, np.int8)
    graph.operators[0].inputs[-1].shape[1] += 1
    yield [graph], "input 4 must be a variable with the elements of"

    entry, once = variables(rng)
    entry.operators.append(entry.operators.pop(0))
    yield [entry, once], "before any other use of it"
    entry, once = variables(rng)
    entry.outputs[1].shape = [7]
    yield [entry, once], "so it cannot be used as i8[7]"

    entry, then, otherwise = branches(rng)
    yield [entry, then], "subgraph 2, which is the entry or does not exist"
    operands = [constant([True]), *then.inputs]
    then.add("IF", operands, [then.outputs[0].like()], "IfOptions", then_subgraph_index=1, else_subgraph_index=2)
    yield [entry, then, otherwise], "subgraphs nest more than"
    entry, test, body = loop(rng)
    assign(test, handle(test, "seen"), test.inputs[1])
    yield [entry, test, body], "the condition assigns a variable"
    entry, test, body, then, otherwise = layer_in_branch_in_loop(rng)
    otherwise.outputs = [handle(otherwise, "another")]
    yield [entry, test, body, then, otherwise], "a handle that is chosen at run time"


def check_refusal(graphs, message):
    """Returns the number of failures."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.tflite"
        path.write_bytes(serialize(*graphs))
        done = subprocess.run([os.environ["TENON"], "inspect", path], capture_output=True, text=True, check=False)
    is_refused = done.returncode == 1 and message in done.stderr
    print(f"ok   refused: {message}" if is_refused else f"FAIL not refused with {message!r}: {done.stderr}")
    return int(not is_refused)


def random_calls(rng, model, count):
    """Gives each input for all the calls. Some calls are quiet, so that not every state is saturated."""
    entry = schema.Model.GetRootAs(model).Subgraphs(0)
    type_names = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
    stacks = []
    for position in entry.InputsAsNumpy():
        tensor = entry.Tensors(position)
        stack = random_values(rng, np.dtype(type_names[tensor.Type()]), [count, *tensor.ShapeAsNumpy()])
        if stack.dtype == np.int8:
            zero_point = tensor.Quantization().ZeroPoint(0)
            stack[count // 2 :] = zero_point + (np.int32(stack[count // 2 :]) - zero_point) // 4
        stacks.append(stack)
    return stacks


def with_every_layer_as_output(model):
    """A classifier's output may hardly move on random inputs, and so could hide a wrong state."""
    table = schema.ModelT.InitFromPackedBuf(model, 0)
    entry = table.subgraphs[0]
    results = [position for op in entry.operators if op.outputs is not None for position in op.outputs]
    entry.outputs = [position for position in results if entry.tensors[position].type != schema.TensorType.RESOURCE]
    for buffer in table.buffers:
        buffer.__class__ = AlignedBuffer
    table.signatureDefs = None
    return pack(table)


def tenon(*arguments):
    done = subprocess.run([os.environ["TENON"], *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(done.stderr)


def compare(actual, expected, position):
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        raise AssertionError(f"output {position} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
    tolerance = FLOAT_TOLERANCE * np.abs(expected).max() if expected.dtype == np.float32 else 0
    wrong = np.argwhere(~(np.abs(np.float64(actual) - expected) <= tolerance))
    if len(wrong) > 0:
        first = tuple(wrong[0])
        raise AssertionError(f"output {position} of call {first[0]} has {actual[first]}, not {expected[first]}")


def check_has_no_floats(folder, target):
    tenon("compile", folder / "model.tflite", "--target", target, "-o", folder)
    code = re.sub(r"/\*.*?\*/", "", (folder / "model.c").read_text(), flags=re.DOTALL)
    if re.search(r"\b(float|double)\b", code):
        raise AssertionError("the code of an integer model uses floating point")


def check_model(name, model, call_count, seed, arguments):
    """Returns the number of targets on which it fails."""
    stacks = random_calls(np.random.default_rng(seed), model, call_count)
    expected = [np.stack(stack) for stack in zip(*run_micro(model, zip(*stacks, strict=True)), strict=True)]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.tflite").write_bytes(model)
        command = ["run", folder / "model.tflite", "--calls", call_count, "-o", folder, *arguments.options.split()]
        for position, stack in enumerate(stacks):
            np.save(folder / f"input_{position}.npy", stack)
            command += ["-i", folder / f"input_{position}.npy"]
        for target in arguments.targets:
            try:
                tenon(*command, *(["--interpret"] if target == "interpreter" else ["--target", target]))
                for position, stack in enumerate(expected):
                    compare(np.load(folder / f"output_{position}.npy"), stack, position)
                if target != "interpreter" and all(stack.dtype != np.float32 for stack in stacks + expected):
                    check_has_no_floats(folder, target)
                print(f"ok   {name} on {target}: {call_count} calls", flush=True)
            except AssertionError as error:
                print(f"FAIL {name} on {target}: {error}", flush=True)
                failures += 1
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", help='of tenon, or "interpreter"')
    parser.add_argument("--seeds", type=int, default=1, help="how many of each seeded model")
    parser.add_argument("--published", action="store_true", help="also the published models")
    parser.add_argument("--layers", action="store_true", help="also those, with every layer as an output")
    parser.add_argument("--options", default="", help="more options for tenon")
    arguments = parser.parse_args()
    failures = sum(check_refusal(*refused) for refused in refused_models()) if arguments.seeds > 0 else 0
    for seed in range(arguments.seeds):
        for name, model in seeded_models(seed):
            failures += check_model(f"{name} (seed {seed})", model, SEEDED_CALLS, seed, arguments)
    for name in PUBLISHED:
        path = Path(os.environ.get("TENON_MODELS", "")) / name / "model.tflite"
        if arguments.published:
            failures += check_model(name, path.read_bytes(), PUBLISHED_CALLS, 0, arguments)
        if arguments.layers:
            model = with_every_layer_as_output(path.read_bytes())
            failures += check_model(f"{name}, every layer", model, PUBLISHED_CALLS, 0, arguments)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
