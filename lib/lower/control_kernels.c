/*
 * Each kernel holds only the loop or the branches, and invokes the functions that do the work. It takes what they
 * capture as inputs, and hands them views of its own tensors. No output of an invoke overlaps another argument.
 */
#include "lower/control_kernels.h"

#include "graph/results.h"
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/closure.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

typedef struct Builder {
    Context *ctx;
    const Options *options;
    const Module *module;
    Nodes results;                /* of the operation */
    NodeVector arguments, inputs; /* the tensors that it reads, and the kernel's variable for each */
    NodeVector scalars;           /* those that it uses; the kernel takes their variables */
    NodeVector outputs;
    const char *name, *summary;
    bool suits_device;
    int64_t multiply_adds; /* of one step, if the kernel will hold its layers itself */
} Builder;

static const char *suffixed(Context *ctx, const Node *variable, const char *suffix)
{
    return string_printf(ctx, "%s_%s", variable->name ? variable->name : "value", suffix);
}

static const Node *input_for(Builder *builder, const Node *value, const char *name)
{
    Context *ctx = builder->ctx;
    if (!is_tensor(value)) {
        PUSH(ctx, builder->scalars, value);
        return value;
    }
    if (nodes_find(AS_NODES(builder->arguments), value) < 0) {
        PUSH(ctx, builder->arguments, value);
        PUSH(ctx, builder->inputs, make_var(ctx, name ? name : value->name, value->type));
    }
    return builder->inputs.at[nodes_find(AS_NODES(builder->arguments), value)];
}

/* For the next of the operation's results. */
static const Node *add_output(Builder *builder, const char *name)
{
    const Node *output = make_var(builder->ctx, name, builder->results.at[builder->outputs.count]->type);
    PUSH(builder->ctx, builder->outputs, output);
    return output;
}

static const Function *function_of(const Builder *builder, const Node *closure)
{
    return module_find(builder->module, closure->text);
}

static Nodes with_captures(Builder *builder, const Node *closure, Nodes own)
{
    Nodes parameters = nodes_from(function_of(builder, closure)->inputs, own.count);
    for (int i = 0; i < closure->in.count; i++)
        own = nodes_join(builder->ctx, own, NODES(input_for(builder, closure->in.at[i], parameters.at[i]->name)));
    return own;
}

static void add_invoke(Builder *builder, NodeVector *block, const Node *closure, Nodes inputs, Nodes outputs)
{
    Context *ctx = builder->ctx;
    const Function *callee = function_of(builder, closure);
    Nodes arguments = nodes_join(ctx, with_captures(builder, closure, inputs), outputs);
    PUSH(ctx, *block, invoke_with_scratch(ctx, callee, arguments));
}

static const Node *add_allocation(Context *ctx, NodeVector *block, const char *name, const Type *type)
{
    PUSH(ctx, *block, make_unary(ctx, OP_ALLOCATE, make_var(ctx, name, type)));
    return LAST(*block)->in.at[0];
}

/* `base` holds tensors of this type one after another. Gives the one at `position`. */
static const Node *add_view(Context *ctx, NodeVector *block, const char *name, const Type *type, const Node *base,
                            const Node *position)
{
    const Node *offset = index_op(ctx, OP_MUL, position, shape_product(ctx, type->shape));
    PUSH(ctx, *block, make_op(ctx, OP_VIEW, NODES(make_var(ctx, name, type), base, offset)));
    return LAST(*block)->in.at[0];
}

/* Branches. */

static const Node *invoke_arm(Builder *builder, const Node *arm)
{
    NodeVector block = {0};
    add_invoke(builder, &block, arm, NO_NODES, AS_NODES(builder->outputs));
    return make_seq(builder->ctx, AS_NODES(block));
}

