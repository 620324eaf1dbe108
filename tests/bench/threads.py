"""Times models built with --threads 2 beside one thread and ONNX Runtime on two, taking turns on two cores."""

import ctypes
import sys
import tempfile
from pathlib import Path

from bench import (
    Call,
    Failed,
    Tensors,
    argument_parser,
    blank_like,
    check_outputs,
    model_call,
    model_options,
    peer_call,
    read_data,
    run_tenon,
    time_in_turns,
    use_cores,
)

THREADS = 2
PAUSE_SECONDS = 0.2  # lets the last side's idle threads stop spinning


def threaded_call(tenon: str, model: Path, threads: int, inputs: Tensors, outputs: Tensors, scratch: Path) -> Call:
    options = [*model_options(inputs), f"--threads={threads}"]
    library = scratch / f"net_{threads}.so"
    run_tenon(tenon, "build", model, "-o", library, *options)
    workspace_bytes = run_tenon(tenon, "inspect", model, *options)["workspace_bytes"]
    return model_call(ctypes.CDLL(str(library)), inputs, outputs, workspace_bytes)


def measure(tenon: str, folder: Path, rounds: int) -> list[float]:
    graph, inputs, expected = read_data(folder)
    outputs = {threads: blank_like(expected) for threads in (1, THREADS)}
    with tempfile.TemporaryDirectory() as scratch:
        calls = [
            threaded_call(tenon, folder / "model.onnx", threads, inputs, own, Path(scratch))
            for threads, own in outputs.items()
        ]
        peer_outputs = blank_like(expected)
        calls.append(peer_call(folder / "model.onnx", graph, inputs, peer_outputs, THREADS))
        seconds = time_in_turns(calls, rounds, PAUSE_SECONDS)
    check_outputs("one thread", outputs[1], expected)
    if any(outputs[1][name].tobytes() != outputs[THREADS][name].tobytes() for name in expected):
        raise Failed("the results depend on the number of threads")
    return seconds


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="folders in ONNX's test layout")
    arguments = parser.parse_args()
    use_cores(THREADS)
    for folder in arguments.folders:
        if not (folder / "model.onnx").exists():
            print(f"Threads are not timed on {folder}, which has no model.onnx")
            continue
        try:
            one, several, peer = measure(arguments.tenon, folder, arguments.rounds)
        except Failed as failure:
            print(f"{folder.name} FAILED: {failure}")
            return 1
        print(
            f"{folder.name}: {1e6 * one:.1f} us on one thread, {1e6 * several:.1f} us on {THREADS};"
            f" {one / several:.2f} times as fast, with identical results;"
            f" ONNX Runtime on {THREADS} takes {1e6 * peer:.1f} us, a ratio of {several / peer:.2f}"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
