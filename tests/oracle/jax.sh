#!/bin/sh
# JAX functions give JAX's values and gradients in generated code, and tenon's analyses of them agree with JAX's.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_python

# A sanitized tenon would build the same C again, so it interprets a function or two from each of the reader's files.
case ${TENON_CC:-} in
*-fsanitize*)
    set -- --interpret lstm gradient_of_convolution mixture_of_experts assignments moving_windows rearranging \
        arithmetic switch_in_scan newton_iteration checkpointed_layers library_rules
    ;;
*) set -- ;;
esac
CFLAGS=-O0 JAX_PLATFORMS=cpu "$TENON_PYTHON" -B "$root/tests/oracle/compare_jax.py" --tenon "$TENON" "$@"
