# shellcheck shell=sh disable=SC2034
# What the tests of the microcontroller targets share.

boards="cortex-m0 cortex-m4 cortex-m55 rv32"

need_boards() {
    need_tools arm-none-eabi-gcc riscv64-unknown-elf-gcc qemu-system-arm qemu-system-riscv32
}

# Usage: choose_board TARGET
# Sets the prefix of the GNU tools, the flags of gcc and of clang, and what it takes to link with no start-up code.
choose_board() {
    if [ "$1" = rv32 ]; then
        tools=riscv64-unknown-elf machine="-march=rv32imac -mabi=ilp32"
        gcc_flags="$machine --specs=picolibc.specs" link_flags="-nostartfiles -Wl,--defsym=__flash_size=4M"
        clang_flags="--target=riscv32-unknown-elf $machine"
    else
        tools=arm-none-eabi machine="-mcpu=$1 -mthumb"
        [ "$1" = cortex-m0 ] || machine="$machine -mfloat-abi=hard"
        gcc_flags=$machine link_flags="-nostartfiles --specs=nosys.specs"
        clang_flags="--target=arm-none-eabi $machine"
    fi
}

# Usage: with_routines TARGET COMMAND ARGUMENT...
# Runs a command of tenon's whose model calls the static functions of routines.h.
with_routines() {
    choose_board "$1"
    routine_target=$1
    shift
    cat "${root:?}/tests/boards/routines.h" >routines.h
    CC=$tools-gcc CFLAGS="-include routines.h" "$TENON" "$@" --target "$routine_target"
}

# Usage: check_no_warnings MODEL TARGET LEVEL...
check_no_warnings() {
    generate "$1" out --target "$2"
    choose_board "$2"
    shift 2
    # shellcheck disable=SC2086
    libc=$(echo '#include <string.h>' | $tools-gcc $gcc_flags -E - | sed -n 's|^# 1 "\(.*\)/string.h".*|\1|p' | head -n 1)
    for level; do
        for compiler in "$tools-gcc $gcc_flags" "clang $clang_flags -isystem $libc"; do
            echo "$compiler $level"
            # shellcheck disable=SC2086
            $compiler ${strict_flags:?} "$level" -c out/net.c -o out/net.o
        done
    done
    # shellcheck disable=SC2086
    $tools-gcc $gcc_flags $strict_flags -fsyntax-only out/net_weights.c
}

# Usage: foreign_routines MODEL TARGET
# Prints the floating-point and heap routines that the model links with, and its floating-point arithmetic.
foreign_routines() {
    tenon build "$1" --name net --target "$2" -o net.a >/dev/null
    choose_board "$2"
    # shellcheck disable=SC2086
    $tools-gcc $gcc_flags $link_flags -Wl,--gc-sections,--entry=net_run,--undefined=net_run net.a -lm -o net.elf
    $tools-nm net.elf >symbols
    grep -q ' T net_run$' symbols || fail "the model was not linked"
    # Of the C library, only <string.h> and libgcc's integer arithmetic may be there.
    $tools-nm --defined-only net.a | awk 'NF == 3 {print $3}' >own
    awk '$2 ~ /^[TtWw]$/ {print $3}' symbols | grep -vxFf own | grep -Ev "$integer_routines|$linker_symbols" || true
    $tools-objdump -d --no-show-raw-insn net.elf | awk -F '\t' '
        $2 ~ /^v.*\.f(16|32|64)/ && $2 !~ /^vmov/ || $2 ~ /^f[a-z.]*\.[sd]$/ {print $2}'
}

integer_routines='^(mem(cpy|set|move)|__aeabi_(u?[il]div(mod|0)?|lmul|llsl|llsr|lasr|u?lcmp)|__gnu_thumb1_case_.*'
integer_routines="$integer_routines"'|__u?(div|mod|divmod|mul|ashl|ashr|lshr|clz|ctz|cmp)[sd]i[234]|__clz_tab'
integer_routines="$integer_routines"'|__gnu_ldivmod_helper|\.u?divsi3_skip_div0_test|__riscv_(save|restore)_[0-9]*)$'
linker_symbols='^_*(bss|data|exidx|preinit_array|init_array|fini_array|bothinit_array|text|e?text|edata|end|stack)(_|$)'

# Usage: check_integer_only MODEL TARGET
check_integer_only() {
    foreign_routines "$@" >foreign
    [ ! -s foreign ] || fail "$1 on $2 has: $(sort -u foreign | xargs)"
}

# Usage: model_that_calls ROUTINE NUMBER
# Writes ROUTINE.tn, which calls that function of routines.h.
model_that_calls() {
    printf '%s\n' "extern c $1(number: i32) -> y: i8[4];" "fn main() -> i8[4] { $1($2) }" >"$1.tn"
}

# Usage: check_counter TARGET TURNS
# A layer is a loop of two instructions between straight code, so its listing tells how many instructions it runs.
check_counter() {
    cat >count.tn <<PROGRAM
extern c spin(turns: i32) -> y: i8[4];
kernel delay() -> y: i8[4] loops { invoke spin($2, y); }
fn main() -> i8[4] { delay() }
PROGRAM
    with_routines "$1" build count.tn -o count.a
    $tools-objdump -d --no-show-raw-insn count.a >listing
    layer=$(($(listed_instructions delay_kernel) + 2 * ($2 - 1)))
    exits 0 with_routines "$1" bench count.tn --json
    says "\"delay\", \"instructions\": $layer," "], \"instructions\": $((layer + $(listed_instructions count_run))),"
}

# Those of a function in the listing, up to its return. On RISC-V the linker makes a call's auipc and jalr into one.
listed_instructions() {
    awk -F '\t' -v label="<$1>:" '
        index($0, label) {inside = 1}
        inside && NF > 1 && $2 != "auipc" {count++}
        inside && ($2 == "ret" || $2 == "bx" || $3 ~ /pc}/) {print count; exit}' listing
}
