/* Stages and statements. Outside launches, every loop runs in order, whatever its kind. A schedule is ignored. */
#include <inttypes.h>

#include "eval/frame.h"
#include "ir/reduction.h"
#include "ir/threads.h"
#include "support/budget.h"

static void allocate(Frame *frame, Cell *variable)
{
    *variable->buffer = describe_tensor(frame, variable->node);
    buffer_allocate(frame->ctx, variable->buffer);
}

static void run_sequence(Frame *frame, Cell *sequence)
{
    int count = sequence->node->in.count;
    for (int i = 0; i < count; i++)
        run_statement(frame, sequence->in[i]);
    for (int i = 0; i < count; i++)
        if (sequence->in[i]->node->op == OP_ALLOCATE || sequence->in[i]->node->op == OP_ACQUIRE)
            buffer_free(frame->ctx, sequence->in[i]->in[0]->buffer);
}

static void run_loop(Frame *frame, Cell *loop)
{
    int64_t begin = cell_value(frame, loop->in[1])->integer;
    int64_t end = cell_value(frame, loop->in[2])->integer;
    for (int64_t i = begin; i < end; i++) {
        set_index(frame, loop->in[0], i);
        run_statement(frame, loop->in[3]);
    }
}

static void run_block(Frame *frame, Cell *block)
{
    if (!cell_value(frame, block->in[0])->integer)
        return;
    int promises = frame->promises.count;
    bool outer_runs_init = frame->runs_init;
    frame->runs_init = enter_block(frame, block);
    run_statement(frame, block->in[1]);
    frame->runs_init = outer_runs_init;
    frame->promises.count = promises;
}

static void run_view(Frame *frame, Cell *view)
{
    Context *ctx = frame->ctx;
    Buffer *buffer = view->in[0]->buffer;
    const Buffer *base = dense_buffer(frame, view->in[1]);
    *buffer = describe_tensor(frame, view->in[0]->node);
    int64_t offset = cell_value(frame, view->in[2])->integer;
    int64_t element_bytes = (int64_t)base->lanes * dtype_bytes(base->dtype);
    int64_t room = buffer_bytes(base) - buffer_bytes(buffer);
    if (offset < 0 || room < 0 || offset > room / element_bytes)
        fail(ctx, TENON_INVALID_INPUT, "the view %s: %s at offset %" PRId64 " reaches outside %s: %s",
             display_name(view->in[0]->node), buffer_type_text(ctx, buffer), offset, display_name(view->in[1]->node),
             buffer_type_text(ctx, base));
    buffer_share(buffer, base, offset * element_bytes);
}

/* A scalar is passed as a buffer of rank 0, which its cell keeps for the purpose. */
static const Buffer *argument_buffer(Frame *frame, Cell *argument)
{
    if (is_tensor(argument->node))
        return dense_buffer(frame, argument);
    if (!argument->buffer) {
        argument->buffer = NEW(frame->ctx, Buffer);
        *argument->buffer = buffer_describe(frame->ctx, dtype_of(argument->node), 1, NO_INTS);
        buffer_allocate(frame->ctx, argument->buffer);
    }
    buffer_write(argument->buffer, 0, *cell_value(frame, argument));
    return argument->buffer;
}

static void run_invoke(Frame *frame, Cell *invoke)
{
    int count = invoke->node->in.count;
    const Buffer **arguments = block_alloc(frame->ctx, (size_t)count * sizeof *arguments);
    for (int i = 0; i < count; i++)
        arguments[i] = argument_buffer(frame, invoke->in[i]);
    call_function(frame, invoke->node->text, arguments, true);
    block_free(frame->ctx, arguments);
    frame->moment++;
}

static void run_assertion(Frame *frame, Cell *assertion)
{
    const Node *node = assertion->node;
    if (cell_value(frame, assertion->in[0])->integer)
        return;
    if (node->in.count == 1)
        fail(frame->ctx, TENON_INVALID_INPUT, "%s", node->text);
    fail(frame->ctx, TENON_INVALID_INPUT, "%s %" PRId64, node->text, cell_value(frame, assertion->in[1])->integer);
}

/* Gives each element of a stage's buffer, for the values that the axes before `axis` have. */
static void run_stage(Frame *frame, Cell *stage, int axis)
{
    const Buffer *buffer = stage->in[0]->buffer;
    if (axis == buffer->rank) {
        store_value(frame, stage, cell_value(frame, stage->in[1]));
        return;
    }
    for (int64_t i = 0; buffer->count > 0 && i < buffer->sizes[axis]; i++) {
        set_index(frame, stage->in[2 + axis], i);
        run_stage(frame, stage, axis + 1);
    }
}

