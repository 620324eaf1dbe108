/* Single statements. */
#include <string.h>

#include "codegen_c/emit/captures.h"
#include "codegen_c/emit/emit.h"
#include "codegen_c/emit/integer_scalars.h"
#include "codegen_c/emit/launch.h"
#include "codegen_c/emit/packed.h"
#include "codegen_c/generate.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "lower/pragmas.h"
#include "schedule/intrinsics.h"
#include "support/number.h"

bool can_fail(const Emitter *emitter, const Node *statement)
{
    Nodes parts = subnodes(emitter->ctx, statement);
    for (int i = 0; i < parts.count; i++) {
        Op op = parts.at[i]->op;
        const Callee *callee = op == OP_INVOKE ? map_get_name(&emitter->functions, parts.at[i]->text) : NULL;
        if (op == OP_ASSERT || op == OP_LOOKUP || op == OP_CALL_PACKED || (callee && callee->can_fail))
            return true;
    }
    return false;
}

bool is_team(const Emitter *emitter)
{
    return function_property(emitter->entry, PROPERTY_IS_TEAM) != NULL;
}

/* OpenMP allows no return from a parallel loop, and only the plainest form of loop. */
static const char *loop_macro(Emitter *emitter, Loop loop)
{
    if (is_opencl(emitter))
        return loop.kind == LOOP_UNROLLED ? "#pragma unroll" : NULL;
    if (is_team(emitter) && loop.kind != LOOP_UNROLLED)
        return loop.kind == LOOP_SHARED ? "SHARED" : NULL;
    bool is_parallel = loop.kind == LOOP_PARALLEL && emitter->options->threads > 1 && !can_fail(emitter, loop.body) &&
                       find_nodes(emitter->ctx, loop.end, OP_LOAD).count == 0;
    emitter->uses_parallel |= is_parallel;
    emitter->uses_unroll |= loop.kind == LOOP_UNROLLED;
    return is_parallel ? "PARALLEL" : loop.kind == LOOP_UNROLLED ? "UNROLL" : NULL;
}

static CStatement emit_loop(Emitter *emitter, Loop loop)
{
    Context *ctx = emitter->ctx;
    if (loop.kind == LOOP_SHARED && is_team(emitter) && is_int(loop.begin, 0) && is_int(loop.end, 1) &&
        !contains(ctx, loop.body, loop.var))
        return (CStatement){C_BLOCK, "ONE_THREAD", .body = emit_scope(emitter, loop.body)};
    Scope *outer = emitter->scope;
    Scope inner = {.outer = outer};
    emitter->scope = &inner;
    const char *name = declare_variable(emitter, loop.var, "i");
    CStatement statement = {C_FOR, loop_macro(emitter, loop)};
    bool has_changing_end = find_nodes(ctx, loop.end, OP_LOAD).count > 0;
    bool is_narrow = pragma_number(ctx, loop, PRAGMA_NARROW, 0) != 0 && !has_changing_end;
    emitter->needs_wide_int |= is_narrow;
    map_put(ctx, &emitter->int_variables, loop.var, is_narrow ? loop.var : NULL);
    const char *type = is_narrow ? "int" : emit_element_type(emitter, DTYPE_INDEX);
    statement.start =
        c_binary(ctx, c_atom(ctx, string_printf(ctx, "%s %s", type, name)), "=", emit_value(emitter, loop.begin));

    /* The loop's end is fixed when it starts, even if the body changes the memory that it came from. */
    const CExpression *end = emit_value(emitter, loop.end);
    if (has_changing_end) {
        const CExpression *end_name = c_atom(ctx, claim_name(ctx, &inner, string_printf(ctx, "%s_end", name)));
        statement.start = c_binary(ctx, statement.start, ",", c_binary(ctx, end_name, "=", end));
        end = end_name;
    }
    statement.expression = c_binary(ctx, c_atom(ctx, name), "<", end);
    statement.step = c_atom(ctx, string_printf(ctx, "%s++", name));
    emit_statement(emitter, loop.body, &statement.body);
    emitter->scope = outer;
    return statement;
}

bool leaves_messages(const Options *options)
{
    return config_value(options, CONFIG_BOUND_CHECKS) && !options->packed_api;
}

