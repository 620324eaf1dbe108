/*
 * Launches. Every work-item of every group runs the whole launch, and all take each statement together: they compute
 * what a store is to write before any of them writes it. So a statement outside the threadIdx loops acts once for the
 * group, and to each item a bound loop is the one iteration that its own position picks.
 *
 * The items take turns in one frame. Whatever a declaration leaves there is kept for each, and put back for its turn.
 */
#include <inttypes.h>
#include <string.h>

#include "eval/frame.h"
#include "ir/arith.h"
#include "ir/block.h"
#include "ir/reduction.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "support/number.h"
#include "support/text.h"

/* Axes are in the order of the loop kinds, and a set of them has a bit for each. */
enum {
    AXIS_COUNT = 6,
    ALL_AXES = (1 << AXIS_COUNT) - 1,
    GROUP_AXES = (1 << (LOOP_THREAD_X - LOOP_BLOCK_X)) - 1,
    ROW_AXES = ALL_AXES & ~(1 << (LOOP_THREAD_X - LOOP_BLOCK_X)),
    MAX_ITEMS = 1 << 22
};

/* A part of the frame of which each item has its own copy. */
typedef struct Binding {
    void *place;
    size_t size;
    char *copies;
    Buffer *storage; /* of an allocation: a buffer for each item, which is empty if it shares another's */
    bool is_private; /* whether it is an allocation that no items share */
} Binding;

typedef struct Grid {
    Frame *frame;
    int64_t extents[AXIS_COUNT];
    int item_count;
    int running; /* the axes of the bound loops around the current statement */
    VECTOR(Binding) bindings;
    Map reduced_axes; /* by block: a counter that holds the axes that its reduce variables depend on */
} Grid;

/* The items that reach a statement. An item's number is its position, with the first axis varying fastest. */
typedef struct Items {
    int *at;
    int count;
} Items;

static void run_together(Grid *grid, Cell *statement, Items items);

static int axis_of(const Node *bound_loop)
{
    return (int)loop_parts(bound_loop).kind - LOOP_BLOCK_X;
}

static int64_t position_on(const Grid *grid, int item, int axis)
{
    int64_t rest = item;
    for (int before = 0; before < axis; before++)
        rest /= grid->extents[before];
    return rest % grid->extents[axis];
}

/* The first of the items that are where `item` is on these axes. */
static int first_alike(const Grid *grid, int item, int axes)
{
    int64_t first = 0;
    for (int axis = AXIS_COUNT - 1; axis >= 0; axis--)
        first = first * grid->extents[axis] + (axes >> axis & 1 ? position_on(grid, item, axis) : 0);
    return (int)first;
}

/* Zeroed room for something of each item, to be given to block_free. */
static void *for_each_item(const Grid *grid, size_t size)
{
    return block_alloc(grid->frame->ctx, (size_t)grid->item_count * size);
}

static void give_turn(Grid *grid, int item)
{
    for (int i = 0; i < grid->bindings.count; i++) {
        const Binding *binding = &grid->bindings.at[i];
        memcpy(binding->place, binding->copies + (size_t)item * binding->size, binding->size);
    }
    grid->frame->moment++;
}

static void bind_place(Grid *grid, void *place, size_t size)
{
    PUSH(grid->frame->ctx, grid->bindings, (Binding){place, size, for_each_item(grid, size)});
}

static void bind_variable(Grid *grid, const Cell *variable)
{
    if (is_tensor(variable->node))
        bind_place(grid, variable->buffer, sizeof(Buffer));
    else
        bind_place(grid, variable->value, (size_t)variable->node->type->lanes * sizeof(Scalar));
}

/* Saves what the item's turn left in the newest `count` bindings. */
static void keep(Grid *grid, int item, int count)
{
    for (int i = grid->bindings.count - count; i < grid->bindings.count; i++) {
        const Binding *binding = &grid->bindings.at[i];
        memcpy(binding->copies + (size_t)item * binding->size, binding->place, binding->size);
    }
}

/* Drops all but the oldest `count` bindings. */
static void unbind(Grid *grid, int count)
{
    Context *ctx = grid->frame->ctx;
    for (; grid->bindings.count > count; grid->bindings.count--) {
        const Binding *binding = &LAST(grid->bindings);
        block_free(ctx, binding->copies);
        if (!binding->storage)
            continue;
        for (int item = 0; item < grid->item_count; item++)
            if (binding->storage[item].data)
                buffer_free(ctx, &binding->storage[item]);
        block_free(ctx, binding->storage);
    }
}

