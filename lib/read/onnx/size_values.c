/* Following the elements of small tensors as index expressions. An element that cannot be followed is NULL. */
#include "ir/call.h"
#include "read/onnx/sizes.h"

enum { MOST_FOLLOWED_ELEMENTS = 64, MOST_STEPS_BACK = 64 };

const Node *with_size(Context *ctx, Op op, const Node *x, const Node *size)
{
    return make_binary(ctx, op, x, filled_with_size(ctx, size, shape_of(x)));
}

const Node *tensor_of_sizes(Context *ctx, Nodes sizes)
{
    if (shape_is_fixed(sizes))
        return graph_constant(ctx, onnx_tensor_of_bits(ctx, DTYPE_I64, INTS(sizes.count), fixed_shape(ctx, sizes)),
                              NULL);
    NodeVector parts = {0};
    for (int i = 0; i < sizes.count; i++)
        PUSH(ctx, parts, filled_with_size(ctx, sizes.at[i], NODES(make_index(ctx, 1))));
    return graph_concat(ctx, AS_NODES(parts), 0);
}

/* Floats count only so far as they carry a size unchanged, which some converters have them do. */
static bool can_hold_size(DType dtype)
{
    return dtype == DTYPE_I64 || dtype == DTYPE_I32 || dtype == DTYPE_F32 || dtype == DTYPE_F64;
}

static bool is_followed(Context *ctx, const Node *node)
{
    return is_tensor(node) && (can_hold_size(dtype_of(node)) || dtype_of(node) == DTYPE_BOOL) &&
           shape_is_fixed(shape_of(node)) && type_elements(ctx, node->type) <= MOST_FOLLOWED_ELEMENTS;
}

static const Node *element_of_scalar(Context *ctx, const Node *scalar)
{
    if (is_literal(scalar))
        return dtype_is_float(dtype_of(scalar)) ? NULL : make_index(ctx, scalar->value.integer);
    bool is_size = scalar->op == OP_CONVERT && dtype_of(scalar->in.at[0]) == DTYPE_INDEX;
    return is_size && can_hold_size(dtype_of(scalar)) ? scalar->in.at[0] : NULL;
}

static const Node *compared(Sizes *sizes, Op op, const Node *a, const Node *b)
{
    const Node *verdict = simplify_comparison(sizes->ctx, sizes->facts, make_binary(sizes->ctx, op, a, b));
    return is_literal(verdict) ? make_index(sizes->ctx, verdict->value.integer) : NULL;
}

/* ONNX truncates, which is rounding down only while nothing is negative. */
static const Node *divided(Sizes *sizes, Op op, const Node *a, const Node *b)
{
    Context *ctx = sizes->ctx;
    if (range_of(ctx, sizes->facts, a).low < 0 || range_of(ctx, sizes->facts, b).low < 0)
        return NULL;
    if (is_literal(b))
        return is_int(b, 0) ? NULL : index_op(ctx, op == OP_DIV ? OP_FLOOR_DIV : OP_FLOOR_MOD, a, b);
    const Node *quotient = exact_size_quotient(ctx, a, b);
    if (!quotient || !require_not_negative(sizes, index_affine(ctx, b, 1, -1)))
        return NULL;
    return op == OP_DIV ? quotient : make_index(ctx, 0);
}

/* Index arithmetic must not overflow, as that of i64 may. */
static bool is_moderate(const Node *element)
{
    return !is_literal(element) ||
           (element->value.integer > -MAX_TENSOR_ELEMENTS && element->value.integer < MAX_TENSOR_ELEMENTS);
}

static const Node *symbolic_arithmetic(Sizes *sizes, Op op, const Node *a, const Node *b)
{
    Context *ctx = sizes->ctx;
    if (!is_moderate(a) || !is_moderate(b))
        return NULL;
    switch (op) {
    case OP_MUL:
    case OP_ADD:
    case OP_SUB:
        return index_op(ctx, op, a, b);
    case OP_NEG:
        return index_affine(ctx, a, -1, 0);
    case OP_ABS:
        return limited_size(sizes, OP_MAX, a, index_affine(ctx, a, -1, 0));
    case OP_MIN:
    case OP_MAX:
        return is_literal(a) ? limited_size(sizes, op, b, a) : limited_size(sizes, op, a, b);
    case OP_DIV:
    case OP_REM:
        return divided(sizes, op, a, b);
    default:
        return op_has(op, TRAIT_COMPARES) ? compared(sizes, op, a, b) : NULL;
    }
}

