#include "ir/node.h"

#include "ir/infer.h"
#include "support/map.h"
#include "support/number.h"

/* Interned objects are keyed by words, never by a struct with padding. A type's key starts with a negative word. */
enum { MAX_KEY_WORDS = 3 * MAX_RANK + 16 };

static const void *find_interned(Context *ctx, const int64_t *key, int words)
{
    return map_get_bytes(&(Map){ctx->interned}, key, (size_t)words * sizeof *key);
}

static void add_interned(Context *ctx, const int64_t *key, int words, const void *object)
{
    Map table = {ctx->interned};
    map_put_bytes_lasting(ctx, &table, key, (size_t)words * sizeof *key, object);
    ctx->interned = table.entries;
}

static void check_shape(Context *ctx, Nodes shape)
{
    IntVector sizes = {0};
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.at[axis]->type != scalar_type(ctx, DTYPE_INDEX))
            fail(ctx, TENON_INVALID_INPUT, "a size must be an index, not %s", type_text(ctx, shape.at[axis]->type));
        PUSH(ctx, sizes, is_literal(shape.at[axis]) ? shape.at[axis]->value.integer : 1);
    }
    shape_elements(ctx, AS_INTS(sizes));
}

/* Types are walked by recursion, and a function that returns two of another doubles one. */
static void check_inner_parts(Context *ctx, const Type *type, int depth, int *count)
{
    *count += depth > 1 ? type->parts.count : 0;
    if (depth > MAX_NESTING || *count > MAX_TUPLE_VALUES)
        fail(ctx, TENON_UNSUPPORTED, "a type nests more than %d deep, or has more than %d inner parts", MAX_NESTING,
             MAX_TUPLE_VALUES);
    for (int i = 0; i < type->parts.count; i++)
        check_inner_parts(ctx, type->parts.at[i], depth + 1, count);
}

/* Its parts are interned, so their addresses stand for them. */
static const Type *make_compound_type(Context *ctx, Type draft)
{
    enum { HEAD_WORDS = 3 };
    int words = HEAD_WORDS + draft.parts.count;
    int64_t *key = NEW_ARRAY(ctx, int64_t, words);
    key[0] = -1 - (int64_t)draft.kind;
    key[1] = draft.parameter_count;
    key[2] = draft.is_impure;
    for (int i = 0; i < draft.parts.count; i++)
        key[HEAD_WORDS + i] = (int64_t)(intptr_t)draft.parts.at[i];
    const Type *type = find_interned(ctx, key, words);
    if (type)
        return type;
    check_inner_parts(ctx, &draft, 0, &(int){0});
    draft.parts.at = arena_copy(ctx, draft.parts.at, (size_t)draft.parts.count, sizeof(const Type *));
    type = arena_copy(ctx, &draft, 1, sizeof draft);
    add_interned(ctx, key, words, type);
    return type;
}

const Type *type_make(Context *ctx, Type draft)
{
    if (draft.kind == TYPE_TUPLE || draft.kind == TYPE_FUNCTION)
        return make_compound_type(ctx, draft);
    if (draft.shape.count > MAX_RANK)
        check_shape(ctx, draft.shape);
    int64_t key[MAX_KEY_WORDS] = {-1 - (int64_t)draft.kind, draft.dtype, draft.lanes};
    int words = 3;
    for (int axis = 0; axis < draft.shape.count; axis++)
        key[words++] = draft.shape.at[axis]->id;

    const Type *type = find_interned(ctx, key, words);
    if (type)
        return type;
    check_shape(ctx, draft.shape);
    draft.shape = nodes_copy(ctx, draft.shape);
    type = arena_copy(ctx, &draft, 1, sizeof draft);
    add_interned(ctx, key, words, type);
    return type;
}

static Node *keep(Context *ctx, Node draft)
{
    Ints *attributes = NEW_ARRAY(ctx, Ints, op_attribute_count(draft.op));
    for (int i = 0; i < op_attribute_count(draft.op); i++)
        attributes[i] = ints_copy(ctx, draft.attributes[i]);
    draft.attributes = attributes;
    draft.in = nodes_copy(ctx, draft.in);
    draft.id = ctx->node_count++;
    draft.depth = 0;
    for (int i = 0; i < draft.in.count && !is_graph_value(&draft); i++)
        draft.depth = (int)max_int(draft.depth, draft.in.at[i]->depth + 1);
    if (draft.depth > MAX_NESTING)
        fail(ctx, TENON_UNSUPPORTED, "expressions or statements nest more than %d deep", MAX_NESTING);
    return arena_copy(ctx, &draft, 1, sizeof draft);
}

