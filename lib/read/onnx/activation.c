/* Activation functions. */
#include "read/onnx/activation.h"

static const Node *scaled(Context *ctx, const Node *x, double factor)
{
    return factor == 1 ? x : with_number(ctx, OP_MUL, x, factor);
}

static const Node *hard_sigmoid(Context *ctx, const Node *x, double alpha, double beta)
{
    const Node *line = with_number(ctx, OP_ADD, scaled(ctx, x, alpha), beta);
    return clamped(ctx, line, 0, 1);
}

/* log(1 + exp(x)), arranged so that it cannot overflow. */
static const Node *softplus(Context *ctx, const Node *x)
{
    const Node *small = make_unary(ctx, OP_EXP, make_unary(ctx, OP_NEG, make_unary(ctx, OP_ABS, x)));
    return make_binary(ctx, OP_ADD, with_number(ctx, OP_MAX, x, 0), make_unary(ctx, OP_LOG1P, small));
}

static const Node *elu(Context *ctx, const Node *x, double alpha)
{
    return replace_negatives(ctx, x, scaled(ctx, make_unary(ctx, OP_EXPM1, x), alpha));
}

const Node *onnx_celu(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = float_input(call, 0);
    double alpha = float_attribute(call, "alpha", 1);
    return replace_negatives(ctx, x, scaled(ctx, make_unary(ctx, OP_EXPM1, with_number(ctx, OP_DIV, x, alpha)), alpha));
}

static const Node *apply_bound(Call *call, Op op, const Node *x, const char *name, int position)
{
    if (call->opset >= 11)
        return optional_input(call, position) ? graph_binary(call->ctx, op, x, structural_input(call, position)) : x;
    float_input(call, 0);
    return has_attribute(call, name) ? with_number(call->ctx, op, x, float_attribute(call, name, 0)) : x;
}

const Node *onnx_clip(Call *call)
{
    return apply_bound(call, OP_MIN, apply_bound(call, OP_MAX, required_input(call, 0), "min", 1), "max", 2);
}

const Node *onnx_elu(Call *call)
{
    const Node *x = float_input(call, 0);
    return elu(call->ctx, x, float_attribute(call, "alpha", 1));
}

const Node *onnx_gelu(Call *call)
{
    static const char *const approximations[] = {"none", "tanh", NULL};
    const Node *x = float_input(call, 0);
    return gelu_of(call->ctx, x, choice_attribute(call, "approximate", approximations) != 0);
}

const Node *onnx_hard_sigmoid(Call *call)
{
    const Node *x = float_input(call, 0);
    double alpha = float_attribute(call, "alpha", 0.2f);
    return hard_sigmoid(call->ctx, x, alpha, float_attribute(call, "beta", 0.5f));
}

const Node *onnx_hard_swish(Call *call)
{
    const Node *x = float_input(call, 0);
    return make_binary(call->ctx, OP_MUL, x, hard_sigmoid(call->ctx, x, 1.0 / 6, 0.5));
}

const Node *onnx_leaky_relu(Call *call)
{
    const Node *x = float_input(call, 0);
    return replace_negatives(call->ctx, x, scaled(call->ctx, x, float_attribute(call, "alpha", 0.01f)));
}

const Node *onnx_mish(Call *call)
{
    const Node *x = float_input(call, 0);
    return make_binary(call->ctx, OP_MUL, x, make_unary(call->ctx, OP_TANH, softplus(call->ctx, x)));
}

const Node *onnx_prelu(Call *call)
{
    const Node *x = required_input(call, 0), *slope = input_of_rank(call, 1, 0, rank_of(x));
    bool per_channel = call->opset < 7 && rank_of(slope) == 1 && rank_of(x) > 1;
    int first_axis = per_channel ? 1 : rank_of(x) - rank_of(slope);
    return replace_negatives(call->ctx, x, combine_from_axis(call->ctx, OP_MUL, x, slope, first_axis));
}

const Node *onnx_relu(Call *call)
{
    return with_number(call->ctx, OP_MAX, required_input(call, 0), 0);
}

const Node *onnx_selu(Call *call)
{
    const Node *x = float_input(call, 0);
    double alpha = float_attribute(call, "alpha", call->opset < 6 ? 1.6732f : 1.6732632f);
    double gamma = float_attribute(call, "gamma", call->opset < 6 ? 1.0507f : 1.050701f);
    return scaled(call->ctx, elu(call->ctx, x, alpha), gamma);
}

const Node *onnx_shrink(Call *call)
{
    Context *ctx = call->ctx;
    DType dtype = dtype_of(required_input(call, 0));
    const Node *x = make_convert(ctx, required_input(call, 0), dtype_is_float(dtype) ? dtype : DTYPE_F64);
    double bias = float_attribute(call, "bias", 0), threshold = float_attribute(call, "lambd", 0.5f);
    const Node *upper = select_where(ctx, with_number(ctx, OP_GT, x, threshold), with_number(ctx, OP_SUB, x, bias),
                                     graph_fill_like(ctx, x, 0));
    const Node *lower = with_number(ctx, OP_ADD, x, bias);
    return make_convert(ctx, select_where(ctx, with_number(ctx, OP_LT, x, -threshold), lower, upper), dtype);
}

