/*
 * Nothing says which sizes, indices and lengths a model accepts, so the interpreter is asked about a few in turn.
 * Then, since a saturated output hides faults before it, gentler inputs are tried until most outputs tell something.
 */
#include "codegen_c/self_test/known_answers.h"

#include <math.h>
#include <string.h>

#include "codegen_c/tolerance.h"
#include "ir/bounds.h"
#include "ir/build.h"
#include "ir/scales.h"
#include "ir/state.h"
#include "lower/simplify.h"
#include "support/number.h"
#include "support/random.h"
#include "support/text.h"
#include "transform/differentiate.h"

enum { CALLS_WITH_STATE = 4, ENOUGH_TELLING_OUTPUTS = 16 };
enum { MOST_INPUTS_VARIED = 6, MOST_INTEGERS_TRIED = 16, MOST_INPUT_ELEMENTS = 1 << 24 };

/* How integers that may be indices or lengths are filled. From ALL_ONES on, each bit makes one input all zeros. */
enum { ZEROS_AND_ONES, BYTES_TOO, ALL_ONES };

typedef struct Recipe {
    int64_t size; /* for every symbolic size, as far as its bounds allow */
    int indices;
    int64_t single;     /* for an input that is one such integer, until ALL_ONES */
    double least, most; /* of other values, where -1 to 1 is the whole range of quantised ones */
} Recipe;

typedef struct Trial {
    const Options *options;
    const Module *model;
    const Function *entry;
    Recipe recipe;
    KnownAnswers answers;
    int64_t telling, elements; /* of the outputs; -1 and 0 if the inputs were refused */
} Trial;

static CallSizes chosen_sizes(Context *ctx, const Function *entry, int64_t wanted)
{
    CallSizes sizes = {0};
    Nodes variables = size_variables(ctx, entry);
    for (int i = 0; i < variables.count; i++) {
        SizeBounds bounds = size_bounds(ctx, entry, variables.at[i]);
        int64_t size = round_up(max_int(wanted, bounds.least), bounds.multiple);
        PUSH(ctx, sizes.vars, variables.at[i]);
        PUSH(ctx, sizes.values, make_index(ctx, min_int(size, bounds.most - (bounds.most % bounds.multiple))));
    }
    return sizes;
}

static bool may_be_indices(Context *ctx, const Trial *trial, const Node *input)
{
    bool is_bytes = dtype_is_integer(dtype_of(input)) && dtype_bytes(dtype_of(input)) == 1;
    return !dtype_is_float(dtype_of(input)) && !find_tensor_scale(ctx, trial->entry, input, &(TensorScale){0}) &&
           (!is_bytes || trial->recipe.indices != ZEROS_AND_ONES);
}

static void fill_indices(Tensor *input, Recipe recipe, int rank_among_such, uint64_t *seed)
{
    bool is_zeros = recipe.indices > ALL_ONES && rank_among_such < MOST_INPUTS_VARIED &&
                    (unsigned)(recipe.indices - ALL_ONES) >> rank_among_such & 1U;
    for (int64_t position = 0; position < input->count; position++) {
        int64_t varied = input->count == 1 ? recipe.single : next_seeded_bits(seed) >> 31;
        tensor_set(input, position, (Scalar){.integer = recipe.indices < ALL_ONES ? varied : !is_zeros});
    }
}

/* Floats have few digits, to keep the file short. A narrower range of integers lies around their zero point. */
static void fill_values(Context *ctx, const Trial *trial, const Node *parameter, Tensor *input, uint64_t *seed)
{
    enum { STEPS = 1000 };
    DType dtype = input->dtype;
    Recipe recipe = trial->recipe;
    double half = dtype_bytes(dtype) == 1 ? -INT8_MIN : -INT16_MIN;
    TensorScale scale = {.zero_point = dtype_is_unsigned(dtype) ? (int64_t)half : 0};
    if (recipe.least > -1)
        find_tensor_scale(ctx, trial->entry, parameter, &scale);
    for (int64_t position = 0; position < input->count; position++) {
        double value = recipe.least + ((recipe.most - recipe.least) * (next_seeded_bits(seed) % STEPS) / STEPS);
        int64_t level = max_int(scale.zero_point + (int64_t)floor(value * half), dtype_lowest(dtype).integer);
        tensor_set(input, position,
                   dtype_is_float(dtype) ? (Scalar){.real = value}
                                         : (Scalar){min_int(level, dtype_highest(dtype).integer)});
    }
}

