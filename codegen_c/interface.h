/* A lowered model as its callers in C see it, for the code that tenon writes to call one. */
#ifndef TENON_CODEGEN_C_INTERFACE_H
#define TENON_CODEGEN_C_INTERFACE_H

#include "eval/eval.h"
#include "ir/call.h"

/* The inputs, or the outputs, of several calls. */
typedef VECTOR(TensorVector) TensorSets;

typedef struct Interface {
    const Function *entry; /* without the state; under --stage, with the inputs of both N_prepare and N_run */
    const bool *is_staged; /* for each input, under --stage; otherwise NULL */
    bool has_state, uses_device;
    TensorSets inputs; /* for all of those: staged weights have the model's values, and layouts are compact */
    CallSizes sizes;   /* from the first set */
} Interface;

/* Each set has the inputs of the model as it was read. Fails unless they fit, all with the same sizes. */
Interface interface_for(Context *ctx, const Module *lowered, TensorSets inputs);

/* A parameter as a tensor of fixed sizes. */
const Type *settled_type(Context *ctx, const Interface *interface, const Node *parameter);

/* C expressions for the tensors of a call: one for each input, and then each output. */
typedef StringVector TensorTexts;

/* The arguments of N_prepare up to its prepared inputs, and those of N_run up to its state or workspace. */
StringVector staged_arguments(Context *ctx, const Interface *interface, TensorTexts tensors);
StringVector run_arguments(Context *ctx, const Interface *interface, TensorTexts tensors, const char *prepared,
                           StringVector sizes);

#endif
