#!/bin/sh
# A file of the wrong kind is named for what it is, whatever its extension.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

echo 'fn net(x: f32[2]) -> f32[2] { -x }' >net.tn

# Usage: named WHAT WAY-OUT <CONTENTS
named() {
    cat >contents
    for extension in onnx tflite jaxpr tn bin; do
        cat contents >model.$extension
        exits 1 tenon compile model.$extension -o out
        says "model.$extension: the file is $1" "$2"
    done
    for extension in npy pb; do
        cat contents >tensor.$extension
        exits 1 tenon run net.tn -i tensor.$extension
        says "tensor.$extension: the file is $1"
    done
}

# The start of an archive whose first member has this name.
zip_of() {
    printf 'PK\3\4' && zeros 26 && printf %s "$1"
}

named empty download </dev/null
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 12\n' 0 | named "a Git LFS pointer" "git lfs pull"
printf '\n\n<!DOCTYPE html>\n<html lang="en"></html>\n' | named "a web page" download
printf '\357\273\277<html><body>404</body></html>' | named "a web page" download
echo '{ "error": "not found" }' | named JSON download
zip_of net/model.onnx | named "a zip archive" unpack
zip_of archive/data.pkl | named "a PyTorch checkpoint" torch.onnx.export
{ zip_of net/data/0 && zeros 100000 && printf net/constants.pkl; } | named "a PyTorch checkpoint" torch.onnx.export
printf '\200\2\212\12\154\374\234\106\371\40\152\250\120\31.' | named "a PyTorch checkpoint" torch.onnx.export
printf '\200\4\225\5\0\0\0\0\0\0\0' | named "a Python pickle" ONNX
zip_of arr_0.npy | named "a NumPy .npz archive" "no graph"
zip_of model.weights.h5 | named "a Keras model" TFLiteConverter
printf '\211HDF\r\n\32\n' | named "an HDF5 file" TFLiteConverter
printf '<\0\0\0\0\0\0\0{"w":{}}' | named "a safetensors file" "no graph"
printf 'GGUF\3\0\0\0' | named "a GGUF file" "no graph"
gzip <net.tn | named "a gzip archive" gunzip

cat "$example" >onnx.tflite
exits 1 tenon compile onnx.tflite -o out
says "is an ONNX model; rename it to end in .onnx"
cat "$root/examples/firmware/fashion_int8.tflite" >tflite.onnx
exits 1 tenon compile tflite.onnx -o out
says "is a TFLite model; rename it to end in .tflite"
exits 1 tenon compile "$samples/bag.npy" -o out
says "is a NumPy array, not a model"
exits 1 tenon run net.tn -i "$example"
says "is an ONNX model, not a tensor"
exits 1 tenon compile "$samples" -o out
says "is a folder; name the .onnx"
[ ! -e out ] || fail "a refused model wrote something"
