#include "ir/op.h"

/* The short names that ops.def uses. */
enum {
    LEAF = TRAIT_LEAF,
    ELEMENTWISE = TRAIT_ELEMENTWISE,
    GRAPH = TRAIT_GRAPH,
    SCALAR = TRAIT_SCALAR,
    STAGES = TRAIT_STAGES,
    LOOPS = TRAIT_LOOPS,
    TYPED = TRAIT_TYPED,
    NAMED = TRAIT_NAMED,
    LIBM = TRAIT_LIBM,
    COMPARES = TRAIT_COMPARES,
    REDUCES = TRAIT_REDUCES,
    FUNCTIONAL = TRAIT_FUNCTIONAL,
    CALLS = TRAIT_CALLS,
    ANY = ANY_OPERAND_COUNT
};
#define NONE ATTR_NONE

static const OpInfo ops[OP_COUNT] = {
#define OP(id, text, operand_count, traits, type_rule, ...) {text, operand_count, traits, {__VA_ARGS__}},
#include "ir/ops.def"
#undef OP
};

static const AttributeInfo attributes[ATTR_COUNT] = {
    [ATTR_NONE] = {"", HOLDS_LIST},
    [ATTR_AXES] = {"axes", HOLDS_LIST},
    [ATTR_AXIS] = {"axis", HOLDS_INTEGER},
    [ATTR_COMBINER] = {"combiner", HOLDS_OP},
    [ATTR_DILATIONS] = {"dilations", HOLDS_LIST},
    [ATTR_GROUPS] = {"groups", HOLDS_INTEGER},
    [ATTR_LANES] = {"lanes", HOLDS_INTEGER},
    [ATTR_LAYOUT] = {"layout", HOLDS_INTEGER},
    [ATTR_LOOP_KIND] = {"kind", HOLDS_LOOP_KIND},
    [ATTR_OFFSET_FACTOR] = {"offset_factor", HOLDS_INTEGER},
    [ATTR_PAD_HIGH] = {"pad_high", HOLDS_LIST},
    [ATTR_PAD_LOW] = {"pad_low", HOLDS_LIST},
    [ATTR_OUTPUTS] = {"outputs", HOLDS_INTEGER},
    [ATTR_RETURNS] = {"returns", HOLDS_INTEGER},
    [ATTR_SIZES] = {"sizes", HOLDS_LIST},
    [ATTR_STARTS] = {"starts", HOLDS_LIST},
    [ATTR_STRIDES] = {"strides", HOLDS_LIST},
    [ATTR_TO] = {"to", HOLDS_DTYPE},
    [ATTR_CARRIES] = {"carries", HOLDS_INTEGER},
    [ATTR_INDEX] = {"index", HOLDS_INTEGER},
    [ATTR_IN_AXES] = {"in_axes", HOLDS_LIST},
    [ATTR_OUT_AXES] = {"out_axes", HOLDS_LIST},
    [ATTR_REVERSE] = {"reverse", HOLDS_INTEGER},
    [ATTR_WRT] = {"wrt", HOLDS_LIST},
};

const OpInfo *op_info(Op op)
{
    return &ops[op];
}

const char *op_text(Op op)
{
    return ops[op].text;
}

bool op_has(Op op, unsigned any_of_traits)
{
    return (ops[op].traits & any_of_traits) != 0;
}

int op_attribute_count(Op op)
{
    int count = 0;
    while (ops[op].attributes[count] != ATTR_NONE)
        count++;
    return count;
}

Scalar combiner_identity(Op combiner, DType dtype)
{
    if (combiner == OP_MIN)
        return dtype_highest(dtype);
    if (combiner == OP_MAX)
        return dtype_lowest(dtype);
    if (dtype_is_float(dtype))
        return (Scalar){.real = combiner == OP_MUL};
    return dtype_normalize(dtype, (Scalar){.integer = combiner == OP_AND ? -1 : combiner == OP_MUL});
}

const AttributeInfo *attribute_info(Attribute attribute)
{
    return &attributes[attribute];
}

const char *loop_kind_text(LoopKind kind)
{
    static const char *const texts[LOOP_KIND_COUNT] = {
        "serial",     "unrolled",   "vectorized", "parallel",    "shared",      "vthread",    "cthread",
        "blockIdx.x", "blockIdx.y", "blockIdx.z", "threadIdx.x", "threadIdx.y", "threadIdx.z"};
    return texts[kind];
}
