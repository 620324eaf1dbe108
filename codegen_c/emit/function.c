/* The function of each layer, and the entry point that calls them in turn. */
#include <inttypes.h>

#include "codegen_c/emit/captures.h"
#include "codegen_c/emit/launch.h"
#include "codegen_c/emit/prepared.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/emit/tensor_names.h"
#include "codegen_c/generate.h"
#include "ir/rewrite.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "schedule/intrinsics.h"

static const char *callee_name(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    if (function->form == FORM_C)
        return function->symbol;
    if (is_device_kernel(function))
        return function->name;
    if (is_intrinsic(emitter, function))
        return function_property(function, PROPERTY_INTRINSIC)->text;
    /* A layer's name ends in its sizes. A user's could be any word, such as one of the C library's. */
    const char *name = function_property(function, PROPERTY_SUMMARY)
                           ? function->name
                           : string_printf(ctx, "%s_%s", clean_name(ctx, function->name, "unnamed"),
                                           holds_device_memory(emitter, function) ? "launcher"
                                           : is_planned(function)                 ? "fn"
                                                                                  : "kernel");
    return is_layer(emitter, function) ? claim_name(ctx, &emitter->file_scope, name) : NULL;
}

bool is_intrinsic(const Emitter *emitter, const Function *function)
{
    const Property *name = function_property(function, PROPERTY_INTRINSIC);
    return name && function != emitter->entry && target_has_intrinsic(emitter->options->target, name->text);
}

bool is_layer(const Emitter *emitter, const Function *function)
{
    return function->form == FORM_LOOPS && function != emitter->entry && function != packed_wrapper(emitter->module) &&
           !is_device_kernel(function) && !is_intrinsic(emitter, function);
}

void find_callees(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        Callee *self = NEW(ctx, Callee);
        *self = (Callee){function, callee_name(emitter, function), is_recursive_kernel(function)};
        self->takes_message = leaves_messages(emitter->options) && is_layer(emitter, function) &&
                              (is_recursive_kernel(function) || find_nodes(ctx, function->body, OP_ASSERT).count > 0);
        name_closure(emitter, self);
        map_put_name(ctx, &emitter->functions, function->name, self);
    }
    for (int i = 0; i < emitter->module->functions.count; i++) {
        const Function *function = emitter->module->functions.at[i];
        Callee *self = map_get_name(&emitter->functions, function->name);
        self->can_fail |= function->body && can_fail(emitter, function->body);
        bool keeps_apart =
            (function == emitter->entry || is_planned(function)) && config_value(emitter->options, CONFIG_NOALIAS);
        Nodes invokes = calls_in(ctx, function);
        for (int j = 0; j < invokes.count; j++) {
            Callee *callee = map_get_name(&emitter->functions, invokes.at[j]->text);
            self->takes_message |= callee->takes_message;
            PUSH(ctx, callee->invokes, invokes.at[j]);
            callee->may_alias |= !keeps_apart;
        }
        note_device_use(emitter, self);
    }
    emitter->buffer_numbers = number_device_buffers(ctx, emitter->module);
}

const char *dimensions_text(Context *ctx, const Node *buffer)
{
    Text text = {ctx};
    for (int axis = 0; axis < rank_of(buffer); axis++)
        text_printf(&text, "[%s]", size_text(ctx, shape_of(buffer).at[axis]));
    return rank_of(buffer) == 0 && is_tensor(buffer) ? "[1]" : text_string(&text);
}

static const char *origin_text(Context *ctx, const Origin *origin)
{
    if (origin->node)
        return string_printf(ctx, "%s%s%s", origin->kind ? origin->kind : "", origin->kind ? " " : "",
                             c_quote_name(ctx, origin->node));
    return origin->line > 0 ? string_printf(ctx, "line %d", origin->line) : origin->kind;
}

/* The strips of one layer have origins that are copies of each other. */
static bool is_same_source(const Origin *a, const Origin *b)
{
    for (; a && b; a = a->next, b = b->next)
        if (a->node != b->node || a->position != b->position || a->line != b->line || a->column != b->column)
            return false;
    return a == b;
}

