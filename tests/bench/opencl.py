"""Times tenon's OpenCL code beside OpenBLAS, CLBlast and tinygrad, taking turns. Transfers are included."""

import ctypes
import ctypes.util
import importlib.metadata
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

# Before the peers load: tinygrad on OpenCL, and OpenBLAS on every core with its own choice of kernel.
os.environ["DEV"] = "CL"
os.environ["OPENBLAS_NUM_THREADS"] = str(len(os.sched_getaffinity(0)))
# PoCL's threads sleep between calls, and Linux may then wake them all on one core. OpenBLAS's spin, and so stay put.
if len(os.sched_getaffinity(0)) == os.cpu_count():
    os.environ.setdefault("POCL_AFFINITY", "1")
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
from bench import (
    Call,
    Failed,
    Refused,
    Tensors,
    aligned,
    argument_parser,
    blank_like,
    check_outputs,
    model_call,
    model_options,
    openblas_kernel,
    product_operands,
    read_data,
    run_tenon,
    time_in_turns,
)
from tinygrad import Device, Tensor, TinyJit
from tinygrad.nn.onnx import OnnxRunner
from tinygrad.runtime.autogen import opencl as cl

PRODUCT = Path(__file__).with_name("product.tn")
PRODUCTS = {"matmul512": 512, "matmul1024": 1024}
MODELS = ["tiny_ic_f32", "tiny_vww_f32", "ultraface"]
# After a call, OpenBLAS's threads spin for tens of milliseconds, on the cores that the next side needs.
PAUSE_SECONDS = 0.25
# tinygrad's JIT runs the first call as it is, records the second, and replays from the third.
WARM_UP_CALLS = 3
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


@contextmanager
def tenon_call(tenon: str, model: Path, inputs: Tensors, outputs: Tensors) -> Iterator[Call]:
    """A whole net_run, from the host's memory to the host's memory."""
    options = model_options(inputs, "opencl")
    with tempfile.TemporaryDirectory() as scratch:
        run_tenon(tenon, "build", model, "-o", f"{scratch}/net.so", *options)
        library = ctypes.CDLL(f"{scratch}/net.so")
        library.net_device_error.restype = ctypes.c_char_p
        call = model_call(library, inputs, outputs, run_tenon(tenon, "inspect", model, *options)["workspace_bytes"])
        try:
            if library.net_open() != 0 or call() != 0:
                raise Failed(f"tenon's code fails: {library.net_device_error().decode()}")
            yield call
        finally:
            library.net_close()


def require_success(status: int) -> None:
    if status != 0:
        raise Failed(f"CLBlast or its transfers fail with status {status}")


