#!/bin/sh
# Help, the version, and the exit statuses of bad usage and of what is not available.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

exits 0 tenon --version
grep -qE '^tenon [0-9]+\.[0-9]+\.[0-9]+$' stdout
for command in compile build run verify bench inspect opt schedule; do
    exits 0 tenon --help
    says "  $command "
    exits 0 tenon $command --help
    says "Usage: tenon $command" --target --json
    sed -n 's/^  \(-[a-z-]*\).*/\1/p' stdout | while read -r option; do
        grep -qF -- "$option" "$root/docs/command.md" || fail "docs/command.md lacks $option"
        sed 's/\\-/-/g' "$root/man/tenon.1" | grep -qF -- "$option" || fail "the manual page lacks $option"
    done
    exits 2 tenon $command
    says "tenon $command --help"
done

exits 2 tenon
exits 2 tenon translate
says '"translate"'
exits 2 tenon compile "$example"
says "-o DIR"
exits 2 tenon compile "$example" "$example" -o out

# Usage: refuses STATUS PHRASE OPTION...
refuses() {
    refusal=$1 cause=$2
    shift 2
    exits "$refusal" tenon compile "$example" -o out "$@"
    says "$cause"
}
refuses 2 "no option --fast" --fast
refuses 2 "no option --interpret" --interpret
refuses 2 "given twice" -o other
refuses 2 "needs a value" --target
refuses 2 "takes no value" --io-in-workspace=yes
refuses 2 "neon, cortex-m0, cortex-m4, cortex-m55, rv32, native" --target pdp11
refuses 2 "try my_net" --name my-net
refuses 2 "try model_3d" --name 3d
refuses 2 "NAME=SIZE" --dim batch
refuses 2 "whole number" --dim batch=-1
refuses 2 "whole number" --dim batch=99999999999999999999
refuses 2 "given twice" --dim batch=1 --dim batch=2
refuses 2 "whole number" --shape picture=1,,28
refuses 2 "tir.disable_vectorize" --config speed=high
refuses 2 "true or false" --config tir.disable_vectorize=maybe
refuses 2 "no pass" --print-after polish
refuses 2 "from 1 to 1024" --threads 0
refuses 2 "unpacked" --api zipped
refuses 2 "needs --api unpacked" --api packed --io-in-workspace
[ ! -e out ] || fail "a refused command wrote something"