/* One line for each call, listing the model's nodes that it stands for. */
static void describe_sources(Text *comment, const Callee *callee, bool may_have_strips)
{
    Context *ctx = comment->ctx;
    const char *heading = "From:\n";
    for (int i = 0; i < callee->invokes.count; i++) {
        const char *previous = NULL;
        if (i > 0 && (is_planned(callee->function) || may_have_strips) &&
            is_same_source(callee->invokes.at[i]->origin, callee->invokes.at[i - 1]->origin))
            continue;
        for (const Origin *origin = callee->invokes.at[i]->origin; origin; origin = origin->next) {
            const char *text = origin_text(ctx, origin);
            if (!text || string_equal(text, previous))
                continue;
            text_printf(comment, "%s%s%s", heading, previous ? ", " : "  ", text);
            heading = "";
            previous = text;
        }
        text_add(comment, previous ? "\n" : "");
    }
}

static const char *buffers_text(Emitter *emitter, Nodes buffers)
{
    Text text = {emitter->ctx};
    for (int i = 0; i < buffers.count; i++) {
        const Node *buffer = buffers.at[i];
        text_printf(&text, "%s%s", i > 0 ? ", " : "", (const char *)map_get(&emitter->names, buffer));
        Nodes shape = nodes_pick(text.ctx, shape_of(buffer), array_axes(text.ctx, buffer));
        for (int axis = 0; axis < shape.count; axis++)
            text_printf(&text, "[%s]", size_text(text.ctx, shape.at[axis]));
        text_add(&text, shape.count == 0 && is_tensor(buffer) ? "[1]" : "");
    }
    return text_string(&text);
}

/* The inputs that the output overlaps in some call. */
static Nodes overlapping_inputs(Context *ctx, const Function *function)
{
    const Property *bits = function_property(function, PROPERTY_OVERLAPPING_INPUTS);
    NodeVector inputs = {0};
    for (int i = 0; bits && i < function->inputs.count && i < OVERWRITABLE_INPUT_BITS; i++)
        if ((uint64_t)bits->number >> i & 1U)
            PUSH(ctx, inputs, function->inputs.at[i]);
    return AS_NODES(inputs);
}

static const char *layer_comment(Emitter *emitter, const Function *function, const Callee *callee)
{
    Text comment = {emitter->ctx};
    const Property *summary = function_property(function, PROPERTY_SUMMARY);
    if (summary && summary->text)
        text_printf(&comment, "%s.\n", summary->text);
    else if (function_property(function, PROPERTY_WAS_GRAPH))
        text_printf(&comment, "The fn %s.\n", c_quote_name(emitter->ctx, function->name));
    for (const Origin *origin = function->origin; origin; origin = origin->next)
        if (origin->method)
            text_printf(&comment, "%s\n", origin->method);
    if (function->inputs.count > 0)
        text_printf(&comment, "Reads %s.\n", buffers_text(emitter, function->inputs));
    if (function->outputs.count > 0)
        text_printf(&comment, "%s %s.\n", function_property(function, PROPERTY_IS_IN_PLACE) ? "Updates" : "Writes",
                    buffers_text(emitter, function->outputs));
    Nodes overlapping = overlapping_inputs(emitter->ctx, function);
    for (int i = 0; i < overlapping.count; i++)
        text_printf(&comment, "The output may overlap %s, where that will not be read again.\n",
                    (const char *)map_get(&emitter->names, overlapping.at[i]));
    if (function->scratch.count > 0 && !is_recursive_kernel(function))
        text_printf(&comment, "Works in %s.\n", buffers_text(emitter, function->scratch));
    const Property *layout = function_property(function, PROPERTY_LAYOUT);
    if (layout && layout->text && !holds_device_memory(emitter, function))
        text_printf(&comment, "%s.\n", layout->text);
    describe_sources(&comment, callee, emitter->options->has_ram_limit);
    return text_string(&comment);
}

