/*
 * A question about two work-items becomes a system of linear constraints. Each has unknowns of its own, except for the
 * values that they are sure to have in common. Equal index expressions therefore prove nothing by themselves.
 */
#include "lower/hazards.h"

#include <limits.h>

#include "ir/rewrite.h"

/* Side 0 is the work-item of the first touch, and side 1 that of the second. */
enum { BOTH_SIDES = 2, SPARE_SYSTEMS = 3 };

typedef struct Unknown {
    const Node *atom;
    int side;
} Unknown;

struct Hazards {
    Context *ctx;
    Variation *variation;
    const Facts *facts;
    Tags apart, within;
    const Node *lane, *byte; /* which of a vector's lanes, and of an element's bytes, a touch is of */
    Map sums, variables;     /* by expression: remembered, since a kernel's touches are asked about in pairs */

    /* The current question. */
    Tags differing;
    int depth;
    Unknown unknowns[MAX_COLUMNS];
    System system, trials[1 + SPARE_SYSTEMS];
};

const Guard *guard_condition(Context *ctx, const Guard *outer, const Node *condition, bool holds)
{
    return arena_copy(ctx, &(Guard){condition, holds, outer}, 1, sizeof(Guard));
}

const Guard *guard_range(Context *ctx, const Guard *outer, const Node *var, const Node *begin, const Node *end)
{
    outer = guard_condition(ctx, outer, make_binary(ctx, OP_GE, var, begin), true);
    return guard_condition(ctx, outer, make_binary(ctx, OP_LT, var, end), true);
}

/* A variable that no two touches have in common. */
static const Node *unshared_variable(Variation *variation)
{
    const Node *var = make_index_var(variation->ctx, "any");
    *variable_of(variation, var) = (Variable){.is_inside = true, .depth = INT_MAX};
    return var;
}

Hazards *hazards_new(Variation *variation, const Facts *facts, Tags apart, Tags within)
{
    Hazards *hazards = block_alloc(variation->ctx, sizeof *hazards);
    hazards->ctx = variation->ctx;
    hazards->variation = variation;
    hazards->facts = facts;
    hazards->apart = apart & variation->tags;
    hazards->within = within;
    hazards->lane = unshared_variable(variation);
    hazards->byte = unshared_variable(variation);
    return hazards;
}

void hazards_free(Hazards *hazards)
{
    block_free(hazards->ctx, hazards);
}

static const Node *lane_of_ramp(Hazards *hazards, Touch *touch, const Node *ramp)
{
    Context *ctx = hazards->ctx;
    const Node *lane = hazards->lane;
    touch->guards = guard_range(ctx, touch->guards, lane, make_index(ctx, 0), make_index(ctx, ramp->type->lanes));
    touch->guards = guard_condition(ctx, touch->guards, make_binary(ctx, OP_LT, lane, ramp->in.at[2]), true);
    return make_binary(ctx, OP_ADD, ramp->in.at[0], make_binary(ctx, OP_MUL, lane, ramp->in.at[1]));
}

const Touch *make_touch(Hazards *hazards, const Node *access_or_buffer, const Guard *guards)
{
    Context *ctx = hazards->ctx;
    const Node *access = is_tensor(access_or_buffer) ? NULL : access_or_buffer;
    const Node *buffer = access ? access_buffer(access) : access_or_buffer;
    Touch *touch = NEW(ctx, Touch);
    *touch = (Touch){buffer, storage_behind(hazards->variation, buffer), .guards = guards};
    touch->is_write = !access || access->op == OP_STORE;
    /* A callee may well leave the buffer alone, which a guard that cannot be decided stands for. */
    if (!access)
        touch->guards = guard_condition(ctx, guards, make_var(ctx, "writes", scalar_type(ctx, DTYPE_BOOL)), true);
    NodeVector indices = {0};
    for (int axis = 0; axis < rank_of(buffer); axis++) {
        const Node *index = access ? access_indices(access).at[axis] : unshared_variable(hazards->variation);
        PUSH(ctx, indices, index->op == OP_RAMP ? lane_of_ramp(hazards, touch, index) : index);
    }
    touch->indices = AS_NODES(indices);
    return touch;
}

static Nodes variables_in(Hazards *hazards, const Node *expression)
{
    const Nodes *known = map_get(&hazards->variables, expression);
    if (known)
        return *known;
    Nodes found = find_nodes(hazards->ctx, expression, OP_VAR);
    map_put(hazards->ctx, &hazards->variables, expression, arena_copy(hazards->ctx, &found, 1, sizeof found));
    return found;
}

static bool is_common_variable(Hazards *hazards, const Node *var)
{
    const Variable *variable = variable_of(hazards->variation, var);
    return variable->depth <= hazards->depth && !(variable->varies & hazards->differing);
}