/* Runs the statement for one item after another, which keep what it leaves in the newest `kept` bindings. */
static void run_in_turn(Grid *grid, Cell *statement, Items items, int kept)
{
    for (int i = 0; i < items.count; i++) {
        give_turn(grid, items.at[i]);
        run_statement(grid->frame, statement);
        keep(grid, items.at[i], kept);
    }
}

/* Items share an allocation if they are in the same place on these axes. */
static int distinguishing_axes(const Grid *grid, const char *scope)
{
    if (string_equal(scope, SCOPE_WARP))
        return ROW_AXES;
    if (is_group_scope(scope))
        return GROUP_AXES;
    return is_workspace_scope(scope) ? grid->running : ALL_AXES;
}

static void run_allocation(Grid *grid, Cell *allocation, Items items)
{
    const Cell *variable = allocation->in[0];
    int axes = distinguishing_axes(grid, allocation->node->text);
    bind_variable(grid, variable);
    Buffer *storage = LAST(grid->bindings).storage = for_each_item(grid, sizeof(Buffer));
    LAST(grid->bindings).is_private = axes == ALL_AXES;
    for (int i = 0; i < items.count; i++) {
        give_turn(grid, items.at[i]);
        Buffer *buffer = &storage[first_alike(grid, items.at[i], axes)];
        if (!buffer->data) {
            *buffer = describe_tensor(grid->frame, variable->node);
            buffer_allocate(grid->frame->ctx, buffer);
        }
        *variable->buffer = *buffer;
        keep(grid, items.at[i], 1);
    }
}

static void run_store(Grid *grid, Cell *store, Items items)
{
    Frame *frame = grid->frame;
    size_t lanes = (size_t)stored_value(store->node)->type->lanes;
    Scalar *values = for_each_item(grid, lanes * sizeof *values);
    int64_t *positions = for_each_item(grid, lanes * sizeof *positions);
    int *active_lanes = for_each_item(grid, sizeof *active_lanes);
    for (size_t i = 0; i < (size_t)items.count; i++) {
        give_turn(grid, items.at[i]);
        memcpy(&values[i * lanes], cell_value(frame, store->in[1]), lanes * sizeof *values);
        active_lanes[i] = locate_store(frame, store, &positions[i * lanes]);
    }
    for (size_t i = 0; i < (size_t)items.count; i++) {
        give_turn(grid, items.at[i]);
        for (size_t at = i * lanes; at < i * lanes + (size_t)active_lanes[i]; at++)
            buffer_write(store->in[0]->buffer, positions[at], values[at]);
    }
    block_free(frame->ctx, values);
    block_free(frame->ctx, positions);
    block_free(frame->ctx, active_lanes);
}

/* Those of the items for which the condition has this truth. The caller frees the list. */
static Items items_where(Grid *grid, Items items, Cell *condition, bool truth)
{
    Items chosen = {for_each_item(grid, sizeof(int))};
    for (int i = 0; i < items.count; i++) {
        give_turn(grid, items.at[i]);
        if ((cell_value(grid->frame, condition)->integer != 0) == truth)
            chosen.at[chosen.count++] = items.at[i];
    }
    return chosen;
}

static void run_branches(Grid *grid, Cell *branch, Items items)
{
    Items holding = items_where(grid, items, branch->in[0], true);
    Items others = items_where(grid, items, branch->in[0], false);
    run_together(grid, branch->in[1], holding);
    run_together(grid, branch->in[2], others);
    block_free(grid->frame->ctx, holding.at);
    block_free(grid->frame->ctx, others.at);
}

/* The iterations that an item has yet to run. */
typedef struct Trip {
    int64_t next, end;
} Trip;

static Trip trip_of(Grid *grid, Cell *loop, int item)
{
    give_turn(grid, item);
    Trip whole = {cell_value(grid->frame, loop->in[1])->integer, cell_value(grid->frame, loop->in[2])->integer};
    if (!is_bound_loop(loop->node))
        return whole;
    int64_t own = whole.next + position_on(grid, item, axis_of(loop->node));
    return (Trip){own, min_int(own + 1, whole.end)};
}

