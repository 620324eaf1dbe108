/* The normal form. range.c has the range analysis; each calls the other on smaller expressions. */
#include "ir/arith.h"

#include <inttypes.h>
#include <string.h>

#include "ir/rewrite.h"
#include "support/number.h"

static void add_term(Context *ctx, Sum *sum, int64_t factor, const Node *atom)
{
    for (int i = 0; i < sum->terms.count; i++) {
        Term *term = &sum->terms.at[i];
        if (term->atom != atom)
            continue;
        term->factor = checked_add(ctx, term->factor, factor);
        if (term->factor == 0)
            memmove(term, term + 1, (size_t)(--sum->terms.count - i) * sizeof *term);
        return;
    }
    if (factor != 0)
        PUSH(ctx, sum->terms, (Term){factor, atom});
}

void sum_add(Context *ctx, Sum *sum, const Sum *other, int64_t factor)
{
    for (int i = 0; i < other->terms.count; i++)
        add_term(ctx, sum, checked_mul(ctx, other->terms.at[i].factor, factor), other->terms.at[i].atom);
    sum->constant = checked_add(ctx, sum->constant, checked_mul(ctx, other->constant, factor));
}

int64_t sum_factor(const Sum *sum, const Node *atom)
{
    for (int i = 0; i < sum->terms.count; i++)
        if (sum->terms.at[i].atom == atom)
            return sum->terms.at[i].factor;
    return 0;
}

static Sum sum_of_atom(Context *ctx, const Node *atom)
{
    Sum sum = {0};
    add_term(ctx, &sum, 1, atom);
    return sum;
}

/* An order by structure, so that it is the same under every compiler. Variables of one name tie. */
static int compare_atoms(const Node *a, const Node *b)
{
    if (a == b)
        return 0;
    if (a->op != b->op)
        return a->op < b->op ? -1 : 1;
    if (a->op == OP_VAR)
        return strcmp(a->name ? a->name : "", b->name ? b->name : "");
    if (is_literal(a))
        return a->value.integer < b->value.integer ? -1 : 1;
    for (int i = 0; i < a->in.count && i < b->in.count; i++) {
        int order = compare_atoms(a->in.at[i], b->in.at[i]);
        if (order != 0)
            return order;
    }
    return 0;
}

/* Products nest to the left, with their factors in order. */
static const Node *multiply_atoms(Context *ctx, const Node *a, const Node *b)
{
    if (b->op == OP_MUL)
        return multiply_atoms(ctx, multiply_atoms(ctx, a, b->in.at[0]), b->in.at[1]);
    const Node *last = a->op == OP_MUL ? a->in.at[1] : a;
    if (compare_atoms(last, b) <= 0)
        return make_binary(ctx, OP_MUL, a, b);
    return make_binary(ctx, OP_MUL, a->op == OP_MUL ? multiply_atoms(ctx, a->in.at[0], b) : b, last);
}

static Sum multiply(Context *ctx, const Sum *a, const Sum *b)
{
    Sum product = {0};
    for (int i = 0; i < a->terms.count; i++) {
        Term left = a->terms.at[i];
        for (int j = 0; j < b->terms.count; j++)
            add_term(ctx, &product, checked_mul(ctx, left.factor, b->terms.at[j].factor),
                     multiply_atoms(ctx, left.atom, b->terms.at[j].atom));
        add_term(ctx, &product, checked_mul(ctx, left.factor, b->constant), left.atom);
    }
    sum_add(ctx, &product, b, a->constant);
    return product;
}

/* A sum is divisor * quotient + remainder. */
typedef struct Division {
    Sum quotient, remainder;
} Division;

/* Takes out the terms that are multiples. True if the remainder is then known to lie from 0 to divisor - 1. */
static bool divide_evenly(Context *ctx, const Facts *facts, const Sum *sum, int64_t divisor, Division *division)
{
    *division = (Division){.remainder = {.constant = sum->constant}};
    for (int i = 0; i < sum->terms.count; i++) {
        Term term = sum->terms.at[i];
        if (term.factor % divisor == 0)
            add_term(ctx, &division->quotient, term.factor / divisor, term.atom);
        else
            add_term(ctx, &division->remainder, term.factor, term.atom);
    }
    Range range = sum_range(ctx, facts, &division->remainder);
    bool is_settled = range_is_bounded(range) && floor_div(range.low, divisor) == floor_div(range.high, divisor);
    division->quotient.constant = floor_div(is_settled ? range.low : sum->constant, divisor);
    division->remainder.constant -= division->quotient.constant * divisor;
    return is_settled;
}

