#include "codegen_c/driver/firmware.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codegen_c/driver/runtime_sources.h"

/* Its name is that of the harness's folder in runtime_c, through which the boards' files include its headers. */
static const char *firmware_folder(const Firmware *firmware)
{
    return path_join(firmware->ctx, workshop_folder(firmware->workshop), "harness");
}

static const char *file_path(const Firmware *firmware, const char *name)
{
    return path_join(firmware->ctx, firmware_folder(firmware), name);
}

static const char *add_file(const Firmware *firmware, const char *name, const char *text)
{
    OutputFile file = {name, string_bytes(text)};
    write_files(firmware->ctx, firmware_folder(firmware), &(FileSet){&file, 1, 1});
    return file_path(firmware, name);
}

static const char *board_file_text(Context *ctx, const char *name)
{
    FileSet files = board_sources(ctx);
    int i = 0;
    while (!string_equal(files.at[i].name, name))
        i++;
    return string_copy(ctx, (const char *)files.at[i].contents.at, files.at[i].contents.size);
}

static StringVector compiler_with(const Firmware *firmware, const char *flags)
{
    StringVector command = {0};
    for (int i = 0; i < firmware->compiler.count; i++)
        PUSH(firmware->ctx, command, firmware->compiler.at[i]);
    add_words(firmware->ctx, &command, firmware->board->toolchain->compile_flags);
    add_words(firmware->ctx, &command, flags);
    return command;
}

void check_started(const Firmware *firmware, Outcome outcome, const char *tool, const char *package)
{
    if (!outcome.started)
        fail(firmware->ctx, TENON_TOOL_FAILED, "the target %s needs %s, which %s; on Debian, install %s",
             firmware->board->target, tool, outcome.ending, package);
}

static void check_library(const Firmware *firmware)
{
    Context *ctx = firmware->ctx;
    const Toolchain *toolchain = firmware->board->toolchain;
    StringVector question = {0};
    for (int i = 0; i < firmware->compiler.count; i++)
        PUSH(ctx, question, firmware->compiler.at[i]);
    PUSH(ctx, question, string_printf(ctx, "-print-file-name=%s", toolchain->library_specs));
    /* It repeats a name that it cannot find. */
    if (string_starts_with(workshop_run(ctx, firmware->workshop, question).output, toolchain->library_specs))
        fail(ctx, TENON_TOOL_FAILED, "the target %s needs the C library %s, which %s lacks; on Debian, install %s",
             firmware->board->target, toolchain->library, question.at[0], toolchain->library_package);
}

void fail_too_big(const Firmware *firmware, const char *memory, int bytes)
{
    fail(firmware->ctx, TENON_UNSUPPORTED,
         "the model does not fit in the %d MiB of %s of the emulated board %s; `tenon inspect` gives its sizes, and "
         "`tenon compile` has no such limit",
         bytes >> 20, memory, firmware->board->machine);
}

static const char *run_compiler(const Firmware *firmware, StringVector command, const char *product)
{
    Context *ctx = firmware->ctx;
    PUSH(ctx, command, "-o");
    PUSH(ctx, command, file_path(firmware, product));
    Outcome outcome = workshop_run(ctx, firmware->workshop, command);
    check_started(firmware, outcome, command.at[0], firmware->board->toolchain->compiler_package);
    if (outcome.exit_status != 0) {
        check_library(firmware);
        if (strstr(outcome.output, "region `FLASH'"))
            fail_too_big(firmware, "flash", BOARD_FLASH_BYTES);
        if (strstr(outcome.output, "region `RAM'"))
            fail_too_big(firmware, "RAM", BOARD_RAM_BYTES);
        fail(ctx, TENON_TOOL_FAILED, "the C compiler \"%s\" %s\n%s", command.at[0], outcome.ending, outcome.output);
    }
    text_add(firmware->messages, outcome.output);
    return LAST(command);
}

static const char *compile_file(const Firmware *firmware, const char *flags, const char *source, const char *product)
{
    StringVector command = compiler_with(firmware, flags);
    PUSH(firmware->ctx, command, source);
    return run_compiler(firmware, command, product);
}

const char *run_utility(const Firmware *firmware, const char *name_and_flags, StringVector paths)
{
    Context *ctx = firmware->ctx;
    const Toolchain *toolchain = firmware->board->toolchain;
    StringVector command = {0};
    add_words(ctx, &command, string_printf(ctx, "%s-%s", toolchain->triplet, name_and_flags));
    for (int i = 0; i < paths.count; i++)
        PUSH(ctx, command, paths.at[i]);
    Outcome outcome = workshop_run(ctx, firmware->workshop, command);
    check_started(firmware, outcome, command.at[0], toolchain->binutils_package);
    if (outcome.exit_status != 0)
        fail(ctx, TENON_TOOL_FAILED, "%s %s\n%s", command.at[0], outcome.ending, outcome.output);
    return outcome.output;
}

