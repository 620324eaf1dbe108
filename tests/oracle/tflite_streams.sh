#!/bin/sh
# The published models with state equal TFLite Micro bit for bit over 100 calls. `make sweep-state` tries every target.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python
need_models
need_tools arm-none-eabi-gcc qemu-system-arm

"$TENON_PYTHON" -B "$root/tests/oracle/tflite_state.py" --seeds 0 --published --options=--io-in-workspace cortex-m4
CFLAGS=-O0 "$TENON_PYTHON" -B "$root/tests/oracle/tflite_state.py" --seeds 0 --layers native
