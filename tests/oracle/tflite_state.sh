#!/bin/sh
# Seeded TFLite models with state or control flow give what TFLite Micro does, call after call.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

"$TENON_PYTHON" -B "$root/tests/oracle/tflite_state.py" --seeds 4 interpreter
CFLAGS=-O0 "$TENON_PYTHON" -B "$root/tests/oracle/tflite_state.py" native