/* The side whose unknown stands for an atom; or -1 if it reads memory that may change from one use to the next. */
static int owner_of(Hazards *hazards, const Node *atom, int side)
{
    Nodes variables = variables_in(hazards, atom);
    bool is_common = true;
    for (int i = 0; i < variables.count; i++) {
        if (variable_of(hazards->variation, storage_behind(hazards->variation, variables.at[i]))->is_written)
            return -1;
        is_common = is_common && is_common_variable(hazards, variables.at[i]);
    }
    return is_common ? BOTH_SIDES : side;
}

static void add_index(Hazards *hazards, Row *row, const Node *index, int side, int64_t factor);

/* Requires that `scale * unknown - index`, times `sign`, plus `slack` is at least 0. */
static void bound_unknown(Hazards *hazards, int column, int64_t scale, const Node *index, int side, int sign,
                          int64_t slack)
{
    Row row = {.at = {slack}};
    system_accumulate(&hazards->system, &row.at[column], scale, sign);
    add_index(hazards, &row, index, side, -sign);
    system_require(&hazards->system, &row);
}

static bool divides_by_literal(const Node *atom, Op op)
{
    return atom->op == op && is_literal(atom->in.at[1]) && atom->in.at[1]->value.integer > 0;
}

/* Says what is known of an atom that is not linear, or that the host gives. */
static void bound_opaque(Hazards *hazards, int column, const Node *atom, int side)
{
    Context *ctx = hazards->ctx;
    const int64_t useful = INT32_MAX; /* wider bounds would only bring overflow closer */
    Range range = range_of(ctx, hazards->facts, atom);
    if (range.low > -useful)
        bound_unknown(hazards, column, 1, make_index(ctx, range.low), side, 1, 0);
    if (range.high < useful)
        bound_unknown(hazards, column, 1, make_index(ctx, range.high), side, -1, 0);
    for (int i = 0; i < 2 && (atom->op == OP_MIN || atom->op == OP_MAX); i++)
        bound_unknown(hazards, column, 1, atom->in.at[i], side, atom->op == OP_MAX ? 1 : -1, 0);
    hazards->system.is_loose = true;
}

static void define_unknown(Hazards *hazards, int column, const Node *atom, int side)
{
    const Node *let = atom->op == OP_VAR ? variable_of(hazards->variation, atom)->declaration : NULL;
    const Node *value = let ? let->in.at[1] : divides_by_literal(atom, OP_FLOOR_DIV) ? atom->in.at[0] : NULL;
    if (!value) {
        /* The guards say all that there is to say of a loop's variable. */
        if (atom->op != OP_VAR || !variable_of(hazards->variation, atom)->is_inside)
            bound_opaque(hazards, column, atom, side);
        return;
    }
    int64_t divisor = let ? 1 : atom->in.at[1]->value.integer;
    bound_unknown(hazards, column, divisor, value, side, -1, 0);
    bound_unknown(hazards, column, divisor, value, side, 1, divisor - 1);
}

static int column_of(Hazards *hazards, const Node *atom, int side)
{
    int owner = owner_of(hazards, atom, side);
    for (int column = 1; column < hazards->system.columns && owner >= 0; column++)
        if (hazards->unknowns[column].atom == atom && hazards->unknowns[column].side == owner)
            return column;
    int column = system_new_unknown(&hazards->system);
    hazards->unknowns[column] = (Unknown){atom, owner};
    if (!hazards->system.is_too_large)
        define_unknown(hazards, column, atom, side);
    return column;
}

static void add_index(Hazards *hazards, Row *row, const Node *index, int side, int64_t factor)
{
    Context *ctx = hazards->ctx;
    System *system = &hazards->system;
    Sum *sum = map_get(&hazards->sums, index);
    if (!sum) {
        sum = NEW(ctx, Sum);
        *sum = sum_of(ctx, NULL, index);
        map_put(ctx, &hazards->sums, index, sum);
    }
    system_accumulate(system, &row->at[0], sum->constant, factor);
    for (int i = 0; i < sum->terms.count; i++) {
        const Node *atom = sum->terms.at[i].atom;
        int64_t times = 0;
        system_accumulate(system, &times, sum->terms.at[i].factor, factor);
        if (!divides_by_literal(atom, OP_FLOOR_MOD)) {
            system_accumulate(system, &row->at[column_of(hazards, atom, side)], times, 1);
            continue;
        }
        int quotient = column_of(hazards, make_op(ctx, OP_FLOOR_DIV, atom->in), side);
        add_index(hazards, row, atom->in.at[0], side, times);
        system_accumulate(system, &row->at[quotient], -times, atom->in.at[1]->value.integer);
    }
}

