/* Sequences of statements: their blocks, and where their variables are declared. */
#include "codegen_c/emit/integer_scalars.h"
#include "ir/rewrite.h"
#include "support/number.h"

const char *declare_variable_as(Emitter *emitter, const Node *var, const char *clean)
{
    const char *name = claim_name(emitter->ctx, emitter->scope, clean);
    map_put(emitter->ctx, &emitter->names, var, name);
    note_bounds(emitter, var, NULL);
    return name;
}

const char *declare_variable(Emitter *emitter, const Node *var, const char *fallback)
{
    return declare_variable_as(emitter, var, clean_name(emitter->ctx, var->name, fallback));
}

CStatements emit_scope(Emitter *emitter, const Node *statement)
{
    Scope *outer = emitter->scope;
    Scope inner = {.outer = outer};
    CStatements statements = {0};
    emitter->scope = &inner;
    emit_statement(emitter, statement, &statements);
    emitter->scope = outer;
    return statements;
}

/* A view of all of a pointer is that pointer, and needs no declaration. */
bool is_alias(const Emitter *emitter, const Node *statement)
{
    return statement->op == OP_VIEW && is_int(statement->in.at[2], 0) &&
           !map_get(&emitter->arrays, statement->in.at[1]) &&
           dtype_of(statement->in.at[0]) == dtype_of(statement->in.at[1]) && statement->in.at[0]->type->lanes == 1;
}

/* For each statement, the last one that needs what it declares; or its own position. */
static int *last_needs(Emitter *emitter, Nodes statements)
{
    Context *ctx = emitter->ctx;
    int *last = NEW_ARRAY(ctx, int, statements.count);
    Map declared = {0};
    for (int i = 0; i < statements.count; i++) {
        last[i] = i;
        if (is_declaration(statements.at[i]) && !is_alias(emitter, statements.at[i]))
            map_put(ctx, &declared, statements.at[i]->in.at[0], &last[i]);
        Nodes variables = find_nodes(ctx, statements.at[i], OP_VAR);
        for (int j = 0; j < variables.count; j++)
            if (map_get(&declared, variables.at[j]))
                *(int *)map_get(&declared, variables.at[j]) = i;
        if (is_alias(emitter, statements.at[i]))
            map_put(ctx, &declared, statements.at[i]->in.at[0], map_get(&declared, statements.at[i]->in.at[1]));
    }
    return last;
}

/* If the first statement allocates a scalar, and the next one to name it gives it a value: that one's position. Or 0.
 */
static int first_assignment(Context *ctx, Nodes statements)
{
    enum { FARTHEST = 16 };
    const Node *allocation = statements.at[0];
    if (allocation->op != OP_ALLOCATE || allocation->text || rank_of(allocation->in.at[0]) > 0)
        return 0;
    const Node *scalar = allocation->in.at[0];
    for (int i = 1; i < statements.count && i < FARTHEST; i++) {
        const Node *next = statements.at[i];
        if (contains(ctx, next, scalar))
            return next->op == OP_STORE && access_buffer(next) == scalar && !contains(ctx, stored_value(next), scalar)
                       ? i
                       : 0;
    }
    return 0;
}

static bool only_loads(Context *ctx, Nodes statements, const Node *buffer)
{
    Nodes parts = subnodes(ctx, make_seq(ctx, statements));
    for (int i = 0; i < parts.count; i++)
        if (nodes_find(parts.at[i]->in, buffer) >= 0 && parts.at[i]->op != OP_LOAD)
            return false;
    return true;
}

/* A scalar is declared where it gets its first value. */
static void emit_run(Emitter *emitter, Nodes statements, CStatements *into)
{
    Context *ctx = emitter->ctx;
    bool *declares = NEW_ARRAY(ctx, bool, statements.count);
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        int distance = first_assignment(ctx, nodes_from(statements, i));
        if (distance > 0) {
            declares[i + distance] = true;
        } else if (declares[i]) {
            const Node *scalar = access_buffer(statement);
            bool is_constant = only_loads(ctx, nodes_from(statements, i + 1), scalar);
            const CExpression *value = emit_promoted(emitter, stored_value(statement));
            c_do(ctx, into, c_binary(ctx, emit_array(emitter, scalar, is_constant ? "const " : ""), "=", value));
        } else {
            emit_statement(emitter, statement, into);
        }
    }
}

/* When several runs of statements each have their own variables, each run gets a block, and so the same names. */
void emit_sequence(Emitter *emitter, Nodes statements, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const int *last = last_needs(emitter, statements);
    VECTOR(Nodes) runs = {0};
    int declaring_runs = 0;
    for (int first = 0, end = 0; first < statements.count; first = end) {
        end = first + 1;
        for (int i = first; i < end; i++)
            end = (int)max_int(end, last[i] + 1);
        PUSH(ctx, runs, (Nodes){statements.at + first, end - first});
        declaring_runs += end - first > 1;
    }
    for (int i = 0; i < runs.count; i++) {
        if (declaring_runs > 1 && runs.at[i].count > 1)
            c_append(ctx, into, (CStatement){C_BLOCK, .body = emit_scope(emitter, make_seq(ctx, runs.at[i]))});
        else
            emit_run(emitter, runs.at[i], into);
    }
}
