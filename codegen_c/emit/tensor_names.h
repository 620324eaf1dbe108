/* Names for the tensors that a layer is called with, where the model's own say little or would clash. */
#ifndef TENON_CODEGEN_C_EMIT_TENSOR_NAMES_H
#define TENON_CODEGEN_C_EMIT_TENSOR_NAMES_H

#include "codegen_c/emit/emit.h"

/* Declares the tensor of the view that starts `statements`, which go on to the call that writes it. */
const char *declare_tensor(Emitter *emitter, Nodes statements);

/* For a tensor with no name: the last kind of operation that goes into it. */
const char *tensor_fallback_name(Context *ctx, const Node *declaration);

/* The symbol that the constant at this position of a call should have. It is not claimed yet. */
const char *wanted_weights_symbol(const Emitter *emitter, const Function *layer, const Node *invoke, int position);

#endif
