/* If, Loop and Scan; and Gradient, which likewise makes a function of some nodes. */
#include "ir/closure.h"
#include "read/onnx/scope.h"
#include "read/onnx/sizes.h"

static const char *part_name(const Call *call, const char *part)
{
    return string_printf(call->ctx, "%s_%s", string_lower(call->ctx, call->node->op_type), part);
}

static Nodes first_nodes(Nodes list, int count)
{
    return (Nodes){list.at, count};
}

static void require_tensors(const Call *call, Nodes values)
{
    for (int i = 0; i < values.count; i++) {
        require_tensor(call->ctx, values.at[i], "the values of a branch or a loop that stays in the program");
        if (has_data_size(call->ctx, call->data_sizes, values.at[i]))
            refuse_data_size(call->ctx);
    }
}

static const Node *only_element(const Call *call, const Node *value, DType dtype, const char *what)
{
    Context *ctx = call->ctx;
    if (!is_tensor(value) || dtype_of(value) != dtype || shape_long_axes(ctx, shape_of(value)).count > 0)
        fail(ctx, TENON_INVALID_INPUT, "%s must be one %s, but is %s", what, type_text(ctx, scalar_type(ctx, dtype)),
             type_text(ctx, value->type));
    return graph_reshape(ctx, value, NO_NODES);
}

static const Node *as_condition(const Call *call, const Node *value)
{
    return only_element(call, value, DTYPE_BOOL, "the condition");
}

static bool is_known_true(const Call *call, const Node *condition)
{
    const Tensor *value = known_value(call->known, condition);
    return value && tensor_get(value, 0).integer;
}

/* Fails so that the model is read again if the inputs that decide `value` have samples. */
static _Noreturn void need_known(const Call *call, const Node *value, const char *what)
{
    *call->needed = value;
    fail(call->ctx, TENON_UNSUPPORTED,
         "%s must be known at compile time; fix the inputs or sizes that decide it, with --bind, --shape or --dim",
         what);
}

/* If. */

typedef struct Branch {
    Call *call;
    const OnnxGraph *graph;
    Nodes results;
} Branch;

static void build_branch(Context *ctx, void *argument)
{
    Branch *branch = argument;
    branch->results = build_subgraph(branch->call, branch->graph, NO_NODES);
    if (branch->results.count != branch->call->node->outputs.count)
        fail(ctx, TENON_INVALID_INPUT, "a branch has %d outputs, but must have %d", branch->results.count,
             branch->call->node->outputs.count);
}

/* False if the branch is ill-formed. One that is merely unsupported fails, unless the condition can become known. */
static bool try_branch(Branch *branch, const Node *condition)
{
    Call *call = branch->call;
    TenonStatus status = protect(call->ctx, build_branch, branch);
    bool may_fit_later = call->sizes->same[0] || call->sizes->hopes.count > 0;
    if (status == TENON_OK || (status == TENON_INVALID_INPUT && !may_fit_later))
        return status == TENON_OK;
    if (!*call->needed)
        *call->needed = condition;
    fail_again(call->ctx);
}

/* The results, but a run-time error if `is_wrong`: that makes the index of a gather pass the end. */
static Nodes unless_wrong(const Call *call, Nodes results, const Node *is_wrong)
{
    Context *ctx = call->ctx;
    require_tensors(call, results);
    const Node *index = make_convert(ctx, is_wrong, DTYPE_I32);
    for (int i = 0; i < results.count; i++)
        results =
            nodes_replace(ctx, results, i, graph_gather(ctx, with_unit_axes(ctx, results.at[i], INTS(0)), index, 0));
    return results;
}

static Nodes choose_at_run_time(Call *call, const Node *condition, Branch then, Branch otherwise)
{
    Context *ctx = call->ctx;
    Trace trace = open_trace(ctx);
    bool then_fits = try_branch(&then, condition), otherwise_fits = try_branch(&otherwise, condition);
    if (!then_fits && !otherwise_fits)
        fail_again(ctx);
    /* A model may have a branch for each shape of its input, and only one of them fits the shape at hand. */
    if (!then_fits)
        return unless_wrong(call, otherwise.results, condition);
    if (!otherwise_fits)
        return unless_wrong(call, then.results, make_unary(ctx, OP_NOT, condition));
    for (int i = 0; i < then.results.count; i++)
        if (!is_tensor(then.results.at[i]) || !type_equal(ctx, then.results.at[i]->type, otherwise.results.at[i]->type))
            need_known(call, condition, "the branches give sequences or differ in shape, so the condition");
    require_tensors(call, then.results);
    const Node *if_true = close_trace(ctx, &trace, part_name(call, "then"), NO_NODES, then.results);
    const Node *if_false = close_trace(ctx, &trace, part_name(call, "else"), NO_NODES, otherwise.results);
    return results_of(ctx, graph_switch(ctx, condition, NODES(if_false, if_true)));
}