static TensorVector make_inputs(Context *ctx, const Trial *trial, uint64_t *seed)
{
    CallSizes sizes = chosen_sizes(ctx, trial->entry, trial->recipe.size);
    TensorVector inputs = {0};
    int index_inputs = 0;
    for (int k = 0; k < trial->entry->inputs.count; k++) {
        const Node *parameter = trial->entry->inputs.at[k];
        Ints shape = fixed_shape(ctx, shape_in_caller(ctx, &sizes, shape_of(parameter)));
        if (!shape_is_fixed(shape_of(parameter)) && shape_elements(ctx, shape) > MOST_INPUT_ELEMENTS)
            fail(ctx, TENON_INVALID_INPUT, "the input \"%s\" would be too large", parameter->name);
        Tensor *input = tensor_new(ctx, dtype_of(parameter), shape);
        int size = nodes_find(AS_NODES(sizes.vars), parameter);
        if (size >= 0)
            tensor_set(input, 0, sizes.values.at[size]->value);
        else if (may_be_indices(ctx, trial, parameter))
            fill_indices(input, trial->recipe, index_inputs++, seed);
        else
            fill_values(ctx, trial, parameter, input, seed);
        PUSH(ctx, inputs, input);
    }
    return inputs;
}

/* The elements that a fault would be likely to move: finite, clear of zero, and not at the end of their range. */
static int64_t telling_elements(const Tensor *output)
{
    DType dtype = output->dtype;
    double negligible = 2 * relative_tolerance(dtype) * tolerance_scale(output);
    int64_t count = 0;
    for (int64_t position = 0; position < output->count; position++) {
        Scalar value = tensor_get(output, position);
        if (dtype_is_float(dtype))
            count += isfinite(value.real) && fabs(value.real) > negligible;
        else
            count += dtype == DTYPE_BOOL ||
                     (value.integer != dtype_lowest(dtype).integer && value.integer != dtype_highest(dtype).integer);
    }
    return count;
}

static void interpret_trial(Context *ctx, void *argument)
{
    Trial *trial = argument;
    uint64_t seed = 1;
    TensorVector state = {0};
    int64_t telling = 0, elements = 0;
    for (int call = 0; call < (trial->model->states.count > 0 ? CALLS_WITH_STATE : 1); call++) {
        PUSH(ctx, trial->answers.inputs, make_inputs(ctx, trial, &seed));
        TensorVector outputs = interpret_call(ctx, trial->options, trial->model, LAST(trial->answers.inputs), &state);
        PUSH(ctx, trial->answers.outputs, outputs);
        for (int k = 0; k < outputs.count; k++) {
            telling += telling_elements(outputs.at[k]);
            elements += outputs.at[k]->count;
        }
    }
    trial->telling = telling;
    trial->elements = elements;
}

/* Keeps the better trial. Gives NULL, or why the model refused the inputs, which is no error of the context's. */
static const char *try_recipe(Context *ctx, Trial *best, Recipe recipe)
{
    char earlier_error[ERROR_CAPACITY];
    memcpy(earlier_error, ctx->error, sizeof earlier_error);
    TenonStatus earlier_failure = ctx->last_failure;
    Trial trial = {best->options, best->model, best->entry, recipe, .telling = -1};
    TenonStatus status = protect(ctx, interpret_trial, &trial);
    if (status == TENON_UNSUPPORTED)
        fail(ctx, status, "--self-test takes its outputs from the interpreter, so leave it out: %s", ctx->error);
    if (status != TENON_OK && status != TENON_INVALID_INPUT)
        fail_again(ctx);
    const char *refusal = status == TENON_OK ? NULL : string_printf(ctx, "%s", ctx->error);
    memcpy(ctx->error, earlier_error, sizeof earlier_error);
    ctx->last_failure = earlier_failure;
    if (trial.telling > best->telling || (trial.elements > 0 && best->elements == 0))
        *best = trial;
    return refusal;
}

