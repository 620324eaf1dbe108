/* The weights file. It is the only place where a trained value appears. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen_c/emit/binary_weights.h"
#include "codegen_c/emit/tensor_names.h"
#include "codegen_c/generate.h"
#include "eval/value.h"
#include "ir/rewrite.h"
#include "support/number.h"

/* Tensors over the same storage have one symbol, which is the one wanted first. */
static const char *symbol_for(Emitter *emitter, const Node *constant, const char *wanted)
{
    Context *ctx = emitter->ctx;
    const Tensor *tensor = constant->tensor;
    const uint64_t key[] = {(uintptr_t)(tensor->recipe ? tensor->recipe : tensor->data), (uint64_t)tensor->count,
                            tensor->dtype};
    const char *symbol = map_get_bytes(&emitter->weights_by_data, key, sizeof key);
    if (symbol)
        return symbol;
    if (!wanted)
        wanted = string_printf(ctx, "%s_%s", emitter->options->name, clean_name(ctx, constant->name, "weights"));
    symbol = claim_name(ctx, &emitter->file_scope, wanted);
    map_put_bytes(ctx, &emitter->weights_by_data, key, sizeof key, symbol);
    PUSH(ctx, emitter->weights, (Weights){symbol, constant});
    return symbol;
}

const char *use_weights(Emitter *emitter, const Node *constant)
{
    return symbol_for(emitter, constant, NULL);
}

static void name_weights_in(Emitter *emitter, const Map *functions, const Node *body)
{
    Nodes parts = subnodes(emitter->ctx, body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (part->op == OP_CONSTANT)
            use_weights(emitter, part);
        for (int j = 0; j < part->in.count && part->op == OP_INVOKE; j++)
            if (part->in.at[j]->op == OP_CONSTANT)
                symbol_for(emitter, part->in.at[j],
                           wanted_weights_symbol(emitter, map_get_name(functions, part->text), part, j));
    }
}

void name_weights(Emitter *emitter)
{
    const Module *module = emitter->module;
    Map functions = {0};
    for (int i = 0; i < module->functions.count; i++)
        map_put_name(emitter->ctx, &functions, module->functions.at[i]->name, module->functions.at[i]);
    for (int i = 0; i < module->functions.count; i++)
        if (module->functions.at[i]->body)
            name_weights_in(emitter, &functions, module->functions.at[i]->body);
}

static const char *declarator(Context *ctx, Weights weights)
{
    return string_printf(ctx, "const %s %s[%" PRId64 "]", c_element_type(dtype_of(weights.constant)), weights.symbol,
                         max_int(1, weights.constant->tensor->count));
}

void print_weight_declarations(Emitter *emitter, Text *out)
{
    if (emitter->weights.count > 0)
        text_printf(out, "\n/* Defined in %s_weights.c. */\n", emitter->options->name);
    for (int i = 0; i < emitter->weights.count; i++)
        text_printf(out, "extern %s;\n", declarator(emitter->ctx, emitter->weights.at[i]));
}

/* Finite floats are nearly all of the work, so they are written without allocating. */
static const char *element_text(Context *ctx, DType dtype, Scalar value, char buffer[REAL_TEXT_CAPACITY + 1])
{
    if (dtype != DTYPE_F32 || !isfinite(value.real))
        return literal_text(ctx, dtype, value);
    format_real(buffer, value.real, true);
    memcpy(buffer + strlen(buffer), "f", 2);
    return buffer;
}

/* The same number of values on every line, so that new weights change no line's position. */
static void print_values(Text *out, const Tensor *tensor)
{
    static const int per_line_by_bytes[] = {[1] = 16, [2] = 8, [4] = 6, [8] = 4};
    int per_line = per_line_by_bytes[dtype_bytes(tensor->dtype)];
    for (int64_t i = 0; i < tensor->count; i++) {
        char buffer[REAL_TEXT_CAPACITY + 1];
        text_add(out, i % per_line == 0 ? "\n    " : " ");
        text_add(out, element_text(out->ctx, tensor->dtype, tensor_get(tensor, i), buffer));
        text_add(out, ",");
    }
    text_add(out, tensor->count > 0 ? "\n" : "0");
}

void print_weight_definitions(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    const Target *target = emitter->options->target;
    const char *section = emitter->options->weights_section;
    bool has_binary = has_binary_weights(emitter);
    int64_t offset = 0;
    if (has_binary)
        print_binary_macros(emitter, out);
    if (section)
        text_printf(out, "\n#define IN_SECTION __attribute__((section(\"%s\")))\n", section);
    for (int i = 0; i < emitter->weights.count; i++) {
        const Node *constant = emitter->weights.at[i].constant;
        text_add(out, "\n");
        c_print_comment(out,
                        string_printf(ctx, "%s%s%s", dimensions_text(ctx, constant), constant->name ? ", from " : "",
                                      constant->name ? c_quote_name(ctx, constant->name) : ""),
                        0);
        if (has_binary && suits_binary_file(constant->tensor)) {
            print_binary_definition(emitter->weights.at[i], &offset, out);
            continue;
        }
        report_progress(emitter->options,
                        string_printf(ctx, "printing weights %d of %d", i + 1, emitter->weights.count));
        if (target->has_vector_types || target->instructions != INSTRUCTIONS_NONE)
            text_printf(out, "_Alignas(%d) ", target->alignment);
        text_printf(out, "%s%s = {", declarator(ctx, emitter->weights.at[i]), section ? " IN_SECTION" : "");
        Value *values = constant_value(ctx, constant->tensor);
        print_values(out, &values->tensor);
        value_release(ctx, values);
        report_progress(emitter->options, NULL);
        text_add(out, "};\n");
    }
}
