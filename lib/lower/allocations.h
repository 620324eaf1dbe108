/* Giving allocated buffers a new shape or element type. */
#ifndef TENON_LOWER_ALLOCATIONS_H
#define TENON_LOWER_ALLOCATIONS_H

#include "ir/build.h"
#include "ir/module.h"

/* Whether anything but an access or a pragma names the buffer, as a view or a call does. */
bool buffer_escapes(Context *ctx, const Node *scope, const Node *buffer);

/* A buffer's new type, and how each access to it changes. */
typedef struct Reshaping {
    const Type *type; /* NULL to leave the buffer as it is */
    Nodes (*new_indices)(Context *ctx, const void *state, Nodes indices);
    const void *state;
} Reshaping;

/*
 * Asks `decide` about each allocation that is only loaded from and stored to. `scope` is the statements after it.
 * Axes of size 1 are left out of the new type. Textures keep their shape.
 */
const Function *reshape_allocations(Context *ctx, const Function *kernel,
                                    Reshaping (*decide)(Context *ctx, const Node *buffer, const Node *scope));

/* Makes a local buffer that is only used a whole vector at a time into an array of vectors, which can be registers. */
Reshaping as_vector_array(Context *ctx, const Node *buffer, const Node *scope);

#endif
