"""Checks how tenon reads TFLite files: untidy ones, resized ones and broken ones, and the C that they become."""

import contextlib
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tflite_cases import F32, I8, I32, Case, int32s
from tflite_layers import convolve, convolve_depthwise, draw_bias, draw_weights
from tflite_model import SAME, VALID, Tensor, model_table, pack, run_litert, run_micro, serialize, table, write_folder
from verdicts import verdicts

TENON = Path(sys.argv[1]).resolve()
UNIT_STRIDES = {"stride_h": 1, "stride_w": 1}


def tenon(*arguments):
    return subprocess.run([TENON, *arguments], capture_output=True, text=True, errors="replace", check=False)


def classifier(seed="classifier"):
    """A small int8 network, whose structure does not depend on the seed."""
    case = Case(seed)
    case.activation = lambda: {"fused_activation_function": 1}
    x = case.graph.input(case.values(I8, [1, 6, 6, 2]), name="picture", **case.quantization(I8))
    for name, shape, axis in ("CONV_2D", [4, 3, 3, 2], 0), ("DEPTHWISE_CONV_2D", [1, 3, 3, 4], 3):
        weights = draw_weights(case, "int8", shape, axis, per_channel=True)
        options = UNIT_STRIDES | case.activation() | ({"depth_multiplier": 1} if axis else {})
        inputs, y = [x, weights, draw_bias(case, x, weights, 4)], case.tensor(I8, [1, 6, 6, 4], 8)
        x = case.step(name, inputs, y, "DepthwiseConv2DOptions" if axis else "Conv2DOptions", padding=SAME, **options)
    x = case.step("HARD_SWISH", [x], case.tensor(I8, x.shape, 8))
    options = UNIT_STRIDES | {"padding": VALID, "filter_height": 6, "filter_width": 6}
    x = case.step("AVERAGE_POOL_2D", [x], x.like([1, 1, 1, 4]), "Pool2DOptions", **options)
    x = case.step("RESHAPE", [x, int32s([-1, 4])], x.like([1, 4]))
    case.finish("SOFTMAX", [x], Tensor(I8, [1, 4], 1 / 256, -128), "SoftmaxOptions", beta=1)
    return case.graph


def passes(name, model, inputs, outputs, *options):
    write_folder(name, model, [inputs], [outputs])
    finished = tenon("verify", "--interpret", name, *options)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def is_refused(model, *phrases, options=()):
    Path("bad.tflite").write_bytes(model)
    finished = tenon("compile", "bad.tflite", "-o", "refused", *options)
    assert finished.returncode == 1 and not Path("refused").exists(), (phrases, finished.stderr)
    for phrase in "bad.tflite", *phrases:
        assert phrase in finished.stderr, (phrase, finished.stderr)


def check_untidy_metadata():
    graph = classifier()
    for op in graph.operators[:2]:
        op.inputs[2].axis = 3
    for tensor in graph.tensors():
        tensor.name = ""
    graph.inputs[0].shape_signature = [-1, 6, 6, 2]
    model = model_table(graph)
    for code in model.operatorCodes:
        code.builtinCode = 0
    passes("untidy", pack(model), graph.samples(), run_micro(pack(model), [graph.samples()])[0])


def check_declared_shapes():
    case = Case("declared")
    x = case.input(F32, [2, 3, 4])
    inputs = [x, draw_weights(case, "float", [5, 4], 0), None]
    x = case.step("FULLY_CONNECTED", inputs, x.like([2, 3, 5]), "FullyConnectedOptions", keep_num_dims=False)
    x = case.step("RESHAPE", [x], x.like([-1, 10]))
    case.finish("RELU", [x], x.like([3, 10]))
    passes("declared", serialize(case.graph), case.graph.samples(), case.expected())


def check_buffers_by_offset():
    graph, start = classifier(), 1 << 13
    model, tail = model_table(graph), b""
    for buffer in model.buffers[1:]:
        buffer.offset, buffer.size, tail = start + len(tail), len(buffer.data), tail + buffer.data.tobytes()
        buffer.data = None
    whole = pack(model).ljust(start, b"\0") + tail
    passes("offsets", whole, graph.samples(), run_micro(serialize(graph), [graph.samples()])[0])
    is_refused(whole[:-1], "truncated")


def check_resizing():
    case = Case("resized")
    x = case.graph.input(case.values(F32, [1, 4, 4, 2]), name="picture", shape_signature=[-1, -1, -1, 2])
    options = {"padding": SAME, "stride_h": 2, "stride_w": 2}
    x = convolve_depthwise(
        case, "float", convolve(case, "float", x, [3, 3], options, [2, 2], 4), [2, 2], options, [1, 1]
    )
    case.finish("RESHAPE", [x, int32s([-1, 4])], x.like([1, 4]))
    model, larger = serialize(case.graph), [case.values(F32, [2, 9, 7, 2])]
    passes("resized", model, larger, run_litert(model, [larger])[0], "--shape", "picture=2,9,7,2")
    assert "f32[1, 4, 4, 2]" in tenon("verify", "--interpret", "resized").stdout
    is_refused(model, "picture", "rank", options=["--shape", "picture=4,4,2"])


