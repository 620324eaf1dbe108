/* Vectors of integers in C. */
#ifndef TENON_CODEGEN_C_EMIT_INTEGER_VECTORS_H
#define TENON_CODEGEN_C_EMIT_INTEGER_VECTORS_H

#include "codegen_c/emit/emit.h"

bool is_integer_vector(const Type *type);

/* The lanes that C holds such a vector in: their width, and their type, which is unsigned. */
int held_lane_bytes(const Emitter *emitter, const Type *type);
DType held_dtype(const Emitter *emitter, const Type *type);

/* Whether a type is a vector of narrow integers, each of which C holds in a word. */
bool is_held_widened(const Emitter *emitter, const Type *type);

/* The type whose helpers do a vector's arithmetic: i32 if it is held widened, and otherwise its own. */
const Type *computed_type(const Emitter *emitter, const Type *type);

/* An elementwise operation on such vectors, other than a conversion or a choice. */
const CExpression *emit_integer_vector_operation(Emitter *emitter, const Node *node);

const CExpression *emit_vector_conversion(Emitter *emitter, const Node *convert);

/* Any vector, for a store to an array of scalars, which ignores the high bits of a widened lane. */
const CExpression *emit_vector_to_store(Emitter *emitter, const Node *value);

#endif
