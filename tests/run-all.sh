#!/usr/bin/env bash
# Runs every check and test, first installing whatever they need. Builds and logs go under build/.
# A test that lacks something is skipped; with CI=true that counts as a failure.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
jobs=$(getconf _NPROCESSORS_ONLN)
passed=0 failed=0 skipped=0

install_build_tools() {
    build-aux/install-packages.sh check pkg-config clang libclang-rt-dev ocl-icd-opencl-dev opencl-headers python3-venv
}

install_test_tools() {
    local packages=(g++ clang-format clang-tidy shellcheck tcc gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-user
        patch dataset-fashion-mnist pocl-opencl-icd oclgrind libclblast-dev
        gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf qemu-system-arm qemu-system-misc
        mandoc cmake cppcheck chromium git)
    [[ $(uname -m) == aarch64 ]] || packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
    [[ $(uname -m) == x86_64 ]] || packages+=(gcc-x86-64-linux-gnu libc6-dev-amd64-cross)
    build-aux/install-packages.sh "${packages[@]}"
}

# Usage: record PASS|SKIP|FAIL NAME LOG
record() {
    echo "$1: $2"
    if [[ $1 == PASS ]]; then
        passed=$((passed + 1))
    elif [[ $1 == SKIP && ${CI:-} != true ]]; then
        skipped=$((skipped + 1))
    else
        failed=$((failed + 1))
        tail -n 40 "$3" | sed 's/^/    /'
        echo "    (from $3)"
    fi
}

# Usage: step NAME COMMAND...
step() {
    local name=$1 log=build/logs/$1.log result=PASS start=$SECONDS
    shift
    "$@" >"$log" 2>&1 || if (($? == 77)); then result=SKIP; else result=FAIL; fi
    record $result "$name ($((SECONDS - start)) s)" "$log"
    [[ $result == PASS ]]
}

sources() {
    find lib codegen_c runtime_c tests examples build-aux \( -name autotools -o -path examples/generated \) -prune \
        -o -name "$1" -print | sort
}

check_format() {
    sources '*.[ch]' | xargs clang-format --dry-run --Werror
}

check_python() {
    .venv/bin/ruff check tests examples && .venv/bin/ruff format --check tests examples
}

check_shell() {
    { sources '*.sh' && echo configure build-aux/completions/tenon; } | xargs shellcheck --external-sources --source-path=SCRIPTDIR
}

# Some programs include the example's generated header.
check_tidy() {
    build/gcc/tenon compile examples/fashion/fashion.onnx -o build/tidy &&
        build/gcc/tenon compile examples/image_filter/sharpen.tn -o build/tidy &&
        build/gcc/tenon compile examples/train/network.tn --entry step --name step -o build/tidy &&
        build/gcc/tenon compile examples/train/network.tn --entry predict --name predict -o build/tidy &&
        build/gcc/tenon compile examples/firmware/fashion_int8.tflite --io-in-workspace --workspace-section .ram \
            -o build/tidy &&
        build/gcc/tenon compile examples/opencl/nearest/nearest.tn -o build/tidy \
            --with opencl-gpu=examples/opencl/nearest/distances.tn &&
        sources '*.c' | xargs -P "$jobs" -I{} clang-tidy --quiet {} -- \
            -fno-caret-diagnostics -std=c11 -D_XOPEN_SOURCE=700 -I. -Ilib -Ilib/include -Ibuild/gcc -isystem build/tidy \
            -Iruntime_c/include -DFIXTURES='""'
}

# Usage: build NAME SOURCE-FOLDER CC CFLAGS [CONFIGURE-ARGUMENT...]
# -Werror is kept from configure, whose probes it would break.
build() {
    mkdir -p "build/$1"
    (cd "build/$1" && { [[ -f Makefile ]] || "$2/configure" CC="$3" CFLAGS="$4" "${@:5}"; } &&
        make -j"$jobs" check TESTS= CFLAGS="$4 -Werror")
}

make_tarball() {
    rm -f build/sanitized/tenon-*.tar.gz && make -C build/sanitized dist && unpack_tarball &&
        tests/install/complete.sh build/tarball
}

# The files keep their times, so the next build compiles only what has changed.
unpack_tarball() {
    rm -rf build/tarball && mkdir build/tarball &&
        tar -xzf build/sanitized/tenon-*.tar.gz -C build/tarball --strip-components=1
}

