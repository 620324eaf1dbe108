"""Files on both sides of each limit of docs/limits.md, in each format where it applies."""

import os
from dataclasses import dataclass

import numpy as np
import onnx.parser
import tflite_model as tflite
from onnx import TensorProto, helper

COMPILE = "compile {} -o out"
UNROLLING = COMPILE + " --config tir.UnrollLoop.explicit_unroll=1"
READ_ONLY = "opt {} --passes DeadCodeElimination"
WITH_TENSOR = "run rank_16.tn --interpret -i {}"

GIB = 1 << 30
NODES = 1_000_000
EVALUATION = "steps of compile-time evaluation, past its limit"
MEMORY = "MiB of memory; look for"
EXPANDED = f"expanded, the model has more than the limit of {NODES} nodes"
WRITTEN = f"the model has more than the limit of {NODES} nodes"


@dataclass
class Case:
    file: str
    contents: object  # a function that gives text, bytes, or a function that makes the file at a path
    refusal: str | None  # a part of the message, with "|" between alternatives; None if the file is within the limits
    is_slow: bool = False
    command: str = COMPILE


def sparse(size):
    def make(path):
        path.touch()
        os.truncate(path, size)

    return make


# .tn


def tn(body, x="f32[4]", before=""):
    return f"{before}\nfn main(x: {x}) -> {x} {{ {body} }}"


def tn_chain(count):
    return tn("let x = -x;" * count + "x")


def tn_calls(depth, call):
    functions = [f"fn f{i + 1}(x: f32[4]) -> f32[4] {{ {call.format(f=f'f{i}')} }}" for i in range(depth)]
    return tn(f"f{depth}(x)", before="\n".join(["fn f0(x: f32[4]) -> f32[4] { sin(x) }", *functions]))


def tn_lambdas(depth):
    return tn("let f = fn(v: f32[4]) { -v };" + "let f = fn(v: f32[4]) { f(v) };" * (depth - 1) + "f(x)")


def tn_types(depth, result):
    return tn("let f = fn() { x };" + f"let f = fn() {{ {result} }};" * depth + "x")


def tn_unrolled(*lengths):
    loops = "".join(f"for i{k} in 0..{length} unrolled {{" for k, length in enumerate(lengths))
    total = " + ".join(f"i{k}" for k in range(len(lengths)))
    store = f"y[0] = y[0] + x[({total}) % 4];"
    return f"kernel main(x: f32[4]) -> y: f32[1] loops {{ y[0] = 0; {loops} {store} {'}' * len(lengths)} }}"


def tn_sum_of_iota(count):
    return tn(f"x + reduce(iota(dtype = f32, shape = [{count}], axis = 0), combiner = add, axes = [0])")


def tn_long_loops(count):
    loop = "let (_, v) = while (i = 0, v = {}.0) i < 2000000000 {{ (i + 1, v + 1) }}; let x = x + v;"
    return tn("".join(loop.format(k) for k in range(count)) + "x")


def tn_derivatives(order):
    steps = [f"let f{i + 1} = fn(v: f32[]) {{ grad(f{i})(v) }};" for i in range(order)]
    return tn("let f0 = fn(v: f32[]) { sin(v * v) * exp(v) };" + "".join(steps) + f"f{order}(x)", "f32[]")


# jaxpr


def jaxpr(equations, a="f32[4]", result="a", before=""):
    return f"{before}{{ lambda ; a:{a}. let\n{equations}\n in ({result},) }}"


def jaxpr_nested(depth):
    text = jaxpr("a:f32[4] = sin a")
    for _ in range(depth):
        text = jaxpr(f"a:f32[4] = jit[name=f jaxpr={text}] a")
    return text


def jaxpr_calls(depth, calls):
    bodies = ["a:f32[4] = sin a", *(f"a:f32[4] = jit[name=f jaxpr=f{i}] a\n" * calls for i in range(depth + 1))]
    return jaxpr(bodies[-1], before="".join(f"let f{i} = {jaxpr(body)} in\n" for i, body in enumerate(bodies[:-1])))


