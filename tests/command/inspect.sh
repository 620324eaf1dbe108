#!/bin/sh
# The inspect and opt commands.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

exits 0 tenon inspect "$example"
says "picture: f32[1, 1, 28, 28]" "probabilities: f32[1, 10]" conv1 hidden "live at once"

exits 0 tenon inspect "$example" --target c --json
says '"conv2"' '"relu2"'
[ "$(json_number multiply_adds)" -eq $((28 * 28 * 9 * 16 + 14 * 14 * 9 * 16 * 32 + 7 * 7 * 9 * 32 * 32 + 288 * 64 + 64 * 10)) ] ||
    fail "the multiply-adds are not those of three convolutions and two dense layers"
[ "$(json_number weight_bytes)" -ge $((4 * 33194)) ] || fail "some weights are not counted"
workspace=$(json_number workspace_bytes)
exits 0 tenon compile "$example" -o out
grep -qE "FASHION_WORKSPACE_BYTES $workspace\b" out/fashion.h

# The text after the first pass is the same whether opt or --print-after gives it, and it still computes the model.
exits 0 tenon opt --list-passes
first_pass=$(sed -n '1s/ .*//p' stdout)
example_folder text
rm text/model.onnx
exits 0 tenon opt "$example" --passes "$first_pass" -o text/model.tn
exits 0 tenon verify --interpret text
tenon opt "$example" --passes "$first_pass" --print-after "$first_pass" >printed.tn 2>traced
cmp printed.tn text/model.tn
sed '1d; $d' traced | cmp - printed.tn
exits 2 tenon opt text/model.tn --passes polish
says '"polish"' --list-passes

# On a device, x and then the result share one buffer of 64 floats, and the product has another.
cat >device.tn <<'END'
fn main(x: f32[8, 8]) -> f32[8] { reduce(matmul(x, x), combiner = add, axes = [1]) }
END
exits 0 tenon inspect device.tn --target opencl-gpu
says "device:    512 bytes"
