/* What the parts of the C generator share while they turn a lowered module into a syntax tree. */
#ifndef TENON_CODEGEN_C_EMIT_EMIT_H
#define TENON_CODEGEN_C_EMIT_EMIT_H

#include "codegen_c/syntax/names.h"
#include "codegen_c/syntax/print.h"
#include "ir/arith.h"
#include "pipeline/options.h"

typedef struct Weights {
    const char *symbol;
    const Node *constant;
} Weights;

typedef enum Dialect { DIALECT_C, DIALECT_OPENCL } Dialect;

/* Where a buffer lives, in OpenCL C. To C they are all private. */
typedef enum Space { SPACE_PRIVATE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_IMAGE } Space;

typedef struct Emitter {
    Context *ctx;
    const Options *options;
    const Module *module;
    const Function *entry;
    bool is_preparing;     /* those two are of N_prepare */
    const char *self_test; /* its declarations, for the header; or NULL */
    Nodes state_tensors;   /* the variables of the entry that are members of N_state */

    Scope file_scope;
    Scope *scope;        /* the innermost open one */
    Map names;           /* in C, by variable */
    Map arrays;          /* the buffers that are local arrays, not pointers */
    Map read_only;       /* the pointers to const */
    Map write_once;      /* the outputs, and their views, whose elements a layer stores once and for all */
    Map functions;       /* a Callee, by name in the module */
    Map weights_by_data; /* so that tensors over the same storage are written once */
    VECTOR(Weights) weights;

    Map helper_names;
    Text helpers; /* the definitions of those in use, each after those that it uses */
    bool uses_intrinsics, uses_tiles, uses_unroll, uses_aligned, uses_parallel, uses_prefetch;

    bool needs_wide_int; /* the code takes an int to have 32 bits */
    Map int_variables;   /* the indices that are ints in C */
    Map narrow_lets;     /* a Range, for each named index that may be one */
    Map integer_bounds;  /* a Range, for each i32 that a let names */
    const char *message; /* where the function in hand leaves the message of a failure; or NULL */

    const Facts *facts; /* about the sizes of the function in hand */
    Map lookup_stems;   /* by packed function: how the names of its lookup start */
    Map handles;        /* by packed function: the variable that holds it */

    Map buffer_numbers;  /* by buffer on a device: a counter holding its number in the runtime */
    NodeVector uploaded; /* the weights that a device reads */
    Map upload_counts;   /* by their symbols */

    Dialect dialect;
    Map spaces;          /* a Space, by buffer */
    Nodes assertions;    /* of the device kernel in hand */
    const char *failure; /* the name of its failure record */
    bool uses_double, uses_images;
} Emitter;

static inline bool is_opencl(const Emitter *emitter)
{
    return emitter->dialect == DIALECT_OPENCL;
}

typedef struct Callee {
    const Function *function;
    const char *name;
    bool can_fail;  /* it returns a status */
    bool may_alias; /* it is called from a kernel, with pointers that the memory plan knows nothing about */
    NodeVector invokes;
    const char *closure; /* the struct of what it captures, or NULL */
    bool uses_device;
    bool takes_message; /* its last parameter is where to leave the text of a failed check */
} Callee;

/* expression.c */
const CExpression *emit_value(Emitter *emitter, const Node *value);
const char *emit_type(Emitter *emitter, const Type *type); /* of a scalar or a vector, or of a buffer's elements */
const char *emit_element_type(Emitter *emitter, DType dtype);
const char *emit_pointer_type(Emitter *emitter, const Node *buffer); /* "__global const float *" */
const char *c_operator(Op op);                                       /* the infix one, or NULL */
const CExpression *call_helper(Emitter *emitter, const char *helper, const Type *type, Nodes operands);
const char *literal_text(Context *ctx, DType dtype, Scalar value);

/* access.c */
const CExpression *emit_name(Emitter *emitter, const Node *leaf);
const CExpression *emit_load(Emitter *emitter, const Node *load);
const CExpression *emit_store(Emitter *emitter, const Node *store);
const CExpression *emit_address(Emitter *emitter, const Node *access);
const CExpression *emit_pointer(Emitter *emitter, const Node *buffer);
const CExpression *emit_only_element(Emitter *emitter, const Node *buffer);
Ints array_axes(Context *ctx, const Node *buffer); /* those that a local array has in C */
const Node *unsplat(const Node *value);            /* the float that a vector spreads, or else the value itself */

