/* The forms of scalar integer arithmetic that quantised layers are made of, written as a person would. */
#ifndef TENON_CODEGEN_C_EMIT_INTEGER_SCALARS_H
#define TENON_CODEGEN_C_EMIT_INTEGER_SCALARS_H

#include "codegen_c/emit/emit.h"

/* NULL unless the value is of such a form. */
const CExpression *emit_quantized_scalar(Emitter *emitter, const Node *value);

/* For where C converts to the value's type by itself, as in an argument. */
const CExpression *emit_promoted(Emitter *emitter, const Node *value);

/* For a new variable: its value, whose range may spare later arithmetic its helpers; or NULL if that is unknown. */
void note_bounds(Emitter *emitter, const Node *var, const Node *value);

#endif
