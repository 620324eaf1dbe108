"""Checks tenon's ONNX operators against ONNX's backend cases and against oracles on random attributes.

Each case must give its expected outputs, or be refused with the message that is listed for it.
"""

import argparse
import random
import re
import sys
import tempfile
from pathlib import Path

import sweep_classic
import sweep_dense
import sweep_graphs
import sweep_indices
import sweep_quantized
import sweep_tensors
import sweep_windows
from backend import backend_cases, claimed_operators, documented_operators, used_operators
from draws import Draw
from edges import edge_cases
from verdicts import results

CASES_PER_COMMAND = 100


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", default="tenon", help="the command to test")
    parser.add_argument("--target", help="run generated code for this target, instead of the interpreter")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
    parser.add_argument("--sample", type=int, metavar="N", help="run N of the cases, chosen by the seed")
    parser.add_argument("--seed", type=int, default=0, help="for the sweeps and the sample")
    parser.add_argument("--rounds", type=int, default=20, help="how often to draw from each sweep")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the cases to this new folder, and leave them")
    return parser.parse_args()


def swept_cases(seed, rounds):
    for position, sweep in enumerate(
        sweep_windows.SWEEPS
        + sweep_tensors.SWEEPS
        + sweep_quantized.SWEEPS
        + sweep_dense.SWEEPS
        + sweep_indices.SWEEPS
        + sweep_classic.SWEEPS
        + sweep_graphs.SWEEPS
    ):
        for number in range(position * rounds, (position + 1) * rounds):
            case = sweep(Draw(f"{seed} {number}"))
            case.name = f"sweep_{number}_{case.name}"
            yield case
    for number in range(-(-rounds // 4)):
        for case in sweep_quantized.microsoft(Draw(f"{seed} microsoft {number}")):
            case.name = f"microsoft_{number}_{case.name}"
            yield case


def count_failures(command, cases, root):
    failures = 0
    for case, verdict in zip(cases, results(command, [case.place(root) for case in cases]), strict=True):
        message = verdict.get("message")
        if verdict.get("one_step_off", 0) > case.steps_off:
            message = f"{verdict['one_step_off']} results are one step off"
        if case.accepts(message):
            continue
        wanted = f"expected a refusal with '{case.refusal}', but got: " if case.refusal else ""
        print(f"FAIL {case.name}: {wanted}{message or 'no error'}", flush=True)
        failures += 1
    return failures


def main():
    arguments = parse_arguments()
    cases = [
        *backend_cases(),
        *edge_cases(),
        *sweep_dense.single_cases(),
        *sweep_graphs.single_cases(),
        *swept_cases(arguments.seed, arguments.rounds),
    ]
    tested = {name for case in cases if not case.refusal for name in used_operators(case.model.graph)}
    if not arguments.only and (untested := claimed_operators() - tested):
        sys.exit(f"no case tests {sorted(untested)}")
    if not arguments.only and (differing := claimed_operators() ^ documented_operators()):
        sys.exit(f"operators.def and docs/conformance.md differ in {sorted(differing)}; run make conformance")

    cases = [case for case in cases if re.search(arguments.only, case.name)]
    if arguments.sample is not None:
        cases = random.Random(arguments.seed).sample(cases, min(arguments.sample, len(cases)))
    engine = ["--target", arguments.target] if arguments.target else ["--interpret"]
    command = [arguments.tenon, "verify", "--json", *engine]
    with tempfile.TemporaryDirectory() as temporary:
        batches = [cases[first : first + CASES_PER_COMMAND] for first in range(0, len(cases), CASES_PER_COMMAND)]
        failures = sum(count_failures(command, batch, arguments.keep or Path(temporary)) for batch in batches)
    refused = sum(case.refusal is not None for case in cases)
    print(f"{len(cases)} cases, of which {refused} are refusals: {failures} failed")
    sys.exit(1 if failures or not cases else 0)


if __name__ == "__main__":
    main()
