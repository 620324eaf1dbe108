/*
 * Sequences and optional values, which exist only while a model is read. A sequence is a placeholder whose tensors are
 * remembered. An optional value is its content, or else a placeholder with nothing remembered.
 */
#include "ir/closure.h"
#include "read/onnx/scope.h"

static const Node *placeholder(Context *ctx)
{
    return make_var(ctx, NULL, function_type(ctx, (Types){0}, (Types){0}, false));
}

static void check_sequence_length(Context *ctx, int64_t length)
{
    if (length > MAX_SEQUENCE_LENGTH)
        fail(ctx, TENON_UNSUPPORTED, "sequences of more than %d tensors are not supported", MAX_SEQUENCE_LENGTH);
}

static const Node *sequence_of(Call *call, Nodes items)
{
    check_sequence_length(call->ctx, items.count);
    for (int i = 0; i < items.count; i++)
        require_tensor(call->ctx, items.at[i], "the items of a sequence");
    const Node *sequence = placeholder(call->ctx);
    items = nodes_copy(call->ctx, items);
    map_put(call->ctx, &call->scope->reading->sequences, sequence, arena_copy(call->ctx, &items, 1, sizeof items));
    return sequence;
}

static const Nodes *items_of(const Call *call, const Node *value)
{
    return map_get(&call->scope->reading->sequences, value);
}

static Nodes sequence_input(Call *call, int position)
{
    const Nodes *items = items_of(call, required_input(call, position));
    if (!items)
        fail(call->ctx, TENON_INVALID_INPUT, "input %d must be a sequence", position);
    return *items;
}

/* A position from 0 to `last` among `count` items. */
static int position_input(Call *call, int input, int count, int last)
{
    require_tensor(call->ctx, required_input(call, input), "a position");
    int64_t position = known_whole_number(call, input);
    check_range(call, "position", INTS(position), -count, last);
    return (int)(position < 0 ? position + count : position);
}

const Node *stack_along(Context *ctx, Nodes parts, int axis)
{
    if (parts.count == 0)
        fail(ctx, TENON_UNSUPPORTED, "stacking no tensors is not supported, since the result would have no shape");
    NodeVector raised = {0};
    for (int i = 0; i < parts.count; i++) {
        require_tensor(ctx, parts.at[i], "the parts of a tensor");
        if (rank_of(parts.at[i]) != rank_of(parts.at[0]))
            fail(ctx, TENON_INVALID_INPUT, "tensors of different ranks cannot be stacked");
        PUSH(ctx, raised, with_unit_axes(ctx, parts.at[i], INTS(axis)));
    }
    return graph_concat(ctx, AS_NODES(raised), axis);
}

const Node *onnx_sequence_construct(Call *call)
{
    return sequence_of(call, remaining_inputs(call, 0));
}

const Node *onnx_sequence_empty(Call *call)
{
    skip_attribute(call, "dtype");
    return sequence_of(call, NO_NODES);
}

const Node *onnx_sequence_length(Call *call)
{
    return graph_scalar(call->ctx, DTYPE_I64, sequence_input(call, 0).count);
}

const Node *onnx_sequence_at(Call *call)
{
    Nodes items = sequence_input(call, 0);
    return items.at[position_input(call, 1, items.count, items.count - 1)];
}

const Node *onnx_sequence_insert(Call *call)
{
    Nodes items = sequence_input(call, 0);
    int position = optional_input(call, 2) ? position_input(call, 2, items.count, items.count) : items.count;
    Nodes head = nodes_join(call->ctx, (Nodes){items.at, position}, NODES(required_input(call, 1)));
    return sequence_of(call, nodes_join(call->ctx, head, nodes_from(items, position)));
}

const Node *onnx_sequence_erase(Call *call)
{
    Nodes items = sequence_input(call, 0);
    if (items.count == 0)
        fail(call->ctx, TENON_INVALID_INPUT, "the sequence is empty");
    int position = optional_input(call, 1) ? position_input(call, 1, items.count, items.count - 1) : items.count - 1;
    return sequence_of(call, nodes_join(call->ctx, (Nodes){items.at, position}, nodes_from(items, position + 1)));
}

