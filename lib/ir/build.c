#include "ir/build.h"
#include "support/text.h"

const Node *make_var(Context *ctx, const char *name, const Type *type)
{
    return node_make(ctx, (Node){.op = OP_VAR, .type = type, .name = name});
}

const Node *make_index_var(Context *ctx, const char *name)
{
    return make_var(ctx, name, scalar_type(ctx, DTYPE_INDEX));
}

Nodes renew_variables(Context *ctx, Nodes variables)
{
    NodeVector renewed = {0};
    for (int i = 0; i < variables.count; i++)
        PUSH(ctx, renewed, make_var(ctx, variables.at[i]->name, variables.at[i]->type));
    return AS_NODES(renewed);
}

const Node *make_literal(Context *ctx, DType dtype, Scalar value)
{
    return node_make(ctx, (Node){.op = OP_LITERAL, .type = scalar_type(ctx, dtype), .value = value});
}

const Node *make_index(Context *ctx, int64_t value)
{
    return make_literal(ctx, DTYPE_INDEX, (Scalar){.integer = value});
}

const Node *make_bool(Context *ctx, bool value)
{
    return make_literal(ctx, DTYPE_BOOL, (Scalar){.integer = value});
}

const Node *make_number(Context *ctx, DType dtype, double value)
{
    if (dtype_is_float(dtype))
        return make_literal(ctx, dtype, (Scalar){.real = value});
    return make_literal(ctx, dtype, (Scalar){.integer = value > 0 ? (int64_t)(uint64_t)value : (int64_t)value});
}

const Node *make_op(Context *ctx, Op op, Nodes operands)
{
    return node_make(ctx, (Node){.op = op, .in = operands});
}

const Node *make_unary(Context *ctx, Op op, const Node *a)
{
    return make_op(ctx, op, NODES(a));
}

const Node *make_binary(Context *ctx, Op op, const Node *a, const Node *b)
{
    return make_op(ctx, op, NODES(a, b));
}

static const Node *make_with_attribute(Context *ctx, Op op, Nodes operands, int64_t attribute)
{
    return node_make(ctx, (Node){.op = op, .in = operands, .attributes = (Ints[]){INTS(attribute)}});
}

const Node *make_convert(Context *ctx, const Node *value, DType dtype)
{
    return dtype_of(value) == dtype ? value : make_with_attribute(ctx, OP_CONVERT, NODES(value), dtype);
}

const Node *make_all(Context *ctx, Nodes conditions)
{
    const Node *all = NULL;
    for (int i = 0; i < conditions.count; i++)
        if (!is_int(conditions.at[i], true))
            all = all ? make_binary(ctx, OP_AND, all, conditions.at[i]) : conditions.at[i];
    return all ? all : make_bool(ctx, true);
}

void split_conjunction(Context *ctx, const Node *condition, NodeVector *conditions)
{
    if (condition->op == OP_AND) {
        split_conjunction(ctx, condition->in.at[0], conditions);
        split_conjunction(ctx, condition->in.at[1], conditions);
    } else if (!is_int(condition, true)) {
        PUSH(ctx, *conditions, condition);
    }
}

const Node *make_likely(Context *ctx, Op comparison, const Node *a, const Node *b)
{
    return make_unary(ctx, OP_LIKELY, make_binary(ctx, comparison, a, b));
}

const Node *make_load(Context *ctx, const Node *buffer, Nodes indices)
{
    return make_op(ctx, OP_LOAD, nodes_join(ctx, NODES(buffer), indices));
}

const Node *load_only_element(Context *ctx, const Node *buffer)
{
    return make_load(ctx, buffer, shape_from_ints(ctx, ints_repeat(ctx, 0, rank_of(buffer))));
}

const Node *make_ramp(Context *ctx, const Node *base, const Node *stride, const Node *active, int lanes)
{
    return make_with_attribute(ctx, OP_RAMP, NODES(base, stride, active), lanes);
}

const Node *make_splat(Context *ctx, const Node *value, int lanes)
{
    return make_with_attribute(ctx, OP_SPLAT, NODES(value), lanes);
}

const Node *make_across(Context *ctx, Op combiner, const Node *vector)
{
    return make_with_attribute(ctx, OP_ACROSS, NODES(vector), combiner);
}

