#!/bin/sh
# Published models give their expected outputs, in a tight workspace, from tidy code.
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=checks.sh
. "$root/tests/generated/checks.sh"

need_models
on_published_models check_outputs
tenon verify "$TENON_MODELS/dtln1" "$TENON_MODELS/silero_vad"
on_published_models check_workspace
on_published_models check_text
on_published_models check_symbols
