/* Entering a function: settling its sizes and giving its parameters storage. */
#include <inttypes.h>
#include <string.h>

#include "eval/frame.h"
#include "ir/call.h"
#include "ir/state.h"
#include "ir/type.h"
#include "support/text.h"

/* Calls are run by recursion, as are a kernel's statements, so it counts as more than one call if they nest deeply. */
enum { NESTING_PER_CALL = 4 };

/* Fails unless all of the buffer has been written. */
static void require_written(Context *ctx, const Buffer *buffer, const char *name)
{
    int64_t gap = buffer_first_gap(buffer);
    if (gap >= 0)
        fail(ctx, TENON_INVALID_INPUT, "element %" PRId64 " of %s is never written", gap / buffer->lanes, name);
}

void fail_on_extern(Context *ctx, const char *symbol)
{
    fail(ctx, TENON_UNSUPPORTED, "the interpreter cannot call the outside function \"%s\"; compile the program instead",
         symbol);
}

static int depth_of(const Function *function)
{
    return function->form == FORM_GRAPH ? 1 : 1 + function->body->depth / NESTING_PER_CALL;
}

/* Frames are used again, so a loop of calls needs no more memory than one. Only recursion needs several. */
static Frame *enter_function(Context *ctx, Calls *calls, const Function *function)
{
    admit_function(ctx, calls, function);
    if (function->form & FORM_EXTERN)
        fail_on_extern(ctx, function->symbol);
    calls->depth += depth_of(function);
    if (calls->depth > MAX_INTERPRETER_DEPTH)
        fail(ctx, TENON_UNSUPPORTED,
             "calls and branches nest more than %d deep, which the interpreter cannot run; if this recursion does end, "
             "write it as a loop",
             MAX_INTERPRETER_DEPTH);
    Frame *frame = map_get(&calls->frames, function);
    if (frame) {
        map_put(ctx, &calls->frames, function, frame->next_idle);
        return frame;
    }
    frame = NEW(ctx, Frame);
    *frame = (Frame){ctx, calls, implicit_sizes(ctx, function), function_parameters(ctx, function)};
    return frame;
}

static void leave_function(Frame *frame, const Function *function)
{
    frame->next_idle = map_get(&frame->calls->frames, function);
    map_put(frame->ctx, &frame->calls->frames, function, frame);
    frame->calls->depth -= depth_of(function);
}

static _Noreturn void fail_to_fit(Context *ctx, const Node *parameter, const Buffer *argument, const char *here)
{
    fail(ctx, TENON_INVALID_INPUT, "%s must be %s%s, but %s was given", display_name(parameter),
         type_text(ctx, parameter->type), here, buffer_type_text(ctx, argument));
}

static void bind_scalar(Frame *frame, const Node *parameter, const Buffer *argument)
{
    Scalar value;
    if (argument->dtype != dtype_of(parameter) || argument->count != 1)
        fail_to_fit(frame->ctx, parameter, argument, "");
    require_written(frame->ctx, argument, display_name(parameter));
    buffer_read(argument, 0, &value);
    set_variable(frame, cell_of(frame, parameter), &value);
}

/* Goes backwards, so that a size comes from the first axis that has it and a later one is blamed for differing. */
static void settle_sizes(Frame *frame, Nodes parameters, const Buffer *const *arguments)
{
    for (int i = parameters.count - 1; i >= 0; i--) {
        Nodes shape = shape_of(parameters.at[i]);
        if (!is_graph_value(parameters.at[i]))
            bind_scalar(frame, parameters.at[i], arguments[i]);
        if (frame->sizes.count == 0 || shape_is_fixed(shape))
            continue;
        if (shape.count != arguments[i]->rank)
            fail_to_fit(frame->ctx, parameters.at[i], arguments[i], "");
        for (int axis = shape.count - 1; axis >= 0; axis--)
            if (nodes_find(frame->sizes, shape.at[axis]) >= 0)
                set_index(frame, cell_of(frame, shape.at[axis]), arguments[i]->sizes[axis]);
    }
}

