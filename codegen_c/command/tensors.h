/* The tensors that subcommands give to a model, and what they say about those that come back. */
#ifndef TENON_CODEGEN_C_COMMAND_TENSORS_H
#define TENON_CODEGEN_C_COMMAND_TENSORS_H

#include "codegen_c/driver/driver.h"

/* Makes the tensor in a file a sample: for the input `name`, or if that is NULL, for the next one. */
void add_sample(Context *ctx, Options *options, const char *name, const char *path);

/* The samples of the inputs that are left once the model is read. A missing one fails. */
TensorVector sample_inputs(Context *ctx, const Options *options, const Function *entry);

/* Reads a model for which there are no samples: sizes that nothing settles become 1, and a note says so. */
const Module *read_with_default_sizes(Context *ctx, Options *options, const char *path);

/* The same values on every run: floats from -1 to 1, any 8-bit integers, and 0 or 1 for what may be an index. */
TensorVector seeded_inputs(Context *ctx, const Function *entry);

/* Other values for each of several calls. Those of the first are the same. */
TensorSets seeded_calls(Context *ctx, const Function *entry, int count);

/* The outputs of successive calls from reset state, by the interpreter. */
TensorSets interpret_in_turn(Context *ctx, const Options *options, const Module *module, TensorSets inputs);

/* Builds and runs one set of inputs, passing on any messages of the compiler's. */
RunResult run_once(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs, int milliseconds);

const char *element_text(Context *ctx, const Tensor *tensor, int64_t position);
const char *json_element(Context *ctx, const Tensor *tensor, int64_t position); /* null unless it is finite */

/* The members "name", "type" and "shape" of a JSON object. */
const char *json_tensor_members(Context *ctx, const char *name, DType dtype, Ints shape);

#endif
