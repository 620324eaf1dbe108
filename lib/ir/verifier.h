/* What the parts of the verifier share. */
#ifndef TENON_IR_VERIFIER_H
#define TENON_IR_VERIFIER_H

#include "ir/module.h"
#include "support/map.h"

typedef struct Binding {
    const Node *var;
    int number; /* in the order of binding */
    bool in_scope, read_only;
} Binding;

typedef struct Verifier {
    Context *ctx;
    TenonStatus status;
    const Module *module;
    const Map *callees; /* the functions so far, by name */
    Map *lambdas;       /* for the function of each that has been checked, its deepest chain, itself included */
    const Function *function;
    Map bindings; /* by variable */
    int binding_count;
    VECTOR(Binding *) scope;
    /*
     * For each expression seen, the binding of its last-bound variable. Scopes nest, so wherever that one is still in
     * scope all the others are, and a shared expression need not be walked again.
     */
    Map innermost;
    const char *name; /* of the module's function, which may hold this one as a lambda */
    Map calls;        /* by callee and types of arguments: those that have been checked */

    int lambdas_around, lambdas_within; /* the latter along the deepest chain so far */
} Verifier;

/* verifier.c: errors, scopes and expressions. */
_Noreturn void verifier_refuse(Verifier *v, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void verifier_refuse_op(Verifier *v, const Node *node);
const char *verifier_name(const Node *node);
Binding *verifier_bind(Verifier *v, const Node *var);
void verifier_leave_scope(Verifier *v, int count);
const Binding *verify_buffer(Verifier *v, const Node *buffer);
void verify_writable(Verifier *v, const Node *buffer);
const Binding *verify_expression(Verifier *v, const Node *node);
const Binding *verify_expressions(Verifier *v, Nodes list);
const Binding *verify_indices(Verifier *v, Nodes indices);
void verify_type(Verifier *v, const Node *node);

/* verify_calls.c */
const Function *verifier_callee(Verifier *v, const Node *call);
void verify_arguments(Verifier *v, const Function *callee, Nodes arguments);
void verify_operands(Verifier *v, Nodes operands, int64_t read_count);
void verify_kernel_purity(Verifier *v, const Function *callee);
void verify_call(Verifier *v, const Node *call);
void verify_invoke(Verifier *v, const Node *invoke);

/* The three forms, each in the file of its name, once the inputs are bound. */
void verify_graph(Verifier *v);
void verify_stages(Verifier *v);
void verify_reducer(Verifier *v, const Node *node); /* with the stages */
void verify_loops(Verifier *v);

void verify_function(Verifier *v);

#endif
