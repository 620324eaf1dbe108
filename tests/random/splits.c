/*
 * Seeded random programs with calls, closures, branches and loops. Each is split and pruned, and the interpreter must
 * give what it gave before. Usage: splits [FIRST_SEED COUNT]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "codegen_c/command/compare.h"
#include "codegen_c/command/tensors.h"
#include "pipeline/pipeline.h"
#include "support/number.h"
#include "support/text.h"
#include "tests/random/random.h"
#include "text/tn.h"

enum { INPUTS = 4, OUTPUTS = 3, MAX_DEPTH = 3, DEFAULT_COUNT = 60 };

/* Every value is an f32[3, 3], and its own sequence of three rows. */
typedef struct Writer {
    Context *ctx;
    Random random;
    Text text;
    StringVector values; /* in scope */
    int names;
} Writer;

static const char *pick(Writer *writer)
{
    enum { RECENT = 3 };
    int count = writer->values.count;
    int among = one_in(&writer->random, 2) ? RECENT : count;
    return writer->values.at[count - 1 - random_below(&writer->random, among)];
}

static const char *new_name(Writer *writer)
{
    return string_printf(writer->ctx, "v%d", writer->names++);
}

/* Copies the text, with a value in scope for each '@'. */
static void write_text(Writer *writer, const char *text)
{
    for (; *text; text++) {
        if (*text == '@')
            text_add(&writer->text, pick(writer));
        else
            text_append(&writer->text, text, 1);
    }
}

static void write_statements(Writer *writer, int depth);

/* A lambda whose last parameters are new values. `first` declares any others, which `start` may turn into values. */
static void write_lambda(Writer *writer, int depth, const char *first, int parameters, const char *start,
                         const char *results)
{
    int outer = writer->values.count;
    text_printf(&writer->text, "fn(%s", first);
    for (int i = 0; i < parameters; i++) {
        PUSH(writer->ctx, writer->values, new_name(writer));
        text_printf(&writer->text, "%s%s: f32[3, 3]", i > 0 || *first ? ", " : "", LAST(writer->values));
    }
    text_add(&writer->text, ") {\n");
    if (start) {
        const char *name = new_name(writer);
        text_printf(&writer->text, "let %s = ", name);
        write_text(writer, start);
        PUSH(writer->ctx, writer->values, name);
    }
    write_statements(writer, depth + 1);
    write_text(writer, results);
    text_add(&writer->text, "\n}");
    writer->values.count = outer;
}

static void write_switch(Writer *writer, int depth)
{
    write_text(writer, "switch(i32(reduce(@, combiner = add, axes = [0, 1]))");
    for (int arms = (int)random_between(&writer->random, 2, 3); arms > 0; arms--) {
        text_add(&writer->text, ", ");
        write_lambda(writer, depth, "", 0, NULL, "(@, @)");
    }
    text_add(&writer->text, ")");
}

static void write_call(Writer *writer, int depth)
{
    static const char *const policies[] = {"nothing", "everything", "dots", "names:h"};
    bool is_remat = !one_in(&writer->random, 3);
    text_add(&writer->text, is_remat ? "remat(" : "twice(");
    write_lambda(writer, depth, "", 2, NULL, "(@, @)");
    write_text(writer, ", @, @");
    if (is_remat)
        text_printf(&writer->text, ", policy = \"%s\"", policies[random_below(&writer->random, COUNT_OF(policies))]);
    text_add(&writer->text, ")");
}

/* An operation with two results, or three for a loop with carries. Returns how many of them are values. */
static int write_control(Writer *writer, int depth, int kind)
{
    static const char row[] = "row: f32[3]", spread[] = "@ * row;\n";
    switch (kind) {
    case 0:
        write_switch(writer, depth);
        return 2;
    case 1:
        write_call(writer, depth);
        return 2;
    case 2:
        text_add(&writer->text, "map(");
        write_lambda(writer, depth, row, 0, spread, "(fold(@), fold(@))");
        write_text(writer, one_in(&writer->random, 2) ? ", @, in_axes = [1], out_axes = [0, 1])" : ", @)");
        return 2;
    case 3:
        text_add(&writer->text, "scan(");
        write_lambda(writer, depth, "a: f32[3, 3], b: f32[3, 3], row: f32[3]", 0,
                     one_in(&writer->random, 2) ? "a * row;\n" : "a - b;\n",
                     one_in(&writer->random, 2) ? "(@, b, fold(@))" : "(@, @, fold(@))");
        write_text(writer,
                   one_in(&writer->random, 2) ? ", @, @, @, carries = 2, reverse = 1)" : ", @, @, @, carries = 2)");
        return 3;
    default:
        text_add(&writer->text, "while_loop(fn(i: i32[], a: f32[3, 3], b: f32[3, 3]) { i < 2");
        text_add(&writer->text,
                 one_in(&writer->random, 3) ? " & reduce(a, combiner = max, axes = [0, 1]) > 0 }, " : " }, ");
        write_lambda(writer, depth, "i: i32[]", 2, NULL, "(i + 1, @, @)");
        write_text(writer, ", 0, @, @)");
        return 2;
    }
}

