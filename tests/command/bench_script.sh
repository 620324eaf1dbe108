#!/bin/sh
# The benchmark runs to its end, and will not time a model that gives the wrong outputs.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_python
example_folder models/right
example_folder models/wrong
cat models/right/test_data_set_1/output_0.npy >models/wrong/test_data_set_0/output_0.npy

exits 0 "$TENON_PYTHON" "$root/tests/bench/bench.py" --tenon "$TENON" --rounds 1 models right
says "geometric mean"
exits 1 "$TENON_PYTHON" "$root/tests/bench/bench.py" --tenon "$TENON" --rounds 1 models wrong
says "wrong FAILED: tenon gives the wrong values"

exits 0 "$TENON_PYTHON" -B "$root/tests/bench/packed_call.py" --tenon "$TENON" --rounds 1
says "ns on libtenon_rt" ratio
exits 0 "$TENON_PYTHON" -B "$root/tests/bench/threads.py" --tenon "$TENON" --rounds 1 models/right
says "identical results"