def jaxpr_sum_of_iota(count):
    return jaxpr(f"""b:f32[{count}] = iota[dimension=0 dtype=float32 shape=({count},)]
        c:f32[] = reduce_sum[axes=(0,)] b
        a:f32[4] = add a c""")


# ONNX


def onnx_model(nodes, x="float[4]", functions=""):
    header = '<ir_version: 9, opset_import: ["" : 18, "f" : 1]>'
    return onnx.parser.parse_model(f"{header} g ({x} x) => ({x} y) {{ {nodes} }} {functions}")


def onnx_bytes(*arguments, **keywords):
    return onnx_model(*arguments, **keywords).SerializeToString()


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, contents):
    return varint(number << 3 | 2) + varint(len(contents)) + contents


def with_more_in_graph(model, fields):
    """Protobuf's own classes are slow with a million nodes, and refuse deep nesting."""
    return model.SerializeToString() + field(7, model.graph.SerializeToString() + fields)


def onnx_nodes(count):
    node = field(1, helper.make_node("Identity", ["x"], [""]).SerializeToString())
    return with_more_in_graph(onnx_model("y = Neg(x)"), node * (count - 1))


def onnx_nested(depth):
    def output(name):
        return field(12, field(1, name))

    plain = field(1, helper.make_node("Neg", ["x"], ["y"]).SerializeToString())
    head, node = helper.make_node("If", ["c"], ["y"]).SerializeToString(), plain
    otherwise = field(5, field(1, b"else_branch") + field(6, plain + output(b"y")))
    for _ in range(depth):
        node = field(1, head + otherwise + field(5, field(1, b"then_branch") + field(6, node + output(b"y"))))
    return with_more_in_graph(onnx_model("c = Constant<value = bool {1}>()"), node)


def onnx_doubling(depth):
    header = '<domain: "f", opset_import: ["" : 18, "f" : 1]>'
    bodies = ["y = Sin(x)", *(f"t = f.F{i}(x) y = f.F{i}(t)" for i in range(depth))]
    functions = "".join(f"{header} F{i} (x) => (y) {{ {body} }}" for i, body in enumerate(bodies))
    return onnx_bytes(f"y = f.F{depth}(x)", functions=functions)


def constant(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


def onnx_plus_sum(nodes):
    """Adds to x the sum of c, which the nodes define."""
    return onnx_bytes(f"{nodes} r = ReduceSum<keepdims = 0>(c) f = Cast<to = 1>(r) y = Add(x, f)")


def onnx_range(name, count):
    ends = "".join(f"{name}{k} = Constant<value_int = {value}>() " for k, value in enumerate([0, count, 1]))
    return f"{ends} {name} = Range({name}0, {name}1, {name}2) "


def onnx_many_constants(count, size):
    sums = [
        f"{onnx_range(f'r{k}_', size + k)} c{k} = ReduceSum(r{k}_) s{k + 1} = Add(s{k}, c{k})" for k in range(count)
    ]
    return onnx_plus_sum(constant("s0", 0) + " ".join(sums) + f" c = Identity(s{count})")


def onnx_growing_loop(steps, inner=""):
    """Its carried value grows, so it must be unrolled."""
    return f"""n = Constant<value_int = {steps}>() k = Constant<value = bool {{1}}>()
        c = Loop(n, k, x) <body = b (int64 i, bool go, float[] v) => (bool on, float[] w) {{
            on = Identity(go) {inner} w = Concat<axis = 0>(v, x) }}>"""


def onnx_sparse(size):
    model = onnx_model("r = ReduceSum(c) y = Add(x, r)")
    values = helper.make_tensor("c", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [size]))
    return model.SerializeToString()


def onnx_external(size):
    def make(path):
        sparse(size)(path.with_name("weights"))
        model = onnx_model("y = Add(x, w)")
        weights = model.graph.initializer.add(name="w", dims=[4], data_type=TensorProto.FLOAT)
        weights.data_location = TensorProto.EXTERNAL
        weights.external_data.add(key="location", value="weights")
        path.write_bytes(model.SerializeToString())

    return make


