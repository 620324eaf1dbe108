/*
 * The kernel is first cut down to an outline, which has only the accesses to the two buffers and the loops and branches
 * around them. Then the outline is run. A loop that only reads, or only writes, may be run in any order, which lets
 * most inner loops become one strided access.
 */
#include "lower/access_order.h"

#include "eval/eval.h"
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "support/number.h"

/* The work is counted in operations of formulas and in elements. Outlining a node costs more. */
enum { WORK_BUDGET = 1 << 27, WORK_PER_NODE = 128, MAX_ELEMENTS = 1 << 24, MAX_OPERANDS = 3 };

/* An integer or a condition that the variables of the loops decide. */
typedef struct Formula {
    const Node *node;
    struct Formula *in[MAX_OPERANDS];
    int64_t value; /* of a variable or a literal */
} Formula;

typedef enum ActionKind { ACTION_READ, ACTION_WRITE, ACTION_LOOP, ACTION_BRANCH } ActionKind;

typedef VECTOR(struct Action *) Outline;

typedef struct Action {
    ActionKind kind;
    Formula *first, *count; /* of the elements of an access, or of the values of a loop's variable */
    int64_t stride;         /* of an access */
    Formula *runs;          /* if not NULL, the access is repeated so often, `run_stride` further on each time */
    int64_t run_stride;
    Formula *subject; /* a loop's variable, or a branch's condition */
    Outline body, otherwise;
} Action;

/* The part of the input or the output that a buffer stands for. */
typedef struct Place {
    ActionKind kind;
    const Node *start, *elements;
    bool is_vague; /* the buffer is somewhere inside it */
} Place;

typedef struct Tracer {
    Context *ctx;
    Map places;                /* by buffer */
    Map counters;              /* the formula of each variable of the enclosing loops */
    NodeVector lets, meanings; /* those in scope that formulas may use, and their values */
    int64_t work;

    AccessOrder order;
    int64_t input_elements, output_elements;
    int32_t time;
} Tracer;

static bool affords_node(Tracer *tracer)
{
    tracer->work += WORK_PER_NODE;
    return tracer->work <= WORK_BUDGET;
}

/* NULL if data decides the value, or once the budget is spent. */
static Formula *make_formula(Tracer *tracer, const Node *node)
{
    if (node->op == OP_VAR)
        return map_get(&tracer->counters, node);
    if (node->op == OP_LIKELY)
        return make_formula(tracer, node->in.at[0]);
    bool is_plain = is_literal(node) || node->op == OP_COND || op_has(node->op, TRAIT_ELEMENTWISE);
    if (!is_plain || node->type->lanes > 1 || dtype_is_float(dtype_of(node)) || !affords_node(tracer))
        return NULL;
    Formula formula = {node, .value = node->value.integer};
    for (int i = 0; i < node->in.count; i++) {
        formula.in[i] = make_formula(tracer, node->in.at[i]);
        if (!formula.in[i])
            return NULL;
    }
    return arena_copy(tracer->ctx, &formula, 1, sizeof formula);
}

static Formula *formula_of(Tracer *tracer, const Node *node)
{
    if (tracer->lets.count > 0)
        node = substitute(tracer->ctx, node, AS_NODES(tracer->lets), AS_NODES(tracer->meanings));
    return make_formula(tracer, node);
}

static void add_action(Tracer *tracer, Outline *outline, Action action)
{
    PUSH(tracer->ctx, *outline, arena_copy(tracer->ctx, &action, 1, sizeof action));
}

static void touch_all(Tracer *tracer, const Place *place, Outline *outline)
{
    Formula *first = make_formula(tracer, place->start);
    add_action(tracer, outline, (Action){place->kind, first, make_formula(tracer, place->elements), 1});
}

/* For a statement whose order is hidden: it may write all that it names, and only then read. */
static void outline_worst_case(Tracer *tracer, const Node *statement, Outline *outline)
{
    static const ActionKind worst_order[] = {ACTION_WRITE, ACTION_READ};
    Nodes variables = find_nodes(tracer->ctx, statement, OP_VAR);
    for (int turn = 0; turn < COUNT_OF(worst_order); turn++) {
        for (int i = 0; i < variables.count; i++) {
            const Place *place = map_get(&tracer->places, variables.at[i]);
            if (place && place->kind == worst_order[turn])
                touch_all(tracer, place, outline);
        }
    }
}

