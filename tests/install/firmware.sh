#!/bin/sh
# The example's Makefile and CMakeLists.txt generate the model's C once, and again just when the model changes.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"

need_tools arm-none-eabi-gcc qemu-system-arm make cmake
unset MAKEFLAGS MFLAGS MAKELEVEL
source=$root/examples/firmware

# Usage: manual_shows LANGUAGE FILE
manual_shows() {
    shown=$(awk -v fence="\`\`\`$1" '/^```/ {inside = $0 == fence; next} inside' "$root/docs/microcontrollers.md")
    case $(cat "$source/$2") in
    *"${shown:?}"*) ;;
    *) fail "docs/microcontrollers.md does not show a part of $2" ;;
    esac
}
manual_shows make Makefile
manual_shows cmake CMakeLists.txt

mkdir bin
printf '#!/bin/sh\necho >>"%s/runs"\nexec "%s" "$@"\n' "$PWD" "$TENON" >bin/tenon
chmod +x bin/tenon
PATH=$PWD/bin:$PATH

# Usage: builds RUNS-OF-TENON STATUS COMMAND...
builds() {
    : >runs
    expected_runs=$1
    shift
    exits "$@"
    [ "$(wc -l <runs)" -eq "$expected_runs" ] || fail "tenon ran $(wc -l <runs) times, not $expected_runs"
}

# Usage: check_build COMMAND...
# The command builds the folder `firmware`, and runs it.
check_build() {
    builds 1 0 "$@"
    says "trouser (" "pullover (" "sneaker (" "bag ("
    touch built
    builds 0 0 "$@"
    [ -z "$(find firmware \( -name '*.o' -o -name '*.obj' -o -name '*.elf' \) -newer built)" ] ||
        fail "something was built again, though nothing changed"

    # A model that is newer but the same is generated once, and is then up to date.
    touch firmware/fashion_int8.tflite
    builds 1 0 "$@"
    builds 0 0 "$@"

    # Most of the file is weights, and the firmware sees that these are not the trained ones.
    zeros 1024 | dd of=firmware/fashion_int8.tflite bs=1024 seek=8 conv=notrunc
    builds 1 2 "$@"
    says "the scores differ"
}

fresh_copy() {
    rm -rf firmware
    cp -R "$source" firmware
    chmod -R u+w firmware
    rm -rf firmware/build
}

fresh_copy
check_build make -C firmware -j8 run CFLAGS=-O1

fresh_copy
exits 0 cmake -S firmware -B firmware/build -G 'Unix Makefiles'
check_build cmake --build firmware/build -j8 --target run
