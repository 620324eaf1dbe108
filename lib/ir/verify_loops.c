/* Verifying a kernel of loops. */
#include "ir/block.h"
#include "ir/reduction.h"
#include "ir/threads.h"
#include "ir/verifier.h"
#include "support/text.h"

static void check_block(Verifier *v, const Node *statement);

static void check_statement(Verifier *v, const Node *node);

/* A match, a reads or a writes. */
static void check_region(Verifier *v, const Node *node)
{
    Nodes in = nodes_from(node->in, node->op == OP_MATCH);
    bool read_only = verify_buffer(v, in.at[0])->read_only;
    verify_expressions(v, nodes_from(in, 1));
    if (node->op == OP_WRITES)
        verify_writable(v, in.at[0]);
    if (node->op == OP_MATCH)
        verifier_bind(v, node->in.at[0])->read_only = read_only;
}

static void check_allreduce(Verifier *v, const Node *node)
{
    Allreduce allreduce = allreduce_parts(node);
    if (allreduce.combiner.reducer)
        verify_reducer(v, allreduce.combiner.reducer);
    verify_expressions(v, allreduce.elements);
    for (int i = 0; i < allreduce.elements.count; i++)
        verify_writable(v, access_buffer(allreduce.elements.at[i]));
}

static void check_pragma(Verifier *v, const Node *node)
{
    if (!string_equal(node->text, PRAGMA_REDUCER))
        verify_operands(v, node->in, node->in.count);
    else if (node->in.count == 1 && node->in.at[0]->op == OP_REDUCER)
        verify_reducer(v, node->in.at[0]);
    else
        verifier_refuse(v, "the pragma %s takes one reducer", node->text);
}

static void check_block_statement(Verifier *v, const Node *node)
{
    Block block = block_parts(v->ctx, node);
    verify_expression(v, block.predicate);
    for (int i = 0; i < block.vars.count; i++)
        verify_expressions(v, NODES(block.vars.at[i].begin, block.vars.at[i].end, block.vars.at[i].value));
    for (int i = 0; i < block.vars.count; i++)
        verifier_bind(v, block.vars.at[i].var);
    Nodes statements = statements_of(v->ctx, block.body);
    for (int i = 0; i < statements.count; i++) {
        const Node *statement = statements.at[i];
        point_at_origin(v->ctx, statement->origin);
        if (statement->op == OP_INIT)
            check_block(v, statement->in.at[0]);
        else if (is_promise(statement))
            check_region(v, statement);
        else
            check_statement(v, statement);
    }
}

static void check_statement(Verifier *v, const Node *node)
{
    const Node *const *in = node->in.at;
    int outer = v->scope.count;
    point_at_origin(v->ctx, node->origin);
    switch (node->op) {
    case OP_SEQ:
        for (int i = 0; i < node->in.count; i++)
            check_statement(v, in[i]);
        verifier_leave_scope(v, outer);
        break;
    case OP_FOR:
        verify_expressions(v, NODES(in[1], in[2]));
        verifier_bind(v, in[0]);
        check_statement(v, in[3]);
        verifier_leave_scope(v, outer);
        break;
    case OP_WHILE:
        if (has_bound_loops(v->ctx, v->function->body))
            verifier_refuse(
                v, "a kernel that binds loops to threads cannot have a while; use a for loop with a condition");
        verify_expression(v, in[0]);
        check_block(v, in[1]);
        break;
    case OP_IF:
        verify_expression(v, in[0]);
        check_block(v, in[1]);
        check_block(v, in[2]);
        break;
    case OP_STORE:
        verify_writable(v, access_buffer(node));
        verify_expression(v, stored_value(node));
        verify_indices(v, access_indices(node));
        break;
    case OP_LET:
        verify_expression(v, in[1]);
        verifier_bind(v, in[0]);
        break;
    case OP_ALLOCATE:
    case OP_ACQUIRE:
        verifier_bind(v, in[0]);
        break;
    case OP_VIEW: {
        bool read_only = verify_buffer(v, in[1])->read_only;
        verify_expression(v, in[2]);
        verifier_bind(v, in[0])->read_only = read_only;
        break;
    }
    case OP_BLOCK:
        check_block_statement(v, node);
        verifier_leave_scope(v, outer);
        break;
    case OP_MATCH:
        check_region(v, node);
        break;
    case OP_INIT:
    case OP_READS:
    case OP_WRITES:
        verifier_refuse(v, "%s can only be directly inside a block", op_text(node->op));
    case OP_ASSERT:
    case OP_NOTE:
    case OP_BARRIER:
    case OP_LOOKUP:
        verify_expressions(v, node->in);
        break;
    case OP_ALLREDUCE:
        check_allreduce(v, node);
        break;
    case OP_TILE_FILL:
    case OP_TILE_LOAD:
    case OP_TILE_STORE:
    case OP_TILE_MULTIPLY:
        verify_expressions(v, node->in);
        verify_writable(v, access_buffer(in[0]));
        break;
    case OP_PRAGMA:
        check_pragma(v, node);
        break;
    case OP_PREFETCH:
    case OP_CALL_PACKED:
        verify_operands(v, node->in, node->in.count - node_int(node, ATTR_OUTPUTS));
        break;
    case OP_UPLOAD:
    case OP_DOWNLOAD:
        verify_writable(v, in[0]);
        verify_buffer(v, in[1]);
        break;
    case OP_INVOKE:
        verify_invoke(v, node);
        break;
    default:
        verifier_refuse_op(v, node);
    }
}

static void check_block(Verifier *v, const Node *statement)
{
    int outer = v->scope.count;
    check_statement(v, statement);
    verifier_leave_scope(v, outer);
}

void verify_loops(Verifier *v)
{
    Nodes writable = nodes_join(v->ctx, v->function->outputs, v->function->scratch);
    for (int i = 0; i < writable.count; i++)
        verifier_bind(v, writable.at[i]);
    check_block(v, v->function->body);
}
