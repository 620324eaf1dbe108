/* Printing expressions and types. */
#include "ir/arith.h"
#include "ir/closure.h"
#include "text/printer.h"

/* A part that occurs more than once is named if it has more nodes than this. Otherwise text could grow as 2^depth. */
enum { MAX_REPEATED_NODES = 24 };

static void print_operand(Printer *printer, const Node *node, DType expected, Precedence loosest);

static const Node *operand_as_written(const Printer *printer, const Node *node, int position)
{
    const Node *operand = node->in.at[position];
    return map_get(&printer->inline_fills, operand) ? filling_of(operand) : operand;
}

static bool is_written_as_name(const Printer *printer, const Node *node)
{
    return node->op == OP_VAR || is_graph_value(node) || map_get(&printer->names, node);
}

static bool names_local_function(const Printer *printer, const char *name)
{
    const Binding *binding = scope_find(&printer->scope, name, false);
    return binding && binding->node->type->kind == TYPE_FUNCTION;
}

static void print_function_name(Printer *printer, const char *name, bool is_called)
{
    bool is_hidden = is_called ? names_local_function(printer, name) ||
                                     (!map_get_name(&printer->functions, name) && is_builtin_name(name))
                               : scope_find(&printer->scope, name, false) != NULL;
    text_printf(&printer->text, "%s%s", is_hidden ? MODULE_PREFIX "." : "", spelling(printer->ctx, name));
}

static void print_callee(Printer *printer, const char *operation)
{
    if (printer->scope.form == FORM_GRAPH &&
        (map_get_name(&printer->functions, operation) || names_local_function(printer, operation)))
        put(printer, BUILTIN_PREFIX ".");
    put(printer, operation);
    put(printer, "(");
}

static void print_literal(Printer *printer, const Node *literal, DType expected)
{
    DType dtype = dtype_of(literal);
    bool is_default = dtype == DTYPE_INDEX || dtype == DTYPE_F32;
    bool bare = dtype == DTYPE_BOOL || dtype == expected || (expected == ANY_DTYPE && is_default);
    if (!bare)
        print_callee(printer, dtype_name(dtype));
    print_number(printer, dtype, literal->value);
    if (!bare)
        put(printer, ")");
}

/* The type that the parser will give to bare numbers among the operands. */
static DType shared_dtype(const Printer *printer, const Node *node)
{
    for (int i = 0; i < node->in.count; i++)
        if (operand_shares_type(node->op, i) && !is_literal(operand_as_written(printer, node, i)))
            return dtype_of(node->in.at[i]);
    return ANY_DTYPE;
}

static void print_operand_at(Printer *printer, const Node *node, int position, Precedence loosest)
{
    const Node *operand = operand_as_written(printer, node, position);
    bool shares = is_literal(operand) && operand_shares_type(node->op, position);
    print_operand(printer, operand, shares ? shared_dtype(printer, node) : ANY_DTYPE, loosest);
}

static void print_operator(Printer *printer, const Node *node, const Operator *symbol, Precedence loosest)
{
    Precedence own = symbol->precedence;
    if (own < loosest)
        put(printer, "(");
    if (own == BINDS_PREFIX) {
        put(printer, symbol->symbol);
        print_operand_at(printer, node, 0, own);
    } else {
        print_operand_at(printer, node, 0, own == BINDS_COMPARISON ? own + 1 : own);
        text_printf(&printer->text, " %s ", symbol->symbol);
        print_operand_at(printer, node, 1, own + 1);
    }
    if (own < loosest)
        put(printer, ")");
}

static void print_attribute_value(Printer *printer, AttributeKind kind, Ints value)
{
    switch (kind) {
    case HOLDS_LIST:
        text_printf(&printer->text, "[%s]", ints_join(printer->ctx, value, ", "));
        break;
    case HOLDS_INTEGER:
        put(printer, ints_join(printer->ctx, value, ""));
        break;
    case HOLDS_OP:
        put(printer, op_text((Op)value.at[0]));
        break;
    case HOLDS_DTYPE:
        put(printer, dtype_name((DType)value.at[0]));
        break;
    case HOLDS_LOOP_KIND:
        put(printer, loop_kind_text((LoopKind)value.at[0]));
        break;
    }
}

static void print_key(Printer *printer, const char *key, int *argument_count)
{
    put_separator(printer, (*argument_count)++);
    text_printf(&printer->text, "%s = ", key);
}

