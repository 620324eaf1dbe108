/* Whether the iterations of a loop may run side by side. */
#ifndef TENON_LOWER_DEPENDENCE_H
#define TENON_LOWER_DEPENDENCE_H

#include "ir/build.h"
#include "ir/module.h"

/* Whether different iterations are sure to access different elements of `buffer`. */
bool iterations_keep_apart(Context *ctx, Loop loop, const Node *buffer);

/* Whether a loop of `kernel` also reaches the storage of `buffer` under another name, through a view or a match. */
bool uses_alias(Context *ctx, const Function *kernel, Loop loop, const Node *buffer);

#endif
