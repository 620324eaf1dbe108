#include "read/jaxpr/import.h"

#include <limits.h>
#include <string.h>

#include "read/jaxpr/site.h"
#include "support/budget.h"
#include "text/syntax.h"

enum { MANY = INT_MAX };

typedef struct Primitive {
    const char *name;
    int least, most; /* operands */
    OneResultRule *one;
    AllResultsRule *all;
    Op op;
} Primitive;

static const Primitive primitives[] = {
#define ONE(name, least, most, rule, op) {name, least, most, rule, NULL, op},
#define ALL(name, least, most, rule, op) {name, least, most, NULL, rule, op},
#include "read/jaxpr/primitives.def"
#undef ONE
#undef ALL
};

static const Primitive *find_primitive(const char *name)
{
    for (int i = 0; i < COUNT_OF(primitives); i++)
        if (string_equal(primitives[i].name, name))
            return &primitives[i];
    return NULL;
}

static void check_primitives(Context *ctx, const JaxprFile *file)
{
    Map listed = {0};
    Text list = {ctx};
    for (int j = 0; j < file->all.count; j++) {
        for (int e = 0; e < file->all.at[j]->equations.count; e++) {
            const Equation *equation = &file->all.at[j]->equations.at[e];
            if (find_primitive(equation->primitive) || map_get_name(&listed, equation->primitive))
                continue;
            map_put_name(ctx, &listed, equation->primitive, equation);
            text_printf(&list, "%s%.100s (line %d)", list.length > 0 ? ", " : "", equation->primitive,
                        equation->origin->line);
        }
    }
    if (list.length > 0)
        fail(ctx, TENON_UNSUPPORTED,
             "unsupported primitives: %s; trace the function without them (docs/jax.md lists the supported ones)",
             text_string(&list));
}

/* Older releases show a literal without its type. It is read at the widest of its kind, and narrowed where it is used.
 */
static DType widest_dtype(const char *literal)
{
    return strchr("TF", *literal) ? DTYPE_BOOL : strpbrk(literal, ".en") ? DTYPE_F64 : DTYPE_I64;
}

static bool is_untyped_literal(const Map *scope, const Atom *atom)
{
    return !atom->dtype && !map_get_name(scope, atom->text);
}

static const Node *atom_value(JaxReader *reader, const Map *scope, const Atom *atom)
{
    Context *ctx = reader->ctx;
    if (!atom->dtype && map_get_name(scope, atom->text))
        return map_get_name(scope, atom->text);
    const Type *type = atom->dtype ? atom_type(reader, atom) : tensor_type(ctx, widest_dtype(atom->text), NO_NODES);
    const Node *literal = literal_from_text(ctx, atom->text, type->dtype);
    if (literal)
        return graph_broadcast_to(ctx, literal, type->shape);
    ctx->origin = atom->origin;
    if (type->shape.count > 0)
        fail(ctx, TENON_UNSUPPORTED, "the text omits the values of this array; pass it to the function as an argument");
    fail(ctx, TENON_INVALID_INPUT, "\"%.60s\" is not a number, an input or an earlier result", atom->text);
}

static bool are_same_kind(DType a, DType b)
{
    return dtype_is_float(a) == dtype_is_float(b) && dtype_is_integer(a) == dtype_is_integer(b);
}

/* Gives each untyped literal the type of the last other operand of its kind, or else of the result. */
static Nodes narrow_literals(const Site *site, const Map *scope)
{
    const Atoms *atoms = &site->equation->operands;
    Nodes operands = site->operands;
    for (int i = 0; i < atoms->count; i++) {
        if (!is_untyped_literal(scope, &atoms->at[i]))
            continue;
        DType wide = dtype_of(operands.at[i]), dtype = site->results.at[0]->dtype;
        for (int j = 0; j < atoms->count; j++)
            if (!is_untyped_literal(scope, &atoms->at[j]) && are_same_kind(dtype_of(operands.at[j]), wide))
                dtype = dtype_of(operands.at[j]);
        if (are_same_kind(dtype, wide))
            operands = nodes_replace(site->ctx, operands, i, literal_from_text(site->ctx, atoms->at[i].text, dtype));
    }
    return operands;
}

