/* Reading the types, literals and parameters of an equation. */
#include "read/jaxpr/site.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/arith.h"
#include "support/number.h"

static DType dtype_from_text(Context *ctx, const char *text)
{
    const char *name = string_equal(text, "f8_e4m3fn") ? dtype_name(DTYPE_F8E4M3) : text;
    for (DType dtype = 0; dtype < DTYPE_INDEX; dtype++)
        if (string_equal(name, dtype_name(dtype)))
            return dtype;
    fail(ctx, TENON_UNSUPPORTED, "the element type %.40s is not supported; use bool, integers or real floats", text);
}

static const Node *size_symbol(JaxReader *reader, const char *name)
{
    Signature *signature = &reader->signature;
    for (int i = 0; i < signature->symbols.count; i++)
        if (string_equal(signature->symbols.at[i]->name, name))
            return signature->sizes.count > 0 ? signature->sizes.at[i] : signature->symbols.at[i];
    if (reader->depth > 0)
        fail(reader->ctx, TENON_INVALID_INPUT, "the size \"%s\" is not that of any input", name);
    PUSH(reader->ctx, signature->symbols, make_index_var(reader->ctx, name));
    return LAST(signature->symbols);
}

static const Node *size_factor(JaxReader *reader, const char **at)
{
    Context *ctx = reader->ctx;
    const char *start = *at + strspn(*at, " "), *end = start;
    while (is_letter(*end) || is_digit(*end) || *end == '_')
        end++;
    *at = end + strspn(end, " ");
    const char *text = string_copy(ctx, start, (size_t)(end - start));
    int64_t size = 0;
    if (!strchr("+-*@", **at) || end == start || (is_digit(*text) && !parse_integer(text, &size)))
        fail(ctx, TENON_UNSUPPORTED, "a size must be a number, or a sum of products of numbers and names");
    shape_elements(ctx, INTS(size));
    return is_digit(*text) ? make_index(ctx, size) : size_symbol(reader, text);
}

static const Node *size_from_text(JaxReader *reader, const char *text)
{
    Context *ctx = reader->ctx;
    const Node *sum = make_index(ctx, 0);
    do {
        Op sign = *text == '-' ? OP_SUB : OP_ADD;
        text += *text == '-' || *text == '+';
        const Node *product = size_factor(reader, &text);
        while (*text == '*') {
            text++;
            product = index_op(ctx, OP_MUL, product, size_factor(reader, &text));
        }
        sum = index_op(ctx, sign, sum, product);
    } while (*text == '+' || *text == '-');
    return sum;
}

const Type *atom_type(JaxReader *reader, const Atom *atom)
{
    Context *ctx = reader->ctx;
    const Origin *outer = ctx->origin;
    ctx->origin = atom->origin;
    NodeVector shape = {0};
    for (int axis = 0; axis < atom->sizes.count; axis++)
        PUSH(ctx, shape, size_from_text(reader, atom->sizes.at[axis]));
    if (shape_is_fixed(AS_NODES(shape)))
        shape_elements(ctx, fixed_shape(ctx, AS_NODES(shape)));
    const Type *type = tensor_type(ctx, dtype_from_text(ctx, atom->dtype), AS_NODES(shape));
    ctx->origin = outer;
    return type;
}

static bool parse_float(const char *text, double *value)
{
    bool is_infinite = string_equal(text + (*text == '-'), "inf");
    *value = !is_infinite ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return is_infinite || string_equal(text, "nan") || parse_real(text, false, value);
}

static bool parse_whole(const char *text, int64_t *value)
{
    if (parse_integer(text, value))
        return true;
    char *end = NULL;
    *value = (int64_t)strtoull(text, &end, 10); /* the upper half of u64 */
    return is_digit(*text) && !*end;
}

const Node *literal_from_text(Context *ctx, const char *text, DType dtype)
{
    if (string_equal(text, "True") || string_equal(text, "False"))
        text = *text == 'T' ? "1" : "0";
    Scalar value = {0};
    if (dtype_is_float(dtype) ? !parse_float(text, &value.real) : !parse_whole(text, &value.integer))
        return NULL;
    return graph_fill(ctx, make_literal(ctx, dtype, dtype_normalize(dtype, value)), NO_NODES);
}

const Node *as_declared(Context *ctx, const Node *value, const Type *type)
{
    const Node *literal = filling_of(value);
    if (!literal || !is_literal(literal) || dtype_is_float(dtype_of(value)) != dtype_is_float(type->dtype) ||
        dtype_of(value) == type->dtype)
        return value;
    return graph_fill(ctx, make_literal(ctx, type->dtype, dtype_normalize(type->dtype, literal->value)),
                      shape_of(value));
}

void require_valid(const Site *site, bool holds, const char *needed)
{
    if (!holds)
        fail(site->ctx, TENON_INVALID_INPUT, "this equation needs %s", needed);
}