static const Node *switch_body(Builder *builder, const Node *node)
{
    Context *ctx = builder->ctx;
    DType dtype = dtype_of(node->in.at[0]);
    bool is_if = dtype == DTYPE_BOOL;
    const Node *index = load_only_element(ctx, input_for(builder, node->in.at[0], is_if ? "condition" : "choice"));
    Nodes arms = nodes_from(node->in, 1);
    if ((uint64_t)arms.count - 1 > (uint64_t)dtype_highest(dtype).integer)
        arms.count = (int)dtype_highest(dtype).integer + 1;
    for (int i = 0; i < builder->results.count; i++)
        add_output(builder, function_of(builder, arms.at[0])->outputs.at[i]->name);
    Text names = {ctx};
    NodeVector invokes = {0};
    for (int i = 0; i < arms.count; i++) {
        text_printf(&names, "%s%s", i > 0 ? ", " : "", arms.at[i]->text);
        PUSH(ctx, invokes, invoke_arm(builder, arms.at[i]));
    }
    if (is_if && arms.count == 2) {
        builder->name = string_printf(ctx, "if_%s", arms.at[1]->text);
        builder->summary =
            string_printf(ctx, "Calls %s if the condition holds, and otherwise %s", arms.at[1]->text, arms.at[0]->text);
        return make_op(ctx, OP_IF, NODES(index, invokes.at[1], invokes.at[0]));
    }
    builder->name = string_printf(ctx, "switch_%s", arms.at[0]->text);
    builder->summary = string_printf(ctx, "Calls one of %s, by a choice that is clamped", text_string(&names));
    const Node *body = LAST(invokes);
    for (int i = arms.count - 2; i >= 0; i--)
        body =
            make_op(ctx, OP_IF, NODES(make_binary(ctx, OP_LE, index, make_number(ctx, dtype, i)), invokes.at[i], body));
    return body;
}

/* Carries. Each has two slots, which the steps read and write in turn, so only its first and last values are copied. */

typedef struct Carries {
    Nodes variables; /* the body's, for their names */
    NodeVector starts, pairs;
} Carries;

static const Node *copy_tensor(Context *ctx, const Node *to, const Node *to_slot, const Node *from,
                               const Node *from_slot, const Node *elements)
{
    NodeVector block = {0};
    const Node *i = make_index_var(ctx, "i");
    const Node *sides[] = {to, from};
    const Node *slots[] = {to_slot, from_slot};
    const Node *positions[2];
    for (int side = 0; side < 2; side++) {
        const Type *flat = tensor_type(ctx, dtype_of(to), NODES(elements));
        if (rank_of(sides[side]) != 1)
            sides[side] = add_view(ctx, &block, sides[side]->name, flat, sides[side], make_index(ctx, 0));
        positions[side] = index_op(ctx, OP_ADD, index_op(ctx, OP_MUL, slots[side], elements), i);
    }
    const Node *store = make_store(ctx, sides[0], NODES(positions[0]), make_load(ctx, sides[1], NODES(positions[1])));
    PUSH(ctx, block, make_loops(ctx, NODES(i), NODES(elements), store));
    return make_seq(ctx, AS_NODES(block));
}

static Carries start_carries(Builder *builder, NodeVector *block, const Node *body, Nodes values)
{
    Context *ctx = builder->ctx;
    Carries carries = {function_of(builder, body)->inputs};
    const Node *zero = make_index(ctx, 0);
    if (values.count > 0)
        PUSH(ctx, *block,
             make_named(ctx, OP_NOTE, "Each step reads one half of a pair, and writes the other.", NO_NODES));
    for (int i = 0; i < values.count; i++) {
        const Node *variable = carries.variables.at[i];
        const Node *elements = shape_product(ctx, shape_of(values.at[i]));
        const Type *both = tensor_type(ctx, dtype_of(values.at[i]), NODES(index_affine(ctx, elements, 2, 0)));
        PUSH(ctx, carries.starts, input_for(builder, values.at[i], suffixed(ctx, variable, "start")));
        PUSH(ctx, carries.pairs, add_allocation(ctx, block, suffixed(ctx, variable, "pair"), both));
        const Node *copy = copy_tensor(ctx, LAST(carries.pairs), zero, LAST(carries.starts), zero, elements);
        PUSH(ctx, *block, copy);
        add_output(builder, suffixed(ctx, variable, "end"));
    }
    return carries;
}

static Nodes view_carries(Context *ctx, NodeVector *block, const Carries *carries, const Node *slot, const char *suffix)
{
    NodeVector views = {0};
    for (int i = 0; i < carries->pairs.count; i++) {
        const Node *variable = carries->variables.at[i];
        const char *name = suffix ? suffixed(ctx, variable, suffix) : variable->name;
        PUSH(ctx, views, add_view(ctx, block, name, carries->starts.at[i]->type, carries->pairs.at[i], slot));
    }
    return AS_NODES(views);
}

static void finish_carries(Builder *builder, NodeVector *block, const Carries *carries, const Node *slot)
{
    Context *ctx = builder->ctx;
    for (int i = 0; i < carries->pairs.count; i++) {
        const Node *output = builder->outputs.at[i];
        const Node *elements = shape_product(ctx, shape_of(output));
        PUSH(ctx, *block, copy_tensor(ctx, output, make_index(ctx, 0), carries->pairs.at[i], slot, elements));
    }
}

