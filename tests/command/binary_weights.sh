#!/bin/sh
# Large weights in a binary file.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

# The library gives ONNX Runtime's results, although the current folder has another file of the same name.
example_folder fashion
zeros 1000000 >model_weights.c.bin
exits 0 tenon verify fashion --target c --binary-weights 0

exits 0 tenon compile "$example" -o arrays --target avx2
[ ! -e arrays/fashion_weights.c.bin ] || fail "small weights are not arrays"

# Each symbol has the bytes, the size, the section and the alignment of its array.
need_tools nm objcopy
for limit in never 1000; do
    exits 0 tenon compile "$example" -o "in $limit" --binary-weights $limit --weights-section .model
    cc -std=c11 -Wall -Wextra -pedantic -Werror -c "in $limit/fashion_weights.c" -o $limit.o
    objcopy -O binary -j .model $limit.o $limit.bytes
    nm -S $limit.o | while read -r start size kind name; do
        [ $((0x$start % 16)) -eq 0 ] || [ $limit = never ] || fail "$name is not aligned"
        echo "$name $kind $(tail -c +$((0x$start + 1)) $limit.bytes | head -c $((0x$size)) | cksum)"
    done >$limit.symbols
done
[ -s "in 1000/fashion_weights.c.bin" ] && [ -s never.symbols ] || fail "there are no weights"
cmp never.symbols 1000.symbols || fail "the binary weights differ from the arrays"

exits 2 tenon compile "$example" -o out --binary-weights lots
says "not a whole number"
