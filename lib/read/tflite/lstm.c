/* UNIDIRECTIONAL_SEQUENCE_LSTM, as a scan. The four gates share each matrix product, side by side. */
#include <math.h>

#include "ir/closure.h"
#include "read/tflite/quantization.h"
#include "read/tflite/sigmoid.h"

/* The operator's inputs. Those from INPUT_WEIGHTS, RECURRENT_WEIGHTS and BIASES on have one for each gate. */
enum { INPUT = 0, INPUT_WEIGHTS = 1, RECURRENT_WEIGHTS = 5, PEEPHOLES = 9, BIASES = 12 };
enum { PROJECTION = 16, HIDDEN = 18, CELL = 19, LAYER_NORMS = 20, INPUT_COUNT = 24 };
enum { OPTION_ACTIVATION, OPTION_CELL_CLIP, OPTION_PROJECTION_CLIP, OPTION_TIME_MAJOR };
enum { ACTIVATION_TANH = 4 };

/* Those that take the logistic function lie together, which is not the operator's order. */
typedef enum Gate { GATE_INPUT, GATE_FORGET, GATE_OUTPUT, GATE_CELL, GATE_COUNT } Gate;
static const int place_among_inputs[GATE_COUNT] = {0, 1, 3, 2};

/* The fraction bits of what goes into a quantised gate, and of what comes out. */
enum { GATE_INPUT_BITS = 12, GATE_OUTPUT_BITS = 15 };

typedef struct Lstm {
    Operation *operation;
    int64_t units;
    const Node *input_weights, *recurrent_weights; /* [depth, GATE_COUNT * units] */
    const Node *bias;
    float clip; /* of the cell, if it is above 0 */
} Lstm;

typedef struct Memory {
    const Node *hidden, *cell;
} Memory;

static const Node *gate_part(const Lstm *lstm, const Node *all, Gate gate)
{
    return slice_along(lstm->operation->ctx, all, 1, gate * lstm->units, 1, lstm->units);
}

static const Node *logistic_parts(const Lstm *lstm, const Node *all)
{
    return slice_along(lstm->operation->ctx, all, 1, 0, 1, GATE_CELL * lstm->units);
}

/* What is built next goes by this word in the names of layers. */
static void begin_part(Context *ctx, const char *word)
{
    Origin *part = arena_copy(ctx, ctx->origin, 1, sizeof *part);
    part->kind = word;
    ctx->origin = part;
}

static Memory float_step(const Lstm *lstm, const Node *x, Memory old)
{
    Context *ctx = lstm->operation->ctx;
    begin_part(ctx, "LSTM_sums");
    const Node *from_input = graph_binary(ctx, OP_ADD, graph_dot(ctx, x, lstm->input_weights), lstm->bias);
    const Node *sums = make_binary(ctx, OP_ADD, from_input, graph_dot(ctx, old.hidden, lstm->recurrent_weights));
    begin_part(ctx, "LSTM_gates");
    const Node *gates = sigmoid(ctx, logistic_parts(lstm, sums));

    begin_part(ctx, "LSTM_cell");
    const Node *candidate = make_unary(ctx, OP_TANH, gate_part(lstm, sums, GATE_CELL));
    const Node *kept = make_binary(ctx, OP_MUL, gate_part(lstm, gates, GATE_FORGET), old.cell);
    const Node *added = make_binary(ctx, OP_MUL, gate_part(lstm, gates, GATE_INPUT), candidate);
    const Node *cell = make_binary(ctx, OP_ADD, kept, added);
    if (lstm->clip > 0)
        cell = with_number(ctx, OP_MAX, with_number(ctx, OP_MIN, cell, lstm->clip), -lstm->clip);

    begin_part(ctx, "LSTM_output");
    const Node *squashed = make_unary(ctx, OP_TANH, cell);
    return (Memory){make_binary(ctx, OP_MUL, squashed, gate_part(lstm, gates, GATE_OUTPUT)), cell};
}

/* Quantised steps. Each product and each sum saturates to 16 bits. */

static const Node *widened(Context *ctx, const Node *x)
{
    return make_convert(ctx, x, DTYPE_I32);
}

