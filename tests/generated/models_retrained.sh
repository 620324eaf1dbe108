#!/bin/sh
# New weights leave the code of published models as it was.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_models
need_python

check_retrained() {
    "$TENON_PYTHON" "$root/tests/generated/retrain.py" "$1/model.onnx" retrained/model.onnx
    check_new_weights "$1" retrained/model.onnx
}
mkdir retrained
on_published_models check_retrained
