/*
 * Nodes and types. Graphs, tensor expressions and loops all use one immutable node.
 *
 * Types and scalar expressions are interned, so equal ones are the same pointer. Variables, tensor operations and
 * statements have an identity of their own, and an origin.
 */
#ifndef TENON_IR_NODE_H
#define TENON_IR_NODE_H

#include "ir/op.h"
#include "ir/tensor.h"

enum { MAX_LANES = 64 };

typedef TenonNode Node;

typedef struct Nodes {
    const Node *const *at;
    int count;
} Nodes;

typedef VECTOR(const Node *) NodeVector;

/* A list that lives as long as the enclosing block. The arguments are evaluated once, in no fixed order. */
#define NODES(...) ((Nodes){(const Node *const[]){__VA_ARGS__}, COUNT_OF(((const Node *const[]){__VA_ARGS__}))})
#define NO_NODES ((Nodes){NULL, 0})
#define AS_NODES(vector) ((Nodes){(vector).at, (vector).count})

typedef enum TypeKind { TYPE_STATEMENT, TYPE_SCALAR, TYPE_TENSOR, TYPE_TUPLE, TYPE_FUNCTION } TypeKind;

typedef struct Types {
    const struct Type *const *at;
    int count;
} Types;

typedef struct Type {
    TypeKind kind;
    DType dtype;
    int lanes;   /* more than 1 for a vector, or a buffer of vectors */
    Nodes shape; /* of a tensor: index expressions, most often literals */
    Types parts; /* of a tuple; or of a function, its parameters and then its results */
    int parameter_count;
    bool is_impure;
} Type;

struct TenonNode {
    Op op;
    int id;    /* dense, for side tables; never an order, since it depends on the compiler that built tenon */
    int depth; /* of nesting; 0 for tensors */
    const Type *type;
    Nodes in;
    const Ints *attributes;          /* in the order of ops.def */
    Scalar value;                    /* of a literal */
    const Tensor *tensor;            /* of a constant */
    const char *text;                /* of an operation with the trait NAMED */
    const char *name;                /* a hint, or NULL; any bytes, and not unique */
    const Origin *origin;            /* or NULL */
    const struct Function *function; /* of a lambda */
};

/*
 * The checked builder that every node comes from. It takes the draft's op, operands, attributes, payload and name,
 * and its type if the op is TYPED. Ill-typed operands fail, with the expected and the actual types.
 */
const Node *node_make(Context *ctx, Node draft);

/* `node` over other operands, with its name and origin; the same pointer if they are the same. */
const Node *node_with(Context *ctx, const Node *node, Nodes operands);
const Node *node_with_operand(Context *ctx, const Node *node, int position, const Node *operand);

/* Gives a name to a graph's value that has none yet, and returns it. */
const Node *node_name(const Node *node, const char *name);

Ints node_ints(const Node *node, Attribute attribute);
int64_t node_int(const Node *node, Attribute attribute);

static inline bool is_tensor(const Node *node)
{
    return node->type->kind == TYPE_TENSOR;
}

/* A tensor, a tuple or a function: what a graph's operations give. */
static inline bool is_graph_value(const Node *node)
{
    return node->type->kind >= TYPE_TENSOR;
}

static inline int rank_of(const Node *node)
{
    return node->type->shape.count;
}

static inline DType dtype_of(const Node *node)
{
    return node->type->dtype;
}

static inline Nodes shape_of(const Node *node)
{
    return node->type->shape;
}

static inline int64_t element_bytes(const Node *buffer)
{
    return (int64_t)buffer->type->lanes * dtype_bytes(dtype_of(buffer));
}

static inline bool is_literal(const Node *node)
{
    return node->op == OP_LITERAL;
}

/* Whether `node` is this integer or boolean literal. */
static inline bool is_int(const Node *node, int64_t value)
{
    return is_literal(node) && !dtype_is_float(dtype_of(node)) && node->value.integer == value;
}

Nodes nodes_copy(Context *ctx, Nodes list);
Nodes nodes_from(Nodes list, int first);
Nodes nodes_join(Context *ctx, Nodes a, Nodes b);
Nodes nodes_pick(Context *ctx, Nodes list, Ints positions);
Nodes nodes_replace(Context *ctx, Nodes list, int position, const Node *item);
Nodes nodes_without(Context *ctx, Nodes list, int position);
bool nodes_equal(Nodes a, Nodes b);
int nodes_find(Nodes list, const Node *item); /* or -1 */

#endif