@contextmanager
def clblast_call(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Iterator[Call | None]:
    """For square matrices, on tinygrad's queue. None if CLBlast is not installed."""
    name = ctypes.util.find_library("clblast")
    if not name:
        yield None
        return
    device, size, zero = Device["CL"], ctypes.c_size_t(len(a)), ctypes.c_size_t(0)
    buffers = [cl.clCreateBuffer(device.context, cl.CL_MEM_READ_WRITE, each.nbytes, None, None) for each in (a, b, c)]
    on_a, on_b, on_c = ([buffer, zero, size] for buffer in buffers)
    arguments = [ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, size, size, size, ctypes.c_float(1), *on_a, *on_b]
    arguments += [ctypes.c_float(0), *on_c, ctypes.byref(device.queue), None]
    sgemm = partial(ctypes.CDLL(name).CLBlastSgemm, *arguments)

    def transfer(function: Call, position: int, array: np.ndarray) -> None:
        blocks = True
        require_success(
            function(device.queue, buffers[position], blocks, 0, array.nbytes, array.ctypes.data, 0, None, None)
        )

    def call() -> None:
        transfer(cl.clEnqueueWriteBuffer, 0, a)
        transfer(cl.clEnqueueWriteBuffer, 1, b)
        require_success(sgemm())
        transfer(cl.clEnqueueReadBuffer, 2, c)

    try:
        # SGEMM multiplies what c held by 0, which would keep a NaN.
        transfer(cl.clEnqueueWriteBuffer, 2, np.zeros_like(c))
        yield call
    finally:
        for buffer in buffers:
            cl.clReleaseMemObject(buffer)


def tinygrad_call(model: Path, inputs: Tensors, outputs: Tensors) -> Call:
    """It leaves new arrays in `outputs`, which spares it a copy."""
    runner = OnnxRunner(model).to("CL")

    @TinyJit
    def run(*tensors: Tensor) -> list[Tensor]:
        results = runner(dict(zip(inputs, tensors, strict=True)))
        wanted = [results[name].contiguous() for name in outputs]
        Tensor.realize(*wanted)
        return wanted

    def call() -> None:
        results = run(*(Tensor(value).realize() for value in inputs.values()))
        outputs.update(zip(list(outputs), (result.numpy() for result in results), strict=True))

    return call


def check_and_time(calls: dict[str, Call], outputs: Tensors, expected: Tensors, rounds: int) -> list[float]:
    """The calls share `outputs`, and each is checked once it is warm."""
    for who, call in calls.items():
        for _ in range(WARM_UP_CALLS):
            for value in outputs.values():
                value[...] = np.nan
            call()
        check_outputs(who, outputs, expected)
    return time_in_turns(list(calls.values()), rounds, PAUSE_SECONDS)


def measure_product(tenon: str, size: int, rounds: int) -> None:
    a, b, expected = product_operands(size, size, size)
    c = aligned(np.zeros_like(expected))
    with tenon_call(tenon, PRODUCT, {"a": a, "b": b}, {"c": c}) as ours, clblast_call(a, b, c) as clblast:
        calls = {"OpenBLAS": partial(np.matmul, a, b, out=c), "tenon": ours} | ({"CLBlast": clblast} if clblast else {})
        seconds = check_and_time(calls, {"c": c}, {"c": expected}, rounds)
    print(f"float32 matrix product, {size} by {size} by {size}" + ("" if clblast else "; CLBlast is not installed"))
    for who, own in zip(calls, seconds, strict=True):
        print(f"  {who:<10}{2 * size**3 / own / 1e9:8.1f} GFLOP/s{seconds[0] / own:7.2f} of OpenBLAS's speed")


def measure_model(tenon: str, folder: Path, rounds: int) -> None:
    model = folder / "model.onnx"
    _, inputs, expected = read_data(folder)
    outputs = blank_like(expected)
    with tenon_call(tenon, model, inputs, outputs) as ours:
        # tenon goes first, since tinygrad replaces the arrays that tenon writes.
        calls = {"tenon": ours, "tinygrad": tinygrad_call(model, inputs, outputs)}
        own, peer = check_and_time(calls, outputs, expected, rounds)
    print(f"{folder.name}: tenon {1e6 * own:.0f} us, tinygrad {1e6 * peer:.0f} us; ratio {own / peer:.3f}")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("models", type=Path, help="a folder of folders in ONNX's test layout")
    parser.add_argument("names", nargs="*", default=[*PRODUCTS, *MODELS], help="products or folders: %(default)s")
    arguments = parser.parse_args()
    try:
        device = Device["CL"]
    except (RuntimeError, AttributeError, OSError) as error:
        print(f"\nOpenCL is not timed, since no device opens: {error}")
        return 0
    os.environ["TENON_OPENCL_DEVICE"] = device.device_name
    print(f"\nOpenCL on {device.device_name}, driver {device.driver_version}; transfers included")
    print(f"tinygrad {importlib.metadata.version('tinygrad')} with its JIT; ", end="")
    print(f"{openblas_kernel()} on {os.environ['OPENBLAS_NUM_THREADS']} cores")

    failed = False
    for name in arguments.names:
        try:
            if name in PRODUCTS:
                measure_product(arguments.tenon, PRODUCTS[name], arguments.rounds)
            elif (arguments.models / name / "model.onnx").exists():
                measure_model(arguments.tenon, arguments.models / name, arguments.rounds)
            else:
                print(f"{name} is not timed, since {arguments.models / name} has no model.onnx")
        except (Failed, Refused) as failure:
            print(f"{name} FAILED: {failure}")
            failed = True
        sys.stdout.flush()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