static const Node *while_body(Builder *builder, const Node *node)
{
    Context *ctx = builder->ctx;
    const Node *condition = node->in.at[0], *body = node->in.at[1];
    builder->name = string_printf(ctx, "while_%s", body->text);
    builder->summary = string_printf(ctx, "Repeats %s while %s holds", body->text, condition->text);
    NodeVector block = {0}, step = {0};
    Carries carries = start_carries(builder, &block, body, nodes_from(node->in, 2));
    const Node *half = add_allocation(ctx, &block, "half", tensor_type(ctx, DTYPE_U8, NO_NODES));
    const Node *goes_on = add_allocation(ctx, &block, "goes_on", tensor_type(ctx, DTYPE_BOOL, NO_NODES));
    PUSH(ctx, block, make_store(ctx, half, NO_NODES, make_number(ctx, DTYPE_U8, 0)));
    add_invoke(builder, &block, condition, AS_NODES(carries.starts), NODES(goes_on));

    const Node *slot = make_convert(ctx, make_load(ctx, half, NO_NODES), DTYPE_INDEX);
    const Node *other = index_affine(ctx, slot, -1, 1);
    Nodes now = view_carries(ctx, &step, &carries, slot, NULL);
    Nodes next = view_carries(ctx, &step, &carries, other, "next");
    add_invoke(builder, &step, body, now, next);
    add_invoke(builder, &step, condition, next, NODES(goes_on));
    PUSH(ctx, step, make_store(ctx, half, NO_NODES, make_convert(ctx, other, DTYPE_U8)));
    PUSH(ctx, block, make_binary(ctx, OP_WHILE, make_load(ctx, goes_on, NO_NODES), make_seq(ctx, AS_NODES(step))));
    finish_carries(builder, &block, &carries, slot);
    return make_seq(ctx, AS_NODES(block));
}

/* Steps along an axis. */

typedef struct Iteration {
    const Node *position;
    NodeVector before, after; /* the statements around the work */
    NodeVector inputs, outputs;
} Iteration;

/* The part of `whole` at this iteration: a view if its elements lie together, and otherwise a copy. */
static const Node *part_of(Context *ctx, Iteration *iteration, const Node *whole, int axis, const char *name,
                           bool is_output)
{
    const Type *type = tensor_type(ctx, dtype_of(whole), nodes_without(ctx, shape_of(whole), axis));
    if (is_int(shape_product(ctx, (Nodes){shape_of(whole).at, axis}), 1))
        return add_view(ctx, &iteration->before, name, type, whole, iteration->position);
    const Node *part = add_allocation(ctx, &iteration->before, name, type);
    NodeVector outer = {0};
    for (int i = 0; i < rank_of(whole); i++)
        PUSH(ctx, outer, i == axis ? iteration->position : make_index_var(ctx, "i"));
    Nodes inner = nodes_without(ctx, AS_NODES(outer), axis);
    const Node *copy = is_output ? make_store(ctx, whole, AS_NODES(outer), make_load(ctx, part, inner))
                                 : make_store(ctx, part, inner, make_load(ctx, whole, AS_NODES(outer)));
    copy = make_loops(ctx, inner, type->shape, copy);
    PUSH(ctx, *(is_output ? &iteration->after : &iteration->before), copy);
    return part;
}

/* Adds a part of each operand to the iteration's inputs, and a part of each further result to its outputs. */
static void add_parts(Builder *builder, Iteration *iteration, Mapping mapping)
{
    Context *ctx = builder->ctx;
    const Function *body = function_of(builder, mapping.body);
    for (int i = 0; i < mapping.operands.count; i++) {
        const Node *variable = body->inputs.at[iteration->inputs.count];
        const Node *whole = input_for(builder, mapping.operands.at[i], suffixed(ctx, variable, "all"));
        const Node *part = part_of(ctx, iteration, whole, (int)mapping.in_axes.at[i], variable->name, false);
        PUSH(ctx, iteration->inputs, part);
    }
    for (int i = 0; i < mapping.out_axes.count; i++) {
        const Node *variable = body->outputs.at[iteration->outputs.count];
        const Node *whole = add_output(builder, suffixed(ctx, variable, "all"));
        const Node *part = part_of(ctx, iteration, whole, (int)mapping.out_axes.at[i], variable->name, true);
        PUSH(ctx, iteration->outputs, part);
    }
}

