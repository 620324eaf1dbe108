#include "codegen_c/syntax/print.h"

#include <string.h>

typedef enum Precedence {
    ASSIGNMENT,
    CHOICE,
    LOGICAL_OR,
    LOGICAL_AND,
    BITWISE,
    COMPARISON,
    ADDITIVE,
    MULTIPLICATIVE,
    PREFIX,
    POSTFIX
} Precedence;

/* Continuation lines line up under an open bracket only while that leaves them room. */
enum { DEEPEST_ALIGNMENT = 64 };

static Precedence precedence_of(const CExpression *expression)
{
    static const struct {
        const char *symbols;
        Precedence precedence;
    } levels[] = {{" * / % ", MULTIPLICATIVE}, {" + - ", ADDITIVE},   {" < <= > >= == != ", COMPARISON},
                  {" & | ^ << >> ", BITWISE},  {" && ", LOGICAL_AND}, {" || ", LOGICAL_OR}};
    if (expression->kind != C_BINARY)
        return expression->kind == C_CHOICE ? CHOICE : expression->kind == C_PREFIX ? PREFIX : POSTFIX;
    size_t length = strlen(expression->text);
    for (int i = 0; i < COUNT_OF(levels) && length > 0; i++)
        for (const char *at = levels[i].symbols; (at = strstr(at + 1, expression->text)) != NULL;)
            if (at[-1] == ' ' && at[length] == ' ')
                return levels[i].precedence;
    return ASSIGNMENT;
}

/* Brackets go where precedence needs them, and where compilers warn without them. Floats are never regrouped. */
static bool needs_brackets(const CExpression *parent, int position)
{
    const CExpression *child = parent->operands.at[position];
    Precedence outer = precedence_of(parent);
    Precedence inner = precedence_of(child);
    if (parent->kind == C_CALL || parent->kind == C_BRACES || (parent->kind == C_SUBSCRIPT && position == 1) ||
        outer == ASSIGNMENT)
        return false;
    if (parent->kind == C_PREFIX)
        return inner < PREFIX || (string_equal(parent->text, "-") && string_equal(child->text, "-"));
    if (outer == CHOICE)
        return inner == CHOICE && position < 2;
    if (outer == BITWISE || (outer == LOGICAL_OR && inner == LOGICAL_AND))
        return inner < PREFIX;
    if (outer == COMPARISON)
        return inner <= COMPARISON || string_equal(child->text, "!");
    return inner < outer || (inner == outer && position == 1);
}

static int column_of(const Text *out)
{
    size_t start = out->length;
    while (start > 0 && out->bytes[start - 1] != '\n')
        start--;
    return (int)(out->length - start);
}

/* One step in from the start of the current line, for as long as that leaves room. */
static int hanging_indent(const Text *out)
{
    int margin = (int)strspn(text_string(out) + out->length - column_of(out), " ");
    return margin < DEEPEST_ALIGNMENT ? margin + INDENT : margin;
}

static int operand_width(const CExpression *parent, int position)
{
    return c_flat_width(parent->operands.at[position]) + (needs_brackets(parent, position) ? 2 : 0);
}

int c_flat_width(const CExpression *expression)
{
    static const int punctuation[] = {[C_BINARY] = 2, [C_CHOICE] = 5, [C_CALL] = 2, [C_BRACES] = 2, [C_SUBSCRIPT] = 1};
    int width = (int)strlen(expression->text) + punctuation[expression->kind];
    for (int i = 0; i < expression->operands.count; i++)
        width += operand_width(expression, i) +
                 ((expression->kind == C_CALL || expression->kind == C_BRACES) && i > 0 ? 2 : 0);
    return width;
}

static void print_expression(Text *out, const CExpression *expression, int indent, int following);

static int aligned_indent(const Text *out, int indent)
{
    return column_of(out) <= DEEPEST_ALIGNMENT ? column_of(out) : indent < DEEPEST_ALIGNMENT ? indent + INDENT : indent;
}

