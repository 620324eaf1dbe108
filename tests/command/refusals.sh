#!/bin/sh
# Bad models and inputs get exit status 1 and a message that names the cause.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

exits 1 tenon compile absent.onnx -o out
says absent.onnx "No such file"
mkdir folder.onnx
exits 1 tenon compile folder.onnx -o out
says folder.onnx "is a folder"
: >empty.onnx
exits 1 tenon compile empty.onnx -o out
says empty.onnx
for size in 1 100 5000 100000; do
    head -c $size "$example" >cut.onnx
    exits 1 tenon compile cut.onnx -o out
    says cut.onnx truncated
done
for size in 8 100 5000; do
    head -c $size "$root/examples/firmware/fashion_int8.tflite" >cut.tflite
    exits 1 tenon compile cut.tflite -o out
    says cut.tflite truncated
done
cat "$example" >other.tflite
exits 1 tenon compile other.tflite -o out
says other.tflite "an ONNX model"
sed 's/Softmax/Hardmix/; s/MaxPool/MixPool/g' "$example" >strange.onnx
exits 1 tenon compile strange.onnx -o out
says strange.onnx Hardmix MixPool
[ ! -e out ] || fail "a refused model wrote something"

zeros 3024 | npy narrow.npy '<f4' '1, 1, 28, 27'
zeros 784 | npy bytes.npy '|u1' '1, 1, 28, 28'
head -c 1000 "$samples/bag.npy" >cut.npy
for engine in --interpret --target=native; do
    exits 1 tenon run "$example" $engine -i narrow.npy
    says narrow.npy picture "1, 1, 28, 27" "1, 1, 28, 28"
    exits 1 tenon run "$example" $engine -i bytes.npy
    says bytes.npy u8 f32
done
exits 1 tenon run "$example" -i cut.npy
says cut.npy
exits 1 tenon run "$example" -i absent.npy
says absent.npy "No such file"
exits 1 tenon run "$example"
says '"picture"' "f32[1, 1, 28, 28]"
exits 1 tenon run "$example" -i "photo=$samples/bag.npy"
says photo picture
exits 1 tenon run "$example" -i "$samples/bag.npy" -i "$samples/bag.npy"
says "takes 1 input"

# An index that is out of range is the input's fault, in generated code as in the interpreter.
echo 'fn pick(table: u8[4], at: i32[1]) -> u8[1] { gather(table, at, axis = 0) }' >pick.tn
zeros 4 | npy table.npy '|u1' '4,'
printf '\4\0\0\0' | npy past.npy '<i4' '1,'
exits 1 tenon run pick.tn -i table.npy -i past.npy
says "pick_run returned status" --interpret
exits 1 tenon run pick.tn -i table.npy -i past.npy --interpret
says index
