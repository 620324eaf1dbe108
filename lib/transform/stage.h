/* --stage: inputs that are known later than compile time, but earlier than the others. */
#ifndef TENON_TRANSFORM_STAGE_H
#define TENON_TRANSFORM_STAGE_H

#include "eval/eval.h"
#include "pipeline/pipeline.h"

/* The work that is done once for each set of staged values. */
typedef struct Preparation {
    const Module *module;  /* lowered; its outputs are the last inputs of the model's entry */
    const Module *folding; /* as graphs; its outputs are those inputs as FuseOps saw them, before they were packed */
    Nodes inputs;          /* the model's, and then one for each of its constants that is staged */
    TensorVector defaults; /* the values of those constants */
    const bool *is_staged; /* for each of the inputs: whether it goes to this, and not to the entry */
} Preparation;

/* Runs the passes of a compilation. The module that it gives has a `preparation`. */
const Module *run_passes_in_stages(Context *ctx, const Options *options, const Module *model, PassList passes);

#endif
