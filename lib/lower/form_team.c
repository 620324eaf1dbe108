/*
 * Starts the threads once for the whole model instead of once for each loop. Every thread then runs the entry and calls
 * every layer: parallel loops become shared among them, other work goes to one of them, and they wait for each other
 * only at the barriers that StorageRewrite put between layers that depend on each other.
 *
 * That needs layers whose loops are independent and cannot fail, as the compiler's own are. Otherwise the barriers are
 * dropped, and each parallel loop starts the threads itself.
 */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "pipeline/passes.h"

static bool has_parallel_loop(Context *ctx, const Node *statement)
{
    return has_loop_of_kind(ctx, statement, LOOP_PARALLEL);
}

static const Node *on_one_thread(Context *ctx, Nodes statements)
{
    Loop once = {make_index_var(ctx, "once"), make_index(ctx, 0), make_index(ctx, 1), make_seq(ctx, statements),
                 LOOP_SHARED};
    return statements.count > 0 ? make_for(ctx, once) : make_nothing(ctx);
}

static bool declares_for(Context *ctx, Nodes statements, Nodes later)
{
    for (int i = 0; i < statements.count; i++)
        if (is_declaration(statements.at[i]) && contains(ctx, make_seq(ctx, later), statements.at[i]->in.at[0]))
            return true;
    return false;
}

/* NULL if threads would need to see each other's local buffers. */
static const Node *share_statement(Context *ctx, const Node *statement)
{
    if (statement->op == OP_FOR && loop_parts(statement).kind == LOOP_PARALLEL) {
        Loop loop = loop_parts(statement);
        loop.kind = LOOP_SHARED;
        return make_for(ctx, loop);
    }
    if (statement->op == OP_FOR && has_parallel_loop(ctx, statement)) {
        Loop loop = loop_parts(statement);
        loop.body = share_statement(ctx, loop.body);
        loop.kind = LOOP_SERIAL;
        return loop.body ? make_for(ctx, loop) : NULL;
    }
    if (statement->op != OP_SEQ)
        return has_parallel_loop(ctx, statement) ? NULL : on_one_thread(ctx, NODES(statement));

    NodeVector shared = {0};
    Nodes serial = NO_NODES;
    for (int i = 0; i < statement->in.count; i++) {
        const Node *next = statement->in.at[i];
        if (serial.count == 0 && (next->op == OP_VIEW || next->op == OP_NOTE)) {
            PUSH(ctx, shared, next);
        } else if (next->op != OP_NOTE && !has_parallel_loop(ctx, next)) {
            serial = (Nodes){statement->in.at + i - serial.count, serial.count + 1};
        } else {
            next = next->op == OP_NOTE ? next : share_statement(ctx, next);
            if (!next || declares_for(ctx, serial, nodes_from(statement->in, i)))
                return NULL;
            PUSH(ctx, shared, make_seq(ctx, NODES(on_one_thread(ctx, serial), next)));
            serial = NO_NODES;
        }
    }
    PUSH(ctx, shared, on_one_thread(ctx, serial));
    return make_seq(ctx, AS_NODES(shared));
}

static const Function *share_layer(Context *ctx, const Function *layer)
{
    if (layer->form != FORM_LOOPS || find_nodes(ctx, layer->body, OP_ASSERT).count > 0 ||
        calls_in(ctx, layer).count > 0)
        return NULL;
    Function *shared = function_copy(ctx, layer);
    if (!has_parallel_loop(ctx, layer->body))
        shared->body = on_one_thread(ctx, NODES(layer->body));
    else if (function_property(layer, PROPERTY_SUMMARY) && layer->scratch.count == 0)
        shared->body = share_statement(ctx, layer->body);
    else
        return NULL;
    return shared->body ? shared : NULL;
}

static bool is_barrier(const Node *statement)
{
    return statement->op == OP_BARRIER;
}

static const Module *form_team(Context *ctx, const Options *options, const Module *module)
{
    const Function *entry = module_entry(module);
    if (options->threads <= 1 || !function_property(entry, PROPERTY_EXPORTED_NAME) || entry != LAST(module->functions))
        return module;
    Module *team = NEW(ctx, Module);
    Module *separate = NEW(ctx, Module);
    team->entry = separate->entry = module->entry;
    bool is_possible = true;
    bool is_worthwhile = false;
    for (int i = 0; i + 1 < module->functions.count; i++) {
        const Function *layer = module->functions.at[i];
        PUSH(ctx, separate->functions, layer);
        PUSH(ctx, team->functions, share_layer(ctx, layer));
        is_possible &= LAST(team->functions) != NULL;
        is_worthwhile |= layer->body && has_parallel_loop(ctx, layer->body);
    }
    if (!is_possible || !is_worthwhile) {
        PUSH(ctx, separate->functions, with_body(ctx, entry, without_statements(ctx, entry->body, is_barrier)));
        return separate;
    }
    Function *leader = function_copy(ctx, entry);
    function_set_property(ctx, leader, (Property){PROPERTY_IS_TEAM, .number = true});
    PUSH(ctx, team->functions, leader);
    return team;
}

const Pass form_team_pass = {"FormThreadTeam", "with threads, start them once for the whole model",
                             .on_module = form_team};