typedef struct Arithmetic {
    Sizes *sizes;
    Op op;
    const Node *a, *b, *result;
} Arithmetic;

static void try_arithmetic(Context *ctx, void *argument)
{
    (void)ctx;
    Arithmetic *step = argument;
    step->result = symbolic_arithmetic(step->sizes, step->op, step->a, step->b);
}

/* Data may wrap around or grow without end, where a size may not. It is then no longer followed. */
static const Node *arithmetic(Sizes *sizes, Op op, const Node *a, const Node *b)
{
    enum { DEEPEST_SIZE = 16 };
    Arithmetic step = {sizes, op, a, b};
    if (a && b && a->depth + b->depth <= DEEPEST_SIZE)
        protect(sizes->ctx, try_arithmetic, &step);
    return step.result;
}

static const Node *computed_element(Sizes *sizes, const Node *node, const Node *const *operands)
{
    Context *ctx = sizes->ctx;
    const Node *first = operands[0], *last = operands[node->in.count - 1];
    DType from = dtype_of(node->in.at[0]), to = dtype_of(node);
    if (node->op == OP_SELECT)
        return first ? operands[is_int(first, 0) ? 2 : 1] : NULL;
    if (!first || !last || node->in.count > 2)
        return NULL;
    if (node->op == OP_CONVERT && to == DTYPE_BOOL)
        return arithmetic(sizes, OP_NE, first, make_index(ctx, 0));
    if (node->op == OP_CONVERT)
        return !is_literal(first) || (first->value.integer >= -(1 << 24) && first->value.integer <= 1 << 24) ||
                       to == DTYPE_I64
                   ? first
                   : NULL;
    if (dtype_is_float(from))
        return NULL;
    if (is_literal(first) && is_literal(last))
        return make_index(ctx, eval_elementwise(node, (Scalar[]){first->value, last->value}).integer);
    return arithmetic(sizes, node->op, first, last);
}

static const Nodes *elements_of(Call *call, const Node *node, int steps_back);

static const Node *constant_of(Context *ctx, const Node *like, Nodes elements)
{
    Tensor *tensor = tensor_new(ctx, dtype_of(like), fixed_shape(ctx, shape_of(like)));
    for (int i = 0; i < elements.count; i++) {
        if (!elements.at[i] || !is_literal(elements.at[i]))
            return NULL;
        Scalar value = elements.at[i]->value;
        tensor_set(tensor, i, dtype_is_float(tensor->dtype) ? (Scalar){.real = (double)value.integer} : value);
    }
    return graph_constant(ctx, tensor, NULL);
}

/* The interpreter moves the elements' numbers in their place. */
static void move_elements(Call *call, const Node *node, const Nodes *const *operands, const Node **result)
{
    Context *ctx = call->ctx;
    Nodes all = NO_NODES;
    NodeVector numbers = {0};
    for (int i = 0; i < node->in.count; i++) {
        if (node->op == OP_GATHER && i == 1) {
            PUSH(ctx, numbers, constant_of(ctx, node->in.at[1], *operands[1]));
            int64_t size = fixed_size(ctx, shape_of(node->in.at[0]).at[node_int(node, ATTR_AXIS)]);
            for (int k = 0; k < operands[1]->count; k++)
                if (!LAST(numbers) || operands[1]->at[k]->value.integer < 0 ||
                    operands[1]->at[k]->value.integer >= size)
                    return;
            continue;
        }
        Ints own = ints_range(ctx, all.count, all.count + operands[i]->count);
        PUSH(ctx, numbers,
             graph_constant(ctx, onnx_tensor_of_bits(ctx, DTYPE_I64, fixed_shape(ctx, shape_of(node->in.at[i])), own),
                            NULL));
        all = nodes_join(ctx, all, *operands[i]);
    }
    Node draft = {.op = node->op,
                  .in = AS_NODES(numbers),
                  .attributes = node->attributes,
                  .type = tensor_type(ctx, DTYPE_I64, shape_of(node))};
    const Tensor *moved = known_value(call->known, node_make(ctx, draft));
    for (int64_t i = 0; i < moved->count; i++)
        result[i] = all.at[tensor_get(moved, i).integer];
}

