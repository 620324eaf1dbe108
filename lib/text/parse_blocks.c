/* Parsing blocks, and the statements that name a region. Each parser starts after its keyword, which is `start`. */
#include "ir/block.h"
#include "ir/rewrite.h"
#include "text/parser.h"

static BlockVar parse_block_var(Parser *parser)
{
    BlockVar var = {.reduces = accept_token(parser, "reduce")};
    if (!var.reduces && !accept_token(parser, "spatial"))
        fail_expected(parser, "'spatial', 'reduce' or 'where'");
    const Token *name = expect_name(parser, "a variable");
    point_at(parser, name);
    var.var = make_index_var(parser->ctx, name->text);
    expect_token(parser, "in");
    var.begin = parse_index(parser);
    expect_token(parser, "..");
    var.end = parse_index(parser);
    expect_token(parser, "=");
    var.value = parse_index(parser);
    return var;
}

const Node *parse_block_statement(Parser *parser, const Token *start)
{
    Context *ctx = parser->ctx;
    Block block = {0};
    NodeVector conditions = {0};
    bool has_head = accept_token(parser, "(");
    for (int count = 0; has_head && more_items(parser, ")", count); count++) {
        if (accept_key(parser, "where"))
            PUSH(ctx, conditions, parse_condition(parser));
        else
            PUSH(ctx, block.vars, parse_block_var(parser));
    }
    block.predicate = make_all(ctx, AS_NODES(conditions));
    skip_sources(parser);

    int mark = scope_mark(&parser->scope);
    for (int i = 0; i < block.vars.count; i++)
        scope_bind(ctx, &parser->scope, block.vars.at[i].var->name, block.vars.at[i].var);
    block.body = parse_block(parser);
    scope_leave(ctx, &parser->scope, mark);
    point_at(parser, start);
    return make_block(ctx, &block);
}

const Node *parse_init(Parser *parser, const Token *start)
{
    skip_sources(parser);
    const Node *body = parse_block(parser);
    point_at(parser, start);
    return make_unary(parser->ctx, OP_INIT, body);
}

static Region parse_region(Parser *parser)
{
    Context *ctx = parser->ctx;
    Region region = {parse_buffer(parser)};
    expect_token(parser, "[");
    for (int axis = 0; more_items(parser, "]", axis); axis++) {
        const Node *begin = parse_index(parser);
        bool is_range = accept_token(parser, "..");
        PUSH(ctx, region.begins, begin);
        PUSH(ctx, region.ends, is_range ? parse_index(parser) : make_binary(ctx, OP_ADD, begin, make_index(ctx, 1)));
        if (is_range)
            PUSH(ctx, region.kept, axis);
    }
    return region;
}

const Node *parse_promise(Parser *parser, const Token *start)
{
    Region region = parse_region(parser);
    point_at(parser, start);
    return make_promise(parser->ctx, is_token(start, "reads") ? OP_READS : OP_WRITES, &region);
}

/* Makes each new size stand for the length of the first axis that it is the whole size of. */
static const Node *settle_new_sizes(Parser *parser, const Token *start, const Node *buffer, Nodes sizes, Nodes lengths)
{
    Context *ctx = parser->ctx;
    NodeVector values = {0};
    for (int i = 0; i < sizes.count; i++) {
        int axis = nodes_find(shape_of(buffer), sizes.at[i]);
        if (axis < 0 || axis >= lengths.count || reads_memory(ctx, lengths.at[axis]))
            fail_at(parser, start, "the new size %s must be the whole length of a range that reads no memory",
                    sizes.at[i]->name);
        PUSH(ctx, values, lengths.at[axis]);
        scope_bind(ctx, &parser->scope, sizes.at[i]->name, lengths.at[axis]);
    }
    Type type = *buffer->type;
    for (int axis = 0; axis < type.shape.count; axis++)
        type.shape =
            nodes_replace(ctx, type.shape, axis, substitute(ctx, type.shape.at[axis], sizes, AS_NODES(values)));
    return make_var(ctx, buffer->name, type_make(ctx, type));
}

const Node *parse_match(Parser *parser, const Token *start)
{
    Context *ctx = parser->ctx;
    int mark = scope_mark(&parser->scope);
    parser->in_signature = true;
    const Node *buffer = parse_tensor_declaration(parser);
    parser->in_signature = false;
    NodeVector sizes = {0};
    for (int i = mark; i < parser->scope.bindings.count; i++)
        PUSH(ctx, sizes, parser->scope.bindings.at[i]->node);
    scope_leave(ctx, &parser->scope, mark);

    expect_token(parser, "=");
    Region region = parse_region(parser);
    int64_t offset_factor = accept_token(parser, "offset_factor") ? expect_integer(parser) : 1;
    point_at(parser, start);
    buffer = settle_new_sizes(parser, start, buffer, AS_NODES(sizes), region_shape(ctx, &region));
    scope_bind(ctx, &parser->scope, buffer->name, buffer);
    return make_match(ctx, buffer, &region, offset_factor);
}
