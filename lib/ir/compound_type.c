/* The types of tuples and of functions. */
#include "ir/arith.h"
#include "ir/closure.h"
#include "ir/rewrite.h"

Types types_of(Context *ctx, Nodes nodes)
{
    const Type **types = NEW_ARRAY(ctx, const Type *, nodes.count);
    for (int i = 0; i < nodes.count; i++)
        types[i] = nodes.at[i]->type;
    return (Types){types, nodes.count};
}

const Type *tuple_type(Context *ctx, Types parts)
{
    return type_make(ctx, (Type){TYPE_TUPLE, .lanes = 1, .parts = parts});
}

const Type *function_type(Context *ctx, Types parameters, Types results, bool is_impure)
{
    TypeVector parts = {0};
    for (int i = 0; i < parameters.count + results.count; i++)
        PUSH(ctx, parts, i < parameters.count ? parameters.at[i] : results.at[i - parameters.count]);
    return type_make(ctx, (Type){TYPE_FUNCTION, .lanes = 1, .parts = {parts.at, parts.count},
                                 .parameter_count = parameters.count, .is_impure = is_impure});
}

Types parameter_types(const Type *function)
{
    return (Types){function->parts.at, function->parameter_count};
}

Types result_types(const Type *function)
{
    int count = function->parts.count - function->parameter_count;
    return (Types){count > 0 ? function->parts.at + function->parameter_count : NULL, count};
}

const Type *type_of_results(Context *ctx, Types results)
{
    return results.count == 1 ? results.at[0] : tuple_type(ctx, results);
}

const Type *step_type(Context *ctx, const Type *sequence, int axis)
{
    Nodes shape = nodes_join(ctx, (Nodes){sequence->shape.at, axis}, nodes_from(sequence->shape, axis + 1));
    return tensor_type(ctx, sequence->dtype, shape);
}

const Type *substitute_sizes(Context *ctx, const Type *type, Nodes from, Nodes to)
{
    if (from.count == 0 || (type->parts.count == 0 && shape_is_fixed(type->shape)))
        return type;
    NodeVector shape = {0};
    TypeVector parts = {0};
    for (int axis = 0; axis < type->shape.count; axis++)
        PUSH(ctx, shape, simplify_index(ctx, NULL, substitute(ctx, type->shape.at[axis], from, to)));
    for (int i = 0; i < type->parts.count; i++)
        PUSH(ctx, parts, substitute_sizes(ctx, type->parts.at[i], from, to));
    Type draft = *type;
    draft.shape = AS_NODES(shape);
    draft.parts = (Types){parts.at, parts.count};
    return type_make(ctx, draft);
}

Nodes results_of(Context *ctx, const Node *node)
{
    if (node->type->kind != TYPE_TUPLE)
        return nodes_copy(ctx, NODES(node));
    NodeVector parts = {0};
    for (int i = 0; i < node->type->parts.count; i++)
        PUSH(ctx, parts,
             node_make(ctx, (Node){.op = OP_GET, .in = NODES(node), .attributes = &INTS(i), .origin = node->origin}));
    return AS_NODES(parts);
}