static const Node *intern(Context *ctx, Node draft)
{
    if (draft.in.count > MAX_KEY_WORDS - 4)
        fail(ctx, TENON_UNSUPPORTED, "%s has too many operands", op_text(draft.op));
    /* A scalar expression has at most one attribute, and it is a single value. */
    int64_t payload = is_literal(&draft) ? draft.value.integer : 0;
    int64_t key[MAX_KEY_WORDS] = {draft.op, dtype_of(&draft),
                                  op_attribute_count(draft.op) > 0 ? draft.attributes[0].at[0] : payload};
    int words = 3;
    for (int i = 0; i < draft.in.count; i++)
        key[words++] = draft.in.at[i]->id;

    const Node *node = find_interned(ctx, key, words);
    if (node)
        return node;
    draft.name = NULL;
    draft.origin = NULL;
    node = keep(ctx, draft);
    add_interned(ctx, key, words, node);
    return node;
}

const Node *node_make(Context *ctx, Node draft)
{
    draft.type = infer_type(ctx, &draft);
    if (is_literal(&draft))
        draft.value = dtype_normalize(dtype_of(&draft), draft.value);
    if (draft.type->kind == TYPE_SCALAR && draft.op != OP_VAR)
        return intern(ctx, draft);
    if (!draft.origin)
        draft.origin = ctx->origin;
    return keep(ctx, draft);
}

const Node *node_with(Context *ctx, const Node *node, Nodes operands)
{
    if (nodes_equal(operands, node->in))
        return node;
    Node draft = *node;
    draft.in = operands;
    return node_make(ctx, draft);
}

const Node *node_with_operand(Context *ctx, const Node *node, int position, const Node *operand)
{
    return node_with(ctx, node, nodes_replace(ctx, node->in, position, operand));
}

const Node *node_name(const Node *node, const char *name)
{
    if (is_graph_value(node) && !node->name)
        ((Node *)node)->name = name;
    return node;
}

Ints node_ints(const Node *node, Attribute attribute)
{
    for (int i = 0; i < op_attribute_count(node->op); i++)
        if (op_info(node->op)->attributes[i] == attribute)
            return node->attributes[i];
    return NO_INTS;
}

int64_t node_int(const Node *node, Attribute attribute)
{
    Ints list = node_ints(node, attribute);
    return list.count > 0 ? list.at[0] : 0;
}

Nodes nodes_copy(Context *ctx, Nodes list)
{
    return (Nodes){arena_copy(ctx, list.at, (size_t)list.count, sizeof(const Node *)), list.count};
}

Nodes nodes_from(Nodes list, int first)
{
    return first < list.count ? (Nodes){list.at + first, list.count - first} : NO_NODES;
}

Nodes nodes_join(Context *ctx, Nodes a, Nodes b)
{
    const Node **items = NEW_ARRAY(ctx, const Node *, a.count + b.count);
    for (int i = 0; i < a.count; i++)
        items[i] = a.at[i];
    for (int i = 0; i < b.count; i++)
        items[a.count + i] = b.at[i];
    return (Nodes){items, a.count + b.count};
}

Nodes nodes_pick(Context *ctx, Nodes list, Ints positions)
{
    const Node **items = NEW_ARRAY(ctx, const Node *, positions.count);
    for (int i = 0; i < positions.count; i++)
        items[i] = list.at[positions.at[i]];
    return (Nodes){items, positions.count};
}

Nodes nodes_replace(Context *ctx, Nodes list, int position, const Node *item)
{
    const Node **items = arena_copy(ctx, list.at, (size_t)list.count, sizeof(const Node *));
    items[position] = item;
    return (Nodes){items, list.count};
}

Nodes nodes_without(Context *ctx, Nodes list, int position)
{
    return nodes_join(ctx, (Nodes){list.at, position}, nodes_from(list, position + 1));
}

bool nodes_equal(Nodes a, Nodes b)
{
    for (int i = 0; i < a.count && i < b.count; i++)
        if (a.at[i] != b.at[i])
            return false;
    return a.count == b.count;
}

int nodes_find(Nodes list, const Node *item)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == item)
            return i;
    return -1;
}
