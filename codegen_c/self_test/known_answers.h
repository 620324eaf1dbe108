/* Inputs that a model accepts, and what the reference interpreter gives for them. */
#ifndef TENON_CODEGEN_C_SELF_TEST_KNOWN_ANSWERS_H
#define TENON_CODEGEN_C_SELF_TEST_KNOWN_ANSWERS_H

#include "codegen_c/interface.h"
#include "pipeline/options.h"

/* Of one call; or for a model with state, of several in turn from reset state. */
typedef struct KnownAnswers {
    TensorSets inputs, outputs;
} KnownAnswers;

/* For the model that the options have read. The same on every run. Fails if it accepts none of the inputs tried. */
KnownAnswers find_known_answers(Context *ctx, const Options *options);

#endif
