/* Printing the body of a kernel: stages and their schedule, or loops. */
#include <inttypes.h>
#include <string.h>

#include "ir/block.h"
#include "ir/fragment.h"
#include "ir/rewrite.h"
#include "text/printer.h"

static void print_statements(Printer *printer, const Node *statement);

static void keep_free(Printer *printer, Nodes variables)
{
    for (int i = 0; i < variables.count; i++)
        if (variables.at[i]->name)
            map_put_name(printer->ctx, &printer->kept_free, variables.at[i]->name, variables.at[i]);
}

/* Steps find stages and loops by name, so on a clash it is an input or a size that is renamed. */
void keep_schedule_names(Printer *printer, const Function *kernel)
{
    Nodes stages = statements_of(printer->ctx, kernel->body);
    for (int i = 0; i < stages.count; i++) {
        const Node *stage = stages.at[i];
        if (stage->op != OP_STAGE && stage->op != OP_EXTERN_STAGE)
            continue;
        Nodes buffers = stage_buffers(printer->ctx, stage);
        for (int j = 0; j < buffers.count; j++)
            give_name(printer, buffers.at[j]);
        keep_free(printer, access_indices(stage));
        if (stored_value(stage)->op == OP_FOLD) {
            Fold fold = fold_parts(printer->ctx, stored_value(stage));
            keep_free(printer, AS_NODES(fold.axes));
        }
    }
}

/* Binds the variables; `extents` may be empty. */
static void print_axes(Printer *printer, Nodes variables, Nodes extents)
{
    for (int i = 0; i < variables.count; i++) {
        put_separator(printer, i);
        give_name(printer, variables.at[i]);
        print_name(printer, variables.at[i]);
        if (i < extents.count) {
            put(printer, " < ");
            print_index(printer, extents.at[i]);
        }
    }
}

static void print_fold(Printer *printer, const Node *node, DType expected)
{
    Fold fold = fold_parts(printer->ctx, node);
    DType dtype = dtype_of(node);
    int count = fold.axes.count;
    put(printer, fold.reducer ? map_get(&printer->reducer_names, fold.reducer) : fold_word(fold.combiner));
    put(printer, "(");
    print_axes(printer, AS_NODES(fold.axes), AS_NODES(fold.extents));
    if (!is_int(fold.condition, 1)) {
        put_separator(printer, count++);
        put(printer, "where = ");
        print_expression(printer, fold.condition, DTYPE_BOOL, BINDS_LOOSEST);
    }
    if (!fold.reducer && fold.initial != make_literal(printer->ctx, dtype, combiner_identity(fold.combiner, dtype))) {
        put_separator(printer, count);
        put(printer, "initial = ");
        print_expression(printer, fold.initial, dtype, BINDS_LOOSEST);
    }
    put(printer, ") ");
    if (fold.reducer)
        print_components(printer, nodes_join(printer->ctx, NODES(fold.term), fold.other_terms), BINDS_PRODUCT);
    else
        print_expression(printer, fold.term, expected, BINDS_PRODUCT);
}

static void print_stage(Printer *printer, const Node *stage, bool is_output)
{
    const Node *buffer = access_buffer(stage), *value = stored_value(stage);
    DType expected = is_output ? dtype_of(buffer) : ANY_DTYPE;
    int mark = scope_mark(&printer->scope);
    start_line(printer);
    print_name(printer, buffer);
    put(printer, "[");
    print_axes(printer, access_indices(stage), is_output ? NO_NODES : shape_of(buffer));
    put(printer, "]");
    Nodes buffers = stage_buffers(printer->ctx, stage);
    for (int i = 1; i < buffers.count; i++) {
        put_separator(printer, i);
        print_name(printer, buffers.at[i]);
        print_indices(printer, access_indices(stage));
    }
    put(printer, " = ");
    if (value->op == OP_FOLD)
        print_fold(printer, value, expected);
    else
        print_expression(printer, value, expected, BINDS_LOOSEST);
    end_statement(printer, stage);
    scope_leave(printer->ctx, &printer->scope, mark);
}

