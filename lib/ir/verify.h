/* The verifier: what the checked builder cannot see from one node alone. */
#ifndef TENON_IR_VERIFY_H
#define TENON_IR_VERIFY_H

#include "ir/module.h"

/*
 * Fails with `status` unless: every variable is bound once and used in scope; every operation suits its function's
 * form and its place; inputs are never written; each output of a tensor expression has one stage; results match
 * outputs; and calls match a function that comes earlier in the module.
 */
void verify_module(Context *ctx, const Module *module, TenonStatus status);

#endif
