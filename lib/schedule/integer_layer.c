#include "schedule/integer_layer.h"

#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "schedule/intrinsics.h"
#include "support/number.h"
#include "support/text.h"

/* The load that `value` converts, if it is of 8 bits. */
static const Node *byte_load(const Node *value)
{
    const Node *load = value->op == OP_CONVERT ? value->in.at[0] : value;
    return load->op == OP_LOAD && (dtype_of(load) == DTYPE_I8 || dtype_of(load) == DTYPE_U8) ? load : NULL;
}

/* Each of the fold's variables, and the last of the stage's, indexes one whole axis. */
static bool are_plain_weights(const IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    const Node *buffer = access_buffer(layer->weights);
    Nodes vars = nodes_join(ctx, AS_NODES(layer->fold.axes), NODES(LAST(access_indices(layer->sums))));
    Nodes sizes = nodes_join(ctx, AS_NODES(layer->fold.extents), NODES(LAST(shape_of(access_buffer(layer->sums)))));
    for (int i = 0; i < vars.count; i++) {
        int axis = nodes_find(access_indices(layer->weights), vars.at[i]);
        if (axis < 0 || shape_of(buffer).at[axis] != sizes.at[i] || !is_literal(sizes.at[i]) || is_int(sizes.at[i], 0))
            return false;
    }
    return dtype_of(buffer) == DTYPE_I8 && rank_of(buffer) == vars.count;
}

static bool match_term(IntegerLayer *layer, const Node *term)
{
    if (term->op != OP_MUL || dtype_of(term) != DTYPE_I32)
        return false;
    const Node *left = term->in.at[0];
    layer->zero = left->op == OP_SUB ? left->in.at[1] : NULL;
    layer->input = byte_load(layer->zero ? left->in.at[0] : left);
    layer->weights = byte_load(term->in.at[1]);
    const Node *zero = layer->zero && layer->zero->op == OP_CONVERT ? layer->zero->in.at[0] : layer->zero;
    bool has_plain_zero = !zero || is_literal(zero) || (zero->op == OP_LOAD && access_indices(zero).count == 0);
    return layer->input && layer->weights && has_plain_zero && are_plain_weights(layer);
}

bool match_integer_layer(IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    const Function *kernel = layer->planner.kernel;
    Nodes stages = statements_of(ctx, kernel->body);
    if (kernel->outputs.count != 1 || calls_in(ctx, kernel).count > 0 || !is_fold_then_elementwise(ctx, kernel))
        return false;
    layer->sums = stages.at[0];
    layer->output = stages.at[1];
    layer->fold = fold_parts(ctx, stored_value(layer->sums));
    layer->inputs.count = layer->arguments.count = 0;
    for (int i = 0; i < kernel->inputs.count; i++) {
        PUSH(ctx, layer->inputs, kernel->inputs.at[i]);
        PUSH(ctx, layer->arguments, kernel->inputs.at[i]);
    }
    return layer->fold.combiner == OP_ADD && is_int(layer->fold.initial, 0) && layer->fold.axes.count > 0 &&
           match_term(layer, layer->fold.term) && !contains(ctx, layer->output, access_buffer(layer->weights)) &&
           access_buffer(layer->input) != access_buffer(layer->weights);
}

const Node *replace_input(IntegerLayer *layer, const Node *old, const Node *argument)
{
    Context *ctx = layer->planner.ctx;
    int position = nodes_find(AS_NODES(layer->inputs), old);
    layer->arguments.at[position] = argument;
    return layer->inputs.at[position] = make_var(ctx, old->name, argument->type);
}

const Node *weights_by_channel(const IntegerLayer *layer)
{
    Context *ctx = layer->planner.ctx;
    Nodes wanted = nodes_join(ctx, NODES(LAST(access_indices(layer->sums))), AS_NODES(layer->fold.axes));
    IntVector order = {0};
    for (int i = 0; i < wanted.count; i++)
        PUSH(ctx, order, nodes_find(access_indices(layer->weights), wanted.at[i]));
    return graph_transpose(ctx, access_buffer(layer->weights), AS_INTS(order));
}

const Node *sum_of_products(Context *ctx, const StageAxes *terms, const Node *left, const Node *right)
{
    const Node *wide = make_convert(ctx, left, DTYPE_I32);
    const Node *term = make_binary(ctx, OP_MUL, wide, make_convert(ctx, right, DTYPE_I32));
    return make_fold(
        ctx, &(Fold){OP_ADD, make_number(ctx, DTYPE_I32, 0), term, make_bool(ctx, true), terms->vars, terms->sizes});
}

void add_output_stage(IntegerLayer *layer, const Node *sum, DType gathered)
{
    Context *ctx = layer->planner.ctx;
    if (gathered == DTYPE_I8)
        sum = without_zero_point(layer, sum);
    const Node *old = make_load(ctx, access_buffer(layer->sums), access_indices(layer->output));
    PUSH(ctx, layer->stages, substitute(ctx, layer->output, NODES(old), NODES(sum)));
}

void use_intrinsic(IntegerLayer *layer, const Node *stage, const char *first, const Node *description,
                   const char *intrinsic, Ints sizes)
{
    Context *ctx = layer->planner.ctx;
    const Function *kernel = layer->planner.kernel;
    const Node *term = fold_parts(ctx, stored_value(description)).term;
    Nodes inputs = NODES(access_buffer(term->in.at[0]->in.at[0]), access_buffer(term->in.at[1]->in.at[0]));
    layer->tile = NEW(ctx, Function);
    *layer->tile = (Function){
        string_printf(ctx, "tile_of_%s", kernel->name),     kernel->origin,     FORM_STAGES, nodes_copy(ctx, inputs),
        nodes_copy(ctx, NODES(access_buffer(description))), .body = description};
    function_set_property(ctx, layer->tile, (Property){PROPERTY_INTRINSIC, intrinsic});
    function_set_property(ctx, layer->tile, (Property){PROPERTY_INTRINSIC_SIZES, ints_join(ctx, sizes, ",")});
    ADD_STEP(&layer->planner, stage, STEP_TENSORIZE, 0, first, layer->tile->name, layer->tile->name);
}

int64_t largest_divisor(int64_t number, int64_t most)
{
    int64_t divisor = max_int(1, min_int(number, most));
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

void unroll_in_parts(Planner *planner, const Node *stage, const char *loop, int64_t length, int64_t most)
{
    int64_t part = largest_divisor(length, most);
    if (part < length && part <= most / 4)
        part = most / 2;
    split_loop(planner, stage, loop, make_index(planner->ctx, length), part, "part");
    ADD_STEP(planner, stage, STEP_UNROLL, 0, loop);
}