CStatement pass_failure_on(Emitter *emitter, const CExpression *condition)
{
    Context *ctx = emitter->ctx;
    CStatement branch = {C_IF, .expression = condition};
    c_append(ctx, &branch.body,
             (CStatement){C_RETURN, .expression = c_integer(ctx, emitter->options->packed_api ? -1
                                                                 : emitter->message           ? 2
                                                                                              : 1)});
    return branch;
}

CStatement fail_on(Emitter *emitter, const CExpression *condition, const char *reason)
{
    Context *ctx = emitter->ctx;
    CStatement failure = {C_RETURN, reason, c_integer(ctx, 1)};
    if (emitter->options->packed_api) {
        CExpressions error =
            C_LIST(ctx, c_string(ctx, "RuntimeError"), c_string(ctx, string_printf(ctx, "main: %s", reason)));
        failure = (CStatement){C_RETURN, .expression = c_call(ctx, "tenon_raise", error)};
    }
    CStatement branch = {C_IF, .expression = condition};
    c_append(ctx, &branch.body, failure);
    return branch;
}

static CStatement emit_assertion(Emitter *emitter, const Node *assertion)
{
    enum { LONGEST_REASON = MESSAGE_BYTES - 32 }; /* leaves room for an index */
    Context *ctx = emitter->ctx;
    const CExpression *fails = c_prefix(ctx, "!", emit_value(emitter, assertion->in.at[0]));
    const Node *index = assertion->in.count > 1 ? assertion->in.at[1] : NULL;
    if (!emitter->message && !(index && emitter->options->packed_api))
        return fail_on(emitter, fails, assertion->text);

    int64_t length = min_int((int64_t)strlen(assertion->text), LONGEST_REASON);
    CExpressions arguments = {0};
    if (emitter->message)
        PUSH(ctx, arguments, c_atom(ctx, emitter->message));
    PUSH(ctx, arguments, c_string(ctx, string_copy(ctx, assertion->text, (size_t)length)));
    PUSH(ctx, arguments, index ? emit_value(emitter, index) : c_integer(ctx, length + 1));
    CStatement branch = {C_IF, .expression = fails};
    const CExpression *status = c_integer(ctx, 2);
    if (index)
        status = c_call(ctx, use_helper(emitter, emitter->message ? "stop_at" : "raise_at", index->type), arguments);
    else
        c_do(ctx, &branch.body, c_call(ctx, "memcpy", arguments));
    c_append(ctx, &branch.body, (CStatement){C_RETURN, .expression = status});
    return branch;
}

static void add_intrinsic_sizes(Emitter *emitter, const Function *tile, CExpressions *arguments)
{
    Context *ctx = emitter->ctx;
    const Property *property = function_property(tile, PROPERTY_INTRINSIC_SIZES);
    StringVector sizes = string_split(ctx, property && property->text ? property->text : "", ',');
    for (int i = 0; i < sizes.count; i++) {
        int64_t size = 0;
        if (!parse_integer(sizes.at[i], &size))
            fail(ctx, TENON_INVALID_INPUT,
                 PROPERTY_INTRINSIC_SIZES " must be text that lists numbers, as \"64,8\" does");
        PUSH(ctx, *arguments, c_integer(ctx, size));
    }
    emitter->uses_tiles = true;
}

/* A C function gets exactly what its prototype lists; any sizes that it needs are among those. */
CExpressions emit_invoke_arguments(Emitter *emitter, const Callee *callee, const Node *invoke)
{
    Context *ctx = emitter->ctx;
    const Function *function = callee->function;
    bool returns = function->form == FORM_C && function->returns_scalar;
    CExpressions arguments = {0};
    for (int i = 0; i < invoke->in.count - returns; i++) {
        const Node *argument = invoke->in.at[i];
        if (function->form == FORM_C && is_added_size(function, i))
            continue;
        if (!is_tensor(argument))
            PUSH(ctx, arguments, emit_sizes(emitter, NODES(argument)).at[0]);
        else if (i < function->inputs.count && !is_tensor(function->inputs.at[i]))
            PUSH(ctx, arguments, emit_only_element(emitter, argument));
        else
            PUSH(ctx, arguments, emit_pointer(emitter, argument));
    }
    if (is_intrinsic(emitter, function))
        add_intrinsic_sizes(emitter, function, &arguments);
    if (callee->takes_message)
        PUSH(ctx, arguments, c_atom(ctx, emitter->message));
    return gather_captured_arguments(ctx, callee, arguments);
}