static const Node *scan_body(Builder *builder, const Node *node)
{
    Context *ctx = builder->ctx;
    Scan scan = scan_parts(node);
    const Node *length = input_for(builder, scan.length, NULL);
    builder->name = string_printf(ctx, "scan_%s", scan.body->text);
    builder->summary = string_printf(ctx, "Runs %s for %s steps%s", scan.body->text, size_text(ctx, length),
                                     scan.is_reversed ? ", from the last to the first" : "");
    NodeVector block = {0};
    Carries carries = start_carries(builder, &block, scan.body, scan.carries);
    const Node *step = make_index_var(ctx, "step"), *two = make_index(ctx, 2);
    Iteration iteration = {scan.is_reversed ? index_op(ctx, OP_SUB, index_affine(ctx, length, 1, -1), step) : step};
    const Node *slot = index_op(ctx, OP_FLOOR_MOD, step, two);
    Nodes now = view_carries(ctx, &iteration.before, &carries, slot, NULL);
    Nodes next = view_carries(ctx, &iteration.before, &carries, index_affine(ctx, slot, -1, 1), "next");
    for (int i = 0; i < now.count; i++) {
        PUSH(ctx, iteration.inputs, now.at[i]);
        PUSH(ctx, iteration.outputs, next.at[i]);
    }
    add_parts(builder, &iteration,
              (Mapping){length, scan.body, scan.sequences, ints_repeat(ctx, 0, scan.sequences.count),
                        ints_repeat(ctx, 0, builder->results.count - now.count)});
    add_invoke(builder, &iteration.before, scan.body, AS_NODES(iteration.inputs), AS_NODES(iteration.outputs));
    PUSH(ctx, block, make_loops(ctx, NODES(step), NODES(length), make_seq(ctx, AS_NODES(iteration.before))));
    const Node *steps = index_op(ctx, OP_MAX, length, make_index(ctx, 0));
    finish_carries(builder, &block, &carries, index_op(ctx, OP_FLOOR_MOD, steps, two));
    return make_seq(ctx, AS_NODES(block));
}

/* Maps. */

/* Whether one work-item can do all that a function does. */
static bool suits_work_item(const Builder *builder, const Function *function)
{
    Context *ctx = builder->ctx;
    StringVector callees = callee_names(ctx, function);
    if (function->form != FORM_GRAPH)
        return is_for_device(ctx, builder->options, function) && callees.count == 0 && function->schedule.count == 0 &&
               !has_bound_loops(ctx, function->body) && find_nodes(ctx, function->body, OP_WHILE).count == 0;
    for (int i = 0; i < callees.count; i++) {
        const Function *callee = module_find(builder->module, callees.at[i]);
        if (callee->form == FORM_GRAPH || !suits_work_item(builder, callee))
            return false;
    }
    return true;
}

/* A device has no calls and no memory plan, so the body's layers are invoked one by one, on buffers of their own. */
static void add_layers(Builder *builder, Iteration *iteration, const Node *closure)
{
    Context *ctx = builder->ctx;
    const Function *graph = function_of(builder, closure);
    Nodes arguments = with_captures(builder, closure, AS_NODES(iteration->inputs));
    Function instance = {.form = FORM_GRAPH};
    NodeVector effects = {0};
    instance.results = instantiate(ctx, graph, arguments, &effects);
    Rewriter buffers = {ctx};
    for (int i = 0; i < instance.results.count; i++)
        map_put(ctx, &buffers.done, without_reshapes(instance.results.at[i]), iteration->outputs.at[i]);
    Map results = results_of_calls(ctx, &instance);
    Nodes calls = calls_in(ctx, &instance);
    for (int i = 0; i < calls.count; i++) {
        Nodes operands = nodes_join(ctx, calls.at[i]->in, *(const Nodes *)map_get(&results, calls.at[i]));
        for (int j = 0; j < operands.count; j++) {
            const Node *operand = operands.at[j];
            const Node *buffer = rewrite(&buffers, without_reshapes(operand));
            if (is_tensor(buffer) && !op_has(buffer->op, TRAIT_LEAF)) {
                buffer = add_allocation(ctx, &iteration->before, operand->name, operand->type);
                map_put(ctx, &buffers.done, operand, buffer);
            }
            if (buffer->type != operand->type)
                buffer = add_view(ctx, &iteration->before, buffer->name, operand->type, buffer, make_index(ctx, 0));
            operands = nodes_replace(ctx, operands, j, buffer);
        }
        const Function *layer = module_find(builder->module, calls.at[i]->text);
        PUSH(ctx, iteration->before, invoke_with_scratch(ctx, layer, operands));
        const Property *work = function_property(layer, PROPERTY_MULTIPLY_ADDS);
        builder->multiply_adds = checked_add(ctx, builder->multiply_adds, work ? work->number : 0);
    }
}

