/* Losses and optimisers. */
#include "read/onnx/reduce.h"

enum { CLASS_AXIS = 1 };

static const Node *scores_input(Call *call)
{
    float_input(call, 0);
    return input_of_rank(call, 0, CLASS_AXIS + 1, MAX_RANK);
}

static const Node *labels_input(Call *call, const Node *scores)
{
    Context *ctx = call->ctx;
    const Node *labels = required_input(call, 1);
    Nodes shape = nodes_pick(ctx, shape_of(scores), other_axes(ctx, INTS(CLASS_AXIS), rank_of(scores)));
    if (!dtype_is_integer(dtype_of(labels)) || !shape_equal(ctx, shape_of(labels), shape))
        fail(ctx, TENON_INVALID_INPUT, "the labels must be integers of shape %s, but are %s", shape_text(ctx, shape),
             type_text(ctx, labels->type));
    return make_convert(ctx, labels, DTYPE_I64);
}

/* The score of each label's class. A label out of range stays so, rather than landing in another sample. */
static const Node *labelled_scores(Context *ctx, const Node *scores, const Node *labels)
{
    int rank = rank_of(scores);
    double classes = (double)fixed_size(ctx, shape_of(scores).at[CLASS_AXIS]);
    Ints classes_last = ints_concat(ctx, other_axes(ctx, INTS(CLASS_AXIS), rank), INTS(CLASS_AXIS));
    const Node *flat_scores = merge_axes(ctx, graph_transpose(ctx, scores, classes_last), 0, rank);
    const Node *flat = merge_axes(ctx, labels, 0, rank - 1);
    const Node *row_starts = with_number(ctx, OP_MUL, graph_iota(ctx, DTYPE_I64, shape_of(flat), 0), classes);
    const Node *positions = make_binary(ctx, OP_ADD, row_starts, flat);
    const Node *is_class = with_number(ctx, OP_LT, make_convert(ctx, flat, DTYPE_U64), classes);
    positions = select_where(ctx, is_class, positions, graph_fill_like(ctx, flat, -1));
    return graph_reshape(ctx, graph_gather(ctx, flat_scores, positions, 0), shape_of(labels));
}

static const Node *zero_where(Context *ctx, const Node *condition, const Node *x)
{
    return condition ? select_where(ctx, condition, graph_fill_like(ctx, x, 0), x) : x;
}

static const Node *negative_log_likelihood(Call *call, const Node *log_probabilities)
{
    enum { MEAN, SUM, NONE };
    static const char *const reductions[] = {"mean", "sum", "none", NULL};
    Context *ctx = call->ctx;
    const Node *labels = labels_input(call, log_probabilities), *is_ignored = NULL;
    if (has_attribute(call, "ignore_index")) {
        Scalar ignored = {.integer = int_attribute(call, "ignore_index", 0)};
        is_ignored = graph_binary(ctx, OP_EQ, labels, make_literal(ctx, DTYPE_I64, ignored));
    }
    labels = zero_where(ctx, is_ignored, labels);
    const Node *losses = make_unary(ctx, OP_NEG, labelled_scores(ctx, log_probabilities, labels));
    const Node *weights = graph_fill_like(ctx, losses, 1);
    if (optional_input(call, 2)) {
        weights = graph_gather(ctx, input_of_rank(call, 2, 1, 1), labels, 0);
        losses = make_binary(ctx, OP_MUL, losses, weights);
    }
    losses = zero_where(ctx, is_ignored, losses);

    int reduction = choice_attribute(call, "reduction", reductions);
    if (reduction == NONE)
        return losses;
    Ints axes = ints_range(ctx, 0, rank_of(losses));
    const Node *sum = graph_reduce(ctx, OP_ADD, losses, axes);
    if (reduction == SUM)
        return sum;
    return make_binary(ctx, OP_DIV, sum, graph_reduce(ctx, OP_ADD, zero_where(ctx, is_ignored, weights), axes));
}

const Node *onnx_likelihood_loss(Call *call)
{
    return negative_log_likelihood(call, scores_input(call));
}

const Node *onnx_cross_entropy_loss(Call *call)
{
    const Node *log_probabilities = log_softmax_over(call->ctx, scores_input(call), INTS(CLASS_AXIS));
    give_output(call, 1, log_probabilities);
    return negative_log_likelihood(call, log_probabilities);
}

enum { MAX_MOMENTS = 2 };

/* What an optimiser has for one tensor. It replaces the weights and the moments. */
typedef struct Update {
    const Node *rate, *steps_done; /* at rank 0, in the type of the weights */
    const Node *weights, *gradient, *moments[MAX_MOMENTS];
} Update;

/* `x + factor * y` */
static const Node *add_multiple(Context *ctx, const Node *x, double factor, const Node *y)
{
    return factor == 0 ? x : graph_binary(ctx, OP_ADD, x, with_number(ctx, OP_MUL, y, factor));
}

static void descend(Context *ctx, Update *update, const Node *direction)
{
    update->weights = graph_binary(ctx, OP_SUB, update->weights, graph_binary(ctx, OP_MUL, update->rate, direction));
}

