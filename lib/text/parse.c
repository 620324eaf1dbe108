/* Parsing a module: annotations and signatures. */
#include "ir/build.h"
#include "ir/verify.h"
#include "text/parser.h"
#include "text/tn.h"

static void parse_properties(Parser *parser, Function *function)
{
    expect_token(parser, "(");
    for (int count = 0; more_items(parser, ")", count); count++) {
        const Token *key = expect_name(parser, "a property's name");
        if (function_property(function, key->text))
            fail_at(parser, key, "'%s' is given twice", key->text);
        expect_token(parser, "=");
        Property property = {.key = key->text};
        if (parser->token->kind == TOKEN_STRING)
            property.text = parser->token++->text;
        else
            property.number = expect_integer(parser);
        function_set_property(parser->ctx, function, property);
    }
}

bool parse_common_annotation(Parser *parser, Function *function)
{
    if (accept_token(parser, "from"))
        parser->sources = parse_sources(parser);
    else if (accept_token(parser, "properties"))
        parse_properties(parser, function);
    else
        return false;
    return true;
}

/* Returns the word "entry", if that is among them. */
static const Token *parse_annotations(Parser *parser, Function *function)
{
    const Token *entry = NULL;
    while (accept_token(parser, "@")) {
        if (accept_token(parser, "entry"))
            entry = parser->token - 1;
        else if (accept_token(parser, "buffer"))
            parse_binding(parser, function);
        else if (!parse_common_annotation(parser, function))
            fail_expected(parser, "'buffer', 'entry', 'from' or 'properties' after '@'");
    }
    return entry;
}

/* An index may name a size that an earlier parameter has used already. */
static const Node *parse_scalar_input(Parser *parser, const Token *name, const Type *type, Nodes earlier)
{
    const Binding *size = scope_find(&parser->scope, name->text, false);
    if (!size)
        return make_var(parser->ctx, name->text, type);
    if (size->node->type != type || nodes_find(earlier, size->node) >= 0)
        fail_at(parser, name, "the signature already has something named '%s'", name->text);
    return size->node;
}

/* A scalar result is an output of rank 0 that comes last. */
static const Type *output_type(Parser *parser, Function *function, const Token *start, const Type *type)
{
    if (function->returns_scalar)
        fail_at(parser, start, "a scalar result must be the last output");
    function->returns_scalar = type->kind == TYPE_SCALAR;
    if (type->kind == TYPE_FUNCTION)
        return type;
    return type_make(parser->ctx, (Type){TYPE_TENSOR, type->dtype, type->lanes, type->shape});
}

typedef enum Role { ROLE_INPUT, ROLE_OUTPUT, ROLE_SCRATCH } Role;

/* Parameters or outputs, and their types as they were written. */
typedef struct Declarations {
    NodeVector variables;
    TypeVector layouts;
} Declarations;

static void parse_parameter(Parser *parser, Function *function, Role role, Declarations *list)
{
    Context *ctx = parser->ctx;
    const Token *name = expect_name(parser, "a name");
    expect_token(parser, ":");
    const Type *type = role == ROLE_SCRATCH ? parse_tensor_type(parser) : parse_type(parser);
    if (role == ROLE_OUTPUT)
        type = output_type(parser, function, name, type);
    PUSH(ctx, list->layouts, type);
    point_at(parser, name);
    if (type->kind == TYPE_SCALAR) {
        const Node *scalar = parse_scalar_input(parser, name, type, AS_NODES(list->variables));
        scope_bind(ctx, &parser->scope, name->text, scalar);
        PUSH(ctx, list->variables, scalar);
        return;
    }
    if (scope_find(&parser->scope, name->text, true))
        fail_at(parser, name, "the signature already has something named '%s'", name->text);
    Nodes leaves = declare_leaves(parser, name, type);
    for (int i = 0; i < leaves.count; i++)
        PUSH(ctx, list->variables, leaves.at[i]);
}

static Declarations parse_parameters(Parser *parser, Function *function, Role role)
{
    Declarations list = {0};
    expect_token(parser, "(");
    while (more_items(parser, ")", list.layouts.count))
        parse_parameter(parser, function, role, &list);
    return list;
}