/* The parts of a given type that the operands do not imply. */
static void print_given_type(Printer *printer, const Node *node, int *argument_count)
{
    const Function *callee = node->op == OP_CALL ? module_find(printer->module, node->text) : NULL;
    if (!is_tensor(node) || (callee && call_type(printer->ctx, callee, node->in) == node->type))
        return;
    if (!callee && (node->in.count == 0 || dtype_of(node->in.at[0]) != dtype_of(node))) {
        print_key(printer, "dtype", argument_count);
        put(printer, dtype_name(dtype_of(node)));
    }
    print_key(printer, "shape", argument_count);
    print_indices(printer, shape_of(node));
}

/* Whether it is the ordinary call of a local function. Calls of other closures show which operation they are. */
static bool calls_local_function(const Printer *printer, const Node *node)
{
    if (node->op != OP_INVOKE_CLOSURE && node->op != OP_INVOKE_PURE_CLOSURE)
        return false;
    const Node *function = node->in.at[0];
    return (node->op == OP_INVOKE_CLOSURE) == function->type->is_impure &&
           (function->op == OP_LAMBDA || (function->op == OP_VAR && printer->outer_names.count > 0));
}

/* Up to the end of the operands. Gives the number of arguments that it wrote. */
static int print_call_start(Printer *printer, const Node *node)
{
    int first = has_length(node->op), count = 0;
    if (node->op == OP_CALL) {
        print_function_name(printer, node->text, true);
        put(printer, "(");
    } else if (calls_local_function(printer, node)) {
        print_name(printer, node->in.at[first++]);
        put(printer, "(");
    } else {
        print_callee(printer, op_text(node->op));
    }
    if (node->op == OP_MAKE_CLOSURE) {
        print_function_name(printer, node->text, false);
        count++;
    }
    for (int i = first; i < node->in.count; i++) {
        put_separator(printer, count++);
        print_operand_at(printer, node, i, BINDS_LOOSEST);
    }
    return count;
}

static void print_call(Printer *printer, const Node *node)
{
    int count = print_call_start(printer, node);
    if (has_length(node->op) &&
        !(implied_length(node) && index_equal(printer->ctx, implied_length(node), node->in.at[0]))) {
        print_key(printer, "length", &count);
        print_index(printer, node->in.at[0]);
    }
    if (text_key(node->op) && !string_equal(node->text, default_text(node->op))) {
        print_key(printer, text_key(node->op), &count);
        put(printer, quoted(printer->ctx, node->text));
    }
    if (op_has(node->op, TRAIT_TYPED))
        print_given_type(printer, node, &count);
    for (int i = 0; i < op_attribute_count(node->op); i++) {
        Attribute attribute = op_info(node->op)->attributes[i];
        Ints usual;
        if (attribute_default(printer->ctx, node->op, attribute, node->in, &usual) &&
            ints_equal(usual, node->attributes[i]))
            continue;
        print_key(printer, attribute_info(attribute)->text, &count);
        print_attribute_value(printer, attribute_info(attribute)->kind, node->attributes[i]);
    }
    put(printer, ")");
}

static void print_load(Printer *printer, const Node *load)
{
    Nodes indices = access_indices(load);
    print_name(printer, access_buffer(load));
    put(printer, "[");
    for (int i = 0; i < indices.count; i++) {
        put_separator(printer, i);
        print_operand(printer, indices.at[i], DTYPE_INDEX, BINDS_LOOSEST);
    }
    put(printer, "]");
}

/* A node's own operation, whether or not it has a name. */
static void print_definition(Printer *printer, const Node *node, Precedence loosest)
{
    const Operator *symbol = node->in.count > 0 ? operator_for(node->op, dtype_of(node->in.at[0])) : NULL;

    /* "-1" and "f32(1)" are literals, so those operations on a literal are written out as calls. */
    bool on_literal = node->in.count == 1 && is_literal(node->in.at[0]);
    if (node->op == OP_LOAD) {
        print_load(printer, node);
    } else if (reads_as_if(printer, node)) {
        print_choice(printer, node);
    } else if (symbol && !on_literal) {
        print_operator(printer, node, symbol, loosest);
    } else if (node->op == OP_CONVERT && !on_literal) {
        print_callee(printer, dtype_name(dtype_of(node)));
        print_operand_at(printer, node, 0, BINDS_LOOSEST);
        put(printer, ")");
    } else {
        print_call(printer, node);
    }
}

