/* Scalar and vector expressions, and the accesses to buffers. */
#include <inttypes.h>

#include "eval/frame.h"
#include "eval/scalar.h"
#include "ir/reduction.h"
#include "support/number.h"

#define FOREVER INT64_MAX

const char *display_name(const Node *node)
{
    return node->name ? node->name : "(unnamed)";
}

Cell *cell_of(Frame *frame, const Node *node)
{
    Context *ctx = frame->ctx;
    Cell *cell = map_get(&frame->cells, node);
    if (cell)
        return cell;
    cell = NEW(ctx, Cell);
    *cell = (Cell){.node = node, .valid_until = -1};
    map_put(ctx, &frame->cells, node, cell);

    if (is_tensor(node)) {
        cell->buffer = NEW(ctx, Buffer);
        if (node->op == OP_CONSTANT)
            *cell->buffer = buffer_of_tensor(ctx, known_value(&(Known){ctx}, node));
        return cell;
    }
    cell->in = NEW_ARRAY(ctx, Cell *, node->in.count);
    for (int i = 0; i < node->in.count; i++)
        cell->in[i] = cell_of(frame, node->in.at[i]);
    if (node->type->kind == TYPE_SCALAR)
        cell->value = NEW_ARRAY(ctx, Scalar, node->type->lanes);
    if (is_literal(node))
        set_variable(frame, cell, &node->value);
    return cell;
}

static void copy_lanes(Cell *cell, const Scalar *lanes)
{
    for (int lane = 0; lane < cell->node->type->lanes; lane++)
        cell->value[lane] = lanes[lane];
}

void set_variable(Frame *frame, Cell *variable, const Scalar *lanes)
{
    copy_lanes(variable, lanes);
    variable->valid_until = FOREVER;
    frame->moment++;
}

void set_index(Frame *frame, Cell *variable, int64_t index)
{
    set_variable(frame, variable, &(Scalar){.integer = index});
}

int64_t enter_axis(Frame *frame, const Cell *tensor, Op access, int64_t position, int axis, int64_t index)
{
    const Buffer *buffer = tensor->buffer;
    if (index < 0 || index >= buffer->sizes[axis])
        fail(frame->ctx, TENON_INVALID_INPUT, "the index %" PRId64 " is out of range for axis %d of %s: %s", index,
             axis, display_name(tensor->node), buffer_type_text(frame->ctx, buffer));
    if (frame->promises.count > 0)
        check_promises(frame, tensor, access, axis, index);
    return buffer->has_gaps ? position + index * buffer->steps[axis] : position * buffer->sizes[axis] + index;
}

/*
 * Finds the position in the buffer of each active lane of an access, and returns how many there are.
 * The indices are the operands from `first_index` on.
 */
static int locate(Frame *frame, Cell *access, int first_index, int lanes, int64_t *positions)
{
    const Buffer *buffer = access->in[0]->buffer;
    Cell **indices = access->in + first_index;
    int active = buffer->lanes > 1 ? 1 : lanes;
    for (int axis = 0; axis < buffer->rank; axis++)
        if (indices[axis]->node->op == OP_RAMP)
            active = (int)max_int(0, min_int(active, cell_value(frame, indices[axis]->in[2])->integer));

    for (int lane = 0; lane < active; lane++)
        positions[lane] = 0;
    for (int axis = 0; axis < buffer->rank; axis++) {
        const Scalar *values = cell_value(frame, indices[axis]);
        bool is_ramp = indices[axis]->node->op == OP_RAMP;
        for (int lane = 0; lane < active; lane++)
            positions[lane] = enter_axis(frame, access->in[0], access->node->op, positions[lane], axis,
                                         values[is_ramp ? lane : 0].integer);
    }
    if (buffer->lanes == 1)
        return active;

    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): no ramp indexes a buffer of vectors. */
    int64_t element = positions[0];
    for (int lane = 0; lane < lanes; lane++)
        positions[lane] = element * lanes + lane;
    return lanes;
}

Scalar read_position(Frame *frame, const Cell *tensor, int64_t position)
{
    Scalar value = {0};
    if (!buffer_read(tensor->buffer, position, &value))
        fail(frame->ctx, TENON_INVALID_INPUT, "element %" PRId64 " of %s is read before it is written",
             position / tensor->buffer->lanes, display_name(tensor->node));
    return value;
}

