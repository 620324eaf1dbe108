/* The C syntax tree. Brackets, indentation and line breaks are the printer's business. */
#ifndef TENON_CODEGEN_C_SYNTAX_TREE_H
#define TENON_CODEGEN_C_SYNTAX_TREE_H

#include "support/map.h"
#include "support/text.h"
#include "support/vector.h"

typedef enum CExpressionKind { C_ATOM, C_PREFIX, C_BINARY, C_CHOICE, C_CALL, C_BRACES, C_SUBSCRIPT } CExpressionKind;

typedef struct CExpression CExpression;
typedef VECTOR(const CExpression *) CExpressions;

struct CExpression {
    CExpressionKind kind;
    const char *text; /* the atom, the operator, the cast or the function */
    CExpressions operands;
};

/* A name, a number, or a declarator such as `const float *input`. */
const CExpression *c_atom(Context *ctx, const char *text);
const CExpression *c_integer(Context *ctx, int64_t value);
const CExpression *c_prefix(Context *ctx, const char *symbol, const CExpression *operand);
const CExpression *c_cast(Context *ctx, const char *type, const CExpression *operand);
const CExpression *c_binary(Context *ctx, const CExpression *left, const char *symbol, const CExpression *right);
const CExpression *c_choice(Context *ctx, const CExpression *condition, const CExpression *if_true,
                            const CExpression *if_false);
const CExpression *c_call(Context *ctx, const char *function, CExpressions arguments);
const CExpression *c_braces(Context *ctx, const char *cast, CExpressions items); /* `cast` may be "" */
const CExpression *c_string(Context *ctx, const char *bytes);
const CExpression *c_subscript(Context *ctx, const CExpression *array, const CExpression *index);

/* A list of the arguments, which are evaluated in no fixed order. */
#define C_LIST(ctx, ...) \
    c_list(ctx, (const CExpression *const[]){__VA_ARGS__}, COUNT_OF(((const CExpression *const[]){__VA_ARGS__})))
CExpressions c_list(Context *ctx, const CExpression *const *items, int count);

typedef enum CStatementKind {
    C_SIMPLE, /* an expression or a declaration; `text` may be a remark that follows it */
    C_RETURN,
    C_FOR,   /* `text` may be a word that goes before it, or a directive that goes above it */
    C_BLOCK, /* likewise */
    C_IF,
    C_WHILE,
    C_WORD, /* a macro that stands alone */
    C_COMMENT,
    C_BLANK_LINE
} CStatementKind;

typedef struct CStatement CStatement;
typedef VECTOR(const CStatement *) CStatements;

struct CStatement {
    CStatementKind kind;
    const char *text;
    const CExpression *expression;   /* the statement itself, the returned value or the condition */
    const CExpression *start, *step; /* of a loop */
    CStatements body, otherwise;
};

void c_append(Context *ctx, CStatements *statements, CStatement statement);
void c_do(Context *ctx, CStatements *statements, const CExpression *expression);
void c_declare(Context *ctx, CStatements *statements, const char *declarator, const CExpression *value); /* or NULL */

/* The set of the atoms' texts. */
Map c_atoms_in(Context *ctx, CStatements statements);

typedef struct CFunction {
    const char *comment;          /* or NULL */
    const CExpression *signature; /* a call whose function is the return type and name, and whose arguments declare */
    CStatements body;
} CFunction;

#endif