# TFLite


def tflite_graph(shape=(4,)):
    graph = tflite.Graph([tflite.Tensor(np.float32, shape)])
    graph.outputs += graph.add("NEG", graph.inputs, [graph.inputs[0].like()])
    return graph


def tflite_nodes(count):
    """The list names one operator many times. Its table is packed once, as offsets allow."""
    model = tflite.model_table(tflite_graph())
    operator, offsets = model.subgraphs[0].operators[0], []
    operator.inputs, operator.outputs = np.int32(operator.inputs), np.int32(operator.outputs)

    class Shared:
        def Pack(self, builder):
            offsets[:] = offsets or [operator.Pack(builder)]
            return offsets[0]

    model.subgraphs[0].operators = [Shared()] * count
    return tflite.pack(model)


def tflite_calls(depth, calls):
    """Each subgraph has that many branches into the next one. Their other arms are the last."""
    graphs = []
    for callee in range(1, depth + 1):
        graph = tflite.Graph([tflite.Tensor(np.float32, [4])])
        graph.outputs = graph.inputs
        arms = {"then_subgraph_index": callee, "else_subgraph_index": depth}
        for _ in range(calls):
            operands = [tflite.constant([True]), *graph.outputs]
            graph.outputs = graph.add("IF", operands, [graph.inputs[0].like()], "IfOptions", **arms)
        graphs.append(graph)
    return tflite.serialize(*graphs, tflite_graph())


def tflite_sum_of_tiles(count):
    graph = tflite_graph()
    operands = [tflite.constant(range(1024), np.float32), tflite.constant([count // 1024], np.int32)]
    tiles = graph.add("TILE", operands, [tflite.Tensor(np.float32, [count])])
    total = graph.add("SUM", [*tiles, tflite.constant([0], np.int32)], [tflite.Tensor(np.float32, [])])
    graph.outputs = graph.add("ADD", graph.outputs + total, [graph.inputs[0].like()])
    return tflite.serialize(graph)


# Tensors


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(shape)}, }}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + bytes(4)


def pb(shape):
    return TensorProto(dims=shape, data_type=TensorProto.FLOAT, raw_data=bytes(4)).SerializeToString()


def files_of_shape(name, shape, refusal, command=COMPILE):
    sizes = ",".join(map(str, shape))
    yield Case(f"{name}.tn", lambda: tn("-x", f"f32[{sizes}]"), refusal, command=command)
    yield Case(f"{name}.jaxpr", lambda: jaxpr(f"a:f32[{sizes}] = neg a", f"f32[{sizes}]"), refusal, command=command)
    yield Case(f"{name}.onnx", lambda: onnx_bytes("y = Neg(x)", f"float[{sizes}]"), refusal, command=command)
    yield Case(f"{name}.tflite", lambda: tflite.serialize(tflite_graph(shape)), refusal, command=command)
    if refusal:
        yield Case(f"{name}.npy", lambda: npy(shape), refusal, command=WITH_TENSOR)
        yield Case(f"{name}.pb", lambda: pb(shape), refusal, command=WITH_TENSOR)


# The cases


def shapes():
    yield from files_of_shape("rank_16", [1] * 16, None)
    yield Case("rank_16.npy", lambda: npy([1] * 16), None, command=WITH_TENSOR)
    yield Case("rank_16.pb", lambda: pb([1] * 16), None, command=WITH_TENSOR)
    yield from files_of_shape("rank_17", [1] * 17, "rank 17; the limit is 16")
    yield from files_of_shape("most_elements", [1 << 20, 1 << 20], None, READ_ONLY)
    yield from files_of_shape("more_elements", [1 << 20, (1 << 20) + 1], "past the limit of 2^40 elements")


