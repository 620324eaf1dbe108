#!/bin/sh
# --ram-limit, and outputs that overlap their inputs.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

least_limit() {
    exits 1 tenon inspect "$@" --ram-limit 0 >/dev/null
    sed -n 's/.*the least that it can reach is --ram-limit \([0-9]*\):.*/\1/p' stderr
}

workspace_bytes() {
    sed -n 's/^#define [A-Z]*_WORKSPACE_BYTES \([0-9]*\)$/\1/p' "$1"
}

# The least limit gives ONNX Runtime's results, and one byte less is refused.
example_folder fashion
least=$(least_limit "$example" --target c)
exits 0 tenon verify fashion --target c --ram-limit "$least"
exits 1 tenon compile "$example" --ram-limit $((least - 1)) -o refused
says "does not fit in $((least - 1)) bytes" "--ram-limit $least:"
[ ! -e refused/fashion.c ] || fail "a refused model left its code"

exits 0 tenon compile "$example" --io-in-workspace -o whole
exits 0 tenon compile "$example" --ram-limit "$least" -o strips
[ "$(workspace_bytes strips/fashion.h)" -lt "$least" ] || fail "the workspace leaves no room for the stack"
[ "$least" -lt $(($(workspace_bytes whole/fashion.h) / 2)) ] || fail "strips save less than half"
grep -q FASHION_INPUT_0_OFFSET strips/fashion.h || fail "the input is not in the workspace"
grep -q "ram-limit $least" strips/fashion.c || fail "the banner does not record the limit"
! grep -qE 'NOINLINE void (slice|concat|strips)' strips/fashion.c || fail "strips are copied"

# A file of schedules names the uncut layers.
exits 0 tenon schedule "$example" --target c -o schedules.tn
exits 0 tenon compile "$example" --ram-limit "$least" --schedule schedules.tn -o scheduled

# A state counts, and strips may read it.
cat >stream.tn <<'END'
state past: i32[40, 1] = 3;

fn stream(x: i32[40, 1], gain: i32[64], past: i32[40, 1]) -> (i32[38], i32[40, 1]) {
    let wide = window(broadcast(x - past, shape = [40, 1, 64], axes = [0, 1]) * gain, combiner = max, sizes = [3, 1, 1]);
    (reduce(wide, combiner = min, axes = [1, 2]), x)
}
END
least=$(least_limit stream.tn --target c)
says "160 of state"
[ "$least" -lt $((40 * 64 * 4 / 2)) ] || fail "the wide tensors are not cut"
exits 0 tenon verify stream.tn --target c --ram-limit "$least"

# Only the two pointers that overlap lose restrict, and on a host only under a limit.
cat >pool.tn <<'END'
fn pool(x: i8[64, 16], gain: i8[16]) -> i8[62, 16] {
    window(x, combiner = max, sizes = [3, 1]) * gain
}
END
exits 0 tenon compile pool.tn --io-in-workspace -o apart
! grep -q overlap apart/pool.c || fail "a host overlaps tensors without a limit"
for options in "--target cortex-m0 --io-in-workspace" "--ram-limit 100000"; do
    # shellcheck disable=SC2086
    exits 0 tenon compile pool.tn $options -o close
    [ "$(workspace_bytes close/pool.h)" -le $((64 * 16 + 16)) ] || fail "the output does not lie on the input"
    exits 0 cat close/pool.c
    says "The output may overlap input_a," "const int8_t *input_a," "const int8_t *restrict input_b" "int8_t *output"
done
exits 0 tenon verify pool.tn --ram-limit 100000

exits 2 tenon compile pool.tn --ram-limit 4k -o out
says '--ram-limit: "4k" is not a whole number'
exits 2 tenon compile pool.tn --ram-limit 4000 --threads 2 -o out
says "leave out --threads"
exits 2 tenon compile pool.tn --ram-limit 4000 --api packed -o out
says "--ram-limit needs --api unpacked"
exits 2 tenon compile pool.tn --ram-limit 4000 --target opencl-gpu -o out
says "leave out the device"

# What a board measures is within the limit: with the C library's statics, and for a published model.
need_tools arm-none-eabi-gcc qemu-system-arm
fits_on_board() {
    exits 0 tenon bench "$1" --target cortex-m4 --ram-limit "$2" --json
    [ "$(json_number ram_bytes)" -le "$2" ] || fail "bench measures more RAM than the limit"
}
fits_on_board "$example" "$(least_limit "$example" --target cortex-m4)"
if [ -d "${TENON_MODELS:-}/tiny_vww_int8" ]; then
    exits 0 tenon verify "$TENON_MODELS/tiny_vww_int8" --target cortex-m4 --ram-limit 36000
fi
