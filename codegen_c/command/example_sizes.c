#include "codegen_c/command/example_sizes.h"

#include <inttypes.h>

#include "codegen_c/command/report.h"
#include "ir/arith.h"
#include "ir/bounds.h"
#include "ir/type.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

enum { LARGEST_TRIED = 1024 };

static const Node *evaluate(ExampleSizes *sizes, const Node *index)
{
    return is_literal(index) ? index : simplify_index(sizes->values.ctx, NULL, rewrite(&sizes->values, index));
}

int64_t example_value(ExampleSizes *sizes, const Node *index)
{
    const Node *value = evaluate(sizes, index);
    return is_literal(value) ? max_int(value->value.integer, 0) : 0;
}

int64_t example_elements(ExampleSizes *sizes, const Node *tensor)
{
    int64_t elements = is_tensor(tensor);
    for (int axis = 0; axis < rank_of(tensor); axis++)
        elements = checked_mul(sizes->values.ctx, elements, example_value(sizes, shape_of(tensor).at[axis]));
    return elements;
}

int64_t example_bytes(ExampleSizes *sizes, const Node *tensor)
{
    return checked_mul(sizes->values.ctx, example_elements(sizes, tensor), element_bytes(tensor));
}

static bool is_index(const Node *node)
{
    return node->type->kind == TYPE_SCALAR && dtype_of(node) == DTYPE_INDEX;
}

/* A variable keeps the first value that it is given. */
static void bind(ExampleSizes *sizes, const Node *variable, const Node *value)
{
    if (!is_index(variable) || !is_index(value) || map_get(&sizes->values.done, variable))
        return;
    value = evaluate(sizes, value);
    if (is_literal(value))
        map_put(sizes->values.ctx, &sizes->values.done, variable, value);
}

/* Gives values to the variables of a body, and to the parameters of the planned functions that it invokes. */
static void follow_body(ExampleSizes *sizes, const Module *lowered, const Node *body)
{
    Nodes parts = subnodes(sizes->values.ctx, body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        const Function *callee = part->op == OP_INVOKE ? module_find(lowered, part->text) : NULL;
        if (part->op == OP_LET)
            bind(sizes, part->in.at[0], part->in.at[1]);
        for (int k = 0; callee && is_planned(callee) && k < callee->inputs.count; k++)
            bind(sizes, callee->inputs.at[k], part->in.at[k]);
    }
}

static void choose_sizes(ExampleSizes *sizes, const Function *entry, int64_t wanted)
{
    Context *ctx = sizes->values.ctx;
    sizes->values.done = (Map){0};
    for (int i = 0; i < sizes->open.count; i++) {
        SizeBounds bounds = size_bounds(ctx, entry, sizes->open.at[i]);
        int64_t most = bounds.most - (bounds.most % bounds.multiple);
        int64_t small = min_int(round_up(max_int(wanted, bounds.least), bounds.multiple), most);
        bool is_bounded = function_property(entry, PROPERTY_BOUNDED_WORKSPACE) != NULL;
        bind(sizes, sizes->open.at[i], make_index(ctx, is_bounded ? most : small));
    }
}

static bool leaves_a_tensor_empty(ExampleSizes *sizes, Nodes variables)
{
    for (int i = 0; i < variables.count; i++)
        for (int axis = 0; axis < rank_of(variables.at[i]); axis++) {
            const Node *size = shape_of(variables.at[i]).at[axis], *value = evaluate(sizes, size);
            if (!is_literal(size) && is_literal(value) && value->value.integer <= 0)
                return true;
        }
    return false;
}

ExampleSizes *example_sizes(Context *ctx, const Module *lowered)
{
    const Function *entry = module_entry(lowered);
    ExampleSizes *sizes = NEW(ctx, ExampleSizes);
    sizes->values.ctx = ctx;
    Nodes scalars = scalar_variables(ctx, function_parameters(ctx, entry));
    for (int i = 0; i < scalars.count; i++)
        if (is_index(scalars.at[i]))
            PUSH(ctx, sizes->open, scalars.at[i]);
    if (sizes->open.count == 0)
        return sizes;

    Nodes variables = find_nodes(ctx, entry->body, OP_VAR);
    int64_t wanted = 1;
    for (; wanted <= LARGEST_TRIED; wanted *= 2) {
        choose_sizes(sizes, entry, wanted);
        if (!leaves_a_tensor_empty(sizes, variables))
            break;
    }
    choose_sizes(sizes, entry, wanted <= LARGEST_TRIED ? wanted : 1);
    for (int i = lowered->functions.count - 1; i >= 0; i--)
        if (lowered->functions.at[i] == entry || is_planned(lowered->functions.at[i]))
            follow_body(sizes, lowered, lowered->functions.at[i]->body);
    return sizes;
}

const char *example_sizes_text(ExampleSizes *sizes)
{
    Text text = {sizes->values.ctx};
    for (int i = 0; i < sizes->open.count; i++)
        text_printf(&text, "%s%s = %" PRId64, comma_before(i), size_text(text.ctx, sizes->open.at[i]),
                    example_value(sizes, sizes->open.at[i]));
    return text_string(&text);
}