static void write_statement(Writer *writer, int depth)
{
    enum { WHILE_KIND = 4 };
    static const char *const simple[] = {"sin(@)",
                                         "@ * @",
                                         "tanh(@ + @)",
                                         "sin(dot(@, @))",
                                         "cos(@) * 2",
                                         "@ - fold(@)",
                                         "transpose(@, axes = [1, 0])",
                                         "checkpoint_name(cos(@), name = \"h\")"};
    const char *name = new_name(writer);
    text_printf(&writer->text, "let %s = ", name);
    if (depth >= MAX_DEPTH || !one_in(&writer->random, 2 + depth)) {
        write_text(writer, simple[random_below(&writer->random, COUNT_OF(simple))]);
        PUSH(writer->ctx, writer->values, name);
    } else {
        int kind = random_below(&writer->random, WHILE_KIND + 1);
        int count = write_control(writer, depth, kind);
        for (int i = 0; i < count; i++) {
            const char *part = new_name(writer);
            text_printf(&writer->text, ";\nlet %s = %s.%d", part, name, i + (kind == WHILE_KIND));
            PUSH(writer->ctx, writer->values, part);
        }
    }
    text_add(&writer->text, ";\n");
}

static void write_statements(Writer *writer, int depth)
{
    for (int count = (int)random_between(&writer->random, 1, 6 - depth); count > 0; count--)
        write_statement(writer, depth);
}

static void write_property(Writer *writer, const char *key, int count, int rarity)
{
    IntVector chosen = {0};
    for (int i = 0; i < count; i++)
        if (one_in(&writer->random, rarity))
            PUSH(writer->ctx, chosen, i);
    text_printf(&writer->text, ", %s = \"%s\"", key, ints_join(writer->ctx, AS_INTS(chosen), ","));
}

static const char *random_program(Context *ctx, int64_t seed)
{
    Writer writer = {ctx, {(uint64_t)seed}, {ctx}};
    text_add(&writer.text,
             "fn fold(x: f32[3, 3]) -> f32[3] { tanh(reduce(x, combiner = add, axes = [1])) }\n"
             "fn twice(f: fn(f32[3, 3], f32[3, 3]) -> (f32[3, 3], f32[3, 3]), x: f32[3, 3], y: f32[3, 3])\n"
             "    -> (f32[3, 3], f32[3, 3]) { let (a, b) = f(x, y); f(b, a) }\n");
    text_printf(&writer.text, "@properties(linearize = %d", one_in(&writer.random, 2));
    write_property(&writer, "unknown_inputs", INPUTS, 3);
    write_property(&writer, "forced_outputs", OUTPUTS, 5);
    write_property(&writer, "used_outputs", OUTPUTS, 2);
    text_add(&writer.text, ")\nfn main(");
    for (int i = 0; i < INPUTS; i++) {
        PUSH(ctx, writer.values, new_name(&writer));
        text_printf(&writer.text, "%s%s: f32[3, 3]", i > 0 ? ", " : "", LAST(writer.values));
    }
    text_add(&writer.text, ") -> (f32[3, 3], f32[3, 3], f32[3, 3]) {\n");
    write_statements(&writer, 0);
    write_text(&writer, "(@, @, @)\n}\n");
    return text_string(&writer.text);
}

typedef struct Trial {
    int64_t seed;
    const char *program, *passes;
} Trial;

static void check_program(Context *ctx, void *argument)
{
    static const char *const pass_lists[] = {"SplitFunction", "PruneFunction", "RemoveUnusedOutputs"};
    Trial *trial = argument;
    trial->program = random_program(ctx, trial->seed);
    const Module *before = parse_module(ctx, "random.tn", string_bytes(trial->program));
    const Function *entry = module_entry(before);
    TensorVector inputs = seeded_inputs(ctx, entry);
    TensorVector expected = eval_function(ctx, before, entry, inputs);
    const Options options = {0};
    for (int i = 0; i < COUNT_OF(pass_lists); i++) {
        trial->passes = pass_lists[i];
        const Module *after = run_passes(ctx, &options, before, parse_pass_list(ctx, &options, trial->passes));
        compare_outputs(ctx, entry->outputs, eval_function(ctx, after, module_entry(after), inputs), expected);
    }
}

int main(int argc, char **argv)
{
    int64_t first = 0, count = DEFAULT_COUNT;
    if (argc != 1 && (argc != 3 || !parse_seeds(argv + 1, &first, &count))) {
        puts("usage: splits [FIRST_SEED COUNT]");
        return EXIT_FAILURE;
    }
    for (int64_t seed = first; seed - first < count; seed++) {
        Context *ctx = tenon_context_new();
        Trial trial = {seed, "", "reading"};
        bool passed = ctx && protect(ctx, check_program, &trial) == TENON_OK;
        if (ctx && !passed)
            printf("%s\nFAIL seed %" PRId64 ", %s: %s\n", trial.program, seed, trial.passes, ctx->error);
        tenon_context_free(ctx);
        if (!passed)
            return EXIT_FAILURE;
    }
    printf("%" PRId64 " programs passed\n", count);
    return EXIT_SUCCESS;
}
