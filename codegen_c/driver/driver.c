#include "codegen_c/driver/driver.h"

#include <stdlib.h>
#include <string.h>

#include "codegen_c/driver/emulator.h"
#include "codegen_c/driver/harness_main.h"
#include "codegen_c/driver/runtime_sources.h"
#include "codegen_c/driver/workshop.h"
#include "codegen_c/generate.h"
#include "ir/call_graph.h"
#include "ir/type.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "runtime_c/harness/harness.h"
#include "support/text.h"

typedef struct Job {
    const Options *options;
    const Module *lowered;
    FileSet sources;
    Text messages;

    const char *library_path;

    Interface interface;
    HarnessTask task;
    bool wants_footprint;
    RunResult result;
} Job;

/* The length of the path that starts `command`: up to a closing quote, or the most words that name a file; or 0. */
static size_t path_length(Context *ctx, const char *command)
{
    const char *closing = *command == '"' || *command == '\'' ? strchr(command + 1, *command) : NULL;
    if (closing)
        return (size_t)(closing + 1 - command);
    for (size_t length = strlen(command); length > 0 && memchr(command, '/', length); length--)
        if ((command[length] == ' ' || command[length] == '\0') && is_ordinary_file(string_copy(ctx, command, length)))
            return length;
    return 0;
}

static StringVector system_compiler(Context *ctx)
{
    const char *command = getenv("CC");
    command = command ? command : "";
    StringVector words = {0};
    size_t length = path_length(ctx, command), quote = *command == '"' || *command == '\'';
    if (length > 2 * quote)
        PUSH(ctx, words, string_copy(ctx, command + quote, length - 2 * quote));
    add_words(ctx, &words, command + length);
    if (words.count == 0)
        PUSH(ctx, words, "cc");
    return words;
}

static bool system_compiler_suits(Context *ctx, const Workshop *workshop, const Target *target)
{
    if (host_has_architecture(target))
        return true;
    StringVector question = system_compiler(ctx);
    PUSH(ctx, question, "-dumpmachine");
    const Board *board = board_of(target);
    return string_starts_with(workshop_run(ctx, workshop, question).output,
                              board ? board->toolchain->triplet : target->architecture);
}

static StringVector compiler_command(Context *ctx, const Workshop *workshop, const Options *options)
{
    const Target *target = options->target;
    bool use_system_compiler = system_compiler_suits(ctx, workshop, target);
    StringVector words = {0};
    if (use_system_compiler)
        words = system_compiler(ctx);
    else
        add_words(ctx, &words, target->cross_compiler);
    PUSH(ctx, words, "-O2");
    add_words(ctx, &words, target->machine_flags);
    if (options->native && target->architecture)
        PUSH(ctx, words, "-march=native");
    /* A program for another architecture is linked statically, which OpenMP's library does not support. */
    if (options->threads > 1 && host_has_architecture(target))
        PUSH(ctx, words, "-fopenmp");
    if (use_system_compiler)
        add_words(ctx, &words, getenv("CFLAGS"));
    return words;
}

/* Writes the files, and adds those that are to be compiled to the command. */
static void add_sources(Context *ctx, StringVector *command, const char *folder, const FileSet *files)
{
    write_files(ctx, folder, files);
    for (int i = 0; i < files->count; i++)
        if (string_equal(path_extension(ctx, files->at[i].name), ".c"))
            PUSH(ctx, *command, path_join(ctx, folder, files->at[i].name));
}

static void check_outcome(Context *ctx, Job *job, Outcome outcome, const char *program)
{
    if (outcome.exit_status != 0)
        fail(ctx, TENON_TOOL_FAILED, "%s %s%s%s", program, outcome.ending, *outcome.output ? "\n" : "", outcome.output);
    text_add(&job->messages, outcome.output);
}

/* Returns the path of what the compiler made. */
static const char *compile_and_link(Context *ctx, const Workshop *workshop, Job *job, StringVector command)
{
    const char *product = path_join(ctx, workshop_folder(workshop), "product");
    add_sources(ctx, &command, workshop_folder(workshop), &job->sources);
    add_words(ctx, &command, has_device_kernels(job->lowered) ? "-lOpenCL -lm -o" : "-lm -o");
    PUSH(ctx, command, product);
    const char *compiler = string_printf(ctx, "the C compiler \"%s\" (set CC to use another)", command.at[0]);
    report_progress(job->options, "running the C compiler");
    check_outcome(ctx, job, workshop_run(ctx, workshop, command), compiler);
    report_progress(job->options, NULL);
    if (!path_exists(product))
        fail(ctx, TENON_TOOL_FAILED, "%s wrote no program", compiler);
    return product;
}

