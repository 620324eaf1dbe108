/* Large weights: a binary file, and the lines of N_weights.c that have the assembler include it. */
#ifndef TENON_CODEGEN_C_EMIT_BINARY_WEIGHTS_H
#define TENON_CODEGEN_C_EMIT_BINARY_WEIGHTS_H

#include "codegen_c/emit/emit.h"
#include "support/file.h"

bool has_binary_weights(const Emitter *emitter);

/* Whether the tensor's bytes are what C's array would hold. The others stay arrays. */
bool suits_binary_file(const Tensor *tensor);

void print_binary_macros(const Emitter *emitter, Text *out);

/* `offset` is where the weights start in the file, and is moved past them. */
void print_binary_definition(Weights weights, int64_t *offset, Text *out);

OutputFile binary_weights_file(const Emitter *emitter);

#endif
