/* How a caller may lay out the tensors of an entry: what @buffer says, and the scalars that BindBuffers adds for it. */
#ifndef TENON_LOWER_BUFFER_BINDING_H
#define TENON_LOWER_BUFFER_BINDING_H

#include "eval/eval.h"

/* Each is kept as the function's property "TENSOR.KEY", and is 0 if absent. */
typedef struct BufferBinding {
    int64_t align;         /* in bytes */
    int64_t offset_factor; /* in elements; 0 if there is no offset */
    bool strided;          /* also set by `broadcast` */
    bool broadcast;
} BufferBinding;

BufferBinding buffer_binding(Context *ctx, const Function *function, const Node *tensor);
bool has_bindings(Context *ctx, const Function *function);
void copy_bindings(Context *ctx, Function *to, const Function *from);

enum { LAYOUT_OFFSET = -1 };

typedef struct LayoutScalar {
    const Node *var, *tensor;
    int axis; /* whose stride it is, or LAYOUT_OFFSET */
} LayoutScalar;

typedef VECTOR(LayoutScalar) LayoutScalars;

/* Of an entry that has its layout scalars. */
#define PROPERTY_BUFFERS_BOUND "buffers_bound"

/* Those that the bindings call for, without their variables. */
LayoutScalars wanted_layout_scalars(Context *ctx, const Function *function);

/* Those that BindBuffers has added, which are the function's last inputs. */
LayoutScalars layout_scalars(Context *ctx, const Function *function);

/* The inputs of a call as its source declares them, and then the layout scalars of compact tensors. */
TensorVector with_compact_layouts(Context *ctx, const Function *function, TensorVector inputs);

#endif
