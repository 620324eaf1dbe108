#include "graph/describe.h"

#include <inttypes.h>
#include <string.h>

#include "graph/layers.h"
#include "ir/arith.h"
#include "ir/graph_build.h"
#include "ir/quantized.h"
#include "lower/plan.h"
#include "support/number.h"
#include "support/text.h"

enum { MAX_NAME_WORDS = 3 };

typedef struct Description {
    Text name, summary;
    const char *sizes;        /* the end of the name */
    const Node *sums, *terms; /* a tensor with an element for each sum of products, and their length; or NULL */
} Description;

static const char *long_sizes(Context *ctx, Nodes shape)
{
    Ints axes = shape_long_axes(ctx, shape);
    Text sizes = {ctx};
    for (int i = 0; i < axes.count; i++)
        text_printf(&sizes, "%s%s", i > 0 ? "x" : "", size_word(ctx, shape.at[axes.at[i]]));
    return axes.count > 0 ? text_string(&sizes) : "1";
}

static void set_multiply_adds(Context *ctx, Function *kernel, const Description *description)
{
    const Node *terms = description->terms, *sums = shape_product(ctx, shape_of(description->sums));
    const Node *products = shape_product(ctx, NODES(sums, terms));
    if (!is_literal(products)) {
        bool is_known =
            is_literal(terms) && index_equal(ctx, sums, shape_product(ctx, shape_of(kernel->outputs.at[0])));
        function_set_property(ctx, kernel,
                              (Property){PROPERTY_MULTIPLY_ADDS_EACH, .number = is_known ? terms->value.integer : 0});
    } else if (products->value.integer > 0) {
        function_set_property(ctx, kernel, (Property){PROPERTY_MULTIPLY_ADDS, .number = products->value.integer});
    }
}

static void describe_spacing(Context *ctx, Description *description, Window window)
{
    if (!ints_all(window.strides, 1)) {
        text_printf(&description->name, "_stride%" PRId64, max_int(window.strides.at[0], LAST(window.strides)));
        text_printf(&description->summary, ", stride %s", ints_join(ctx, window.strides, "x"));
    }
    if (!ints_all(window.dilations, 1)) {
        text_printf(&description->name, "_dilation%" PRId64, max_int(window.dilations.at[0], LAST(window.dilations)));
        text_printf(&description->summary, ", dilation %s", ints_join(ctx, window.dilations, "x"));
    }
    if (!ints_all(window.pad_low, 0) || !ints_all(window.pad_high, 0))
        text_printf(&description->summary, ", padding (%s) before and (%s) after", ints_join(ctx, window.pad_low, ", "),
                    ints_join(ctx, window.pad_high, ", "));
}

static void describe_conv(Context *ctx, Description *description, const Node *conv)
{
    static const char *const suffixes[OP_COUNT] = {
        [OP_CONV] = "", [OP_CONV_TRANSPOSE] = "_transposed", [OP_CORRELATE] = "_weight_gradient"};
    static const char *const remarks[OP_COUNT] = {
        [OP_CONV] = "", [OP_CONV_TRANSPOSE] = ", transposed,", [OP_CORRELATE] = ": the gradient of its weights,"};
    Window window = window_of(ctx, conv);
    int64_t groups = node_int(conv, ATTR_GROUPS);
    int64_t in = fixed_size(ctx, LAST(shape_of(conv->in.at[0])));
    int64_t out = fixed_size(ctx, LAST(shape_of(conv)));
    bool is_depthwise = groups > 1 && groups == in;
    const char *sizes = ints_join(ctx, window.sizes, "x");

    text_printf(&description->name, "%s%s%s", is_depthwise ? "depthwise" : "conv", sizes, suffixes[conv->op]);
    text_printf(&description->summary, "%s %s%s from %" PRId64 " to %" PRId64 " channels",
                is_depthwise ? "Depthwise convolution" : "Convolution", sizes, remarks[conv->op], in, out);
    if (groups > 1 && !is_depthwise)
        text_printf(&description->summary, " in %" PRId64 " groups", groups);
    describe_spacing(ctx, description, window);
    if (conv->op == OP_CONV && !ints_all(window.sizes, 1) && ints_all(window.pad_low, 0) &&
        ints_all(window.pad_high, 0))
        text_add(&description->name, "_unpadded");
    /* The tensor with a pixel for each place of the window. */
    const Node *places = conv->op == OP_CONV ? conv : conv->in.at[conv->op == OP_CORRELATE];
    description->sizes = long_sizes(ctx, shape_of(conv->op == OP_CORRELATE ? places : conv));
    if (in != out)
        description->sizes = string_printf(ctx, "%s_from%" PRId64, description->sizes, in);
    int64_t channels = conv->op == OP_CONV_TRANSPOSE ? out : in;
    description->sums = places;
    description->terms = make_index(ctx, shape_elements(ctx, window.sizes) * (channels / groups));
}

