/* A closure in C: a struct of what its function captures, passed by value. These do nothing for any other function. */
#ifndef TENON_CODEGEN_C_EMIT_CAPTURES_H
#define TENON_CODEGEN_C_EMIT_CAPTURES_H

#include "codegen_c/emit/emit.h"

void name_closure(Emitter *emitter, Callee *callee);

/* Puts the struct in place of the captured parameters, and starts `body` by naming its members. */
CExpressions gather_captured_parameters(Emitter *emitter, const Callee *callee, CExpressions parameters,
                                        CStatements *body);

/* Just after the function has been emitted. */
void print_closure_type(Emitter *emitter, const Callee *callee, Text *out);

CExpressions gather_captured_arguments(Context *ctx, const Callee *callee, CExpressions arguments);

#endif
