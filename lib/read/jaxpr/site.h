/* What the rule for a JAX primitive works with. Each rule decomposes its primitive into tenon's operations. */
#ifndef TENON_READ_JAXPR_SITE_H
#define TENON_READ_JAXPR_SITE_H

#include "ir/closure.h"
#include "read/compose.h"
#include "read/jaxpr/parse.h"
#include "read/settle.h"
#include "support/text.h"

typedef struct JaxReader {
    Context *ctx;
    JaxprFile file;
    Signature signature;
    Map constants; /* the value of each captured constant, by its atom */
    int depth;     /* of the jaxprs that are being applied */
    int applied_equations;
    StringVector lost_rules; /* the functions whose custom derivatives tenon does not know */
} JaxReader;

/* An equation, with the values of its operands and the types that the text gives its results. */
typedef struct Site {
    Context *ctx;
    JaxReader *reader;
    const Equation *equation;
    Op op; /* from primitives.def */
    Nodes operands;
    Types results;
} Site;

/* Builds a jaxpr's operations on these arguments, and gives its outputs. */
Nodes apply_jaxpr(JaxReader *reader, const Jaxpr *jaxpr, Nodes arguments);

/* Types and literals. */

const Type *atom_type(JaxReader *reader, const Atom *atom);
const Node *literal_from_text(Context *ctx, const char *text, DType dtype); /* of rank 0; NULL if it is not one */

/* A literal at the element type of `type`, since the text may have given it none. Any other value is left alone. */
const Node *as_declared(Context *ctx, const Node *value, const Type *type);

/* Parameters. Each fails if the parameter is missing or malformed. A key may also be a field of `dimension_numbers`. */

bool has_parameter(const Site *site, const char *key); /* and it is not None */
const JaxTerm *parameter(const Site *site, const char *key);
bool parameter_is(const Site *site, const char *key, const char *word); /* false if it is missing */
int64_t int_parameter(const Site *site, const char *key);
const Node *size_parameter(const Site *site, const char *key);
int axis_parameter(const Site *site, const char *key, int rank);

/* `count` integers, none below `least`. */
Ints ints_parameter(const Site *site, const char *key, int count, int64_t least);

/* Of a list of `count` tuples: the integer at `position` in each. */
Ints column_parameter(const Site *site, const char *key, int count, int position);

/* Distinct axes; none if the parameter is missing. */
Ints axes_parameter(const Site *site, const char *key, int rank);
Ints term_axes(const Site *site, const JaxTerm *list, int rank);

const JaxTerm *term_item(const Site *site, const JaxTerm *list, int position);
const Jaxpr *term_jaxpr(const Site *site, const JaxTerm *term);

/* Fails unless the equation is one that JAX could have printed. */
void require_valid(const Site *site, bool holds, const char *needed);

/* Shared by several rules. */

/* Pads with `interior` elements between neighbours. A negative amount at an end cuts. */
const Node *pad_general(Context *ctx, const Node *x, const Node *filling, Ints low, Ints high, Ints interior);

/* These are written so that their derivatives are JAX's, at ties and far from zero too. */
const Node *clamp_between(Context *ctx, const Node *x, const Node *low, const Node *high); /* `high` may be NULL */
const Node *log_add_exp(Context *ctx, const Node *a, const Node *b);

/* The narrower of i32 and i64 that can number the elements of x. */
DType position_dtype(Context *ctx, const Node *x);

/* Whether a comes before b, in the order that puts NaN last. */
const Node *sorts_before(Context *ctx, const Node *a, const Node *b);

typedef const Node *OneResultRule(const Site *site);
typedef Nodes AllResultsRule(const Site *site);

OneResultRule jax_arg_extreme, jax_atan2, jax_broadcast, jax_cbrt, jax_clamp, jax_compare_in_order, jax_concatenate,
    jax_conv, jax_convert, jax_cumulative, jax_dot, jax_dynamic_slice, jax_dynamic_update, jax_elementwise, jax_empty,
    jax_erfc, jax_exp2, jax_gather, jax_integer_pow, jax_iota, jax_is_finite, jax_log2, jax_logistic, jax_multiply_add,
    jax_name, jax_one_minus_square, jax_pad, jax_polynomial, jax_pow, jax_reduce, jax_reduce_precision,
    jax_reduce_window, jax_reshape, jax_reverse, jax_round, jax_rsqrt, jax_scatter, jax_search, jax_select,
    jax_shift_signed, jax_shift_unsigned, jax_sign, jax_size, jax_slice, jax_square, jax_squeeze, jax_stack, jax_tile,
    jax_transpose, jax_unpool;
AllResultsRule jax_call, jax_checkpoint, jax_cond, jax_custom_call, jax_identity, jax_scan, jax_sort, jax_split,
    jax_top_k, jax_unstack, jax_while;

#endif
