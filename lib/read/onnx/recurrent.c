/* RNN, GRU and LSTM. The input's part of every gate is one product before the loop, which adds the state's part. */
#include "ir/arith.h"
#include "read/onnx/activation.h"
#include "read/onnx/scope.h"
#include "read/onnx/sizes.h"

enum { X, WEIGHTS, RECURRENCE, BIAS, LENGTHS, INITIAL_STATES, PEEPHOLES = 7 };

typedef struct Cell Cell;

typedef struct CellKind {
    int gates, states;
    const char *activations[4]; /* the defaults, ending in NULL */
    Nodes (*step)(const Cell *cell, const Node *from_input, Nodes states);
} CellKind;

/* One direction of a layer. */
struct Cell {
    Context *ctx;
    const CellKind *kind;
    int64_t hidden;
    const Activation *activations;
    bool clips, couples_gates, resets_last;
    double clip;
    const Node *recurrence;                  /* [hidden, gates * hidden] */
    const Node *gate_weights, *new_weights;  /* of a GRU that resets first: the two parts of that */
    const Node *recurrence_bias, *peepholes; /* or NULL */
};

static const Node *gates_of(const Cell *cell, const Node *all, int first, int count)
{
    return slice_along(cell->ctx, all, rank_of(all) - 1, first * cell->hidden, 1, count * cell->hidden);
}

static const Node *plus(Context *ctx, const Node *a, const Node *b_or_null)
{
    return b_or_null ? graph_binary(ctx, OP_ADD, a, b_or_null) : a;
}

static const Node *times(Context *ctx, const Node *a, const Node *b)
{
    return graph_binary(ctx, OP_MUL, a, b);
}

static const Node *complement(Context *ctx, const Node *x)
{
    return make_binary(ctx, OP_SUB, graph_fill_like(ctx, x, 1), x);
}

static const Node *activate(const Cell *cell, int activation, const Node *x)
{
    if (cell->clips)
        x = clamped(cell->ctx, x, -cell->clip, cell->clip);
    return apply_activation(cell->ctx, cell->activations[activation], x);
}

static Nodes rnn_step(const Cell *cell, const Node *from_input, Nodes states)
{
    Context *ctx = cell->ctx;
    const Node *sum = plus(ctx, graph_dot(ctx, states.at[0], cell->recurrence), from_input);
    return nodes_copy(ctx, NODES(activate(cell, 0, sum)));
}

static Nodes gru_step(const Cell *cell, const Node *from_input, Nodes states)
{
    enum { UPDATE, RESET, NEW };
    Context *ctx = cell->ctx;
    const Node *h = states.at[0];
    const Node *from_state =
        plus(ctx, graph_dot(ctx, h, cell->resets_last ? cell->recurrence : cell->gate_weights), cell->recurrence_bias);
    const Node *gates[2];
    for (int gate = UPDATE; gate <= RESET; gate++)
        gates[gate] =
            activate(cell, 0, plus(ctx, gates_of(cell, from_state, gate, 1), gates_of(cell, from_input, gate, 1)));
    const Node *kept = cell->resets_last ? times(ctx, gates[RESET], gates_of(cell, from_state, NEW, 1))
                                         : graph_dot(ctx, times(ctx, gates[RESET], h), cell->new_weights);
    const Node *candidate = activate(cell, 1, plus(ctx, kept, gates_of(cell, from_input, NEW, 1)));
    const Node *next = plus(ctx, times(ctx, complement(ctx, gates[UPDATE]), candidate), times(ctx, gates[UPDATE], h));
    return nodes_copy(ctx, NODES(next));
}

static const Node *lstm_gate(const Cell *cell, const Node *sums, int gate, const Node *c)
{
    const Node *peep = cell->peepholes ? times(cell->ctx, gates_of(cell, cell->peepholes, gate, 1), c) : NULL;
    return activate(cell, 0, plus(cell->ctx, gates_of(cell, sums, gate, 1), peep));
}

static Nodes lstm_step(const Cell *cell, const Node *from_input, Nodes states)
{
    enum { INPUT, OUTPUT, FORGET, NEW };
    Context *ctx = cell->ctx;
    const Node *sums = plus(ctx, graph_dot(ctx, states.at[0], cell->recurrence), from_input), *c = states.at[1];
    const Node *input = lstm_gate(cell, sums, INPUT, c);
    const Node *forget = cell->couples_gates ? complement(ctx, input) : lstm_gate(cell, sums, FORGET, c);
    c = plus(ctx, times(ctx, forget, c), times(ctx, input, activate(cell, 1, gates_of(cell, sums, NEW, 1))));
    const Node *h = times(ctx, lstm_gate(cell, sums, OUTPUT, c), apply_activation(ctx, cell->activations[2], c));
    return nodes_copy(ctx, NODES(h, c));
}