/* `following` is the width of what must stay on the operand's last line. */
static void print_operand(Text *out, const CExpression *parent, int position, int indent, int following)
{
    bool bracketed = needs_brackets(parent, position);
    text_add(out, bracketed ? "(" : "");
    print_expression(out, parent->operands.at[position], bracketed ? aligned_indent(out, indent) : indent,
                     following + bracketed);
    text_add(out, bracketed ? ")" : "");
}

/* Prints `gap`, or starts a new line if the operand would not fit after it, then the operand. */
static void print_after_gap(Text *out, const char *gap, const CExpression *parent, int position, int indent,
                            int following)
{
    int column = column_of(out) + (int)strlen(gap);
    int width = operand_width(parent, position) + following;
    /* An assigned value that takes two lines anyway starts on the first, and the second lines up under it. */
    const CExpression *operand = parent->operands.at[position];
    if (precedence_of(parent) == ASSIGNMENT && operand->kind == C_BINARY && indent + width > LINE_WIDTH &&
        column + operand_width(operand, 0) + 3 <= LINE_WIDTH &&
        column + operand_width(operand, 1) + following <= LINE_WIDTH)
        indent = column;
    if (column + width > LINE_WIDTH && column > indent)
        text_printf(out, "\n%*s", indent, "");
    else
        text_add(out, gap);
    print_operand(out, parent, position, indent, following);
}

/* Arguments line up after the bracket, unless they have more room on lines of their own. */
static bool starts_below(const Text *out, const CExpression *call, int following)
{
    int column = column_of(out);
    if (column - (int)strlen(call->text) - 1 + c_flat_width(call) + following <= LINE_WIDTH ||
        column <= hanging_indent(out))
        return false;
    int widest = 0;
    for (int i = 0; i < call->operands.count; i++) {
        int width = operand_width(call, i) + 1 + (i == call->operands.count - 1 ? following : 0);
        widest = width > widest ? width : widest;
    }
    return column > DEEPEST_ALIGNMENT || (column + widest > LINE_WIDTH && hanging_indent(out) + widest <= LINE_WIDTH);
}

static void print_call(Text *out, const CExpression *call, int following)
{
    text_printf(out, "%s%c", call->text, call->kind == C_CALL ? '(' : '{');
    if (call->operands.count > 0 && starts_below(out, call, following))
        text_printf(out, "\n%*s", hanging_indent(out), "");
    int aligned = column_of(out);
    for (int i = 0; i < call->operands.count; i++) {
        bool is_last = i == call->operands.count - 1;
        print_after_gap(out, i > 0 ? " " : "", call, i, aligned, is_last ? following + 1 : 1);
        text_add(out, is_last ? "" : ",");
    }
    text_add(out, call->kind == C_CALL ? ")" : "}");
}

/* `indent` is where continuation lines start. */
static void print_expression(Text *out, const CExpression *expression, int indent, int following)
{
    switch (expression->kind) {
    case C_ATOM:
        text_add(out, expression->text);
        break;
    case C_PREFIX:
        text_add(out, expression->text);
        print_operand(out, expression, 0, indent, following);
        break;
    case C_BINARY:
    case C_CHOICE:
        print_operand(out, expression, 0, indent, (int)strlen(expression->text) + 1);
        for (int i = 1; i < expression->operands.count; i++) {
            text_printf(out, "%s%s", strchr(",", *expression->text) ? "" : " ", i == 1 ? expression->text : ":");
            print_after_gap(out, " ", expression, i, indent, i == expression->operands.count - 1 ? following : 2);
        }
        break;
    case C_CALL:
    case C_BRACES:
        print_call(out, expression, following);
        break;
    case C_SUBSCRIPT:
        print_operand(out, expression, 0, indent, 1);
        text_add(out, "[");
        print_after_gap(out, "", expression, 1, aligned_indent(out, indent), following + 1);
        text_add(out, "]");
        break;
    }
}