static bool only_copies_elements(Op op)
{
    return op == OP_BROADCAST || op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_SLICE || op == OP_PAD ||
           op == OP_CONCAT || op == OP_GATHER;
}

static bool has_any(Nodes elements)
{
    for (int i = 0; i < elements.count; i++)
        if (elements.at[i])
            return true;
    return false;
}

static void follow_operation(Call *call, const Node *node, int steps_back, const Node **result, int count)
{
    const Nodes **operands = NEW_ARRAY(call->ctx, const Nodes *, node->in.count);
    bool is_hopeful = false;
    for (int i = 0; i < node->in.count; i++) {
        operands[i] = elements_of(call, node->in.at[i], steps_back + 1);
        if (!operands[i])
            return;
        is_hopeful |= has_any(*operands[i]);
    }
    if (!is_hopeful)
        return;
    if (only_copies_elements(node->op)) {
        move_elements(call, node, operands, result);
    } else if (node->op == OP_REDUCE && count == 1 && dtype_of(node) == DTYPE_I64) {
        result[0] = operands[0]->at[0];
        for (int i = 1; i < operands[0]->count; i++)
            result[0] = arithmetic(call->sizes, (Op)node_int(node, ATTR_COMBINER), result[0], operands[0]->at[i]);
    } else if (op_has(node->op, TRAIT_ELEMENTWISE)) {
        for (int position = 0; position < count; position++) {
            const Node *values[3] = {0};
            for (int i = 0; i < node->in.count; i++)
                values[i] = operands[i]->at[position];
            result[position] = computed_element(call->sizes, node, values);
        }
    }
}

/* NULL for a tensor that is too large, or of another type. */
static const Nodes *elements_of(Call *call, const Node *node, int steps_back)
{
    Context *ctx = call->ctx;
    const Nodes *remembered = map_get(&call->sizes->elements, node);
    if (remembered || steps_back > MOST_STEPS_BACK || !is_followed(ctx, node))
        return remembered;
    int count = (int)type_elements(ctx, node->type);
    const Node **elements = NEW_ARRAY(ctx, const Node *, count);
    if (filling_of(node)) {
        for (int i = 0; i < count; i++)
            elements[i] = element_of_scalar(ctx, filling_of(node));
    } else if (!is_known(call->known, node)) {
        follow_operation(call, node, steps_back, elements, count);
    } else if (!dtype_is_float(dtype_of(node))) {
        for (int i = 0; i < count; i++)
            elements[i] = make_index(ctx, tensor_get(known_value(call->known, node), i).integer);
    }
    remembered = arena_copy(ctx, &(Nodes){elements, count}, 1, sizeof(Nodes));
    map_put(ctx, &call->sizes->elements, node, remembered);
    return remembered;
}

const Node *with_sizes_followed(Call *call, const Node *output)
{
    Context *ctx = call->ctx;
    if (!call->sizes->facts || !is_followed(ctx, output) || is_known(call->known, output))
        return output;
    Nodes elements = *elements_of(call, output, 0);
    const Node *constant = elements.count > 0 ? constant_of(ctx, output, elements) : NULL;
    if (constant)
        return constant;
    bool is_one_symbol = elements.count == 1 && elements.at[0] && elements.at[0]->op == OP_VAR;
    return is_one_symbol && dtype_of(output) == DTYPE_I64 ? filled_with_size(ctx, elements.at[0], shape_of(output))
                                                          : output;
}

const Node *size_in(Call *call, const Node *tensor)
{
    const Nodes *elements = elements_of(call, tensor, 0);
    return elements && elements->count == 1 ? elements->at[0] : NULL;
}

