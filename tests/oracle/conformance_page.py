"""Writes docs/conformance.md."""

import re
from collections import Counter, defaultdict

import onnx
from backend import PAGE, RECOMPUTED, claimed_operators, is_ordinary, used_operators

TEMPLATE = """\
# ONNX operators and conformance

`make conformance` writes this page. It compiles each backend case of `onnx` {version} to C for the target `c`, builds \
it with `-O0`, and runs it.

| Cases | Count | Passed | Refused clearly | Wrong |
|---|---:|---:|---:|---:|
{totals}

- The cases are those of the suites `node`, `pytorch-converted`, `pytorch-operator` and `simple`.
- A case is ordinary if all its inputs and outputs are plain tensors of bool, 8- to 64-bit integers, float16, \
bfloat16, float32 or float64.
- `tenon verify` compares the outputs. Integers must be equal, quantised ones too. Floats must be within 1e-4 of the \
output's largest magnitude, or 2^-10 for float16 and 2^-7 for bfloat16.
- An input that decides a shape is bound to its value, as with `tenon run`.
- A crash, a failed build or a run-time error counts as wrong.

```sh
make conformance                    # fails if a case is wrong, or passed before and no longer does
make conformance ONLY=attention     # the cases whose names match; the others keep their verdicts
make conformance-real               # the suite `real`: nine large networks with constant weights, not counted here
```

`tests/oracle/not_passing.tsv` records the cases that do not pass. `make check` requires all the others to pass in the \
interpreter, and a seeded sample of them as compiled C.

## Operators

These are the operators that tenon has, with the ordinary cases that use each. [Models and tensors](models.md) gives \
their behaviour and limits.

| Operator | Cases | Passed |
|---|---:|---:|
{operators}

## Ordinary cases that do not pass

{ordinary}

## Other cases that do not pass

{others}

## Expected outputs that are replaced

| Cases | Why |
|---|---|
{recomputed}
"""


def short_name(case):
    return f"`{case.name.split('test_', 1)[1]}`"


def totals_row(title, cases, record):
    counts = Counter(record[case.name][0] if case.name in record else "passed" for case in cases)
    passed = f"{counts['passed']:,} ({counts['passed'] / len(cases):.1%})"
    return f"| {title} | {len(cases):,} | {passed} | {counts['refused']} | {counts['wrong']} |"


def operator_rows(cases, record):
    using, passing = Counter(), Counter()
    for case in cases:
        using.update(used_operators(case.model.graph))
        if case.name not in record:
            passing.update(used_operators(case.model.graph))
    return "\n".join(f"| `{name}` | {using[name]} | {passing[name]} |" for name in sorted(claimed_operators()))


def cause(message):
    """A message without its place and its way out, so that cases with one cause share a row."""
    message = re.sub(r'^(node|input|output|initialiser) "[^"]*"( \(\w+\))?: | \(node "[^"]*"\)', "", message)
    return message.split("; ")[0].replace("|", "\\|")


def failure_table(cases, record):
    groups = defaultdict(list)
    for case in cases:
        if case.name in record:
            verdict, message = record[case.name]
            groups[verdict, cause(message)].append(short_name(case))
    rows = [f"| {verdict} | {reason} | {' '.join(names)} |" for (verdict, reason), names in sorted(groups.items())]
    return "\n".join(["| Verdict | Reason | Cases |", "|---|---|---|", *rows])


def recomputed_rows(cases):
    for pattern, _, reason in RECOMPUTED:
        yield f"| {' '.join(short_name(case) for case in cases if re.search(f'{pattern}$', case.name))} | {reason} |"


def write_page(cases, record):
    ordinary = [case for case in cases if is_ordinary(case)]
    text = TEMPLATE.format(
        version=onnx.__version__,
        totals="\n".join([totals_row("Ordinary", ordinary, record), totals_row("All", cases, record)]),
        operators=operator_rows(ordinary, record),
        ordinary=failure_table(ordinary, record),
        others=failure_table([case for case in cases if not is_ordinary(case)], record),
        recomputed="\n".join(recomputed_rows(cases)),
    )
    PAGE.write_text(text)
