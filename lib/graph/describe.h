/* What a reader of the generated code is told about a layer. */
#ifndef TENON_GRAPH_DESCRIBE_H
#define TENON_GRAPH_DESCRIBE_H

#include "schedule/express.h"

/* Gives a layer's kernel its name, its summary, its count of multiply-adds and the origins of its operations. */
void describe_layer(Context *ctx, Expressed *layer, const Node *result);

#endif
