#!/bin/sh
# A map is one launch, a scan launches its layers at each step, and a recursion stays on the host.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_opencl
cases=$root/tests/text/cases
exits 0 tenon compile "$cases/control_flow_map.tn" --target opencl -o map
[ "$(grep -c "__kernel" map/control_flow_map.cl)" -eq 1 ] || fail "the map is not one launch"
exits 0 tenon verify "$cases/control_flow_map.tn" --target opencl
exits 0 tenon verify "$cases/control_flow_scan.tn" --dim n=3 --target opencl

exits 1 tenon verify "$cases/recursion_error_too_deep.tn" --target opencl
says "a recursion went deeper than its max_depth"