static const Node *wide_sum(Context *ctx, const Node *a, const Node *b)
{
    return make_binary(ctx, OP_ADD, widened(ctx, a), widened(ctx, b));
}

static const Node *integer_part(const Lstm *lstm, int32_t value, const char *role)
{
    return graph_integer_constant(lstm->operation->ctx, value, part_name(lstm->operation, role));
}

/* What the input, or the hidden state, adds to every gate. */
static const Node *gate_products(const Lstm *lstm, const Node *x, int position)
{
    Operation *operation = lstm->operation;
    Context *ctx = operation->ctx;
    bool is_input = position == INPUT;
    Quantization source = operand_quantization(operation, position);
    int64_t count = GATE_COUNT * lstm->units;
    FixedScale *scales = NEW_ARRAY(ctx, FixedScale, count);
    for (int64_t i = 0; i < count; i++) {
        int weights = (is_input ? INPUT_WEIGHTS : RECURRENT_WEIGHTS) + place_among_inputs[i / lstm->units];
        double of_sums = (double)source.scale * symmetric_scale(operation, weights);
        scales[i] = checked_scale(ctx, ldexp(of_sums, GATE_INPUT_BITS));
    }
    QuantizedProduct product = {x, zero_point_constant(operation, source, is_input ? "input_zero" : "hidden_zero")};
    product.weights = is_input ? lstm->input_weights : lstm->recurrent_weights;
    product.bias = is_input ? lstm->bias : NULL;
    if (!is_input && dtype_of(lstm->bias) == DTYPE_I64)
        product.bias = graph_scalar(ctx, DTYPE_I64, 0);
    Requantization how = {part_name(operation, is_input ? "input" : "recurrent"), scales, (int)count,
                          .dtype = DTYPE_I16};
    return requantized_sums(ctx, graph_quantized_dot(ctx, product), how);
}

/* The product of two i16 tensors, times `scale`, as the type and at the zero point of `to`. */
static const Node *scaled_product(const Lstm *lstm, Nodes factors, double scale, Quantization to, const char *role)
{
    Context *ctx = lstm->operation->ctx;
    FixedScale fixed = checked_scale(ctx, scale);
    Requantization how = {part_name(lstm->operation, role), &fixed, 1, .dtype = to.dtype};
    how.zero = zero_point_constant(lstm->operation, to, "output_zero");
    const Node *first = widened(ctx, factors.at[0]);
    return graph_requantized(ctx, make_binary(ctx, OP_MUL, first, widened(ctx, factors.at[1])), how);
}

static const Node *in_table_steps(Context *ctx, const Node *sums)
{
    return with_number(ctx, OP_MUL, widened(ctx, sums), SIGMOID_STEPS_PER_UNIT >> GATE_INPUT_BITS);
}

/* The reference takes the cell's scale for the nearest power of two. It rounds ties upwards, as the last halving does.
 */
static const Node *cell_in_table_steps(const Lstm *lstm, const Node *cell, float scale)
{
    enum { LEAST_SHIFT = -30, MOST_SHIFT = 13 };
    Context *ctx = lstm->operation->ctx;
    int shift = (int)lroundf(log2f(scale)) + GATE_INPUT_BITS;
    if (shift < LEAST_SHIFT || shift > MOST_SHIFT)
        fail(ctx, TENON_INVALID_INPUT, "the scale of the cell state must be from 2^%d to 2^%d",
             LEAST_SHIFT - GATE_INPUT_BITS, MOST_SHIFT - GATE_INPUT_BITS);
    int32_t factor = 2 * SIGMOID_STEPS_PER_UNIT >> GATE_INPUT_BITS << max_int(shift, 0);
    const Node *doubled = graph_binary(ctx, OP_MUL, widened(ctx, cell), integer_part(lstm, factor, "tanh_scale"));
    doubled = graph_binary(ctx, OP_SHR, doubled, integer_part(lstm, (int32_t)max_int(-shift, 0), "tanh_shift"));
    return with_number(ctx, OP_SHR, with_number(ctx, OP_ADD, doubled, 1), 1);
}

