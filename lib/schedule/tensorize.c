/*
 * Replaces a stage's innermost loops by a hand-written tile. The tile comes as two functions with one signature: a
 * kernel of one stage that says what it computes, which must match those loops, and the code that is to do it. A
 * description that names one of the runtime's intrinsics is both.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "schedule/intrinsic_calls.h"
#include "schedule/intrinsics.h"
#include "schedule/primitives.h"
#include "support/text.h"

/* Where a parameter of the tile lies: the tile's indices are added to the last of `start`. */
typedef struct Operand {
    const Node *value; /* a buffer, or a scalar */
    Nodes start;
} Operand;

typedef struct Matcher {
    Context *ctx;
    const Function *description;
    NodeVector tile_vars, loop_vars; /* in pairs */
    Map operands;                    /* by the description's parameter */
} Matcher;

static _Noreturn void refuse(const Matcher *matcher, const char *reason)
{
    fail(matcher->ctx, TENON_INVALID_INPUT, "these loops do not compute what \"%s\" does: %s",
         matcher->description->name, reason);
}

static bool varies(const Matcher *matcher, const Node *expression)
{
    return contains_any(matcher->ctx, expression, AS_NODES(matcher->loop_vars));
}

static void settle_operand(Matcher *matcher, const Node *parameter, Operand operand)
{
    const Operand *known = map_get(&matcher->operands, parameter);
    if (known && (known->value != operand.value || !shape_equal(matcher->ctx, known->start, operand.start)))
        refuse(matcher, string_printf(matcher->ctx, "\"%s\" would have to be two different things", parameter->name));
    map_put(matcher->ctx, &matcher->operands, parameter, arena_copy(matcher->ctx, &operand, 1, sizeof operand));
}

static void match_access(Matcher *matcher, const Node *parameter, Nodes wanted, const Node *buffer, Nodes indices)
{
    Context *ctx = matcher->ctx;
    int leading = indices.count - wanted.count;
    if (leading < 0 || dtype_of(parameter) != dtype_of(buffer))
        refuse(matcher, string_printf(ctx, "\"%s\" is %s, so it cannot be a part of \"%s\"", parameter->name,
                                      type_text(ctx, parameter->type), buffer->name));
    NodeVector start = {0};
    for (int axis = 0; axis < indices.count; axis++) {
        const Node *within = axis < leading ? make_index(ctx, 0)
                                            : substitute(ctx, wanted.at[axis - leading], AS_NODES(matcher->tile_vars),
                                                         AS_NODES(matcher->loop_vars));
        PUSH(ctx, start, index_op(ctx, OP_SUB, indices.at[axis], within));
        if (varies(matcher, LAST(start)))
            refuse(matcher, string_printf(ctx, "\"%s\" is not indexed as \"%s\" is", buffer->name, parameter->name));
    }
    settle_operand(matcher, parameter, (Operand){buffer, AS_NODES(start)});
}

static void match_value(Matcher *matcher, const Node *wanted, const Node *actual)
{
    Context *ctx = matcher->ctx;
    if (wanted->op == OP_VAR && nodes_find(matcher->description->inputs, wanted) >= 0) {
        if (wanted->type != actual->type || varies(matcher, actual))
            refuse(matcher, string_printf(ctx, "\"%s\" would not be one value for the whole tile", wanted->name));
        settle_operand(matcher, wanted, (Operand){actual});
    } else if (wanted->in.count == 0 || wanted->op != actual->op || wanted->type != actual->type) {
        if (substitute(ctx, wanted, AS_NODES(matcher->tile_vars), AS_NODES(matcher->loop_vars)) != actual)
            refuse(matcher,
                   string_printf(ctx, "its %s differs from the stage's %s", op_text(wanted->op), op_text(actual->op)));
    } else if (wanted->op == OP_LOAD) {
        match_access(matcher, access_buffer(wanted), access_indices(wanted), access_buffer(actual),
                     access_indices(actual));
    } else {
        for (int i = 0; i < wanted->in.count; i++)
            match_value(matcher, wanted->in.at[i], actual->in.at[i]);
    }
}