/* Readers run some kernels at compile time, such as a sort of constants. */
enum { STEPS_PER_STATEMENT = 8 };

void run_statement(Frame *frame, Cell *statement)
{
    const Node *node = statement->node;
    Cell **in = statement->in;
    if (node->origin)
        frame->ctx->origin = node->origin;
    admit_steps(frame->ctx, STEPS_PER_STATEMENT);
    switch (node->op) {
    case OP_STAGE:
        run_stage(frame, statement, 0);
        break;
    case OP_EXTERN_STAGE:
        run_statement(frame, in[1]);
        break;
    case OP_SEQ:
        run_sequence(frame, statement);
        break;
    case OP_FOR:
        if (is_bound_loop(node))
            run_launch(frame, statement);
        else
            run_loop(frame, statement);
        break;
    case OP_WHILE:
        while (cell_value(frame, in[0])->integer)
            run_statement(frame, in[1]);
        break;
    case OP_IF:
        run_statement(frame, in[cell_value(frame, in[0])->integer ? 1 : 2]);
        break;
    case OP_STORE:
        store_value(frame, statement, cell_value(frame, in[1]));
        break;
    case OP_LET:
        set_variable(frame, in[0], cell_value(frame, in[1]));
        break;
    case OP_ALLOCATE:
    case OP_ACQUIRE:
        allocate(frame, in[0]);
        break;
    case OP_VIEW:
        run_view(frame, statement);
        break;
    case OP_BLOCK:
        run_block(frame, statement);
        break;
    case OP_INIT:
        if (frame->runs_init)
            run_statement(frame, in[0]);
        break;
    case OP_READS:
    case OP_WRITES:
        run_promise(frame, statement);
        break;
    case OP_MATCH:
        run_match(frame, statement);
        break;
    case OP_ASSERT:
        run_assertion(frame, statement);
        break;
    case OP_INVOKE:
        run_invoke(frame, statement);
        break;
    case OP_UPLOAD:
    case OP_DOWNLOAD:
        buffer_copy(dense_buffer(frame, in[0]), dense_buffer(frame, in[1]));
        frame->moment++;
        break;
    case OP_TILE_FILL:
    case OP_TILE_LOAD:
    case OP_TILE_STORE:
    case OP_TILE_MULTIPLY:
        run_tile_statement(frame, statement);
        break;
    case OP_ALLREDUCE:
        fail(frame->ctx, TENON_INVALID_INPUT, ALLREDUCE_NEEDS_LAUNCH);
    case OP_LOOKUP:
    case OP_CALL_PACKED:
        fail_on_extern(frame->ctx, node->text);
    case OP_PREFETCH: /* it reads nothing, but C needs its address to be valid */
        check_element(frame, statement);
        break;
    case OP_PRAGMA:
    case OP_BARRIER:
    case OP_NOTE:
        break;
    default:
        fail(frame->ctx, TENON_INTERNAL_ERROR, "the interpreter has no rule for %s", op_text(node->op));
    }
}

/* The buffers of the stages that are not outputs. */
static Nodes intermediates_of(Context *ctx, const Function *kernel)
{
    NodeVector buffers = {0};
    Nodes stages = kernel->form == FORM_STAGES ? statements_of(ctx, kernel->body) : NO_NODES;
    for (int i = 0; i < stages.count; i++) {
        Nodes written = stage_storage(ctx, stages.at[i]);
        for (int j = 0; j < written.count; j++)
            if (nodes_find(kernel->outputs, written.at[j]) < 0)
                PUSH(ctx, buffers, written.at[j]);
    }
    return AS_NODES(buffers);
}

void run_kernel(Frame *frame, const Function *kernel)
{
    if (!frame->order.at)
        frame->order = nodes_copy(frame->ctx, intermediates_of(frame->ctx, kernel));
    Nodes intermediates = frame->order;
    for (int i = 0; i < intermediates.count; i++)
        allocate(frame, cell_of(frame, intermediates.at[i]));
    run_statement(frame, cell_of(frame, kernel->body));
    for (int i = 0; i < intermediates.count; i++)
        buffer_free(frame->ctx, cell_of(frame, intermediates.at[i])->buffer);
}
