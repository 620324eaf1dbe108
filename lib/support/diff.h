/* The differences between two texts, line by line. */
#ifndef TENON_SUPPORT_DIFF_H
#define TENON_SUPPORT_DIFF_H

#include "support/context.h"

/* The hunks of a unified diff, or "" if the texts are the same. Each text is empty or ends with a line feed. */
const char *unified_diff(Context *ctx, const char *before, const char *after);

#endif
