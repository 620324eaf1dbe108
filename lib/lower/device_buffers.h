/* Which of a lowered module's allocations on a device share memory. The runtime keeps one buffer for each number. */
#ifndef TENON_LOWER_DEVICE_BUFFERS_H
#define TENON_LOWER_DEVICE_BUFFERS_H

#include "ir/module.h"
#include "support/map.h"

bool is_device_allocation(const Node *node);

/* By buffer: a counter holding its number. Images are numbered apart, and share nothing. */
Map number_device_buffers(Context *ctx, const Module *module);

/* What one call of the entry allocates there. A buffer whose size is not known beforehand is left out. */
int64_t device_buffer_bytes(Context *ctx, const Module *module);

#endif
