/* The spellings and defaults that the printer and the parser must agree on. */
#ifndef TENON_TEXT_SYNTAX_H
#define TENON_TEXT_SYNTAX_H

#include "ir/module.h"

/* Later ones bind tighter. */
typedef enum Precedence {
    BINDS_LOOSEST,
    BINDS_OR,
    BINDS_XOR,
    BINDS_AND,
    BINDS_COMPARISON,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX
} Precedence;

typedef struct Operator {
    const char *symbol;
    Precedence precedence;
    Op op, index_op; /* the second is what it means on index values */
} Operator;

/* Either gives NULL if there is none. */
const Operator *operator_with_symbol(const char *symbol, bool prefix);
const Operator *operator_for(Op op, DType operand_dtype);

/* Written before an operation's name, with a dot, where a function of the module has taken that name. */
#define BUILTIN_PREFIX "builtin"

/* Likewise before the name of a function of the module, where it would otherwise mean something else. */
#define MODULE_PREFIX "module"

/* In the brackets of a let, in place of a name. */
#define UNUSED_PART "_"

/* In place of the type that a bare number is expected to have: it is then an index, or with a point, an f32. */
#define ANY_DTYPE DTYPE_COUNT

bool is_name_character(char c);
bool is_identifier(const char *text);
bool is_reserved_word(const char *text);

bool find_dtype(const char *name, DType *dtype);
bool find_op(const char *name, Op *op); /* among those that are written as calls */
bool is_gradient_word(const char *name);
bool is_builtin_name(const char *name); /* any of those three */

/* The word that starts a fold: "sum" for add. NULL if the operation is no combiner. */
const char *fold_word(Op combiner);

/* Whether a number in this place takes its type from the other operands, and gives them its own. */
bool operand_shares_type(Op op, int position);

/* What an attribute is if it is left out. False if it must be given. */
bool attribute_default(Context *ctx, Op op, Attribute attribute, Nodes operands, Ints *value);

/* The key under which an operation's `text` is written, and what that is if it is left out. Either may be NULL. */
const char *text_key(Op op);
const char *default_text(Op op);

/* A scan's or a map's first operand is written as `length`, and only if its tensors imply none (NULL) or another. */
bool has_length(Op op);
const Node *implied_length(const Node *loop);

/* The positions that a derivative is taken at by default. */
Ints float_parameters(Context *ctx, const Type *function);

/* The type of a call. NULL if the arguments leave one of its sizes open. */
const Type *call_type(Context *ctx, const Function *callee, Nodes arguments);

/* The words of step_syntax(). */
StringVector step_words(Context *ctx, StepKind kind);

const char *default_output_name(Context *ctx, int position, int count);
const char *default_entry(const Module *module);

/* A NaN is written as its sign and, unless that is the usual one, the fraction of its 64-bit form. */
#define NAN_FRACTION_MASK (((uint64_t)1 << 52) - 1)
#define USUAL_NAN_FRACTION ((uint64_t)1 << 51)
uint64_t nan_fraction(double nan);
double nan_with_fraction(uint64_t fraction, bool negative);

#endif
