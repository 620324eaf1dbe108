"""Recurrent layers with random attributes, and single models with control flow, sequences and functions."""

import numpy as np
import onnx.parser
from cases import Case, Known, giving, one_node, onnx_runtime
from draws import Draw
from onnx import helper, numpy_helper

# The gates, states and activations of each direction.
CELLS = {"RNN": (1, 1, 1), "GRU": (3, 1, 2), "LSTM": (4, 2, 3)}

# How many of alpha and beta each takes.
ACTIVATIONS = {"Sigmoid": 0, "Tanh": 0, "Relu": 0, "Softsign": 0, "Softplus": 0, "LeakyRelu": 1, "Elu": 1}
ACTIVATIONS |= {"ThresholdedRelu": 1, "Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2}


def activation_attributes(draw, operator, count):
    # ONNX Runtime's RNN gives each direction an alpha and a beta, even if its activation takes none.
    choices = [name for name, taken in ACTIVATIONS.items() if operator != "RNN" or count == 1 or taken == 2]
    names = draw.choices(choices, k=count)
    alphas, betas = (
        [draw.uniform(0.2, 0.9) for name in names if operator == "RNN" or ACTIVATIONS[name] > k] for k in range(2)
    )
    return {"activations": names, "activation_alpha": alphas or None, "activation_beta": betas or None}


def recurrent(draw):
    operator, direction = draw.choice(list(CELLS)), draw.choice(["forward", "reverse", "bidirectional"])
    gates, state_count, activations = CELLS[operator]
    steps, batch, width, hidden = draw.sizes(4, 1, 4)
    ways = 2 if direction == "bidirectional" else 1
    x = draw.reals([steps, batch, width])
    weights = [Known(draw.reals([ways, gates * hidden, size], -0.6, 0.6)) for size in (width, hidden)]
    bias = draw.maybe(Known(draw.reals([ways, 2 * gates * hidden], -0.5, 0.5)))
    shortest = int(operator == "RNN")  # ONNX Runtime's RNN cannot take a length of 0.
    lengths = draw.maybe(draw.integers([batch], shortest, steps, np.int32))
    if lengths is not None and not lengths.any():
        lengths[0] = 1  # ONNX Runtime needs some step to take.
    states = [draw.maybe(draw.reals([ways, batch, hidden], -1, 1)) for _ in range(state_count)]
    attributes = {"hidden_size": hidden, "direction": direction, "clip": draw.maybe(0.8), "outputs": 1 + state_count}
    if draw.flag():
        attributes |= activation_attributes(draw, operator, ways * activations)
    peepholes = []
    if operator == "LSTM":
        attributes["input_forget"] = draw.flag()
        peepholes = [draw.maybe(Known(draw.reals([ways, 3 * hidden], -1, 1)))]
    if operator == "GRU":
        attributes["linear_before_reset"] = draw.flag()
    case = one_node(operator, draw.choice([7, 14, 22]), x, *weights, bias, lengths, *states, *peepholes, **attributes)
    if draw.randint(0, 2):
        return case

    # ONNX Runtime lacks the layout with the batch first.
    y, *last = case.outputs
    oracle = giving(y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in last))
    x, *states = (None if array is None else array.swapaxes(0, 1) for array in (x, *states))
    return one_node(
        operator, 14, x, *weights, bias, lengths, *states, *peepholes, layout=1, oracle=oracle, **attributes
    )


HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'
LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1]>'