/* What a comparison of indices amounts to where it holds, or where it does not. */
static Op comparison_outcome(Hazards *hazards, const Node *comparison, bool holds)
{
    static const Op opposites[][2] = {{OP_EQ, OP_NE}, {OP_LT, OP_GE}, {OP_GT, OP_LE}};
    Op op = comparison->op;
    for (int i = 0; i < COUNT_OF(opposites) && !holds; i++)
        for (int j = 0; j < 2; j++)
            op = comparison->op == opposites[i][j] ? opposites[i][1 - j] : op;
    if (op != OP_NE)
        return op;
    Range difference = range_of(hazards->ctx, hazards->facts, make_op(hazards->ctx, OP_SUB, comparison->in));
    return difference.low >= 0 ? OP_GT : difference.high <= 0 ? OP_LT : OP_NE;
}

static void require_condition(Hazards *hazards, const Node *condition, bool holds, int side)
{
    Op op = condition->op;
    const Node *let = op == OP_VAR ? variable_of(hazards->variation, condition)->declaration : NULL;
    if (let || op == OP_LIKELY || op == OP_NOT || op == (holds ? OP_AND : OP_OR)) {
        Nodes parts = let ? nodes_from(let->in, 1) : condition->in;
        for (int i = 0; i < parts.count; i++)
            require_condition(hazards, parts.at[i], holds != (op == OP_NOT), side);
        return;
    }
    bool is_linear = op_has(op, TRAIT_COMPARES) && dtype_of(condition->in.at[0]) == DTYPE_INDEX;
    op = is_linear ? comparison_outcome(hazards, condition, holds) : OP_NE;
    if (op == OP_NE) {
        hazards->system.is_loose = true;
        return;
    }
    Row row = {.at = {op == OP_LT || op == OP_GT ? -1 : 0}, .is_equation = op == OP_EQ};
    int sign = op == OP_LT || op == OP_LE ? -1 : 1;
    add_index(hazards, &row, condition->in.at[0], side, sign);
    add_index(hazards, &row, condition->in.at[1], side, -sign);
    system_require(&hazards->system, &row);
}

static void require_guards(Hazards *hazards, const Guard *guard, int side)
{
    for (; guard; guard = guard->outer)
        require_condition(hazards, guard->condition, guard->holds, side);
}

/* The second side's `later` less the first side's `earlier`. */
static Row difference_of(Hazards *hazards, const Node *earlier, const Node *later)
{
    Row row = {0};
    add_index(hazards, &row, later, 1, 1);
    add_index(hazards, &row, earlier, 0, -1);
    return row;
}

static void require_equal(Hazards *hazards, const Node *earlier, const Node *later)
{
    Row row = difference_of(hazards, earlier, later);
    row.is_equation = true;
    system_require(&hazards->system, &row);
}

/* A fused loop gives the indices [f / n, f % n]. If both sides agree on those, they agree on f, whatever n is. */
static void require_same_indices(Hazards *hazards, Nodes first, Nodes second)
{
    Context *ctx = hazards->ctx;
    const Node *earlier = NULL, *later = NULL; /* what the axes so far amount to */
    for (int axis = 0; axis < first.count; axis++) {
        const Node *a = first.at[axis], *b = second.at[axis];
        require_equal(hazards, a, b);
        bool rejoins = a->op == OP_FLOOR_MOD && b->op == OP_FLOOR_MOD && !is_literal(a->in.at[1]) &&
                       a->in.at[1] == b->in.at[1] && owner_of(hazards, a->in.at[1], 0) == BOTH_SIDES &&
                       earlier == make_op(ctx, OP_FLOOR_DIV, a->in) && later == make_op(ctx, OP_FLOOR_DIV, b->in);
        earlier = rejoins ? a->in.at[0] : a;
        later = rejoins ? b->in.at[0] : b;
        if (rejoins)
            require_equal(hazards, earlier, later);
    }
}

/* Adds how far into its storage some byte of the first `count` elements of a touch's buffer is. */
static void add_leading_byte(Hazards *hazards, Row *row, const Touch *touch, const Node *count, int side)
{
    Context *ctx = hazards->ctx;
    int sign = side == 0 ? 1 : -1;
    const Node *buffer = touch->buffer;
    const Node *bytes = index_affine(ctx, count, element_bytes(buffer), 0);
    require_guards(hazards, guard_range(ctx, NULL, hazards->byte, make_index(ctx, 0), bytes), side);
    add_index(hazards, row, hazards->byte, side, sign);
    while (buffer != touch->storage) {
        const Node *view = variable_of(hazards->variation, buffer)->declaration;
        buffer = view->in.at[1];
        add_index(hazards, row, view->in.at[2], side, sign * element_bytes(buffer));
    }
}

