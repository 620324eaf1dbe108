/* The type rules for leaves, elementwise operations and kernels. */
#include "ir/infer.h"

#include "ir/block.h"
#include "ir/build.h"
#include "ir/fragment.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "support/text.h"

void require(Context *ctx, const Node *draft, bool holds, const char *expectation)
{
    if (holds)
        return;
    Text given = {ctx};
    for (int i = 0; i < draft->in.count; i++)
        text_printf(&given, "%s%s", i > 0 ? ", " : "", type_text(ctx, draft->in.at[i]->type));
    if (draft->in.count == 0)
        text_add(&given, "no operands");
    for (int i = 0; i < op_attribute_count(draft->op); i++) {
        const AttributeInfo *attribute = attribute_info(op_info(draft->op)->attributes[i]);
        if (attribute->kind == HOLDS_LIST || attribute->kind == HOLDS_INTEGER)
            text_printf(&given, ", %s [%s]", attribute->text, ints_join(ctx, draft->attributes[i], ", "));
    }
    if (op_has(draft->op, TRAIT_TYPED) && draft->type)
        text_printf(&given, ", to make %s", type_text(ctx, draft->type));
    fail(ctx, ctx->pass ? TENON_INTERNAL_ERROR : TENON_INVALID_INPUT, "%s needs %s, but was given %s",
         op_text(draft->op), expectation, text_string(&given));
}

static const Type *with_dtype(Context *ctx, const Type *type, DType dtype)
{
    return type_make(ctx, (Type){type->kind, dtype, type->lanes, type->shape});
}

static bool is_plain(const Node *node, DType dtype)
{
    return node->type->kind == TYPE_SCALAR && node->type->lanes == 1 && dtype_of(node) == dtype;
}

static bool is_statement(const Node *node)
{
    return node->type->kind == TYPE_STATEMENT;
}

static bool is_index_var(const Node *node)
{
    return node->op == OP_VAR && is_plain(node, DTYPE_INDEX);
}

static bool is_buffer_var(const Node *node)
{
    return node->op == OP_VAR && is_tensor(node);
}

static const Type *type_given(Context *ctx, const Node *node)
{
    require(ctx, node, node->type->kind != TYPE_STATEMENT, "the type of a value");
    return node->type;
}

static const Type *type_literal(Context *ctx, const Node *node)
{
    require(ctx, node, is_plain(node, dtype_of(node)), "a scalar type");
    return node->type;
}

static const Type *type_constant(Context *ctx, const Node *node)
{
    return tensor_type(ctx, node->tensor->dtype, shape_from_ints(ctx, node->tensor->shape));
}

/* The type that the operands from `first` on all have. */
static const Type *common_type(Context *ctx, const Node *node, int first)
{
    const Type *type = node->in.at[first]->type;
    require(ctx, node, type->kind != TYPE_STATEMENT, "values");
    for (int i = first + 1; i < node->in.count; i++)
        require(ctx, node, type_equal(ctx, type, node->in.at[i]->type), "operands of one type and shape");
    return type;
}

static const Type *type_numeric(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_of(node->in.at[0]) != DTYPE_BOOL, "numbers");
    return common_type(ctx, node, 0);
}

static const Type *type_index(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_of(node->in.at[0]) == DTYPE_INDEX, "indices");
    return common_type(ctx, node, 0);
}

static const Type *type_float(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_is_float(dtype_of(node->in.at[0])), "floating-point operands");
    return common_type(ctx, node, 0);
}

static const Type *type_compare(Context *ctx, const Node *node)
{
    return with_dtype(ctx, common_type(ctx, node, 0), DTYPE_BOOL);
}

static const Type *type_bits(Context *ctx, const Node *node)
{
    require(ctx, node, !dtype_is_float(dtype_of(node->in.at[0])), "booleans or integers");
    return common_type(ctx, node, 0);
}

static const Type *type_shift(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_is_integer(dtype_of(node->in.at[0])), "integers");
    return common_type(ctx, node, 0);
}

static const Type *type_fixed_point(Context *ctx, const Node *node)
{
    require(ctx, node, dtype_of(node->in.at[0]) == DTYPE_I32, "i32 operands");
    return common_type(ctx, node, 0);
}

static const Type *type_convert(Context *ctx, const Node *node)
{
    return with_dtype(ctx, common_type(ctx, node, 0), (DType)node_int(node, ATTR_TO));
}

