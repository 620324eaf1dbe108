#include "codegen_c/emit/binary_weights.h"

#include <inttypes.h>

#include "eval/value.h"
#include "read/raw.h"

enum { USUAL_ARRAY_LIMIT = 2 << 20 };

bool suits_binary_file(const Tensor *tensor)
{
    return tensor->count > 0 && tensor->dtype != DTYPE_BOOL && tensor->dtype != DTYPE_INDEX;
}

bool has_binary_weights(const Emitter *emitter)
{
    const Options *options = emitter->options;
    int64_t bytes = 0;
    for (int i = 0; i < emitter->weights.count; i++) {
        const Tensor *tensor = emitter->weights.at[i].constant->tensor;
        bytes += suits_binary_file(tensor) ? (int64_t)tensor_bytes(tensor) : 0;
    }
    if (options->has_binary_weights)
        return bytes > options->binary_weights;
    return options->target->architecture && !options->target->is_microcontroller && bytes > USUAL_ARRAY_LIMIT;
}

/* The file is named after the source, so that __FILE__ finds it and no other of that name in the current folder. */
void print_binary_macros(const Emitter *emitter, Text *out)
{
    const Options *options = emitter->options;
    const char *prefix = string_upper(emitter->ctx, options->name);
    const char *section = options->weights_section;
    const char *order = host_byte_order() == LOW_BYTE_FIRST ? "LITTLE" : "BIG";
    text_printf(out,
                "\n/* The values are in %s_weights.c.bin, beside this file. */\n"
                "#ifndef %s_WEIGHTS_FILE\n#define %s_WEIGHTS_FILE __FILE__ \".bin\"\n#endif\n",
                options->name, prefix, prefix);
    text_printf(out,
                "\n#if !defined(__GNUC__) || __BYTE_ORDER__ != __ORDER_%s_ENDIAN__\n"
                "#error \"this needs gcc or clang, and the same byte order; generate it with --binary-weights never\"\n"
                "#elif defined(__ELF__)\n"
                "#define BEGIN(name, bytes) \".pushsection %s, \\\"a\\\"\\n.type \" name \", %%object\\n\" \\\n"
                "    \".size \" name \", \" bytes \"\\n\"\n"
                "#define END \".popsection\"\n"
                "#elif defined(__APPLE__)\n"
                "#define BEGIN(name, bytes) \".pushsection __TEXT,%s\\n\"\n"
                "#define END \".popsection\"\n"
                "#else\n"
                "#define BEGIN(name, bytes) \".section %s, \\\"dr\\\"\\n\"\n"
                "#define END \".text\"\n"
                "#endif\n",
                order, section ? section : ".rodata", section ? section : "__const", section ? section : ".rdata");
    text_printf(out,
                "\n#define QUOTE(text) #text\n"
                "#define LABEL(prefix, name) QUOTE(prefix) #name\n"
                "#define FROM_FILE(name, offset, bytes) \\\n"
                "    __asm__(BEGIN(#name, #bytes) \".globl \" LABEL(__USER_LABEL_PREFIX__, name) \"\\n\" \\\n"
                "            \".balign %d\\n\" LABEL(__USER_LABEL_PREFIX__, name) \":\\n\" \\\n"
                "            \".incbin \\\"\" %s_WEIGHTS_FILE \"\\\", \" #offset \", \" #bytes \"\\n\" END)\n",
                options->target->alignment, prefix);
}

void print_binary_definition(Weights weights, int64_t *offset, Text *out)
{
    int64_t bytes = (int64_t)tensor_bytes(weights.constant->tensor);
    text_printf(out, "FROM_FILE(%s, %" PRId64 ", %" PRId64 ");\n", weights.symbol, *offset, bytes);
    *offset += bytes;
}

typedef struct Pieces {
    const Options *options;
    const Weights *weights;
    int count, next;
    Value *current;
} Pieces;

static Bytes next_tensor(Context *ctx, void *source)
{
    Pieces *pieces = source;
    if (pieces->current)
        value_release(ctx, pieces->current);
    pieces->current = NULL;
    while (pieces->next < pieces->count) {
        const Tensor *tensor = pieces->weights[pieces->next++].constant->tensor;
        if (!suits_binary_file(tensor))
            continue;
        report_progress(pieces->options, string_printf(ctx, "packing weights %d of %d", pieces->next, pieces->count));
        pieces->current = constant_value(ctx, tensor);
        return (Bytes){pieces->current->tensor.data, tensor_bytes(tensor)};
    }
    pieces->next = 0;
    report_progress(pieces->options, NULL);
    return (Bytes){0};
}

OutputFile binary_weights_file(const Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    Pieces *pieces = NEW(ctx, Pieces);
    *pieces = (Pieces){emitter->options, emitter->weights.at, emitter->weights.count};
    return (OutputFile){string_printf(ctx, "%s_weights.c.bin", emitter->options->name), .next_piece = next_tensor,
                        .source = pieces};
}
