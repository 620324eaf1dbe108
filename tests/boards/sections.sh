#!/bin/sh
# Weights and workspace go to the linker sections that are asked for.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools objdump
cat >net.tn <<'PROGRAM'
fn main(x: f32[1, 2]) -> f32[1, 2] {
    const w: f32[2, 2] = [1, 2, 3, 4];
    matmul(matmul(x, w), w)
}
PROGRAM
tenon compile net.tn -o out --weights-section .slow_flash --workspace-section fast_ram
cat >main.c <<'PROGRAM'
#include "net.h"
static net_workspace workspace NET_WORKSPACE_SECTION;
int main(void)
{
    const float x[2] = {1, 1};
    float y[2];
    return net_run(x, y, &workspace) != 0 || y[0] != 22 || y[1] != 32;
}
PROGRAM
cc -std=c11 -pedantic -Wall -Wextra -Werror -Iout main.c out/*.c -o main
./main
objdump -t main >symbols
grep -q ' \.slow_flash.* net_w$' symbols || fail "the weights are not in their section"
grep -q ' fast_ram.* workspace$' symbols || fail "the workspace is not in its section"

for name in '' '9lives' 'a b' 'a"))) x' 'a,"ax"' 'a*/b' "$(printf 'a\nb')" "$(printf '%061d' 0 | tr 0 a)"; do
    exits 2 tenon compile net.tn -o refused --weights-section "$name"
    says "takes a name such as"
done
exits 2 tenon compile net.tn -o refused --workspace-section 'a;b'
exits 2 tenon compile net.tn -o refused --weights-section same --workspace-section same
says "different sections"
