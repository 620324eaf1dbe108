/* Einsum, as matrix products of its operands from left to right. */
#include <string.h>

#include "ir/arith.h"
#include "read/onnx/call.h"

/* A letter's label is its code. The axes of an ellipsis are labelled back from FIRST_LETTER - 1, for the last. */
enum { FIRST_LETTER = 'A', LABEL_COUNT = 'z' + 1 };

typedef struct Labelled {
    const Node *tensor;
    Ints labels; /* of its axes */
} Labelled;

static Ints parse_labels(Context *ctx, const char *term, int ellipsis_rank)
{
    IntVector labels = {0};
    const char *ellipsis = strstr(term, "...");
    for (const char *c = term; *c; c++) {
        if (c == ellipsis) {
            for (int label = FIRST_LETTER - ellipsis_rank; label < FIRST_LETTER; label++)
                PUSH(ctx, labels, label);
            c += strlen("..");
        } else if (is_letter(*c)) {
            PUSH(ctx, labels, (unsigned char)*c);
        } else if (*c != ' ') {
            fail(ctx, TENON_INVALID_INPUT, "the term \"%.60s\" may have only letters and one ellipsis", term);
        }
    }
    return AS_INTS(labels);
}

/* The labels that are among `others`, or else those that are not. */
static Ints filter(Context *ctx, Ints labels, Ints others, bool among)
{
    IntVector kept = {0};
    for (int i = 0; i < labels.count; i++)
        if ((ints_find(others, labels.at[i]) >= 0) == among)
            PUSH(ctx, kept, labels.at[i]);
    return AS_INTS(kept);
}

static Ints axes_labelled(Context *ctx, Labelled x, Ints labels)
{
    IntVector axes = {0};
    for (int i = 0; i < labels.count; i++)
        PUSH(ctx, axes, ints_find(x.labels, labels.at[i]));
    return AS_INTS(axes);
}

static const Node *in_order(Context *ctx, Labelled x, Ints labels)
{
    return graph_transpose(ctx, x.tensor, axes_labelled(ctx, x, labels));
}

/* Keeps the diagonal of any two axes that have one label. */
static Labelled without_repeats(Context *ctx, Labelled x)
{
    int rank = x.labels.count;
    for (int axis = 0; axis < rank; axis++) {
        int first = ints_find(x.labels, x.labels.at[axis]);
        if (first == axis)
            continue;
        int64_t size = fixed_size(ctx, shape_of(x.tensor).at[axis]);
        if (fixed_size(ctx, shape_of(x.tensor).at[first]) != size)
            fail(ctx, TENON_INVALID_INPUT, "the axes labelled %c differ in size", (char)x.labels.at[axis]);
        Ints order = ints_concat(ctx, other_axes(ctx, INTS(first, axis), rank), INTS(first, axis));
        const Node *squares = merge_axes(ctx, graph_transpose(ctx, x.tensor, order), rank - 2, rank);
        Ints labels = ints_pick(ctx, x.labels, (Ints){order.at, rank - 1});
        return without_repeats(ctx, (Labelled){slice_along(ctx, squares, rank - 2, 0, size + 1, size), labels});
    }
    return x;
}

static Labelled labelled_input(Call *call, int position, const char *term)
{
    Context *ctx = call->ctx;
    const Node *x = required_input(call, position);
    Ints labels = parse_labels(ctx, term, rank_of(x) - parse_labels(ctx, term, 0).count);
    if (labels.count != rank_of(x))
        fail(ctx, TENON_INVALID_INPUT, "the term \"%.60s\" does not suit input %d, which is %s", term, position,
             type_text(ctx, x->type));
    return (Labelled){x, labels};
}

/* `uses` counts each label in the inputs. With no term, the output has the ellipsis and then the single letters. */
static Ints output_labels(Context *ctx, const char *term, const int *uses)
{
    IntVector implied = {0};
    int ellipsis_rank = 0;
    for (int label = 0; label < LABEL_COUNT; label++) {
        ellipsis_rank += label < FIRST_LETTER && uses[label] > 0;
        if (label < FIRST_LETTER ? uses[label] > 0 : uses[label] == 1)
            PUSH(ctx, implied, label);
    }
    Ints labels = term ? parse_labels(ctx, term, ellipsis_rank) : AS_INTS(implied);
    for (int i = 0; i < labels.count; i++)
        if (uses[labels.at[i]] == 0 || ints_find(labels, labels.at[i]) != i)
            fail(ctx, TENON_INVALID_INPUT, "the output's label %c is repeated, or is in no input", (char)labels.at[i]);
    return labels;
}

