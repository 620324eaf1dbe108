#include "schedule/operand_names.h"

#include "ir/graph_build.h"
#include "support/text.h"

/* Of the constants of quantised arithmetic; otherwise NULL. */
static const char *quantization_name(const Node *user, int position, const Node *constant)
{
    if (user->op == OP_ADD && user->in.at[0]->op == OP_RINT && rank_of(constant) == 0)
        return "output_zero";
    if (!dtype_is_integer(dtype_of(constant)) || position == 0)
        return NULL;
    if (user->op == OP_SHR)
        return "right_shift";
    if (user->op == OP_REQUANTIZE || user->op == OP_SHL)
        return user->op == OP_SHL ? "left_shift" : position == 1 ? "multiplier" : "shift";
    static const char *const names[OP_COUNT] = {
        [OP_SUB] = "input_zero", [OP_ADD] = "output_zero", [OP_MAX] = "lowest", [OP_MIN] = "highest"};
    return rank_of(constant) == 0 ? names[user->op] : NULL;
}

static const char *role_of(const Expressed *layer, const Node *operand, OperandUse use)
{
    Op op = use.user->op;
    if (op == OP_GATHER && use.position == 1)
        return "indices";
    if (op == OP_CORRELATE)
        return use.position == 0 ? "input" : "gradient";
    if (op == OP_CONV_TRANSPOSE)
        return use.position == 0 ? "input" : "weights";
    if (op == OP_CONV || op == OP_DOT)
        return use.position == 0 ? "input" : operand->op == OP_CONSTANT ? "weights" : "factors";
    if (operand->op == OP_CONSTANT && quantization_name(use.user, use.position, operand))
        return quantization_name(use.user, use.position, operand);
    if (operand->op == OP_CONSTANT)
        return op == OP_ADD || op == OP_SUB ? "bias" : op == OP_MUL || op == OP_DIV ? "scale" : "table";
    if (!layer->anchor || (layer->anchor->op != OP_DOT && !is_convolution(layer->anchor->op)))
        return "input";
    bool is_rescaled = dtype_is_integer(dtype_of(operand)); /* before it is added */
    return op == OP_ADD || is_rescaled ? "residual" : "other_input";
}

static int count_of_name(Context *ctx, Map *counts, const char *name, int more)
{
    if (!map_get_name(counts, name))
        map_put_name(ctx, counts, name, NEW(ctx, int));
    return *(int *)map_get_name(counts, name) += more;
}

static Map count_names(Context *ctx, StringVector names)
{
    Map counts = {0};
    for (int i = 0; i < names.count; i++)
        count_of_name(ctx, &counts, names.at[i], 1);
    return counts;
}

/* What a member is a form of, given the same for its operands; NULL if it is made of constants. */
static const char *subject_of(const Map *subjects, const Node *member)
{
    if (op_has(member->op, TRAIT_REDUCES))
        return "sum";
    const char *subject = NULL;
    for (int i = 0; i < member->in.count; i++) {
        const char *part = map_get(subjects, member->in.at[i]);
        if (part && subject && !string_equal(part, subject))
            return member->op == OP_MUL ? "product" : "total";
        subject = part ? part : subject;
    }
    bool narrows = member->op == OP_CONVERT && dtype_bytes(dtype_of(member)) < dtype_bytes(dtype_of(member->in.at[0]));
    return narrows && subject ? "result" : subject;
}

/* Several inputs get letters. Gives the subject of each input and member. */
static Map name_inputs(Context *ctx, const Expressed *layer, StringVector names, Map *totals)
{
    enum { LETTERS = 26 };
    Map subjects = {0}, seen = {0};
    for (int i = 0; i < names.count; i++) {
        if (layer->operands.at[i]->op == OP_CONSTANT)
            continue;
        int total = count_of_name(ctx, totals, names.at[i], 0), number = count_of_name(ctx, &seen, names.at[i], 1);
        if (total > 1 && total <= LETTERS)
            names.at[i] = string_printf(ctx, "%s_%c", names.at[i], "abcdefghijklmnopqrstuvwxyz"[number - 1]);
        map_put(ctx, &subjects, layer->operands.at[i], names.at[i]);
    }
    for (int i = 0; i < layer->members.count; i++)
        map_put(ctx, &subjects, layer->members.at[i], subject_of(&subjects, layer->members.at[i]));
    return subjects;
}

static const char *with_ordinal(Context *ctx, const char *role, int number)
{
    static const char *const ordinals[] = {"", "second_", "third_", "fourth_", "fifth_", "sixth_"};
    return string_printf(ctx, "%s%s", number <= COUNT_OF(ordinals) ? ordinals[number - 1] : "", role);
}

StringVector name_operands(Context *ctx, const Expressed *layer, const OperandUse *uses)
{
    StringVector names = {0}, qualified = {0};
    for (int i = 0; i < layer->operands.count; i++)
        PUSH(ctx, names, role_of(layer, layer->operands.at[i], uses[i]));
    Map totals = count_names(ctx, names);
    Map subjects = name_inputs(ctx, layer, names, &totals);

    /* Constants of one role are told apart by what they apply to, or failing that by their order. */
    for (int i = 0; i < names.count; i++) {
        const char *subject = map_get(&subjects, uses[i].user);
        const char *role = string_equal(names.at[i], "input_zero") ? "zero" : names.at[i];
        PUSH(ctx, qualified, subject ? string_printf(ctx, "%s_%s", subject, role) : names.at[i]);
    }
    Map qualified_totals = count_names(ctx, qualified), seen = {0};
    for (int i = 0; i < names.count; i++) {
        if (layer->operands.at[i]->op != OP_CONSTANT || count_of_name(ctx, &totals, names.at[i], 0) == 1)
            continue;
        bool is_telling = count_of_name(ctx, &qualified_totals, qualified.at[i], 0) == 1;
        names.at[i] =
            is_telling ? qualified.at[i] : with_ordinal(ctx, names.at[i], count_of_name(ctx, &seen, names.at[i], 1));
    }
    return names;
}
