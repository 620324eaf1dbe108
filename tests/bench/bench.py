"""Times tenon's code beside ONNX Runtime, taking turns on one core, for each ONNX model in a folder."""

import argparse
import ctypes
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

ALIGNMENT = 64
TOLERANCE = 1e-4
TURN_SECONDS = 0.05
LEAST_CALLS = 3
COMPILER = [*shlex.split(os.environ.get("CC") or "cc"), "-O2", "-march=native"]

Call = Callable[[], object]
Tensors = dict[str, np.ndarray]


class Refused(Exception):
    """tenon does not accept the model."""


class Failed(Exception):
    """tenon accepted the model, but the result is of no use."""


@dataclass
class Result:
    name: str
    tenon_seconds: float
    peer_seconds: float
    generation_seconds: float
    facts: dict  # from `tenon inspect --json`

    @property
    def ratio(self) -> float:
        return self.tenon_seconds / self.peer_seconds


def use_cores(count: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def build_library(arguments: Sequence[str | Path], library: Path) -> ctypes.CDLL:
    subprocess.run([*COMPILER, "-shared", "-fPIC", *arguments, "-lm", "-o", library], check=True)
    return ctypes.CDLL(str(library))


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line."""
    memory = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def read_tensors(folder: Path, role: str, names: list[str]) -> Tensors:
    """Those of the first data set."""
    tensors = {}
    for position, name in enumerate(names):
        path = folder / "test_data_set_0" / f"{role}_{position}.pb"
        value = (
            onnx.numpy_helper.to_array(onnx.load_tensor(path)) if path.exists() else np.load(path.with_suffix(".npy"))
        )
        tensors[name] = aligned(value)
    return tensors


def blank_like(tensors: Tensors) -> Tensors:
    return {name: aligned(np.zeros_like(value)) for name, value in tensors.items()}


def peer_call(model: Path, graph: onnx.GraphProto, inputs: Tensors, outputs: Tensors, threads: int = 1) -> Call:
    """ONNX Runtime at its best: every optimisation, sizes known ahead as they are to tenon, and bound tensors."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    for declared in graph.input:
        for axis, size in enumerate(declared.type.tensor_type.shape.dim):
            if size.dim_param and declared.name in inputs:
                options.add_free_dimension_override_by_name(size.dim_param, inputs[declared.name].shape[axis])
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for bind, tensors in [(binding.bind_input, inputs), (binding.bind_output, outputs)]:
        for name, value in tensors.items():
            bind(name, "cpu", 0, value.dtype, value.shape, value.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def run_tenon(*arguments: str | Path) -> dict:
    finished = subprocess.run([*arguments, "--json"], capture_output=True, text=True, check=False)
    if finished.returncode == 0:
        return json.loads(finished.stdout)
    is_refusal = finished.returncode == 1 and "internal error" not in finished.stderr
    raise (Refused if is_refusal else Failed)(finished.stderr.partition("\n")[0] or f"status {finished.returncode}")


def check_outputs(who: str, actual: Tensors, expected: Tensors) -> None:
    for name, wanted in expected.items():
        is_float = np.issubdtype(wanted.dtype, np.floating)
        limit = TOLERANCE * np.abs(wanted[np.isfinite(wanted)]).max(initial=0) if is_float else 0
        if not np.allclose(actual[name], wanted, rtol=0, atol=limit, equal_nan=True):
            raise Failed(f"{who} gives the wrong values for {name}")


def take_turn(call: Call) -> list[float]:
    """The seconds of each call in one turn. The first tenth, which refills the caches, is left out."""
    durations = []
    stop = time.perf_counter() + TURN_SECONDS
    while len(durations) < LEAST_CALLS or time.perf_counter() < stop:
        start = time.perf_counter()
        call()
        durations.append(time.perf_counter() - start)
    return durations[max(1, len(durations) // 10) :]


def time_in_turns(calls: list[Call], rounds: int, pause_seconds: float = 0) -> list[float]:
    durations: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, durations, strict=True):
            time.sleep(pause_seconds)
            own.extend(take_turn(call))
    return [statistics.median(own) for own in durations]


def read_data(folder: Path) -> tuple[onnx.GraphProto, Tensors, Tensors]:
    """The model's graph, its inputs and its expected outputs."""
    graph = onnx.load(folder / "model.onnx").graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = read_tensors(folder, "input", [each.name for each in graph.input if each.name not in weights])
    return graph, inputs, read_tensors(folder, "output", [each.name for each in graph.output])


def model_options(inputs: Tensors, target: str = "native") -> list[str]:
    shapes = [f"--shape={name}={','.join(map(str, value.shape))}" for name, value in inputs.items()]
    return ["--target", target, "--name", "net", *shapes]


def model_call(library: ctypes.CDLL, inputs: Tensors, outputs: Tensors, workspace_bytes: int) -> Call:
    """Each pointer from data_as keeps its array alive."""
    arrays = [*inputs.values(), *outputs.values(), aligned(np.zeros(workspace_bytes, np.uint8))]
    return partial(library.net_run, *[array.ctypes.data_as(ctypes.c_void_p) for array in arrays])


def measure_model(tenon: str, folder: Path, scratch: Path, rounds: int) -> Result:
    model = folder / "model.onnx"
    graph, inputs, expected = read_data(folder)
    options = model_options(inputs)
    start = time.perf_counter()
    run_tenon(tenon, "compile", model, "-o", scratch, *options)
    generation_seconds = time.perf_counter() - start
    facts = run_tenon(tenon, "inspect", model, *options)

    outputs, peer_outputs = blank_like(expected), blank_like(expected)
    library = build_library(sorted(scratch.glob("*.c")), scratch / "net.so")
    calls = [
        model_call(library, inputs, outputs, facts["workspace_bytes"]),
        peer_call(model, graph, inputs, peer_outputs),
    ]
    if calls[0]() != 0:
        raise Failed("tenon's code refuses the inputs")
    calls[1]()
    check_outputs("tenon", outputs, expected)
    check_outputs("ONNX Runtime", peer_outputs, expected)
    return Result(folder.name, *time_in_turns(calls, rounds), generation_seconds, facts)


def openblas_kernel() -> str:
    library = ctypes.CDLL(str(next((Path(np.__file__).parents[1] / "numpy.libs").glob("libscipy_openblas*"))))
    library.scipy_openblas_get_config64_.restype = ctypes.c_char_p
    return library.scipy_openblas_get_config64_().decode()


def product_operands(m: int, k: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two seeded matrices, and their product as float64 gives it."""
    random = np.random.default_rng(1)
    a, b = (aligned(random.uniform(-1, 1, shape).astype(np.float32)) for shape in [(m, k), (k, n)])
    return a, b, (a.astype(np.float64) @ b).astype(np.float32)


def measure_peak(scratch: Path) -> float:
    """Floating-point operations a second."""
    function = build_library([Path(__file__).with_name("peak.c")], scratch / "peak.so").multiply_adds
    function.restype = ctypes.c_int64
    call = partial(function, ctypes.c_int64(200_000), ctypes.c_float(0.5), ctypes.byref(ctypes.c_float()))
    return call() / min(min(take_turn(call)) for _ in range(5))


def print_row(name: str, *cells: str) -> None:
    print(f"{name:<22}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def print_result(result: Result, peak: float) -> None:
    rate = 2 * result.facts["multiply_adds"] / result.tenon_seconds
    print_row(
        result.name,
        f"{1e6 * result.tenon_seconds:.1f}",
        f"{1e6 * result.peer_seconds:.1f}",
        f"{result.ratio:.2f}",
        f"{rate / 1e9:.1f}",
        f"{rate / peak:.0%}",
        str(result.facts["workspace_bytes"]),
        str(result.facts["live_bytes"]),
        f"{result.generation_seconds:.2f} s",
    )


def argument_parser(description: str) -> argparse.ArgumentParser:
    """With the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tenon", required=True, help="the command")
    parser.add_argument("--rounds", type=int, default=15, help="the turns that each side gets")
    return parser


def parse_arguments() -> tuple[argparse.Namespace, list[Path]]:
    parser = argument_parser(__doc__)
    parser.add_argument("models", type=Path, help="a folder of folders in ONNX's test layout")
    parser.add_argument("names", nargs="*", help="the folders to use, by name or absolute path (default: all)")
    arguments = parser.parse_args()
    found = sorted(path.parent.name for path in arguments.models.glob("*/model.onnx"))
    found = [name for name in found if (arguments.models / name / "test_data_set_0").is_dir()]
    missing = [name for name in arguments.names if not (arguments.models / name / "test_data_set_0").is_dir()]
    if missing or not (found or arguments.names):
        parser.error(
            f"{arguments.models} has no {(missing or ['NAME'])[0]}/model.onnx with a test_data_set_0 beside it"
        )
    return arguments, [arguments.models / name for name in arguments.names or found]


def main() -> int:
    arguments, folders = parse_arguments()
    use_cores(1)

    ratios, notes, failed = [], [], False
    with tempfile.TemporaryDirectory() as scratch:
        peak = measure_peak(Path(scratch))
        print(f"One {platform.machine()} core with a measured peak of {peak / 1e9:.0f} GFLOP/s; {shlex.join(COMPILER)}")
        print(f"Median microseconds of a call from Python; ORT is ONNX Runtime {onnxruntime.__version__}\n")
        print_row("model", "tenon", "ORT", "ratio", "GFLOP/s", "of peak", "workspace", "live", "generation")
        for folder in folders:
            try:
                result = measure_model(arguments.tenon, folder, Path(scratch) / folder.name, arguments.rounds)
            except Refused as refusal:
                notes.append(f"{folder.name} is left out: {refusal}")
            except Failed as failure:
                notes.append(f"{folder.name} FAILED: {failure}")
                failed = True
            else:
                print_result(result, peak)
                ratios.append(result.ratio)
    if ratios:
        print_row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}")
    print("", *notes, sep="\n")
    return int(failed or not ratios)


if __name__ == "__main__":
    sys.exit(main())
