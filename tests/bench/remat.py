"""Compares the workspace and the time of a 32-layer network's gradient with and without remat, on one core."""

import ctypes
import tempfile
from pathlib import Path

import numpy as np
from bench import aligned, argument_parser, check_outputs, model_call, run_tenon, time_in_turns, use_cores

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/remat/deep.tn"
SHAPES = {"x": (256, 64), "widen": (32, 64, 256), "narrow": (32, 256, 64)}


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    use_cores(1)
    random = np.random.default_rng(0)
    inputs = {name: aligned(random.uniform(-1, 1, shape).astype(np.float32)) for name, shape in SHAPES.items()}
    output_shapes = {"loss": (1,), "d_widen": SHAPES["widen"], "d_narrow": SHAPES["narrow"]}
    calls, workspaces, results = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        for entry in ("saving", "recomputing"):
            options = ["--name=net", f"--entry={entry}"]
            run_tenon(arguments.tenon, "build", EXAMPLE, "-o", f"{scratch}/{entry}.so", *options)
            workspaces.append(run_tenon(arguments.tenon, "inspect", EXAMPLE, *options)["workspace_bytes"])
            results.append({name: aligned(np.zeros(shape, np.float32)) for name, shape in output_shapes.items()})
            calls.append(model_call(ctypes.CDLL(f"{scratch}/{entry}.so"), inputs, results[-1], workspaces[-1]))
            calls[-1]()
    check_outputs("remat", results[1], results[0])
    saving, recomputing = time_in_turns(calls, arguments.rounds)
    print(f"\nThe gradient of 32 layers: {workspaces[0]} bytes of workspace and {1e3 * saving:.1f} ms")
    print(f"With remat: {workspaces[1]} bytes and {1e3 * recomputing:.1f} ms")
    print(f"{workspaces[0] / workspaces[1]:.2f} times less memory, for {recomputing / saving:.2f} times the time")


if __name__ == "__main__":
    main()
