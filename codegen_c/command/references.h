/* For each watched layer, the part of the model's graph that it stands for, as a function for the interpreter. */
#ifndef TENON_CODEGEN_C_COMMAND_REFERENCES_H
#define TENON_CODEGEN_C_COMMAND_REFERENCES_H

#include "codegen_c/driver/watch.h"
#include "graph/layer_sources.h"

/*
 * The function's inputs are variables of the graph, and stand-ins for the results of earlier layers. So the
 * interpreter starts each layer from what the generated code has given, and no error is carried on to later layers.
 */
typedef struct Reference {
    const Module *module;
    const Function *function; /* has an output for each of the layer's */
    Nodes stand_ins;          /* for those; none if the layer only gives outputs of its caller */
} Reference;

/* The entry as FuseOps was given it. */
const Function *source_of_entry(const LayerSources *sources, const Module *lowered);

/* A Reference by invoke, for those layers of a watched function that can be checked. */
Map find_references(Context *ctx, const LayerSources *sources, const Site *start, bool is_entry);

#endif
