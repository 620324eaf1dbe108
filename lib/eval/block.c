/* The variables of blocks, and the regions that they promise to keep to or give names to. */
#include <inttypes.h>

#include "eval/frame.h"
#include "ir/block.h"

bool enter_block(Frame *frame, Cell *block)
{
    bool is_first = true;
    Ints reducing = node_ints(block->node, ATTR_AXES);
    for (int i = BLOCK_FIRST_VAR, position = 0; i < block->node->in.count; i += BLOCK_VAR_OPERANDS, position++) {
        Cell **in = block->in + i;
        int64_t begin = cell_value(frame, in[1])->integer;
        int64_t end = cell_value(frame, in[2])->integer;
        int64_t value = cell_value(frame, in[3])->integer;
        if (value < begin || value >= end)
            fail(frame->ctx, TENON_INVALID_INPUT, "%s is bound to %" PRId64 ", outside its range %" PRId64 "..%" PRId64,
                 display_name(in[0]->node), value, begin, end);
        is_first &= value == begin || ints_find(reducing, position) < 0;
        set_index(frame, in[0], value);
    }
    return is_first;
}

/* `in` is a buffer, its begins and its ends. */
static Box box_of(Frame *frame, Cell **in)
{
    Box box = {in[0]->buffer};
    for (int axis = 0; axis < box.buffer->rank; axis++) {
        box.begins[axis] = cell_value(frame, in[1 + axis])->integer;
        box.ends[axis] = cell_value(frame, in[1 + box.buffer->rank + axis])->integer;
    }
    return box;
}

void run_promise(Frame *frame, Cell *promise)
{
    if (!promise->box)
        promise->box = NEW(frame->ctx, Box);
    *promise->box = box_of(frame, promise->in);
    promise->box->access = promise->node->op == OP_READS ? OP_LOAD : OP_STORE;
    PUSH(frame->ctx, frame->promises, promise->box);
}

void check_promises(Frame *frame, const Cell *tensor, Op access, int axis, int64_t index)
{
    for (int i = 0; i < frame->promises.count; i++) {
        const Box *box = frame->promises.at[i];
        if (box->buffer == tensor->buffer && box->access == access &&
            (index < box->begins[axis] || index >= box->ends[axis]))
            fail(frame->ctx, TENON_INVALID_INPUT,
                 "the index %" PRId64 " on axis %d of %s is outside the region that its block %s, %" PRId64
                 "..%" PRId64,
                 index, axis, display_name(tensor->node), box->access == OP_LOAD ? "reads" : "writes",
                 box->begins[axis], box->ends[axis]);
    }
}

void run_match(Frame *frame, Cell *match)
{
    Box box = box_of(frame, match->in + 1);
    const Buffer *source = box.buffer;
    Buffer *buffer = match->in[0]->buffer;
    *buffer = describe_tensor(frame, match->in[0]->node);
    int64_t offset = 0;
    int64_t source_dense = 1;
    int64_t dense = 1;
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        int kept = ints_find(node_ints(match->node, ATTR_AXES), axis);
        int64_t length = kept < 0 ? 1 : buffer->sizes[kept];
        if (box.begins[axis] < 0 || box.begins[axis] > source->sizes[axis] - length ||
            box.ends[axis] != box.begins[axis] + length)
            fail(frame->ctx, TENON_INVALID_INPUT, "%s: %s does not match %" PRId64 "..%" PRId64 " on axis %d of %s: %s",
                 display_name(match->in[0]->node), buffer_type_text(frame->ctx, buffer), box.begins[axis],
                 box.ends[axis], axis, display_name(match->in[1]->node), buffer_type_text(frame->ctx, source));
        int64_t step = source->has_gaps ? source->steps[axis] : source_dense;
        offset += box.begins[axis] * step;
        if (kept >= 0)
            buffer->steps[kept] = step;
        buffer->has_gaps |= length > 1 && step != dense && buffer->count > 0;
        source_dense *= source->sizes[axis];
        dense *= length;
    }
    buffer_share(buffer, source, buffer->count > 0 ? offset * source->lanes * dtype_bytes(source->dtype) : 0);
    frame->moment++;
}

const Buffer *dense_buffer(Frame *frame, const Cell *tensor)
{
    if (tensor->buffer->has_gaps)
        fail(frame->ctx, TENON_INVALID_INPUT, "the elements of %s are not adjacent, so it cannot be passed or viewed",
             display_name(tensor->node));
    return tensor->buffer;
}
