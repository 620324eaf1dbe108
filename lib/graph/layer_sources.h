/* What each call that FuseOps leaves in a graph stands for, so that its results can be checked in generated code. */
#ifndef TENON_GRAPH_LAYER_SOURCES_H
#define TENON_GRAPH_LAYER_SOURCES_H

#include "ir/module.h"
#include "support/map.h"

/* A value of a graph, and the module that holds the graph, all as they were before FuseOps. */
typedef struct LayerSource {
    const Module *module;
    const Function *graph;
    const Node *value;
} LayerSource;

typedef struct LayerSources {
    const Module *first_module; /* that FuseOps was given; it runs again under --stage and --ram-limit */
    Map by_origin;              /* a LayerSource, by the origin of the call, and so of the invoke that it becomes */
} LayerSources;

#endif
