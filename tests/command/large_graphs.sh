#!/bin/sh
# Long and wide graphs compile on a small stack, and agree with the interpreter. `make bench-scale` times them.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

# Usage: repeat COUNT TEXT
# Each copy has its number for every @.
repeat() {
    awk -v count="$1" -v text="$2" 'BEGIN {
        for (i = 1; i <= count; i++) { line = text; gsub(/@/, i, line); print line }
    }'
}

# Integers wrap, so each step still shows in the result.
cat >chain.tn <<END
fn main(x: i32[4]) -> i32[4] {
    $(repeat 2500 'let x = x * 3 + 1;')
    x
}
END
cat >layers.tn <<END
fn main(x: i32[1, 2]) -> i32[1, 2] {
    $(repeat 500 'const w: i32[2, 2] = [@, 1, 1, 0]; let x = x + dot(x, w) * 2;')
    x
}
END
cat >folded.tn <<END
fn main(x: i32[2]) -> i32[2] {
    const k: i32[2] = [1, 2];
    $(repeat 2500 'let k = k * 5 + @;')
    x + k
}
END
# Many layers read each view, so none of them has a reason of its own to store it.
cat >views.tn <<END
fn main(x: i32[1, 600], y: i32[1, 1]) -> i32[1, 1] {
    const w: i32[1, 1] = [3];
    $(repeat 300 'let x = slice(x, shape = [1, 600 - @], starts = [0, 1]);
                  let y = dot(y + slice(x, shape = [1, 1]), w);')
    y
}
END
# Three levels of groups, the last of them not full.
cat >wide.tn <<END
fn main(x: i32[1]) -> i32[2100] {
    concat($(repeat 2100 'x + @,') axis = 0)
}
END

# shellcheck disable=SC3045
ulimit -S -s 512
export CFLAGS=-O0
for graph in chain layers folded views wide; do
    exits 0 tenon verify $graph.tn --target c
done
tenon opt chain.tn -o printed.tn
tenon inspect printed.tn --target cortex-m4 >report