static CExpressions declare_parameters(Emitter *emitter, const Function *function, Nodes variables,
                                       const char *qualifier)
{
    Context *ctx = emitter->ctx;
    Nodes overlapping = overlapping_inputs(ctx, function);
    overlapping = nodes_join(ctx, overlapping, overlapping.count > 0 ? function->outputs : NO_NODES);
    Map inputs = set_of_nodes(ctx, function->inputs);
    CExpressions parameters = {0};
    for (int i = 0; i < variables.count; i++) {
        const Node *var = variables.at[i];
        bool is_input = map_get(&inputs, var) != NULL;
        if (is_input)
            map_put(ctx, &emitter->read_only, var, var);
        const char *type = emit_type(emitter, var->type);
        const char *name = declare_variable(emitter, var, !is_tensor(var) ? "size" : is_input ? "input" : "output");
        const char *declarator = string_printf(ctx, "%s %s", type, name);
        if (is_tensor(var) && holds_device_memory(emitter, function))
            declarator = string_printf(ctx, "TenonClBuffer *%s", name);
        else if (is_tensor(var))
            declarator = string_printf(ctx, "%s%s *%s%s", is_input ? "const " : "", type,
                                       nodes_find(overlapping, var) < 0 ? qualifier : "", name);
        PUSH(ctx, parameters, c_atom(ctx, declarator));
    }
    return parameters;
}

static CExpressions or_void(Context *ctx, CExpressions parameters)
{
    return parameters.count > 0 ? parameters : C_LIST(ctx, c_atom(ctx, "void"));
}

const CExpression *emit_prototype(Emitter *emitter, const Function *c_function)
{
    Context *ctx = emitter->ctx;
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    Nodes all = function_parameters(ctx, c_function);
    NodeVector listed = {0};
    for (int i = 0; i < all.count - c_function->returns_scalar; i++)
        if (!is_added_size(c_function, i))
            PUSH(ctx, listed, all.at[i]);
    CExpressions parameters = or_void(ctx, declare_parameters(emitter, c_function, AS_NODES(listed), ""));
    emitter->scope = NULL;
    const char *result = c_function->returns_scalar ? c_element_type(dtype_of(LAST(all))) : "void";
    return c_call(ctx, string_printf(ctx, "%s %s", result, c_function->symbol), parameters);
}

static void mark_unused(Emitter *emitter, const Node *body, Nodes parameters, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Map used = set_of_nodes(ctx, find_nodes(ctx, body, OP_VAR));
    for (int i = 0; i < parameters.count; i++)
        if (!map_get(&used, parameters.at[i]))
            c_append(
                ctx, into,
                (CStatement){C_SIMPLE, .expression = c_cast(ctx, "void", emit_pointer(emitter, parameters.at[i]))});
}

static const CExpression *declare_constant_pointer(Context *ctx, DType dtype, const char *name,
                                                   const CExpression *value)
{
    return c_binary(ctx, c_atom(ctx, string_printf(ctx, "%s *const %s", c_element_type(dtype), name)), "=", value);
}

static const CExpression *address_within(Emitter *emitter, const CExpression *start, const Node *elements)
{
    Context *ctx = emitter->ctx;
    return is_int(elements, 0)
               ? start
               : c_prefix(ctx, "&", c_subscript(ctx, start, emit_sizes(emitter, NODES(elements)).at[0]));
}

/* A graph's body declares each tensor just before the layer that writes it, as the entry does. */
static void emit_graph_body(Emitter *emitter, const Function *function, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes statements = statements_of(ctx, function->body);
    for (int i = 0; i < statements.count; i++) {
        const Node *view = statements.at[i];
        bool follows_declaration = i > 0 && is_declaration(statements.at[i - 1]);
        if (into->count > 0 && !follows_declaration)
            c_append(ctx, into, (CStatement){C_BLANK_LINE});
        if (view->op != OP_VIEW ||
            (is_recursive_kernel(function) && nodes_find(function->scratch, view->in.at[1]) >= 0)) {
            emit_statement(emitter, view, into);
            continue;
        }
        const Node *buffer = view->in.at[0];
        const CExpression *start = address_within(emitter, emit_pointer(emitter, view->in.at[1]), view->in.at[2]);
        const char *name = declare_tensor(emitter, nodes_from(statements, i));
        c_append(ctx, into,
                 (CStatement){C_SIMPLE, dimensions_text(ctx, buffer),
                              declare_constant_pointer(ctx, dtype_of(buffer), name, start)});
    }
}

/*
 * A model's layer stores each result once, unless it accumulates there, and then it loads them too. One that works in
 * place loads an element only to compute that same one, which orders the two.
 */