static void run_loop(Grid *grid, Cell *loop, Items items)
{
    Trip *trips = for_each_item(grid, sizeof *trips);
    for (int i = 0; i < items.count; i++)
        trips[i] = trip_of(grid, loop, items.at[i]);
    int outer_running = grid->running;
    grid->running |= is_bound_loop(loop->node) ? 1 << axis_of(loop->node) : 0;
    bind_variable(grid, loop->in[0]);
    Items inside = {for_each_item(grid, sizeof(int))};
    do {
        inside.count = 0;
        for (int i = 0; i < items.count; i++) {
            if (trips[i].next < trips[i].end) {
                set_index(grid->frame, loop->in[0], trips[i].next++);
                keep(grid, items.at[i], 1);
                inside.at[inside.count++] = items.at[i];
            }
        }
        run_together(grid, loop->in[3], inside);
    } while (inside.count > 0);
    grid->running = outer_running;
    block_free(grid->frame->ctx, trips);
    block_free(grid->frame->ctx, inside.at);
}

static bool is_own_total(Grid *grid, const Binding *binding, Nodes stores)
{
    for (int i = 0; i < stores.count && binding->is_private; i++)
        if (cell_of(grid->frame, access_buffer(stores.at[i]))->buffer == binding->place)
            return true;
    return false;
}

/* Each item's own copy of a total takes in the terms of all, so those along the other axes get what `item` has. */
static void share_totals(Grid *grid, const Binding *allocation, int item, int axes)
{
    for (int other = 0; other < grid->item_count; other++) {
        Buffer *copy = &allocation->storage[other];
        if (other != item && copy->data && first_alike(grid, other, axes) == first_alike(grid, item, axes))
            buffer_copy(copy, &allocation->storage[item]);
    }
}

/* The items along the axes that a block reduces over update the same elements, so they take turns. */
static void run_reduction(Grid *grid, Cell *block, Items items, int axes)
{
    Frame *frame = grid->frame;
    int promises = frame->promises.count;
    Nodes stores = find_nodes(frame->ctx, block->node, OP_STORE);
    Items turn = {for_each_item(grid, sizeof(int))};
    for (int position = 0; position < grid->item_count; position++) {
        turn.count = 0;
        for (int i = 0; i < items.count && first_alike(grid, position, axes) == position; i++)
            if (first_alike(grid, items.at[i], axes) == position)
                turn.at[turn.count++] = items.at[i];
        run_together(grid, block->in[1], turn);
        frame->promises.count = promises;
        for (int i = 0; i < grid->bindings.count && turn.count > 0; i++)
            for (int j = 0; j < turn.count && is_own_total(grid, &grid->bindings.at[i], stores); j++)
                share_totals(grid, &grid->bindings.at[i], turn.at[j], ALL_AXES & ~axes);
    }
    block_free(frame->ctx, turn.at);
}

static void run_block(Grid *grid, Cell *block, Items items)
{
    Frame *frame = grid->frame;
    Items inside = items_where(grid, items, block->in[0], true);
    int bindings = grid->bindings.count;
    int promises = frame->promises.count;
    bool outer_runs_init = frame->runs_init;
    bind_place(grid, &frame->runs_init, sizeof frame->runs_init);
    for (int i = BLOCK_FIRST_VAR; i < block->node->in.count; i += BLOCK_VAR_OPERANDS)
        bind_variable(grid, block->in[i]);
    for (int i = 0; i < inside.count; i++) {
        give_turn(grid, inside.at[i]);
        frame->runs_init = enter_block(frame, block);
        keep(grid, inside.at[i], grid->bindings.count - bindings);
    }
    int reduced_axes = *map_counter(frame->ctx, &grid->reduced_axes, block->node);
    if (reduced_axes)
        run_reduction(grid, block, inside, reduced_axes);
    else
        run_together(grid, block->in[1], inside);
    frame->runs_init = outer_runs_init;
    frame->promises.count = promises;
    block_free(frame->ctx, inside.at);
}

static void run_init(Grid *grid, Cell *init, Items items)
{
    Items starting = {for_each_item(grid, sizeof(int))};
    for (int i = 0; i < items.count; i++) {
        give_turn(grid, items.at[i]);
        if (grid->frame->runs_init)
            starting.at[starting.count++] = items.at[i];
    }
    run_together(grid, init->in[0], starting);
    block_free(grid->frame->ctx, starting.at);
}