static void compute_load(Frame *frame, Cell *load)
{
    int64_t positions[MAX_LANES];
    int lanes = load->node->type->lanes, active = locate(frame, load, 1, lanes, positions);
    for (int lane = 0; lane < lanes; lane++)
        load->value[lane] = lane < active ? read_position(frame, load->in[0], positions[lane]) : (Scalar){0};
}

void check_element(Frame *frame, Cell *prefetch)
{
    int64_t positions[MAX_LANES];
    locate(frame, prefetch, 1, 1, positions);
}

void write_element(Frame *frame, Cell *load, Scalar value)
{
    int64_t positions[MAX_LANES];
    if (locate(frame, load, 1, 1, positions) > 0)
        buffer_write(load->in[0]->buffer, positions[0], value);
    frame->moment++;
}

/* The cells of a fold's reducer, or none. Its left variables, which come first, hold the totals. */
typedef struct Components {
    Cell **cells;
    int count;
} Components;

static Components components_of(const Cell *value)
{
    if (value->node->op != OP_FOLD || node_int(value->node, ATTR_COMBINER) != OP_REDUCER)
        return (Components){0};
    return (Components){value->in[3]->in, value->in[3]->node->in.count / 4};
}

int locate_store(Frame *frame, Cell *store_or_stage, int64_t *positions)
{
    return locate(frame, store_or_stage, 2, stored_value(store_or_stage->node)->type->lanes, positions);
}

void store_value(Frame *frame, Cell *store_or_stage, const Scalar *lanes)
{
    int64_t positions[MAX_LANES];
    int active = locate_store(frame, store_or_stage, positions);
    for (int lane = 0; lane < active; lane++)
        buffer_write(store_or_stage->in[0]->buffer, positions[lane], lanes[lane]);
    const Cell *value = store_or_stage->in[1];
    Components totals = components_of(value);
    for (int i = 1; i < totals.count && active > 0; i++)
        buffer_write(value->in[2 + 2 * i]->buffer, positions[0], *totals.cells[i]->value);
    frame->moment++;
}

static void compute_elementwise(Frame *frame, Cell *cell)
{
    const Node *node = cell->node;
    for (int i = 0; i < node->in.count; i++)
        cell_value(frame, cell->in[i]);
    for (int lane = 0; lane < node->type->lanes; lane++) {
        Scalar operands[3];
        for (int i = 0; i < node->in.count; i++)
            operands[i] = cell->in[i]->value[lane];
        cell->value[lane] = eval_elementwise(node, operands);
    }
}

static void compute_ramp(Frame *frame, Cell *ramp)
{
    ramp->value[0] = *cell_value(frame, ramp->in[0]);
    Scalar stride = *cell_value(frame, ramp->in[1]);
    for (int lane = 1; lane < ramp->node->type->lanes; lane++)
        ramp->value[lane] = scalar_apply(OP_ADD, DTYPE_INDEX, ramp->value[lane - 1], stride);
}

static void compute_splat(Frame *frame, Cell *splat)
{
    Scalar value = *cell_value(frame, splat->in[0]);
    for (int lane = 0; lane < splat->node->type->lanes; lane++)
        splat->value[lane] = value;
}

static void compute_across(Frame *frame, Cell *across)
{
    const Node *node = across->node;
    const Scalar *lanes = cell_value(frame, across->in[0]);
    *across->value = lanes[0];
    for (int lane = 1; lane < node->in.at[0]->type->lanes; lane++)
        *across->value = scalar_apply((Op)node_int(node, ATTR_COMBINER), dtype_of(node), *across->value, lanes[lane]);
}

/* Gives the totals the values of the reducer's operands from `first` on, and returns the first of them. */
static Scalar set_totals(Frame *frame, Components reducer, int first)
{
    Scalar values[MAX_COMPONENTS] = {{0}};
    for (int i = 0; i < reducer.count; i++)
        values[i] = *cell_value(frame, reducer.cells[first + i]);
    for (int i = 0; i < reducer.count; i++)
        set_variable(frame, reducer.cells[i], &values[i]);
    return values[0];
}

