#!/bin/sh
# Generated modules in the real apache-tvm-ffi package, with nothing preloaded.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=model.sh
. "$root/tests/packed/model.sh"

need_python
example_folder fashion
check_on_both_runtimes fashion

for name in twice square fourth_power; do
    tenon build "$root/examples/packed/$name.tn" --api packed -o $name.so
done
tenon build "$root/tests/packed/programs.tn" --entry echo_u8 --api packed -o echo_u8.so
exits 0 "$TENON_PYTHON" -B "$root/tests/packed/callbacks.py"
exits 0 "$TENON_PYTHON" "$root/examples/packed/call_module.py" ./twice.so
says "[2. 4. 6. 8.]"