def changed(change):
    graph = classifier()
    change(graph.operators)
    return serialize(graph)


def check_refusals():
    def rename(operators):
        operators[2].name, operators[3].name, operators[5].name = "TOPK_V2", "FlexErf", "RFFT2D"

    is_refused(changed(rename), "TOPK_V2", "custom operator FlexErf", "RFFT2D")
    is_refused(changed(lambda ops: ops[0].options.update(stride_w=0)), "CONV_2D", "the stride is 0")
    is_refused(changed(lambda ops: ops[0].options.update(fused_activation_function=4)), "fused activation 4")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[1], "scale", [1, 1])), "2 scales")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[1], "zero_point", 3)), "symmetrically")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[1], "shape", [4, 3, 3, 20])), "truncated")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[0], "scale", None)), '"picture" has no scale')
    is_refused(changed(lambda ops: setattr(ops[0].inputs[0], "scale", np.nan)), "not a positive number")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[0], "dtype", "STRING")), "the type string")
    is_refused(changed(lambda ops: setattr(ops[0].inputs[0], "dtype", "UINT8")), "from u8, i8, i32 to i8")
    is_refused(changed(lambda ops: setattr(ops[0].outputs[0], "shape", [1, 5, 5, 4])), "gives i8[1, 6, 6, 4]")
    is_refused(changed(lambda ops: setattr(ops[5].outputs[0], "scale", 0.1)), "the scale 1/256")
    is_refused(changed(lambda ops: ops.reverse()), "earlier node's output")
    model = model_table(classifier())
    model.subgraphs[0].tensors[1].sparsity = table("SparsityParameters")
    is_refused(pack(model), "sparse")
    model.subgraphs[0].operators[0].inputs[0] = 99
    is_refused(pack(model), "corrupt", "tensor 99")
    is_refused(b"", "the file is empty")

    case = Case("computed axes")
    x, order = case.input(F32, [2, 3]), case.graph.input(np.array([1, 0], I32), name="order")
    case.finish("TRANSPOSE", [x, order], x.like([3, 2]))
    is_refused(serialize(case.graph), '"order"', "--bind")
    passes("bound", serialize(case.graph), case.graph.samples(), [x.sample.T])


def check_damage():
    """A file with a wrong byte may still be a model, but none may crash tenon or be blamed on it."""
    graph, draw = classifier(), random.Random(0)
    whole, folders = serialize(graph), []
    outputs = run_micro(whole, [graph.samples()])
    cuts = [whole[:size] for size in range(8, len(whole) - 8, 61)]
    for number in range(len(cuts) + 300):
        damaged = bytearray(whole)
        damaged[draw.randrange(len(whole))] = draw.choice([0, 1, 2, 0x7F, 0x80, 0xFF])
        folders.append(f"damaged/{number}")
        write_folder(folders[-1], cuts[number] if number < len(cuts) else damaged, [graph.samples()], outputs)
    messages = verdicts([TENON, "verify", "--json", "--interpret"], folders)
    for number, message in enumerate(messages):
        assert number >= len(cuts) or "truncated" in message, (number, message)
        assert not re.search("internal error|ended with status", message or ""), (number, message)


def check_generated_code():
    sources = []
    for seed in "classifier", "retrained":
        Path("net.tflite").write_bytes(serialize(classifier(seed)))
        assert tenon("compile", "net.tflite", "-o", seed).returncode == 0
        sources.append(Path(seed, "net.c").read_text())
    assert sources[0] == sources[1], "retraining changes the code"
    assert not re.search(r"\b(float|double|check_indices\w*)\b", sources[0]), "floating point, or a check of a table"
    for name in "net_conv1_weights", "net_depthwise1_bias", "net_swish1_table", "net_softmax1_exps":
        assert name in sources[0], name


def check_weights_stay_small():
    for kind in "hybrid", "dequantized":
        case = Case(kind)
        x, options = case.input(F32, [1, 4, 4, 16]), UNIT_STRIDES | {"padding": SAME}
        case.graph.outputs.append(convolve(case, kind, x, [3, 3], options, [4, 4], 16))
        Path("net.tflite").write_bytes(serialize(case.graph))
        for target in "c", "avx2", "cortex-m4", "cortex-m55":
            assert tenon("compile", "net.tflite", "--target", target, "-o", kind).returncode == 0
            element = "float" if (kind, target) == ("dequantized", "avx2") else "int8_t"  # which is faster there
            assert re.search(rf"const {element} net_\w+_weights\[2304\]", Path(kind, "net.c").read_text()), (
                kind,
                target,
            )


def main():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        check_untidy_metadata()
        check_declared_shapes()
        check_buffers_by_offset()
        check_resizing()
        check_refusals()
        check_damage()
        check_generated_code()
        check_weights_stay_small()


if __name__ == "__main__":
    main()
