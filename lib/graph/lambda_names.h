/* Choosing the names that lambdas get as functions of their module. */
#ifndef TENON_GRAPH_LAMBDA_NAMES_H
#define TENON_GRAPH_LAMBDA_NAMES_H

#include "ir/module.h"
#include "support/map.h"

/* Of a lambda: the name that it must get. */
#define PROPERTY_GLOBAL_SYMBOL "global_symbol"

/* By the function of each lambda in the module: a name that nothing else has. */
Map name_lambdas(Context *ctx, const Module *module);

#endif
