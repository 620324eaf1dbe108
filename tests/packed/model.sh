# shellcheck shell=sh disable=SC2086,SC2154
# shellcheck source=../runtime/build.sh
. "$root/tests/runtime/build.sh"

# Takes a folder in ONNX's test layout, then any options.
check_on_both_runtimes() {
    folder=$1
    shift
    cc $strict "$root/tests/packed/run_model.c" "$runtime"/*.c -rdynamic -pthread -ldl -o run_model
    tenon build "$folder/model.onnx" --api packed "$@" -o model.so
    exits 0 "$TENON_PYTHON" "$root/tests/packed/both_runtimes.py" ./model.so "$folder"
}
