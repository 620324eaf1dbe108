#!/bin/sh
# New weights leave the code as it was, and a new layer leaves the other layers' functions, for float and int8 alike.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

"$TENON_PYTHON" -B "$root/tests/generated/small_diffs.py" "$TENON"
