/* The state that a model keeps between calls: the struct N_state, and N_reset. */
#ifndef TENON_CODEGEN_C_EMIT_STATE_H
#define TENON_CODEGEN_C_EMIT_STATE_H

#include "codegen_c/emit/emit.h"

/* The name of the parameter, wherever it is one. */
#define STATE_PARAMETER "state"

static inline bool has_state(const Emitter *emitter)
{
    return emitter->state_tensors.count > 0;
}

/*
 * Takes the states out of the signatures in the emitter's module, which leaves them free in the entry's body. A packed
 * wrapper gets one last tensor of bytes instead.
 */
void separate_state(Emitter *emitter);

/* Makes the states members of the parameter, in the scope of the entry. Gives its declarator. */
const CExpression *declare_state(Emitter *emitter);

void print_state_interface(Emitter *emitter, Text *header);
void print_reset_function(Emitter *emitter, Text *out);

#endif
