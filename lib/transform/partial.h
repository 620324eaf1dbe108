/* Partial evaluation of graphs: splitting them by what is known, and pruning them by what is used. */
#ifndef TENON_TRANSFORM_PARTIAL_H
#define TENON_TRANSFORM_PARTIAL_H

#include "ir/closure.h"
#include "pipeline/options.h"

/* What a transformation may look up: the functions that a graph calls by name, and the policies that users gave. */
typedef struct Program {
    Context *ctx;
    const Options *options;
    const Module *module;
} Program;

typedef enum SplitPurpose {
    /* Effects are staged. `remat` and the custom rules stay around whatever is staged, for a later derivative. */
    SPLIT_TO_STAGE,
    /* The unknown inputs are tangents. Effects are known if their operands are, and `remat` follows its policy. */
    SPLIT_TO_LINEARIZE,
    /* For --stage. As the first, but layouts are changed in the known half, and only the other has scalar inputs. */
    SPLIT_TO_PREPARE
} SplitPurpose;

/*
 * Both functions are closed graphs. Scalar inputs are known; each half that needs one has it among its inputs.
 *
 *   known:    (the known inputs, in order) -> (the known outputs, in order; then the residuals)
 *   unknown:  (the residuals; the unknown inputs, in order; the scalar inputs) -> (the unknown outputs, in order)
 *
 * A `remat` that is split to linearize leaves, in the unknown half, an invoke of a lambda with PROPERTY_KEEPS_CALLS.
 * That takes the saved values, computes the other residuals again, and then does the unknown work.
 */
typedef struct Split {
    const Function *known, *unknown;
    const bool *is_output_unknown;
    int residual_count;
} Split;

/* `is_output_forced`, which may be NULL, makes outputs unknown whatever they depend on. */
Split split_function(const Program *program, const Function *graph, const bool *is_input_unknown,
                     const bool *is_output_forced, SplitPurpose purpose);

/* The graph with only the used outputs, and only the inputs that those and its effects need. */
typedef struct Pruned {
    const Function *function;
    const bool *is_input_used;
} Pruned;

Pruned prune_function(const Program *program, const Function *graph, const bool *is_output_used);

/* The graph with all its inputs and outputs, but without the work that none of those needs. */
const Function *prune_operations(const Program *program, const Function *graph);

#endif
