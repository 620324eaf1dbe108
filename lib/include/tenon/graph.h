/*
 * tenon: build a graph by tracing C functions. docs/api.md has an example.
 *
 * Types, operations and attributes are written as in .tn text. Every string, list and array is copied.
 * After one call on a graph fails, the later ones do nothing and call no body, so it is enough to check what
 * tenon_graph_finish returns. tenon_status and tenon_error describe that first failure.
 *
 * A value is a tensor, a function or a tuple. It can be used in the trace that made it, and in the traces inside that.
 */
#ifndef TENON_GRAPH_H
#define TENON_GRAPH_H

#include "kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A graph under construction. Its context owns it. */
typedef struct TenonGraph TenonGraph;

TenonGraph *tenon_graph_new(TenonContext *context);

/* Lets tenon_apply call a module's functions by name. */
void tenon_graph_import(TenonGraph *graph, const TenonModule *module);

/* The checked module of the imported functions and this traced function, which is its entry. */
const TenonModule *tenon_graph_finish(TenonGraph *graph, const TenonNode *function);

/* Gives the result of a function for these inputs; or, for several results or none, a tuple. */
typedef const TenonNode *(*TenonBody)(TenonGraph *graph, TenonList inputs, void *data);

/*
 * Calls `body` once, and gives the function of what it did. `parameters` is as in "x: f32[n, 3], w: f32[3]"; a size
 * that no trace around this one has named is the function's own. Values from those traces are captured.
 */
const TenonNode *tenon_trace(TenonGraph *graph, const char *name, const char *parameters, TenonBody body, void *data);

/* Likewise, with parameters of the types that these values have. */
const TenonNode *tenon_trace_like(TenonGraph *graph, const char *name, TenonList like, TenonBody body, void *data);

/* A tensor of rank 0 that is part of the program's text, and may become a literal. `type` is that of its element. */
const TenonNode *tenon_number(TenonGraph *graph, const char *type, double value);

/* Weights of a type such as "f32[2, 3]", from their `bytes` in row-major order. */
const TenonNode *tenon_constant(TenonGraph *graph, const char *name, const char *type, const void *data, size_t bytes);

/*
 * What `name(operands, attributes)` is in .tn text: an operation such as "add", "reduce", "while_loop", "scan", "map",
 * "grad", "vjp" or "remat", a conversion such as "i32", or a call of an imported function. `attributes` is as in
 * "combiner = add, axes = [1]", or NULL.
 */
const TenonNode *tenon_apply(TenonGraph *graph, const char *name, TenonList operands, const char *attributes);

const TenonNode *tenon_call(TenonGraph *graph, const TenonNode *function, TenonList arguments);

/* Calls one of two functions that have no parameters. */
const TenonNode *tenon_if(TenonGraph *graph, const TenonNode *condition, const TenonNode *then,
                          const TenonNode *otherwise);

const TenonNode *tenon_tuple(TenonGraph *graph, TenonList parts);
const TenonNode *tenon_part(TenonGraph *graph, const TenonNode *tuple, size_t position);

/*
 * Computes a tensor of `count` elements now, so that C can branch on it. If it is not known yet, this fails, with the
 * parameters, the sizes or the impure call that it depends on, and leaves `elements` as they were.
 */
TenonStatus tenon_known_value(TenonGraph *graph, const TenonNode *value, double *elements, size_t count);

/* Likewise computes one integer, which types and attributes can then use as the size `name`, until the trace ends. */
void tenon_known_size(TenonGraph *graph, const char *name, const TenonNode *value);

#ifdef __cplusplus
}
#endif

#endif