Firmware compile_firmware(Context *ctx, const Workshop *workshop, const Options *options, StringVector compiler,
                          const FileSet *sources, Text *messages)
{
    Firmware firmware = {ctx, workshop, options, board_of(options->target), compiler, messages};
    const Board *board = firmware.board;
    write_files(ctx, workshop_folder(workshop), sources);
    add_file(&firmware, "image.ld",
             string_printf(ctx,
                           "MEMORY {\n    FLASH : ORIGIN = %#" PRIx32 ", LENGTH = %d\n    RAM : ORIGIN = %#" PRIx32
                           ", LENGTH = %d\n}\nVECTORS = %#" PRIx32 ";\nSTACK_BYTES = %d;\n%s",
                           board->flash, BOARD_FLASH_BYTES, board->ram, BOARD_RAM_BYTES, board->vectors,
                           BOARD_STACK_BYTES, board_file_text(ctx, "image.ld")));
    const char *stem = path_join(ctx, workshop_folder(workshop), options->name);
    report_progress(options, "running the C compiler");
    const char *assembly = compile_file(&firmware, "-S", string_printf(ctx, "%s.c", stem), "code.s");
    compile_file(&firmware, "-c", assembly, "code.o");
    compile_file(&firmware, "-c", string_printf(ctx, "%s_weights.c", stem), "weights.o");
    if (options->self_test)
        compile_file(&firmware, "-c", string_printf(ctx, "%s_self_test.c", stem), "self_test.o");
    report_progress(options, NULL);
    return firmware;
}

const char *archive_firmware(const Firmware *firmware)
{
    const char *paths[] = {file_path(firmware, "model.a"), file_path(firmware, "code.o"),
                           file_path(firmware, "weights.o"), file_path(firmware, "self_test.o")};
    run_utility(firmware, "ar rcsD", (StringVector){paths, COUNT_OF(paths) - !firmware->options->self_test});
    return paths[0];
}

static StringVector link_command(const Firmware *firmware, const char *code)
{
    Context *ctx = firmware->ctx;
    StringVector command = compiler_with(firmware, firmware->board->toolchain->semihosting_flags);
    add_words(ctx, &command, "-nostartfiles -Wl,--gc-sections -T");
    PUSH(ctx, command, file_path(firmware, "image.ld"));
    PUSH(ctx, command, code);
    PUSH(ctx, command, file_path(firmware, "weights.o"));
    return command;
}

/* Each line is a name, a letter, a value and perhaps a size. */
static Map read_symbols(const Firmware *firmware, const char *image)
{
    Context *ctx = firmware->ctx;
    Map symbols = {0};
    StringVector lines = string_split(ctx, run_utility(firmware, "nm -P -t x", (StringVector){&image, 1}), '\n');
    for (int i = 0; i < lines.count; i++) {
        StringVector words = {0};
        add_words(ctx, &words, lines.at[i]);
        if (words.count < 3)
            continue;
        /* gcc names a specialised copy of a function by adding a suffix after a point. */
        const char *name = string_split(ctx, words.at[0], '.').at[0];
        Symbol *symbol = map_get_name(&symbols, name);
        if (!symbol) {
            symbol = arena_copy(ctx, &(Symbol){.is_only_copies = true}, 1, sizeof *symbol);
            map_put_name(ctx, &symbols, name, symbol);
        }
        symbol->is_only_copies &= !string_equal(name, words.at[0]);
        symbol->value = (uint32_t)strtoull(words.at[2], NULL, 16);
        symbol->size += words.count > 3 ? (uint32_t)strtoull(words.at[3], NULL, 16) : 0;
    }
    return symbols;
}

Map link_model_alone(const Firmware *firmware)
{
    Context *ctx = firmware->ctx;
    StringVector command = link_command(firmware, file_path(firmware, "code.o"));
    add_words(ctx, &command,
              string_printf(ctx, "-Wl,--entry=%s_run,--undefined=%s_reset -lm", firmware->options->name,
                            firmware->options->name));
    return read_symbols(firmware, run_compiler(firmware, command, "alone.elf"));
}

