"""Prints how the CPU time and the peak memory of a command grow with the number of nodes."""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import large_graphs
import numpy as np

MOST_GROWTH = 1.5  # beyond that of the nodes
LEAST_RUNS, LEAST_SECONDS = 3, 1  # for each figure, which is of the fastest run
OTHER_CASES = [
    "dense.tn",
    "dense.jaxpr",
    "dense.tflite",
    "dense.onnx compile --target native",
    "dense.onnx compile --target cortex-m4",
    "many_outputs.onnx compile --io-in-workspace",
    "dense.onnx inspect",
    "dense.onnx opt",
    "dense.onnx run --interpret",
]


def cpu_seconds(command):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return usage.ru_utime + usage.ru_stime


def measure(tenon, case, nodes, folder):
    """Seconds and MiB."""
    name, *words = case.split()
    model = folder / name
    large_graphs.write(model.stem, nodes, model)
    np.save(folder / "x.npy", np.ones((1, 4), np.float32))
    words = words or ["compile"]
    more = {"compile": ["-o", folder / "out"], "run": ["-i", folder / "x.npy"]}
    # A child's peak starts at that of its parent, so a small program goes between.
    report = folder / "peak"
    command = ["time", "-f", "%M", "-o", report, tenon, words[0], model, *words[1:], *more.get(words[0], [])]
    times = []
    while len(times) < LEAST_RUNS or sum(times) < LEAST_SECONDS:
        times.append(cpu_seconds(command))
    return min(times), int(report.read_text()) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, required=True)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("cases", nargs="*", help="SHAPE.EXTENSION, and perhaps a command and its options")
    arguments = parser.parse_args()
    sizes = arguments.nodes
    print(f"| Graph | Time for {sizes[-1]:,} nodes | Growth | Memory | Growth |\n|---|--:|--:|--:|--:|")
    is_linear = True
    for case in arguments.cases or [f"{shape}.onnx" for shape in large_graphs.SHAPES] + OTHER_CASES:
        with tempfile.TemporaryDirectory() as folder:
            figures = [measure(arguments.tenon.resolve(), case, nodes, Path(folder)) for nodes in sizes]
        cells = []
        for form, values in zip(["{:.1f} s", "{:.0f} MiB"], zip(*figures, strict=True), strict=True):
            growths = [after / before for before, after in pairwise(values)]
            limits = [MOST_GROWTH * after / before for before, after in pairwise(sizes)]
            is_linear &= all(growth <= limit for growth, limit in zip(growths, limits, strict=True))
            cells += [form.format(values[-1]), ", ".join(f"{growth:.1f}" for growth in growths)]
        print(f"| `{case}` | {' | '.join(cells)} |", flush=True)
    sys.exit(0 if is_linear else f"some figure grows more than {MOST_GROWTH} times as fast as the nodes")


if __name__ == "__main__":
    main()
