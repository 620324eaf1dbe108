/* Entering a function: settling its sizes and giving its parameters storage. */
#include <inttypes.h>

#include "eval/frame.h"
#include "ir/call.h"
#include "ir/type.h"
#include "support/text.h"

/* Calls are run by recursion. */
enum { MAX_CALL_DEPTH = 64 };

void require_written(Context *ctx, const Buffer *buffer, const char *name)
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

static Frame *frame_of(Context *ctx, Calls *calls, const Function *function)
{
    Frame *frame = map_get(&calls->frames, function);
    if (!frame) {
        frame = NEW(ctx, Frame);
        *frame = (Frame){.ctx = ctx, .calls = calls, .sizes = implicit_sizes(ctx, function)};
        map_put(ctx, &calls->frames, function, frame);
    }
    return frame;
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
        if (!is_tensor(parameters.at[i]))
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

/* Scratch that is lent counts as unwritten both before and after, since its contents mean nothing to the caller. */
static void run_function(Frame *frame, const Function *function, bool scratch_is_lent)
{
    Context *ctx = frame->ctx;
    if (++frame->calls->depth > MAX_CALL_DEPTH)
        fail(ctx, TENON_UNSUPPORTED, "calls nest more than %d deep, which the interpreter cannot run", MAX_CALL_DEPTH);
    for (int i = 0; i < function->scratch.count; i++) {
        if (scratch_is_lent)
            buffer_mark(cell_of(frame, function->scratch.at[i])->buffer, false);
        else
            allocate_parameter(frame, function->scratch.at[i]);
    }

    const Origin *outer = ctx->origin;
    if (function->form == FORM_GRAPH)
        run_graph(frame, function);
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
    frame->calls->depth--;
}

void call_function(Frame *caller, const char *callee, const Buffer *const *arguments, bool lends_scratch)
{
    Context *ctx = caller->ctx;
    const Function *function = module_find(caller->calls->module, callee);
    if (function->form & FORM_EXTERN)
        fail_on_extern(ctx, function->symbol);
    Frame *frame = frame_of(ctx, caller->calls, function);
    Nodes parameters = function_parameters(ctx, function);
    int settling = function->inputs.count + function->outputs.count;
    settle_sizes(frame, (Nodes){parameters.at, settling}, arguments);
    for (int i = 0; i < (lends_scratch ? parameters.count : settling); i++)
        bind(frame, parameters.at[i], arguments[i],
             frame->sizes.count == 0 || shape_is_fixed(shape_of(parameters.at[i])));
    run_function(frame, function, lends_scratch);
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

TensorVector eval_function(Context *ctx, const Module *module, const Function *function, TensorVector inputs)
{
    Calls calls = {.module = module};
    Frame *frame = frame_of(ctx, &calls, function);
    bind_inputs(frame, function, inputs);
    for (int i = 0; i < function->outputs.count; i++)
        allocate_parameter(frame, function->outputs.at[i]);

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