const Node *onnx_sigmoid(Call *call)
{
    return sigmoid(call->ctx, float_input(call, 0));
}

const Node *onnx_softplus(Call *call)
{
    return softplus(call->ctx, float_input(call, 0));
}

static const Node *softsign(Context *ctx, const Node *x)
{
    return make_binary(ctx, OP_DIV, x, with_number(ctx, OP_ADD, make_unary(ctx, OP_ABS, x), 1));
}

const Node *onnx_softsign(Call *call)
{
    return softsign(call->ctx, float_input(call, 0));
}

const Node *onnx_swish(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = float_input(call, 0);
    return make_binary(ctx, OP_MUL, x, sigmoid(ctx, scaled(ctx, x, float_attribute(call, "alpha", 1))));
}

static const Node *thresholded(Context *ctx, const Node *x, double threshold)
{
    return select_where(ctx, with_number(ctx, OP_GT, x, threshold), x, graph_fill_like(ctx, x, 0));
}

const Node *onnx_thresholded_relu(Call *call)
{
    const Node *x = float_input(call, 0);
    return thresholded(call->ctx, x, float_attribute(call, "alpha", 1));
}

enum { TANH, SIGMOID, RELU, SOFTSIGN, SOFTPLUS, LEAKY_RELU, THRESHOLDED_RELU, ELU, AFFINE, SCALED_TANH, HARD_SIGMOID };

static const struct {
    const char *name;
    int parameters;
    float alpha, beta; /* the defaults */
} named_functions[] = {[TANH] = {"tanh"},
                       [SIGMOID] = {"sigmoid"},
                       [RELU] = {"relu"},
                       [SOFTSIGN] = {"softsign"},
                       [SOFTPLUS] = {"softplus"},
                       [LEAKY_RELU] = {"leakyrelu", 1, 0.01f},
                       [THRESHOLDED_RELU] = {"thresholdedrelu", 1, 1},
                       [ELU] = {"elu", 1, 1},
                       [AFFINE] = {"affine", 2, 1, 0},
                       [SCALED_TANH] = {"scaledtanh", 2, 1, 1},
                       [HARD_SIGMOID] = {"hardsigmoid", 2, 0.2f, 0.5f}};

static Activation named_activation(Context *ctx, const char *name)
{
    for (int i = 0; i < COUNT_OF(named_functions); i++)
        if (string_equal(named_functions[i].name, string_lower(ctx, name)))
            return (Activation){i, named_functions[i].alpha, named_functions[i].beta};
    fail(ctx, TENON_UNSUPPORTED, "the activation \"%.100s\" is not supported", name);
}

const Activation *listed_activations(Call *call, const char *const *defaults, int direction, int directions)
{
    int each = 0, alphas_used = 0, betas_used = 0;
    while (defaults[each])
        each++;
    StringVector names = strings_attribute(call, "activations");
    bool is_rnn_default = each == 1 && names.count == 2; /* which has two, whatever the direction */
    if (names.count > 0 && names.count != each * directions && !is_rnn_default)
        fail(call->ctx, TENON_INVALID_INPUT, "there must be %d activations, but are %d", each * directions,
             names.count);
    const Tensor *alphas = tensor_attribute(call, "activation_alpha", ONNX_FLOATS);
    const Tensor *betas = tensor_attribute(call, "activation_beta", ONNX_FLOATS);
    Activation *all = NEW_ARRAY(call->ctx, Activation, each * directions);
    for (int i = 0; i < each * directions; i++) {
        all[i] = named_activation(call->ctx, names.count > 0 ? names.at[i] : defaults[i % each]);
        int parameters = named_functions[all[i].function].parameters;
        if (parameters > 0 && alphas && alphas_used < alphas->count)
            all[i].alpha = tensor_get_real(alphas, alphas_used++);
        if (parameters > 1 && betas && betas_used < betas->count)
            all[i].beta = tensor_get_real(betas, betas_used++);
    }
    return &all[(ptrdiff_t)direction * each];
}

const Node *apply_activation(Context *ctx, Activation activation, const Node *x)
{
    switch (activation.function) {
    case TANH:
        return make_unary(ctx, OP_TANH, x);
    case SIGMOID:
        return sigmoid(ctx, x);
    case RELU:
        return with_number(ctx, OP_MAX, x, 0);
    case SOFTSIGN:
        return softsign(ctx, x);
    case SOFTPLUS:
        return softplus(ctx, x);
    case LEAKY_RELU:
        return replace_negatives(ctx, x, scaled(ctx, x, activation.alpha));
    case THRESHOLDED_RELU:
        return thresholded(ctx, x, activation.alpha);
    case ELU:
        return elu(ctx, x, activation.alpha);
    case AFFINE:
        return with_number(ctx, OP_ADD, scaled(ctx, x, activation.alpha), activation.beta);
    case SCALED_TANH:
        return scaled(ctx, make_unary(ctx, OP_TANH, scaled(ctx, x, activation.beta)), activation.alpha);
    default:
        return hard_sigmoid(ctx, x, activation.alpha, activation.beta);
    }
}
