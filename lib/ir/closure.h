/*
 * Functions as values, and the operations that call them. ops.def gives their meaning.
 *
 * No function refers to a value outside it. A lambda holds a function whose last inputs stand for what it captures, and
 * has the captured values as its operands; so walking a graph never has to look inside one. A captured size or other
 * scalar is an input like any other.
 */
#ifndef TENON_IR_CLOSURE_H
#define TENON_IR_CLOSURE_H

#include "ir/graph_build.h"
#include "ir/module.h"

/* Of a graph function: its calls are never inlined, so all its work happens at the call, in memory of its own. */
#define PROPERTY_KEEPS_CALLS "keeps_calls"

/* Of the entry: the names of the functions whose custom derivative rules its model's format could not hold. */
#define PROPERTY_LOST_RULES "lost_rules"

/* Types. */

typedef VECTOR(const Type *) TypeVector;

Types types_of(Context *ctx, Nodes nodes);
const Type *tuple_type(Context *ctx, Types parts);
const Type *function_type(Context *ctx, Types parameters, Types results, bool is_impure);
Types parameter_types(const Type *function);
Types result_types(const Type *function);

/* Of an operation with these results: the one type, or else a tuple. */
const Type *type_of_results(Context *ctx, Types results);

/* Of one step through a tensor along an axis. */
const Type *step_type(Context *ctx, const Type *sequence, int axis);

/* `type` with these sizes replaced, all the way down. */
const Type *substitute_sizes(Context *ctx, const Type *type, Nodes from, Nodes to);

/* The values that an operation gives: itself, or a `get` of each part of its tuple. */
Nodes results_of(Context *ctx, const Node *node);

/* Closures. */

typedef struct Closure {
    const Function *function; /* of any form, if it is one of the module's */
    Nodes captured;           /* the values of its last inputs */
} Closure;

/* False if which function it is depends on run-time values, as for a parameter or the result of a switch. */
bool known_closure(const Module *module, const Node *value, Closure *closure);

/* The inputs that its callers give. */
Nodes own_inputs(Closure closure);

static inline bool makes_closure(const Node *value)
{
    return value->op == OP_LAMBDA || value->op == OP_MAKE_CLOSURE;
}

/* The sizes in its type that each call settles anew. Only an operation that makes a closure has any. */
Nodes open_sizes(Context *ctx, const Node *closure);
const Type *type_for_arguments(Context *ctx, const Node *closure, Types arguments); /* with those settled */

/* A function of the module as a value, with nothing captured. */
static inline bool is_function_name(const Node *value)
{
    return value->op == OP_MAKE_CLOSURE && value->in.count == 0;
}

/* A lambda with the origin and the properties of `model`, and impure if that is. */
const Node *lambda_like(Context *ctx, const Node *lambda, const Function *model);

const Node *make_lambda(Context *ctx, const Function *function, Nodes captured);
const Node *make_closure(Context *ctx, const Function *global, Nodes captured);

/*
 * A copy of a graph's operations on these arguments, one for each input; gives its results. Adds to `effects`.
 * Further arguments stand for its outputs, and only settle sizes.
 */
Nodes instantiate(Context *ctx, const Function *graph, Nodes arguments, NodeVector *effects);

/* Likewise for a closure, which becomes a call if it is not a graph. */
Nodes inline_closure(Context *ctx, Closure closure, Nodes arguments, NodeVector *effects);

/* Building a function: what is made between opening a trace and closing it is inside, and older values are captured. */

typedef struct Trace {
    int first_id;
    NodeVector effects; /* the builder adds each impure operation, in order */
    const Node *self;   /* if the function is recursive: the variable, made inside, that stands for it */
} Trace;

Trace open_trace(Context *ctx);
bool is_inside_trace(const Trace *trace, const Node *value);

/* Gives a lambda. The parameters are variables made inside. `name` may be NULL. Constants are shared, not captured. */
const Node *close_trace(Context *ctx, const Trace *trace, const char *name, Nodes parameters, Nodes results);

/* Calls and control flow. Each gives the operation, which the caller adds to its effects if `is_impure_call`. */

const Node *graph_invoke(Context *ctx, const Node *closure, Nodes arguments);
const Node *graph_call_function(Context *ctx, const Function *global, Nodes arguments);
const Node *graph_switch(Context *ctx, const Node *index, Nodes arms);
const Node *graph_while(Context *ctx, const Node *condition, const Node *body, Nodes carries);

typedef struct Scan {
    const Node *length, *body;
    Nodes carries, sequences;
    bool is_reversed;
} Scan;

const Node *graph_scan(Context *ctx, Scan scan);
Scan scan_parts(const Node *scan);

typedef struct Mapping {
    const Node *length, *body;
    Nodes operands;
    Ints in_axes, out_axes;
} Mapping;

const Node *graph_map(Context *ctx, Mapping mapping);
Mapping map_parts(const Node *map);

/* Fails if it takes or gives a function, which no caller outside the module could pass or use. */
void check_can_be_entry(Context *ctx, const Function *function);

/* Whether it is handed an impure function. A call by name is impure if its callee is, which the module knows. */
bool is_impure_call(const Module *module, const Node *node);

#endif