static Labelled sum_all_but(Context *ctx, Labelled x, Ints needed)
{
    Ints axes = axes_labelled(ctx, x, filter(ctx, x.labels, needed, false));
    return (Labelled){graph_reduce(ctx, OP_ADD, x.tensor, axes), filter(ctx, x.labels, needed, true)};
}

/* Stretches its axes of size 1 to the size that their labels have in `other`. */
static Labelled stretched(Context *ctx, Labelled x, Labelled other)
{
    Nodes shape = shape_of(x.tensor);
    for (int axis = 0; axis < shape.count; axis++) {
        int twin = ints_find(other.labels, x.labels.at[axis]);
        if (twin >= 0) {
            Nodes size = broadcast_shapes(ctx, NODES(shape.at[axis]), NODES(shape_of(other.tensor).at[twin]));
            shape = nodes_replace(ctx, shape, axis, size.at[0]);
        }
    }
    return (Labelled){graph_broadcast_to(ctx, x.tensor, shape), x.labels};
}

/* The product, summed over the labels that are not `needed` later. */
static Labelled contract(Context *ctx, Labelled a, Labelled b, Ints needed)
{
    a = stretched(ctx, sum_all_but(ctx, a, ints_concat(ctx, needed, b.labels)), b);
    b = stretched(ctx, sum_all_but(ctx, b, ints_concat(ctx, needed, a.labels)), a);
    Ints shared = filter(ctx, a.labels, b.labels, true), columns = filter(ctx, b.labels, shared, false);
    Ints batch = filter(ctx, shared, needed, true), summed = filter(ctx, shared, needed, false);
    Ints leading = ints_concat(ctx, batch, filter(ctx, a.labels, shared, false));

    const Node *left = in_order(ctx, a, ints_concat(ctx, leading, summed));
    const Node *right = in_order(ctx, b, ints_concat(ctx, ints_concat(ctx, batch, summed), columns));
    Nodes shape = nodes_join(ctx, (Nodes){shape_of(left).at, leading.count}, nodes_from(shape_of(right), shared.count));
    left = merge_axes(ctx, left, leading.count, rank_of(left));
    right = merge_axes(ctx, merge_axes(ctx, right, shared.count, rank_of(right)), batch.count, shared.count);
    return (Labelled){graph_reshape(ctx, graph_dot(ctx, left, right), shape), ints_concat(ctx, leading, columns)};
}

const Node *onnx_einsum(Call *call)
{
    Context *ctx = call->ctx;
    require_attribute(call, "equation");
    const char *equation = string_attribute(call, "equation", ""), *arrow = strstr(equation, "->");
    StringVector terms =
        string_split(ctx, arrow ? string_copy(ctx, equation, (size_t)(arrow - equation)) : equation, ',');

    Labelled *operands = NEW_ARRAY(ctx, Labelled, terms.count);
    int uses[LABEL_COUNT] = {0};
    for (int i = 0; i < terms.count; i++) {
        Labelled x = labelled_input(call, i, terms.at[i]);
        for (int axis = 0; axis < x.labels.count; axis++)
            uses[x.labels.at[axis]]++;
        operands[i] = without_repeats(ctx, x);
    }
    Ints output = output_labels(ctx, arrow ? arrow + strlen("->") : NULL, uses);

    Labelled product = operands[0];
    for (int i = 1; i < terms.count; i++) {
        Ints needed = output;
        for (int later = i + 1; later < terms.count; later++)
            needed = ints_concat(ctx, needed, filter(ctx, operands[later].labels, needed, false));
        product = contract(ctx, product, operands[i], needed);
    }
    return in_order(ctx, sum_all_but(ctx, product, output), output);
}