static int ways_to_fill_indices(const Function *entry)
{
    int count = 0;
    for (int k = 0; k < entry->inputs.count; k++)
        count += !dtype_is_float(dtype_of(entry->inputs.at[k]));
    return count == 0 ? 1 : ALL_ONES + (1 << min_int(count, MOST_INPUTS_VARIED));
}

/* The integers that the entry compares something with, such as the sample rates that it knows. */
static IntVector compared_integers(Context *ctx, const Function *entry)
{
    IntVector integers = {0};
    Known known = {ctx};
    Nodes nodes = entry->form == FORM_GRAPH ? graph_nodes(ctx, entry) : NO_NODES;
    for (int i = 0; i < nodes.count; i++) {
        for (int j = 0; j < 2 && op_has(nodes.at[i]->op, TRAIT_COMPARES); j++) {
            const Node *side = nodes.at[i]->in.at[j];
            bool is_candidate =
                dtype_is_integer(dtype_of(side)) && is_known(&known, side) && type_elements(ctx, side->type) == 1;
            if (is_candidate && integers.count < MOST_INTEGERS_TRIED)
                PUSH(ctx, integers, tensor_get(known_value(&known, side), 0).integer);
        }
    }
    return integers;
}

/* A size of 2 comes first, since with 1 no stride matters. Gives what try_recipe gave for that. */
static const char *try_sizes(Context *ctx, Trial *best, int indices, int64_t single)
{
    static const int64_t sizes[] = {2, 1, 4, 8, 16, 32, 64, 128, 256, 512};
    int count = size_variables(ctx, best->entry).count > 0 ? COUNT_OF(sizes) : 1;
    const char *refusal = try_recipe(ctx, best, (Recipe){sizes[0], indices, single, -1, 1});
    for (int i = 1; i < count && best->elements == 0; i++)
        try_recipe(ctx, best, (Recipe){sizes[i], indices, single, -1, 1});
    return refusal;
}

/* A single integer is likely to be a length, and one of 0 would test little. */
static void find_accepted_inputs(Context *ctx, Trial *best)
{
    const char *first_refusal = try_sizes(ctx, best, ZEROS_AND_ONES, 1);
    IntVector singles = best->telling < 0 ? compared_integers(ctx, best->entry) : (IntVector){0};
    for (int i = 0; i < singles.count && best->telling < 0; i++)
        try_sizes(ctx, best, ZEROS_AND_ONES, singles.at[i]);
    for (int indices = BYTES_TOO; indices < ways_to_fill_indices(best->entry) && best->telling < 0; indices++)
        try_sizes(ctx, best, indices, 1);
    if (best->telling < 0)
        fail(ctx, TENON_INVALID_INPUT,
             "--self-test found no inputs that the model accepts; settle its sizes with --dim, or an input with "
             "--bind. The first that it tried gave: %s",
             first_refusal);
}

KnownAnswers find_known_answers(Context *ctx, const Options *options)
{
    static const double gentler_ranges[][2] = {{-0.1, 0.1}, {0, 1}, {-0.02, 0.02}};
    const Module *model = with_asked_gradients(ctx, options, options->model);
    Trial best = {options, model, entry_without_state(ctx, model), .telling = -1};
    report_progress(options, "interpreting the model for its self-test");
    find_accepted_inputs(ctx, &best);
    for (int i = 0; i < COUNT_OF(gentler_ranges); i++)
        if (best.telling < min_int(ceil_div(best.elements, 2), ENOUGH_TELLING_OUTPUTS))
            try_recipe(ctx, &best,
                       (Recipe){best.recipe.size, best.recipe.indices, best.recipe.single, gentler_ranges[i][0],
                                gentler_ranges[i][1]});
    report_progress(options, NULL);
    return best.answers;
}
