#include "ir/block.h"

#include "ir/arith.h"

const Node *make_block(Context *ctx, const Block *block)
{
    Nodes operands = NODES(block->predicate, block->body);
    IntVector reducing = {0};
    for (int i = 0; i < block->vars.count; i++) {
        BlockVar var = block->vars.at[i];
        operands = nodes_join(ctx, operands, NODES(var.var, var.begin, var.end, var.value));
        if (var.reduces)
            PUSH(ctx, reducing, i);
    }
    return node_make(ctx, (Node){.op = OP_BLOCK, .in = operands, .attributes = (Ints[]){AS_INTS(reducing)}});
}

Block block_parts(Context *ctx, const Node *block)
{
    Block parts = {block->in.at[0], block->in.at[1]};
    for (int i = BLOCK_FIRST_VAR; i < block->in.count; i += BLOCK_VAR_OPERANDS) {
        const Node *const *in = block->in.at + i;
        bool reduces = ints_find(node_ints(block, ATTR_AXES), parts.vars.count) >= 0;
        PUSH(ctx, parts.vars, (BlockVar){in[0], in[1], in[2], in[3], reduces});
    }
    return parts;
}

Nodes block_variables(Context *ctx, const Node *block)
{
    NodeVector variables = {0};
    for (int i = BLOCK_FIRST_VAR; i < block->in.count; i += BLOCK_VAR_OPERANDS)
        PUSH(ctx, variables, block->in.at[i]);
    return AS_NODES(variables);
}

static Nodes region_operands(Context *ctx, const Region *region)
{
    return nodes_join(ctx, NODES(region->buffer), nodes_join(ctx, AS_NODES(region->begins), AS_NODES(region->ends)));
}

const Node *make_promise(Context *ctx, Op op, const Region *region)
{
    return node_make(
        ctx, (Node){.op = op, .in = region_operands(ctx, region), .attributes = (Ints[]){AS_INTS(region->kept)}});
}

const Node *make_match(Context *ctx, const Node *buffer, const Region *region, int64_t offset_factor)
{
    return node_make(ctx, (Node){.op = OP_MATCH,
                                 .in = nodes_join(ctx, NODES(buffer), region_operands(ctx, region)),
                                 .attributes = (Ints[]){AS_INTS(region->kept), INTS(offset_factor)}});
}

Region region_parts(Context *ctx, const Node *statement)
{
    Nodes in = nodes_from(statement->in, statement->op == OP_MATCH);
    Region region = {in.at[0]};
    int rank = rank_of(region.buffer);
    for (int axis = 0; axis < rank; axis++) {
        PUSH(ctx, region.begins, in.at[1 + axis]);
        PUSH(ctx, region.ends, in.at[1 + rank + axis]);
        if (ints_find(node_ints(statement, ATTR_AXES), axis) >= 0)
            PUSH(ctx, region.kept, axis);
    }
    return region;
}

Nodes region_shape(Context *ctx, const Region *region)
{
    NodeVector shape = {0};
    for (int i = 0; i < region->kept.count; i++) {
        int64_t axis = region->kept.at[i];
        PUSH(ctx, shape, index_op(ctx, OP_SUB, region->ends.at[axis], region->begins.at[axis]));
    }
    return AS_NODES(shape);
}
