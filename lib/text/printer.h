/* What the parts of the printer share. */
#ifndef TENON_TEXT_PRINTER_H
#define TENON_TEXT_PRINTER_H

#include "support/text.h"
#include "text/scope.h"
#include "text/syntax.h"

typedef struct Printer {
    Context *ctx;
    Text text;
    int indent;
    Map functions; /* by name: those printed so far */
    const Module *module;
    Map reducer_names, reducers; /* of the reducers printed so far: by node, and by name */
    VECTOR(const Tensor *) data; /* the constants that go at the end of the file */
    Map data_numbers;

    /* Of the function being printed. */
    Scope scope;
    Map names;               /* by node */
    Map kept_free;           /* names that no scalar may take for now */
    Map inline_fills;        /* tensors that are written as the scalar that fills them */
    Map inline_lambdas;      /* those that are written among the operands of their one user */
    Map shared;              /* see place_shared_values */
    VECTOR(Map) outer_names; /* of the functions around a lambda */
    int unnamed_count;       /* nodes that were given a number */
    const char *sources;     /* the model nodes that a statement comes from unless it says otherwise */
} Printer;

/* print.c */
void print_properties(Printer *printer, const Function *function);
void print_parameters(Printer *printer, Nodes parameters);

/* print_name.c */
void put(Printer *printer, const char *text);
void put_separator(Printer *printer, int position);
void start_line(Printer *printer);
const char *quoted(Context *ctx, const char *text);
const char *spelling(Context *ctx, const char *name);        /* quoted only if it must be */
const char *dotted_spelling(Context *ctx, const char *name); /* of a scope or a thread tag */
void give_name(Printer *printer, const Node *node);          /* one that is free in the present scope */
void print_name(Printer *printer, const Node *node);
const char *sources_text(Context *ctx, const Origin *origin);       /* empty if it names no model node */
const char *print_sources(Printer *printer, const Node *statement); /* returns those that hold inside it */
void end_statement(Printer *printer, const Node *statement);

/* print_expression.c. `expected` is the type that a bare number would get in this place, or ANY_DTYPE. */
void print_expression(Printer *printer, const Node *node, DType expected, Precedence loosest);
void print_index(Printer *printer, const Node *index);
void print_indices(Printer *printer, Nodes indices);
void print_operation(Printer *printer, const Node *tensor);
void print_type(Printer *printer, const Type *type);
void print_declaration(Printer *printer, const Node *node);

/* print_constant.c */
void print_number(Printer *printer, DType dtype, Scalar value);
void print_constant(Printer *printer, const Node *constant);
void print_state(Printer *printer, State state);
void print_data(Printer *printer);

/* print_reducer.c */
void print_reducers(Printer *printer, const Function *kernel); /* declares those that are new */
void print_allreduce(Printer *printer, const Node *allreduce); /* what follows its keyword */
void print_components(Printer *printer, Nodes values, Precedence loosest);

/* print_shared.c: by function, a vector of what it declares for several of the functions in it to use. */
Map place_shared_values(Context *ctx, const Function *graph);

/* print_lambda.c */
void print_lambda(Printer *printer, const Node *lambda);
void print_local_function(Printer *printer, const Node *lambda); /* as a statement */
bool reads_as_if(const Printer *printer, const Node *node);
void print_choice(Printer *printer, const Node *choice);

/* print_graph.c, print_kernel.c */
void print_graph_block(Printer *printer, const Function *graph); /* from the opening brace to the closing one */
void print_graph_body(Printer *printer, const Function *graph);
void keep_schedule_names(Printer *printer, const Function *kernel);
void print_step(Printer *printer, const Step *step);
void print_kernel_body(Printer *printer, const Function *kernel);

#endif