static const JaxTerm *find_parameter(const Site *site, const char *key)
{
    const JaxTerm *term = find_term(&site->equation->parameters, key);
    const JaxTerm *numbers = find_term(&site->equation->parameters, "dimension_numbers");
    return term || !numbers ? term : find_term(numbers, key);
}

bool has_parameter(const Site *site, const char *key)
{
    return find_parameter(site, key) && !parameter_is(site, key, "None");
}

const JaxTerm *parameter(const Site *site, const char *key)
{
    const JaxTerm *term = find_parameter(site, key);
    if (!term)
        fail(site->ctx, TENON_INVALID_INPUT, "the parameter \"%s\" is missing", key);
    return term;
}

/* A member of an enumeration is shown with its class or without. */
bool parameter_is(const Site *site, const char *key, const char *word)
{
    const JaxTerm *term = find_parameter(site, key);
    const char *dot = term ? strrchr(term->word, '.') : NULL;
    return term && string_equal(dot ? dot + 1 : term->word, word);
}

const JaxTerm *term_item(const Site *site, const JaxTerm *list, int position)
{
    require_valid(site, position < list->items.count, "a longer list in its parameters");
    return list->items.at[position];
}

static int64_t term_int(const Site *site, const JaxTerm *term)
{
    if (string_starts_with(term->word, "np."))
        term = term_item(site, term, 0);
    int64_t value = 0;
    if (!parse_integer(term->word, &value) || value > MAX_TENSOR_ELEMENTS || value < -MAX_TENSOR_ELEMENTS)
        fail(site->ctx, TENON_INVALID_INPUT, "a parameter has \"%.40s\" where an integer within 2^40 is needed",
             term->word);
    return value;
}

static Ints term_ints(const Site *site, const JaxTerm *list)
{
    require_valid(site, list->has_list, "a list of integers in its parameters");
    IntVector values = {0};
    for (int i = 0; i < list->items.count; i++)
        PUSH(site->ctx, values, term_int(site, list->items.at[i]));
    return AS_INTS(values);
}

int64_t int_parameter(const Site *site, const char *key)
{
    return term_int(site, parameter(site, key));
}

/* A sum is shown with spaces, so it runs on to the next key. */
const Node *size_parameter(const Site *site, const char *key)
{
    const JaxTerm *first = parameter(site, key), *all = &site->equation->parameters;
    Text text = {site->ctx};
    bool is_inside = false;
    for (int i = 0; i < all->items.count; i++) {
        const JaxTerm *term = all->items.at[i];
        is_inside = term == first || (is_inside && !*term->key);
        if (is_inside)
            text_printf(&text, "%s%s", term->word, term->has_list ? "(" : "");
    }
    return size_from_text(site->reader, text_string(&text));
}

int axis_parameter(const Site *site, const char *key, int rank)
{
    int64_t axis = int_parameter(site, key);
    require_valid(site, axis >= 0 && axis < rank, "an axis within the rank");
    return (int)axis;
}

static const JaxTerm *list_parameter(const Site *site, const char *key, int count)
{
    const JaxTerm *list = parameter(site, key);
    if (list->items.count != count)
        fail(site->ctx, TENON_INVALID_INPUT, "\"%s\" has %d entries, but needs %d", key, list->items.count, count);
    return list;
}

Ints ints_parameter(const Site *site, const char *key, int count, int64_t least)
{
    Ints values = term_ints(site, list_parameter(site, key, count));
    for (int i = 0; i < count; i++)
        if (values.at[i] < least)
            fail(site->ctx, TENON_INVALID_INPUT, "\"%s\" has an entry below %d", key, (int)least);
    return values;
}

Ints column_parameter(const Site *site, const char *key, int count, int position)
{
    const JaxTerm *rows = list_parameter(site, key, count);
    IntVector values = {0};
    for (int i = 0; i < count; i++)
        PUSH(site->ctx, values, term_int(site, term_item(site, rows->items.at[i], position)));
    return AS_INTS(values);
}

Ints term_axes(const Site *site, const JaxTerm *list, int rank)
{
    Ints axes = term_ints(site, list);
    for (int i = 0; i < axes.count; i++)
        require_valid(site, axes.at[i] >= 0 && axes.at[i] < rank && ints_find(axes, axes.at[i]) == i,
                      "distinct axes within the rank");
    return axes;
}

Ints axes_parameter(const Site *site, const char *key, int rank)
{
    return has_parameter(site, key) ? term_axes(site, parameter(site, key), rank) : NO_INTS;
}

const Jaxpr *term_jaxpr(const Site *site, const JaxTerm *term)
{
    const Jaxpr *jaxpr = term->jaxpr ? term->jaxpr : map_get_name(&site->reader->file.shared, term->word);
    if (!jaxpr)
        fail(site->ctx, TENON_INVALID_INPUT, "no \"let\" at the start of the text defines the jaxpr \"%.60s\"",
             term->word);
    return jaxpr;
}
