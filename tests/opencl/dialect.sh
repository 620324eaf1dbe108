#!/bin/sh
# Every elementwise operation on every type agrees with the interpreter at its edges, in OpenCL C without warnings.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools clang
kernels=$root/tests/opencl/kernels

# Usage: rows OUTPUT LAST-INDEX BEFORE AFTER VALUE...
rows() {
    output=$1 index=$2 before=$3 after=$4 row=0
    shift 4
    for value; do
        echo "${output}[$row, i, $index] = $before$value$after;"
        row=$((row + 1))
    done
}

# Usage: integers TYPE BITS EXTREME...
# There are six extremes. `max` and `min` on the narrow types must not become OpenCL's overloaded functions.
integers() {
    type=$1 bits=$2
    shift 2
    echo "const ${type}_edges: ${type}[12] = [0, 1, 2, $((bits - 1)), $bits, $((bits + 1)), $1, $2, $3, $4, $5, $6];"
    echo "for j in 0..12 { let a = ${type}_edges[i % 12]; let b = ${type}_edges[j];"
    rows "${type}_results" j "$type(" ')' 'a + b' 'a - b' 'a * b' 'a / b' 'a % b' 'a << b' 'a >> b' 'a & b' 'a | b' \
        'a ^ b' '!a' '-a' 'abs(a)' 'min(a, b)' 'max(a, b)' "max(a, $3)" "min($6, a)" 'a < b' 'a >= b' "a == $3" 'bool(a)' \
        'i8(a)' 'u8(a)' 'i16(a)' 'u16(a)' 'i32(a)' 'u32(a)' 'u64(a) >> 32' 'f32(a)' 'f64(a)' 'singles[i]' 'doubles[i]'
    echo "}"
}

# Usage: reals OUTPUT LAST-INDEX BEFORE AFTER
reals() {
    rows "$@" 'a + b' 'a - b' 'a * b' 'a / b' 'a % b' 'min(a, b)' 'max(a, b)' '-a' 'abs(a)' 'pow(a, b)' 'exp(a)' \
        'expm1(a)' 'log(a)' 'log1p(a)' 'sqrt(a)' 'erf(a)' 'sin(a)' 'cos(a)' 'tan(a)' 'asin(a)' 'acos(a)' 'atan(a)' \
        'sinh(a)' 'cosh(a)' 'tanh(a)' 'asinh(a)' 'acosh(a)' 'atanh(a)' 'floor(a)' 'ceil(a)' 'rint(a)' \
        'select(a < b, a, b)' 'select(a != b, b, a)' 'max(a, 0)' 'min(a, 2)' 'pow(a, -inf)' 'a + inf' 'min(a, nan)'
}

# The tolerance is a fraction of an output's largest finite value, so finite results are kept small.
squashed='(let r = '
squashed_end='; select(abs(r) < inf, min(max(r, -8), 8), r))'

floats() {
    echo "for j in 0..12 { let a = $1(edges[i % 12]); let b = $1(edges[j]);"
    reals "$1_results" j "$squashed" "$squashed_end"
    echo "}"
}

limits="0, -0.5, -1, 127.5, 128, -128.5, -129, 255.5, 256, 32768, -32769, 65536, 2147483520, 2147483648, -2147483904"
limits="$limits, 4294967296, 9223372036854775808.0, -9223372036854775808.0, 18446744073709551616.0, 3e38, inf, -inf, nan"
# Ties, subnormals and the greatest values of f16, bf16 and f8e4m3.
ties="2049, 2051, 65504, 65519, 65520, 2.98023224e-8, 3e-8, 8.94069672e-8, 6.1e-5, -257, 259, 1.00390625, 17, 19, 448"
ties="$ties, 464, 465, 0.0009765625, 0.0029296875, -0.015, inf, -inf, nan"