/* Pairs the loops over results with the description's in order, and likewise those of the fold. */
static void match_loops(Matcher *matcher, const Nest *nest, int first, const Nest *tile)
{
    Context *ctx = matcher->ctx;
    for (int reducing = 0; reducing < 2; reducing++) {
        int next = 0;
        for (int i = first; i <= nest->loops.count; i++) {
            if (i < nest->loops.count && is_reducing(nest, nest->loops.at[i].var) != reducing)
                continue;
            while (next < tile->loops.count && is_reducing(tile, tile->loops.at[next].var) != reducing)
                next++;
            if ((i == nest->loops.count) != (next == tile->loops.count))
                refuse(matcher, "it has a different number of loops");
            if (i == nest->loops.count)
                break;
            if (nest->loops.at[i].end != tile->loops.at[next].end || !is_literal(nest->loops.at[i].end))
                refuse(matcher,
                       string_printf(ctx, "loop \"%s\" has length %s, not %s", nest->loops.at[i].var->name,
                                     size_text(ctx, nest->loops.at[i].end), size_text(ctx, tile->loops.at[next].end)));
            PUSH(ctx, matcher->loop_vars, nest->loops.at[i].var);
            PUSH(ctx, matcher->tile_vars, tile->loops.at[next++].var);
        }
    }
}

/* A tile always runs whole, so nothing may cut it short. Returns the guards that remain. */
static NodeVector guards_outside(const Matcher *matcher, const Nest *nest)
{
    Context *ctx = matcher->ctx;
    const Facts *facts = NULL;
    for (const Nest *around = nest; around; around = around->host)
        facts = assume_loops(ctx, facts, around->loops);
    NodeVector outside = {0};
    for (int i = 0; i < nest->guards.count; i++) {
        if (!varies(matcher, nest->guards.at[i]))
            PUSH(ctx, outside, nest->guards.at[i]);
        else if (!is_int(simplify_comparison(ctx, facts, nest->guards.at[i]->in.at[0]), true))
            refuse(matcher, "the last tile may be cut short, since a split does not divide its loop");
    }
    return outside;
}

static void match_stage(Matcher *matcher, const Nest *nest, const Nest *tile)
{
    Context *ctx = matcher->ctx;
    const Node *wanted = stored_value(tile->stage);
    const Node *actual = stored_value(nest->stage);
    if ((wanted->op == OP_FOLD) != (actual->op == OP_FOLD))
        refuse(matcher, "only one of them is a fold");
    if (wanted->op == OP_FOLD) {
        Fold wanted_fold = fold_parts(ctx, wanted);
        Fold fold = fold_parts(ctx, actual);
        if (wanted_fold.combiner != fold.combiner || !op_has(fold.combiner, TRAIT_ELEMENTWISE))
            refuse(matcher, "they combine their terms differently");
        if (!is_int(wanted_fold.condition, true) || varies(matcher, in_loop_terms(ctx, nest, fold.condition)))
            refuse(matcher, "a condition picks among the tile's terms");
        wanted = wanted_fold.term;
        actual = fold.term;
    }
    match_value(matcher, wanted, in_loop_terms(ctx, nest, actual));
    const Node *output = access_buffer(nest->stage);
    match_access(matcher, access_buffer(tile->stage), access_indices(tile->stage), output,
                 (Nodes){nest->positions.at, rank_of(output)});
}

static Nodes offset_indices(Context *ctx, const Operand *operand, Nodes indices)
{
    Nodes sum = operand->start;
    for (int i = 0, axis = sum.count - indices.count; i < indices.count; i++, axis++) {
        const Node *index = indices.at[i];
        const Node *moved = index_op(ctx, OP_ADD, sum.at[axis], index->op == OP_RAMP ? index->in.at[0] : index);
        sum = nodes_replace(ctx, sum, axis, index->op == OP_RAMP ? node_with_operand(ctx, index, 0, moved) : moved);
    }
    return sum;
}

static const Node *redirect_access(Rewriter *rewriter, const Node *node)
{
    const Operand *operand = is_access(node) ? map_get(rewriter->state, access_buffer(node)) : NULL;
    return operand ? access_with(rewriter->ctx, node, operand->value,
                                 offset_indices(rewriter->ctx, operand, access_indices(node)))
                   : node;
}

