/* Operations and their attributes. ops.def lists them and gives their meaning. */
#ifndef TENON_IR_OP_H
#define TENON_IR_OP_H

#include "ir/dtype.h"

typedef enum Op {
#define OP(id, ...) OP_##id,
#include "ir/ops.def"
#undef OP
    OP_COUNT
} Op;

typedef enum Trait {
    TRAIT_LEAF = 1 << 0,
    TRAIT_ELEMENTWISE = 1 << 1,
    TRAIT_GRAPH = 1 << 2,  /* on whole tensors, in graph functions */
    TRAIT_SCALAR = 1 << 3, /* an expression inside a kernel */
    TRAIT_STAGES = 1 << 4, /* in kernels that are tensor expressions */
    TRAIT_LOOPS = 1 << 5,  /* in kernels that are loops */
    TRAIT_TYPED = 1 << 6,  /* its type is given, not inferred */
    TRAIT_NAMED = 1 << 7,  /* it has a `text` */
    TRAIT_LIBM = 1 << 8,
    TRAIT_COMPARES = 1 << 9,
    TRAIT_REDUCES = 1 << 10,
    TRAIT_FUNCTIONAL = 1 << 11, /* in graph functions, on functions and tuples */
    TRAIT_CALLS = 1 << 12       /* it calls the functions among its operands */
} Trait;

typedef enum Attribute {
    ATTR_NONE,
    ATTR_AXES,
    ATTR_AXIS,
    ATTR_COMBINER,
    ATTR_DILATIONS,
    ATTR_GROUPS,
    ATTR_LANES,
    ATTR_LAYOUT,
    ATTR_LOOP_KIND,
    ATTR_OFFSET_FACTOR,
    ATTR_OUTPUTS,
    ATTR_PAD_HIGH,
    ATTR_PAD_LOW,
    ATTR_RETURNS,
    ATTR_SIZES,
    ATTR_STARTS,
    ATTR_STRIDES,
    ATTR_TO,
    ATTR_CARRIES,
    ATTR_INDEX,
    ATTR_IN_AXES,
    ATTR_OUT_AXES,
    ATTR_REVERSE,
    ATTR_WRT,
    ATTR_COUNT
} Attribute;

/* Every attribute is stored as a list of integers; all but a LIST have exactly one. */
typedef enum AttributeKind { HOLDS_LIST, HOLDS_INTEGER, HOLDS_OP, HOLDS_DTYPE, HOLDS_LOOP_KIND } AttributeKind;

typedef enum LoopKind {
    LOOP_SERIAL,
    LOOP_UNROLLED,
    LOOP_VECTORIZED,
    LOOP_PARALLEL, /* starts threads, and waits for them */
    LOOP_SHARED,   /* is divided among the threads of a team, which do not wait at its end */
    LOOP_VTHREAD,  /* independent iterations, to be interleaved; each gets its own copy of the buffers that depend on it
                    */
    LOOP_CTHREAD,  /* likewise, with its own copy of every buffer */
    LOOP_BLOCK_X,  /* these three count a device's work-groups; see threads.h */
    LOOP_BLOCK_Y,
    LOOP_BLOCK_Z,
    LOOP_THREAD_X, /* and these, the work-items of a group */
    LOOP_THREAD_Y,
    LOOP_THREAD_Z,
    LOOP_KIND_COUNT
} LoopKind;

enum { MAX_ATTRIBUTES = 6, ANY_OPERAND_COUNT = -1 };

typedef struct OpInfo {
    const char *text;
    int operand_count;
    unsigned traits;
    Attribute attributes[MAX_ATTRIBUTES + 1]; /* ends with ATTR_NONE */
} OpInfo;

typedef struct AttributeInfo {
    const char *text;
    AttributeKind kind;
} AttributeInfo;

const OpInfo *op_info(Op op);
const char *op_text(Op op);
bool op_has(Op op, unsigned any_of_traits);
int op_attribute_count(Op op);

/* The value that a combiner leaves its other operand unchanged by. */
Scalar combiner_identity(Op combiner, DType dtype);

const AttributeInfo *attribute_info(Attribute attribute);
const char *loop_kind_text(LoopKind kind);

#endif