def file_sizes():
    for extension in "tn", "jaxpr", "onnx", "tflite":
        yield Case(f"giant.{extension}", lambda: sparse(4 * GIB + 1), "past the limit of 4 GiB")
    for extension in "npy", "pb":
        yield Case(f"giant.{extension}", lambda: sparse(4 * GIB + 1), "past the limit of 4 GiB", command=WITH_TENSOR)
    yield Case("largest.onnx", lambda: sparse(4 * GIB), "out of memory")
    yield Case("giant_weights.onnx", lambda: onnx_external(128 * GIB + 1), "past the limit of 128 GiB")
    yield Case("large_weights.onnx", lambda: onnx_external(128 * GIB), "out of memory")
    yield Case("endless.onnx", lambda: lambda path: path.symlink_to("/dev/zero"), "not an ordinary file")
    yield Case("piped.onnx", lambda: lambda path: path.symlink_to("/dev/stdin"), "limit of 512 MiB for a pipe", True)


def nesting():
    yield Case("brackets.tn", lambda: tn("(" * 490 + "x" + ")" * 490), None)
    yield Case("more_brackets.tn", lambda: tn("(" * 100_000 + "x" + ")" * 100_000), "nests more than 500 deep")
    yield Case("only_brackets.tn", lambda: tn("(" * 30_000_000), "nests more than 500 deep|" + MEMORY, True)
    yield Case("calls.tn", lambda: tn_calls(998, "{f}(x)"), None, True)
    yield Case("more_calls.tn", lambda: tn_calls(999, "{f}(x)"), "calls nest more than 1000 deep", True)
    yield Case("lambdas.tn", lambda: tn_lambdas(1000), None, command=READ_ONLY)
    yield Case("more_lambdas.tn", lambda: tn_lambdas(1001), "use each other more than 1000 deep")
    yield Case("types.tn", lambda: tn_types(501, "f"), "a type nests more than 500 deep")
    yield Case("doubling_types.tn", lambda: tn_types(60, "(f, f)"), "more than 65536 inner parts")
    yield Case("nested.jaxpr", lambda: jaxpr_nested(99), None)
    yield Case("more_nested.jaxpr", lambda: jaxpr_nested(100), "brackets nest more than 200 deep")
    yield Case("calls.jaxpr", lambda: jaxpr_calls(198, 1), None)
    yield Case("more_calls.jaxpr", lambda: jaxpr_calls(199, 1), "call each other more than 200 deep")
    yield Case("nested.onnx", lambda: onnx_nested(64), None)
    yield Case("more_nested.onnx", lambda: onnx_nested(65), "nest more than 64 deep")
    yield Case("most_nested.onnx", lambda: onnx_nested(10_000), "nest more than 64 deep")
    yield Case("nested.tflite", lambda: tflite_calls(64, 1), None)
    yield Case("more_nested.tflite", lambda: tflite_calls(65, 1), "nest more than 64 deep")


def node_counts():
    yield Case("nodes.tn", lambda: tn_chain(100_000), None, True, READ_ONLY)
    yield Case("more_nodes.tn", lambda: tn_chain(NODES + 1), WRITTEN)
    yield Case("nodes.jaxpr", lambda: jaxpr("a:f32[4] = neg a\n" * 100_000), None, True, READ_ONLY)
    yield Case("more_nodes.jaxpr", lambda: jaxpr("a:f32[4] = neg a\n" * (NODES + 1)), WRITTEN, True)
    yield Case("nodes.onnx", lambda: onnx_nodes(NODES), None, True)
    yield Case("more_nodes.onnx", lambda: onnx_nodes(NODES + 1), WRITTEN)
    yield Case("nodes.tflite", lambda: tflite_nodes(100_000), None, True)
    split = "s = SplitToSequence(x) y = Neg(x)"
    yield Case("sequence.onnx", lambda: onnx_bytes(split, "float[65536]"), None, True)
    yield Case("longer_sequence.onnx", lambda: onnx_bytes(split, "float[65537]"), "more than 65536 tensors")
    yield Case("more_nodes.tflite", lambda: tflite_nodes(NODES + 1), WRITTEN, True)