static void build_library(Context *ctx, const Workshop *workshop, void *argument)
{
    Job *job = argument;
    StringVector command = compiler_command(ctx, workshop, job->options);
    if (board_of(job->options->target)) {
        Firmware firmware = compile_firmware(ctx, workshop, job->options, command, &job->sources, &job->messages);
        write_file(ctx, job->library_path, read_file(ctx, archive_firmware(&firmware)));
        return;
    }
    add_words(ctx, &command, "-shared -fPIC");
    if (has_device_kernels(job->lowered) && job->options->packed_api)
        PUSH(ctx, command, "-Wl,-z,nodelete"); /* the packed runtime keeps addresses inside it */
    write_file(ctx, job->library_path, read_file(ctx, compile_and_link(ctx, workshop, job, command)));
}

static FileSet harness_sources(Context *ctx, const Job *job)
{
    FileSet harness = runtime_sources(ctx);
    const char *main_text = harness_main(ctx, job->options, &job->interface, job->task);
    PUSH(ctx, harness, (OutputFile){"main.c", string_bytes(main_text)});
    return harness;
}

static const char *build_program(Context *ctx, const Workshop *workshop, Job *job)
{
    StringVector command = compiler_command(ctx, workshop, job->options);
    if (!host_has_architecture(job->options->target))
        PUSH(ctx, command, "-static"); /* so that the emulator needs no libraries */
    FileSet harness = harness_sources(ctx, job);
    add_sources(ctx, &command, path_join(ctx, workshop_folder(workshop), "harness"), &harness);
    return compile_and_link(ctx, workshop, job, command);
}

static void check_run(Context *ctx, Job *job, Outcome outcome, const char *description)
{
    const char *message_end = strrchr(outcome.output, '\n'); /* a message has a line of its own, before the status */
    if (outcome.exit_status == TENON_RT_INPUT_REFUSED && message_end)
        fail(ctx, TENON_INVALID_INPUT, "the model stopped: %.*s", (int)(message_end - outcome.output), outcome.output);
    if (outcome.exit_status == TENON_RT_INPUT_REFUSED)
        fail(ctx, TENON_INVALID_INPUT,
             "the model refused the values of its inputs: %s_run returned %s; --interpret gives the cause%s",
             job->options->name, outcome.output,
             recursive_functions(ctx, job->lowered).count > 0 ? ", unless a recursion went deeper than its max_depth"
                                                              : "");
    if (outcome.exit_status == TENON_RT_SELF_TEST_FAILED)
        fail(ctx, TENON_INVALID_INPUT, "%s_self_test failed: %s", job->options->name, outcome.output);
    check_outcome(ctx, job, outcome, description);
}

static const void *read_exactly(Context *ctx, const char *path, size_t size)
{
    Bytes contents = read_file(ctx, path);
    if (contents.size != size)
        fail(ctx, TENON_TOOL_FAILED, "the compiled model wrote %zu bytes instead of %zu", contents.size, size);
    return contents.at;
}

static void run_on_host(Context *ctx, const Workshop *workshop, Job *job)
{
    const Target *target = job->options->target;
    const char *description = "the compiled model";
    StringVector command = {0};
    if (!host_can_run(target)) {
        add_words(ctx, &command, target->emulator);
        description = string_printf(ctx, "the compiled model, under the emulator \"%s\",", target->emulator);
    }
    PUSH(ctx, command, build_program(ctx, workshop, job));
    PUSH(ctx, command, workshop_folder(workshop));
    check_run(ctx, job, workshop_run(ctx, workshop, command), description);
    if (job->task.milliseconds > 0) {
        const char *path = string_printf(ctx, TENON_RT_TIMING_FILE, workshop_folder(workshop));
        memcpy(&job->result.timing, read_exactly(ctx, path, sizeof(TenonRtTiming)), sizeof(TenonRtTiming));
    }
}

static void run_on_board(Context *ctx, const Workshop *workshop, Job *job)
{
    StringVector compiler = compiler_command(ctx, workshop, job->options);
    Firmware firmware = compile_firmware(ctx, workshop, job->options, compiler, &job->sources, &job->messages);
    compile_harness(&firmware, harness_sources(ctx, job));
    const char *image =
        link_image(&firmware, job->task.milliseconds > 0 ? PROBE_ENTRY : PROBE_NOTHING, (StringVector){0});
    check_run(ctx, job, run_image(&firmware, image, job->interface.inputs.count),
              string_printf(ctx, "the compiled model, on the board %s,", firmware.board->machine));
    if (job->task.milliseconds == 0)
        return;
    ProbedCalls calls = read_probed_calls(&firmware);
    if (calls.count == 0)
        fail(ctx, TENON_TOOL_FAILED, "the board %s measured no call of the model", firmware.board->machine);
    job->result.footprint = (Footprint){(int64_t)calls.at[0].instructions, calls.at[0].stack_bytes};
    if (job->wants_footprint)
        measure_footprint(&firmware, job->lowered, &job->result.footprint);
}