/* Likewise for a byte of the element that is touched. */
static void add_address(Hazards *hazards, Row *row, const Touch *touch, int side)
{
    Context *ctx = hazards->ctx;
    Nodes shape = shape_of(touch->buffer);
    const Node *zero = make_index(ctx, 0), *position = zero;
    for (int axis = 0; axis < shape.count; axis++)
        position =
            make_binary(ctx, OP_ADD, make_binary(ctx, OP_MUL, position, shape.at[axis]), touch->indices.at[axis]);
    require_guards(hazards, guard_range(ctx, NULL, position, zero, shape_product(ctx, shape)), side);
    add_index(hazards, row, position, side, (side == 0 ? 1 : -1) * element_bytes(touch->buffer));
    add_leading_byte(hazards, row, touch, make_index(ctx, 1), side);
}

static bool has_common_layout(Hazards *hazards, const Touch *touch)
{
    for (int axis = 1; axis < rank_of(touch->buffer); axis++)
        if (owner_of(hazards, shape_of(touch->buffer).at[axis], 0) != BOTH_SIDES)
            return false;
    for (const Node *buffer = touch->buffer; buffer != touch->storage;) {
        const Node *view = variable_of(hazards->variation, buffer)->declaration;
        if (!is_common_variable(hazards, buffer) && owner_of(hazards, view->in.at[2], 0) != BOTH_SIDES)
            return false;
        buffer = view->in.at[1];
    }
    return true;
}

static void start_question(Hazards *hazards, const Touch *touch, int depth)
{
    hazards->differing = sharing_tags(hazards->variation, touch->storage) & hazards->within;
    hazards->depth = depth;
    system_clear(&hazards->system);
}

static Answer solve_with(Hazards *hazards, const Row *row)
{
    system_copy(hazards->trials, &hazards->system);
    system_require(hazards->trials, row);
    return system_solve(hazards->trials, SPARE_SYSTEMS);
}

/* Most views of a pool are apart whatever their indices are, which is much easier to show. */
static bool buffers_may_overlap(Hazards *hazards, const Touch *first, const Touch *second, int depth)
{
    start_question(hazards, first, depth);
    Row row = {.is_equation = true};
    add_leading_byte(hazards, &row, first, shape_product(hazards->ctx, shape_of(first->buffer)), 0);
    add_leading_byte(hazards, &row, second, shape_product(hazards->ctx, shape_of(second->buffer)), 1);
    return solve_with(hazards, &row) != ANSWER_NO;
}

/* Starts a question, in which the two touches are of the same bytes. */
static void require_meeting(Hazards *hazards, const Touch *first, const Touch *second, int depth)
{
    start_question(hazards, first, depth);
    if (first->buffer == second->buffer && has_common_layout(hazards, first)) {
        require_same_indices(hazards, first->indices, second->indices);
    } else {
        Row row = {.is_equation = true};
        add_address(hazards, &row, first, 0);
        add_address(hazards, &row, second, 1);
        system_require(&hazards->system, &row);
    }
    require_guards(hazards, first->guards, 0);
    require_guards(hazards, second->guards, 1);
}

/* Whether the system has a solution in which `index` is not the same on both sides. */
static Answer can_differ(Hazards *hazards, const Node *index)
{
    Row difference = difference_of(hazards, index, index);
    Answer answer = ANSWER_NO;
    for (int sign = -1; sign <= 1 && answer != ANSWER_YES; sign += 2) {
        Row row = {.at = {-1}};
        for (int column = 1; column < hazards->system.columns; column++)
            row.at[column] = sign * difference.at[column];
        Answer found = solve_with(hazards, &row);
        answer = found > answer ? found : answer;
    }
    return answer;
}

Answer touches_collide(Hazards *hazards, const Touch *first, const Touch *second, Timing timing)
{
    if (first->storage != second->storage || !(first->is_write || second->is_write))
        return ANSWER_NO;
    if (first->buffer != second->buffer && !buffers_may_overlap(hazards, first, second, timing.depth))
        return ANSWER_NO;
    require_meeting(hazards, first, second, timing.depth);
    if (timing.var && !(variable_of(hazards->variation, timing.var)->varies & hazards->differing)) {
        Row later = difference_of(hazards, timing.var, timing.var);
        later.at[0] = -1;
        later.is_equation = timing.is_next;
        system_require(&hazards->system, &later);
    }
    Answer answer = ANSWER_NO;
    LoopVector axes = hazards->variation->launch.axes;
    for (int i = 0; i < axes.count && answer != ANSWER_YES; i++) {
        bool sets_apart = tag_of(axes.at[i].kind) & hazards->apart & hazards->differing;
        Answer found = sets_apart ? can_differ(hazards, axes.at[i].var) : ANSWER_NO;
        answer = found > answer ? found : answer;
    }
    return answer;
}

Answer writers_disagree(Hazards *hazards, const Touch *write, const Node *index, int depth)
{
    require_meeting(hazards, write, write, depth);
    return can_differ(hazards, index);
}
