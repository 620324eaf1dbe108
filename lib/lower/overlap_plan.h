/* Shrinking the entry's workspace, by letting a layer's output overlap the inputs that it has consumed. */
#ifndef TENON_LOWER_OVERLAP_PLAN_H
#define TENON_LOWER_OVERLAP_PLAN_H

#include "lower/planned_body.h"

/* Only where memory matters more than `restrict` does, and where one layer runs at a time. */
bool may_overlap(Context *ctx, const Options *options, const Module *module);

/*
 * Takes tenants of fixed sizes that are laid out in `size`, and moves them if that saves memory. Then it records which
 * inputs overlap an output: in each step, and in the functions of `module` that the steps call.
 */
WorkspaceSize overlap_tenants(Context *ctx, const Options *options, Module *module, const Function *entry,
                              Tenants tenants, Invocations steps, WorkspaceSize size);

#endif