const Node *make_stage(Context *ctx, const Node *buffer, Nodes axes, const Node *value)
{
    return make_op(ctx, OP_STAGE, nodes_join(ctx, NODES(buffer, value), axes));
}

const Node *make_reducer(Context *ctx, Reducer reducer)
{
    int count = reducer.left.count;
    if (count < 1 || count > MAX_COMPONENTS)
        fail(ctx, TENON_INVALID_INPUT, "a reducer has from 1 to %d components", MAX_COMPONENTS);
    if (reducer.right.count != count || reducer.combined.count != count || reducer.identity.count != count)
        fail(ctx, TENON_INVALID_INPUT, "each component of a reducer needs two variables, a result and an identity");
    Nodes variables = nodes_join(ctx, reducer.left, reducer.right);
    Nodes values = nodes_join(ctx, reducer.combined, reducer.identity);
    return make_named(ctx, OP_REDUCER, reducer.name, nodes_join(ctx, variables, values));
}

Reducer reducer_parts(const Node *reducer)
{
    int count = reducer->in.count / 4;
    Nodes lists[4];
    for (int i = 0; i < 4; i++)
        lists[i] = (Nodes){nodes_from(reducer->in, i * count).at, count};
    return (Reducer){reducer->text, lists[0], lists[1], lists[2], lists[3]};
}

const Node *make_fold(Context *ctx, const Fold *fold)
{
    Nodes operands = NODES(fold->initial, fold->term, fold->condition);
    if (fold->reducer)
        operands = nodes_join(ctx, operands, NODES(fold->reducer));
    for (int i = 0; i < fold->other_buffers.count; i++)
        operands = nodes_join(ctx, operands, NODES(fold->other_buffers.at[i], fold->other_terms.at[i]));
    for (int i = 0; i < fold->axes.count; i++)
        operands = nodes_join(ctx, operands, NODES(fold->axes.at[i], fold->extents.at[i]));
    return make_with_attribute(ctx, OP_FOLD, operands, fold->combiner);
}

Fold fold_parts(Context *ctx, const Node *fold)
{
    Fold parts = {(Op)node_int(fold, ATTR_COMBINER), fold->in.at[0], fold->in.at[1], fold->in.at[2]};
    NodeVector buffers = {0}, terms = {0};
    parts.reducer = parts.combiner == OP_REDUCER ? fold->in.at[3] : NULL;
    for (int i = parts.reducer ? 4 : 3; i < fold->in.count; i += 2) {
        bool is_component = is_tensor(fold->in.at[i]);
        PUSH(ctx, *(is_component ? &buffers : &parts.axes), fold->in.at[i]);
        PUSH(ctx, *(is_component ? &terms : &parts.extents), fold->in.at[i + 1]);
    }
    parts.other_buffers = AS_NODES(buffers);
    parts.other_terms = AS_NODES(terms);
    return parts;
}

void fold_use_reducer(Context *ctx, Fold *fold, const Node *reducer, Nodes buffers, Nodes terms)
{
    Nodes identity = reducer_parts(reducer).identity;
    if (buffers.count != identity.count || terms.count != identity.count)
        fail(ctx, TENON_INVALID_INPUT, "%s has %d component(s), and needs a buffer and a term for each", reducer->text,
             identity.count);
    fold->combiner = OP_REDUCER;
    fold->reducer = reducer;
    fold->initial = identity.at[0];
    fold->term = terms.at[0];
    fold->other_buffers = nodes_from(buffers, 1);
    fold->other_terms = nodes_from(terms, 1);
}

ExternStage extern_stage_parts(const Node *stage)
{
    const Node *invoke = stored_value(stage);
    int first = invoke->in.count - 1, count = (int)node_int(stage, ATTR_OUTPUTS);
    while (first > 0 && invoke->in.at[first] != access_buffer(stage))
        first--;
    return (ExternStage){
        invoke->text, {invoke->in.at, first}, {invoke->in.at + first, count}, nodes_from(invoke->in, first + count)};
}

