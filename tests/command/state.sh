#!/bin/sh
# Models with state, and the scales of quantised tensors.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

# The total can be updated in place. The window is copied, since it is read at other positions than it is written.
cat >stream.tn <<'END'
state total: i32[2] = 100;
state window: i8[3] = [1, 2, 3];

@properties("x.scale" = "0.25", "x.zero_point" = -3, "oldest.scale" = "0.001")
fn stream(x: i8[1], total: i32[2], window: i8[3]) -> (oldest: i8[1], sum: i32[2], i32[2], i8[3]) {
    let next = total + i32(x);
    (slice(window, shape = [1]), next * 2, next, concat(slice(window, shape = [2], starts = [1]), x, axis = 0))
}
END
exits 0 tenon compile stream.tn -o out
[ "$(grep -c '^    store_state' out/stream.c)" -eq 1 ] || fail "only the window needs a copy"
cat >main.c <<'END'
#include "out/stream.h"

int main(void)
{
    _Static_assert(sizeof(stream_state) == STREAM_STATE_BYTES, "the macro gives the size of the type");
    _Static_assert(STREAM_INPUT_0_ZERO_POINT == -3 && STREAM_OUTPUT_0_ZERO_POINT == 0, "as the properties say");
    static const int8_t expected[] = {1, 2, 3, 10, 11};
    stream_workspace workspace;
    stream_state state;
    int failures = STREAM_INPUT_0_SCALE != 0.25f || STREAM_OUTPUT_0_SCALE != 0.001f;
    for (int round = 0; round < 2; round++) {
        stream_reset(&state);
        for (int call = 0, total = 100; call < 5; call++) {
            int8_t x = (int8_t)(10 + call), oldest = 0;
            int32_t sum[2];
            total += x;
            failures += stream_run(&x, &oldest, sum, &state, &workspace) != 0;
            failures += oldest != expected[call] || sum[1] != 2 * total;
        }
    }
    return failures;
}
END
# shellcheck disable=SC2086
exits 0 $TENON_CC -std=c11 -Wall -Wextra -Werror main.c out/*.c -lm -o main
exits 0 ./main

# On a microcontroller, loops run in a known order, so a window can slide in place. One that is reversed cannot.
exits 0 tenon compile stream.tn --target cortex-m0 -o small
! grep -q store_state small/stream.c || fail "the window is copied"
exits 0 tenon verify stream.tn --target cortex-m0 --interpret
sed 's/starts = \[1\]/starts = [1], strides = [-1]/' stream.tn >reversed.tn
exits 0 tenon verify reversed.tn --target cortex-m0 --interpret

# Reset values and scales are not in the code.
mkdir other
sed 's/= 100/= 0/; s/1, 2, 3/0, 0, 0/; s/0.25/3.5/; s/= -3/= 7/' stream.tn >other/stream.tn
exits 0 tenon compile other/stream.tn -o other
cmp out/stream.c other/stream.c
exits 0 tenon inspect stream.tn
says "x: i8[1], scale 0.25, zero point -3" "window: i8[3]" "state:     12 bytes"

# Successive calls, from the command.
printf '\12\13\14\15\16' | npy five.npy '|i1' '5, 1'
for way in "--interpret" "--target c --io-in-workspace"; do
    # shellcheck disable=SC2086
    exits 0 tenon run stream.tn --calls 5 -i five.npy $way
    says "oldest: i8[5, 1]" "values: 1, 2, 3, 10, 11" "values: 220, 220, 242, 242, 266, 266, 292, 292, 320, 320"
done
exits 1 tenon run stream.tn --calls 4 -i five.npy
says "needs a first axis of that size, but it is i8[5, 1]"
exits 2 tenon run stream.tn --calls 0 -i five.npy

# Each data set starts from reset state.
for set in folder/test_data_set_0 folder/test_data_set_1; do
    printf '\12' | npy $set/input_0.npy '|i1' '1,'
    printf '\1' | npy $set/output_0.npy '|i1' '1,'
    printf '\334\0\0\0\334\0\0\0' | npy $set/output_1.npy '<i4' '2,'
done
cp stream.tn folder/model.tn
exits 0 tenon verify folder --target c

# Two states swap; one is read after its next value is known; one is unchanged; one is a loop's carry and an output.
cat >hazards.tn <<'END'
state a: f32[4, 4] = 1;
state b: f32[4, 4] = 2;
state late: f32[4, 4] = 0.5;
state same: f32[] = 3;
state carry: f32[4] = [1, 2, 3, 4];

fn hazards(x: f32[4, 4], a: f32[4, 4], b: f32[4, 4], late: f32[4, 4], same: f32[], carry: f32[4])
    -> (f32[4, 4], f32[4], f32[4, 4], f32[4, 4], f32[4, 4], f32[], f32[4]) {
    let next = dot(x, a);
    let last = scan(fn(h: f32[4], row: f32[4]) { h * 0.5 + row }, carry, x);
    (dot(dot(next, b), late) * same, last, b + x, a, next, same, last)
}
END
exits 0 tenon verify hazards.tn --target c
exits 0 tenon verify hazards.tn --interpret --io-in-workspace
exits 0 tenon verify hazards.tn --interpret --threads 2
exits 0 tenon verify stream.tn --threads 2

sed 's/^state total: i32/state total: i64/' stream.tn >bad.tn
exits 1 tenon compile bad.tn -o bad
says 'the state "total" is i64[2]'
sed 's/^state total/state sum/' stream.tn >bad.tn
exits 1 tenon compile bad.tn -o bad
says "the states must be the last inputs of stream"
exits 1 tenon compile stream.tn --stage x -o bad
says "does not work with a model that has state"
exits 1 tenon compile hazards.tn --grad 0 -o bad
says "does not work on a model with state"
