/* The pass runner, and the list of passes that takes a model to loops. */
#ifndef TENON_PIPELINE_PIPELINE_H
#define TENON_PIPELINE_PIPELINE_H

#include "pipeline/options.h"

/* A pass has one of the two actions. */
typedef struct Pass {
    const char *name;
    const char *summary;
    unsigned acts_on; /* the forms of function that `on_function` is given; the others pass through */
    unsigned refuses; /* forms that earlier passes must have removed from the module */
    const Function *(*on_function)(Context *ctx, const Options *options, const Function *function);
    const Module *(*on_module)(Context *ctx, const Options *options, const Module *module);
    const struct UserPass *user; /* in place of an action, for a pass that a user registered */
} Pass;

typedef VECTOR(const Pass *) PassList;

/* Every pass once, in the order that compilation first runs them; then those that users registered. */
PassList all_passes(Context *ctx, const Options *options);

/* An unknown name fails. */
const Pass *find_pass(Context *ctx, const Options *options, const char *name);

/* The passes of a list of names with commas between. An unknown name fails. */
PassList parse_pass_list(Context *ctx, const Options *options, const char *names);

/* What compilation runs. It leaves loops only, with the entry's memory planned (lower/plan.h). */
PassList standard_passes(Context *ctx);

/* The same, as --simple, tir.disabled_pass and tir.add_lower_pass change it. */
PassList configured_passes(Context *ctx, const Options *options);

/* For an option that works between passes. It fails, naming that option, if the pass is disabled. */
int position_of_pass(Context *ctx, PassList passes, const Pass *pass, const char *option);

/* Runs the passes in turn, verifying the module after each. */
const Module *run_passes(Context *ctx, const Options *options, const Module *module, PassList passes);

#endif
