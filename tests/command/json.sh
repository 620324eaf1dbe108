#!/bin/sh
# Every command's --json parses, whatever bytes the names hold.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_python
# As long as the "picture" that it replaces: a quote, a backslash, an escape, a byte that is not UTF-8, and an e-acute.
sed "s/picture/$(printf '"\\\\\033\377\303\251x')/g" "$example" >odd.onnx
odd_path=$(printf 'odd "\\\t\377')

parses() {
    exits "$@" --json
    "$TENON_PYTHON" -c 'import json; json.load(open("stdout", encoding="utf-8"), parse_constant=exit)'
}
parses 0 tenon compile odd.onnx -o "$odd_path"
parses 0 tenon build odd.onnx -o "$odd_path.so"
parses 0 tenon run odd.onnx -i "$samples/bag.npy"
parses 0 tenon bench odd.onnx
parses 1 tenon verify odd.onnx "$odd_path"
parses 0 tenon opt --list-passes
parses 0 tenon inspect odd.onnx
says "$(printf '"\\"\\\\\\u001b\\ufffd\303\251x"')"
exits 0 tenon inspect odd.onnx
says "$(printf '"\\??\303\251x: f32')"