Nodes stage_buffers(Context *ctx, const Node *stage)
{
    if (stage->op == OP_EXTERN_STAGE)
        return extern_stage_parts(stage).outputs;
    const Node *value = stored_value(stage);
    Nodes others = value->op == OP_FOLD ? fold_parts(ctx, value).other_buffers : NO_NODES;
    return nodes_join(ctx, NODES(access_buffer(stage)), others);
}

Nodes stage_storage(Context *ctx, const Node *stage)
{
    Nodes scratch = stage->op == OP_EXTERN_STAGE ? extern_stage_parts(stage).scratch : NO_NODES;
    return nodes_join(ctx, stage_buffers(ctx, stage), scratch);
}

/* Splicing a nested sequence only lengthens the scope of its variables, which are objects and so cannot clash. */
const Node *make_seq(Context *ctx, Nodes statements)
{
    NodeVector flat = {0};
    for (int i = 0; i < statements.count; i++) {
        Nodes inner = statements.at[i]->op == OP_SEQ ? statements.at[i]->in : (Nodes){statements.at + i, 1};
        for (int j = 0; j < inner.count; j++)
            PUSH(ctx, flat, inner.at[j]);
    }
    if (flat.count == 1 && !is_declaration(flat.at[0]))
        return flat.at[0];
    return make_op(ctx, OP_SEQ, AS_NODES(flat));
}

const Node *make_nothing(Context *ctx)
{
    return make_op(ctx, OP_SEQ, NO_NODES);
}

bool is_nothing(const Node *statement)
{
    return statement->op == OP_SEQ && statement->in.count == 0;
}

const Node *statement_with(Context *ctx, const Node *statement, Nodes operands)
{
    return statement->op == OP_SEQ ? make_seq(ctx, operands) : node_with(ctx, statement, operands);
}

Nodes statements_of(Context *ctx, const Node *statement)
{
    return statement->op == OP_SEQ ? statement->in : nodes_copy(ctx, NODES(statement));
}

const Node *make_for(Context *ctx, Loop loop)
{
    return node_make(ctx, (Node){.op = OP_FOR,
                                 .in = NODES(loop.var, loop.begin, loop.end, loop.body),
                                 .attributes = (Ints[]){INTS(loop.kind), INTS(loop.lanes)}});
}

Loop loop_parts(const Node *loop)
{
    return (Loop){.var = loop->in.at[0],
                  .begin = loop->in.at[1],
                  .end = loop->in.at[2],
                  .body = loop->in.at[3],
                  .kind = (LoopKind)node_int(loop, ATTR_LOOP_KIND),
                  .lanes = (int)node_int(loop, ATTR_LANES)};
}

const Node *make_loops(Context *ctx, Nodes vars, Nodes sizes, const Node *body)
{
    for (int i = vars.count - 1; i >= 0; i--)
        body = make_for(ctx, (Loop){vars.at[i], make_index(ctx, 0), sizes.at[i], body});
    return body;
}

const Node *make_if(Context *ctx, const Node *condition, const Node *then)
{
    return is_int(condition, true) ? then : make_op(ctx, OP_IF, NODES(condition, then, make_nothing(ctx)));
}

const Node *make_store(Context *ctx, const Node *buffer, Nodes indices, const Node *value)
{
    return make_op(ctx, OP_STORE, nodes_join(ctx, NODES(buffer, value), indices));
}

const Node *make_named(Context *ctx, Op op, const char *text, Nodes operands)
{
    return node_make(ctx, (Node){.op = op, .in = operands, .text = text});
}

bool is_pragma(const Node *node, const char *key)
{
    return node->op == OP_PRAGMA && string_equal(node->text, key);
}

const Node *find_pragma(Context *ctx, const Node *body, const char *key)
{
    Nodes statements = statements_of(ctx, body);
    for (int i = 0; i < statements.count; i++)
        if (is_pragma(statements.at[i], key))
            return statements.at[i];
    return NULL;
}

const Node *access_with(Context *ctx, const Node *access, const Node *buffer, Nodes indices)
{
    if (access->op == OP_LOAD || access->op == OP_PREFETCH)
        return node_with(ctx, access, nodes_join(ctx, NODES(buffer), indices));
    return node_with(ctx, access, nodes_join(ctx, NODES(buffer, stored_value(access)), indices));
}
