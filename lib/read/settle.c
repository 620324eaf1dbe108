#include "read/settle.h"

#include <inttypes.h>

#include "ir/arith.h"
#include "ir/call.h"
#include "ir/graph_build.h"
#include "ir/rewrite.h"
#include "read/fit.h"
#include "support/text.h"

typedef struct Settler {
    Context *ctx;
    Signature *signature;
    ReadOptions *options;
    const Node **sizes; /* the signature's, while they may still change */
} Settler;

void signature_add_symbols(Context *ctx, Signature *signature, Nodes shape)
{
    for (int axis = 0; axis < shape.count; axis++)
        if (shape.at[axis]->op == OP_VAR && nodes_find(AS_NODES(signature->symbols), shape.at[axis]) < 0)
            PUSH(ctx, signature->symbols, shape.at[axis]);
}

Nodes settled_shape(Context *ctx, const Signature *signature, Nodes shape)
{
    NodeVector settled = {0};
    for (int axis = 0; axis < shape.count; axis++) {
        const Node *size = substitute(ctx, shape.at[axis], AS_NODES(signature->symbols), signature->sizes);
        PUSH(ctx, settled, size == shape.at[axis] ? size : simplify_index(ctx, NULL, size));
    }
    return AS_NODES(settled);
}

const Node *model_input_node(Context *ctx, const ModelInput *input)
{
    if (input->is_bound)
        return graph_constant(ctx, input->value, input->name);
    return make_var(ctx, input->name, tensor_type(ctx, input->dtype, input->shape));
}

bool bind_needed_samples(Context *ctx, Signature *signature, Nodes inputs, const Node *needed)
{
    if (!needed)
        return false;
    Nodes sources = graph_order(ctx, NODES(needed));
    bool bound_any = false;
    for (int i = 0; i < signature->inputs.count; i++) {
        ModelInput *input = &signature->inputs.at[i];
        if (input->value && !input->is_bound && nodes_find(sources, inputs.at[i]) >= 0)
            bound_any = input->is_bound = true;
    }
    return bound_any;
}

static const char *input_names(const Settler *settler)
{
    Text names = {settler->ctx};
    for (int i = 0; i < settler->signature->inputs.count; i++)
        text_printf(&names, "%s\"%s\"", i > 0 ? ", " : "", settler->signature->inputs.at[i].name);
    return names.length > 0 ? text_string(&names) : "none";
}

static ModelInput *named_input(const Settler *settler, const char *name)
{
    for (int i = 0; i < settler->signature->inputs.count; i++)
        if (string_equal(settler->signature->inputs.at[i].name, name))
            return &settler->signature->inputs.at[i];
    fail(settler->ctx, TENON_INVALID_INPUT, "the model has no input \"%s\"; its inputs are: %s", name,
         input_names(settler));
}

static _Noreturn void fail_input_count(const Settler *settler)
{
    int given = 0, expected = settler->signature->inputs.count;
    for (int i = 0; i < settler->options->inputs.count; i++)
        given += settler->options->inputs.at[i].use != INPUT_SHAPE;
    fail(settler->ctx, TENON_INVALID_INPUT, "the model takes %d input%s (%s), but %d %s given", expected,
         expected == 1 ? "" : "s", input_names(settler), given, given == 1 ? "was" : "were");
}

static ModelInput *first_without_value(const Settler *settler)
{
    for (int i = 0; i < settler->signature->inputs.count; i++)
        if (!settler->signature->inputs.at[i].value)
            return &settler->signature->inputs.at[i];
    return NULL;
}

static void give_value(const Settler *settler, InputSetting *setting)
{
    ModelInput *input = named_input(settler, setting->name);
    if (setting->use == INPUT_SHAPE)
        return;
    if (input->value)
        fail(settler->ctx, TENON_INVALID_INPUT, "input \"%s\" is given two values", input->name);
    fit_setting(settler->ctx, settler->options, setting, input->dtype);
    input->value = setting->value;
    input->is_bound = setting->use == INPUT_BOUND;
}

/* Gives each value to its input, and each setting its input's name. */
static void assign_values(const Settler *settler)
{
    InputSetting *settings = settler->options->inputs.at;
    int count = settler->options->inputs.count;
    for (int i = 0; i < count; i++)
        if (settings[i].name)
            give_value(settler, &settings[i]);
    for (int i = 0; i < count; i++) {
        if (settings[i].name)
            continue;
        const ModelInput *input = first_without_value(settler);
        if (!input)
            fail_input_count(settler);
        settings[i].name = input->name;
        give_value(settler, &settings[i]);
    }
    for (int i = 0; i < count; i++)
        if (settings[i].use == INPUT_SAMPLE && first_without_value(settler))
            fail_input_count(settler);
}