static const Type *type_select(Context *ctx, const Node *node)
{
    const Type *type = common_type(ctx, node, 1);
    require(ctx, node, type_equal(ctx, node->in.at[0]->type, with_dtype(ctx, type, DTYPE_BOOL)),
            "a boolean condition of the same shape as its choices");
    return type;
}

/* The type of the element that a load or a store names, its indices starting at operand `first`. */
static const Type *element_type(Context *ctx, const Node *node, int first)
{
    require(ctx, node, node->in.count >= first && is_tensor(node->in.at[0]), "a buffer");
    const Node *buffer = node->in.at[0];
    require(ctx, node, op_has(buffer->op, TRAIT_LEAF), "a variable or a constant as its buffer");
    require(ctx, node, node->in.count - first == rank_of(buffer), "one index for each axis of the buffer");

    int lanes = buffer->type->lanes;
    for (int i = first; i < node->in.count; i++) {
        const Node *index = node->in.at[i];
        if (index->op == OP_RAMP) {
            require(ctx, node, buffer->type->lanes == 1 && (lanes == 1 || lanes == index->type->lanes),
                    "ramps of one length, on a buffer of scalars");
            lanes = index->type->lanes;
        } else {
            require(ctx, node, is_plain(index, DTYPE_INDEX), "indices of type index");
        }
    }
    return vector_type(ctx, dtype_of(buffer), lanes);
}

static const Type *type_load(Context *ctx, const Node *node)
{
    return element_type(ctx, node, 1);
}

static const Type *type_cond(Context *ctx, const Node *node)
{
    require(ctx, node, is_plain(node->in.at[0], DTYPE_BOOL) && !is_tensor(node->in.at[1]),
            "a scalar condition, and scalars or vectors to choose from");
    return common_type(ctx, node, 1);
}

static const Type *type_likely(Context *ctx, const Node *node)
{
    require(ctx, node, is_plain(node->in.at[0], DTYPE_BOOL), "a scalar condition");
    return node->in.at[0]->type;
}

static const Type *type_splat(Context *ctx, const Node *node)
{
    int64_t lanes = node_int(node, ATTR_LANES);
    require(ctx, node, lanes >= 2 && lanes <= MAX_LANES, "2 to 64 lanes");
    require(ctx, node, is_plain(node->in.at[0], dtype_of(node->in.at[0])), "a scalar");
    return vector_type(ctx, dtype_of(node->in.at[0]), (int)lanes);
}

static const Type *type_ramp(Context *ctx, const Node *node)
{
    type_index(ctx, node);
    return type_splat(ctx, node);
}

static const Type *type_across(Context *ctx, const Node *node)
{
    const Type *vector = node->in.at[0]->type;
    require(ctx, node, vector->kind == TYPE_SCALAR && vector->lanes > 1, "a vector");
    require_combiner(ctx, node, vector->dtype);
    return scalar_type(ctx, vector->dtype);
}

static const Type *type_store(Context *ctx, const Node *node)
{
    const Type *element = element_type(ctx, node, 2);
    require(ctx, node, is_buffer_var(node->in.at[0]), "a variable as its buffer");
    require(ctx, node, node->in.at[1]->type == element, "a value of the buffer's element type");
    return statement_type(ctx);
}

static const Type *type_prefetch(Context *ctx, const Node *node)
{
    require(ctx, node, element_type(ctx, node, 1)->lanes == 1, "one element");
    return statement_type(ctx);
}

static const Type *type_stage(Context *ctx, const Node *node)
{
    for (int i = 2; i < node->in.count; i++)
        require(ctx, node, is_index_var(node->in.at[i]), "a variable for each axis");
    return type_store(ctx, node);
}

void require_combiner(Context *ctx, const Node *draft, DType dtype)
{
    require(ctx, draft, is_combiner((Op)node_int(draft, ATTR_COMBINER), dtype),
            "add, mul, min or max on numbers, or and or or on booleans or integers, as its combiner");
}

static const Type *type_reducer(Context *ctx, const Node *node)
{
    int count = node->in.count / 4;
    require(ctx, node, count > 0 && node->in.count % 4 == 0, "four operands for each component");
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = node->in.at[i];
        require(ctx, node, is_plain(operand, dtype_of(node->in.at[i % count])), "one scalar type for each component");
        require(ctx, node, i >= 2 * count || (operand->op == OP_VAR && nodes_find(node->in, operand) == i),
                "distinct variables to combine");
    }
    return node->in.at[0]->type;
}