/* Takes the states, the input's part of the gates, and perhaps which rows are still within their lengths. */
static Nodes cell_step(Call *call, const void *state, Nodes arguments)
{
    Context *ctx = call->ctx;
    const Cell *cell = state;
    int count = cell->kind->states;
    Nodes next = cell->kind->step(cell, arguments.at[count], arguments);
    const Node *output = next.at[0];
    if (arguments.count > count + 1) {
        for (int i = 0; i < count; i++)
            next = nodes_replace(ctx, next, i, select_where(ctx, LAST(arguments), next.at[i], arguments.at[i]));
        output = select_where(ctx, LAST(arguments), output, graph_fill_like(ctx, output, 0));
    }
    return wants_output(call, 0) ? nodes_join(ctx, next, NODES(output)) : next;
}

static void check_shape(Call *call, int position, Nodes shape)
{
    const Node *input = optional_input(call, position);
    if (!input || shape_equal(call->ctx, shape_of(input), shape))
        return;
    if (rank_of(input) == shape.count) { /* Symbolic sizes may be made one, or else get their own advice. */
        expect_same_sizes(call->sizes, shape_of(input), shape);
        fixed_shape(call->ctx, nodes_join(call->ctx, shape_of(input), shape));
    }
    fail(call->ctx, TENON_INVALID_INPUT, "input %d (\"%s\") must have the shape %s, but is %s", position,
         call->node->inputs.at[position], shape_text(call->ctx, shape), type_text(call->ctx, input->type));
}

static void check_shapes(Call *call, const Cell *cell, const Node *x, int direction_count, bool is_batch_first)
{
    Context *ctx = call->ctx;
    const Node *directions = make_index(ctx, direction_count), *batch = shape_of(x).at[1];
    const Node *hidden = make_index(ctx, cell->hidden), *gates = make_index(ctx, cell->kind->gates * cell->hidden);
    required_input(call, WEIGHTS);
    check_shape(call, WEIGHTS, NODES(directions, gates, shape_of(x).at[2]));
    check_shape(call, RECURRENCE, NODES(directions, gates, hidden));
    check_shape(call, BIAS, NODES(directions, index_affine(ctx, gates, 2, 0)));
    check_shape(call, LENGTHS, NODES(batch));
    for (int i = 0; i < cell->kind->states; i++)
        check_shape(call, INITIAL_STATES + i,
                    is_batch_first ? NODES(batch, directions, hidden) : NODES(directions, batch, hidden));
    if (cell->kind->states == 2)
        check_shape(call, PEEPHOLES, NODES(directions, make_index(ctx, 3 * cell->hidden)));
}

/* One direction's part of an input, without that axis; or NULL. */
static const Node *directed_input(Call *call, int position, int axis, int direction)
{
    const Node *input = position < call->inputs.count ? call->inputs.at[position] : NULL;
    return input ? element_along(call->ctx, input, axis, direction) : NULL;
}

/* Gives the cell its weights, and returns the input's part of the gates for every step. */
static const Node *prepare_direction(Call *call, Cell *cell, const Node *x, int direction)
{
    Context *ctx = call->ctx;
    int gates = cell->kind->gates;
    cell->recurrence = graph_transpose(ctx, directed_input(call, RECURRENCE, 0, direction), INTS(1, 0));
    if (cell->kind->step == gru_step) {
        cell->gate_weights = gates_of(cell, cell->recurrence, 0, 2);
        cell->new_weights = gates_of(cell, cell->recurrence, 2, 1);
    }
    cell->peepholes = cell->kind->states == 2 ? directed_input(call, PEEPHOLES, 0, direction) : NULL;
    const Node *biases = directed_input(call, BIAS, 0, direction), *bias = NULL;
    if (biases) {
        const Node *second = gates_of(cell, biases, gates, gates);
        cell->recurrence_bias = cell->resets_last ? second : NULL;
        bias = plus(ctx, gates_of(cell, biases, 0, gates), cell->resets_last ? NULL : second);
    }
    const Node *weights = graph_transpose(ctx, directed_input(call, WEIGHTS, 0, direction), INTS(1, 0));
    /* A single step has no axis of time, so that its product joins the layer that uses it. */
    const Node *rows = is_int(shape_of(x).at[0], 1) ? merge_axes(ctx, x, 0, 2) : x;
    const Node *sums = plus(ctx, graph_dot(ctx, rows, weights), bias);
    return rows == x ? sums : with_unit_axes(ctx, sums, INTS(0));
}