static const DimSetting *asked_range(const ReadOptions *options, const Node *size)
{
    for (int i = 0; i < options->dims.count; i++)
        if (options->dims.at[i].most > options->dims.at[i].size && string_equal(options->dims.at[i].name, size->name))
            return &options->dims.at[i];
    return NULL;
}

SizeBounds asked_bounds(const ReadOptions *options, const Node *size)
{
    const DimSetting *range = asked_range(options, size);
    return range ? (SizeBounds){range->size, range->most, 1} : ANY_SIZE;
}

static void apply_dim(const Settler *settler, DimSetting dim)
{
    Context *ctx = settler->ctx;
    Text names = {ctx};
    for (int i = 0; i < settler->signature->symbols.count; i++) {
        const char *name = settler->signature->symbols.at[i]->name;
        text_printf(&names, "%s\"%s\"", i > 0 ? ", " : "", name);
        if (!string_equal(name, dim.name))
            continue;
        shape_elements(ctx, INTS(dim.size));
        if (dim.most > dim.size)
            return;
        if (is_literal(settler->sizes[i]) && !is_int(settler->sizes[i], dim.size))
            fail(ctx, TENON_INVALID_INPUT, "the size \"%s\" is given two values", name);
        settler->sizes[i] = make_index(ctx, dim.size);
        return;
    }
    fail(ctx, TENON_INVALID_INPUT, "the model has no symbolic size \"%s\"; its symbolic sizes are: %s", dim.name,
         names.length > 0 ? text_string(&names) : "none");
}

static Ints setting_shape(const InputSetting *setting)
{
    return setting->use == INPUT_SHAPE ? setting->shape : setting->value->shape;
}

/* Settles each open symbol that is, by itself, a size of the setting's input. */
static void learn_sizes(const Settler *settler, const InputSetting *setting)
{
    ModelInput *input = named_input(settler, setting->name);
    Ints given = setting_shape(setting);
    shape_elements(settler->ctx, given);
    if (input->any_shape) {
        input->shape = shape_from_ints(settler->ctx, given);
        input->any_shape = false;
    }
    for (int axis = 0; axis < given.count && given.count == input->shape.count; axis++) {
        int symbol = nodes_find(settler->signature->sizes, input->shape.at[axis]);
        if (symbol < 0 || is_literal(settler->sizes[symbol]))
            continue;
        const Node *size = settler->sizes[symbol];
        check_within_bounds(settler->ctx, size, asked_bounds(settler->options, size), given.at[axis]);
        settler->sizes[symbol] = make_index(settler->ctx, given.at[axis]);
    }
}

static void check_fit(const Settler *settler, const InputSetting *setting)
{
    Context *ctx = settler->ctx;
    const ModelInput *input = named_input(settler, setting->name);
    const Type *declared = tensor_type(ctx, input->dtype, input->shape);
    const Type *expected = tensor_type(ctx, input->dtype, settled_shape(ctx, settler->signature, input->shape));
    DType dtype = setting->use == INPUT_SHAPE ? input->dtype : setting->value->dtype;
    const Type *given = tensor_type(ctx, dtype, shape_from_ints(ctx, setting_shape(setting)));
    if (type_equal(ctx, expected, given))
        return;

    const char *fault = dtype != input->dtype                      ? "element type"
                        : given->shape.count != input->shape.count ? "rank"
                                                                   : "shape";
    const char *source = setting->use == INPUT_SHAPE ? "--shape" : setting->path ? setting->path : "its value";
    const char *settled = expected == declared ? "" : string_printf(ctx, " (here %s)", type_text(ctx, expected));
    fail(ctx, TENON_INVALID_INPUT, "input \"%s\" has the wrong %s: the model expects %s%s, but %s gives %s",
         input->name, fault, type_text(ctx, declared), settled, source, type_text(ctx, given));
}

