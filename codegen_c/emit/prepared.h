/* Under --stage: the state that N_prepare writes and N_run reads. */
#ifndef TENON_CODEGEN_C_EMIT_PREPARED_H
#define TENON_CODEGEN_C_EMIT_PREPARED_H

#include "codegen_c/emit/emit.h"
#include "transform/stage.h"

/* The parameters of the entry in hand that are members of the state. There are none without --stage. */
Nodes prepared_members(const Emitter *emitter);

/* Its other inputs. */
Nodes given_inputs(const Emitter *emitter);

/* Adds the state to the parameters of the entry in hand, and a pointer for each member to its body. */
void declare_prepared(Emitter *emitter, CExpressions *parameters, CStatements *body);

void print_prepared_type(Emitter *emitter, Text *out);

#endif