/* Each item has its own region, which the frame lists once. */
static void run_promises(Grid *grid, Cell *promise, Items items)
{
    int before = grid->frame->promises.count;
    for (int i = 0; i < items.count; i++) {
        give_turn(grid, items.at[i]);
        grid->frame->promises.count = before;
        run_promise(grid->frame, promise);
        if (i == 0)
            bind_place(grid, promise->box, sizeof(Box));
        keep(grid, items.at[i], 1);
    }
}

/* A barrier has nothing to wait for here, but a device would wait for ever for the items that pass it by. */
static void check_all_arrive(Grid *grid, const Node *statement, Items items)
{
    int *arrivals = for_each_item(grid, sizeof *arrivals);
    for (int i = 0; i < items.count; i++)
        arrivals[first_alike(grid, items.at[i], GROUP_AXES)]++;
    int group_size = grid->item_count / (first_alike(grid, grid->item_count - 1, GROUP_AXES) + 1);
    for (int group = 0; group < grid->item_count; group++)
        if (arrivals[group] != 0 && arrivals[group] != group_size)
            fail(grid->frame->ctx, TENON_INVALID_INPUT, "only %d of the %d work-items of a group reach this %s",
                 arrivals[group], group_size, op_text(statement->op));
    block_free(grid->frame->ctx, arrivals);
}

/* The first item of each slice collects its totals. */
static void run_allreduce(Grid *grid, Cell *allreduce, Items items)
{
    Allreduce parts = allreduce_parts(allreduce->node);
    int kept_axes = ALL_AXES;
    for (int i = 0; i < parts.dimensions.count; i++)
        kept_axes &= ~(1 << (LOOP_THREAD_X - LOOP_BLOCK_X + parts.dimensions.at[i]));
    Scalar(*values)[MAX_COMPONENTS] = for_each_item(grid, sizeof *values);
    for (int i = 0; i < items.count; i++) {
        int item = items.at[i];
        give_turn(grid, item);
        for (int component = 0; component < parts.elements.count; component++)
            values[item][component] = *cell_value(grid->frame, allreduce->in[component]);
        if (first_alike(grid, item, kept_axes) != item)
            combine_into(grid->frame, allreduce, values[first_alike(grid, item, kept_axes)], values[item]);
    }
    for (int i = 0; i < items.count; i++) {
        const Scalar *totals = values[first_alike(grid, items.at[i], kept_axes)];
        give_turn(grid, items.at[i]);
        for (int component = 0; component < parts.elements.count; component++)
            write_element(grid->frame, allreduce->in[component], totals[component]);
    }
    block_free(grid->frame->ctx, values);
}

/* A callee runs for one item after another, so items that are copies of each other would repeat its effect. */
static void run_invoke(Grid *grid, Cell *invoke, Items items)
{
    for (int i = 0; i < items.count; i++)
        if (first_alike(grid, items.at[i], grid->running) != items.at[i])
            fail(grid->frame->ctx, TENON_UNSUPPORTED,
                 "several work-items would make this same call; put it inside a loop for each thread tag");
    run_in_turn(grid, invoke, items, 0);
}

static void run_together(Grid *grid, Cell *statement, Items items)
{
    const Node *node = statement->node;
    int bindings = grid->bindings.count;
    if (items.count == 0)
        return;
    if (node->origin)
        grid->frame->ctx->origin = node->origin;
    switch (node->op) {
    case OP_SEQ:
        for (int i = 0; i < node->in.count; i++)
            run_together(grid, statement->in[i], items);
        unbind(grid, bindings);
        break;
    case OP_FOR:
        run_loop(grid, statement, items);
        unbind(grid, bindings);
        break;
    case OP_BLOCK:
        run_block(grid, statement, items);
        unbind(grid, bindings);
        break;
    case OP_IF:
        run_branches(grid, statement, items);
        unbind(grid, bindings);
        break;
    case OP_INIT:
        run_init(grid, statement, items);
        break;
    case OP_STORE:
        run_store(grid, statement, items);
        break;
    case OP_ALLOCATE:
        run_allocation(grid, statement, items);
        break;
    case OP_LET:
    case OP_VIEW:
    case OP_MATCH:
        bind_variable(grid, statement->in[0]);
        run_in_turn(grid, statement, items, 1);
        break;
    case OP_READS:
    case OP_WRITES:
        run_promises(grid, statement, items);
        break;
    case OP_BARRIER:
        check_all_arrive(grid, node, items);
        break;
    case OP_ALLREDUCE:
        check_all_arrive(grid, node, items);
        run_allreduce(grid, statement, items);
        break;
    case OP_INVOKE:
        run_invoke(grid, statement, items);
        break;
    default:
        run_in_turn(grid, statement, items, 0);
    }
}