# Each has the input x, of the shape [3, 4].
MODELS = {
    "switch": """(float[3, 4] y) {
        sum = ReduceSum <keepdims = 0> (x)  zero = Constant <value_float = 0.0> ()  c = Less (sum, zero)
        y = If (c) <then_branch = a () => (float[3, 4] t) { t = Mul (x, sum) },
                    else_branch = b () => (float[3, 4] e) { e = Exp (x) }> }""",
    "while": """(float[3, 4] y) {
        go = Constant <value = bool {1}> ()  limit = Constant <value_float = 100.0> ()
        y = Loop ("", go, x) <body = b (int64 i, bool c, float[3, 4] v) => (bool more, float[3, 4] w) {
            w = Add (v, v)  size = ReduceL1 <keepdims = 0> (w)  more = Less (size, limit) }> }""",
    "counted": """(float[3, 4] y, float[3, 4] rows) {
        n = Constant <value_int = 3> ()
        y, rows = Loop (n, "", x) <body = b (int64 i, bool c, float[3, 4] v) => (bool d, float[3, 4] w, float[4] r) {
            d = Identity (c)  r = Gather (v, i)  w = Mul (x, r) }> }""",
    "growing": """(float[12, 4] y) {
        n = Constant <value_int = 3> ()
        y = Loop (n, "", x) <body = b (int64 i, bool c, float[m, 4] v) => (bool d, float[k, 4] w) {
            d = Identity (c)  s = Sin (v)  w = Concat <axis = 0> (s, x) }> }""",
    "collecting": """(float[3, 2, 4] y) {
        n = Constant <value_int = 2> ()  none = SequenceEmpty ()
        all = Loop (n, "", none) <body = b (int64 i, bool c, seq(float[3, 4]) s) => (bool d, seq(float[3, 4]) t) {
            d = Identity (c)  f = Cast <to = 1> (i)  v = Add (x, f)  t = SequenceInsert (s, v) }>
        y = ConcatFromSequence <axis = 1, new_axis = 1> (all) }""",
    "scan_axes": """(float[3] last, float[3, 4] y) {
        first = Constant <value_floats = [1.0, 2.0, 3.0]> ()
        last, y = Scan (first, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[3] s, float[3] v) => (float[3] t, float[3] o) { t = Sub (v, s)  o = Mul (s, v) }> }""",
    "mapping": """(float[3, 4] y) {
        parts = SplitToSequence <axis = 1> (x)  maybe = Optional (parts)  surely = OptionalGetElement (maybe)
        mapped = SequenceMap (surely) <body = b (float[3, 1] v) => (float[3, 1] w) { w = Softmax <axis = 0> (v) }>
        y = ConcatFromSequence <axis = 1> (mapped) }""",
    "functions": f"""(float[3, 4] y, float[3, 4] z) {{
            top = Constant <value_float = 0.5> ()  y = local.outer <slope = 0.3> (x, top)  z = local.outer (x) }}
        {LOCAL} outer <slope: float = 0.7> (x, most) => (y) {{
            t = local.inner <factor: float = @slope> (x)  y = Clip (t, "", most) }}
        {LOCAL} inner <factor> (x) => (y) {{ y = LeakyRelu <alpha: float = @factor> (x) }}""",
    "overloads": f"""(float[3, 4] y) {{ t = local.f:one (x)  y = local.f:two (t) }}
        <domain: "local", overload: "one", opset_import: ["": 18]> f (x) => (y) {{ y = Sin (x) }}
        <domain: "local", overload: "two", opset_import: ["": 18]> f (x) => (y) {{ y = Exp (x) }}
        {LOCAL} f (x) => (y) {{ y = Neg (x) }}""",
}

ONE_BRANCH_FITS = """(float[3, 4] y) {
    sum = ReduceSum <keepdims = 0> (x)  zero = Constant <value_float = 0.0> ()  c = Less (sum, zero)
    y = If (c) <then_branch = a () => (float t) { t = MatMul (x, x) },
                else_branch = b () => (float e) { e = Neg (x) }> }"""

REFUSED = {
    "recursion": f"(float y) {{ y = local.f (x) }} {LOCAL} f (x) => (y) {{ y = local.f (x) }}",
    "Unheard": f"(float y) {{ y = local.f (x) }} {LOCAL} f (x) => (y) {{ y = Unheard (x) }}",
    "sequences": "(float y) { s = SequenceConstruct (x)  y = Relu (s) }",
}


def parsed(text):
    return onnx.parser.parse_model(f"{HEADER} main (float[3, 4] x) => {text}")


def sparse_case(name, x, indices, refusal=None):
    model = parsed("(float[3, 4] y) { y = Add (x, w) }")
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    indices = numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3, 4]))
    dense = np.float32([[0, 5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 7]])
    return Case(f"graph_sparse_{name}", model, [x], [x + dense], refusal)


def single_cases():
    x = Draw("graphs").reals([3, 4])
    for name, text in MODELS.items():
        model = parsed(text)
        # ONNX Runtime does not tell overloads apart.
        outputs = [np.exp(np.sin(x))] if name == "overloads" else onnx_runtime(model, [x])
        yield Case(f"graph_{name}", model, [x], outputs)
    model = parsed(MODELS["switch"])
    yield Case("graph_switch_back", model, [-x], onnx_runtime(model, [-x]))
    model = parsed(ONE_BRANCH_FITS)
    yield Case("graph_branch_fits", model, [abs(x)], [-abs(x)])
    yield Case("graph_branch_does_not_fit", model, [-abs(x)], [abs(x)], "out of range")
    yield sparse_case("flat", x, [1, 11])
    yield sparse_case("by_axis", x, [[0, 1], [2, 3]])
    yield sparse_case("outside", x, [[0, 1], [1, 4]], "out of range")
    for refusal, text in REFUSED.items():
        yield Case(f"graph_refuses_{refusal}", parsed(text), [x], [], refusal)


SWEEPS = [recurrent] * 2
