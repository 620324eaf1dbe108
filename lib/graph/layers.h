/* Adding the functions that a graph's layers become to its module. */
#ifndef TENON_GRAPH_LAYERS_H
#define TENON_GRAPH_LAYERS_H

#include "ir/module.h"
#include "support/map.h"

typedef struct Layers {
    Module *module;
    Map taken;   /* the names in use */
    Map repeats; /* for each name that was wanted again, how often */
} Layers;

/* For a new module, as yet empty, that will have the functions of this one. */
Layers start_layers(Context *ctx, const Module *module);

/* Adds a function under the name that it has or, if that is taken, a numbered one. Returns the name. */
const char *add_layer(Context *ctx, Layers *layers, Function *function);

/* A size as part of a name: its digits, or "N" if it is symbolic. */
const char *size_word(Context *ctx, const Node *size);

/* The module with each graph transformed, and the layers that this adds placed before it. */
const Module *add_layers_to_graphs(Context *ctx, const Module *module,
                                   const Function *(*transform)(Context *ctx, Layers *layers, const Function *graph));

/* Of a function that add_layer took: the name that it wanted. ShareFunctions replaces the numbers. */
#define PROPERTY_WANTED_NAME "wanted_name"

#endif
