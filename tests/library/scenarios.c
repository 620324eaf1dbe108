#include "tests/library/scenarios.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tenon/graph.h"
#include "tenon/pass.h"

static const TenonModule *built_kernel(TenonContext *context)
{
    TenonKernel *k = tenon_kernel_new(context, "total");
    const TenonNode *n = tenon_integer(k, "index", 4), *r = tenon_variable(k, "r", "index");
    const TenonNode *x = tenon_input(k, "x", "f32", TENON_LIST(n)), *y = tenon_output(k, "y", "f32", TENON_EMPTY);
    const TenonNode *element = tenon_load(k, x, TENON_LIST(r));
    const TenonNode *term = tenon_operation(k, "mul", TENON_LIST(element, tenon_real(k, "f32", 2)));
    tenon_fold_stage(k, TENON_LIST(y), TENON_EMPTY, "sum", TENON_LIST(r), TENON_LIST(n), NULL, TENON_LIST(term));
    tenon_kernel_schedule(k, "unroll r;");
    return tenon_kernel_finish(k);
}

static const TenonNode *weighted_square(TenonGraph *g, TenonList in, void *data)
{
    (void)data;
    const float weight = 3;
    const TenonNode *w = tenon_constant(g, "w", "f32[]", &weight, sizeof weight);
    const TenonNode *square = tenon_apply(g, "mul", TENON_LIST(in.at[0], in.at[0]), NULL);
    return tenon_apply(g, "mul", TENON_LIST(square, w), NULL);
}

static const TenonNode *slope(TenonGraph *g, TenonList in, void *data)
{
    const TenonNode *two = tenon_number(g, "f32", 2);
    double sum = 0;
    tenon_known_value(g, tenon_apply(g, "add", TENON_LIST(two, two), NULL), &sum, 1);
    const TenonNode *function = tenon_trace_like(g, "square", in, weighted_square, data);
    const TenonNode *gradient = tenon_call(g, tenon_apply(g, "grad", TENON_LIST(function), NULL), in);
    return tenon_apply(g, "add", TENON_LIST(gradient, tenon_number(g, "f32", sum)), NULL);
}

static const TenonModule *traced_graph(TenonContext *context)
{
    TenonGraph *g = tenon_graph_new(context);
    return tenon_graph_finish(g, tenon_trace(g, "slope", "x: f32[]", slope, NULL));
}

static const TenonModule *merged_texts(TenonContext *context)
{
    const TenonModule *modules[2];
    modules[1] = tenon_module_parse(context, "kernel flip(x: f32[2]) -> y: f32[2] { y[i] = x[1 - i]; }");
    modules[0] = tenon_module_parse_with(context, "@entry fn f(x: f32[2]) -> f32[2] { flip(x) }", modules[1]);
    const TenonModule *merged = tenon_module_merge(context, (const char *[]){NULL, "c"}, modules, 2);
    return tenon_module_parse(context, tenon_module_text(context, tenon_run_passes(context, merged, "Simplify")));
}

const Scenario scenarios[] = {
    {"tn", "tiny.tn", .options = {{"dim", "n=3"}, {"api", "packed"}, {"binary-weights", "0"}}},
    {"onnx", "tiny.onnx"},
    {"tflite", "tiny.tflite", .options = {{"target", "cortex-m4"}, {"ram-limit", "4096"}}},
    {"jaxpr", "tiny.jaxpr", .options = {{"target", "opencl-gpu"}}},
    {"kernel", .build = built_kernel},
    {"graph", .build = traced_graph},
    {"texts", .build = merged_texts},
    {NULL},
};

TenonStatus perform(Performance *performance)
{
    const Scenario *scenario = performance->scenario;
    TenonContext *context = performance->context;
    TenonStatus status = tenon_set_option(context, "name", performance->name);
    for (int *set = &performance->options_set;
         status == TENON_OK && *set < MOST_OPTIONS && scenario->options[*set][0];) {
        status = tenon_set_option(context, scenario->options[*set][0], scenario->options[*set][1]);
        *set += status == TENON_OK;
    }
    if (status != TENON_OK)
        return status;
    if (scenario->build)
        return tenon_compile_module(context, scenario->build(context), performance->folder);
    const char *root = getenv("srcdir");
    char path[PATH_CAPACITY];
    snprintf(path, sizeof path, "%s/tests/library/%s", root ? root : ".", scenario->model);
    return tenon_compile(context, path, performance->folder);
}

/* Gives the sum of what `visit` gives for each entry. */
static uint64_t visit_folder(const char *folder, uint64_t (*visit)(const char *path, const char *name))
{
    uint64_t sum = 0;
    DIR *entries = opendir(folder);
    if (!entries) {
        perror(folder);
        exit(EXIT_FAILURE);
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char path[PATH_CAPACITY];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        sum += visit(path, entry->d_name);
    }
    closedir(entries);
    return sum;
}

static uint64_t file_hash(const char *path, const char *name)
{
    const uint64_t prime = 1099511628211U;
    uint64_t hash = 1;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * prime;
    FILE *stream = fopen(path, "rb");
    for (int byte; stream && (byte = getc(stream)) != EOF;)
        hash = (hash ^ (unsigned)byte) * prime;
    if (stream)
        fclose(stream);
    return hash;
}

uint64_t folder_hash(const char *folder)
{
    return visit_folder(folder, file_hash);
}

static uint64_t remove_file(const char *path, const char *name)
{
    return *name != '.' && unlink(path) == 0;
}

void empty_folder(const char *folder)
{
    visit_folder(folder, remove_file);
}

void make_scratch_folder(char path[PATH_CAPACITY])
{
    const char *parent = getenv("TMPDIR");
    snprintf(path, PATH_CAPACITY, "%s/tenon-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(path)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

void expect(bool holds, const Performance *performance, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s: expected %s; the last error is: %s\n", performance->scenario->title, what,
            performance->context ? tenon_error(performance->context) : "");
    exit(EXIT_FAILURE);
}
