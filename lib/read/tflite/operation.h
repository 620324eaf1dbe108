/* One use of a TFLite operator, as its builder sees it. A builder returns the first output, or NULL if it gave it. */
#ifndef TENON_READ_TFLITE_OPERATION_H
#define TENON_READ_TFLITE_OPERATION_H

#include "read/compose.h"
#include "read/tflite/subgraph.h"
#include "support/number.h"
#include "support/text.h"

/* The limit of strides, paddings and the like, which keeps arithmetic on them far from overflow. */
enum { LARGEST_COUNT = 1 << 20 };

typedef struct Operation {
    Context *ctx;
    TfliteScope *scope;
    const TfliteOperator *source;
    Op op;            /* from the table, for a builder that serves several operators */
    const char *name; /* such as "conv3" */
    FlatTable options;
    const Node **outputs;
} Operation;

typedef struct TfliteRule {
    const char *name;
    const Node *(*build)(Operation *operation);
    Op op;
    int options_type;
    const char *word;
} TfliteRule;

#define OPERATOR(name, builder, op, options_type, word) const Node *tflite_##builder(Operation *operation);
#include "read/tflite/operators.def"
#undef OPERATOR

const TfliteRule *tflite_find_rule(const char *name); /* or NULL */

/* "conv3_bias" for the role "bias". */
const char *part_name(const Operation *operation, const char *role);

/* Inputs, by position from 0. One that is missing fails. */

int operand_count(const Operation *operation);
bool has_operand(const Operation *operation, int position);
const TfliteTensor *operand_tensor(const Operation *operation, int position);
const Node *operand(Operation *operation, int position);
const Node *operand_of_rank(Operation *operation, int position, int least, int most);

/* If it is a constant, it is named for its role, such as "weights". */
const Node *named_operand(Operation *operation, int position, const char *role);
const Node *operand_of_shape(Operation *operation, int position, Ints shape, const char *role);

/* One that is only passed on, and so may be a variable's handle. */
const Node *passed_operand(Operation *operation, int position);

/* variables.c: an input that the operator updates, in any shape that has as many elements. */
const Node *variable_operand(Operation *operation, int position, Ints shape, const char *role);
void update_operand(Operation *operation, int position, const Node *value);
TfliteVariables *variables_of(const Operation *operation);

/* The operator that computes an input, if it is one of this name; otherwise NULL. */
const TfliteOperator *operand_source(const Operation *operation, int position, const char *name);

/* An input that decides a shape. These fail, with the way out, if it is not known now. */
const Tensor *known_operand(Operation *operation, int position);
Ints known_list(Operation *operation, int position);
Ints known_list_of(Operation *operation, int position, int count);

/* Outputs. One that the operator does not have fails. */

int result_count(const Operation *operation);
const TfliteTensor *result_tensor(const Operation *operation, int position);
DType result_dtype(const Operation *operation); /* of the first */
void give_result(Operation *operation, int position, const Node *value);

/* Options, by their field's number in the schema. flatbuffer.h reads the other kinds. */

int64_t int_option(const Operation *operation, int field);
const TfliteSubgraph *subgraph_option(const Operation *operation, int field);

/* A stride, a size or the like, which must be from 1 to LARGEST_COUNT. `absent` is the schema's default. */
int64_t count_option(const Operation *operation, int field, const char *what, int64_t absent);

/* Checks. */

/* Fails unless each is from `least` to `most`. */
void check_within(const Operation *operation, const char *what, Ints list, int64_t least, int64_t most);

/* Fails, listing the operator's element types, unless they are supported. */
void require_types(const Operation *operation, bool are_supported);

int64_t size_along(Context *ctx, const Node *x, int axis); /* which may count back from the end */

#endif
