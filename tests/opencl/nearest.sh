#!/bin/sh
# The example with a part on each side runs as its README says.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_opencl
for file in nearest.tn distances.tn main.c; do
    cat "$root/examples/opencl/nearest/$file" >"$file"
done
awk '/^```/ {block++; next} block == 1' "$root/examples/opencl/nearest/README.md" >commands
exits 0 eval "$(cat commands)"
# The query (3.2, 0.9, 4.4) rounds to the lattice point (3, 1, 4).
says "point 314 is nearest"
grep -q "distances" generated/nearest.cl || fail "the distances are not measured on the device"
if grep -q "position_of_least" generated/nearest.cl; then fail "the scan is on the device"; fi
