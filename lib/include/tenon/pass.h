/* tenon: lowering modules, and passes of your own. docs/passes.md is the manual. */
#ifndef TENON_PASS_H
#define TENON_PASS_H

#include <stdint.h>

#include "kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The module after all the passes that compilation runs, under the context's options. */
const TenonModule *tenon_lower(TenonContext *context, const TenonModule *module);

/* The module after the passes of a list of names, such as "ApplySchedule,Simplify". */
const TenonModule *tenon_run_passes(TenonContext *context, const TenonModule *module, const char *names);

/* Returns the replacement of `node`, which may be `node` itself; or NULL, after a call on the context has failed. */
typedef const TenonNode *(*TenonRewrite)(TenonContext *context, const TenonNode *node, void *data);

/*
 * Defines a pass that gives `function` the body of each kernel of loops. It runs where it is named: in a list of
 * passes, or by the option "config" with the value "tir.add_lower_pass=PHASE:NAME". Its result is verified.
 */
TenonStatus tenon_register_pass(TenonContext *context, const char *name, const char *summary, TenonRewrite function,
                                void *data);

/* Returns whether reverse mode may save this result of an operation on tensors. tenon_node_op and the like show it. */
typedef int (*TenonRematPolicy)(const TenonNode *value, void *data);

/* Defines the policy that `remat(f, x, policy = "NAME")` asks for. */
TenonStatus tenon_register_remat_policy(TenonContext *context, const char *name, TenonRematPolicy function, void *data);

/* What a plug-in defines, for the option "plugin" to call. It may register passes and set options. */
TenonStatus tenon_plugin_init(TenonContext *context);

/* Records a failure, for a pass that refuses its input. Returns NULL. */
const TenonNode *tenon_fail(TenonContext *context, const char *message);

/*
 * `node`, with each statement and scalar expression in it replaced by what `function` returns, operands first. Equal
 * expressions are one node, so the result must not depend on where a node is. Buffers are not visited.
 */
const TenonNode *tenon_node_rewrite(TenonContext *context, const TenonNode *node, TenonRewrite function, void *data);

/* The same operation, with the same attributes, over other operands. kernel.h makes new expressions. */
const TenonNode *tenon_node_rebuild(TenonContext *context, const TenonNode *node, TenonList operands);

/* These look at a node. They give NULL or 0 where it has no such thing, and for a NULL node. */
const char *tenon_node_op(const TenonNode *node);    /* "add", "load", "for", "var", "literal"... */
const char *tenon_node_dtype(const TenonNode *node); /* of a value or a buffer's elements: "f32", "index"... */
int tenon_node_lanes(const TenonNode *node);         /* 1 for a scalar */
const char *tenon_node_name(const TenonNode *node);  /* of a variable, a buffer, a pragma or an invoked function */
size_t tenon_node_operand_count(const TenonNode *node);
const TenonNode *tenon_node_operand(const TenonNode *node, size_t position);

/* Whether the node is a literal of an integer or boolean type, or of a floating type. If so, these set `value`. */
int tenon_node_integer(const TenonNode *node, int64_t *value);
int tenon_node_real(const TenonNode *node, double *value);

#ifdef __cplusplus
}
#endif

#endif
