#!/bin/sh
# The run and bench commands, and the driver's use of outside tools.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

mkdir "temporary files"
export TMPDIR="$scratch/temporary files"

# What run writes is what the interpreter gives, and a sneaker is class 7.
exits 0 tenon run "$example" -i "$samples/sneaker.npy" -o check/test_data_set_0
says "probabilities: f32[1, 10]" "at position 7" "time: "
cat "$example" >check/model.onnx
cat "$samples/sneaker.npy" >check/test_data_set_0/input_0.npy
exits 0 tenon verify --interpret check
exits 0 env CC=false "$TENON" run "$example" --interpret -i "picture=$samples/bag.npy" --json
says '"largest_position": 8' '"target": "interpreter"'

# Inputs go by name or in order, and settle sizes.
echo 'fn less(a: i8[n], b: i8[n]) -> i8[n] { a - b }' >less.tn
printf '\11\5\7' | npy a.npy '|i1' '3,'
printf '\1\2\10' | npy b=.npy '|i1' '3,'
exits 0 tenon run less.tn -i a.npy -i b=.npy
says "values: 8, 3, -1" "largest: 8 at position 0"
exits 0 tenon run less.tn -i b=a.npy -i b=.npy --io-in-workspace
says "values: -8, -3, 1"
exits 0 tenon run less.tn --bind a=a.npy -i b=.npy
says "values: 8, 3, -1"

exits 0 tenon bench less.tn
says "the size n is taken to be 1" "median: "

# CC may hold several words, and nothing passes through a shell.
cat >logging-cc <<'SCRIPT'
#!/bin/sh
echo "$*" >arguments
exec cc "$@"
SCRIPT
chmod +x logging-cc
exits 0 env CC="./logging-cc -DFIRST" CFLAGS="-DSECOND=;false" "$TENON" run less.tn -i a.npy -i a.npy --target c
grep -q -- '^-DFIRST -O2 -DSECOND=;false ' arguments

exits 3 env CC=absent-compiler "$TENON" run less.tn -i a.npy -i a.npy
says absent-compiler "could not be started"
exits 3 env CFLAGS=-fno-such-flag "$TENON" build less.tn --dim n=3 -o less.so
says "exited with status" no-such-flag
[ ! -e less.so ] || fail "a failed build wrote a library"
exits 3 env CC=true "$TENON" bench less.tn
says "wrote no program"

# A request to stop that comes during the build waits for the folder to be removed.
cat >stopping-cc <<'SCRIPT'
#!/bin/sh
kill -TERM $PPID
exit 1
SCRIPT
chmod +x stopping-cc
exits 143 env CC=./stopping-cc "$TENON" bench less.tn
rmdir "$TMPDIR" || fail "temporary files were left behind"
exits 1 tenon bench less.tn
says "temporary folder" TMPDIR