static void describe_dot(Context *ctx, Description *description, const Node *dot)
{
    const Node *weights = is_widened(dot->in.at[1]) ? dot->in.at[1]->in.at[0] : dot->in.at[1];
    bool is_dense = weights->op == OP_CONSTANT && rank_of(weights) == 2;
    const Node *depth = LAST(shape_of(dot->in.at[0]));
    text_add(&description->name, is_dense ? "dense" : "matmul");
    text_printf(&description->summary, "%s from %s to %s columns", is_dense ? "Dense layer" : "Matrix product",
                size_text(ctx, depth), size_text(ctx, LAST(shape_of(dot))));
    description->sizes = string_printf(ctx, "%s_from%s", long_sizes(ctx, shape_of(dot)), size_word(ctx, depth));
    description->sums = dot;
    description->terms = depth;
}

static void describe_window(Context *ctx, Description *description, const Node *pool)
{
    Window window = window_of(ctx, pool);
    IntVector moving = {0};
    for (int axis = 0; axis < window.sizes.count; axis++)
        if (window.sizes.at[axis] > 1 || window.strides.at[axis] > 1)
            PUSH(ctx, moving, axis);
    Ints axes = AS_INTS(moving);
    if (pool->op == OP_OVERLAP_ADD) {
        const char *taps = long_sizes(ctx, shape_from_ints(ctx, window.sizes));
        text_printf(&description->name, "unpool%s", taps);
        text_printf(&description->summary, "Adds each patch of %s back where its window lies", taps);
        return;
    }
    window = (Window){ints_pick(ctx, window.sizes, axes), ints_pick(ctx, window.strides, axes),
                      ints_pick(ctx, window.dilations, axes), ints_pick(ctx, window.pad_low, axes),
                      ints_pick(ctx, window.pad_high, axes)};
    Op combiner = (Op)node_int(pool, ATTR_COMBINER);
    const char *sizes = ints_join(ctx, window.sizes, "x");
    text_printf(&description->name, "%spool%s", combiner == OP_ADD ? "" : op_text(combiner), sizes);
    text_printf(&description->summary, "The %s over each %s window", combiner_noun(combiner), sizes);
    describe_spacing(ctx, description, window);
}

/* A shift or scale by weights is part of the product before it, and is not named. */
static bool is_affine_part(const Node *node)
{
    if (node->op != OP_ADD && node->op != OP_MUL)
        return false;
    for (int i = 0; i < 2; i++)
        if (node->in.at[i]->op == OP_CONSTANT || node->in.at[i]->op == OP_BROADCAST)
            return true;
    return false;
}

static bool is_plain_word(const char *word)
{
    const char *c = word;
    while (is_letter(*c) || (c > word && (is_digit(*c) || *c == '_')))
        c++;
    return *c == '\0' && c > word;
}

static bool has_input_named(const Function *kernel, const char *name)
{
    for (int i = 0; i < kernel->inputs.count; i++)
        if (kernel->inputs.at[i]->name && strstr(kernel->inputs.at[i]->name, name))
            return true;
    return false;
}

/* TFLite's nodes have their activation inside them, straight after the bias. NULL if this member does not start one. */
static const char *activation_word(const Expressed *layer, const Node *node)
{
    const Node *bound = node->op == OP_MAX ? filling_of(node->in.at[1]) : NULL;
    const Node *sums = !bound ? NULL : node->in.at[0]->op == OP_ADD ? node->in.at[0]->in.at[0] : node->in.at[0];
    if (sums != layer->anchor || !is_literal(bound) || bound->value.integer != 0)
        return NULL;
    bool is_capped = has_input_named(layer->kernel, "highest");
    for (int i = 0; i < layer->members.count; i++)
        is_capped |= layer->members.at[i]->op == OP_MIN && layer->members.at[i]->in.at[0] == node;
    return is_capped ? "Clip" : "Relu";
}