# The clone is of a new repository, so that it has uncommitted changes too.
quickstart_in_clone() {
    local git=(git --git-dir=build/origin.git --work-tree=. -c user.name=tests -c user.email=tests@localhost)
    [[ -f build-aux/configure ]] || { echo "skipped: this is a tarball, not a clone" && return 77; }
    rm -rf build/origin.git build/clone && git init --quiet --bare build/origin.git && "${git[@]}" add --all &&
        "${git[@]}" commit --quiet --no-verify --no-gpg-sign --message 'The working tree' &&
        git clone --quiet "file://$root/build/origin.git" build/clone && CFLAGS=-O0 build/clone/examples/quickstart.sh
}

# Usage: check_installed BUILD-FOLDER SOURCE-FOLDER
check_installed() {
    rm -rf build/installed && make -C "$1" install prefix="$root/build/installed" && rm -rf "$2" &&
        tests/install/standalone.sh build/installed
}

# Usage: run_tests NAME [MAKE-VARIABLE...]
# Each of automake's tests leaves its result in a .trs file.
run_tests() {
    local folder=build/$1 start=$SECONDS failed_before=$failed status=0 trs
    find "$folder" -name '*.trs' -delete
    make -C "$folder" -j"$jobs" check "${@:2}" >"build/logs/check-$1.log" 2>&1 || status=$?
    while read -r trs; do
        record "$(sed -n 's/^:global-test-result: //p' "$trs")" "${trs%.trs}" "${trs%.trs}.log"
    done < <(find "$folder" -name '*.trs' | sort)
    if ((status != 0 && failed == failed_before)); then
        record FAIL "make check in $folder" "build/logs/check-$1.log"
    fi
    echo "The tests in $folder took $((SECONDS - start)) s."
}

# The output must not depend on which compiler built tenon.
check_same_output() {
    local model target
    for model in examples/fashion/fashion.onnx examples/firmware/fashion_int8.tflite \
        ${TENON_MODELS:+"$TENON_MODELS/ultraface/model.onnx"}; do
        for target in c avx2 cortex-m4 cortex-m55 opencl-gpu opencl-cpu256; do
            build/gcc/tenon compile "$model" --target $target -o build/same/gcc &&
                build/sanitized/tenon compile "$model" --target $target -o build/same/clang &&
                diff -r build/same/gcc build/same/clang || return 1
        done
    done
}

install_build_tools
export TENON_PYTHON=$root/.venv/bin/python
if [[ -z ${TENON_MODELS:-} && -d ../shared/models ]]; then
    export TENON_MODELS=$root/../shared/models
fi
if [[ -f config.status ]]; then
    echo "Running make distclean, since a build in the source folder rules out builds elsewhere."
    make distclean >/dev/null
fi
mkdir -p build/logs

# Installing mostly waits for the disk, so the builds run meanwhile.
install_test_tools >build/logs/packages.log 2>&1 &
packages_job=$!
tests/make-venv.sh .venv >build/logs/python.log 2>&1 &
python_job=$!
has_gcc=true has_sanitized=true
step build-clang-sanitized build sanitized "$root" clang \
    '-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' || has_sanitized=false
# The gcc build is of the tarball, which must need no autotools and hold all that the tests read.
step tarball make_tarball || true
step build-gcc build gcc "$root/build/tarball" gcc -O2 ACLOCAL=false AUTOHEADER=false AUTOMAKE=false || has_gcc=false
wait $packages_job || record FAIL "installing packages" build/logs/packages.log
wait $python_job || record FAIL "installing Python packages" build/logs/python.log

step clang-format check_format || true
step ruff check_python || true
step shellcheck check_shell || true
# Both builds write the same code, so most tests run only on the stricter one. See tests/sources.am.
if $has_gcc; then
    # shellcheck disable=SC2016
    run_tests gcc 'TESTS=$(output_tests) $(twice_tests)'
    step clang-tidy check_tidy || true
fi
if $has_sanitized; then
    run_tests sanitized output_tests=
    step same-output check_same_output || true
fi
if $has_gcc; then
    step installed-from-tarball check_installed build/gcc build/tarball || true
    unpack_tarball # so that build/gcc can run a test again
fi
if step quickstart quickstart_in_clone; then
    step installed-from-clone check_installed build/clone/build build/clone || true
fi

((skipped == 0)) || echo "$skipped skipped; their logs say what they lack"
echo "$passed passed, $failed failed"
((failed == 0))