/* Loops that only load and store their parameters are pasted in, and work on the operands where they lie. */
static const Node *paste_tile(Context *ctx, const Function *code, Operand *const *operands)
{
    Nodes parameters = function_parameters(ctx, code);
    Map by_parameter = {0};
    Rewriter rewriter = {ctx, &by_parameter, .after = redirect_access};
    for (int i = 0; i < parameters.count; i++)
        map_put(ctx, is_tensor(parameters.at[i]) ? &by_parameter : &rewriter.done, parameters.at[i],
                is_tensor(parameters.at[i]) ? (const void *)operands[i] : operands[i]->value);
    const Node *body = rewrite(&rewriter, clone_statement(ctx, code->body));
    for (int i = 0; i < parameters.count; i++)
        if (is_tensor(parameters.at[i]) && contains(ctx, body, parameters.at[i]))
            return NULL;
    return body;
}

static const Node *copy_tile(Context *ctx, const Node *tile, const Operand *operand, bool is_inward)
{
    NodeVector at = {0};
    for (int axis = 0; axis < rank_of(tile); axis++)
        PUSH(ctx, at, make_index_var(ctx, "i"));
    Nodes there = offset_indices(ctx, operand, AS_NODES(at));
    const Node *copy = is_inward ? make_store(ctx, tile, AS_NODES(at), make_load(ctx, operand->value, there))
                                 : make_store(ctx, operand->value, there, make_load(ctx, tile, AS_NODES(at)));
    return make_loops(ctx, AS_NODES(at), shape_of(tile), copy);
}

/* Any other function is called on compact copies. */
static const Node *call_tile(Context *ctx, const Function *code, Operand *const *operands, bool accumulates)
{
    Nodes parameters = function_parameters(ctx, code);
    NodeVector statements = {0};
    NodeVector arguments = {0};
    for (int i = 0; i < parameters.count; i++) {
        const Node *parameter = parameters.at[i];
        if (!is_tensor(parameter)) {
            PUSH(ctx, arguments, operands[i]->value);
            continue;
        }
        PUSH(ctx, arguments, make_var(ctx, string_printf(ctx, "%s_part", operands[i]->value->name), parameter->type));
        PUSH(ctx, statements, make_unary(ctx, OP_ALLOCATE, LAST(arguments)));
        if (i < code->inputs.count || accumulates)
            PUSH(ctx, statements, copy_tile(ctx, LAST(arguments), operands[i], true));
    }
    PUSH(ctx, statements, make_named(ctx, OP_INVOKE, code->name, AS_NODES(arguments)));
    PUSH(ctx, statements, copy_tile(ctx, LAST(arguments), operands[parameters.count - 1], false));
    return make_seq(ctx, AS_NODES(statements));
}

/* The copies must not reach outside the operands, so the description has to touch the ends of every axis. */
static void check_covers(const Matcher *matcher, const Nest *tile, const Node *parameter)
{
    Context *ctx = matcher->ctx;
    Nodes accesses = find_accesses(ctx, tile->stage, parameter);
    for (int axis = 0; axis < rank_of(parameter); axis++) {
        Span span = {0};
        for (int i = 0; i < accesses.count; i++)
            span_include(ctx, &span, access_indices(accesses.at[i]).at[axis], &tile->loops);
        if (span.is_unknown || !is_int(span.low, 0) ||
            index_affine(ctx, span.high, 1, 1) != shape_of(parameter).at[axis] ||
            find_nodes(ctx, tile->stage, OP_COND).count > 0)
            refuse(matcher,
                   string_printf(ctx, "it must be sure to use \"%s\" from one end to the other", parameter->name));
    }
}

static const Node *tile_statement(Matcher *matcher, const Nest *tile, const Function *code)
{
    Context *ctx = matcher->ctx;
    Nodes described = function_parameters(ctx, matcher->description);
    Nodes parameters = function_parameters(ctx, code);
    bool accumulates = stored_value(tile->stage)->op == OP_FOLD;
    bool fits = parameters.count == described.count && code->outputs.count == 1 && code->scratch.count == 0 &&
                !code->returns_scalar;
    Operand **operands = NEW_ARRAY(ctx, Operand *, described.count);
    for (int i = 0; i < described.count; i++) {
        fits = fits && parameters.at[i]->type == described.at[i]->type;
        operands[i] = map_get(&matcher->operands, described.at[i]);
        if (!operands[i])
            refuse(matcher, string_printf(ctx, "it never uses \"%s\"", described.at[i]->name));
        check_covers(matcher, tile, described.at[i]);
    }
    if (!fits || !(code->form & (FORM_LOOPS | FORM_EXTERN)))
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" must be a kernel of loops or an extern, with the signature of \"%s\"",
             code->name, matcher->description->name);
    const Node *pasted = code->form == FORM_LOOPS ? paste_tile(ctx, code, operands) : NULL;
    return pasted ? pasted : call_tile(ctx, code, operands, accumulates);
}

