/* `tenon verify --layers`: finding the first layer whose results are not the interpreter's. */
#ifndef TENON_CODEGEN_C_COMMAND_LAYER_CHECK_H
#define TENON_CODEGEN_C_COMMAND_LAYER_CHECK_H

#include "codegen_c/driver/driver.h"

typedef struct LayerFindings {
    int layers; /* that were checked, in any call of the model; of the last build */
    int calls;  /* of the model, in which every layer agreed */
    double worst_error;
    int64_t steps_off;     /* integers that were rounded the other way */
    bool all_agree;        /* the last run ended, and no layer departed */
    const char *departure; /* as a JSON object; or NULL */
} LayerFindings;

/* As lower_model, but it leaves in the options what run_checking_layers needs. */
const Module *lower_for_checking(Context *ctx, Options *options, const Module *model);

/* As driver_perform. It fails at the first layer that departs or stops the program, naming it. */
RunResult run_checking_layers(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs,
                              bool in_turn, LayerFindings *findings);

#endif