/* helpers.c: the name of a helper for values of this type. Its definition is added on first use. */
const char *use_helper(Emitter *emitter, const char *helper, const Type *type);
bool has_helper(const Emitter *emitter, const char *helper, const Type *type);

/* opencl_dialect.c */
const char *opencl_type(Emitter *emitter, DType dtype, int lanes);
const char *opencl_literal(Context *ctx, DType dtype, Scalar value);
Space space_of(const Emitter *emitter, const Node *buffer);
void set_space(Emitter *emitter, const Node *buffer, Space space);
const char *space_name(Space space); /* "global" */
const CExpression *emit_image_access(Emitter *emitter, const Node *access);

/* False for a statement that is the same as in C. */
bool emit_opencl_statement(Emitter *emitter, const Node *statement, CStatements *into);

/* callees.c */
bool is_intrinsic(const Emitter *emitter, const Function *function); /* the runtime has its code for this target */
bool is_layer(const Emitter *emitter, const Function *function);
void find_callees(Emitter *emitter);

/* layer_comment.c */
const char *layer_comment(Emitter *emitter, const Function *function, const Callee *callee);
const char *dimensions_text(Context *ctx, const Node *buffer);    /* "[28][28][8]" */
Nodes overlapping_inputs(Context *ctx, const Function *function); /* those that the output overlaps in some call */

/* function.c */
CFunction emit_layer(Emitter *emitter, const Function *function);
const CExpression *emit_prototype(Emitter *emitter, const Function *c_function);
CExpressions declare_parameters(Emitter *emitter, const Function *function, Nodes variables, const char *qualifier);
const CExpression *declare_constant_pointer(Context *ctx, DType dtype, const char *name, const CExpression *value);
const CExpression *address_within(Emitter *emitter, const CExpression *start, const Node *elements);

/* Casts each parameter that a finished body never names to void, at this position in it. */
void mark_unused(Emitter *emitter, Nodes parameters, CStatements *body, int position);

/* entry.c */
CFunction emit_entry(Emitter *emitter);

/* narrow_lets.c, before a kernel's body is emitted */
void find_narrow_lets(Emitter *emitter, const Function *kernel);

/* sequence.c */
const char *declare_variable(Emitter *emitter, const Node *var, const char *fallback);
const char *declare_variable_as(Emitter *emitter, const Node *var, const char *clean);
bool is_alias(const Emitter *emitter, const Node *statement);
CStatements emit_scope(Emitter *emitter, const Node *statement);
void emit_sequence(Emitter *emitter, Nodes statements, CStatements *into);

/* statement.c */
CExpressions emit_invoke_arguments(Emitter *emitter, const Callee *callee, const Node *invoke);
const CExpression *emit_array(Emitter *emitter, const Node *buffer, const char *qualifier); /* its declarator */
void emit_statement(Emitter *emitter, const Node *statement, CStatements *into);

bool is_team(const Emitter *emitter);

/* Whether running a statement may end in failure. */
bool can_fail(const Emitter *emitter, const Node *statement);

/* Whether a failed assertion leaves its message at the start of the workspace. */
bool leaves_messages(const Options *options);

/* Returns a failure if `condition` holds: a new one, or one that something else has reported already. */
CStatement fail_on(Emitter *emitter, const CExpression *condition, const char *reason);
CStatement pass_failure_on(Emitter *emitter, const CExpression *condition);

/* sizes.c */
Nodes entry_parameters(Context *ctx, const Function *entry); /* in C's order: inputs, sizes, outputs */
CExpressions emit_sizes(Emitter *emitter, Nodes sizes);
int64_t largest_safe_size(Context *ctx, const Function *entry, int pointer_bits);
const CExpression *emit_bad_sizes(Emitter *emitter); /* NULL if the entry has no symbolic sizes */
CFunction emit_workspace_function(Emitter *emitter);

/* weights.c */
void name_weights(Emitter *emitter); /* before any local name, which must not hide them */
const char *use_weights(Emitter *emitter, const Node *constant);
void print_weight_declarations(Emitter *emitter, Text *out);
void print_weight_definitions(Emitter *emitter, Text *out);

/*
 * header.c, just after emit_entry. With fixed sizes, there is no function for the workspace's. Under --stage,
 * `preparation` is what describe_preparation gave, likewise just after emit_entry; otherwise it is empty.
 */
void print_header(Emitter *emitter, const CFunction *entry, const CFunction *workspace_function,
                  const char *preparation, Text *out);
const char *describe_preparation(Emitter *emitter, const CFunction *prepare);

#endif