/* An intrinsic is given pointers, so each operand must be whole rows of its buffer. */
static Nodes corners_of(const Matcher *matcher, const Node *parameter)
{
    Context *ctx = matcher->ctx;
    const Operand *operand = map_get(&matcher->operands, parameter);
    if (!operand || !is_tensor(parameter))
        refuse(matcher, string_printf(ctx, "\"%s\" is not a tensor that it uses", parameter->name));
    int leading = operand->start.count - rank_of(parameter);
    NodeVector last = {0};
    for (int axis = 0; axis < rank_of(parameter); axis++) {
        const Node *size = shape_of(parameter).at[axis];
        if (axis > 0 &&
            (size != shape_of(operand->value).at[leading + axis] || !is_int(operand->start.at[leading + axis], 0)))
            refuse(matcher, string_printf(ctx, "the elements of \"%s\" would not be adjacent", parameter->name));
        PUSH(ctx, last, index_affine(ctx, size, 1, -1));
    }
    const Node *first = make_load(ctx, operand->value, operand->start);
    return nodes_copy(ctx, NODES(first, make_load(ctx, operand->value, offset_indices(ctx, operand, AS_NODES(last)))));
}

/* It sets its results, so it must have all of their terms. */
static const Node *intrinsic_statement(const Matcher *matcher, const Nest *nest, int first, const Nest *tile)
{
    Context *ctx = matcher->ctx;
    const Node *value = stored_value(nest->stage);
    bool is_whole = value->op != OP_FOLD || (is_int(fold_parts(ctx, value).condition, true) &&
                                             value->in.at[0] == stored_value(tile->stage)->in.at[0]);
    for (int i = 0; i < first; i++)
        is_whole &= !is_reducing(nest, nest->loops.at[i].var);
    if (!is_whole)
        refuse(matcher, "an intrinsic computes a whole fold, from its initial value");
    Nodes parameters = function_parameters(ctx, matcher->description);
    Nodes corners = NO_NODES;
    for (int i = 0; i < parameters.count; i++)
        corners = nodes_join(ctx, corners, corners_of(matcher, parameters.at[i]));
    return mark_intrinsic_call(ctx, matcher->description, corners);
}

static const Function *earlier_function(const Scheduler *scheduler, const char *name)
{
    const Module *module = scheduler->module;
    for (int i = 0;
         i < module->functions.count && !string_equal(module->functions.at[i]->name, scheduler->kernel->name); i++)
        if (string_equal(module->functions.at[i]->name, name))
            return module->functions.at[i];
    fail(scheduler->ctx, TENON_INVALID_INPUT, "no function named \"%s\" is defined above", name);
}

void step_tensorize(Scheduler *scheduler, Nest *nest, const Step *step)
{
    Context *ctx = scheduler->ctx;
    int first = find_loop(ctx, nest, step->names.at[0]);
    Matcher matcher = {ctx, earlier_function(scheduler, step->names.at[1])};
    if (matcher.description->form != FORM_STAGES || matcher.description->outputs.count != 1 ||
        matcher.description->body->op != OP_STAGE)
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" must be a kernel of one stage, to describe a tile", step->names.at[1]);
    for (int i = 0; i < scheduler->nests.count; i++)
        if (scheduler->nests.at[i]->host == nest && loop_position(nest, scheduler->nests.at[i]->host_loop) >= first)
            refuse(&matcher, string_printf(ctx, "\"%s\" is computed among them", stage_name(scheduler->nests.at[i])));

    Nest tile = plain_nest(ctx, statements_of(ctx, matcher.description->body).at[0]);
    match_loops(&matcher, nest, first, &tile);
    match_stage(&matcher, nest, &tile);
    nest->guards = guards_outside(&matcher, nest);
    const Function *code = earlier_function(scheduler, step->names.at[2]);
    nest->tile_sets = code == matcher.description && function_property(code, PROPERTY_INTRINSIC);
    nest->tile =
        nest->tile_sets ? intrinsic_statement(&matcher, nest, first, &tile) : tile_statement(&matcher, &tile, code);
    nest->tile_loops = nest->loops.count - first;
    nest->is_reshaped = true;
}