static void outline_access(Tracer *tracer, const Node *access, const Place *place, Outline *outline)
{
    Context *ctx = tracer->ctx;
    const Node *position = make_index(ctx, 0), *stride = position;
    const Node *count = make_index(ctx, (access->op == OP_STORE ? stored_value(access) : access)->type->lanes);
    Nodes indices = access_indices(access);
    for (int axis = 0; axis < indices.count; axis++) {
        const Node *index = indices.at[axis], *size = shape_of(access_buffer(access)).at[axis];
        bool is_ramp = index->op == OP_RAMP;
        position = index_op(ctx, OP_ADD, make_binary(ctx, OP_MUL, position, size), is_ramp ? index->in.at[0] : index);
        stride = index_op(ctx, OP_MUL, stride, size);
        if (is_ramp) {
            stride = index_op(ctx, OP_ADD, stride, index->in.at[1]);
            count = index_op(ctx, OP_MIN, count, index->in.at[2]);
        }
    }
    Action action = {place->kind, formula_of(tracer, index_op(ctx, OP_ADD, place->start, position)),
                     formula_of(tracer, count), stride->value.integer};
    if (place->is_vague || !action.first || !action.count || !is_literal(stride))
        touch_all(tracer, place, outline);
    else
        add_action(tracer, outline, action);
}

/* If data decides, both arms count. */
static void add_branch(Tracer *tracer, Action branch, Outline *outline)
{
    if (branch.subject && branch.body.count + branch.otherwise.count > 0)
        add_action(tracer, outline, branch);
    for (int i = 0; !branch.subject && i < branch.body.count; i++)
        PUSH(tracer->ctx, *outline, branch.body.at[i]);
    for (int i = 0; !branch.subject && i < branch.otherwise.count; i++)
        PUSH(tracer->ctx, *outline, branch.otherwise.at[i]);
}

/* `seen` has the parts that this outline already reads. */
static void outline_expression(Tracer *tracer, const Node *node, Map *seen, Outline *outline)
{
    if (is_tensor(node) || node->in.count == 0 || (*map_counter(tracer->ctx, seen, node))++ > 0 ||
        !affords_node(tracer))
        return;
    Formula *condition = node->op == OP_COND ? formula_of(tracer, node->in.at[0]) : NULL;
    if (condition) {
        Action branch = {ACTION_BRANCH, .subject = condition};
        outline_expression(tracer, node->in.at[1], &(Map){0}, &branch.body);
        outline_expression(tracer, node->in.at[2], &(Map){0}, &branch.otherwise);
        add_branch(tracer, branch, outline);
        return;
    }
    for (int i = 0; i < node->in.count; i++)
        outline_expression(tracer, node->in.at[i], seen, outline);
    const Place *place = node->op == OP_LOAD ? map_get(&tracer->places, access_buffer(node)) : NULL;
    if (place && place->kind == ACTION_READ)
        outline_access(tracer, node, place, outline);
}

static bool formula_uses(const Formula *formula, const Formula *variable)
{
    for (int i = 0; formula && i < MAX_OPERANDS; i++)
        if (formula_uses(formula->in[i], variable))
            return true;
    return formula == variable;
}

static bool action_uses(const Action *action, const Formula *variable)
{
    bool uses = formula_uses(action->first, variable) || formula_uses(action->count, variable) ||
                formula_uses(action->runs, variable) || formula_uses(action->subject, variable);
    for (int i = 0; i < action->body.count && !uses; i++)
        uses = action_uses(action->body.at[i], variable);
    for (int i = 0; i < action->otherwise.count && !uses; i++)
        uses = action_uses(action->otherwise.at[i], variable);
    return uses;
}

static bool outline_has(Outline outline, ActionKind kind)
{
    for (int i = 0; i < outline.count; i++)
        if (outline.at[i]->kind == kind || outline_has(outline.at[i]->body, kind) ||
            outline_has(outline.at[i]->otherwise, kind))
            return true;
    return false;
}

/* Adds one access for all the turns of a loop, if they come to evenly spaced elements or runs of them. */
static bool add_swept_access(Tracer *tracer, const Action *loop, const Action *access, Outline *outline)
{
    Context *ctx = tracer->ctx;
    const Node *var = loop->subject->node;
    int64_t step = 0;
    if (access->runs || formula_uses(access->count, loop->subject) ||
        !index_stride(ctx, access->first->node, var, &step))
        return false;
    Action swept = *access;
    swept.first = make_formula(tracer, substitute(ctx, access->first->node, NODES(var), NODES(loop->first->node)));
    if (is_int(access->count->node, 1)) {
        swept.count = loop->count;
        swept.stride = step;
    } else {
        swept.runs = loop->count;
        swept.run_stride = step;
    }
    add_action(tracer, outline, swept);
    return true;
}