static void print_operand(Printer *printer, const Node *node, DType expected, Precedence loosest)
{
    if (is_literal(node))
        print_literal(printer, node, expected);
    else if (is_function_name(node))
        print_function_name(printer, node->text, false);
    else if (map_get(&printer->inline_lambdas, node))
        print_lambda(printer, node);
    else if (is_written_as_name(printer, node))
        print_name(printer, node);
    else
        print_definition(printer, node, loosest);
}

/* The search for the parts of one expression that deserve a name. */
typedef struct Repeats {
    Printer *printer;
    Map uses, sizes;
    NodeVector parts; /* each after those inside it */
} Repeats;

static void count_operand_uses(Repeats *repeats, const Node *node)
{
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = operand_as_written(repeats->printer, node, i);
        if (operand->in.count == 0 || is_written_as_name(repeats->printer, operand))
            continue;
        if (++*map_counter(repeats->printer->ctx, &repeats->uses, operand) == 1)
            count_operand_uses(repeats, operand);
    }
}

/* How many nodes the text of an expression has, once its large repeated parts are named. */
static int find_repeats(Repeats *repeats, const Node *node)
{
    Context *ctx = repeats->printer->ctx;
    int total = 1;
    for (int i = 0; i < node->in.count; i++) {
        const Node *operand = operand_as_written(repeats->printer, node, i);
        const int *uses = map_get(&repeats->uses, operand);
        if (!uses) {
            total++;
            continue;
        }
        int *size = map_counter(ctx, &repeats->sizes, operand);
        if (*size == 0) {
            *size = find_repeats(repeats, operand);
            if (*size > MAX_REPEATED_NODES && *uses > 1) {
                PUSH(ctx, repeats->parts, operand);
                *size = 1;
            }
        }
        total += *size;
    }
    return total;
}

static void print_naming_repeats(Printer *printer, const Node *node, Precedence loosest)
{
    Repeats repeats = {printer};
    count_operand_uses(&repeats, node);
    find_repeats(&repeats, node);
    if (repeats.parts.count == 0) {
        print_definition(printer, node, loosest);
        return;
    }
    int mark = scope_mark(&printer->scope);
    put(printer, "(");
    for (int i = 0; i < repeats.parts.count; i++) {
        put(printer, "let ");
        print_name(printer, repeats.parts.at[i]);
        put(printer, " = ");
        print_definition(printer, repeats.parts.at[i], BINDS_LOOSEST);
        put(printer, "; ");
    }
    print_definition(printer, node, BINDS_LOOSEST);
    put(printer, ")");
    for (int i = 0; i < repeats.parts.count; i++)
        map_put(printer->ctx, &printer->names, repeats.parts.at[i], NULL);
    scope_leave(printer->ctx, &printer->scope, mark);
}

void print_expression(Printer *printer, const Node *node, DType expected, Precedence loosest)
{
    if (is_literal(node) || is_written_as_name(printer, node))
        print_operand(printer, node, expected, loosest);
    else
        print_naming_repeats(printer, node, loosest);
}

void print_operation(Printer *printer, const Node *tensor)
{
    print_naming_repeats(printer, tensor, BINDS_LOOSEST);
}

void print_index(Printer *printer, const Node *index)
{
    print_expression(printer, index, DTYPE_INDEX, BINDS_LOOSEST);
}

void print_indices(Printer *printer, Nodes indices)
{
    put(printer, "[");
    for (int i = 0; i < indices.count; i++) {
        put_separator(printer, i);
        print_index(printer, indices.at[i]);
    }
    put(printer, "]");
}

static void print_types(Printer *printer, Types types)
{
    put(printer, "(");
    for (int i = 0; i < types.count; i++) {
        put_separator(printer, i);
        print_type(printer, types.at[i]);
    }
    put(printer, ")");
}

void print_type(Printer *printer, const Type *type)
{
    if (type->kind == TYPE_TUPLE) {
        print_types(printer, type->parts);
        return;
    }
    if (type->kind == TYPE_FUNCTION) {
        put(printer, type->is_impure ? "impure fn" : "fn");
        print_types(printer, parameter_types(type));
        put(printer, " -> ");
        print_type(printer, type_of_results(printer->ctx, result_types(type)));
        return;
    }
    put(printer, dtype_name(type->dtype));
    if (type->lanes > 1)
        text_printf(&printer->text, "x%d", type->lanes);
    if (type->kind == TYPE_TENSOR)
        print_indices(printer, type->shape);
}

void print_declaration(Printer *printer, const Node *node)
{
    print_name(printer, node);
    put(printer, ": ");
    print_type(printer, node->type);
}
