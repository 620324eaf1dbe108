#!/bin/sh
# ffi.h and the runtime beside the real apache-tvm-ffi package.
# shellcheck disable=SC2086

# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=build.sh
. "$root/tests/runtime/build.sh"

need_python
need_tools cc
package=$("$TENON_PYTHON" -c 'import importlib.util as u; print(u.find_spec("tvm_ffi").submodule_search_locations[0])')

# With -Ireal, code written for ffi.h gets the package's headers.
mkdir -p real/tenon
printf '#include <tvm/ffi/c_api.h>\n#include <tvm/ffi/extra/c_env_api.h>\n' >real/tenon/ffi.h
real="-Ireal -isystem $package/include"

awk -f "$tests/layout.awk" "$runtime/include/tenon/ffi.h" >list.h
for item in 'FIELD(TVMFFIAny, v_bytes)' 'FIELD(TVMFFIErrorCell, update_backtrace)' 'CONSTANT(kDLBool)'; do
    grep -qF "$item" list.h || fail "the list lacks $item"
done
cc $strict -DLIST="\"$PWD/list.h\"" "$tests/layout.c" -o our_layout
cc $real -DLIST="\"$PWD/list.h\"" "$tests/layout.c" -o real_layout
./our_layout >ours
./real_layout | diff ours -
echo "$(wc -l <ours) layouts and constants agree"

# Declaring our functions again after the package's headers shows that their types agree.
{ cat real/tenon/ffi.h && sed -n '/^\/\* Objects and values/,/^#ifdef/p' "$runtime/include/tenon/ffi.h" | sed '$d'; } >again.c
grep -q TVMFFIHandleInitOnce again.c || fail "the prototypes were not found"
cc $real -fsyntax-only again.c

build_fixtures cc $strict
mkdir objects
(cd objects && cc $strict -c "$runtime"/*.c)
cc $strict -c "$tests/scenario.c"
cc scenario.o -L"$package/lib" -ltvm_ffi -Wl,-rpath,"$package/lib" -o on_real
cc scenario.o objects/*.o -rdynamic -pthread -ldl -o on_ours
cc $real "$tests/scenario.c" objects/*.o -rdynamic -pthread -ldl -o from_real_headers
for program in on_real on_ours from_real_headers; do
    exits 0 ./$program "$PWD"
done

exits 0 "$TENON_PYTHON" -c 'import tvm_ffi; print("sum", tvm_ffi.load_module("./libcaller.so").add(2, 3))'
says "sum 5"