/* Checks a fold's reducer and further components, and returns the position of the operand that follows them. */
static int check_components(Context *ctx, const Node *fold)
{
    require(ctx, fold, fold->in.count > 3 && fold->in.at[3]->op == OP_REDUCER, "a reducer");
    Nodes identity = reducer_parts(fold->in.at[3]).identity;
    int end = 2 + 2 * identity.count;
    require(ctx, fold, fold->in.count >= end && fold->in.at[0] == identity.at[0],
            "its reducer's identity as the initial value, and a term for each component");
    for (int i = 1; i < identity.count; i++) {
        const Node *buffer = fold->in.at[2 + 2 * i], *term = fold->in.at[3 + 2 * i];
        require(ctx, fold,
                is_buffer_var(buffer) && dtype_of(buffer) == dtype_of(term) && term->type == identity.at[i]->type,
                "a buffer and a term of each component's type");
    }
    return end;
}

static const Type *type_fold(Context *ctx, const Node *node)
{
    bool has_reducer = node_int(node, ATTR_COMBINER) == OP_REDUCER;
    int first_axis = has_reducer ? check_components(ctx, node) : 3;
    require(ctx, node, node->in.count >= first_axis && (node->in.count - first_axis) % 2 == 0,
            "an initial value, a term, a condition, and pairs of a variable and its extent");
    const Node *initial = node->in.at[0];
    require(ctx, node, is_plain(initial, dtype_of(initial)) && node->in.at[1]->type == initial->type,
            "an initial value and a term of one scalar type");
    require(ctx, node, is_plain(node->in.at[2], DTYPE_BOOL), "a scalar condition");
    for (int i = first_axis; i < node->in.count; i += 2)
        require(ctx, node, is_index_var(node->in.at[i]) && is_plain(node->in.at[i + 1], DTYPE_INDEX),
                "variables and extents of type index");
    if (!has_reducer)
        require_combiner(ctx, node, dtype_of(initial));
    return initial->type;
}

static const Type *type_allreduce(Context *ctx, const Node *node)
{
    Allreduce parts = allreduce_parts(node);
    const Node *reducer = parts.combiner.reducer;
    require(ctx, node, parts.elements.count > 0 && (!reducer || reducer->op == OP_REDUCER), "elements and a combiner");
    if (!reducer)
        require_combiner(ctx, node, dtype_of(parts.elements.at[0]));
    Nodes like = reducer ? reducer_parts(reducer).left : (Nodes){parts.elements.at, 1};
    require(ctx, node, parts.elements.count == like.count, "one element for each component");
    for (int i = 0; i < like.count; i++)
        require(ctx, node, parts.elements.at[i]->op == OP_LOAD && is_plain(parts.elements.at[i], dtype_of(like.at[i])),
                "a scalar element of each component's type");
    for (int i = 0; i < parts.dimensions.count; i++)
        require(ctx, node,
                parts.dimensions.at[i] > (i > 0 ? parts.dimensions.at[i - 1] : -1) && parts.dimensions.at[i] < 3,
                "threadIdx axes, in the order x, y, z");
    require(ctx, node, parts.dimensions.count > 0, "a threadIdx axis");
    return statement_type(ctx);
}

static const Type *type_tile(Context *ctx, const Node *node)
{
    bool multiplies = node->op == OP_TILE_MULTIPLY;
    DType dtype = dtype_of(node->in.at[0]);
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = node->in.at[i];
        bool is_tile = operand->op == OP_LOAD && rank_of(access_buffer(operand)) >= 2;
        require(ctx, node, is_tile || (node->op == OP_TILE_FILL && i > 0),
                "each tile as its first element, in a buffer of at least two axes");
        require(ctx, node, is_plain(operand, multiplies ? dtype_of(operand) : dtype), "scalars of one type");
        require(ctx, node, !multiplies || dtype_of(operand) != DTYPE_BOOL, "numbers");
        require(ctx, node, find_accesses(ctx, operand, access_buffer(node->in.at[0])).count == (i == 0),
                "no other use of the buffer that it writes");
    }
    Ints sizes = node_ints(node, ATTR_SIZES);
    require(ctx, node, sizes.count == (multiplies ? 3 : 2), multiplies ? "sizes [m, n, k]" : "sizes [rows, columns]");
    for (int i = 0; i < sizes.count; i++)
        if (sizes.at[i] < 1 || sizes.at[i] > MAX_TILE_SIDE)
            require(ctx, node, false, string_printf(ctx, "sizes from 1 to %d", MAX_TILE_SIDE));
    return statement_type(ctx);
}

