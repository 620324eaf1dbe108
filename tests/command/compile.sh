#!/bin/sh
# What compile and build write, and what they leave alone.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

exits 0 tenon compile "$example" -o new/folder
says new/folder/fashion.h new/folder/fashion.c new/folder/fashion_weights.c
(cd new/folder && cc -O2 -c ./*.c)

cat "$example" >"2nd try.v1.onnx"
exits 0 tenon compile "2nd try.v1.onnx" -o named --json
says '"name": "model_2nd_try_v1"' '"target": "c"'
grep -q 'model_2nd_try_v1_run' named/model_2nd_try_v1.h

# The banner records the options, with native resolved and without folders.
exits 0 tenon compile "$example" -o bound --target native --bind "picture=$samples/bag.npy" --json
target=$(sed 's/.*"target": "\([a-z0-9]*\)".*/\1/' stdout)
grep -q -- "--target $target" bound/fashion.c
grep -q -- "picture=bag.npy" bound/fashion.c
if grep -rF "$root" bound; then fail "the output holds a path"; fi

# A failure leaves earlier files as they were, even if it comes at the last file.
mkdir -p kept/fashion_weights.c
echo earlier | tee kept/notes kept/fashion.h >kept/fashion.c
exits 1 tenon compile "$example" -o kept
says kept/fashion_weights.c
[ "$(cat kept/fashion.h kept/fashion.c | uniq)" = earlier ] || fail "a failure changed earlier files"
rmdir kept/fashion_weights.c
exits 0 tenon compile "$example" -o kept
cmp kept/fashion.c new/folder/fashion.c
[ "$(cat kept/notes)" = earlier ] && [ "$(find kept -type f | wc -l)" -eq 4 ] || fail "other files are not as they were"
exits 1 tenon compile "$example" -o kept/notes/below
says "cannot create the folder kept/notes"

exits 0 tenon build "$example" -o libraries/libfashion.so
exits 0 tenon compile "$example" --target native -o native
cc -Inative "$root/examples/fashion/classify.c" "$scratch/libraries/libfashion.so" -o classify
for picture in "$samples"/*.pgm; do
    exits 0 ./classify "$picture"
    says "$(basename "$picture" .pgm) (" microseconds
done
exits 1 ./classify "$example"
says PGM

# A size that is left open becomes a parameter.
echo 'fn twice(x: f32[rows, columns]) -> y: f32[rows, columns] { x + x }' >open.tn
exits 0 tenon compile open.tn -o open
grep -qF 'open_run(const float *x, ptrdiff_t rows, ptrdiff_t columns, float *y,' open/open.h
exits 0 tenon compile open.tn --dim rows=2 -o open
grep -qF 'open_run(const float *x, ptrdiff_t columns, float *y,' open/open.h
exits 0 tenon compile open.tn --shape x=2,3 -o open
grep -qF 'open_run(const float *x, float *y,' open/open.h
