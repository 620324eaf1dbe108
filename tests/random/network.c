/*
 * A network grows a layer at a time, and each is tried in the interpreter. It is kept only if its values stay near 1,
 * so that rounding errors stay far below the tolerance.
 */
#include "tests/random/network.h"

#include <math.h>

#include "ir/verify.h"
#include "support/text.h"
#include "tests/random/layers.h"

static const Tensor *random_tensor(Builder *b, DType dtype, Ints shape, double low, double high)
{
    Tensor *tensor = tensor_new(b->ctx, dtype, shape);
    for (int64_t position = 0; position < tensor->count; position++) {
        if (dtype_is_float(dtype))
            tensor_set(tensor, position, (Scalar){.real = random_real(b->random, low, high)});
        else
            tensor_set(tensor, position, (Scalar){.integer = random_between(b->random, (int64_t)low, (int64_t)high)});
    }
    return tensor;
}

const Node *random_constant(Builder *b, DType dtype, Ints shape, double low, double high)
{
    return graph_constant(b->ctx, random_tensor(b, dtype, shape, low, high), "weights");
}

const Node *random_input(Builder *b, DType dtype, Ints shape, double low, double high)
{
    Context *ctx = b->ctx;
    const char *name = string_printf(ctx, "input_%d", b->inputs.count);
    const Node *input = make_var(ctx, name, tensor_type(ctx, dtype, shape_from_ints(ctx, shape)));
    PUSH(ctx, b->inputs, input);
    PUSH(ctx, b->samples, random_tensor(b, dtype, shape, low, high));
    return input;
}

const Node *random_operand(Builder *b, DType dtype, Ints shape, double low, double high)
{
    return (one_in(b->random, 2) ? random_input : random_constant)(b, dtype, shape, low, high);
}

int64_t random_channels(Builder *b)
{
    return random_among(b->random, INTS(1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 8, 11, 12, 13, 16, 16, 17, 19, 23, 24, 31, 32, 32,
                                        37, 48, 53, 64, 67, 71));
}

