#!/bin/sh
# Bash completion offers the commands, each one's options, their values, and files of the right types.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools bash
mkdir files files/models
touch files/a.onnx files/b.TFLITE "files/c d.tn" files/e.jaxpr files/x.npy files/y.pb files/z.so files/notes.txt

# Usage: offers 'CHOICE|...' WORD...
# The words follow "tenon", split as bash splits them, and the last is the one to complete.
offers() {
    expected=$1
    shift
    # shellcheck disable=SC2016
    offered=$(cd files && bash -c '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _tenon; printf "%s\n" "${COMPREPLY[@]}"' \
        "$root/build-aux/completions/tenon" "$TENON" "$@" | sort | paste -sd '|')
    [ "$offered" = "$expected" ] || fail "after \"tenon $*\" come \"$offered\", not \"$expected\""
}

offers 'bench|build' b
offers --version --v
offers '' no-such-command ''
offers '--interpret|--io-in-workspace' run --i
offers --io-in-workspace compile --i

offers 'a.onnx|b.TFLITE|c d.tn|e.jaxpr|models' compile ''
offers a.onnx compile --simple a
offers '' devices ''
offers 'models|x.npy|y.pb' run a.onnx -i ''
offers x.npy run a.onnx -i image = x
offers 'models|x.npy|y.pb' run a.onnx --bind = w =
offers models compile a.onnx -o ''
offers 'models|z.so' opt --plugin ''
offers notes.txt bench --schedule n
offers '' compile --name ''

offers 'cortex-m0|cortex-m4|cortex-m55' compile --target cor
offers 'avx2|avx512' compile --target = a
offers opencl-gpu compile --opencl opencl-g
offers '' compile --host o
offers neon= compile --with ne
offers 'c d.tn|models' compile --with neon =
offers packed compile --api p
offers tir.noalias= compile --config tir.noa
offers InlineCalls,FuseOps opt --passes InlineCalls,FuseOp
offers all compile --print-after al
