/* Building the nodes of a graph, a subgraph or a model-local function, and the names that they see. */
#ifndef TENON_READ_ONNX_SCOPE_H
#define TENON_READ_ONNX_SCOPE_H

#include "read/onnx/call.h"

/* What all scopes share during one attempt at reading a model. */
typedef struct Reading {
    Call blank_call; /* every call starts as a copy of this */
    const OnnxModel *model;
    ExternalFiles *files;
    Map subgraphs, constants; /* decoded once, by their place in the file */
    Map sequences;            /* private to sequence.c */
    int built_nodes;
} Reading;

typedef struct Scope {
    Reading *reading;
    const OnnxGraph *graph;
    int opset;
    struct Scope *outer;      /* whose names it sees too; a function has none */
    const OnnxNode *caller;   /* inside a function: its call, with the defaults among the attributes */
    int depth;                /* of subgraphs and calls */
    int position;             /* of the node that is being built, from 0 */
    Map values, initializers; /* by name */
} Scope;

Scope *open_scope(Scope draft);
void define_value(Scope *scope, const char *name, const Node *value);

/* Builds every node, and gives the graph's outputs. */
Nodes build_graph(Scope *scope);

/* The graph in an attribute, and its outputs for these inputs. */
const OnnxGraph *graph_attribute(Call *call, const char *name);
Nodes build_subgraph(Call *call, const OnnxGraph *graph, Nodes inputs);

/* What `result` would be if some names had other values: builds the nodes before this call again. */
const Node *rebuild_with(Call *call, StringVector names, Nodes values, const char *result);

/* The inputs from `first` on, none of which may be left out; and all of the outputs, of which it returns the first. */
Nodes remaining_inputs(Call *call, int first);
const Node *give_outputs(Call *call, Nodes values);

/* Whether an operator only hands values on, and so takes sequences and optional values as well as tensors. */
bool hands_values_on(const char *operator_name);

/* Refuses a sequence or an empty optional value. An optional value that is present is simply that value. */
void require_tensor(Context *ctx, const Node *value, const char *what);

/* sequence.c: joins tensors of one shape along a new axis. */
const Node *stack_along(Context *ctx, Nodes parts, int axis);

/* control.c: a scan whose body `step` builds from the carries and one step of each sequence. One step needs no loop. */
typedef struct Steps {
    const Node *length;
    Nodes carries, sequences;
    bool is_reversed;
    Nodes (*step)(Call *call, const void *state, Nodes arguments);
    const void *state;
} Steps;

Nodes build_steps(Call *call, Steps steps);

#endif