static void apply_defaults(const Settler *settler)
{
    for (int i = 0; i < settler->signature->symbols.count; i++) {
        if (is_literal(settler->sizes[i]))
            continue;
        const DimSetting *range = asked_range(settler->options, settler->sizes[i]);
        if (!range)
            PUSH(settler->ctx, settler->options->defaulted, settler->sizes[i]->name);
        settler->sizes[i] = make_index(settler->ctx, range ? range->most : 1);
    }
}

/* A sample does not settle a size that has a range, so that it runs on the code for the whole range. */
static void reopen_ranges(const Settler *settler)
{
    for (int i = 0; i < settler->signature->symbols.count; i++) {
        const Node *symbol = settler->signature->symbols.at[i];
        bool is_open = asked_range(settler->options, symbol) != NULL;
        for (int k = 0; k < settler->options->inputs.count; k++) {
            const InputSetting *setting = &settler->options->inputs.at[k];
            is_open &=
                setting->use == INPUT_SAMPLE || nodes_find(named_input(settler, setting->name)->shape, symbol) < 0;
        }
        if (is_open)
            settler->sizes[i] = symbol;
    }
}

static void settle_input(Context *ctx, const Signature *signature, ModelInput *input)
{
    if (input->any_shape)
        fail(ctx, TENON_INVALID_INPUT, "the model declares no shape for input \"%s\"; give one with --shape %s=SIZES",
             input->name, input->name);
    input->shape = settled_shape(ctx, signature, input->shape);
    if (shape_is_fixed(input->shape))
        shape_elements(ctx, fixed_shape(ctx, input->shape));
}

void settle_signature(Context *ctx, Signature *signature, ReadOptions *options)
{
    int symbol_count = signature->symbols.count;
    Settler settler = {ctx, signature, options,
                       arena_copy(ctx, signature->symbols.at, (size_t)symbol_count, sizeof(const Node *))};
    signature->sizes = (Nodes){settler.sizes, symbol_count};

    assign_values(&settler);
    for (int i = 0; i < options->dims.count; i++)
        apply_dim(&settler, options->dims.at[i]);
    for (int i = 0; i < options->inputs.count; i++)
        learn_sizes(&settler, &options->inputs.at[i]);
    options->defaulted = (StringVector){0};
    if (options->default_sizes)
        apply_defaults(&settler);
    for (int i = 0; i < options->inputs.count; i++)
        check_fit(&settler, &options->inputs.at[i]);
    if (!options->default_sizes)
        reopen_ranges(&settler);
    for (int i = 0; i < signature->inputs.count; i++)
        settle_input(ctx, signature, &signature->inputs.at[i]);
}

static void check_sample_sizes(Context *ctx, const Function *entry, const InputSetting *sample)
{
    for (int i = 0; i < entry->inputs.count; i++) {
        Nodes shape = string_equal(entry->inputs.at[i]->name, sample->name) ? shape_of(entry->inputs.at[i]) : NO_NODES;
        for (int axis = 0; axis < shape.count; axis++)
            if (shape.at[axis]->op == OP_VAR)
                check_within_bounds(ctx, shape.at[axis], size_bounds(ctx, entry, shape.at[axis]),
                                    sample->value->shape.at[axis]);
    }
}

const Module *with_asked_bounds(Context *ctx, const Module *module, const ReadOptions *options)
{
    Function *entry = function_copy(ctx, module_entry(module));
    Nodes sizes = scalar_variables(ctx, entry->inputs);
    int ranges = 0;
    for (int i = 0; i < sizes.count; i++) {
        const Node *size = sizes.at[i];
        ranges += asked_range(options, size) != NULL;
        set_size_bounds(ctx, entry, size,
                        meet_bounds(ctx, size, size_bounds(ctx, entry, size), asked_bounds(options, size)));
    }
    if (ranges == 0)
        return module;
    if (ranges == sizes.count)
        function_set_property(ctx, entry, (Property){PROPERTY_BOUNDED_WORKSPACE, .number = true});
    for (int i = 0; i < options->inputs.count; i++)
        if (options->inputs.at[i].use == INPUT_SAMPLE)
            check_sample_sizes(ctx, entry, &options->inputs.at[i]);
    return with_declarations_of(ctx, module_with_entry(ctx, module, entry), module);
}

void check_imported_entry(Context *ctx, const ReadOptions *options, const char *model)
{
    if (options->entry && !string_equal(options->entry, IMPORTED_ENTRY))
        fail(ctx, TENON_INVALID_INPUT, "there is no function \"%s\"; %s has only \"%s\"", options->entry, model,
             IMPORTED_ENTRY);
}