static TensorVector read_outputs(Context *ctx, const char *folder, const Job *job, int set)
{
    const Function *entry = job->interface.entry;
    TensorVector outputs = {0};
    for (int k = 0; k < entry->outputs.count; k++) {
        const Type *type = settled_type(ctx, &job->interface, entry->outputs.at[k]);
        const char *path = string_printf(ctx, TENON_RT_TENSOR_FILE, folder, set, entry->inputs.count + k);
        const void *data = read_exactly(ctx, path, (size_t)type_bytes(ctx, type));
        PUSH(ctx, outputs, tensor_view(ctx, type->dtype, fixed_shape(ctx, type->shape), data));
    }
    return outputs;
}

typedef struct Attempt {
    const Workshop *workshop;
    Job *job;
} Attempt;

static void attempt_run(Context *ctx, void *argument)
{
    const Attempt *attempt = argument;
    (board_of(attempt->job->options->target) ? run_on_board : run_on_host)(ctx, attempt->workshop, attempt->job);
}

/* The events of a run that failed are wanted too. */
static void build_and_run(Context *ctx, const Workshop *workshop, void *argument)
{
    Job *job = argument;
    const char *folder = workshop_folder(workshop);
    for (int set = 0; set < job->interface.inputs.count; set++) {
        for (int k = 0; k < job->interface.inputs.at[set].count; k++) {
            const Tensor *input = job->interface.inputs.at[set].at[k];
            const char *path = string_printf(ctx, TENON_RT_TENSOR_FILE, folder, set, k);
            write_file(ctx, path, (Bytes){input->data, tensor_bytes(input)});
        }
    }
    TenonStatus status = protect(ctx, attempt_run, &(Attempt){workshop, job});
    if (job->task.watch)
        read_events(ctx, job->task.watch, folder);
    if (status != TENON_OK)
        fail(ctx, status, "%s", ctx->error);
    for (int set = 0; set < job->interface.inputs.count; set++)
        PUSH(ctx, job->result.outputs, read_outputs(ctx, folder, job, set));
}

static Job new_job(Context *ctx, const Options *options, const Module *lowered)
{
    if (board_of(options->target) && has_device_kernels(lowered))
        fail(ctx, TENON_UNSUPPORTED, "the target %s has no OpenCL; choose another --host", options->target->name);
    return (Job){options, lowered, generate_c(ctx, options, lowered), {ctx}};
}

static RunResult run_job(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs,
                         HarnessTask task, bool wants_footprint)
{
    const Target *target = options->target;
    if (!host_can_run(target) && !target->emulator && !board_of(target))
        fail(ctx, TENON_TOOL_FAILED,
             "this machine cannot run the target %s, and it has no emulator; use --target native", target->name);
    /* The harness calls N_run itself, and has no packed runtime. A self-test's calls would upset a watch. */
    Options *unpacked = options_copy(ctx, options);
    Module *callable = arena_copy(ctx, lowered, 1, sizeof *lowered);
    unpacked->packed_api = false;
    unpacked->self_test &= !task.watch;
    callable->functions.count -= packed_wrapper(lowered) != NULL;
    Job job = new_job(ctx, unpacked, task.watch ? add_probes(ctx, options, callable, task.watch) : callable);
    job.interface = interface_for(ctx, lowered, inputs);
    job.task = task;
    job.wants_footprint = wants_footprint;
    with_workshop(ctx, build_and_run, &job);
    job.result.messages = text_string(&job.messages);
    return job.result;
}

RunResult driver_run(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs, int milliseconds)
{
    return run_job(ctx, options, lowered, inputs, (HarnessTask){.milliseconds = milliseconds}, false);
}

RunResult driver_measure(Context *ctx, const Options *options, const Module *lowered, TensorVector inputs)
{
    return run_job(ctx, options, lowered, (TensorSets){&inputs, 1, 1}, (HarnessTask){.milliseconds = 1}, true);
}

RunResult driver_perform(Context *ctx, const Options *options, const Module *lowered, TensorSets inputs,
                         HarnessTask task)
{
    return run_job(ctx, options, lowered, inputs, task, false);
}

const char *driver_build_library(Context *ctx, const Options *options, const Module *lowered, const char *path)
{
    Job job = new_job(ctx, options, lowered);
    job.library_path = path;
    with_workshop(ctx, build_library, &job);
    return text_string(&job.messages);
}
