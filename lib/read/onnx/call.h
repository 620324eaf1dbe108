/*
 * One use of an ONNX operator, as its builder sees it.
 *
 * A builder takes the inputs and attributes that the operator has in the model's opset, and returns the first output.
 * Whatever it did not take, or did not give, is then refused, so nothing in a model is ever ignored.
 */
#ifndef TENON_READ_ONNX_CALL_H
#define TENON_READ_ONNX_CALL_H

#include "eval/eval.h"
#include "ir/graph_build.h"
#include "read/compose.h"
#include "read/data_sizes.h"
#include "read/onnx/model.h"
#include "support/number.h"
#include "support/text.h"

/* What the nodes so far have said about quantised tensors; see integers.h. */
typedef struct Quantization {
    Map integers; /* a Quantized, by the float tensor that it stands for */
    Map meanings; /* by tensor of integers; private to quantize.c */
} Quantization;

typedef struct Call {
    Context *ctx;
    const OnnxNode *node;
    int opset;
    Nodes inputs; /* NULL for one that is left out */
    Known *known;
    const Node **needed; /* where known_input() reports a tensor that is not known, before it fails */
    Quantization *quantization;
    struct Sizes *sizes; /* see sizes.h */
    Kernels *kernels;
    DataSizes *data_sizes;
    struct Scope *scope; /* see scope.h */

    Op op; /* from the table, for a builder that serves several operators */
    const Node **outputs;
    bool *input_taken, *attribute_taken;
} Call;

typedef struct Operator {
    const char *name;
    const Node *(*build)(Call *call);
    Op op;
    const char *domain; /* NULL for the standard one */
} Operator;

#define OPERATOR(name, builder, op) const Node *onnx_##builder(Call *call);
#define MICROSOFT OPERATOR
#define TRAINING OPERATOR
#define CLASSIC OPERATOR
#include "read/onnx/operators.def"
#undef CLASSIC
#undef TRAINING
#undef MICROSOFT
#undef OPERATOR

const Operator *onnx_find_operator(const OnnxNode *node); /* or NULL */

/* The node's name, or failing that its first output's. */
const char *onnx_node_label(const OnnxNode *node);

/* Runs the builder on a call whose fields before `op` are set. An output without a name may be NULL. */
Nodes onnx_build_call(Call *call);

/* Inputs, by position from 0. */

const Node *optional_input(Call *call, int position); /* or NULL */
const Node *required_input(Call *call, int position);
const Node *float_input(Call *call, int position);
const Node *input_of_rank(Call *call, int position, int least, int most);

/* An input of i32 or i64, as i64. */
const Node *wide_input(Call *call, int position, int least_rank, int most_rank);

/* An input with one element, at rank 0. */
const Node *scalar_input(Call *call, int position);

/* The same for a number that is part of the network's structure, not a weight: if it is known, it is a literal. */
const Node *structural_input(Call *call, int position);

/* An input that decides a shape. These fail, with the way out, if it is not known now. */
const Tensor *known_input(Call *call, int position);
Ints known_ints(Call *call, int position);
const Tensor *known_element(Call *call, int position);
int64_t known_whole_number(Call *call, int position); /* a float is truncated */

/* Attributes, with the value that an absent one has. */

bool has_attribute(const Call *call, const char *name);
void require_attribute(const Call *call, const char *name);
int64_t int_attribute(Call *call, const char *name, int64_t absent);
bool flag_attribute(Call *call, const char *name, bool absent);
double float_attribute(Call *call, const char *name, float absent);
Ints ints_attribute(Call *call, const char *name, Ints absent);
const char *string_attribute(Call *call, const char *name, const char *absent);
StringVector strings_attribute(Call *call, const char *name); /* empty if absent */
DType dtype_attribute(Call *call, const char *name, DType absent);

/* A required attribute from 1 to MAX_SETTING, such as a block size. */
int64_t count_attribute(Call *call, const char *name);
int64_t optional_count_attribute(Call *call, const char *name); /* 1 if absent */

/* A list that must have `count` values. */
Ints sized_attribute(Call *call, const char *name, Ints absent, int count);

/* A tensor, a number or a list of numbers, as a tensor; or NULL. */
const Tensor *tensor_attribute(Call *call, const char *name, OnnxAttributeType type);

/* The position of a string among `choices`, a list that ends in NULL. An absent attribute gives 0. */
int choice_attribute(Call *call, const char *name, const char *const *choices);

/* Takes an attribute that has no bearing on the results. */
void skip_attribute(Call *call, const char *name);

/* A list that is an attribute before opset `since`, and an input from then on. */
Ints moved_ints(Call *call, const char *name, int position, int since); /* empty if absent */
Ints required_ints(Call *call, const char *name, int position, int since);

/* Checks. */

/* The limit of strides, pads and the like, which keeps arithmetic on them far from overflow. */
enum { MAX_SETTING = 1 << 30 };

void check_length(const Call *call, const char *name, Ints list, int count);
void check_range(const Call *call, const char *name, Ints list, int64_t least, int64_t most);

/* Fails unless `total` divides evenly. */
int64_t exact_quotient(const Call *call, const char *what, int64_t total, int64_t parts);

/* Axes from 0, given ones that may count back from the end. No axis may repeat. */
Ints resolve_axes(const Call *call, Ints axes, int rank);

/* Outputs after the first. Giving one that the node does not have does nothing. */

bool wants_output(const Call *call, int position);
void give_output(Call *call, int position, const Node *value);

#endif