const Node *onnx_sequence_map(Call *call)
{
    Context *ctx = call->ctx;
    const OnnxGraph *body = graph_attribute(call, "body");
    int length = sequence_input(call, 0).count;
    Nodes inputs = remaining_inputs(call, 0);
    NodeVector *mapped = NEW_ARRAY(ctx, NodeVector, body->outputs.count), sequences = {0};
    for (int item = 0; item < length; item++) {
        NodeVector arguments = {0};
        for (int i = 0; i < inputs.count; i++) {
            const Nodes *items = items_of(call, inputs.at[i]);
            if (items && items->count != length)
                fail(ctx, TENON_INVALID_INPUT, "the sequences have %d and %d items", length, items->count);
            PUSH(ctx, arguments, items ? items->at[item] : inputs.at[i]);
        }
        Nodes results = build_subgraph(call, body, AS_NODES(arguments));
        for (int i = 0; i < results.count; i++)
            PUSH(ctx, mapped[i], results.at[i]);
    }
    for (int i = 0; i < body->outputs.count; i++)
        PUSH(ctx, sequences, sequence_of(call, AS_NODES(mapped[i])));
    return give_outputs(call, AS_NODES(sequences));
}

static Ints piece_sizes(Call *call, int64_t total)
{
    const Node *split = optional_input(call, 1);
    if (split)
        require_tensor(call->ctx, split, "sizes");
    Ints given = split ? known_ints(call, 1) : INTS(1);
    if (split && rank_of(split) == 1) {
        check_range(call, "split", given, 0, total);
        return given;
    }
    check_range(call, "split", given, 1, INT64_MAX);
    check_sequence_length(call->ctx, total / given.at[0]);
    IntVector sizes = {0};
    for (int64_t left = total; left > 0; left -= LAST(sizes))
        PUSH(call->ctx, sizes, min_int(left, given.at[0]));
    return AS_INTS(sizes);
}

const Node *onnx_split_to_sequence(Call *call)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, 0);
    int axis = checked_axis(ctx, int_attribute(call, "axis", 0), rank_of(x));
    bool keeps_axis = flag_attribute(call, "keepdims", true) || optional_input(call, 1);
    int64_t total = fixed_size(ctx, shape_of(x).at[axis]), start = 0;
    Ints sizes = piece_sizes(call, total);
    NodeVector pieces = {0};
    for (int i = 0; i < sizes.count; start += sizes.at[i++]) {
        const Node *piece = slice_along(ctx, x, axis, start, 1, sizes.at[i]);
        PUSH(ctx, pieces, keeps_axis ? piece : graph_reshape(ctx, piece, step_type(ctx, x->type, axis)->shape));
    }
    if (start != total)
        fail(ctx, TENON_INVALID_INPUT, "\"split\" must add up to the size of the axis");
    return sequence_of(call, AS_NODES(pieces));
}

const Node *onnx_concat_from_sequence(Call *call)
{
    Nodes items = sequence_input(call, 0);
    if (items.count == 0)
        fail(call->ctx, TENON_INVALID_INPUT, "the sequence is empty");
    require_attribute(call, "axis");
    bool stacks = flag_attribute(call, "new_axis", false);
    int axis = checked_axis(call->ctx, int_attribute(call, "axis", 0), rank_of(items.at[0]) + stacks);
    return stacks ? stack_along(call->ctx, items, axis) : graph_concat(call->ctx, items, axis);
}

static bool has_element(Call *call)
{
    const Node *value = optional_input(call, 0);
    return value && (is_tensor(value) || items_of(call, value));
}

const Node *onnx_optional(Call *call)
{
    skip_attribute(call, "type");
    return has_element(call) ? required_input(call, 0) : placeholder(call->ctx);
}

const Node *onnx_optional_has_element(Call *call)
{
    return graph_fill(call->ctx, make_bool(call->ctx, has_element(call)), NO_NODES);
}

const Node *onnx_optional_get_element(Call *call)
{
    if (!has_element(call))
        fail(call->ctx, TENON_INVALID_INPUT, "the optional value is empty");
    return required_input(call, 0);
}
