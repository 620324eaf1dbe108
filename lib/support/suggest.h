/* Finding the name that a misspelt one was meant to be. */
#ifndef TENON_SUPPORT_SUGGEST_H
#define TENON_SUPPORT_SUGGEST_H

#include "support/vector.h"

/* The end of a message, such as `; did you mean "split"?`, or "" if no name is near. Ties go to the first. */
const char *suggest_name(Context *ctx, const char *wrong, StringVector known);

#endif
