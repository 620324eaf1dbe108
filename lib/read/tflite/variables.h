/*
 * What a TFLite model remembers between calls: tensors that are marked as variables, and resources, which operators
 * reach through handles. Each has a current value while the graph is built, and becomes a state of the module.
 */
#ifndef TENON_READ_TFLITE_VARIABLES_H
#define TENON_READ_TFLITE_VARIABLES_H

#include "eval/eval.h"
#include "read/tflite/model.h"

typedef struct TfliteVariable {
    State state;            /* its variable is the entry's input */
    const Tensor *at_first; /* the reset value until CALL_ONCE changes it */
    const Node *value;
    bool is_used; /* so far, outside CALL_ONCE */
} TfliteVariable;

/* They outlive an attempt to build the graph. */
typedef struct TfliteVariables {
    VECTOR(TfliteVariable *) list;
    Map by_owner; /* a TfliteTensor, or a handle */
    Map handles;  /* by container and name */
    Map is_handle;
    Map names; /* those that a state cannot have */
    int depth; /* of the branches and loops that are being built */
    bool is_initializing;
    bool was_found_late; /* inside a branch or a loop, which had to know of it; so the attempt must be repeated */
} TfliteVariables;

void start_variables(TfliteVariables *variables);

/* A handle is a node that only stands for a resource's name, and never reaches the graph. */
static inline bool is_handle(const TfliteVariables *variables, const Node *value)
{
    return map_get(&variables->is_handle, value) != NULL;
}

/* The variable of a tensor or a handle. If it is new, it has the type of `like`, and a name close to `name`. */
TfliteVariable *find_variable(Context *ctx, TfliteVariables *variables, const void *owner, const TfliteTensor *like,
                              const char *name);
void assign_variable(Context *ctx, TfliteVariable *variable, const Node *value);

Nodes variable_values(Context *ctx, const TfliteVariables *variables);
void set_variable_values(TfliteVariables *variables, Nodes values);

/* Adds the states to a finished entry. A variable that it never changes becomes a constant instead. */
const Module *module_with_states(Context *ctx, const TfliteVariables *variables, const Function *entry);

#endif
