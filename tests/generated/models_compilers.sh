#!/bin/sh
# Published models under other compilers, and under the sanitizers.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_models
need_tools gcc clang arm-none-eabi-gcc tcc
on_published_models check_strict gcc clang arm-none-eabi-gcc
on_published_models check_tcc
on_published_models check_sanitized