static const Node *quotient_atom(Context *ctx, const Node *dividend, int64_t divisor)
{
    if (dividend->op == OP_FLOOR_DIV && is_literal(dividend->in.at[1]) && dividend->in.at[1]->value.integer > 0)
        return quotient_atom(ctx, dividend->in.at[0], checked_mul(ctx, dividend->in.at[1]->value.integer, divisor));
    return make_binary(ctx, OP_FLOOR_DIV, dividend, make_index(ctx, divisor));
}

static Division divide(Context *ctx, const Facts *facts, const Sum *sum, int64_t divisor)
{
    Division division;
    if (divide_evenly(ctx, facts, sum, divisor, &division))
        return division;

    /* With 0 <= low < step, (step * high + low) / (step * n) is high / n, and low stays in the remainder. */
    Sum rest = division.remainder;
    for (int i = 0; i < rest.terms.count; i++) {
        int64_t step = common_divisor(divisor, rest.terms.at[i].factor);
        Division parts;
        if (step > 1 && divide_evenly(ctx, facts, &rest, step, &parts)) {
            Division high = divide(ctx, facts, &parts.quotient, divisor / step);
            sum_add(ctx, &division.quotient, &high.quotient, 1);
            division.remainder = (Sum){0};
            sum_add(ctx, &division.remainder, &high.remainder, step);
            sum_add(ctx, &division.remainder, &parts.remainder, 1);
            return division;
        }
    }
    const Node *dividend = sum_node(ctx, &rest);
    add_term(ctx, &division.quotient, 1, quotient_atom(ctx, dividend, divisor));
    division.remainder = sum_of_atom(ctx, make_binary(ctx, OP_FLOOR_MOD, dividend, make_index(ctx, divisor)));
    return division;
}

/* x / n * n + x % n is x. */
static void rejoin_divisions(Context *ctx, const Facts *facts, Sum *sum)
{
    for (int i = 0; i < sum->terms.count; i++) {
        Term low = sum->terms.at[i];
        if (low.atom->op != OP_FLOOR_MOD || !is_literal(low.atom->in.at[1]) || low.atom->in.at[1]->value.integer <= 0)
            continue;
        int64_t divisor = low.atom->in.at[1]->value.integer;
        const Node *high = quotient_atom(ctx, low.atom->in.at[0], divisor);
        int64_t high_factor = sum_factor(sum, high);
        if (high_factor % divisor != 0 || high_factor / divisor != low.factor)
            continue;
        Sum whole = sum_of(ctx, facts, low.atom->in.at[0]);
        add_term(ctx, sum, -high_factor, high);
        add_term(ctx, sum, -low.factor, low.atom);
        sum_add(ctx, sum, &whole, low.factor);
        i = -1;
    }
}

static Sum sum_of_binary(Context *ctx, const Facts *facts, Op op, Sum a, Sum b)
{
    if (op == OP_MUL)
        return multiply(ctx, &a, &b);
    if (op == OP_ADD || op == OP_SUB) {
        sum_add(ctx, &a, &b, op == OP_ADD ? 1 : -1);
        rejoin_divisions(ctx, facts, &a);
        return a;
    }
    if (op == OP_MIN || op == OP_MAX) {
        Sum difference = {0};
        sum_add(ctx, &difference, &a, 1);
        sum_add(ctx, &difference, &b, -1);
        Range range = sum_range(ctx, facts, &difference);
        if (range.high <= 0 || range.low >= 0)
            return (range.high <= 0) == (op == OP_MIN) ? a : b;
    } else if (b.terms.count == 0 && b.constant > 0) {
        Division division = divide(ctx, facts, &a, b.constant);
        return op == OP_FLOOR_DIV ? division.quotient : division.remainder;
    }
    return sum_of_atom(ctx, make_binary(ctx, op, sum_node(ctx, &a), sum_node(ctx, &b)));
}