static void find_write_once(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    emitter->write_once = (Map){0};
    if (!function_property(function, PROPERTY_SUMMARY) || is_planned(function))
        return;
    Map outputs = {0};
    for (int i = 0; i < function->outputs.count; i++)
        map_put(ctx, &outputs, function->outputs.at[i], function);
    Nodes views = find_nodes(ctx, function->body, OP_VIEW), loads = find_nodes(ctx, function->body, OP_LOAD);
    for (int i = 0; i < views.count; i++)
        map_put(ctx, &outputs, views.at[i]->in.at[0], map_get(&outputs, views.at[i]->in.at[1]));
    for (int i = 0; i < loads.count && !function_property(function, PROPERTY_IS_IN_PLACE); i++)
        if (map_get(&outputs, access_buffer(loads.at[i])))
            return;
    emitter->write_once = outputs;
}

CFunction emit_layer(Emitter *emitter, const Function *function)
{
    Context *ctx = emitter->ctx;
    const Callee *callee = map_get_name(&emitter->functions, function->name);
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    Nodes buffers = function_parameters(ctx, function);
    CExpressions parameters = declare_parameters(emitter, function, buffers, callee->may_alias ? "" : "restrict ");
    emitter->message = callee->takes_message ? claim_name(ctx, &scope, "message") : NULL;
    if (emitter->message)
        PUSH(ctx, parameters, c_atom(ctx, string_printf(ctx, "char *%s", emitter->message)));
    CStatements start = {0};
    parameters = or_void(ctx, gather_captured_parameters(emitter, callee, parameters, &start));
    emitter->facts = kernel_facts(ctx, function);
    find_write_once(emitter, function);

    const char *head = string_printf(ctx, "static NOINLINE %s %s", callee->can_fail ? "int" : "void", callee->name);
    CFunction layer = {layer_comment(emitter, function, callee), c_call(ctx, head, parameters), start};
    mark_unused(emitter, function->body, buffers, &layer.body);
    const Node *body = function->body;
    const Callee *only = body->op == OP_INVOKE ? map_get_name(&emitter->functions, body->text) : NULL;
    bool is_one_launch = only && is_device_kernel(only->function);
    if (function_property(function, PROPERTY_WAS_GRAPH))
        emit_graph_body(emitter, function, &layer.body);
    else if (!is_one_launch)
        emit_statement(emitter, body, &layer.body);
    if (callee->can_fail)
        c_append(ctx, &layer.body,
                 (CStatement){C_RETURN,
                              .expression = is_one_launch ? emit_device_call(emitter, only, body) : c_integer(ctx, 0)});
    emitter->scope = NULL;
    return layer;
}

static bool is_placement(const Emitter *emitter, const Node *statement)
{
    return statement->op == OP_VIEW && nodes_find(emitter->entry->scratch, statement->in.at[1]) >= 0;
}

/* One pointer to the start of the workspace for each element type, so that no tensor needs a cast. */
static void declare_bases(Emitter *emitter, Nodes statements, const char *bases[DTYPE_COUNT], CStatements *into)
{
    Context *ctx = emitter->ctx;
    for (int i = 0; i < statements.count; i++) {
        if (!is_placement(emitter, statements.at[i]) || statements.at[i]->in.at[1] != emitter->entry->scratch.at[0] ||
            bases[dtype_of(statements.at[i]->in.at[0])])
            continue;
        DType dtype = dtype_of(statements.at[i]->in.at[0]);
        bases[dtype] = claim_name(ctx, emitter->scope, string_printf(ctx, "%s_space", dtype_name(dtype)));
        c_append(ctx, into,
                 (CStatement){C_SIMPLE, .expression = declare_constant_pointer(ctx, dtype, bases[dtype],
                                                                               c_atom(ctx, "workspace"))});
    }
}