/* Capitals and underscores are how TFLite spells its operators, but not how a sentence does. */
static const char *in_prose(Context *ctx, const char *word, bool is_first)
{
    enum { LONGEST_ACRONYM = 4 };
    bool shouts = string_equal(word, string_upper(ctx, word)) && strlen(word) > LONGEST_ACRONYM;
    const char *rest = shouts ? string_lower(ctx, word) : word;
    Text prose = {ctx};
    for (size_t i = 0; word[i]; i++)
        text_printf(&prose, "%c",
                    i == 0 && is_first         ? string_upper(ctx, word)[0]
                    : shouts && word[i] == '_' ? ' '
                                               : rest[i]);
    return text_string(&prose);
}

/* The model's words for the operations around the anchor, without repeats. */
static StringVector operation_words(Context *ctx, const Expressed *layer, const Node *anchor)
{
    StringVector words = {0};
    Map seen = {0};
    for (int i = 0; i < layer->members.count; i++) {
        const Node *node = layer->members.at[i];
        const char *kind = node->origin ? node->origin->kind : NULL;
        bool is_glue = node->op == OP_BROADCAST || node->op == OP_RESHAPE;
        bool is_anchors = anchor && (node->origin == anchor->origin || is_affine_part(node) || node == anchor);
        if ((is_glue && layer->members.count > 1) || (is_anchors && !activation_word(layer, node)))
            continue;
        const char *word = is_anchors                                                ? activation_word(layer, node)
                           : kind && is_plain_word(kind) && node->op != OP_TRANSPOSE ? kind
                                                                                     : op_text(node->op);
        if (!map_get_name(&seen, word))
            PUSH(ctx, words, word);
        map_put_name(ctx, &seen, word, word);
    }
    return words;
}

static void describe_operations(Context *ctx, Description *description, StringVector words)
{
    for (int i = 0; i < words.count; i++) {
        if (i < MAX_NAME_WORDS)
            text_printf(&description->name, "%s%s", description->name.length > 0 ? "_" : "",
                        string_lower(ctx, words.at[i]));
        const char *separator = description->summary.length == 0 ? "" : i == 0 ? "; with " : ", ";
        text_printf(&description->summary, "%s%s", separator, in_prose(ctx, words.at[i], *separator == '\0'));
    }
    if (description->name.length == 0) {
        text_add(&description->name, "copy");
        text_add(&description->summary, "Copy");
    }
}

/* A chain of the members' distinct origins, in the model's order. */
static const Origin *chain_origins(Context *ctx, Nodes members)
{
    Origin head = {0};
    Map seen = {0};
    for (int i = 0; i < members.count; i++) {
        const Origin *origin = members.at[i]->origin;
        if (!origin || map_get(&seen, origin))
            continue;
        map_put(ctx, &seen, origin, origin);
        Origin *before = &head;
        while (before->next && before->next->position <= origin->position)
            before = (Origin *)before->next;
        Origin *link = arena_copy(ctx, origin, 1, sizeof *origin);
        link->next = before->next;
        before->next = link;
    }
    return head.next;
}

static bool lacks_bias(const Expressed *layer)
{
    return has_input_named(layer->kernel, "weights") && !has_input_named(layer->kernel, "bias");
}

void describe_layer(Context *ctx, Expressed *layer, const Node *result)
{
    Description description = {{ctx}, {ctx}, long_sizes(ctx, shape_of(result))};
    const Node *anchor = layer->anchor && layer->anchor->op != OP_REDUCE ? layer->anchor : NULL;
    if (anchor && is_convolution(anchor->op))
        describe_conv(ctx, &description, anchor);
    else if (anchor && anchor->op == OP_DOT)
        describe_dot(ctx, &description, anchor);
    else if (anchor)
        describe_window(ctx, &description, anchor);
    if (lacks_bias(layer))
        text_add(&description.name, "_nobias");
    describe_operations(ctx, &description, operation_words(ctx, layer, anchor));

    Function *kernel = layer->kernel;
    kernel->name = string_printf(ctx, "%s_%s", text_string(&description.name), description.sizes);
    kernel->origin = chain_origins(ctx, AS_NODES(layer->members));
    function_set_property(ctx, kernel, (Property){PROPERTY_SUMMARY, text_string(&description.summary)});
    if (description.sums)
        set_multiply_adds(ctx, kernel, &description);
}