def expansions():
    either = f"{EXPANDED}|{MEMORY}"
    yield Case("doubling.tn", lambda: tn_calls(60, "{f}({f}(x))"), either, True)
    yield Case("doubling.jaxpr", lambda: jaxpr_calls(60, 2), either, True)
    yield Case("doubling.onnx", lambda: onnx_doubling(60), either, True)
    yield Case("doubling.tflite", lambda: tflite_calls(60, 2), either, True)
    yield Case("derivatives.tn", lambda: tn_derivatives(40), either, True)
    yield Case("unrolled.tn", lambda: tn_unrolled(1024), None, True, UNROLLING)
    yield Case("more_unrolled.tn", lambda: tn_unrolled(1025), "1024")
    yield Case("nested_unrolled.tn", lambda: tn_unrolled(1024, 1024, 1024), MEMORY, True, UNROLLING)
    yield Case("unrolled.onnx", lambda: onnx_plus_sum(onnx_growing_loop(1024)), None, True, READ_ONLY)
    yield Case("more_unrolled.onnx", lambda: onnx_plus_sum(onnx_growing_loop(1025)), "more than 1024 steps")
    thrice = onnx_growing_loop(1024, onnx_growing_loop(1024, onnx_growing_loop(1024)))
    yield Case("nested_unrolled.onnx", lambda: onnx_plus_sum(thrice), either, True)


def evaluation():
    for extension, write in ("tn", tn_sum_of_iota), ("jaxpr", jaxpr_sum_of_iota), ("tflite", tflite_sum_of_tiles):
        yield Case(f"sum.{extension}", lambda write=write: write(1 << 16), None)
        yield Case(f"giant_sum.{extension}", lambda write=write: write(1 << 30), EVALUATION)
    yield Case("large_sum.tn", lambda: tn_sum_of_iota(1 << 26), None, True)
    giants = {
        "range": onnx_range("c", 1 << 36),
        "fill": constant("s", 1 << 18, 1 << 18) + "c = ConstantOfShape<value = float[1] {1}>(s)",
        "tile": constant("v", 1, 2) + constant("s", 1 << 30) + "c = Tile(v, s)",
        "expand": constant("v", 1, 2) + constant("s", 1 << 36, 2) + "c = Expand(v, s)",
        "product": constant("s", 4000, 4000) + "v = ConstantOfShape(s) e = EyeLike(v) c = MatMul(e, e)",
        "pool": constant("v", 1) + "w = Cast<to = 1>(v) " + constant("s", 1, 1, 1 << 20) + "e = Expand(w, s) "
        "c = MaxPool<kernel_shape = [500000]>(e)",
        "shape": onnx_range("g", 1 << 36) + "s = ReduceMin(g) c = Reshape(x, s)",
    }
    for name, nodes in giants.items():
        yield Case(f"giant_{name}.onnx", lambda nodes=nodes: onnx_plus_sum(nodes), EVALUATION)
    weights = constant("s", 1 << 17, 1 << 17) + "v = ConstantOfShape(s) e = EyeLike(v) y = MatMul(x, e)"
    yield Case("giant_weights_made.onnx", lambda: onnx_bytes(weights, f"float[1, {1 << 17}]"), EVALUATION)
    yield Case("giant_sparse.onnx", lambda: onnx_sparse(1 << 36), MEMORY)
    top = onnx_range("g", 1 << 24) + constant("k", 1 << 24) + "c, i = TopK(g, k)"
    yield Case("giant_sort.onnx", lambda: onnx_plus_sum(top), EVALUATION, True)
    yield Case("many_constants.onnx", lambda: onnx_many_constants(1000, 1 << 22), EVALUATION, True)
    yield Case("long_loop.tn", lambda: tn_long_loops(1), None)
    yield Case("long_loops.tn", lambda: tn_long_loops(2000), EVALUATION, True)


CASES = [*shapes(), *file_sizes(), *nesting(), *node_counts(), *expansions(), *evaluation()]