static CStatement emit_invoke(Emitter *emitter, const Node *invoke)
{
    Context *ctx = emitter->ctx;
    const Callee *callee = map_get_name(&emitter->functions, invoke->text);
    const CExpression *call = c_call(ctx, callee->name, emit_invoke_arguments(emitter, callee, invoke));
    if (callee->function->form == FORM_C && callee->function->returns_scalar)
        call = c_binary(ctx, emit_only_element(emitter, LAST(invoke->in)), "=", call);
    return callee->can_fail ? pass_failure_on(emitter, c_binary(ctx, call, "!=", c_integer(ctx, 0)))
                            : (CStatement){C_SIMPLE, .expression = call};
}

const CExpression *emit_array(Emitter *emitter, const Node *buffer, const char *qualifier)
{
    Context *ctx = emitter->ctx;
    const char *type = emit_type(emitter, buffer->type);
    const CExpression *declarator =
        c_atom(ctx, string_printf(ctx, "%s%s %s", qualifier, type, declare_variable(emitter, buffer, "buffer")));
    Nodes shape = nodes_pick(ctx, shape_of(buffer), array_axes(ctx, buffer));
    for (int axis = 0; axis < shape.count; axis++)
        declarator = c_subscript(ctx, declarator, c_integer(ctx, max_int(1, fixed_size(ctx, shape.at[axis]))));
    map_put(ctx, &emitter->arrays, buffer, buffer);
    return declarator;
}

static const CExpression *emit_allocation(Emitter *emitter, const Node *buffer)
{
    bool is_aligned = rank_of(buffer) > 0 && buffer->type->lanes == 1 && !is_opencl(emitter);
    emitter->uses_aligned |= is_aligned;
    return emit_array(emitter, buffer, is_aligned ? "ALIGNED " : "");
}

static void inherit_qualifiers(Emitter *emitter, const Node *view)
{
    const Node *base = view->in.at[1];
    if (base->op == OP_CONSTANT || map_get(&emitter->read_only, base))
        map_put(emitter->ctx, &emitter->read_only, view->in.at[0], base);
    set_space(emitter, view->in.at[0], space_of(emitter, base));
}

/* Whether C computes an index as an int, so that storing it in one needs no cast. */
static bool is_int_in_c(const Emitter *emitter, const Node *index)
{
    if (index->in.count == 0)
        return is_literal(index) ? index->value.integer >= -INT32_MAX && index->value.integer <= INT32_MAX
                                 : map_get(&emitter->int_variables, index) != NULL;
    bool divides = index->op == OP_DIV || index->op == OP_REM;
    bool has_operator =
        divides ? is_literal(index->in.at[1]) && index->in.at[1]->value.integer > 0 : c_operator(index->op) != NULL;
    return has_operator && is_int_in_c(emitter, index->in.at[0]) && is_int_in_c(emitter, index->in.at[1]);
}

static const CExpression *emit_let(Emitter *emitter, const Node *var, const Node *value)
{
    Context *ctx = emitter->ctx;
    const CExpression *initial = emit_promoted(emitter, value);
    bool is_narrow = map_get(&emitter->narrow_lets, var) && (is_opencl(emitter) || is_int_in_c(emitter, value));
    map_put(ctx, &emitter->int_variables, var, is_narrow ? var : NULL);
    const char *type = is_narrow ? "int" : emit_type(emitter, var->type);
    const char *name = declare_variable(emitter, var, "value");
    note_bounds(emitter, var, value);
    return c_binary(ctx, c_atom(ctx, string_printf(ctx, "const %s %s", type, name)), "=", initial);
}

static const CExpression *emit_view(Emitter *emitter, const Node *view)
{
    Context *ctx = emitter->ctx;
    const Node *buffer = view->in.at[0];
    const Node *base = view->in.at[1];
    bool is_in_pool =
        space_of(emitter, base) == SPACE_LOCAL && dtype_of(base) == DTYPE_U8 && !map_get(&emitter->arrays, base);
    bool may_alias = dtype_of(buffer) == dtype_of(base) || dtype_of(buffer) == DTYPE_U8 || is_in_pool;
    if (!may_alias || buffer->type->lanes > 1 || base->type->lanes > 1)
        fail(ctx, TENON_UNSUPPORTED, "C cannot safely view %s as %s; keep to one scalar element type",
             type_text(ctx, base->type), type_text(ctx, buffer->type));
    const CExpression *start = emit_pointer(emitter, base);
    start = c_prefix(ctx, "&", c_subscript(ctx, start, emit_value(emitter, view->in.at[2])));
    inherit_qualifiers(emitter, view);
    const char *type = emit_pointer_type(emitter, buffer);
    const char *declarator = string_printf(ctx, "%s%s", type, declare_variable(emitter, buffer, "view"));
    return c_binary(ctx, c_atom(ctx, declarator), "=",
                    dtype_of(buffer) == dtype_of(base) ? start : c_cast(ctx, type, start));
}