/* One file includes all the others, since starting the compiler is most of the time that each would take. */
void compile_harness(const Firmware *firmware, FileSet harness)
{
    Context *ctx = firmware->ctx;
    FileSet board_files = board_sources(ctx);
    for (int i = 0; i < board_files.count; i++)
        if (!string_equal(board_files.at[i].name, "image.ld"))
            PUSH(ctx, harness, board_files.at[i]);
    write_files(ctx, firmware_folder(firmware), &harness);
    Text whole = {ctx};
    for (int i = 0; i < harness.count; i++)
        if (string_equal(path_extension(ctx, harness.at[i].name), ".c") && !string_equal(harness.at[i].name, "main.c"))
            text_printf(&whole, "#include \"%s\"\n", harness.at[i].name);
    const char *flags = firmware->board->harness_flags;
    compile_file(firmware, string_printf(ctx, "-c -O1 -DTENON_RT_BOARD %s", flags ? flags : ""),
                 add_file(firmware, "runtime.c", text_string(&whole)), "runtime.o");
    compile_file(firmware, "-c", file_path(firmware, "main.c"), "main.o");
}

/* The position among `layers` of the function that a line of assembly calls, or -1. */
static int called_layer(StringVector words, StringVector layers)
{
    bool is_call = words.count >= 2 && (string_equal(words.at[0], "bl") || string_equal(words.at[0], "call"));
    for (int k = 0; is_call && k < layers.count; k++)
        if (string_equal(words.at[1], layers.at[k]))
            return k;
    return -1;
}

/* The model's assembly, with a probe for the callee of each of the entry's calls of a layer. */
static const char *redirect_layer_calls(const Firmware *firmware, StringVector layers)
{
    Context *ctx = firmware->ctx;
    const char *entry_label = string_printf(ctx, "%s_run:", firmware->options->name);
    StringVector lines = string_split(ctx, (const char *)read_file(ctx, file_path(firmware, "code.s")).at, '\n');
    Text assembly = {ctx};
    bool is_in_entry = false;
    for (int i = 0; i < lines.count; i++) {
        StringVector words = {0};
        is_in_entry = string_equal(lines.at[i], entry_label) || (is_in_entry && !strstr(lines.at[i], ".size"));
        add_words(ctx, &words, is_in_entry ? lines.at[i] : NULL);
        int layer = called_layer(words, layers);
        if (layer >= 0)
            text_printf(&assembly, "\t%s\ttenon_rt_probe_%d\n", words.at[0], layer);
        else
            text_printf(&assembly, "%s\n", lines.at[i]);
    }
    for (int k = 0; k < layers.count; k++)
        text_printf(&assembly, "\t.global\t%s\n", layers.at[k]);
    return add_file(firmware, "probed.s", text_string(&assembly));
}

static const char *write_start_up(const Firmware *firmware, Probed probed, StringVector layers)
{
    const char *name = firmware->options->name;
    Text text = {firmware->ctx};
    text_printf(&text, "#include \"%s\"\n", firmware->board->toolchain->start_up);
    if (probed == PROBE_ENTRY)
        text_printf(&text, "    PROBE __wrap_%s_run, __real_%s_run, 0\n", name, name);
    for (int k = 0; probed == PROBE_LAYERS && k < layers.count; k++)
        text_printf(&text, "    PROBE tenon_rt_probe_%d, %s, %d\n", k, layers.at[k], k);
    text_add(&text, "    .data\n    .global tenon_rt_folder\ntenon_rt_folder:\n    .byte ");
    for (const char *c = workshop_folder(firmware->workshop); *c; c++)
        text_printf(&text, "%d, ", (uint8_t)*c);
    text_add(&text, "0\n");
    return add_file(firmware, "start.S", text_string(&text));
}

const char *link_image(const Firmware *firmware, Probed probed, StringVector layers)
{
    Context *ctx = firmware->ctx;
    StringVector command = link_command(firmware, probed == PROBE_LAYERS ? redirect_layer_calls(firmware, layers)
                                                                         : file_path(firmware, "code.o"));
    PUSH(ctx, command, write_start_up(firmware, probed, layers));
    PUSH(ctx, command, file_path(firmware, "runtime.o"));
    PUSH(ctx, command, file_path(firmware, "main.o"));
    if (firmware->options->self_test)
        PUSH(ctx, command, file_path(firmware, "self_test.o"));
    if (probed == PROBE_ENTRY)
        PUSH(ctx, command, string_printf(ctx, "-Wl,--wrap=%s_run", firmware->options->name));
    PUSH(ctx, command, "-lm");
    return run_compiler(firmware, command, "image.elf");
}