static CStatement place_tensor(Emitter *emitter, Nodes statements, const char *const bases[DTYPE_COUNT])
{
    Context *ctx = emitter->ctx;
    const Node *view = statements.at[0];
    const Node *buffer = view->in.at[0];
    DType dtype = dtype_of(buffer);
    const Node *offset = view->in.at[2];
    const char *name = declare_tensor(emitter, statements);

    const CExpression *start =
        view->in.at[1] == emitter->entry->scratch.at[0]
            ? c_atom(ctx, bases[dtype])
            : c_cast(ctx, string_printf(ctx, "%s *", c_element_type(dtype)), emit_pointer(emitter, view->in.at[1]));
    const Node *elements = index_op(ctx, OP_FLOOR_DIV, offset, make_index(ctx, dtype_bytes(dtype)));
    start = address_within(emitter, start, elements);
    const char *remark = dimensions_text(ctx, buffer);
    if (is_literal(offset) && shape_is_fixed(shape_of(buffer)))
        remark = string_printf(ctx, "%s, bytes %" PRId64 " up to %" PRId64, remark, offset->value.integer,
                               offset->value.integer + type_bytes(ctx, buffer->type));
    return (CStatement){C_SIMPLE, remark, declare_constant_pointer(ctx, dtype, name, start)};
}

static void emit_layer_calls(Emitter *emitter, Nodes statements, const char *const bases[DTYPE_COUNT],
                             CStatements *into)
{
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        bool is_introduced = i > 0 && (is_declaration(statements.at[i - 1]) || statements.at[i - 1]->op == OP_NOTE);
        if (into->count > 0 && statement->op != OP_BARRIER && !is_introduced)
            c_append(emitter->ctx, into, (CStatement){C_BLANK_LINE});
        if (is_placement(emitter, statement))
            c_append(emitter->ctx, into, place_tensor(emitter, nodes_from(statements, i), bases));
        else
            emit_statement(emitter, statement, into);
    }
}

/* The inputs, any prepared state, the sizes and the outputs. */
static CExpressions declare_entry_parameters(Emitter *emitter, CStatements *body)
{
    Context *ctx = emitter->ctx;
    const Function *entry = emitter->entry;
    Nodes given = given_inputs(emitter);
    Nodes others = nodes_from(entry_parameters(ctx, entry), given.count + prepared_members(emitter).count);
    CExpressions parameters = declare_parameters(emitter, entry, given, "");
    CExpressions later = declare_parameters(emitter, entry, others, "");
    declare_prepared(emitter, &parameters, body);
    for (int i = 0; i < later.count; i++)
        PUSH(ctx, parameters, later.at[i]);
    return parameters;
}

CFunction emit_entry(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const Function *function = emitter->entry;
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    declare_variable(emitter, function->scratch.at[0], "workspace");
    const CExpression *state = has_state(emitter) ? declare_state(emitter) : NULL;
    CFunction entry = {0};
    CExpressions parameters = declare_entry_parameters(emitter, &entry.body);
    emitter->facts = kernel_facts(ctx, function);
    if (state)
        PUSH(ctx, parameters, state);
    PUSH(ctx, parameters, c_atom(ctx, "void *workspace"));
    for (int i = 1; i < function->scratch.count; i++)
        PUSH(ctx, parameters,
             c_atom(ctx, string_printf(ctx, "void *%s", declare_variable(emitter, function->scratch.at[i], "arena"))));
    emitter->message = leaves_messages(emitter->options) ? "workspace" : NULL;
    const char *verb = emitter->is_preparing ? "prepare" : "run";
    entry.signature = c_call(ctx, string_printf(ctx, "int %s_%s", emitter->options->name, verb), parameters);

    const char *bases[DTYPE_COUNT] = {0};
    mark_unused(emitter, function->body, function_parameters(ctx, function), &entry.body);
    const CExpression *bad_sizes = emit_bad_sizes(emitter);
    if (bad_sizes)
        c_append(ctx, &entry.body, fail_on(emitter, bad_sizes, "a size is out of range"));
    Nodes statements = statements_of(ctx, function->body);
    declare_bases(emitter, statements, bases, &entry.body);
    int checks = 0;
    while (checks < statements.count && statements.at[checks]->op == OP_ASSERT)
        emit_statement(emitter, statements.at[checks++], &entry.body);
    CStatement team = {C_BLOCK, "TEAM"};
    emit_layer_calls(emitter, nodes_from(statements, checks), bases, is_team(emitter) ? &team.body : &entry.body);
    if (is_team(emitter))
        c_append(ctx, &entry.body, team);
    c_append(ctx, &entry.body, (CStatement){C_RETURN, .expression = c_integer(ctx, 0)});
    emitter->scope = NULL;
    return entry;
}
