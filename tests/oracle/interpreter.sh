#!/bin/sh
# Every ONNX operator gives the oracles' results in the interpreter.
if [ -z "${TENON_PYTHON:-}" ]; then
    echo "skipped: TENON_PYTHON does not name a Python with tests/requirements.txt"
    exit 77
fi
exec "$TENON_PYTHON" -B "$(dirname "$0")/run_cases.py" --tenon "$TENON"
