/*
 * Orders the accesses of a launch to global memory. Groups need not run at the same time, so none may wait for another:
 * the launch is cut in two wherever they would have to. Within a group, a barrier will do.
 *
 * The loops and branches around a cut move to the host. Each new launch repeats the declarations before it. A value
 * that cannot be computed again, or a buffer that is used on both sides, is spilled to global memory.
 */
#include "ir/arith.h"
#include "ir/rewrite.h"
#include "lower/barriers.h"
#include "lower/pragmas.h"
#include "pipeline/passes.h"
#include "support/text.h"

/* The scope of the barriers that mark the cuts. None outlasts this pass. */
#define CUT "grid"

typedef struct Cutter {
    Context *ctx;
    Launch launch;
    Variation *variation;
    NodeVector declarations; /* in scope, as a later launch makes them */
    NodeVector spills;       /* the host's allocations */
} Cutter;

/* A global buffer with room for `size` elements in each slot. */
static const Node *new_spill(Cutter *cutter, const Node *of, DType dtype, Slot slot, const Node *size)
{
    Context *ctx = cutter->ctx;
    const Node *spill = make_var(ctx, string_printf(ctx, "%s_spill", of->name ? of->name : "value"),
                                 tensor_type(ctx, dtype, NODES(slot.count, size)));
    PUSH(ctx, cutter->spills, make_named(ctx, OP_ALLOCATE, SCOPE_DEVICE, NODES(spill)));
    return spill;
}

static const Node *spill_buffer(Cutter *cutter, const Node *allocation)
{
    Context *ctx = cutter->ctx;
    const Node *buffer = allocation->in.at[0];
    const Node *size = expand_lets(cutter->variation, shape_product(ctx, shape_of(buffer)));
    if (buffer->type->lanes > 1 || !is_known_to_host(cutter->variation, size)) {
        ctx->origin = allocation->origin;
        fail(ctx, TENON_UNSUPPORTED,
             "the launch must be cut while \"%s\" is in use, so that needs scalar elements and a size that the host "
             "knows, but it is %s",
             buffer->name, type_text(ctx, buffer->type));
    }
    Slot slot = slot_among(ctx, &cutter->launch, ALL_TAGS & ~sharing_tags(cutter->variation, buffer));
    const Node *spill = new_spill(cutter, buffer, dtype_of(buffer), slot, size);
    return make_op(ctx, OP_VIEW, NODES(buffer, spill, index_op(ctx, OP_MUL, slot.position, size)));
}

/* Adds the store of a let's value to `stretch`, and returns the let that reads it back. */
static const Node *spill_value(Cutter *cutter, const Node *let, NodeVector *stretch)
{
    Context *ctx = cutter->ctx;
    const Node *var = let->in.at[0];
    /* Those that agree on the value share a slot, so that it still shows as the same for them all. */
    Tags tags = varies_with(cutter->variation, var);
    Slot slot = slot_among(ctx, &cutter->launch, tags);
    const Node *zero = make_index(ctx, 0), *lanes = make_index(ctx, var->type->lanes);
    const Node *copy = slot_among(ctx, &cutter->launch, ALL_TAGS & ~tags).position;
    DType dtype = dtype_of(var) == DTYPE_INDEX ? DTYPE_I64 : dtype_of(var);
    const Node *spill = new_spill(cutter, var, dtype, slot, lanes);
    Nodes indices = NODES(slot.position,
                          is_int(lanes, 1) ? zero : make_ramp(ctx, zero, make_index(ctx, 1), lanes, var->type->lanes));
    PUSH(ctx, *stretch,
         make_if(ctx, simplify_comparison(ctx, NULL, make_binary(ctx, OP_EQ, copy, zero)),
                 make_store(ctx, spill, indices, make_convert(ctx, var, dtype))));
    return node_with(ctx, let, NODES(var, make_convert(ctx, make_load(ctx, spill, indices), dtype_of(var))));
}

