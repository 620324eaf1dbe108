/*
 * What the memory planner leaves behind.
 *
 * The entry becomes loops with one scratch buffer, the workspace: u8[bytes]. Its body is a sequence of views of the
 * workspace, each just before its first use, and one invoke for each layer, whose origins are the model's nodes.
 */
#ifndef TENON_LOWER_PLAN_H
#define TENON_LOWER_PLAN_H

#include "ir/module.h"

/* Of the entry: the largest total size of the buffers in the workspace that are alive at one time. */
#define PROPERTY_LIVE_BYTES "live_bytes"

/* Of the entry under --io-in-workspace, as formats that take the position: byte offsets in the workspace. */
#define PROPERTY_INPUT_OFFSET "input_%d_offset"
#define PROPERTY_OUTPUT_OFFSET "output_%d_offset"

/* Of a layer: what it computes, in words; and the multiply-adds of one call, those in the padding included. */
#define PROPERTY_SUMMARY "summary"
#define PROPERTY_MULTIPLY_ADDS "multiply_adds"

/* Of loops: 32 if every index provably fits that many bits. */
#define PROPERTY_INDEX_BITS "index_bits"

#endif
