#!/bin/sh
# A short run of the training example learns, and its program asks for no memory.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

[ -d "${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}" ] || skip "dataset-fashion-mnist is not installed"
exits 0 "$root/examples/train/train.sh" "$TENON" trained 64
awk '/^step/ {last = $6; if (!first) first = $6} /^test accuracy/ {accuracy = $3 + 0}
     END {exit !(last < first / 2 && accuracy > 60)}' stdout || fail "it does not learn"
nm -u trained/train >symbols
grep -q fread symbols || fail "nm lists nothing"
if grep -E 'alloc|memalign|mmap|brk' symbols; then fail "it uses the heap"; fi

mkdir empty
exits 1 trained/train empty
says train-images-idx3-ubyte
