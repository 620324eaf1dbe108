"""Checks that tenon takes files within its limits, and refuses others clearly, in 2 GiB and seconds of CPU time."""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))

from limit_cases import CASES, GIB

CPU_SECONDS = 20


def cap_resources():
    resource.setrlimit(resource.RLIMIT_AS, (2 * GIB, 2 * GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write(case, folder):
    contents, path = case.contents(), folder / case.file
    if callable(contents):
        contents(path)
    else:
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def holds(case, tenon, folder):
    """Its standard input is a pipe without end."""
    command = [tenon, *case.command.format(case.file).split()]
    before = cpu_seconds_of_children()
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as zeros:
        options = {"cwd": folder, "stdin": zeros.stdout, "capture_output": True, "preexec_fn": cap_resources}
        done = subprocess.run(command, check=False, **options)
    message = done.stderr.decode(errors="replace")
    if case.refusal:
        is_right = done.returncode == 1 and any(part in message for part in case.refusal.split("|"))
    else:
        is_right = done.returncode == 0
    seconds = cpu_seconds_of_children() - before
    verdict, first_line = "ok  " if is_right else "FAIL", message.partition("\n")[0]
    print(f"{verdict} {seconds:5.2f} s  {case.file}: {done.returncode} {first_line}")
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", type=Path)
    parser.add_argument("--slow", action="store_true", help="also the cases that take seconds")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose files match")
    arguments = parser.parse_args()
    cases = [case for case in CASES if re.search(arguments.only, case.file) and (arguments.slow or not case.is_slow)]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            write(case, Path(scratch))
            failures += not holds(case, arguments.tenon.resolve(), Path(scratch))
    print(f"{len(cases)} cases: {failures} failed")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
