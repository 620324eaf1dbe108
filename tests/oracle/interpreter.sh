#!/bin/sh
# Every ONNX operator gives the oracles' results in the interpreter.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_python
"$TENON_PYTHON" -B "$root/tests/oracle/run_cases.py" --tenon "$TENON"