/* Each thread takes one run of positions, and so needs only one copy of the scratch. */
static const Node *share_positions(Context *ctx, Loop loop, int64_t threads)
{
    const Node *thread = make_index_var(ctx, "thread"), *count = make_index(ctx, threads), *length = loop.end;
    loop.begin = index_op(ctx, OP_FLOOR_DIV, index_op(ctx, OP_MUL, thread, length), count);
    loop.end = index_op(ctx, OP_FLOOR_DIV, index_op(ctx, OP_MUL, index_affine(ctx, thread, 1, 1), length), count);
    return make_for(ctx, (Loop){thread, make_index(ctx, 0), count, make_for(ctx, loop), LOOP_PARALLEL});
}

static const Node *map_body(Builder *builder, const Node *node)
{
    Context *ctx = builder->ctx;
    Mapping mapping = map_parts(node);
    const Function *body = function_of(builder, mapping.body);
    const Node *length = input_for(builder, mapping.length, NULL);
    builder->name = string_printf(ctx, "map_%s", body->name);
    builder->summary = string_printf(ctx, "Runs %s at each of %s positions", body->name, size_text(ctx, length));
    builder->suits_device = builder->options->device_target && suits_work_item(builder, body);
    Iteration iteration = {make_index_var(ctx, "position")};
    add_parts(builder, &iteration, mapping);
    if (builder->suits_device && body->form == FORM_GRAPH)
        add_layers(builder, &iteration, mapping.body);
    else
        add_invoke(builder, &iteration.before, mapping.body, AS_NODES(iteration.inputs), AS_NODES(iteration.outputs));
    Loop loop = {iteration.position, make_index(ctx, 0), length,
                 make_seq(ctx, nodes_join(ctx, AS_NODES(iteration.before), AS_NODES(iteration.after))),
                 builder->suits_device ? LOOP_PARALLEL : LOOP_SERIAL};
    /* A device's buffers and queue serve one thread. */
    int64_t threads = builder->options->device_target ? 1 : builder->options->threads;
    threads = is_literal(length) ? min_int(threads, length->value.integer) : threads;
    return threads > 1 ? share_positions(ctx, loop, threads) : make_for(ctx, loop);
}

ControlKernel control_kernel(Context *ctx, const Options *options, const Module *module, const Node *operation)
{
    Builder builder = {ctx, options, module, results_of(ctx, operation)};
    const Node *body = operation->op == OP_SWITCH       ? switch_body(&builder, operation)
                       : operation->op == OP_WHILE_LOOP ? while_body(&builder, operation)
                       : operation->op == OP_SCAN       ? scan_body(&builder, operation)
                                                        : map_body(&builder, operation);
    Nodes tensors = nodes_join(ctx, AS_NODES(builder.inputs), AS_NODES(builder.outputs));
    Nodes symbols = scalar_variables(ctx, nodes_join(ctx, tensors, AS_NODES(builder.scalars)));
    Function *kernel = NEW(ctx, Function);
    *kernel = (Function){.name = builder.name,
                         .origin = ctx->origin,
                         .form = FORM_LOOPS,
                         .inputs = nodes_join(ctx, AS_NODES(builder.inputs), symbols),
                         .outputs = AS_NODES(builder.outputs),
                         .body = body,
                         .is_impure = is_impure_call(module, operation)};
    function_set_property(ctx, kernel, (Property){PROPERTY_SUMMARY, builder.summary});
    function_set_property(ctx, kernel, (Property){PROPERTY_IS_CONTROL_FLOW, .number = true});
    if ((operation->op == OP_SCAN || operation->op == OP_MAP) && is_literal(operation->in.at[0]))
        function_set_property(ctx, kernel, (Property){PROPERTY_STEPS, .number = operation->in.at[0]->value.integer});
    if (builder.multiply_adds > 0)
        function_set_property(ctx, kernel, (Property){PROPERTY_MULTIPLY_ADDS, .number = builder.multiply_adds});
    if (options->device_target && !builder.suits_device)
        function_set_property(ctx, kernel, (Property){PROPERTY_TARGET, options->target->name});
    return (ControlKernel){kernel, nodes_join(ctx, AS_NODES(builder.arguments), symbols)};
}
