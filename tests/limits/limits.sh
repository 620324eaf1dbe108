#!/bin/sh
# Files past the limits of docs/limits.md are refused under a cap on memory, and those within them are not.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python
# shellcheck disable=SC3045
(ulimit -v 2097152 && tenon --version) || skip "tenon cannot start under a cap on memory, as with a sanitizer"

"$TENON_PYTHON" -B "$root/tests/limits/check.py" "$TENON"