static const Node *next_cell(const Lstm *lstm, const Node *sums, const Node *gates, const Node *old)
{
    Context *ctx = lstm->operation->ctx;
    Quantization cell = {DTYPE_I16, operand_quantization(lstm->operation, CELL).scale};
    double of_gate = ldexp(1, -GATE_OUTPUT_BITS);
    const Node *candidate = tanh_i16(lstm->operation, in_table_steps(ctx, gate_part(lstm, sums, GATE_CELL)));
    const Node *kept = scaled_product(lstm, NODES(gate_part(lstm, gates, GATE_FORGET), old), of_gate, cell, "forget");
    const Node *added = scaled_product(lstm, NODES(gate_part(lstm, gates, GATE_INPUT), candidate),
                                       of_gate * of_gate / cell.scale, cell, "update");
    const Node *sum = wide_sum(ctx, kept, added);
    if (!(lstm->clip > 0))
        return graph_saturate(ctx, sum, DTYPE_I16);
    int32_t bound = (int32_t)fmin((double)lstm->clip / cell.scale, INT16_MAX);
    sum = graph_binary(ctx, OP_MAX, sum, integer_part(lstm, -bound, "lowest"));
    return make_convert(ctx, graph_binary(ctx, OP_MIN, sum, integer_part(lstm, bound, "highest")), DTYPE_I16);
}

static Memory quantized_step(const Lstm *lstm, const Node *x, Memory old)
{
    Operation *operation = lstm->operation;
    Context *ctx = operation->ctx;
    begin_part(ctx, "LSTM_sums");
    const Node *from_input = gate_products(lstm, x, INPUT);
    const Node *sums =
        graph_saturate(ctx, wide_sum(ctx, from_input, gate_products(lstm, old.hidden, HIDDEN)), DTYPE_I16);
    begin_part(ctx, "LSTM_gates");
    const Node *gates = logistic_i16(operation, in_table_steps(ctx, logistic_parts(lstm, sums)));
    begin_part(ctx, "LSTM_cell");
    const Node *cell = next_cell(lstm, sums, gates, old.cell);

    begin_part(ctx, "LSTM_output");
    Quantization hidden = operand_quantization(operation, HIDDEN);
    const Node *squashed =
        tanh_i16(operation, cell_in_table_steps(lstm, cell, operand_quantization(operation, CELL).scale));
    double scale = ldexp(1, -2 * GATE_OUTPUT_BITS) / hidden.scale;
    return (Memory){scaled_product(lstm, NODES(squashed, gate_part(lstm, gates, GATE_OUTPUT)), scale, hidden, "output"),
                    cell};
}

/* Reading the operator. */

static void refuse_variants(const Operation *operation)
{
    const char *variant = NULL;
    for (int i = PEEPHOLES; i < INPUT_COUNT; i++)
        if (has_operand(operation, i) && (i < BIASES || i >= PROJECTION) && i != HIDDEN && i != CELL)
            variant = i < BIASES ? "peepholes" : i < LAYER_NORMS ? "a projection" : "layer normalisation";
    if (!has_operand(operation, INPUT_WEIGHTS + GATE_INPUT))
        variant = "coupled input and forget gates";
    if (flat_integer(operation->options, OPTION_ACTIVATION, DTYPE_U8) != ACTIVATION_TANH)
        variant = "an activation other than tanh";
    if (variant)
        fail(operation->ctx, TENON_UNSUPPORTED, "an LSTM with %s is not supported; train a plain one", variant);
}

/* This comes before the step is traced, since it gives a value to any of them that is a variable. */
static void name_weights(Operation *operation)
{
    for (int gate = 0; gate < GATE_COUNT; gate++) {
        named_operand(operation, INPUT_WEIGHTS + gate, "input_weights");
        named_operand(operation, RECURRENT_WEIGHTS + gate, "recurrent_weights");
        named_operand(operation, BIASES + gate, "bias");
    }
}

/* The gates' inputs from `first` on, each of this shape, joined along their first axis. */
static const Node *joined_gates(Operation *operation, int first, Ints shape, const char *role)
{
    NodeVector parts = {0};
    for (Gate gate = 0; gate < GATE_COUNT; gate++) {
        PUSH(operation->ctx, parts, operand_of_shape(operation, first + place_among_inputs[gate], shape, role));
        require_types(operation, dtype_of(LAST(parts)) == dtype_of(parts.at[0]));
    }
    return node_name(graph_concat(operation->ctx, AS_NODES(parts), 0), part_name(operation, role));
}

