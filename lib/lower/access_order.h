/* The order in which a kernel of loops reads one input and writes its output, found by following only the addresses. */
#ifndef TENON_LOWER_ACCESS_ORDER_H
#define TENON_LOWER_ACCESS_ORDER_H

#include "ir/module.h"

#define NEVER_WRITTEN INT32_MAX

/*
 * Time is the number of the output's elements that have been written. So an element of the output is written before the
 * last read of an element of the input exactly if its `first_write` is less than the other's `last_read`.
 */
typedef struct AccessOrder {
    int32_t *last_read;   /* for each element of the input; 0 if it is never read */
    int32_t *first_write; /* for each element of the output */
} AccessOrder;

/*
 * For a kernel with one output, and fixed sizes. Where data decides, or another function does the work, writes count as
 * early and reads as late as they could be. Gives false if following the loops would take too long.
 */
bool find_access_order(Context *ctx, const Function *kernel, const Node *input, AccessOrder *order);
void free_access_order(Context *ctx, AccessOrder order);

#endif