# Usage: program FLOAT-TYPE...
# One launch, since a device takes long to build each.
program() {
    printf 'kernel main() -> (flags: bool[7, 23, 3], rounded: i64[3, 23, 2], vector_results: f32[38, 23, 12]'
    for type in i8 i16 i32 i64 u8 u16 u32 u64; do printf ', %s' "${type}_results: ${type}[32, 23, 12]"; done
    for type; do printf ', %s' "${type}_results: ${type}[38, 23, 12]"; done
    echo ") loops {"
    echo "const singles: f32[23] = [$limits]; const doubles: f64[23] = [$limits]; const ties: f32[23] = [$ties];"
    echo "const edges: f32[12] = [0, -0.0, 0.5, 1, -1, 2.5, -3.5, 100, -1e-3, inf, -inf, nan];"
    echo "const truths: bool[3] = data 1;"
    echo "for i in 0..23 blockIdx.x {"
    integers i8 8 -1 -2 -128 -127 126 127
    integers i16 16 -1 -2 -32768 -32767 32766 32767
    integers i32 32 -1 -2 -2147483648 -2147483647 2147483646 2147483647
    integers i64 64 -1 -2 -9223372036854775808 -9223372036854775807 4294967296 9223372036854775807
    integers u8 8 3 127 128 129 254 255
    integers u16 16 256 32767 32768 32769 65534 65535
    integers u32 32 65536 2147483647 2147483648 2147483649 4294967294 4294967295
    integers u64 64 3 4294967296 9223372036854775807 9223372036854775808 18446744073709551614 18446744073709551615
    for type; do floats "$type"; done
    echo "for j in 0..12 vectorized { let a = edges[j]; let b = edges[i % 12];"
    reals vector_results j "$squashed" "$squashed_end"
    echo "} for j in 0..3 { let a = truths[i % 3]; let b = truths[j];"
    rows flags j '' '' 'a & b' 'a | b' 'a ^ b' '!a' 'a == b' 'u8(a) == 1' 'select(a, b, !b)'
    echo "}"
    rows rounded 0 'i64(f64(' '(ties[i])) * 1073741824)' f16 bf16 f8e4m3
    rows rounded 1 '(let r = ' '(ties[i]); i64(r != r))' f16 bf16 f8e4m3
    echo '} } data 1 = "AAGA";'
}
program f32 f64 f16 bf16 >operations.tn

for source in operations.tn "$kernels"/*.tn; do
    # shellcheck disable=SC2046
    tenon compile "$source" --target opencl-gpu --name net -o out $(sed -n '1s/^# options://p' "$source")
    clang -x cl -cl-std=CL1.2 -Wall -Wextra -Werror -fsyntax-only out/net.cl
done

echo "== Only doubles need an extension, and only opencl-gpu has images."
tenon compile "$kernels/vectors.tn" --target opencl-gpu --name net -o out
clang -x cl -cl-std=CL1.2 -Xclang -cl-ext=-cl_khr_fp64,-cl_khr_fp16 -Werror -fsyntax-only out/net.cl
tenon compile "$kernels/textures.tn" --target opencl-gpu --name net -o out
[ "$(grep -c write_imagef out/net.cl)" -eq 3 ] || fail "the three textures are not images"
tenon compile "$kernels/textures.tn" --target opencl-cpu256 --name net -o out
if grep image2d_t out/net.cl; then fail "a CPU device has images"; fi

for lanes in 3 32; do
    echo "kernel main(x: f32[32]) -> y: f32[1] loops { for i in 0..1 blockIdx.x {
        y[i] = across(x[ramp(0, 1, $lanes, lanes = $lanes)], combiner = add); } }" >width.tn
    exits 1 tenon compile width.tn --target opencl-gpu -o out
    says "2, 4, 8 or 16 lanes, not $lanes"
done

# Usage: checked LAST-STATEMENT
checked() {
    echo "kernel main() -> y: i64[3] loops { const k: i64[3] = [1, -5000000000, 2]; for i in 0..3 threadIdx.x {
        barrier shared; assert k[i] < 3, \"too large\"; assert k[i] >= 0, \"this is below zero:\", index(k[i]);
        y[i] = k[i]; $1 } }"
}
checked 'barrier shared;' >checked.tn
exits 1 tenon compile checked.tn --target opencl-gpu -o out
says 'cannot stop for "too large" while its group may wait for it at a barrier'

need_opencl
need_tools oclgrind
runs_clean "$TENON" verify operations.tn --target opencl-gpu
program f32 >fewer.tn
tenon verify fewer.tn "$kernels/vectors.tn" "$kernels/textures.tn" --target opencl-gpu

checked '' >checked.tn
exits 1 oclgrind "$TENON" run checked.tn --target opencl-gpu
says 'this is below zero: -5000000000'