static void bind(Frame *frame, const Node *parameter, const Buffer *argument, bool may_reshape)
{
    Context *ctx = frame->ctx;
    if (!is_tensor(parameter))
        return;
    Buffer *buffer = cell_of(frame, parameter)->buffer;
    *buffer = describe_tensor(frame, parameter);
    bool shape_fits = may_reshape || ints_equal(buffer_shape(buffer), buffer_shape(argument));
    if (buffer->dtype != argument->dtype || buffer->count != argument->count || !shape_fits)
        fail_to_fit(
            ctx, parameter, argument,
            shape_is_fixed(shape_of(parameter)) ? "" : string_printf(ctx, ", here %s", buffer_type_text(ctx, buffer)));
    buffer_share(buffer, argument, 0);
    frame->moment++;
}

static Buffer *allocate_parameter(Frame *frame, const Node *parameter)
{
    Buffer *buffer = cell_of(frame, parameter)->buffer;
    *buffer = describe_tensor(frame, parameter);
    buffer_allocate(frame->ctx, buffer);
    return buffer;
}

/* The first `count` parameters. A shape that is fixed may be given as any other with as many elements. */
static void bind_parameters(Frame *frame, const Buffer *const *arguments, int settling, int count)
{
    Nodes parameters = frame->parameters;
    settle_sizes(frame, (Nodes){parameters.at, settling}, arguments);
    for (int i = 0; i < count; i++)
        bind(frame, parameters.at[i], arguments[i],
             frame->sizes.count == 0 || shape_is_fixed(shape_of(parameters.at[i])));
}

static Value *value_of_input(Frame *frame, const Node *input)
{
    if (!is_tensor(input))
        return value_of_scalar(frame, input);
    const Buffer *given = cell_of(frame, input)->buffer;
    require_written(frame->ctx, given, display_name(input));
    return value_borrowing(frame->ctx, given->dtype, buffer_shape(given), given->data);
}

static void run_graph_on_buffers(Frame *frame, const Function *graph)
{
    Context *ctx = frame->ctx;
    Value *arguments = value_of_parts(ctx, graph->inputs.count);
    for (int i = 0; i < arguments->count; i++)
        arguments->parts[i] = value_of_input(frame, graph->inputs.at[i]);
    Value *results = run_graph(frame, graph, arguments);
    for (int i = 0; i < results->count; i++) {
        const Buffer *output = cell_of(frame, graph->outputs.at[i])->buffer;
        if (output->count > 0)
            memmove(output->data, results->parts[i]->tensor.data, (size_t)buffer_bytes(output));
        buffer_mark(output, true);
    }
    value_release(ctx, results);
    value_release(ctx, arguments);
}

/* Scratch that is lent counts as unwritten both before and after, since its contents mean nothing to the caller. */
static void run_function(Frame *frame, const Function *function, bool scratch_is_lent)
{
    Context *ctx = frame->ctx;
    for (int i = 0; i < function->scratch.count; i++) {
        if (scratch_is_lent)
            buffer_mark(cell_of(frame, function->scratch.at[i])->buffer, false);
        else
            allocate_parameter(frame, function->scratch.at[i]);
    }

    const Origin *outer = ctx->origin;
    if (function->form == FORM_GRAPH)
        run_graph_on_buffers(frame, function);
    else
        run_kernel(frame, function);
    ctx->origin = outer;

    for (int i = 0; i < function->scratch.count; i++) {
        Buffer *scratch = cell_of(frame, function->scratch.at[i])->buffer;
        if (scratch_is_lent)
            buffer_mark(scratch, false);
        else
            buffer_free(ctx, scratch);
    }
}

void call_function(Frame *caller, const char *callee, const Buffer *const *arguments, bool lends_scratch)
{
    const Function *function = module_find(caller->calls->module, callee);
    Frame *frame = enter_function(caller->ctx, caller->calls, function);
    int settling = function->inputs.count + function->outputs.count;
    bind_parameters(frame, arguments, settling, lends_scratch ? frame->parameters.count : settling);
    run_function(frame, function, lends_scratch);
    leave_function(frame, function);
}

/* Binds the inputs, and gives the outputs no storage yet. A function among them has a buffer that nothing reads. */
static void bind_values(Frame *frame, Frame *caller, const Value *arguments, Types results)
{
    Context *ctx = frame->ctx;
    int count = arguments->count + results.count;
    Buffer *buffers = block_alloc(ctx, (size_t)count * sizeof *buffers);
    const Buffer **pointers = block_alloc(ctx, (size_t)count * sizeof(const Buffer *));
    for (int i = 0; i < count; i++) {
        buffers[i] = i < arguments->count ? buffer_of_tensor(ctx, &arguments->parts[i]->tensor)
                                          : describe_type(caller, results.at[i - arguments->count]);
        pointers[i] = &buffers[i];
    }
    bind_parameters(frame, pointers, count, count);
    block_free(ctx, pointers);
    block_free(ctx, buffers);
}