/* Gives its layout. One without a name has none until the outputs have been counted. */
static const Type *parse_graph_output(Parser *parser, Function *function, NodeVector *outputs)
{
    Context *ctx = parser->ctx;
    const Token *start = parser->token;
    if (accept_token(parser, "(")) {
        TypeVector parts = {0};
        enter_nesting(parser);
        while (more_items(parser, ")", parts.count))
            PUSH(ctx, parts, parse_graph_output(parser, function, outputs));
        leave_nesting(parser);
        return type_of_results(ctx, (Types){parts.at, parts.count});
    }
    bool is_named = is_name(start) && is_token(start + 1, ":");
    parser->token += is_named ? 2 : 0;
    const Type *layout = parse_type(parser);
    Types leaves = flat_types(ctx, (Types){&layout, 1});
    for (int i = 0; i < leaves.count; i++) {
        const Type *type = output_type(parser, function, start, leaves.at[i]);
        point_at(parser, start);
        PUSH(ctx, *outputs, make_var(ctx, leaf_name(ctx, is_named ? start->text : NULL, i, leaves.count), type));
    }
    return layout;
}

static void parse_graph_outputs(Parser *parser, Function *function, TypeVector input_layouts)
{
    Context *ctx = parser->ctx;
    NodeVector outputs = {0};
    const Type *result = parse_graph_output(parser, function, &outputs);
    for (int i = 0; i < outputs.count; i++)
        node_name(outputs.at[i], default_output_name(ctx, i, outputs.count));
    function->outputs = AS_NODES(outputs);
    map_put(ctx, &parser->layouts, function,
            function_type(ctx, (Types){input_layouts.at, input_layouts.count}, (Types){&result, 1}, false));
}

static Nodes parse_kernel_outputs(Parser *parser, Function *function)
{
    if (is_name(parser->token) && is_token(parser->token + 1, "["))
        fail_at(parser, parser->token, "a kernel's output needs a name, as in -> c: f32[n]");
    Declarations outputs = {0};
    if (is_token(parser->token, "("))
        outputs = parse_parameters(parser, function, ROLE_OUTPUT);
    else
        parse_parameter(parser, function, ROLE_OUTPUT, &outputs);
    return AS_NODES(outputs.variables);
}

static bool is_whole_size(const Node *size, Nodes parameters)
{
    for (int i = 0; i < parameters.count; i++)
        if (nodes_find(shape_of(parameters.at[i]), size) >= 0)
            return true;
    return false;
}

/* A caller could not tell the function any other size. */
void check_sizes(Parser *parser, const Function *function, int scope_mark)
{
    for (int i = scope_mark; i < parser->scope.bindings.count; i++) {
        const Node *size = parser->scope.bindings.at[i]->node;
        if (is_graph_value(size) || nodes_find(function->inputs, size) >= 0 || is_whole_size(size, function->inputs) ||
            is_whole_size(size, function->outputs))
            continue;
        parser->ctx->origin = size->origin;
        fail(parser->ctx, TENON_INVALID_INPUT,
             "the size %s must be the whole size of some axis of an input or an output", size->name);
    }
}

static void parse_signature(Parser *parser, Function *function)
{
    parser->scope = (Scope){.form = function->form};
    parser->in_signature = true;
    Declarations inputs = parse_parameters(parser, function, ROLE_INPUT);
    function->inputs = AS_NODES(inputs.variables);
    expect_token(parser, "->");
    if (function->form & (FORM_GRAPH | FORM_EXTERN)) {
        parse_graph_outputs(parser, function, inputs.layouts);
    } else {
        function->outputs = parse_kernel_outputs(parser, function);
        if (accept_token(parser, "scratch")) {
            Declarations scratch = parse_parameters(parser, function, ROLE_SCRATCH);
            function->scratch = AS_NODES(scratch.variables);
            if (!is_token(parser->token, "loops"))
                fail_expected(parser, "'loops', since only a kernel of loops has scratch buffers");
        }
        if (accept_token(parser, "loops"))
            function->form = parser->scope.form = FORM_LOOPS;
    }
    parser->in_signature = false;
    check_sizes(parser, function, 0);
}

