/*
 * BF16Legalize and LowerCustomDatatypes: one rewrite, for two sets of types. Each operation on such a type is done in
 * f32 and rounded back, so that all that is left of the type is moving it and converting it to and from f32. C then
 * stores it as an unsigned integer. No conversion is dropped, so the results are the interpreter's.
 */
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "pipeline/passes.h"

typedef enum Rule { RULE_MISSING, RULE_MOVE, RULE_CONVERT, RULE_WIDEN } Rule;

typedef struct TypeSet {
    bool (*has)(DType dtype);
} TypeSet;

static Rule rule_for(const Node *node)
{
    static const Rule rules[OP_COUNT] = {
        [OP_VAR] = RULE_MOVE,  [OP_LITERAL] = RULE_MOVE,    [OP_LOAD] = RULE_MOVE,    [OP_SELECT] = RULE_MOVE,
        [OP_COND] = RULE_MOVE, [OP_CONVERT] = RULE_CONVERT, [OP_REDUCER] = RULE_MOVE,
    };
    if (node->type->lanes > 1)
        return RULE_MISSING;
    return rules[node->op] == RULE_MISSING && op_has(node->op, TRAIT_ELEMENTWISE) ? RULE_WIDEN : rules[node->op];
}

/* A comparison or a conversion goes by its operand, whatever it gives. */
static const Type *type_in_set(const TypeSet *set, const Node *node)
{
    if (set->has(dtype_of(node)))
        return node->type;
    return node->in.count > 0 && set->has(dtype_of(node->in.at[0])) ? node->in.at[0]->type : NULL;
}

static const Node *widened(Context *ctx, const Node *value)
{
    if (is_literal(value) && dtype_is_small_float(dtype_of(value)))
        return make_literal(ctx, DTYPE_F32, value->value);
    return make_convert(ctx, value, DTYPE_F32);
}

static const Node *in_f32(Context *ctx, const Node *node)
{
    NodeVector operands = {0};
    for (int i = 0; i < node->in.count; i++)
        PUSH(ctx, operands, dtype_is_float(dtype_of(node->in.at[i])) ? widened(ctx, node->in.at[i]) : node->in.at[i]);
    Node draft = *node;
    draft.in = AS_NODES(operands);
    if (op_has(node->op, TRAIT_TYPED))
        draft.type = tensor_type(ctx, DTYPE_F32, shape_of(node));
    return make_convert(ctx, node_make(ctx, draft), dtype_of(node));
}

static const Node *legalize_scalar(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    /* A built-in combiner would become arithmetic only after this pass. */
    if (node->op == OP_ALLREDUCE && !allreduce_parts(node).combiner.reducer &&
        type_in_set(rewriter->state, node->in.at[0]))
        return rewrite_operands(rewriter, with_explicit_reducer(ctx, node));
    const Type *type = node->type->kind == TYPE_SCALAR ? type_in_set(rewriter->state, node) : NULL;
    if (!type)
        return node;
    switch (rule_for(node)) {
    case RULE_MOVE:
        return node;
    case RULE_CONVERT:
        return make_convert(ctx, widened(ctx, node->in.at[0]), dtype_of(node));
    case RULE_WIDEN:
        return in_f32(ctx, node);
    default:
        fail(ctx, TENON_UNSUPPORTED, "%s has no rule for %s; convert its elements to f32 one at a time",
             type_text(ctx, type), op_text(node->op));
    }
}

/* An operation of a graph that combines many elements rounds once. The others are dealt with as loops. */
static const Node *legalize_tensor(Rewriter *rewriter, const Node *node)
{
    bool combines = op_has(node->op, TRAIT_REDUCES) || node->op == OP_SCATTER_ADD;
    return combines && type_in_set(rewriter->state, node) ? in_f32(rewriter->ctx, node) : node;
}

static const Function *legalize(Context *ctx, const Function *function, TypeSet set)
{
    bool is_graph = function->form == FORM_GRAPH;
    Nodes nodes = is_graph ? graph_nodes(ctx, function) : subnodes(ctx, function->body);
    for (int i = 0; i < nodes.count; i++)
        if (nodes.at[i]->type->kind != TYPE_STATEMENT && set.has(dtype_of(nodes.at[i])))
            return is_graph ? rewrite_graph(&(Rewriter){ctx, &set, .after = legalize_tensor}, function)
                            : rewrite_kernel(&(Rewriter){ctx, &set, .after = legalize_scalar}, function);
    return function;
}

static bool is_bf16(DType dtype)
{
    return dtype == DTYPE_BF16;
}

static bool is_custom(DType dtype)
{
    return dtype_is_small_float(dtype) && !is_bf16(dtype);
}

static const Function *legalize_bf16(Context *ctx, const Options *options, const Function *function)
{
    (void)options;
    return legalize(ctx, function, (TypeSet){is_bf16});
}

static const Function *legalize_custom(Context *ctx, const Options *options, const Function *function)
{
    (void)options;
    return legalize(ctx, function, (TypeSet){is_custom});
}

const Pass bf16_legalize_pass = {"BF16Legalize", "do the arithmetic of bf16 in f32", FORM_GRAPH | FORM_LOOPS,
                                 .on_function = legalize_bf16};

const Pass lower_custom_datatypes_pass = {"LowerCustomDatatypes", "do the arithmetic of f16 and f8e4m3 in f32",
                                          FORM_GRAPH | FORM_LOOPS, .on_function = legalize_custom};
