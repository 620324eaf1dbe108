# shellcheck shell=sh
# The promises of the generated code. Each check takes a folder in ONNX's test layout.

strict_flags="-std=c11 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wvla -Werror"
sanitizer_flags="-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"

# Usage: generate MODEL FOLDER [OPTION...]
# Compiles a model under the name "net". Symbolic sizes become 1.
generate() {
    source_model=$1 destination=$2
    shift 2
    for size in $(tenon inspect "$source_model" 2>&1 | sed -n 's/^tenon: note: .* --dim \(.*\)=N .*/\1/p'); do
        set -- --dim "$size=1" "$@"
    done
    rm -rf "$destination"
    tenon compile "$source_model" --name net -o "$destination" "$@"
}

check_outputs() {
    tenon verify "$1" --interpret
    tenon verify "$1" --target c
    tenon verify "$1" --target native
}

check_workspace() {
    for option in --target=c --target=native --io-in-workspace; do
        tenon inspect "$1/model.onnx" $option --json >stdout
        workspace=$(json_number workspace_bytes) live=$(json_number live_bytes)
        echo "$1 $option: a workspace of $workspace bytes, for $live live ones"
        [ "$live" -gt 0 ] && [ "$workspace" -ge "$live" ] && [ $((10 * workspace)) -le $((11 * live)) ] ||
            fail "the workspace is not within 10% of the live bytes"
    done
}

check_text() {
    for target in c avx2 avx512 neon; do
        generate "$1/model.onnx" first --target $target
        awk 'length > 120 {print FILENAME ":" FNR ": past 120 columns"; long = 1} END {exit long}' first/*
    done
    cat "$1/model.onnx" >model.onnx
    generate model.onnx second --target neon
    diff -r first second
}

# Nothing is exported without the prefix, nothing is writable, and nothing is needed but <string.h> and <math.h>.
check_symbols() {
    generate "$1/model.onnx" out
    (cd out && cc -O2 -fno-pie -fno-stack-protector -c ./*.c && nm ./*.o >symbols)
    grep -q ' T net_run$' out/symbols
    if grep -E ' [A-TV-Z] ' out/symbols | grep -v ' . net_'; then fail "an external symbol lacks the prefix"; fi
    if grep -E ' [bBcCdDgGsS] ' out/symbols; then fail "there is writable static data"; fi
    printf '#include <math.h>\n#include <string.h>\n' | cc -std=c11 -E - >out/allowed
    sed -n 's/^ *U //p' out/symbols | grep -v '^net_' | while read -r symbol; do
        grep -qw "$symbol" out/allowed || fail "the code needs $symbol"
    done
}

# Usage: check_strict FOLDER COMPILER...
check_strict() {
    generate "$1/model.onnx" out
    shift
    for compiler; do
        echo "$compiler $strict_flags"
        # shellcheck disable=SC2086
        (cd out && $compiler $strict_flags -O2 -c ./*.c)
    done
}

check_tcc() {
    CC=tcc CFLAGS="-Wall -Werror" "$TENON" verify "$1" --target c
}

check_sanitized() {
    CFLAGS=$sanitizer_flags "$TENON" verify "$1" --target c
    CFLAGS=$sanitizer_flags "$TENON" verify "$1" --target native --io-in-workspace
}

# Usage: check_new_weights FOLDER RETRAINED-MODEL
check_new_weights() {
    for target in c native; do
        generate "$1/model.onnx" first --target $target
        generate "$2" second --target $target
        diff -I '^ \* SHA-256 of' first/net.h second/net.h
        diff first/net.c second/net.c
        if diff -q -I '^ \* SHA-256 of' first/net_weights.c second/net_weights.c; then
            fail "the weights did not change"
        fi
    done
}

# Runs a check on each of the published models.
on_published_models() {
    check=$1
    shift
    for model in ${published_models:?}; do
        echo "== $model"
        $check "$TENON_MODELS/$model" "$@"
    done
}