static void collect_graph_starts(Parser *parser)
{
    int braces = 0;
    bool is_recursive = false; /* the next function has that property */
    for (const Token *token = parser->token; token->kind != TOKEN_END; token++) {
        braces += is_token(token, "{") - is_token(token, "}");
        bool is_impure = is_token(token, "impure");
        const Token *name = token + is_impure + 1;
        is_recursive = braces == 0 && (is_recursive || is_token(token, PROPERTY_IS_RECURSIVE));
        if (braces == 0 && is_token(name - 1, is_recursive ? "kernel" : "fn") && is_name(name) &&
            !map_get_name(&parser->graph_starts, name->text))
            map_put_name(parser->ctx, &parser->graph_starts, name->text, token);
    }
}

/* Reads a signature ahead of its place. */
static const Function *declare_graph(Parser *parser, const Token *start)
{
    Parser *ahead = arena_copy(parser->ctx, parser, 1, sizeof *parser);
    Function *function = NEW(parser->ctx, Function);
    ahead->token = start;
    function->is_impure = accept_token(ahead, "impure");
    function->form = is_token(ahead->token++, "fn") ? FORM_GRAPH : FORM_STAGES;
    function->name = ahead->token++->text;
    parse_signature(ahead, function);
    parser->layouts = ahead->layouts;
    parser->tuples = ahead->tuples;
    map_put_name(parser->ctx, &parser->declared, function->name, function);
    return function;
}

const Function *find_function(Parser *parser, const char *name)
{
    const Function *function = map_get_name(&parser->functions, name);
    if (!function)
        function = map_get_name(&parser->declared, name);
    const Token *start = map_get_name(&parser->graph_starts, name);
    return function || !start ? function : declare_graph(parser, start);
}

static void parse_body(Parser *parser, Function *function)
{
    if (function->form & FORM_EXTERN)
        expect_token(parser, ";");
    else if (function->form == FORM_GRAPH)
        parse_graph_body(parser, function);
    else if (function->form == FORM_STAGES)
        function->body = parse_stages(parser, function->outputs);
    else
        function->body = parse_block(parser);
    if (!accept_token(parser, "schedule"))
        return;
    if (function->form != FORM_STAGES)
        fail_at(parser, parser->token - 1, "only a kernel of stages can have a schedule");
    function->schedule = parse_schedule(parser);
}

static const Token *parse_function_name(Parser *parser)
{
    const Token *name = expect_name(parser, "the function's name");
    if (!is_word(name->text))
        fail_at(parser, name, "a function's name has only letters, digits and '_', and starts with no digit");
    const Function *earlier = map_get_name(&parser->functions, name->text);
    if (earlier)
        fail_at(parser, name, "a function named '%s' is already defined%s", name->text,
                place_text(parser->ctx, earlier->origin));
    return name;
}

/* What follows "extern": how the function is called, and by what name if that is not the one that follows. */
static void parse_linkage(Parser *parser, Function *function)
{
    function->is_impure |= accept_token(parser, "impure");
    if (accept_token(parser, "packed"))
        function->form = FORM_PACKED;
    else if (accept_token(parser, "c"))
        function->form = FORM_C;
    else
        fail_expected(parser, "'packed' or 'c' after 'extern'");
    const Token *symbol = parser->token;
    function->symbol = symbol->kind == TOKEN_STRING && is_name(symbol + 1) ? parser->token++->text : symbol->text;
    if (function->form == FORM_C && is_name(symbol) && !is_identifier(symbol->text))
        fail_at(parser, symbol, "a C function's name has only ASCII letters, digits and '_', and starts with no digit");
}

static void add_function(Parser *parser, Module *module, const Function *function)
{
    map_put_name(parser->ctx, &parser->functions, function->name, function);
    PUSH(parser->ctx, parser->function_names, function->name);
    PUSH(parser->ctx, module->functions, function);
}

static void parse_function(Parser *parser, Module *module)
{
    Function *function = NEW(parser->ctx, Function);
    const Token *entry = parse_annotations(parser, function);
    if (entry && module->entry)
        fail_at(parser, entry, "the entry is already %s; only one function can have @entry", module->entry);
    function->is_impure = accept_token(parser, "impure");
    if (accept_token(parser, "fn"))
        function->form = FORM_GRAPH;
    else if (accept_token(parser, "kernel"))
        function->form = FORM_STAGES;
    else if (accept_token(parser, "extern"))
        parse_linkage(parser, function);
    else
        fail_expected(parser, "'fn', 'kernel' or 'extern'");
    const Token *name = parse_function_name(parser);
    function->name = name->text;
    function->origin = point_at(parser, name);
    parse_signature(parser, function);
    check_bindings(parser, function);
    parse_body(parser, function);

    parser->sources = NULL;
    if (entry)
        module->entry = function->name;
    add_function(parser, module, function);
}