void print_step(Printer *printer, const Step *step)
{
    Context *ctx = printer->ctx;
    start_line(printer);
    if (step->stage)
        text_printf(&printer->text, "%s: ", spelling(ctx, step->stage));
    StringVector words = step_words(ctx, step->kind);
    int used = 0;
    for (int i = 0; i < words.count; i++) {
        const char *word = words.at[i];
        if (string_equal(word, "?")) {
            if (step->number == 0)
                break;
            continue;
        }
        if (i > 0 && !strchr(",.", *word) && !string_equal(words.at[i - 1], "."))
            put(printer, " ");
        if (*word == '#') {
            text_printf(&printer->text, "%" PRId64, word[1] == '#' ? step->second_number : step->number);
        } else if (string_equal(word, "$.")) {
            put(printer, used < step->names.count ? dotted_spelling(ctx, step->names.at[used++]) : "");
        } else if (*word == '$') {
            int end = string_equal(word, "$") ? used + 1 : step->names.count;
            for (int first = used; used < end && used < step->names.count; used++) {
                put_separator(printer, used - first);
                put(printer, spelling(ctx, step->names.at[used]));
            }
        } else {
            put(printer, word);
        }
    }
    put(printer, ";\n");
}

/* The braces of a loop or a branch, and the sources that hold between them. */
static void print_block(Printer *printer, const Node *body, const char *sources)
{
    const char *outer_sources = printer->sources;
    int mark = scope_mark(&printer->scope);
    printer->sources = sources;
    put(printer, " {\n");
    printer->indent++;
    print_statements(printer, body);
    printer->indent--;
    start_line(printer);
    put(printer, "}");
    printer->sources = outer_sources;
    scope_leave(printer->ctx, &printer->scope, mark);
}

static void print_for(Printer *printer, const Node *node)
{
    Loop loop = loop_parts(node);
    int mark = scope_mark(&printer->scope);
    put(printer, "for ");
    give_name(printer, loop.var);
    print_name(printer, loop.var);
    put(printer, " in ");
    print_index(printer, loop.begin);
    put(printer, "..");
    print_index(printer, loop.end);
    if (loop.kind != LOOP_SERIAL || loop.lanes != 0)
        text_printf(&printer->text, " %s", loop_kind_text(loop.kind));
    if (loop.lanes != 0)
        text_printf(&printer->text, " by %d", loop.lanes);
    print_block(printer, loop.body, print_sources(printer, node));
    scope_leave(printer->ctx, &printer->scope, mark);
}

/* Or a while. */
static void print_if(Printer *printer, const Node *node)
{
    const char *outer_sources = printer->sources;
    put(printer, node->op == OP_IF ? "if " : "while ");
    print_expression(printer, node->in.at[0], DTYPE_BOOL, BINDS_LOOSEST);
    printer->sources = print_sources(printer, node);
    print_block(printer, node->in.at[1], printer->sources);

    Nodes otherwise = node->op == OP_IF ? statements_of(printer->ctx, node->in.at[2]) : NO_NODES;
    if (otherwise.count == 1 && otherwise.at[0]->op == OP_IF) {
        put(printer, " else ");
        print_if(printer, otherwise.at[0]);
    } else if (otherwise.count > 0) {
        put(printer, " else");
        print_block(printer, node->in.at[2], printer->sources);
    }
    printer->sources = outer_sources;
}

static void print_block_head(Printer *printer, const Block *block)
{
    put(printer, " (");
    for (int i = 0; i < block->vars.count; i++) {
        BlockVar var = block->vars.at[i];
        put_separator(printer, i);
        put(printer, var.reduces ? "reduce " : "spatial ");
        give_name(printer, var.var);
        print_name(printer, var.var);
        put(printer, " in ");
        print_index(printer, var.begin);
        put(printer, "..");
        print_index(printer, var.end);
        put(printer, " = ");
        print_index(printer, var.value);
    }
    if (!is_int(block->predicate, true)) {
        put_separator(printer, block->vars.count);
        put(printer, "where = ");
        print_expression(printer, block->predicate, DTYPE_BOOL, BINDS_LOOSEST);
    }
    put(printer, ")");
}