/* The most iterations that a loop has in any iteration of those around it. */
static int64_t greatest_extent(Frame *frame, Loop loop, const LoopVector *around)
{
    Context *ctx = frame->ctx;
    const Node *extent = index_op(ctx, OP_SUB, loop.end, loop.begin);
    Span span = {0};
    span_include(ctx, &span, extent, around);
    return span.is_unknown ? range_of(ctx, NULL, extent).high : eval_scalar(frame, span.high).integer;
}

/* Widens the grid for the bound loops in a statement. `room` has the extents of those that are around it. */
static void measure(Grid *grid, const Node *statement, LoopVector *around, int64_t *room)
{
    Context *ctx = grid->frame->ctx;
    if (statement->op != OP_FOR) {
        for (int i = 0; i < statement->in.count; i++)
            if (statement->in.at[i]->type->kind == TYPE_STATEMENT)
                measure(grid, statement->in.at[i], around, room);
        return;
    }
    Loop loop = loop_parts(statement);
    int64_t inner_room[AXIS_COUNT];
    memcpy(inner_room, room, sizeof inner_room);
    if (is_bound_kind(loop.kind)) {
        int axis = axis_of(statement);
        int64_t extent = greatest_extent(grid->frame, loop, around);
        if (extent > room[axis])
            fail(ctx, TENON_INVALID_INPUT,
                 "the loop over %s may have more iterations than the %" PRId64 " that %s has here",
                 display_name(loop.var), room[axis], loop_kind_text(loop.kind));
        if (extent <= 0)
            return;
        inner_room[axis] = extent;
        grid->extents[axis] = max_int(grid->extents[axis], extent);
    }
    PUSH(ctx, *around, loop);
    measure(grid, loop.body, around, inner_room);
    around->count--;
}

/* `axes` has a counter for each variable, which holds the axes that it depends on. */
static int axes_in(Context *ctx, Map *axes, const Node *expression)
{
    int found = 0;
    Nodes variables = find_nodes(ctx, expression, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        found |= *map_counter(ctx, axes, variables.at[i]);
    return found;
}

static void find_reduced_axes(Grid *grid, const Node *launch)
{
    Context *ctx = grid->frame->ctx;
    Map axes = {0};
    Nodes parts = subnodes(ctx, launch);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (is_bound_loop(part) || part->op == OP_LET) {
            int found = part->op == OP_LET ? axes_in(ctx, &axes, part->in.at[1]) : 1 << axis_of(part);
            *map_counter(ctx, &axes, part->in.at[0]) = found;
        }
        Block block = part->op == OP_BLOCK ? block_parts(ctx, part) : (Block){0};
        for (int j = 0; j < block.vars.count; j++) {
            int found = axes_in(ctx, &axes, block.vars.at[j].value);
            *map_counter(ctx, &axes, block.vars.at[j].var) = found;
            *map_counter(ctx, &grid->reduced_axes, part) |= block.vars.at[j].reduces ? found : 0;
        }
    }
}

static Grid grid_for(Frame *frame, const Node *launch)
{
    Grid grid = {.frame = frame, .item_count = 1};
    int64_t room[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        grid.extents[axis] = 1;
        room[axis] = MAX_ITEMS;
    }
    measure(&grid, launch, &(LoopVector){0}, room);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (grid.extents[axis] > MAX_ITEMS / grid.item_count)
            fail(frame->ctx, TENON_UNSUPPORTED, "the interpreter cannot run more than %d work-items at once",
                 MAX_ITEMS);
        grid.item_count *= (int)grid.extents[axis];
    }
    find_reduced_axes(&grid, launch);
    return grid;
}

void run_launch(Frame *frame, Cell *outermost_bound_loop)
{
    Grid grid = grid_for(frame, outermost_bound_loop->node);
    Items all = {for_each_item(&grid, sizeof(int)), grid.item_count};
    for (int item = 0; item < all.count; item++)
        all.at[item] = item;
    run_together(&grid, outermost_bound_loop, all);
    block_free(frame->ctx, all.at);
    frame->moment++;
}
