# shellcheck shell=sh disable=SC2034
# What the shell tests share. Each runs in an empty folder of its own, and stops at its first failure.
set -eu
unset CC CFLAGS
export LC_ALL=C
# A sanitizer's report must not pass for a refusal, which also exits with 1.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99

root=$(cd "$(dirname "$0")/../.." && pwd)
example=$root/examples/fashion/fashion.onnx
samples=$root/examples/fashion/samples
published_models="mnist8 tiny_ad_f32 tiny_kws_f32 tiny_ic_f32 tiny_vww_f32 ultraface"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

tenon() {
    "$TENON" "$@"
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

need_tools() {
    for tool; do
        command -v "$tool" >/dev/null || skip "$tool is not installed"
    done
}

need_python() {
    [ -n "${TENON_PYTHON:-}" ] || skip "TENON_PYTHON does not name a Python with tests/requirements.txt"
}

need_models() {
    [ -d "${TENON_MODELS:-}" ] || skip "TENON_MODELS does not name a folder of models"
}

need_thread_sanitizer() {
    echo 'int main(void) { return 0; }' >empty.c
    { clang -fsanitize=thread empty.c -o empty && ./empty; } || skip "ThreadSanitizer does not work here"
}

# Generated code needs OpenCL's headers and loader to build, and a driver to run.
need_opencl() {
    printf '%s\n' '#define CL_TARGET_OPENCL_VERSION 120' '#include <CL/cl.h>' \
        'int main(void) { cl_uint count = 0; return clGetPlatformIDs(0, 0, &count) || !count; }' >opencl-probe.c
    { cc opencl-probe.c -o opencl-probe -lOpenCL && ./opencl-probe; } || skip "OpenCL or a driver is not installed"
    rm opencl-probe.c opencl-probe
}

# Usage: exits STATUS COMMAND...
# Runs a command, whose output `says` then looks at.
exits() {
    expected_status=$1 status=0
    shift
    echo "+ $*"
    "$@" >stdout 2>stderr || status=$?
    cat stdout stderr
    [ "$status" -eq "$expected_status" ] || fail "the exit status is $status, not $expected_status"
}

# Runs a command under Oclgrind, which exits with 0 whatever it reports.
runs_clean() {
    rm -f oclgrind.log
    exits 0 oclgrind --data-races --log "$PWD/oclgrind.log" "$@"
    [ -f oclgrind.log ] || fail "nothing ran on Oclgrind"
    [ ! -s oclgrind.log ] || fail "Oclgrind reports: $(head -n 20 oclgrind.log)"
}

says() {
    for phrase; do
        cat stdout stderr | grep -qF -- "$phrase" || fail "the output lacks: $phrase"
    done
}

# The number that the last command's JSON gives last for a key.
json_number() {
    sed -n "s/.*\"$1\": \([0-9][0-9]*\).*/\1/p" stdout | tail -n 1
}

# Usage: npy FILE DESCR SHAPE
# Writes a .npy file whose data is standard input.
npy() {
    mkdir -p "$(dirname "$1")"
    printf '\223NUMPY\1\0\166\0%-117s\n' "{'descr': '$2', 'fortran_order': False, 'shape': ($3), }" >"$1"
    cat >>"$1"
}

zeros() {
    head -c "$1" /dev/zero
}

# Makes a folder in ONNX's test layout from the example, whose expected outputs are ONNX Runtime's.
example_folder() {
    set_number=0
    for sample in "$samples"/*.npy; do
        mkdir -p "$1/test_data_set_$set_number"
        cat "$sample" >"$1/test_data_set_$set_number/input_0.npy"
        cat "$samples/../expected/${sample##*/}" >"$1/test_data_set_$set_number/output_0.npy"
        set_number=$((set_number + 1))
    done
    cat "$example" >"$1/model.onnx"
}
