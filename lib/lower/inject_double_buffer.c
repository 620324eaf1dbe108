/*
 * Gives a buffer marked `pragma double_buffer` two slots, so that each iteration of its loop fills the next one's slot
 * while it reads its own. If the filling depends on anything that the loop changes, the mark is ignored.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"

typedef struct Pipeline {
    Context *ctx;
    Loop loop;
    const Node *buffer, *slots;
    const Node *allocation, *fill, *use;
    const Node *slot; /* of the copy being made */
} Pipeline;

static bool is_mark(const Node *statement)
{
    return is_pragma(statement, PRAGMA_DOUBLE_BUFFER);
}

static bool writes(Context *ctx, const Node *statement, const Node *buffer)
{
    Nodes accesses = find_accesses(ctx, statement, buffer);
    for (int i = 0; i < accesses.count; i++)
        if (accesses.at[i]->op == OP_STORE)
            return true;
    return false;
}

/* The filling runs an iteration early, so it must touch nothing else that the loop declares or writes. */
static bool can_run_early(const Pipeline *pipeline)
{
    Context *ctx = pipeline->ctx;
    Nodes parts = subnodes(ctx, pipeline->loop.body);
    Nodes filling = subnodes(ctx, pipeline->fill);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        bool is_in_fill = nodes_find(filling, part) >= 0;
        if (part->op == OP_VIEW || part->op == OP_INVOKE || part->op == OP_CALL_PACKED || part->op == OP_ALLREDUCE ||
            (is_in_fill && part->op == OP_ASSERT))
            return false;
        if ((!is_declaration(part) && part->op != OP_STORE) || part->in.at[0] == pipeline->buffer)
            continue;
        const Node *changed = part->in.at[0];
        bool is_own = false;
        for (int j = 0; j < filling.count; j++)
            is_own |= is_declaration(filling.at[j]) && filling.at[j]->in.at[0] == changed;
        if (is_own ? contains(ctx, pipeline->use, changed) : contains(ctx, pipeline->fill, changed))
            return false;
    }
    return shape_is_fixed(shape_of(pipeline->buffer)) && rank_of(pipeline->buffer) < MAX_RANK &&
           !reads_memory(ctx, make_binary(ctx, OP_SUB, pipeline->loop.end, pipeline->loop.begin));
}

/* Splits the loop's body at a mark: the statements up to the last that writes the buffer fill it. */
static bool find_stages(Pipeline *pipeline, Nodes statements, int mark)
{
    Context *ctx = pipeline->ctx;
    pipeline->buffer = statements.at[mark]->in.count == 1 ? statements.at[mark]->in.at[0] : NULL;
    NodeVector use = {0};
    int last = mark;
    for (int i = mark + 1; i < statements.count; i++)
        if (writes(ctx, statements.at[i], pipeline->buffer))
            last = i;
    for (int i = 0; i < statements.count; i++) {
        if (statements.at[i]->op == OP_ALLOCATE && statements.at[i]->in.at[0] == pipeline->buffer)
            pipeline->allocation = statements.at[i];
        else if (i < mark && pipeline->buffer && find_accesses(ctx, statements.at[i], pipeline->buffer).count > 0)
            return false;
        else if (i < mark || i > last)
            PUSH(ctx, use, statements.at[i]);
    }
    pipeline->fill = make_seq(ctx, (Nodes){statements.at + mark + 1, last - mark});
    pipeline->use = make_seq(ctx, AS_NODES(use));
    return pipeline->allocation && last > mark && can_run_early(pipeline);
}

static const Node *use_slot(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Pipeline *pipeline = rewriter->state;
    if (node->op == OP_PRAGMA && nodes_find(node->in, pipeline->buffer) >= 0)
        return make_nothing(ctx);
    if (!is_access(node) || access_buffer(node) != pipeline->buffer)
        return node;
    return access_with(ctx, node, pipeline->slots, nodes_join(ctx, NODES(pipeline->slot), access_indices(node)));
}

/* A copy of the filling or the use, for the iteration `count` after the first. */
static const Node *copy_for(Pipeline *pipeline, const Node *statement, const Node *count)
{
    Context *ctx = pipeline->ctx;
    pipeline->slot = index_op(ctx, OP_FLOOR_MOD, count, make_index(ctx, 2));
    const Node *position = index_op(ctx, OP_ADD, pipeline->loop.begin, count);
    return rewrite(&(Rewriter){ctx, pipeline, .after = use_slot},
                   clone_substituting(ctx, statement, NODES(pipeline->loop.var), NODES(position)));
}