static const Type *type_extern_stage(Context *ctx, const Node *node)
{
    const Node *invoke = node->in.at[1];
    require(ctx, node, invoke->op == OP_INVOKE && nodes_find(invoke->in, node->in.at[0]) >= 0,
            "an invoke that writes its buffer");
    ExternStage parts = extern_stage_parts(node);
    require(ctx, node, parts.outputs.count > 0 && parts.inputs.count + parts.outputs.count <= invoke->in.count,
            "at least one output, all among the invoke's operands");
    for (int i = parts.inputs.count; i < invoke->in.count; i++)
        require(ctx, node, is_buffer_var(invoke->in.at[i]), "buffers to write");
    return statement_type(ctx);
}

static const Type *type_seq(Context *ctx, const Node *node)
{
    for (int i = 0; i < node->in.count; i++)
        require(ctx, node, is_statement(node->in.at[i]), "statements");
    return statement_type(ctx);
}

static const Type *type_for(Context *ctx, const Node *node)
{
    require(ctx, node,
            is_index_var(node->in.at[0]) && is_plain(node->in.at[1], DTYPE_INDEX) &&
                is_plain(node->in.at[2], DTYPE_INDEX) && is_statement(node->in.at[3]),
            "a variable and bounds of type index, and a body");
    int64_t lanes = node_int(node, ATTR_LANES);
    bool is_vectorized = node_int(node, ATTR_LOOP_KIND) == LOOP_VECTORIZED;
    require(ctx, node, lanes == 0 || (is_vectorized && lanes > 1 && lanes <= MAX_LANES && (lanes & (lanes - 1)) == 0),
            "a power of two from 2 to 64 as the lanes of a vectorized loop, and none on other loops");
    return statement_type(ctx);
}

static const Type *type_while(Context *ctx, const Node *node)
{
    require(ctx, node, is_plain(node->in.at[0], DTYPE_BOOL) && is_statement(node->in.at[1]),
            "a scalar condition and a statement");
    return statement_type(ctx);
}

static const Type *type_if(Context *ctx, const Node *node)
{
    require(ctx, node,
            is_plain(node->in.at[0], DTYPE_BOOL) && is_statement(node->in.at[1]) && is_statement(node->in.at[2]),
            "a scalar condition and two statements");
    return statement_type(ctx);
}

static const Type *type_let(Context *ctx, const Node *node)
{
    require(ctx, node, node->in.at[0]->op == OP_VAR && common_type(ctx, node, 0)->kind == TYPE_SCALAR,
            "a scalar or vector variable and its value");
    return statement_type(ctx);
}

static const Type *type_allocate(Context *ctx, const Node *node)
{
    require(ctx, node, is_buffer_var(node->in.at[0]), "a buffer variable");
    return statement_type(ctx);
}

static const Type *type_view(Context *ctx, const Node *node)
{
    require(ctx, node, is_buffer_var(node->in.at[0]) && is_tensor(node->in.at[1]), "a buffer variable and its base");
    require(ctx, node, op_has(node->in.at[1]->op, TRAIT_LEAF), "a variable or a constant as its base");
    require(ctx, node, is_plain(node->in.at[2], DTYPE_INDEX), "an offset of type index");
    return statement_type(ctx);
}

static const Type *type_block(Context *ctx, const Node *node)
{
    Nodes in = node->in;
    require(ctx, node,
            in.count % BLOCK_VAR_OPERANDS == BLOCK_FIRST_VAR && is_plain(in.at[0], DTYPE_BOOL) &&
                is_statement(in.at[1]),
            "a scalar predicate, a body, and a range and a value for each variable");
    for (int i = BLOCK_FIRST_VAR; i < in.count; i++)
        require(ctx, node, is_plain(in.at[i], DTYPE_INDEX), "variables, ranges and values of type index");
    for (int i = BLOCK_FIRST_VAR; i < in.count; i += BLOCK_VAR_OPERANDS)
        require(ctx, node, is_index_var(in.at[i]) && !reads_memory(ctx, in.at[i + 1]),
                "variables whose ranges begin without reading memory");
    return statement_type(ctx);
}