/* A block, or its init part. */
static void print_block_statement(Printer *printer, const Node *node)
{
    int mark = scope_mark(&printer->scope);
    Block block = node->op == OP_BLOCK ? block_parts(printer->ctx, node) : (Block){.body = node->in.at[0]};
    put(printer, op_text(node->op));
    if (block.predicate && (block.vars.count > 0 || !is_int(block.predicate, true)))
        print_block_head(printer, &block);
    print_block(printer, block.body, print_sources(printer, node));
    put(printer, "\n");
    scope_leave(printer->ctx, &printer->scope, mark);
}

static void print_region(Printer *printer, const Node *node)
{
    Region region = region_parts(printer->ctx, node);
    if (node->op == OP_MATCH) {
        print_declaration(printer, node->in.at[0]);
        put(printer, " = ");
    }
    print_name(printer, region.buffer);
    put(printer, "[");
    for (int axis = 0; axis < region.begins.count; axis++) {
        put_separator(printer, axis);
        print_index(printer, region.begins.at[axis]);
        if (ints_find(AS_INTS(region.kept), axis) >= 0) {
            put(printer, "..");
            print_index(printer, region.ends.at[axis]);
        }
    }
    put(printer, "]");
    if (node_int(node, ATTR_OFFSET_FACTOR) > 1)
        text_printf(&printer->text, " offset_factor %" PRId64, node_int(node, ATTR_OFFSET_FACTOR));
}

static void print_arguments(Printer *printer, Nodes arguments)
{
    put(printer, "(");
    for (int i = 0; i < arguments.count; i++) {
        put_separator(printer, i);
        if (is_tensor(arguments.at[i]))
            print_name(printer, arguments.at[i]);
        else if (arguments.at[i]->op == OP_REDUCER)
            put(printer, map_get(&printer->reducer_names, arguments.at[i]));
        else
            print_expression(printer, arguments.at[i], ANY_DTYPE, BINDS_LOOSEST);
    }
    put(printer, ")");
}

static void print_extern_stage(Printer *printer, const Node *stage, Nodes outputs)
{
    ExternStage parts = extern_stage_parts(stage);
    start_line(printer);
    for (int i = 0; i < parts.outputs.count; i++) {
        put_separator(printer, i);
        (nodes_find(outputs, parts.outputs.at[i]) >= 0 ? print_name : print_declaration)(printer, parts.outputs.at[i]);
    }
    text_printf(&printer->text, " = %s", spelling(printer->ctx, parts.callee));
    print_arguments(printer, parts.inputs);
    end_statement(printer, stage);
}

static void print_call_packed(Printer *printer, const Node *call)
{
    int outputs = (int)node_int(call, ATTR_OUTPUTS);
    int returns = (int)node_int(call, ATTR_RETURNS);
    put(printer, quoted(printer->ctx, call->text));
    print_arguments(printer, (Nodes){call->in.at, call->in.count - outputs});
    put(printer, " -> ");
    print_arguments(printer, (Nodes){nodes_from(call->in, call->in.count - outputs).at, outputs - returns});
    if (returns) {
        put(printer, " return ");
        print_name(printer, LAST(call->in));
    }
}

static void print_tile_statement(Printer *printer, const Node *node)
{
    text_printf(&printer->text, "%s(", op_text(node->op));
    for (int i = 0; i < node->in.count; i++) {
        print_expression(printer, node->in.at[i], dtype_of(node->in.at[0]), BINDS_LOOSEST);
        put(printer, ", ");
    }
    text_printf(&printer->text, "sizes = [%s]", ints_join(printer->ctx, node_ints(node, ATTR_SIZES), ", "));
    if (node_int(node, ATTR_LAYOUT) == LAYOUT_COLUMN)
        text_printf(&printer->text, ", layout = %s", tile_layout_text(LAYOUT_COLUMN));
    put(printer, ")");
}