/* A choice that would not fit on a line reads better as a branch. */
static CStatement emit_store_statement(Emitter *emitter, const Node *store)
{
    enum { WIDEST_CHOICE = 96 };
    Context *ctx = emitter->ctx;
    const Node *value = stored_value(store);
    const CExpression *assignment = emit_store(emitter, store);
    if (value->op != OP_COND || value->type->lanes > 1 || c_flat_width(assignment) <= WIDEST_CHOICE)
        return (CStatement){C_SIMPLE, .expression = assignment};
    CStatement branch = {C_IF, .expression = emit_value(emitter, value->in.at[0])};
    branch.body = emit_scope(emitter, node_with(ctx, store, nodes_replace(ctx, store->in, 1, value->in.at[1])));
    branch.otherwise = emit_scope(emitter, node_with(ctx, store, nodes_replace(ctx, store->in, 1, value->in.at[2])));
    return branch;
}

static CStatement emit_single(Emitter *emitter, const Node *statement)
{
    Context *ctx = emitter->ctx;
    Nodes in = statement->in;
    switch (statement->op) {
    case OP_FOR:
        return emit_loop(emitter, loop_parts(statement));
    case OP_WHILE: {
        CStatement loop = {C_WHILE, .expression = emit_value(emitter, in.at[0])};
        loop.body = emit_scope(emitter, in.at[1]);
        return loop;
    }
    case OP_IF: {
        CStatement branch = {C_IF, .expression = emit_value(emitter, in.at[0])};
        branch.body = emit_scope(emitter, in.at[1]);
        branch.otherwise = emit_scope(emitter, in.at[2]);
        return branch;
    }
    case OP_ASSERT:
        return emit_assertion(emitter, statement);
    case OP_INVOKE:
        return emit_invoke(emitter, statement);
    case OP_CALL_PACKED:
        return emit_packed_call(emitter, statement);
    case OP_ACQUIRE:
        fail(ctx, TENON_UNSUPPORTED, "only the packed wrapper can acquire memory; use allocate");
    case OP_PREFETCH:
        emitter->uses_prefetch = true;
        return (CStatement){C_SIMPLE,
                            .expression = c_call(ctx, "PREFETCH", C_LIST(ctx, emit_address(emitter, statement)))};
    case OP_BARRIER:
        return is_team(emitter) ? (CStatement){C_WORD, "BARRIER"} : (CStatement){C_BLANK_LINE};
    case OP_NOTE:
        return (CStatement){C_COMMENT, statement->text};
    case OP_ALLOCATE:
        return (CStatement){C_SIMPLE, .expression = emit_allocation(emitter, in.at[0])};
    case OP_LET:
        return (CStatement){C_SIMPLE, .expression = emit_let(emitter, in.at[0], in.at[1])};
    case OP_VIEW:
        return (CStatement){C_SIMPLE, .expression = emit_view(emitter, statement)};
    default:
        return emit_store_statement(emitter, statement);
    }
}

void emit_statement(Emitter *emitter, const Node *statement, CStatements *into)
{
    Context *ctx = emitter->ctx;
    if ((is_opencl(emitter) ? emit_opencl_statement : emit_device_statement)(emitter, statement, into))
        return;
    if (statement->op == OP_SEQ) {
        emit_sequence(emitter, statement->in, into);
    } else if (statement->op == OP_LOOKUP) {
        emit_lookup(emitter, statement, into);
    } else if (is_alias(emitter, statement)) {
        const Node *base = statement->in.at[1];
        map_put(ctx, &emitter->names, statement->in.at[0], emit_pointer(emitter, base)->text);
        inherit_qualifiers(emitter, statement);
    } else if (statement->op != OP_PRAGMA) {
        c_append(ctx, into, emit_single(emitter, statement));
    }
}