const Node *onnx_if(Call *call)
{
    const Node *condition = as_condition(call, required_input(call, 0));
    Branch then = {call, graph_attribute(call, "then_branch")};
    Branch otherwise = {call, graph_attribute(call, "else_branch")};
    if (!known_value(call->known, condition))
        return give_outputs(call, choose_at_run_time(call, condition, then, otherwise));
    Branch *taken = is_known_true(call, condition) ? &then : &otherwise;
    build_branch(call->ctx, taken);
    return give_outputs(call, taken->results);
}

/* Scans. */

static void check_carries(const Call *call, Nodes before, Nodes after)
{
    Context *ctx = call->ctx;
    require_tensors(call, after);
    if (after.count < before.count)
        fail(ctx, TENON_INVALID_INPUT, "the body must give its %d carried values", before.count);
    for (int i = 0; i < before.count; i++)
        if (!type_equal(ctx, before.at[i]->type, after.at[i]->type))
            fail(ctx, TENON_UNSUPPORTED, "a carried value that changes from %s to %s is not supported",
                 type_text(ctx, before.at[i]->type), type_text(ctx, after.at[i]->type));
}

Nodes build_steps(Call *call, Steps steps)
{
    Context *ctx = call->ctx;
    require_tensors(call, nodes_join(ctx, steps.carries, steps.sequences));
    bool is_single = is_int(steps.length, 1);
    Trace trace = open_trace(ctx);
    Nodes arguments = is_single ? steps.carries : renew_variables(ctx, steps.carries);
    for (int i = 0; i < steps.sequences.count; i++) {
        const Node *sequence = steps.sequences.at[i];
        const Type *type = step_type(ctx, sequence->type, 0);
        const Node *step = is_single ? graph_reshape(ctx, sequence, type->shape) : make_var(ctx, sequence->name, type);
        arguments = nodes_join(ctx, arguments, NODES(step));
    }
    Nodes results = steps.step(call, steps.state, arguments);
    check_carries(call, steps.carries, results);
    if (!is_single) {
        const Node *body = close_trace(ctx, &trace, part_name(call, "step"), arguments, results);
        return results_of(
            ctx, graph_scan(ctx, (Scan){steps.length, body, steps.carries, steps.sequences, steps.is_reversed}));
    }
    for (int i = steps.carries.count; i < results.count; i++)
        results = nodes_replace(ctx, results, i, with_unit_axes(ctx, results.at[i], INTS(0)));
    return results;
}

typedef struct ScanForm {
    const OnnxGraph *body;
    int carries;
    Ints input_axes, input_directions, output_axes, output_directions;
} ScanForm;

static Nodes scan_step(Call *call, const void *state, Nodes arguments)
{
    return build_subgraph(call, ((const ScanForm *)state)->body, arguments);
}

static const Node *in_direction(Context *ctx, const Node *sequence, int64_t is_backward)
{
    if (!is_backward)
        return sequence;
    const Node *length = shape_of(sequence).at[0];
    return stretch_along(ctx, sequence, 0, index_affine(ctx, length, 1, -1), -1, length);
}

static Nodes scan_operands(Call *call, const void *state, Nodes operands)
{
    Context *ctx = call->ctx;
    const ScanForm *form = state;
    NodeVector sequences = {0};
    for (int i = 0; i < form->input_axes.count; i++) {
        const Node *input = operands.at[form->carries + i];
        input = move_axis(ctx, input, checked_axis(ctx, form->input_axes.at[i], rank_of(input)), 0);
        PUSH(ctx, sequences, in_direction(ctx, input, form->input_directions.at[i]));
    }
    Nodes results = build_steps(call, (Steps){shape_of(sequences.at[0]).at[0], first_nodes(operands, form->carries),
                                              AS_NODES(sequences), false, scan_step, form});
    for (int i = 0; i < form->output_axes.count; i++) {
        const Node *output = in_direction(ctx, results.at[form->carries + i], form->output_directions.at[i]);
        output = move_axis(ctx, output, 0, checked_axis(ctx, form->output_axes.at[i], rank_of(output)));
        results = nodes_replace(ctx, results, form->carries + i, output);
    }
    return results;
}

static Ints one_for_each(Call *call, const char *name, int count)
{
    return sized_attribute(call, name, ints_repeat(call->ctx, 0, count), count);
}