/* What follows "arena". Its name becomes part of a macro's, so case does not tell two apart. */
static void parse_arena(Parser *parser, Module *module)
{
    Context *ctx = parser->ctx;
    const Token *name = expect_name(parser, "the arena's name");
    if (!is_identifier(name->text))
        fail_at(parser, name, "an arena's name has only ASCII letters, digits and '_', and starts with no digit");
    if (is_workspace_scope(name->text) || is_device_scope(name->text) || string_equal(name->text, "local"))
        fail_at(parser, name, "'%s' is a built-in scope, so it cannot name an arena", name->text);
    for (int i = 0; i < module->arenas.count; i++)
        if (string_equal(string_upper(ctx, module->arenas.at[i].name), string_upper(ctx, name->text)))
            fail_at(parser, name, "an arena named '%s' is already declared%s", module->arenas.at[i].name,
                    place_text(ctx, module->arenas.at[i].origin));
    expect_token(parser, ":");
    const Token *size = parser->token;
    int64_t bytes = expect_integer(parser);
    if (bytes < 1 || bytes > MAX_TENSOR_ELEMENTS)
        fail_at(parser, size, "an arena has from 1 to 2^40 bytes");
    expect_token(parser, "bytes");
    expect_token(parser, ";");
    PUSH(ctx, module->arenas, (Arena){name->text, bytes, point_at(parser, name)});
}

static void check_state_names(Context *ctx, const Module *module)
{
    for (int i = 0; i < module->states.count && module->entry; i++) {
        const Node *state = module->states.at[i].variable;
        Nodes inputs = module_entry(module)->inputs;
        int position = inputs.count - module->states.count + i;
        ctx->origin = state->origin;
        if (position < 0 || !string_equal(inputs.at[position]->name, state->name))
            fail(ctx, TENON_INVALID_INPUT, "the states must be the last inputs of %s, in their order, but '%s' is not",
                 module->entry, state->name);
    }
}

const Module *parse_module(Context *ctx, const char *path, Bytes source)
{
    return parse_module_with(ctx, path, source, NULL);
}

const Module *parse_module_with(Context *ctx, const char *path, Bytes source, const Module *imported)
{
    const Origin *outer = ctx->origin;
    Parser parser = start_parser(ctx, path, source);
    collect_data(&parser);
    collect_graph_starts(&parser);

    Module *module = NEW(ctx, Module);
    int first_own = imported ? imported->functions.count : 0;
    for (int i = 0; i < first_own; i++)
        add_function(&parser, module, imported->functions.at[i]);
    for (int i = 0; imported && i < imported->arenas.count; i++)
        PUSH(ctx, module->arenas, imported->arenas.at[i]);
    while (parser.token->kind != TOKEN_END || module->functions.count == first_own) {
        if (accept_token(&parser, "data"))
            skip_data(&parser);
        else if (accept_token(&parser, "reducer"))
            parse_reducer(&parser);
        else if (accept_token(&parser, "arena"))
            parse_arena(&parser, module);
        else if (accept_token(&parser, "state"))
            PUSH(ctx, module->states, parse_state(&parser));
        else
            parse_function(&parser, module);
    }
    Module own = {.functions = {module->functions.at + first_own, module->functions.count - first_own}};
    if (!module->entry)
        module->entry = default_entry(&own);
    check_state_names(ctx, module);
    verify_module(ctx, module, TENON_INVALID_INPUT);
    ctx->origin = outer;
    return module;
}

Schedule parse_steps(Context *ctx, const char *path, Bytes source)
{
    const Origin *outer = ctx->origin;
    Parser parser = start_parser(ctx, path, source);
    Schedule schedule = {0};
    while (parser.token->kind != TOKEN_END)
        PUSH(ctx, schedule, parse_step(&parser));
    ctx->origin = outer;
    return schedule;
}