static bool uses_storage(const Cutter *cutter, const Node *statement, const Node *buffer)
{
    Nodes variables = find_nodes(cutter->ctx, statement, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (storage_behind(cutter->variation, variables.at[i]) == buffer)
            return true;
    return false;
}

/* Whether more than one launch will use a buffer, which these statements follow the allocation of. */
static bool spans_cut(const Cutter *cutter, Nodes statements, const Node *buffer)
{
    bool was_used = false, was_cut = false;
    for (int i = 0; i < statements.count; i++) {
        bool cuts = holds_barrier(cutter->ctx, statements.at[i], CUT);
        bool uses = uses_storage(cutter, statements.at[i], buffer);
        if (uses && (cuts || was_cut))
            return true;
        was_used |= uses;
        was_cut |= was_used && cuts;
    }
    return false;
}

/* Adds the first statement, a declaration, to `stretch`, and arranges for later launches to repeat it. */
static void carry_declaration(Cutter *cutter, Nodes statements, NodeVector *stretch)
{
    Context *ctx = cutter->ctx;
    const Node *declaration = statements.at[0];
    if (declaration->op == OP_VIEW && reads_written_memory(cutter->variation, declaration->in.at[2])) {
        NodeVector lets = {0};
        const Node *offset = hold_value(cutter->variation, "offset", declaration->in.at[2], 0, &lets);
        carry_declaration(cutter, AS_NODES(lets), stretch);
        declaration = node_with_operand(ctx, declaration, 2, offset);
    }
    if (declaration->op == OP_ALLOCATE && spans_cut(cutter, nodes_from(statements, 1), declaration->in.at[0]))
        declaration = spill_buffer(cutter, declaration);
    PUSH(ctx, *stretch, declaration);
    if (declaration->op == OP_LET && reads_written_memory(cutter->variation, declaration->in.at[1]))
        declaration = spill_value(cutter, declaration, stretch);
    PUSH(ctx, cutter->declarations, declaration);
}

static const Node *cut_statement(Cutter *cutter, const Node *statement);

/* A loop or a branch around cuts, for the host to run. */
static const Node *move_to_host(Cutter *cutter, const Node *statement)
{
    Context *ctx = cutter->ctx;
    if (statement->op == OP_FOR) {
        Loop loop = without_pragma(ctx, loop_parts(statement), NULL);
        variable_of(cutter->variation, loop.var)->is_inside = false;
        ctx->origin = statement->origin;
        statement = make_for(ctx, (Loop){loop.var, loop.begin, loop.end, loop.body, LOOP_SERIAL});
    }
    NodeVector operands = {0};
    for (int i = 0; i < statement->in.count; i++) {
        const Node *operand = statement->in.at[i];
        bool is_body = operand->type->kind == TYPE_STATEMENT;
        operand = is_body ? cut_statement(cutter, operand) : expand_lets(cutter->variation, operand);
        if (!is_body && !is_known_to_host(cutter->variation, operand)) {
            ctx->origin = statement->origin;
            fail(ctx, TENON_UNSUPPORTED,
                 "work-groups must wait for each other in this %s, so the host has to run it, but it depends on the "
                 "device's memory; make that value a scalar input",
                 statement->op == OP_FOR ? "loop" : "branch");
        }
        PUSH(ctx, operands, operand);
    }
    return node_with(ctx, statement, AS_NODES(operands));
}

/* Adds the launch that runs a stretch, and starts the next stretch. */
static void close_launch(Cutter *cutter, NodeVector *stretch, NodeVector *host)
{
    Context *ctx = cutter->ctx;
    Launch launch = {cutter->launch.axes, make_seq(ctx, AS_NODES(*stretch))};
    if (!is_nothing(launch.body))
        PUSH(ctx, *host, clone_statement(ctx, make_launch(ctx, &launch)));
    *stretch = (NodeVector){0};
    for (int i = 0; i < cutter->declarations.count; i++)
        PUSH(ctx, *stretch, cutter->declarations.at[i]);
}

/* What the host does in place of a statement of the launch. */
static const Node *cut_statement(Cutter *cutter, const Node *statement)
{
    Context *ctx = cutter->ctx;
    int outer = cutter->declarations.count;
    Nodes parts = statements_of(ctx, statement);
    NodeVector host = {0}, stretch = {0};
    close_launch(cutter, &stretch, &host);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        if (is_declaration(part)) {
            carry_declaration(cutter, nodes_from(parts, i), &stretch);
        } else if (!holds_barrier(ctx, part, CUT)) {
            PUSH(ctx, stretch, part);
        } else {
            close_launch(cutter, &stretch, &host);
            PUSH(ctx, host, part->op == OP_BARRIER ? make_nothing(ctx) : move_to_host(cutter, part));
        }
    }
    close_launch(cutter, &stretch, &host);
    cutter->declarations.count = outer;
    return make_seq(ctx, AS_NODES(host));
}

static const Node *cut_launch(Context *ctx, Launch launch, void *kernel)
{
    check_barriers(ctx, kernel, launch);
    launch = place_barriers(ctx, kernel, launch, (SyncRule){SCOPE_GLOBAL, CUT, GROUP_TAGS, ALL_TAGS});
    if (!holds_barrier(ctx, launch.body, CUT))
        return make_launch(ctx, &launch);
    Cutter cutter = {ctx, launch, find_variation(ctx, kernel, launch)};
    const Node *launches = cut_statement(&cutter, launch.body);
    /* That repeats every declaration and spills every value that it could, needed or not. */
    const Node *host = make_seq(ctx, nodes_join(ctx, AS_NODES(cutter.spills), NODES(launches)));
    return remove_no_op_pass.on_function(ctx, NULL, with_body(ctx, kernel, host))->body;
}

static const Node *synchronize_groups(Context *ctx, Launch launch, void *kernel)
{
    launch = place_barriers(ctx, kernel, launch, (SyncRule){SCOPE_GLOBAL, SCOPE_GLOBAL, ITEM_TAGS, ITEM_TAGS});
    return make_launch(ctx, &launch);
}

static const Node *refuse_certain_hazards(Context *ctx, Launch launch, void *kernel)
{
    place_barriers(ctx, kernel, launch, (SyncRule){SCOPE_GLOBAL, SCOPE_GLOBAL, ALL_TAGS, ALL_TAGS, true});
    return make_launch(ctx, &launch);
}

static const Function *synchronize_globally(Context *ctx, const Options *options, const Function *kernel)
{
    if (!config_value(options, CONFIG_GLOBAL_BARRIER))
        return rewrite_launches(ctx, kernel, refuse_certain_hazards, (void *)kernel);
    kernel = rewrite_launches(ctx, kernel, cut_launch, (void *)kernel);
    return rewrite_launches(ctx, kernel, synchronize_groups, (void *)kernel);
}

const Pass thread_sync_global_pass = {"ThreadSyncGlobal",
                                      "cut a launch where its groups share values, if tir.detect_global_barrier is set",
                                      FORM_LOOPS, .on_function = synchronize_globally};