static Scalar apply_reducer(Frame *frame, Cell *fold)
{
    Components reducer = components_of(fold);
    for (int i = 0; i < reducer.count; i++)
        set_variable(frame, reducer.cells[reducer.count + i], cell_value(frame, fold->in[i == 0 ? 1 : 3 + 2 * i]));
    return set_totals(frame, reducer, 2 * reducer.count);
}

void combine_into(Frame *frame, Cell *allreduce, Scalar *totals, const Scalar *terms)
{
    Allreduce parts = allreduce_parts(allreduce->node);
    if (!parts.combiner.reducer) {
        *totals = scalar_apply(parts.combiner.op, dtype_of(parts.elements.at[0]), *totals, *terms);
        return;
    }
    int count = parts.elements.count;
    Cell **reducer = allreduce->in[count]->in;
    for (int i = 0; i < count; i++) {
        set_variable(frame, reducer[i], &totals[i]);
        set_variable(frame, reducer[count + i], &terms[i]);
    }
    for (int i = 0; i < count; i++)
        totals[i] = *cell_value(frame, reducer[2 * count + i]);
}

/* Combines the terms for each value of the fold's variables, from the one that is operand `next` on. */
static Scalar fold_terms(Frame *frame, Cell *fold, Op combiner, int next, Scalar total)
{
    if (next == fold->node->in.count) {
        if (!cell_value(frame, fold->in[2])->integer)
            return total;
        if (combiner == OP_REDUCER)
            return apply_reducer(frame, fold);
        return scalar_apply(combiner, dtype_of(fold->node), total, *cell_value(frame, fold->in[1]));
    }
    int64_t extent = cell_value(frame, fold->in[next + 1])->integer;
    for (int64_t i = 0; i < extent; i++) {
        set_index(frame, fold->in[next], i);
        total = fold_terms(frame, fold, combiner, next + 2, total);
    }
    return total;
}

static Scalar compute_fold(Frame *frame, Cell *fold)
{
    Components reducer = components_of(fold);
    if (reducer.count == 0)
        return fold_terms(frame, fold, (Op)node_int(fold->node, ATTR_COMBINER), 3, *cell_value(frame, fold->in[0]));
    return fold_terms(frame, fold, OP_REDUCER, 2 + 2 * reducer.count, set_totals(frame, reducer, 3 * reducer.count));
}

static void compute(Frame *frame, Cell *cell)
{
    const Node *node = cell->node;
    switch (node->op) {
    case OP_VAR:
        fail(frame->ctx, TENON_INVALID_INPUT, "no input settles the size %s; give it with --dim", display_name(node));
    case OP_LOAD:
        compute_load(frame, cell);
        break;
    case OP_COND:
        copy_lanes(cell, cell_value(frame, cell->in[cell_value(frame, cell->in[0])->integer ? 1 : 2]));
        break;
    case OP_LIKELY:
        copy_lanes(cell, cell_value(frame, cell->in[0]));
        break;
    case OP_RAMP:
        compute_ramp(frame, cell);
        break;
    case OP_SPLAT:
        compute_splat(frame, cell);
        break;
    case OP_ACROSS:
        compute_across(frame, cell);
        break;
    case OP_FOLD:
        *cell->value = compute_fold(frame, cell);
        break;
    default:
        if (!op_has(node->op, TRAIT_ELEMENTWISE))
            fail(frame->ctx, TENON_INTERNAL_ERROR, "the interpreter has no rule for %s", op_text(node->op));
        compute_elementwise(frame, cell);
    }
}

const Scalar *cell_value(Frame *frame, Cell *expression)
{
    if (expression->valid_until < frame->moment) {
        compute(frame, expression);
        expression->valid_until = frame->moment;
    }
    return expression->value;
}

Scalar eval_scalar(Frame *frame, const Node *expression)
{
    return is_literal(expression) ? expression->value : *cell_value(frame, cell_of(frame, expression));
}

Buffer describe_type(Frame *frame, const Type *type)
{
    int64_t sizes[MAX_RANK];
    for (int axis = 0; axis < type->shape.count; axis++)
        sizes[axis] = eval_scalar(frame, type->shape.at[axis]).integer;
    return buffer_describe(frame->ctx, type->dtype, type->lanes, (Ints){sizes, type->shape.count});
}

Buffer describe_tensor(Frame *frame, const Node *tensor)
{
    return describe_type(frame, tensor->type);
}
