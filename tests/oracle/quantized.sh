#!/bin/sh
# Quantised ONNX networks run as integer layers, and give ONNX Runtime's outputs.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

"$TENON_PYTHON" -B "$root/tests/oracle/quantized_networks.py" --tenon "$TENON" interpreter native