/* A comment after a block, or a plain statement after a loop, starts the next step of the work. */
static bool starts_paragraph(const CStatement *previous, const CStatement *next)
{
    return (next->kind == C_COMMENT && previous->body.count > 0) || (next->kind == C_SIMPLE && previous->kind == C_FOR);
}

static void print_block(Text *out, CStatements statements, int indent)
{
    text_add(out, "{\n");
    for (int i = 0; i < statements.count; i++) {
        if (i > 0 && starts_paragraph(statements.at[i - 1], statements.at[i]))
            text_add(out, "\n");
        c_print_statement(out, statements.at[i], indent + INDENT);
    }
    text_printf(out, "%*s}", indent, "");
}

static void print_if(Text *out, const CStatement *branch, int indent)
{
    text_add(out, branch->kind == C_IF ? "if (" : "while (");
    print_expression(out, branch->expression, column_of(out), 3);
    text_add(out, ") ");
    print_block(out, branch->body, indent);
    if (branch->otherwise.count == 0)
        return;
    text_add(out, " else ");
    if (branch->otherwise.count == 1 && branch->otherwise.at[0]->kind == C_IF)
        print_if(out, branch->otherwise.at[0], indent);
    else
        print_block(out, branch->otherwise, indent);
}

static void print_for(Text *out, const CStatement *loop, int indent)
{
    text_add(out, "for (");
    int aligned = column_of(out);
    const CExpression *parts[] = {loop->start, loop->expression, loop->step};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        if (i > 0 && column_of(out) + c_flat_width(parts[i]) + 4 > LINE_WIDTH)
            text_printf(out, "\n%*s", aligned - 1, "");
        text_add(out, i > 0 ? " " : "");
        print_expression(out, parts[i], aligned + INDENT, 3);
        text_add(out, i < 2 ? ";" : ") ");
    }
    print_block(out, loop->body, indent);
}

/* A remark follows its statement if there is room, and otherwise goes above it. */
static void print_simple(Text *out, const CStatement *statement, int indent)
{
    const char *keyword = statement->kind == C_RETURN ? "return " : "";
    const char *remark = statement->text;
    bool trails = remark && indent + c_flat_width(statement->expression) + (int)strlen(remark) + 8 <= LINE_WIDTH;
    if (remark && !trails)
        c_print_comment(out, remark, indent);
    text_printf(out, "%*s%s", indent, "", keyword);
    print_expression(out, statement->expression, indent + INDENT, 1);
    text_add(out, trails ? "; " : ";\n");
    if (trails)
        c_print_comment(out, remark, 0);
}

void c_print_statement(Text *out, const CStatement *statement, int indent)
{
    if (statement->kind == C_SIMPLE || statement->kind == C_RETURN) {
        print_simple(out, statement, indent);
        return;
    }
    if (statement->kind == C_COMMENT) {
        c_print_comment(out, statement->text, indent);
        return;
    }
    text_printf(out, "%*s", statement->kind == C_BLANK_LINE ? 0 : indent, "");
    if (statement->text && statement->text[0] == '#')
        text_printf(out, "%s\n%*s", statement->text, indent, "");
    else if (statement->text)
        text_printf(out, "%s%s", statement->text, statement->kind == C_WORD ? "" : " ");
    if (statement->kind == C_FOR)
        print_for(out, statement, indent);
    else if (statement->kind == C_IF || statement->kind == C_WHILE)
        print_if(out, statement, indent);
    else if (statement->kind == C_BLOCK)
        print_block(out, statement->body, indent);
    text_add(out, "\n");
}

void c_print_function(Text *out, const CFunction *function)
{
    if (function->comment)
        c_print_comment(out, function->comment, 0);
    print_expression(out, function->signature, INDENT, 0);
    text_add(out, "\n");
    print_block(out, function->body, 0);
    text_add(out, "\n");
}