const Node *onnx_scan(Call *call)
{
    bool has_batch = call->opset < 9;
    if (has_batch && optional_input(call, 0))
        fail(call->ctx, TENON_UNSUPPORTED, "sequence_lens is not supported; export the model with opset 9 or newer");
    Nodes operands = remaining_inputs(call, has_batch);
    require_tensors(call, operands);
    int inputs = (int)count_attribute(call, "num_scan_inputs");
    check_range(call, "num_scan_inputs", INTS(inputs), 1, operands.count);
    ScanForm form = {graph_attribute(call, "body"), operands.count - inputs};
    int outputs = (int)max_int(form.body->outputs.count - form.carries, 0);
    form.input_axes = one_for_each(call, "scan_input_axes", inputs);
    form.input_directions = one_for_each(call, has_batch ? "directions" : "scan_input_directions", inputs);
    form.output_axes = one_for_each(call, "scan_output_axes", outputs);
    form.output_directions = one_for_each(call, "scan_output_directions", outputs);
    check_range(call, "directions", ints_concat(call->ctx, form.input_directions, form.output_directions), 0, 1);
    if (!has_batch)
        return give_outputs(call, scan_operands(call, &form, operands));
    for (int i = 0; i < operands.count; i++)
        input_of_rank(call, 1 + i, 1, MAX_RANK);
    const Node *batch = shape_of(operands.at[0]).at[0];
    return give_outputs(call, build_steps(call, (Steps){batch, NO_NODES, operands, false, scan_operands, &form}));
}

/* Loop. */

typedef struct LoopForm {
    Call *call;
    const OnnxGraph *body;
    const Node *limit, *condition; /* the limit may be NULL */
    const Node *length;            /* the limit as a size, if it is one */
    Nodes carries, results;
} LoopForm;

/* Gives the next condition, the next carries, and one step of each further output. */
static Nodes loop_step(const LoopForm *loop, const Node *step, Nodes carries)
{
    Context *ctx = loop->call->ctx;
    Nodes inputs = nodes_join(ctx, NODES(step, graph_scalar(ctx, DTYPE_BOOL, true)), carries);
    Nodes outputs = build_subgraph(loop->call, loop->body, inputs);
    return nodes_replace(ctx, outputs, 0, as_condition(loop->call, outputs.at[0]));
}

static Nodes counted_step(Call *call, const void *state, Nodes arguments)
{
    Nodes outputs = loop_step(state, LAST(arguments), first_nodes(arguments, arguments.count - 1));
    if (!is_known_true(call, outputs.at[0]))
        fail(call->ctx, TENON_UNSUPPORTED, "the loop may end early");
    return nodes_from(outputs, 1);
}

static void loop_as_scan(Context *ctx, void *argument)
{
    LoopForm *loop = argument;
    const Node *length = loop->length;
    const Node *steps = graph_iota(ctx, DTYPE_I64, NODES(length), 0);
    loop->results = build_steps(loop->call, (Steps){length, loop->carries, NODES(steps), false, counted_step, loop});
}

static void loop_as_while(Context *ctx, void *argument)
{
    enum { STEP, GOES_ON, CARRIES };
    LoopForm *loop = argument;
    require_tensors(loop->call, loop->carries);
    Nodes first = nodes_join(ctx, NODES(graph_scalar(ctx, DTYPE_I64, 0), loop->condition), loop->carries);

    Trace trace = open_trace(ctx);
    Nodes slots = renew_variables(ctx, first);
    const Node *goes_on = slots.at[GOES_ON];
    if (loop->limit)
        goes_on = make_binary(ctx, OP_AND, goes_on, make_binary(ctx, OP_LT, slots.at[STEP], loop->limit));
    const Node *test = close_trace(ctx, &trace, part_name(loop->call, "test"), slots, NODES(goes_on));

    trace = open_trace(ctx);
    slots = renew_variables(ctx, first);
    Nodes outputs = loop_step(loop, slots.at[STEP], nodes_from(slots, CARRIES));
    Nodes next =
        nodes_join(ctx, NODES(with_number(ctx, OP_ADD, slots.at[STEP], 1)), first_nodes(outputs, slots.count - 1));
    check_carries(loop->call, slots, next);
    const Node *body = close_trace(ctx, &trace, part_name(loop->call, "step"), slots, next);
    loop->results = nodes_from(results_of(ctx, graph_while(ctx, test, body, first)), CARRIES);
}

