#!/bin/sh
# Stands in for the C compiler that `tenon verify` calls, where starting the compiler costs more than the models do.
# The harness's fixed files are compiled once into $QUICK_CC_CACHE, and the rest as one translation unit.
set -eu
for word; do
    shift
    case $word in
    */harness/main.c) set -- "$@" "$word" ;;
    */harness/*.c)
        object=$QUICK_CC_CACHE/${word##*/}.o
        if [ ! -f "$object" ]; then
            $QUICK_CC -c "$word" -o "$object.$$"
            mv "$object.$$" "$object"
        fi
        set -- "$@" "$object"
        ;;
    *.c) set -- "$@" -include "$word" ;;
    *) set -- "$@" "$word" ;;
    esac
done
# shellcheck disable=SC2086 # it may be several words
exec $QUICK_CC -pipe "$@"
