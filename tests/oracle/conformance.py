"""Runs ONNX's backend cases as compiled C, and rewrites not_passing.tsv and docs/conformance.md.

It fails if a case gives wrong values, or if one that passed before no longer does.
"""

import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from backend import CLEAR_REFUSAL, backend_cases, is_ordinary, read_record, real_cases, write_record
from conformance_page import write_page
from verdicts import results

CASES_PER_COMMAND = 25


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", default="tenon", help="the command to test")
    parser.add_argument("--only", default="", metavar="REGEX", help="run these cases, and keep the others' verdicts")
    parser.add_argument("--target", default="c", help="the target to generate code for")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many cases to run at once")
    parser.add_argument("--real", action="store_true", help="run the large networks instead, and write nothing")
    return parser.parse_args()


def judge(result):
    """The verdict on one of tenon's results, and its reason without the file's name."""
    if result.get("one_step_off"):
        return "wrong", f"{result['one_step_off']} results are one quantisation step off"
    if "message" not in result:
        return "passed", ""
    message = " ".join(re.sub(r"^\S*(\.onnx|\.pb): ", "", result["message"]).split())
    return "refused" if re.search(CLEAR_REFUSAL, message) else "wrong", message


def run(arguments, cases, root):
    """Yields each case with its verdict and reason."""
    command = [arguments.tenon, "verify", "--json", "--target", arguments.target]
    size = 1 if arguments.real else CASES_PER_COMMAND
    batches = [cases[first : first + size] for first in range(0, len(cases), size)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(lambda batch: results(command, [case.place(root) for case in batch]), batches)
        for batch, outcome in zip(batches, outcomes, strict=True):
            yield from zip(batch, map(judge, outcome), strict=True)


def use_quick_compiler(cache):
    os.environ["QUICK_CC"] = os.environ.get("CC", "cc")
    os.environ["QUICK_CC_CACHE"] = str(cache)
    os.environ["CC"] = str(Path(__file__).resolve().with_name("quick-cc.sh"))
    os.environ.setdefault("CFLAGS", "-O0")


def summary(verdicts):
    counts = Counter(verdicts)
    return f"{len(verdicts)} cases: {counts['passed']} passed, {counts['refused']} refused, {counts['wrong']} wrong"


def main():
    arguments = parse_arguments()
    every_case = list(real_cases() if arguments.real else backend_cases())
    cases = [case for case in every_case if re.search(arguments.only, case.name)]
    record, verdicts, failures = read_record(), {}, 0
    with tempfile.TemporaryDirectory() as temporary:
        if not arguments.real:
            use_quick_compiler(temporary)
        for case, (verdict, reason) in run(arguments, cases, Path(temporary)):
            if verdict == "wrong" or (verdict == "refused" and case.name not in record):
                print(f"{verdict.upper()} {case.name}: {reason}", flush=True)
                failures += 1
            verdicts[case.name] = verdict
            record[case.name] = verdict, reason
    print(summary(list(verdicts.values())))
    if not arguments.real:
        print("over the ordinary types,", summary([verdicts[case.name] for case in cases if is_ordinary(case)]))
        record = {name: row for name, row in record.items() if row[0] != "passed"}
        write_record(record)
        write_page(every_case, record)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
