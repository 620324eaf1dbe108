#!/bin/sh
# Every TFLite operator gives the oracles' results in the interpreter, and a seeded sample does in generated code, which
# builds without warnings. Untidy files are read, and broken ones refused.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=../generated/checks.sh
. "$root/tests/generated/checks.sh"
need_python

"$TENON_PYTHON" -B "$root/tests/oracle/tflite_files.py" "$TENON"
"$TENON_PYTHON" -B "$root/tests/oracle/run_tflite.py" --tenon "$TENON" interpreter
CFLAGS=$strict_flags "$TENON_PYTHON" -B "$root/tests/oracle/run_tflite.py" --tenon "$TENON" --sample 20 c