/* These take literals at any width: they convert them, or use them as positions. */
static bool takes_wide_literals(const Primitive *primitive)
{
    return primitive->all || primitive->one == jax_convert || primitive->one == jax_dynamic_slice ||
           primitive->one == jax_dynamic_update;
}

static void define(JaxReader *reader, Map *scope, const Atom *variable, const Node *value)
{
    Context *ctx = reader->ctx;
    const Type *type = atom_type(reader, variable);
    if (!type_equal(ctx, type, value->type))
        fail(ctx, TENON_INVALID_INPUT, "the text says that \"%.60s\" is %s, but its value is %s", variable->text,
             type_text(ctx, type), type_text(ctx, value->type));
    if (!string_equal(variable->text, "_"))
        map_put_name(ctx, scope, variable->text, node_name(value, variable->text));
}

static void apply_equation(JaxReader *reader, Map *scope, const Equation *equation)
{
    Context *ctx = reader->ctx;
    const Primitive *primitive = find_primitive(equation->primitive);
    ctx->origin = equation->origin;
    NodeVector operands = {0};
    TypeVector types = {0};
    for (int i = 0; i < equation->operands.count; i++)
        PUSH(ctx, operands, atom_value(reader, scope, &equation->operands.at[i]));
    for (int i = 0; i < equation->results.count; i++)
        PUSH(ctx, types, atom_type(reader, &equation->results.at[i]));
    if (types.count == 0)
        return; /* No supported primitive has an effect. */

    Site site = {ctx, reader, equation, primitive->op, AS_NODES(operands), {types.at, types.count}};
    if (operands.count < primitive->least || operands.count > primitive->most)
        fail(ctx, TENON_INVALID_INPUT, "this equation has %d operands, but needs %s%d", operands.count,
             primitive->most == MANY ? "at least " : "", primitive->least);
    if (!takes_wide_literals(primitive))
        site.operands = narrow_literals(&site, scope);
    Nodes values = primitive->all ? primitive->all(&site) : nodes_copy(ctx, NODES(primitive->one(&site)));
    if (values.count != types.count)
        fail(ctx, TENON_INVALID_INPUT, "this equation names %d results, but has %d", types.count, values.count);
    for (int i = 0; i < values.count; i++)
        define(reader, scope, &equation->results.at[i], as_declared(ctx, values.at[i], types.at[i]));
}

Nodes apply_jaxpr(JaxReader *reader, const Jaxpr *jaxpr, Nodes arguments)
{
    Context *ctx = reader->ctx;
    const Origin *caller = ctx->origin;
    if (++reader->depth > MAX_JAXPR_NESTING)
        fail(ctx, TENON_UNSUPPORTED, "the jaxprs call each other more than %d deep, or without end", MAX_JAXPR_NESTING);
    admit_built_nodes(ctx, &reader->applied_equations, jaxpr->equations.count);
    if (arguments.count != jaxpr->inputs.count)
        fail(ctx, TENON_INVALID_INPUT, "a jaxpr with %d inputs is given %d", jaxpr->inputs.count, arguments.count);
    Map scope = {0};
    for (int i = 0; i < jaxpr->constants.count; i++)
        define(reader, &scope, &jaxpr->constants.at[i], map_get(&reader->constants, &jaxpr->constants.at[i]));
    for (int i = 0; i < arguments.count; i++) {
        const Atom *input = &jaxpr->inputs.at[i];
        define(reader, &scope, input, as_declared(ctx, arguments.at[i], atom_type(reader, input)));
    }
    for (int i = 0; i < jaxpr->equations.count; i++)
        apply_equation(reader, &scope, &jaxpr->equations.at[i]);
    ctx->origin = caller;
    NodeVector outputs = {0};
    for (int i = 0; i < jaxpr->outputs.count; i++)
        PUSH(ctx, outputs, atom_value(reader, &scope, &jaxpr->outputs.at[i]));
    reader->depth--;
    return AS_NODES(outputs);
}