/* After the rate and the step count come all the weights, then all the gradients, then each moment of all. */
static const Node *optimize(Call *call, int moment_count, void (*apply)(Call *call, Update *update))
{
    enum { RATE, STEPS_DONE, FIRST_TENSOR };
    Context *ctx = call->ctx;
    float_input(call, FIRST_TENSOR);
    int count = (int)exact_quotient(call, "the tensors", call->inputs.count - FIRST_TENSOR, 2 + moment_count);
    for (int i = 0; i < count; i++) {
        Update update = {.weights = float_input(call, FIRST_TENSOR + i)};
        update.rate = make_convert(ctx, scalar_input(call, RATE), dtype_of(update.weights));
        update.steps_done = make_convert(ctx, scalar_input(call, STEPS_DONE), dtype_of(update.weights));
        update.gradient = add_multiple(ctx, required_input(call, FIRST_TENSOR + count + i),
                                       float_attribute(call, "norm_coefficient", 0), update.weights);
        for (int m = 0; m < moment_count; m++)
            update.moments[m] = required_input(call, FIRST_TENSOR + (2 + m) * count + i);
        apply(call, &update);
        give_output(call, i, update.weights);
        for (int m = 0; m < moment_count; m++)
            give_output(call, (1 + m) * count + i, update.moments[m]);
    }
    return call->outputs[0];
}

static const Node *over_root(Call *call, const Node *x, const Node *squares)
{
    Context *ctx = call->ctx;
    const Node *root = with_number(ctx, OP_ADD, power_of(ctx, squares, 0.5), float_attribute(call, "epsilon", 1e-6F));
    return graph_binary(ctx, OP_DIV, x, root);
}

static void apply_adagrad(Call *call, Update *update)
{
    Context *ctx = call->ctx;
    const Node *decay = with_number(ctx, OP_MUL, update->steps_done, float_attribute(call, "decay_factor", 0));
    update->rate = make_binary(ctx, OP_DIV, update->rate, with_number(ctx, OP_ADD, decay, 1));
    update->moments[0] = graph_binary(ctx, OP_ADD, update->moments[0], power_of(ctx, update->gradient, 2));
    descend(ctx, update, over_root(call, update->gradient, update->moments[0]));
}

/* `x` after the first step, and 1 in it. */
static const Node *one_at_first(Context *ctx, const Update *update, const Node *x)
{
    return select_where(ctx, with_number(ctx, OP_GT, update->steps_done, 0), x, graph_fill_like(ctx, x, 1));
}

/* 1 - decay^steps, without the cancellation. */
static const Node *bias_of_average(Context *ctx, const Update *update, double decay)
{
    const Node *logarithm = make_unary(ctx, OP_LOG, graph_fill_like(ctx, update->steps_done, decay));
    return make_unary(ctx, OP_NEG, make_unary(ctx, OP_EXPM1, make_binary(ctx, OP_MUL, update->steps_done, logarithm)));
}

static const Node *running_average(Context *ctx, const Node *average, double decay, const Node *x)
{
    return add_multiple(ctx, with_number(ctx, OP_MUL, average, decay), 1 - decay, x);
}

static void apply_adam(Call *call, Update *update)
{
    Context *ctx = call->ctx;
    double alpha = float_attribute(call, "alpha", 0.9F), beta = float_attribute(call, "beta", 0.999F);
    update->moments[0] = running_average(ctx, update->moments[0], alpha, update->gradient);
    update->moments[1] = running_average(ctx, update->moments[1], beta, power_of(ctx, update->gradient, 2));
    const Node *correction = power_of(ctx, bias_of_average(ctx, update, beta), 0.5);
    correction = make_binary(ctx, OP_DIV, correction, bias_of_average(ctx, update, alpha));
    update->rate = make_binary(ctx, OP_MUL, update->rate, one_at_first(ctx, update, correction));
    descend(ctx, update, over_root(call, update->moments[0], update->moments[1]));
    double shrinkage = float_attribute(call, "norm_coefficient_post", 0);
    update->weights = add_multiple(ctx, update->weights, -shrinkage, update->weights);
}

static void apply_momentum(Call *call, Update *update)
{
    static const char *const modes[] = {"standard", "nesterov", NULL};
    Context *ctx = call->ctx;
    require_attribute(call, "alpha");
    require_attribute(call, "beta");
    double alpha = float_attribute(call, "alpha", 0);
    const Node *beta = one_at_first(ctx, update, graph_fill_like(ctx, update->rate, float_attribute(call, "beta", 0)));
    const Node *velocity =
        add_multiple(ctx, graph_binary(ctx, OP_MUL, beta, update->gradient), alpha, update->moments[0]);
    bool looks_ahead = choice_attribute(call, "mode", modes) == 1;
    update->moments[0] = velocity;
    descend(ctx, update, looks_ahead ? add_multiple(ctx, update->gradient, alpha, velocity) : velocity);
}

const Node *onnx_adagrad(Call *call)
{
    return optimize(call, 1, apply_adagrad);
}

const Node *onnx_adam(Call *call)
{
    return optimize(call, 2, apply_adam);
}

const Node *onnx_momentum(Call *call)
{
    return optimize(call, 1, apply_momentum);
}
