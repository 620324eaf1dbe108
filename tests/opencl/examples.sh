#!/bin/sh
# The matmul and the softmax run as their README says, and do what their comments say.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_opencl
for file in matmul.tn softmax.tn; do
    cat "$root/examples/opencl/$file" >"$file"
done
awk '/^```/ {block++; next} block == 1' "$root/examples/opencl/README.md" | sed 's/$/ || exit/' >commands
exits 0 eval "$(cat commands)"
says "ok   matmul.tn" "ok   softmax.tn"
[ "$(grep -c "__kernel" generated/softmax.cl)" -eq 1 ] || fail "the softmax is not one launch"
grep -q "__local float tree\[64\]" generated/softmax.cl || fail "the softmax has no tree in shared memory"

exits 0 tenon compile matmul.tn --target opencl-gpu -o tiled
for tile in "a_tile\[32\]\[8\]" "b_tile\[8\]\[32\]"; do
    grep -q "__local float $tile" tiled/matmul.cl || fail "the matmul has no $tile in shared memory"
done
