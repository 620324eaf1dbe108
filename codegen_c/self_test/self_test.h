/* --self-test: N_self_test, which runs the model on known inputs and compares its outputs with the interpreter's. */
#ifndef TENON_CODEGEN_C_SELF_TEST_SELF_TEST_H
#define TENON_CODEGEN_C_SELF_TEST_SELF_TEST_H

#include "pipeline/options.h"

typedef struct SelfTest {
    const char *declarations; /* for N.h */
    const char *definitions;  /* all of N_self_test.c after its banner */
} SelfTest;

SelfTest write_self_test(Context *ctx, const Options *options, const Module *lowered);

/* The macros of N.h that say how much memory N_self_test must be lent. */
const char *self_test_output_elements(Context *ctx, const Options *options, const Node *output, int position);
const char *self_test_workspace_bytes(Context *ctx, const Options *options, const Function *entry);

#endif
