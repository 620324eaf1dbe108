#include "codegen_c/command/flow.h"

#include <string.h>

#include "ir/threads.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

/* Bytes of a space that hold one value. */
typedef struct Stretch {
    int64_t start, end;
    Value *value;
} Stretch;

typedef VECTOR(Stretch) Stretches; /* in order, and apart */

typedef struct Tracer {
    Context *ctx;
    ExampleSizes *sizes;
    const Module *lowered;
    Map *device_numbers;
    Flow flow;
    Map buffers;  /* by variable */
    Map contents; /* by space on the host: its Stretches */
} Tracer;

static Buffer *buffer_of(Tracer *tracer, const Node *variable)
{
    if (!map_get(&tracer->buffers, variable)) {
        Buffer buffer = {variable, variable->name, .bytes = example_bytes(tracer->sizes, variable)};
        map_put(tracer->ctx, &tracer->buffers, variable, arena_copy(tracer->ctx, &buffer, 1, sizeof buffer));
    }
    return map_get(&tracer->buffers, variable);
}

static void add_space(Tracer *tracer, const Node *scratch)
{
    Context *ctx = tracer->ctx;
    Buffer *whole = buffer_of(tracer, scratch);
    Space *space = NEW(ctx, Space);
    *space = (Space){scratch->name ? scratch->name : "scratch", whole->bytes};
    whole->space = space;
    PUSH(ctx, tracer->flow.spaces, space);
    map_put(ctx, &tracer->contents, space, NEW(ctx, Stretches));
}

static void add_view(Tracer *tracer, const Node *view)
{
    Buffer *base = buffer_of(tracer, view->in.at[1]);
    if (!base->space) { /* then it only gives the base another shape */
        map_put(tracer->ctx, &tracer->buffers, view->in.at[0], base);
        return;
    }
    Buffer *buffer = buffer_of(tracer, view->in.at[0]);
    buffer->space = base->space;
    buffer->offset = base->offset + (example_value(tracer->sizes, view->in.at[2]) * element_bytes(base->variable));
}