Sum sum_of(Context *ctx, const Facts *facts, const Node *index)
{
    switch (index->op) {
    case OP_LITERAL:
        return (Sum){.constant = index->value.integer};
    case OP_NEG:
        return sum_of_binary(ctx, facts, OP_SUB, (Sum){0}, sum_of(ctx, facts, index->in.at[0]));
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_FLOOR_DIV:
    case OP_FLOOR_MOD:
    case OP_MIN:
    case OP_MAX:
        return sum_of_binary(ctx, facts, index->op, sum_of(ctx, facts, index->in.at[0]),
                             sum_of(ctx, facts, index->in.at[1]));
    default:
        return sum_of_atom(ctx, index);
    }
}

/* Added terms come before subtracted ones, larger factors first, and otherwise as they were written. */
static bool comes_before(Term a, Term b)
{
    return (a.factor > 0) != (b.factor > 0) ? a.factor > 0 : imaxabs(a.factor) > imaxabs(b.factor);
}

const Node *sum_node(Context *ctx, const Sum *sum)
{
    Term *terms = arena_copy(ctx, sum->terms.at, (size_t)sum->terms.count, sizeof *terms);
    for (int i = 1; i < sum->terms.count; i++) {
        for (int j = i; j > 0 && comes_before(terms[j], terms[j - 1]); j--) {
            Term moved = terms[j];
            terms[j] = terms[j - 1];
            terms[j - 1] = moved;
        }
    }

    bool constant_leads = sum->terms.count == 0 || (terms[0].factor < 0 && sum->constant > 0);
    const Node *node = constant_leads ? make_index(ctx, sum->constant) : NULL;
    for (int i = 0; i < sum->terms.count; i++) {
        int64_t size = imaxabs(terms[i].factor);
        const Node *term = size == 1 ? terms[i].atom : make_binary(ctx, OP_MUL, terms[i].atom, make_index(ctx, size));
        if (node)
            node = make_binary(ctx, terms[i].factor > 0 ? OP_ADD : OP_SUB, node, term);
        else
            node = terms[i].factor > 0 ? term : make_unary(ctx, OP_NEG, term);
    }
    if (constant_leads || sum->constant == 0)
        return node;
    return make_binary(ctx, sum->constant > 0 ? OP_ADD : OP_SUB, node, make_index(ctx, imaxabs(sum->constant)));
}

const Node *simplify_index(Context *ctx, const Facts *facts, const Node *index)
{
    if (index->in.count == 0)
        return index;
    Sum sum = sum_of(ctx, facts, index);
    return sum_node(ctx, &sum);
}

bool index_stride(Context *ctx, const Node *index, const Node *var, int64_t *stride)
{
    Sum sum = sum_of(ctx, NULL, index);
    for (int i = 0; i < sum.terms.count; i++)
        if (sum.terms.at[i].atom != var && contains(ctx, sum.terms.at[i].atom, var))
            return false;
    *stride = sum_factor(&sum, var);
    return true;
}

const Node *index_op(Context *ctx, Op op, const Node *a, const Node *b)
{
    return simplify_index(ctx, NULL, make_binary(ctx, op, a, b));
}

const Node *index_affine(Context *ctx, const Node *index, int64_t factor, int64_t offset)
{
    Sum given = sum_of(ctx, NULL, index);
    Sum sum = {.constant = offset};
    sum_add(ctx, &sum, &given, factor);
    return sum_node(ctx, &sum);
}

const Node *index_ceil_div(Context *ctx, const Node *index, int64_t divisor)
{
    return index_op(ctx, OP_FLOOR_DIV, index_affine(ctx, index, 1, divisor - 1), make_index(ctx, divisor));
}

bool index_equal(Context *ctx, const Node *a, const Node *b)
{
    return a == b || (!(is_literal(a) && is_literal(b)) && is_int(index_op(ctx, OP_SUB, a, b), 0));
}

const Node *row_major_position(Context *ctx, Nodes shape, Nodes indices)
{
    const Node *position = make_index(ctx, 0);
    for (int axis = 0; axis < indices.count; axis++)
        position = index_op(ctx, OP_ADD, index_op(ctx, OP_MUL, position, shape.at[axis]), indices.at[axis]);
    return position;
}
