"""Checks tenon's TFLite operators against the reference kernels, on seeded models. Integers must be equal."""

import argparse
import random
import re
import sys
import tempfile
from pathlib import Path

import tflite_layers  # noqa: F401
import tflite_maths  # noqa: F401
import tflite_moves  # noqa: F401
from tflite_cases import SWEEPS, Case
from tflite_model import serialize, side_by_side, write_folder
from verdicts import verdicts

ROOT = Path(__file__).resolve().parents[2]
CASES_PER_MODEL = 20
# tflite_state.py tests these.
STATEFUL = {
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "SVDF",
    "VAR_HANDLE",
    "READ_VARIABLE",
    "ASSIGN_VARIABLE",
    "CALL_ONCE",
    "IF",
    "WHILE",
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", metavar="TARGET", help='a target, or "interpreter"')
    parser.add_argument("--tenon", default="tenon", help="the command to test")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
    parser.add_argument("--sample", type=int, metavar="N", help="run N of the cases, chosen by the seed")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first round")
    parser.add_argument("--rounds", type=int, default=1, help="how often to draw from each sweep")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the models to this new folder, and leave them")
    return parser.parse_args()


def draw_cases(seed, rounds, pattern):
    for number in range(seed, seed + rounds):
        for function, variant in SWEEPS:
            case = Case("_".join([function.__name__, *map(str, variant), str(number)]).lower().replace(" ", "_"))
            if re.search(pattern, case.name):
                function(case, *variant)
                yield case


def check_coverage(cases):
    table = (ROOT / "lib/read/tflite/operators.def").read_text()
    claimed = set(re.findall(r"^OPERATOR\((\w+)", table, re.MULTILINE))
    manual = set(re.findall(r"\w+", (ROOT / "docs/tflite.md").read_text()))
    if undocumented := claimed - manual:
        sys.exit(f"docs/tflite.md lacks {sorted(undocumented)}")
    if untested := claimed - STATEFUL - {op.name for case in cases for op in case.graph.operators}:
        sys.exit(f"no case tests {sorted(untested)}")


def write_model(folder, cases, expected):
    graph = side_by_side(case.graph for case in cases)
    if not folder.exists():
        outputs = [output for case in cases for output in expected[case]]
        write_folder(folder, serialize(graph), [graph.samples()], [outputs])
    return folder


def failures(command, cases, expected, root):
    """Cases share a model, since building one takes most of the time. If it fails, each is tried alone."""
    [message] = verdicts(command, [write_model(root / f"from_{cases[0].name}", cases, expected)])
    if message is None:
        return []
    alone = verdicts(command, [write_model(root / case.name, [case], expected) for case in cases])
    found = [f"{case.name}: {text}" for case, text in zip(cases, alone, strict=True) if text]
    return found or [f"from_{cases[0].name}: {message}"]


def main():
    arguments = parse_arguments()
    cases = list(draw_cases(arguments.seed, arguments.rounds, arguments.only))
    if not arguments.only:
        check_coverage(cases)
    if arguments.sample is not None:
        cases = random.Random(arguments.seed).sample(cases, min(arguments.sample, len(cases)))
    expected = {case: case.expected() for case in cases}

    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for target in arguments.targets:
            engine = ["--interpret"] if target == "interpreter" else ["--target", target]
            command, before = [arguments.tenon, "verify", "--json", *engine], failed
            for first in range(0, len(cases), CASES_PER_MODEL):
                some = cases[first : first + CASES_PER_MODEL]
                for failure in failures(command, some, expected, arguments.keep or Path(scratch)):
                    print(f"FAIL {target} {failure}", flush=True)
                    failed += 1
            print(f"{target}: {len(cases)} cases, {failed - before} failed", flush=True)
    sys.exit(1 if failed or not cases else 0)


if __name__ == "__main__":
    main()