/* `group` iterations in each turn of a loop. If `trips` is given, the last iteration is among them and fills nothing.
 */
static const Node *overlapped_loop(Pipeline *pipeline, const Node *begin, const Node *end, int64_t group,
                                   const Node *trips)
{
    Context *ctx = pipeline->ctx;
    Loop loop = {make_index_var(ctx, pipeline->loop.var->name), begin, end, NULL, pipeline->loop.kind};
    NodeVector statements = {0};
    for (int64_t i = 0; i < group; i++) {
        const Node *count = index_affine(ctx, loop.var, group, i);
        const Node *next = index_affine(ctx, count, 1, 1);
        const Node *fill = copy_for(pipeline, pipeline->fill, next);
        PUSH(ctx, statements, trips ? make_if(ctx, make_binary(ctx, OP_LT, next, trips), fill) : fill);
        PUSH(ctx, statements, copy_for(pipeline, pipeline->use, count));
    }
    loop.body = make_seq(ctx, AS_NODES(statements));
    return make_for(ctx, loop);
}

static const Node *overlap(Pipeline *pipeline, int64_t split)
{
    Context *ctx = pipeline->ctx;
    Type type = *pipeline->buffer->type;
    type.shape = nodes_join(ctx, NODES(make_index(ctx, 2)), type.shape);
    pipeline->slots = make_var(ctx, pipeline->buffer->name, type_make(ctx, type));
    const Node *zero = make_index(ctx, 0);
    const Node *trips = index_op(ctx, OP_SUB, pipeline->loop.end, pipeline->loop.begin);
    const Node *last = index_affine(ctx, trips, 1, -1);

    NodeVector statements = {0};
    PUSH(ctx, statements, node_with(ctx, pipeline->allocation, NODES(pipeline->slots)));
    PUSH(ctx, statements, copy_for(pipeline, pipeline->fill, zero));
    if (split == 0) {
        PUSH(ctx, statements, overlapped_loop(pipeline, zero, trips, 1, trips));
    } else {
        const Node *groups = index_op(ctx, OP_FLOOR_DIV, last, make_index(ctx, split));
        PUSH(ctx, statements, overlapped_loop(pipeline, zero, groups, split, NULL));
        if (split > 1)
            PUSH(ctx, statements, overlapped_loop(pipeline, index_affine(ctx, groups, split, 0), last, 1, NULL));
        PUSH(ctx, statements, copy_for(pipeline, pipeline->use, last));
    }
    return make_if(ctx, simplify_comparison(ctx, NULL, make_binary(ctx, OP_GT, trips, zero)),
                   make_seq(ctx, AS_NODES(statements)));
}

static const Node *inject(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Loop loop = node->op == OP_FOR ? loop_parts(node) : (Loop){0};
    if (!loop.var || (loop.kind != LOOP_SERIAL && loop.kind != LOOP_UNROLLED))
        return node;
    Nodes statements = statements_of(ctx, loop.body);
    /* Splitting copies the loop's other marks, and so would never finish. It waits for the last one. */
    int marks = 0;
    for (int i = 0; i < statements.count; i++)
        marks += is_mark(statements.at[i]);
    int64_t split = marks == 1 ? *(const int64_t *)rewriter->state : 0;
    for (int mark = 0; mark < statements.count; mark++) {
        Pipeline pipeline = {ctx, loop};
        if (is_mark(statements.at[mark]) && find_stages(&pipeline, statements, mark))
            return rewrite(rewriter, overlap(&pipeline, split));
    }
    return node;
}

static const Function *inject_double_buffers(Context *ctx, const Options *options, const Function *kernel)
{
    enum { MAX_SPLIT = 16 };
    int64_t split = config_value(options, CONFIG_DOUBLE_BUFFER_SPLIT);
    if (split > MAX_SPLIT || (split > 1 && split % 2 != 0))
        fail(ctx, TENON_BAD_USAGE, "tir.InjectDoubleBuffer.split_loop is 0, 1, or an even number up to %d", MAX_SPLIT);
    kernel = rewrite_kernel(&(Rewriter){ctx, &split, .after = inject}, kernel);
    return with_body(ctx, kernel, without_statements(ctx, kernel->body, is_mark));
}

const Pass inject_double_buffer_pass = {"InjectDoubleBuffer", "fill the next iteration's buffer while using this one's",
                                        FORM_LOOPS, .on_function = inject_double_buffers};
