#!/bin/sh
# Names that mean something in C, or that differ only in punctuation, give code that builds cleanly and is right.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"
need_python
need_tools c++

"$TENON_PYTHON" -B "$root/tests/generated/hostile_names.py"
export CFLAGS="$strict_flags -O0"
tenon verify inputs weights tflite sizes/model.onnx --target c --name net

# The file's name is in the banner, and gives the prefix.
for name in 'int' "1 *\"%s??=\\" 'main' 'größe'; do
    cat inputs/model.onnx >"$name.onnx"
    rm -rf out
    tenon compile "$name.onnx" -o out
    tenon compile sizes/model.onnx --name sizes -o out
    # shellcheck disable=SC2086
    (cd out && cc $strict_flags -fsyntax-only ./*.c && c++ -x c++ -Wall -Werror -fsyntax-only ./*.h)
done
