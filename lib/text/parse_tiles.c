/* Parsing the tile statements. */
#include "ir/fragment.h"
#include "text/parser.h"

static TileLayout parse_layout(Parser *parser)
{
    for (TileLayout layout = LAYOUT_ROW; layout <= LAYOUT_COLUMN; layout++)
        if (accept_token(parser, tile_layout_text(layout)))
            return layout;
    fail_expected(parser, "'row' or 'column'");
}

const Node *parse_tile_statement(Parser *parser, const Token *start)
{
    Context *ctx = parser->ctx;
    Op op = OP_TILE_FILL;
    while (!is_token(start, op_text(op)))
        op++;
    NodeVector operands = {0};
    expect_token(parser, "(");
    for (int i = 0; i < op_info(op)->operand_count; i++) {
        Value value = parse_value(parser, BINDS_LOOSEST);
        const Node *operand = settle(parser, value, i > 0 ? dtype_of(operands.at[0]) : ANY_DTYPE);
        PUSH(ctx, operands, operand);
        expect_token(parser, ",");
    }
    if (!accept_key(parser, "sizes"))
        fail_expected(parser, "'sizes ='");
    Ints sizes = parse_attribute_value(parser, HOLDS_LIST);
    TileLayout layout = LAYOUT_ROW;
    if (accept_token(parser, ",") && op_attribute_count(op) > 1 && accept_key(parser, "layout")) {
        layout = parse_layout(parser);
        accept_token(parser, ",");
    }
    expect_token(parser, ")");
    point_at(parser, start);
    return node_make(ctx, (Node){.op = op, .in = AS_NODES(operands), .attributes = (Ints[]){sizes, INTS(layout)}});
}
