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

/* Of a layer with packed weights: their layout, in words. */
#define PROPERTY_LAYOUT "layout"

/* Of loops with one output: bit i is set if the output may take the place of input i. */
#define PROPERTY_OVERWRITABLE_INPUTS "overwritable_inputs"
enum { OVERWRITABLE_INPUT_BITS = 32 };

/* Of loops whose output holds an input when they start. */
#define PROPERTY_IS_IN_PLACE "is_in_place"

/* Whether an allocated buffer is small enough to be a local array. The others become scratch in the workspace. */
bool fits_on_stack(Context *ctx, const Node *buffer);

#endif
