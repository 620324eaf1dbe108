#!/bin/sh
# An ONNX model may keep its weights in other files, but only within its own folder.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

"$TENON_PYTHON" -B - "$example" <<'PYTHON'
import os, sys
import onnx

os.makedirs("model/data")
model = onnx.load(sys.argv[1])
onnx.save(model, "model/good.onnx", save_as_external_data=True, location="data/weights", size_threshold=0)
for name, key, value in [
    ("absolute", "location", os.path.abspath("model/data/weights")),
    ("parent", "location", "../outside"),
    ("link", "location", "link"),
    ("folder", "location", "data"),
    ("missing", "location", "nothing"),
    ("offset", "offset", "9" * 30),
    ("negative", "offset", "-4"),
    ("length", "length", "1"),
]:
    model = onnx.load("model/good.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == key:
                entry.value = value
    with open(f"model/{name}.onnx", "wb") as file:
        file.write(model.SerializeToString())
PYTHON
cp model/data/weights outside
ln -s ../outside model/link

tenon compile "$example" --name net -o inside
tenon compile model/good.onnx --name net -o beside
[ "$(sed '1,/\*\//d' inside/net_weights.c)" = "$(sed '1,/\*\//d' beside/net_weights.c)" ] || fail "the weights differ"
grep -qF "SHA-256 of \"data/weights\": $(sha256sum <outside | cut -c 1-64)" beside/net.h || fail "the data has no hash"

cp -R model cloned
echo 'version https://git-lfs.github.com/spec/v1' >cloned/data/weights
exits 1 tenon inspect cloned/good.onnx
says '"data/weights" is a Git LFS pointer'

refused() {
    if tenon inspect "model/$1.onnx" 2>message; then fail "$1.onnx was read"; fi
    grep -q "$2" message || fail "$1.onnx: $(cat message)"
}
for name in absolute parent link folder; do
    refused $name "within the model's folder"
done
refused missing "cannot read the external data"
refused offset "passes the end"
refused negative "must be a whole number"
refused length "truncated"