/* What follows the keyword, which is the operation's name. */
static void print_keyword_statement(Printer *printer, const Node *node)
{
    if (is_declaration(node))
        give_name(printer, node->in.at[0]);
    switch (node->op) {
    case OP_LET:
        print_name(printer, node->in.at[0]);
        put(printer, " = ");
        print_expression(printer, node->in.at[1], ANY_DTYPE, BINDS_LOOSEST);
        break;
    case OP_ALLOCATE:
    case OP_ACQUIRE:
        print_declaration(printer, node->in.at[0]);
        if (node->text)
            text_printf(&printer->text, " in %s", dotted_spelling(printer->ctx, node->text));
        break;
    case OP_PREFETCH:
        print_name(printer, access_buffer(node));
        print_indices(printer, access_indices(node));
        break;
    case OP_VIEW:
        print_declaration(printer, node->in.at[0]);
        put(printer, " = ");
        print_name(printer, node->in.at[1]);
        put(printer, " at ");
        print_index(printer, node->in.at[2]);
        break;
    case OP_MATCH:
    case OP_READS:
    case OP_WRITES:
        print_region(printer, node);
        break;
    case OP_ASSERT:
        print_expression(printer, node->in.at[0], DTYPE_BOOL, BINDS_LOOSEST);
        text_printf(&printer->text, ", %s", quoted(printer->ctx, node->text));
        if (node->in.count > 1) {
            put(printer, ", ");
            print_expression(printer, node->in.at[1], DTYPE_INDEX, BINDS_LOOSEST);
        }
        break;
    case OP_PRAGMA:
    case OP_INVOKE:
        put(printer, spelling(printer->ctx, node->text));
        print_arguments(printer, node->in);
        break;
    case OP_UPLOAD:
    case OP_DOWNLOAD:
        print_name(printer, node->in.at[0]);
        put(printer, " = ");
        print_name(printer, node->in.at[1]);
        break;
    case OP_ALLREDUCE:
        print_allreduce(printer, node);
        break;
    case OP_CALL_PACKED:
        print_call_packed(printer, node);
        break;
    case OP_LOOKUP:
    case OP_NOTE:
        put(printer, quoted(printer->ctx, node->text));
        break;
    default:
        fail(printer->ctx, TENON_INTERNAL_ERROR, "%s cannot be printed as a statement", op_text(node->op));
    }
}

static void print_statement(Printer *printer, const Node *node)
{
    start_line(printer);
    if (node->op == OP_FOR || node->op == OP_IF || node->op == OP_WHILE) {
        (node->op == OP_FOR ? print_for : print_if)(printer, node);
        put(printer, "\n");
        return;
    }
    if (node->op == OP_BLOCK || node->op == OP_INIT) {
        print_block_statement(printer, node);
        return;
    }
    if (node->op == OP_STORE) {
        print_name(printer, access_buffer(node));
        print_indices(printer, access_indices(node));
        put(printer, " = ");
        print_expression(printer, stored_value(node), dtype_of(access_buffer(node)), BINDS_LOOSEST);
    } else if (is_tile_statement(node)) {
        print_tile_statement(printer, node);
    } else if (node->op == OP_BARRIER) {
        put(printer, op_text(node->op));
        if (node->text)
            text_printf(&printer->text, " %s", dotted_spelling(printer->ctx, node->text));
    } else {
        text_printf(&printer->text, "%s ", op_text(node->op));
        print_keyword_statement(printer, node);
    }
    end_statement(printer, node);
}

static void print_statements(Printer *printer, const Node *statement)
{
    if (statement->op != OP_SEQ)
        print_statement(printer, statement);
    else
        for (int i = 0; i < statement->in.count; i++)
            print_statements(printer, statement->in.at[i]);
}

void print_kernel_body(Printer *printer, const Function *kernel)
{
    Nodes constants = find_nodes(printer->ctx, kernel->body, OP_CONSTANT);
    Nodes statements = statements_of(printer->ctx, kernel->body);
    printer->kept_free = (Map){0};

    put(printer, kernel->form == FORM_LOOPS ? " loops {\n" : " {\n");
    printer->indent++;
    for (int i = 0; i < constants.count; i++)
        print_constant(printer, constants.at[i]);
    for (int i = 0; i < statements.count; i++) {
        const Node *node = statements.at[i];
        if (node->op == OP_STAGE)
            print_stage(printer, node, nodes_find(kernel->outputs, access_buffer(node)) >= 0);
        else if (node->op == OP_EXTERN_STAGE)
            print_extern_stage(printer, node, kernel->outputs);
        else
            print_statement(printer, node);
    }
    if (kernel->form == FORM_STAGES && kernel->schedule.count > 0) {
        put(printer, "} schedule {\n");
        for (int i = 0; i < kernel->schedule.count; i++)
            print_step(printer, &kernel->schedule.at[i]);
    }
    printer->indent--;
    put(printer, "}\n");
}
