#!/bin/sh
# One build serves every size that a model can take, and refuses the others.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

"$TENON_PYTHON" -B "$root/tests/oracle/run_time_sizes.py" --tenon "$TENON" --skip slices