static const Type *type_promise(Context *ctx, const Node *node)
{
    Nodes in = nodes_from(node->in, node->op == OP_MATCH);
    require(ctx, node, in.count > 0 && is_tensor(in.at[0]) && op_has(in.at[0]->op, TRAIT_LEAF), "a buffer");
    require(ctx, node, in.count == 1 + 2 * rank_of(in.at[0]), "an index or a range for each axis of the buffer");
    for (int i = 1; i < in.count; i++)
        require(ctx, node, is_plain(in.at[i], DTYPE_INDEX), "ranges of type index");
    return statement_type(ctx);
}

static const Type *type_match(Context *ctx, const Node *node)
{
    type_promise(ctx, node);
    const Node *buffer = node->in.at[0];
    const Type *source = node->in.at[1]->type;
    require(ctx, node,
            is_buffer_var(buffer) && dtype_of(buffer) == source->dtype && buffer->type->lanes == source->lanes,
            "a buffer variable with the element type of its source");
    require(ctx, node, rank_of(buffer) == node_ints(node, ATTR_AXES).count, "one range for each of its own axes");
    require(ctx, node, node_int(node, ATTR_OFFSET_FACTOR) >= 1, "an offset factor of at least 1");
    return statement_type(ctx);
}

static const Type *type_assert(Context *ctx, const Node *node)
{
    require(ctx, node, node->in.count == 1 || (node->in.count == 2 && is_plain(node->in.at[1], DTYPE_INDEX)),
            "a condition, and at most one index to report");
    type_likely(ctx, node);
    return statement_type(ctx);
}

static const Type *type_invoke(Context *ctx, const Node *node)
{
    for (int i = 0; i < node->in.count; i++)
        require(ctx, node,
                is_tensor(node->in.at[i]) ? op_has(node->in.at[i]->op, TRAIT_LEAF)
                                          : is_plain(node->in.at[i], dtype_of(node->in.at[i])),
                "buffers and scalars");
    int64_t outputs = node_int(node, ATTR_OUTPUTS);
    int64_t returns = node_int(node, ATTR_RETURNS);
    require(ctx, node, outputs <= node->in.count && returns >= 0 && returns <= 1 && returns <= outputs,
            "no more outputs than operands, and one for its result");
    require(ctx, node, !returns || rank_of(LAST(node->in)) == 0, "a buffer of rank 0 for its result");
    return statement_type(ctx);
}

static const Type *type_transfer(Context *ctx, const Node *node)
{
    const Node *to = node->in.at[0];
    const Node *from = node->in.at[1];
    require(ctx, node,
            is_tensor(to) && is_tensor(from) && op_has(from->op, TRAIT_LEAF) && dtype_of(to) == dtype_of(from) &&
                shape_equal(ctx, NODES(shape_product(ctx, shape_of(to))), NODES(shape_product(ctx, shape_of(from)))),
            "two buffers of one element type and size");
    return statement_type(ctx);
}

static const Type *type_note(Context *ctx, const Node *node)
{
    (void)node;
    return statement_type(ctx);
}

const Type *infer_type(Context *ctx, const Node *draft)
{
    static const Type *(*const rules[OP_COUNT])(Context *, const Node *) = {
#define OP(id, text, operand_count, traits, type_rule, ...) type_rule,
#include "ir/ops.def"
#undef OP
    };
    const OpInfo *info = op_info(draft->op);
    if (info->operand_count != ANY_OPERAND_COUNT && draft->in.count != info->operand_count)
        require(ctx, draft, false, string_printf(ctx, "%d operand(s)", info->operand_count));
    for (int i = 0; i < op_attribute_count(draft->op); i++)
        require(ctx, draft, attribute_info(info->attributes[i])->kind == HOLDS_LIST || draft->attributes[i].count == 1,
                "one value for an attribute that is not a list");
    require(ctx, draft, draft->type || draft->op == OP_CONSTANT || !op_has(draft->op, TRAIT_TYPED), "a result type");
    if (op_has(draft->op, TRAIT_GRAPH)) {
        for (int i = 0; i < draft->in.count; i++)
            require(ctx, draft, is_tensor(draft->in.at[i]) || draft->op == OP_BROADCAST || draft->op == OP_CALL,
                    "tensors");
        require(ctx, draft, !op_has(draft->op, TRAIT_TYPED) || is_tensor(draft) || draft->op == OP_CALL,
                "a tensor as its result");
    }
    return rules[draft->op](ctx, draft);
}
