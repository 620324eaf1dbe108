"""Times the example matrix product beside OpenBLAS, and beside TVM with the same schedule, taking turns on one core."""

import ctypes
import os
import tempfile
from functools import partial
from pathlib import Path

# Before NumPy loads OpenBLAS: one thread, and its own choice of kernel even if the environment names an older one.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["TVM_NUM_THREADS"] = "1"
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import tvm
from bench import (
    Call,
    aligned,
    argument_parser,
    check_outputs,
    model_call,
    openblas_kernel,
    product_operands,
    run_tenon,
    time_in_turns,
    use_cores,
)
from tvm import te

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/matmul/matmul.tn"
SIZES = [(256, 256, 256), (1024, 1024, 1024), (1000, 999, 1001)]
TILE_ROWS, TILE_COLUMNS = 6, 64


def tenon_call(tenon: str, a: np.ndarray, b: np.ndarray, c: np.ndarray, scratch: Path) -> Call:
    options = ["--name=net", f"--dim=m={a.shape[0]}", f"--dim=k={a.shape[1]}", f"--dim=n={b.shape[1]}"]
    run_tenon(tenon, "build", EXAMPLE, "-o", scratch / "net.so", *options)
    workspace_bytes = run_tenon(tenon, "inspect", EXAMPLE, *options)["workspace_bytes"]
    return model_call(ctypes.CDLL(str(scratch / "net.so")), {"a": a, "b": b}, {"c": c}, workspace_bytes)


def tvm_schedule(m: int, k: int, n: int) -> tvm.IRModule:
    """The steps of the example's last kernel."""
    a, b = te.placeholder((m, k), "float32", "a"), te.placeholder((k, n), "float32", "b")
    r = te.reduce_axis((0, k), "r")
    c = te.compute((m, n), lambda i, j: te.sum(a[i, r] * b[r, j], axis=r), "c")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([a, b, c]))
    total = schedule.get_sblock("c")
    output = schedule.cache_write(total, 0, "global")
    panel = schedule.cache_read(total, 1, "global")
    i, j, depth = schedule.get_loops(total)
    rows, i = schedule.split(i, [None, TILE_ROWS])
    columns, j = schedule.split(j, [None, TILE_COLUMNS])
    schedule.reorder(columns, rows, depth, i, j)
    schedule.reverse_compute_at(output, rows)
    schedule.compute_at(panel, columns)
    schedule.unroll(i)
    schedule.vectorize(j)
    schedule.unroll(schedule.get_loops(output)[-2])
    for block in (output, panel):
        schedule.vectorize(schedule.get_loops(block)[-1])
    schedule.decompose_reduction(total, depth)
    return schedule.mod


def tvm_call(kind: str, a: np.ndarray, b: np.ndarray, c: np.ndarray, scratch: Path) -> Call:
    host = tvm.get_global_func("target.llvm_get_system_cpu")()
    target = {"kind": "llvm", "mcpu": str(host)} if kind == "llvm" else {"kind": "c"}
    path = str(scratch / f"tvm_{kind}.so")
    # TVM's C has no vector types, so its lanes stay loops, and -O3 lets the C compiler vectorise those.
    with tvm.transform.PassContext(config={"tirx.disable_vectorize": kind == "c"}):
        built = tvm.tirx.build(tvm_schedule(*a.shape, b.shape[1]), target=target)
    built.export_library(path, options=["-O3", "-march=native"])
    return partial(tvm.runtime.load_module(path).main, *map(tvm.runtime.from_dlpack, (a, b, c)))


def measure(tenon: str, sizes: tuple[int, int, int], rounds: int, scratch: Path) -> None:
    m, k, n = sizes
    a, b, expected = product_operands(m, k, n)
    c = aligned(np.zeros((m, n), np.float32))
    calls = {"OpenBLAS": partial(np.matmul, a, b, out=c), "tenon": tenon_call(tenon, a, b, c, scratch)}
    calls |= {f"TVM {kind}": tvm_call(kind, a, b, c, scratch) for kind in ("llvm", "c")}
    for who, call in calls.items():
        c[...] = np.nan
        call()
        check_outputs(who, {"c": c}, {"c": expected})
    seconds = time_in_turns(list(calls.values()), rounds)
    for who, own in zip(calls, seconds, strict=True):
        print(f"  {who:<10}{2 * m * k * n / own / 1e9:8.1f} GFLOP/s{seconds[0] / own:7.2f} of OpenBLAS's speed")


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    use_cores(1)
    print(f"\nfloat32 matrix products, packing included; {openblas_kernel()}; TVM {tvm.__version__}")
    for sizes in SIZES:
        print(" by ".join(map(str, sizes)))
        with tempfile.TemporaryDirectory() as scratch:
            measure(arguments.tenon, sizes, arguments.rounds, Path(scratch))


if __name__ == "__main__":
    main()
