#include "codegen_c/syntax/tree.h"

#include <inttypes.h>

static const CExpression *new_expression(Context *ctx, CExpressionKind kind, const char *text, CExpressions operands)
{
    CExpression *expression = NEW(ctx, CExpression);
    *expression = (CExpression){kind, text, operands};
    return expression;
}

CExpressions c_list(Context *ctx, const CExpression *const *items, int count)
{
    return (CExpressions){arena_copy(ctx, items, (size_t)count, sizeof(const CExpression *)), count, count};
}

const CExpression *c_atom(Context *ctx, const char *text)
{
    if (text[0] == '-')
        return c_prefix(ctx, "-", c_atom(ctx, text + 1));
    return new_expression(ctx, C_ATOM, text, (CExpressions){0});
}

const CExpression *c_integer(Context *ctx, int64_t value)
{
    return c_atom(ctx, string_printf(ctx, "%" PRId64, value));
}

const CExpression *c_prefix(Context *ctx, const char *symbol, const CExpression *operand)
{
    return new_expression(ctx, C_PREFIX, symbol, C_LIST(ctx, operand));
}

const CExpression *c_cast(Context *ctx, const char *type, const CExpression *operand)
{
    return c_prefix(ctx, string_printf(ctx, "(%s)", type), operand);
}

const CExpression *c_binary(Context *ctx, const CExpression *left, const char *symbol, const CExpression *right)
{
    return new_expression(ctx, C_BINARY, symbol, C_LIST(ctx, left, right));
}

const CExpression *c_choice(Context *ctx, const CExpression *condition, const CExpression *if_true,
                            const CExpression *if_false)
{
    return new_expression(ctx, C_CHOICE, "?", C_LIST(ctx, condition, if_true, if_false));
}

const CExpression *c_call(Context *ctx, const char *function, CExpressions arguments)
{
    return new_expression(ctx, C_CALL, function, arguments);
}

const CExpression *c_braces(Context *ctx, const char *cast, CExpressions items)
{
    return new_expression(ctx, C_BRACES, cast, items);
}

/* A long string is written as adjacent pieces, so that lines can break between them. */
const CExpression *c_string(Context *ctx, const char *bytes)
{
    enum { PIECE_LENGTH = 64 };
    Text piece = {ctx};
    for (; *bytes && piece.length < PIECE_LENGTH; bytes++) {
        if (*bytes < ' ' || *bytes > '~')
            text_printf(&piece, "\\%03o", (unsigned)(uint8_t)*bytes);
        else
            text_printf(&piece, "%s%c", *bytes == '"' || *bytes == '\\' || *bytes == '?' ? "\\" : "", *bytes);
    }
    const CExpression *first = c_atom(ctx, string_printf(ctx, "\"%s\"", text_string(&piece)));
    return *bytes ? c_binary(ctx, first, "", c_string(ctx, bytes)) : first;
}

const CExpression *c_subscript(Context *ctx, const CExpression *array, const CExpression *index)
{
    return new_expression(ctx, C_SUBSCRIPT, "[", C_LIST(ctx, array, index));
}

void c_append(Context *ctx, CStatements *statements, CStatement statement)
{
    PUSH(ctx, *statements, arena_copy(ctx, &statement, 1, sizeof statement));
}

void c_do(Context *ctx, CStatements *statements, const CExpression *expression)
{
    c_append(ctx, statements, (CStatement){C_SIMPLE, .expression = expression});
}

void c_declare(Context *ctx, CStatements *statements, const char *declarator, const CExpression *value)
{
    c_do(ctx, statements, value ? c_binary(ctx, c_atom(ctx, declarator), "=", value) : c_atom(ctx, declarator));
}

static void add_atoms(Context *ctx, Map *atoms, const CExpression *expression)
{
    if (expression && expression->kind == C_ATOM)
        map_put_name(ctx, atoms, expression->text, expression);
    for (int i = 0; expression && i < expression->operands.count; i++)
        add_atoms(ctx, atoms, expression->operands.at[i]);
}

static void add_atoms_of_statements(Context *ctx, Map *atoms, CStatements statements)
{
    for (int i = 0; i < statements.count; i++) {
        add_atoms(ctx, atoms, statements.at[i]->expression);
        add_atoms(ctx, atoms, statements.at[i]->start);
        add_atoms_of_statements(ctx, atoms, statements.at[i]->body);
        add_atoms_of_statements(ctx, atoms, statements.at[i]->otherwise);
    }
}

Map c_atoms_in(Context *ctx, CStatements statements)
{
    Map atoms = {0};
    add_atoms_of_statements(ctx, &atoms, statements);
    return atoms;
}
