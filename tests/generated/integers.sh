#!/bin/sh
# Every integer operation and conversion agrees with the interpreter on boundary values, without undefined behaviour.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

echo 'int main(void) { return 0; }' >empty.c
cc -fsanitize=undefined,float-cast-overflow empty.c || skip "cc has no sanitizer"

reals="0, -0.5, -1, 127.5, 128, -128.5, -129, 255.5, 256, 32768, -32769, 65536, 2147483520, 2147483648, -2147483904"
reals="$reals, 4294967296, 9223372036854775808.0, -9223372036854775808.0, 18446744073709551616.0, 3e38, inf, -inf, nan"

# Usage: write_program TYPE BITS EXTREME...
# There are six extremes. The values are weights, so the C compiler cannot work out the results beforehand.
write_program() {
    type=$1 bits=$2
    shift 2
    echo "kernel main() -> y: ${type}[30, 23, 12] loops {"
    echo "const v: ${type}[12] = [0, 1, 2, $((bits - 1)), $bits, $((bits + 1)), $1, $2, $3, $4, $5, $6];"
    echo "const singles: f32[23] = [$reals]; const doubles: f64[23] = [$reals];"
    echo "for i in 0..23 { for j in 0..12 { let a = v[i % 12]; let b = v[j];"
    row=0
    for value in 'a + b' 'a - b' 'a * b' 'a / b' 'a % b' 'a << b' 'a >> b' 'a & b' 'a | b' 'a ^ b' '!a' '-a' 'abs(a)' \
        'min(a, b)' 'max(a, b)' 'a < b' 'a >= b' 'a == b' 'bool(a)' 'i8(a)' 'u8(a)' 'i16(a)' 'u16(a)' 'i32(a)' \
        'u32(a)' 'u64(a) >> 32' 'f32(a)' 'f64(a)' 'singles[i]' 'doubles[i]'; do
        echo "y[$row, i, j] = $type($value);"
        row=$((row + 1))
    done
    echo "} } }"
}

write_program i8 8 -1 -2 -128 -127 126 127 >i8.tn
write_program i16 16 -1 -2 -32768 -32767 32766 32767 >i16.tn
write_program i32 32 -1 -2 -2147483648 -2147483647 2147483646 2147483647 >i32.tn
write_program i64 64 -1 -2 -9223372036854775808 -9223372036854775807 4294967296 9223372036854775807 >i64.tn
write_program u8 8 3 127 128 129 254 255 >u8.tn
write_program u16 16 256 32767 32768 32769 65534 65535 >u16.tn
write_program u32 32 65536 2147483647 2147483648 2147483649 4294967294 4294967295 >u32.tn
write_program u64 64 3 4294967296 9223372036854775807 9223372036854775808 18446744073709551614 \
    18446744073709551615 >u64.tn
CFLAGS="$strict_flags -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all" "$TENON" verify ./*.tn --target c