Nodes sizes_input(Call *call, int position)
{
    const Node *input = input_of_rank(call, position, 0, 1);
    const Nodes *elements = dtype_is_integer(dtype_of(input)) ? elements_of(call, input, 0) : NULL;
    if (elements && nodes_find(*elements, NULL) < 0)
        return *elements;
    return shape_from_ints(call->ctx, known_ints(call, position));
}

Nodes moved_sizes(Call *call, const char *name, int position, int since)
{
    return call->opset < since ? shape_from_ints(call->ctx, required_ints(call, name, position, since))
                               : sizes_input(call, position);
}

/* `atom` over one of its factors, or NULL if it has no such factor. */
static const Node *without_factor(Context *ctx, const Node *atom, const Node *factor)
{
    if (atom == factor)
        return make_index(ctx, 1);
    if (factor->op == OP_MUL) {
        const Node *rest = without_factor(ctx, atom, factor->in.at[1]);
        return rest ? without_factor(ctx, rest, factor->in.at[0]) : NULL;
    }
    if (atom->op != OP_MUL)
        return NULL;
    if (atom->in.at[1] == factor)
        return atom->in.at[0];
    const Node *rest = without_factor(ctx, atom->in.at[0], factor);
    return rest ? index_op(ctx, OP_MUL, rest, atom->in.at[1]) : NULL;
}

/* The terms of `dividend` that are multiples of `term`, each divided by it. */
static const Node *multiples_over(Context *ctx, const Sum *dividend, Term term)
{
    const Node *quotient = make_index(ctx, 0);
    for (int i = 0; i < dividend->terms.count; i++) {
        Term part = dividend->terms.at[i];
        const Node *rest = part.factor % term.factor == 0 ? without_factor(ctx, part.atom, term.atom) : NULL;
        if (rest)
            quotient = index_op(ctx, OP_ADD, quotient, index_affine(ctx, rest, part.factor / term.factor, 0));
    }
    return quotient;
}

const Node *exact_size_quotient(Context *ctx, const Node *dividend, const Node *divisor)
{
    Sum whole = sum_of(ctx, NULL, dividend), parts = sum_of(ctx, NULL, divisor);
    NodeVector guesses = {0};
    if (parts.terms.count == 0 && parts.constant > 0)
        PUSH(ctx, guesses, index_op(ctx, OP_FLOOR_DIV, dividend, divisor));
    for (int i = 0; i < parts.terms.count; i++)
        PUSH(ctx, guesses, multiples_over(ctx, &whole, parts.terms.at[i]));
    for (int i = 0; i < guesses.count; i++)
        if (index_equal(ctx, index_op(ctx, OP_MUL, guesses.at[i], divisor), dividend))
            return guesses.at[i];
    return NULL;
}

const Node *stretch_along(Context *ctx, const Node *x, int axis, const Node *start, int64_t stride, const Node *count)
{
    const Node *last = index_op(ctx, OP_ADD, start, index_affine(ctx, count, stride, -stride));
    const Node *room = index_op(ctx, OP_SUB, shape_of(x).at[axis], last);
    if (is_literal(start) && start->value.integer >= 0 && stride > 0 && range_of(ctx, NULL, room).low > 0) {
        Ints starts = ints_replace(ctx, ints_repeat(ctx, 0, rank_of(x)), axis, start->value.integer);
        Ints strides = ints_replace(ctx, ints_repeat(ctx, 1, rank_of(x)), axis, stride);
        return graph_slice(ctx, x, starts, strides, nodes_replace(ctx, shape_of(x), axis, count));
    }
    return graph_gather(ctx, x, counting_from(ctx, start, stride, count), axis);
}

const Node *counting_from(Context *ctx, const Node *start, int64_t stride, const Node *count)
{
    const Node *numbers = graph_iota(ctx, DTYPE_I64, NODES(count), 0);
    if (stride != 1)
        numbers = with_number(ctx, OP_MUL, numbers, (double)stride);
    return is_int(start, 0) ? numbers : with_size(ctx, OP_ADD, numbers, start);
}

const Node *count_from_end_of(Context *ctx, const Node *indices, const Node *size)
{
    indices = make_convert(ctx, indices, DTYPE_I64);
    const Node *from_end = with_size(ctx, OP_ADD, indices, size);
    return replace_negatives(ctx, indices, from_end);
}
