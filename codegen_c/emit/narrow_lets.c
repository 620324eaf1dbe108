/* Finds the named indices that may be ints, as the counters around them are. Devices are slow at long arithmetic. */
#include "codegen_c/emit/emit.h"
#include "lower/simplify.h"

/* A let is an int if its value fits one, and all arithmetic on it does. */
static const Node *note_range(const Place *place, const Node *node)
{
    Context *ctx = place->ctx;
    const Node *value = node->op == OP_LET ? node->in.at[1] : node;
    if (value->type != scalar_type(ctx, DTYPE_INDEX))
        return node;
    Map *ranges = place->state;
    const Facts *facts = place->facts;
    Nodes variables = find_nodes(ctx, value, OP_VAR);
    for (int i = 0; i < variables.count; i++)
        if (map_get(ranges, variables.at[i]))
            facts = assume_range(ctx, facts, variables.at[i], *(Range *)map_get(ranges, variables.at[i]));
    Range range = range_of(ctx, facts, value);
    bool fits = range.low >= -INT32_MAX && range.high <= INT32_MAX;
    if (fits && node->op == OP_LET)
        map_put(ctx, ranges, node->in.at[0], arena_copy(ctx, &range, 1, sizeof range));
    bool overflows = !fits && node->op != OP_LET && node->op != OP_LOAD && node->op != OP_CONVERT;
    for (int i = 0; i < variables.count && overflows; i++)
        map_put(ctx, ranges, variables.at[i], NULL);
    return node;
}

void find_narrow_lets(Emitter *emitter, const Function *kernel)
{
    Context *ctx = emitter->ctx;
    Nodes lets = find_nodes(ctx, kernel->body, OP_LET);
    bool names_an_index = false;
    for (int i = 0; i < lets.count; i++)
        names_an_index |= dtype_of(lets.at[i]->in.at[0]) == DTYPE_INDEX;
    emitter->narrow_lets = (Map){0};
    if (names_an_index)
        rewrite_kernel_with_facts(ctx, kernel, (FactHooks){.after = note_range, .state = &emitter->narrow_lets});
}