Ints random_permutation(Builder *b, int count)
{
    int64_t *order = NEW_ARRAY(b->ctx, int64_t, count);
    for (int i = 0; i < count; i++) {
        int j = random_below(b->random, i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    return (Ints){order, count};
}

Ints sizes_of(Builder *b, const Node *x)
{
    return fixed_shape(b->ctx, shape_of(x));
}

int64_t *changeable_sizes(Builder *b, const Node *x)
{
    return arena_copy(b->ctx, sizes_of(b, x).at, (size_t)rank_of(x), sizeof(int64_t));
}

const Node *reshaped(Builder *b, const Node *x, Ints shape)
{
    return graph_reshape(b->ctx, x, shape_from_ints(b->ctx, shape));
}

const Node *with_scalar(Builder *b, Op op, const Node *x, double scalar)
{
    return make_binary(b->ctx, op, x, graph_fill_like(b->ctx, x, scalar));
}

typedef struct LayerKind {
    const char *name;
    int frequency;
    Layer *add;
} LayerKind;

/* A plain convolutional network, which is what the tuned schedules are for, has only the first few kinds. */
enum { PLAIN_KINDS = 7 };

static const LayerKind layer_kinds[] = {
    {"conv", 24, add_conv},
    {"residual", 5, add_residual_block},
    {"branches", 4, add_branches},
    {"pool", 7, add_pool},
    {"global_pool", 2, add_global_pool},
    {"gate", 2, add_gate},
    {"dense", 5, add_dense},
    {"matmul", 4, add_matmul},
    {"attention", 2, add_attention},
    {"softmax", 4, add_softmax},
    {"layer_norm", 2, add_layer_norm},
    {"batch_norm", 2, add_batch_norm},
    {"activation", 3, add_activation},
    {"arithmetic", 4, add_arithmetic},
    {"reduce", 3, add_reduce},
    {"slice", 3, add_slice},
    {"pad", 3, add_pad},
    {"gather", 2, add_gather},
    {"concat", 2, add_concat},
    {"reshape", 3, add_reshape},
    {"transpose", 3, add_transpose},
    {"broadcast", 2, add_broadcast},
    {"mask", 2, add_mask},
    {"integers", 2, add_integers},
};

static const LayerKind *random_layer_kind(Random *random, bool is_plain)
{
    int total = 0;
    for (int i = 0; i < (is_plain ? PLAIN_KINDS : COUNT_OF(layer_kinds)); i++)
        total += layer_kinds[i].frequency;
    const LayerKind *kind = layer_kinds;
    for (int drawn = random_below(random, total); drawn >= kind->frequency; kind++)
        drawn -= kind->frequency;
    return kind;
}

static Ints random_input_shape(Builder *b, bool is_plain, int64_t most_elements)
{
    for (;;) {
        int rank = (int)random_among(b->random, INTS(0, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5));
        IntVector shape = {0};
        for (int axis = 0; axis < rank; axis++) {
            if (axis == 0 && rank > 2)
                PUSH(b->ctx, shape, random_among(b->random, INTS(1, 1, 1, 2)));
            else if (axis <= 1)
                PUSH(b->ctx, shape, one_in(b->random, 4) ? random_among(b->random, INTS(1, 3)) : random_channels(b));
            else
                PUSH(b->ctx, shape, random_between(b->random, 1, one_in(b->random, rank - 2) ? 40 : 9));
        }
        if (rank > 0 && one_in(b->random, 80))
            shape.at[random_below(b->random, rank)] = 0;
        if (shape_elements(b->ctx, AS_INTS(shape)) <= most_elements && (rank == 4 || !is_plain))
            return AS_INTS(shape);
    }
}

/* The operations that one element of a tensor takes. */
static int64_t work_per_element(Builder *b, const Node *node)
{
    if (node->op == OP_WINDOW)
        return shape_elements(b->ctx, node_ints(node, ATTR_SIZES));
    if (node->op == OP_DOT)
        return LAST(sizes_of(b, node->in.at[0]));
    if (node->op == OP_CONV)
        return shape_elements(b->ctx, (Ints){sizes_of(b, node->in.at[1]).at, rank_of(node) - 1});
    return 1;
}

static int64_t work_of(Builder *b, Nodes results)
{
    Nodes order = graph_order(b->ctx, results);
    int64_t work = 0;
    for (int i = 0; i < order.count; i++)
        work += type_elements(b->ctx, order.at[i]->type) * work_per_element(b, order.at[i]);
    return work;
}

const Module *module_with_results(Builder *b, Nodes results)
{
    StringVector names = {0};
    for (int k = 0; k < results.count; k++)
        PUSH(b->ctx, names, string_printf(b->ctx, "output_%d", k));
    return module_of(b->ctx, graph_function(b->ctx, "network", AS_NODES(b->inputs), results, names.at));
}

/* A small result is mostly what is left of a cancellation, but a long softmax is small by nature. */
static bool is_tame(Builder *b, const LayerKind *kind, const Node *y)
{
    const Module *module = module_with_results(b, NODES(y));
    const Tensor *value = eval_function(b->ctx, module, module_entry(module), b->samples).at[0];
    double largest = 0;
    for (int64_t position = 0; position < value->count; position++) {
        double element = tensor_get_real(value, position);
        largest = isnan(element) ? INFINITY : fmax(largest, fabs(element));
    }
    return value->count == 0 || (largest >= (kind->add == add_softmax ? 0.01 : 0.1) && largest <= 10);
}

/* Most layers follow the last; some start a branch from an earlier one. Returns the layer's name if it was kept. */
static const char *try_layer(Builder *b, bool is_plain, int64_t most_work)
{
    Context *ctx = b->ctx;
    const LayerKind *kind = random_layer_kind(b->random, is_plain);
    const Node *x = one_in(b->random, 12) ? b->earlier.at[random_below(b->random, b->earlier.count)] : LAST(b->earlier);
    const char *name = string_printf(ctx, "%s_%d", kind->name, b->earlier.count);
    const Origin *outer = ctx->origin;
    Origin origin = {.node = name, .kind = kind->name, .position = b->earlier.count};
    Builder before = *b;

    ctx->origin = arena_copy(ctx, &origin, 1, sizeof origin);
    const Node *y = kind->add(b, x);
    ctx->origin = outer;
    if (!y || nodes_find(AS_NODES(b->earlier), y) >= 0 || rank_of(y) > 6 ||
        work_of(b, nodes_join(ctx, AS_NODES(b->earlier), NODES(y))) > most_work || !is_tame(b, kind, y)) {
        *b = before;
        return NULL;
    }
    PUSH(ctx, b->earlier, node_name(y, name));
    return kind->name;
}

/* The last layer, the ends of other branches, and now and then something that needs no computing or is there twice. */
static Nodes random_results(Builder *b)
{
    Context *ctx = b->ctx;
    NodeVector results = {0};
    for (int i = b->earlier.count - 1; i >= 0; i--) {
        bool is_used = nodes_find(graph_order(ctx, AS_NODES(results)), b->earlier.at[i]) >= 0;
        if (!is_used || one_in(b->random, 12))
            PUSH(ctx, results, b->earlier.at[i]);
    }
    for (int i = 0; i < b->extras.count; i++)
        if (!one_in(b->random, 3))
            PUSH(ctx, results, b->extras.at[i]);
    if (one_in(b->random, 15)) {
        const Node *again = results.at[random_below(b->random, results.count)];
        PUSH(ctx, results, again);
    }
    if (one_in(b->random, 15))
        PUSH(ctx, results, random_constant(b, DTYPE_F32, INTS(2, 3), -1, 1));
    if (one_in(b->random, 15))
        random_input(b, DTYPE_F32, INTS(3), -1, 1); /* that nothing reads */
    return nodes_pick(ctx, AS_NODES(results), random_permutation(b, results.count));
}

Network random_network(Context *ctx, uint64_t seed)
{
    enum { MOST_TRIES = 60 };
    Builder builder = {ctx, &(Random){seed}}, *b = &builder;
    bool is_plain = one_in(b->random, 3);
    int64_t most_work = one_in(b->random, is_plain ? 3 : 2) ? SMALL_WORK : 50 * SMALL_WORK;
    const Node *input = random_input(b, DTYPE_F32, random_input_shape(b, is_plain, most_work / 200), -1, 1);
    PUSH(ctx, b->earlier, input);

    Text summary = {ctx};
    text_add(&summary, type_text(ctx, input->type));
    int64_t layer_count = random_between(b->random, 1, 8);
    for (int tries = 0; tries < MOST_TRIES && b->earlier.count <= layer_count; tries++) {
        const char *name = try_layer(b, is_plain, most_work);
        if (name)
            text_printf(&summary, " %s", name);
    }
    Nodes results = random_results(b);
    const Module *module = module_with_results(b, results);
    verify_module(ctx, module, TENON_INTERNAL_ERROR);
    return (Network){module, b->samples, text_string(&summary), work_of(b, results)};
}