/* The position of the first stretch that ends after `offset`. */
static int first_past(const Stretches *stretches, int64_t offset)
{
    int low = 0, high = stretches->count;
    while (low < high) {
        int middle = low + ((high - low) / 2);
        if (stretches->at[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void overwrite(Context *ctx, Stretches *stretches, Stretch written)
{
    int first = first_past(stretches, written.start), end = first;
    while (end < stretches->count && stretches->at[end].start < written.end)
        end++;
    Stretch pieces[3];
    int count = 0;
    if (first < end && stretches->at[first].start < written.start)
        pieces[count++] = (Stretch){stretches->at[first].start, written.start, stretches->at[first].value};
    pieces[count++] = written;
    if (first < end && stretches->at[end - 1].end > written.end)
        pieces[count++] = (Stretch){written.end, stretches->at[end - 1].end, stretches->at[end - 1].value};

    int later = stretches->count - end;
    while (stretches->count < first + count + later)
        PUSH(ctx, *stretches, written);
    memmove(stretches->at + first + count, stretches->at + end, (size_t)later * sizeof(Stretch));
    memcpy(stretches->at + first, pieces, (size_t)count * sizeof(Stretch));
    stretches->count = first + count + later;
}

static int now(const Tracer *tracer)
{
    return tracer->flow.steps.count - 1;
}

static FlowStep *start_step(Tracer *tracer, FlowStepKind kind, const Node *statement)
{
    Flow *flow = &tracer->flow;
    int time = statement ? flow->duration++ : (int)max_int(flow->duration - 1, 0);
    PUSH(tracer->ctx, flow->steps, (FlowStep){kind, statement, .time = time});
    return &LAST(flow->steps);
}

static void note_use(Tracer *tracer, Buffer *buffer)
{
    Flow *flow = &tracer->flow;
    if (buffer->users.count == 0) {
        buffer->position = flow->buffers.count;
        buffer->first = LAST(flow->steps).time;
        PUSH(tracer->ctx, flow->buffers, buffer);
    }
    if (buffer->users.count == 0 || LAST(buffer->users) != now(tracer))
        PUSH(tracer->ctx, buffer->users, now(tracer));
    buffer->last = LAST(flow->steps).time;
}

static void add_source(Tracer *tracer, FlowStep *step, Value *value)
{
    if (value->last_reader != now(tracer))
        PUSH(tracer->ctx, step->sources, value);
    value->last_reader = now(tracer);
    value->buffer->last = step->time;
}

/* A buffer that no step has written by name holds what others left in its bytes. */
static void add_read(Tracer *tracer, FlowStep *step, Buffer *buffer)
{
    if (buffer->users.count == 0 || LAST(buffer->users) != now(tracer))
        PUSH(tracer->ctx, step->reads, buffer);
    note_use(tracer, buffer);
    const Stretches *contents = map_get(&tracer->contents, buffer->space);
    if (buffer->latest)
        add_source(tracer, step, buffer->latest);
    else if (contents && buffer->bytes > 0)
        for (int i = first_past(contents, buffer->offset);
             i < contents->count && contents->at[i].start < buffer->offset + buffer->bytes; i++)
            add_source(tracer, step, contents->at[i].value);
}

static void add_write(Tracer *tracer, FlowStep *step, Buffer *buffer)
{
    Context *ctx = tracer->ctx;
    Value *value = NEW(ctx, Value);
    *value = (Value){buffer, now(tracer), -1};
    buffer->latest = value;
    note_use(tracer, buffer);
    PUSH(ctx, step->writes, buffer);
    PUSH(ctx, step->results, value);
    Stretches *contents = map_get(&tracer->contents, buffer->space);
    if (contents && buffer->bytes > 0)
        overwrite(ctx, contents, (Stretch){buffer->offset, buffer->offset + buffer->bytes, value});
}

/* Not weights, and not sizes. */
static bool is_data(const Tracer *tracer, const Node *argument)
{
    return argument->op == OP_VAR && (is_tensor(argument) || map_get(&tracer->buffers, argument));
}

/* The arguments are inputs, outputs and scratch, in that order. */
static void add_call(Tracer *tracer, const Node *call)
{
    FlowStep *step = start_step(tracer, FLOW_LAYER, call);
    const Function *callee = step->callee = call->op == OP_INVOKE ? module_find(tracer->lowered, call->text) : NULL;
    int outputs = callee ? callee->outputs.count : (int)node_int(call, ATTR_OUTPUTS);
    int inputs = callee ? callee->inputs.count : call->in.count - outputs;
    int read = inputs + (callee && function_property(callee, PROPERTY_IS_IN_PLACE));
    for (int i = 0; i < call->in.count; i++) {
        if (!is_data(tracer, call->in.at[i]))
            continue;
        Buffer *buffer = buffer_of(tracer, call->in.at[i]);
        if (i < read)
            add_read(tracer, step, buffer);
        if (i >= inputs + outputs) {
            buffer->role = ROLE_SCRATCH;
            note_use(tracer, buffer);
            PUSH(tracer->ctx, step->scratch, buffer);
        } else if (i >= inputs) {
            add_write(tracer, step, buffer);
        }
    }
}

static void add_copy(Tracer *tracer, const Node *copy)
{
    FlowStep *step = start_step(tracer, copy->op == OP_UPLOAD ? FLOW_UPLOAD : FLOW_DOWNLOAD, copy);
    if (is_data(tracer, copy->in.at[1]))
        add_read(tracer, step, buffer_of(tracer, copy->in.at[1]));
    add_write(tracer, step, buffer_of(tracer, copy->in.at[0]));
}

static void add_statements(Tracer *tracer)
{
    Nodes parts = subnodes(tracer->ctx, tracer->flow.function->body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (part->op == OP_VIEW)
            add_view(tracer, part);
        else if (part->op == OP_INVOKE || part->op == OP_CALL_PACKED)
            add_call(tracer, part);
        else if (part->op == OP_UPLOAD || part->op == OP_DOWNLOAD)
            add_copy(tracer, part);
        else if (is_device_allocation(part) && string_equal(part->text, SCOPE_DEVICE))
            buffer_of(tracer, part->in.at[0])->device_number =
                *map_counter(tracer->ctx, tracer->device_numbers, part->in.at[0]) + 1;
    }
}

/* `offset_key` is the property that may place it in the workspace. */
static Buffer *add_parameter(Tracer *tracer, const Node *variable, Role role, const char *offset_key)
{
    const Property *offset = function_property(tracer->flow.function, offset_key);
    Buffer *buffer = buffer_of(tracer, variable);
    buffer->role = role;
    if (offset) {
        buffer->space = tracer->flow.spaces.at[0];
        buffer->offset = offset->number;
    }
    return buffer;
}

/* A state is the output that the body updates; see ir/state.h. */
static void add_parameters(Tracer *tracer, int state_count)
{
    Context *ctx = tracer->ctx;
    const Function *function = tracer->flow.function;
    int inputs = 0;
    while (inputs < function->inputs.count && !is_added_size(function, inputs))
        inputs++;
    for (int k = 0; k < inputs - state_count; k++) {
        const char *key = string_printf(ctx, PROPERTY_INPUT_OFFSET, k);
        Buffer *input = add_parameter(tracer, function->inputs.at[k], ROLE_INPUT, key);
        add_write(tracer, start_step(tracer, FLOW_INPUT, NULL), input);
    }
    for (int k = 0; k < function->outputs.count; k++) {
        Role role = k < function->outputs.count - state_count ? ROLE_OUTPUT : ROLE_STATE;
        const char *key = string_printf(ctx, PROPERTY_OUTPUT_OFFSET, k);
        Buffer *output = add_parameter(tracer, function->outputs.at[k], role, key);
        if (role == ROLE_STATE) {
            output->name = function->inputs.at[inputs - (function->outputs.count - k)]->name;
            add_write(tracer, start_step(tracer, FLOW_INPUT, NULL), output);
        }
    }
}

static void add_device_space(Context *ctx, Flow *flow)
{
    IntVector largest = {0};
    for (int i = 0; i < flow->buffers.count; i++) {
        const Buffer *buffer = flow->buffers.at[i];
        while (largest.count < buffer->device_number)
            PUSH(ctx, largest, 0);
        if (buffer->device_number > 0)
            largest.at[buffer->device_number - 1] = max_int(largest.at[buffer->device_number - 1], buffer->bytes);
    }
    if (largest.count == 0)
        return;
    Space *device = NEW(ctx, Space);
    device->name = "device";
    for (int i = 0; i < largest.count; i++) {
        PUSH(ctx, device->starts, device->bytes);
        device->bytes = checked_add(ctx, device->bytes, largest.at[i]);
    }
    for (int i = 0; i < flow->buffers.count; i++) {
        Buffer *buffer = flow->buffers.at[i];
        if (buffer->device_number > 0) {
            buffer->space = device;
            buffer->offset = device->starts.at[buffer->device_number - 1];
        }
    }
    PUSH(ctx, flow->spaces, device);
}

static Flow trace(Tracer tracer, const Function *function, int state_count)
{
    tracer.flow.function = function;
    for (int i = 0; i < function->scratch.count; i++)
        add_space(&tracer, function->scratch.at[i]);
    add_parameters(&tracer, state_count);
    add_statements(&tracer);
    for (int k = 0; k < function->outputs.count; k++)
        add_read(&tracer, start_step(&tracer, FLOW_OUTPUT, NULL), buffer_of(&tracer, function->outputs.at[k]));
    add_device_space(tracer.ctx, &tracer.flow);
    return tracer.flow;
}

Flows trace_flows(Context *ctx, const Module *lowered, ExampleSizes *sizes)
{
    const Function *entry = module_entry(lowered);
    Map device_numbers = number_device_buffers(ctx, lowered);
    Tracer tracer = {ctx, sizes, lowered, &device_numbers};
    Flows flows = {0};
    PUSH(ctx, flows, trace(tracer, entry, lowered->states.count));
    for (int i = 0; i < lowered->functions.count; i++) {
        const Function *graph = lowered->functions.at[i];
        if (function_property(graph, PROPERTY_WAS_GRAPH))
            PUSH(ctx, flows, trace(tracer, graph, 0));
    }
    return flows;
}
