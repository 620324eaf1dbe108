#!/bin/sh
# One library of a published model, on tvm-ffi and on libtenon_rt.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=model.sh
. "$root/tests/packed/model.sh"

need_python
need_models
check_on_both_runtimes "$TENON_MODELS/mnist8"