typedef VECTOR(const Atom *) AtomVector;

static void add_atoms(Context *ctx, AtomVector *list, const Atoms *atoms)
{
    for (int i = 0; i < atoms->count; i++)
        PUSH(ctx, *list, &atoms->at[i]);
}

/* The model's inputs: the outer jaxpr's constants, those of the others, and then the function's arguments. */
static AtomVector declare_inputs(JaxReader *reader)
{
    Context *ctx = reader->ctx;
    const JaxprFile *file = &reader->file;
    AtomVector atoms = {0};
    add_atoms(ctx, &atoms, &file->main->constants);
    for (int i = 0; i < file->all.count; i++)
        if (file->all.at[i] != file->main)
            add_atoms(ctx, &atoms, &file->all.at[i]->constants);
    add_atoms(ctx, &atoms, &file->main->inputs);
    Map uses = {0};
    for (int i = 0; i < atoms.count; i++) {
        const char *name = atoms.at[i]->text;
        if (map_get_name(&uses, name))
            name = string_printf(ctx, "%s_%d", name, i);
        map_put_name(ctx, &uses, name, atoms.at[i]);
        const Type *type = atom_type(reader, atoms.at[i]);
        PUSH(ctx, reader->signature.inputs, (ModelInput){name, type->dtype, type->shape});
    }
    return atoms;
}

static Function *entry_function(Context *ctx, Nodes inputs, Nodes results, const Atoms *outputs)
{
    if (results.count == 0)
        fail(ctx, TENON_INVALID_INPUT, "the jaxpr has no outputs; make the function return its results");
    StringVector names = {0};
    NodeVector typed = {0};
    for (int i = 0; i < results.count; i++) {
        PUSH(ctx, names, default_output_name(ctx, i, results.count));
        const Node *result = results.at[i];
        const char *text = outputs->at[i].text;
        bool is_untyped = !outputs->at[i].dtype && (is_digit(*text) || *text == '-');
        DType usual = dtype_is_float(dtype_of(result)) ? DTYPE_F32 : DTYPE_I32;
        const Node *literal = is_untyped ? literal_from_text(ctx, text, usual) : NULL;
        PUSH(ctx, typed, literal ? literal : result);
    }
    return graph_function(ctx, IMPORTED_ENTRY, inputs, AS_NODES(typed), names.at);
}

static void note_lost_rules(Context *ctx, Function *entry, StringVector names)
{
    Text list = {ctx};
    for (int i = 0; i < names.count; i++)
        text_printf(&list, "%s%s", i > 0 ? ", " : "", names.at[i]);
    if (names.count > 0)
        function_set_property(ctx, entry, (Property){PROPERTY_LOST_RULES, text_string(&list)});
}

const Module *import_jaxpr(Context *ctx, const char *path, Bytes text, ReadOptions *options)
{
    JaxReader reader = {ctx, parse_jaxpr(ctx, path, text)};
    check_imported_entry(ctx, options, "a jaxpr");
    check_primitives(ctx, &reader.file);
    AtomVector atoms = declare_inputs(&reader);
    settle_signature(ctx, &reader.signature, options);

    NodeVector values = {0}, unbound = {0};
    for (int i = 0; i < atoms.count; i++) {
        PUSH(ctx, values, model_input_node(ctx, &reader.signature.inputs.at[i]));
        map_put(ctx, &reader.constants, atoms.at[i], LAST(values));
        if (!reader.signature.inputs.at[i].is_bound)
            PUSH(ctx, unbound, LAST(values));
    }
    const Jaxpr *outer = reader.file.main;
    Nodes results = apply_jaxpr(&reader, outer, nodes_from(AS_NODES(values), values.count - outer->inputs.count));
    Function *entry = entry_function(ctx, AS_NODES(unbound), results, &outer->outputs);
    note_lost_rules(ctx, entry, reader.lost_rules);
    return module_of(ctx, entry);
}