static bool takes_step(const LoopForm *loop, const Node *condition, int step)
{
    Call *call = loop->call;
    const Tensor *limit = loop->limit ? known_value(call->known, loop->limit) : NULL;
    if (limit && step >= tensor_get(limit, 0).integer)
        return false;
    const Node *unknown = loop->limit && !limit ? loop->limit : known_value(call->known, condition) ? NULL : condition;
    if (unknown)
        need_known(call, unknown, "shapes in this loop depend on its steps, so their number");
    if (step == MAX_UNROLLED_STEPS && is_known_true(call, condition))
        fail(call->ctx, TENON_UNSUPPORTED, "more than %d steps are not supported in a loop whose shapes change",
             MAX_UNROLLED_STEPS);
    return is_known_true(call, condition);
}

static Nodes unrolled_loop(const LoopForm *loop)
{
    Context *ctx = loop->call->ctx;
    int carried = loop->carries.count, stacked = loop->body->outputs.count - 1 - carried;
    NodeVector *steps = NEW_ARRAY(ctx, NodeVector, stacked);
    Nodes results = loop->carries;
    const Node *condition = loop->condition;
    for (int step = 0; takes_step(loop, condition, step); step++) {
        Nodes outputs = loop_step(loop, graph_scalar(ctx, DTYPE_I64, step), results);
        condition = outputs.at[0];
        results = first_nodes(nodes_from(outputs, 1), carried);
        for (int i = 0; i < stacked; i++)
            PUSH(ctx, steps[i], outputs.at[1 + carried + i]);
    }
    for (int i = 0; i < stacked; i++)
        results = nodes_join(ctx, results, NODES(stack_along(ctx, AS_NODES(steps[i]), 0)));
    return results;
}

/* NULL if it depends on data, or is so large that it only stands for "no limit". */
static const Node *trip_length(Call *call, const Node *limit)
{
    const Tensor *value = known_value(call->known, limit);
    if (!value) {
        const Node *size = size_in(call, limit);
        return size && range_of(call->ctx, call->sizes->facts, size).low >= 0 ? size : NULL;
    }
    int64_t count = tensor_get(value, 0).integer;
    return count <= MAX_SETTING ? make_index(call->ctx, max_int(count, 0)) : NULL;
}

const Node *onnx_loop(Call *call)
{
    Context *ctx = call->ctx;
    const Node *limit = optional_input(call, 0), *condition = optional_input(call, 1);
    LoopForm loop = {call, graph_attribute(call, "body")};
    loop.limit = limit ? only_element(call, limit, DTYPE_I64, "the trip count") : NULL;
    loop.condition = condition ? as_condition(call, condition) : graph_scalar(ctx, DTYPE_BOOL, true);
    loop.length = limit ? trip_length(call, loop.limit) : NULL;
    loop.carries = remaining_inputs(call, 2);
    if (loop.body->outputs.count <= loop.carries.count)
        fail(ctx, TENON_INVALID_INPUT, "the body must give a condition and %d carried values", loop.carries.count);

    /* Only building the body shows whether its shapes stay the same. If not, unrolling reports what is wrong. */
    bool is_counted = loop.length && is_known_true(call, loop.condition);
    bool stacks = call->node->outputs.count > loop.carries.count;
    bool is_rolled = (is_counted && protect(ctx, loop_as_scan, &loop) == TENON_OK) ||
                     (!stacks && protect(ctx, loop_as_while, &loop) == TENON_OK);
    *call->needed = NULL;
    return give_outputs(call, is_rolled ? loop.results : unrolled_loop(&loop));
}

/* Gradient. */

const Node *onnx_gradient(Call *call)
{
    Context *ctx = call->ctx;
    require_attribute(call, "xs");
    require_attribute(call, "y");
    StringVector varied = strings_attribute(call, "xs"), others = strings_attribute(call, "zs"), names = {0};
    for (int i = 0; i < varied.count + others.count; i++)
        PUSH(ctx, names, i < varied.count ? varied.at[i] : others.at[i - varied.count]);
    Nodes arguments = remaining_inputs(call, 0);
    if (arguments.count != names.count)
        fail(ctx, TENON_INVALID_INPUT, "there must be an input for each of the %d names in xs and zs", names.count);
    require_tensors(call, arguments);

    Trace trace = open_trace(ctx);
    Nodes parameters = renew_variables(ctx, arguments);
    const Node *y = rebuild_with(call, names, parameters, string_attribute(call, "y", ""));
    require_tensors(call, NODES(y));
    const Node *function = close_trace(ctx, &trace, part_name(call, "function"), parameters, NODES(y));
    Nodes operands = nodes_join(ctx, nodes_join(ctx, NODES(function), arguments), NODES(graph_fill_like(ctx, y, 1)));
    Ints positions = ints_range(ctx, 0, varied.count);
    const Node *vjp = node_make(ctx, (Node){.op = OP_VJP, .in = operands, .attributes = &positions});
    return give_outputs(call, nodes_from(results_of(ctx, vjp), 1));
}