/* Runs each action of `body` for all the turns of a loop, before the next action. */
static void distribute_loop(Tracer *tracer, const Action *loop, Outline body, Outline *outline)
{
    Action rest = {ACTION_LOOP, loop->first, loop->count, .subject = loop->subject};
    for (int i = 0; i < body.count; i++) {
        Action *action = body.at[i];
        bool is_access = action->kind == ACTION_READ || action->kind == ACTION_WRITE;
        if (!action_uses(action, loop->subject)) {
            PUSH(tracer->ctx, *outline, action);
        } else if (action->kind == ACTION_BRANCH && !formula_uses(action->subject, loop->subject)) {
            Action branch = {ACTION_BRANCH, .subject = action->subject};
            distribute_loop(tracer, loop, action->body, &branch.body);
            distribute_loop(tracer, loop, action->otherwise, &branch.otherwise);
            add_branch(tracer, branch, outline);
        } else if (!is_access || !add_swept_access(tracer, loop, action, outline)) {
            PUSH(tracer->ctx, rest.body, action);
        }
    }
    if (rest.body.count > 0)
        add_action(tracer, outline, rest);
}

static void outline_statement(Tracer *tracer, const Node *statement, Outline *outline);

static void outline_loop(Tracer *tracer, const Node *statement, Outline *outline)
{
    Context *ctx = tracer->ctx;
    Loop parts = loop_parts(statement);
    Action loop = {ACTION_LOOP, formula_of(tracer, parts.begin),
                   formula_of(tracer, index_op(ctx, OP_SUB, parts.end, parts.begin)), .subject = NEW(ctx, Formula)};
    if (!loop.first || !loop.count) {
        outline_worst_case(tracer, statement, outline);
        return;
    }
    loop.subject->node = parts.var;
    map_put(ctx, &tracer->counters, parts.var, loop.subject);
    outline_statement(tracer, parts.body, &loop.body);
    if (!affords_node(tracer))
        return;
    if (outline_has(loop.body, ACTION_READ) && outline_has(loop.body, ACTION_WRITE))
        add_action(tracer, outline, loop);
    else
        distribute_loop(tracer, &loop, loop.body, outline);
    map_put(ctx, &tracer->counters, parts.var, NULL);
}

/* Of a view or a match. */
static void note_alias(Tracer *tracer, const Node *declaration)
{
    Context *ctx = tracer->ctx;
    const Node *buffer = declaration->in.at[0], *base = declaration->in.at[1];
    const Place *outer = map_get(&tracer->places, base);
    Place *place = outer ? arena_copy(ctx, outer, 1, sizeof *outer) : NULL;
    map_put(ctx, &tracer->places, buffer, place);
    if (!place)
        return;
    const Formula *offset = declaration->op == OP_VIEW ? formula_of(tracer, declaration->in.at[2]) : NULL;
    const Formula *elements = formula_of(tracer, shape_product(ctx, shape_of(buffer)));
    if (!offset || !elements || element_bytes(buffer) != element_bytes(base) || buffer->type->lanes > 1)
        place->is_vague = true;
    else if (!place->is_vague)
        *place = (Place){outer->kind, index_op(ctx, OP_ADD, outer->start, offset->node), elements->node};
}

static void note_let(Tracer *tracer, const Node *let)
{
    const Formula *value = formula_of(tracer, let->in.at[1]);
    if (value) {
        PUSH(tracer->ctx, tracer->lets, let->in.at[0]);
        PUSH(tracer->ctx, tracer->meanings, value->node);
    }
}

static void outline_statement(Tracer *tracer, const Node *statement, Outline *outline)
{
    Nodes in = statement->in;
    Map seen = {0};
    for (int i = 0; i < in.count && statement->op != OP_PREFETCH; i++)
        if (in.at[i]->type->kind == TYPE_SCALAR)
            outline_expression(tracer, in.at[i], &seen, outline);
    switch (statement->op) {
    case OP_SEQ: {
        int outer_lets = tracer->lets.count;
        for (int i = 0; i < in.count; i++)
            outline_statement(tracer, in.at[i], outline);
        tracer->lets.count = tracer->meanings.count = outer_lets;
        break;
    }
    case OP_FOR:
        outline_loop(tracer, statement, outline);
        break;
    case OP_IF: {
        Action branch = {ACTION_BRANCH, .subject = formula_of(tracer, in.at[0])};
        outline_statement(tracer, in.at[1], &branch.body);
        outline_statement(tracer, in.at[2], &branch.otherwise);
        add_branch(tracer, branch, outline);
        break;
    }
    case OP_STORE:
        if (map_get(&tracer->places, in.at[0]))
            outline_access(tracer, statement, map_get(&tracer->places, in.at[0]), outline);
        break;
    case OP_LET:
        note_let(tracer, statement);
        break;
    case OP_VIEW:
    case OP_MATCH:
        note_alias(tracer, statement);
        break;
    case OP_ASSERT:
    case OP_PRAGMA:
    case OP_PREFETCH:
        break;
    default:
        outline_worst_case(tracer, statement, outline);
    }
}

