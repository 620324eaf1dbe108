/* Turning the operators of a subgraph into nodes, one after another. */
#ifndef TENON_READ_TFLITE_SUBGRAPH_H
#define TENON_READ_TFLITE_SUBGRAPH_H

#include "eval/eval.h"
#include "read/tflite/variables.h"

typedef struct TfliteImporter {
    Context *ctx;
    const Origin *file;
    TfliteModel model;
    bool is_resized; /* --shape has changed an input, so the shapes in the file no longer hold */
    Map tables;      /* by name, the tensors that several operators share */
    TfliteVariables variables;

    /* Made anew by each attempt. */
    Known known;
    const Node *needed; /* a tensor that had to be known and was not */
    Map layer_counts;   /* by the word that names them */
    int nesting, operators_built;
} TfliteImporter;

/* A subgraph while it is being built. */
typedef struct TfliteScope {
    TfliteImporter *importer;
    const TfliteSubgraph *subgraph;
    const Node **values; /* of each tensor; NULL until it has one */
} TfliteScope;

/* The outputs of a subgraph, given a value for each of its inputs. */
Nodes tflite_build_subgraph(TfliteImporter *importer, const TfliteSubgraph *subgraph, Nodes inputs);

/* The value that a tensor has now. A constant gets `name` when it is first asked for. */
const Node *tflite_value(TfliteScope *scope, int64_t tensor, const char *name);

/* Likewise, but it may be a handle. */
const Node *tflite_value_or_handle(TfliteScope *scope, int64_t tensor, const char *name);

void tflite_set_value(TfliteScope *scope, int64_t tensor, const Node *value);

/* What messages call an operator: the name of its first output, or failing that its position. */
const char *tflite_operator_label(Context *ctx, const TfliteSubgraph *subgraph, int position);

#endif
