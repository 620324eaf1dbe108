#include "lower/device_buffers.h"

#include "ir/call.h"
#include "ir/rewrite.h"
#include "ir/threads.h"
#include "support/number.h"
#include "support/text.h"

typedef struct Numbering {
    Map numbers;
    Map counts; /* by function: a counter of the numbers that it and its callees use */
    int image_count;
} Numbering;

bool is_device_allocation(const Node *node)
{
    return node->op == OP_ALLOCATE && (string_equal(node->text, SCOPE_DEVICE) || is_texture_scope(node->text));
}

/* By variable: a counter holding the position of the last statement that has it. */
static Map last_uses_in(Context *ctx, Nodes statements)
{
    Map uses = {0};
    for (int i = 0; i < statements.count; i++) {
        Nodes variables = find_nodes(ctx, statements.at[i], OP_VAR);
        for (int j = 0; j < variables.count; j++)
            *map_counter(ctx, &uses, variables.at[j]) = i;
    }
    return uses;
}

/* A buffer takes the lowest number from `first` that no live one has. Gives the first that is left unused. */
static int number_buffers(Context *ctx, Numbering *numbering, const Function *function, int first)
{
    Nodes statements = statements_of(ctx, function->body);
    IntVector busy_until = {0};
    Map last_uses = {0};
    for (int i = 0; i < statements.count; i++) {
        Nodes allocations = find_nodes(ctx, statements.at[i], OP_ALLOCATE);
        for (int j = 0; j < allocations.count; j++) {
            const Node *buffer = allocations.at[j]->in.at[0];
            if (is_texture_scope(allocations.at[j]->text))
                *map_counter(ctx, &numbering->numbers, buffer) = numbering->image_count++;
            if (!string_equal(allocations.at[j]->text, SCOPE_DEVICE))
                continue;
            int number = 0;
            while (number < busy_until.count && busy_until.at[number] >= i)
                number++;
            if (number == busy_until.count)
                PUSH(ctx, busy_until, 0);
            if (!last_uses.entries)
                last_uses = last_uses_in(ctx, statements);
            busy_until.at[number] = *map_counter(ctx, &last_uses, buffer);
            *map_counter(ctx, &numbering->numbers, buffer) = first + number;
        }
    }
    return first + busy_until.count;
}

Map number_device_buffers(Context *ctx, const Module *module)
{
    Numbering numbering = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (!function->body)
            continue;
        Nodes invokes = calls_in(ctx, function);
        int taken = 0;
        for (int j = 0; j < invokes.count; j++)
            taken = (int)max_int(taken, *map_counter(ctx, &numbering.counts, module_find(module, invokes.at[j]->text)));
        taken = number_buffers(ctx, &numbering, function, taken);
        *map_counter(ctx, &numbering.counts, function) = taken;
    }
    return numbering.numbers;
}

typedef struct Tally {
    const Module *module;
    Map numbers;
    IntVector largest; /* in bytes: for buffer n at 2n, and for image n at 2n + 1 */
} Tally;

static void tally_allocation(Context *ctx, Tally *tally, const Node *allocation, const CallSizes *sizes)
{
    const Node *buffer = allocation->in.at[0];
    const Node *elements = shape_product(ctx, shape_in_caller(ctx, sizes, shape_of(buffer)));
    int slot = 2 * *map_counter(ctx, &tally->numbers, buffer) + is_texture_scope(allocation->text);
    while (tally->largest.count <= slot)
        PUSH(ctx, tally->largest, 0);
    if (is_literal(elements))
        tally->largest.at[slot] =
            max_int(tally->largest.at[slot], checked_mul(ctx, elements->value.integer, element_bytes(buffer)));
}

/* `sizes` gives the function's variables in the entry's terms. */
static void tally_function(Context *ctx, Tally *tally, const Function *function, const CallSizes *sizes)
{
    Nodes parts = function->body ? subnodes(ctx, function->body) : NO_NODES;
    for (int i = 0; i < parts.count; i++) {
        if (is_device_allocation(parts.at[i]))
            tally_allocation(ctx, tally, parts.at[i], sizes);
        if (parts.at[i]->op != OP_INVOKE || is_recursive_kernel(function)) /* all on the host */
            continue;
        const Function *callee = module_find(tally->module, parts.at[i]->text);
        CallSizes inner = call_sizes(ctx, callee, parts.at[i]->in);
        for (int j = 0; j < inner.values.count; j++)
            inner.values.at[j] = substitute(ctx, inner.values.at[j], AS_NODES(sizes->vars), AS_NODES(sizes->values));
        tally_function(ctx, tally, callee, &inner);
    }
}

int64_t device_buffer_bytes(Context *ctx, const Module *module)
{
    Tally tally = {module, number_device_buffers(ctx, module)};
    tally_function(ctx, &tally, module_entry(module), &(CallSizes){0});
    int64_t bytes = 0;
    for (int i = 0; i < tally.largest.count; i++)
        bytes = checked_add(ctx, bytes, tally.largest.at[i]);
    return bytes;
}
