#!/bin/sh
# A seeded sample of the ONNX cases gives the oracles' results in generated code, which builds without warnings.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"
need_python

run_sample() {
    "$TENON_PYTHON" -B "$root/tests/oracle/run_cases.py" --tenon "$TENON" --rounds 4 "$@"
}

(export CFLAGS="$strict_flags" && run_sample --target c --seed 1 --sample 50)
run_sample --target native --seed 2 --sample 20
