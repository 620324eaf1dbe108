/* Functions and modules. A pass never changes them: it makes new ones. */
#ifndef TENON_IR_MODULE_H
#define TENON_IR_MODULE_H

#include "ir/step.h"
#include "ir/walk.h"

typedef enum Form {
    FORM_GRAPH = 1 << 0,  /* `results` are operations on whole tensors */
    FORM_STAGES = 1 << 1, /* `body` is a sequence of stages, with a `schedule` */
    FORM_LOOPS = 1 << 2,  /* `body` is a statement */
    FORM_PACKED = 1 << 3, /* declares the packed function that is looked up as `symbol` */
    FORM_C = 1 << 4,      /* declares the C function `symbol` */
    FORM_EXTERN = FORM_PACKED | FORM_C
} Form;

/* A fact about a function that one pass leaves for another. It holds `text`, or if that is NULL, `number`. */
typedef struct Property {
    const char *key; /* an identifier */
    const char *text;
    int64_t number;
} Property;

/* A symbolic size is an index variable: a scalar input or, by itself, the size of an axis of an input or an output. */
typedef struct Function {
    const char *name; /* an identifier, unique in the module; for a lambda, a hint or NULL */
    const Origin *origin;
    Form form;
    Nodes inputs, outputs; /* tensor variables, or scalars among the inputs; a graph's outputs give names and types */
    Nodes scratch;         /* of loops: buffers that the caller lends, whose contents mean nothing to it */
    Nodes results;         /* of a graph: the value of each output. What they do not reach is not in the graph */
    const Node *body;
    Schedule schedule;
    VECTOR(Property) properties;
    const char *symbol;
    bool is_impure;      /* its calls have effects, so each stays, in its order */
    Nodes effects;       /* of a graph: its impure calls in their order, which is all that keeps some of them in it */
    const Node *self;    /* of a lambda that calls itself: the variable that stands for it; otherwise NULL */
    bool returns_scalar; /* its last output has rank 0, and is the returned value to C and packed functions */
    struct PropertyIndex *property_index; /* of a long list; it may be missing or out of date */
} Function;

/* Of a kernel that the compiler made for a recursion: it may be used before its place, and may use later functions. */
#define PROPERTY_IS_RECURSIVE "is_recursive"

/* Memory of a fixed size that the caller of the entry provides, and that allocations name as their scope. */
typedef struct Arena {
    const char *name; /* an identifier */
    int64_t bytes;
    const Origin *origin;
} Arena;

/* A tensor that the entry keeps between calls; see ir/state.h. */
typedef struct State {
    const Node *variable; /* gives its name and its type, whose sizes are fixed */
    const Tensor *reset;  /* its first value; of rank 0, that of every element */
} State;

typedef struct TenonModule {
    VECTOR(const Function *) functions;    /* callees before their callers */
    const char *entry;                     /* the name of the function that users call */
    VECTOR(Arena) arenas;                  /* the pass runner carries them over */
    VECTOR(State) states;                  /* likewise */
    const struct Preparation *preparation; /* of a module that was lowered under --stage; otherwise NULL */
    const struct NameIndex *index;         /* see index_functions; or NULL */
} Module;

/* A graph with one output for each result, under `output_names`. */
Function *graph_function(Context *ctx, const char *name, Nodes inputs, Nodes results, const char *const *output_names);

/* A copy that the caller may change. */
Function *function_copy(Context *ctx, const Function *function);

/* The kernel itself if that is its body already. */
const Function *with_body(Context *ctx, const Function *kernel, const Node *body);

/* Inputs, outputs and scratch, in that order. */
Nodes function_parameters(Context *ctx, const Function *function);
const Node *function_parameter(const Function *function, int position); /* NULL past the last */

/* The graph_order of a graph, starting from its effects in their order. It does not enter lambdas. */
Nodes graph_nodes(Context *ctx, const Function *graph);

const Property *function_property(const Function *function, const char *key); /* or NULL */
bool is_recursive_kernel(const Function *function);
void function_drop_property(Function *function, const char *key);
void function_set_property(Context *ctx, Function *function, Property property);

/* Of an entry under --stage: how many of its last inputs are prepared once, and so may be treated as weights. */
#define PROPERTY_PREPARED_INPUTS "prepared_inputs"
Nodes prepared_inputs(const Function *function);

/* A module whose entry is its only function. */
Module *module_of(Context *ctx, const Function *function);
const Module *module_with_entry(Context *ctx, const Module *module, const Function *entry); /* of the same name */
const Function *module_find(const Module *module, const char *name);                        /* or NULL */
const Function *module_entry(const Module *module);
const Arena *module_arena(const Module *module, const char *name); /* or NULL */

/* Makes module_find quick for the functions that a module has now. It stays right whatever is changed later. */
void index_functions(Context *ctx, const Module *module);

/* `module` with the arenas and the states of `source`. */
const Module *with_declarations_of(Context *ctx, const Module *module, const Module *source);

/* Of the scope of an allocation, which may be NULL: whether it allows the workspace, and whether only GPUs have it. */
bool is_workspace_scope(const char *scope);
bool is_device_scope(const char *scope);

#endif