static Value *run_kernel_for_values(Frame *frame, const Function *kernel)
{
    Context *ctx = frame->ctx;
    for (int i = 0; i < kernel->outputs.count; i++)
        allocate_parameter(frame, kernel->outputs.at[i]);
    run_function(frame, kernel, false);
    Value *results = value_of_parts(ctx, kernel->outputs.count);
    for (int i = 0; i < results->count; i++) {
        const Buffer *output = cell_of(frame, kernel->outputs.at[i])->buffer;
        if (buffer_first_gap(output) >= 0)
            require_written(ctx, output, string_printf(ctx, "the output of %s", kernel->name));
        block_free(ctx, output->written);
        results->parts[i] = value_borrowing(ctx, output->dtype, buffer_shape(output), output->data);
        results->parts[i]->owns_data = true;
    }
    return results;
}

Value *call_on_values(Frame *caller, const Function *function, const Value *arguments, const Node *call)
{
    Frame *frame = enter_function(caller->ctx, caller->calls, function);
    Types types = call ? types_given(call) : (Types){0};
    bind_values(frame, caller, arguments, types);
    Value *results =
        function->form == FORM_GRAPH ? run_graph(frame, function, arguments) : run_kernel_for_values(frame, function);
    leave_function(frame, function);
    for (int i = 0; i < types.count; i++) {
        Value *given = results->parts[i];
        results->parts[i] = value_as_type(caller, given, types.at[i]);
        value_release(caller->ctx, given);
    }
    return results;
}

static void bind_inputs(Frame *frame, const Function *function, TensorVector inputs)
{
    Context *ctx = frame->ctx;
    if (inputs.count != function->inputs.count)
        fail(ctx, TENON_INVALID_INPUT, "%s takes %d input%s, but was given %d", function->name, function->inputs.count,
             function->inputs.count == 1 ? "" : "s", inputs.count);
    const Buffer **arguments = NEW_ARRAY(ctx, const Buffer *, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        Buffer given = buffer_of_tensor(ctx, inputs.at[i]);
        arguments[i] = arena_copy(ctx, &given, 1, sizeof given);
    }
    settle_sizes(frame, function->inputs, arguments);
    for (int i = 0; i < inputs.count; i++)
        bind(frame, function->inputs.at[i], arguments[i], false);
}

/* A planned entry updates its states in place. */
static void start_states(Frame *frame, const Module *module)
{
    for (int i = 0; i < module->states.count; i++) {
        const Buffer *next = cell_of(frame, state_outputs(module).at[i])->buffer;
        const Buffer *old = cell_of(frame, state_inputs(module).at[i])->buffer;
        if (next->count > 0)
            memcpy(next->data, old->data, (size_t)buffer_bytes(next));
        buffer_mark(next, true);
    }
}

TensorVector run_entry(Context *ctx, Calls *calls, const Function *function, TensorVector inputs)
{
    Frame *frame = enter_function(ctx, calls, function);
    for (int i = 0; i < frame->parameters.count; i++)
        if (frame->parameters.at[i]->type->kind == TYPE_FUNCTION)
            fail(ctx, TENON_INVALID_INPUT, "%s takes or gives a function, so only another function can call it",
                 function->name);
    bind_inputs(frame, function, inputs);
    for (int i = 0; i < function->outputs.count; i++)
        allocate_parameter(frame, function->outputs.at[i]);
    if (calls->module && calls->module->states.count > 0 && function == module_entry(calls->module))
        start_states(frame, calls->module);

    run_function(frame, function, false);

    TensorVector outputs = {0};
    for (int i = 0; i < function->outputs.count; i++) {
        const Node *output = function->outputs.at[i];
        const Buffer *buffer = cell_of(frame, output)->buffer;
        require_written(ctx, buffer, display_name(output));
        block_free(ctx, buffer->written);
        PUSH(ctx, outputs, tensor_view(ctx, buffer->dtype, buffer_shape(buffer), buffer->data));
    }
    return outputs;
}

TensorVector eval_function(Context *ctx, const Module *module, const Function *function, TensorVector inputs)
{
    return run_entry(ctx, &(Calls){.module = module}, function, inputs);
}