static Lstm read_weights(Operation *operation, int64_t depth, int64_t units)
{
    Context *ctx = operation->ctx;
    Lstm lstm = {operation, units, .clip = flat_float(operation->options, OPTION_CELL_CLIP)};
    const Node *for_input = joined_gates(operation, INPUT_WEIGHTS, INTS(units, depth), "input_weights");
    const Node *for_hidden = joined_gates(operation, RECURRENT_WEIGHTS, INTS(units, units), "recurrent_weights");
    lstm.input_weights = graph_transpose(ctx, for_input, INTS(1, 0));
    lstm.recurrent_weights = graph_transpose(ctx, for_hidden, INTS(1, 0));
    lstm.bias = joined_gates(operation, BIASES, INTS(units), "bias");
    return lstm;
}

static void check_types(const Lstm *lstm, DType input, Memory memory)
{
    bool is_float = input == DTYPE_F32;
    DType weights = is_float ? DTYPE_F32 : DTYPE_I8;
    DType bias = is_float ? DTYPE_F32 : input == DTYPE_I8 ? DTYPE_I32 : DTYPE_I64;
    require_types(lstm->operation,
                  (is_float || input == DTYPE_I8 || input == DTYPE_I16) && dtype_of(lstm->input_weights) == weights &&
                      dtype_of(lstm->recurrent_weights) == weights && dtype_of(lstm->bias) == bias &&
                      dtype_of(memory.hidden) == input && dtype_of(memory.cell) == (is_float ? input : DTYPE_I16));
}

/* Between [batch, time, depth] and [time, batch, depth], unless the model has the latter. */
static const Node *swap_unless_time_major(const Operation *operation, const Node *x)
{
    Context *ctx = operation->ctx;
    if (flat_flag(operation->options, OPTION_TIME_MAJOR))
        return x;
    if (size_along(ctx, x, 0) == 1 || size_along(ctx, x, 1) == 1)
        return graph_reshape(ctx, x, nodes_pick(ctx, shape_of(x), INTS(1, 0, 2)));
    return graph_transpose(ctx, x, INTS(1, 0, 2));
}

/* Takes the hidden state, the cell and one input. Gives the next two, and the hidden state again as the output. */
static const Node *step_function(Operation *operation, const Node *sequence, Memory first)
{
    Context *ctx = operation->ctx;
    Trace trace = open_trace(ctx);
    Lstm lstm = read_weights(operation, size_along(ctx, sequence, 2), size_along(ctx, first.hidden, 1));
    check_types(&lstm, dtype_of(sequence), first);
    Memory old = {make_var(ctx, "hidden", first.hidden->type)};
    old.cell = make_var(ctx, "cell", first.cell->type);
    const Node *x = make_var(ctx, "x", step_type(ctx, sequence->type, 0));
    const Origin *whole = ctx->origin;
    Memory next = (dtype_of(x) == DTYPE_F32 ? float_step : quantized_step)(&lstm, x, old);
    ctx->origin = whole;
    return close_trace(ctx, &trace, part_name(operation, "step"), NODES(old.hidden, old.cell, x),
                       NODES(next.hidden, next.cell, next.hidden));
}

const Node *tflite_lstm(Operation *operation)
{
    Context *ctx = operation->ctx;
    refuse_variants(operation);
    const Node *sequence = swap_unless_time_major(operation, operand_of_rank(operation, INPUT, 3, 3));
    name_weights(operation);
    Ints shape =
        INTS(size_along(ctx, sequence, 1), size_along(ctx, operand_of_rank(operation, INPUT_WEIGHTS, 2, 2), 0));
    Memory first = {variable_operand(operation, HIDDEN, shape, "hidden")};
    first.cell = variable_operand(operation, CELL, shape, "cell");

    Scan scan = {shape_of(sequence).at[0], step_function(operation, sequence, first), NODES(first.hidden, first.cell),
                 NODES(sequence)};
    Nodes results = results_of(ctx, graph_scan(ctx, scan));
    update_operand(operation, HIDDEN, results.at[0]);
    update_operand(operation, CELL, results.at[1]);
    return swap_unless_time_major(operation, results.at[2]);
}
