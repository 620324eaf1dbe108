#!/bin/sh
# The banner's hashes, compile --check, and files that an earlier generation left.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools sha256sum

# Usage: records GENERATED-FILE SOURCE
records() {
    grep -qxF " * SHA-256 of \"${2##*/}\": $(sha256sum <"$2" | cut -c 1-64)" "$1" || fail "$1 lacks the hash of $2"
}

model() {
    echo "fn net(x: f32[2], b: f32[2]) -> f32[2] { const w: f32[2] = [$1]; x * w + b }"
}

# Lengths on both sides of where SHA-256's padding needs another block.
for length in 119 120 127 128; do
    printf "%-${length}s" "$(model '1, 2')" >net.tn
    exits 0 tenon compile net.tn -o out
    records out/net.h net.tn
    records out/net_weights.c net.tn
done
if grep SHA-256 out/net.c; then fail "the code depends on the hash"; fi

zeros 8 | npy data/b.npy '<f4' 2,
echo 'kernel unused(a: f32[2]) -> b: f32[2] { b[i] = a[i]; }' >more.tn
exits 0 tenon compile net.tn --bind b=data/b.npy --with c=more.tn -o several
for source in net.tn data/b.npy more.tn; do records several/net.h $source; done
grep -m 1 SHA-256 several/net.h | grep -q net.tn || fail "the model's hash is not the first"

exits 1 tenon compile net.tn -o absent --check
says "absent/net.h is missing" "absent/net.c is missing" "absent/net_weights.c is missing" "without --check"
[ ! -e absent ] || fail "--check made the folder"

echo 'int mine;' | tee out/main.c >out/net_opencl.c
exits 0 tenon compile net.tn -o out --check
says "out is up to date"
exits 0 tenon compile net.tn -o out --check --json
says '"missing": [], "different": [], "left_over": [], "up_to_date": true}'
exits 0 tenon compile net.tn -o out
[ -f out/net_opencl.c ] || fail "a file of the user's was removed"
rm out/net_opencl.c

exits 1 tenon compile net.tn -o out --check --io-in-workspace
model '3, 4' >net.tn
cp -R out before
exits 1 tenon compile net.tn -o out --check --json
says '"missing": [], "different": ["out/net.h", "out/net_weights.c"], "left_over": [], "up_to_date": false}'
diff -r before out

exits 0 tenon compile net.tn -o out --binary-weights 0
exits 0 tenon compile net.tn -o out --binary-weights 0 --check
for change in 'cat; echo' 'head -c 7' 'tr @ A'; do
    rm -rf edited && cp -R out edited
    sh -c "$change" <out/net_weights.c.bin >edited/net_weights.c.bin
    exits 1 tenon compile net.tn -o edited --binary-weights 0 --check --json
    says '"different": ["edited/net_weights.c.bin"]'
done

# Other options leave files behind. Those of another model stay, whatever their names.
exits 0 tenon compile net.tn -o out --binary-weights 0 --target opencl-gpu
exits 0 tenon compile net.tn -o out --name net_self_test
exits 1 tenon compile net.tn -o out --check --json
says '"left_over": ["out/net_weights.c.bin", "out/net.cl", "out/net_opencl.c"]'
exits 0 tenon compile net.tn -o out
says "removed out/net_weights.c.bin" "removed out/net.cl" "removed out/net_opencl.c"
exits 0 tenon compile net.tn -o out --check
exits 0 tenon compile net.tn -o out --check --name net_self_test
(cd out && cc -c ./*.c)

exits 0 tenon compile net.tn -o tested --self-test
exits 1 tenon compile net.tn -o tested --check
says "tested/net_self_test.c is left over"
exits 0 tenon compile net.tn -o tested
[ ! -e tested/net_self_test.c ] || fail "the self-test stayed behind"

# A binary file is tenon's only if the weights name it.
echo mine >out/net_weights.c.bin
exits 0 tenon compile net.tn -o out
[ -f out/net_weights.c.bin ] || fail "a file of the user's was removed"