static int64_t evaluate(Tracer *tracer, const Formula *formula)
{
    const Node *node = formula->node;
    if (node->in.count == 0)
        return formula->value;
    tracer->work++;
    Scalar operands[MAX_OPERANDS] = {{0}};
    for (int i = 0; i < node->in.count; i++)
        operands[i].integer = evaluate(tracer, formula->in[i]);
    /* Nearly every operation is one of these two, which never overflow on indices. */
    if (dtype_of(node) == DTYPE_INDEX && node->op == OP_ADD)
        return (int64_t)((uint64_t)operands[0].integer + (uint64_t)operands[1].integer);
    if (dtype_of(node) == DTYPE_INDEX && node->op == OP_MUL)
        return (int64_t)((uint64_t)operands[0].integer * (uint64_t)operands[1].integer);
    if (node->op == OP_COND)
        return operands[operands[0].integer ? 1 : 2].integer;
    return eval_elementwise(node, operands).integer;
}

/* An access that data would have prevented may lie outside its buffer. */
static void touch_run(Tracer *tracer, ActionKind kind, uint64_t position, int64_t count, int64_t stride)
{
    bool is_read = kind == ACTION_READ;
    int32_t *times = is_read ? tracer->order.last_read : tracer->order.first_write, time = tracer->time;
    uint64_t size = (uint64_t)(is_read ? tracer->input_elements : tracer->output_elements);
    for (int64_t i = 0; i < count && is_read; i++, position += (uint64_t)stride)
        if (position < size)
            times[position] = time;
    for (int64_t i = 0; i < count && !is_read; i++, position += (uint64_t)stride)
        if (position < size && times[position] == NEVER_WRITTEN)
            times[position] = time++;
    tracer->time = time;
}

/* The order of its elements does not matter, so the longer of its two loops goes inside. */
static void run_access(Tracer *tracer, const Action *access)
{
    uint64_t first = (uint64_t)evaluate(tracer, access->first);
    int64_t counts[] = {evaluate(tracer, access->count), access->runs ? evaluate(tracer, access->runs) : 1};
    int64_t strides[] = {access->stride, access->run_stride};
    int inner = counts[1] > counts[0], outer = !inner;
    for (int64_t i = 0; i < counts[outer]; i++, first += (uint64_t)strides[outer]) {
        tracer->work += min_int(counts[inner], WORK_BUDGET);
        if (tracer->work > WORK_BUDGET)
            return;
        touch_run(tracer, access->kind, first, counts[inner], strides[inner]);
    }
}

static void run_outline(Tracer *tracer, Outline outline)
{
    for (int i = 0; i < outline.count && tracer->work <= WORK_BUDGET; i++) {
        const Action *action = outline.at[i];
        if (action->kind == ACTION_BRANCH) {
            run_outline(tracer, evaluate(tracer, action->subject) ? action->body : action->otherwise);
        } else if (action->kind == ACTION_LOOP) {
            int64_t first = evaluate(tracer, action->first), count = evaluate(tracer, action->count);
            for (int64_t turn = 0; turn < count && ++tracer->work <= WORK_BUDGET; turn++) {
                action->subject->value = first + turn;
                run_outline(tracer, action->body);
            }
        } else {
            run_access(tracer, action);
        }
    }
}

bool find_access_order(Context *ctx, const Function *kernel, const Node *input, AccessOrder *order)
{
    const Node *output = kernel->outputs.at[0];
    Tracer tracer = {ctx, .input_elements = type_elements(ctx, input->type),
                     .output_elements = type_elements(ctx, output->type)};
    if (max_int(tracer.input_elements, tracer.output_elements) > MAX_ELEMENTS)
        return false;
    map_put(ctx, &tracer.places, input, &(Place){ACTION_READ, make_index(ctx, 0), shape_product(ctx, shape_of(input))});
    map_put(ctx, &tracer.places, output,
            &(Place){ACTION_WRITE, make_index(ctx, 0), shape_product(ctx, shape_of(output))});
    Outline outline = {0};
    outline_statement(&tracer, kernel->body, &outline);

    tracer.order.last_read = block_alloc(ctx, (size_t)tracer.input_elements * sizeof(int32_t));
    tracer.order.first_write = block_alloc(ctx, (size_t)tracer.output_elements * sizeof(int32_t));
    for (int64_t i = 0; i < tracer.output_elements; i++)
        tracer.order.first_write[i] = NEVER_WRITTEN;
    run_outline(&tracer, outline);
    if (tracer.work > WORK_BUDGET) {
        free_access_order(ctx, tracer.order);
        return false;
    }
    *order = tracer.order;
    return true;
}

void free_access_order(Context *ctx, AccessOrder order)
{
    block_free(ctx, order.last_read);
    block_free(ctx, order.first_write);
}