/* Gives the last states, and then the output of every step if that is wanted. */
static Nodes run_direction(Call *call, Cell cell, const Node *x, int direction, bool is_reversed, bool is_batch_first)
{
    Context *ctx = call->ctx;
    const Node *length = shape_of(x).at[0], *batch = shape_of(x).at[1], *lengths = optional_input(call, LENGTHS);
    const Node *zeros = graph_fill(ctx, make_number(ctx, dtype_of(x), 0), NODES(batch, make_index(ctx, cell.hidden)));
    NodeVector states = {0}, sequences = {0};
    for (int i = 0; i < cell.kind->states; i++) {
        const Node *initial = directed_input(call, INITIAL_STATES + i, is_batch_first, direction);
        PUSH(ctx, states, node_name(initial ? initial : graph_fill_like(ctx, zeros, 0), i == 0 ? "hidden" : "cell"));
    }
    PUSH(ctx, sequences, node_name(prepare_direction(call, &cell, x, direction), "gates"));
    if (lengths) {
        lengths = with_unit_axes(ctx, lengths, INTS(1));
        const Node *steps = graph_iota(ctx, dtype_of(lengths), NODES(length, batch, make_index(ctx, 1)), 0);
        PUSH(ctx, sequences, graph_binary(ctx, OP_LT, steps, lengths));
    }
    Nodes results =
        build_steps(call, (Steps){length, AS_NODES(states), AS_NODES(sequences), is_reversed, cell_step, &cell});
    for (int i = 0; i < states.count && lengths; i++)
        results = nodes_replace(ctx, results, i,
                                select_where(ctx, with_number(ctx, OP_GT, lengths, 0), results.at[i], zeros));
    return results;
}

static const Node *recurrent_layer(Call *call, Cell cell)
{
    enum { FORWARD, REVERSE, BOTH };
    static const char *const direction_names[] = {"forward", "reverse", "bidirectional", NULL};
    Context *ctx = call->ctx;
    int way = choice_attribute(call, "direction", direction_names), directions = way == BOTH ? 2 : 1;
    bool is_batch_first = call->opset >= 14 && flag_attribute(call, "layout", false);
    if (call->opset < 7)
        skip_attribute(call, "output_sequence"); /* The node's outputs say the same. */
    float_input(call, X);
    const Node *x = move_axis(ctx, input_of_rank(call, X, 3, 3), is_batch_first, 0);
    const Node *hidden = shape_of(input_of_rank(call, RECURRENCE, 3, 3)).at[2];
    cell.hidden = int_attribute(call, "hidden_size", fixed_size(ctx, hidden));
    check_range(call, "hidden_size", INTS(cell.hidden), 1, MAX_SETTING);
    cell.clips = has_attribute(call, "clip");
    cell.clip = float_attribute(call, "clip", 0);
    check_shapes(call, &cell, x, directions, is_batch_first);

    int states = cell.kind->states;
    NodeVector parts[3] = {{0}};
    for (int direction = 0; direction < directions; direction++) {
        cell.activations = listed_activations(call, cell.kind->activations, direction, directions);
        Nodes results = run_direction(call, cell, x, direction, way == REVERSE || direction == 1, is_batch_first);
        for (int i = 0; i < results.count; i++)
            PUSH(ctx, parts[i], results.at[i]);
    }
    for (int i = 0; i < states; i++)
        give_output(call, 1 + i, stack_along(ctx, AS_NODES(parts[i]), is_batch_first));
    if (!wants_output(call, 0))
        return NULL;
    const Node *y = stack_along(ctx, AS_NODES(parts[states]), 1);
    return is_batch_first ? move_axis(ctx, y, 2, 0) : y;
}

const Node *onnx_rnn(Call *call)
{
    static const CellKind kind = {1, 1, {"Tanh"}, rnn_step};
    return recurrent_layer(call, (Cell){call->ctx, &kind});
}

const Node *onnx_gru(Call *call)
{
    static const CellKind kind = {3, 1, {"Sigmoid", "Tanh"}, gru_step};
    bool resets_last = int_attribute(call, "linear_before_reset", 0) != 0;
    return recurrent_layer(call, (Cell){call->ctx, &kind, .resets_last = resets_last});
}

const Node *onnx_lstm(Call *call)
{
    static const CellKind kind = {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step};
    return recurrent_layer(call,
                           (Cell){call->ctx, &kind, .couples_gates = flag_attribute(call, "input_forget", false)});
}
