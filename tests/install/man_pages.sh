#!/bin/sh
# The man pages are clean, agree with --help and with the headers, and their examples work. api.sh runs those in C.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=stage.sh
. "$root/tests/install/stage.sh"

need_tools mandoc
mandoc -Tlint "$root"/man/*.[0-9]

# Usage: tags SECTION
# The heads of the entries in a section of tenon(1).
tags() {
    man_section tenon.1 "$1" | awk 'previous == ".TP" {print} {previous = $0}' |
        sed 's/\\-/-/g; s/\\f[BIRP]//g; s/^\.[BIR]* //'
}

options() {
    tr ' []|"' '\n' | grep -E '^--?[a-z]' | sort -u
}

tenon --help | awk '/^  [a-z]/ {print $1}' >commands
tags COMMANDS | cut -d ' ' -f 1 | diff commands - || fail "--help and tenon(1) list other commands"
while read -r command; do
    tenon "$command" --help | awk '/^  -/ {print $1}' | sort >in_help
    { tags COMMANDS | awk -v command="$command" '$1 == command' && tags OPTIONS; } | options | diff in_help - ||
        fail "$command --help lists other options than its line under COMMANDS and the OPTIONS of tenon(1)"
done <commands

# Usage: check_functions PAGE HEADER...
# The synopsis declares each function as the headers do, and the description has an entry for it.
check_functions() {
    page=$1
    shift
    declared "$@" >in_headers
    mandoc -Tascii "$root/man/$page" | sed -n 's/.\x08//g; s/^       //; /^SYNOPSIS/,/^Build with/p' | sed '1d; $d' >synopsis.c
    declared synopsis.c | diff in_headers - || fail "the synopsis of $page lists other functions"
    mkdir -p include/tenon && cp "$@" include/tenon
    $TENON_CC -Iinclude -fsyntax-only synopsis.c
    man_section "$page" DESCRIPTION | awk 'previous == ".TP" {print} {previous = $0}' | tr ' ' '\n' |
        grep -E '^(tenon_|TVM)' | sort | diff in_headers - || fail "$page describes other functions"
}
check_functions tenon.3 "$root"/lib/include/tenon/*.h
check_functions tenon-rt.3 "$root"/runtime_c/include/tenon/ffi.h "$root"/runtime_c/include/tenon/rt.h \
    "$root/runtime_c/harness/host.h"

for number in $(seq "$(grep -c '^\.EX' "$root/man/tenon-language.7")"); do
    man_example "$number" tenon-language.7 >example.tn
    exits 0 tenon verify example.tn --interpret --target c
done

# The example of tenon(1) is a script.
mkdir bin
ln -s "$TENON" bin/tenon
echo 'fn main(x: f32[batch, 3]) -> f32[batch, 3] { x * x }' >net.tn
echo '#include "net.h"
int main(void) { return 0; }' >main.c
head -c 12 /dev/zero | npy input.npy '<f4' '1, 3'
man_example 1 tenon.1 | sed 's/\.onnx/.tn/' >example.sh
exits 0 env PATH="$PWD/bin:$PATH" sh -e example.sh
