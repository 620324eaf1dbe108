/*
 * What the memory planner leaves behind.
 *
 * The entry becomes loops with one scratch buffer, the workspace: u8[bytes]. Its body is a sequence of views of the
 * workspace, each just before its first use, and one invoke for each layer, whose origins are the model's nodes.
 * A tensor on a device has an allocation in place of the view, and uploads and downloads lie between the invokes.
 * LowerDeviceStorageAccessInfo adds a scratch buffer for each arena, with views of it in the same manner.
 */
#ifndef TENON_LOWER_PLAN_H
#define TENON_LOWER_PLAN_H

#include "ir/call.h"
#include "ir/module.h"
#include "pipeline/options.h"
#include "support/map.h"

/* With bound checks, the workspace starts with room for the message of a failure. Every alignment divides it. */
enum { MESSAGE_BYTES = 256 };

/* Of the entry: the largest total size of the buffers in the workspace that are alive at one time. */
#define PROPERTY_LIVE_BYTES "live_bytes"

/* Of the entry: its name in the source. */
#define PROPERTY_EXPORTED_NAME "exported_name"

/* Of an entry that is also exported as "main". */
#define PROPERTY_IS_ENTRY_FUNC "is_entry_func"

/* Of a kernel: the name of the target that it is compiled for. Without one, that is the target of the options. */
#define PROPERTY_TARGET "target"
const Target *function_target(Context *ctx, const Options *options, const Function *function);

/* Of an entry that every thread runs. */
#define PROPERTY_IS_TEAM "is_team"

/* Of the entry under --io-in-workspace, as formats that take the position: byte offsets in the workspace. */
#define PROPERTY_INPUT_OFFSET "input_%d_offset"
#define PROPERTY_OUTPUT_OFFSET "output_%d_offset"

/* Of a layer: what it computes, in words; and the multiply-adds of one call, those in the padding included. */
#define PROPERTY_SUMMARY "summary"
#define PROPERTY_MULTIPLY_ADDS "multiply_adds"

/* In its place if sizes are symbolic: those for each element of the first output, or 0 if that too is not fixed. */
#define PROPERTY_MULTIPLY_ADDS_EACH "multiply_adds_each"

/* Of a layer with packed weights: their layout, in words. */
#define PROPERTY_LAYOUT "layout"

/* Of loops with one output: bit i is set if the output may take the place of input i. */
#define PROPERTY_OVERWRITABLE_INPUTS "overwritable_inputs"
enum { OVERWRITABLE_INPUT_BITS = 32 };

/* Likewise: bit i is set if, in some call, the output overlaps parts of input i that will not be read again. */
#define PROPERTY_OVERLAPPING_INPUTS "overlapping_inputs"

/*
 * Of a function that only copies, so that the planner may use one place for both sides and leave the call out. The
 * first gives its input's elements from this position on. The second gives the elements of each of its inputs in turn.
 */
#define PROPERTY_TAKES_PART_AT "takes_part_at"
#define PROPERTY_JOINS_PARTS "joins_parts"

/*
 * Of a kernel that LowerControlFlow made, and of one that StorageRewrite made of a graph other than the entry. The
 * second is planned as the entry is, but in one scratch buffer for each element type. Neither lets an output of an
 * invoke overlap another argument.
 */
#define PROPERTY_IS_CONTROL_FLOW "is_control_flow"
#define PROPERTY_WAS_GRAPH "was_graph"

/* Of the function of a closure: where its captured values begin and end among its inputs. */
#define PROPERTY_FIRST_CAPTURE "first_capture"
#define PROPERTY_CAPTURES_END "captures_end"

static inline bool is_planned(const Function *function)
{
    return function_property(function, PROPERTY_IS_CONTROL_FLOW) || function_property(function, PROPERTY_WAS_GRAPH);
}

/* Of a scan or a map of a fixed length: that length. */
#define PROPERTY_STEPS "steps"

/* Of a recursive function, or of the entry for any that has none: how deep its calls may nest. */
#define PROPERTY_MAX_DEPTH "max_depth"

/* Of loops whose output holds an input when they start. */
#define PROPERTY_IS_IN_PLACE "is_in_place"

/* Of a function whose last inputs are sizes that MakeUnpackedAPI added: how many. */
#define PROPERTY_ADDED_SIZES "added_sizes"
bool is_added_size(const Function *function, int position);
const Function *with_explicit_sizes(Context *ctx, const Function *function);

/* Of the function that MakePackedAPI adds, which is the module's last. */
#define PROPERTY_IS_PACKED_WRAPPER "is_packed_wrapper"
const Function *packed_wrapper(const Module *module); /* or NULL */

/* The kernel with its large allocations shared, as scratch. `callees` has, by name, those that it invokes, already so.
 */
const Function *lift_scratch(Context *ctx, const Options *options, const Function *kernel, const Map *callees);

/* An invoke, after an allocation for each scratch buffer of the callee that the arguments lack. */
const Node *invoke_with_scratch(Context *ctx, const Function *callee, Nodes arguments);

/* Whether an allocated buffer is small enough to be a local array. */
bool fits_on_stack(Context *ctx, const Node *buffer);

/* Whether an allocation is a local array, by its scope or else by its size. The others are reached by pointers. */
bool is_local_array(Context *ctx, const Node *allocation);

#endif
