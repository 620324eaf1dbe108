#!/bin/sh
# The example under other compilers, under the sanitizers, and from C++.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_tools gcc clang arm-none-eabi-gcc tcc c++
example_folder fashion
check_strict fashion gcc clang arm-none-eabi-gcc
check_tcc fashion
check_sanitized fashion

# The harness is exact: with a workspace that is a little short, the sanitizer objects.
cat >shrinking-cc <<'SCRIPT'
#!/bin/sh
for argument; do
    case $argument in */harness/main.c) sed -i 's/_WORKSPACE_BYTES/& - 64/' "$argument" ;; esac
done
exec cc "$@"
SCRIPT
chmod +x shrinking-cc
exits 3 env CC=./shrinking-cc CFLAGS="$sanitizer_flags" "$TENON" verify fashion --target c
says heap-buffer-overflow

# Two headers in one C++ file, and both models in one program.
tenon compile "$example" --name first -o both
tenon compile "$example" --name second -o both
cat >main.cpp <<'PROGRAM'
#include "first.h"
#include "second.h"
int main()
{
    static first_workspace one;
    static second_workspace other;
    static_assert(sizeof one >= FIRST_WORKSPACE_BYTES && alignof(first_workspace) >= FIRST_WORKSPACE_ALIGN, "");
    float picture[28 * 28] = {1}, a[10] = {0}, b[10] = {1};
    return first_run(picture, a, &one) != 0 || second_run(picture, b, &other) != 0 || a[0] != b[0];
}
PROGRAM
cc -O1 -c both/*.c
c++ -std=c++11 -pedantic -Wall -Wextra -Werror -Iboth main.cpp ./*.o -o main
./main
