/* The state of a running function, and what the parts of the interpreter ask of each other. */
#ifndef TENON_EVAL_FRAME_H
#define TENON_EVAL_FRAME_H

#include "eval/eval.h"
#include "eval/value.h"

/* A node of a kernel or a scalar expression with room for its value, so that running it needs no lookups. */
typedef struct Cell {
    const Node *node;
    struct Cell **in;
    Scalar *value;       /* of an expression: one for each lane */
    int64_t valid_until; /* the last moment at which the value holds */
    Buffer *buffer;      /* of a tensor variable or a constant */
    struct Box *box;     /* of a promise */
} Cell;

typedef struct Calls {
    const Module *module;
    Map frames; /* for each function, those that are not in use */
    int depth;
    struct Trial *trial; /* of try_function; otherwise NULL */
} Calls;

/* A region of a buffer. */
typedef struct Box {
    const Buffer *buffer;
    int64_t begins[MAX_RANK], ends[MAX_RANK];
    Op access; /* of a promise: the kind that must stay inside */
} Box;

/* A frame with only a context evaluates expressions of literals. */
typedef struct Frame {
    Context *ctx;
    Calls *calls;
    Nodes sizes; /* those that the function takes from its arguments' shapes */
    Nodes parameters;
    struct Frame *next_idle;
    Nodes order; /* of a graph, its operations; of stages, their intermediates */
    Map cells, slots;
    int64_t moment; /* advances when a variable or memory changes; within one, a shared expression is computed once */
    VECTOR(const Box *) promises; /* of the blocks that are running */
    bool runs_init;               /* whether the innermost of them does */
} Frame;

/* Expressions (expression.c). */
Cell *cell_of(Frame *frame, const Node *node);
const Scalar *cell_value(Frame *frame, Cell *expression);
void set_variable(Frame *frame, Cell *variable, const Scalar *lanes);
void set_index(Frame *frame, Cell *variable, int64_t index);
void check_element(Frame *frame, Cell *prefetch);
int locate_store(Frame *frame, Cell *store_or_stage, int64_t *positions); /* of its active lanes, which it counts */
void store_value(Frame *frame, Cell *store_or_stage, const Scalar *lanes);
void write_element(Frame *frame, Cell *load, Scalar value);
void combine_into(Frame *frame, Cell *allreduce, Scalar *totals, const Scalar *terms); /* one of each per component */
Scalar eval_scalar(Frame *frame, const Node *expression);

/* Takes a position in a tensor's earlier axes on by an index on the next, which it checks. */
int64_t enter_axis(Frame *frame, const Cell *tensor, Op access, int64_t position, int axis, int64_t index);
Scalar read_position(Frame *frame, const Cell *tensor, int64_t position);

/* A buffer of a tensor's type, with the sizes that hold now and no storage. */
Buffer describe_tensor(Frame *frame, const Node *tensor);
Buffer describe_type(Frame *frame, const Type *type);

/* A variable's or a constant's name, for messages. */
const char *display_name(const Node *node);

/* Stages and loops (kernel.c). The parameters are bound already. */
void run_kernel(Frame *frame, const Function *kernel);
void run_statement(Frame *frame, Cell *statement);

/* Tiles (fragment.c). */
void run_tile_statement(Frame *frame, Cell *statement);

/* Work-items (threads.c). */
void run_launch(Frame *frame, Cell *outermost_bound_loop);

/* Blocks (block.c). Entering one binds its variables, and says whether its init part is to run. */
bool enter_block(Frame *frame, Cell *block);
void run_promise(Frame *frame, Cell *promise);
void check_promises(Frame *frame, const Cell *tensor, Op access, int axis, int64_t index);
void run_match(Frame *frame, Cell *match);
const Buffer *dense_buffer(Frame *frame, const Cell *tensor); /* fails if it has gaps */

/* Where the value of a graph's operation waits for its last use. */
typedef struct Slot {
    Value *value;
    int uses;
} Slot;

/* Graphs (graph.c). Arguments, operands and results are tuples. Each function that gives a value gives a reference. */
Value *run_graph(Frame *frame, const Function *graph, const Value *arguments);
Slot *slot_of(Frame *frame, const Node *node);
Types types_given(const Node *node); /* one for each result */
Value *value_of_scalar(Frame *frame, const Node *scalar);
Value *value_of_type(Frame *frame, const Type *type);
Value *value_as_type(Frame *frame, Value *value, const Type *type);

/* Computes the operations in order. The caller keeps a value by adding to its slot's uses beforehand. */
void run_nodes(Frame *frame, Nodes order);

/* A call, or an operation with the trait CALLS (control.c). */
Value *run_calling(Frame *frame, const Node *node, const Value *operands);

/* Charges the open budget for an operation that is about to be computed at compile time (steps.c). */
void admit_evaluation(Frame *frame, const Node *node);

/* Trials (trial.c). These fail if the trial, where there is one, is to be given up. */
void admit_function(Context *ctx, const Calls *calls, const Function *function);
void admit_operation(Frame *frame, const Node *node);
TensorVector run_entry(Context *ctx, Calls *calls, const Function *function, TensorVector inputs); /* function.c */

/* Calls (function.c). There is an argument for each input, each output and, if `lends_scratch`, each scratch. */
void call_function(Frame *caller, const char *callee, const Buffer *const *arguments, bool lends_scratch);

/* If `call` is not NULL, the results take its types, which may settle sizes that the arguments do not. */
Value *call_on_values(Frame *caller, const Function *function, const Value *arguments, const Node *call);

_Noreturn void fail_on_extern(Context *ctx, const char *symbol);

#endif
